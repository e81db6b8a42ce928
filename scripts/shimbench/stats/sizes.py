"""Which of two differences is the larger in size, whatever their signs."""

import itertools
import math
from collections.abc import Sequence

from shimbench import stats
from shimbench.stats import CONFIDENCE, Interval


def excess(
    ours: Sequence[float], theirs: Sequence[float], confidence: float = CONFIDENCE
) -> Interval:
    """|mean of ours| − |mean of theirs|, from values that are paired by round.

    The rounds' own sizes would not do: their mean grows with the noise. The excess is a function of
    the two means' difference and sum, and monotonic in each. So intervals that hold together for
    those bound it at their corners, even where a mean is near zero.
    """
    pairs = list(zip(ours, theirs, strict=True))
    each = stats.corrected(2, confidence)
    difference = stats.mean([a - b for a, b in pairs], each)
    total = stats.mean([a + b for a, b in pairs], each)
    corners = [_excess(*corner) for corner in itertools.product(difference.ends, total.ends)]
    bounds = difference.bounds and (min(corners), max(corners))
    return Interval(_excess(difference.value, total.value), bounds, len(pairs))


def _excess(difference: float, total: float) -> float:
    """|a| − |b|, given a − b and a + b."""
    return math.copysign(min(abs(difference), abs(total)), difference * total)
