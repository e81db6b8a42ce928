"""`shimbench run`."""

import argparse
import contextlib
import json
import secrets
import shlex
import sys
from pathlib import Path

from shimbench import assets, openssl, render, reports, runner, store, study
from shimbench.cli import command_parser, positive_float, positive_int
from shimbench.configs import Target
from shimbench.errors import Exit, InputError, ShimbenchError
from shimbench.figures import draw
from shimbench.model import Run

SUMMARY = "measure a study, store it, print its tables and draw its figures"
EXAMPLES = """\
examples:
  shimbench run --bits 2048 --rounds 10
  shimbench run addsub --openssl ~/src/openssl/apps/openssl
  shimbench run first-use --help           with that study's own flags
  shimbench run --resume runs/DIR
"""
DEFAULT_STUDY = "speed"
SHORT_RUN_SECONDS = 20
# Has the real paths, which run.json does not. It exists only while the run is unfinished.
RESUME_FILE = "resume.json"


def main(argv: list[str]) -> int:
    args = parse(argv)
    if args.list:
        width = max(map(len, study.names()))
        for name in study.names():
            print(f"{name:{width}}  {study.find(name).question}")
    elif args.resume:
        if len(argv) > 2:
            raise InputError("--resume takes the study and its flags from the run: give no others")
        _resume(args.resume)
    else:
        _run_companions(args, _run(argv, args.out))
    return Exit.OK


def parse(argv: list[str]) -> argparse.Namespace:
    names = study.names()
    takes_a_name = ("--also", "--out", "--resume", "--openssl", "--shim")
    words = (w for before, w in zip(["", *argv], argv, strict=False) if before not in takes_a_name)
    name = next((word for word in words if word in names), DEFAULT_STUDY)

    parser = command_parser("run", SUMMARY, EXAMPLES)
    add = parser.add_argument
    add("study", nargs="?", choices=names, default=name, metavar="STUDY", help="default: speed")
    add("--list", action="store_true", help="describe the studies")
    add("--bits", nargs="+", action="extend", type=positive_int, metavar="N", help="sizes")
    add("--rounds", type=positive_int, metavar="N", help="exactly this many, however long it takes")
    add("--seconds", type=positive_float, metavar="N", help="length of one measurement")
    add("--time-limit", type=positive_float, metavar="SECONDS", help="for all rounds together")
    add("--openssl", metavar="PATH", help="a program, build tree or prefix (default: on PATH)")
    add("--shim", type=Path, metavar="PATH", help="another build of libshim.so")
    add("--allow-partial", action="store_true", help="measure even if some calls miss the shim")
    add("--cpu", type=int, metavar="N", help="the CPU to pin to (default: the last)")
    add("--seed", type=int, metavar="N", help="for the random orders (default: a new one)")
    add("--out", type=Path, metavar="DIR", help="a new directory (default: runs/STUDY-TIME)")
    add("--resume", type=Path, metavar="DIR", help="continue an interrupted run")
    add(
        "--also",
        action="append",
        default=[],
        choices=names,
        metavar="STUDY",
        help="then a short run of this study, stored in DIR/STUDY",
    )
    study.find(name).add_arguments(parser)
    return parser.parse_args(argv)


def _run_companions(main_run: argparse.Namespace, directory: Path) -> None:
    for name in dict.fromkeys(main_run.also):
        if name != main_run.study:
            _run(_short_run(name, main_run), directory / name)


def _short_run(name: str, main_run: argparse.Namespace) -> list[str]:
    argv = [name, "--time-limit", f"{min(SHORT_RUN_SECONDS, main_run.time_limit or 1e9):g}"]
    argv += study.find(name).short_run
    for flag in ("openssl", "shim", "cpu", "seed", "rounds"):
        if (value := getattr(main_run, flag)) is not None:
            argv += [f"--{flag}", str(value)]
    return argv + ["--allow-partial"] * main_run.allow_partial


def _run(argv: list[str], out: Path | None, stored: Run | None = None) -> Path:
    """Measures into `out`, continuing `stored` if that is given, and returns the directory."""
    args = parse(argv)
    if out and not stored:
        store.require_unused(out)
    if args.shim and not args.shim.is_file():
        raise InputError(f"--shim {args.shim}: no such file")
    shim = args.shim.resolve() if args.shim else assets.shim_library()
    target = Target(openssl.locate(args.openssl), shim)
    chosen = study.find(args.study)
    plan = chosen.plan(args, target)
    seed = secrets.randbelow(2**32) if args.seed is None else args.seed
    run = runner.new_run(args.study, plan, target.openssl, _repeat(argv), seed)
    run.planned_rounds = args.rounds or plan.rounds
    time_limit = args.time_limit or (None if args.rounds else plan.time_limit)

    print(f"{args.study}: checking that each switch takes effect", file=sys.stderr)
    with runner.proven(
        chosen, plan, run, cpu=args.cpu, allow_partial=args.allow_partial
    ) as session:
        if stored and out:
            runner.adopt(session, stored)
            directory = out
        else:
            directory = store.claim(out, args.study)
            resume = {"directory": str(Path.cwd()), "argv": argv}
            store.write_atomically(directory / RESUME_FILE, json.dumps(resume))
        try:
            runner.measure(chosen, session, directory, time_limit)
        except (KeyboardInterrupt, ShimbenchError) as error:
            error.add_note(
                "Finished rounds are kept. To go on: "
                f"shimbench run --resume {shlex.quote(str(directory))}"
            )
            raise
    (directory / RESUME_FILE).unlink(missing_ok=True)
    _publish(directory)
    return directory


def _repeat(argv: list[str]) -> list[str]:
    """The command that repeats this one run, wherever it is to be stored."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--out")
    parser.add_argument("--also")
    return ["shimbench", "run", *parser.parse_known_args(argv)[1]]


def _resume(directory: Path) -> None:
    directory = directory.resolve()
    stored = store.load(directory)
    if stored.finished:
        raise InputError(f"{directory} is finished: `shimbench report` shows it")
    file = directory / RESUME_FILE
    try:
        resume = json.loads(file.read_bytes())
        argv = [str(word) for word in resume["argv"]]
        started_in = Path(resume["directory"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file}: cannot resume from it: {error}") from None
    # The flags may hold relative paths.
    with contextlib.chdir(started_in if started_in.is_dir() else Path.cwd()):
        _run_companions(parse(argv), _run(argv, directory, stored))


def _publish(directory: Path) -> None:
    """Works from the stored file, as `report` and `plot` will."""
    report = reports.load(directory)
    store.write_atomically(directory / "summary.csv", render.render("csv", [report]))
    print(render.render("terminal", [report]), end="", flush=True)
    figures = draw.save(report, directory, report.run.study, ["light"])
    print(f"Stored in {directory}")
    for figure in figures:
        if figure.suffix == ".png":
            print(f"Figure: {figure} (and .svg)")
    print(flush=True)
