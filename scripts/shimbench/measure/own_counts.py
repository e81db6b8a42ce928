"""The shim's counts in one untimed run of a user's command or server."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from shimbench.data.model import Json
from shimbench.measure.own_command import OwnCommand
from shimbench.system import live, report_lines, reporting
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
    seen = []
    with SharedFolder() as folder:
        watch = reporting.Watch(folder.writable("report"), folder)
        took = command.once(
            {**env, **watch.env}, lambda server: seen.append(live.census(server.heads()))
        )
        report, gap = watch.total(), watch.why_incomplete()
    if seen:
        (_, before), (shim, after) = seen
        written = {} if isinstance(report, str) else report
        if shim and (not written or _work(live.as_report(shim, after)) >= _work(written)):
            report, gap = written | live.as_report(shim, after - before), None
    if not isinstance(report, str):
        report = {name: value for name, value in report.items() if name in KEPT}
    return Counted(took.wall, report, gap)


def _work(report: Json) -> tuple[int, int]:
    counts = report_lines.counts([report])
    powers = sum(counts.get(name) or 0 for name in live.SERVED["modexp"])
    return counts.get(live.PRIVATE_OPS) or 0, powers


def without_directories(report: Json) -> None:
    """A library's directory may come from the environment or an argument."""
    for library in (report["libcrypto"], *report.get("other_libcryptos", ())):
        library["path"] = Path(library["path"]).name
