"""The kinds of target that Weft is held to."""

from dataclasses import dataclass
from typing import Protocol

from .results import WEFT, WEFT_BUILDS, WEFT_GCC, Results, ratio
from .units import quantity, times

FLOOR = "bare"


@dataclass(frozen=True)
class Verdict:
    """A target, what was measured, and whether it holds (None if a figure is missing)."""

    wanted: str
    measured: str
    holds: bool | None


class Target(Protocol):
    """Something that should be true of a case's results."""

    def judge(self, results: Results, case: str, figure: str) -> Verdict:
        """Judges `case`, whose main figure is `figure`."""


def best_runtime(results: Results, case: str, figure: str) -> float | None:
    """The lowest median among the other runtimes, outside programs included."""
    others = (name for name in results.samples.get(case, {}) if name not in (*WEFT_BUILDS, FLOOR))
    medians = (results.median(case, name, figure) for name in others)
    return min((median for median in medians if median is not None), default=None)


def _at_most(wanted: str, factor: float | None, limit: float) -> Verdict:
    return Verdict(wanted, times(factor), None if factor is None else factor <= limit)


@dataclass(frozen=True)
class Relative:
    """At most `factor` times a peer, or times the best other runtime if none is named."""

    factor: float
    peer: str | None = None

    def judge(self, results: Results, case: str, figure: str) -> Verdict:
        if self.peer:
            base = results.median(case, self.peer, figure)
        else:
            base = best_runtime(results, case, figure)
        measured = ratio(results.median(case, WEFT, figure), base)
        return _at_most(f"{self.factor:g}x {self.peer or 'best peer'}", measured, self.factor)


@dataclass(frozen=True)
class Absolute:
    """At most `limit`, in the main figure or a named one."""

    limit: float
    figure: str | None = None

    def judge(self, results: Results, case: str, figure: str) -> Verdict:
        figure = self.figure or figure
        value = results.median(case, WEFT, figure)
        wanted = f"{figure} <= {quantity(figure, self.limit)}"
        holds = None if value is None else value <= self.limit
        return Verdict(wanted, quantity(figure, value), holds)


@dataclass(frozen=True)
class Speedup:
    """At least `factor` times as fast as Weft is in the one-worker case `single`."""

    factor: float
    single: str

    def judge(self, results: Results, case: str, figure: str) -> Verdict:
        gain = ratio(results.median(self.single, WEFT, figure), results.median(case, WEFT, figure))
        holds = None if gain is None else gain >= self.factor
        return Verdict(f"speed-up >= {self.factor:g}x", times(gain), holds)


@dataclass(frozen=True)
class GccWithin:
    """The GCC build costs at most `factor` times the Clang build."""

    factor: float

    def judge(self, results: Results, case: str, figure: str) -> Verdict:
        measured = ratio(results.median(case, WEFT_GCC, figure), results.median(case, WEFT, figure))
        return _at_most(f"GCC {self.factor:g}x Clang", measured, self.factor)
