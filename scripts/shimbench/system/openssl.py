"""Finds an `openssl` program and the libcrypto that belongs to it."""

import os
import re
import shutil
import stat
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from shimbench.data import disk
from shimbench.data.model import Build
from shimbench.errors import InputError
from shimbench.system import assets, children


@dataclass(frozen=True)
class OpenSSL:
    program: Path
    version: str
    details: tuple[str, ...]
    libcrypto: Path | None
    """None where the loader shows none: the program is static or privileged."""
    own_libraries: Path | None = None
    """The directory that the program must be told to search."""

    def environment(self) -> dict[str, str]:
        """For this program, and for a probe that is to load the same libcrypto."""
        env = _environment(self.own_libraries)
        for major in self.release[:1]:
            # There is one for each major version but the system's: see mk/any-libcrypto.mk.
            if (adapter := assets.probe_directory() / f"openssl-{major}").is_dir():
                env = children.search_first(env, adapter)
        return env

    def record(self) -> Build:
        return Build(str(self.program), self.version, list(self.details))

    @property
    def release(self) -> tuple[int, ...]:
        """(3, 0, 19) for OpenSSL 3.0.19, and () for anything that is not OpenSSL."""
        match = re.match(r"OpenSSL (\d+)\.(\d+)\.(\d+)", self.version)
        return tuple(map(int, match.groups())) if match else ()

    @property
    def preload_obstacle(self) -> str | None:
        """Why LD_PRELOAD cannot reach this program's libcrypto, if it cannot."""
        if self.libcrypto is not None:
            return None
        if self.program.stat().st_mode & (stat.S_ISUID | stat.S_ISGID):
            return f"{self.program} is setuid or setgid, so LD_PRELOAD is ignored: use a plain copy"
        return f"{self.program} loads no shared libcrypto (a static build?): use a shared build"


THE_COMMANDS = OpenSSL(Path("/openssl"), "the command's own OpenSSL", (), None)
"""Stands for whichever a user's command will turn out to load."""


def locate(name: str | Path | None = None, flag: str = "--openssl") -> OpenSSL:
    """Takes a program, a build tree or an installation prefix; by default, `openssl` on PATH."""
    program = _program(os.fspath(name or "openssl"), flag)
    own_libraries = _own_libraries(program)
    disk.require_temporary_room()
    with tempfile.TemporaryDirectory(prefix="shimbench-") as directory:
        trace = children.LoaderTrace(Path(directory))
        env = _environment(own_libraries) | trace.env
        lines = children.run([program, "version", "-a"], env, timeout=20).stdout.splitlines()
        libraries = trace.libcrypto()

    first = lines[0] if lines else ""
    match = re.match(r"(\w*SSL \d\S*).*?(?:\(Library: (\w+ \S+).*)?$", first)
    if not match:
        raise InputError(f"{program} is not an openssl program: `version -a` gave {first!r}")
    if len(libraries) > 1:
        raise InputError(f"{program} loads several libraries: {sorted(map(str, libraries))}")
    libcrypto = next(iter(libraries), None)
    if match[2] and match[2] != match[1]:
        raise InputError(
            f"program/library mismatch: {program} is {match[1]} but loads {match[2]} from "
            f"{libcrypto}: put the directory of its own libcrypto first in LD_LIBRARY_PATH"
        )
    details = tuple(line for line in lines if re.match("built on|platform|compiler|CPUINFO", line))
    return OpenSSL(program, match[1], details, libcrypto, own_libraries)


def require_distinct(builds: Sequence[OpenSSL]) -> None:
    """Two builds that load one file would be compared with themselves."""
    seen: dict[Path, Path] = {}
    for build in builds:
        if build.libcrypto and seen.setdefault(build.libcrypto, build.program) != build.program:
            raise InputError(
                f"{seen[build.libcrypto]} and {build.program} both load {build.libcrypto}, "
                "so they are one build: give each its own library"
            )


def _program(name: str, flag: str) -> Path:
    places = [name, *(f"{name}/{inside}/openssl" for inside in ("apps", "bin"))]
    for place in places:
        if found := shutil.which(place):
            return Path(found).resolve()
    raise InputError(f"{name}: no such executable: install openssl, or name one with {flag}")


def _own_libraries(program: Path) -> Path | None:
    """Built or installed without a run path, a program would load the system's library."""
    tree = program.parent.parent
    if program.parent.name == "apps":
        candidates = [tree]
    elif program.parent.name == "bin" and tree not in (Path("/"), Path("/usr")):
        candidates = [tree / "lib64", tree / "lib"]
    else:
        candidates = []
    return next((place for place in candidates if any(place.glob("libcrypto.so*"))), None)


def _environment(own_libraries: Path | None) -> dict[str, str]:
    env = children.base_environment()
    return children.search_first(env, own_libraries) if own_libraries else env
