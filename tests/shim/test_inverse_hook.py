"""SHIM_INVERSE inside libcrypto: stock's behaviour, and proof that the kernels served it."""

import pytest
from shim_support import REDIRECT, ROOT, SUPPORTED, needs_program, run, upstream

every_build = pytest.mark.parametrize("openssl", SUPPORTED)


def calls(done):
    return done.report["inverse"]["calls"]


@every_build
def test_results_flags_and_errors_equal_stock(program, openssl):
    transcript = program("inverse_transcript.c")
    stock = run(transcript, openssl=openssl, shim=None).stdout.splitlines()
    ours = run(transcript, openssl=openssl, inverse="on")
    assert any("error:" in line for line in stock)
    for expected, line in zip(stock, ours.stdout.splitlines(), strict=True):
        assert line == expected
    assert calls(ours) > len(stock) / 2


@every_build
def test_blinding_takes_one_inverse_per_32_signatures(program, rsa_key, openssl):
    command = [program("inverse_use.c"), "sign", rsa_key(1024)]
    first, last_before, first_after, later = (
        run(*command, count, openssl=openssl, inverse="on") for count in (1, 32, 33, 321)
    )
    assert calls(last_before) == calls(first)
    assert calls(first_after) == calls(first) + 1
    assert calls(later) == calls(first) + 10
    assert later.report["blinding"]["blinded_ops"] == 321
    assert later.stdout == run(*command, 321, openssl=openssl, shim=None).stdout


@every_build
def test_generated_keys_pass_the_stock_check(openssl, tmp_path):
    key = tmp_path / "key.pem"
    made = run(openssl.program, "genrsa", "-out", key, 2048, openssl=openssl, inverse="on")
    assert calls(made) > 2
    assert "RSA key ok" in run("openssl", "rsa", "-check", "-noout", "-in", key, shim=None).stdout


def test_it_is_off_by_default(program):
    assert run(program("inverse_use.c"), "threads").report["inverse"]["calls"] == 0


def test_it_needs_no_other_switch(program):
    done = run(program("inverse_use.c"), "threads", inverse=" Yes ", addsub="off")
    assert done.report["inverse"]["mode"] == "on"
    assert calls(done) > 0


def test_threads_with_small_stacks(program):
    """Each inverse also ends up counted, so none of the sizes went to stock."""
    assert calls(run(program("inverse_use.c"), "threads", inverse="on")) == 4 * 9


@every_build
def test_failed_allocations(program, openssl):
    assert calls(run(program("inverse_use.c"), "starved", openssl=openssl, inverse="on")) > 0


@needs_program("qemu-x86_64")
def test_a_cpu_without_avx2(program):
    preload = f"LD_PRELOAD={ROOT / 'libshim.so'}"
    emulator = ["qemu-x86_64", "-cpu", "Nehalem", "-E", preload]
    assert calls(run(*emulator, program("inverse_use.c"), "threads", shim=None, inverse="on")) == 36


@pytest.mark.parametrize("openssl", [upstream("1.1.1")])
def test_an_unsupported_library_is_refused(openssl):
    done = run(openssl.program, "version", openssl=openssl, inverse="on", status=2)
    assert "SHIM_INVERSE=on" in done.stderr
    assert "not OpenSSL 3.x" in done.stderr


def test_a_bad_value_is_refused():
    assert "SHIM_INVERSE=fast" in run("openssl", "version", inverse="fast", status=2).stderr


def test_known_answers_catch_impostors(program):
    finder = ROOT / "shim/hooks/inverse/find.c"
    impostors = program("inverse_impostors.c", finder, *REDIRECT, libs=())
    assert run(impostors, shim=None).stdout.split() == ["right", "wrong", "wrong", "memory"]
