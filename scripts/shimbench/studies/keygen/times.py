"""Estimates from the keygen study's heavy-tailed times.

The sides that share OpenSSL's search make the same keys, so a few give their ratios. Only one of
them, the anchor, makes as many keys as the peers do. It shows how lucky a round's few keys were,
and that luck is taken out of the others' times.
"""

import functools
import math
import statistics
from collections.abc import Iterable, Sequence

from shimbench import stats
from shimbench.data.config_names import FAST, ON_INVERSE, STOCK
from shimbench.data.model import Key
from shimbench.measure.peers import BORINGSSL, IPP
from shimbench.present import cells
from shimbench.present.figures import scales
from shimbench.present.figures.rows import Mark, Rows
from shimbench.present.speeds import Speeds
from shimbench.present.summary import Table
from shimbench.stats import Interval
from shimbench.stats.contrasts import Cases

IPP_64 = "ipp-64"
PEERS = (IPP, IPP_64, BORINGSSL)


class KeyTimes(Speeds):
    @property
    def anchor(self) -> str:
        return FAST if FAST in self.run.configs else ON_INVERSE

    def level(self, config: str, case: str) -> Interval:
        return stats.from_logs(self._mean_logs(config, case))

    def ratio(self, config: str, cases: Cases, baseline: str = STOCK) -> Interval:
        ours, theirs = (self._mean_logs(side, str(cases)) for side in (config, baseline))
        return stats.from_logs([b - a for a, b in zip(ours, theirs, strict=True)])

    def single(self, config: str, case: str) -> list[float]:
        return [ns for keys in self._rounds(config, case) for ns in keys]

    def places(self, sides: Sequence[str], case: str) -> list[list[str]]:
        """Fastest first. Each group beats all later ones, in intervals that hold together."""
        order = sorted(sides, key=lambda config: self.level(config, case).value)
        groups: list[list[str]] = []
        for place, side in enumerate(order):
            if all(self.differ(a, b, case, sides) for a in order[:place] for b in order[place:]):
                groups.append([])
            groups[-1].append(side)
        return groups

    def differ(self, one: str, other: str, case: str, sides: Sequence[str]) -> bool:
        return self.ratio(one, case, other).among(math.comb(len(sides), 2)).excludes(1)

    def table(self, case: str) -> Table:
        rows = []
        for config in (STOCK, *self.sides(case)):
            times, typical = self.single(config, case), cells.amount(self.level(config, case), "ns")
            observed = (pick(times) for pick in (min, statistics.median, statistics.fmean, max))
            made = cells.plain(len(times))
            rows.append([self.run.label(config), typical, *map(cells.duration, observed), made])
        columns = ["", "geometric mean", "least", "median", "mean", "most", "made"]
        return Table(f"{case}: time for one", columns, rows)

    def figure(self, sides: Sequence[str], cases: Iterable[str]) -> Rows:
        """Every single time, in the cases that all of these sides have."""

        def mark(config: str, case: str) -> Mark:
            times = self.single(config, case)
            # Twice over, the quartiles are defined for a single key too.
            low, median, high = statistics.quantiles(2 * times, n=4, method="inclusive")
            return Mark(
                self.run.label(config), Interval(median, (low, high), 1), config, others=times
            )

        shown = [case for case in cases if all(self.has(side, case) for side in sides)]
        panels = {case: [mark(side, case) for side in (STOCK, *sides)] for case in shown}
        key = "Dots: single keys. Line: the middle half. Marker and number: the median."
        fewer = any(len(stock.others) < len(ours.others) for stock, ours, *_ in panels.values())
        title = "The time for one key varies widely with the luck of its search."
        key += " Stock made fewer keys." * fewer
        return Rows(title, panels, "Time for one key", False, scales.DURATION, False, key)

    def _rounds(self, config: str, case: str) -> list[list[float]]:
        series = self.run.samples[Key(config, case, self.metric)]
        return [series[index] for index in sorted(series)]

    def _mean_logs(self, config: str, case: str) -> list[float]:
        if (config, case) not in self._known:
            self._known[config, case] = self._without_luck(config, case)
        return self._known[config, case]

    @functools.cached_property
    def _known(self) -> dict[tuple[str, str], list[float]]:
        return {}

    def _without_luck(self, config: str, case: str) -> list[float]:
        """Unlike the rounds' medians, their mean logarithms keep the pairing of every key."""
        own = self._rounds(config, case)
        if config in PEERS:
            return list(map(_mean_log, own))
        return [
            _mean_log(few) + (_mean_log(many) - _mean_log(many[: len(few)]))
            for few, many in zip(own, self._rounds(self.anchor, case), strict=True)
        ]


def _mean_log(times: Sequence[float]) -> float:
    return statistics.fmean(map(math.log, times))
