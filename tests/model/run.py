"""Model-checks the library, then plants each fault of mutations.txt and requires it to be found.

The checks are compiled against a temporary copy of the headers. In the copy, the scheduler's
atomics, mutexes and threads are the model's, some plain fields report races, the tuning constants
are small, and each mutation is behind a run-time switch, so that one compilation serves for all.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
LIBRARY = HERE.parent.parent / "include/weft"
REFUTED = 10  # The status with which main.cpp reports a failed execution.


def plain(*fields):
    return [(rf"\n  ([\w:*]+) ({name}( =[^;]*)?;)", r"\n  ::model::plain<\1> \2")
            for name in fields]


def constants(**values):
    return [(rf"\b{name} = [^;]+;", f"{name} = {value};") for name, value in values.items()]


# Where the standard library's types give way to the model's.
MODELLED = ["detail/sched/*", "core/park.hpp", "core/spawned.hpp"]
STANDARD_TYPES = r"std::(atomic|mutex|condition_variable|thread)\b"

# Each of these must match once. None adds a line, so that a trace gives the library's own lines.
REWRITES = {
    "detail/base/published.hpp": [
        (r"__atomic_load\(.*", "value = value_.load(order);"),
        (r"__atomic_store\(.*", "value_.store(value, order);"),
        (r"union \{(\s*)T value_;(\s*)\};", r"\1::model::atomic<T> value_;\2"),
    ],
    "detail/base/list.hpp": plain("first_") + [(r"after : first_", "after : first_.get()")],
    "detail/sched/tuning.hpp": constants(
        fenced_after_answer=1, fenced_after_seizure=2, bias_streak=1, bias_doublings=1),
    "detail/sched/worker.hpp": constants(max_groups=2),
    "detail/sched/worker_lock.hpp": plain("may_unfence_", "fenced_entries_"),
    "detail/sched/adaptive_lock.hpp": plain("streak_", "last_user_", "doublings_"),
    "detail/sched/task_block.hpp": plain("state", "woken", "resume"),
    "detail/sched/wait.hpp": plain("hold"),
    "detail/sched/watcher.hpp": plain("period_"),
    # The model's members need the destructor that the library can skip.
    "core/spawned.hpp": [(r"self.frames.keep\(this, [^;]*", "delete this"),
                         (r"self.frames.has_room\(sizeof \*this\)", "true")],
    "detail/sched/lock_registry.hpp": constants(capacity=8) + [
        (r"static auto\* const registry = new lock_registry;",
         "static lock_registry* registry;"
         " if (!registry) ::model::delete_at_end(registry = new lock_registry);"),
    ],
    "detail/sched/lock_registry.ipp": [
        (r"(self.locks_\[id\] = new .*);", r"::model::delete_at_end(\1);"),
    ],
}


class Mutation(NamedTuple):
    line: int
    header: str
    check: str
    text: str
    replacement: str


def read_mutations():
    for number, line in enumerate((HERE / "mutations.txt").read_text().splitlines(), 1):
        if line.startswith("["):
            header = line.strip("[]")
        elif line and not line.startswith("#"):
            check, _, rest = line.partition(": ")
            text, _, replacement = rest.partition(" => ")
            yield Mutation(number, header, check, text, replacement)


def find_once(pattern, source, complaint):
    matches = list(re.finditer(pattern, source))
    if len(matches) != 1:
        sys.exit(f"{complaint} matches {len(matches)} times, not once. Has the header changed?")
    return matches[0]


def as_pattern(text):
    tokens = re.findall(r"\.\.\.|\w+|\S", text)
    return r"\s*".join("[^;]*?" if token == "..." else re.escape(token) for token in tokens)


def plant(source, mutations):
    """Wraps each mutation's expression in a conditional. The expressions may nest."""
    insertions = []
    for each in mutations:
        before, target, after = map(as_pattern, re.split(r"\{\{|\}\}", each.text))
        start, end = find_once(rf"{before}\s*({target})\s*{after}", source,
                               f"mutations.txt:{each.line}: the text").span(1)
        other = f"({each.replacement}) : (" if each.replacement else "void() : void("
        insertions += [(start, -end, f"(::model::mutation == {each.line} ? {other}"),
                       (end, -start, "))")]
    for position, _, text in sorted(insertions, reverse=True):
        source = source[:position] + text + source[position:]
    return source


