"""`make gate-calibration`: runs the real gate on equal builds and on planted slowdowns."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec

from shimbench.arguments import positive_int
from shimbench.data.model import Json
from shimbench.system import assets, machine, openssl
from shimbench.system.configs import Target
from tools.calibration import record as calibration


def main() -> None:
    parser = argparse.ArgumentParser(prog="make gate-calibration", description=__doc__)
    add = parser.add_argument
    add("shims", type=Path, help="holds KIND/libshim.so")
    add("--out", type=Path, default=Path("runs/gate-calibration"))
    add("--runs", type=positive_int, default=20, help="of each kind, with those already made")
    add("--kinds", nargs="+", choices=calibration.KINDS, default=[*calibration.KINDS])
    add("--resume", action="store_true", help="add to the runs in --out")
    args = parser.parse_args()

    shims = {kind: args.shims.resolve() / kind / "libshim.so" for kind in calibration.KINDS}
    build = openssl.locate()
    kernel = Target(build, shims["identical"]).fast_kernel("modexp")
    if "exponentiation" in args.kinds and not kernel:
        parser.error("SHIM_FAST takes no exponentiation kernel here: name the others with --kinds")
    record: Json = {
        "schema": 2,
        "commit": assets.commit(),
        "machine": msgspec.structs.asdict(machine.describe()),
        "openssl": build.version,
        "shims": {kind: assets.sha256(shim) for kind, shim in shims.items()},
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

    try:
        # The kinds alternate, so that all meet the same weather and an early end leaves all.
        for number in range(1, args.runs + 1):
            for kind in args.kinds:
                if len(calibration.of_kind(record, kind)) < number:
                    run = _check(shims["identical"], shims[kind])
                    record["runs"].append({"kind": kind, **run})
                    calibration.save(record, args.out)
                    print(f"{number} {kind}: {run['seconds']} s. {run['headline']}", flush=True)
    except KeyboardInterrupt:
        sys.exit("interrupted: finished runs are kept, and --resume goes on")
    print(f"\n{calibration.markdown(args.out)}", end="")


def _check(baseline: Path, candidate: Path) -> Json:
    """With the defaults and as a process of its own, so the time is what a user would wait."""
    with tempfile.TemporaryDirectory(prefix="shimbench-") as scratch:
        flags = ["--baseline-shim", shutil.copy(baseline, scratch), "--shim", str(candidate)]
        command = [
            sys.executable,
            "-m",
            "shimbench",
            "check",
            *flags,
            f"--out={scratch}/out",
            "--json",
        ]
        start = time.monotonic()
        result = subprocess.run(command, capture_output=True, text=True)
        seconds = round(time.monotonic() - start, 1)
    if not result.stdout or (outcome := json.loads(result.stdout))["failure"]:
        sys.exit(f"the gate could not measure:\n{result.stdout}{result.stderr}")
    found = outcome["comparisons"]
    return {
        "verdict": outcome["verdict"],
        "headline": outcome["headline"],
        "seconds": seconds,
        "rounds": found[0]["rounds"],
        "ratios": {f"{c['config']}: {c['case']}": round(c["ratio"], 4) for c in found},
    }


if __name__ == "__main__":
    main()
