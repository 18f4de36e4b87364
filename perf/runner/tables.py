"""Results as text."""

from collections import Counter
from collections.abc import Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from .case import Case
from .results import WEFT, Results, ratio
from .targets import Verdict
from .units import quantity, times

MARKS = {True: ("holds", "green"), False: ("MISSED", "red"), None: ("not measured", "dim")}


def _table(*headings: str) -> Table:
    """Headings that start with ">" are of right-aligned columns."""
    columns = (
        Column(heading.lstrip(">"), justify="right" if heading.startswith(">") else "left")
        for heading in headings
    )
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def _other_figures(results: Results, case: Case, program: str) -> str:
    medians = {
        figure: results.median(case.name, program, figure)
        for figure in (*case.figures[1:], "allocs", "syscalls")
    }
    return ", ".join(
        f"{figure.removesuffix('_ns')} {quantity(figure, median)}"
        for figure, median in medians.items()
        if median is not None
    )


def print_figures(console: Console, cases: Sequence[Case], results: Results) -> None:
    """Each program's median and spread, and Weft's ratio to it."""
    table = _table("case", "program", ">median", ">spread", ">weft / it", "also")
    for case in cases:
        figure = case.figures[0]
        own = results.median(case.name, WEFT, figure)
        label = case.name if figure == "ns" else f"{case.name} ({figure.removesuffix('_ns')})"
        for program in results.samples.get(case.name, {}):
            median = results.median(case.name, program, figure)
            table.add_row(
                label,
                program,
                quantity(figure, median),
                _percent(results.spread(case.name, program, figure)),
                "" if program == WEFT else times(ratio(own, median)),
                _other_figures(results, case, program),
            )
            label = ""
    console.print("; ".join(f"{name}: {value}" for name, value in results.setting.items()))
    console.print(table)


def print_verdicts(console: Console, verdicts: Mapping[str, Sequence[Verdict]]) -> None:
    """Each target, and whether it holds."""
    table = _table("case", "target", ">measured", "verdict")
    for case, judged in verdicts.items():
        for index, verdict in enumerate(judged):
            mark = Text(*MARKS[verdict.holds])
            table.add_row("" if index else case, verdict.wanted, verdict.measured, mark)
    if not table.row_count:
        return
    tally = Counter(verdict.holds for judged in verdicts.values() for verdict in judged)
    console.print(table)
    console.print(f"Targets: {tally[True]} hold, {tally[False]} missed, {tally[None]} unmeasured.")


def print_comparison(console: Console, before: Results, after: Results) -> None:
    """What two runs have in common. The peers' rows show how far the machine drifted."""
    table = _table("case", "program", ">before", ">after", ">after / before", "change")
    for case, figure in after.main_figures.items():
        label = case
        for program in after.samples.get(case, {}):
            old, new = before.rounds(case, program, figure), after.rounds(case, program, figure)
            if not old or not new:
                continue
            # Only a change with no overlap between the two runs' rounds is named.
            change = Text()
            if min(len(old), len(new)) > 1 and max(new) < min(old):
                change = Text("better", "green")
            elif min(len(old), len(new)) > 1 and min(new) > max(old):
                change = Text("worse", "red")
            was, now = before.median(case, program, figure), after.median(case, program, figure)
            medians = quantity(figure, was), quantity(figure, now)
            table.add_row(label, program, *medians, times(ratio(now, was)), change)
            label = ""
    console.print(table if table.row_count else "The two files have no results in common.")
