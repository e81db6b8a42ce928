"""The cases of the modexp study. scripts/probes/modexp.c times them."""

from collections.abc import Sequence

from shimbench.data.model import MAIN_BITS, Json
from shimbench.measure.exponentiation import Work

PRIVATE = ("sign", "decrypt")
RSA = (*PRIVATE, "verify", "encrypt")
FIELD = {
    "ffdh": ("DH-{}", (2048, 3072, 4096, 6144, 8192)),
    "dsa-sign": ("DSA-{} sign", (MAIN_BITS,)),
    "dsa-verify": ("DSA-{} verify", (MAIN_BITS,)),
    "prime": ("Test of a {}-bit prime", (MAIN_BITS,)),
}
"""The operations modulo a prime, each with its title and the sizes that it has."""
OPERATIONS = (*RSA, *FIELD)
CYCLE = 32
MAX_CYCLED_BITS = 4096
MILLER_RABIN_ROUNDS = 64

Cases = dict[str, tuple[str, int]]
"""By name, each with its operation and size."""


def name(operation: str, bits: int) -> str:
    return f"{operation} {bits}"


def of(settings: Json, among: Sequence[str] = OPERATIONS) -> Cases:
    return {
        name(operation, bits): (operation, bits)
        for operation in settings["operations"]
        for bits in settings["bits"]
        if operation in among and (operation in RSA or bits in FIELD[operation][1])
    }


def title(operation: str, bits: int) -> str:
    return f"RSA-{bits} {operation}" if operation in RSA else FIELD[operation][0].format(bits)


def groups(settings: Json) -> dict[str, Cases]:
    """The cases that share a table, by its name."""
    found = {operation: of(settings, [operation]) for operation in RSA}
    found["modulo a prime"] = of(settings, [*FIELD])
    return {name: cases for name, cases in found.items() if cases}


def titles(cases: Cases) -> dict[str, str]:
    return {case: title(*parts) for case, parts in cases.items()}


def headings(cases: Cases) -> dict[str, str]:
    return {c: f"RSA-{bits}" if o in RSA else title(o, bits) for c, (o, bits) in cases.items()}


def works(settings: Json) -> dict[str, Work]:
    return {case: _work(*parts) for case, parts in of(settings).items()}


def _work(operation: str, bits: int) -> Work:
    if operation in PRIVATE:  # loading a key signs once
        operations = 1 + (CYCLE if bits <= MAX_CYCLED_BITS else 1)
        return Work("pair", bits // 2, 2 * operations, {"blinding"})
    if operation in RSA:
        return Work("public", bits, CYCLE)
    job = "double" if operation == "dsa-verify" else "single"
    return Work(job, bits, MILLER_RABIN_ROUNDS if operation == "prime" else CYCLE)
