"""`shimbench check`: exit codes, refusals and formats, on stored runs and on real builds."""

import dataclasses
import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from harness_support import ROOT, simulated_run

from shimbench import assets, cli, configs, openssl, openssl_speed, proof, reports, store
from shimbench.errors import MeasurementError
from shimbench.gate import sides
from shimbench.model import Machine, Proof

HOSTILE = '<img src=x> | **b** [a](http://x) ]]> &amp; "\x1b[31m\n# \ufffe'


@pytest.fixture
def check(tmp_path, capsys):
    """Gives the exit code and all that was printed. Files go to tmp_path / "out"."""

    def run(*args):
        status = cli.main(["check", *map(str, args), "--out", str(tmp_path / "out")])
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def compare(tmp_path, check):
    def run(baseline, candidate, *args):
        for name, stored in (("old", baseline), ("new", candidate)):
            (tmp_path / name).mkdir()
            store.save(stored, tmp_path / name)
        return check("--baseline-run", tmp_path / "old", "--candidate-run", tmp_path / "new", *args)

    return run


def quiet(signing=None, seed=1, noise=0.002, **more):
    return simulated_run(signing, seed=seed, noise=noise, **more)


def verdict_of(tmp_path):
    return json.loads((tmp_path / "out" / "check.json").read_text())


def junit_of(tmp_path):
    return ElementTree.parse(tmp_path / "out" / "check.xml").getroot()


def planted(directory, flag):
    shim = directory / "planted" / "libshim.so"
    make = ["make", "-s", "-C", ROOT, f"GATE_DIR={directory}", f"PLANT_FLAGS={flag}", shim]
    subprocess.run(make, check=True)
    return shim


@pytest.mark.parametrize(
    ("candidate", "status", "verdict"),
    [
        (quiet({configs.OFF: 1.05}, 2), 0, "pass"),
        (quiet({configs.OFF: 1.00}, 2), 1, "fail"),
        (quiet({configs.OFF: 1.05}, 2, noise=0.05), 3, "inconclusive"),
    ],
)
def test_every_format_gives_the_verdict(tmp_path, compare, candidate, status, verdict):
    code, printed = compare(quiet({configs.OFF: 1.05}), candidate)
    assert code == status
    assert "cannot see OpenSSL itself slowing down" in printed
    document, junit = verdict_of(tmp_path), junit_of(tmp_path)
    assert (document["verdict"], document["exit_code"]) == (verdict, status)
    assert len(junit.findall(".//testcase")) == int(junit.get("tests")) == 11
    assert len(junit.findall(".//failure")) == int(junit.get("failures")) == (status == 1)
    assert bool(junit.findall(".//skipped")) == (status == 3)
    assert f"check: {verdict}\n" in (tmp_path / "out" / "check.md").read_text()


def test_rates_are_never_compared(compare):
    halved = dict.fromkeys(quiet().configs, 0.5)
    assert compare(quiet(), quiet(halved, 2))[0] == 0


def with_settings(**settings):
    run = quiet(seed=2)
    run.settings.update(settings)
    return run


@pytest.mark.parametrize(
    ("candidate", "reason"),
    [
        (dataclasses.replace(quiet(), machine=Machine("Other", 1, [], "Linux")), "CPU (baseline"),
        (dataclasses.replace(quiet(), environment={"OPENSSL_ia32cap": "0"}), "OPENSSL_ia32cap"),
        (quiet(bits=(4096,)), "key size (baseline [2048], now [4096])"),
        (with_settings(primes=3), "prime count (baseline 2, now 3)"),
        (with_settings(schedule="sequential"), "schedule (baseline interleaved"),
        (
            dataclasses.replace(
                quiet(),
                proofs=[Proof(configs.DEFAULTS, None, {"libcrypto": {"reach": "external"}})],
            ),
            "reach (baseline none, now external)",
        ),
        (quiet(), "one run"),
    ],
)
def test_unlike_runs_are_refused_with_the_reason(tmp_path, compare, candidate, reason):
    status, printed = compare(quiet(), candidate)
    assert (status, reason in printed) == (2, True), printed
    assert not (tmp_path / "out").exists()


def test_a_size_or_configuration_that_the_runs_lack_is_named(tmp_path, capsys):
    cut = quiet(seed=2)
    del cut.configs[configs.DEFAULTS]
    cut.samples = {key: s for key, s in cut.samples.items() if key.config != configs.DEFAULTS}
    for name, run in (("old", quiet()), ("new", quiet(seed=2)), ("cut", cut)):
        store.save(run, store.claim(tmp_path / name, "speed"))
    check = ["check", "--baseline-run", str(tmp_path / "old"), "--candidate-run"]
    assert cli.main([*check, str(tmp_path / "new"), "--bits", "4096"]) == 2
    assert "--bits 4096: the runs have only 2048" in capsys.readouterr().err
    assert cli.main([*check, str(tmp_path / "cut")]) == 2
    assert "lacks the configuration defaults" in capsys.readouterr().err


def test_labels_stay_text(tmp_path, compare):
    candidate = quiet({configs.OFF: 0.9}, 2)
    candidate.configs[configs.OFF] = dataclasses.replace(
        candidate.configs[configs.OFF], label=HOSTILE
    )
    status, printed = compare(quiet(), candidate)
    assert status == 1
    assert "\x1b" not in printed
    assert HOSTILE in [each["label"] for each in verdict_of(tmp_path)["comparisons"]]
    assert "<img src=x> | **b**" in junit_of(tmp_path).find(".//testcase[failure]").get("name")
    unescaped = re.sub(r"\\.", "", (tmp_path / "out" / "check.md").read_text())
    assert not re.search(r"<|\*|\]\(|&|\n# ", unescaped)
    assert {line.count("|") for line in unescaped.splitlines()} == {0, 4}


