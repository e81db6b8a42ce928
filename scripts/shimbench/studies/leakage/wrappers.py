"""The leakage study's tests through the real BN_add and BN_sub, stock beside the shim.

scripts/probes/lib/leakage/wrappers.h is the other side.
"""

from collections.abc import Iterator
from typing import NamedTuple

from shimbench.data.config_names import DEFAULTS, STOCK

CASES = {
    "wrapper nonce 256": "nonce padding, 256 bits",
    "wrapper nonce 384": "nonce padding, 384 bits",
    "wrapper short 576": "nonce padding, a limb short",
    "wrapper difference 384": "flagged difference",
}
CONTROL = "wrapper unflagged 384"


class Subject(NamedTuple):
    config: str
    case: str
    operation: str
    """As for a kernel: "leaky" marks a control. "reference" is neither a control nor ours."""
    kind: str
    label: str


def subjects(plain: str) -> Iterator[Subject]:
    """`plain` names the configuration without the shim."""
    for case, label in CASES.items():
        yield Subject(DEFAULTS, case, "wrapper", DEFAULTS, f"{label}, shim")
        yield Subject(plain, case, "reference", STOCK, f"{label}, stock")
    yield Subject(DEFAULTS, CONTROL, "leaky", DEFAULTS, "leaky control: a nonce without its flag")
