"""SHIM_MODEXP inside real libcryptos. A portable kernel gets less work, but the same checks."""

import ctypes
import json
import re
import shutil

import pytest
from hook_support import (
    accelerating_shim,
    each_kernel_of,
    kernels_by_name,
    with_fault,
)
from shim_support import SHIM, SUPPORTED, compile_c, kernels, needs_program, run, upstream

EVERY = kernels_by_name("modexp")
each_kernel = each_kernel_of("modexp")
each_native_kernel = pytest.mark.parametrize("name", kernels("modexp"))
"""For the use of the stack, of which the portable build says nothing."""
WITHOUT_IFMA = {"OPENSSL_ia32cap": ":~0x200000"}


@pytest.fixture
def use_key(program, rsa_key):
    """Runs 2 * threads * rounds private operations. Returns the program's and the shim's counts."""

    def use(bits=2048, primes=2, threads=1, rounds=2, faults="", **options):
        command = [program("modexp_rsa.c", flags=("-rdynamic",)), rsa_key(bits, primes)]
        done = run(*command, threads, rounds, faults, **options)
        served = done.report["modexp"]["calls"] if done.reports else None
        return json.loads(done.stdout), served

    return use


@each_kernel
@pytest.mark.parametrize("openssl", SUPPORTED)
def test_every_shape_of_call_gives_what_stock_gives(kernel, program, openssl):
    calls = [program("modexp_calls.c"), *["short"] * (not kernel.native)]
    stock = run(*calls, openssl=openssl, shim=None)
    ours = run(*calls, openssl=openssl, **kernel.forced)
    assert ours.stdout.splitlines() == stock.stdout.splitlines()
    counts = ours.report["modexp"]
    served = [counts[f"{job}calls"] for job in ("", "single_", "public_", "double_")]
    assert min(*served, counts["declined"]["size"], counts["declined"]["operands"]) >= 20
    has_product = kernel.name == "ifma"
    assert (counts["product_calls"] >= 10) == has_product


@each_kernel
@pytest.mark.parametrize("bits", [2048, 3072, 4096])
@pytest.mark.parametrize("openssl", SUPPORTED)
def test_threads_sharing_a_key_sign_as_stock_without_its_fallback(kernel, use_key, openssl, bits):
    work = {"threads": 8 if kernel.native else 2, "rounds": 1, "openssl": openssl}
    stock, _ = use_key(bits, shim=None, **work)
    ours, served = use_key(bits, faults="d", **work, **kernel.forced)
    assert ours["digest"] == stock["digest"]
    assert served == 2 * work["threads"]


@each_kernel
@pytest.mark.parametrize("openssl", SUPPORTED)
def test_spoiling_d_exposes_a_recomputation(kernel, use_key, openssl):
    with pytest.raises(AssertionError, match="failed: decrypting"):
        use_key(faults="dp", openssl=openssl, **kernel.forced)


@each_kernel
@pytest.mark.parametrize("blinding", ["on", "off"])
@pytest.mark.parametrize(
    ("faults", "recomputations", "variable_time"), [("", 0, 0), ("p", 70, 0), ("m", 0, 140)]
)
def test_only_planted_faults_leave_the_constant_time_path(
    kernel, use_key, blinding, faults, recomputations, variable_time
):
    seen, served = use_key(
        2048 if kernel.native else 1024,
        rounds=35,
        faults=faults,
        blinding=blinding,
        **kernel.forced,
    )
    if not seen["checks"]:
        pytest.skip("the system's libcrypto binds its own calls, so they cannot be watched")
    assert (seen["recomputations"], seen["variable_time"]) == (recomputations, variable_time)
    assert seen["checks"] >= 70
    assert served == (0 if variable_time else 70)


