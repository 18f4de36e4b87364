"""Usage: count_tests.py [--failed N] TESTLOG.json...

Prints how many test cases passed and failed in meson's logs, and fails unless some ran and all
passed. It reads a `cases:` line or unittest's summary; a program with neither counts as one case.
"""

import argparse
import json
import re
import sys
from pathlib import Path


def cases_in(output: str) -> tuple[int, int] | None:
    """How many passed and how many failed, if the output says."""
    if counts := re.findall(r"^cases: (\d+) passed, (\d+) failed$", output, re.M):
        return int(counts[-1][0]), int(counts[-1][1])
    if summary := re.search(r"^Ran (\d+) tests? in .*\n\n((?:OK|FAILED).*)", output, re.M):
        others = {kind: int(count) for kind, count in re.findall(r"(\w+)=(\d+)", summary[2])}
        failed = others.get("failures", 0) + others.get("errors", 0)
        return max(int(summary[1]) - sum(others.values()), 0), failed
    return None


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--failed", type=int, default=0, help="failures that are in no log")
    parser.add_argument("logs", type=Path, nargs="*")
    arguments = parser.parse_args()

    passed, failed, skipped = 0, arguments.failed, 0
    for log in filter(Path.exists, arguments.logs):
        for test in map(json.loads, log.read_text().splitlines()):
            if test["result"] == "SKIP":
                skipped += 1
                continue
            succeeded = test["result"] in ("OK", "EXPECTEDFAIL")
            output = test["stdout"] + "\n" + test.get("stderr", "")
            passes, failures = cases_in(output) or (int(succeeded), 0)
            passed += passes
            # A sanitizer can fail a program after all of its cases have passed.
            failed += failures if succeeded else max(failures, 1)

    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
