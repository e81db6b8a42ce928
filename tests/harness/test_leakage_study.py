"""The leakage study: its statistics on made-up timings, and one short real run."""

import json

import numpy as np
import pytest
from harness_support import shimbench, simulated_run
from msgspec.structs import replace
from scipy import stats

from shimbench.data import store
from shimbench.data.model import Sample
from shimbench.stats import welch
from shimbench.studies.leakage import CONFIG, CROPS, STUDY
from shimbench.studies.leakage import CONTROLS as CONTROL_LABELS

SUBJECTS = [
    [operation, kernel] for operation in ("add", "sub", "gcd") for kernel in ("avx2", "scalar")
]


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


def summary_with(leaks, wrappers=()):
    """Of a run on a host that changes speed, with a leak of 0.2 ns in these subjects."""
    settings = {"bits": [2048], "seconds": 1, "subjects": SUBJECTS}
    run = replace(simulated_run(rounds=0), study="leakage", settings=settings)
    rng = np.random.default_rng(2)
    for host in [20, 40] * 5:
        for_round = []
        for subject in map(" ".join, [*SUBJECTS, *CONTROL_LABELS]):
            fixed, random = rng.normal(host, 1, (2, 1000))
            values = moments(fixed + 0.2 * (subject in leaks), random)
            for_round += [Sample(CONFIG, f"{subject} 2048", crop, values) for crop in CROPS]
        for config, case, leak in wrappers:
            fixed, random = rng.normal(host, 1, (2, 1000))
            for_round += [Sample(config, case, c, moments(fixed + leak, random)) for c in CROPS]
        run.add_round(for_round)
    return STUDY.summarise(run)


CONTROLS = {"leaky branch", "leaky stock"}


def test_no_signal_is_not_called_constant_time():
    summary = summary_with(CONTROLS)
    assert summary.headline.startswith("No timing signal in any of 6")
    assert "does not prove constant time" in summary.notes[0]
    assert summary.warnings == []


def test_a_planted_leak_is_named_and_measured():
    summary = summary_with({*CONTROLS, "sub avx2"})
    assert "signal in 1 of 6 tests: sub, avx2." in summary.headline
    (estimate,) = (e for e in summary.estimates if e.case == "sub avx2 2048")
    assert estimate.interval.excludes(0)
    assert estimate.interval.value == pytest.approx(0.2, abs=0.05)


def test_of_many_signals_one_is_named():
    summary = summary_with({*CONTROLS, "add avx2", "sub avx2", "gcd avx2", "gcd scalar"})
    strongest = max(summary.figures[""].marks[:6], key=lambda mark: mark.value.value)
    assert f"signal in 4 of 6 tests, strongest in {strongest.row}." in summary.headline


@pytest.mark.parametrize("leaks", [set(), {"sub avx2"}])
@pytest.mark.parametrize("clock", ["clock avx512", "clock avx2"])
def test_a_clock_that_follows_the_data_is_named_and_excuses_no_kernel(leaks, clock):
    plain, moved = (summary_with(CONTROLS | leaks | more) for more in (set(), {clock}))
    assert "CPU alone" not in plain.headline
    assert moved.headline.replace(" The CPU alone shows one, with no kernel.", "", 1) == (
        plain.headline
    )
    assert moved.headline != plain.headline
    assert moved.warnings == []


@pytest.mark.parametrize(
    ("config", "headline"), [(CONFIG, "No timing signal"), ("defaults", "A timing signal in 1 of")]
)
def test_a_leak_in_a_wrapper_counts_against_the_shim_only_if_it_is_the_shims(config, headline):
    summary = summary_with(CONTROLS, [(config, "wrapper nonce 256", 0.2)])
    assert summary.headline.startswith(headline)
    assert summary.tables[0].texts[-1][-1] == "signal"


@pytest.mark.parametrize("leaks", [{"leaky stock"}, {*CONTROLS, "null scalar"}])
def test_a_failed_control_makes_the_run_inconclusive(leaks):
    summary = summary_with(leaks)
    assert summary.headline.startswith("Inconclusive")
    assert len(summary.warnings) == 1


def test_a_real_run_times_every_kernel_and_control(tmp_path):
    out = tmp_path / "run"
    result = shimbench("run", "leakage", "--rounds", 2, "--seconds", 0.002, "--out", out)
    assert result.returncode == 0, result.stderr
    assert "stock BN_mod_inverse" in (out / "leakage.svg").read_text()
    assert json.loads(shimbench("report", out, "--json").stdout)["runs"][0]["estimates"]
    rows = {row[0] for row in STUDY.summarise(store.load(out)).tables[0].texts}
    assert CONTROL_LABELS["leaky", "stock"] in rows
    assert {"nonce padding, 384 bits, shim", "nonce padding, 384 bits, stock"} <= rows
    served = {proof.config: proof.report for proof in store.load(out).proofs}
    assert served[CONFIG] is None
    for family, operation in [("addsub", "add"), ("inverse", "GCD"), ("modexp", "exponentiation")]:
        running = [k["name"] for k in served["defaults"]["kernels"][family] if k["runs"]]
        assert {f"{operation}, {name}" for name in running} <= rows
    assert served["defaults"]["addsub"]["calls"] > 0


@pytest.mark.parametrize("flags", [("--bits", "512"), ("--shim", __file__)])
def test_what_the_probe_cannot_do_is_refused(tmp_path, flags):
    result = shimbench("run", "leakage", *flags, cwd=tmp_path)
    assert result.returncode == 2
    assert flags[0] in result.stderr
