"""`make model`: llvm-mca's speed of the kernel avx2 against stock, on CPUs that are not at hand."""

import argparse
import json
from pathlib import Path

from tools.model import cycles, trace

CPUS = ("znver3", "znver2", "broadwell", "skylake", "icelake-server", "alderlake")
CASES = (
    *(f"pair:{bits}" for bits in (896, 1024, 1536, 2048)),
    *(f"{job}:{bits}" for job in ("single", "public") for bits in (1024, 2048, 4096)),
    "double:2048",
)
JOBS = ("pair", "single", "public", "double")


def job_and_bits(text: str) -> str:
    job, _, bits = text.partition(":")
    if job not in JOBS:
        raise argparse.ArgumentTypeError(f"{text!r}: the job must be one of {', '.join(JOBS)}")
    if not (bits.isascii() and bits.isdecimal() and 64 <= int(bits) <= 16384):
        raise argparse.ArgumentTypeError(f"{text!r}: give 64 to 16384 bits, as in {job}:2048")
    return text


def main() -> None:
    parser = argparse.ArgumentParser(prog="make model", description=__doc__)
    parser.add_argument("program", help="built from exponentiate.c")
    parser.add_argument("shim", type=Path)
    parser.add_argument("--mca", default="llvm-mca-19")
    parser.add_argument("--cpus", nargs="+", default=CPUS, help="by llvm-mca's names")
    parser.add_argument("--cases", nargs="+", type=job_and_bits, default=CASES, metavar="JOB:BITS")
    parser.add_argument("--out", type=Path, help="also store the rows, as JSON")
    args = parser.parse_args()

    rows = []
    print(f"| Job, bits | {' | '.join(args.cpus)} |\n|---|{'---:|' * len(args.cpus)}")
    for case in args.cases:
        command = [args.program, *case.split(":")]
        stock = trace.run(command, {})
        ours = trace.run(command, {"LD_PRELOAD": str(args.shim.resolve()), "SHIM_MODEXP": "avx2"})
        # llvm-mca makes stock a third too slow on Zen 3, so every CPU gets stock's best figure.
        fewest = min(cycles.estimate(stock, cpu, args.mca) for cpu in CPUS)
        row = {"case": case}
        row |= {cpu: f"{fewest / cycles.estimate(ours, cpu, args.mca):.2f}" for cpu in args.cpus}
        print(f"| {' | '.join(row.values())} |", flush=True)
        rows.append(row)
    if args.out:
        args.out.write_text(json.dumps({"speeds": rows}, indent=1) + "\n")


if __name__ == "__main__":
    main()
