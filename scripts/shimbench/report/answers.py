"""What `make bench` ends on: this machine's answers, from whichever of its studies were run."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from shimbench.data import cpu_mask
from shimbench.data.config_names import DEFAULTS, FAST
from shimbench.measure import turns
from shimbench.measure.schedules import case_name
from shimbench.present import four, terminal, wording
from shimbench.present.summary import Estimate, Table
from shimbench.present.terminal import Block
from shimbench.report.reports import Report
from shimbench.stats import Interval
from shimbench.studies import first_use, paired
from shimbench.system import speed_cases

ANSWERING = ("speed", "paired", "first-use", "addsub")

ByStudy = dict[str, Report]


def text(reports: Sequence[Report], page: Path) -> str:
    """At most 25 lines for those four studies. Any other gives its headline."""
    by_study = {
        r.run.study: r
        for r in reports
        if r.run.study in ANSWERING and not speed_cases.stored(r.run.settings)
    }
    run = reports[0].run
    setting = ", ".join(filter(None, [run.machine.name, cpu_mask.label(run), run.openssl.version]))
    blocks: list[Block] = [f"{setting}. Brackets are 95% intervals.", ""]
    blocks += [t for t in (_blinding(by_study), _addsub(by_study), *_fast(by_study)) if t.rows]
    for report in reports:
        if report.run.study not in by_study:
            blocks += [f"{report.run.study}: {report.summary.headline}", ""]
    doubted = [report.run.study for report in reports if report.summary.warnings]
    first = f"Read the warnings on {', '.join(doubted)}. " * bool(doubted)
    return terminal.page([*blocks, f"{first}All tables and figures: {page}"])


def _blinding(by_study: ByStudy) -> Table:
    rows = []
    if report := by_study.get("paired"):
        case = paired.main_case(report.run.settings)
        costs = (report.summary.ratio(c, case.name, "extra_time", None) for c in paired.DRAWN_AS)
        rows.append([f"reused RSA-{case.bits} key", *(_say(c, wording.change) for c in costs)])
    if report := by_study.get("first-use"):
        bits, pairs = report.run.main_bits, first_use.UNBLINDED.items()
        name = first_use.case_name(bits, turns.METRIC)
        costs = (report.summary.ratio(off, name, turns.METRIC, on) for on, off in pairs)
        rows.append([f"RSA-{bits}, first use", *(_say(cost, wording.change) for cost in costs)])
    headings = ["", "in stock", "with the shim's inverse", "with SHIM_FAST"]
    return Table("What does blinding cost? Extra time for a signature:", headings, rows)


def _addsub(by_study: ByStudy) -> Table:
    rows = []
    if report := by_study.get("addsub"):
        bits = report.run.settings["bits"]
        add, sub = (_say(report.summary.ratio(DEFAULTS, f"BN_{op} mean")) for op in ("add", "sub"))
        rows.append([f"alone, {bits[0]:,} to {bits[-1]:,} bits", f"BN_add {add}, BN_sub {sub}"])
    if report := by_study.get("speed"):
        size = report.run.main_bits
        if effect := report.summary.ratio("addsub-effect", case_name(size, "sign"), baseline=None):
            rows.append([f"in RSA-{size} signing", wording.finding(effect.interval)])
    return Table("What does SIMD add/sub buy? Speed against stock:", ["", ""], rows)


def _fast(by_study: ByStudy) -> Iterator[Table]:
    question = "What does SHIM_FAST=on buy? Blinded, speed ÷ stock"
    if report := by_study.get("speed"):
        main, operations = report.run.main_bits, report.run.settings["operations"]
        nearest = sorted(report.run.settings["bits"], key=lambda b: max(b / main, main / b))[:4]
        rows = [
            [f"RSA-{b}", *(_say(report.summary.ratio(FAST, case_name(b, op))) for op in operations)]
            for b in sorted(nearest)
        ]
        kernel = four.exponentiation(report.run, main, "sign")
        yield Table(f"{question} (exponentiation: {kernel}):", ["", *operations], rows)
    if report := by_study.get("first-use"):
        once = _say(report.summary.ratio(FAST, first_use.case_name(report.run.main_bits)))
        row = ["signing once", f"{once} (a whole process, with SHIM_BLINDING=on)"]
        yield Table("" if "speed" in by_study else f"{question}:", ["", ""], [row])


def _say(found: Estimate | None, word: Callable[[Interval], str] = wording.times) -> str:
    return (
        word(found.interval) + f" ({wording.TOO_FEW})" * (not found.interval.bounds)
        if found
        else ""
    )
