"""From a command line to a planned run, for every command that measures."""

import argparse
import secrets
from collections.abc import Sequence
from pathlib import Path

from shimbench.arguments import positive_float, positive_int, split_command
from shimbench.data import store
from shimbench.data.config_names import STOCK
from shimbench.data.model import Json, Run, now
from shimbench.errors import InputError, attributed
from shimbench.measure.naming import Naming
from shimbench.measure.study import Plan, Study
from shimbench.system import assets, children, machine, openssl
from shimbench.system.configs import Target

FLAGS: dict[str, Json] = {
    "bits": {"nargs": "+", "action": "extend", "type": positive_int, "help": "sizes"},
    "rounds": {"type": positive_int, "help": "exactly this many, however long it takes"},
    "seconds": {"type": positive_float, "help": "length of one measurement"},
    "time-limit": {"type": positive_float, "metavar": "SECONDS", "help": "for all rounds together"},
    "openssl": {"metavar": "PATH", "help": "a program, build tree or prefix (default: on PATH)"},
    "shim": {"type": Path, "metavar": "PATH", "help": "another build of libshim.so"},
    "allow-partial": {"action": "store_true", "help": "measure even if some calls miss the shim"},
    "cpu": {"type": int, "help": "the CPU to pin to (default: the last)"},
    "seed": {"type": int, "help": "for the random orders (default: a new one)"},
    "out": {"type": Path, "metavar": "DIR", "help": "a new directory (default: one under runs/)"},
}


def add_flags(parser: argparse.ArgumentParser, **helps: str | None) -> None:
    """Those of every command that measures. `helps` rewords some, and None leaves one out."""
    for name, options in FLAGS.items():
        if text := helps.get(name.replace("-", "_"), options["help"]):
            given: Json = {"metavar": "N" if "type" in options else None, **options, "help": text}
            parser.add_argument(f"--{name}", **{k: v for k, v in given.items() if v})


def target(args: argparse.Namespace) -> Target:
    shim = assets.chosen_shim(args.shim)
    own = getattr(args, "own_command", None) and not args.openssl
    return Target(openssl.THE_COMMANDS if own else openssl.locate(args.openssl), shim)


def repeatable(command: str, argv: Sequence[str], args: argparse.Namespace) -> list[str]:
    """The command line that repeats this one run, wherever it is to be stored."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--out")
    parser.add_argument("--also")
    parser.add_argument("--brief", "--tables", action="store_true")
    argv = Naming.of(args).argv(argv, args)
    flags, _ = split_command(argv)
    return ["shimbench", command, *parser.parse_known_args(flags)[1], *argv[len(flags) :]]


def planned(
    name: str, study: Study, args: argparse.Namespace, command: list[str]
) -> tuple[Plan, Run]:
    """The study's plan, and its run without rounds, for `runner.proven`."""
    if (args.rounds or 0) > store.MAX_ROUNDS:
        raise InputError(f"--rounds {args.rounds}: a run holds at most {store.MAX_ROUNDS:,}")
    with attributed(STOCK):
        chosen = target(args)
    plan = study.plan(args, chosen)
    return plan, Run(
        study=name,
        command=command,
        started=now(),
        seed=secrets.randbelow(2**32) if args.seed is None else args.seed,
        commit=assets.commit_of(chosen.shim),
        machine=machine.describe(),
        openssl=chosen.openssl.record(),
        environment=children.passed_on(),
        settings=plan.settings,
        configs={config.name: config.record() for config in plan.configs},
        metrics=plan.metrics,
        planned_rounds=args.rounds or plan.rounds,
        notes=list(plan.notes),
    )
