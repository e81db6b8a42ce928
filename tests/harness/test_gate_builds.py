"""`shimbench check` on real builds, with planted faults."""

import shutil
from types import SimpleNamespace

import pytest
from gate_support import junit_of, planted, verdict_of

from shimbench import catalogue, cli
from shimbench.data import config_names, store
from shimbench.errors import MeasurementError
from shimbench.gate import comparisons, in_process, sides
from shimbench.measure import proof
from shimbench.report import render
from shimbench.system import assets, configs, machine, openssl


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
    timed = {(c["config"], c["case"].split()[0]) for c in verdict_of(tmp_path)["comparisons"]}
    assert {("defaults", "BN_add"), ("addsub-scalar", "BN_add"), ("fast", "inverse")} < timed
    assert {("defaults", "rsa2048"), ("fast", "rsa2048"), ("fast", "modexp-pair")} < timed
    report = catalogue.load(tmp_path / "out")
    assert report.summary.headline == verdict_of(tmp_path)["headline"]
    assert f"candidate-{config_names.OFF_SIMD}" in {each.config for each in report.run.proofs}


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
    shim = planted(tmp_path, "ignored", f"-DPLANT_IGNORED='\"{variable}\"'")
    status, printed = check("--baseline-shim", assets.shim_library(), "--shim", shim, "--rounds", 1)
    assert (status, "a switch did not take effect" in printed) == (1, True), printed
    assert variable.removeprefix("SHIM_").lower() in verdict_of(tmp_path)["failure"]
    assert junit_of(tmp_path).get("failures") == "1"
    for name in ("terminal", "markdown", "csv", "json", "html"):
        shown = render.render(name, [catalogue.load(tmp_path / "out")])
        assert name == "csv" or "did not take effect" in shown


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


def test_a_slower_refresh_counts_and_an_interruption_does_not():
    (job,) = in_process.rsa_jobs(["defaults"], [2048], ["sign"])
    old, new = ([100.0] * 15 + [200.0]) * 5, ([100.0] * 15 + [370.0]) * 5
    old[3] = new[40] = 9000.0
    workers = [
        (SimpleNamespace(name=name), SimpleNamespace(turn=lambda *_, left=ns: [left.pop(0)]))
        for name, ns in (("old", old), ("new", new))
    ]
    before, after = in_process._take_turns(SimpleNamespace(shuffled=list), workers, job)
    assert before.values[0] / after.values[0] == pytest.approx(1.1)


def test_only_one_case_waits_for_a_lowered_clock(tmp_path, check, monkeypatch):
    monkeypatch.setattr(machine, "lowers_its_clock", lambda: True)
    copy = shutil.copy(assets.shim_library(), tmp_path)
    assert check("--baseline-shim", copy, "--rounds", 1)[0] == 3
    jobs = [in_process.Job(*job) for job in store.load(tmp_path / "out").settings["in_process"]]
    waiting = [(job.config, job.case) for job in jobs if job.warm_up >= machine.clock_recovery()]
    assert waiting == [("defaults", "rsa2048 sign after a warm-up")]


def test_a_lost_kernel_fails():
    offered = sides.switches(configs.Target(openssl.locate(), assets.shim_library()))
    assert "addsub-scalar" in [config.name for config in offered]
    with pytest.raises(MeasurementError, match="stopped working"):
        sides.require_no_loss(offered, offered[:-1])


def test_a_kernel_is_timed_by_its_name(tmp_path, check):
    flags = ["--baseline-shim", shutil.copy(assets.shim_library(), tmp_path), "--rounds", 1]
    status, printed = check(*flags, "--configs", "modexp-none")
    assert (status, "inverse-scalar" in printed) == (2, True), printed
    assert check(*flags, "--operations", "verify", "--configs", "modexp", "inverse-scalar")[0] == 3
    assert {c["config"] for c in verdict_of(tmp_path)["comparisons"]} == {
        "modexp",
        "inverse-scalar",
    }


def test_seconds_still_mean_openssl_speed(tmp_path, check):
    flags = ["--seconds", 1, "--rounds", 1, "--operations", "sign", "--configs", "defaults"]
    assert check("--baseline-shim", shutil.copy(assets.shim_library(), tmp_path), *flags)[0] == 3
    run = store.load(tmp_path / "out")
    assert " speed -mr -seconds 1" in run.commands["baseline-defaults"][0]

    assert "libshim.so (SHA-256" in catalogue.load(tmp_path / "out").summary.figures[""].axis


@pytest.mark.parametrize("flag", ["--baseline-shim", "--shim"])
def test_a_shim_from_before_shim_fast_is_refused(tmp_path, check, flag):
    """It would ignore that switch."""
    ours, old = assets.shim_library(), tmp_path / "old.so"
    old.write_bytes(ours.read_bytes().replace(b"SHIM_FAST", b"SHIM_LATE"))
    status, printed = check("--baseline-shim", ours, flag, old)
    assert (status, f"{flag} {old}: no libshim.so, or older than SHIM_FAST" in printed) == (2, True)


def test_any_study_is_gated_between_shims_and_against_a_stored_run(tmp_path, check):
    flags = ["--bits", "2048", "--seconds", "0.0002", "--rounds", "1"]
    copy = shutil.copy(assets.shim_library(), tmp_path)
    status, printed = check("--baseline-shim", copy, "--study", "inverse", *flags)
    assert status == 3, printed
    between = {(c["config"], c["case"]) for c in verdict_of(tmp_path)["comparisons"]}
    assert catalogue.load(tmp_path / "out").summary.headline == verdict_of(tmp_path)["headline"]
    assert between
    assert "stock" not in dict(between)

    (tmp_path / "out").rename(tmp_path / "first")
    stored = comparisons.side_of(store.load(tmp_path / "first"), "baseline")
    store.save(stored, store.claim(tmp_path / "old", "inverse"))
    status, printed = check("--baseline-run", tmp_path / "old", "--rounds", 1)
    assert status == 3, printed
    assert between == {(c["config"], c["case"]) for c in verdict_of(tmp_path)["comparisons"]}
    assert "check" in catalogue.load(tmp_path / "out").summary.figures
