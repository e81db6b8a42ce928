"""`make fuzz` passes on the code as it is, and fails on a planted fault."""

import shutil
import subprocess

import pytest
from shim_support import ROOT, clean_env, needs_program, plant

pytestmark = needs_program("clang")


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("tree")
    for name in ("mk", "shim", "tests/fuzz", "tests/shim/c"):
        shutil.copytree(ROOT / name, root / name)
    shutil.copy(ROOT / "Makefile", root)
    (root / "scripts").mkdir()
    shutil.copy(ROOT / "scripts" / "need-packages.sh", root / "scripts")
    return root


def fuzz(tree, runs, target="addsub"):
    """Bounded by a count of runs, so that a slow machine gets as far as a fast one."""
    variables = [f"FUZZ_TARGETS={target}", "FUZZ_SECONDS=600", f"ARGS=-seed=1 -runs={runs}"]
    variables.append("CPPFLAGS=-DSHIM_PORTABLE -Wno-psabi")  # so that any CPU runs every kernel
    command = ["make", "-s", "-C", tree, "fuzz", *variables]
    return subprocess.run(command, env=clean_env(), capture_output=True, text=True, check=False)


def fuzz_with_fault(tree, file, right, wrong, *how):
    path = tree / "shim" / file
    source = path.read_text()
    plant(path, right, wrong)
    done = fuzz(tree, *how)
    path.write_text(source)
    return done


def test_the_hooks_agree_with_stock(tree):
    done = fuzz(tree, 5000)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Done 5000 runs" in done.stdout


@pytest.mark.parametrize(
    ("file", "right", "wrong"),
    [
        ("kernels/addsub/sse42.h", "splat(INT64_MIN)", "splat(0)"),
        ("hooks/addsub/bignum.h", "r->top = r->neg = 0;", "r->top = 0;"),
    ],
)
def test_a_planted_fault_is_found(tree, file, right, wrong):
    done = fuzz_with_fault(tree, file, right, wrong, 500_000)
    assert done.returncode != 0
    assert "differs from stock" in done.stdout, done.stdout + done.stderr


def test_every_exponentiation_kernel_is_fuzzed(tree):
    done = fuzz(tree, 150, "modexp")
    assert "Done 150 runs" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("kernel", "file", "right", "wrong"),
    [
        ("ifma", "ifma/conversions.h", "carried >>= bits;", "carried = 0;"),
        ("avx2", "avx2/kernel.c", "distance -= 1", "distance -= 2"),
    ],
)
def test_a_fault_in_an_exponentiation_kernel_is_found(tree, kernel, file, right, wrong):
    done = fuzz_with_fault(tree, f"kernels/modexp/{file}", right, wrong, 5000, "modexp")
    assert f"kernel {kernel} differs from GMP" in done.stdout
