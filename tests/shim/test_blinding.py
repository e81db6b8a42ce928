"""SHIM_BLINDING, observed through the random bytes that blinding draws."""

import functools
import json

import pytest
from shim_support import SUPPORTED, WIDEST, build_shim, copy_sources, plant, run

USES = 70  # blinding draws afresh at the 1st, 33rd and 65th


@pytest.fixture
def rsa(program, rsa_key):
    def operate(*words, key=None, uses=USES, **options):
        result = run(program("rsa_ops.c"), key or rsa_key(), uses, *words, **options)
        result.seen = json.loads(result.stdout or "null")
        return result

    return operate


@pytest.mark.parametrize("words", ["sign", "decrypt", "legacy sign", "legacy decrypt"])
@pytest.mark.parametrize("openssl", SUPPORTED)
def test_four_configurations_switch_and_agree(rsa, openssl, words):
    stock = rsa(*words.split(), openssl=openssl, shim=None).seen
    assert stock["ok"] == USES
    assert stock["draws"] >= 3
    for blinding in ("on", "off"):
        for addsub in ("off", WIDEST):
            result = rsa(*words.split(), openssl=openssl, blinding=blinding, addsub=addsub)
            assert (result.seen["ok"], result.seen["digest"]) == (USES, stock["digest"])
            assert result.seen["draws"] >= 3 if blinding == "on" else result.seen["draws"] == 0
            assert result.report["blinding"] == {
                "mode": blinding,
                "private_ops": USES,
                "blinded_ops": USES if blinding == "on" else 0,
                "observed_by": "BN_BLINDING_convert_ex",
            }
            assert (result.report["addsub"]["word_calls"] > 0) == (
                addsub != "off" and openssl.has_word_loops
            )


@pytest.mark.parametrize("report", [False, True])
@pytest.mark.parametrize(
    ("mode", "request_", "blinded"),
    [
        ("app", "nothing", True),
        ("app", "call-off", False),
        ("app", "flag", False),
        ("app", "flag call-on", True),
        ("on", "call-off", True),
        ("on", "flag", True),
        ("off", "call-on", False),
    ],
)
@pytest.mark.parametrize("openssl", SUPPORTED)
def test_forced_modes_overrule_the_program(rsa, openssl, mode, request_, blinded, report):
    result = rsa("legacy", *request_.split(), openssl=openssl, blinding=mode, report=report, uses=3)
    assert (result.seen["ok"], result.seen["draws"] > 0) == (3, blinded)
    if report:
        assert result.report["blinding"]["blinded_ops"] == (3 if blinded else 0)


@pytest.mark.parametrize("openssl", SUPPORTED)
def test_turning_blinding_on_again_frees_the_old_factors(program, rsa_key, openssl):
    command = (program("blinding_on_again.c"), rsa_key())
    stock = run(*command, openssl=openssl, shim=None).stdout
    assert run(*command, openssl=openssl, blinding="on").stdout == stock


def test_switching_off_a_copy_is_seen_to_do_nothing(rsa):
    """The planted fault: RSA_blinding_off on EVP_PKEY_get1_RSA's copy must not pass for off."""
    result = rsa("call-off")
    assert result.seen["draws"] >= 3
    assert result.report["blinding"]["blinded_ops"] == USES


def test_only_off_warns_and_only_once(rsa):
    assert rsa(blinding="on").stderr == rsa().stderr == ""
    (line,) = rsa("fork", blinding="off").stderr.splitlines()
    assert "measurement only" in line


@pytest.mark.parametrize("blinding", ["on", "off"])
@pytest.mark.parametrize("shape", ["three primes", "legacy no-crt", "legacy no-e"])
def test_unusual_keys(rsa, rsa_key, shape, blinding):
    key = rsa_key(primes=3 if shape == "three primes" else 2)
    stock = rsa(*shape.split(), key=key, shim=None, uses=34).seen
    seen = rsa(*shape.split(), key=key, blinding=blinding, addsub=WIDEST, uses=34).seen
    assert (seen["ok"], seen["digest"]) == (34, stock["digest"])
    assert (seen["draws"] > 0) == (blinding == "on")


def test_key_that_cannot_be_blinded_fails_as_on_stock(rsa):
    words = ("legacy", "no-crt", "no-e")
    assert rsa(*words, shim=None, uses=1).seen["ok"] == 0
    assert rsa(*words, blinding="on", uses=1).seen["ok"] == 0
    assert rsa(*words, blinding="off", uses=1).seen["ok"] == 1


