"""The leakage study's verdicts on made-up runs, its proofs, and one short real run."""

import json
import re
import statistics

import numpy as np
import pytest
from harness_support import ROOT, shimbench, simulated_run
from msgspec.structs import replace

from shimbench import catalogue
from shimbench.data import store
from shimbench.data.model import Sample
from shimbench.errors import MeasurementError
from shimbench.report import draw
from shimbench.studies.leakage import METRICS, STUDY, findings, rsa, subjects
from shimbench.studies.leakage.findings import CROPS, SHIFT, Verdict
from shimbench.studies.leakage.subjects import PLAIN, Group, Role

SETTINGS = {
    "bits": [2048],
    "seconds": 1,
    "subjects": [[job, kernel] for job in ("add", "sub", "gcd") for kernel in ("avx2", "scalar")],
    "rsa_sides": {"fast": "SHIM_FAST"},
}
ROUNDS = 20
SPREAD = statistics.stdev(range(ROUNDS))
BRANCH = (PLAIN, "leaky branch 2048")
SUB, STOCK_SUB = (PLAIN, "sub avx2 2048"), (PLAIN, "sub stock 2048")


def run_with(leaks, noise=None):
    """On a host that changes speed. Each subject's rounds have exactly its leak as their mean.

    Leaky controls leak 1 ns, and the rounds' deviation is 0.05 ns, unless these say otherwise.
    """
    run = simulated_run(rounds=0)
    run = replace(run, study="leakage", settings=SETTINGS, metrics=METRICS)
    run.configs["fast"] = run.configs["defaults"]
    rng, series = np.random.default_rng(2), {}
    for test in subjects.tests(SETTINGS):
        for config, case, role, _ in test.subjects:
            errors = (rng.permutation(ROUNDS) - (ROUNDS - 1) / 2) / SPREAD
            deviation = (noise or {}).get((config, case), 0.05)
            leak = leaks.get((config, case), float(role is Role.LEAKY))
            series[config, case] = leak + deviation * errors, 500 * deviation**2
    for index, host in enumerate([20, 40] * (ROUNDS // 2)):
        samples = []
        for key, (shifts, variance) in series.items():
            moments = [1000, host + shifts[index], variance, 1000, host, variance]
            samples += [Sample(*key, crop, moments) for crop in CROPS]
            samples.append(Sample(*key, SHIFT, [shifts[index]]))
        run.add_round(samples)
    return run


def finding(run, key):
    return next(f for f in findings.of(run) if f.subject[:2] == key)


def test_no_finding_is_called_neither_equal_nor_constant_time():
    summary = STUDY.summarise(run_with({}))
    assert "more than stock in none of 20 tests, and less in 0, with 20 unres" in summary.headline
    assert re.search(r"excess in RSA's private operation is at most 0\.0\d+ ns", summary.headline)
    assert summary.headline.endswith("0 of stock's 7. The leaky controls were caught.")
    assert "does not prove constant time" in summary.notes[0]
    assert summary.warnings == []


@pytest.mark.parametrize(
    ("ours", "stock", "verdict"),
    [
        (0.5, 0, Verdict.LARGER),
        (-0.5, 0.2, Verdict.LARGER),
        (0.2, -0.5, Verdict.SMALLER),
        (0.5, 0.5, Verdict.UNRESOLVED),
        (-0.5, 0.5, Verdict.UNRESOLVED),
    ],
)
def test_the_verdict_is_on_the_sizes(ours, stock, verdict):
    found = finding(run_with({SUB: ours, STOCK_SUB: stock}), SUB)
    assert (found.signal, found.verdict) == (True, verdict)
    assert found.difference.value == pytest.approx(ours)
    assert found.comparison.excess.value == pytest.approx(abs(ours) - abs(stock))


def test_a_signal_of_ours_is_not_larger_because_noise_hides_stocks():
    found = finding(run_with({SUB: 0.5}, noise={STOCK_SUB: 5}), SUB)
    assert (found.signal, found.comparison.stock.signal) == (True, False)
    assert found.verdict is Verdict.UNRESOLVED


def test_the_verdict_allows_for_the_number_of_comparisons():
    found = finding(run_with({SUB: 0.033}, noise={STOCK_SUB: 0}), SUB)
    assert found.comparison.excess.excludes(0)
    assert found.verdict is Verdict.UNRESOLVED


@pytest.mark.parametrize(
    ("key", "label", "figure"),
    [
        (SUB, "sub, avx2", "kernels"),
        (("defaults", "wrapper nonce 256"), "nonce padding, 256 bits, shim", "kernels"),
        (("fast", "rsa-unblinded one 2048"), "unblinded RSA, base 1, SHIM_FAST", ""),
    ],
)
def test_a_planted_excess_is_in_the_headline_a_table_and_a_figure(key, label, figure):
    summary = STUDY.summarise(run_with({key: -0.5}))
    assert "the shim leaks more than stock in 1 of 20 tests" in summary.headline
    assert f"More in {label}, by +0.500 [+0.4" in summary.headline
    larger = [row for table in summary.tables for row in table.texts if "larger" in row]
    assert [label.endswith(row[0]) for row in larger] == [True, False, False]  # and two controls
    assert "found in 1 of 10 tests" in summary.figures[figure].title
    assert "−0.500, larger" in [mark.text for mark in summary.figures[figure].marks]
    assert all(draw.title_lines(c.title)[1] == draw.TITLE_POINTS for c in summary.figures.values())
    (excess,) = (e for e in summary.estimates if (e.subject, e.case) == key and e.metric != SHIFT)
    assert excess.interval.value == pytest.approx(0.5)


def test_stocks_leak_does_not_count_against_the_shim():
    headline = STUDY.summarise(run_with({(PLAIN, "wrapper nonce 256"): 0.5})).headline
    assert "in none of 20 tests, and less in 1," in headline
    assert "in kernels and wrappers, 0 of the shim's 10 rows and 1 of stock's 7" in headline


def test_signals_are_counted_for_rsa_apart_and_for_each_stock_row_once():
    leaks = {(PLAIN, "sub stock 2048"): 1, ("fast", "rsa-blinded one 2048"): 1}
    headline = STUDY.summarise(run_with(leaks)).headline
    assert "operation, 1 of the shim's 10 rows and 0 of stock's 10;" in headline
    assert "wrappers, 0 of the shim's 10 rows and 1 of stock's 7" in headline


@pytest.mark.parametrize("clock", ["clock avx512 2048", "clock avx2 2048", "clock bursts 2048"])
def test_a_clock_that_follows_the_data_is_named_and_excuses_no_kernel(clock):
    plain, moved = (STUDY.summarise(run_with({SUB: 1, (PLAIN, clock): ns})) for ns in (0, 1))
    remark = " The CPU alone shows a signal, with no kernel."
    assert remark in moved.headline
    assert moved.headline.replace(remark, "") == plain.headline
    assert moved.warnings == []


@pytest.mark.parametrize(
    ("leaks", "fault"),
    [
        ({BRANCH: 0}, 'one branch on a carry" gave no signal'),
        ({(PLAIN, "null scalar 2048"): 1}, 'random against random" gave a signal'),
        ({("fast", "rsa-blinded null 2048"): 1}, 'random RSA keys" gave a signal'),
        ({(PLAIN, "leaky none 2048"): 1}, 'carry" was not found to leak more'),
        ({(PLAIN, "rsa-blinded unplanted 2048"): 1}, 'delay in RSA" was not found to leak more'),
    ],
)
def test_a_failed_control_makes_the_run_inconclusive(leaks, fault):
    summary = STUDY.summarise(run_with(leaks))
    (warning,) = summary.warnings
    assert fault in warning
    titles = [chart.title for chart in summary.figures.values()]
    assert all(text.startswith("Inconclusive") for text in [summary.headline, *titles])


def test_one_round_gives_no_verdict():
    run = run_with({SUB: 1})
    run.samples = {key: {0: series[0]} for key, series in run.samples.items()}
    summary = STUDY.summarise(run)
    assert summary.headline.startswith("Too few rounds to say")
    assert all("too few rounds" in chart.title for chart in summary.figures.values())


def test_a_run_without_stock_rows_says_so_and_keeps_its_signals():
    run = run_with({SUB: 1})
    run.settings = SETTINGS | {"rsa_sides": {}}
    run.metrics = {crop: METRICS[crop] for crop in CROPS}
    summary = STUDY.summarise(run)
    assert summary.headline.startswith("A timing signal in 1 of 10 tests: sub, avx2. This run's")
    assert "no stock rows to compare with" in summary.headline
    assert list(summary.figures) == [""]


@pytest.mark.parametrize(
    "folder", sorted(ROOT.glob("results/*/leakage")), ids=lambda p: p.parent.name
)
def test_a_stored_run_shows_each_row_of_the_shims_and_says_whether_it_has_stocks(folder):
    report = catalogue.load(folder)
    timed = {key[:2] for key in report.run.samples if " stock " not in key.case}
    assert timed <= {(e.subject, e.case) for e in report.summary.estimates}
    has_stock = report.run.has(PLAIN, "modexp stock 2048", CROPS[0])
    assert ("no stock rows" in report.summary.headline) != has_stock


@pytest.mark.parametrize(
    ("group", "blinded", "modexp", "fault"),
    [
        (Group.BLINDED, 9, ("auto", "avx2", 9), None),
        (Group.UNBLINDED, 0, ("auto", "off", 0), None),
        (Group.BLINDED, 8, ("auto", "avx2", 9), "8 of 9 operations with blinded keys"),
        (Group.UNBLINDED, 1, ("auto", "avx2", 9), "1 of 9 operations with unblinded keys"),
        (Group.BLINDED, 9, ("auto", "avx2", 8), "avx2 served 8 of 9"),
        (Group.BLINDED, 9, ("avx512", "ifma", 9), "kernel is ifma, not avx512"),
    ],
)
def test_counts_that_contradict_an_rsa_row_are_a_fault(group, blinded, modexp, fault):
    report = {
        "blinding": {"private_ops": 9, "blinded_ops": blinded},
        "modexp": dict(zip(("mode", "kernel", "calls"), modexp, strict=True)),
    }
    found = rsa.report_fault(report, group)
    assert fault in found if fault else found is None


@pytest.mark.parametrize(
    ("group", "right", "wrong"), [(Group.BLINDED, 3, 2), (Group.UNBLINDED, 0, 1)]
)
def test_draws_that_contradict_the_blinding_refuse_the_run(group, right, wrong):
    rsa.require_blinding(group, "stock", [65, right])
    with pytest.raises(MeasurementError, match="did not take effect in 'stock'"):
        rsa.require_blinding(group, "stock", [65, wrong])


def test_a_real_run_puts_stock_beside_every_kernel_and_proves_rsa(tmp_path):
    out = tmp_path / "run"
    result = shimbench("run", "leakage", "--rounds", 2, "--seconds", 0.001, "--out", out)
    assert result.returncode == 0, result.stderr
    assert "Blinding off" in (out / "leakage.svg").read_text()
    assert "stock BN_mod_inverse" in (out / "leakage-kernels.svg").read_text()
    assert json.loads(shimbench("report", out, "--json").stdout)["runs"][0]["estimates"]
    run = store.load(out)
    ours = findings.ours(findings.of(run))
    assert all(f.comparison.excess.bounds for f in ours)
    assert run.reports(PLAIN) == [{}]
    (defaults,) = run.reports("defaults")
    assert defaults["addsub"]["calls"] > 0
    running = {
        family: {kernel["name"] for kernel in kernels if kernel["runs"]}
        for family, kernels in defaults["kernels"].items()
    }
    for family, operation in [("addsub", "add"), ("inverse", "GCD"), ("modexp", "exponentiation")]:
        assert {f"{operation}, {name}" for name in running[family]} <= {f.label for f in ours}
    sides = run.settings["rsa_sides"]
    counts = [report["modexp"] for side in sides for report in run.reports(side)]
    assert {each["kernel"] for each in counts if each["calls"]} == running["modexp"]
    assert sum(f.test.group in subjects.RSA for f in ours) == 10 * len(sides)


@pytest.mark.parametrize("flags", [("--bits", "512"), ("--shim", __file__)])
def test_what_the_probe_cannot_do_is_refused(tmp_path, flags):
    result = shimbench("run", "leakage", *flags, cwd=tmp_path)
    assert result.returncode == 2
    assert flags[0] in result.stderr
