"""Whether a run was made with some of its CPU's features hidden from libcrypto and the shim."""

import re

from shimbench.data.model import Run

VARIABLE = "OPENSSL_ia32cap"
AVX512_HIDDEN = f"AVX-512 hidden by {VARIABLE}"
MASKED = f"{VARIABLE} set"
AVX512_BITS = 1 << 16 | 1 << 17 | 1 << 30 | 1 << 31
"""F, DQ, BW and VL, in the variable's second word. The shim needs them all."""
WORD = re.compile(r"(~?)(0[xX][0-9a-fA-F]+|0[0-7]*|[0-9]+)")


def label(run: Run) -> str | None:
    """None for a run on the CPU as it is."""
    if (setting := run.environment.get(VARIABLE)) is None:
        return None
    hidden = "avx512f" in run.machine.features and _hides_avx512(setting)
    return AVX512_HIDDEN if hidden else MASKED


def _hides_avx512(setting: str) -> bool:
    """False also where that can't be told, as `compare` does not store the value."""
    first, colon, rest = setting.partition(":")
    if not colon:  # libcrypto clears the words that are left out
        return bool(WORD.match(first))
    if not (word := WORD.match(rest)):
        return False
    inverted, digits = word.groups()
    value = int(digits, 16 if "x" in digits.lower() else 8 if digits.startswith("0") else 10)
    return bool(AVX512_BITS & (value if inverted else ~value))
