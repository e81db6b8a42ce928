"""Reports and messages do no harm to the program, and counts add up however it forks."""

import contextlib
import functools
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hook_support import with_fault
from shim_support import SHIM, clean_env

WRITE, POLL, PREAD, GETPID, FCNTL, PTRACE = 1, 7, 17, 39, 72, 101
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user or its root")


@pytest.fixture
def host(program, tmp_path):
    """Runs c/host.c's steps in tmp_path, with the report going to the file "report" there."""

    def start(steps, report="report", stderr=subprocess.PIPE, shim=SHIM, under=(), **variables):
        return subprocess.run(
            [*under, program("host.c", libs=()), *steps.split()],
            env=clean_env() | {"LD_PRELOAD": str(shim), "SHIM_REPORT": str(report), **variables},
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            timeout=120,
            check=False,
        )

    return start


def lines(folder):
    return [json.loads(line) for line in (folder / "report").read_text().splitlines()]


def counts(folder):
    return [line["addsub"]["calls"] for line in lines(folder)]


def outcome(result):
    return result.returncode, result.stdout, result.stderr


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("fork add add join", [2, 1]),
        ("fork join", [0, 1]),
        ("fork _exit join", [1]),
        ("fork add add _exit join", [2, 1]),
        ("fork add add fork add add add join _exit join", [3, 2, 1]),
        ("fork add add exec load add add add join", [3, 2, 1]),
        ("clone add add join", [3]),
        ("clone fork add add join join", [2, 1]),
        ("daemon add add fork add add add join", [1, 3, 2]),
        ("_exit", [1]),
        ("handler", [1]),
        ("spawn add", [2]),
        ("no-new-privs add", [2]),
        ("probe add", [2]),
        ("vfork-seccomp add", [2]),
        ("chdir", [1]),
        ("close", [1]),
        ("unlink", [1]),
        ("fork seccomp add add join", [2, 1]),
        ("fork seccomp-syscall add add join", [2, 1]),
        ("fork seccomp-syscall-prctl add add join", [2, 1]),
        ("fork seccomp-raw add add join", [2, 1]),
        ("clone seccomp add add join", [3]),
        ("fork seccomp fork add add join join", [0, 2, 1]),
        ("daemon fork seccomp add add join", [1, 2, 0]),
        ("fork rlimit add add join", [2, 1]),
        pytest.param("nobody", [1], marks=as_root),
        pytest.param("fork nobody close add add join", [2, 1], marks=as_root),
    ],
)
def test_each_call_is_counted_once(host, tmp_path, steps, expected):
    assert outcome(host(f"load add {steps}")) == (0, "", "")
    assert counts(tmp_path) == expected
    assert "exec" in steps or len({line["pid"] for line in lines(tmp_path)}) == len(expected)


@pytest.mark.parametrize("ending", ["kill", "exec"])
@pytest.mark.parametrize("steps", ["", "syscall", "close", pytest.param("nobody", marks=as_root)])
def test_a_childs_line_does_not_wait_for_its_parent(host, tmp_path, steps, ending):
    assert host(f"load add fork {steps} add add join {ending}").stdout == ""
    assert counts(tmp_path) == [2]


def test_a_child_prints_its_own_report(host):
    assert "2 BN calls" in host("load add fork add add join _exit", "stderr").stderr


@pytest.fixture(params=["by code", "by imports, under a ban", "by imports, after a thread"])
def watched(request, host, program):
    """`host`, for each way in which the shim comes to watch libc."""
    if "ban" in request.param:
        return functools.partial(host, under=[program("deny_mprotect.c", libs=())])
    if "thread" in request.param:
        return lambda steps: host(f"thread ask-report {steps}", "off")
    return host


def writings(folder):
    return [line["written_at"] for line in lines(folder)]


