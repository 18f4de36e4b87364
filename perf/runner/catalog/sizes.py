"""Weft alone, on sizes far from those of the main cases, where a cliff would show."""

from collections.abc import Iterator

from ..case import Case, Parameters


def _alone(workload: str, variant: str, topic: str, parameters: Parameters) -> Case:
    return Case(workload, f"size/{variant}", topic, parameters, peers=())


def others() -> Iterator[Case]:
    """Few and many tasks, large values and frames, wide selects, and too many workers."""
    for workload in ("yield", "spawn", "timeout"):
        for tasks in (1, 10_000, 100_000):
            yield _alone(workload, f"t{tasks}", "tasks", {"tasks": tasks, "ops": 500_000})
        crowd = {"tasks": 100_000, "ops": 500_000, "workers": 2}
        yield _alone(workload, "t100000/w2", "tasks", crowd)
        yield _alone(workload, "w8", "tasks", {"tasks": 1_000, "ops": 500_000, "workers": 8})
    for workload in ("all-of", "wake-all"):
        for workers in (1, 2):
            for tasks in (1_000, 100_000):
                crowd = {"tasks": tasks, "workers": workers}
                yield _alone(workload, f"t{tasks}/w{workers}", "sizes", crowd)
    yield _alone("forkjoin", "w8", "tasks", {"n": 30, "workers": 8})
    for workload in ("pingpong", "mpmc"):
        yield _alone(workload, "w8", "channels", {"ops": 200_000, "workers": 8})
    for workload in ("stream", "stream-kib", "stream-boxed"):
        for capacity in ("0", "64", "unbounded"):
            yield _alone(workload, capacity, "sizes", {"ops": 100_000, "capacity": capacity})
    for workload in ("frames-4k", "frames-64k", "frames-1m"):
        yield _alone(workload, "t100", "sizes", {"tasks": 100})
    for arms in (10, 1_000, 10_000):
        yield _alone("arms", str(arms), "sizes", {"arms": arms})
