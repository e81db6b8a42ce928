"""The command line behind `make patched` and `make test-upstream`."""

import argparse
import fcntl
import json
import os
import platform
import sys
from dataclasses import asdict
from pathlib import Path

from tools.upstream import configurations
from tools.upstream.build import LTO_FLAGS, build_lto, build_patched, build_stock
from tools.upstream.common import REPOSITORY, InputError, StepError, say
from tools.upstream.outcome import Outcome, problems
from tools.upstream.source import DEBIAN_SUITES, Source, fetch_debian, open_source
from tools.upstream.suite import Configuration, choose_recipes, run_suite

TREES = ("stock", "patched", *configurations.LTO, *(f"{n}-library" for n in configurations.LTO))


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(add_help=False)
    add = shared.add_argument
    add("--source", type=Path, help="OpenSSL source tree or tarball (default: Debian's)")
    add("--series", choices=DEBIAN_SUITES, help="the series to fetch (default: 3.0)")
    add("--dir", type=Path, default=REPOSITORY / "build/upstream", help="where to build")
    add("--jobs", type=_positive, default=len(os.sched_getaffinity(0)), help="parallel jobs")
    parser = argparse.ArgumentParser(prog="upstream")
    commands = parser.add_subparsers(required=True)
    build = commands.add_parser("build", parents=[shared], help="build stock and patched OpenSSL")
    build.set_defaults(action=_build)
    build.add_argument("--lto", choices=LTO_FLAGS, help="build with -flto instead of the patches")
    test = commands.add_parser("test", parents=[shared], help="run OpenSSL's test suite")
    test.set_defaults(action=_test)
    add = test.add_argument
    add("--shim", type=Path, default=REPOSITORY / "libshim.so", help="the library to preload")
    add("--recipes", nargs="+", default=[], metavar="GLOB", help="run only these recipes")
    add(
        "--only",
        nargs="+",
        default=configurations.USUAL,
        choices=configurations.NAMES,
        help="run only these, and stock (default: all but the LTO builds)",
    )
    add("--fresh", action="store_true", help="reuse no earlier run")
    add("--out", type=Path, help="the JSON summary (default: summary.json beside the builds)")
    return parser


def _source(args: argparse.Namespace) -> Source:
    if args.source is None:
        series = args.series or "3.0"
        return open_source(fetch_debian(series, args.dir / series / "debian"))
    source = open_source(args.source)
    if args.series not in (None, source.series):
        raise InputError(f"{source.path} is OpenSSL {source.version}; leave OPENSSL_SERIES unset")
    if args.dir.is_relative_to(source.path) or any(
        source.path.is_relative_to(args.dir / source.series / tree) for tree in TREES
    ):
        raise InputError(f"{source.path} overlaps the builds in {args.dir}; move one of them")
    return source


def _build(args: argparse.Namespace, source: Source, stock: Path) -> int:
    tree = _tree(f"lto-{args.lto}" if args.lto else "patched", source, stock, args.jobs)
    study = "speed" if args.lto else "patched"
    say(f"Ready. To measure it: shimbench run {study} --openssl {tree}/apps/openssl")
    return 0


def _tree(name: str, source: Source, stock: Path, jobs: int) -> Path:
    """The build that this configuration runs in."""
    if name in configurations.LTO:
        return build_lto(source, stock, configurations.LTO[name], jobs)
    return build_patched(source, stock, jobs) if name == "patched" else stock


def _test(args: argparse.Namespace, source: Source, stock: Path) -> int:
    recipes, left_out = choose_recipes(stock, args.recipes)
    configs = [Configuration("stock", stock)] + [
        config
        for name in configurations.NAMES
        if name in args.only and name != "stock"
        for config in configurations.configure(
            name, _tree(name, source, stock, args.jobs), stock, args.shim.resolve()
        )
    ]
    out = args.out or stock.with_name("summary.json")
    out.parent.mkdir(parents=True, exist_ok=True)

    outcomes: dict[str, Outcome] = {}
    found: list[str] = []
    for config in configs:
        outcome = outcomes[config.name] = run_suite(config, recipes, args.jobs, fresh=args.fresh)
        say(f"  {_describe(outcome)}")
        if config.name != "stock":
            for problem in problems(outcome, outcomes["stock"], recipes):
                found.append(f"{config.name}: {problem}")
                say(f"  PROBLEM: {problem}")
    summary = {
        "schema": 1,
        "openssl": source.version,
        "recipes": recipes if args.recipes else "all",
        "left_out": left_out,
        "problems": found,
        "runs": {name: asdict(outcome) for name, outcome in outcomes.items()},
    }
    out.write_text(json.dumps(summary, indent=1) + "\n")
    say(f"{'FAIL' if found else 'PASS'}; the summary is in {out}")
    return 1 if found else 0


def _describe(outcome: Outcome) -> str:
    text = (
        f"{outcome.tests} tests; recipes: {outcome.passed} passed, "
        f"{len(outcome.skipped)} skipped, {len(outcome.failed)} failed"
    )
    if outcome.switches:
        text += f"; our kernels ran in {len(outcome.reached)} of {outcome.programs} programs"
    if outcome.modexp_kernels:
        text += f"; exponentiation by {', '.join(outcome.modexp_kernels)}"
    return text


def _run(args: argparse.Namespace) -> int:
    args.dir = args.dir.resolve()
    if any(character.isspace() or character == ":" for character in str(args.dir)):
        raise InputError(
            f"OpenSSL cannot be tested in {args.dir}; set UPSTREAM_DIR to a path "
            "without spaces or colons"
        )
    if platform.machine() != "x86_64":
        raise InputError(f"the patches are for x86-64, and this machine is {platform.machine()}")
    source = _source(args)
    home = args.dir / source.series
    home.mkdir(parents=True, exist_ok=True)
    with (home / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise StepError(f"another run is using {home}; wait for it to end") from error
        status: int = args.action(args, source, build_stock(source, home, args.jobs))
    return status


def main() -> int:
    try:
        return _run(_parser().parse_args())
    except StepError as error:
        print(f"upstream: {error}", file=sys.stderr)
        return error.status
    except OSError as error:
        print(f"upstream: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
