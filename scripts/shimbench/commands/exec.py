"""`shimbench exec`."""

import argparse
import os
import signal
from pathlib import Path

from shimbench import assets, configs
from shimbench.cli import command_parser
from shimbench.errors import InputError

SUMMARY = "run one command under the shim"
EXAMPLES = """\
A switch that is not given keeps its SHIM_* variable, or else the shim's default. The exit status
is the command's.

examples:
  shimbench exec -- openssl speed rsa2048
  shimbench exec --blinding off --addsub scalar --report stderr -- openssl speed rsa2048
  shimbench exec --inverse --modexp -- nginx -g 'daemon off;'
"""
SWITCHES = ("blinding", "addsub", "inverse", "modexp", "report")


def main(argv: list[str]) -> int:
    args = _parse(argv)
    env = configs.preload(_inherited_environment(), assets.shim_library())
    for switch in SWITCHES:
        if (value := getattr(args, switch)) is not None:
            env[f"SHIM_{switch.upper()}"] = value
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec keeps that
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(args.command[0], args.command, env)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"cannot run {args.command[0]!r}: {cause}: check its name") from None


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = command_parser("exec", SUMMARY, EXAMPLES)
    parser.usage = "%(prog)s [options] -- COMMAND [ARG ...]"
    add = parser.add_argument
    add("--blinding", type=str.lower, choices=("app", "on", "off"))
    add("--addsub", type=str.lower, choices=("auto", "on", "off", *configs.KERNELS))
    add("--inverse", type=str.lower, nargs="?", const="on", choices=("on", "off"), help="alone: on")
    modes = ("auto", "on", "off", "avx512")
    add("--modexp", type=str.lower, nargs="?", const="auto", choices=modes, help="alone: auto")
    add("--report", metavar="PATH", help="a file for one JSON line per process, or stderr")
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    args = parser.parse_args(argv)
    if args.command[:1] == ["--"]:
        del args.command[0]
    if not args.command:
        parser.error("name a command after --")
    return args


def _inherited_environment() -> dict[str, str]:
    """As we were given it: in the C locale, Python adds LC_CTYPE to its own."""
    env = dict(os.environ)
    if b"\0LC_CTYPE=" not in b"\0" + Path("/proc/self/environ").read_bytes():
        env.pop("LC_CTYPE", None)
    return env
