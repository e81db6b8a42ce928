"""The statistics of the leakage study, on made-up timings."""

import numpy as np
import pytest
from scipy import stats

from shimbench.stats import sizes, welch


def moments(fixed, random):
    return welch.Moments(*(x for v in (fixed, random) for x in (len(v), v.mean(), v.var(ddof=1))))


def test_t_is_welchs():
    rng = np.random.default_rng(1)
    fixed, random = rng.normal(50, 1, 300), rng.normal(51, 4, 500)
    expected = stats.ttest_ind(fixed, random, equal_var=False).statistic
    assert moments(fixed, random).t == pytest.approx(expected)
    assert welch.combined_t([moments(fixed, random)] * 4) == pytest.approx(2 * expected)


def test_a_crop_that_leaves_no_spread_or_one_class_counts_for_nothing():
    no_spread, one_class = welch.Moments(9, 20, 0, 9, 20, 0), welch.Moments(9, 20, 1, 0, 0, 0)
    assert welch.combined_t([no_spread, one_class]) == 0
    assert welch.difference([one_class]) is None
    assert welch.pooled([one_class, no_spread]) == no_spread
    assert not welch.pooled([one_class]).usable


def test_pooling_turns_does_not_take_a_change_of_speed_for_a_leak():
    fast, slow = welch.Moments(90, 20, 1, 10, 20, 1), welch.Moments(10, 40, 1, 90, 40, 1)
    assert welch.pooled([fast, slow]).difference == 0
    leaky = welch.Moments(50, 21, 4, 70, 20, 9)
    assert welch.pooled([leaky] * 4).t == pytest.approx(2 * leaky.t)


@pytest.mark.parametrize(
    ("ours", "stock"), [(0, 0), (3, 3), (-3, 3), (-3, 1), (1, -3), (0.3, 0), (0, 100)]
)
def test_the_excess_is_covered_whatever_the_signs_and_however_unlike_the_noise(ours, stock):
    rng, truth = np.random.default_rng(2), abs(ours) - abs(stock)
    rounds = [(rng.normal(ours, 3, 10), rng.normal(stock, 0.5, 10)) for _ in range(400)]
    assert sum(sizes.excess(*pair).excludes(truth) for pair in rounds) <= 0.07 * len(rounds)
    assert sizes.excess([ours] * 2, [stock] * 2).ends == pytest.approx((truth, truth))


def test_one_round_gives_the_excess_no_interval():
    assert sizes.excess([-5], [2]).ends == (3, 3)
    assert sizes.excess([-5], [2]).bounds is None
