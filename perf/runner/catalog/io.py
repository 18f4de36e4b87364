"""Sockets and files, on both backends."""

from collections.abc import Iterator
from dataclasses import replace

from ..case import Case, Kind
from ..targets import Absolute, Relative

ECHO = Case(
    "echo",
    "c256",
    "tcp",
    {"connections": 256, "bytes": 64},
    peers=("go", "tokio", "asio", "bare"),
    figures=("cpu_ns", "per_second"),
    targets=(Relative(1.05, "bare"), Relative(1)),
    kind=Kind.PINNED_SERVER,
    both_backends=True,
)


def headline() -> Iterator[Case]:
    """Echo, and an idle server."""
    yield ECHO
    yield Case(
        "idle",
        "",
        "tcp",
        {"workers": 2, "connections": 100, "bytes": 64, "ms": 1_000},
        figures=("wakeups", "cpu_ns"),
        targets=(Absolute(0),),
        quick={"ms": 100},
        kind=Kind.SERVER,
        both_backends=True,
    )


def others() -> Iterator[Case]:
    """Echo in other shapes, accepting, UDP, TLS and files."""
    like_echo = replace(ECHO, variant="", targets=(Relative(1.1, "bare"),))
    for variant, connections, size in (("c1", 1, 64), ("c5000", 5_000, 64), ("16k", 64, 16_384)):
        parameters = {"connections": connections, "bytes": size}
        yield replace(like_echo, variant=variant, parameters=parameters)
    yield replace(like_echo, workload="accept", parameters={"connections": 64})
    yield replace(
        like_echo, workload="udp", topic="udp", parameters={"connections": 64, "bytes": 64}
    )
    yield replace(
        like_echo,
        workload="tls",
        topic="tls",
        parameters={
            "connections": 64, "bytes": 64, "certificate": "certificate.pem", "key": "key.pem"
        },
        peers=("go", "asio"),
        # The kernel and the cipher set the floor, and no peer is the floor alone.
        targets=(Relative(1),),
        files=("certificate.pem",),
    )
    skewed = {
        "workers": 2,
        "connections": 256,
        "rate": 10_000,
        "fast_ns": 10_000,
        "slow_ns": 2_000_000,  # About 1% of requests. The figures are of the others.
        "ms": 1_000,
    }
    for variant, pin in (("", 1), ("unpinned", 0)):  # The client shares the workers' cores.
        yield Case(
            "skewed",
            variant,
            "tcp",
            {**skewed, "pin": pin},
            figures=("p99_ns", "p90_ns", "p50_ns"),
            targets=(Relative(0.5),) if pin else (),
            quick={"ms": 100},
            kind=Kind.SERVER,
            both_backends=bool(pin),
        )
    yield Case(
        "file",
        "",
        "file",
        {"path": "blocks.bin", "bytes": 4_096, "ops": 1_024},
        peers=("go", "tokio", "bare"),
        targets=(Relative(1.1, "bare"),),
        both_backends=True,
        files=("blocks.bin",),
    )