@pytest.mark.parametrize("how", ["seccomp", "seccomp-syscall", "seccomp-syscall-prctl"])
@pytest.mark.parametrize("ending", ["", "_exit", "fork add join"])
def test_a_filter_on_the_first_process_does_not_end_it(watched, tmp_path, how, ending):
    printed = "" if ending == "_exit" else "printed\n" * (1 + ("fork" in ending))
    assert outcome(watched(f"load print {how} {ending}")) == (0, printed, "")
    assert writings(tmp_path) == ["sandbox"]


def test_a_confined_child_leaves_its_line_to_its_parent(watched, tmp_path):
    assert outcome(watched("load fork seccomp join")) == (0, "", "")
    assert writings(tmp_path) == ["exit", "exit"]


def test_what_was_counted_before_a_filter_is_reported(host, tmp_path):
    assert outcome(host("load add fork add add _exit join seccomp add")) == (0, "", "")
    assert counts(tmp_path) == [2, 1]


def test_a_call_that_the_shim_leaves_off_its_list_is_caught(host, tmp_path):
    script = f"load add ban={GETPID} add _exit"
    planted = with_fault(SHIM, tmp_path, "shim/report/filter.c", "{SYS_getpid,", "{SYS_getppid,")
    assert (host(script).returncode, host(script, shim=planted).returncode) == (0, -signal.SIGSYS)


@pytest.mark.parametrize("report", ["report", "stderr"])
@pytest.mark.parametrize("steps", ["", "close", "_exit"])
def test_no_banned_system_call_is_made(host, tmp_path, report, steps):
    """Whichever one call a filter kills for, a program that runs on stock runs with a report."""
    for number in range(335):
        script = f"load add ban={number} add {steps}"
        if host(script, report).returncode:
            assert host(script, "off", shim="").returncode, f"system call {number}"


@pytest.mark.parametrize(
    ("ban", "expected"),
    [
        (PTRACE, ["exit"]),
        (f"{PTRACE}:arg", ["exit"]),
        (PREAD, ["exit"]),
        (f"{WRITE}:errno", ["sandbox"]),
        (POLL, ["sandbox"]),
        (f"{WRITE}:arg", ["sandbox"]),
    ],
)
def test_a_filter_that_spares_our_calls_costs_no_counts(host, tmp_path, ban, expected):
    assert outcome(host(f"load add ban={ban} add")) == (0, "", "")
    assert (writings(tmp_path), counts(tmp_path)) == (expected, [2 if "exit" in expected else 1])


@pytest.mark.parametrize("step", ["bad-filter", f"ban={POLL}:errno"])
def test_a_filter_that_turns_out_harmless_costs_no_counts(host, tmp_path, step):
    assert outcome(host(f"load add {step} add")) == (0, "", "")
    assert (writings(tmp_path), counts(tmp_path)) == (["sandbox", "exit"], [1, 1])


def test_a_filter_that_comes_before_libcrypto_is_heeded(host, tmp_path):
    result = host(f"ban={FCNTL} load add print")
    assert (result.returncode, result.stdout) == (0, "printed\n")
    assert "seccomp filter rules a report out" in result.stderr


def test_the_sandbox_catches_a_single_system_call(host):
    assert host("load fork seccomp getpid join").stdout == f"child ended with {-signal.SIGSYS}\n"


def test_a_killed_childs_counts_are_kept(host, tmp_path):
    assert host("load fork add kill join").stdout == f"child ended with {-signal.SIGKILL}\n"
    assert counts(tmp_path) == [1, 0]


def test_counts_add_up_when_children_outnumber_the_table(host, tmp_path):
    host("load crowd")
    assert counts(tmp_path) == [1] * 4095 + [105]


@as_root
def test_a_child_that_becomes_another_user_and_execs_warns_and_runs(host, tmp_path):
    with tempfile.TemporaryDirectory() as public:
        Path(public).chmod(0o755)
        steps = "load add fork nobody exec load add add print join"
        result = host(steps, tmp_path / "report", shim=shutil.copy(SHIM, public))
    assert (result.returncode, result.stdout, counts(tmp_path)) == (0, "printed\n", [1])
    assert "Permission denied; there will be no report" in result.stderr


