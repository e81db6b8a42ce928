"""One short real run of keygen, constant-time, inverse and modexp, and their own reasoning."""

import random
import re

import pytest
from harness_support import shimbench, simulated_run
from msgspec.structs import replace

from shimbench.data import store
from shimbench.data.config_names import FAST, ON_INVERSE, STOCK, STOCK_AGAIN
from shimbench.data.model import Sample
from shimbench.errors import MeasurementError
from shimbench.measure import exponentiation, peers
from shimbench.measure.turns import METRIC, METRICS
from shimbench.present import wording
from shimbench.stats import Interval, from_logs, host_states, weakest
from shimbench.studies import constant_time, inverse, keygen, modexp
from shimbench.studies.modexp import cases

INSTALLED = {peer.name for peer in peers.find() if peer.library}


def real_run(tmp_path, study, *flags, **env):
    out = tmp_path / "run"
    result = shimbench("run", study, "--rounds", 2, "--out", out, *flags, **env)
    assert result.returncode == 0, result.stderr
    assert (out / f"{study}.png").read_bytes().startswith(b"\x89PNG")
    return store.load(out)


def served(run, config, switch):
    return [p.report[switch]["calls"] for p in run.proofs if p.config == config]


def test_keygen_measures_every_installed_peer(tmp_path):
    run = real_run(tmp_path, "keygen", "--bits", 512, "--keys", 2)
    assert set(run.configs) >= INSTALLED
    assert all(len(keys) == 2 for series in run.samples.values() for keys in series.values())
    assert len(run.samples) == len(run.configs)
    assert all(served(run, ON_INVERSE, "inverse"))


def test_modexp_names_a_missing_peer_and_gives_it_no_number(tmp_path):
    flags = "--bits", 2048, "--seconds", 0.001, "--operations", "sign", "verify", "ffdh"
    run = real_run(tmp_path, "modexp", *flags, SHIMBENCH_IPP="none")
    assert any(note.startswith("Skipped Intel IPP") for note in run.notes)
    assert not any("ipp" in config for config in run.configs)
    assert all(run.has(config, "verify 2048", METRIC) for config in run.configs)
    assert run.has(FAST, "ffdh 2048", METRIC)
    assert run.has(peers.BORINGSSL, "ffdh 2048", METRIC) == (peers.BORINGSSL in INSTALLED)
    (table,) = (t for t in modexp.STUDY.summarise(run).tables if t.title.startswith("Who exp"))
    signing = dict(zip(table.columns, table.texts[0], strict=True))
    for config in exponentiation.forced(run):
        assert signing[run.label(config)].startswith(run.configs[config].env["SHIM_MODEXP"])


def test_a_case_counts_as_served_only_by_its_own_counter():
    work = cases.works({"bits": [2048], "operations": ["verify"]})["verify 2048"]
    counts = {"calls": 99, "public_calls": 3, "serves": {"public": [[449, 4096]]}}
    assert work.went_astray({"modexp": counts})
    assert not work.went_astray({"modexp": counts | {"public_calls": 32}})
    assert not work.went_astray({"modexp": counts | {"declined": {"operands": 32}}})
    assert not work.went_astray({"modexp": counts | {"serves": {"public": []}}})


def test_the_weakest_of_many_equals_is_rarely_called_slower():
    rng = random.Random(3)
    called = plain = 0
    for _ in range(60):
        ratios = {str(i): from_logs([rng.gauss(0, 0.1) for _ in range(8)]) for i in range(40)}
        case, lowest = weakest(ratios)
        called += lowest.excludes(1)
        plain += ratios[case].excludes(1)
    assert called <= 5 < 20 <= plain


def test_inverse_covers_one_limb_operands(tmp_path):
    run = real_run(tmp_path, "inverse", "--bits", 64, 256)
    assert run.has(ON_INVERSE, "inverse 65537 256", METRIC)
    assert "weakest case" in inverse.STUDY.summarise(run).headline


