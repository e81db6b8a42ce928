"""The shim's counts in one untimed run of a user's command or server."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from shimbench.data.model import Json
from shimbench.measure import proof
from shimbench.measure.own_command import OwnCommand
from shimbench.system import live, reporting
from shimbench.system.family import Family
from shimbench.system.shared_folder import SharedFolder

KEPT = (
    *("schema", "version", "libcrypto", "other_libcryptos", "fips_provider", "fast", "kernels"),
    *("blinding", "addsub", "inverse", "modexp"),
)
"""The fields that describe the shim. Another, such as `program`, may hold an argument."""


class Counted(NamedTuple):
    seconds: float
    report: Json | str
    """Fit to be stored, or else why there is none."""
    gap: str | None
    """Why its counts are too low."""


def counted(command: OwnCommand, env: Mapping[str, str]) -> Counted:
    """A server's counts are those of its load, read from its memory: workers that die by a signal
    write no report. The report serves where that memory is closed to us, or where the work was
    done by programs that the server started, and that have ended."""
    seen: list[Json | None] = []

    def look(server: Family) -> None:
        seen.append(live.total_report(head.pid for head in server.heads()))

    with SharedFolder() as folder, reporting.Watch(folder.writable("report")) as watch:
        seconds = command.once({**env, **watch.env}, look).wall
        report, gap = watch.total(), watch.why_incomplete()
    before, after = seen or (None, None)
    written = {} if isinstance(report, str) else report
    if after and (not written or _work(after) >= _work(written)):
        report, gap = written | _since(before or {}, after), None
    return Counted(seconds, report if isinstance(report, str) else _storable(report), gap)


def _work(report: Json) -> tuple[int, int]:
    powers = sum(report["modexp"].get(name) or 0 for name in proof.COUNTERS)
    return report["blinding"]["private_ops"] or 0, powers


def _since(before: Json, after: Json) -> Json:
    """In what `live` gives, every whole number is a count."""
    result = dict(after)
    for name, value in after.items():
        if isinstance(value, dict):
            result[name] = _since(before.get(name) or {}, value)
        elif type(value) is int:
            result[name] = max(value - (before.get(name) or 0), 0)
    return result


def _storable(report: Json) -> Json:
    return {name: value for name, value in report.items() if name in KEPT}


def without_directories(report: Json) -> None:
    """A library's directory may come from the environment or an argument."""
    for library in (report["libcrypto"], *report.get("other_libcryptos", ())):
        library["path"] = Path(library["path"]).name
