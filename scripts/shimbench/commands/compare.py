"""`shimbench compare`."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from shimbench.arguments import command_parser, split_command
from shimbench.commands import run
from shimbench.data.config_names import STOCK_AGAIN
from shimbench.errors import Exit
from shimbench.measure import set_up
from shimbench.present import terminal, wording
from shimbench.report import render, reports
from shimbench.report.reports import Report
from shimbench.stats import contrasts
from shimbench.studies import compare
from shimbench.studies.compare import share
from shimbench.studies.compare import summary as found
from shimbench.system import assets, children, shared_folder

SUMMARY = "time your own command or server as stock and under the shim"
EXAMPLES = """\
Without a switch, the shim runs with --fast. No shell is involved, in the flags' commands either.
The run stores each program's name or the --label, and no argument without --show-command.
A server's counts are read from its memory, or else from its report.

examples:
  shimbench compare -- python3 sign_batch.py
  shimbench compare --prepare 'rm -f key key.pub' -- ssh-keygen -q -t rsa -N '' -f key
  shimbench compare --load 'ab -n 500 https://127.0.0.1:8443/' -- nginx -g 'daemon off;'
  shimbench compare --label logins --ready pg_isready --load 'pgbench -C -t 50' -- postgres -D db
"""
MORE_ROUNDS = "For an answer, raise --time-limit or --rounds."
WORTH_KNOWING = 1.05


def main(argv: list[str]) -> int:
    flags, command = split_command(argv)
    args = _parse(flags, command)
    flags = [flag for flag in flags if flag != "--json"]
    report = reports.load(run.measure(["compare", *flags, "--", *command], args.out))
    if args.json:
        print(render.render("json", [report]), end="")
    else:
        print(terminal.page(_answer(report)), end="")
        # Output that is redirected may end up in a log.
        shown = command if args.show_command or sys.stdout.isatty() else []
        print(_advice(report, args.shim or assets.shim_library(), shown, args.openssl))
        print(f"Stored in {report.directory}")
    return Exit.OK


def _parse(flags: list[str], command: list[str]) -> argparse.Namespace:
    parser = command_parser("compare", SUMMARY, EXAMPLES)
    parser.usage = "%(prog)s [options] -- COMMAND [ARG ...]"
    compare.STUDY.add_arguments(parser)
    set_up.add_flags(
        parser,
        rounds="exactly this many (default: up to 60)",
        time_limit="for all rounds (default: 60)",
        openssl="put this OpenSSL ahead of the command's own",
        cpu="pin the command to this CPU (default: to none)",
        **dict.fromkeys(["bits", "seconds", "allow_partial"]),
    )
    parser.add_argument(
        "--json", action="store_true", help="print what `shimbench report --json` would"
    )
    if not command:
        parser.parse_known_args(flags)  # for --help
        parser.error("name a command after --")
    return parser.parse_args(flags)


def _answer(report: Report) -> list[str]:
    stored, summary = report.run, report.summary
    case, (main_metric, *others) = found.case_of(stored), found.metrics_of(stored)
    ratios = {metric: contrasts.speedup(stored, found.SHIM, case, metric) for metric in others}
    details = [f"{found.TITLES[m]}: {wording.finding(ratio)}." for m, ratio in ratios.items()]
    control = wording.change(contrasts.speedup(stored, STOCK_AGAIN, case, main_metric))
    return [
        " · ".join(report.context),
        summary.headline,
        " ".join([*details, f"Stock against itself: {control}. Intervals are 95%."]),
        *filter(None, [share.in_words(stored, case)]),
        found.kernels_used(stored),
        *stored.notes,
        *(f"Warning: {warning}" for warning in summary.warnings),
    ]


def _advice(report: Report, shim: Path, command: list[str], openssl: str | None) -> str:
    gain, switches = found.gain(report.run), report.run.configs[found.SHIM].env
    if wording.verdict(gain) == wording.TOO_FEW:
        return MORE_ROUNDS
    if not gain.decided and gain.ends[1] > WORTH_KNOWING:
        return f"No gain was shown, but one could hide here. {MORE_ROUNDS}"
    if not gain.decided or gain.value < 1:
        return "No gain was shown, so there is none to keep."
    if switches.get("SHIM_BLINDING") == "off":
        return "Compare again with blinding on for a gain that is safe to keep."
    variables = [f"{name}={shlex.quote(value)}" for name, value in switches.items()]
    line = " ".join([*variables, _preloading(shim.resolve()), children.quote(command)])
    how = ", with that OpenSSL" * bool(openssl) + ", put this before your command" * (not command)
    private = os.geteuid() == 0 and not shared_folder.anyone_can_read(shim)
    install = " (another user cannot read this shim: `make install` it)" * private
    return f"{terminal.page([f'To keep the gain{how}{install}:'])}  {line.rstrip()}"


def _preloading(shim: Path) -> str:
    """Keeps what is preloaded already, without printing it. LD_PRELOAD splits on spaces."""
    kept = '"$LD_PRELOAD":' * bool(os.environ.get("LD_PRELOAD"))
    if " " not in str(shim):
        return f"LD_PRELOAD={kept}{shlex.quote(str(shim))}"
    path = shlex.quote(str(shim.parent)) + ':"$LD_LIBRARY_PATH"' * bool(
        os.environ.get("LD_LIBRARY_PATH")
    )
    return f"LD_LIBRARY_PATH={path} LD_PRELOAD={kept}{shlex.quote(shim.name)}"
