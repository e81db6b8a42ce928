"""The study's tables, estimates and remarks."""

from collections.abc import Iterator, Sequence

from shimbench.data.model import Run
from shimbench.present import cells
from shimbench.present.cells import Cell, Number
from shimbench.present.summary import Estimate, Summary, Table
from shimbench.stats.welch import THRESHOLD
from shimbench.studies.leakage import figures, findings, rsa, words
from shimbench.studies.leakage.findings import Finding
from shimbench.studies.leakage.subjects import Group

EXCESS = "excess_over_stock"
TIMED = (
    "Single calls were timed with the time-stamp counter, each on a fixed or a random secret by a "
    "coin toss. Each round gave Welch's t over all timings and over the fastest 99%, 90% and 50%; "
    "the rounds' values were summed by Stouffer's method. "
)
CROPPED = "The difference is that of the fastest 90%, with Student's t interval over rounds."
PAIRED = (
    "The difference is the median over all pairs of a fixed and a random call in a batch of 16 "
    "(Hodges and Lehmann), with Student's t interval over rounds. "
    "The shim's calls and stock's took turns in random order, on the same "
    "secrets. The excess is the size of the shim's difference less that of stock's, paired by "
    "round. In the test of keys, each timed call was the second use of a new RSA object."
)
SIGNAL = (
    f"A signal is |t| above {THRESHOLD}{{}}. No signal means that this test found no difference on "
    "this CPU, for this fixed secret; it does not prove constant time."
)
VERDICT = (
    'The excess is |ours| − |stock|. "Larger" and "smaller" hold when its interval is widened for '
    'all of the run\'s comparisons (Bonferroni). "Unresolved" does not mean equal: the interval '
    "says how much could hide."
)


def of(run: Run) -> Summary:
    found = findings.of(run)
    paired = findings.SHIFT in run.metrics
    signal = SIGNAL.format(", or a difference as unlikely by chance" * paired)
    return Summary(
        words.headline(found),
        method=TIMED + (PAIRED if paired else CROPPED),
        tables=[*_comparisons(found), _signals(found), *([rsa.proof_table(run)] if paired else [])],
        estimates=list(_estimates(found)),
        warnings=[f'"{f.label}" {f.fault}: distrust this run.' for f in found if f.fault],
        notes=[signal, *[VERDICT] * paired],
        figures=figures.of(found),
    )


def _comparisons(found: Sequence[Finding]) -> Iterator[Table]:
    for group in Group:
        rows: list[list[Cell]] = [
            [
                f.name,
                Number(f.difference, words.nanoseconds),
                Number(f.comparison.stock.difference, words.nanoseconds),
                f.comparison.verdict,
                Number(f.comparison.excess, words.nanoseconds),
            ]
            for f in found
            if f.test.group is group and f.comparison
        ]
        if rows:
            title = f"{group}: fixed − random, in ns a call"
            yield Table(title, ["", "ours", "stock", "ours is", "excess"], rows)


def _signals(found: Sequence[Finding]) -> Table:
    columns = ["", "fixed − random, ns", "", "largest |t|", "a call, ns", "timings"]
    rows: list[list[Cell]] = [
        [
            f.label,
            Number(f.difference, words.nanoseconds),
            "signal" if f.signal else "no signal",
            cells.plain(f.largest_t, ",.1f"),
            cells.plain(f.nanoseconds, ",.0f"),
            cells.plain(f.timings),
        ]
        for group in Group
        for f in found
        if f.test.group is group
    ]
    return Table("Fixed against random secrets", columns, rows)


def _estimates(found: Sequence[Finding]) -> Iterator[Estimate]:
    for f in found:
        config, case, *_ = f.subject
        if f.difference:
            yield Estimate(config, case, f.metric, f.difference, "ns")
        if f.comparison:
            yield Estimate(config, case, EXCESS, f.comparison.excess, "ns")
