"""The figures of a run, and their file format."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy

WEFT = "weft"
WEFT_GCC = "weft-gcc"
WEFT_EPOLL = "weft-epoll"
WEFT_FORMS = ("weft-compiled", "weft-shared")  # Each has a rule in the Makefile.
WEFT_BUILDS = (WEFT, WEFT_GCC, WEFT_EPOLL, *WEFT_FORMS)


@dataclass
class Results:
    """Every round's figures, by case, program and figure name."""

    setting: dict[str, str] = field(default_factory=dict)
    main_figures: dict[str, str] = field(default_factory=dict)
    samples: dict[str, dict[str, dict[str, list[float]]]] = field(default_factory=dict)

    def add(self, case: str, program: str, figures: Mapping[str, float]) -> None:
        """Records one round."""
        known = self.samples.setdefault(case, {}).setdefault(program, {})
        for name, value in figures.items():
            known.setdefault(name, []).append(value)

    def drop(self, case: str, program: str) -> None:
        """Forgets a program's rounds of one case."""
        self.samples.get(case, {}).pop(program, None)

    def rounds(self, case: str, program: str, figure: str) -> list[float]:
        """One figure's value in each round."""
        return self.samples.get(case, {}).get(program, {}).get(figure, [])

    def median(self, case: str, program: str, figure: str) -> float | None:
        """The median over the rounds, if the figure was measured."""
        values = self.rounds(case, program, figure)
        return float(numpy.median(values)) if values else None

    def spread(self, case: str, program: str, figure: str) -> float | None:
        """The interquartile range as a share of the median."""
        values = self.rounds(case, program, figure)
        if len(values) < 2:
            return None
        low, middle, high = numpy.percentile(values, [25, 50, 75])
        return ratio(float(high - low), float(middle))

    def save(self, path: Path, verdicts: Mapping[str, object]) -> None:
        """Writes JSON. The verdicts are for readers; `load` ignores them."""
        path.write_text(json.dumps({**asdict(self), "verdicts": verdicts}, indent=1) + "\n")

    @classmethod
    def load(cls, path: Path) -> "Results":
        """Reads what `save` wrote. Raises ValueError for anything else."""
        try:
            stored = json.loads(path.read_text())
            return cls(stored["setting"], stored["main_figures"], stored["samples"])
        except (json.JSONDecodeError, KeyError, TypeError) as error:
            raise ValueError(f"{path} is not a result file") from error


def ratio(value: float | None, base: float | None) -> float | None:
    """`value / base`, where that has a meaning."""
    return None if value is None or not base else value / base
