"""From the names that `openssl speed` takes to their cases, by asking the program itself."""

import argparse
import difflib
import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shimbench.data.model import Json
from shimbench.errors import InputError, MeasurementError
from shimbench.system import children, openssl_speed, speed_cases
from shimbench.system.configs import Config
from shimbench.system.openssl import OpenSSL
from shimbench.system.speed_cases import KEM, LARGEST_GENERATED, SIGNATURE, SIZES, Case

SECONDS = 0.5
"""The usual length of a phase."""

CURVES = [
    *(f"p{bits}" for bits in (160, 192, 224, 256, 384, 521)),
    *(f"{kind}{bits}" for kind in "kb" for bits in (163, 233, 283, 409, 571)),
    *(f"brp{bits}{kind}1" for bits in (256, 384, 512) for kind in "rt"),
]
GROUPS = {
    "rsa": [f"rsa{bits}" for bits in SIZES],
    "dsa": [f"dsa{bits}" for bits in (512, 1024, 2048)],
    "ffdh": [f"ffdh{bits}" for bits in (2048, 3072, 4096, 6144, 8192)],
    "ecdsa": [f"ecdsa{curve}" for curve in CURVES],
    "ecdh": [f"ecdh{curve}" for curve in (*CURVES, "x25519", "x448")],
    "eddsa": ["ed25519", "ed448"],
    "aes": [f"aes-{bits}-cbc" for bits in (128, 192, 256)],
    "camellia": [f"camellia-{bits}-cbc" for bits in (128, 192, 256)],
    "des": ["des-cbc", "des-ede3"],
    "sha": ["sha1", "sha256", "sha512"],
    "kmac": ["kmac128", "kmac256"],
}
"""Those of 3.x's `speed`. Each member gets a process, since the lines give only a curve's size."""

GENERATED = [f"rsa{bits}" for bits in SIZES if bits <= LARGEST_GENERATED]
TABLES = {
    "kem-algorithms": (KEM, [*GENERATED, "ECP-256", "ECP-384", "ECP-521"]),
    "signature-algorithms": (SIGNATURE, [*GENERATED, *GROUPS["dsa"]]),
}
"""`speed`'s flags for whole tables, with the rows that it adds to those of `openssl list`."""
OTHERS = ("sm2", "curveSM2", "hmac", "cmac", "ghash", "rand")
LISTS = (*TABLES, "cipher-algorithms", "digest-algorithms")


class Found(NamedTuple):
    cases: list[Case]
    notes: list[str]

    @property
    def settings(self) -> Json:
        """For `speed_cases.stored`."""
        return {"cases": [list(case) for case in self.cases]}

    def time_needed(self, seconds: float) -> float:
        """Enough for twenty rounds, where a case takes `seconds`."""
        return 20 * seconds * len(self.cases)


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--algorithms",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="instead of RSA, by `openssl speed`'s names: ffdh2048, ecdsa, ML-KEM-768, "
        "aes-256-gcm (without -evp), 'hmac(sha512)', kem-algorithms, signature-algorithms, ...",
    )


def require_no_sizes(args: argparse.Namespace) -> None:
    if args.bits:
        raise InputError(
            f"--bits and --algorithms: add rsa{args.bits[0]} to the algorithms instead"
        )


def find(openssl: OpenSSL, names: Sequence[str]) -> Found:
    """Runs each briefly. A name that gives no case is refused; a group may lack some members."""
    if names and (0,) < openssl.release < (1, 1, 1):
        raise InputError(f"the `speed` of {openssl.version} has no -seconds: use 1.1.1 or later")
    for name in names:  # a misspelt one is refused before the slow ones are tried
        if name not in GROUPS | TABLES and not is_taken(openssl, name):
            raise _unknown(openssl, name)
    cases: dict[str, Case] = {}
    broken: dict[str, MeasurementError] = {}
    for name in names:
        if not (own := list(_expand(openssl, name, broken))):
            cause = next(reversed(broken.values()), "it has no such table")
            raise InputError(f"--algorithms {name}: {openssl.version} cannot time that: {cause}")
        cases |= {case.name: case for case in own if case.name not in cases}
    notes = [f"Left out, since {openssl.version} fails in {', '.join(broken)}."] * bool(broken)
    if TABLES.keys() & names:
        notes.append(
            f"RSA above {LARGEST_GENERATED} bits is left out of the KEM and signature tables, "
            "since its keys take minutes to make."
        )
    return Found(list(cases.values()), notes)


