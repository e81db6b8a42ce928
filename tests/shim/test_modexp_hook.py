"""SHIM_MODEXP inside real libcryptos."""

import json
import re
import shutil

import pytest
from shim_support import CPU_FLAGS, SHIM, SUPPORTED, needs_cpu, needs_program, run, upstream

needs_avx512 = needs_cpu("avx512vl")
WITHOUT_IFMA = {"OPENSSL_ia32cap": ":~0x200000"}
KERNEL_TRIALS, STOCK_TRIALS = 4, 8


@pytest.fixture
def use_key(program, rsa_key):
    """Runs 2 * threads * rounds private operations. Returns the program's and the shim's counts."""

    def use(bits=2048, primes=2, threads=1, rounds=2, faults="", **options):
        command = [program("modexp_rsa.c", flags=("-rdynamic",)), rsa_key(bits, primes)]
        done = run(*command, threads, rounds, faults, **options)
        served = done.report["modexp"]["calls"] if done.reports else None
        return json.loads(done.stdout), served

    return use


@needs_avx512
@pytest.mark.parametrize("openssl", SUPPORTED)
def test_every_shape_of_call_gives_what_stock_gives(program, openssl):
    calls = program("modexp_calls.c")
    stock = run(calls, openssl=openssl, shim=None)
    ours = run(calls, openssl=openssl, modexp="avx512")
    assert ours.stdout.splitlines() == stock.stdout.splitlines()
    assert ours.report["modexp"] == {"mode": "avx512", "calls": int(stock.stdout.split()[-1])}


@needs_avx512
@pytest.mark.parametrize("bits", [2048, 3072, 4096])
@pytest.mark.parametrize("openssl", SUPPORTED)
def test_threads_sharing_a_key_sign_as_stock_without_its_fallback(use_key, openssl, bits):
    stock, _ = use_key(bits, threads=8, rounds=1, openssl=openssl, shim=None)
    ours, served = use_key(bits, threads=8, rounds=1, faults="d", openssl=openssl, modexp="avx512")
    assert ours["digest"] == stock["digest"]
    assert served == 16


@needs_avx512
@pytest.mark.parametrize("openssl", SUPPORTED)
def test_spoiling_d_exposes_a_recomputation(use_key, openssl):
    with pytest.raises(AssertionError, match="failed: decrypting"):
        use_key(faults="dp", openssl=openssl, modexp="avx512")


@needs_avx512
@pytest.mark.parametrize("blinding", ["on", "off"])
@pytest.mark.parametrize(
    ("faults", "recomputations", "variable_time"), [("", 0, 0), ("p", 70, 0), ("m", 0, 140)]
)
def test_only_planted_faults_leave_the_constant_time_path(
    use_key, blinding, faults, recomputations, variable_time
):
    seen, served = use_key(rounds=35, faults=faults, modexp="avx512", blinding=blinding)
    if not seen["checks"]:
        pytest.skip("the system's libcrypto binds its own calls, so they cannot be watched")
    assert (seen["recomputations"], seen["variable_time"]) == (recomputations, variable_time)
    assert seen["checks"] >= 70
    assert served == (0 if variable_time else 70)


@needs_avx512
@pytest.mark.parametrize(("bits", "primes"), [(1024, 2), (2040, 2), (2560, 2), (3072, 3)])
def test_other_keys_go_to_stock(use_key, bits, primes):
    stock, _ = use_key(bits, primes, shim=None)
    ours, served = use_key(bits, primes, modexp="avx512")
    assert (ours["digest"], served) == (stock["digest"], 0)


@needs_avx512
def test_async_jobs_have_stack_enough_at_4096_bits():
    done = run(
        "openssl", "speed", "-mr", "-async_jobs", 2, "-seconds", 1, "rsa4096", modexp="avx512"
    )
    signatures = int(re.search(r"^\+R1:(\d+):4096:", done.stderr, re.MULTILINE)[1])
    assert done.report["modexp"]["calls"] >= signatures > 0


def test_it_is_off_by_default(use_key):
    assert use_key()[1] == 0


