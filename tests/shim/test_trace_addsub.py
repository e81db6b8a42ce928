"""Secret limbs steer no branch and no address in the compiled add/sub code."""

import re
import shutil

import pytest
from shim_support import (
    COMPILERS,
    KERNELS,
    ROOT,
    SHIM,
    SHIM_BUILDS,
    WIDEST,
    compile_c,
    needs_cpu,
    plant,
    shim_by,
)
from trace_support import symbols_of, trace

SYMBOLS = ("addsub_kernels", "add_words", "sub_words")
KERNEL_LENGTHS = (*range(10), 12, 16, 17, 24, 31, 32, 48, 64, 255)


@pytest.fixture(scope="module", params=SHIM_BUILDS)
def shim(request):
    return shim_by(request.param)


@pytest.fixture(scope="module")
def driver(program):
    return program("trace_addsub.c", "trace.c", libs=("-Wl,--no-as-needed", "-lcrypto"))


@pytest.mark.parametrize("kernel", KERNELS)
def test_every_instruction_of_a_kernel_is_independent_of_secrets(driver, shim, kernel):
    lengths = (*KERNEL_LENGTHS, *(range(128, 135) if kernel == "scalar" else ()))
    result = trace(driver, kernel, *lengths, shim=shim, symbols=SYMBOLS)
    assert result.leaks == []
    assert result.missed(shim, f"{kernel}_(add|sub)(_carry|_borrow|_long)?") == []


@pytest.mark.parametrize("route", ["exported", "redirected"])
def test_hooks_reveal_only_signs_and_lengths(driver, shim, route):
    result = trace(driver, route, *range(1, 10), 19, 70, shim=shim, symbols=SYMBOLS)
    assert result.leaks == []
    # At most the jumps over the four entries: the arithmetic that was traced is ours.
    in_library = [file for file, _ in result.stepped if file.startswith("libcrypto")]
    assert bool(in_library) == (route == "redirected")
    assert len(in_library) <= 8


@pytest.fixture(scope="module")
def nonce_driver(program):
    return program("trace_nonce.c", "trace.c", libs=("-Wl,--no-as-needed", "-lcrypto"))


@pytest.mark.parametrize("route", ["exported", "redirected"])
def test_flagged_operands_hide_their_lengths_and_order(nonce_driver, shim, route):
    result = trace(nonce_driver, route, 1, 6, shim=shim)
    assert result.leaks == []
    assert len([file for file, _ in result.stepped if file.startswith("libcrypto")]) <= 8


@pytest.mark.parametrize(
    ("route", "leaky"), [("exported", None), ("unflagged", SHIM)], ids=["stock", "no flag"]
)
def test_a_nonce_whose_length_steers_the_sum_is_caught(nonce_driver, route, leaky):
    leaks = trace(nonce_driver, route, 4, shim=leaky).leaks
    assert any(leak.case.startswith("nonce") for leak in leaks)


@pytest.mark.parametrize("number", ["key", "temporary"])
def test_a_new_private_key_keeps_stocks_subtraction(nonce_driver, number):
    stepped = trace(nonce_driver, number, shim=SHIM).stepped
    in_library = [file for file, _ in stepped if file.startswith("libcrypto")]
    assert (len(in_library) > 30) == (number == "key")


def test_paths_for_fixed_lengths_are_independent_of_secrets(driver, shim):
    pattern = r"(?:bignum|words)_(?:add|sub)_(\d+)"
    lengths = {found[1] for name in symbols_of(shim) if (found := re.fullmatch(pattern, name))}
    result, widest = (
        trace(driver, "paths", *lengths, shim=shim, symbols=SYMBOLS, addsub=kernel)
        for kernel in ("scalar", WIDEST)
    )
    assert result.leaks == widest.leaks == []
    result.stepped |= widest.stepped
    # Only the loops that trim a difference's leading zeros may be left out.
    arithmetic = ": (adc|sbb|vpadd|vpsub|vpcmp)" if WIDEST == "avx512" else r": (adc|sbb) .*\("
    assert [line for line in result.missed(shim, pattern) if re.search(arithmetic, line)] == []


@pytest.mark.parametrize("kernel", [kernel for kernel in KERNELS if kernel.values != ("scalar",)])
def test_a_vector_kernels_paths_for_any_length_are_independent_of_secrets(driver, shim, kernel):
    result = trace(driver, "vector", 95, shim=shim, symbols=SYMBOLS, addsub=kernel)
    assert result.leaks == []
    missed = result.missed(shim, f"{kernel}_(un)?equal_(add|sub)")
    assert [line for line in missed if re.search(": v?p(add|sub)", line)] == []


def test_comparison_stops_early_without_the_constant_time_flag(driver, shim):
    assert "branch" in trace(driver, "unflagged", 8, shim=shim).kinds


ENTERED = "unsigned entered = sum ^ propagate;"
SOURCE_LEAKS = {
    "branch": 'if (propagate & 2 * generate) __asm__ volatile("nop");',
    "address": "static const volatile unsigned char zeros[4]; entered += zeros[entered & 3];",
}


@needs_cpu("sse4_2")
@pytest.mark.parametrize(("kind", "leak"), SOURCE_LEAKS.items(), ids=SOURCE_LEAKS)
def test_a_leak_planted_in_a_kernel_is_caught(driver, tmp_path, kind, leak):
    kernels = shutil.copytree(ROOT / "shim" / "kernels", tmp_path / "kernels")
    plant(kernels / "addsub/vector.h", ENTERED, ENTERED + leak)
    (kernels / "list.c").write_text(
        '#include "addsub/sse42.c"\n'
        "const struct addsub_kernel *const addsub_kernels[] = {&addsub_sse42};"
    )
    flags = ("-shared", "-fPIC", "-Wl,-soname,libshim.so")
    leaky = compile_c(tmp_path / "libshim.so", kernels / "list.c", flags=flags, libs=())
    assert trace(driver, "sse42", 4, shim=leaky, symbols=SYMBOLS[:1]).kinds == {kind}


@pytest.mark.parametrize("cc", COMPILERS)
@pytest.mark.parametrize(
    ("fault", "kinds"),
    [
        ("balanced_branch", {"branch"}),
        ("jump_table", {"branch"}),
        ("repeat_count", {"branch"}),
        ("load_index", {"address"}),
        ("store_base", {"address"}),
        ("prefetch", {"address"}),
        ("bit_offset", {"address"}),
        ("stack_depth", {"address"}),
        ("divisor", {"division"}),
        pytest.param("mask_register", {"mask"}, marks=needs_cpu("avx512f")),
        pytest.param("mask_vector", {"mask"}, marks=needs_cpu("avx2")),
        pytest.param("gather", {"gather", "address"}, marks=needs_cpu("avx2")),
        ("arithmetic", set()),
        pytest.param("blend", set(), marks=needs_cpu("avx512f")),
    ],
)
def test_each_kind_of_leak_is_told_apart(program, cc, fault, kinds):
    leaks = program("trace_leaks.c", "trace.c", libs=("-rdynamic",), cc=cc)
    assert trace(leaks, fault, shim=None).kinds == kinds


def test_code_that_never_ran_is_reported(driver):
    result = trace(driver, "scalar", 1, symbols=SYMBOLS)
    assert any(": adc" in line for line in result.missed(SHIM, "scalar_add"))