@pytest.mark.parametrize(
    "args",
    [
        [],
        ["--baseline-run", "a", "--baseline-shim", "b"],
        ["--baseline-shim", "b", "--threshold", "nan"],
        ["--baseline-shim", "b", "--candidate-run", "a"],
    ],
)
def test_bad_usage(check, args):
    with pytest.raises(SystemExit, match="2"):
        check(*args)


def test_one_file_is_not_two_builds(tmp_path, check):
    (tmp_path / "link.so").symlink_to(assets.shim_library())
    program = shutil.copy(openssl.locate().program, tmp_path)  # it loads the same library
    for args in (["--baseline-shim", tmp_path / "link.so"], ["--baseline-openssl", program]):
        status, printed = check(*args)
        assert (status, "resolve to one file" in printed) == (2, True), printed


def test_a_copy_of_the_shim_is_measured_and_can_be_reported(tmp_path, check):
    copy = shutil.copy(assets.shim_library(), tmp_path)
    status, printed = check("--baseline-shim", copy, "--rounds", 1)
    assert (status, "identical copies" in printed) == (3, True), printed
    report = reports.load(tmp_path / "out")
    assert report.summary.headline == verdict_of(tmp_path)["headline"]
    assert f"candidate-{configs.OFF_SIMD}" in {each.config for each in report.run.proofs}


def test_each_openssl_is_timed_with_its_own_library(tmp_path, check):
    system = openssl.locate()
    for file, place in ((system.program, "bin"), (system.libcrypto, "lib")):
        (tmp_path / "copy" / place).mkdir(parents=True)
        shutil.copy(file, tmp_path / "copy" / place)
    flags = ["--no-shim", "--rounds", 1, "--operations", "sign"]
    status, printed = check("--baseline-openssl", tmp_path / "copy", *flags)
    assert status == 3, printed
    assert len({each.libcrypto.path for each in store.load(tmp_path / "out").proofs}) == 2


def test_todays_ratios_against_a_stored_run(tmp_path, check):
    flags = ["--bits", "1024", "--rounds", "1", "--seconds", "1"]
    assert cli.main(["run", *flags, "--out", str(tmp_path / "old")]) == 0
    status, printed = check("--baseline-run", tmp_path / "old", "--schedule", "sequential")
    assert (status, "differ in schedule" in printed) == (2, True), printed
    status, printed = check("--baseline-run", tmp_path / "old", "--rounds", 1)
    assert (status, "rsa1024 sign" in printed) == (3, True), printed
    assert any("Inconclusive" in note for note in store.load(tmp_path / "out").notes)


@pytest.mark.parametrize("variable", ["SHIM_BLINDING", "SHIM_INVERSE"])
def test_a_switch_that_is_ignored_fails_although_it_is_not_timed(tmp_path, check, variable):
    shim = planted(tmp_path, f"-DPLANT_IGNORED='\"{variable}\"'")
    status, printed = check("--baseline-shim", assets.shim_library(), "--shim", shim, "--rounds", 1)
    assert (status, "a switch did not take effect" in printed) == (1, True), printed
    assert variable.removeprefix("SHIM_").lower() in verdict_of(tmp_path)["failure"]
    assert junit_of(tmp_path).get("failures") == "1"


def test_the_plant_is_one_more_signature_in_twenty(tmp_path):
    """Counted, not timed."""
    program = openssl.locate()
    if program.release >= (3, 2):
        pytest.skip("from 3.2 on, the other phases of `speed` add private operations")
    config = configs.Target(program, planted(tmp_path, "")).defaults()
    env = config.environment() | {"SHIM_REPORT": str(tmp_path / "report")}
    job = openssl_speed.job(config, env, 1024, 1)
    output = subprocess.run(job.command, env=env, capture_output=True, text=True, check=True)
    signatures = openssl_speed.parse(output.stderr, ["sign"])["sign"].count
    computed = json.loads((tmp_path / "report").read_text())["blinding"]["private_ops"]
    assert computed == pytest.approx(1.05 * signatures, abs=3)


def test_builds_that_differ_in_reach_are_refused(tmp_path, check, monkeypatch):
    read_report, reaches = proof.read_report, iter(["external"])

    def first_falls_short(path):
        report = read_report(path)
        report["libcrypto"]["reach"] = next(reaches, report["libcrypto"]["reach"])
        return report

    monkeypatch.setattr(proof, "read_report", first_falls_short)
    copy = shutil.copy(assets.shim_library(), tmp_path)
    status, printed = check("--baseline-shim", copy, "--allow-partial", "--rounds", 1)
    assert (status, "differ in reach (baseline external" in printed) == (2, True), printed


def test_a_lost_kernel_fails(compare):
    candidate = quiet(seed=2)
    candidate.configs[configs.ON_SIMD].env["SHIM_ADDSUB"] = "avx2"
    status, printed = compare(quiet(), candidate)
    assert (status, "a switch changed" in printed) == (1, True), printed

    offered = sides.switches(configs.Target(openssl.locate(), assets.shim_library()))
    with pytest.raises(MeasurementError, match="stopped working"):
        sides.require_no_loss(offered, offered[:-1])
