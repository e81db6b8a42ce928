"""`shimbench check`."""

import argparse
import contextlib
import sys
from pathlib import Path

from shimbench import studies
from shimbench.arguments import command_parser, split_command, words
from shimbench.data import store
from shimbench.errors import InputError
from shimbench.gate import builds, formats
from shimbench.gate.check import Check
from shimbench.gate.check_file import Record
from shimbench.measure import set_up
from shimbench.studies.compare.summary import CPU_TIME, WALL_TIME

SUMMARY = "fail if a candidate is slower than a baseline, or a switch stopped working"
EXAMPLES = """\
examples:
  shimbench check --baseline-shim old/libshim.so
  shimbench check --baseline-openssl ~/openssl-3.5 --openssl ~/openssl-3.6
  shimbench check --baseline-openssl ~/openssl-3.5 --algorithms ecdsap256 aes-256-gcm
  shimbench check --baseline-run runs/last-week --threshold 3
  shimbench check --baseline-shim old/libshim.so --study tls
  shimbench check --baseline-command 'old/signer batch.txt' -- ./signer batch.txt

With --study or a command, --help adds the flags that go with it. Between shims, --seconds or
--schedule has `openssl speed` time RSA, as it always does keys above 4096 bits.
exit codes: 0 pass, 1 regression or failed measurement, 2 refused or broken baseline,
3 inconclusive
"""
METRICS = {"wall": WALL_TIME, "cpu": CPU_TIME}


def main(argv: list[str]) -> int:
    return run(argv)[0].outcome.status


def run(argv: list[str]) -> tuple[Record, Path]:
    args = parse(argv)
    if args.out:
        store.require_unused(args.out)
    record, directory = Check(args, set_up.repeatable("check", argv, args)).make()
    print(formats.render(args.format, record), end="", flush=True)
    print(f"Stored in {directory}", file=sys.stderr)
    return record, directory


def parse(argv: list[str]) -> argparse.Namespace:
    flags, command = split_command(argv)
    parser = command_parser("check", SUMMARY, EXAMPLES)
    parser.usage = "%(prog)s [options] [-- COMMAND [ARG ...]]"
    add = parser.add_argument
    add("--candidate-run", type=Path, metavar="DIR", help="a stored run, instead of measuring")
    add("--baseline-run", type=Path, metavar="DIR", help="the stored run to compare with")
    add("--baseline-command", type=words, metavar="'CMD'", help="to compare COMMAND with")
    builds.STUDY.add_arguments(parser)
    add("--study", choices=studies.names(), metavar="NAME", help="see `shimbench run --list`")
    set_up.add_flags(
        parser,
        bits="default: 2048",
        rounds="exactly this many, judged once",
        time_limit="for all rounds; default: 100, or more for many algorithms",
        openssl="the candidate OpenSSL (default: on PATH)",
        shim="the candidate libshim.so (default: ours)",
    )
    add(
        "--require",
        nargs="+",
        action="extend",
        default=[],
        type=str.lower,
        metavar="KERNEL",
        help="exit 2 unless these are timed; each is FAMILY=NAME, such as modexp=ifma",
    )
    add("--metric", choices=METRICS, help="judge a command by this time alone (default: both)")
    add(
        "--same-output",
        action="store_true",
        help="fail unless the command, or a server's load, prints what it does with the baseline",
    )
    add(
        "--commit", metavar="ID", help="the candidate's, for `trend` (default: our shim's, or none)"
    )
    add("--format", choices=formats.FORMATS, default="terminal", help="of standard output")
    add("--json", dest="format", action="store_const", const="json", help="--format json")
    if study := _study(flags, command):
        group = parser.add_argument_group(f"flags of {study}", conflict_handler="resolve")
        studies.find(study).add_arguments(group)  # type: ignore[arg-type]
    args = parser.parse_args(flags)
    if command and args.study not in (None, "compare"):
        parser.error(f"--study {args.study} takes no command: drop one or the other")
    args.study, args.own_command, args.gating = study, command, True
    args.metric = METRICS.get(args.metric)
    if fault := _fault(args) or _idle_flag(args):
        parser.error(fault)
    return args


def _study(flags: list[str], command: list[str]) -> str | None:
    """Needed before the flags are parsed, because it adds its own."""
    parser = argparse.ArgumentParser("shimbench check", add_help=False, allow_abbrev=False)
    parser.add_argument("--study")
    parser.add_argument("--baseline-run", type=Path)
    args = parser.parse_known_args(flags)[0]
    name = "compare" if command else args.study
    if not name and args.baseline_run:
        with contextlib.suppress(InputError):  # the check will say what is wrong with it
            name = store.load(args.baseline_run).study
    return name if name in studies.names() else None


def _idle_flag(args: argparse.Namespace) -> str | None:
    """One that cannot apply to this check."""
    if args.algorithms and args.study not in (None, "speed"):
        return "--algorithms is for `openssl speed`: drop it, or the other study or command"
    if args.algorithms and isinstance(args.operations, list):
        return "--operations chooses among RSA's: drop it, or --algorithms"
    if args.require and args.no_shim:
        return "--no-shim times no kernel: drop it, or --require"
    if args.same_output and args.baseline_run:
        return "--same-output: a stored run holds no output: use --baseline-command"
    unreadable = args.baseline_run and not args.study  # the check will say so
    for flag, given in (("--metric", args.metric), ("--same-output", args.same_output)):
        if given and args.study != "compare" and not unreadable:
            return f"{flag} is for a command: name one after --, or drop the flag"
    return None


def _fault(args: argparse.Namespace) -> str | None:
    built = bool(args.baseline_shim or args.baseline_openssl or args.baseline_command)
    if (args.baseline_run and built) or not (args.baseline_run or built or args.own_command):
        return "name either --baseline-run, or --baseline-shim or --baseline-openssl"
    if args.baseline_command and not args.own_command:
        return "--baseline-command needs the candidate's command after --"
    if args.no_shim and (args.baseline_run or args.study):
        return "--no-shim needs --baseline-openssl, and neither a study nor a command"
    if args.candidate_run and not args.baseline_run:
        return "--candidate-run needs --baseline-run"
    measuring = ("shim", "openssl", "rounds", "seconds", "schedule", "time_limit", "algorithms")
    if args.candidate_run and (given := [flag for flag in measuring if getattr(args, flag)]):
        return f"--candidate-run measures nothing: drop --{given[0].replace('_', '-')}"
    return None
