"""Estimates from a run's samples, paired by round. Every ratio is of speed: above 1 is faster."""

import dataclasses
import math
import statistics
from collections.abc import Mapping, Sequence

from shimbench import stats
from shimbench.data.config_names import OFF, OFF_SIMD, ON, ON_SIMD, STOCK
from shimbench.data.model import Key, Run
from shimbench.errors import InputError
from shimbench.stats import CONFIDENCE, Interval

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
    series = run.samples.get(Key(config, case, metric))
    if series is None:
        raise InputError(f"the run has no {metric} for {config} in {case}")
    return {index: statistics.median(values) for index, values in series.items()}


def level(run: Run, config: str, case: str, metric: str) -> Interval:
    """The metric itself, in its own unit."""
    return stats.from_logs([math.log(v) for v in by_round(run, config, case, metric).values()])


def contrast_logs(run: Run, weights: Mapping[str, float], cases: Cases, metric: str) -> list[float]:
    """The weighted sum of log speeds, for each round in which every term was measured."""
    cases = [cases] if isinstance(cases, str) else cases
    sign = -1 if run.metrics[metric].better == "lower" else 1
    terms = [
        (sign * weight / len(cases), by_round(run, config, case, metric))
        for config, weight in weights.items()
        for case in cases
    ]
    shared = sorted(set.intersection(*(set(series) for _, series in terms))) if terms else []
    if not shared:
        raise InputError(f"no round has all of {', '.join(weights)} in {', '.join(cases)}")
    return [math.fsum(weight * math.log(series[i]) for weight, series in terms) for i in shared]


def rows(run: Run) -> int:
    """The run's series that can be compared: about one for each ratio that a report can show."""
    return sum(run.metrics[key.metric].better is not None for key in run.samples)


def contrast(
    run: Run,
    weights: Mapping[str, float],
    cases: Cases,
    metric: str,
    confidence: float = CONFIDENCE,
) -> Interval:
    ratio = stats.from_logs(contrast_logs(run, weights, cases, metric), confidence)
    return dataclasses.replace(ratio, rows=rows(run)) if confidence == CONFIDENCE else ratio


def speedup(run: Run, config: str, cases: Cases, metric: str, baseline: str = STOCK) -> Interval:
    weights = {config: 1.0}
    weights[baseline] = weights.get(baseline, 0) - 1
    return contrast(run, weights, cases, metric)
