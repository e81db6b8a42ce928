"""`shimbench import`."""

import json
import sys
from pathlib import Path

from shimbench.arguments import command_parser
from shimbench.data import store
from shimbench.data.model import IMPORTED, Json
from shimbench.errors import Exit
from shimbench.importer import as_run, text
from shimbench.importer.parse import parse
from shimbench.importer.reading import Reading
from shimbench.present import terminal
from shimbench.report import draw, render, reports

SUMMARY = "read saved or pasted `openssl speed` output"
EXAMPLES = """\
examples:
  openssl speed rsa2048 2>&1 | shimbench import - --json
  shimbench import before.txt after.txt                     a before-and-after table
  shimbench import before.txt after.txt --out runs/post     also stores them, and draws an overlay
"""


def main(argv: list[str]) -> int:
    parser = command_parser("import", SUMMARY, EXAMPLES)
    parser.add_argument("files", nargs="+", metavar="FILE", help="- is standard input")
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")
    parser.add_argument("--out", type=Path, metavar="DIR", help="also store and draw them here")
    args = parser.parse_intermixed_args(argv)
    if args.out:
        store.require_unused(args.out)

    readings = [
        reading
        for name in args.files
        for reading in parse(text.read(name), "stdin" if name == text.STDIN else name)
    ]
    as_run.name_uniquely(readings)
    if args.json:
        document = {"schema": 1, "single_samples": True, "runs": [_fields(r) for r in readings]}
        print(json.dumps(document, indent=1))
        if not args.out:
            return Exit.OK

    run = as_run.to_run(readings, args.files)
    report = reports.Report(args.out or Path(), run, reports.summarise(run))
    if not args.json:
        sys.stdout.write(render.render("terminal", [report]))
    if args.out:
        store.save(run, store.claim(args.out, IMPORTED))
        store.write_atomically(args.out / "summary.csv", render.render("csv", [report]))
        draw.save(report, args.out, IMPORTED, ["light"])
        sys.stderr.write(terminal.page([f"Stored in {args.out}, with its figures"]))
    return Exit.OK


def _fields(reading: Reading) -> Json:
    """`rates` has the RSA table alone, and `results` every cell."""
    fields = {name: value for name, value in vars(reading).items() if name != "rows"}
    return fields | {
        "rates": [{"bits": bits, **rates} for bits, rates in reading.rates.items()],
        "results": [
            {"case": case.name, **case._asdict(), "unit": case.unit, "value": rate}
            for case, rate in reading.cells
        ],
    }
