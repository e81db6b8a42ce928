"""Every table of each run, and then its answer."""

from collections.abc import Iterator, Sequence

from shimbench.present import terminal
from shimbench.present.terminal import Block, Styled
from shimbench.report import side_by_side
from shimbench.report.reports import Report


def render(reports: Sequence[Report]) -> str:
    shown = [block for report in reports for block in (*blocks(report), "")]
    if comparisons := side_by_side.tables(reports):
        shown += [Styled("Side by side"), Styled(side_by_side.CAVEAT, "dim"), "", *comparisons]
    return terminal.page(shown)


def blocks(report: Report, tables: bool = True) -> Iterator[Block]:
    """Without the tables, the only notes are those on what happened in this run."""
    yield Styled(f"{report.run.study}: {' · '.join(report.context)}")
    if tables:
        yield ""
        yield from report.summary.tables
    yield from (Styled(note, "dim") for note in (report.notes if tables else report.run.notes))
    yield from ("", Styled(report.summary.headline))
    yield from (Styled(f"Warning: {warning}", "yellow") for warning in report.summary.warnings)
