"""What plots/ should hold."""

import io
from pathlib import Path

from shimbench import store
from shimbench.errors import InputError
from shimbench.figures import draw
from shimbench.published.parts import Sources

# The dark figures are for web pages, which take SVG.
KINDS = {"light": ("png", "svg"), "dark": ("svg",)}


def changes(sources: Sources) -> dict[Path, bytes | None]:
    """The files that differ, with their right content, or None for a figure without a run."""
    results, plots = sources.root / "results", sources.root / "plots"
    wanted: dict[Path, bytes] = {}
    for file in sorted(results.glob(f"*/**/{store.RUN_FILE}")):
        report = sources.report(file.parent)
        name = "-".join(file.parent.relative_to(results).parts)
        for suffix, chart in report.summary.figures.items():
            for theme, kinds in KINDS.items():
                for kind, content in draw.images(chart, report.context, theme, kinds).items():
                    path = plots / f"{draw.stem(name, suffix, theme)}.{kind}"
                    if path in wanted:
                        raise InputError(f"two runs would draw {path}: rename {file.parent}")
                    wanted[path] = content
    strays = [
        p for p in sorted(plots.glob("*")) if p.suffix in (".png", ".svg") and p not in wanted
    ]
    return {p: c for p, c in wanted.items() if not _holds(p, c)} | dict.fromkeys(strays)


def _holds(path: Path, content: bytes) -> bool:
    if not path.is_file():
        return False
    stored = path.read_bytes()
    # Another build of zlib may pack the same pixels differently.
    return stored == content or (path.suffix == ".png" and _pixels(stored) == _pixels(content))


def _pixels(png: bytes) -> object:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(png)) as image:
            return image.mode, image.size, image.tobytes()
    except (OSError, SyntaxError):
        return None