@each_kernel
@pytest.mark.parametrize(
    ("bits", "primes", "faults", "pairs"),
    [
        (768, 2, "d", 4),
        (1024, 2, "d", 4),
        (2040, 2, "d", 4),
        (2560, 2, "d", 4),
        (2047, 2, "d", 0),
        (3072, 3, "d", 0),
        (2048, 2, "c", 0),
    ],
    ids=["768", "1024", "2040", "2560", "unequal primes", "three primes", "no CRT parts"],
)
def test_other_keys_are_served_too(kernel, program, rsa_key, bits, primes, faults, pairs):
    command = [program("modexp_rsa.c", flags=("-rdynamic",)), rsa_key(bits, primes), 1, 2]
    ours = run(*command, faults, blinding="off", **kernel.forced)
    assert (
        json.loads(ours.stdout)["digest"] == json.loads(run(*command, shim=None).stdout)["digest"]
    )
    counts = ours.report["modexp"]
    singles = 0 if pairs else 4 if faults == "c" else 4 * primes
    assert (counts["calls"], counts["single_calls"]) == (pairs, singles)
    assert counts["public_calls"] == (2 if faults == "c" else 6)


@each_native_kernel
def test_async_jobs_have_stack_enough_at_4096_bits(name):
    done = run("openssl", "speed", "-mr", "-async_jobs", 2, "-seconds", 1, "rsa4096", modexp=name)
    signatures = int(re.search(r"^\+R1:(\d+):4096:", done.stderr, re.MULTILINE)[1])
    assert done.report["modexp"]["calls"] > signatures  # each job signs once before the clock


def assert_off_by_default(use_key, shim):
    assert use_key(shim=shim, modexp="auto")[1] == 4
    assert use_key(shim=shim)[1] == 0, "it serves unasked"


def test_it_is_off_by_default(use_key):
    assert_off_by_default(use_key, accelerating_shim())


def test_a_default_of_auto_is_caught(use_key, tmp_path):
    default = '(by_default) ? (on) : "off", (by_default) ? "off" : (on)'
    eager = with_fault(accelerating_shim(), tmp_path, "shim/options.c", default, 'on, "off"')
    with pytest.raises(AssertionError, match="it serves unasked"):
        assert_off_by_default(use_key, eager)


ON_512_BITS = {"ifma", "avx512"}


@pytest.mark.parametrize(
    ("mask", "hidden"),
    [
        (None, ()),
        ("~0x200000200000000:~0", ()),
        (":~0x200000", {"ifma"}),
        (":~0x10000", ON_512_BITS),
        (":~0x10020", {*ON_512_BITS, "avx2"}),
        (":0", EVERY),
        ("~0", EVERY),  # libcrypto clears the words that are left out
    ],
)
def test_auto_takes_the_fastest_kernel_that_is_not_hidden(program, rsa_key, mask, hidden):
    """Only `ifma` wins on every CPU that runs it, so any other may be passed over."""
    env = {"OPENSSL_ia32cap": mask} if mask else {}
    command = [program("modexp_rsa.c", flags=("-rdynamic",)), rsa_key(), 1, 1, "d"]
    counts = run(*command, fast="on", env=env).report["modexp"]
    visible = [k.name for k in EVERY.values() if k.native and k.name not in hidden]
    usual = "ifma" if "ifma" in visible else run(*command, fast="on").report["modexp"]["kernel"]
    assert counts["kernel"] in ([usual] if usual in visible else [*visible, "off"])
    assert bool(counts["why_not"]) == (counts["kernel"] == "off")
    assert counts["calls"] == (0 if counts["kernel"] == "off" else 2)  # from the first operation


@pytest.mark.parametrize(
    ("switches", "modes"),
    [
        ({}, ("auto", "on", "auto", "app")),
        ({"modexp": "off", "addsub": "off"}, ("off", "on", "off", "app")),
        ({"inverse": "scalar", "blinding": "on"}, ("auto", "scalar", "auto", "on")),
    ],
)
def test_fast_turns_on_every_accelerator_that_is_unset(switches, modes):
    report = run("openssl", "version", fast="on", **switches).report
    assert (
        tuple(report[name]["mode"] for name in ("addsub", "inverse", "modexp", "blinding")) == modes
    )


@pytest.mark.parametrize("bits", [2048, 4096])
@pytest.mark.parametrize("openssl", SUPPORTED)
@each_native_kernel
def test_signing_needs_under_a_third_of_the_smallest_thread_stack(
    name, program, rsa_key, openssl, bits
):
    command = [program("modexp_guest.c"), rsa_key(bits), "stack"]
    ours = run(*command, openssl=openssl, fast="on", modexp=name)
    assert ours.report["modexp"]["calls"] > 0
    assert int(ours.stdout) < 16384 // 3