def failures(openssl: OpenSSL, names: Sequence[str]) -> dict[str, MeasurementError]:
    """Of the names and their members that it takes, those that it cannot run."""
    broken: dict[str, MeasurementError] = {}
    for name in names:
        list(_expand(openssl, name, broken))
    return broken


def _expand(openssl: OpenSSL, name: str, broken: dict[str, MeasurementError]) -> Iterator[Case]:
    table, members = TABLES.get(name, (None, GROUPS.get(name, [name])))
    if table:
        listed = _listed(openssl, name) if _is_offered(openssl, name) else []
        taken = (next((n for n in row if _takes(openssl, n)), None) for row in listed)
        members = [*members, *filter(None, taken)] if listed else []
    for member in members:
        try:
            if table and _takes(openssl, member):
                yield from speed_cases.by_table(_tried(openssl, member)).get(table, [])
            elif not table and (algorithm := _arguments(openssl, member)):
                yield from _tried(openssl, algorithm, _own_row(openssl, algorithm))
        except MeasurementError as error:
            broken[member] = error


def _own_row(openssl: OpenSSL, algorithm: str) -> tuple[Case, ...] | None:
    """RSA and DSA go on into the KEM and signature tables, whose keys take a random time."""
    if algorithm in GROUPS["rsa"]:
        return tuple(speed_cases.classic(algorithm, speed_cases.rsa_operations(openssl)))
    if algorithm in GROUPS["dsa"]:
        return tuple(speed_cases.classic(algorithm, ["sign", "verify"]))
    return None


def is_taken(openssl: OpenSSL, name: str) -> bool:
    return _arguments(openssl, name) is not None


def _arguments(openssl: OpenSSL, name: str) -> str | None:
    """Most ciphers and digests are known to `speed` only behind a flag."""
    if mac := re.fullmatch(r"([hc]mac)\((\w[\w./-]*)\)", name):
        ways = [f"-{mac[1]} {mac[2]}"]
    else:
        ways = [name, f"-evp {name}"] if re.fullmatch(r"\w[\w./+-]*", name) else []
    return next((way for way in ways if _takes(openssl, way)), None)


@functools.cache
def _takes(openssl: OpenSSL, algorithm: str) -> bool:
    """`speed` reads its arguments in order, so one that it cannot know shows how far it got."""
    last = "no-such-algorithm"
    command = [str(openssl.program), "speed", *algorithm.split(), last]
    return last in children.run(command, openssl.environment(), check=False).stderr


@functools.cache
def _tried(openssl: OpenSSL, algorithm: str, cases: tuple[Case, ...] | None = None) -> list[Case]:
    stock = Config("", "", openssl)
    job = openssl_speed.job(stock, stock.environment(), algorithm, cases)
    openssl_speed.run_untimed(job)
    if not job.phases:
        raise MeasurementError(
            f"`speed {algorithm}` timed nothing{children.last_lines(job.output)}"
        )
    return list(job.phases)


@functools.cache
def _listed(openssl: OpenSSL, kind: str) -> list[list[str]]:
    """Each algorithm's names, from lines such as "  { 1.2.3, NAME, ALIAS } @ default"."""
    command = [str(openssl.program), "list", f"-{kind}"]
    text = children.run(command, openssl.environment(), check=False).stdout
    rows = (line.partition("@")[0] for line in text.splitlines() if not line.endswith(":"))
    return [re.findall(r"(?<![\w.-])(?!id-)[A-Za-z][\w./+-]*", row) for row in rows]


def _is_offered(openssl: OpenSSL, name: str) -> bool:
    if name in TABLES:
        return openssl.release >= (3, 2)
    return any(is_taken(openssl, member) for member in GROUPS.get(name, [name]))


def _unknown(openssl: OpenSSL, name: str) -> InputError:
    listed = (each for kind in LISTS for row in _listed(openssl, kind) for each in row)
    members = (each for group in GROUPS.values() for each in group)
    known = {each.lower(): each for each in (*listed, *members, *GROUPS, *TABLES, *OTHERS)}
    close = (known[each] for each in difflib.get_close_matches(name.lower(), known, 12, 0.4))
    near = [each for each in close if _is_offered(openssl, each)][:4]
    groups = [group for group in GROUPS if _is_offered(openssl, group)]
    return InputError(
        f"--algorithms {name}: the `speed` of {openssl.version} has no such algorithm: "
        + (f"the nearest are {', '.join(near)}" if near else f"it has {', '.join(groups)} and more")
    )
