"""The reference runs: results/MACHINE/STUDY/ in a checkout, and their copies in the package."""

import re
from pathlib import Path

from shimbench.data import store
from shimbench.data.store import RUN_FILE

NEWEST_CPU_FIRST = ("zen5", "ice-lake", "zen3")


def machines(results: Path) -> list[Path]:
    """The newest CPU first. Any that is not listed comes before the rest."""
    rank = {name: place for place, name in enumerate(NEWEST_CPU_FIRST)}
    return sorted(latest_measured(results), key=lambda machine: rank.get(machine.name, -1))


def latest_measured(results: Path) -> list[Path]:
    """The machines, the most recently measured first."""
    latest: dict[Path, str] = {}
    for file in sorted(results.glob(f"*/*/{RUN_FILE}")):
        with store.reading(file) as document:
            started = str(document["started"])
        latest[file.parents[1]] = max(started, latest.get(file.parents[1], ""))
    return sorted(latest, key=latest.__getitem__, reverse=True)


def runs(machine: Path, study: str) -> list[Path]:
    """STUDY/ first, and then any STUDY-VARIANT/, such as a run on another OpenSSL."""
    folders = [machine / study, *sorted(machine.glob(f"{study}-*"))]
    return [folder for folder in folders if (folder / RUN_FILE).is_file()]


def name(machine: Path) -> str:
    """results/zen5 is "Zen 5"."""
    return re.sub(r"(?<=[a-z])(?=\d)|-", " ", machine.name).title()
