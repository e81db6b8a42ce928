"""The statistics, on simulated data with a known effect and with none."""

import math

import pytest
from harness_support import simulated_run

from shimbench import compare, reports, stats, wording
from shimbench.configs import OFF, OFF_SIMD, ON, ON_SIMD, STOCK_AGAIN
from shimbench.model import Key, Metric
from shimbench.stats import Interval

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
    misses = sum(compare.speedup(run, OFF, SIGN, "rate").excludes(truth) for run in runs)
    assert 15 <= misses <= 45


def test_pairing_finds_three_percent_under_a_host_that_swings_twofold():
    run = simulated_run({OFF: 1.03}, rounds=20)
    assert compare.level(run, OFF, SIGN, "rate").half_width > 0.1
    ratio = compare.speedup(run, OFF, SIGN, "rate")
    assert wording.verdict(ratio) == "faster"
    assert ratio.half_width < 0.01


def test_effects_and_interaction_are_told_apart():
    run = simulated_run({OFF: 1.1, ON_SIMD: 1.02, OFF_SIMD: 1.1}, noise=0)
    found = {n: compare.contrast(run, w, SIGN, "rate").value for n, w in compare.EFFECTS.items()}
    assert found == pytest.approx(
        {"blinding-effect": 1.1 / 1.02**0.5, "addsub-effect": 1.02**0.5, "interaction": 1 / 1.02}
    )


def test_less_time_is_more_speed():
    run = simulated_run({OFF: 0.5}, noise=0)
    run.metrics["rate"] = Metric("ns", "lower")
    assert compare.speedup(run, OFF, SIGN, "rate").value == pytest.approx(2)


def test_several_cases_give_their_geometric_mean():
    run = simulated_run({OFF: 4}, noise=0)
    assert compare.speedup(run, OFF, [SIGN, "rsa2048 verify"], "rate").value == pytest.approx(2)


def test_only_rounds_that_both_sides_have_are_paired():
    run = simulated_run({OFF: 1.5}, noise=0)
    del run.samples[Key(OFF, SIGN, "rate")][0]
    ratio = compare.speedup(run, OFF, SIGN, "rate")
    assert (ratio.value, ratio.rounds) == (pytest.approx(1.5), 11)


def test_an_outlier_is_flagged_and_kept():
    interval = stats.from_logs([0.001 * i for i in range(-4, 5)] + [1.0])
    assert interval.outliers == 1
    assert interval.value == pytest.approx(math.exp(0.1))


def test_no_difference_is_worded_with_what_could_hide():
    ratio = Interval(1.002, (0.9951, 1.0091), 10)
    assert wording.verdict(ratio) == "no detectable difference (within ±1.0%)"
    assert wording.verdict(stats.from_logs([0.5])) == "one round, no interval"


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
