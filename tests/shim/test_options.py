"""The variables, the report, and what the binary exports and needs."""

import json
import os
import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from shim_support import SHIM, WIDEST, clean_env, compile_c, run

from shimbench import __version__

VERSION = ("openssl", "version")


@pytest.mark.parametrize(
    ("switch", "spelling", "meaning"),
    [
        ("blinding", " OFF\t", "off"),
        ("blinding", "1", "on"),
        ("blinding", "No", "off"),
        ("blinding", "  ", "app"),
        ("addsub", "on", "auto"),
        ("addsub", "TRUE", "auto"),
        ("addsub", "false", "off"),
        ("addsub", "", "auto"),
        ("addsub", "Scalar ", "scalar"),
    ],
)
def test_spellings(switch, spelling, meaning):
    assert run(*VERSION, **{switch: spelling}).report[switch]["mode"] == meaning


@pytest.mark.parametrize("value", ["of", "avx-512", "on off", "a\nb", "x" * 5000])
@pytest.mark.parametrize("switch", ["blinding", "addsub"])
def test_bad_value_ends_the_process_with_one_line(switch, value):
    result = run(*VERSION, status=2, **{switch: value})
    (line,) = result.stderr.splitlines()
    assert f"SHIM_{switch.upper()}=" in line
    assert "use one of" in line
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("SHIM_BLINDNG", "SHIM_BLINDING"),
        ("SHIM_BILNDNG", "SHIM_BLINDING"),
        ("IM_BLINDING", "SHIM_BLINDING"),
        ("MY_SHIM_INVERSE", "SHIM_INVERSE"),
        ("HSMI_BLINDING", "SHIM_BLINDING"),
        ("SHIM_MOD_EXP", "SHIM_MODEXP"),
        ("SHIM_FATS", "SHIM_FAST"),
        ("shim_addsub", "SHIM_ADDSUB"),
        ("SHIM_REPORTS", "SHIM_REPORT"),
    ],
)
def test_a_near_miss_gets_one_warning(name, meant):
    (line,) = run(*VERSION, env={name: "off"}).stderr.splitlines()
    assert line.startswith(f"libshim: warning: {name} is not")
    assert line.endswith(f"did you mean {meant}?")


def test_other_softwares_variables_get_none():
    names = ("SHIM_DEBUG", "SHIM_PATH", "SHIM_MODE", "SHIM_EXPORT", "SHIM_", "SHIM_" + "X" * 999)
    assert run(*VERSION, env=dict.fromkeys(names, "1")).stderr == ""


def test_defaults_are_silent():
    result = run(*VERSION, report=False)
    assert (result.stdout, result.stderr) == (run(*VERSION, shim=None).stdout, "")


def test_nothing_happens_without_libcrypto():
    result = run("true", blinding="off", addsub="typo")
    assert (result.stdout, result.stderr, result.reports) == ("", "", [])


@pytest.mark.parametrize("name", ["stderr", "-", " - "])
def test_readable_report(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    result = run(*VERSION, addsub=WIDEST, env={"SHIM_REPORT": name})
    assert re.match(rf"libshim: version {__version__} in openssl, at 20\S+Z\n", result.stderr)
    assert "reach internal" in result.stderr
    assert f"kernel {WIDEST}" in result.stderr
    assert "libshim" not in result.stdout
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["no/file", ".", "fifo"])
def test_an_unwritable_report_warns_and_the_program_runs(tmp_path, name):
    os.mkfifo(tmp_path / "fifo")  # which no one reads
    result = run(*VERSION, env={"SHIM_REPORT": str(tmp_path / name)})
    (warning,) = result.stderr.splitlines()
    assert warning.startswith("libshim: warning: SHIM_REPORT=")
    assert result.stdout == run(*VERSION, shim=None).stdout


@pytest.mark.parametrize("steps", ["load(); os.chdir('/proc')", "os.chdir('/proc'); load()"])
def test_a_relative_report_is_appended_where_the_process_started(tmp_path, steps):
    env = clean_env() | {"LD_PRELOAD": str(SHIM), "SHIM_REPORT": "log"}
    script = f"import ctypes, os; load = lambda: ctypes.CDLL('libcrypto.so.3'); {steps}"
    for _ in range(2):
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, check=True)
    assert [json.loads(line)["schema"] for line in (tmp_path / "log").open()] == [1, 1]


@pytest.mark.parametrize("seconds", [0, 951_868_799, 1_798_761_599, 1_835_395_200, 4_107_542_400])
def test_a_line_names_the_program_the_time_and_the_version(tmp_path, seconds):
    (tmp_path / "clock.c").write_text(f"long time(long *t) {{ (void)t; return {seconds}; }}")
    clock = compile_c(tmp_path / "clock.so", tmp_path / "clock.c", flags=["-shared"], libs=())
    line = run(*VERSION, shim=f"{clock} {SHIM}", env={"TZ": "XXX-9"}).report
    assert datetime.fromisoformat(line["time"]) == datetime.fromtimestamp(seconds, UTC)
    assert (line["program"], line["version"], line["written_at"]) == (
        "openssl",
        __version__,
        "exit",
    )


def test_report_quotes_the_library_path(tmp_path):
    folder = tmp_path / 'é "\\\t'
    folder.mkdir()
    copy = shutil.copy(run(*VERSION).report["libcrypto"]["path"], folder / "libcrypto.so.3")
    report = run(*VERSION, env={"LD_LIBRARY_PATH": str(folder)}).report
    assert report["libcrypto"]["path"] == str(copy)


@pytest.mark.parametrize("name", [b"\xff", b"\xe0\x80\x80", b"\xed\xa0\x80", b"\xf4\x90\x80\x80"])
def test_report_is_json_when_the_path_is_not_utf8(tmp_path, name):
    folder = tmp_path / os.fsdecode(name)
    folder.mkdir()
    shutil.copy(run(*VERSION).report["libcrypto"]["path"], folder / "libcrypto.so.3")
    report = run(*VERSION, env={"LD_LIBRARY_PATH": str(folder)}).report
    assert report["libcrypto"]["path"] == f"{tmp_path}/{name.decode('latin-1')}/libcrypto.so.3"


def test_exports_only_the_hooks_and_needs_only_libc():
    symbols = run("nm", "-D", "--defined-only", "--format=just-symbols", SHIM, shim=None).stdout
    hooks = {"BN_add", "BN_sub", "BN_uadd", "BN_usub", "RSA_blinding_on", "RSA_blinding_off"}
    assert set(symbols.split()) == hooks | {"__gmon_start__"}
    headers = run("objdump", "-p", SHIM, shim=None).stdout.splitlines()
    needed = {line.split()[1] for line in headers if "NEEDED" in line}
    assert "libc.so.6" in needed
    assert needed <= {"libc.so.6", "libdl.so.2", "ld-linux-x86-64.so.2"}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a set-group-ID program")
def test_privileged_process_ignores_the_variables(tmp_path, program, rsa_key):
    linked = program(
        "rsa_ops.c", libs=("-Wl,--no-as-needed", SHIM, f"-Wl,-rpath,{SHIM.parent}", "-lcrypto")
    )
    privileged = shutil.copy(linked, tmp_path / "privileged")
    os.chown(privileged, 0, 65534)
    privileged.chmod(0o2755)
    if os.statvfs(tmp_path).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    plain = run(linked, rsa_key(), 1, shim=None, blinding="off")
    assert json.loads(plain.stdout)["draws"] == 0
    result = run(privileged, rsa_key(), 1, shim=None, blinding="off")
    assert json.loads(result.stdout)["draws"] > 0
    assert (result.stderr, result.reports) == ("", [])