@pytest.mark.parametrize("report", ["report", "stderr"])
def test_no_descriptor_survives_exec(host, tmp_path, report):
    with (tmp_path / "errors").open("w") as errors:
        assert host("load descriptors", report, errors).stdout == "1000\n"
        assert host("load exec descriptors", report, errors).stdout == ""


def test_a_report_into_the_programs_own_output_overwrites_nothing(program, tmp_path):
    env = clean_env() | {"LD_PRELOAD": str(SHIM), "SHIM_REPORT": "/dev/stdout"}
    with (tmp_path / "output").open("w") as output:
        command = [program("host.c", libs=()), "load", "add", "print"]
        subprocess.run(command, env=env, stdout=output, check=True)
    line, printed = (tmp_path / "output").read_text().splitlines()
    assert (json.loads(line)["addsub"]["calls"], printed) == (1, "printed")


def test_a_torn_line_does_not_spoil_the_next(host, tmp_path):
    (tmp_path / "report").write_text('{"schema":1,"pi')
    host("load add fork add add join")
    torn, *whole = (tmp_path / "report").read_text().splitlines()
    assert torn == '{"schema":1,"pi'
    assert [json.loads(line)["addsub"]["calls"] for line in whole] == [2, 1]


@as_root
@pytest.mark.parametrize(("steps", "expected"), [("chroot", [1]), ("close chroot", [])])
def test_nothing_is_made_inside_a_chroot(host, tmp_path, steps, expected):
    (twin := tmp_path / "jail" / tmp_path.relative_to("/")).mkdir(parents=True)
    assert host(f"load add {steps}").returncode == 0
    assert (counts(tmp_path), list(twin.iterdir())) == (expected, [])


@pytest.mark.parametrize("report", ["report", "stderr", "/dev/stderr"])
@pytest.mark.parametrize("steps", ["load reuse", "reuse load", "close reuse load"])
def test_a_reused_descriptor_gets_none_of_our_text(host, tmp_path, steps, report):
    if report == "/dev/stderr" and not steps.startswith("load"):
        report = "off"  # by then that name does mean the data file
    assert host(steps, report, SHIM_BLINDING="off").returncode == 0
    assert (tmp_path / "data").read_text() == "DATA"


def test_a_report_reaches_the_first_standard_error_if_that_is_a_file(tmp_path):
    source = "import ctypes, os; ctypes.CDLL('libcrypto.so.3'); os.close(2)"
    env = clean_env() | {"LD_PRELOAD": str(SHIM), "SHIM_REPORT": "stderr"}
    with (tmp_path / "errors").open("w") as errors:
        subprocess.run([sys.executable, "-c", source], env=env, stderr=errors, check=True)
    assert "reach internal" in (tmp_path / "errors").read_text()


@pytest.mark.parametrize("reader", ["gone", "stalled"])
def test_standard_error_without_a_reader_does_no_harm(host, reader):
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as read_end, os.fdopen(writing, "wb", buffering=0) as write_end:
        if reader == "gone":
            read_end.close()
        else:
            os.set_blocking(writing, False)
            with contextlib.suppress(BlockingIOError):
                while True:
                    os.write(writing, bytes(4096))
            os.set_blocking(writing, True)
        result = host("load print", "stderr", stderr=write_end, SHIM_BLINDING="off")
    assert (result.returncode, result.stdout) == (0, "printed\n")


def test_a_limit_on_file_size_leaves_no_half_line(host, tmp_path):
    result = host("load add print rlimit")
    assert (result.returncode, result.stdout, counts(tmp_path)) == (0, "printed\n", [])
    warning, line = result.stderr.splitlines()
    assert "File too large; the report follows" in warning
    assert json.loads(line)["addsub"]["calls"] == 1


def test_without_a_report_even_the_first_process_may_confine_itself(host):
    assert outcome(host("load seccomp add fork add join", "off")) == (0, "", "")
