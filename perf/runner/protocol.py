"""Runs one program once, by the protocol of README.md."""

import math
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from .case import Case, Kind
from .programs import LOAD_CLIENT, OUTPUT, Program

PATIENCE_SECONDS = 60

Figures = dict[str, float]


class UnsupportedError(Exception):
    """The program does not have this workload."""


class RunError(Exception):
    """The program failed, hung or broke the protocol."""


def parse(line: str) -> Figures:
    """The figures in a line of output."""
    if line.strip() == "unsupported":
        raise UnsupportedError
    try:
        figures = {name: float(value) for name, value in (word.split("=") for word in line.split())}
    except ValueError as error:
        raise RunError(f"expected name=number pairs, got {line.strip()[:200]!r}") from error
    if not all(math.isfinite(value) and value >= 0 for value in figures.values()):
        raise RunError(f"a figure is negative or not finite in {line.strip()!r}")
    return figures


def _environment(extra: Mapping[str, str]) -> dict[str, str]:
    # Weft is measured with its defaults, whatever the caller's shell has set.
    kept = {name: value for name, value in os.environ.items() if not name.startswith("WEFT_")}
    return {**kept, **extra}


@contextmanager
def _started(command: list[str], extra: Mapping[str, str]) -> Iterator["subprocess.Popen[str]"]:
    """A process that is killed if it outlasts our patience or the block. Its failure is raised."""
    with tempfile.TemporaryFile("w+", errors="replace") as errors, subprocess.Popen(
        command,
        cwd=OUTPUT,
        env=_environment(extra),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors,
        text=True,
        errors="replace",
    ) as process:
        watchdog = threading.Timer(PATIENCE_SECONDS, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            hung = watchdog.finished.is_set()
            watchdog.cancel()
            status = process.poll()
            process.kill()
            if hung:
                raise RunError(f"no result within {PATIENCE_SECONDS} s")
            if status:
                errors.seek(0)
                raise RunError(f"exit status {status}: {errors.read(500).strip()}")


def _last_line(process: "subprocess.Popen[str]") -> str:
    assert process.stdin and process.stdout
    process.stdin.close()
    output = process.stdout.read()
    process.wait()
    return output


def _run(command: list[str], environment: Mapping[str, str]) -> Figures:
    with _started(command, environment) as process:
        output = _last_line(process)
    return parse(output)


def _pinning(case: Case) -> tuple[list[str], list[str]]:
    cpus = sorted(os.sched_getaffinity(0))
    if case.kind is not Kind.PINNED_SERVER:
        return [], []
    return ["taskset", "-c", str(cpus[0])], ["taskset", "-c", str(cpus[-1])]


def _run_server(case: Case, program: Program, arguments: list[str]) -> Figures:
    pin_server, pin_client = _pinning(case)
    with _started([*pin_server, str(program.path), *arguments], program.environment) as server:
        assert server.stdout
        port = parse(server.stdout.readline()).get("port")
        if port is None:
            _last_line(server)
            raise RunError("the server did not say its port")
        client = [*pin_client, str(OUTPUT / LOAD_CLIENT), *arguments]
        figures = _run([*client, f"port={port:.0f}", f"pid={server.pid}"], {})
        totals = _last_line(server)
    requests = figures.pop("requests", None)
    for name, value in parse(totals).items():
        if not name.startswith("total_"):
            figures[name] = value
        elif requests:
            figures[name.removeprefix("total_")] = value / requests
    return figures


def measure(case: Case, program: Program, quick: bool) -> Figures:
    """One round's figures. Raises UnsupportedError or RunError."""
    arguments = case.arguments(quick)
    try:
        if case.kind is Kind.ALONE:
            figures = _run([str(program.path), *arguments], program.environment)
        else:
            figures = _run_server(case, program, arguments)
    except OSError as error:
        raise RunError(str(error)) from error
    if case.figures[0] not in figures:
        raise RunError(f"no figure named {case.figures[0]}")
    return figures
