"""One page that needs no other file, no network and no script."""

import base64
import html
from collections.abc import Iterable, Iterator, Sequence
from importlib import resources

from shimbench import side_by_side
from shimbench.figures import draw
from shimbench.figures.shapes import Chart
from shimbench.reports import Report
from shimbench.summary import Table
from shimbench.wording import printable

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def render(reports: Sequence[Report]) -> str:
    title = f"shimbench: {', '.join(dict.fromkeys(report.run.study for report in reports))}"
    style = resources.files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    lines = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        _element("title", title),
        f"<style>\n{style}</style>\n</head>\n<body>\n<main>",
        _element("h1", title),
        *(_overview(reports) if len(reports) > 1 else ()),
        *(line for number, report in enumerate(reports, 1) for line in _run(number, report)),
        "</main>\n</body>\n</html>\n",
    ]
    return "\n".join(lines)


def _overview(reports: Sequence[Report]) -> Iterator[str]:
    yield "<nav><ol>"
    for number, report in enumerate(reports, 1):
        yield f'<li><a href="#run-{number}">{_text(report.name)}</a>'
        yield _element("span", " · ".join(report.context), "muted") + "</li>"
    yield "</ol></nav>"
    if comparisons := side_by_side.tables(reports):
        yield "<section>\n<h2>Side by side</h2>"
        yield _element("p", side_by_side.CAVEAT, "muted")
        yield from map(_table, comparisons)
        yield "</section>"


def _run(number: int, report: Report) -> Iterator[str]:
    summary, run = report.summary, report.run
    yield f'<section id="run-{number}">'
    yield _element("h2", report.name)
    yield _element("p", " · ".join(report.context), "muted")
    yield _element("p", summary.headline, "headline")
    for warning in summary.warnings:
        yield _element("p", f"Warning: {warning}", "warning")
    figures = [_figure(chart, report.context) for chart in summary.figures.values()]
    yield from [*figures[:1], *map(_table, summary.tables), *figures[1:]]
    yield "<h3>Method</h3>"
    yield f"<p>{_with_code(summary.method)}</p>"
    yield f"<ul>{''.join(_element('li', note) for note in report.notes)}</ul>"
    yield "<h3>To repeat it</h3>"
    yield f"<pre>{_element('code', report.command)}</pre>"
    yield "<details><summary>Machine and build</summary><dl>"
    for name, value in _facts(report):
        yield _element("dt", name) + _element("dd", value)
    for config, command in run.commands.items():
        yield _element("dt", config) + f"<dd>{_element('code', ' '.join(command))}</dd>"
    yield "</dl></details>\n</section>"


def _facts(report: Report) -> Iterable[tuple[str, str]]:
    run = report.run
    libraries = {f"{p.libcrypto.path} {p.libcrypto.sha256}" for p in run.proofs if p.libcrypto}
    facts = {
        "Started": run.started,
        "CPU": run.machine.cpu,
        "CPU features": " ".join(run.machine.features),
        "System": run.machine.os,
        "OpenSSL": " · ".join(dict.fromkeys([run.openssl.version, *run.openssl.details])),
        "libcrypto": ", ".join(sorted(libraries)),
        "Reach": run.reach if run.proofs else "",
        "Environment": " ".join(f"{name}={value}" for name, value in run.environment.items()),
        "Commit": run.commit or "",
        "Seed": str(run.seed) if run.proofs else "",
    }
    return [(name, value) for name, value in facts.items() if value]


def _figure(chart: Chart, context: Sequence[str]) -> str:
    """As an image, an SVG can run nothing, and its ids cannot clash with another's."""

    def address(theme: str) -> str:
        svg = draw.images(chart, context, theme, ["svg"])["svg"]
        return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"

    return (
        '<figure class="wide"><picture>'
        f'<source media="screen and (prefers-color-scheme: dark)" srcset="{address("dark")}">'
        f'<img alt="{_text(chart.title)}" src="{address("light")}"></picture></figure>'
    )


def _table(table: Table) -> str:
    styles = ["number" if numeric else "" for numeric in table.numeric]
    head = "".join(_element("th", *cell) for cell in zip(table.columns, styles, strict=True))
    head = head.replace(" · ", "<br>")  # side by side: the CPU, then the version, then the rounds
    body = "\n".join(
        f'<tr><th scope="row">{_text(name)}</th>'
        + "".join(_element("td", *cell) for cell in zip(cells, styles[1:], strict=True))
        + "</tr>"
        for name, *cells in table.rows
    )
    return (
        f'<div class="wide"><table>{_element("caption", table.title)}\n'
        f"<thead><tr>{head}</tr></thead>\n<tbody>\n{body}\n</tbody></table></div>"
    )


def _with_code(prose: str) -> str:
    """A study marks commands in its method with backticks."""
    pieces = _text(prose).split("`")
    return "".join(f"<code>{p}</code>" if n % 2 else p for n, p in enumerate(pieces))


def _element(tag: str, text: str, style: str = "") -> str:
    attribute = f' class="{style}"' if style else ""
    return f"<{tag}{attribute}>{_text(text)}</{tag}>"


def _text(text: str) -> str:
    return html.escape(printable(text))
