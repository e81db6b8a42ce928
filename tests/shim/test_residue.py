"""After a hooked call, registers and dead stack hold no more of a secret than after stock's."""

from typing import NamedTuple

import pytest
from code_support import without
from hook_support import kernels_by_name
from shim_support import (
    ANY_LIBCRYPTO,
    KERNELS,
    SHIM,
    SHIM_BUILDS,
    SUPPORTED,
    kernels,
    needs_cpu,
    run,
    shim_by,
)
from trace_support import offsets_in

pytestmark = needs_cpu("xsave")


class Left(NamedTuple):
    limbs_in_registers: int
    limbs_on_stack: int
    differing_registers: int
    differing_stack: int


@pytest.fixture(scope="module", params=SHIM_BUILDS)
def shim(request):
    return shim_by(request.param)


@pytest.fixture(scope="module")
def driver(program):
    return program(
        "residue.c", "snapshot.c", "trace.c", libs=("-Wl,--no-as-needed", *ANY_LIBCRYPTO)
    )


def left_by(driver, group, shim=SHIM, report=False, **options):
    """What each call of the group left, and the run."""
    env = offsets_in(shim, ("add_words", "sub_words") if group == "word_loops" else ())
    done = run(driver, group, shim=shim, report=report, env=env, **options)
    rows = [line.split("\t") for line in done.stdout.splitlines()]
    assert rows, "nothing was called"
    return {call: Left(*map(int, counts.split())) for call, counts in rows}, done


def dirty(driver, group, **options):
    return {call: left for call, left in left_by(driver, group, **options)[0].items() if any(left)}


@pytest.mark.parametrize("kernel", ["auto", *KERNELS])
def test_sums_and_differences_leave_nothing(driver, shim, kernel):
    for group in ("sums", "word_loops", "secret_sums"):
        assert dirty(driver, group, shim=shim, addsub=kernel) == {}


@pytest.mark.parametrize("kernel", kernels("inverse"))
def test_inverses_and_remainders_leave_nothing(driver, shim, kernel):
    for group in ("inverses", "remainders"):
        assert dirty(driver, group, shim=shim, inverse=kernel) == {}


@pytest.mark.parametrize("kernel", kernels("modexp"))
def test_exponentiations_leave_nothing(driver, shim, kernel):
    assert dirty(driver, "powers", shim=shim, modexp=kernel) == {}


@pytest.mark.parametrize("openssl", SUPPORTED)
def test_checking_a_key_or_finding_a_definition_leaves_nothing(driver, shim, openssl):
    assert dirty(driver, "key_checks", shim=shim, openssl=openssl, blinding="on") == {}
    assert dirty(driver, "slow_exports", shim=shim, openssl=openssl) == {}


@pytest.mark.parametrize("openssl", SUPPORTED)
def test_calls_that_libcrypto_finishes_leave_no_more_than_stocks(driver, shim, openssl):
    stock, _ = left_by(driver, "shared_sums", shim=None, openssl=openssl)
    for call, left in left_by(driver, "shared_sums", shim=shim, openssl=openssl)[0].items():
        assert left.limbs_in_registers <= stock[call].limbs_in_registers, call
        assert left.limbs_on_stack <= stock[call].limbs_on_stack, call


def test_a_lone_product_leaves_only_what_libcrypto_trims(driver):
    kernel = kernels_by_name("modexp")["ifma"]
    assert left_by(driver, "products", report=True, **kernel.forced)[1].report["modexp"][
        "product_calls"
    ]
    for left in left_by(driver, "products", **kernel.forced)[0].values():
        assert (left.limbs_on_stack, left.differing_stack) == (0, 0)
        assert left.differing_registers <= 1  # BN_mod_mul_montgomery may load the top limb


ZEROING_VECTORS = r"v?(pxor|xorps) +(%xmm\d+),\2"


@pytest.mark.parametrize(
    ("group", "switches", "names", "pattern", "where"),
    [
        pytest.param(
            "sums",
            {"addsub": "sse42"},
            "sse42_equal_add",
            ZEROING_VECTORS,
            "limbs_in_registers",
            marks=needs_cpu("sse4_2"),
        ),
        pytest.param(
            "word_loops",
            {"addsub": "avx2"},
            "avx2_add",
            ZEROING_VECTORS,
            "limbs_in_registers",
            marks=needs_cpu("avx2"),
        ),
        (
            "sums",
            {"addsub": "scalar"},
            "scalar_add_long",
            r"xor +(%r\d+d),\1",
            "limbs_in_registers",
        ),
        (
            "remainders",
            {"inverse": "on"},
            "remainder_serve",
            r"xor +(%r\d+d),\1",
            "differing_registers",
        ),
        ("inverses", {"inverse": "on"}, "wipe_stack", "movups", "differing_stack"),
        ("key_checks", {"blinding": "on"}, "wipe_stack", "movups", "differing_stack"),
        (
            "key_checks",
            {"blinding": "on"},
            "wipe_registers_and_scratch",
            "vzeroall|pxor",
            "differing_registers",
        ),
        ("slow_exports", {}, "choose_and_jump", "rep stos", "limbs_on_stack"),
        ("slow_exports", {}, "choose_and_jump", r"movq +\$0x0,", "limbs_on_stack"),
    ],
)
def test_a_planted_miss_is_caught(driver, tmp_path, group, switches, names, pattern, where):
    faulty = without(SHIM, tmp_path, names, pattern)
    assert any(
        getattr(left, where) for left in dirty(driver, group, shim=faulty, **switches).values()
    )
