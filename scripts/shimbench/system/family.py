"""All the processes that a user's command leaves running, however they detach themselves."""

import contextlib
import ctypes
import os
import time
from collections.abc import Iterable, Iterator

import psutil

from shimbench.system import children

PR_SET_CHILD_SUBREAPER = 36
WAITING = (psutil.CONN_LISTEN, psutil.CONN_NONE)
WANTS_A_CPU = {psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP}
POLL_SECONDS = 0.01
SETTLING_SECONDS = 2


class Family:
    """Our descendants, but for the children that we had before."""

    def __init__(self) -> None:
        self._strangers = set(psutil.Process().children())

    def members(self) -> list[psutil.Process]:
        """Parents come before their children."""
        found = []
        for head in self.heads():
            with contextlib.suppress(psutil.NoSuchProcess):
                found += [head, *head.children(recursive=True)]
        return found

    def heads(self) -> list[psutil.Process]:
        return [child for child in psutil.Process().children() if child not in self._strangers]

    def alive(self) -> bool:
        """A process may fork and exit while we look, so the dead must all be seen twice."""
        dead: set[psutil.Process] = set()
        while unseen := set(self.members()) - dead:
            if _states(unseen) - {psutil.STATUS_ZOMBIE}:
                return True
            dead |= unseen
        return False

    def listening(self, if_hidden: bool = False) -> bool:
        """On a socket of its own, so that no load is ever aimed at another's server too early.

        `if_hidden` is the answer for a process whose sockets we may not see.
        """
        for member in self.members():
            try:
                sockets = member.net_connections("all")
            except psutil.NoSuchProcess:
                continue
            except psutil.AccessDenied:
                if if_hidden:
                    return True
                continue
            # Only TCP has a state. Any other socket serves if it has a name and no peer.
            if any(s.status in WAITING and s.laddr and not s.raddr for s in sockets):
                return True
        return False

    def cpu_seconds(self) -> float:
        """User and system. That of children which a member has reaped is known only in ticks."""
        total = 0.0
        for member in self.members():
            with contextlib.suppress(psutil.NoSuchProcess, OSError):
                times = member.cpu_times()
                total += (
                    children.cpu_seconds(member.pid) + times.children_user + times.children_system
                )
        return total

    def cpu_seconds_at_rest(self) -> float:
        """Once it has stopped growing, which a server that never rests gets two seconds for."""
        deadline, before = time.monotonic() + SETTLING_SECONDS, self.cpu_seconds()
        while True:
            time.sleep(2 * POLL_SECONDS)
            now = self.cpu_seconds()
            # On a busy machine, a process that uses no time may just be waiting for its turn.
            rests = now - before < POLL_SECONDS / 100 and not _states(self.members()) & WANTS_A_CPU
            if rests or time.monotonic() > deadline:
                return self.cpu_seconds()
            before = now

    def stop(self, seconds: float) -> None:
        """Asks politely, so that a server cleans up for its next start, and the shim reports."""
        deadline = time.monotonic() + seconds
        asked: set[psutil.Process] = set()
        while self.alive() and time.monotonic() < deadline:
            for head in set(self.heads()) - asked:  # a wrapper's child becomes one when it ends
                asked.add(head)
                with contextlib.suppress(psutil.Error):
                    head.terminate()
            time.sleep(POLL_SECONDS)

    def kill(self) -> None:
        """Generation by generation: the orphans of each become our children."""
        while heads := self.heads():
            for head in heads:
                try:
                    head.kill()
                    os.waitpid(head.pid, 0)
                except (psutil.Error, ChildProcessError):  # it has become another user
                    self._strangers.add(head)


def _states(processes: Iterable[psutil.Process]) -> set[str]:
    found: set[str] = set()
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            found.add(process.status())
    return found


@contextlib.contextmanager
def adopted() -> Iterator[Family]:
    """Orphans of what starts in the block become our children, and all end with the block."""
    prctl, family = ctypes.CDLL(None).prctl, Family()
    prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    try:
        yield family
    finally:
        family.kill()
        prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (0, 0, 0, 0)))
