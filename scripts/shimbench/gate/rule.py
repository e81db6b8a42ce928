"""When the gate may decide, and what it decides. No I/O, so that it can be simulated.

The intervals of all comparisons at all looks hold together with 95% confidence (Bonferroni), so
stopping at the first look that decides costs nothing beyond that. Half of the 5% lies on each
side: a candidate that is within the threshold fails at most 2.5% of the time.
"""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from shimbench import stats
from shimbench.stats import Interval

Verdict = Literal["pass", "fail", "inconclusive"]

THRESHOLD = 2.0
LOOKS = (4, 6, 8, 11, 15, 21, 30, 45)
"""The rounds after which the gate may stop. Each look widens all intervals, so they thin out."""


@dataclass(frozen=True)
class Comparison:
    config: str
    label: str
    case: str
    logs: Sequence[float]
    """For each round, the logarithm of the candidate's speed over its partner's."""
    stored: Sequence[float] | None = None
    """The same from a stored run. None where the partner is the baseline itself."""


@dataclass(frozen=True)
class Finding:
    comparison: Comparison
    ratio: Interval
    verdict: Verdict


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
        ratios = (_ratio(comparison, confidence) for comparison in comparisons)
        return [Finding(c, r, self._verdict(r)) for c, r in zip(comparisons, ratios, strict=True)]

    def settled(self, comparisons: Sequence[Comparison]) -> bool:
        """Whether to stop now. Between looks the answer is no, whatever the rounds show."""
        at_a_look = len(comparisons[0].logs) in self.looks
        return at_a_look and overall(self.judge(comparisons)) != "inconclusive"

    def _verdict(self, ratio: Interval) -> Verdict:
        low, high = ratio.bounds or (0, math.inf)
        floor = 1 - self.threshold / 100
        return "fail" if high < floor else "pass" if low >= floor else "inconclusive"


def overall(findings: Iterable[Finding]) -> Verdict:
    verdicts = {finding.verdict for finding in findings}
    return "fail" if "fail" in verdicts else "pass" if verdicts == {"pass"} else "inconclusive"


def _ratio(comparison: Comparison, confidence: float) -> Interval:
    if comparison.stored is None:
        return stats.from_logs(comparison.logs, confidence)
    return _unpaired(comparison.logs, comparison.stored, confidence)


def _unpaired(now: Sequence[float], then: Sequence[float], confidence: float) -> Interval:
    """Welch's interval: the stored run's uncertainty counts, and no new round reduces it."""
    from scipy.special import stdtrit

    mean = statistics.fmean(now) - statistics.fmean(then)
    if min(len(now), len(then)) < 2:
        return Interval(math.exp(mean), None, len(now))
    parts = [(statistics.variance(side) / len(side), len(side) - 1) for side in (now, then)]
    variance = sum(part for part, _ in parts)
    freedom = 1 / sum((part / variance) ** 2 / df for part, df in parts) if variance else 1
    half = min(float(stdtrit(freedom, (1 + confidence) / 2)) * math.sqrt(variance), 100)
    return Interval(math.exp(mean), (math.exp(mean - half), math.exp(mean + half)), len(now))
