"""Short real runs. They check what is stored and drawn, never how fast anything was."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness_support import ROOT, SHIMBENCH, compile_c, environment, script, shimbench, unwrapped

from shimbench import cli
from shimbench.commands import run as run_command
from shimbench.data import config_names, store
from shimbench.measure.session import Round
from shimbench.present.four import LIBCRYPTOS
from shimbench.report import reports
from shimbench.studies.speed import STUDY as SPEED
from shimbench.studies.speed.rsa import sizes_in_round
from shimbench.system import assets, configs, openssl

QUICK_ADDSUB = ["run", "addsub", "--bits", "256", "--seconds", "0.0002"]


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(run_command.draw, "save", lambda *args: [])


def fake_shim(directory, report):
    """A library that switches nothing, and reports `report` if that is given."""
    scalar = {"fast": "off", "kernels": {"addsub": [{"name": "scalar", "runs": True}]}}
    source = f"""
        #include <stdio.h>
        #include <stdlib.h>
        const char known[] = "SHIM_FAST";
        __attribute__((destructor)) static void report(void) {{
            FILE *file = fopen(getenv("SHIM_REPORT") ?: "/dev/null", "a");
            fputs({json.dumps(json.dumps(report | scalar) if report else "")}, file);
            fclose(file);
        }}"""
    return compile_c(directory / "libfake.so", source, "-shared", "-fPIC")


def test_speed_runs_through_to_a_figure(tmp_path):
    flags = ["--bits", "512", "--rounds", "2", "--seconds", "1"]
    result = shimbench("run", *flags, cwd=tmp_path, SHIM_BLINDING="typo")
    assert result.returncode == 0, result.stderr
    (directory,) = (tmp_path / "runs").iterdir()
    assert "RSA-512 signing, blinding off against on" in result.stdout
    assert ("speed against stock" in result.stdout, len(result.stdout.splitlines()) <= 24) == (
        False,
        True,
    )
    assert f"All tables: shimbench report runs/{directory.name}\n" in result.stdout
    assert (directory / "speed.png").read_bytes().startswith(b"\x89PNG")
    assert "RSA-512 sign" in (directory / "speed.svg").read_text()
    assert "blinding-effect" in (directory / "summary.csv").read_text()
    assert not (directory / "resume.json").exists()

    run = store.load(directory)
    assert run.finished
    assert {len(run.samples[name, "rsa512 sign", "rate"]) for name in run.configs} == {2}
    proofs = {proof.config: proof for proof in run.proofs}
    assert len(proofs) == 8
    assert {p.libcrypto.sha256 for p in run.proofs} == {assets.sha256(openssl.locate().libcrypto)}
    assert proofs[config_names.STOCK].report is None
    assert proofs[config_names.ON].report["blinding"]["blinded_ops"] > 0
    assert proofs[config_names.OFF].report["blinding"]["blinded_ops"] == 0
    assert proofs[config_names.FAST].report["fast"] == "on"
    assert "SHIM_FAST" in (directory / "speed-all.svg").read_text()
    assert str(ROOT) not in (directory / "run.json").read_text()


def test_tables_come_before_the_answer_if_they_are_asked_for(tmp_path, capsys, no_figures):
    assert cli.main([*QUICK_ADDSUB, "--rounds", "1", "--tables", "--out", str(tmp_path)]) == 0
    printed, report = unwrapped(capsys.readouterr().out), reports.load(tmp_path)
    places = [printed.index(table.title) for table in report.summary.tables]
    assert max(places) < printed.index(report.summary.headline)
    assert "--tables" not in report.run.command


def test_speed_proves_the_kernel_that_shim_fast_takes_here(tmp_path):
    flags = ["--bits", "2048", "--rounds", "1", "--seconds", "1", "--out", tmp_path / "run"]
    result = shimbench("run", *flags, "--brief")
    assert result.returncode == 0, result.stderr
    kernel = configs.Target(openssl.locate(), assets.shim_library()).fast_kernel("modexp")
    assert f"(exponentiation: {kernel or LIBCRYPTOS})" in result.stdout
    proofs = store.load(tmp_path / "run").proofs
    served = {proof.config for proof in proofs if proof.report and proof.report["modexp"]["calls"]}
    assert served == ({config_names.FAST} if kernel else set())


@pytest.mark.parametrize("version", ["OpenSSL 3.0.0", "OpenSSL 3.6.0"])
def test_the_default_plan_fits_its_time_and_favours_rsa_2048(version):
    class Target(configs.Target):
        kernels = ("avx2",)

    target = Target(openssl.OpenSSL(Path("openssl"), version, (), Path("lib")), Path("shim"))
    plan = SPEED.plan(run_command.parse([]), target)
    slots = [bits for index in range(plan.rounds) for bits in sizes_in_round(plan.settings, index)]
    seconds = len(slots) * len(plan.settings["operations"]) * plan.settings["seconds"]
    assert seconds <= plan.time_limit <= 300 - 3 * run_command.SHORT_RUN_SECONDS
    assert slots.count(2048) > 2 * slots.count(1024) == 2 * slots.count(4096) >= 6
    assert plan.configs[-2].label == "blinding off, add/sub avx2 (no AVX-512)"


@pytest.mark.skipif(not shutil.which("hyperfine"), reason="hyperfine is not installed")
def test_first_use_and_a_companion_run(tmp_path, no_figures):
    flags = ["--bits", "1024", "--rounds", "1", "--out", str(tmp_path), "--also", "addsub"]
    assert cli.main(["run", "first-use", *flags]) == 0
    run = store.load(tmp_path)
    assert len(run.samples[config_names.OFF, "rsa1024 process", "wall_time"][0]) == 5
    assert "<scratch>/rsa1024.pem" in run.commands[config_names.OFF][0]

    report = reports.load(tmp_path / "addsub")
    assert len(report.run.cases("time")) == 18
    images = run_command.draw.images(report.summary.figures[""], report.context, "light", ["svg"])
    assert b"shim, auto" in images["svg"]


def test_a_missing_peer_is_named_and_left_out(tmp_path, monkeypatch, no_figures):
    (tmp_path / "libgmp.so.10").write_text("not a library")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    # The library's own directory is searched first, and on Debian that has the real GMP.
    shutil.copy(openssl.locate().libcrypto, tmp_path)
    assert cli.main([*QUICK_ADDSUB, "--rounds", "2", "--out", str(tmp_path / "out")]) == 0
    summary = reports.load(tmp_path / "out").summary
    assert any(note.startswith("Skipped GMP") for note in summary.notes)
    assert "gmp" not in {estimate.subject for estimate in summary.estimates}


def test_the_probe_catches_a_wrong_sum(tmp_path):
    wrong = compile_c(tmp_path / "wrong.so", "int BN_add(void) { return 1; }", "-shared", "-fPIC")
    result = subprocess.run(
        [assets.probe("addsub"), "1"],
        input="0 0 BN_add 256\n",
        env={"LD_PRELOAD": str(wrong)},
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stderr) == (1, "probe: libcrypto gave a wrong result\n")


@pytest.mark.parametrize(
    ("report", "message"),
    [
        (None, "shim not loaded"),
        ({"libcrypto": {"reach": "external"}}, "Pass --allow-partial"),
        ({"libcrypto": {"reach": "internal"}, "addsub": {"calls": 0}}, "did not take effect"),
    ],
)
def test_an_unproven_run_is_refused_and_not_stored(tmp_path, capsys, report, message):
    flags = ["--shim", str(fake_shim(tmp_path, report)), "--out", str(tmp_path / "out")]
    assert cli.main([*QUICK_ADDSUB, *flags]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_allow_partial_labels_the_run(tmp_path, capsys, monkeypatch, no_figures):
    report = {"libcrypto": {"reach": "external"}, "addsub": {"kernel": "scalar", "calls": 1}}
    flags = ["--shim", str(fake_shim(tmp_path, report)), "--out", str(tmp_path / "out")]
    assert cli.main([*QUICK_ADDSUB, *flags, "--rounds", "1", "--allow-partial"]) == 0
    assert "partial reach (--allow-partial)" in unwrapped(capsys.readouterr().out)
    assert store.load(tmp_path / "out").reach == "external"


def test_a_probe_that_dies_is_reported(tmp_path, capsys, monkeypatch):
    script(tmp_path / "addsub", "echo no memory >&2; exit 1")
    monkeypatch.setenv("SHIMBENCH_PROBES", str(tmp_path))
    assert cli.main([*QUICK_ADDSUB, "--out", str(tmp_path / "out")]) == 1
    assert "status 1\n  no memory" in capsys.readouterr().err


def test_an_interrupt_keeps_rounds_ends_children_and_resumes(
    tmp_path, capsys, monkeypatch, no_figures
):
    out = tmp_path / "out"
    # This probe is the real one until a round is stored, and then hangs for good.
    script(
        tmp_path / "addsub",
        f"if grep -qs '\"rounds\": 1,' {out}/run.json; then\n"
        f"  echo $$ >>{tmp_path}/pids; exec sleep 600\nfi\n"
        f'exec "{assets.probe("addsub")}" "$@"',
    )
    command = [*SHIMBENCH, *QUICK_ADDSUB, "--rounds", "3", "--out", str(out), "--also", "startup"]
    with subprocess.Popen(
        command,
        env=environment(SHIMBENCH_PROBES=str(tmp_path)),
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # `&` ignores it
    ) as process:
        while not (tmp_path / "pids").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        error = process.communicate()[1]
    assert process.returncode == 130, error
    assert f"--resume {out}" in error
    for pid in (tmp_path / "pids").read_text().split():
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)
    before = store.load(out)
    assert (before.rounds, before.finished) == (1, False)

    with monkeypatch.context() as changed:
        changed.setenv("OPENSSL_CONF", os.devnull)
        assert cli.main(["run", "--resume", str(out)]) == 2
        assert "changed since then: the environment" in capsys.readouterr().err
    assert cli.main(["run", "--resume", str(out)]) == 0
    after = store.load(out)
    assert (after.rounds, after.finished, after.seed) == (3, True, before.seed)
    assert all(after.samples[key][0] == rounds[0] for key, rounds in before.samples.items())
    assert store.load(out / "startup").finished


def test_rounds_are_added_to_a_finished_run(tmp_path, capsys, no_figures):
    out, shim = tmp_path / "out", shutil.copy(assets.shim_library(), tmp_path)
    assert cli.main([*QUICK_ADDSUB, "--rounds", "2", "--shim", shim, "--out", str(out)]) == 0
    before, resume = store.load(out), ["run", "--resume", str(out)]
    for flags, mend in [
        ([], "give a larger total"),
        (["--rounds", "2"], "are totals"),
        (["--rounds", "4"], "give its --shim"),
        (["--rounds", "4", "--shim", shim, "--bits", "512"], "changed since then: the settings"),
    ]:
        assert cli.main([*resume, *flags]) == 2
        assert mend in capsys.readouterr().err
        assert store.load(out) == before
    assert cli.main([*resume, "--rounds", "4", "--shim", shim]) == 0
    after = store.load(out)
    assert (after.rounds, after.finished) == (4, True)
    assert all(old.items() < after.samples[key].items() for key, old in before.samples.items())


def test_resuming_a_finished_run_finishes_its_companion(tmp_path, capsys, monkeypatch, no_figures):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("shimbench.studies.startup.Startup.measure", interrupt)
        flags = ["--rounds", "1", "--also", "startup", "--out", str(tmp_path)]
        assert cli.main([*QUICK_ADDSUB, *flags]) == 130
    assert capsys.readouterr().err.endswith(f"--resume {tmp_path}\n")
    assert cli.main(["run", "--resume", str(tmp_path)]) == 0
    assert store.load(tmp_path / "startup").finished
    assert not list(tmp_path.rglob("resume.json"))


def test_a_failed_first_save_names_its_file_and_blocks_nothing(
    tmp_path, capsys, monkeypatch, no_figures
):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.chdir(tmp_path)
    command = [*QUICK_ADDSUB, "--rounds", "1"]
    with monkeypatch.context() as full:
        full.setattr(os, "fsync", disk_full)
        assert cli.main(command) == cli.main([*command, "--out", "out"]) == 2
    assert "out/run.json: No space left" in capsys.readouterr().err
    assert not any((tmp_path / "runs").iterdir())
    assert cli.main([*command, "--out", "out"]) == 0


def test_a_run_ends_before_it_outgrows_what_can_be_loaded(tmp_path, monkeypatch, no_figures):
    monkeypatch.setattr(store, "has_room", lambda rounds, size: rounds < 2)
    assert cli.main([*QUICK_ADDSUB, "--rounds", "9", "--out", str(tmp_path)]) == 0
    assert store.load(tmp_path).rounds == 2
    assert cli.main([*QUICK_ADDSUB, "--rounds", "100001"]) == 2


def test_a_rounds_order_depends_on_seed_and_number_alone():
    orders = [Round.of(*pair).shuffled(range(20)) for pair in [(1, 2), (1, 2), (1, 3), (2, 2)]]
    assert orders[0] == orders[1]
    assert orders[0] not in orders[2:]


def test_help_and_list_load_no_heavy_library():
    code = (
        "import contextlib, sys; from shimbench import cli; cli.main(['run', '--list'])\n"
        "with contextlib.suppress(SystemExit): cli.main(['--help'])\n"
        "sys.exit(' '.join({'numpy', 'scipy', 'matplotlib'} & set(sys.modules)) or 0)"
    )
    result = subprocess.run(
        [sys.executable, "-c", code], env=environment(), capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert "first-use" in result.stdout
    assert "report" in result.stdout
