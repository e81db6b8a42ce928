"""--algorithms: names, cases and units on each series, the summary, and the gate."""

import math
import os
import random
import re
import shutil
from pathlib import Path

import pytest
from gate_support import verdict_of
from harness_support import ROOT, script, simulated_run, unwrapped

from shimbench import cli
from shimbench.data import store
from shimbench.data.config_names import DEFAULTS, FAST, STOCK, STOCK_AGAIN
from shimbench.data.model import Sample
from shimbench.errors import InputError
from shimbench.measure import schedules
from shimbench.report import draw, reports
from shimbench.system import assets, openssl, openssl_speed, speed_cases, speed_names
from shimbench.system.configs import Config, Target
from shimbench.system.speed_cases import Case

UPSTREAM = Path(os.environ.get("UPSTREAM_OPENSSL_DIR") or ROOT / "build/openssl")
QUICK = ["--seconds", "0.1", "--rounds", "2"]
BLOCKS = (16, 64, 256, 1024, 8192, 16384)


def build(series):
    if not (UPSTREAM / series).exists():
        pytest.skip(f"`make upstream-openssl` fetches OpenSSL {series}")
    return openssl.locate(UPSTREAM / series)


def tables(program, *names):
    found = speed_cases.by_table(speed_names.find(program, names).cases)
    return {table: [case.name for case in cases] for table, cases in found.items()}


@pytest.mark.parametrize("series", ["1.1.1", "3.0", "3.6", "4.0"])
def test_each_series_gives_the_same_names(series):
    names = ["dsa1024", "ecdsabrp256t1", "ecdhx25519", "ed25519", "ed25519", "aes-128-gcm"]
    assert tables(build(series), *names) == {
        "DSA": ["dsa1024 sign", "dsa1024 verify"],
        "ECDSA": ["ecdsabrp256t1 sign", "ecdsabrp256t1 verify"],
        "ECDH": ["ecdhx25519 derive"],
        "EdDSA": ["ed25519 sign", "ed25519 verify"],
        "Ciphers and digests": [f"aes-128-gcm {size} bytes" for size in BLOCKS],
    }


@pytest.mark.parametrize("series", ["3.6", "4.0"])
def test_the_later_tables(series):
    assert tables(build(series), "ffdh2048", "sm2", "ML-KEM-512", "ML-DSA-44", "rsa512") == {
        "DH": ["ffdh2048 derive"],
        "SM2": ["sm2 sign", "sm2 verify"],
        "KEM": [f"ML-KEM-512 {op}" for op in ("keygen", "encaps", "decaps")],
        "Signature": [f"ML-DSA-44 {op}" for op in ("keygen", "sign", "verify")],
        "RSA": [f"rsa512 {op}" for op in speed_cases.OPERATIONS],
    }


def test_a_whole_table_has_rsas_other_rows_and_the_providers_own(monkeypatch):
    listed = speed_names._listed
    few = {"ML-KEM-512", "ML-DSA-44", "RSA", "RSA-SHA256", "HMAC"}
    monkeypatch.setattr(speed_names, "_listed", lambda *a: [r for r in listed(*a) if few & {*r}])
    for name, (table, _) in speed_names.TABLES.items():
        monkeypatch.setitem(speed_names.TABLES, name, (table, ["rsa512", "dsa512"]))
    assert tables(build("3.6"), *speed_names.TABLES) == {
        "KEM": [
            f"{s} {o}" for s in ("rsa512 KEM", "ML-KEM-512") for o in ("keygen", "encaps", "decaps")
        ],
        "Signature": [
            f"{s} {o}"
            for s in ("rsa512 signature", "ML-DSA-44")
            for o in ("keygen", "sign", "verify")
        ],
    }


def test_a_group_has_as_many_members_as_speed_gives_it():
    program = build("3.6")
    job = openssl_speed.job(Config("", "", program), program.environment(), "ecdh")
    openssl_speed.run_untimed(job)
    assert len(speed_names.find(program, ["ecdh"]).cases) == job.output.count("+F5:") > 20


def test_a_cipher_is_in_bytes_a_second_as_speed_has_it():
    program = openssl.locate()
    job = openssl_speed.job(Config("", "", program), program.environment(), "-hmac sha512")
    openssl_speed.run_untimed(job)
    printed = re.search(r"\+F:\d+:hmac\(sha512\):(.*)", job.output)[1].split(":")
    assert speed_names.find(program, ["hmac(sha512)"]).cases == [*job.phases]
    for (case, phase), theirs in zip(job.phases.items(), printed, strict=True):
        ours = schedules._values(case, phase)["throughput"]
        if phase.reported:  # both are the bytes, over one or the other time
            assert ours * phase.cpu_seconds == pytest.approx(float(theirs) * phase.reported, 1e-3)
        assert ours * phase.cpu_seconds == pytest.approx(phase.count * case.block)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ecdsa256", "no such algorithm: the nearest are ecdsap256,"),
        ("ml-kem-768", "the nearest are ML-KEM-768,"),
        ("aes256gcm", "the nearest are aes-256-gcm,"),
        ("-multi 4", "no such algorithm"),
        ("md4", "cannot time that"),
    ],
)
def test_a_name_that_speed_cannot_time_is_refused_before_any_timing(
    tmp_path, capsys, name, message
):
    flags = ["--openssl", str(build("3.6").program), "--out", str(tmp_path / "out")]
    assert cli.main(["run", "speed", "--algorithms=ed25519", f"--algorithms={name}", *flags]) == 2
    assert message in (error := capsys.readouterr().err)
    assert "checking" not in error
    assert not (tmp_path / "out").exists()


