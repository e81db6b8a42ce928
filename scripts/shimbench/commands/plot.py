"""`shimbench plot`."""

from pathlib import Path

from shimbench import reports
from shimbench.cli import command_parser
from shimbench.errors import Exit, InputError
from shimbench.figures import draw
from shimbench.figures.style import THEMES

SUMMARY = "redraw the figures of stored runs, measuring nothing"
EXAMPLES = """\
examples:
  shimbench plot runs/DIR --theme dark     writes runs/DIR/STUDY-dark.png and .svg
  shimbench plot runs/* --out figures      writes figures/NAME.png and .svg for runs/NAME
"""


def main(argv: list[str]) -> int:
    parser = command_parser("plot", SUMMARY, EXAMPLES)
    parser.add_argument("directories", nargs="+", type=Path, metavar="DIR")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="draw them all here, named after their directories"
    )
    parser.add_argument("--theme", choices=[*THEMES, "both"], default="light")
    args = parser.parse_intermixed_args(argv)

    loaded = [reports.load(directory) for directory in args.directories]
    if args.out and len({report.name for report in loaded}) < len(loaded):
        raise InputError("two directories share a name, so their figures would too: drop --out")
    themes = list(THEMES) if args.theme == "both" else [args.theme]
    for report in loaded:
        name = report.name if args.out else report.run.study
        for path in draw.save(report, args.out or report.directory, name, themes):
            print(path)
    return Exit.OK
