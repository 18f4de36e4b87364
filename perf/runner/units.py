"""Numbers as people read them."""


def number(value: float) -> str:
    """Three significant digits, or all the whole ones."""
    if value >= 100:
        return f"{value:,.0f}"
    return f"{value:.3g}" if value >= 0.001 or value == 0 else "<0.001"


def quantity(figure: str, value: float | None) -> str:
    """A figure's value, with a unit if it is a time."""
    if value is None:
        return "-"
    if figure != "ns" and not figure.endswith("_ns"):
        return number(value)
    for unit, size in (("s", 1e9), ("ms", 1e6), ("us", 1e3)):
        if value >= size:
            return f"{number(value / size)} {unit}"
    return f"{number(value)} ns"


def times(factor: float | None) -> str:
    """A ratio."""
    return "-" if factor is None else f"{number(factor)}x"
