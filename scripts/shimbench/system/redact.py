"""Keeps one person's directory names out of a run, which is made to be published."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from shimbench.system import assets

SYSTEM_PREFIXES = {Path("/"), Path("/usr"), Path("/usr/local")}
URL = r"""\b[A-Za-z][\w+.-]*://[^/\s'"][^\s'"]*"""
"""With a host, so that its path is none of this machine's."""
PUBLIC = [Path("/", name) for name in ("usr", "bin", "lib", "lib64", "etc", "dev")]


class Redactor:
    """Replaces private directories by placeholders in every string of a JSON value."""

    def __init__(
        self, scratch: Path, openssl_programs: Iterable[Path], mentions: Iterable[str] = ()
    ) -> None:
        """`mentions` are arguments and variables' values that may name still other places."""
        places = {Path(tempfile.gettempdir()): "<tmp>", Path.home(): "~"}
        trees = dict.fromkeys(program.parents[:2][-1] for program in openssl_programs)
        for number, tree in enumerate(t for t in trees if t not in SYSTEM_PREFIXES):
            places.setdefault(tree, f"<openssl{number + 1}>" if number else "<openssl>")
        places[scratch] = "<scratch>"
        if root := assets.checkout():
            places[root] = "<checkout>"
        # What follows <tmp> is as private as any other directory name.
        covered = [*PUBLIC, *(p for p in places if places[p] != "<tmp>" and p != Path("/"))]
        others = (d for d in _directories(mentions) if not any(map(d.is_relative_to, covered)))
        for number, directory in enumerate(dict.fromkeys(others), 1):
            places.setdefault(directory, f"<dir{number}>")
        self._names = {
            str(spelling): name
            for place, name in places.items()
            for spelling in (place, place.resolve())
            if spelling not in SYSTEM_PREFIXES
        }
        longest_first = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
        place_name = rf"(?:(?<=-[IL])|(?<![\w.>~-]))(?:{longest_first})(?![\w.-])"
        self._pattern = re.compile(f"{URL}|{place_name}")

    def __call__(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._pattern.sub(lambda match: self._names.get(match[0], match[0]), value)
        if isinstance(value, dict):
            return {key: self(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self(item) for item in value]
        return value


def common(value: Any) -> Any:
    """Without the directories that every run hides."""
    return Redactor(Path("/"), ())(value)


def _directories(mentions: Iterable[str]) -> Iterator[Path]:
    """Of each absolute path in `--flag=PATH`, `PATH:PATH` or `PATH`. A file keeps its own name."""
    for mention in mentions:
        for path in map(Path, re.sub(rf"^--[\w-]+=|{URL}", "", mention).split(":")):
            if path.is_absolute() and "=" not in "".join(path.parts[:2]):  # as in -subj /CN=x
                yield path.parent if os.path.isfile(path) else path  # noqa: PTH113 (never raises)
