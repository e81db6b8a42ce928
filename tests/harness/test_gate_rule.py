"""The gate's decisions and error rates, on made-up noise and on recorded noise."""

import math
import random

import pytest
from harness_support import ROOT
from scipy import stats as scipy_stats

from shimbench.gate import calibration
from shimbench.gate.rule import LOOKS, Comparison, Rule, overall

RECORD = ROOT / "results" / "gate"
recorded = pytest.mark.skipif(
    not (RECORD / calibration.FILE).exists(), reason="`make gate-calibration` has not been run"
)


def around(speed, spread=0.001, rounds=8):
    logs = [math.log(speed) + spread * (-1) ** i for i in range(rounds)]
    return Comparison("defaults", "shim defaults", "rsa2048 sign", logs)


def gaussian_noise(spread, comparisons):
    rng = random.Random(1)
    return [
        [[rng.gauss(0, spread) for _ in range(comparisons)] for _ in range(LOOKS[-1])]
        for _ in range(1000)
    ]


@pytest.mark.parametrize(
    ("comparisons", "verdict"),
    [
        ([around(1)], "pass"),
        ([around(1.3)], "pass"),
        ([around(0.99)], "pass"),  # surely slower, but tolerated
        ([around(0.95)], "fail"),
        ([around(0.95, 0.05)], "inconclusive"),
        ([around(1, 0.05)], "inconclusive"),
        ([around(0.5, rounds=1)], "inconclusive"),
        ([around(1), around(1, 0.05)], "inconclusive"),
        ([around(1), around(1, 0.05), around(0.95)], "fail"),
    ],
)
def test_only_a_whole_interval_decides(comparisons, verdict):
    assert overall(Rule().judge(comparisons)) == verdict


def test_the_threshold_is_the_users():
    assert overall(Rule(6).judge([around(0.95)])) == "pass"
    assert overall(Rule(0).judge([around(0.99)])) == "fail"


def test_comparisons_and_looks_each_widen_the_interval():
    def width(looks, count):
        return Rule(looks=looks).judge([around(1)] * count)[0].ratio.half_width

    assert width((), 1) < width((), 5) < width(LOOKS, 5)


def test_it_stops_only_at_a_look():
    assert [n for n in range(1, 50) if Rule().settled([around(1, rounds=n)])] == list(LOOKS)


def test_a_stored_run_gets_welchs_interval():
    now, then = around(1.01, 0.004, 6).logs, around(1.03, 0.02, 14).logs
    (finding,) = Rule(looks=()).judge([Comparison("", "", "", now, then)])
    expected = scipy_stats.ttest_ind(now, then, equal_var=False).confidence_interval(0.95)
    assert finding.ratio.bounds == pytest.approx([math.exp(end) for end in expected])


def test_stopping_early_keeps_the_error_rate_at_the_threshold(monkeypatch):
    noise, trials = gaussian_noise(0.01, 1), 600
    assert calibration.simulate(noise, trials, speed=0.98)["fail"] <= 0.025 * trials
    # The planted fault: plain 95% intervals at every look.
    monkeypatch.setattr(Rule, "confidence", lambda self, comparisons: 0.95)
    assert calibration.simulate(noise, trials, speed=0.98)["fail"] > 0.05 * trials


def test_simulated_gates_tell_identical_from_slower():
    noise = gaussian_noise(0.01, 2)
    assert calibration.simulate(noise, 200) == {"pass": 200, "fail": 0, "inconclusive": 0}
    assert calibration.simulate(noise, 200, speed=1 / 1.05)["fail"] == 200


def test_a_record_is_shown_with_its_counts(tmp_path):
    def run(kind, verdict, seconds, rate):
        rates = {"rsa2048 sign": {"baseline": [100, 200], "candidate": [rate, 2 * rate]}}
        return {"kind": kind, "verdict": verdict, "seconds": seconds, "rates": rates}

    runs = [run("identical", "pass", 10, 100), run("identical", "inconclusive", 30, 100)]
    runs.append(run("planted", "fail", 12, 95))
    calibration.save({"machine": {"cpu": "CPU"}, "openssl": "OpenSSL", "runs": runs}, tmp_path)
    shown = calibration.markdown(tmp_path)
    assert "| identical builds | 2 | 1 | 0 | 1 | 20 s | 30 s |" in shown
    assert "| planted 5% slowdown | 1 | 0 | 1 | 0 | 12 s | 12 s |" in shown
    assert "by −5.0%" in shown


@recorded
def test_false_alarms_on_recorded_noise():
    record = calibration.load(RECORD)
    verdicts = calibration.simulate(calibration.noise(record), calibration.TRIALS)
    assert verdicts == record["simulation"]
    assert verdicts["fail"] <= 0.01 * calibration.TRIALS


@recorded
def test_recorded_verdicts_follow_from_their_samples():
    for run in calibration.load(RECORD)["runs"]:
        comparisons = [Comparison("", "", "", logs) for logs in calibration.logs(run).values()]
        assert overall(Rule().judge(comparisons)) == run["verdict"]
