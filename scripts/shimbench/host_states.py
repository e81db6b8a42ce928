"""Tells apart the rounds in which a shared host was fast from those in which it was slow."""

import math
import statistics
from collections.abc import Mapping

MIN_ROUNDS = 4
MIN_GAP = math.log(1.15)
MIN_SEPARATION = 5
"""The gap in standard deviations. Halving one normal gives 2.7, and one uniform 3.5."""


def split(times: Mapping[int, float]) -> dict[str, list[int]]:
    """The "fast" and the "slow" rounds, or nothing unless the times form two clear groups.

    Give it a control that is in none of the ratios to be split: sorting rounds by a ratio's own
    denominator would turn that side's noise into a difference between the states.
    """
    order = sorted(times, key=times.__getitem__)
    logs = [math.log(times[index]) for index in order]

    def scatter(cut: int) -> float:
        return sum(len(group) * statistics.pvariance(group) for group in (logs[:cut], logs[cut:]))

    cut = min(range(1, len(logs)), key=scatter, default=0)
    if min(cut, len(logs) - cut) < MIN_ROUNDS:
        return {}
    gap = statistics.fmean(logs[cut:]) - statistics.fmean(logs[:cut])
    if gap < max(MIN_GAP, MIN_SEPARATION * math.sqrt(scatter(cut) / len(logs))):
        return {}
    return {"fast": sorted(order[:cut]), "slow": sorted(order[cut:])}
