"""The command line."""

import argparse
import re
import shutil
import sys
from dataclasses import asdict
from pathlib import Path

from rich.console import Console

from . import catalog, tables
from .results import WEFT_BUILDS, Results
from .session import Session

ROUNDS = 5
QUICK_ROUNDS = 3
PIPED_WIDTH = 160


def _outside_program(text: str) -> tuple[str, Path]:
    name, _, program = text.partition("=")
    found = shutil.which(program) or shutil.which(f"./{program}")
    if not name or not found:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=PROGRAM with an executable program")
    if name in WEFT_BUILDS:
        raise argparse.ArgumentTypeError(f"the name {name} is taken")
    return name, Path(found).absolute()


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
    return int(text)


def _output_file(text: str) -> Path:
    if not Path(text).parent.is_dir():
        raise argparse.ArgumentTypeError(f"{Path(text).parent} is not a directory")
    return Path(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("bench", description="Measures Weft beside other runtimes.")
    add = parser.add_argument
    add("filter", nargs="?", help="a regular expression for the start of case names: 'yield/|echo'")
    add("--list", action="store_true", help="print the cases and their arguments, and run nothing")
    add("--quick", action="store_true", help="short rounds; with no filter, only the main cases")
    add("--rounds", type=_positive, metavar="N", help=f"default {ROUNDS}, quick {QUICK_ROUNDS}")
    add("--json", type=_output_file, metavar="FILE", help="write every round's figures")
    add("--chart", type=_output_file, metavar="FILE", help="write a chart (.png, .svg or .pdf)")
    add(
        "--peer",
        type=_outside_program,
        action="append",
        default=[],
        metavar="NAME=PROGRAM",
        help="add a program that speaks the protocol of perf/README.md",
    )
    add("--compare", type=Path, nargs=2, metavar=("BEFORE", "AFTER"), help="compare two JSON files")
    return parser


def _bench(options: argparse.Namespace, console: Console) -> int:
    cases = catalog.choose(options.filter, options.quick)
    if not cases:
        raise ValueError(f"no case starts with {options.filter!r}; --list names them")
    if options.list:
        for case in cases:
            print(f"{case.name:28} {' '.join(case.arguments(options.quick))}")
        return 0
    session = Session(cases, dict(options.peer), options.quick)
    results = session.run(options.rounds or (QUICK_ROUNDS if options.quick else ROUNDS))
    verdicts = {
        case.name: [target.judge(results, case.name, case.figures[0]) for target in case.targets]
        for case in cases
    }
    tables.print_figures(console, cases, results)
    tables.print_verdicts(console, verdicts)
    for failure in session.failures:
        print(f"bench: {failure}", file=sys.stderr)
    if options.json:
        plain = {case: [asdict(each) for each in judged] for case, judged in verdicts.items()}
        results.save(options.json, plain)
    if options.chart:
        from . import chart  # Importing matplotlib takes a second.

        chart.draw(results, options.chart)
    return 1 if session.failures else 0


def main() -> int:
    """Gives 1 if a program failed to build or run, and 2 for bad input. A missed target is 0."""
    options = _parser().parse_args()
    width = None if sys.stdout.isatty() else PIPED_WIDTH
    console = Console(width=width, markup=False, highlight=False)
    try:
        if options.compare:
            tables.print_comparison(console, *map(Results.load, options.compare))
            return 0
        return _bench(options, console)
    except re.error as error:
        print(f"bench: the filter is not a regular expression: {error}", file=sys.stderr)
    except (OSError, ValueError) as error:
        print(f"bench: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 2


if __name__ == "__main__":
    sys.exit(main())
