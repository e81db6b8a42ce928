"""Secrets steer no branch, address or division in the compiled exponentiation."""

import functools
import os
import shutil

import pytest
from shim_support import (
    ROOT,
    SHIM_BUILDS,
    compile_c,
    kernels,
    listed,
    needs_cpu,
    plant,
    row_of,
    shim_by,
)
from test_modexp_kernel import objects
from trace_support import trace

KERNELS = kernels("modexp")
# A new kernel must say: the functions that multiply for it, their instruction, and lengths that
# reach every one. The first serves for the code around the products, but for IFMA's long set-up.
PRODUCTS = {
    "ifma": (
        r"ifma_(multiply|square|step|fold|lone)[\w.]*",
        "vpmadd52",
        (4, 8, 16, 24, 32, 33, 53),
    ),
    "avx512": (r"avx512_(multiply|square|fold)[\w.]*", "vfmadd", (16, 24, 32, 48)),
    "avx2": (r"avx2_(multiply|square|fold)[\w.]*", "vfmadd", (8, 9, 12, 16, 20, 24, 32, 37)),
}


@pytest.fixture(scope="module")
def tracer(program):
    driver = program("modexp_trace.c", "trace.c")

    def run(what, kernel, *lengths, **options):
        symbols = ("modexp_kernels", "modexp_run", "cpu_features")
        return trace(driver, what, row_of("modexp", kernel), *lengths, symbols=symbols, **options)

    return run


@pytest.mark.parametrize("build", SHIM_BUILDS)
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_product_and_the_code_around_them(tracer, kernel, build):
    functions, instruction, lengths = PRODUCTS[kernel]
    run = functools.partial(tracer, shim=shim_by(build))
    products = run("products", kernel, *lengths)
    assert products.leaks == []
    assert [
        line for line in products.missed(shim_by(build), functions) if instruction in line
    ] == []
    assert run("pspd" if kernel == "ifma" else "p-p-", kernel, lengths[0]).leaks == []
    if kernel == "ifma":
        assert run("--P-", kernel, 33).leaks == []


@pytest.mark.parametrize("build", SHIM_BUILDS)
@pytest.mark.parametrize("kernel", [k["name"] for k in listed("modexp") if k["runs"]][:1])
def test_the_hooks_reveal_only_lengths(tracer, kernel, build):
    assert tracer("hooks", kernel, 4, shim=shim_by(build), modexp=kernel).leaks == []


def leaky_shim(directory, file, right, wrong):
    copy = shutil.copytree(ROOT / "shim" / "kernels", directory / "kernels")
    plant(copy / file, right, wrong)
    parts = objects("gcc") | {file: copy / file}
    flags = ("-shared", "-fPIC", "-Wl,-soname,libshim.so")
    return compile_c(directory / "libshim.so", *parts.values(), flags=flags, libs=())


@pytest.mark.parametrize(
    ("file", "right", "wrong", "kind"),
    [
        ("modexp/modexp.c", "entry(w, bit, 0),", "entry(w, bit, wanted[0] & 1),", "address"),
        ("modexp/modexp.c", "place != top)", "place != top && wanted[0])", "branch"),
    ],
)
@pytest.mark.parametrize("kernel", KERNELS)
def test_a_planted_leak_is_caught(tracer, tmp_path, kernel, file, right, wrong, kind):
    assert kind in tracer("-s--", kernel, 4, shim=leaky_shim(tmp_path, file, right, wrong)).kinds


@needs_cpu("avx2")
@needs_cpu("fma")
def test_a_look_up_that_stops_at_its_entry_is_caught(tracer, tmp_path):
    leaky = leaky_shim(
        tmp_path, "modexp/avx2/kernel.c", "i < (size_t)1 << window", "i <= *wanted % (1U << window)"
    )
    assert "branch" in tracer("-s--", "avx2", 4, shim=leaky).kinds


@pytest.mark.skipif(not os.environ.get("SLOW_TESTS"), reason="takes minutes; set SLOW_TESTS=1")
@pytest.mark.parametrize("build", SHIM_BUILDS)
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_job_in_every_shape(tracer, kernel, build):
    run = functools.partial(tracer, shim=shim_by(build))
    *shared, longest = PRODUCTS[kernel][2]
    assert run("pspd", kernel, *shared).leaks == []
    assert run("-sp-", kernel, longest).leaks == []
    assert run("windows", kernel, shared[0]).leaks == []
    assert run("hooks", kernel, shared[0], modexp=kernel).leaks == []