def test_a_table_that_the_series_lacks_is_refused():
    with pytest.raises(InputError, match="no such table"):
        speed_names.find(build("3.0"), ["kem-algorithms"])


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    out = tmp_path_factory.mktemp("algorithms") / "run"
    names = ["ffdh2048", "ecdhx25519", "sha256"]
    assert cli.main(["run", "--algorithms", *names, *QUICK, "--brief", "--out", str(out)]) == 0
    return out


def test_a_run_has_controls_intervals_and_observed_kernels(stored):
    report = reports.load(stored)
    run = report.run
    assert [*run.configs] == [STOCK, STOCK_AGAIN, DEFAULTS, FAST]
    units = {e.case: e.unit for e in report.summary.estimates if not e.is_ratio}
    assert units == {"ffdh2048 derive": "ops/s", "ecdhx25519 derive": "ops/s"} | {
        f"sha256 {size} bytes": "bytes/s" for size in BLOCKS
    }
    assert {
        report.summary.ratio(c, case).interval.rounds for c in (FAST, STOCK_AGAIN) for case in units
    } == {2}
    kernel = Target(openssl.locate(), assets.chosen_shim(None)).fast_kernel("modexp")
    served = next(table for table in report.summary.tables if "called a kernel" in table.title)
    assert served.texts[1] == [f"modexp={kernel or 'off'}", "ffdh2048 derive" if kernel else "none"]
    assert "sha256 16 bytes" in (stored / "speed.svg").read_text()


def test_a_run_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(draw, "save", lambda *args: [])
    assert cli.main(["run", "--algorithms", "ecdhx25519", *QUICK, "--out", str(tmp_path)]) == 0
    assert cli.main(["run", "--resume", str(tmp_path), "--rounds", "3"]) == 0
    assert store.load(tmp_path).rounds == 3


def test_only_a_run_with_algorithms_gets_their_reference(stored):
    for run in (stored, ROOT / "results/zen5/speed"):
        found = reports.with_reference([reports.load(run)])
        assert len(found) > 1
        assert {"cases" in report.run.settings for report in found} == {run == stored}


def test_a_stored_run_is_a_baseline_for_its_own_algorithms_only(tmp_path, stored, check):
    status, said = check("--baseline-run", stored, "--algorithms", "ed25519")
    assert (status, "lacks ed25519 sign" in said) == (2, True)
    status, said = check("--baseline-run", ROOT / "results/zen3/speed", "--algorithms", "ed25519")
    assert status == 2
    _, said = check("--baseline-run", stored, "--algorithms", "ecdhx25519", "--rounds", "2")
    assert "only one side has them: ffdh2048 derive, sha256 16 bytes" in said
    verdict = verdict_of(tmp_path)
    assert [(c["config"], c["case"]) for c in verdict["comparisons"]] == [
        (DEFAULTS, "ecdhx25519 derive"),
        (FAST, "ecdhx25519 derive"),
    ]
    assert verdict["kernels"]["ran"] == []  # although RSA proved the switches


def test_two_shims_are_credited_only_with_the_kernels_of_the_timed_phases(tmp_path, check):
    """Making P-256's key calls the inverse."""
    copy = shutil.copy(ROOT / "libshim.so", tmp_path)
    check("--baseline-shim", copy, "--algorithms", "ecdhp256", *QUICK)
    verdict = verdict_of(tmp_path)
    assert [c["config"] for c in verdict["comparisons"]] == [DEFAULTS, FAST]
    assert not [kernel for kernel in verdict["kernels"]["ran"] if not kernel.startswith("addsub")]


@pytest.mark.parametrize("study", [[], ["--study", "speed"]])
@pytest.mark.parametrize(
    ("series", "name", "cause"),
    [
        ("1.1.1", "aes-128-gcm", "times one endless message, and the candidate's whole messages"),
        ("1.1.1", "aes-128-cbc", "times low-level functions, and the candidate's EVP"),
        ("3.0", "hmac", "times hmac(md5) 16 bytes, and the candidate's hmac(sha256)"),
        ("3.0", "ML-KEM-768", "the baseline cannot be compared"),
    ],
)
def test_a_change_in_speed_itself_is_refused(check, study, series, name, cause):
    sides = ["--baseline-openssl", build(series).program, "--openssl", build("4.0").program]
    status, said = check(*sides, *study, "--algorithms", "ecdhx25519", name)
    assert (status, cause in said) == (2, True)


