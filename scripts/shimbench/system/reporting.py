"""The shim's report of any command, or why there is none."""

import os
from pathlib import Path

from shimbench.data.model import Json
from shimbench.system import report_lines
from shimbench.system.shared_folder import SharedFolder

# The letters of shim/report/witness.h.
SAW_LIBCRYPTO, REFUSED, REPORTED, CHILD_REPORTED, COULD_NOT_REPORT = b"LXRCF"

NO_LIBCRYPTO = (
    "no libcrypto was seen. The command uses none, has its own copy linked in (as static programs "
    "and many Python wheels do), is setuid, or drops LD_PRELOAD. Use a build that loads the "
    "system's libcrypto.so"
)
ENDINGS = (
    "a signal or exec leaves no report, a seccomp filter can cut one short, and a daemon writes "
    "its own when it stops"
)
NO_EXIT = f"libcrypto was loaded, but that process has not exited normally: {ENDINGS}"


class Watch:
    """Asks a command for its report. `destination` is a value of SHIM_REPORT.

    It can answer for as long as `folder` lasts.
    """

    def __init__(self, destination: str | Path, folder: SharedFolder) -> None:
        name = os.fspath(destination).strip()
        to_stderr = name.lower() in ("stderr", "-", "on", "1", "yes", "true")
        self._file = None if to_stderr else Path(name).absolute()
        self._start = self._size()
        self._witness = folder.writable("witness")
        self.env = {"SHIM_REPORT": str(self._file or "stderr"), "SHIM_WITNESS": str(self._witness)}

    @property
    def refused(self) -> bool:
        """Whether the shim refused a setting, which it explains itself."""
        return REFUSED in self._witness.read_bytes()

    def why_none(self) -> str | None:
        """None if there is a report."""
        events = self._witness.read_bytes()
        if REPORTED in events or CHILD_REPORTED in events or self._size() > self._start:
            return None
        if REFUSED in events:
            return "the shim refused a setting"
        if COULD_NOT_REPORT in events:
            where = self._file or "its standard error"
            return f"the command could not write to {where}. Name another file"
        return NO_EXIT if SAW_LIBCRYPTO in events else NO_LIBCRYPTO

    def why_incomplete(self) -> str | None:
        """None unless a program that loaded libcrypto is known to be missing from the report."""
        events = self._witness.read_bytes()
        loaded, reported = events.count(SAW_LIBCRYPTO), events.count(REPORTED)
        if loaded <= reported:
            return None
        return f"only {reported} of {loaded} programs that loaded libcrypto reported: {ENDINGS}"

    def total(self) -> Json | str:
        """The file's new lines as one report, with the counts summed, or why there is none."""
        if cause := self.why_none():
            return cause
        if not self._file or self._size() <= self._start:
            return "it went to the command's standard error"
        added = self._file.read_bytes()[self._start :].decode(errors="replace")
        lines = report_lines.parse(added).lines
        return report_lines.total(lines) if lines else "its report holds no whole line"

    def _size(self) -> int:
        try:
            return self._file.stat().st_size if self._file else 0
        except OSError:  # the shim says so, if it matters
            return 0


def is_wanted(destination: str) -> bool:
    return destination.strip().lower() not in ("", "off", "0", "no", "false")
