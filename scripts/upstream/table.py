"""The docs' table of stored `make test-upstream` summaries; `make figures` calls it."""

import json
from pathlib import Path

from shimbench.summary import Table

COLUMNS = [
    "OpenSSL, run",
    "Recipes passed, skipped, failed",
    "Tests",
    "Programs that ran our kernels",
    "Word-loop calls",
    "RSA private operations blinded",
]


def counts(directory: Path) -> Table:
    rows = []
    for file in sorted(directory.glob("*.json")):
        summary = json.loads(file.read_bytes())
        for name, run in summary["runs"].items():
            recipes = f"{run['passed']}, {len(run['skipped'])}, {len(run['failed'])}"
            observed = ["", "", ""]
            if seen := run["counts"]:
                observed = [
                    f"{len(run['reached'])} of {run['programs']}",
                    f"{seen['addsub.word_calls']:,}",
                    f"{seen['blinding.blinded_ops']:,} of {seen['blinding.private_ops']:,}",
                ]
            rows.append([f"{summary['openssl']}, {name}", recipes, f"{run['tests']:,}", *observed])
    return Table("OpenSSL's test suite", COLUMNS, rows)
