"""One page that needs no other file, no network and no script."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass

from shimbench.present.wording import printable
from shimbench.report import draw, side_by_side
from shimbench.report.reports import Report, distinct_names

PAGE_BYTES = 1_900_000
"""Figures are left out, the least important first, to keep a page below this."""


@dataclass
class Image:
    frame: draw.Frame
    png: str = ""
    """In base 64. Empty where it is left out."""

    @property
    def title(self) -> str:
        return self.frame.chart.title


def render(reports: Sequence[Report]) -> str:
    import jinja2
    from markupsafe import Markup

    template = jinja2.Environment(
        loader=jinja2.PackageLoader("shimbench.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
        trim_blocks=True,
        keep_trailing_newline=True,
    ).get_template("page.html")
    images = [
        [Image(draw.Frame(chart, report.context)) for chart in report.summary.figures.values()]
        for report in reports
    ]
    overlays = [Image(frame) for frame in side_by_side.figures(reports).values()]
    content = {
        "title": f"shimbench: {', '.join(dict.fromkeys(r.run.study for r in reports))}",
        "caveat": side_by_side.CAVEAT,
        "comparisons": side_by_side.tables(reports),
        "overlays": overlays,
        "runs": [
            {"report": report, "name": name, "images": own, "facts": _facts(report)}
            for report, name, own in zip(reports, distinct_names(reports), images, strict=True)
        ],
    }
    room = PAGE_BYTES - len(template.render(content).encode())
    main, further = (
        [i for own in images for i in own[part]] for part in (slice(1), slice(1, None))
    )
    for image in [*overlays, *main, *further]:
        png = _compact(image.frame)
        if (room := room - len(png)) < 0:
            break
        image.png = png
    return template.render(content)


def _compact(frame: draw.Frame) -> str:
    """A palette makes a figure a third of the size."""
    from PIL import Image as Pixels

    packed = io.BytesIO()
    with Pixels.open(io.BytesIO(frame.images(kinds=["png"])["png"])) as pixels:
        pixels.convert("RGB").quantize(128, Pixels.Quantize.MAXCOVERAGE).save(packed, "png")
    return base64.b64encode(packed.getvalue()).decode()


def _facts(report: Report) -> dict[str, str]:
    run = report.run
    libraries = {f"{p.libcrypto.path} {p.libcrypto.sha256}" for p in run.proofs if p.libcrypto}
    return {
        "Started": run.started,
        "CPU": run.machine.cpu,
        "CPU features": " ".join(run.machine.features),
        "System": run.machine.os,
        "OpenSSL": " · ".join(dict.fromkeys([run.openssl.version, *run.openssl.details])),
        "libcrypto": ", ".join(sorted(libraries)),
        "Reach": run.reach if run.proofs else "",
        "Environment": " ".join(f"{name}={value}" for name, value in run.environment.items()),
        "Seed": str(run.seed) if run.proofs else "",
    }
