"""What a run found, in plain text and numbers that any renderer can use."""

from dataclasses import dataclass, field

from shimbench.figures.shapes import Chart
from shimbench.stats import Interval


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    """The first cell of a row names it."""

    @property
    def numeric(self) -> list[bool]:
        """For each column: does it hold numbers, and so align to the right?"""
        return [
            number > 0 and any(cell.lstrip("+−-")[:1].isdigit() for cell in cells)
            for number, (_, *cells) in enumerate(zip(self.columns, *self.rows, strict=True))
        ]


@dataclass(frozen=True)
class Estimate:
    subject: str
    """A configuration's name, or an effect such as "blinding-effect"."""
    case: str
    metric: str
    interval: Interval
    unit: str = "ratio"
    """A "ratio" is of speed: above 1 is faster."""
    baseline: str | None = None


@dataclass
class Summary:
    headline: str
    method: str
    tables: list[Table] = field(default_factory=list)
    estimates: list[Estimate] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Reasons to doubt the numbers."""
    notes: list[str] = field(default_factory=list)
    figures: dict[str, Chart] = field(default_factory=dict)
    """By the suffix of the file's name; the main figure's is ""."""
