"""What a benchmark case is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from .targets import Target

Parameters = Mapping[str, int | str]


class Kind(Enum):
    """How a case's processes are arranged."""

    ALONE = auto()
    SERVER = auto()
    PINNED_SERVER = auto()  # The server and the load client have a core each.


@dataclass(frozen=True)
class Case:
    """One workload with one set of parameters."""

    workload: str
    variant: str
    topic: str  # Weft's version is in weft/<topic>.cpp.
    parameters: Parameters
    peers: tuple[str, ...] = ("go", "tokio")
    figures: tuple[str, ...] = ("ns",)  # The ones to show, the main one first.
    targets: tuple[Target, ...] = ()
    quick: Parameters = field(default_factory=dict)  # Replaces parameters under --quick.
    kind: Kind = Kind.ALONE
    both_backends: bool = False
    all_forms: bool = False  # Also the compiled form, and from a shared object.
    files: tuple[str, ...] = ()  # Inputs that the Makefile provides.

    @property
    def name(self) -> str:
        """The name in filters, tables and result files."""
        return f"{self.workload}/{self.variant}" if self.variant else self.workload

    def arguments(self, quick: bool) -> list[str]:
        """The command line that every program gets."""
        values: dict[str, int | str] = {"workers": 1, "ms": 40 if quick else 300}
        values.update(self.parameters)
        if quick:
            values.update(self.quick)
        return [self.workload, *(f"{key}={value}" for key, value in values.items())]
