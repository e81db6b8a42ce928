"""Where libshim.so and the probes are. No other module knows the layout of the checkout."""

import hashlib
import os
import subprocess
from pathlib import Path

from shimbench.errors import InputError


def checkout() -> Path | None:
    """The source tree that this package runs from, if it does."""
    root = Path(__file__).resolve().parents[3]
    return root if (root / "mk" / "probes.mk").is_file() else None


def shim_library() -> Path:
    return _built(_home() / "libshim.so", "make")


def chosen_shim(given: Path | None, flag: str = "--shim") -> Path:
    """The library that the flag names, or else ours."""
    if not given:
        return shim_library()
    if not given.is_file():
        raise InputError(f"{flag} {given}: no such file")
    if b"SHIM_FAST" not in given.read_bytes():
        raise InputError(
            f"{flag} {given}: no libshim.so, or older than SHIM_FAST: `make` builds one"
        )
    return given.resolve()


def probe(name: str) -> Path:
    """The program built from scripts/probes/NAME.c."""
    return _built(probe_directory() / name, "make probes")


def probe_directory() -> Path:
    """SHIMBENCH_PROBES names another than the one that `make probes` fills."""
    return Path(os.environ.get("SHIMBENCH_PROBES") or _home() / "build" / "probes").resolve()


def reference_runs() -> Path:
    return _home() / "results"


def commit() -> str | None:
    """The commit of the checkout, or that the package was built from; "-dirty" if changed."""
    root = checkout()
    if root is None:
        stamp = _home() / "commit"
        return stamp.read_text().strip() if stamp.is_file() else None
    if not (root / ".git").exists():
        return None
    command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--exclude=*"]
    try:
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def commit_of(shim: Path) -> str | None:
    """Ours, unless that is another build than ours."""
    ours = _home() / "libshim.so"
    return commit() if ours.is_file() and sha256(ours) == sha256(shim) else None


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _home() -> Path:
    """setup.py lays the package's `native` directory out like the checkout."""
    return checkout() or Path(__file__).resolve().parents[1] / "native"


def _built(path: Path, command: str) -> Path:
    if not path.is_file():
        mend = f"build it with `{command}`" if checkout() else "install shimbench again"
        raise InputError(f"{path} is missing: {mend}")
    return path
