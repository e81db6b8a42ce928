"""Hides AVX-512 IFMA from libcrypto, to show the code that it runs on CPUs without it."""

import re

from shimbench import children
from shimbench.configs import Config
from shimbench.errors import MeasurementError

VARIABLE = "OPENSSL_ia32cap"
IFMA = 1 << 21  # in CPUID leaf 7's EBX, which follows the first colon


def visible(config: Config) -> bool:
    """Asks libcrypto and not the CPU."""
    command = [str(config.openssl.program), "info", "-cpusettings"]
    settings = children.run(command, config.environment(), check=False).stdout
    leaf7 = re.search(r":(0x[0-9a-f]+)", settings)
    return leaf7 is not None and bool(int(leaf7[1], 16) & IFMA)


def can_mask(config: Config) -> bool:
    """Not over the user's own mask, which ours would replace."""
    return VARIABLE not in children.passed_on() and visible(config)


def masked_name(name: str) -> str:
    return f"{name}-no-ifma"


def masked(config: Config) -> Config:
    """A twin of `config` that has been seen not to have IFMA."""
    label = f"{config.label}, IFMA masked"
    twin = config.variant(masked_name(config.name), label, **{VARIABLE: f":~{IFMA:#x}"})
    if visible(twin):
        raise MeasurementError(f"{VARIABLE} does not hide IFMA from {config.openssl.version}")
    return twin
