"""Hands the command line to a module under commands/, and turns failures into exit codes."""

import io
import os
import signal
import sys
from collections.abc import Sequence

from shimbench import __version__, discovery
from shimbench.arguments import command_parser
from shimbench.errors import Exit, ShimbenchError

EXAMPLES = """\
examples:
  shimbench run                      the four configurations under `openssl speed`
  shimbench run --list               the other studies
  shimbench report runs/DIR --json   a stored run's estimates

exit codes: 0 fine, 1 regression or failed measurement, 2 bad usage or input, 3 inconclusive
"""


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Unwinding is what ends the children, so these must unwind too. nohup stays in force.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except ShimbenchError as error:
        _complain(str(error), error)
        return error.status
    except KeyboardInterrupt as error:
        _complain("interrupted", error)
        return Exit.INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        return Exit.FAILED
    except OSError as error:
        _complain(f"{error.filename}: {error.strerror}" if error.filename else str(error), error)
        return Exit.USAGE


def _complain(message: str, error: BaseException) -> None:
    from shimbench.present import terminal  # here, or it would delay every command's start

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
