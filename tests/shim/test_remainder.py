"""BN_mod_word under SHIM_INVERSE: against stock and GMP, traced and fuzzed."""

import shutil

import pytest
from shim_support import COMPILERS, ROOT, SUPPORTED, compile_c, needs_program, plant, run
from trace_support import trace

KERNEL = ROOT / "shim" / "kernels" / "modexp" / "remainder.c"
CORRECTION = "rest - (d.value & ~limb_less_mask(rest, d.value))"
EXPORT = """
#include "kernels/modexp/remainder.h"
#include "libcrypto/bignum.h"
uint64_t BN_mod_word(const BIGNUM *a, uint64_t d)
{
    return a->top && d && d <= REMAINDER_MAX_DIVISOR ? remainder_by(a->d, a->top, d) : 0;
}
"""


@pytest.fixture(scope="module")
def driver(program):
    return program("remainder_calls.c", "trace.c", libs=("-lcrypto", "-lgmp"))


def broken(directory, right, wrong):
    kernel = shutil.copytree(KERNEL.parents[1], directory / "kernels") / "modexp" / KERNEL.name
    plant(kernel, right, wrong)
    return kernel


def alone(directory, kernel=KERNEL, cc="gcc"):
    """A library with nothing but that kernel, as BN_mod_word."""
    (directory / "export.c").write_text(EXPORT)
    sources = directory / "export.c", kernel
    return compile_c(directory / "alone.so", *sources, flags=("-shared", "-fPIC"), libs=(), cc=cc)


@pytest.mark.parametrize("openssl", SUPPORTED)
def test_results_equal_stocks_and_gmps(driver, openssl):
    ours = run(driver, "compare", openssl=openssl, inverse="on")
    assert ours.stdout == run(driver, "compare", openssl=openssl, shim=None).stdout
    assert ours.stdout.split()[1] == "0"
    assert ours.report["inverse"]["remainder_calls"] == 260 * 9 * 5


def test_it_follows_the_inverses_switch(driver):
    assert run(driver, "compare").report["inverse"]["remainder_calls"] == 0


def test_a_planted_mistake_changes_the_results(driver, tmp_path):
    sound = run(driver, "compare", shim=alone(tmp_path)).stdout
    kernel = broken(tmp_path, "shrink(top.high, d) * b1", "top.high * b1")
    assert run(driver, "compare", shim=alone(tmp_path, kernel)).stdout != sound


def test_the_hook_is_independent_of_secrets(driver):
    assert trace(driver, "trace", inverse="on").leaks == []


@pytest.mark.parametrize("cc", COMPILERS)
def test_every_instruction_of_the_kernel_is_traced(driver, tmp_path, cc):
    library = alone(tmp_path, cc=cc)
    result = trace(driver, "trace", shim=library)
    assert result.leaks == []
    assert result.missed(library, "remainder_by") == []


def test_a_planted_division_is_caught(driver, tmp_path):
    library = alone(tmp_path, broken(tmp_path, CORRECTION, "rest % d.value"))
    assert "division" in trace(driver, "trace", shim=library).kinds


@needs_program("clang")
def test_the_fuzzer_passes_and_finds_a_lost_correction(tmp_path):
    def status(kernel):
        sources, flags = (ROOT / "tests/fuzz/remainder.c", kernel), ("-fsanitize=fuzzer,address",)
        fuzzer = compile_c(tmp_path / "fuzz", *sources, flags=flags, libs=("-lgmp",), cc="clang")
        limits = "-seed=1", "-runs=50000", "-len_control=0", "-max_len=200"
        return run(fuzzer, *limits, f"-artifact_prefix={tmp_path}/", shim=None, status=None).status

    assert status(KERNEL) == 0
    assert status(broken(tmp_path, CORRECTION, "rest")) != 0
