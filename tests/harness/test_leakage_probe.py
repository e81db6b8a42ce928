"""The leakage probe: its secrets, its estimate on made-up timings, and its own checks."""

import subprocess

import pytest
from harness_support import ROOT, compile_c

from shimbench.system import assets

PROBES = ROOT / "scripts" / "probes"


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    """Gives the probe's end, after a turn of the fewest calls for each case."""
    keys, probe = tmp_path_factory.mktemp("keys"), assets.probe("leakage")
    subprocess.run([probe, "--make-keys", keys, "2048"], check=True)

    def run(*cases, **env):
        requests = "".join(f"0 0 {case}\n" for case in cases)
        command = [probe, "1", keys]
        return subprocess.run(command, input=requests, env=env, capture_output=True, text=True)

    return run


def replies(result):
    assert result.returncode == 0, result.stderr
    return [[float(word) for word in line.split()[1:]] for line in result.stdout.splitlines()]


def test_the_sides_of_a_turn_get_the_same_coin_tosses_and_turns_differ(ask):
    """The secrets come from the same stream as the tosses, so unlike secrets would show here."""
    ours, stock = (
        [reply[0] for reply in replies(ask(*(f"add {side} 2048 {turn}" for turn in range(12))))]
        for side in ("scalar", "stock")
    )
    assert ours == stock
    assert len(set(ours)) > 1


PLANTED = """
#include <string.h>
unsigned long BN_mod_word(void) { return 5; }
int RSA_private_decrypt(int n, const void *from, void *to) { memcpy(to, from, n); return n; }
"""


@pytest.mark.parametrize(
    ("case", "complaint"),
    [("remainder scalar 2048", "different results"), ("rsa-unblinded key 2048", "wrong result")],
)
def test_a_wrong_result_ends_the_probe(ask, tmp_path, case, complaint):
    planted = compile_c(tmp_path / "planted.so", PLANTED, "-shared", "-fPIC")
    result = ask(case, LD_PRELOAD=str(planted))
    assert (result.returncode, complaint in result.stderr) == (1, True)


def test_the_draws_show_blinding_and_not_the_request_for_it(ask, tmp_path):
    cases = "rsa-blinded one 2048", "rsa-unblinded one 2048"
    assert [reply[-1] > 0 for reply in replies(ask(*cases))] == [True, False]
    deaf = compile_c(tmp_path / "deaf.so", "void RSA_set_flags(void) {}", "-shared", "-fPIC")
    assert [reply[-1] > 0 for reply in replies(ask(*cases, LD_PRELOAD=str(deaf)))] == [True, True]


MADE_UP = """
#include "lib/leakage/timing.h"
int main(int argc, char **argv)
{
    const int leak = atoi(argv[1]), call = atoi(argv[2]), step = atoi(argv[3]), total = 1 << 16;
    for (int i = 0; i < total; i++) {
        is_random[i] = worker_random(&random_state) >> 31;
        int took = call + (i / BATCH % 2) * call / 2 + leak * !is_random[i];
        took += worker_random(&random_state) % step;
        took += worker_random(&random_state) % 5 ? 0 : 10 * call;
        ticks[i] = took / step * step;
    }
    printf("%f", shift(total));
}
"""


def test_the_shift_is_whole_despite_interruptions_a_changing_speed_and_a_coarse_clock(tmp_path):
    program = compile_c(tmp_path / "shift", MADE_UP, f"-I{PROBES}", "-D_GNU_SOURCE")
    for leak, call, step in [(0, 100, 25), (3, 100, 25), (-40, 10**6, 25), (-(10**5), 10**6, 1)]:
        printed = subprocess.check_output([program, *map(str, (leak, call, step))])
        assert float(printed) == pytest.approx(leak, abs=0.5)
