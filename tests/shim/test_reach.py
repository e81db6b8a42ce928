"""How far the shim gets into each kind of libcrypto, and that it says so."""

import hashlib
import json
import re
import shutil
import struct
import sys
from pathlib import Path

import pytest
from hook_support import accelerating_shim
from shim_support import REDIRECT, SHIM, SUPPORTED, SYSTEM, WIDEST, needs_program, run, upstream

BORINGSSL = Path("/usr/lib/x86_64-linux-gnu/android/libcrypto.so.0")
DEBIAN_AND_UPSTREAM = [pytest.param(SYSTEM, id="system"), upstream("3.6")]


@pytest.fixture
def sign(program, rsa_key):
    def operate(*launcher, **options):
        result = run(*launcher, program("rsa_ops.c"), rsa_key(), 2, **options)
        result.seen = json.loads(result.stdout or "null")
        return result

    return operate


def library_path(openssl):
    return Path(run(openssl.program, "version", openssl=openssl).report["libcrypto"]["path"])


def altered_copy(openssl, folder, pattern, replacement):
    """Variables that select a copy of the library with some bytes changed."""
    image, changes = re.subn(pattern, replacement, library_path(openssl).read_bytes(), flags=re.S)
    if not changes:
        pytest.skip("this build lacks the bytes that the test alters")
    (folder / "libcrypto.so.3").write_bytes(image)
    return {"LD_LIBRARY_PATH": str(folder)}


def counts(report):
    """How far the shim got, in all that does not depend on random numbers."""
    return (
        [report["libcrypto"][field] for field in ("reach", "limit")],
        report["blinding"],
        [report[family]["calls"] > 0 for family in ("addsub", "inverse")],
        report["addsub"]["word_calls"] > 0,
        [report["modexp"][field] for field in ("calls", "product_calls")],
    )


def assert_partial(result, openssl, cause):
    library = result.report["libcrypto"]
    assert cause in library["limit"]
    assert not result.report["addsub"]["word_loops"]
    assert result.report["addsub"]["word_calls"] == 0
    # The program makes no BN call of its own, so any that arrive are libcrypto's.
    assert library["reach"] == ("internal" if result.report["addsub"]["calls"] else "external")
    assert openssl is SYSTEM or library["reach"] == "external"


@pytest.mark.parametrize("openssl", SUPPORTED)
def test_full_reach_when_stripped_and_never_on_disk(sign, openssl, tmp_path):
    copy = Path(shutil.copy(library_path(openssl), tmp_path))
    run("strip", "--strip-all", copy, shim=None)
    before = hashlib.sha256(copy.read_bytes()).digest()
    search = f"{tmp_path}:{openssl.env.get('LD_LIBRARY_PATH', tmp_path)}"
    report = sign(env={"LD_LIBRARY_PATH": search}, addsub=WIDEST).report
    assert report["libcrypto"]["path"] == str(copy)
    assert report["libcrypto"]["reach"] == "internal"
    assert report["addsub"]["calls"] > 100
    assert (report["libcrypto"]["limit"] is None) == openssl.has_word_loops
    assert (report["addsub"]["word_calls"] > 100) == openssl.has_word_loops
    assert hashlib.sha256(copy.read_bytes()).digest() == before


@pytest.mark.parametrize("openssl", DEBIAN_AND_UPSTREAM)
def test_full_reach_without_unwind_tables(sign, openssl, tmp_path):
    header, null = (struct.pack("<II", kind, 4) for kind in (0x6474E550, 0))  # PT_GNU_EH_FRAME
    env = altered_copy(openssl, tmp_path, re.escape(header), null)
    switches = {"shim": accelerating_shim(), "blinding": "on", "fast": "on"}
    result, usual = sign(env=env, **switches), sign(openssl=openssl, **switches)
    assert result.report["libcrypto"]["path"] == str(tmp_path / "libcrypto.so.3")
    assert result.seen["digest"] == usual.seen["digest"]
    assert counts(result.report) == counts(usual.report)
    assert result.report["modexp"]["calls"] > 0


def test_no_page_stays_writable_and_executable():
    script = "import ctypes; ctypes.CDLL('libcrypto.so.3'); print(open('/proc/self/maps').read())"
    result = run(sys.executable, "-c", script, blinding="on")
    assert result.report["addsub"]["word_loops"]
    assert " r-xp " in result.stdout
    assert " rwx" not in result.stdout


def test_redirects_are_all_or_nothing_and_keep_landing_pads(program):
    assert run(program("redirect_unit.c", *REDIRECT, libs=()), shim=None).stdout == "passed\n"


@pytest.mark.parametrize("openssl", [upstream("4.0")])
def test_constant_rsa_method_is_sealed_again(openssl):
    script = (
        f"import ctypes; get = ctypes.CDLL('{openssl.library}').RSA_PKCS1_OpenSSL;"
        "get.restype = ctypes.c_size_t; print(get()); print(open('/proc/self/maps').read(), end='')"
    )
    address, *mappings = run(sys.executable, "-c", script, blinding="on").stdout.splitlines()
    ends = ((int(line.split()[0].partition("-")[2], 16), line.split()[1]) for line in mappings)
    assert next(rights for end, rights in ends if int(address) < end) == "r--p"


