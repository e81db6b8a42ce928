"""Optional RSA libraries to compare with, and the directory in which a probe finds them.

A peer that is missing gets no configuration, only a note that names it. scripts/probes/peer.h is
the other side.
"""

import ctypes
import dataclasses
import importlib.metadata
import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from shimbench import assets, children
from shimbench.configs import Config
from shimbench.errors import InputError, MeasurementError
from shimbench.model import Json
from shimbench.session import Session

IPP = "ipp"
BORINGSSL = "boringssl"
DEBIAN_BORINGSSL = Path("/usr/lib/x86_64-linux-gnu/android/libcrypto.so.0")


@dataclass(frozen=True)
class Peer:
    name: str
    label: str
    library: Path | None
    """None where it is not installed."""
    source: str
    """How to get it."""


def find() -> list[Peer]:
    """SHIMBENCH_IPP and SHIMBENCH_BORINGSSL name a shared library, or "none" to do without."""
    return [
        Peer(IPP, "Intel IPP", _library(IPP, _ipp_from_pypi()), "pip install ipp-crypto"),
        Peer(
            BORINGSSL,
            "BoringSSL",
            _library(BORINGSSL, DEBIAN_BORINGSSL),
            "Debian: android-libboringssl",
        ),
    ]


def identities(peers: Iterable[Peer]) -> Json:
    """For a run's settings: the hash of each peer that is installed."""
    return {peer.name: assets.sha256(peer.library) for peer in peers if peer.library}


def notes(peers: Iterable[Peer]) -> list[str]:
    """Which build of each peer runs, or that it is skipped."""
    return [
        f"{peer.label}: {_describe(peer.name, peer.library)}."
        if peer.library
        else f"Skipped {peer.label}: its library was not found ({peer.source})."
        for peer in peers
    ]


def stage_libraries(session: Session) -> None:
    """Copies, because BoringSSL's own file name would pass for a second OpenSSL libcrypto."""
    for peer in find():
        if peer.library:
            shutil.copyfile(peer.library, session.scratch / f"{peer.name}.so")


def stage_keys(session: Session, sizes: Iterable[int]) -> None:
    """One throwaway key of each size, which every side then uses."""
    stock = session.configs[0]
    for bits in sizes:
        key = session.scratch / f"rsa{bits}.pem"
        command: children.Command = [stock.openssl.program, "genrsa", "-out", key, str(bits)]
        children.run(command, stock.environment(), timeout=300)


def staged(session: Session) -> list[Config]:
    """The session's configurations, with the directory as the probe's first argument."""
    return [
        dataclasses.replace(config, args=(str(session.scratch), *config.args))
        for config in session.configs
    ]


def _library(name: str, usual: Path | None) -> Path | None:
    variable = f"SHIMBENCH_{name.upper()}"
    chosen = os.environ.get(variable)
    if not chosen:
        return usual if usual and usual.is_file() else None
    if chosen == "none":
        return None
    if not Path(chosen).is_file():
        raise InputError(f"{variable}={chosen}: no such file: name a shared library, or none")
    return Path(chosen).resolve()


def _ipp_from_pypi() -> Path | None:
    try:
        files = importlib.metadata.files("ipp-crypto") or []
    except importlib.metadata.PackageNotFoundError:
        return None
    found = (file for file in files if re.fullmatch(r"libippcp\.so\.\d+", file.name))
    return next((Path(str(file.locate())).resolve() for file in found), None)


class _IppVersion(ctypes.Structure):
    _fields_ = (
        ("numbers", ctypes.c_int * 4),
        ("target", ctypes.c_char * 4),
        ("name", ctypes.c_char_p),
        ("version", ctypes.c_char_p),
    )


def _describe(name: str, library: Path) -> str:
    if name == BORINGSSL:  # it has no version number
        return "Debian's build from Android" if library == DEBIAN_BORINGSSL else library.name
    try:
        ipp = ctypes.CDLL(str(library))
        ipp.ippcpInit()
        ipp.ippcpGetLibVersion.restype = ctypes.POINTER(_IppVersion)
    except (OSError, AttributeError) as error:
        raise MeasurementError(
            f"cannot use Intel IPP: {error}. Set SHIMBENCH_IPP=none to do without."
        ) from None
    found = ipp.ippcpGetLibVersion().contents
    return f"version {found.version.decode()}, which chose its {found.name.decode()} code"
