"""The add/sub kernels on their own, against GMP."""

import shutil

import pytest
from shim_support import C_DIR, KERNELS, ROOT, compile_c, listed, needs_program, plant, run

KERNEL_DIR = ROOT / "shim" / "kernels"
SANITIZE = ("-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
PORTABLE = ("-O1", f"-I{C_DIR}", '-DADDSUB_INTRINSICS="addsub_simde.h"', "-Wno-psabi")


def sources(directory=KERNEL_DIR):
    return ("addsub_kernel.c", *sorted(directory.glob("addsub/*.c")))


def passes(checker, kernel):
    return int(run(checker, kernel, shim=None).stdout.split()[0]) > 100_000


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    "build",
    [
        pytest.param({}, id="gcc"),
        pytest.param({"cc": "clang"}, id="clang", marks=needs_program("clang")),
        pytest.param({"flags": SANITIZE}, id="sanitized"),
    ],
)
def test_kernel_equals_gmp(program, kernel, build):
    assert passes(program(*sources(), libs=("-lgmp",), **build), kernel)


@pytest.mark.parametrize("kernel", [kernel["name"] for kernel in listed("addsub")])
def test_source_is_right_on_any_cpu(program, kernel):
    assert passes(program(*sources(), libs=("-lgmp",), flags=PORTABLE), kernel)


@pytest.mark.parametrize(
    ("right", "wrong", "symptom"),
    [
        ("+ propagate + *carry", "+ propagate", 1),  # a carry lost between vectors
        ("i + 2 * group <= n", "i + group <= n", -11),  # a step into the guard page
    ],
)
def test_planted_fault_is_caught(tmp_path, right, wrong, symptom):
    copy = shutil.copytree(KERNEL_DIR, tmp_path / "kernels")
    plant(copy / "addsub/vector.h", right, wrong)
    flags = (*PORTABLE, "-O0")
    checker = compile_c(tmp_path / "faulty", *sources(copy), libs=("-lgmp",), flags=flags)
    assert run(checker, "avx512", shim=None, status=None).status == symptom