def test_constant_time_leaves_out_what_a_library_lacks(tmp_path):
    run = real_run(tmp_path, "constant-time", "--bits", 1024, "--seconds", 0.0001)
    assert not run.has(STOCK, "constant multiply", METRIC)
    assert not run.has(FAST, "constant unblinded RSA", METRIC)
    rows = {row[0]: row for row in constant_time.STUDY.summarise(run).tables[0].texts}
    assert rows["Multiply: OpenSSL"][2:] == ["", "none exported"]
    assert {"DSA signing: OpenSSL", "Square root, P-224: our root"} <= set(rows)
    assert {"Inverse: shim's inverse", "RSA-1024: SHIM_FAST, blinded"} <= set(rows)
    assert "Two exponentiations: SHIM_FAST" not in rows


def test_a_peer_named_wrongly_is_bad_input(tmp_path):
    result = shimbench("run", "keygen", "--out", tmp_path, SHIMBENCH_IPP=str(tmp_path / "absent"))
    assert result.returncode == 2
    assert "SHIMBENCH_IPP" in result.stderr


def test_keys_that_differ_from_stocks_are_not_paired():
    run = made_up([STOCK, ON_INVERSE, peers.IPP], {})
    keygen.require_same_search(run, "key", {STOCK: 1, ON_INVERSE: 1, peers.IPP: 2})
    with pytest.raises(MeasurementError, match="another key than stock"):
        keygen.require_same_search(run, "key", {STOCK: 1, ON_INVERSE: 2, peers.IPP: 1})


def made_up(names, settings):
    run = simulated_run(rounds=0)
    configs = {name: replace(run.configs[STOCK], label=name) for name in names}
    return replace(run, configs=configs, metrics=METRICS, settings=settings)


def test_pairing_removes_the_heavy_tail_and_a_tie_is_not_called():
    run = made_up([STOCK, STOCK_AGAIN, ON_INVERSE, peers.IPP], {"bits": [2048], "others": []})
    rng = random.Random(1)
    for _ in range(10):
        ours, theirs = ([rng.gammavariate(2, 1e8) for _ in range(8)] for _ in range(2))
        keys = {STOCK: ours, STOCK_AGAIN: ours, ON_INVERSE: [ns / 2 for ns in ours]}
        keys[peers.IPP] = [ns / 2 for ns in theirs]
        run.add_round(Sample(name, "RSA-2048", METRIC, ns) for name, ns in keys.items())
    headline = keygen.STUDY.summarise(run).headline
    assert "2.00× [2.00, 2.00] that of stock" in headline
    assert "too close to call" in headline
    chart = keygen.STUDY.summarise(run).figures[""]
    assert re.findall(r"[\d.]+×", chart.title) == [f"{bar.value.value:.2f}×" for bar in chart.marks]


def keygen_summary(speeds, noise=lambda: 1):
    """Twelve rounds, in which stock makes the first two of SHIM_FAST's twenty keys."""
    run = made_up([STOCK, STOCK_AGAIN, FAST, peers.IPP], {"bits": list(speeds), "others": []})
    rng = random.Random(4)
    for _ in range(12):
        samples = []
        for bits, ipp in speeds.items():
            ours, theirs = ([rng.gammavariate(2, 1e8) for _ in range(20)] for _ in range(2))
            keys = {STOCK: ours[:2], STOCK_AGAIN: [ns * noise() for ns in ours[:2]]}
            keys |= {FAST: [ns / 4 for ns in ours], peers.IPP: [ns / ipp for ns in theirs]}
            samples += [Sample(name, f"RSA-{bits}", METRIC, ns) for name, ns in keys.items()]
        run.add_round(samples)
    return keygen.STUDY.summarise(run)


