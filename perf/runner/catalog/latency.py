"""How long ready work waits, and what a waiting task weighs."""

from collections.abc import Iterator
from itertools import product

from ..case import Case, Kind
from ..targets import Absolute, Relative, Target

MILLISECOND = 1_000_000


def _stuck(hog: str, load: str) -> Iterator[Case]:
    for workload in ("stuck-wake", "stuck-timer", "stuck-read"):
        reads = workload == "stuck-read"
        median: Target = Absolute(1.5 * MILLISECOND)
        if load == "idle":
            median = Relative(1, "go")
        targets: list[Target] = [median, Absolute(2 * MILLISECOND, "p90_ns")]
        if reads and load == "idle":
            targets.append(Absolute(MILLISECOND))
        yield Case(
            workload,
            f"{hog}/{load}",
            "tcp" if reads else "timers",
            {"workers": 2, "hog": hog, "hog_ms": 50, "load": load, "samples": 31},
            figures=("p50_ns", "p90_ns"),
            targets=tuple(targets),
            quick={"samples": 4, "hog_ms": 25},
            kind=Kind.SERVER if reads else Kind.ALONE,
            both_backends=reads,
        )


def headline() -> Iterator[Case]:
    """Sleeps, rescue from a computing worker, and memory."""
    yield Case(
        "sleep",
        "",
        "timers",
        {"sleep_ns": 100_000, "samples": 300},
        peers=("go", "tokio", "bare"),
        figures=("p50_ns", "p90_ns"),
        targets=(Relative(0.1, "tokio"),),
        quick={"samples": 40},
        both_backends=True,
    )
    yield from _stuck("compute", "idle")
    yield Case(
        "parked",
        "",
        "locks",
        {"tasks": 1_000_000},
        figures=("bytes",),
        targets=(Absolute(256),),
        quick={"tasks": 50_000},
    )


def _yield_latency() -> Iterator[Case]:
    topics = {
        "yield": "yielding",
        "sleep0": "yielding",
        "checkpoint": "yielding",
        "otherwise": "select",
        "backoff": "backoff",
    }
    for (way, topic), tasks in product(topics.items(), (1, 10, 1_000, 100_000)):
        has_peers = way == "yield"
        # Beyond its local queue's 256 tasks, Tokio finishes some before it starts the rest, so its
        # median is not that of so many ready tasks.
        target = Relative(0.5, "go" if tasks > 256 else None)
        samples = 2_000 if way == "backoff" else 200_000
        yield Case(
            f"{way}-latency",
            f"t{tasks}",
            topic,
            {"tasks": tasks, "samples": max(samples, 5 * tasks)},
            peers=("go", "tokio") if has_peers else (),
            figures=("p50_ns", "p99_ns", "p999_ns", "max_ns"),
            targets=(target,) if has_peers else (),
            quick={"samples": max(samples // 10, tasks)},
        )


def _granularity() -> Iterator[Case]:
    requests = {"connections": 1, "rate": 1_000, "fast_ns": 0, "slow_ns": 0}
    # A loop that truly never yielded would never answer, so "never" yields between long jobs.
    for variant, every, way in (
        ("every1", 1, "yield"),
        ("every100", 100, "yield"),
        ("never", 20_000_000, "yield"),
        ("checkpoint", 1, "checkpoint"),
    ):
        # Requests that come faster than the jobs end would only measure their own queue.
        pace = {"rate": 10, "ms": 1_000} if variant == "never" else {}
        yield Case(
            "granularity",
            variant,
            "tcp",
            {**requests, **pace, "every": every, "by": way},
            peers=("go", "tokio") if way == "yield" else (),
            figures=("ns", "p50_ns", "p99_ns"),
            targets=(Relative(0.5),) if variant == "every1" else (),
            quick={"ms": 200} if pace else {},
            kind=Kind.PINNED_SERVER,
        )


def others() -> Iterator[Case]:
    """The remaining stuck-worker cases, yield latency and yield granularity."""
    for hog, load in (("compute", "steady"), ("block", "idle"), ("block", "steady")):
        yield from _stuck(hog, load)
    yield from _yield_latency()
    yield from _granularity()
