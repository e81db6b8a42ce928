"""`shimbench run`."""

import argparse
import contextlib
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from shimbench import catalogue
from shimbench.arguments import (
    MAX_SECONDS,
    command_parser,
    positive_float,
    positive_int,
    split_command,
)
from shimbench.data import disk, store
from shimbench.data.model import Run
from shimbench.errors import Exit, InputError, ShimbenchError
from shimbench.measure import naming, resume, runner, set_up
from shimbench.measure.session import Session
from shimbench.present import terminal, wording
from shimbench.present.summary import Table
from shimbench.report import answers, draw, render
from shimbench.report.render.terminal import blocks

SUMMARY = "measure a study, store it, draw its figures and print the answer"
EXAMPLES = """\
examples:
  shimbench run --bits 2048 --rounds 10
  shimbench run addsub --openssl ~/src/openssl/apps/openssl
  shimbench run first-use --help           with that study's own flags
  shimbench run --resume runs/DIR --rounds 40   until it has 40, even if it was finished
  shimbench run --resume runs/DIR -- COMMAND    for a run of `compare`, which stores no arguments

--resume finishes the --also runs too. It may ask again for a private --openssl or --shim path.
"""
DEFAULT_STUDY = "speed"
SHORT_RUN_SECONDS = 20
PAGE_FILE = "report.html"


def main(argv: list[str]) -> int:
    if _resuming(argv):
        _resume(argv)
        return Exit.OK
    args = parse(argv)
    if args.list:
        rows = [[name, catalogue.find(name).question] for name in catalogue.names()]
        print(terminal.page([Table("", ["", ""], rows)]).rstrip())
    else:
        disk.require_temporary_room()
        for name in args.also:  # what they would refuse is refused now, and not after minutes
            short = parse(flags := _short_run(name, args))
            set_up.planned(name, catalogue.find(name), short, flags)
        _conclude(argv, _run(argv, args.out))
    return Exit.OK


def measure(argv: list[str], out: Path | None) -> Path:
    """One run, for a command that words the answer itself. Returns its directory."""
    disk.require_temporary_room()
    directory = _run(["--brief", *argv], out)
    (directory / resume.FILE).unlink(missing_ok=True)
    return directory


def parse(argv: list[str]) -> argparse.Namespace:
    argv, command = split_command(argv)
    names = catalogue.names()
    takes_a_name = ("--also", "--out", "--resume", "--openssl", "--shim", "--label")
    words = (w for before, w in zip(["", *argv], argv, strict=False) if before not in takes_a_name)
    name = next((word for word in words if word in names), DEFAULT_STUDY)

    parser = command_parser("run", SUMMARY, EXAMPLES)
    add = parser.add_argument
    add("study", nargs="?", choices=names, default=name, metavar="STUDY", help="default: speed")
    add("--list", action="store_true", help="describe the studies")
    bits = "RSA's are 512, 1024, 2048, 3072, 4096, 7680 and 15360; a refusal lists a study's own"
    set_up.add_flags(parser, bits=bits, time_limit="for all rounds together; the first always runs")
    add("--resume", type=Path, metavar="DIR", help="continue a run, or add rounds to it")
    shown = parser.add_mutually_exclusive_group().add_argument
    shown("--tables", action="store_true", help="print every table before the answer")
    shown(
        "--brief", action="store_true", help=f"end on all runs' answers, and write DIR/{PAGE_FILE}"
    )
    add(
        "--also",
        action="append",
        default=[],
        choices=names,
        metavar="STUDY",
        help=f"then at most {SHORT_RUN_SECONDS} s of this study, stored in DIR/STUDY",
    )
    catalogue.find(name).add_arguments(parser)
    if command and name != "compare":
        parser.error("only the compare study takes a command")
    return parser.parse_args(argv, argparse.Namespace(own_command=command))


def _conclude(argv: list[str], directory: Path) -> None:
    """Measures the companions, then gives the answers of all the runs in the directory."""
    main_run = parse(argv)
    with _resumable(directory, argv):
        for name in dict.fromkeys(n for n in main_run.also if n != main_run.study):
            place = directory / name
            stored = store.load(place) if (place / store.RUN_FILE).exists() else None
            if not (stored and stored.finished):
                _run(_short_run(name, main_run), place, stored, companion=True)
            else:
                _publish(place, parse(_short_run(name, main_run)))
        page = directory / PAGE_FILE
        if main_run.brief or page.exists():
            files = [directory, *sorted(directory.glob(f"*/{store.RUN_FILE}"))]
            found = [catalogue.load(file) for file in files if store.load(file).rounds]
            store.write_atomically(page, render.render("html", found))
            print(answers.text(found, page).rstrip() if main_run.brief else f"Updated {page}")
        sys.stdout.flush()
    (directory / resume.FILE).unlink(missing_ok=True)


@contextlib.contextmanager
def _resumable(directory: Path, argv: list[str]) -> Iterator[None]:
    """Whatever ends the block early says how to go on."""
    try:
        yield
    except (KeyboardInterrupt, ShimbenchError, OSError) as error:
        args = parse(argv)
        kept = parse(naming.Naming.of(args).argv(argv, args))
        again = " ".join([shlex.quote(str(directory)), *naming.not_stored(kept)])
        error.add_note(f"Finished rounds are kept. To go on: shimbench run --resume {again}")
        raise