@pytest.mark.parametrize("denied", ["PROT_EXEC", "(PROT_WRITE|PROT_EXEC)"])
@pytest.mark.parametrize("openssl", DEBIAN_AND_UPSTREAM)
def test_mprotect_denied(sign, program, openssl, denied):
    launcher = program("deny_mprotect.c", flags=(f"-DDENIED={denied}",), libs=())
    if run(launcher, "true", shim=None, status=None).status == 77:
        pytest.skip("this kernel has no seccomp filters")
    assert sign(launcher, openssl=openssl).stderr == ""
    result = sign(launcher, openssl=openssl, addsub=WIDEST, blinding="off")
    assert_partial(result, openssl, "mprotect")
    assert "reaches only part" in result.stderr
    assert result.seen == sign(openssl=openssl, shim=None).seen | {"draws": 0}
    assert result.report["blinding"]["observed_by"] == "key flag"


@needs_program("gdb")
@pytest.mark.parametrize(("function", "switch"), [("BN_add", "addsub"), ("BN_gcd", "inverse")])
def test_debuggers_breakpoint_is_named(function, switch):
    value = {"addsub": WIDEST, "inverse": "on"}[switch]
    steps = (
        f"set exec-wrapper env LD_PRELOAD={SHIM} SHIM_{switch.upper()}={value}",
        "set breakpoint pending on",
        f"break -qualified {function}",
        "run",
    )
    options = [word for step in steps for word in ("-ex", step)]
    done = run("gdb", "-nx", "-batch", *options, "--args", "openssl", "version", shim=None)
    if "ptrace" in done.stderr:
        pytest.skip("this system does not let gdb trace a child")
    assert f"its {function} has a debugger's breakpoint" in done.stderr


def test_loop_with_wrong_answers_is_not_rewritten(tmp_path):
    """The planted fault: bn_add_words keeps its shape, but returns its carry as 3."""
    loop = rb"(\x4c\x13\x04\xc2.{18}\x83\xe0)\x01"
    env = altered_copy(SYSTEM, tmp_path, loop, b"\\1\x03")
    report = run("openssl", "version", env=env).report
    assert "not recognised" in report["libcrypto"]["limit"]
    assert not report["addsub"]["word_loops"]


def assert_steps_aside(*command, **options):
    result = run(*command, **options)
    assert (result.stdout, result.stderr) == (run(*command, shim=None, **options).stdout, "")
    assert result.report["libcrypto"]["reach"] == "none"
    assert result.report["addsub"]["calls"] == 0
    assert result.report["blinding"]["private_ops"] is None
    for switch, value in (("blinding", "off"), ("addsub", "scalar")):
        (line,) = run(*command, status=2, **{switch: value}, **options).stderr.splitlines()
        assert f"SHIM_{switch.upper()}={value}" in line
    return result


@pytest.mark.parametrize("openssl", [upstream("1.1.1")])
def test_older_major_version(openssl, rsa_key):
    command = (openssl.program, "dgst", "-sha256", "-hex", "-sign", rsa_key(), __file__)
    assert_steps_aside(*command, openssl=openssl)


@pytest.mark.skipif(not BORINGSSL.exists(), reason="android-boringssl is not installed")
def test_boringssl(program):
    libs = (BORINGSSL, f"-Wl,-rpath,{BORINGSSL.parent}")
    plugin = program("plugin.c", flags=("-shared", "-fPIC"), libs=libs)
    assert "result=1" in assert_steps_aside(program("plugin_host.c", libs=()), plugin).stdout


@pytest.mark.parametrize(
    ("claims", "cause"),
    [((), "BIGNUM"), (('-DVERSION="LibreSSL 4.1.0"', "-DNUMBER=0x20000000"), "not OpenSSL 3")],
)
def test_unknown_layout_and_libressl_mocks(program, claims, cause):
    mock = program("mock_libcrypto.c", flags=("-shared", "-fPIC", *claims), libs=())
    plugin = program("plugin.c", flags=("-shared", "-fPIC"), libs=(mock,))
    result = assert_steps_aside(program("plugin_host.c", libs=()), plugin)
    assert "result=42" in result.stdout
    assert cause in result.report["libcrypto"]["limit"]


def test_fips_provider_is_named(program, tmp_path):
    source = tmp_path / "fips.c"
    source.write_text("int OSSL_provider_init(void) { return 0; }\n")
    module = shutil.copy(program(source, flags=("-shared",), libs=()), tmp_path / "fips.so")
    script = f"import ctypes; ctypes.CDLL('libcrypto.so.3'); ctypes.CDLL('{module}')"
    assert run(sys.executable, "-c", script).report["fips_provider"]
    assert not run("openssl", "version").report["fips_provider"]
    # Without its guard, the shim can't tell which keys that provider holds.
    launcher = program("deny_mprotect.c", libs=())
    refusal = run(launcher, sys.executable, "-c", script, blinding="on", status=None)
    assert refusal.status == 77 or (refusal.status == 2 and "FIPS" in refusal.stderr)
