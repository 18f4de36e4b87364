"""Usage: tidy.py FILE...

Runs clang-tidy on C++ files, from the root of the project.

Nearly all of clang-tidy's time goes on the headers that every file includes, so files are checked
in batches: the library's headers as one translation unit, and the sources of each directory as
another, with their includes first and each source in a namespace of its own. Other headers are
checked through the sources that include them.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

INCLUDE = re.compile(r'^#include [<"].+?[>"]', re.M)

# What would change its meaning in a namespace, or with the includes moved to the top.
NEEDS_GLOBAL_SCOPE = re.compile(
    r'^#define|^#if[\s\S]*^#include|^extern "C"|^namespace (std|fmt|weft|weft_test|Catch)\b'
    r"|^struct (std|fmt|weft|Catch)::|^\S.*operator new",
    re.M,
)


def tidy(source: Path, directory: Path) -> "subprocess.CompletedProcess[str]":
    command = ["clang-tidy-19", "--quiet", "--config-file=.clang-tidy", str(source), "--"]
    flags = ["-std=c++20", "-Iinclude", "-Itests", "-Iperf", f"-iquote{directory}"]
    return subprocess.run(
        command + flags, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def include(path: Path) -> str:
    return f'#include "{path.resolve()}"  // NOLINT(bugprone-suspicious-include)'


def batch_text(files: list[Path]) -> str:
    if files[0].suffix != ".cpp":
        # An .ipp file comes in through its header.
        headers = (path.with_suffix(".hpp") for path in files)
        return "\n".join(include(path) for path in headers if path.exists())
    lines = [line for path in files for line in INCLUDE.findall(path.read_text())]
    for index, path in enumerate(files):
        lines += [f"namespace file_{index} {{", include(path), "}"]
    return "\n".join(lines)


def check(files: list[Path]) -> str:
    """Gives clang-tidy's complaints about a batch, which are empty if it passes."""
    directory = files[0].parent
    are_sources = files[0].suffix == ".cpp"
    if are_sources and len(files) == 1:
        result = tidy(files[0], directory)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            batch = Path(scratch, "batch.cpp")
            batch.write_text(batch_text(files) + "\n")
            result = tidy(batch, directory)
        if are_sources and "[clang-diagnostic-error]" in result.stdout:
            print(f"{directory} does not compile as a batch; checking its files one by one")
            return "".join(check([path]) for path in files)
    return "" if result.returncode == 0 else result.stdout or f"clang-tidy died in {directory}\n"


def main() -> int:
    batches: defaultdict[Path, list[Path]] = defaultdict(list)
    for path in (Path(os.path.relpath(name)) for name in sys.argv[1:]):
        if path.parts[0] == "include":
            batches[Path("include")].append(path)
        elif path.suffix == ".cpp":
            alone = NEEDS_GLOBAL_SCOPE.search(path.read_text())
            batches[path if alone else path.parent].append(path)

    failed = False
    with ThreadPoolExecutor(int(os.environ.get("WEFT_JOBS", "1"))) as pool:
        for complaints in pool.map(check, sorted(batches.values(), key=len, reverse=True)):
            print(complaints, end="", flush=True)
            failed |= bool(complaints)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
