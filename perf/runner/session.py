"""One run of the suite: build, then interleaved rounds."""

import os
import platform
import re
import resource
import subprocess
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from .case import Case
from .programs import SOURCES, BuildError, Program, build, programs_for, targets_for
from .protocol import RunError, UnsupportedError, measure
from .results import Results


def _setting(rounds: int, quick: bool) -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    describe = f"git -C '{SOURCES}' describe --always --dirty"
    status, revision = subprocess.getstatusoutput(describe)
    return {
        "date": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "revision": revision if status == 0 else "unknown",
        "cpu": f"{len(os.sched_getaffinity(0))} x {model[1] if model else platform.machine()}",
        "kernel": platform.release(),
        "rounds": f"{rounds}, quick" if quick else str(rounds),
    }


class Session:
    """Measures cases. A program that fails is reported and left out; the others carry on."""

    def __init__(self, cases: Sequence[Case], outside: Mapping[str, Path], quick: bool) -> None:
        self.failures: list[str] = []
        self._quick = quick
        self._entries = [(case, programs_for(case, outside)) for case in cases]
        self._progress = Progress(
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            auto_refresh=False,  # A refreshing thread would disturb the measurements.
            transient=True,
        )

    def run(self, rounds: int) -> Results:
        """Builds what the cases need, and measures them."""
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        results = Results(_setting(rounds, self._quick))
        results.main_figures = {case.name: case.figures[0] for case, _ in self._entries}
        with self._progress:
            self._build()
            bar = self._progress.add_task("", total=rounds * len(self._entries))
            for index in range(rounds):
                self._say_if_piped(f"round {index + 1} of {rounds}")
                for case, programs in self._entries:
                    self._progress.update(bar, description=case.name, refresh=True)
                    self._measure_round(case, programs, index, results)
                    self._progress.advance(bar)
        return results

    def _say_if_piped(self, step: str) -> None:
        if not self._progress.console.is_terminal:
            self._progress.console.print(step, markup=False, highlight=False)

    def _build(self) -> None:
        needed = dict.fromkeys(
            target
            for case, programs in self._entries
            for program in programs
            for target in targets_for(case, program)
        )
        broken = set()
        bar = self._progress.add_task("", total=len(needed))
        for target in needed:
            self._progress.update(bar, description=f"building {target}", refresh=True)
            self._say_if_piped(f"building {target}")
            try:
                build(target)
            except BuildError as error:
                broken.add(target)
                self.failures.append(f"{target} did not build: {error}")
            self._progress.advance(bar)
        self._progress.remove_task(bar)
        for case, programs in self._entries:
            programs[:] = [each for each in programs if broken.isdisjoint(targets_for(case, each))]

    def _measure_round(
        self, case: Case, programs: list[Program], index: int, results: Results
    ) -> None:
        # Each round starts with a different program, so that none always follows the same one.
        first = index % len(programs) if programs else 0
        for program in programs[first:] + programs[:first]:
            try:
                results.add(case.name, program.name, measure(case, program, self._quick))
            except UnsupportedError:
                programs.remove(program)
            except RunError as error:
                programs.remove(program)
                results.drop(case.name, program.name)
                self.failures.append(f"{program.name} failed {case.name}: {error}")
