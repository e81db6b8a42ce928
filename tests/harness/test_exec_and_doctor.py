import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness_support import (
    ROOT,
    SHIMBENCH,
    compile_c,
    environment,
    lto_stand_in,
    script,
    shimbench,
    unwrapped,
)

from shimbench import cli
from shimbench.system import assets, configs, openssl, reporting
from shimbench.system.shared_folder import SharedFolder


def test_exec_sets_the_switches(tmp_path):
    log = tmp_path / "report"
    flags = ["--blinding", "OFF", "--addsub", "scalar", "--report", log, "--modexp", "--inverse"]
    assert shimbench("exec", *flags, "--", "openssl", "version", "-a").returncode == 0
    report = json.loads(log.read_text())
    modes = [report[switch]["mode"] for switch in ("blinding", "addsub", "inverse", "modexp")]
    assert modes == ["off", "scalar", "on", "auto"]


def test_exec_is_fast_with_one_flag_and_takes_another_shim(tmp_path):
    other = shutil.copy(assets.shim_library(), tmp_path)
    flags = ["--fast", "--inverse", "scalar", "--shim", other, "--report", tmp_path / "log"]
    body = "echo $LD_PRELOAD; openssl version"
    result = shimbench("exec", *flags, "sh", "-c", body, LD_PRELOAD=str(assets.shim_library()))
    assert (result.stdout.splitlines()[0], result.stderr) == (str(other), "")
    report = json.loads((tmp_path / "log").read_text())
    assert (report["modexp"]["mode"], report["inverse"]["kernel"]) == ("auto", "scalar")


def test_exec_lets_a_sanitizer_come_first(tmp_path):
    source = "void *BN_new(void); int main(void) { return !BN_new(); }"
    checked = compile_c(tmp_path / "p", source, "-fsanitize=address", "-lcrypto")
    runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
    if not Path(runtime).is_absolute():
        pytest.skip("the compiler has no libasan.so")
    result = shimbench("exec", checked, LD_PRELOAD=runtime, ASAN_OPTIONS="detect_leaks=0")
    assert (result.returncode, result.stderr) == (0, "")


LOAD = "import ctypes, os; ctypes.CDLL('libcrypto.so.3'); "


@pytest.mark.parametrize(
    ("report", "command", "status", "line"),
    [
        ("log", ["sh", "-c", "exit 7"], 7, "no report: no libcrypto was seen"),
        ("stderr", ["true"], 0, "no report: no libcrypto was seen"),
        ("stderr", [sys.executable, "-c", LOAD + "os.abort()"], -6, "has not exited normally"),
        ("stderr", [sys.executable, "-c", LOAD + "os.close(2)"], 0, "could not write"),
        (
            "log",
            [
                "sh",
                "-c",
                f"openssl version; \"$0\" -c \"{LOAD}os.execv('/bin/true', ['true'])\"",
                sys.executable,
            ],
            0,
            "1 of 2",
        ),
        ("log", ["no-such-program"], 2, "cannot run"),
    ],
)
def test_exec_says_once_why_there_is_no_report(tmp_path, report, command, status, line):
    (scratch := tmp_path / "scratch").mkdir()
    result = shimbench("exec", "--report", report, *command, cwd=tmp_path, TMPDIR=str(scratch))
    _, only = unwrapped(result.stderr).split("shimbench: ")
    assert result.stderr.startswith("shimbench: ")
    assert line in only
    assert len(result.stderr.splitlines()) == 1
    assert result.returncode == status
    assert list(scratch.iterdir()) == []


def test_exec_runs_a_command_whose_report_is_unwritable(tmp_path):
    result = shimbench("exec", "--report", "no/folder", "openssl", "version", cwd=tmp_path)
    assert (result.returncode, result.stdout.split()[0]) == (0, "OpenSSL")
    assert "Name a writable file" in result.stderr


