"""One short real run of keygen, constant-time, inverse and modexp, and their own reasoning."""

import dataclasses
import random

import pytest
from harness_support import shimbench, simulated_run

from shimbench import host_states, peers, store
from shimbench.configs import ON_INVERSE, STOCK, STOCK_AGAIN, Config
from shimbench.errors import MeasurementError
from shimbench.model import Sample
from shimbench.studies import constant_time, inverse, keygen, modexp
from shimbench.turns import METRIC, METRICS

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
    run = real_run(tmp_path, "modexp", "--bits", 2048, "--seconds", 0.001, SHIMBENCH_IPP="none")
    assert any(note.startswith("Skipped Intel IPP") for note in run.notes)
    assert not any("ipp" in config for config in run.configs)
    assert len(run.samples) == 2 * len(run.configs)
    assert all(served(run, modexp.FORCED, "modexp"))


def test_inverse_covers_one_limb_operands(tmp_path):
    run = real_run(tmp_path, "inverse", "--bits", 64, 256)
    assert run.has(ON_INVERSE, "inverse 65537 256", METRIC)
    assert "weakest case" in inverse.STUDY.summarise(run).headline


def test_constant_time_leaves_out_what_a_library_lacks(tmp_path):
    run = real_run(tmp_path, "constant-time", "--bits", 1024, "--seconds", 0.0001)
    assert not run.has(STOCK, "constant multiply", METRIC)
    assert not run.has("everything-on", "constant unblinded RSA", METRIC)
    rows = {row[0]: row for row in constant_time.STUDY.summarise(run).tables[0].rows}
    assert rows["Multiply: OpenSSL"][2:] == ["", "none exported"]
    assert {"Inverse: shim's inverse", "RSA-1024: everything on, blinded"} <= set(rows)
    assert "Two exponentiations: everything on" not in rows  # `auto` may leave it to libcrypto


def test_a_peer_named_wrongly_is_bad_input(tmp_path):
    result = shimbench("run", "keygen", "--out", tmp_path, SHIMBENCH_IPP=str(tmp_path / "absent"))
    assert result.returncode == 2
    assert "SHIMBENCH_IPP" in result.stderr


def test_keys_that_differ_from_stocks_are_not_paired():
    configs = [Config(name, name, None) for name in (STOCK, ON_INVERSE, peers.IPP)]
    keygen.require_same_key(configs, {STOCK: 1, ON_INVERSE: 1, peers.IPP: 2})
    with pytest.raises(MeasurementError, match="another key than stock"):
        keygen.require_same_key(configs, {STOCK: 1, ON_INVERSE: 2, peers.IPP: 1})


def made_up(names, settings):
    run = simulated_run(rounds=0)
    configs = {name: dataclasses.replace(run.configs[STOCK], label=name) for name in names}
    return dataclasses.replace(run, configs=configs, metrics=METRICS, settings=settings)


def test_pairing_removes_the_heavy_tail_and_a_tie_is_not_called():
    run = made_up([STOCK, STOCK_AGAIN, ON_INVERSE, peers.IPP], {"bits": [2048]})
    rng = random.Random(1)
    for _ in range(10):
        ours, theirs = ([rng.gammavariate(2, 1e8) for _ in range(8)] for _ in range(2))
        keys = {STOCK: ours, STOCK_AGAIN: ours, ON_INVERSE: [ns / 2 for ns in ours]}
        keys[peers.IPP] = [ns / 2 for ns in theirs]
        run.add_round(Sample(name, "RSA-2048", METRIC, ns) for name, ns in keys.items())
    headline = keygen.STUDY.summarise(run).headline
    assert "2.00× [2.00, 2.00] that of stock" in headline
    assert "too close to call" in headline


def modexp_summary(rounds):
    """Each round is the times of stock, stock again and the shim."""
    names = [STOCK, STOCK_AGAIN, modexp.AUTO]
    run = made_up(names, {"bits": [2048], "seconds": 1})
    for times in rounds:
        run.add_round(
            Sample(name, f"{operation} 2048", METRIC, [time])
            for name, time in zip(names, times, strict=True)
            for operation in modexp.OPERATIONS
        )
    return modexp.STUDY.summarise(run)


def test_each_state_of_the_host_gets_its_own_ratio():
    summary = modexp_summary([(100, 100, 100), (200, 200, 125)] * 12)
    rows = {row[0]: row[1] for row in summary.tables[-1].rows}
    assert rows[f"{modexp.AUTO} ÷ stock, fastest quarter"].startswith("1.00×")
    assert rows[f"{modexp.AUTO} ÷ stock, slowest quarter"].startswith("1.60×")
    assert summary.warnings == []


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
