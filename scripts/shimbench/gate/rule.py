"""When the gate may decide, and what it decides. No I/O, so that it can be simulated.

The intervals of all comparisons at all looks hold together with 95% confidence (Bonferroni), so
stopping at the first look that decides costs nothing beyond that. Half of the 5% lies on each
side: a candidate that is within the threshold fails at most 2.5% of the time.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from shimbench import stats
from shimbench.stats.intervals import Interval

Verdict = Literal["pass", "fail", "inconclusive"]

THRESHOLD = 2.0
LOOKS = (4, 6, 8, 11, 15, 21, 30, 45)
"""The rounds after which the gate may stop. Each look widens all intervals, so they thin out."""
QUICK_LOOKS = (6, 10, 15, 22, 33, 50, 80, 130)
"""The same for rounds that take less than a second."""
MARGINS = {"addsub": 10.0, "inverse": 5.0, "modexp": 4.0, "clock": 8.0}
"""The least threshold for a kernel timed alone: where its code lies must not decide a check.
"clock" is for the few, distant turns that look for a lowered clock."""


@dataclass(frozen=True)
class Comparison:
    config: str
    label: str
    case: str
    logs: Sequence[float]
    """For each round, the logarithm of the candidate's speed over its partner's."""
    stored: Sequence[float] | None = None
    """The same from a stored run. None where the partner is the baseline itself."""
    margin: float = 0
    """A loss that is tolerated whatever the threshold, in percent."""
    trimmed: bool = False
    """Leaves out a tenth of the rounds at each end. For rounds that have one process a side:
    about one process in fifty is laid out so badly that a long kernel is 10% to 70% slower."""

    @property
    def name(self) -> str:
        return f"{self.case}: {self.label}"


class Finding(NamedTuple):
    comparison: Comparison
    ratio: Interval
    verdict: Verdict
    threshold: float
    """The rule's or the comparison's margin, whichever is larger."""

    @property
    def moved(self) -> bool:
        """Whether the whole interval is beyond the threshold, as a loss or as a gain."""
        gained = self.ratio.bounds and self.ratio.bounds[0] * (1 - self.threshold / 100) > 1
        return bool(gained) or self.verdict == "fail"


@dataclass(frozen=True)
class Rule:
    threshold: float = THRESHOLD
    """The loss of speed that is tolerated, in percent."""
    looks: Sequence[int] = LOOKS
    """Empty where the number of rounds was fixed beforehand."""

    def confidence(self, comparisons: int) -> float:
        """Of one interval. The extra look is the last, wherever the time limit puts it."""
        return stats.corrected(comparisons * (len(self.looks) + 1))

    def judge(self, comparisons: Sequence[Comparison]) -> list[Finding]:
        confidence = self.confidence(len(comparisons))
        return [self.finding(each, confidence) for each in comparisons]

    def settled(self, rounds: int, comparisons: Callable[[], Sequence[Comparison]]) -> bool:
        """Whether to stop now. Between looks the answer is no, whatever the rounds show."""
        return rounds in self.looks and overall(self.judge(comparisons())) != "inconclusive"

    def finding(self, comparison: Comparison, confidence: float) -> Finding:
        ratio = _ratio(comparison, confidence)
        low, high = ratio.bounds or (0, math.inf)
        threshold = max(self.threshold, comparison.margin)
        floor = 1 - threshold / 100
        verdict: Verdict = "fail" if high < floor else "pass" if low >= floor else "inconclusive"
        return Finding(comparison, ratio, verdict, threshold)


def overall(findings: Iterable[Finding]) -> Verdict:
    verdicts = {finding.verdict for finding in findings}
    return "fail" if "fail" in verdicts else "pass" if verdicts == {"pass"} else "inconclusive"


def _ratio(comparison: Comparison, confidence: float) -> Interval:
    if comparison.stored is not None:
        # The stored run's uncertainty counts, and no new round reduces it.
        return stats.unpaired(comparison.logs, comparison.stored, confidence)
    if comparison.trimmed and len(comparison.logs) >= 10:
        return _trimmed(comparison.logs, confidence)
    return stats.from_logs(comparison.logs, confidence)


def _trimmed(logs: Sequence[float], confidence: float) -> Interval:
    """Tukey and McLaughlin's interval."""
    from scipy.stats.mstats import trimmed_mean_ci

    share = (len(logs) // 10 + 1e-6) / len(logs)  # SciPy rounds the count down
    low, high = trimmed_mean_ci(logs, (share, share), alpha=1 - confidence)
    return Interval(math.exp((low + high) / 2), (math.exp(low), math.exp(high)), len(logs))
