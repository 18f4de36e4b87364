"""Usage: tidy.py FILE...

Runs clang-tidy on C++ files, from the root of the project.

Nearly all of clang-tidy's time goes on the headers that every file includes, so files are checked
in batches: the library's headers as one translation unit, and the sources of each directory as
another. Other headers are checked through the sources that include them.
"""

import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from batch import include, joined, needs_global_scope


def tidy(source: Path) -> "subprocess.CompletedProcess[str]":
    command = ["clang-tidy-19", "--quiet", "--config-file=.clang-tidy", str(source), "--"]
    flags = ["-std=c++20", "-Iinclude", "-Itests", "-Iperf"]
    return subprocess.run(
        command + flags, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def batch_text(files: list[Path]) -> str:
    if files[0].suffix != ".cpp":
        # An .ipp file comes in through its header.
        headers = (path.with_suffix(".hpp") for path in files)
        return "".join(include(path) for path in headers if path.exists())
    return joined(files)


def check(files: list[Path]) -> str:
    """Gives clang-tidy's complaints about a batch, which are empty if it passes."""
    directory = files[0].parent
    are_sources = files[0].suffix == ".cpp"
    if are_sources and len(files) == 1:
        result = tidy(files[0])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            batch = Path(scratch, "batch.cpp")
            batch.write_text(batch_text(files))
            result = tidy(batch)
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
            batches[path if needs_global_scope(path) else path.parent].append(path)

    failed = False
    with ThreadPoolExecutor(int(os.environ.get("WEFT_JOBS", "1"))) as pool:
        for complaints in pool.map(check, sorted(batches.values(), key=len, reverse=True)):
            print(complaints, end="", flush=True)
            failed |= bool(complaints)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
