"""Secret limbs steer no branch, address or division in the compiled inverse and GCD."""

import shutil

import pytest
from shim_support import ROOT, SHIM_BUILDS, compile_c, kernels, plant, row_of, shim_by
from trace_support import trace

SYMBOLS = ("inverse_mod", "inverse_gcd", "inverse_kernels", "cpu_features")


@pytest.fixture(scope="module", params=SHIM_BUILDS)
def shim(request):
    return shim_by(request.param)


@pytest.fixture(scope="module")
def driver(program):
    return program("inverse_trace.c", "trace.c")


@pytest.mark.parametrize("kernel", kernels("inverse"))
def test_kernels_are_independent_of_secrets(driver, shim, kernel):
    result = trace(driver, row_of("inverse", kernel), shim=shim, symbols=SYMBOLS)
    assert result.leaks == []
    inner_loop = {"scalar": "transform", "avx2": "run_batches"}[kernel]  # a new one must say
    assert not [text for text in result.missed(shim, inner_loop + r"(\..*)?") if "mul" in text]


def test_hooks_reveal_only_lengths_and_existence(driver, shim):
    assert trace(driver, "hooks", shim=shim, inverse="on").leaks == []


def test_a_skipped_correction_is_caught(driver, tmp_path):
    copy = shutil.copytree(ROOT / "shim" / "kernels", tmp_path / "kernels")
    plant(copy / "limbs_divide.c", "for (int i = 0; i < 2; i++) {", "while (top >> 63) {")
    sources = [*copy.glob("inverse/*.c"), *copy.glob("*.c")]
    flags = ("-shared", "-fPIC", "-Wl,-soname,libshim.so")
    leaky = compile_c(tmp_path / "libshim.so", *sources, flags=flags, libs=())
    scalar = row_of("inverse", "scalar")
    assert "branch" in trace(driver, scalar, shim=leaky, symbols=SYMBOLS).kinds
