"""The share of stock's CPU time that the kernels could touch, from the samples of `compare`."""

from collections.abc import Iterator, Sequence

from shimbench import stats
from shimbench.data.config_names import STOCK
from shimbench.data.model import Metric, Run, Sample
from shimbench.measure.kernel_share import Split
from shimbench.present import wording
from shimbench.present.summary import Estimate
from shimbench.stats import Interval, contrasts

TOTAL, MODEXP, INVERSE = "probed_cpu_time", "modexp_cpu_time", "inverse_cpu_time"
METRICS = dict.fromkeys((TOTAL, MODEXP, INVERSE), Metric("ms"))
PARTS = {"kernel_share": (MODEXP, INVERSE), "modexp_share": (MODEXP,), "inverse_share": (INVERSE,)}
"""The estimates' names, and what each adds up."""
EVERY = 5
NEARLY_ALL = 0.9
METHOD = (
    "The share is from further, untimed runs of stock, in which a probe read the thread's CPU time "
    "around libcrypto's exponentiations, inverses, GCDs and remainders by a word. Additions and "
    "lone products are too brief to be timed, and are left out."
)


def is_due(round_index: int) -> bool:
    """Often at first, so that a short run has an interval too."""
    return round_index < EVERY or round_index % EVERY == 0


def samples(case: str, split: Split) -> Iterator[Sample]:
    for metric, seconds in zip(METRICS, split, strict=True):
        yield Sample(STOCK, case, metric, [1000 * seconds])


def estimates(run: Run, case: str) -> list[Estimate]:
    return [
        Estimate(STOCK, case, name, _share(run, case, parts).scaled(100), "% of CPU time")
        for name, parts in PARTS.items()
    ]


def in_words(run: Run, case: str) -> str:
    """The share and what follows from it. Empty where it was not measured."""
    if not run.has(STOCK, case, TOTAL):
        return ""
    whole, modexp, inverse = (_share(run, case, parts) for parts in PARTS.values())
    opening = f"The kernels could touch {_percent(whole)} of stock's CPU time"
    if not whole.ends[1]:
        return f"{opening}: it makes no exponentiation, inverse or GCD."
    found = [f"{opening}: exponentiation {_percent(modexp)}, inverse {_percent(inverse)}."]
    if whole.bounds is None:
        found.append("That is from one run, so it has no interval.")
    elif whole.bounds[1] < NEARLY_ALL:
        low, value, high = (1 / (1 - s) for s in (whole.bounds[0], whole.value, whole.bounds[1]))
        most = Interval(value, (low, high), whole.rounds)
        gain = wording.times(most) if wording.are_large([most]) else wording.change(most)
        found.append(f"If that took no time at all, the gain by CPU time would be {gain}.")
    return " ".join(found)


def _share(run: Run, case: str, metrics: Sequence[str]) -> Interval:
    totals = contrasts.by_round(run, STOCK, case, TOTAL)
    parts = [contrasts.by_round(run, STOCK, case, metric) for metric in metrics]
    return stats.share([sum(part[i] for part in parts) for i in totals], list(totals.values()))


def _percent(share: Interval) -> str:
    return wording.bounded(share.scaled(100), 1, "%")
