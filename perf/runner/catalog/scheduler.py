"""What it costs to start, switch and connect tasks."""

from collections.abc import Iterator
from dataclasses import replace

from ..case import Case, Parameters
from ..targets import Absolute, GccWithin, Relative, Speedup

GCC = GccWithin(1.3)
HALF = (Relative(0.5), GCC)


def _by_workers(case: Case, factors: tuple[float, float], peer: str | None) -> Iterator[Case]:
    for workers, factor in enumerate(factors, start=1):
        yield replace(
            case,
            variant=f"w{workers}",
            parameters={**case.parameters, "workers": workers},
            targets=(Relative(factor, peer), GCC),
        )


def _scaling(case: Case, speedup: float) -> Iterator[Case]:
    prefix = f"{case.variant}/" if case.variant else ""
    single = replace(case, variant=f"{prefix}w1")
    yield single
    yield replace(
        case,
        variant=f"{prefix}w2",
        parameters={**case.parameters, "workers": 2},
        targets=(Speedup(speedup, single.name),),
    )


def headline() -> Iterator[Case]:
    """The scheduler's main table."""
    table: list[tuple[str, str, Parameters, tuple[float, float]]] = [
        ("yield", "tasks", {"tasks": 100, "ops": 500_000}, (0.06, 0.08)),
        ("spawn", "tasks", {"tasks": 1000, "ops": 100_000}, (0.06, 0.15)),
        ("pingpong", "channels", {"ops": 50_000}, (0.12, 0.15)),
        ("mpmc", "channels", {"ops": 400_000}, (0.3, 0.3)),
        ("select", "select", {"ops": 200_000}, (0.4, 0.5)),
        ("timeout", "tasks", {"tasks": 100, "ops": 50_000}, (0.35, 0.25)),
    ]
    for workload, topic, parameters, factors in table:
        case = Case(workload, "", topic, parameters, quick={"ops": int(parameters["ops"]) // 5})
        yield from _by_workers(case, factors, "tokio")
    forkjoin = Case("forkjoin", "", "tasks", {"n": 32}, peers=("tbb",), quick={"n": 26})
    yield from _by_workers(forkjoin, (0.2, 0.2), "tbb")


def _parallelism() -> Iterator[Case]:
    for variant, work_ns, tasks, speedup in (
        ("1us", 1_000, 10_000, 1.5),
        ("20us", 20_000, 1_000, 1.8),
        ("1ms", 1_000_000, 40, 1.8),
    ):
        parameters = {"work_ns": work_ns, "tasks": tasks}
        case = Case("parallel", variant, "tasks", parameters, peers=("go", "tokio", "tbb"))
        yield from _scaling(case, speedup)
    # Two stages, each with half of an item's work.
    yield from _scaling(Case("pipeline", "", "channels", {"work_ns": 1_000, "ops": 20_000}), 1.8)
    level = (Relative(1),)
    yield Case("pingpong-split", "", "channels", {"workers": 2, "ops": 1_000}, targets=level)
    yield Case(
        "mpmc-split", "", "channels", {"workers": 2, "ops": 200_000}, ("tokio",), targets=level
    )


def _primitives() -> Iterator[Case]:
    for workload in (
        "semaphore shared-mutex event condition wait-group broadcast recv-many generator for-each "
        "race interval shield finally stop-token task-local run-on park"
    ).split():
        yield Case(workload, "alone", "primitives", {"ops": 10_000}, peers=(), all_forms=True)
    cheap = (Absolute(1.5),)
    yield Case("checkpoint", "alone", "primitives", {"ops": 1_000_000}, (), targets=cheap)


def others() -> Iterator[Case]:
    """Real parallelism, the remaining operations on tasks, and the other ways to link."""
    for case in headline():
        if case.variant == "w1":
            yield replace(case, variant="forms", peers=(), targets=(), all_forms=True)
    yield from _parallelism()
    yield from _primitives()
    # Rust compiles the await of a child to nothing, so there is no ratio to hold Weft to.
    yield Case("child", "", "tasks", {"ops": 1_000_000}, ("tokio",), targets=(GCC,))
    for case in (
        Case("join", "", "tasks", {"ops": 20_000}),
        Case("mutex", "", "locks", {"tasks": 100, "ops": 20_000}),
        Case("cancel", "", "locks", {"tasks": 100_000}, quick={"tasks": 10_000}),
        Case("thread-spawn", "", "threads", {"tasks": 10_000}, ("tokio",)),
    ):
        yield from _by_workers(case, (0.5, 0.5), None)
    yield Case("blocking", "", "threads", {"ops": 500}, ("tokio",), targets=HALF)
    cpu = ("cpu_ns",)
    yield Case("timeout-fires", "", "timers", {"tasks": 10_000}, figures=cpu, targets=HALF)
    yield Case(
        "timers",
        "",
        "timers",
        {"tasks": 1_000_000, "window_ns": 1_000_000_000},
        figures=cpu,
        targets=HALF,
        quick={"tasks": 20_000, "window_ns": 20_000_000},
    )
