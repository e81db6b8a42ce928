"""What a check between two builds times with `openssl speed`."""

import argparse
from collections.abc import Iterator

from shimbench.data.model import Json, Sample
from shimbench.errors import InputError
from shimbench.measure import schedules
from shimbench.measure.session import Round, Session
from shimbench.system import speed_cases, speed_names
from shimbench.system.configs import Target
from shimbench.system.speed_cases import Case


def shared(args: argparse.Namespace, baseline: Target, candidate: Target) -> speed_names.Found:
    """The cases of --algorithms that both sides have."""
    names = args.algorithms or []
    new = speed_names.find(candidate.openssl, names)
    try:
        old = speed_names.find(baseline.openssl, names)
    except InputError as error:
        raise InputError(f"the baseline cannot be compared: {error}") from None
    for name in names:
        then, now = (speed_names.find(side.openssl, [name]).cases for side in (baseline, candidate))
        if set(then).isdisjoint(now):
            raise InputError(
                f"--algorithms {name}: the baseline times {then[0].name} and the candidate "
                f"{now[0].name}: name one that means the same in both"
            )
    both = [case for case in new.cases if case in old.cases]
    alone = [case.name for case in (*old.cases, *new.cases) if case not in both]
    notes = [f"Not compared, since only one side has them: {', '.join(alone)}."] * bool(alone)
    return speed_names.Found(both, [*dict.fromkeys([*old.notes, *new.notes, *notes])])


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
