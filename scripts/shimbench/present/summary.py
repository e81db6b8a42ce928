"""What a run found, in plain text and numbers that any renderer can use."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from shimbench.data.config_names import STOCK
from shimbench.present.cells import Cell, Number
from shimbench.present.figures.style import Chart
from shimbench.stats import Interval


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: Sequence[Sequence[Cell]]
    """The first cell of a row names it."""

    @property
    def numeric(self) -> list[bool]:
        """For each column: does it hold numbers, and so align to the right?"""
        return [
            any(isinstance(cell, Number) for cell in cells)
            for cells in zip(self.columns, *self.rows, strict=True)
        ]

    @property
    def texts(self) -> list[list[str]]:
        """The rows as they are printed."""
        return [list(map(str, row)) for row in self.rows]

    @property
    def turned(self) -> "Table":
        """With its rows as columns."""
        headings, *rows = zip(self.columns, *self.rows, strict=True)
        return Table(self.title, [*map(str, headings)], rows)


class Ratio(StrEnum):
    """The units of estimates that are ratios, as CSV and JSON name them."""

    SPEED = "ratio"
    """Above 1 is faster."""
    TIME = "time ratio"
    """Above 1 is slower."""
    CONSTANT_TIME = "constant ÷ variable time"


@dataclass(frozen=True)
class Estimate:
    subject: str
    """A configuration's name, or an effect such as "blinding-effect"."""
    case: str
    metric: str
    interval: Interval
    unit: Ratio | str = Ratio.SPEED
    """A kind of ratio, or the unit of a level."""
    baseline: str | None = None
    label: str | None = None
    """For a subject that is not a configuration."""

    @property
    def is_ratio(self) -> bool:
        return self.unit in set(Ratio)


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
    key_cases: list[str] = field(default_factory=list)
    """What an overlay of several runs shows, unless cases are named."""

    def ratio(
        self, subject: str, case: str, metric: str | None = None, baseline: str | None = STOCK
    ) -> Estimate | None:
        wanted = (
            e for e in self.estimates if (e.subject, e.case) == (subject, case) and e.is_ratio
        )
        return next(
            (e for e in wanted if e.baseline == baseline and metric in (None, e.metric)), None
        )
