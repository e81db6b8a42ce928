"""The quick part of `make prove`, and faults that it must refute.

Each fault's counterexample is run on the CPU, which must give the limbs that the model predicted.
"""

import ctypes
import shutil
import subprocess
from pathlib import Path

import pytest
from prove import SHIM, Claim, compile_arguments, refute, step_claims, vector_kernels
from shim_support import plant
from symbolic_asm import UnsupportedError

pytestmark = pytest.mark.skipif(not shutil.which("clang"), reason="clang is not installed")
CPU_FLAGS = {"avx512": "avx512dq", "avx2": "avx2", "sse42": "sse4_2"}


@pytest.mark.parametrize("kernel", vector_kernels())
def test_each_step_and_tail_equals_ripple_carry(kernel):
    assert [claim for claim in step_claims(kernel) if refute(claim)] == []


def test_a_kernel_without_claims_is_not_passed_over():
    with pytest.raises(UnsupportedError, match="no claims for neon"):
        vector_kernels([{"name": "avx2"}, {"name": "neon"}])


def planted(directory, file, right, wrong):
    shim = shutil.copytree(SHIM, directory / "shim")
    plant(shim / "kernels/addsub" / file, right, wrong)
    return shim


def run_natively(claim, shim, example):
    library = shim / "faulty.so"
    command = ["clang", "-O2", "-shared", "-fPIC", "-o", library]
    subprocess.run([*command, *compile_arguments(claim.source, shim)], check=True)
    function = ctypes.CDLL(library)[claim.function]
    function.restype = limb = ctypes.c_uint64
    r, a, b = ((limb * claim.limbs)(*values) for values in ([], example.a, example.b))
    carry = function(r, a, b, limb(example.carry), limb(claim.limbs))
    return [*r, carry]


# The first two show on one random limb in 2^64, so random testing would miss them.
@pytest.mark.parametrize(
    ("kernel", "function", "file", "right", "wrong"),
    [
        ("avx512", "step_add", "avx512.h", "cmplt_epu64", "cmple_epu64"),
        ("avx2", "step_sub", "vector.h", "splat(add ? -1 : 0)", "splat(-1)"),
        ("sse42", "step_add", "vector.h", " + *carry;", ";"),
        ("sse42", "chain_sub", "chain.h", 'CHAIN("sbb"', 'CHAIN("sub"'),
    ],
)
def test_a_planted_fault_is_refuted_and_the_cpu_agrees(
    tmp_path, kernel, function, file, right, wrong
):
    shim = planted(tmp_path, file, right, wrong)
    claim = [claim for claim in step_claims(kernel) if claim.function == function][-1]
    example = refute(claim, shim)
    assert example is not None
    assert example.got != example.expected
    if CPU_FLAGS[kernel] not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"refuted, but this CPU can't replay it: it lacks {CPU_FLAGS[kernel]}")
    assert run_natively(claim, shim, example) == example.got


def test_a_stray_access_is_no_proof():
    with pytest.raises(IndexError, match="outside"):
        refute(Claim("kernels/addsub/sse42.c", "step_add", 1, "r a b c"))


def test_a_secret_branch_is_no_proof(tmp_path):
    line = "unsigned entered = sum ^ propagate;"
    shim = planted(tmp_path, "vector.h", line, line + 'if (sum) __asm__ volatile("nop");')
    with pytest.raises(UnsupportedError, match="depends on the operands"):
        refute(Claim("kernels/addsub/sse42.c", "step_add", 2, "r a b c"), shim)


LONG_CALL = Claim("kernels/addsub/sse42.c", "sse42_add", 18, "r a b n")


def test_a_call_that_loops_is_proved():
    assert refute(LONG_CALL) is None


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("begin_at(job, i + group + j * LANES)", "begin_at(job, i + j * LANES)"),
        ("group_of(job, i, &carry, 1)", "group_of(job, i, &(unsigned){0}, 1)"),
    ],
    ids=["stale operands", "lost carry"],
)
def test_a_fault_between_steps_is_refuted(tmp_path, right, wrong):
    example = refute(LONG_CALL, planted(tmp_path, "vector.h", right, wrong))
    assert example.got != example.expected
