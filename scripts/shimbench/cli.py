"""Hands the command line to a module under commands/, and turns failures into exit codes."""

import contextlib
import io
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from typing import Any, TextIO

from shimbench import __version__, discovery
from shimbench.arguments import command_parser
from shimbench.data import disk
from shimbench.errors import Exit, ShimbenchError

EXAMPLES = """\
examples:
  shimbench run                      the four configurations under `openssl speed`
  shimbench run --list               the other studies
  shimbench report runs/DIR --json   a stored run's estimates

exit codes: 0 fine, 1 regression or failed measurement, 2 bad usage or input, 3 inconclusive
"""
STORING = {"check", "compare", "import"}
"""Their --out must be empty, and may no longer be."""


class _NamedOutput:
    """Standard output, whose failures say so."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        if isinstance(getattr(stream, "buffer", None), io.FileIO):
            # Under PYTHONUNBUFFERED, the rest of a short write would be dropped in silence.
            raw = io.FileIO(stream.fileno(), "w", closefd=False)
            self._stream = io.TextIOWrapper(
                io.BufferedWriter(raw), stream.encoding, stream.errors, line_buffering=True
            )

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with disk.naming("standard output"):
            return self._stream.write(text)

    def flush(self) -> None:
        with disk.naming("standard output"):
            self._stream.flush()


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Unwinding is what ends the children, so these must unwind too. nohup stays in force.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        return _status(list(sys.argv[1:] if argv is None else argv))
    finally:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            try:
                stream.flush()
            except OSError:  # the flush at exit would fail too, and change the status
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _status(argv: list[str]) -> int:
    try:
        with _named_output():
            return _dispatch(argv)
    except ShimbenchError as error:
        _complain(str(error), error)
        return error.status
    except KeyboardInterrupt as error:
        _complain("interrupted", error)
        return Exit.INTERRUPTED
    except BrokenPipeError:
        return Exit.FAILED
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        if disk.is_full(error):
            _report_full(cause, error, argv)
        else:
            _complain(cause, error)
        return Exit.USAGE


@contextlib.contextmanager
def _named_output() -> Iterator[None]:
    with contextlib.redirect_stdout(sys.stdout and _NamedOutput(sys.stdout)) as output:
        try:
            yield
        except SystemExit:  # of --help
            print(end="", file=output, flush=True)
            raise
        print(end="", file=output, flush=True)


def _report_full(cause: str, error: OSError, argv: list[str]) -> None:
    """One line, never folded, since it may end in a command to copy."""
    used = bool({*argv[:1]} & STORING) and any(word.partition("=")[0] == "--out" for word in argv)
    again = f"To go on, repeat the command{' with another --out' * used}."
    notes = getattr(error, "__notes__", [again])
    with contextlib.suppress(OSError):  # it may be on that disk too
        print(f"shimbench: {cause}: free some space.", *notes, file=sys.stderr, flush=True)


def _complain(message: str, error: BaseException) -> None:
    from shimbench.present import terminal  # here, or it would delay every command's start

    with contextlib.suppress(OSError):
        terminal.complain(message)
        for note in getattr(error, "__notes__", ()):
            print(note, file=sys.stderr)


def _dispatch(argv: list[str]) -> int:
    if argv and not argv[0].startswith("-"):
        return int(discovery.load("commands", argv[0], "command").main(argv[1:]))
    parser = command_parser("", "Measures what libshim's switches do to OpenSSL.", EXAMPLES)
    parser.add_argument("--version", action="version", version=f"shimbench {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in discovery.names("commands"):
        commands.add_parser(name, help=discovery.load("commands", name, "command").SUMMARY)
    parser.parse_args(argv)
    return Exit.USAGE
