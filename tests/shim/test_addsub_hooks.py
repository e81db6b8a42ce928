"""BN_add, BN_sub, BN_uadd and BN_usub under the shim, against stock and Python's integers."""

import functools

import pytest
from hook_support import each_kernel_of
from shim_support import (
    ROOT,
    SUPPORTED,
    SYSTEM,
    WIDEST,
    build_shim,
    copy_sources,
    needs_program,
    plant,
    run,
)

CASES = 12_000
SANITIZE = "-fsanitize=address,undefined -fno-sanitize-recover=all"


@pytest.fixture(scope="module")
def transcript(program):
    return program("addsub_transcript.c")


@pytest.fixture(scope="module")
def stock(transcript):
    return functools.cache(
        lambda openssl: run(transcript, CASES, openssl=openssl, shim=None).stdout.splitlines()
    )


def first_difference(result, expected):
    pairs = zip(result.stdout.splitlines(), expected, strict=True)
    return next((pair for pair in pairs if pair[0] != pair[1]), None)


@pytest.mark.parametrize("mode", ["auto", "off"])
def test_each_mode_equals_stock(transcript, stock, mode):
    assert not first_difference(run(transcript, CASES, addsub=mode, report=False), stock(SYSTEM))


@each_kernel_of("addsub")
def test_each_kernel_equals_stock(transcript, stock, kernel):
    result = run(transcript, CASES, report=False, **kernel.forced)
    assert not first_difference(result, stock(SYSTEM))


@pytest.mark.parametrize("report", [False, True])
@pytest.mark.parametrize("openssl", SUPPORTED)
def test_each_library_equals_stock(transcript, stock, openssl, report):
    result = run(transcript, CASES, openssl=openssl, report=report)
    assert not first_difference(result, stock(openssl))
    if report:
        assert result.report["addsub"]["calls"] == CASES


def test_results_equal_python(transcript):
    seen = set()
    for line in run(transcript, CASES, report=False).stdout.splitlines():
        call, *numbers, _, ok, rest = line.split(maxsplit=6)
        a, b, r = (int(number, 16) for number in numbers)
        seen.update(word for word in ("static", "arg2 lt arg3", "secure=1") if word in rest)
        untrimmed = any(number.lstrip("-").startswith("0x" + "0" * 17) for number in numbers[:2])
        if ok == "0":
            seen.add("failed")
        elif not untrimmed and (call != "usub" or abs(a) >= abs(b)):
            sums = {"add": a + b, "sub": a - b, "uadd": abs(a) + abs(b), "usub": abs(a) - abs(b)}
            assert r == sums[call], line
            assert numbers[2].startswith("-") == (r < 0), line
            seen.add(call if r else "zero")
    cases = {"static", "arg2 lt arg3", "secure=1", "failed", "zero", "add", "sub", "uadd", "usub"}
    assert seen == cases


def test_clean_under_sanitizers(tmp_path, program, stock):
    shim = build_shim(tmp_path, f"CFLAGS=-O0 {SANITIZE}")
    checked = program("addsub_transcript.c", flags=tuple(SANITIZE.split()))
    env = {"ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0"}
    for kernel in ("auto", WIDEST):
        result = run(checked, CASES, shim=shim, addsub=kernel, env=env)
        assert not first_difference(result, stock(SYSTEM))
        assert result.report["addsub"]["word_loops"]


@needs_program("qemu-x86_64")
@pytest.mark.parametrize("cpu", ["qemu64", "Haswell"])
def test_same_binary_runs_without_avx512(transcript, stock, cpu):
    def emulate(**options):
        preload = f"LD_PRELOAD={ROOT / 'libshim.so'}"
        return run("qemu-x86_64", "-cpu", cpu, "-E", preload, transcript, 500, shim=None, **options)

    result = emulate()
    assert not first_difference(result, stock(SYSTEM)[:500])
    assert result.report["addsub"]["kernel"] == "scalar"
    assert "SHIM_ADDSUB=avx512: this CPU can't" in emulate(addsub="avx512", status=2).stderr


def test_planted_fault_is_caught(tmp_path, transcript, stock):
    tree = copy_sources(tmp_path / "tree")
    plant(tree / "shim/hooks/addsub/bignum.h", "r->top = r->neg = 0;", "r->top = 0;")
    negative_zero = build_shim(tmp_path, "CFLAGS=-O0", root=tree)
    assert first_difference(run(transcript, CASES, shim=negative_zero), stock(SYSTEM))
