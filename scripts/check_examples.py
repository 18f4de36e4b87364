"""Usage: check_examples.py [PAGE.md]...

Checks that every `cpp` block of the given pages compiles without a warning; by default, those of
the README and docs/. A block is a source file, with <weft/weft.hpp> included already.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BLOCK = re.compile(r"^ *```(?:cpp|c\+\+)\n(.*?)^ *```", re.M | re.S)
COMPILE = [
    *shlex.split(os.environ.get("CXX", "g++")), "-std=c++20", f"-I{ROOT}/include",
    "-DWEFT_COMPILED", "-Wall", "-Wextra", "-Wno-unused", "-Wno-unused-parameter", "-Werror",
    "-Wunused-result",
]


def write_sources(page: Path, directory: Path) -> list[Path]:
    """Writes each block to a file, on the lines that it has in the page."""
    text = page.read_text()
    sources = []
    for block in BLOCK.finditer(text):
        above = text.count("\n", 0, block.start(1))
        # Not with #line, which would make GCC warn as it does of a header.
        sources.append(directory / f"{page.name}-{above}.cpp")
        sources[-1].write_text("\n" * above + block[1])
    return sources


def main() -> int:
    pages = [*map(Path, sys.argv[1:])] or [*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")]
    with tempfile.TemporaryDirectory() as scratch:
        examples = [source for page in pages for source in write_sources(page, Path(scratch))]
        header = Path(scratch, "weft.hpp")
        header.write_text("#include <weft/weft.hpp>\n")
        subprocess.run([*COMPILE, "-xc++-header", header, "-o", f"{header}.gch"], check=True)

        def compiles(source: Path) -> bool:
            command = [*COMPILE, "-include", str(header), "-fsyntax-only", str(source)]
            return subprocess.run(command).returncode == 0

        with ThreadPoolExecutor(int(os.environ.get("WEFT_JOBS", "1"))) as pool:
            passed = sum(pool.map(compiles, examples))
    print(f"{passed} of {len(examples)} examples compile")
    return int(passed < len(examples) or not examples)


if __name__ == "__main__":
    sys.exit(main())
