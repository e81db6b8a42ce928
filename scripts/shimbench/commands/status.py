"""`shimbench status`."""

import argparse
import contextlib
import json
import time
from datetime import UTC, datetime

import psutil

from shimbench.arguments import command_parser, positive_float, positive_int
from shimbench.data.model import Json
from shimbench.errors import Exit, InputError
from shimbench.report import service
from shimbench.system import diagnosis, live

SUMMARY = "say whether the shim is at work in running processes, and what it has served"
EXAMPLES = """\
It reads their memory through /proc, which usually takes root, and sends them no signal. It exits 0
if the shim is at work, 1 if it is absent or serves nothing that was asked for, and 2 if it
can't tell.

examples:
  shimbench status $(cat /run/nginx.pid)
  shimbench status --watch $(pidof haproxy)
"""


def main(argv: list[str]) -> int:
    args = _parse(argv)
    everyone = live.look(_process(pid) for pid in args.pids)
    if ended := set(args.pids) - {seen.pid for seen in everyone}:
        raise InputError(f"process {min(ended)} has ended: name one that runs")
    kept = live.accounts(everyone, {})
    status = service.assess(args.pids, everyone, live.total(kept))
    if status["unreadable"]:
        raise InputError(f"cannot read process {status['unreadable'][0]}. {diagnosis.PERMISSION}")
    print(f"{json.dumps(status)}\n" if args.json else service.as_text(status), end="", flush=True)
    if args.watch:
        status = _watch(everyone, kept, status, args)
    return Exit.OK if status["at_work"] else Exit.FAILED


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = command_parser("status", SUMMARY, EXAMPLES)
    add = parser.add_argument
    add("pids", nargs="+", type=positive_int, metavar="PID", help="with all of its descendants")
    add("--json", action="store_true", help="one JSON object; with --watch, one on each line")
    add("--watch", action="store_true", help="then print rates, until they end or Ctrl-C")
    add("--interval", type=positive_float, default=1, metavar="SECONDS", help="default: 1")
    return parser.parse_intermixed_args(argv)


def _process(pid: int) -> psutil.Process:
    try:
        return psutil.Process(pid)
    except (psutil.NoSuchProcess, OverflowError):
        raise InputError(f"there is no process {pid}: name one that runs") from None


def _watch(
    everyone: list[live.Seen], kept: live.Accounts, status: Json, args: argparse.Namespace
) -> Json:
    """Follows a process that outlives its parent, as nginx's new master does after an upgrade, and
    keeps the counts of those that have gone. Returns the last status."""
    then = time.monotonic()
    with contextlib.suppress(KeyboardInterrupt):
        while everyone:
            time.sleep(args.interval)
            everyone, now = live.look_again(everyone), time.monotonic()
            kept = live.accounts(everyone, kept)
            heads = [seen.pid for seen in live.eldest(everyone)]
            before, status = status, service.assess(heads, everyone, live.total(kept))
            status["time"] = datetime.now(UTC).isoformat(timespec="seconds")
            status["rates"] = {n: (status[n] - before[n]) / (now - then) for n in service.TOTALS}
            shown = f"{json.dumps(status)}\n" if args.json else service.as_rates(status, before)
            print(shown, end="", flush=True)
            then = now
    return status
