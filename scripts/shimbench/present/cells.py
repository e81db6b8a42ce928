"""A table's cells. Each keeps its number until a report prints it with `str`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from shimbench.present import wording
from shimbench.stats import Interval

T = TypeVar("T")


@dataclass(frozen=True)
class Number(Generic[T]):
    """A value, and the function that puts it into words. Its column aligns to the right."""

    value: T
    word: Callable[[T], str]

    def __str__(self) -> str:
        return self.word(self.value)


@dataclass(frozen=True)
class Verdict:
    """What a ratio of speeds shows."""

    ratio: Interval

    def __str__(self) -> str:
        return wording.verdict(self.ratio)

    @property
    def brief(self) -> str:
        """For a narrow terminal."""
        return str(self) if self.ratio.decided or str(self) == wording.TOO_FEW else "undetected"


Cell = str | Number[Any] | Verdict


def change(ratio: Interval) -> Cell:
    return Number(ratio, wording.change)


def times(ratio: Interval) -> Cell:
    return Number(ratio, wording.times)


def for_ratios(ratios: Iterable[Interval]) -> Callable[[Interval], Cell]:
    """`change` or `times`, whichever suits them all."""
    return times if wording.are_large(ratios) else change


def verdict(ratio: Interval) -> Cell:
    return Verdict(ratio)


def amount(level: Interval, unit: str = "") -> Cell:
    return Number(level, lambda level: wording.amount(level, unit))


def duration(ns: float) -> Cell:
    return Number(ns, wording.duration)


def plain(value: float, form: str = ",") -> Cell:
    """In one of Python's number formats."""
    return Number(value, lambda value: format(value, form))


def share(part: int, whole: int) -> Cell:
    return Number((part, whole), lambda pair: "{:,} of {:,}".format(*pair))
