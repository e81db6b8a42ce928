"""`shimbench trend`."""

import argparse
import gc
import sys
from collections.abc import Sequence
from pathlib import Path

from shimbench.arguments import command_parser, percentage
from shimbench.data import store
from shimbench.errors import Exit, InputError
from shimbench.gate import history, trend, trend_figure
from shimbench.gate.history import Entry
from shimbench.present import markdown, terminal
from shimbench.present.figures.style import THEMES
from shimbench.present.wording import printable
from shimbench.report import draw

SUMMARY = "show stored runs and checks by commit and date, and mark the steps"
EXAMPLES = """\
examples:
  shimbench trend runs
  shimbench trend runs --out history       also writes history/trend.csv, .png and .svg
  shimbench trend runs --cases 'rsa2048 sign' --configs fast --format markdown
"""
THRESHOLD = 1.0


def main(argv: list[str]) -> int:
    args, usual = _parse(argv), gc.get_threshold()
    gc.set_threshold(200_000)  # or each run's short-lived lists set off a sweep of all the others
    try:
        _show(args)
    finally:
        gc.set_threshold(*usual)
    return Exit.OK


def _show(args: argparse.Namespace) -> None:
    entries = history.load(args.directories, args.threshold, _warn)
    _keep(entries, "config", args.configs)
    _keep(entries, "case", args.cases)
    groups = trend.groups(entries, max(trend.SUBJECTS_SHOWN, len(args.configs), len(args.cases)))
    tables = [table for group in groups for table in trend.tables(group)]
    remarks, headline = trend.remarks(entries), trend.headline(entries)
    rows = trend.as_csv(entries) if args.out or args.format == "csv" else ""
    if args.format == "csv":
        sys.stdout.write(rows)
    elif args.format == "markdown":
        blocks = [
            *map(markdown.titled, tables),
            markdown.bullets(remarks),
            markdown.paragraph(headline),
        ]
        sys.stdout.write(markdown.page(blocks))
    else:
        sys.stdout.write(terminal.page([*tables, *remarks, headline]))
    if args.out:
        args.out.mkdir(parents=True, exist_ok=True)
        store.write_atomically(table := args.out / "trend.csv", rows)
        chart = trend_figure.of(groups)
        footer = [f"{entries[0].started[:10]} to {entries[-1].started[:10]}"]
        figures = (
            draw.write(draw.Frame(chart, footer), args.out / "trend", args.theme) if chart else []
        )
        print(table, *figures, sep="\n", file=sys.stderr)


def _warn(text: str) -> None:
    terminal.complain(f"warning: {printable(text)}")


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = command_parser("trend", SUMMARY, EXAMPLES)
    add = parser.add_argument
    add("directories", nargs="+", type=Path, metavar="DIR", help="searched at any depth")
    add("--configs", nargs="+", default=(), metavar="NAME", help="only these, as in the CSV")
    add("--cases", nargs="+", default=(), metavar="NAME", help="only these, as in the CSV")
    add(
        "--threshold",
        type=percentage,
        default=THRESHOLD,
        metavar="PERCENT",
        help="the least step between two runs (default: %(default)g); a check has its own",
    )
    add("--format", choices=["terminal", "markdown", "csv"], default="terminal")
    add("--out", type=Path, metavar="DIR", help="write the CSV and the figure here")
    add("--theme", choices=THEMES, default="light")
    return parser.parse_intermixed_args(argv)


def _keep(entries: Sequence[Entry], field: str, wanted: Sequence[str]) -> None:
    known = dict.fromkeys(getattr(subject, field) for e in entries for subject in e.points)
    if unknown := [name for name in wanted if name not in known]:
        raise InputError(f"--{field}s {unknown[0]}: choose from {printable(', '.join(known))}")
    for entry in entries if wanted else ():
        entry.points = {s: p for s, p in entry.points.items() if getattr(s, field) in wanted}
