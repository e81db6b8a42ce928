"""Secret limbs steer no branch, address or division in the compiled inverse and GCD."""

import shutil

import pytest
from shim_support import ROOT, SHIM, build_shim, compile_c, needs_cpu, needs_program
from trace_support import trace

SYMBOLS = ("inverse_mod", "inverse_gcd")


@pytest.fixture(
    scope="module", params=["shipped", pytest.param("clang", marks=needs_program("clang"))]
)
def shim(request, tmp_path_factory):
    if request.param == "shipped":
        return SHIM
    return build_shim(tmp_path_factory.mktemp("clang"), "CC=clang", "CFLAGS=-O2")


@pytest.fixture(scope="module")
def driver(program):
    return program("inverse_trace.c", "trace.c")


@pytest.mark.parametrize(
    ("kernel", "inner_loop"),
    [("scalar", "transform"), pytest.param("avx2", "run_batches", marks=needs_cpu("avx2"))],
)
def test_kernels_are_independent_of_secrets(driver, shim, kernel, inner_loop):
    result = trace(driver, kernel, shim=shim, symbols=SYMBOLS)
    assert result.leaks == []
    assert not [text for text in result.missed(shim, inner_loop + r"(\..*)?") if "mul" in text]


def test_hooks_reveal_only_lengths_and_existence(driver, shim):
    assert trace(driver, "hooks", shim=shim, inverse="on").leaks == []


def test_a_skipped_correction_is_caught(driver, tmp_path):
    kernels = shutil.copytree(ROOT / "shim" / "kernels", tmp_path / "kernels")
    division = kernels / "inverse_divide.c"
    always = "for (int i = 0; i < 2; i++) {"
    assert always in division.read_text()
    division.write_text(division.read_text().replace(always, "while (top >> 63) {"))
    sources = [*kernels.glob("inverse*.c"), kernels / "gcd.c"]
    flags = ("-shared", "-fPIC", "-Wl,-soname,libshim.so")
    leaky = compile_c(tmp_path / "libshim.so", *sources, flags=flags, libs=())
    assert "branch" in trace(driver, "scalar", shim=leaky, symbols=SYMBOLS).kinds
