"""Hides IFMA, and nothing else, from libcrypto, to show its code for CPUs without it."""

import re

from shimbench.data.cpu_mask import VARIABLE
from shimbench.errors import MeasurementError
from shimbench.system import children
from shimbench.system.configs import Config

# By word of the variable: AVX-512 IFMA in CPUID leaf 7's EBX, and from OpenSSL 3.5 on, AVX-IFMA
# in the EAX of its sub-leaf 1, which is the high half of the third word.
IFMA = {1: 1 << 21, 2: 1 << (32 + 23)}


def _capabilities(config: Config) -> list[int]:
    """Asks libcrypto and not the CPU."""
    command = [str(config.openssl.program), "info", "-cpusettings"]
    settings = children.run(command, config.environment(), check=False).stdout
    words = re.match(rf"{VARIABLE}=(\S+)", settings)
    return [int(word, 16) for word in words[1].split(":")] if words else []


def _without_ifma(words: list[int]) -> list[int]:
    return [word & ~IFMA.get(index, 0) for index, word in enumerate(words)]


def visible(config: Config) -> bool:
    words = _capabilities(config)
    return words != _without_ifma(words)


def can_mask(config: Config) -> bool:
    """Not over the user's own mask, which ours would replace."""
    return VARIABLE not in children.passed_on() and visible(config)


def masked_name(name: str) -> str:
    return f"{name}-no-ifma"


def masked(config: Config) -> Config:
    """A twin of `config` that has been seen to lack IFMA and to keep every other feature."""
    words = _capabilities(config)
    # libcrypto zeroes the words that the variable leaves out, so each gets a mask.
    mask = "".join(f":~{IFMA.get(index, 0):#x}" for index in range(1, len(words)))
    label = f"{config.label}, IFMA masked"
    twin = config.variant(masked_name(config.name), label, **{VARIABLE: mask})
    if _capabilities(twin) != _without_ifma(words):
        raise MeasurementError(f"{VARIABLE} does not hide just IFMA from {config.openssl.version}")
    return twin
