"""Finding an OpenSSL, and surviving one that misbehaves."""

import os
import shutil
import signal
import subprocess

import pytest
from harness_support import compile_c, script

from shimbench import cli
from shimbench.errors import InputError, MeasurementError
from shimbench.system import children, openssl, openssl_speed, speed_cases

CPU = max(os.sched_getaffinity(0))


SIGN, VERIFY = "echo +DTP:2048:private:rsa:9;", "echo +DTP:2048:public:rsa:9;"


def timed(tmp_path, body, seconds=60):
    program = script(tmp_path / "openssl", body)
    cases = speed_cases.rsa(2048, ["sign", "verify"])
    job = openssl_speed.Job([str(program)], children.base_environment(), "rsa2048", cases, "mine")
    openssl_speed.run_together([job], CPU, seconds)
    return job


def test_a_child_is_ended_once_its_rsa_phases_are_in(tmp_path):
    job = timed(
        tmp_path,
        f"echo $$ >{tmp_path}/pid; {SIGN} echo +R1:100:2048:0.50; {VERIFY}"
        "printf +R2:90 >&2; sleep 0.1; echo 0:2048:0.25 >&2; exec sleep 600",
    )
    assert {case.name: (phase.count, phase.reported) for case, phase in job.phases.items()} == {
        "rsa2048 sign": (100, 0.5),
        "rsa2048 verify": (900, 0.25),
    }
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("echo out of entropy >&2; exit 7", "status 7\n  out of entropy"),
        ("echo +R1:5:2048:1.00", "no result for rsa2048 verify"),
        ("echo +R1:0:2048:1.00", "failed in rsa2048 sign, with 0 operations"),
        ("echo +R1:-1:2048:0.29", "failed in rsa2048 sign, with -1 operations"),
        ("echo +R1:5:2048:nan", "failed in rsa2048 sign, with 5 operations in nan s"),
        ("echo +R1:5:2048:soon", "cannot read"),
    ],
)
def test_a_failing_speed_gets_a_clear_error(tmp_path, body, message):
    with pytest.raises(MeasurementError, match=message) as raised:
        timed(tmp_path, body.replace("echo +R1", f"{SIGN} echo +R1"))
    assert raised.value.config == "mine"


def test_a_hung_child_gets_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setattr(openssl_speed, "GRACE_SECONDS", 0)
    with pytest.raises(MeasurementError, match="hung"):
        timed(tmp_path, "exec sleep 600", 0.1)
    with pytest.raises(MeasurementError, match="hung"):
        children.run(["sleep", "600"], children.base_environment(), timeout=0.1)


def test_an_interrupt_while_a_child_starts_does_not_orphan_it(monkeypatch):
    started = []

    class Interrupted(subprocess.Popen):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
            started.append(self)
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(subprocess, "Popen", Interrupted)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            children.run(["sleep", "60"], children.base_environment())
    finally:
        signal.signal(signal.SIGINT, previous)
    assert started[0].returncode == -signal.SIGKILL


def test_children_are_pinned_and_get_only_listed_variables(monkeypatch):
    monkeypatch.setenv("SHIM_BLINDING", "off")
    monkeypatch.setenv("OPENSSL_ia32cap", ":~0")
    before = os.sched_getaffinity(0)
    command = ["sh", "-c", "env; grep Cpus_allowed_list /proc/self/status"]
    output = children.run(command, children.base_environment(), cpu=CPU).stdout
    assert "OPENSSL_ia32cap=:~0" in output
    assert "SHIM_BLINDING" not in output
    assert output.split()[-1] == str(CPU)
    assert os.sched_getaffinity(0) == before


def test_a_build_tree_gets_its_own_library(tmp_path):
    system = openssl.locate()
    (tmp_path / "apps").mkdir()
    shutil.copy(system.program, tmp_path / "apps")
    with pytest.raises(InputError, match="both load"):
        openssl.require_distinct([system, openssl.locate(tmp_path)])

    shutil.copy(system.libcrypto, tmp_path)
    tree = openssl.locate(tmp_path)
    assert tree.libcrypto == tmp_path.resolve() / system.libcrypto.name
    openssl.require_distinct([system, tree])


def test_a_program_with_another_versions_library_is_refused(tmp_path):
    program = script(tmp_path / "openssl", "echo 'OpenSSL 3.5.7 1 Jan (Library: OpenSSL 3.0.1 x)'")
    with pytest.raises(InputError, match="program/library mismatch"):
        openssl.locate(program)


def test_a_library_that_the_shim_refuses_is_named(tmp_path, capsys):
    body = f'[ -z "$SHIM_ADDSUB" ] && exec "{openssl.locate().program}" "$@"; echo why >&2; exit 2'
    assert cli.main(["run", "--openssl", str(script(tmp_path / "openssl", body))]) == 2
    error = capsys.readouterr().err
    assert "the shim cannot work in OpenSSL" in error
    assert error.endswith("  why\n")


@pytest.mark.parametrize(("mode", "cause"), [(0o755, "static"), (0o4755, "setuid")])
def test_an_openssl_that_cannot_be_preloaded_is_refused(tmp_path, capsys, mode, cause):
    source = 'int puts(const char *); int main(void) { puts("OpenSSL 3.0.0"); }'
    program = compile_c(tmp_path / "openssl", source, "-static")
    program.chmod(mode)
    assert cli.main(["run", "--openssl", str(program), "--out", str(tmp_path / "out")]) == 1
    error = capsys.readouterr().err
    assert "shim not loaded" in error
    assert cause in error.replace(str(tmp_path), "")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--openssl", "/nonesuch/openssl"], "no such executable"),
        (["--openssl", "true"], "not an openssl program"),
        (["--bits", "2047"], "--bits 2047: unknown size"),
        (["--bits", "100", "--seconds", "1", "addsub"], "steps of 64"),
        (["--seconds", "0.05"], "needs at least 0.1"),
        (["--cpu", "99999"], "--cpu 99999"),
    ],
)
def test_bad_usage_exits_2_with_the_cause(tmp_path, capsys, flags, message):
    assert cli.main(["run", *flags, "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