@pytest.mark.parametrize(
    ("words", "fault"),
    [
        ("no-crt zero-e call-off", "is zero"),
        ("no-crt zero-e decrypt flag", "is zero"),
        ("zero-e off-first", "is zero"),
        ("no-crt wrong-e call-off", "does not match"),
        ("no-crt wrong-e off-first", "does not match"),
        ("wrong-e flag", "does not match"),
        ("no-crt no-e call-off", "is missing"),
    ],
)
def test_key_that_only_works_unblinded_is_refused(rsa, words, fault):
    words = ("legacy", *words.split())
    right = rsa("legacy", *{"decrypt"} & set(words), shim=None, uses=1).seen["digest"]
    assert rsa(*words, uses=1).seen["digest"] == right
    refused = rsa(*words, blinding="on", uses=1, status=2)
    assert refused.stdout == ""
    assert f"public exponent {fault}" in refused.stderr


def test_zero_exponent_is_refused_even_if_the_program_blinds(rsa):
    assert "is zero" in rsa("legacy", "no-crt", "zero-e", blinding="on", status=2).stderr


@pytest.mark.parametrize("words", ["no-crt off-first", "no-crt call-off", "no-e call-off"])
def test_sound_key_is_blinded_against_the_programs_wish(rsa, words):
    seen = rsa("legacy", *words.split(), blinding="on", uses=2).seen
    assert seen["draws"] > 0
    assert seen["digest"] == rsa("legacy", shim=None, uses=2).seen["digest"]


@pytest.mark.parametrize("words", ["legacy engine", "pkey-method"])
@pytest.mark.parametrize("openssl", SUPPORTED)
def test_forced_blinding_refuses_a_foreign_key(rsa, openssl, words):
    if openssl.name.startswith("4"):
        pytest.skip("OpenSSL 4 has neither engines nor EVP_PKEY_METHODs")
    assert rsa(*words.split(), openssl=openssl).seen["ok"] == USES
    (line,) = rsa(*words.split(), openssl=openssl, blinding="on", status=2).stderr.splitlines()
    assert "SHIM_BLINDING=on" in line
    assert "engine" in line


def test_forked_counts_add_up(rsa):
    reports = rsa("fork", uses=5).reports
    assert [report["blinding"]["private_ops"] for report in reports] == [5, 10]
    assert len({report["pid"] for report in reports}) == 2


@pytest.mark.parametrize("openssl", SUPPORTED)
def test_threads_share_a_key(rsa, openssl):
    stock = rsa("threads", openssl=openssl, shim=None, uses=34).seen
    result = rsa("threads", openssl=openssl, blinding="on", uses=34)
    assert result.seen["digest"] == stock["digest"]
    assert result.report["blinding"]["blinded_ops"] == 8 * 34


def test_threads_are_clean_under_thread_sanitizer(tmp_path, program, rsa_key):
    sanitize = "CFLAGS=-O0 -g -fsanitize=thread"
    checked = program("rsa_ops.c", flags=("-g", "-fsanitize=thread"))
    # The sanitizer can't see libcrypto's atomics, so it must not judge libcrypto's calls to libc.
    suppressions = tmp_path / "suppressions"
    suppressions.write_text("called_from_lib:libcrypto.so.3\n")

    def sign(shim, *words, **options):
        # Older runtimes can't cope with wide address randomisation.
        command = ("setarch", "-R", "env", f"LD_PRELOAD={shim}", checked, rsa_key(), 34, "threads")
        env = {"TSAN_OPTIONS": f"suppressions={suppressions}"}
        return run(*command, *words, shim=None, env=env, **options)

    # That hides libcrypto's locks too, and one of them guards a shared key's blinding factors.
    # So our add/sub, which may write those, runs only where each thread has its own key.
    share_key = functools.partial(sign, addsub="off")

    tree = copy_sources(tmp_path / "tree")
    shim = build_shim(tmp_path, sanitize, root=tree)
    apart = sign(shim, "own-keys", blinding="on")
    assert apart.report["addsub"]["calls"] > 0
    for result in (apart, share_key(shim, blinding="on"), share_key(shim, blinding="off")):
        assert "ThreadSanitizer" not in result.stderr
        assert result.report["blinding"]["private_ops"] == 8 * 34

    plant(
        tree / "shim/hooks/blinding/blinding.c", "SHIM_THREAD_LOCAL unsigned conv", "unsigned conv"
    )
    racy = build_shim(tmp_path, sanitize, root=tree)
    assert "data race" in share_key(racy, blinding="on", status=None).stderr
