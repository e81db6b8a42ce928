"""The gate's decisions and error rates, on made-up noise and on recorded noise."""

import dataclasses
import math
import random
from collections import Counter

import pytest
from scipy import stats as scipy_stats

from shimbench.gate.rule import LOOKS, QUICK_LOOKS, Comparison, Rule, overall
from tools.calibration import record as calibration


def around(speed, spread=0.001, rounds=8):
    logs = [math.log(speed) + spread * (-1) ** i for i in range(rounds)]
    return Comparison("defaults", "shim defaults", "rsa2048 sign", logs)


def simulate(speed, trials, looks=LOOKS, comparisons=1):
    """The verdicts of gates on 1% noise, where the first comparison's true ratio is `speed`."""
    rng, rule, verdicts = random.Random(1), Rule(looks=looks), Counter()
    for _ in range(trials):
        truths = [math.log(speed)] + [0] * (comparisons - 1)
        series = [[rng.gauss(truth, 0.01) for _ in range(looks[-1])] for truth in truths]
        for count in looks:
            verdict = overall(
                rule.judge(
                    [
                        Comparison("", "", "", s[:count], trimmed=looks == QUICK_LOOKS)
                        for s in series
                    ]
                )
            )
            if verdict != "inconclusive":
                break
        verdicts[verdict] += 1
    return verdicts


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
    assert [n for n in range(1, 50) if Rule().settled(n, lambda: [around(1)])] == list(LOOKS)


def test_a_stored_run_gets_welchs_interval():
    now, then = around(1.01, 0.004, 6).logs, around(1.03, 0.02, 14).logs
    (finding,) = Rule(looks=()).judge([Comparison("", "", "", now, then)])
    expected = scipy_stats.ttest_ind(now, then, equal_var=False).confidence_interval(0.95)
    assert finding.ratio.bounds == pytest.approx([math.exp(end) for end in expected])


def test_rounds_without_any_spread_have_an_interval():
    (finding,) = Rule(looks=()).judge([Comparison("", "", "", [0.0] * 4, [0.1] * 4)])
    assert finding.verdict == "fail"


def test_a_kernels_margin_is_the_least_threshold():
    slower = dataclasses.replace(around(0.93), margin=10)
    assert [(f.verdict, f.threshold) for f in Rule(2).judge([slower])] == [("pass", 10)]
    assert Rule(15).judge([slower])[0].threshold == 15
    assert overall(Rule(2).judge([dataclasses.replace(around(0.8), margin=10)])) == "fail"


@pytest.mark.parametrize("speed", [1, 0.95])
def test_one_wild_round_in_ten_hides_nothing_once_trimmed(speed):
    wild = dataclasses.replace(around(speed), logs=[*around(speed).logs, -0.5, 0.3])
    assert overall(Rule().judge([wild])) == "inconclusive"
    (finding,) = Rule().judge([dataclasses.replace(wild, trimmed=True)])
    assert finding.ratio.value == pytest.approx(speed)
    assert finding.verdict == ("pass" if speed == 1 else "fail")


@pytest.mark.parametrize("looks", [LOOKS, QUICK_LOOKS])
def test_stopping_early_keeps_the_error_rate_at_the_threshold(monkeypatch, looks):
    trials = 600
    assert simulate(0.98, trials, looks)["fail"] <= 0.025 * trials
    # The planted fault: plain 95% intervals at every look.
    monkeypatch.setattr(Rule, "confidence", lambda self, comparisons: 0.95)
    assert simulate(0.98, trials, looks)["fail"] > 0.05 * trials


def test_simulated_gates_tell_identical_from_slower():
    assert simulate(1, 100, comparisons=2) == {"pass": 100}
    assert simulate(1 / 1.05, 100, comparisons=2) == {"fail": 100}


def test_a_record_is_shown_with_its_counts(tmp_path):
    def run(kind, verdict, seconds, signing):
        ratios = {"defaults: BN_add 2048": 1.01, "defaults: rsa2048 sign": signing}
        return {"kind": kind, "verdict": verdict, "seconds": seconds, "ratios": ratios}

    runs = [run("identical", "pass", 10, 1), run("identical", "inconclusive", 30, 1)]
    runs.append(run("signature", "fail", 12, 0.95))
    origin = {"machine": {"cpu": "CPU"}, "openssl": "OpenSSL", "commit": "abc"}
    calibration.save(origin | {"runs": runs}, tmp_path)
    shown = calibration.markdown(tmp_path)
    assert "| identical | 1 | 0 | 1 | 20 s | 30 s | +1.0% [+1.0, +1.0] |" in shown
    assert "5% longer | 0 | 1 | 0 | 12 s | 12 s | −5.0% |" in shown
