"""Which programs run a case, and how they are built."""

import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .case import Case, Kind
from .results import WEFT, WEFT_EPOLL, WEFT_FORMS, WEFT_GCC

SOURCES = Path(__file__).resolve().parent.parent
OUTPUT = SOURCES.parent / "build" / "perf"
LOAD_CLIENT = "load"
GO_VERSION = "1.26"
OLDEST_GO = (1, 25)


class BuildError(Exception):
    """A program could not be built."""


@dataclass(frozen=True)
class Program:
    """One contender in one case."""

    name: str
    path: Path
    target: str | None = None  # What the Makefile calls it; outside programs have none.
    environment: Mapping[str, str] = field(default_factory=dict)


def programs_for(case: Case, outside: Mapping[str, Path]) -> list[Program]:
    """Weft's builds, then the case's peers, then the outside programs."""
    clang, gcc = f"weft-clang/{case.topic}", f"weft-gcc/{case.topic}"
    programs = [Program(WEFT, OUTPUT / clang, clang), Program(WEFT_GCC, OUTPUT / gcc, gcc)]
    if case.both_backends:
        programs.append(Program(WEFT_EPOLL, OUTPUT / clang, clang, {"WEFT_BACKEND": "epoll"}))
    for form in WEFT_FORMS if case.all_forms else ():
        programs.append(Program(form, OUTPUT / form / case.topic, f"{form}/{case.topic}"))
    programs += [Program(peer, OUTPUT / peer, peer) for peer in case.peers if peer not in outside]
    return programs + [Program(name, path) for name, path in outside.items()]


def targets_for(case: Case, program: Program) -> list[str]:
    """Everything that must be built before `program` can run `case`."""
    own = [program.target] if program.target else []
    client = [] if case.kind is Kind.ALONE else [LOAD_CLIENT]
    return [*own, *client, *case.files]


def build(target: str) -> None:
    """Brings one target of the Makefile up to date."""
    (OUTPUT / "logs").mkdir(parents=True, exist_ok=True)
    # Relative, since make cannot name a path that has a space in it.
    command = ["nice", "make", "-s", "-C", str(SOURCES), f"../build/perf/{target}"]
    if target in ("go", "go-http"):
        command.append(f"GO='{_find_go()}'")
    _run_logged(command, target.replace("/", "-"))


def _run_logged(command: list[str], name: str) -> None:
    log = OUTPUT / "logs" / f"{name}.log"
    with log.open("w") as sink:
        status = subprocess.call(command, stdout=sink, stderr=subprocess.STDOUT)
    if status != 0:
        raise BuildError(f"see {log.relative_to(SOURCES.parent)}")


def _is_recent(go: str) -> bool:
    said = subprocess.run([go, "version"], capture_output=True, text=True, check=False).stdout
    version = re.search(r"go(\d+)\.(\d+)", said)
    return version is not None and (int(version[1]), int(version[2])) >= OLDEST_GO


def _find_go() -> str:
    on_path = shutil.which("go")
    if on_path and _is_recent(on_path):
        return on_path
    prefix = OUTPUT / "go-toolchain"
    installed = prefix / "bin" / "go"
    if not installed.exists():
        if not shutil.which("micromamba"):
            raise BuildError(f"put Go {GO_VERSION} or micromamba on PATH")
        create = ["micromamba", "create", "-y", "-p", str(prefix), "-c", "conda-forge"]
        _run_logged([*create, f"go-nocgo={GO_VERSION}"], "go-toolchain")
    return str(installed)
