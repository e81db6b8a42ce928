"""The share of a command's CPU time that the kernels could touch."""

import json
import os
import random
import re

import pytest
from compare_support import SIGN, client, s_server
from harness_support import compile_c

from shimbench import stats
from shimbench.measure import kernel_share
from shimbench.measure.naming import Naming
from shimbench.measure.own_command import OwnCommand
from shimbench.report import render, reports

# Keeps its own account of CPU time, so that a busy machine changes nothing.
WORKER = r"""
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <openssl/bn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static void forbid_clocks(int through_libc)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {4, rules};
    long result = SYS_seccomp;
    prctl(PR_SET_DUMPABLE, 0);
    if (through_libc)
        result = prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
    else
        __asm__ volatile("syscall" : "+a"(result) : "D"(1), "S"(0), "d"(&filter)
                         : "rcx", "r11", "memory");
    if (result)
        exit(9);
}

int main(int argc, char **argv)
{
    BN_CTX *ctx = BN_CTX_new();
    BIGNUM *r = BN_new(), *a = BN_new(), *m = BN_get_rfc3526_prime_2048(NULL);
    BN_rshift(a, m, 70);
    BN_set_flags(a, BN_FLG_CONSTTIME); /* so that one timed function calls another */
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (argc == 2) {
        if (!strcmp(argv[1], "child") && fork())
            return wait(NULL) < 0;
        forbid_clocks(!strcmp(argv[1], "libc"));
        return !BN_mod_exp_mont(r, a, a, m, ctx, NULL);
    }
    while (ms() < atoi(argv[1]))
        ;
    for (double end = ms() + atoi(argv[2]); ms() < end;)
        BN_gcd(r, a, m, ctx);
    if (fork())
        return wait(NULL) < 0;
    usleep(50000);
    while (ms() < atoi(argv[3]))
        BN_mod_exp_mont(r, a, a, m, ctx, NULL);
}
"""


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    return compile_c(tmp_path_factory.mktemp("share") / "worker", WORKER, "-lcrypto")


def split_of(*words):
    env = {"PATH": os.defpath}
    command = OwnCommand(list(map(str, words)), None, None, None, 60, None, env, Naming())
    return kernel_share.measure(command, env)


@pytest.mark.parametrize(("other", "gcd", "powers"), [(100, 0, 0), (0, 0, 300), (100, 100, 200)])
def test_known_shares_are_found(worker, other, gcd, powers):
    split, total = split_of(worker, other, gcd, powers), other + gcd + powers
    assert split.modexp / split.total == pytest.approx(powers / total, abs=0.1 * bool(powers))
    assert split.inverse / split.total == pytest.approx(gcd / total, abs=0.1 * bool(gcd))


@pytest.mark.parametrize(
    ("how", "cause"),
    [("libc", "a sandbox"), ("raw", "failed with the probe"), ("child", "a sandbox")],
)
def test_a_sandbox_gives_no_share_rather_than_a_wrong_one(worker, how, cause):
    with pytest.raises(kernel_share.UnmeasurableError, match=cause):
        split_of(worker, how)


def test_a_sandboxed_command_still_gets_its_result(worker, compare):
    status, printed = compare("--", worker, "raw")
    assert (status, "share of the CPU time was not measured: " in printed) == (0, True), printed
    assert "By CPU time" in printed


def test_without_the_probe_there_is_still_a_result(tmp_path, compare, monkeypatch):
    monkeypatch.setenv("SHIMBENCH_PROBES", str(tmp_path))
    status, printed = compare("--rounds", 1, "--", *SIGN)
    assert (status, "`make probes`" in printed) == (0, True), printed


def test_the_answer_and_every_report_have_it_where_no_kernel_runs(tmp_path, compare):
    status, printed = compare("--modexp", "off", "--inverse", "off", "--", *SIGN)
    found = re.search(
        r"The kernels could touch (\d+\.\d)% \[\d+\.\d, \d+\.\d\] of stock's", printed
    )
    assert status == 0
    assert found, printed
    report = reports.load(tmp_path / "out")
    for name in ("terminal", "markdown", "html"):
        assert f"could touch {found[1]}%" in render.render(name, [report])
    (run,) = json.loads(render.render("json", [report]))["runs"]
    (share,) = (each for each in run["estimates"] if each["metric"] == "kernel_share")
    assert 0 <= share["low"] <= share["value"] <= share["high"] <= 100
    assert share["value"] > 0


def test_a_servers_share_is_of_its_load_alone(keys, port, monkeypatch):
    monkeypatch.chdir(keys)
    env, server = {"PATH": os.defpath}, " ".join(s_server(port))
    words = ["sh", "-c", f"openssl genrsa 1024 && exec {server}"]
    plain_text = ["bash", "-c", f"echo no handshake >/dev/tcp/127.0.0.1/{port}"]
    idle, busy = (
        kernel_share.measure(OwnCommand(words, load, None, None, 60, None, env, Naming()), env)
        for load in (plain_text, ["sh", "-c", client(port, 1)])
    )
    assert idle.modexp == idle.inverse == 0 < idle.total
    assert 0 < busy.modexp < busy.total


def test_the_interval_covers_the_share_of_runs_of_random_length():
    rng, covered = random.Random(0), 0
    for _ in range(400):
        parts = [rng.uniform(10, 90) for _ in range(16)]
        found = stats.share(parts, [part + rng.gauss(50, 5) for part in parts])
        covered += not found.excludes(0.5)
    assert 0.92 <= covered / 400 <= 0.98
    assert stats.share([0, 9], [10, 10]).bounds == (0, 1)
