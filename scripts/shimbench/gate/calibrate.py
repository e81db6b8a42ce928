"""`make gate-calibration`: runs the real gate on identical builds and on a planted slowdown."""

import argparse
import dataclasses
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from shimbench import assets, compare, machine, openssl, store
from shimbench.cli import positive_int
from shimbench.configs import DEFAULTS
from shimbench.gate import calibration, sides
from shimbench.model import Json
from shimbench.studies.speed import RATE


def main() -> None:
    parser = argparse.ArgumentParser(prog="make gate-calibration", description=__doc__)
    for name in ("baseline", *calibration.KINDS):
        parser.add_argument(name, type=Path, help="a libshim.so")
    parser.add_argument("--out", type=Path, default=Path("results/gate"))
    parser.add_argument("--runs", type=positive_int, default=20, help="of each kind")
    parser.add_argument("--resume", action="store_true", help="add to the runs in --out")
    args = parser.parse_args()

    record: Json = {
        "schema": 1,
        "commit": assets.commit(),
        "machine": dataclasses.asdict(machine.describe()),
        "openssl": openssl.locate().version,
        "shims": {kind: assets.sha256(getattr(args, kind)) for kind in calibration.KINDS},
        "runs": [],
    }
    if (args.out / calibration.FILE).exists():
        if not args.resume:
            parser.error(f"{args.out / calibration.FILE} exists: remove it, or pass --resume")
        earlier = calibration.load(args.out)
        if any(earlier[name] != record[name] for name in ("machine", "openssl", "shims")):
            parser.error("cannot resume: the machine, OpenSSL or the shim has changed")
        record = earlier
    args.out.mkdir(parents=True, exist_ok=True)

    record.pop("simulation", None)
    try:
        # The kinds alternate, so that both meet the same weather and an early end leaves both.
        for kind in ([*calibration.KINDS] * args.runs)[len(record["runs"]) :]:
            run = _check(args.baseline, getattr(args, kind))
            record["runs"].append({"kind": kind, **run})
            calibration.save(record, args.out)
            progress = f"{len(record['runs'])}/{2 * args.runs}"
            print(f"{progress} {kind}: {run['verdict']}, {run['seconds']} s", flush=True)
    except KeyboardInterrupt:
        sys.exit("interrupted: finished runs are kept, and ARGS=--resume goes on")
    finally:
        if noise := calibration.noise(record):
            record["simulation"] = calibration.simulate(noise, calibration.TRIALS)
            calibration.save(record, args.out)
    print(f"\n{calibration.markdown(args.out)}", end="")


def _check(baseline: Path, candidate: Path) -> Json:
    """With the defaults and as a process of its own, so the time is what a user would wait."""
    with tempfile.TemporaryDirectory(prefix="shimbench-") as out:
        flags = ["--baseline-shim", str(baseline), "--shim", str(candidate), "--out", out, "--json"]
        start = time.monotonic()
        result = subprocess.run(
            [sys.executable, "-m", "shimbench", "check", *flags], capture_output=True, text=True
        )
        seconds = round(time.monotonic() - start, 1)
        if not result.stdout or (outcome := json.loads(result.stdout))["failure"]:
            sys.exit(f"the gate could not measure:\n{result.stdout}{result.stderr}")
        run = store.load(Path(out))
    rates = {
        case: {
            side: list(compare.by_round(run, sides.name(side, DEFAULTS), case, RATE).values())
            for side in (sides.BASELINE, sides.CANDIDATE)
        }
        for case in run.cases(RATE)
    }
    return {"verdict": outcome["verdict"], "seconds": seconds, "seed": run.seed, "rates": rates}


if __name__ == "__main__":
    main()
