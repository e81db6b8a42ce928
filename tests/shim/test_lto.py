"""What is done to a library follows from its code, whatever it says of its compiler flags."""

import json
import sys

import pytest
from hook_support import accelerating_shim, with_fault
from shim_support import REDIRECT, ROOT, SHIM, WIDEST, needs_program, run, upstream
from test_reach import DEBIAN_AND_UPSTREAM, altered_copy, counts

MERGED = "link-time optimisation has merged its word loops with their callers"


@pytest.mark.parametrize("claim", [" -flto=16 ", "-DBN_DEBUG"], ids=str.strip)
@pytest.mark.parametrize("openssl", DEBIAN_AND_UPSTREAM)
def test_a_false_claim_costs_no_reach(program, rsa_key, openssl, tmp_path, claim):
    command = (program("rsa_ops.c"), rsa_key(), 2)
    env = altered_copy(openssl, tmp_path, rb"compiler: .{10}", f"compiler: {claim}".encode())
    switches = {"shim": accelerating_shim(), "blinding": "on", "addsub": WIDEST, "fast": "on"}
    result, usual = run(*command, env=env, **switches), run(*command, openssl=openssl, **switches)
    assert json.loads(result.stdout)["digest"] == json.loads(usual.stdout)["digest"]
    assert counts(result.report) == counts(usual.report)
    assert (result.stderr, result.report["libcrypto"]["link_time_optimised"]) == ("", False)


def in_small_libcrypto(program, *flags):
    """The report, once the library's work has come out as in stock."""
    flags = ("-shared", "-fPIC", *flags)
    library = program("small_libcrypto.c", "small_loops.c", flags=flags, libs=())
    command = (program("scope_host.c", libs=()), library, "work 0")
    result = run(*command)
    assert result.stdout == run(*command, report=False).stdout == run(*command, shim=None).stdout
    return result.report


BUILDS = {
    "separate": ((), None),
    "unoptimised": (("-O0",), None),
    "no-unwind-tables": (("-fno-asynchronous-unwind-tables",), None),
    "split": (("-DSPLIT",), None),
    "inlined": (("-flto", "-O3"), MERGED),
    "registers-kept": (("-flto", "-fno-inline"), MERGED),
    "room-inlined": (("-DROOM_INLINED",), MERGED),
    "reordered": (("-DREORDERED",), "its word loops were not recognised"),
}


@pytest.mark.parametrize("build", BUILDS)
def test_word_loops_are_taken_only_from_callers_that_keep_to_the_abi(program, build):
    flags, limit = BUILDS[build]
    report = in_small_libcrypto(program, *flags)
    assert (report["libcrypto"]["reach"], report["libcrypto"]["limit"]) == ("internal", limit)
    assert report["libcrypto"]["link_time_optimised"] == (limit == MERGED)
    assert (report["addsub"]["calls"], report["addsub"]["word_calls"]) == (1, 0 if limit else 117)


def test_a_debugging_build_is_known_by_what_it_does(program):
    library = in_small_libcrypto(program, "-DDEBUGGED")["libcrypto"]
    assert library["reach"] == "none"
    assert "BIGNUM" in library["limit"]


@needs_program("valgrind")
def test_a_trial_leaves_no_stale_jump_under_valgrind(program, rsa_key, tmp_path):
    """Valgrind keeps its translation of a file's code that has changed since."""
    command = (program("inverse_use.c"), "sign", rsa_key(1024), 1)
    native = run(*command, inverse="on")
    command = ("valgrind", "-q", "--tool=none", *command)
    emulated = run(*command, inverse="on")
    assert emulated.stdout == native.stdout
    assert emulated.reports[-1]["inverse"]["calls"] == native.report["inverse"]["calls"] > 0
    faulty = with_fault(SHIM, tmp_path, "shim/libcrypto/redirect.c", "tried = site", "tried = NULL")
    missed = run(*command, shim=faulty, inverse="on")
    assert missed.reports[-1]["inverse"]["calls"] < native.report["inverse"]["calls"]


@pytest.mark.parametrize("openssl", [upstream("3.6")])
def test_gcd_is_served_where_the_inverse_is_not_found(openssl, tmp_path):
    """The inverse is found through this export, which the library itself calls directly."""
    name = b"BN_BLINDING_create_param"
    env = altered_copy(openssl, tmp_path, name + rb"\0", name.lower() + b"\0")
    script = (
        "import ctypes; crypto = ctypes.CDLL('libcrypto.so.3'); new = ctypes.c_void_p;"
        "crypto.BN_new.restype = crypto.BN_value_one.restype = crypto.BN_CTX_new.restype = new;"
        "one = new(crypto.BN_value_one());"
        "crypto.BN_gcd(new(crypto.BN_new()), one, one, new(crypto.BN_CTX_new()))"
    )
    inverse = run(sys.executable, "-c", script, env=env, fast="on").report["inverse"]
    assert (inverse["calls"], inverse["why_not"]) == (1, "its modular inverse was not recognised")
    run(sys.executable, "-c", script, env=env, inverse="on", status=2)


@pytest.mark.parametrize("flags", [(), ("-fno-plt",)])
def test_function_is_redirected_only_if_its_callers_keep_to_the_abi(program, flags):
    callers = program("lto_callers.c", *REDIRECT, flags=("-flto", *flags), libs=())
    assert run(callers, "opaque", "checked", shim=None).stdout == "right\n"
    assert "fitted to it" in run(callers, "leaf", "checked", shim=None).stdout
    # The planted fault: without the check, the caller loses what it kept in a spared register.
    assert run(callers, "leaf", "unchecked", shim=None).stdout == "wrong\n"


@pytest.mark.parametrize(
    ("arguments", "found"),
    [("in,a,m,ctx,&none", 1), ("in,m,a,ctx,&none", 0), ("in,a,m,(BN_CTX*)&none,(int*)ctx", 0)],
)
def test_split_inverse_is_taken_only_with_its_arguments_in_place(program, arguments, found):
    sources = ("lto_inverse.c", ROOT / "shim/hooks/inverse/find.c", *REDIRECT)
    split = program(*sources, flags=("-rdynamic", f"-DARGUMENTS={arguments}"), libs=())
    assert run(split, shim=None).stdout == f"found={found} guessed=0 restored=1\n"


@pytest.mark.parametrize(
    ("change", "found"),
    [
        ("SPLIT_OFF=0", 1),
        ("SPLIT_OFF=a->top==7", 0),
        ("ARGUMENTS=r,b,a,ctx,mont", 0),
        ("ARGUMENTS=r,a,a,mont,ctx", 0),
    ],
)
def test_product_is_taken_only_whole_and_with_its_arguments_in_place(program, change, found):
    flags = ("-rdynamic", "-ffunction-sections", "-Wl,--gc-sections", f"-D{change}")
    caller = program("lto_product.c", *REDIRECT, flags=flags, libs=())
    assert run(caller, shim=None).stdout == f"found={found} guessed=0\n"
