"""Results as a picture."""

from itertools import cycle
from pathlib import Path

from matplotlib.figure import Figure

from .results import WEFT, WEFT_BUILDS, Results, ratio
from .targets import best_runtime


def _relative_costs(results: Results) -> dict[str, dict[str, float]]:
    """By program and case, the cost as a multiple of the best other runtime's."""
    costs: dict[str, dict[str, float]] = {}
    for case, figure in results.main_figures.items():
        best = best_runtime(results, case, figure)
        for program in results.samples.get(case, {}):
            if cost := ratio(results.median(case, program, figure), best):
                costs.setdefault(program, {})[case] = cost
    return costs


def draw(results: Results, path: Path) -> None:
    """Writes a dot for each program in each case, in the format that the path's suffix names."""
    costs = _relative_costs(results)
    cases = [case for case in results.main_figures if any(case in own for own in costs.values())]
    if not cases:
        raise ValueError("there is nothing to chart, as no peer was measured")
    picture = Figure(figsize=(9, 2 + 0.28 * len(cases)), layout="constrained")
    axes = picture.subplots()
    for (program, own), marker in zip(costs.items(), cycle("osD^vPX*")):
        axes.scatter(
            list(own.values()),
            [cases.index(case) for case in own],
            label=program,
            marker=marker,
            s=70 if program == WEFT else 28,
            zorder=4 if program in WEFT_BUILDS else 3,
        )
    axes.axvline(1, color="black", linewidth=0.8)
    axes.axvline(0.5, color="grey", linewidth=0.8, linestyle="--")
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_yticks(range(len(cases)), cases)
    axes.set_ylim(len(cases) - 0.5, -0.5)
    axes.grid(axis="y", alpha=0.3)
    axes.set_xlabel("Median cost relative to the best other runtime (lower is better)")
    axes.set_title(f"{results.setting['cpu']}, Linux {results.setting['kernel']}", fontsize=10)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    picture.savefig(path, dpi=130)
