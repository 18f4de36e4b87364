"""Every case, with its parameters and targets."""

import re

from ..case import Case
from . import io, latency, samples, scheduler, sizes


def choose(pattern: str | None, quick: bool) -> list[Case]:
    """The cases whose names match at their start. With no pattern, --quick takes the headlines."""
    cases = [*scheduler.headline(), *latency.headline(), *io.headline()]
    if pattern or not quick:
        cases += [*scheduler.others(), *latency.others(), *io.others(), *samples.others()]
        cases += sizes.others()
    return [case for case in cases if re.match(pattern or "", case.name)]
