"""The quick part of the add/sub proof, and faults that it must refute.

Each fault's counterexample is run on the CPU, which must give the limbs that the model predicted.
"""

import ctypes
import subprocess

import pytest
from claims.addsub import RefutedError, claims, compile_arguments, prove_call, step_claims
from interpreter.ir import UnprovedError
from prove import SHIM, names
from shim_support import CPU_FLAGS

NEEDS = {"avx512": "avx512dq", "avx2": "avx2", "sse42": "sse4_2"}
SSE42 = "kernels/addsub/sse42.c"


@pytest.mark.parametrize("kernel", [name for name in names("addsub") if name != "scalar"])
def test_each_step_and_tail_equals_ripple_carry(kernel):
    assert {claim.prove(SHIM) for claim in step_claims(kernel)} == {()}


def test_a_kernel_without_claims_is_not_passed_over():
    with pytest.raises(UnprovedError, match="no claims for neon"):
        list(claims(SHIM, ["avx2", "neon"]))


def run_natively(claim, shim, example):
    source, name, limbs, _ = claim.arguments
    command = ["clang", "-O2", "-I.", "-shared", "-fPIC", "-o", "faulty.so"]
    subprocess.run([*command, *compile_arguments(source)], cwd=shim, check=True)
    function = ctypes.CDLL(shim / "faulty.so")[name]
    function.restype = limb = ctypes.c_uint64
    r, a, b = ((limb * limbs)(*values) for values in ([], example.a, example.b))
    carry = function(r, a, b, limb(example.carry), limb(limbs))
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
    planted, kernel, function, file, right, wrong
):
    shim = planted(f"addsub/{file}", right, wrong)
    claim = [claim for claim in step_claims(kernel) if function in claim.arguments][-1]
    with pytest.raises(RefutedError) as caught:
        claim.prove(shim)
    example = caught.value
    assert example.got != example.expected
    if NEEDS[kernel] not in CPU_FLAGS:
        pytest.skip(f"refuted, but this CPU can't replay it: it lacks {NEEDS[kernel]}")
    assert run_natively(claim, shim, example) == example.got


def test_a_stray_access_is_no_proof():
    with pytest.raises(UnprovedError, match="outside"):
        prove_call(SHIM, SSE42, "step_add", 1, "rabc")


def test_a_secret_branch_is_no_proof(planted):
    line = "unsigned entered = sum ^ propagate;"
    shim = planted("addsub/vector.h", line, line + 'if (sum) __asm__ volatile("nop");')
    with pytest.raises(UnprovedError, match="depends on the operands"):
        prove_call(shim, SSE42, "step_add", 2, "rabc")


LONG_CALL = SSE42, "sse42_add", 18, "rabn"


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("begin_at(job, i + group + j * LANES)", "begin_at(job, i + j * LANES)"),
        ("group_of(job, i, &carry, 1)", "group_of(job, i, &(unsigned){0}, 1)"),
    ],
    ids=["stale operands", "lost carry"],
)
def test_a_call_that_loops_is_proved_unless_its_steps_are_joined_wrongly(planted, right, wrong):
    prove_call(SHIM, *LONG_CALL)
    with pytest.raises(RefutedError) as caught:
        prove_call(planted("addsub/vector.h", right, wrong), *LONG_CALL)
    assert caught.value.got != caught.value.expected