def test_exec_with_a_report_still_becomes_the_command(tmp_path):
    body = "echo $PPID; cat /proc/$$/task/$$/children; cd /; openssl version >/dev/null"
    result = shimbench("exec", "--report", "log", "sh", "-c", body, cwd=tmp_path)
    parent, *children = result.stdout.split()
    assert (int(parent), result.stderr) == (os.getpid(), "")
    assert len(children) <= 1  # cat
    assert json.loads((tmp_path / "log").read_text())["schema"] == 1


def test_a_watch_sums_the_counts_of_new_lines_alone(tmp_path):
    env = configs.preload({"PATH": os.defpath, "SHIM_FAST": "on"}, assets.shim_library())
    log, make_key = tmp_path / "log", "openssl genrsa 1024 >/dev/null; "
    log.write_text("an earlier line\n")
    with SharedFolder() as folder:
        watch = reporting.Watch(log, folder)
        assert watch.total() == reporting.NO_LIBCRYPTO
        subprocess.run(["sh", "-c", 2 * make_key], env=env | watch.env, check=True)
        total = watch.total()
    first, second = (json.loads(line)["addsub"] for line in log.read_text().splitlines()[1:])
    summed = {name: first[name] + second[name] for name in ("calls", "word_calls")}
    assert total["addsub"] == first | summed


@pytest.mark.parametrize(("body", "status"), [("exit 7", 7), ("kill -PIPE $$", -signal.SIGPIPE)])
def test_exec_passes_the_status_on(body, status):
    assert shimbench("exec", "--", "sh", "-c", body).returncode == status


def test_exec_changes_nothing_but_the_preload():
    env = {"PATH": os.defpath, "PYTHONPATH": environment()["PYTHONPATH"], "LD_PRELOAD": "libm.so.6"}
    lines = subprocess.check_output([*SHIMBENCH, "exec", "env"], env=env, text=True).splitlines()
    seen = dict(line.split("=", 1) for line in lines)
    assert seen.pop("LD_PRELOAD").split()[:-1] == [env.pop("LD_PRELOAD")]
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
        (["--inverse", "avx3", "--", "true"], "use one of on, off, avx2, scalar"),
        (["--shim", "absent.so", "--", "true"], "--shim absent.so: no such file"),
        (["--", "no-such-program"], "cannot run 'no-such-program'"),
    ],
)
def test_exec_refuses_bad_usage(argv, message):
    result = shimbench("exec", *argv)
    assert result.returncode == 2
    assert message in result.stderr


@pytest.mark.parametrize("argv", [["doctor"], ["exec", "--fast", "true"]])
def test_a_shim_from_before_shim_fast_is_refused(tmp_path, argv):
    (old := tmp_path / "libshim.so").write_bytes(b"SHIM_BLINDING\0SHIM_ADDSUB\0")
    result = shimbench(argv[0], "--shim", old, *argv[1:])
    assert result.returncode == 2
    assert "older than SHIM_FAST" in result.stderr


def test_doctor_finds_full_reach(capsys):
    assert cli.main(["doctor"]) == 0
    output = capsys.readouterr().out
    assert str(openssl.locate().libcrypto) in output
    assert "full: " in output
    assert "seen to start and to stop" in output
    target = configs.Target(openssl.locate(), assets.shim_library())
    for kernel in itertools.chain(*target.listed_kernels.values()):
        assert kernel["name"] in output
        assert kernel["runs"] or kernel["why_not"] in output


def test_doctor_says_why_no_kernel_is_taken_in_another_shim(tmp_path, monkeypatch, capsys):
    other = shutil.copy(assets.shim_library(), tmp_path)
    monkeypatch.setenv("OPENSSL_ia32cap", ":0")  # hides AVX2 and all that came later
    assert cli.main(["doctor", "--shim", other]) == 0
    output = capsys.readouterr().out
    assert other in output
    assert "add/sub    scalar by default" in output
    assert "masked by OPENSSL_ia32cap=:0" in output
    assert "modexp     SHIM_FAST takes no kernel, because" in output


def test_doctor_accepts_an_lto_build(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("LD_LIBRARY_PATH", lto_stand_in(tmp_path))
    assert cli.main(["doctor"]) == 0
    assert "link-time optimisation has merged its word loops" in capsys.readouterr().out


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
