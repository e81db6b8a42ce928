"""Measures how much of a stock command's CPU time goes to the functions that kernels replace."""

import struct
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from shimbench.errors import InputError, MeasurementError
from shimbench.measure.own_command import OwnCommand
from shimbench.system import assets
from shimbench.system.configs import preload
from shimbench.system.shared_folder import SharedFolder

PROBE = "kernel_share.so"


class Ledger(NamedTuple):
    """See `enum entry` in scripts/probes/preloaded/kernel_share.c."""

    modexp_ns: int
    inverse_ns: int
    own_ns: int
    attached: int
    refused: int
    untimed: int
    at_clocks: int


LAYOUT = struct.Struct(f"{len(Ledger._fields)}q")


class Split(NamedTuple):
    """CPU seconds of one run, without what measuring took."""

    total: float
    modexp: float
    inverse: float


class UnmeasurableError(Exception):
    """Its text says why, and names nothing of the command's."""


def measure(command: OwnCommand, env: Mapping[str, str]) -> Split:
    """One untimed run with the probe. Of a server, only the time under its load counts."""
    try:
        probe = assets.probe(PROBE)
    except InputError:
        raise UnmeasurableError(f"{PROBE} is missing: build it with `make probes`") from None
    with SharedFolder() as folder:
        file = folder.writable("ledger", bytes(LAYOUT.size))
        probed = preload(env, folder.readable(probe)) | {"SHIMBENCH_LEDGER": str(file)}
        untouched, readings = _read(file), []
        try:
            took = command.once(probed, lambda _: readings.append(_read(file)))
        except MeasurementError:
            raise UnmeasurableError("the command failed with the probe that times them") from None
        before, after = readings or (untouched, _read(file))
    if after.untimed or after.at_clocks:
        raise UnmeasurableError("a sandbox keeps the command from reading its CPU time")
    if after.refused or not after.attached:
        raise UnmeasurableError("the probe could not redirect libcrypto's functions")
    modexp, inverse, own = (max(after[i] - before[i], 0) / 1e9 for i in range(3))
    # The time of a server's ended children is rounded down to ticks.
    return Split(max(took.cpu - own, modexp + inverse, 1e-9), modexp, inverse)


def _read(file: Path) -> Ledger:
    with file.open("rb") as stream:
        return Ledger(*LAYOUT.unpack(stream.read(LAYOUT.size).ljust(LAYOUT.size, b"\0")))
