"""The sample servers beside established ones, under those servers' usual load clients."""

from collections.abc import Iterator

from ..case import Case

FIGURES = ("cpu_ns", "per_second")


def others() -> Iterator[Case]:
    """Redis with and without pipelining, and HTTP."""
    for depth, operations in ((1, 100_000), (16, 800_000)):
        yield Case(
            "redis",
            f"p{depth}",
            "redis",
            {"connections": 50, "depth": depth, "keys": 10_000, "ops": operations},
            peers=("redis-server",),
            figures=FIGURES,
            quick={"ops": operations // 20},
            both_backends=True,
        )
    yield Case(
        "http",
        "",
        "http",
        {"connections": 64, "seconds": 2},
        peers=("go-http", "nginx"),
        figures=FIGURES,
        quick={"seconds": 1},
        both_backends=True,
    )
