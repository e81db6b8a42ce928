"""What a check between two builds times with `openssl speed`."""

import argparse
import re
from collections.abc import Iterator, Sequence

from shimbench.data.config_names import STOCK
from shimbench.data.model import Json, Sample
from shimbench.errors import InputError
from shimbench.gate import sides
from shimbench.measure import schedules
from shimbench.measure.session import Round, Session
from shimbench.system import speed_cases, speed_names
from shimbench.system.configs import Target
from shimbench.system.openssl import OpenSSL
from shimbench.system.speed_cases import Case

AEAD = re.compile("gcm|ccm|ocb|siv")
WHOLE_MESSAGES = b"insert AAD when encrypting"
"""An error text of the loop that patch releases of 3.0 to 3.4 brought, which is far slower."""


def shared(args: argparse.Namespace, baseline: Target, candidate: Target) -> speed_names.Found:
    """The cases of --algorithms that both sides have."""
    names = args.algorithms or []
    failing = speed_names.failures(baseline.openssl, names)
    for name, error in speed_names.failures(candidate.openssl, names).items():
        if name not in failing and speed_names.is_taken(baseline.openssl, name):
            error.config = sides.name(sides.CANDIDATE, STOCK)
            raise error
    new = speed_names.find(candidate.openssl, names)
    try:
        old = speed_names.find(baseline.openssl, names)
    except InputError as error:
        raise InputError(f"the baseline cannot be compared: {error}") from None
    for name in names:
        _require_alike(name, baseline.openssl, candidate.openssl)
    both = [case for case in new.cases if case in old.cases]
    notes = [*old.notes, *new.notes, *unshared(old.cases, new.cases)]
    return speed_names.Found(both, list(dict.fromkeys(notes)))


def unshared(old: Sequence[Case], new: Sequence[Case]) -> list[str]:
    """A note, if there are such cases."""
    alone = [case.name for case in (*old, *new) if (case in old) != (case in new)]
    return [f"Not compared, since only one side has them: {', '.join(alone)}."] * bool(alone)


def _require_alike(name: str, baseline: OpenSSL, candidate: OpenSSL) -> None:
    """Each side runs its own `speed`, and a change in that program is none in the library."""
    then, now = (speed_names.find(side, [name]).cases for side in (baseline, candidate))
    if set(then).isdisjoint(now):
        old, new, mend = then[0].name, now[0].name, "name one that means the same in both"
    else:
        (old, mend), (new, _) = _loop(baseline, then[0]), _loop(candidate, now[0])
    if old != new:
        raise InputError(
            f"--algorithms {name}: the baseline's `speed` times {old}, and the candidate's {new}: "
            f"{mend}"
        )


def _loop(openssl: OpenSSL, case: Case) -> tuple[str, str]:
    """What its `speed` repeats, where that differs between releases, and the way around it."""
    if case.algorithm.startswith("-evp") and AEAD.search(case.subject):
        whole = WHOLE_MESSAGES in openssl.program.read_bytes()
        mend = "name a mode without a tag, such as aes-256-ctr, or gate a command of your own"
        return "whole messages, with key and tag" if whole else "one endless message", mend
    if case.block and not case.algorithm.startswith("-") and case.subject != "rand":
        layer = "low-level functions" if openssl.release < (3,) else "EVP"
        return layer, "name it in capitals, such as AES-128-CBC or SHA256, which both give to EVP"
    return "", ""


def cases(settings: Json) -> list[Case]:
    """Each is timed in all of the setting "configs"."""
    if not settings["by_speed"]:
        return []
    rsa = (speed_cases.rsa(bits, settings["operations"]) for bits in settings["bits"])
    return speed_cases.stored(settings) or [case for size in rsa for case in size]


def measure(session: Session, round_: Round) -> Iterator[Sample]:
    pairs = [*zip(session.configs[::2], session.configs[1::2], strict=True)]
    for group in speed_cases.by_algorithm(cases(session.settings)):
        for pair in pairs[: len(session.settings["configs"])]:
            yield from schedules.run(session, round_, pair, group)
