"""GitHub-flavoured Markdown, for a post, a pull request or a job summary."""

from collections.abc import Sequence
from pathlib import Path

from shimbench.present.markdown import bullets, code, escape, image, page, paragraph, titled
from shimbench.report import draw, side_by_side
from shimbench.report.reports import Report, distinct_names


def render(reports: Sequence[Report], folder: Path | None = None) -> str:
    """With the `folder` that the text is for, draws the figures there and links them."""

    def linked(name: str, frame: draw.Frame) -> str:
        return image(frame.chart.title, draw.write(frame, folder / name)[0].name) if folder else ""

    parts = []
    if comparisons := side_by_side.tables(reports):
        overlays = side_by_side.figures(reports).items() if folder else ()
        parts += ["## Side by side", side_by_side.CAVEAT]
        parts += [linked(f"{study}-overlay", frame) for study, frame in overlays]
        parts += map(titled, comparisons)
    for report, name in zip(reports, distinct_names(reports), strict=True):
        summary = report.summary
        parts += [
            f"## {escape(name)}",
            paragraph(summary.headline),
            paragraph(report.provenance),
            *(f"> **Warning:** {escape(warning)}" for warning in summary.warnings),
            *(
                linked(draw.stem(name, suffix), draw.Frame(chart, report.context))
                for suffix, chart in summary.figures.items()
            ),
            *map(titled, summary.tables),
            "### Method",
            paragraph(summary.method),
            bullets(report.notes),
            code(report.command),
        ]
    return page(parts)