@pytest.mark.parametrize("env", [{}, WITHOUT_IFMA], ids=["as it is", "IFMA hidden"])
def test_auto_decides_without_a_system_call(program, rsa_key, env):
    command = [program("modexp_guest.c"), rsa_key(), "sandbox"]
    done = run(*command, shim=accelerating_shim(), fast="on", env=env, report=False)
    assert done.stdout == "signed"


@each_kernel
@pytest.mark.parametrize(
    ("heap", "mallocs", "declined"),
    [(1 << 20, 0, False), (1 << 16, 0, True), (0, 2, False)],
    ids=["roomy", "no room to spare", "none"],
)
def test_copies_of_a_key_stay_in_the_secure_heap(kernel, program, rsa_key, heap, mallocs, declined):
    done = run(program("modexp_guest.c"), rsa_key(), "secure", heap, fast="on", **kernel.forced)
    counts = done.report["modexp"]
    assert int(done.stdout) == mallocs
    assert (counts["declined"]["memory"] > 0, counts["calls"] == 0) == (declined, declined)


@needs_program("qemu-x86_64")
@pytest.mark.parametrize("cpu", ["Nehalem", "Haswell"])
def test_an_older_cpu_signs_with_the_kernels_that_it_runs_and_refuses_the_others(rsa_key, cpu):
    qemu = ["qemu-x86_64", "-cpu", cpu, "-E", f"LD_PRELOAD={SHIM}", shutil.which("openssl")]
    sign = ["dgst", "-hex", "-sign", rsa_key(), "/dev/null"]
    signature = run("openssl", *sign, shim=None).stdout
    auto = run(*qemu, *sign, shim=None, modexp="auto")
    rows = auto.report["kernels"]["modexp"]
    running = {row["name"] for row in rows if row["runs"]}
    assert not running & (set(EVERY) if cpu == "Nehalem" else ON_512_BITS)
    assert (auto.stdout, auto.report["modexp"]["kernel"] in {*running, "off"}) == (signature, True)
    for row in rows:
        done = run(*qemu, *sign, shim=None, modexp=row["name"], status=0 if row["runs"] else 2)
        if row["runs"]:
            assert (done.stdout, done.report["modexp"]["calls"]) == (signature, 1)
        else:
            assert f"SHIM_MODEXP={row['name']}" in done.stderr
            assert row["why_not"] in done.stderr


@each_kernel
@pytest.mark.parametrize("openssl", [upstream("1.1.1")])
def test_an_unsupported_library_is_refused_only_when_forced(kernel, openssl):
    run(openssl.program, "version", openssl=openssl, fast="on")
    done = run(openssl.program, "version", openssl=openssl, status=2, **kernel.forced)
    assert f"SHIM_MODEXP={kernel.name}" in done.stderr
    assert "not OpenSSL 3.x" in done.stderr


@pytest.mark.parametrize(("exponent", "served"), [(3, False), (65537, True)])
def test_auto_leaves_a_short_public_operation_to_libcrypto(tmp_path, exponent, served):
    key = tmp_path / "key.pem"
    run("openssl", "genrsa", "-3" if exponent == 3 else "-F4", "-out", key, 768, shim=None)
    sign = ["openssl", "dgst", "-hex", "-sign", key, "/dev/null"]
    counts = run(*sign, shim=EVERY["ifma"].shim, fast="on").report["modexp"]
    assert counts["kernel"] == "ifma"  # which wins at this size on any CPU
    assert (counts["calls"], counts["public_calls"]) == (1, served)


def test_xeons_with_one_multiplier_are_told_by_their_brand(tmp_path):
    source, flags = SHIM.parent / "shim/kernels/cpu.c", ("-shared", "-fPIC")
    cpu = ctypes.CDLL(compile_c(tmp_path / "cpu.so", source, flags=flags, libs=()))
    one = ["Bronze 3106", "Silver 4214", "Gold 5120", "Gold 5218R"]
    two = ["Gold 5122", "Gold 5222", "Gold 6148", "Platinum 8259CL", "Processor"]
    brands = {name: f"Intel(R) Xeon(R) {name} @ 2.10GHz".encode() for name in one + two}
    assert [name for name in brands if cpu.cpu_brand_has_one_fma(brands[name])] == one
