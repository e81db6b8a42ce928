"""The patches' form, and the files that they add, compiled and run without OpenSSL's source."""

import json
import random
import re
import subprocess
from pathlib import Path

import pytest

from tools.upstream.build import copy_kernels, patch_files
from tools.upstream.source import DEBIAN_SUITES

PATCHES = [patch for series in DEBIAN_SUITES for patch in patch_files(series)]
KERNELS = {"avx512": "avx512vl", "avx2": "avx2", "sse42": "sse4_2", "scalar": "lm"}


def added_files(series):
    new_file = r"^--- /dev/null\n\+\+\+ b/(\S+)\n@@.*\n((?:\+.*\n)+)"
    return {
        name: re.sub(r"(?m)^\+", "", body)
        for patch in patch_files(series)
        for name, body in re.findall(new_file, patch.read_text(), re.MULTILINE)
    }


@pytest.mark.parametrize("patch", PATCHES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_patch_is_a_mail_that_edits_no_existing_header(patch, tmp_path):
    with patch.open() as mail:
        info = subprocess.check_output(["git", "mailinfo", "msg", "diff"], stdin=mail, cwd=tmp_path)
    assert re.search(rb"^Subject: \w", info, re.MULTILINE)
    assert subprocess.check_output(["git", "apply", "--numstat", "diff"], cwd=tmp_path)
    # The patched build reuses stock's objects, which an edited header would leave stale.
    assert not re.findall(r"^--- a/\S+\.h(?:\.in)?$", patch.read_text(), re.MULTILINE)


def test_both_series_add_the_same_files():
    assert added_files("3.0") == added_files("3.5") != {}


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    tree = tmp_path_factory.mktemp("patched")
    files = added_files("3.0") | {
        "include/internal/cryptlib.h": "#define ossl_safe_getenv getenv\n"
    }
    for name, text in files.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)
    copy_kernels(tree)
    (tree / "driver.c").write_text(DRIVER)
    flags = ["-O1", "-Wall", "-Wextra", "-Werror", "-pthread", "-Iinclude", "-Icrypto/bn"]
    subprocess.run(["cc", *flags, *tree.rglob("*.c"), "-o", "driver"], cwd=tree, check=True)

    def run(operands=b"", **env):
        return subprocess.run([tree / "driver"], input=operands, env=env, capture_output=True)

    return run


# Stands in for the patched OpenSSL files: two private operations, then a + b and a - b.
DRIVER = """
#include <stdio.h>
#include "bn_kernels.h"
#include "crypto/patch_report.h"

int main(void)
{
    static uint64_t in[512], out[257];
    size_t n = fread(in, 8, 512, stdin) / 2;
    ossl_patch_count_private_op(0);
    ossl_patch_count_private_op(1);
    for (int op = 0; op < 2 && ossl_bn_kernel.add; op++) {
        out[n] = (op ? ossl_bn_kernel.sub : ossl_bn_kernel.add)(out, in, in + n, n);
        fwrite(out, 8, n + 1, stdout);
    }
    return 0;
}
"""


@pytest.mark.parametrize("switch", [*KERNELS, "auto", ""])
@pytest.mark.parametrize("limbs", [1, 17, 200])
def test_switch_selects_a_kernel_that_adds_and_is_counted(driver, tmp_path, switch, limbs):
    bits, rng = 64 * limbs, random.Random(limbs)
    a, b = rng.getrandbits(bits), rng.getrandbits(bits)
    operands = (a | b << bits).to_bytes(16 * limbs, "little")
    done = driver(operands, OPENSSL_BN_ADDSUB=switch, OPENSSL_PATCH_REPORT=str(tmp_path / "r"))
    if KERNELS.get(switch, "lm") not in Path("/proc/cpuinfo").read_text().split():
        assert (done.returncode, b"this CPU cannot" in done.stderr) == (2, True)
        return
    expected = (a + b, (a - b) % (2 << bits))
    assert done.stdout == b"".join(x.to_bytes(8 * limbs + 8, "little") for x in expected)
    report = json.loads((tmp_path / "r").read_text())
    assert report["blinding"] == {"private_ops": 2, "blinded_ops": 1}
    assert report["addsub"]["word_calls"] == 2
    assert report["addsub"]["kernel"] in ([switch] if switch in KERNELS else KERNELS)


def test_off_installs_no_kernel(driver, tmp_path):
    done = driver(bytes(16), OPENSSL_BN_ADDSUB="off", OPENSSL_PATCH_REPORT=str(tmp_path / "r"))
    assert (done.returncode, done.stdout) == (0, b"")
    report = json.loads((tmp_path / "r").read_text())
    assert report["addsub"] == {"kernel": "off", "word_loops": False, "word_calls": 0}


@pytest.mark.parametrize(
    ("variable", "value"),
    [("OPENSSL_BN_ADDSUB", "avx-512"), ("OPENSSL_PATCH_REPORT", "/dev/null/r")],
)
def test_bad_value_ends_the_process_and_names_the_variable(driver, variable, value):
    done = driver(**{variable: value})
    assert done.returncode == 2
    assert f"{variable}={value}" in done.stderr.decode()
