"""`python -m tools.publish [--check] [ROOT]`."""

import argparse
import sys
from pathlib import Path

from shimbench.errors import Exit, ShimbenchError
from tools.publish import blocks, plots
from tools.publish.sources import Sources


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(description="redraw plots/ and refill the docs from results/")
    parser.add_argument("root", nargs="?", type=Path, default=Path(), help="the checkout")
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 if stale")
    parser.add_argument("--only", choices=["docs", "plots"])
    args = parser.parse_args(argv)

    sources = Sources(args.root)
    changes: dict[Path, bytes | None] = {}
    try:
        pages = blocks.changes(sources)  # also finds which figures are shown
        if args.only != "plots":
            changes |= pages
        if args.only != "docs":
            changes |= plots.changes(sources)
    except ShimbenchError as error:
        print(error, file=sys.stderr)
        return error.status
    for source in sorted(sources.missing):
        print(f"not measured, and so left out: {source}")
    for path, content in changes.items():
        name = path.relative_to(args.root)
        if args.check:
            print(f"{name} does not match results/: run `make figures`", file=sys.stderr)
        elif content is None:
            path.unlink()
            print(f"removed {name}")
        else:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)
            print(f"wrote {name}")
    return Exit.FAILED if args.check and changes else Exit.OK


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
