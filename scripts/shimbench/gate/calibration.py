"""The gate's record of itself: real verdicts, and a simulation on the noise that they recorded."""

import json
import random
import statistics
from collections import Counter
from collections.abc import Sequence
from math import log
from pathlib import Path

from shimbench import stats, store, wording
from shimbench.errors import InputError
from shimbench.gate.rule import LOOKS, Comparison, Rule, overall
from shimbench.model import Json
from shimbench.render import markdown as md
from shimbench.summary import Table

FILE = "calibration.json"
KINDS = {"identical": "identical builds", "planted": "planted 5% slowdown"}
TRIALS = 2000

Noise = Sequence[Sequence[Sequence[float]]]
"""By run, then round, then comparison: the logarithm of the candidate's speed ratio."""


def simulate(noise: Noise, trials: int, speed: float = 1, seed: int = 0) -> dict[str, int]:
    """The verdicts of gates that replay `noise`, the first comparison's speed times `speed`.

    A trial strings whole runs together, each from a random round on. That keeps a run's own bias,
    and what ties together neighbouring rounds and the comparisons of one round.
    """
    rng, rule = random.Random(seed), Rule()
    verdicts = Counter({"pass": 0, "fail": 0, "inconclusive": 0})
    for _ in range(trials):
        rounds: list[Sequence[float]] = []
        while len(rounds) < LOOKS[-1]:
            run = rng.choice(noise)
            start = rng.randrange(len(run))
            rounds += [*run[start:], *run[:start]]
        series = [list(column) for column in zip(*rounds, strict=True)]
        series[0] = [value + log(speed) for value in series[0]]
        for count in LOOKS:
            comparisons = [Comparison("", "", "", logs[:count]) for logs in series]
            if rule.settled(comparisons):
                break
        verdicts[overall(rule.judge(comparisons))] += 1
    return dict(verdicts)


def logs(run: Json) -> dict[str, list[float]]:
    return {
        case: [log(new / old) for old, new in zip(r["baseline"], r["candidate"], strict=True)]
        for case, r in run["rates"].items()
    }


def of_kind(record: Json, kind: str) -> list[Json]:
    return [run for run in record["runs"] if run["kind"] == kind]


def noise(record: Json) -> Noise:
    return [list(zip(*logs(run).values(), strict=True)) for run in of_kind(record, "identical")]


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


def table(record: Json) -> Table:
    rows = []
    for kind, label in KINDS.items():
        if runs := of_kind(record, kind):
            verdicts, seconds = [r["verdict"] for r in runs], [r["seconds"] for r in runs]
            counts = [str(verdicts.count(v)) for v in ("pass", "fail", "inconclusive")]
            times = [f"{statistics.median(seconds):.0f} s", f"{max(seconds):.0f} s"]
            rows.append([label, str(len(runs)), *counts, *times])
    if simulated := record.get("simulation"):
        counts = [f"{simulated[v]:,}" for v in ("pass", "fail", "inconclusive")]
        rows.append(
            ["simulated on recorded noise", f"{sum(simulated.values()):,}", *counts, "", ""]
        )
    return Table("", ["", "runs", "pass", "fail", "inconclusive", "median", "longest"], rows)


def markdown(directory: Path) -> str:
    """What docs/gate.md shows."""
    record = load(directory)
    conditions = f"{record['machine']['cpu']}, {record['openssl']}, RSA-2048."
    lines = [md.table(table(record)), "", md.paragraph(conditions)]
    if planted := of_kind(record, "planted"):
        size = stats.from_logs([value for run in planted for value in logs(run)["rsa2048 sign"]])
        lines.append(
            f"Over all {size.rounds} of its rounds, the plant changed signing speed by "
            f"{wording.change(size)} (95% interval); 5% more work is {wording.percent(1 / 1.05)}."
        )
    return "\n".join(lines) + "\n"
