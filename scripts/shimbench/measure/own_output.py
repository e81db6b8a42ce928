"""What a user's command prints, as a digest that stays in memory: it may be a secret, and huge."""

import hashlib
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

NOTHING = hashlib.sha256().digest()


def digest(run: Callable[[int], object]) -> bytes:
    """`run` gets a pipe's descriptor to write to, and must leave no process that holds it.

    A file would be emptied by a program that opens /dev/stdout.
    """
    source, sink = os.pipe()
    with os.fdopen(source, "rb") as stream, ThreadPoolExecutor(1) as pool:
        with os.fdopen(sink, "wb"):
            os.fchmod(sink, 0o622)  # another user may open /dev/stdout
            reading = pool.submit(hashlib.file_digest, stream, "sha256")
            run(sink)
        return reading.result().digest()
