"""Files of ours that a command can still use once it has become another user.

We cannot know which user that will be, so a file's protection is its path: the folder cannot be
listed, and each file lies under a name that cannot be guessed. The path reaches the command in its
environment, which other users cannot read. Nobody but us can add, remove or replace a file.
"""

import contextlib
import os
import secrets
import shutil
import stat
import tempfile
from pathlib import Path

PASSAGE = 0o711
OTHER_PLACES = ("/tmp", "/var/tmp", "/dev/shm")


class SharedFolder(contextlib.ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._root = Path(tempfile.mkdtemp(prefix="shimbench-", dir=_place()))
        self.callback(shutil.rmtree, self._root, ignore_errors=True)
        self._root.chmod(PASSAGE)

    def writable(self, name: str, content: bytes = b"") -> Path:
        """A new file. Treat what it holds later as the command's word."""
        return self._file(name, content, 0o666)

    def readable(self, library: Path) -> Path:
        """The library itself if every user can read it, or else a copy."""
        if anyone_can_read(library):
            return library
        copy = self._file(library.name, library.read_bytes(), 0o555)
        return library if _forbids_code(copy) else copy

    def _file(self, name: str, content: bytes, mode: int) -> Path:
        (folder := self._root / secrets.token_hex(16)).mkdir(mode=0o700)
        (file := folder / name).write_bytes(content)
        file.chmod(mode)
        folder.chmod(PASSAGE)
        return file


def anyone_can_read(file: Path) -> bool:
    return _anyone_can_enter(file.resolve().parent) and bool(file.stat().st_mode & stat.S_IROTH)


def _anyone_can_enter(folder: Path) -> bool:
    return all(each.stat().st_mode & stat.S_IXOTH for each in (folder, *folder.parents))


def _forbids_code(path: Path) -> bool:
    return bool(os.statvfs(path).f_flag & os.ST_NOEXEC)


def _place() -> Path:
    """TMPDIR may be one user's own, or forbid loading code."""
    places = [Path(name).resolve() for name in (tempfile.gettempdir(), *OTHER_PLACES)]
    usable = [place for place in places if os.access(place, os.W_OK) and _anyone_can_enter(place)]
    return min(usable or places[:1], key=_forbids_code)
