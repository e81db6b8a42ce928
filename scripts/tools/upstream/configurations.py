"""Chooses the configurations that the suite runs in, from what the built shim reports here."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from tools.upstream.build import LTO_FLAGS
from tools.upstream.common import InputError, StepError
from tools.upstream.suite import Configuration, environment

EACH_KERNEL = "shim-modexp"
"""Stands for a run with each exponentiation kernel that no other run takes."""
USUAL = ("stock", "shim-blinding-on", "shim-blinding-off", "shim-fast", EACH_KERNEL, "patched")
LTO = {f"lto-{compiler}": compiler for compiler in LTO_FLAGS}
NAMES = (*USUAL, *LTO)


def configure(name: str, tree: Path, stock: Path, shim: Path) -> list[Configuration]:
    """The runs for any of NAMES but stock. `tree` is the build that they run in."""
    fast = _report(stock, shim, {"SHIM_FAST": "on"})
    listed = fast["kernels"]
    usable = {family: [k["name"] for k in listed[family] if k["runs"]] for family in listed}
    widest = usable["addsub"][0]
    if name == "patched":
        return [Configuration(name, tree, {"OPENSSL_BN_ADDSUB": widest})]
    if name == "shim-blinding-on":
        return [Configuration(name, tree, {"SHIM_ADDSUB": widest, "SHIM_BLINDING": "on"}, shim)]
    if name == "shim-blinding-off":
        # SHIM_FAST prefers the first kernel of a family, so this run takes the last.
        last = {f"SHIM_{family.upper()}": names[-1] for family, names in usable.items() if names}
        switches = {**last, "SHIM_ADDSUB": widest, "SHIM_BLINDING": "off"}
        return [Configuration(name, tree, switches, shim)]
    if name == EACH_KERNEL:
        return [
            Configuration(f"{name}-{kernel}", tree, {"SHIM_MODEXP": kernel}, shim)
            for kernel in usable["modexp"][:-1]
            if kernel != fast["modexp"]["kernel"]
        ]

    switches = {"SHIM_FAST": "on"} | ({"SHIM_BLINDING": "on"} if name in LTO else {})
    report = _report(tree, shim, switches)
    for family in usable:  # `auto` may pass a kernel over for its CPU, but not for an LTO build
        if fast[family]["kernel"] != "off" and (cause := report[family].get("why_not")):
            raise StepError(f"{name} gets no {family} kernel: {cause}")
    return [Configuration(name, tree, switches, shim)]


def _report(tree: Path, shim: Path, switches: dict[str, str]) -> dict[str, Any]:
    if not shim.is_file():
        raise InputError(f"{shim} does not exist; run make")
    with tempfile.NamedTemporaryFile("r") as log:
        done = subprocess.run(
            [str(tree / "apps/openssl"), "version"],
            env=environment(tree, {**switches, "LD_PRELOAD": str(shim), "SHIM_REPORT": log.name}),
            capture_output=True,
            text=True,
            check=False,
        )
        report: dict[str, Any] = json.loads(log.readline() or "{}")
    if "kernels" not in report:
        cause = done.stderr.strip() or "run make"
        raise StepError(f"{shim} lists no kernels in {tree}/apps/openssl: {cause}")
    return report
