"""The statistics, on simulated data with a known effect and with none."""

import math
import random

import pytest
from harness_support import simulated_run
from scipy.stats import ttest_ind

from shimbench import stats
from shimbench.data.config_names import OFF, OFF_SIMD, ON, ON_SIMD, STOCK_AGAIN
from shimbench.data.model import Key, Metric
from shimbench.present import wording
from shimbench.report import reports
from shimbench.stats import Interval, contrasts

SIGN = "rsa2048 sign"


def test_interval_matches_a_worked_example():
    # Mean 0.02, standard error 0.01 / sqrt(3), and t(0.975, 2) = 4.302653.
    half = 4.302653 * 0.01 / math.sqrt(3)
    interval = stats.from_logs([0.01, 0.02, 0.03])
    assert interval.value == pytest.approx(math.exp(0.02))
    assert interval.bounds == pytest.approx((math.exp(0.02 - half), math.exp(0.02 + half)))


@pytest.mark.parametrize("truth", [1.0, 1.03])
def test_intervals_cover_the_truth_95_times_in_100(truth):
    runs = (simulated_run({OFF: truth}, rounds=6, seed=seed) for seed in range(600))
    misses = sum(contrasts.speedup(run, OFF, SIGN, "rate").excludes(truth) for run in runs)
    assert 15 <= misses <= 45


def test_pairing_finds_three_percent_under_a_host_that_swings_twofold():
    run = simulated_run({OFF: 1.03}, rounds=20)
    assert contrasts.level(run, OFF, SIGN, "rate").half_width > 0.1
    ratio = contrasts.speedup(run, OFF, SIGN, "rate")
    assert wording.verdict(ratio) == "faster"
    assert ratio.half_width < 0.01


def test_an_interval_among_rows_is_bonferronis():
    logs = [0.01, 0.03, 0.02, 0.05, 0.04]
    widened = stats.from_logs(logs).among(7)
    assert widened.bounds == pytest.approx(stats.from_logs(logs, 1 - 0.05 / 7).bounds)


def test_verdicts_allow_for_the_number_of_rows():
    """Of 18 comparisons with no true difference, one would pass for one in most runs."""

    def false_alarms(seed):
        summary = reports.summarise(simulated_run(seed=seed, bits=(1024, 2048, 4096)))
        cells = [cell for table in summary.tables for row in table.texts for cell in row]
        alone = [e.interval.excludes(1) for e in summary.estimates if e.baseline]
        return "faster" in cells or "slower" in cells, any(alone)

    judged, alone = map(sum, zip(*map(false_alarms, range(40)), strict=True))
    assert judged <= 3
    assert alone >= 20


def test_a_bound_that_rounds_to_zero_keeps_its_sign():
    assert wording.change(Interval(0.996, (0.991, 0.9999), 9)) == "−0.4% [−0.9, −0.0]"


def test_two_wild_rounds_give_no_interval():
    assert stats.from_logs([0, 0.5]).bounds is None
    assert wording.finding(stats.from_logs([0, 0.5])) == "+28.4% (too few rounds)"
    assert stats.from_logs([0, 0.05]).bounds
    assert stats.from_logs([0, 0.05]).among(20).bounds is None


def test_effects_and_interaction_are_told_apart():
    run = simulated_run({OFF: 1.1, ON_SIMD: 1.02, OFF_SIMD: 1.1}, noise=0)
    found = {
        n: contrasts.contrast(run, w, SIGN, "rate").value for n, w in contrasts.EFFECTS.items()
    }
    assert found == pytest.approx(
        {"blinding-effect": 1.1 / 1.02**0.5, "addsub-effect": 1.02**0.5, "interaction": 1 / 1.02}
    )


def test_less_time_is_more_speed():
    run = simulated_run({OFF: 0.5}, noise=0)
    run.metrics["rate"] = Metric("ns", "lower")
    assert contrasts.speedup(run, OFF, SIGN, "rate").value == pytest.approx(2)


def test_several_cases_give_their_geometric_mean():
    run = simulated_run({OFF: 4}, noise=0)
    assert contrasts.speedup(run, OFF, [SIGN, "rsa2048 verify"], "rate").value == pytest.approx(2)


def test_only_rounds_that_both_sides_have_are_paired():
    run = simulated_run({OFF: 1.5}, noise=0)
    del run.samples[Key(OFF, SIGN, "rate")][0]
    ratio = contrasts.speedup(run, OFF, SIGN, "rate")
    assert (ratio.value, ratio.rounds) == (pytest.approx(1.5), 11)


def test_an_outlier_is_flagged_and_kept():
    interval = stats.from_logs([0.001 * i for i in range(-4, 5)] + [1.0])
    assert interval.outliers == 1
    assert interval.value == pytest.approx(math.exp(0.1))


def test_no_difference_is_worded_with_what_could_hide():
    ratio = Interval(1.002, (0.9951, 1.0091), 10)
    assert wording.verdict(ratio) == "no detectable difference (within ±1.0%)"
    assert wording.verdict(stats.from_logs([0.5])) == "too few rounds"


def test_controls_are_quiet_on_a_sound_run():
    summary = reports.summarise(simulated_run({OFF: 1.05, OFF_SIMD: 1.05}))
    assert summary.warnings == []
    blinding, addsub = summary.headline.split(". Add/sub avx512")
    assert "% faster" in blinding
    assert "no detectable difference" in addsub


def test_a_phase_shorter_than_a_blinding_cycle_is_warned_of():
    run = simulated_run()
    run.samples[Key(ON, SIGN, "operations")] = {0: [3]}
    (warning,) = reports.summarise(run).warnings
    assert "about 3 signatures" in warning


def test_controls_warn_of_a_planted_bias():
    (warning,) = reports.summarise(simulated_run({STOCK_AGAIN: 1.05})).warnings
    assert "Stock differs from stock in rsa2048 sign" in warning
    (warning,) = reports.summarise(simulated_run(verifying={ON: 0.95, ON_SIMD: 0.95})).warnings
    assert "Blinding seems to change rsa2048 verify" in warning


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_welchs_interval_is_scipys():
    rng = random.Random(0)
    for spreads in [(0.01, 0.01), (0.001, 0.05), (0, 0.02), (0, 0)] * 10:
        now, then = ([rng.gauss(0.1, s) for _ in range(rng.randint(3, 40))] for s in spreads)
        ends = ttest_ind(now, then, equal_var=False).confidence_interval(0.99)
        assert stats.unpaired(now, then, 0.99).bounds == pytest.approx([*map(math.exp, ends)])
    assert stats.unpaired([0], [0, 1], 0.95).bounds is None
    assert stats.unpaired([0, 1], [0, 1], 0.95).bounds is None
