"""The shim's counts in running processes and their descendants, read without disturbing them."""

import contextlib
import math
import os
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import psutil

from shimbench.data.model import Json
from shimbench.system import beacon, report_lines
from shimbench.system.beacon import Beacon, Mapping

FAMILIES = {"addsub": "add/sub", "inverse": "the inverse", "modexp": "exponentiation"}
PRIVATE_OPS = "blinding.private_ops"
SERVED = {
    "inverse": ("inverse.calls",),
    "modexp": ("modexp.calls", "modexp.single_calls", "modexp.public_calls", "modexp.double_calls"),
}
DECLINED = ("modexp.declined.size", "modexp.declined.operands", "modexp.declined.memory")
ALWAYS_COUNTED = (PRIVATE_OPS, *SERVED["inverse"], *SERVED["modexp"], *DECLINED)
SECOND_LOOKS, PAUSE_SECONDS = 20, 0.025
TRUTHS = ("libcrypto.link_time_optimised", "fips_provider", "addsub.word_loops", "reporting")


@dataclass(frozen=True)
class Seen:
    """One process at one moment."""

    process: psutil.Process
    parent: int
    session: int
    name: str
    """The kernel's name for it. Its arguments may hold secrets."""
    readable: bool = False
    mapped: list[Mapping] = field(default_factory=list)
    shim: Beacon | None = None
    in_flux: bool = False
    """It has no shim, but may be in the midst of exec or exit."""

    @property
    def pid(self) -> int:
        return self.process.pid


class Account(NamedTuple):
    """Whose counts: a whole family's, or one member's own. It lasts from one look to the next."""

    family: int
    member: psutil.Process | None = None


Accounts = dict[Account, Counter[str]]


def look(heads: Iterable[psutil.Process]) -> list[Seen]:
    """Each running process once, and a parent before its children."""
    children = defaultdict(list)
    for process in psutil.process_iter(["ppid"]):
        children[process.info["ppid"]].append(process)
    found: dict[int, Seen] = {}
    waiting = list(heads)[::-1]
    while waiting:
        process = waiting.pop()
        if process.pid not in found and (seen := _see(process)):
            found[process.pid] = seen
            waiting += children[process.pid][::-1]
    for _ in range(SECOND_LOOKS):
        # Not the children of a process without the shim: a busy stock server is always running.
        doubtful = [
            seen
            for seen in found.values()
            if seen.in_flux and (seen.parent not in found or found[seen.parent].shim)
        ]
        if not doubtful:
            break
        time.sleep(PAUSE_SECONDS)
        for seen in doubtful:
            if again := _see(seen.process):
                found[seen.pid] = again
            else:
                del found[seen.pid]
    return list(found.values())


def eldest(everyone: list[Seen]) -> list[Seen]:
    """Those whose parent is not among them."""
    pids = {seen.pid for seen in everyone}
    return [seen for seen in everyone if seen.parent not in pids]


def look_again(earlier: list[Seen]) -> list[Seen]:
    """The same processes and their descendants, and the heirs of any that has ended meanwhile.

    An heir, such as nginx's new master after an upgrade, may have been orphaned before it was
    ever seen. It is known by the program and the session, and by being the younger.
    """
    gone = {
        (seen.name, seen.session): seen.process.create_time()
        for seen in eldest(earlier)
        if not _runs(seen.process)
    }
    heirs = []
    for process in psutil.process_iter() if gone else ():
        with contextlib.suppress(psutil.Error, OSError):
            session = os.getsid(process.pid)
            is_younger = process.create_time() >= gone.get((process.name(), session), math.inf)
            if is_younger and os.getsid(process.ppid()) != session:
                heirs.append(process)
    return look([*(seen.process for seen in earlier), *heirs])


def _runs(process: psutil.Process) -> bool:
    """One whose main thread has ended looks like a zombie, but has other threads."""
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    return False


def _see(process: psutil.Process) -> Seen | None:
    try:
        if not _runs(process):
            return None
        identity = process, process.ppid(), os.getsid(process.pid), process.name()
        headless = process.status() == psutil.STATUS_ZOMBIE
        thread = max(t.id for t in process.threads()) if headless else process.pid
        try:
            mapped = beacon.mappings(thread)
            shim = beacon.read(thread, mapped) if mapped else None
            in_flux = not shim and (
                process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
                or beacon.mappings(thread) != mapped
            )
            return Seen(*identity, True, mapped, shim, in_flux) if _runs(process) else None
        except PermissionError:
            return Seen(*identity) if _runs(process) else None
    except (psutil.NoSuchProcess, FileNotFoundError, ProcessLookupError):
        return None


def accounts(everyone: list[Seen], earlier: Accounts) -> Accounts:
    """Counts that add up to the total, with those of `earlier` that are no longer to be seen.

    They are a whole family's, ended members included, unless it is the family of an ancestor who
    was not asked about.
    """
    found = dict(earlier)
    pids = {seen.pid for seen in everyone}
    families: dict[int, list[tuple[Seen, Beacon]]] = defaultdict(list)
    for seen in everyone:
        if seen.shim:
            families[seen.shim.family_id].append((seen, seen.shim))
    for inode, members in families.items():
        outsiders = (seen for seen, _ in members if seen.parent not in pids)
        if inode and not any(_parent_shares(seen, inode) for seen in outsiders):
            found = {key: counts for key, counts in found.items() if key.family != inode}
            found[Account(inode)] = max((shim.family for _, shim in members), key=Counter.total)
        else:
            found |= {Account(inode, seen.process): shim.own for seen, shim in members}
    return found


def _parent_shares(seen: Seen, inode: int) -> bool:
    with contextlib.suppress(psutil.Error, FileNotFoundError, ProcessLookupError):
        try:
            return any(m.inode == inode and "s" in m.access for m in beacon.mappings(seen.parent))
        except PermissionError:
            return psutil.Process(seen.parent).name() == seen.name
    return False


def total(counted: Accounts) -> Counter[str]:
    return sum(counted.values(), Counter())


def as_report(shim: Beacon, counts: Counter[str]) -> Json:
    """In the shape of a report's line, with those of its fields that the beacon has.

    What only SHIM_REPORT counts is otherwise null.
    """
    facts = shim.facts
    values: Json = {
        name: value == "true" if name in TRUTHS else value for name, value in facts.items()
    }
    reporting = values.pop("reporting", False)
    values |= {n: counts[n] if reporting or n in ALWAYS_COUNTED else None for n in shim.own}
    values |= {f"{family}.kernel": facts.get(f"{family}.kernel") or "off" for family in FAMILIES}
    values["libcrypto.path"] = shim.library.path if shim.library else None
    if not facts.get("blinding.observed_by"):
        values |= {PRIVATE_OPS: None, "blinding.blinded_ops": None}
    return report_lines.with_fields({}, values | {"version": shim.version})


def census(heads: Iterable[psutil.Process]) -> tuple[Beacon | None, Counter[str]]:
    """Of these processes and their descendants: the shim that did the most, and the counts of all.

    There is none if it works in no process that can be read.
    """
    everyone = look(heads)
    shims = [seen.shim for seen in everyone if seen.shim and seen.shim.library]
    busiest = max(shims, key=lambda shim: (shim.own[PRIVATE_OPS], shim.own.total()), default=None)
    return busiest, total(accounts(everyone, {}))
