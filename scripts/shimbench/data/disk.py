"""Tells a full disk from other failures, and names where it is."""

import contextlib
import errno
import os
import tempfile
from collections.abc import Iterator

SPARE_BYTES = 2 << 20
"""Of temporary files: room for the loader's logs, reports and keys, which children write."""


def is_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


@contextlib.contextmanager
def naming(place: object) -> Iterator[None]:
    """A failed write names no file by itself."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(place)) from None


def require_temporary_room() -> None:
    """Children lose their logs and reports there in silence, which looks like their own fault."""
    try:
        place = tempfile.gettempdir()
    except FileNotFoundError:  # it could write in none
        place = os.environ.get("TMPDIR", "/tmp")
    try:
        with naming(f"{place} (TMPDIR)"), tempfile.TemporaryFile(dir=place) as file:
            os.posix_fallocate(file.fileno(), 0, SPARE_BYTES)
    except OSError as error:
        if is_full(error):
            raise
