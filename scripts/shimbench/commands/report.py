"""`shimbench report`."""

import argparse
import json
import sys
from pathlib import Path

from shimbench import catalogue
from shimbench.arguments import command_parser
from shimbench.data import store
from shimbench.errors import Exit, InputError
from shimbench.present import terminal
from shimbench.report import render, reports, shim_counts
from shimbench.report.render import markdown

SUMMARY = "show stored runs as text, Markdown, CSV, JSON or HTML; sum SHIM_REPORT files"
EXAMPLES = """\
examples:
  shimbench report runs/DIR --reference                beside the reference runs
  shimbench report runs/* --format html > report.html
  shimbench report runs/DIR --format markdown --out post    post/report.md and its figures
  shimbench report counts.json                         sum the lines that SHIM_REPORT wrote
  zcat counts.json.*.gz | shimbench report - --json

In a sum, "RSA served" counts pairs of exponentiations, one for each private operation. "Others
served" and "Declined" count the other exponentiations.
"""
STDIN = "-"
EXTENSIONS = {"markdown": "md", "terminal": "txt"}


def main(argv: list[str]) -> int:
    parser = command_parser("report", SUMMARY, EXAMPLES)
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="runs' folders or SHIM_REPORT files; - is stdin")
    add("--format", choices=render.formats(), help="default: terminal, or markdown with --out")
    add("--json", dest="format", action="store_const", const="json", help="same as --format json")
    add("--reference", action="store_true", help="add the reference runs of the same studies")
    add("--out", type=Path, metavar="DIR", help="write DIR/report.*, with Markdown's figures")
    args = parser.parse_intermixed_args(argv)

    runs = [name for name in args.paths if _is_run(name)]
    files = [name for name in args.paths if name not in runs]
    if runs and files:
        raise InputError(
            f"{runs[0]} is a stored run and {files[0]} is not: give runs and SHIM_REPORT files "
            "to separate commands"
        )
    return _sum_files(args) if files else _show_runs(args)


def _is_run(name: str) -> bool:
    if name == STDIN:
        return False
    path = Path(name)
    if path.is_dir() or path.name == store.RUN_FILE:
        return True
    if not path.exists():
        raise InputError(
            f"{name}: No such file or directory: name the directory of a run, or a SHIM_REPORT file"
        )
    try:  # a pipe can be read only once
        return path.is_file() and "study" in json.loads(path.read_bytes())
    except (ValueError, TypeError, RecursionError):
        return False


def _sum_files(args: argparse.Namespace) -> int:
    if args.out or args.reference or args.format not in (None, "terminal", "json"):
        raise InputError(
            "--out, --reference and the other formats are for stored runs: SHIM_REPORT files are "
            "summed as text, or with --json"
        )
    places = [name if name == STDIN else Path(name).resolve() for name in args.paths]
    for name, place in zip(args.paths, places, strict=True):
        if places.count(place) > 1:
            raise InputError(f"{name} is given twice, and would count twice: name it once")
    reading = shim_counts.read(
        ("standard input", sys.stdin.buffer.read())
        if name == STDIN
        else (name, Path(name).read_bytes())
        for name in args.paths
    )
    sys.stderr.write(terminal.page(f"shimbench: warning: {text}" for text in reading.warnings))
    show = shim_counts.as_json if args.format == "json" else shim_counts.as_text
    sys.stdout.write(show(reading))
    return Exit.OK


def _show_runs(args: argparse.Namespace) -> int:
    loaded = [catalogue.load(Path(name)) for name in args.paths]
    shown = reports.with_reference(loaded) if args.reference else loaded
    if not args.out:
        sys.stdout.write(render.render(args.format or "terminal", shown))
        return Exit.OK
    name = args.format or "markdown"
    args.out.mkdir(parents=True, exist_ok=True)
    text = markdown.render(shown, args.out) if name == "markdown" else render.render(name, shown)
    store.write_atomically(file := args.out / f"report.{EXTENSIONS.get(name, name)}", text)
    print(file)
    return Exit.OK