def _short_run(name: str, main_run: argparse.Namespace) -> list[str]:
    argv = [name, "--time-limit", f"{min(SHORT_RUN_SECONDS, main_run.time_limit or 1e9):g}"]
    argv += catalogue.find(name).short_run
    for flag in ("openssl", "shim", "cpu", "seed", "rounds"):
        if (value := getattr(main_run, flag)) is not None:
            argv += [f"--{flag}", str(value)]
    switches = ("allow_partial", "brief", "tables")
    return argv + [f"--{name.replace('_', '-')}" for name in switches if getattr(main_run, name)]


def _run(
    argv: list[str],
    out: Path | None,
    stored: Run | None = None,
    limit: float | None = None,
    companion: bool = False,
) -> Path:
    """Measures into `out` and returns the directory. `stored` is continued, within `limit`."""
    args = parse(argv)
    if out and not stored:
        store.require_unused(out, ", or continue an interrupted run with --resume")
    chosen = catalogue.find(args.study)
    plan, run = set_up.planned(args.study, chosen, args, set_up.repeatable("run", argv, args))
    time_limit = limit or args.time_limit or (None if args.rounds else plan.time_limit)

    began = resume.FirstCommand(
        str(Path.cwd()), naming.Naming.of(args).argv(argv, args), time_limit
    )

    print(f"{args.study}: checking that each switch takes effect", file=sys.stderr)
    proven = runner.proven(chosen, plan, run, cpu=args.cpu, allow_partial=args.allow_partial)
    with contextlib.ExitStack() as once_stored:
        with proven as session:
            if stored and out:
                runner.adopt(session, stored)
                directory = out
                _save_again(session, directory, None if companion else began)
            else:
                directory = store.claim(out, args.study)
                _save_first(session, directory, None if companion else began, ours=out is None)
            if not companion:
                once_stored.enter_context(_resumable(directory, argv))
            runner.measure(chosen, session, directory, time_limit)
        _publish(directory, args)
    return directory


def _save_first(
    session: Session, directory: Path, began: resume.FirstCommand | None, ours: bool
) -> None:
    """All or nothing, so that the same command can be given again. A companion has no `began`."""
    try:
        store.save(session.run, directory, session.redact)
        if began:
            began.save(directory)
    except OSError as error:
        (directory / store.RUN_FILE).unlink(missing_ok=True)
        if ours:
            directory.rmdir()
        if began:
            error.add_note("Nothing was measured or stored. To go on, repeat the command.")
        raise


def _save_again(session: Session, directory: Path, began: resume.FirstCommand | None) -> None:
    """Only after this does a bare --resume know of a new --rounds or --time-limit."""
    with runner.locked(directory):
        if began:
            began.save(directory)
        store.save(session.run, directory, session.redact)


def _resuming(argv: list[str]) -> bool:
    """Known before the flags are parsed, since they may be those of the stored run's study."""
    flags = {flag.partition("=")[0] for flag in split_command(argv)[0]}
    return "--resume" in flags and not flags & {"-h", "--help", "--list"}


def _resume(given: list[str]) -> None:
    """The plan comes from the first command line. New flags say how far to go, and supply what a
    run does not store."""
    parser = argparse.ArgumentParser("shimbench run", add_help=False, allow_abbrev=False)
    parser.add_argument("--resume", type=Path)
    parser.add_argument("--rounds", type=positive_int)
    parser.add_argument("--time-limit", type=positive_float)
    flags, command = split_command(given)
    more, flags = parser.parse_known_args(flags)
    directory = more.resume.resolve()
    stored = store.load(directory)
    began = resume.first_command(directory, stored)
    limit = began.time_limit
    if more.rounds or more.time_limit:
        limit = more.time_limit or MAX_SECONDS
        resume.extend(stored, more.rounds, limit)
    elif stored.finished and not (directory / resume.FILE).exists():
        raise InputError(
            f"{directory} is finished, with {wording.count(stored.rounds, 'round')}: "
            "to add more, give a larger total with --rounds or --time-limit"
        )
    first, first_command = split_command(began.argv)
    command = command or first_command
    args = parse(argv := [*first, *flags, *["--"] * bool(command), *command])
    if missing := naming.not_stored(args):
        raise InputError(
            "a run keeps no arguments without --show-command: give them again as they were, by "
            f"adding {' '.join(missing)}"
        )
    for name, value in vars(args).items():
        if re.match(r"<(?:openssl|dir|tmp)\d*>", str(value)):
            flag = f"--{name.replace('_', '-')}"
            raise InputError(f"a run keeps no private path: give its {flag} ({value}) again")
    # The flags may hold relative paths.
    with contextlib.chdir(began.directory if Path(began.directory).is_dir() else "."):
        disk.require_temporary_room()
        if stored.finished:  # but perhaps not its files
            _publish(directory, args)
        else:
            _run(argv, directory, stored, limit)
        _conclude(argv, directory)


def _publish(directory: Path, args: argparse.Namespace) -> None:
    """Works from the stored file, as `report` and `plot` will."""
    report = catalogue.load(directory)
    store.write_atomically(directory / "summary.csv", render.render("csv", [report]))
    if not args.brief:
        print(terminal.page(blocks(report, args.tables)), flush=True)
    figures = draw.save(report, directory, report.run.study, ["light"])
    if not args.brief:
        names = ", ".join(file.name for file in figures if file.suffix == ".png")
        where = [f"Stored in {directory}", f"Figures there, also as SVG: {names}"]
        print(terminal.page(where), end="")
        print(f"All tables: shimbench report {shlex.quote(str(directory))}\n" * (not args.tables))
