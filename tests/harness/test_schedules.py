"""The spaced schedule, and the other pauses for a CPU that lowers its clock."""

import contextlib
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from signal import SIGCONT, SIGSTOP
from types import SimpleNamespace

import pytest
from harness_support import environment

from shimbench import cli
from shimbench.data import store
from shimbench.measure import schedules
from shimbench.system import children, machine

CPU = max(os.sched_getaffinity(0))


def state(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    return "gone"


def comes_true(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def test_processestake_turns_with_pauses_between(monkeypatch):
    steps = []
    processes = [SimpleNamespace(pid=pid) for pid in (1, 2, 3)]
    monkeypatch.setattr(schedules, "os", SimpleNamespace(killpg=lambda *sent: steps.append(sent)))
    monkeypatch.setattr(schedules, "time", SimpleNamespace(sleep=lambda _: steps.append("turn")))
    monkeypatch.setattr(children, "occupy", lambda cpu, seconds: steps.append(seconds))
    schedules.give_turns(CPU, random.Random(1), processes)
    assert steps[:3] == [(pid, SIGSTOP) for pid in (1, 2, 3)]
    assert sorted(steps[start : start + 4] for start in range(3, len(steps), 4)) == [
        [(pid, SIGCONT), "turn", (pid, SIGSTOP), machine.CLOCK_RECOVERY_SECONDS]
        for pid in (1, 2, 3)
    ]


def test_a_killed_harness_leaves_no_child_even_one_that_has_yet_to_stop():
    """The kernel's own hang-up reaches only a group that is stopped by then."""
    code = (
        "import time; from shimbench.system import openssl_speed as speed\n"
        "def one_pass(processes): print(processes[0].pid, flush=True); time.sleep(600)\n"
        f"speed.run_together([speed.Job(['/bin/sleep', '600'], {{}}, '')], {CPU}, 60, one_pass)"
    )
    command = [sys.executable, "-c", code]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE) as harness:
        child = int(harness.stdout.readline())
        harness.kill()
    assert comes_true(lambda: state(child) in ("gone", "Z"))


@pytest.mark.parametrize(
    ("vendor", "flags", "schedule"),
    [
        ("GenuineIntel", "avx2 avx512f", "spaced"),
        ("GenuineIntel", "avx2", "interleaved"),
        ("AuthenticAMD", "avx2 avx512f", "interleaved"),
    ],
)
def test_the_default_follows_the_cpu(monkeypatch, vendor, flags, schedule):
    monkeypatch.setattr(machine, "_first_cpu", lambda: {"vendor_id": vendor, "flags": flags})
    assert schedules.default() == schedule
    assert bool(machine.clock_recovery()) == (schedule == "spaced")


@pytest.mark.parametrize("schedule", ["spaced", "interleaved"])
def test_either_schedule_runs_on_any_cpu(tmp_path, monkeypatch, schedule):
    monkeypatch.setattr("shimbench.report.draw.save", lambda *arguments: [])
    flags = ["--bits", "512", "--seconds", "1", "--rounds", "1", "--schedule", schedule]
    assert cli.main(["run", *flags, "--out", str(tmp_path)]) == 0
    run = store.load(tmp_path)
    assert run.settings["schedule"] == schedule
    assert all(run.has(name, "rsa512 sign", "rate") for name in run.configs)