def copy_library(target, mutations):
    shutil.copytree(LIBRARY, target, dirs_exist_ok=True)
    for header in {each.header for each in mutations}:
        path = target / header
        path.write_text(plant(path.read_text(), [m for m in mutations if m.header == header]))
    for header, rewrites in REWRITES.items():
        source = (target / header).read_text()
        for pattern, replacement in rewrites:
            find_once(pattern, source, f"run.py: in {header}, {pattern}")
            source = re.sub(pattern, replacement, source)
        (target / header).write_text(source)
    for path in (path for pattern in MODELLED for path in target.glob(pattern)):
        path.write_text(re.sub(STANDARD_TYPES, r"::model::\1", path.read_text()))


def build(directory, compiler, mutations, jobs):
    copy_library(directory / "weft", mutations)
    sources = [HERE / "primitives.hpp", *sorted(HERE.glob("*_check.cpp")), HERE / "main.cpp"]
    (directory / "checks.cpp").write_text("".join(f'#include "{path}"\n' for path in sources))
    # Relacy marks objects as dead in their destructors, and switches stacks with a longjmp that a
    # fortified library refuses.
    is_clang = "clang" in subprocess.check_output([*compiler, "--version"], text=True)
    lifetime = [] if is_clang else ["-fno-lifetime-dse"]
    compiler += ["-std=c++20", "-w", "-U_FORTIFY_SOURCE", f"-I{HERE.parent}"]
    commands = [
        ["-O1", *lifetime, "-c", HERE / "engine.cpp"],
        ["-O0", f"-I{directory}", '-DWEFT_ATOMICS_SEAM="model/seam.hpp"', "-c", "checks.cpp"],
    ]

    def call(arguments):
        if subprocess.run(compiler + arguments, cwd=directory).returncode != 0:
            sys.exit("the model checks did not compile")

    list(jobs.map(call, commands))
    call(["engine.o", "checks.o", "-lfmt", "-o", "checks"])
    return directory / "checks"


def judge(program, effort, check, mutation):
    """Runs a check. Gives whether it did as it should, and a report."""
    start = time.monotonic()
    # A search stops at its first failure, so a wide margin for a mutation costs nothing.
    command = [program, check, *map(str, (30 * effort, mutation.line) if mutation else (effort, 0))]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if mutation:  # A planted fault may well corrupt memory.
        passed = result.returncode == REFUTED or result.returncode < 0
    else:
        passed = result.returncode == (REFUTED if check.startswith("allowed-") else 0)
    *trace, verdict = result.stdout.splitlines() or [f"status {result.returncode}"]
    title = f"{check} with mutations.txt:{mutation.line}" if mutation else check
    report = f"{'ok    ' if passed else 'FAILED'} {title}: {verdict.lower()}"
    report += f" ({time.monotonic() - start:.1f} s)"
    return passed, "\n".join([report] if passed else [*trace, report])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", nargs="*", help="run only the checks whose names start so")
    parser.add_argument("--compiler", default=os.environ.get("CXX", "g++"))
    parser.add_argument("--effort", type=int, default=1, help="multiplies the sampled executions")
    parser.add_argument("--keep", type=Path, help="build in this directory, and leave it")
    arguments = parser.parse_args()

    mutations = list(read_mutations())
    width = int(os.environ.get("WEFT_JOBS", os.cpu_count()))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(width) as jobs:
        directory = Path(arguments.keep or scratch).resolve()
        program = build(directory, shlex.split(arguments.compiler), mutations, jobs)
        checks = subprocess.check_output([program], text=True).split()[::-1]
        proven = {name for name in checks if not name.startswith(("litmus-", "allowed-"))}
        if odd := proven ^ {each.check for each in mutations}:
            sys.exit(f"every check needs a mutation, and every mutation a check: {sorted(odd)}")

        runs = [(name, None) for name in checks] + [(each.check, each) for each in mutations]
        runs = [run for run in runs if run[0].startswith(tuple(arguments.prefix or [""]))]
        failed = 0
        for passed, report in jobs.map(lambda run: judge(program, arguments.effort, *run), runs):
            print(report, flush=True)
            failed += not passed
    print(f"cases: {len(runs) - failed} passed, {failed} failed")
    return int(failed > 0 or not runs)


if __name__ == "__main__":
    sys.exit(main())
