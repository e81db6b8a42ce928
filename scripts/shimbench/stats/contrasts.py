"""Estimates from a run's samples, paired by round. Every ratio is of speed: above 1 is faster."""

import dataclasses
import math
import operator
import statistics
from collections.abc import Iterable, Mapping, Sequence

from shimbench import stats
from shimbench.data.config_names import OFF, OFF_SIMD, ON, ON_SIMD, STOCK
from shimbench.data.model import Key, Run
from shimbench.errors import InputError
from shimbench.stats import CONFIDENCE, Interval
from shimbench.stats.intervals import Contrast

Cases = str | Sequence[str]
"""One case, or several for their geometric mean."""

# The two-by-two design: each switch averaged over the other, and what the pair adds to that.
EFFECTS: dict[str, Mapping[str, float]] = {
    "blinding-effect": {OFF: 0.5, OFF_SIMD: 0.5, ON: -0.5, ON_SIMD: -0.5},
    "addsub-effect": {ON_SIMD: 0.5, OFF_SIMD: 0.5, ON: -0.5, OFF: -0.5},
    "interaction": {OFF_SIMD: 1, OFF: -1, ON_SIMD: -1, ON: 1},
}


def by_round(run: Run, config: str, case: str, metric: str) -> dict[int, float]:
    """Each round's median, which a single interrupted turn does not move."""
    series = _series(run, Key(config, case, metric))
    return dict(zip(series, _medians(series), strict=True))


def _series(run: Run, key: Key) -> dict[int, list[float]]:
    if key not in run.samples:
        raise InputError(f"the run has no {key.metric} for {key.config} in {key.case}")
    return run.samples[key]


def _medians(series: Mapping[int, list[float]]) -> Iterable[float]:
    """Rounds of one odd length, as most are, need no step in Python."""
    length, *others = set(map(len, series.values()))
    if others or length % 2 == 0:
        return map(statistics.median, series.values())
    rounds = map(sorted, series.values()) if length > 1 else series.values()
    return map(operator.itemgetter(length // 2), rounds)


def level(run: Run, config: str, case: str, metric: str) -> Interval:
    """The metric itself, in its own unit."""
    return stats.from_logs([math.log(v) for v in by_round(run, config, case, metric).values()])


class Logs:
    """Works out contrasts of one run, and each series in them only once."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._known: dict[Key, tuple[list[int], list[float]]] = {}

    def of(self, contrast: Contrast) -> list[float]:
        """For each round in which every term was measured."""
        weights, cases, metric = contrast
        sign = -1 if self._run.metrics[metric].better == "lower" else 1
        keys = [Key(config, case, metric) for config in weights for case in cases]
        factors = [sign * weights[key.config] / len(cases) for key in keys]
        columns = self._aligned(keys) if keys else []
        if not (columns and columns[0]):
            raise InputError(f"no round has all of {', '.join(weights)} in {', '.join(cases)}")
        if factors in ([1, -1], [-1, 1]):
            return list(map(operator.sub, *columns[:: int(factors[0])]))
        terms = ([f * log for log in logs] for f, logs in zip(factors, columns, strict=True))
        return list(map(math.fsum, zip(*terms, strict=True)))

    def _aligned(self, keys: Sequence[Key]) -> list[list[float]]:
        """Each series' logarithms in the rounds that all of them have."""
        for key in keys:
            if key not in self._known:
                series = _series(self._run, key)
                self._known[key] = list(series), list(map(math.log, _medians(series)))
        found = [self._known[key] for key in keys]
        shared = sorted(found[0][0])
        if all(rounds == shared for rounds, _ in found):
            return [logs for _, logs in found]
        tables = [dict(zip(*each, strict=True)) for each in found]
        shared = sorted(set(shared).intersection(*tables))
        return [[table[index] for index in shared] for table in tables]


def contrast_logs(run: Run, weights: Mapping[str, float], cases: Cases, metric: str) -> list[float]:
    """The weighted sum of log speeds, for each round in which every term was measured."""
    return Logs(run).of(_contrast(weights, cases, metric))


def _contrast(weights: Mapping[str, float], cases: Cases, metric: str) -> Contrast:
    return Contrast(weights, [cases] if isinstance(cases, str) else cases, metric)


def rows(run: Run) -> int:
    """The run's series that can be compared: about one for each ratio that a report can show."""
    directed = {name for name, metric in run.metrics.items() if metric.better}
    return len([key for key in run.samples if key.metric in directed])


def contrast(
    run: Run,
    weights: Mapping[str, float],
    cases: Cases,
    metric: str,
    confidence: float = CONFIDENCE,
) -> Interval:
    made_of = _contrast(weights, cases, metric)
    ratio = stats.from_logs(Logs(run).of(made_of), confidence)
    beside = rows(run) if confidence == CONFIDENCE else 1
    return dataclasses.replace(ratio, rows=beside, contrast=made_of)


def speedup(run: Run, config: str, cases: Cases, metric: str, baseline: str = STOCK) -> Interval:
    weights = {config: 1.0}
    weights[baseline] = weights.get(baseline, 0) - 1
    return contrast(run, weights, cases, metric)
