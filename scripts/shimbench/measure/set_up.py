"""From a command line to a planned run, for every command that measures."""

import argparse
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime

from shimbench.arguments import split_command
from shimbench.data import store
from shimbench.data.model import Run
from shimbench.errors import InputError
from shimbench.measure.naming import Naming
from shimbench.measure.study import Plan, Study
from shimbench.system import assets, children, machine, openssl
from shimbench.system.configs import Target


def add_flags(parser: argparse.ArgumentParser) -> None:
    """Those that mean the same everywhere. A command adds --openssl, --shim and --rounds."""
    add = parser.add_argument
    add("--allow-partial", action="store_true", help="measure even if some calls miss the shim")
    add("--cpu", type=int, metavar="N", help="the CPU to pin to (default: the last)")
    add("--seed", type=int, metavar="N", help="for the random orders (default: a new one)")


def target(args: argparse.Namespace) -> Target:
    shim = assets.chosen_shim(args.shim)
    own = getattr(args, "own_command", None) and not args.openssl
    return Target(openssl.THE_COMMANDS if own else openssl.locate(args.openssl), shim)


def repeatable(command: str, argv: Sequence[str], args: argparse.Namespace) -> list[str]:
    """The command line that repeats this one run, wherever it is to be stored."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--out")
    parser.add_argument("--also")
    parser.add_argument("--brief", action="store_true")
    argv = Naming.of(args).argv(argv, args)
    flags, _ = split_command(argv)
    return ["shimbench", command, *parser.parse_known_args(flags)[1], *argv[len(flags) :]]


def planned(
    name: str, study: Study, args: argparse.Namespace, command: list[str]
) -> tuple[Plan, Run]:
    """The study's plan, and its run without rounds, for `runner.proven`."""
    if (args.rounds or 0) > store.MAX_ROUNDS:
        raise InputError(f"--rounds {args.rounds}: a run holds at most {store.MAX_ROUNDS:,}")
    chosen = target(args)
    plan = study.plan(args, chosen)
    return plan, Run(
        study=name,
        command=command,
        started=f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        seed=secrets.randbelow(2**32) if args.seed is None else args.seed,
        commit=assets.commit(),
        machine=machine.describe(),
        openssl=chosen.openssl.record(),
        environment=children.passed_on(),
        settings=plan.settings,
        configs={config.name: config.record() for config in plan.configs},
        metrics=plan.metrics,
        planned_rounds=args.rounds or plan.rounds,
        notes=list(plan.notes),
    )