def test_a_few_paired_keys_rank_stock_and_an_open_size_is_named():
    summary = keygen_summary({2048: 2, 4096: 4})
    assert "4.00× [4.00, 4.00] that of stock" in summary.headline
    assert summary.headline.endswith("No winner can be named at RSA-4096.")
    (ranking,) = (dict(table.texts) for table in summary.tables if table.title == "Ranking")
    assert ranking["RSA-2048"] == "fast, then ipp, then stock"
    assert summary.warnings == []


def test_keygens_control_is_judged_by_the_ratio_that_it_prints():
    summary = keygen_summary({2048: 2}, noise=lambda: 1.01)
    assert summary.tables[0].texts[1][1] == "0.99× [0.99, 0.99]"
    assert "by −1.0% [−1.0, −1.0]" in summary.warnings[0]


def modexp_summary(rounds):
    """Each round is the times of stock, stock again and the shim."""
    names = [STOCK, STOCK_AGAIN, modexp.AUTO]
    run = made_up(names, {"bits": [2048], "seconds": 1, "operations": cases.PRIVATE})
    for times in rounds:
        run.add_round(
            Sample(name, f"{operation} 2048", METRIC, [time])
            for name, time in zip(names, times, strict=True)
            for operation in cases.PRIVATE
        )
    return modexp.STUDY.summarise(run)


def test_each_state_of_the_host_gets_its_own_ratio():
    summary = modexp_summary([(100, 100, 100), (200, 200, 125)] * 12)
    found = (
        summary.ratio(modexp.AUTO, f"sign 2048, {quarter}") for quarter in host_states.QUARTERS
    )
    assert [each.interval.value for each in found] == pytest.approx([1, 1.6])
    assert summary.warnings == []


def test_one_table_has_every_case_in_both_states():
    table = modexp_summary([(100, 100, 50), (200, 200, 160)] * 12).tables[-1]
    assert "both states" in table.title
    assert [[row[0], *(text[:4] for text in row[1:])] for row in table.texts] == [
        [f"RSA-2048 {operation}", "1.58", "2.00", "1.25", "2.00"] for operation in cases.PRIVATE
    ]


def test_a_steady_host_has_no_states():
    summary = modexp_summary([(100, 100, 60), (104, 104, 80)] * 12)
    assert not any("state" in table.title for table in summary.tables)


def test_a_control_that_differs_in_one_quarter_is_flagged():
    warnings = modexp_summary([(100, 100, 60), (200, 150, 100)] * 12).warnings
    assert any("slowest quarter" in warning for warning in warnings)


@pytest.mark.parametrize(
    ("quarter", "truth"), [(host_states.FASTEST, 1.5), (host_states.SLOWEST, 1.9)]
)
def test_state_intervals_hold_when_the_host_flips_between_turns(quarter, truth):
    rng = random.Random(2)

    def turns(fast, slow):
        return [rng.choice([fast, slow]) * rng.lognormvariate(0, 0.02) for _ in range(60)]

    found = [host_states.ratio(turns(100, 150), turns(150, 285), quarter) for _ in range(40)]
    assert sum(interval.excludes(truth) for interval in found) <= 5
    assert sum(interval.excludes(1.7) for interval in found) >= 30


@pytest.mark.parametrize(("low", "warned"), [(1.001, 0), (1.015, 12)])
def test_a_control_allows_for_its_rows(low, warned):
    control = Interval(1.02, (low, 1.02**2 / low), 30)
    assert len(wording.noise_warnings({f"case {n}": control for n in range(12)})) == warned


def test_a_side_that_is_clearly_beaten_is_not_called_close():
    run = made_up([STOCK, STOCK_AGAIN, FAST, peers.IPP], {"bits": [2048], "others": []})
    for luck in (0.5, 2) * 3:
        keys = {STOCK: 2e8, STOCK_AGAIN: 2e8, FAST: 1e8, peers.IPP: 1.4e8 * luck}
        run.add_round(Sample(name, "RSA-2048", METRIC, [ns]) for name, ns in keys.items())
    assert "too close to call against ipp. " in keygen.STUDY.summarise(run).headline
