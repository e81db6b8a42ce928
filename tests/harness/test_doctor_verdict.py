"""The verdict that `doctor` opens with, and the refusal of an old hyperfine."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from harness_support import ROOT, SHIMBENCH, compile_c, environment, script, unwrapped

from shimbench import cli
from shimbench.measure import fast_verdict, hyperfine
from shimbench.system import assets, configs, openssl

RECORDED = Path(__file__).with_name("report_lines")
FIPS_CONFIGURATION = """
openssl_conf = init
[init]
providers = providers
alg_section = algorithms
[providers]
default = usual
fips = fips
[usual]
activate = 1
[fips]
module = {module}
activate = 1
[algorithms]
default_properties = {properties}
"""
IDLE_PROVIDER = """
#include <openssl/core_dispatch.h>
static const OSSL_ALGORITHM *query(void) { static const OSSL_ALGORITHM none[1]; return none; }
static const OSSL_DISPATCH table[2] = {{OSSL_FUNC_PROVIDER_QUERY_OPERATION, (void (*)(void))query}};
int OSSL_provider_init(const OSSL_CORE_HANDLE *handle, const OSSL_DISPATCH *in,
                       const OSSL_DISPATCH **out, void **context) { *out = table; return 1; }
"""


def doctor(*launcher, **env):
    """The exit status, the verdict and the rest, each on one line."""
    command = [*launcher, *SHIMBENCH, "doctor"]
    done = subprocess.run(command, env=environment(**env), capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip("seccomp filters can't be installed here")
    assert done.stderr == ""
    # Only a path is left whole.
    assert all(len(line) <= 100 or len(line.split()) <= 2 for line in done.stdout.splitlines())
    return done.returncode, *(unwrapped(part) for part in done.stdout.split("\n\n"))


def test_it_opens_with_what_shim_fast_does():
    kernel = configs.Target(openssl.locate(), assets.shim_library()).fast_kernel("modexp")
    status, verdict, _ = doctor()
    assert status == 0
    if kernel:
        assert verdict.startswith(f"SHIM_FAST=on will take over RSA here: the kernel {kernel} ")
    else:
        assert verdict.startswith("SHIM_FAST=on will leave RSA's exponentiations to libcrypto")


def test_a_cpu_without_a_kernel_keeps_the_inverse():
    _, verdict, _ = doctor(OPENSSL_ia32cap=":0")
    assert verdict.startswith("SHIM_FAST=on will leave RSA's exponentiations to libcrypto, because")
    assert "The kernel scalar will serve the inverse" in verdict


def test_a_ban_on_changing_code_is_named(tmp_path):
    source = (ROOT / "tests/shim/c/deny_mprotect.c").read_text()
    status, verdict, _ = doctor(compile_c(tmp_path / "deny", source))
    assert status == 1
    assert "will leave RSA's exponentiations to libcrypto" in verdict
    assert "MemoryDenyWriteExecute=" in verdict
    assert "inverse" not in verdict


def with_fips(folder, properties):
    module = compile_c(folder / "fips.so", IDLE_PROVIDER, "-shared", "-fPIC")
    (folder / "conf").write_text(FIPS_CONFIGURATION.format(module=module, properties=properties))
    return doctor(OPENSSL_CONF=str(folder / "conf"))


def test_a_fips_provider_that_does_not_sign_changes_nothing(tmp_path):
    _, verdict, rest = with_fips(tmp_path, "?fips=yes")
    assert "FIPS" not in verdict
    assert "FIPS its provider has its own arithmetic" in rest


def test_a_fips_configuration_that_cannot_sign_is_named(tmp_path):
    status, verdict, _ = with_fips(tmp_path, "fips=yes")
    assert status == 1
    assert "openssl can't make an RSA key even without the shim" in verdict
    assert f"Check {tmp_path}/conf: one that asks for FIPS" in verdict


def test_a_kernel_that_the_fips_provider_passes_by_is_not_promised():
    """Recorded from OpenSSL 3.0.20's own provider, which takes minutes to build."""
    report = json.loads((RECORDED / "fips.jsonl").read_text())
    assert report["modexp"]["kernel"] == "avx2"
    assert "will do nothing for RSA here: the FIPS provider" in fast_verdict.of(report)
    report["fips_provider"] = False
    assert "because an engine or another provider made" in fast_verdict.of(report)
    report["blinding"]["private_ops"] = 1
    assert "because the kernel avx2 did not take" in fast_verdict.of(report)


def path_with_hyperfine(folder, version):
    script(folder / "hyperfine", f'[ "$1" = --version ] && echo {version}')
    return f"{folder}:{os.environ['PATH']}"


def test_doctor_names_an_old_hyperfine(tmp_path):
    status, _, rest = doctor(PATH=path_with_hyperfine(tmp_path, "hyperfine 1.12.0"))
    assert status == 0
    assert "is hyperfine 1.12.0, which lacks --shell=none: put hyperfine 1.13 or later" in rest


@pytest.mark.parametrize(
    ("argv", "version"),
    [
        (["run", "first-use"], "hyperfine 1.12.0"),
        (["run", "startup"], "hyperfine 1.9.0"),
        (["compare", "--", "openssl", "version"], "hyperfine 1.12.0"),
        (["run", "speed", "--also", "first-use"], "hyperfine 1.12.0"),
        (["run", "startup"], "something else"),
    ],
    ids=["first-use", "startup", "compare", "companion", "unknown"],
)
def test_an_old_hyperfine_is_refused_at_once(tmp_path, monkeypatch, capsys, argv, version):
    monkeypatch.setenv("PATH", path_with_hyperfine(tmp_path, version))
    monkeypatch.chdir(tmp_path)
    assert cli.main(argv) == 2
    (only,) = capsys.readouterr().err.splitlines()
    assert version in only
    assert "1.13 or later first on PATH" in only


@pytest.mark.parametrize("version", ["1.13.0", "1.100.0", "2.0.0-alpha.1"])
def test_a_later_hyperfine_is_taken(tmp_path, monkeypatch, version):
    monkeypatch.setenv("PATH", path_with_hyperfine(tmp_path, f"hyperfine {version}"))
    assert hyperfine.require() == str(tmp_path / "hyperfine")
