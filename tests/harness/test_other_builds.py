"""The harness on what distributions ship: LTO builds, OpenSSL 4, hyperfine 2, newer CPU masks."""

import json
import os
from pathlib import Path

import pytest
from harness_support import ROOT, lto_stand_in

from shimbench import cli
from shimbench.data import cpu_mask, store
from shimbench.errors import MeasurementError
from shimbench.measure import hyperfine
from shimbench.report import reports
from shimbench.system import ifma, openssl
from shimbench.system.configs import Config

FOUR = Path(os.environ.get("UPSTREAM_OPENSSL_DIR") or ROOT / "build/openssl").resolve() / "4.0"
QUICK = ["run", "paired", "--bits", "1024", "--rounds", "1", "--seconds", "0.05"]


def test_lto_build_is_measured_without_a_flag_and_labelled(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("LD_LIBRARY_PATH", lto_stand_in(tmp_path))
    assert cli.main([*QUICK, "--out", str(tmp_path / "out")]) == 0
    assert "bn_add_words" in capsys.readouterr().out
    report = reports.load(tmp_path / "out")
    assert reports.NO_LOOPS in report.context
    assert not report.run.partial


@pytest.mark.skipif(not FOUR.exists(), reason="`make upstream-openssl` fetches OpenSSL 4.0")
def test_a_probe_follows_to_openssl_4(tmp_path):
    assert cli.main([*QUICK, "--openssl", str(FOUR), "--out", str(tmp_path / "out")]) == 0
    loaded = {Path(proof.libcrypto.path).name for proof in store.load(tmp_path / "out").proofs}
    assert loaded == {"libcrypto.so.4"}


def measurement(wall, user, system):
    values = {"time_wall_clock": wall, "time_user": user, "time_system": system}
    return {name: {"value": value, "unit": "second"} for name, value in values.items()}


@pytest.mark.parametrize(
    "result",
    [
        {"times": [1.5, 2.5], "user": 1.0, "system": 0.25},
        {"measurements": [measurement(1.5, 0.5, 0.0), measurement(2.5, 1.5, 0.5)]},
    ],
)
def test_both_of_hyperfines_formats_are_read(tmp_path, result):
    (tmp_path / "export").write_text(json.dumps({"results": [result]}))
    assert hyperfine.read(tmp_path / "export") == ([1.5, 2.5], 1.25)


def test_a_third_format_is_named(tmp_path):
    (tmp_path / "export").write_text('{"results": [{}]}')
    with pytest.raises(MeasurementError, match="unknown format"):
        hyperfine.read(tmp_path / "export")


def fake_config(tmp_path, plain, masked):
    """An openssl that shows these capability words without and with a mask."""
    program = tmp_path / "openssl"
    choice = f'[ "$OPENSSL_ia32cap" ] && words="{masked} env:x" || words={plain}'
    program.write_text(f"#!/bin/sh\n{choice}\necho OPENSSL_ia32cap=$words\n")
    program.chmod(0o755)
    return Config("c", "c", openssl.OpenSSL(program, "OpenSSL 3.5.0", (), None))


def test_mask_covers_avx_ifma_and_every_later_word(tmp_path):
    config = fake_config(tmp_path, "0x1:0x2:0x80000000000004:0x8:0x0", "0x1:0x2:0x4:0x8:0x0")
    assert ifma.visible(config)
    assert ifma.masked(config).env == {cpu_mask.VARIABLE: ":~0x200000:~0x80000000000000:~0x0:~0x0"}


def test_mask_that_hides_more_is_caught(tmp_path):
    config = fake_config(tmp_path, "0x1:0x200002:0x4:0x8:0x0", "0x1:0x2:0x0:0x0:0x0")
    with pytest.raises(MeasurementError, match="just IFMA"):
        ifma.masked(config)


@pytest.mark.parametrize("build", [None, FOUR])
def test_real_libraries_lose_ifma_alone(build):
    if build and not build.exists():
        pytest.skip("`make upstream-openssl` fetches OpenSSL 4.0")
    assert not ifma.visible(ifma.masked(Config("c", "c", openssl.locate(build))))
