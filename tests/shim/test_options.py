"""The variables, the report, and what the binary exports and needs."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from shim_support import SHIM, WIDEST, clean_env, run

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


def test_readable_report():
    result = run(*VERSION, addsub=WIDEST, env={"SHIM_REPORT": "stderr"})
    assert "reach internal" in result.stderr
    assert f"kernel {WIDEST}" in result.stderr
    assert "libshim" not in result.stdout


def test_unwritable_report_is_refused_before_any_work(tmp_path):
    result = run(*VERSION, env={"SHIM_REPORT": str(tmp_path / "no" / "file")}, status=2)
    assert "SHIM_REPORT" in result.stderr
    assert result.stdout == ""


def test_report_appends_and_survives_a_change_of_directory(tmp_path):
    env = clean_env() | {"LD_PRELOAD": str(SHIM), "SHIM_REPORT": "log"}
    script = "import ctypes, os; ctypes.CDLL('libcrypto.so.3'); os.chdir('/')"
    for _ in range(2):
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, check=True)
    assert [json.loads(line)["schema"] for line in (tmp_path / "log").open()] == [1, 1]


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
