"""What plots/ should hold."""

import io
from pathlib import Path

from tools.publish.sources import Sources


def changes(sources: Sources) -> dict[Path, bytes | None]:
    """The files that differ from what the docs' blocks asked for. None removes a file."""
    wanted = {path: frame.images(kinds=["png"])["png"] for path, frame in sources.figures.items()}
    found = sorted(sources.root.glob("plots/*"))
    strays = [path for path in found if path.suffix in (".png", ".svg") and path not in wanted]
    return {p: c for p, c in wanted.items() if not _holds(p, c)} | dict.fromkeys(strays)


def _holds(path: Path, content: bytes) -> bool:
    if not path.is_file():
        return False
    stored = path.read_bytes()
    # Another build of zlib may pack the same pixels differently.
    return stored == content or _pixels(stored) == _pixels(content)


def _pixels(png: bytes) -> object:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(png)) as image:
            return image.mode, image.size, image.tobytes()
    except (OSError, SyntaxError):
        return None
