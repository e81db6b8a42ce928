"""What a file under studies/ provides, as its `STUDY`."""

import argparse
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from shimbench.data.model import Json, Metric, Run, Sample
from shimbench.errors import InputError
from shimbench.measure.session import Round, Session
from shimbench.present.summary import Summary
from shimbench.system.configs import Config, Target

SHORTEST_PHASE = 0.1
"""The scheduler hands out turns of some milliseconds, and every configuration needs several."""


@dataclass(frozen=True)
class Plan:
    configs: list[Config]
    metrics: dict[str, Metric]
    settings: Json
    """Stored with the run; all that `measure` and `summarise` know of the flags."""
    rounds: int
    time_limit: float | None
    """Seconds. --rounds replaces `rounds` and lifts this; --time-limit replaces it."""
    notes: list[str] = field(default_factory=list)
    wall_clock: Literal["pinned", "unpinned"] | None = None
    """Where a study times by the wall clock, so that the runner watches for other processes."""


class Study(ABC):
    question: str
    """One line for `run --list`."""
    short_run: Sequence[str] = ()
    """Flags for when it runs as another study's --also."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:  # noqa: B027 (optional)
        """Adds the study's own flags to --bits, --rounds, --seconds and the other common ones."""

    @abstractmethod
    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        """The same flags must give the same plan: --resume relies on it."""

    @abstractmethod
    def prove(self, session: Session) -> None:
        """Untimed: sets up, and takes every configuration through `session.proving`."""

    @abstractmethod
    def measure(self, session: Session, round_: Round) -> Iterable[Sample]:
        """One round. Every random choice comes from `round_`."""

    @abstractmethod
    def summarise(self, run: Run) -> Summary:
        """From the stored run alone, which has at least one round."""


def sizes(
    asked: Sequence[int] | None,
    default: Sequence[int],
    known: Collection[int],
    most: int | None = None,
) -> list[int]:
    """The values of --bits, checked and in order."""
    if most is not None and len(set(asked or ())) > most:
        mend = "takes one size a run: name one" if most else "has no size to choose: leave it out"
        raise InputError(f"--bits: this study {mend}")
    for bits in asked or ():
        if bits not in known:
            choices = (
                f"{known.start} to {known[-1]} in steps of {known.step}"
                if isinstance(known, range)
                else ", ".join(map(str, known))
            )
            raise InputError(f"--bits {bits}: unknown size: choose from {choices}")
    return sorted(set(asked or default))


def phase_seconds(asked: float | None, default: float) -> float:
    """The value of --seconds, for `openssl speed`."""
    seconds = asked or default
    if seconds < SHORTEST_PHASE:
        raise InputError(f"--seconds {asked:g}: `openssl speed` needs at least {SHORTEST_PHASE:g}")
    return int(seconds) if seconds == int(seconds) else seconds
