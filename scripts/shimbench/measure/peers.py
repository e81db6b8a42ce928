"""Optional RSA libraries to compare with, and the directory in which a probe finds them.

A peer that is missing gets no configuration, only a note that names it. The other side is
scripts/probes/peers/peer.h.
"""

import ctypes
import importlib.metadata
import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from shimbench.data.model import Json
from shimbench.errors import InputError, MeasurementError
from shimbench.measure.session import Session
from shimbench.system import assets

IPP = "ipp"
BORINGSSL = "boringssl"
CRYPTO_MB = "crypto-mb"
MB_RUNTIME = ("libintlc.so.5", "libimf.so", "libirng.so", "libsvml.so")
"""What Intel's build of crypto_mb needs beside it, in the order in which they load."""
MB_RSA_2048 = 1
DEBIAN_BORINGSSL = Path("/usr/lib/x86_64-linux-gnu/android/libcrypto.so.0")


@dataclass(frozen=True)
class Peer:
    name: str
    label: str
    library: Path | None
    """None where it is not installed."""
    source: str
    """How to get it."""
    obstacle: str = "its library was not found"


def find(eight_at_once: bool = False) -> list[Peer]:
    """SHIMBENCH_IPP, _BORINGSSL and _CRYPTO_MB name a shared library, or "none" to do without."""
    return [
        Peer(IPP, "Intel IPP", _library(IPP, _from_pypi("libippcp")), "pip install ipp-crypto"),
        Peer(
            BORINGSSL,
            "BoringSSL",
            _library(BORINGSSL, DEBIAN_BORINGSSL),
            "Debian: android-libboringssl",
        ),
        *([_crypto_mb()] if eight_at_once else []),
    ]


def identities(peers: Iterable[Peer]) -> Json:
    """For a run's settings: the hash of each peer that is installed."""
    return {peer.name: assets.sha256(peer.library) for peer in peers if peer.library}


def notes(peers: Iterable[Peer]) -> list[str]:
    """Which build of each peer runs, or that it is skipped."""
    return [
        f"{peer.label}: {_describe(peer.name, peer.library)}."
        if peer.library
        else f"Skipped {peer.label}: {peer.obstacle} ({peer.source})."
        for peer in peers
    ]


def stage_libraries(session: Session) -> None:
    """Copies, because BoringSSL's own file name would pass for a second OpenSSL libcrypto."""
    for peer in find(eight_at_once=CRYPTO_MB in session.run.configs):
        if peer.library:
            shutil.copyfile(peer.library, session.scratch / f"{peer.name}.so")
            for needed in _runtime(peer.library) if peer.name == CRYPTO_MB else ():
                (session.scratch / needed.name).symlink_to(needed)


def _library(name: str, usual: Path | None) -> Path | None:
    variable = f"SHIMBENCH_{name.upper().replace('-', '_')}"
    chosen = os.environ.get(variable)
    if not chosen:
        return usual if usual and usual.is_file() else None
    if chosen == "none":
        return None
    if not Path(chosen).is_file():
        raise InputError(f"{variable}={chosen}: no such file: name a shared library, or none")
    return Path(chosen).resolve()


def _from_pypi(stem: str) -> Path | None:
    try:
        files = importlib.metadata.files("ipp-crypto") or []
    except importlib.metadata.PackageNotFoundError:
        return None
    found = (file for file in files if re.fullmatch(rf"{stem}\.so\.\d+", file.name))
    return next((Path(str(file.locate())).resolve() for file in found), None)


def _runtime(crypto_mb: Path) -> list[Path]:
    return [path for name in MB_RUNTIME if (path := crypto_mb.with_name(name)).is_file()]


def _crypto_mb() -> Peer:
    label, source = "crypto_mb (8 at once)", "pip install ipp-crypto intel-cmplr-lib-rt"
    library = _library(CRYPTO_MB, _from_pypi("libcrypto_mb"))
    if not library:
        return Peer(CRYPTO_MB, label, None, source)
    try:
        for path in (*_runtime(library), library):
            loaded = ctypes.CDLL(str(path))
        if not loaded.mbx_get_algo_info(MB_RSA_2048):
            return Peer(CRYPTO_MB, label, None, "it needs IFMA", "it does not run on this CPU")
    except (OSError, AttributeError) as error:
        return Peer(CRYPTO_MB, label, None, source, f"it does not load: {error}")
    return Peer(CRYPTO_MB, label, library, source)


class _IppVersion(ctypes.Structure):
    _fields_ = (
        ("numbers", ctypes.c_int * 4),
        ("target", ctypes.c_char * 4),
        ("name", ctypes.c_char_p),
        ("version", ctypes.c_char_p),
    )


def _describe(name: str, library: Path) -> str:
    if name == CRYPTO_MB:
        return library.name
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
