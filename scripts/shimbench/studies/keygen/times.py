"""Estimates from the keygen study's heavy-tailed times.

The sides that share OpenSSL's search make the same keys, so a few give their ratios. Only one of
them, the anchor, makes as many keys as the peers do. It shows how lucky a round's few keys were,
and that luck is taken out of the others' times.
"""

import math
import statistics
from collections.abc import Sequence

from shimbench import stats
from shimbench.data.config_names import FAST, ON_INVERSE
from shimbench.data.model import Key, Run
from shimbench.measure.peers import BORINGSSL, IPP
from shimbench.measure.turns import METRIC
from shimbench.stats import Interval

IPP_64 = "ipp-64"
PEERS = (IPP, IPP_64, BORINGSSL)


def anchor(run: Run) -> str:
    return FAST if FAST in run.configs else ON_INVERSE


def _rounds(run: Run, config: str, case: str) -> list[list[float]]:
    series = run.samples[Key(config, case, METRIC)]
    return [series[index] for index in sorted(series)]


def single(run: Run, config: str, case: str) -> list[float]:
    return [ns for keys in _rounds(run, config, case) for ns in keys]


def _mean_log(times: Sequence[float]) -> float:
    return statistics.fmean(map(math.log, times))


def _mean_logs(run: Run, config: str, case: str) -> list[float]:
    """Unlike the rounds' medians, their mean logarithms keep the pairing of every key."""
    own = _rounds(run, config, case)
    if config in PEERS:
        return list(map(_mean_log, own))
    return [
        _mean_log(few) + (_mean_log(many) - _mean_log(many[: len(few)]))
        for few, many in zip(own, _rounds(run, anchor(run), case), strict=True)
    ]


def level(run: Run, config: str, case: str) -> Interval:
    return stats.from_logs(_mean_logs(run, config, case))


def speedup(run: Run, config: str, baseline: str, case: str) -> Interval:
    rounds = zip(_mean_logs(run, baseline, case), _mean_logs(run, config, case), strict=True)
    return stats.from_logs([theirs - ours for theirs, ours in rounds])


def places(run: Run, sides: Sequence[str], case: str) -> list[list[str]]:
    """Fastest first. Each group beats all later ones, in intervals that hold together."""
    order = sorted(sides, key=lambda config: level(run, config, case).value)
    pairs = math.comb(len(order), 2)
    groups: list[list[str]] = []
    for place, side in enumerate(order):
        ahead = (speedup(run, a, b, case) for a in order[:place] for b in order[place:])
        if all(ratio.among(pairs).excludes(1) for ratio in ahead):
            groups.append([])
        groups[-1].append(side)
    return groups
