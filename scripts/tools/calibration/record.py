"""The gate's record of itself, and the table that docs/gate.md makes of it."""

import json
import math
import statistics
from pathlib import Path

from shimbench import stats
from shimbench.data import cpu_names, store
from shimbench.data.model import Json
from shimbench.errors import InputError
from shimbench.present import cells, wording
from shimbench.present import markdown as md
from shimbench.present.cells import Cell, Number
from shimbench.present.summary import Table
from shimbench.stats import Interval

FILE = "calibration.json"
VERDICTS = ("pass", "fail", "inconclusive")
KINDS = {
    "identical": "identical",
    "realigned": "the same source, aligned otherwise",
    "signature": "signing takes 5% longer",
    "exponentiation": "exponentiation takes 10% longer",
    "addition": "BN_add takes 25% longer",
}
"""The candidates, by the names under which mk/gate.mk builds them."""
PLANTED_IN = {
    "signature": "defaults: rsa2048 sign",
    "exponentiation": "fast: modexp-pair 2048",
    "addition": "defaults: BN_add 2048",
}


def save(record: Json, directory: Path) -> None:
    """One line for each run."""
    header = json.dumps({k: v for k, v in record.items() if k != "runs"}, indent=1)
    runs = ",".join("\n  " + json.dumps(run, separators=(",", ":")) for run in record["runs"])
    store.write_atomically(directory / FILE, f'{header[:-2]},\n "runs": [{runs}\n ]\n}}\n')


def load(directory: Path) -> Json:
    try:
        record: Json = json.loads((directory / FILE).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(
            f"{directory / FILE}: {error}: `make gate-calibration` writes it"
        ) from None
    return record


def of_kind(record: Json, kind: str) -> list[Json]:
    return [run for run in record["runs"] if run["kind"] == kind]


def shift(runs: list[Json], name: str) -> Interval:
    return stats.from_logs([math.log(run["ratios"][name]) for run in runs])


def table(record: Json) -> Table:
    rows: list[list[Cell]] = []
    for kind, label in KINDS.items():
        if runs := of_kind(record, kind):
            verdicts, seconds = [r["verdict"] for r in runs], [r["seconds"] for r in runs]
            counts = [cells.plain(verdicts.count(verdict)) for verdict in VERDICTS]
            times = [Number(pick(seconds), "{:.0f} s".format) for pick in (statistics.median, max)]
            shifts = {name: shift(runs, name) for name in runs[0]["ratios"]}
            widest = max(shifts, key=lambda name: abs(math.log(shifts[name].value)))
            rows.append(
                [label, *counts, *times, cells.change(shifts[PLANTED_IN.get(kind, widest)])]
            )
    return Table("", ["Candidate", *VERDICTS, "median", "longest", "change in speed"], rows)


def markdown(directory: Path) -> str:
    record = load(directory)
    conditions = [
        cpu_names.known_as(record["machine"]["cpu"]),
        record["openssl"],
        f"libshim {record['commit']}",
    ]
    conditions.append(wording.count(len(record["runs"]), "check"))
    return f"{md.table(table(record))}\n\n{md.paragraph(' · '.join(conditions))}\n"
