"""Chooses the configurations that the suite runs in, from what this CPU and the shim allow."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from upstream.common import InputError, StepError
from upstream.suite import Configuration, environment

NAMES = ("stock", "shim-blinding-on", "shim-blinding-off", "patched")
KERNELS = ("avx512", "avx2", "sse42", "scalar")  # widest first
EXTRAS = (("SHIM_INVERSE", "inverse", "on"), ("SHIM_MODEXP", "modexp", "avx512"))


def preloaded(stock: Path, shim: Path) -> Iterator[Configuration]:
    """Blinding on, and blinding off with every further switch that works here."""
    if not shim.is_file():
        raise InputError(f"{shim} does not exist; run make")
    kernel = {"SHIM_ADDSUB": _widest_kernel(stock, "SHIM_ADDSUB", {"LD_PRELOAD": str(shim)})}
    yield Configuration("shim-blinding-on", stock, {**kernel, "SHIM_BLINDING": "on"}, shim)
    extras = {
        variable: value
        for variable, section, value in EXTRAS
        if _reported_mode(stock, shim, {variable: value}, section) == value
    }
    switches = {**kernel, "SHIM_BLINDING": "off", **extras}
    yield Configuration("shim-blinding-off", stock, switches, shim)


def patched(tree: Path) -> Configuration:
    variable = "OPENSSL_BN_ADDSUB"
    return Configuration("patched", tree, {variable: _widest_kernel(tree, variable, {})})


def _start(tree: Path, switches: dict[str, str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [str(tree / "apps/openssl"), "version"],
        env=environment(tree, switches),
        capture_output=True,
        text=True,
        check=False,
    )


def _widest_kernel(tree: Path, variable: str, switches: dict[str, str]) -> str:
    for kernel in KERNELS:
        done = _start(tree, {**switches, variable: kernel})
        if done.returncode == 0:
            return kernel
    raise StepError(f"{tree}/apps/openssl starts with no kernel: {done.stderr.strip()}")


def _reported_mode(tree: Path, shim: Path, switches: dict[str, str], section: str) -> str | None:
    with tempfile.NamedTemporaryFile("r") as report:
        done = _start(tree, {**switches, "LD_PRELOAD": str(shim), "SHIM_REPORT": report.name})
        line = report.readline()
    if done.returncode != 0 or not line:
        return None
    mode: str | None = json.loads(line).get(section, {}).get("mode")
    return mode
