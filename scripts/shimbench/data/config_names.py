"""The names under which runs store their configurations, and the usual labels."""

from collections.abc import Mapping

STOCK = "stock"
STOCK_AGAIN = "stock-again"
DEFAULTS = "defaults"
ON = "blinding-on"
OFF = "blinding-off"
ON_SIMD = "blinding-on-simd"
OFF_SIMD = "blinding-off-simd"
FOUR = (ON, ON_SIMD, OFF, OFF_SIMD)
FAST = "fast"
FAST_OFF = "fast-unblinded"
ON_INVERSE = "blinding-on-inverse"

LABELS = {
    STOCK: "stock",
    STOCK_AGAIN: "stock again",
    DEFAULTS: "shim defaults",
    ON_INVERSE: "blinding on, shim's inverse",
    FAST: "blinding on, SHIM_FAST",
}


def addsub_label(env: Mapping[str, str]) -> str:
    kernel = env.get("SHIM_ADDSUB", "auto")
    return f"add/sub {kernel}" + " (no AVX-512)" * (kernel not in ("off", "auto", "avx512"))


def four_label(env: Mapping[str, str]) -> str:
    """Of one of FOUR, from its switches."""
    return f"blinding {env.get('SHIM_BLINDING', 'app')}, {addsub_label(env)}"
