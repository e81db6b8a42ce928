"""The speeds in any study's run that a gate or a trend can follow, round by round."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from shimbench.data.config_names import STOCK
from shimbench.data.model import Key, Run
from shimbench.present.summary import Estimate, Ratio, Summary
from shimbench.stats import contrasts

DIRECTION = {Ratio.SPEED.value: 1, Ratio.TIME.value: -1}


class Series(NamedTuple):
    label: str
    case: str
    """With its metric, where the case has several."""
    logs: Sequence[float]
    """Higher is faster."""


def against_stock(run: Run, summary: Summary) -> dict[Key, Series]:
    """The study's own ratios for the shim: to stock, or else to whatever it sets them against."""
    found = {}
    for key, each in estimates(run, summary).items():
        label = run.label(each.subject)
        if each.baseline != STOCK:
            other = run.configs.get(each.baseline or "")
            label += f" against {other.label if other else 'its control'}"
        logs = [DIRECTION[each.unit] * log for log in each.interval.logs]
        found[key] = Series(label, each.case, logs)
    return _with_metrics(found)


def estimates(run: Run, summary: Summary) -> dict[Key, Estimate]:
    """Those that `against_stock` is made of."""
    shimmed = {name for name, config in run.configs.items() if config.shim}
    usable = [
        each
        for each in summary.estimates
        if each.subject in shimmed and each.unit in DIRECTION and each.interval.logs
    ]
    found: dict[Key, Estimate] = {}
    for each in [each for each in usable if each.baseline not in shimmed] or usable:
        key = Key(each.subject, each.case, each.metric)
        if key not in found or each.baseline == STOCK:
            found[key] = each
    return found


def levels(run: Run, configs: Collection[str]) -> dict[Key, Series]:
    """The speeds themselves, which mean something only beside others of the same rounds."""
    found = {}
    for key in run.samples:
        if key.config in configs and (better := run.metrics[key.metric].better):
            power, values = 1 if better == "higher" else -1, contrasts.by_round(run, *key).values()
            found[key] = Series(
                run.label(key.config), key.case, [power * math.log(v) for v in values]
            )
    return _with_metrics(found)


def by_metric(found: dict[Key, Series], metric: str | None) -> dict[Key, Series]:
    """Those that --metric leaves."""
    return {key: series for key, series in found.items() if metric in (None, key.metric)}


def _with_metrics(found: dict[Key, Series]) -> dict[Key, Series]:
    metrics = Counter((key.config, key.case) for key in found)
    return {
        key: series._replace(case=f"{key.case}, {key.metric.replace('_', ' ')}")
        if metrics[key.config, key.case] > 1
        else series
        for key, series in found.items()
    }
