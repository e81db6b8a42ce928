"""Libraries built with link-time optimisation, through stand-ins that build in a moment."""

import json
import sys

import pytest
from hook_support import accelerating_shim
from shim_support import ROOT, SYSTEM, WIDEST, run, upstream
from test_reach import DEBIAN_AND_UPSTREAM, altered_copy

REDIRECT = [
    ROOT / f"shim/libcrypto/{name}.c" for name in ("redirect", "prologue", "code", "object")
]


@pytest.mark.parametrize("openssl", DEBIAN_AND_UPSTREAM)
def test_all_but_the_word_loops_is_reached(program, rsa_key, openssl, tmp_path):
    command = (program("rsa_ops.c"), rsa_key(), 2)
    env = altered_copy(openssl, tmp_path, rb" -DNDEBUG", b" -flto=16")
    shim = accelerating_shim()
    result = run(*command, shim=shim, env=env, blinding="on", addsub=WIDEST, fast="on")
    stock = run(*command, env=env, shim=None)
    assert json.loads(result.stdout)["digest"] == json.loads(stock.stdout)["digest"]
    assert "link-time optimisation" in result.stderr
    report = result.report
    assert (report["libcrypto"]["reach"], report["libcrypto"]["link_time_optimised"]) == (
        "internal",
        True,
    )
    assert report["blinding"]["observed_by"] == "BN_BLINDING_convert_ex"
    assert (report["addsub"]["word_loops"], report["addsub"]["word_calls"]) == (False, 0)
    assert min(report["addsub"]["calls"], report["inverse"]["calls"]) > 0
    usual = run(*command, shim=shim, openssl=openssl, fast="on").report
    assert report["modexp"]["calls"] == usual["modexp"]["calls"] > 0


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


def test_foreign_key_is_still_noticed(program, rsa_key, tmp_path):
    env = altered_copy(SYSTEM, tmp_path, rb" -DNDEBUG", b" -flto=16")
    command = (program("rsa_ops.c"), rsa_key(), 1, "legacy", "engine")
    assert "foreign RSA key" in run(*command, env=env, blinding="on", status=2).stderr


@pytest.mark.parametrize("flags", [(), ("-fno-plt",)])
def test_function_is_redirected_only_if_its_callers_keep_to_the_abi(program, flags):
    callers = program("lto_callers.c", *REDIRECT, flags=("-flto", *flags), libs=())
    assert run(callers, "opaque", "checked", shim=None).stdout == "right\n"
    assert "link-time optimisation" in run(callers, "leaf", "checked", shim=None).stdout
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
