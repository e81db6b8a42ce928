"""From the time of every use in the `paired` probe to blinding's share of it."""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from shimbench import stats
from shimbench.data.model import Key, Run, Sample
from shimbench.stats import Interval

CYCLE = 32
REFRESH_AT = CYCLE // 2
"""Where the probe's warm-up puts the refresh. The latency profile checks it."""

Times = Sequence[float]


class Pass(NamedTuple):
    """The ns of one use of each kind. `ordinary` and `refresh` are the blinded ones."""

    unblinded: float
    unblinded_again: float
    ordinary: float
    refresh: float

    @classmethod
    def of(cls, blinded: Times, unblinded: Times, again: Times) -> "Pass":
        """Each use is set against its neighbours in time, and medians ignore the interrupted."""
        level = statistics.median(unblinded)
        ratios = [(b / u, b / a) for b, u, a in zip(blinded, unblinded, again, strict=True)]
        refresh = statistics.geometric_mean(ratios.pop(REFRESH_AT))
        ordinary = statistics.median(ratio for pair in ratios for ratio in pair)
        control = statistics.median(a / u for a, u in zip(again, unblinded, strict=True))
        return cls(level, level * control, level * ordinary, level * refresh)

    @property
    def refresh_share(self) -> float:
        return (self.refresh - self.ordinary) / CYCLE


Quotient = Callable[[Pass], float]
RATIOS: dict[str, Quotient] = {
    "extra_time": lambda p: (p.ordinary + p.refresh_share) / p.unblinded,
    "per_use": lambda p: p.ordinary / p.unblinded,
    "refresh": lambda p: 1 + p.refresh_share / p.unblinded,
    "control": lambda p: p.unblinded_again / p.unblinded,
}
PROFILES = ("blinded_by_use", "unblinded_by_use")


def reduced(sample: Sample, with_profiles: bool) -> Iterator[Sample]:
    """From every use's time to each pass's `Pass`, and the median time of each use in a cycle."""
    cycles = [sample.values[i : i + CYCLE] for i in range(0, len(sample.values), CYCLE)]
    sides = [cycles[side::3] for side in range(3)]
    for metric, values in zip(Pass._fields, zip(*map(Pass.of, *sides), strict=True), strict=True):
        yield sample._replace(metric=metric, values=values)
    for metric, side in zip(PROFILES if with_profiles else (), sides, strict=False):
        medians = [statistics.median(use) for use in zip(*side, strict=True)]
        yield sample._replace(metric=metric, values=medians)


def estimate(run: Run, config: str, case: str, ratio: Quotient) -> Interval:
    series = [run.samples[Key(config, case, metric)] for metric in Pass._fields]
    rounds = (map(Pass, *(values[index] for values in series)) for index in series[0])
    logs = [statistics.median(math.log(ratio(each)) for each in passes) for passes in rounds]
    return stats.from_logs(logs)
