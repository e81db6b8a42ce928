"""Broken clocks, sleeping engines and rival processes are planted, and must be noticed."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness_support import compile_c, script, simulated_run

from shimbench.data.model import Key
from shimbench.errors import MeasurementError
from shimbench.measure import rivals, schedules, turns
from shimbench.report import reports
from shimbench.system import children, openssl, openssl_speed, speed_cases
from shimbench.system.openssl_speed import Job, Phase

CPU = max(os.sched_getaffinity(0))
(SIGN,) = speed_cases.rsa(2048, ["sign"])
SPIN = "import time\nwhile time.process_time() < {}: pass\nprint(flush=True); time.sleep({})"
needs_schedstat = pytest.mark.skipif(
    not os.access("/proc/self/schedstat", os.R_OK), reason="this kernel keeps no schedstat"
)


def test_a_fast_clock_in_a_real_openssl_is_refused(tmp_path):
    source = """
        #include <sys/times.h>
        clock_t times(struct tms *used) { static int calls; used->tms_utime = 900 * calls++; }"""
    broken = compile_c(tmp_path / "clock.so", source, "-shared", "-fPIC")
    command = [str(openssl.locate().program), "speed", "-mr", "-seconds", "1", "rsa512"]
    job = Job(command, {"LD_PRELOAD": str(broken)}, "rsa512", speed_cases.rsa(512, ["sign"]))
    with pytest.raises(MeasurementError, match=r"reported 9\.00 s .* clock runs fast"):
        schedules._run_group([job], CPU, 0.1, None)


@needs_schedstat
def test_an_engine_that_sleeps_is_refused(tmp_path):
    program = script(
        tmp_path / "openssl",
        "echo +DTP:2048:private:rsa:30; echo +R1:90000:2048:0.02; exec sleep 600",
    )
    with pytest.raises(MeasurementError, match="offload engine"):
        schedules._run_group([Job([str(program)], {}, "rsa2048", [SIGN])], CPU, 30, None)


PROBE = """
    #include "worker.h"
    #include <sys/syscall.h>
    int clock_gettime(clockid_t clock, struct timespec *now) {
        syscall(SYS_clock_gettime, clock, now);
        long ns = (now->tv_sec * 1000000000 + now->tv_nsec);
        ns = clock == CLOCK_PROCESS_CPUTIME_ID ? ns * PACE : ns;
        *now = (struct timespec){ns / 1000000000, ns % 1000000000};
        return 0;
    }
    static void run(long count) { for (volatile long i = 0; i < count; i++) if (NAP) usleep(NAP); }
    static const char *prepare(const char *name, struct workload *work) {
        work->run = run;
        work->granule = 32;
        return *name ? NULL : "no case";
    }
    int main(void) { return worker_serve(prepare); }"""


@pytest.mark.parametrize(
    ("pace", "nap", "seconds", "fault"),
    [
        (1, 0, 0.05, None),
        (3, 0, 0.1, "runs fast"),
        (0.3, 0, 0.03, "runs slow"),
        (1, 1000, 0, "offload engine"),
    ],
)
def test_a_probe_checks_its_clock_too(tmp_path, pace, nap, seconds, fault):
    include = Path(__file__).parents[2] / "scripts/probes/lib"
    probe = compile_c(tmp_path / "probe", PROBE, f"-I{include}", f"-DPACE={pace}", f"-DNAP={nap}")
    log = tmp_path / "log"
    with (
        log.open("wb") as errors,
        children.spawn([probe], {}, stdin=subprocess.PIPE, stderr=errors) as process,
    ):
        worker = turns.Worker([probe], process, log, 60)
        if fault:
            with pytest.raises(MeasurementError, match=fault):
                worker.turn("case", seconds, seconds)
        else:
            assert worker.turn("case", seconds, seconds)[0] > 0


@pytest.mark.parametrize(
    ("reported", "used", "awake", "fault"),
    [
        (0.37, 0.38, 3, None),  # one of eight
        (0.03, 0.05, 3, None),  # on a very busy machine
        (2.99, 3, 0, None),  # no schedstat
        (0.76, 0.38, 3, "runs fast"),
        (0.10, 0.38, 3, "runs slow"),
    ],
)
def test_a_share_of_the_cpu_hides_no_broken_clock(reported, used, awake, fault):
    job = Job(["openssl"], {}, "rsa2048", phases={SIGN: Phase(900, used, reported)}, awake=awake)
    if fault:
        with pytest.raises(MeasurementError, match=fault):
            openssl_speed.require_true_clock(job, 3)
    else:
        assert openssl_speed.require_true_clock(job, 3) is None


MOCK = """
import os, sys, time
def spin(seconds):
    until = time.process_time() + seconds
    while time.process_time() < until: pass
spin(float(sys.argv[1]))
os.write(2, b"+DTP:2048:private:rsa:9\\n")
began, used = time.monotonic(), time.process_time()
spin(0.05)
os.write(2, f"{began} {time.process_time() - used}\\n+R1:5:2048:0.05\\n".encode())
spin(600)
"""


def test_a_phase_is_timed_alone_and_waits_for_the_others_keys(monkeypatch):
    """However late we hear of it. The times are the children's own CPU times, and their order."""
    listen, heard = openssl_speed._Child.listen, []

    def late(child):
        time.sleep(0.1)
        done = listen(child)
        heard.append(time.monotonic() if child.waiting else 0)
        return done

    monkeypatch.setattr(openssl_speed._Child, "listen", late)
    jobs = [Job([sys.executable, "-c", MOCK, key], {}, "rsa2048", [SIGN]) for key in ("0", "0.4")]
    openssl_speed.run_together(jobs, CPU, 600)
    for job in jobs:
        began, used = map(float, job.output.splitlines()[1].split())
        assert began > max(heard)
        assert used <= job.phases[SIGN].cpu_seconds < used + 0.09
        assert openssl_speed.require_true_clock(job, 0) is None


def test_a_rival_is_measured_and_our_own_children_are_not():
    watch, run = rivals.Watch([CPU]), simulated_run(rounds=0)
    with children.spawn([sys.executable, "-c", SPIN.format(0.4, 600)], {}, cpu=CPU) as rival:
        rival.stdout.readline()
        (taken,), _ = (sample.values for sample in watch.samples(run))
        before = rivals._others_seconds([])
    assert taken > 0.2
    assert before - rivals._others_seconds([]) >= 0.39  # once reaped, it is ours


@pytest.mark.parametrize(("taken", "warned"), [(0.01, False), (0.4, True)])
def test_a_busy_machine_is_named_wherever_the_numbers_are(tmp_path, taken, warned):
    run = simulated_run()
    for sample, seconds in zip(rivals.Watch([CPU]).samples(run), (taken, 1), strict=True):
        run.samples[Key(*sample[:3])] = {index: [seconds] for index in range(run.rounds)}
    report = reports.Report(tmp_path, run, reports.summarise(run))
    assert ["took 40%" in warning for warning in report.summary.warnings] == [True] * warned
    assert ("busy" in report.summary.headline) == ("busy machine" in report.context) == warned
