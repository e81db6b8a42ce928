"""`shimbench plot`."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from shimbench import catalogue
from shimbench.arguments import command_parser
from shimbench.data.model import IMPORTED
from shimbench.errors import Exit, InputError
from shimbench.present.figures.style import THEMES
from shimbench.report import draw, overlay, reports, side_by_side
from shimbench.report.reports import Report

SUMMARY = "draw stored runs, each by itself or in one figure, measuring nothing"
EXAMPLES = """\
examples:
  shimbench plot runs/DIR --theme dark     writes runs/DIR/STUDY-dark.png and .svg
  shimbench plot runs/* --out figures      writes figures/NAME.png and .svg for runs/NAME
  shimbench plot runs/A runs/B --overlay   writes runs/A/STUDY-overlay.png and .svg
  shimbench plot runs/DIR --reference --configs fast --cases 'rsa2048 sign' --size 1200x630
"""
PIXELS = range(300, 6001)
MAX_TITLE = 300


def main(argv: list[str]) -> int:
    args = parse(argv)
    loaded = [catalogue.load(directory) for directory in args.directories]
    if args.overlay or args.by or args.reference:
        figures = [_overlaid(loaded, args)]
    else:
        figures = list(_separate(loaded, args))
        if args.subset == overlay.Subset() and not args.figure:
            figures += _before_and_after(loaded, args)
    if args.title and len(figures) > 1:
        raise InputError("--title is for one figure: name one run, or add --overlay")
    for stem, figure in figures:
        frame = figure._replace(title=args.title, size=args.size)
        for theme in THEMES if args.theme == "both" else [args.theme]:
            print(*draw.write(frame, stem, theme), sep="\n")
    return Exit.OK


def parse(argv: list[str]) -> argparse.Namespace:
    parser = command_parser("plot", SUMMARY, EXAMPLES)
    add = parser.add_argument
    add("directories", nargs="+", type=Path, metavar="DIR")
    add("--out", type=Path, metavar="DIR", help="draw them all here, named after their directories")
    add("--theme", choices=[*THEMES, "both"], default="light")
    add("--overlay", action="store_true", help="put runs of one study in one figure")
    add(
        "--by",
        choices=["cpu", "openssl"],
        help="overlay, with a colour for each (default: cpu, unless all share one)",
    )
    add("--reference", action="store_true", help="overlay, with this study's reference runs")
    add(
        "--configs",
        nargs="+",
        default=(),
        metavar="NAME",
        help="only these rows; without an overlay, in STUDY-subset",
    )
    add("--cases", nargs="+", default=(), metavar="NAME", help="only these panels")
    add("--metric", metavar="NAME", help="where a case has several")
    add("--figure", metavar="NAME", help="only this one of a study's figures: main, or a suffix")
    add("--title", type=_title, metavar="TEXT", help="of the main figure, unless --figure")
    add("--size", type=_size, metavar="WxH", help="300 to 6000 pixels a side (default: 1500 wide)")
    args = parser.parse_intermixed_args(argv)
    args.subset = overlay.Subset(args.configs, args.cases, args.metric)
    if args.figure and (
        args.overlay or args.by or args.reference or args.subset != overlay.Subset()
    ):
        parser.error(
            "--figure names one of a study's own figures: drop it, or the overlay or subset"
        )
    return args


def _title(text: str) -> str:
    if len(text) > MAX_TITLE:
        raise argparse.ArgumentTypeError(f"at most {MAX_TITLE} characters")
    return text


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)[x×](\d+)", text.lower())
    if not match or not all(int(side) in PIXELS for side in match.groups()):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not WIDTHxHEIGHT, each from {PIXELS[0]} to {PIXELS[-1]} pixels"
        )
    return int(match[1]), int(match[2])


def _overlaid(loaded: list[Report], args: argparse.Namespace) -> tuple[Path, draw.Frame]:
    shown = reports.with_reference(loaded) if args.reference else loaded
    chart = overlay.chart(shown, args.subset, args.by)
    drawn = {report.directory for report in overlay.drawn(shown, chart, args.by)}
    for report in shown:
        if report.directory not in drawn:
            print(f"left out {report.directory}: it has none of these rows", file=sys.stderr)
    frame = overlay.frame(shown, chart, args.by)
    return (args.out or loaded[0].directory) / f"{loaded[0].run.study}-overlay", frame


def _before_and_after(
    loaded: list[Report], args: argparse.Namespace
) -> list[tuple[Path, draw.Frame]]:
    """Imports that share a case get their overlay unasked."""
    imports = [report for report in loaded if report.run.study == IMPORTED]
    return [_overlaid(imports, args)] if side_by_side.figures(imports) else []


def _separate(loaded: list[Report], args: argparse.Namespace) -> Iterator[tuple[Path, draw.Frame]]:
    for report, name in zip(loaded, reports.distinct_names(loaded), strict=True):
        charts = {suffix or "main": chart for suffix, chart in report.summary.figures.items()}
        if args.subset != overlay.Subset():
            charts = {"subset": overlay.chart([report], args.subset)}
        elif wanted := args.figure or (args.title and "main"):
            if wanted not in charts:
                choices = ", ".join(charts) or "none"
                raise InputError(f"{report.directory} has no figure {wanted!r}: it has {choices}")
            charts = {wanted: charts[wanted]}
        stem = name if args.out else report.run.study
        for suffix, chart in charts.items():
            file = stem if suffix == "main" else f"{stem}-{suffix}"
            yield (args.out or report.directory) / file, draw.Frame(chart, report.context)