@pytest.mark.parametrize("name", ["eddsa", "ed448"])
def test_a_candidate_that_fails_in_what_the_baseline_runs_fails(tmp_path, check, name):
    body = f'case "$*" in *-mr*ed448) exit 1; esac; exec {build("3.6").program.resolve()} "$@"'
    sides = [
        "--baseline-openssl",
        build("3.0").program,
        "--openssl",
        script(tmp_path / "openssl", body),
    ]
    status, said = check(*sides, "--no-shim", "--algorithms", name, *QUICK)
    assert (status, "the candidate is broken" in said, "ed448" in said) == (1, True, True)


def test_two_series_are_compared_in_what_they_share(tmp_path, check):
    sides = ["--baseline-openssl", build("3.0").program, "--openssl", build("4.0").program]
    _, said = check(*sides, "--no-shim", "--algorithms", "rsa512", "sha1", *QUICK)
    cases = [c["case"] for c in verdict_of(tmp_path)["comparisons"]]
    assert cases == ["rsa512 sign", "rsa512 verify", *(f"sha1 {size} bytes" for size in BLOCKS)]
    assert "only one side has them: rsa512 encrypt, rsa512 decrypt" in said


@pytest.mark.parametrize(
    "flags", [["--bits", "2048"], ["--operations", "sign"], ["--study", "tls"], ["--", "true"]]
)
def test_flags_that_do_not_go_with_algorithms(tmp_path, capsys, flags):
    copy = shutil.copy(ROOT / "libshim.so", tmp_path)
    with pytest.raises(SystemExit, match="2"):
        raise SystemExit(
            cli.main(["check", "--baseline-shim", copy, "--algorithms", "ed448", *flags])
        )
    assert "--algorithms" in capsys.readouterr().err.splitlines()[-1]


def planted(truth, curves):
    """A run in which SHIM_FAST has these speeds, and otherwise stock's."""
    run, rng = simulated_run(rounds=0), random.Random(1)
    cases = [
        Case(name, name, "derive") for name in ["ffdh2048", *speed_names.GROUPS["ecdh"][:curves]]
    ]
    run.configs = dict.fromkeys([STOCK, STOCK_AGAIN, DEFAULTS, FAST], run.configs[STOCK])
    run.settings = {"cases": cases, "seconds": 1, "schedule": "interleaved"}
    for _ in range(12):
        run.add_round(
            Sample(
                c,
                case.name,
                "rate",
                [truth.get((c, case.subject), 1) * math.exp(rng.gauss(7, 0.003))],
            )
            for case in cases
            for c in run.configs
        )
    return run


@pytest.mark.parametrize("curves", [3, 24])
def test_one_slower_case_among_many_is_the_headline(tmp_path, capsys, curves):
    run = planted({(FAST, "ffdh2048"): 2, (FAST, "ecdhp224"): 0.95}, curves)
    store.save(run, tmp_path)
    assert cli.main(["report", str(tmp_path)]) == 0
    said, report = unwrapped(capsys.readouterr().out), reports.load(tmp_path)
    assert f"1 of {curves + 1} cases are faster, 1 slower" in said
    assert "Worst is ecdhp224 derive" in said
    assert f"In {curves} of {curves + 1} cases SHIM_FAST is never slower" in said
    doubts = next(table for table in report.summary.tables if "reaches below" in table.title)
    assert [row[0] for row in doubts.rows] == ["ecdhp224 derive"]
    assert [*report.summary.figures] == ([""] if curves == 3 else ["", "dh", "ecdh"])
    assert (
        draw.Frame(report.summary.figures[""], []).images(kinds=["svg"])["svg"].count(b"ecdhp224")
    )


def test_a_control_that_moves_is_a_warning():
    summary = reports.summarise(planted({(STOCK_AGAIN, "ecdhp192"): 1.03}, 3))
    assert [w for w in summary.warnings if "Stock differs from stock in ecdhp192 derive" in w]


@pytest.mark.parametrize(("seconds", "warned"), [(0.1, True), (1, False)])
def test_a_phase_too_short_for_blindings_refresh_is_a_warning(seconds, warned):
    """Stock makes about 1,100 operations a second, on a quarter of the CPU."""
    run = planted({}, 0)
    run.settings |= {"cases": speed_cases.rsa(4096, ["sign"]), "seconds": seconds}
    run.samples = {key._replace(case="rsa4096 sign"): s for key, s in run.samples.items()}
    assert any("refresh" in w for w in reports.summarise(run).warnings) == warned
