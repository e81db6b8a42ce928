"""One metric of a run, as the estimates, tables and marks that summaries are made of."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from shimbench.data.config_names import STOCK, STOCK_AGAIN
from shimbench.data.model import Run
from shimbench.present import cells, wording
from shimbench.present.cells import Cell
from shimbench.present.figures.curves import Curve
from shimbench.present.figures.rows import Mark, noise_band
from shimbench.present.summary import Estimate, Table
from shimbench.stats import Interval, contrasts
from shimbench.stats.contrasts import Cases

C = TypeVar("C", bound=Cases)
Pair = tuple[str, str]
"""A configuration and its baseline."""

PAIRED = "Ratios are paired by round, with Student's t intervals on their logarithms."
AXIS = "Speed against stock, right is faster"


@dataclass(frozen=True)
class Speeds:
    run: Run
    metric: str
    apart: Collection[str] = ()
    """Configurations that `sides` leaves out."""

    def has(self, config: str, cases: Cases) -> bool:
        return self.run.has(config, cases if isinstance(cases, str) else cases[0], self.metric)

    def sides(self, case: str) -> list[str]:
        """Those set against stock. A missing peer is left out, never shown as zero."""
        return [c for c in self.run.configs if self.has(c, case) and c not in (STOCK, *self.apart)]

    def level(self, config: str, case: str) -> Interval:
        return contrasts.level(self.run, config, case, self.metric)

    def ratio(self, config: str, cases: Cases, baseline: str = STOCK) -> Interval:
        return contrasts.speedup(self.run, config, cases, self.metric, baseline)

    def estimates(self, cases: Iterable[str], others: Sequence[Pair] = ()) -> list[Estimate]:
        """Each configuration's own level and its speed against stock, and then the other pairs."""
        found, unit = [], self.run.metrics[self.metric].unit
        pairs = [(config, STOCK) for config in self.run.configs if config != STOCK] + [*others]
        for case in cases:
            levels = {c: self.level(c, case) for c in self.run.configs if self.has(c, case)}
            found += [Estimate(c, case, self.metric, level, unit) for c, level in levels.items()]
            found += [
                Estimate(config, case, self.metric, self.ratio(config, case, other), baseline=other)
                for config, other in pairs
                if config in levels and (other in levels or other == STOCK)
            ]
        return found

    def noise_warnings(self, cases: Iterable[str]) -> list[str]:
        return wording.noise_warnings({case: self.ratio(STOCK_AGAIN, case) for case in cases})

    def in_full(self, title: str, case: str) -> Table:
        """One case: each side's level, its change against stock, and the verdict."""
        rows: list[list[Cell]] = [[STOCK, cells.amount(self.level(STOCK, case)), "", ""]]
        for config in self.sides(case):
            level, ratio = cells.amount(self.level(config, case)), self.ratio(config, case)
            rows.append([self.run.label(config), level, cells.change(ratio), cells.verdict(ratio)])
        return Table(
            title, ["", self.run.metrics[self.metric].unit, "speed against stock", ""], rows
        )

    def grid(self, title: str, cases: Mapping[C, str], sides: Iterable[str | Pair]) -> Table:
        """A column for each case, under its heading, and a row for stock and each of the sides."""
        pairs = [(side, STOCK) if isinstance(side, str) else side for side in sides]
        ratios = {
            (pair, case): self.ratio(pair[0], case, pair[1])
            for pair in pairs
            for case in cases
            if all(self.has(config, case) for config in pair)
        }
        word, unit = cells.for_ratios(ratios.values()), self.run.metrics[self.metric].unit
        stock = [
            cells.amount(self.level(STOCK, c), unit) if isinstance(c, str) else "" for c in cases
        ]
        rows: list[list[Cell]] = [[STOCK, *stock]]
        for pair in pairs:
            row = [word(ratios[pair, case]) if (pair, case) in ratios else "" for case in cases]
            rows.append([wording.against(self.run, *pair), *row])
        return Table(title, ["", *cases.values()], [row for row in rows if any(row[1:])])

    def mark(
        self, row: str, config: str, case: str, baseline: str = STOCK, series: str = ""
    ) -> Mark:
        noise = noise_band(self.ratio(STOCK_AGAIN, case))
        return Mark(row, self.ratio(config, case, baseline), config, noise, series)

    def by_side(self, case: str) -> list[Mark]:
        return [self.mark(self.run.label(config), config, case) for config in self.sides(case)]

    def by_case(
        self, cases: Mapping[str, str], configs: Sequence[str], baseline: str = STOCK
    ) -> list[Mark]:
        """A row for each case, under its label, with a bar for each configuration that has it."""
        return [
            self.mark(row, config, case, baseline, self.run.label(config))
            for case, row in cases.items()
            for config in configs
            if self.has(config, case)
        ]

    def curve(self, config: str, cases: Mapping[int, str], baseline: str = STOCK) -> Curve:
        """Of the cases by their sizes."""
        own = {size: case for size, case in cases.items() if self.has(config, case)}
        points: dict[float, Interval] = {x: self.ratio(config, c, baseline) for x, c in own.items()}
        noise: dict[float, Interval] = {x: self.ratio(STOCK_AGAIN, c) for x, c in own.items()}
        return Curve(config, self.run.label(config), points, noise)
