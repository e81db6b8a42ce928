"""Finds OpenSSL's source: the user's tree or tarball, or else Debian's source package.

The download needs no root and changes nothing on the system. Debian's patches are not applied.
"""

import re
import shutil
import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path

from tools.upstream.common import InputError, StepError, digest, run_logged, say

# The series that patches/ covers, and the Debian release that ships each.
DEBIAN_SUITES = {"3.0": "bookworm", "3.5": "trixie"}
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
USE_OWN_SOURCE = "pass a source tree or tarball with OPENSSL_SRC=PATH"


@dataclass(frozen=True)
class Source:
    path: Path
    version: str
    identity: str  # changes whenever the source does

    @property
    def series(self) -> str:
        return self.version.rpartition(".")[0]

    def unpack(self, tree: Path) -> None:
        """Copy the source to the new directory `tree`. The original is never written to."""
        if self.path.is_dir():
            shutil.copytree(self.path, tree, symlinks=True, ignore=shutil.ignore_patterns(".git"))
            subprocess.run(["chmod", "-R", "u+w", str(tree)], check=True)
        else:
            tree.mkdir()
            command = ["tar", "-xf", str(self.path), "--strip-components=1", "--no-same-owner"]
            run_logged(command, tree, tree.with_suffix(".log"), f"cannot unpack {self.path}")


def open_source(path: Path) -> Source:
    """Identify a source tree or tarball, and refuse a series that has no patches."""
    path = path.resolve()
    if path.is_dir():
        version_file = path / "VERSION.dat"
        text = version_file.read_text() if version_file.is_file() else ""
    elif path.is_file():
        text = _version_file_in(path)
    else:
        raise InputError(f"{path} does not exist; OPENSSL_SRC takes a source tree or tarball")
    fields = dict(re.findall(r"^(MAJOR|MINOR|PATCH)=(\d+)", text, re.MULTILINE))
    if len(fields) != len(("MAJOR", "MINOR", "PATCH")):
        raise InputError(f"{path} has no VERSION.dat at its top, so it is not OpenSSL 3 source")
    identity = _tree_identity(path) if path.is_dir() else digest([path])
    source = Source(path, "{MAJOR}.{MINOR}.{PATCH}".format(**fields), identity)
    if source.series not in DEBIAN_SUITES:
        raise InputError(
            f"{path} is OpenSSL {source.version}; the patches cover {' and '.join(DEBIAN_SUITES)}"
        )
    return source


def _version_file_in(tarball: Path) -> str:
    try:
        with tarfile.open(tarball) as archive:
            for member in archive:
                if Path(member.name).parts[1:] == ("VERSION.dat",):
                    content = archive.extractfile(member)
                    return content.read().decode() if content else ""
    except (tarfile.TarError, EOFError, OSError) as error:
        raise InputError(f"{tarball} is not a readable tarball; download it again") from error
    return ""


def _tree_identity(tree: Path) -> str:
    files = (path for path in tree.rglob("*") if ".git" not in path.relative_to(tree).parts)
    states = (f"{path} {path.lstat().st_mtime_ns}" for path in sorted(files) if path.is_file())
    return digest([], *states)


def fetch_debian(series: str, directory: Path) -> Path:
    """Return upstream's tarball out of Debian's source package, downloading it once.

    apt works from a private list and state in `directory`: it needs no root, changes nothing
    on the system, and still checks Debian's signature.
    """
    pattern = f"openssl_{series}.*.orig.tar.*z"
    complete = directory / "complete"
    if not (complete.exists() and any(directory.glob(pattern))):
        say(f"Fetching OpenSSL {series} from Debian {DEBIAN_SUITES[series]}")
        _download(series, directory)
        complete.touch()
    return next(directory.glob(pattern))


def _download(series: str, directory: Path) -> None:
    if not (shutil.which("apt-get") and KEYRING.exists()):
        raise InputError(f"fetching needs apt-get and Debian's keyring; {USE_OWN_SOURCE}")
    (directory / "lists/partial").mkdir(parents=True, exist_ok=True)
    sources = directory / "sources.list"
    sources.write_text(f"deb-src [signed-by={KEYRING}] {_mirror()} {DEBIAN_SUITES[series]} main\n")
    options = [
        f"-oDir::Etc::SourceList={sources}",
        "-oDir::Etc::SourceParts=/dev/null",
        f"-oDir::State::Lists={directory / 'lists'}",
        f"-oDir::Cache={directory}",
    ]
    log = directory / "apt.log"
    failure = f"cannot get Debian's OpenSSL {series}; {USE_OWN_SOURCE}"
    run_logged(["apt-get", *options, "update"], directory, log, failure)
    listing = _output(["apt-cache", *options, "showsrc", "openssl"])
    versions = re.findall(rf"^Version: ({re.escape(series)}\.\S+)", listing, re.MULTILINE)
    versions.sort(key=lambda version: [int(n) for n in re.findall(r"\d+", version)], reverse=True)
    # A mirror may list a version whose files it lacks.
    for version in versions:
        for stale in directory.glob("openssl_*"):
            stale.unlink()
        command = ["apt-get", *options, "source", "--download-only", f"openssl={version}"]
        try:
            run_logged(command, directory, log, failure)
        except StepError:
            say(f"  {version} is listed but cannot be downloaded")
        else:
            return
    raise StepError(f"{failure} (apt's output is in {log})")


def _mirror() -> str:
    """The Debian mirror that this system's apt already uses."""
    uris = _output(["apt-get", "update", "--print-uris"])
    found = re.search(r"'(\S+(?:/debian|/debian\.list))/dists/", uris)
    if not found:
        raise InputError(f"apt's sources name no Debian mirror; {USE_OWN_SOURCE}")
    return found[1]


def _output(command: list[str]) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout
