"""What `make bench` ends on: this machine's answers, from whichever of its studies were run."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from shimbench.data import cpu_mask
from shimbench.data.config_names import DEFAULTS, FAST, STOCK
from shimbench.data.key_sizes import main_size
from shimbench.measure import all_kernels, turns
from shimbench.present import wording
from shimbench.report.reports import Report
from shimbench.stats import Interval
from shimbench.studies import first_use, paired, speed

WIDTH = 100
ANSWERING = ("speed", "paired", "first-use", "addsub")

Rows = list[list[str]]


def text(reports: Sequence[Report], page: Path) -> str:
    """At most 25 lines for those four studies. Any other gives its headline."""
    by_study = {report.run.study: report for report in reports}
    run = reports[0].run
    setting = ", ".join(filter(None, [run.machine.cpu, cpu_mask.label(run), run.openssl.version]))
    lines = ["", f"{setting}. Brackets are 95% intervals."]
    for question, rows in (_blinding(by_study), _addsub(by_study), _fast(by_study)):
        lines += ["", question, *_aligned(rows)] if rows else []
    for report in reports:
        if report.run.study not in ANSWERING:
            lines += ["", *textwrap.wrap(f"{report.run.study}: {report.summary.headline}", WIDTH)]
    doubted = [report.run.study for report in reports if report.summary.warnings]
    first = f"Read the warnings on {', '.join(doubted)}. " * bool(doubted)
    return "\n".join([*lines, "", f"{first}All tables and figures: {page}"])


def _blinding(by_study: dict[str, Report]) -> tuple[str, Rows]:
    rows = []
    if report := by_study.get("paired"):
        case = paired.main_case(report.run.settings)
        costs = (_find(report, c, case.name, "extra_time", None) for c in paired.DRAWN_AS)
        rows.append([f"reused RSA-{case.bits} key", *map(_change, costs)])
    if report := by_study.get("first-use"):
        bits = main_size(report.run.settings["bits"])
        name = first_use.case_name(bits, turns.METRIC)
        pairs = first_use.UNBLINDED.items()
        costs = (_find(report, off, name, turns.METRIC, on) for on, off in pairs)
        rows.append([f"RSA-{bits}, first use", *map(_change, costs)])
    headings = ["", "in stock", "with the shim's inverse", "with SHIM_FAST"]
    return "What does blinding cost? Extra time for a signature:", rows and [headings, *rows]


def _addsub(by_study: dict[str, Report]) -> tuple[str, Rows]:
    rows = []
    if report := by_study.get("addsub"):
        bits = report.run.settings["bits"]
        add, sub = (
            _times(_find(report, DEFAULTS, f"{name} mean", turns.METRIC))
            for name in ("BN_add", "BN_sub")
        )
        rows.append([f"alone, {bits[0]:,} to {bits[-1]:,} bits", f"BN_add {add}, BN_sub {sub}"])
    if report := by_study.get("speed"):
        size = main_size(report.run.settings["bits"])
        if effect := _find(
            report, "addsub-effect", speed.case_name(size, "sign"), speed.RATE, None
        ):
            rows.append([f"in RSA-{size} signing", wording.finding(effect)])
    return "What does SIMD add/sub buy? Speed against stock:", rows


def _fast(by_study: dict[str, Report]) -> tuple[str, Rows]:
    rows, kernel = [], ""
    if report := by_study.get("speed"):
        settings = report.run.settings
        rows.append(["", *settings["operations"]])
        main = main_size(settings["bits"])
        nearest = sorted(settings["bits"], key=lambda bits: max(bits / main, main / bits))
        for bits in sorted(nearest[:4]):
            cases = (speed.case_name(bits, operation) for operation in settings["operations"])
            rows.append(
                [f"RSA-{bits}", *(_times(_find(report, FAST, c, speed.RATE)) for c in cases)]
            )
        kernel = f" (exponentiation: {all_kernels.exponentiation(report.run, main, 'sign')})"
    if report := by_study.get("first-use"):
        case = first_use.case_name(main_size(report.run.settings["bits"]))
        rows.append(["signing once", _times(_find(report, FAST, case, first_use.WALL_TIME))])
        rows[-1].append("(a whole process, with SHIM_BLINDING=on)")
    return f"What does SHIM_FAST=on buy? Blinded, speed ÷ stock{kernel}:", rows


def _find(
    report: Report, subject: str, case: str, metric: str, baseline: str | None = STOCK
) -> Interval | None:
    wanted = subject, case, metric, baseline
    found = report.summary.estimates
    return next(
        (e.interval for e in found if (e.subject, e.case, e.metric, e.baseline) == wanted), None
    )


def _change(ratio: Interval | None) -> str:
    return wording.change(ratio) + _doubt(ratio) if ratio else ""


def _times(ratio: Interval | None) -> str:
    return wording.times(ratio) + _doubt(ratio) if ratio else ""


def _doubt(ratio: Interval) -> str:
    return "" if ratio.bounds else f" ({wording.TOO_FEW})"


def _aligned(rows: Rows) -> list[str]:
    widths = [max(len(row[n]) for row in rows if n < len(row)) for n in range(max(map(len, rows)))]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
