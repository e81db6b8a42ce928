import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness_support import ROOT, SHIMBENCH, compile_c, environment, script, shimbench

from shimbench import assets, cli, openssl


def test_exec_sets_the_switches(tmp_path):
    log = tmp_path / "report"
    flags = ["--blinding", "OFF", "--addsub", "scalar", "--report", log, "--modexp", "--inverse"]
    assert shimbench("exec", *flags, "--", "openssl", "version", "-a").returncode == 0
    report = json.loads(log.read_text())
    modes = [report[switch]["mode"] for switch in ("blinding", "addsub", "inverse", "modexp")]
    assert modes == ["off", "scalar", "on", "auto"]


@pytest.mark.parametrize(("body", "status"), [("exit 7", 7), ("kill -PIPE $$", -signal.SIGPIPE)])
def test_exec_passes_the_status_on(body, status):
    assert shimbench("exec", "--", "sh", "-c", body).returncode == status


def test_exec_changes_nothing_but_the_preload():
    env = {"PATH": os.defpath, "PYTHONPATH": environment()["PYTHONPATH"], "LD_PRELOAD": "libm.so.6"}
    lines = subprocess.check_output([*SHIMBENCH, "exec", "env"], env=env, text=True).splitlines()
    seen = dict(line.split("=", 1) for line in lines)
    assert seen.pop("LD_PRELOAD").split()[1:] == [env.pop("LD_PRELOAD")]
    seen.pop("LD_LIBRARY_PATH", None)  # only where the checkout's path has a space
    assert seen == env


def test_exec_works_from_a_path_with_spaces(tmp_path):
    package = shutil.copytree(ROOT / "scripts" / "shimbench", tmp_path / "a b" / "shimbench")
    (package / "native").mkdir()
    shutil.copy(assets.shim_library(), package / "native")
    command = ("exec", "--report", "stderr", "--", "openssl", "version")
    assert "reach internal" in shimbench(*command, PYTHONPATH=str(package.parent)).stderr


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["--"], "name a command"),
        (["--blinding", "of", "--", "true"], "invalid choice"),
        (["--", "no-such-program"], "cannot run 'no-such-program'"),
    ],
)
def test_exec_refuses_bad_usage(argv, message):
    result = shimbench("exec", *argv)
    assert result.returncode == 2
    assert message in result.stderr


def test_doctor_finds_full_reach(capsys):
    assert cli.main(["doctor"]) == 0
    output = capsys.readouterr().out
    assert str(openssl.locate().libcrypto) in output
    assert "full: " in output
    assert "seen to start and to stop" in output


def test_doctor_names_a_partial_reach(tmp_path, monkeypatch, capsys):
    image = Path(openssl.locate().libcrypto).read_bytes().replace(b" -DNDEBUG", b" -flto=16")
    (tmp_path / "libcrypto.so.3").write_bytes(image)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    assert cli.main(["doctor"]) == 1
    assert "link-time optimisation. Use another build" in capsys.readouterr().out


def test_doctor_catches_a_switch_that_does_nothing(tmp_path, capsys):
    wrapper = script(
        tmp_path / "openssl", f'unset SHIM_BLINDING; exec {shutil.which("openssl")} "$@"'
    )
    assert cli.main(["doctor", "--openssl", str(wrapper)]) == 1
    assert "blinding is off, yet 1 of 1" in capsys.readouterr().out


def test_doctor_reports_a_static_program(tmp_path, capsys):
    source = '#include <stdio.h>\nint main(void) { puts("OpenSSL 3.0.0 1 Jan 2022"); }'
    assert cli.main(["doctor", "--openssl", str(compile_c(tmp_path / "o", source, "-static"))]) == 1
    assert "shim not loaded" in capsys.readouterr().out
