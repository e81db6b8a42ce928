"""`shimbench exec`."""

import argparse
import contextlib
import os
import select
import signal
from pathlib import Path

from shimbench.arguments import command_parser
from shimbench.errors import InputError
from shimbench.system import assets, configs, reporting, switches
from shimbench.system.shared_folder import SharedFolder

SUMMARY = "run one command under the shim"
EXAMPLES = """\
It becomes the command, so the exit status and the signals are that one's. A switch that is not
given keeps its SHIM_* variable, and an existing LD_PRELOAD stays first. If a report was asked for
and none came, one line says why: from Linux 5.3 on, and unless the command is process 1.

examples:
  shimbench exec --fast -- openssl speed rsa2048
  shimbench exec --blinding off --addsub scalar --report stderr -- openssl speed rsa2048
  shimbench exec --fast --report counts.json -- nginx -g 'daemon off;'
"""
STDERR = 2


def main(argv: list[str]) -> int:
    args = _parse(argv)
    shim = assets.chosen_shim(args.shim)
    env = configs.preload(switches.users_environment(), shim) | switches.variables(args, shim)
    if args.report is not None:
        env["SHIM_REPORT"] = args.report
    with contextlib.ExitStack() as unless_it_starts:
        if reporting.is_wanted(env.get("SHIM_REPORT", "")):
            folder = unless_it_starts.enter_context(SharedFolder())
            watch = reporting.Watch(env["SHIM_REPORT"], folder)
            env |= watch.env
            if not _leave_watcher(watch, folder):
                folder.close()
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these; exec keeps that
            signal.signal(number, signal.SIG_DFL)
        try:
            os.execvpe(args.command[0], args.command, env)
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise InputError(f"cannot run {args.command[0]!r}: {cause}: check its name") from None


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = command_parser("exec", SUMMARY, EXAMPLES)
    parser.usage = "%(prog)s [options] -- COMMAND [ARG ...]"
    switches.add_to(parser)
    add = parser.add_argument
    add("--report", metavar="PATH", help="a file for one JSON line per process, or stderr")
    add("--shim", type=Path, metavar="PATH", help="another build of libshim.so")
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    args = parser.parse_args(argv)
    if args.command[:1] == ["--"]:
        del args.command[0]
    if not args.command:
        parser.error("name a command after --")
    return args


def _leave_watcher(watch: reporting.Watch, folder: SharedFolder) -> bool:
    """We become the command, so a process that is no child of ours waits for its end."""
    if os.getpid() == 1:  # orphans would come back to the command as its children
        return False
    try:
        command = os.pidfd_open(os.getpid())
    except OSError:  # before Linux 5.3
        return False
    if middle := os.fork():
        with contextlib.suppress(ChildProcessError):  # if SIGCHLD is ignored
            os.waitpid(middle, 0)
        os.close(command)
        return True
    try:
        os.setsid()
        if not os.fork():
            _watch(watch, folder, command)
    finally:
        os._exit(0)


def _watch(watch: reporting.Watch, folder: SharedFolder, command: int) -> None:
    """Holds none of the command's descriptors but standard error."""
    os.closerange(0, min(command, STDERR))
    os.closerange(STDERR + 1, command)
    os.closerange(max(command, STDERR) + 1, os.sysconf("SC_OPEN_MAX"))
    with folder:
        select.select([command], [], [])
        absent = watch.why_none()
        cause = f"no report: {absent}" if absent else watch.why_incomplete()
        if cause and not watch.refused:
            from shimbench.present import terminal  # here, or it would delay every command's start

            terminal.complain(f"{cause}.")