@needs_cpu("avx512ifma")
@pytest.mark.parametrize("bits", [2048, 3072, 4096])
@pytest.mark.parametrize("openssl", [upstream("3.0"), upstream("3.6")])
def test_auto_steps_aside_for_stocks_ifma_code(use_key, openssl, bits):
    stock_has_ifma = bits == 2048 or openssl.name != "3.0"
    assert use_key(bits, openssl=openssl, modexp="auto")[1] == (0 if stock_has_ifma else 4)


@pytest.mark.parametrize("openssl", SUPPORTED)
def test_auto_races_stock_where_it_has_no_ifma(use_key, openssl):
    rounds = (KERNEL_TRIALS + STOCK_TRIALS) // 2 + 1
    stock, _ = use_key(rounds=rounds, openssl=openssl, shim=None)
    ours, served = use_key(
        rounds=rounds, faults="d", openssl=openssl, modexp="auto", env=WITHOUT_IFMA
    )
    assert ours["digest"] == stock["digest"]
    # The leader serves the last two operations.
    assert served in ((KERNEL_TRIALS, KERNEL_TRIALS + 2) if "avx512vl" in CPU_FLAGS else (0,))


def race(program, kernel_ns, stock_ns, busy=(0, 0)):
    player = program("modexp_race.c", SHIM.parent / "shim/hooks/modexp_race.c", libs=())
    return run(player, kernel_ns, stock_ns, *busy, shim=None).stdout


BOUT = "K" * KERNEL_TRIALS + "S" * STOCK_TRIALS


def bouts_at(*starts, leader):
    ends = [*starts[1:], 5000]
    return "".join(BOUT.ljust(end - start, leader) for start, end in zip(starts, ends, strict=True))


@pytest.mark.parametrize("stock_ns", [2000, 1160])
def test_a_kernel_that_wins_clearly_gets_the_job(program, stock_ns):
    assert race(program, 1000, stock_ns) == bouts_at(0, 1024, 4096, leader="k")


@pytest.mark.parametrize(("kernel_ns", "stock_ns"), [(1000, 1140), (2000, 1000), (0, 1000)])
def test_without_a_clear_win_stock_keeps_the_job(program, kernel_ns, stock_ns):
    assert race(program, kernel_ns, stock_ns) == bouts_at(0, 64, 128, 192, 1024, 4096, leader="s")


def test_a_kernel_that_met_a_busy_host_wins_the_next_bout(program):
    turns = race(program, 1000, 1500, busy=(0, KERNEL_TRIALS))
    assert turns[:1024] == (BOUT.ljust(64, "s") + "KKK").ljust(1024, "k")


def test_a_slower_kernel_does_not_keep_a_lucky_win(program):
    turns = race(program, 1300, 1000, busy=(KERNEL_TRIALS, len(BOUT)))
    assert "k" in turns[:1024]
    assert "k" not in turns[1024:]


@needs_program("qemu-x86_64")
@pytest.mark.parametrize(("mode", "status"), [("auto", 0), ("avx512", 2)])
def test_a_cpu_without_avx512(rsa_key, mode, status):
    qemu = ["qemu-x86_64", "-cpu", "Nehalem", "-E", f"LD_PRELOAD={SHIM}", shutil.which("openssl")]
    sign = ["dgst", "-hex", "-sign", rsa_key(), "/dev/null"]
    done = run(*qemu, *sign, shim=None, modexp=mode, status=status)
    if status:
        assert "SHIM_MODEXP=avx512" in done.stderr
        assert "lacks AVX-512" in done.stderr
    else:
        assert done.stdout == run("openssl", *sign, shim=None).stdout
        assert done.report["modexp"] == {"mode": "auto", "calls": 0}


@needs_avx512
@pytest.mark.parametrize("openssl", [upstream("1.1.1"), upstream("4.0")])
def test_an_unsupported_library_is_refused_only_when_forced(openssl):
    run(openssl.program, "version", openssl=openssl, modexp="auto")
    done = run(openssl.program, "version", openssl=openssl, modexp="avx512", status=2)
    assert "SHIM_MODEXP=avx512" in done.stderr
    assert "not OpenSSL 3.x" in done.stderr
