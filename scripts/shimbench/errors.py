"""Failures that the user is told about in one message, and the exit codes."""

import contextlib
from collections.abc import Iterator
from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    INCONCLUSIVE = 3
    INTERRUPTED = 130


class ShimbenchError(Exception):
    """Its text names the cause and, where there is one, the mend."""

    status = Exit.FAILED


class MeasurementError(ShimbenchError):
    """A child failed, or a switch did not take effect."""

    config: str | None = None
    """The name of the configuration that failed, where that is known."""


class InputError(ShimbenchError):
    """Bad usage, or a file that cannot be used."""

    status = Exit.USAGE


@contextlib.contextmanager
def attributed(config: str | None) -> Iterator[None]:
    """A failure in the block is that configuration's, unless it names one already."""
    try:
        yield
    except MeasurementError as error:
        error.config = error.config or config
        raise
