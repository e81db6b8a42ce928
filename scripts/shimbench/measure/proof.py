"""Judges from observed counts whether each switch of a configuration took effect."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from shimbench.data.model import Json
from shimbench.errors import MeasurementError
from shimbench.system.configs import Config

UNSET = {
    "off": {"addsub": "auto", "inverse": "off", "modexp": "off"},
    "on": {"addsub": "auto", "inverse": "on", "modexp": "auto"},
}
"""The mode of a switch that is not set, by the value of SHIM_FAST."""
EVERY_SWITCH = ("blinding", "addsub", "inverse", "modexp")
COUNTERS = ("calls", "word_calls", "single_calls", "public_calls", "double_calls")


def read_report(path: Path) -> Json | None:
    """The SHIM_REPORT of the process that did the work, where there were several."""
    try:
        reports: list[Json] = [json.loads(line) for line in path.read_bytes().splitlines()]
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise MeasurementError(f"the shim's report is not JSON: {error}") from None
    counters = ("blinding.private_ops", "addsub.calls")
    return max(reports, key=lambda r: [_field(r, name) or 0 for name in counters], default=None)


def gaps(config: Config, report: Json, exercised: Collection[str]) -> list[str]:
    """What the shim could not reach or observe. Only --allow-partial lets these pass."""
    found = []
    addsub = config.env.get("SHIM_ADDSUB", "auto")
    if addsub != "off":
        if (reach := _field(report, "libcrypto.reach")) != "internal":
            found.append(f"libcrypto's own BN calls miss the shim (reach: {reach})")
        # No shim can reach loops that were inlined. Such a run is labelled: `Run.loops_inlined`.
        inlined = _field(report, "libcrypto.link_time_optimised")
        if addsub != "auto" and not _field(report, "addsub.word_loops") and not inlined:
            found.append("libcrypto's word loops miss the shim")
    if found and (cause := _field(report, "libcrypto.limit")):
        found[-1] += f": {cause}"
    if "blinding" in exercised and _field(report, "blinding.blinded_ops") is None:
        found.append("blinding cannot be observed")
    return found


def faults(config: Config, report: Json, exercised: Collection[str]) -> list[str]:
    """Where the counts contradict the configuration.

    `exercised` names the switches that the workload must have met: "blinding", "addsub",
    "inverse", "modexp". A switch that is off must have been idle whatever the workload.
    """
    found = _blinding_faults(config, report) if "blinding" in exercised else []
    fast = config.env.get("SHIM_FAST", "off")
    if report.get("fast") != fast:
        found.append(f"SHIM_FAST is {fast}, yet the shim does not say so")
    for switch, default in UNSET[fast].items():
        mode = config.env.get(f"SHIM_{switch.upper()}", default)
        calls = sum(_field(report, f"{switch}.{name}") or 0 for name in COUNTERS)
        may_idle = ((switch, mode) == ("modexp", "auto") and _stepped_aside(report)) or (
            switch == "addsub" and _field(report, "libcrypto.reach") != "internal"  # a gap
        )
        if mode == "off" and calls:
            found.append(f"{switch} is off, yet the shim served {calls} calls")
        elif mode != "off" and not calls and switch in exercised and not may_idle:
            found.append(f"{switch} is {mode}, yet the shim served no call")
    wanted, kernel = config.env.get("SHIM_ADDSUB", "auto"), _field(report, "addsub.kernel")
    if wanted not in ("auto", kernel):
        found.append(f"the add/sub kernel is {kernel}, not {wanted}")
    return found


def _stepped_aside(report: Json) -> bool:
    """Whether `auto` has no exponentiation kernel, or saw calls and left them to libcrypto."""
    declined = _field(report, "modexp.declined") or {}
    return any(declined.values()) or _field(report, "modexp.kernel") == "off"


def _blinding_faults(config: Config, report: Json) -> list[str]:
    mode = config.env.get("SHIM_BLINDING", "app")
    total, blinded = (_field(report, f"blinding.{name}_ops") for name in ("private", "blinded"))
    if total is None or blinded is None:
        return []  # a gap
    if total == 0:
        return ["no private-key operation was observed"]
    if mode != "app" and blinded != (total if mode == "on" else 0):
        return [f"blinding is {mode}, yet {blinded} of {total} private operations were blinded"]
    return []


def _field(report: Json, dotted: str) -> Any:
    section, name = dotted.split(".")
    return report.get(section, {}).get(name)
