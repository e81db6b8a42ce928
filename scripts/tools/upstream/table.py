"""The docs' table of stored `make test-upstream` summaries; `make figures` calls it."""

import json
from pathlib import Path

from shimbench.present import cells
from shimbench.present.cells import Cell, Number
from shimbench.present.summary import Table
from tools.upstream.outcome import JOB_COUNTERS

COLUMNS = [
    "OpenSSL, run",
    "Recipes passed / skipped / failed",
    "Tests",
    "Programs that ran our kernels",
    "Word-loop calls",
    "Exponentiations: pair / single / public / double",
    "RSA private operations blinded",
]


def _several(numbers: tuple[int, ...]) -> Number[tuple[int, ...]]:
    return Number(numbers, lambda shown: " / ".join(f"{number:,}" for number in shown))


def counts(directory: Path) -> Table:
    rows = []
    for file in sorted(directory.glob("*.json")):
        summary = json.loads(file.read_bytes())
        for name, run in summary["runs"].items():
            outcome = (run["passed"], len(run["skipped"]), len(run["failed"]))
            recipes = _several(outcome)
            observed: list[Cell] = ["", "", "", ""]
            if seen := run["counts"]:
                powers = tuple(seen[name] for name in JOB_COUNTERS.values() if name in seen)
                observed = [
                    cells.share(len(run["reached"]), run["programs"]),
                    cells.plain(seen["addsub.word_calls"]),
                    _several(powers) if any(powers) else "",
                    cells.share(seen["blinding.blinded_ops"], seen["blinding.private_ops"]),
                ]
            kernels = "".join(f" ({kernel})" for kernel in run.get("modexp_kernels", ()))
            title = f"{summary['openssl']}, {name}{kernels}"
            rows.append([title, recipes, cells.plain(run["tests"]), *observed])
    return Table("OpenSSL's test suite", COLUMNS, rows)
