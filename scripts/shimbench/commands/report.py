"""`shimbench report`."""

import sys
from pathlib import Path

from shimbench import render, reports
from shimbench.cli import command_parser
from shimbench.errors import Exit

SUMMARY = "show stored runs as tables, Markdown, CSV, JSON or an HTML page"
EXAMPLES = """\
examples:
  shimbench report results/speed
  shimbench report runs/* --format csv > all.csv
  shimbench report results/speed results/speed-3.6 --format html > speed.html
"""


def main(argv: list[str]) -> int:
    parser = command_parser("report", SUMMARY, EXAMPLES)
    parser.add_argument("directories", nargs="+", type=Path, metavar="DIR")
    parser.add_argument("--format", choices=render.formats(), default="terminal")
    parser.add_argument(
        "--json", dest="format", action="store_const", const="json", help="same as --format json"
    )
    args = parser.parse_intermixed_args(argv)
    sys.stdout.write(render.render(args.format, [reports.load(d) for d in args.directories]))
    return Exit.OK
