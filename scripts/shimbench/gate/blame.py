"""Whose failure it is. The baseline's says nothing of the candidate, so it is bad input."""

import contextlib
from collections.abc import Iterator

from shimbench.errors import InputError, MeasurementError, ShimbenchError
from shimbench.gate import sides


def broken_baseline(cause: ShimbenchError | OSError) -> InputError:
    error = InputError(f"the baseline is broken, so the candidate was not judged: {cause}")
    for note in getattr(cause, "__notes__", ()):
        error.add_note(note)
    return error


@contextlib.contextmanager
def the_baseline() -> Iterator[None]:
    """For a block that reads or starts nothing but the baseline."""
    try:
        yield
    except (ShimbenchError, OSError) as error:
        raise broken_baseline(error) from None


@contextlib.contextmanager
def side(name: str) -> Iterator[None]:
    """For a block that runs one side, and knows its configurations without their side's name."""
    try:
        yield
    except MeasurementError as error:
        error.config = sides.name(name, error.config or "")
        raise


def failure(error: MeasurementError) -> str:
    """The text of a failed check, unless the baseline failed."""
    if error.config is None:
        return str(error)
    if error.config.startswith(sides.name(sides.BASELINE, "")):
        raise broken_baseline(error) from None
    return f"the candidate is broken: {error}"
