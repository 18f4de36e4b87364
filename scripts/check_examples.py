"""Usage: check_examples.py [PAGE.md]...

Checks that every `cpp` block of the given pages compiles without a warning; by default, those of
the README and docs/. A block is a source file, with <weft/weft.hpp> included already. After the
line `<!-- in a task(PARAMETERS) -->` it is the body of a task that has those parameters.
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
BLOCK = re.compile(
    r"^(?:<!-- in a task(?P<parameters>\([^\n]*\)) -->\s*)?"
    r" *```(?:cpp|c\+\+)\n(?P<code>.*?)^ *```",
    re.M | re.S,
)
COMPILE = [
    *shlex.split(os.environ.get("CXX", "g++")), "-std=c++20", f"-I{ROOT}/include",
    "-DWEFT_COMPILED", "-Wall", "-Wextra", "-Wno-unused", "-Wno-unused-parameter", "-Werror",
    "-Wunused-result",
]


def sources(page: Path) -> list[str]:
    """Each block as a source file whose errors name the lines of the page."""
    text = page.read_text()
    found = []
    for block in BLOCK.finditer(text):
        line = text.count("\n", 0, block.start("code")) + 1
        code = f'#line {line} "{page}"\n{block["code"]}'
        if block["parameters"]:
            code = ("using namespace std::chrono_literals;\n"
                    f"weft::task<> example{block['parameters']} {{\n{code}co_return;\n}}\n")
        found.append(code)
    return found


def main() -> int:
    pages = [*map(Path, sys.argv[1:])] or [*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")]
    examples = [source for page in pages for source in sources(page)]
    with tempfile.TemporaryDirectory() as scratch:
        header = Path(scratch, "weft.hpp")
        header.write_text("#include <weft/weft.hpp>\n")
        subprocess.run([*COMPILE, "-xc++-header", header, "-o", f"{header}.gch"], check=True)

        def compiles(source: str) -> bool:
            command = [*COMPILE, "-include", str(header), "-fsyntax-only", "-xc++", "-"]
            return subprocess.run(command, input=source, text=True).returncode == 0

        with ThreadPoolExecutor(int(os.environ.get("WEFT_JOBS", "1"))) as pool:
            passed = sum(pool.map(compiles, examples))
    print(f"{passed} of {len(examples)} examples compile")
    return int(passed < len(examples) or not examples)


if __name__ == "__main__":
    sys.exit(main())
