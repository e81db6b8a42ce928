"""Short real runs of the blinding studies, and planted failures that their proofs must refuse."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness_support import compile_c, script, simulated_run

from shimbench import cli
from shimbench.commands import run as run_command
from shimbench.data import config_names
from shimbench.data.model import ConfigRecord, Key, Proof, Sample
from shimbench.measure import rivals
from shimbench.report import render, reports
from shimbench.studies import paired, startup, threads, tls
from shimbench.system import assets, openssl

needs_nginx = pytest.mark.skipif(
    not (shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")),
    reason="nginx is not installed",
)
needs_hyperfine = pytest.mark.skipif(
    not shutil.which("hyperfine"), reason="hyperfine is not installed"
)
QUICK = {
    "paired": ["--bits", "1024", "--seconds", "0.0001"],
    "first-use": ["--bits", "1024", "--seconds", "0.001"],
    "threads": ["--bits", "1024", "--seconds", "0.002", "--threads", "1", "3"],
    "tls": ["--bits", "2048"],
    "counting": ["--seconds", "0.001"],
    "startup": ["--seconds", "0.001"],
}


@pytest.fixture
def run_study(tmp_path, monkeypatch):
    """Gives the exit status. Drawing is left to `drawn`, which needs only one format."""
    monkeypatch.setattr(run_command.draw, "save", lambda *args: [])

    def run(name, *flags, rounds=2):
        common = ["--rounds", str(rounds), "--out", str(tmp_path / "out")]
        return cli.main(["run", name, *QUICK[name], *common, *map(str, flags)])

    return run


def drawn(report, figure=""):
    chart = report.summary.figures[figure]
    return run_command.draw.images(chart, report.context, "light", ["svg"])["svg"].decode()


def counts(report, config):
    return [proof.report for proof in report.run.proofs if proof.config == config][-1]


def unswitch_probe(tmp_path, monkeypatch, name, variable):
    """The real probe, with one of the shim's variables changed behind the harness's back."""
    script(tmp_path / name, f'{variable} exec "{assets.probe(name)}" "$@"')
    monkeypatch.setenv("SHIMBENCH_PROBES", str(tmp_path))


def test_paired(run_study, tmp_path):
    assert run_study("paired") == 0
    report = reports.load(tmp_path / "out")
    assert report.run.cases("refresh").count("rsa1024-3primes sign") == 1
    assert counts(report, paired.OWN)["inverse"]["calls"] == 0
    # In each of three cases, one at first use and one at the refresh.
    assert counts(report, paired.SHIMS)["inverse"]["calls"] >= 6
    assert counts(report, config_names.FAST)["fast"] == "on"
    assert "With SHIM_FAST: " in report.summary.headline
    assert "Sign, three primes" in drawn(report)
    assert "Every 32nd" in drawn(report, "latency")


def test_paired_splits_a_known_cost():
    blinded = [102.0] * paired.CYCLE
    blinded[paired.REFRESH_AT] += 96
    uses = Sample(paired.OWN, "case", "time", blinded + [100.0] * 2 * paired.CYCLE)
    run = simulated_run(rounds=0)
    run.add_round(paired.reduced(uses, with_profiles=True))
    found = {n: paired.estimate(run, paired.OWN, "case", r).value for n, r in paired.RATIOS.items()}
    assert found == pytest.approx(
        {"extra_time": 1.05, "per_use": 1.02, "refresh": 1.03, "control": 1}
    )


@needs_hyperfine
def test_first_use(run_study, tmp_path):
    assert run_study("first-use", rounds=1) == 0
    report = reports.load(tmp_path / "out")
    assert counts(report, config_names.ON_INVERSE)["inverse"]["calls"] > 0
    times = {c: report.run.samples[c, "rsa1024 in-process", "time"][0] for c in report.run.configs}
    (ratio,) = (
        e.interval.value
        for e in report.summary.estimates
        if (e.baseline, e.metric) == (config_names.ON_INVERSE, "time")
    )
    blinded, unblinded = times[config_names.ON_INVERSE], times[config_names.OFF]
    assert min(blinded) / max(unblinded) <= ratio <= max(blinded) / min(unblinded)
    assert "once, SHIM_FAST and SHIM_BLINDING=on against stock" in report.summary.headline
    assert report.run.cases(rivals.TAKEN)
    assert "Signature alone" in drawn(report)


def test_threads(run_study, tmp_path):
    second = Path(os.environ.get("UPSTREAM_OPENSSL_DIR", tmp_path)) / "3.6"
    flags = ["--second-openssl", second] if second.exists() else []
    assert run_study("threads", *flags) == 0
    report = reports.load(tmp_path / "out")
    assert len({proof.libcrypto.sha256 for proof in report.run.proofs}) == (2 if flags else 1)
    assert counts(report, config_names.ON)["blinding"]["blinded_ops"] >= 1 + 3
    assert counts(report, config_names.FAST)["inverse"]["calls"] > 0
    assert report.run.cases(rivals.TAKEN)
    assert "3 threads" in drawn(report)
    assert "p99 latency" in drawn(report, "p99")
    assert threads.default_threads(6) == [1, 2, 4, 6, 12]


def test_threads_refuses_one_build_as_two(run_study, capsys):
    assert run_study("threads", "--second-openssl", openssl.locate().program) == 2
    assert "name another" in capsys.readouterr().err


@needs_nginx
def test_tls(run_study, tmp_path, monkeypatch):
    monkeypatch.setattr(tls, "MAIN_SIZE_SAMPLES", 1)
    assert run_study("tls", rounds=1) == 0
    report = reports.load(tmp_path / "out")
    assert counts(report, config_names.ON)["blinding"]["blinded_ops"] == 32
    assert counts(report, config_names.OFF)["blinding"]["blinded_ops"] == 0
    assert counts(report, config_names.FAST)["inverse"]["calls"] > 0
    assert "SHIM_FAST" not in drawn(report)
    assert "SHIM_FAST" in drawn(report, "fast")


@needs_hyperfine
def test_counting_repeats_as_many_counts_as_a_signature_was_seen_to_make(run_study, tmp_path):
    assert run_study("counting") == 0
    report = reports.load(tmp_path / "out")
    (command, *_) = report.run.commands[config_names.FAST]
    with_kernel = counts(report, config_names.FAST)["modexp"]["kernel"] != "off"
    # The operation, its pair and its check, and a fraction of an inverse.
    assert int(command.split()[-1]) == (4 if with_kernel else 2)
    assert "1 thread" in drawn(report)


def test_startup(run_study, tmp_path):
    assert run_study("startup") == 0
    report = reports.load(tmp_path / "out")
    assert report.run.cases(rivals.TAKEN)
    assert "Without libcrypto" in drawn(report)
    for config, rounds in ((config_names.STOCK, (3, 5)), (config_names.DEFAULTS, (3.25, 5.75))):
        times = {index: [ms] for index, ms in enumerate(rounds)}
        report.run.samples[Key(config, startup.WITH, startup.WALL_TIME)] = times
    assert startup.added_time(report.run, config_names.DEFAULTS, startup.WITH).value == 0.5


@pytest.mark.parametrize(
    ("study", "probe", "variable"),
    [
        ("paired", "paired", "SHIM_BLINDING=on"),
        ("paired", "paired", "SHIM_INVERSE=off"),
        ("threads", "threads", "SHIM_BLINDING=app"),
        ("threads", "threads", "SHIM_FAST=off"),
        pytest.param("first-use", "first_use", "SHIM_BLINDING=app", marks=needs_hyperfine),
    ],
)
def test_a_dead_switch_is_refused(run_study, tmp_path, monkeypatch, capsys, study, probe, variable):
    unswitch_probe(tmp_path, monkeypatch, probe, variable)
    assert run_study(study) == 1
    assert "a switch did not take effect" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@needs_nginx
def test_tls_refuses_a_server_that_still_blinds(run_study, tmp_path, monkeypatch, capsys):
    real = shutil.which("nginx") or "/usr/sbin/nginx"
    script(tmp_path / "nginx", f'SHIM_BLINDING=app exec "{real}" "$@"')
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert run_study("tls") == 1
    assert "blinding is off, yet 32 of 32" in capsys.readouterr().err


@needs_hyperfine
def test_startup_refuses_a_program_that_the_shim_misses(run_study, tmp_path, monkeypatch, capsys):
    compile_c(tmp_path / "true", "int main(void) { return 0; }", "-static")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert run_study("startup") == 1
    assert "shim not loaded" in capsys.readouterr().err


def with_a_faster(config, modexp_counts):
    run = simulated_run(bits=(1024, 2048, 4096))
    run.configs[config] = ConfigRecord("the faster", run.openssl, None, {}, [])
    for key, rounds in list(run.samples.items()):
        if key.config == config_names.STOCK:
            faster = {index: [1.5 * values[0]] for index, values in rounds.items()}
            run.samples[key._replace(config=config)] = faster
    for modexp in modexp_counts:
        run.proofs.append(Proof(config, None, {"blinding": {"private_ops": 100}, "modexp": modexp}))
    return run


def test_fast_is_kept_apart_and_each_column_names_the_kernel_that_was_counted(tmp_path):
    seen = [{"kernel": "ifma", "calls": n, "public_calls": 100 - n} for n in (0, 100)]
    run = with_a_faster(config_names.FAST, seen)
    run.settings["proved_bits"] = [1024, 2048]
    summary = reports.summarise(run)
    *others, own = summary.tables
    assert "the faster" not in repr(others)
    assert [row[-1] for row in own.texts] == [
        *("libcrypto's", "ifma", "not counted"),  # sign
        *("ifma", "libcrypto's", "not counted"),  # verify
    ]
    assert {(row[2], row[3]) for row in own.texts} == {("1.50× [1.50, 1.50]", "faster")}
    assert [len(bars) for bars in summary.figures["all"].panels.values()] == [5, 5]

    (shown,) = json.loads(render.render("json", [reports.Report(tmp_path, run, summary)]))["runs"]
    assert [e["value"] for e in shown["estimates"] if e["subject"] == "fast" and e["baseline"]] == [
        pytest.approx(1.5)
    ] * 6


@pytest.mark.parametrize(("route", "blinded"), [("evp", 100), ("copy", 0)])
def test_get1_rsa_switches_only_a_copy(tmp_path, route, blinded):
    env = {"LD_PRELOAD": str(assets.shim_library()), "SHIM_REPORT": str(tmp_path / "report")}
    output = subprocess.check_output([assets.probe("get1_rsa"), route], env=env, text=True)
    assert "says that blinding is off" in output
    seen = json.loads((tmp_path / "report").read_text())["blinding"]
    assert (seen["private_ops"], seen["blinded_ops"]) == (100, blinded)
