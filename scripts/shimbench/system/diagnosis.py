"""Whether the shim is at work in a running process, and if not, why and what to change."""

import struct
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import psutil

from shimbench.system.beacon import Beacon
from shimbench.system.live import DECLINED, FAMILIES, PRIVATE_OPS, SERVED, Seen

AT_BASE, AT_SECURE = 7, 23
START = "Restart it with `LD_PRELOAD=/path/to/libshim.so SHIM_FAST=on`"
KEEPING = {
    "nginx": "nginx passes on only the variables that it is told to: add `env LD_PRELOAD;` and "
    "`env SHIM_FAST;` to nginx.conf, and restart it",
    "postgres": "Debian's pg_ctlcluster clears the environment: put the variables in the "
    "cluster's file `environment`, and restart it",
}
BAN = "denies mprotect"
MENDS = {
    BAN: "Lift the ban on changing code (systemd's MemoryDenyWriteExecute=, "
    "SELinux's execmem and execmod) for this service, or do without the shim",
    "OPENSSL_ia32cap": "Unset that variable",
    "no kernel is known": "`shimbench doctor` lists kernels to force, and `compare` times them",
    "lacks": "It takes another CPU",
    "another thread": "Have the program load libcrypto before it starts threads",
    "breakpoint": "Restart it without the debugger",
}
"""By a phrase of the shim's reason."""
PERMISSION = (
    "Reading a process's memory takes root (in a container, with CAP_SYS_PTRACE), or its own "
    "user where kernel.yama.ptrace_scope is 0 and it never changed its user."
)
OTHER_BUILD = "Use a stock, shared OpenSSL 3 or 4"


class State(StrEnum):
    AT_WORK = "at work"
    UNUSED = "serves nothing"
    NO_LIBCRYPTO = "no libcrypto"
    ABSENT = "absent"
    DROPPED = "dropped"
    """Absent, though its parent runs the same program with the shim."""
    UNKNOWN = "unknown"
    UNREADABLE = "unreadable"


class Diagnosis(NamedTuple):
    state: State
    notes: list[str]


def diagnose(seen: Seen, parent: Seen | None) -> Diagnosis:
    if not seen.readable:
        return Diagnosis(State.UNREADABLE, [PERMISSION])
    if not seen.shim:
        if other := next((m for m in seen.mapped if m.name.startswith("libshim.so")), None):
            cause = f"{other.path} is of a release that this shimbench can't read"
            return Diagnosis(State.UNKNOWN, [f"{cause}. Install the two together, and restart it."])
        dropped = parent and parent.shim and parent.name == seen.name and seen.mapped
        return Diagnosis(State.DROPPED if dropped else State.ABSENT, [_why_absent(seen, parent)])
    if not seen.shim.library:
        cause = "It has loaded no libcrypto: it needs none yet, or has its own copy linked in"
        return Diagnosis(State.NO_LIBCRYPTO, [f"{cause}. Only a shared OpenSSL can be served."])
    state = State.AT_WORK if _serves(seen.shim) else State.UNUSED
    return Diagnosis(state, [*_shortfalls(seen.shim, seen.name)])


def reach(shim: Beacon) -> str | None:
    """The shim learns it by setting up add/sub. Any other kernel that runs proves it too."""
    if any(shim.facts.get(f"{family}.kernel") for family in SERVED):
        return "internal"
    untried = shim.facts.get("addsub.mode") == "off" and not shim.facts.get("libcrypto.limit")
    found = shim.facts.get("libcrypto.reach")
    return None if untried and found == "none" else found


def _accelerators(shim: Beacon) -> list[str]:
    """The families that are switched on, add/sub aside."""
    return [family for family in SERVED if shim.facts.get(f"{family}.mode") != "off"]


def _asked_for(shim: Beacon) -> list[str]:
    """Add/sub is on by default, so it is what was asked for only if nothing else was."""
    return _accelerators(shim) or ["addsub"] * (shim.facts.get("addsub.mode") != "off")


def _served(counts: Counter[str], family: str) -> int:
    return sum(counts[name] for name in SERVED[family])


def _serves(shim: Beacon) -> bool:
    """A kernel that is in place is at work, until there has been work and it got none."""
    if shim.facts.get("blinding.mode") in ("on", "off") and not _accelerators(shim):
        return True  # that holds, or ends the process
    ready = [family for family in _asked_for(shim) if shim.facts.get(f"{family}.kernel")]
    if any(_served(shim.family, family) for family in ready if family in SERVED):
        return True
    if shim.facts.get("fips_provider") == "true" and not shim.family[PRIVATE_OPS]:
        return False
    if ready == ["addsub"]:  # whose calls are too brief to count
        return True
    return bool(ready) and not any(shim.family[name] for name in (PRIVATE_OPS, *DECLINED))


def _mostly_declined(counts: Counter[str]) -> bool:
    """An operation is one pair, or a single for each prime. A few singles are blinding's."""
    operations = counts[PRIVATE_OPS]
    return (
        bool(operations)
        and not counts["modexp.calls"]
        and counts["modexp.single_calls"] <= operations
    )


def _shortfalls(shim: Beacon, program: str) -> Iterator[str]:
    facts, counts = shim.facts, shim.family
    reasons = {family: facts.get(f"{family}.why_not") for family in FAMILIES}
    if facts.get("addsub.kernel") and facts.get("libcrypto.reach") != "internal":
        reasons["addsub"] = facts.get("libcrypto.limit")
    for reason in dict.fromkeys(filter(None, reasons.values())):
        names = ", ".join(name for family, name in FAMILIES.items() if reasons[family] == reason)
        mend = next((MENDS[phrase] for phrase in MENDS if phrase in reason), OTHER_BUILD)
        yield f"{names.capitalize()}: wholly or partly libcrypto's, because {reason}. {mend}."
    if facts.get("fips_provider") == "true":
        yield (
            "The FIPS provider is loaded, and the shim leaves its arithmetic untouched. Only keys "
            "of the default provider are served."
        )
    if not _accelerators(shim):
        yield (
            "Neither exponentiation nor the inverse was asked for, so RSA is no faster. "
            f"{KEEPING.get(program, 'Restart it with SHIM_FAST=on')}."
        )
    elif facts.get("modexp.kernel") and _mostly_declined(counts):
        yield (
            "RSA's private exponentiations stay with libcrypto: no kernel is faster for that size "
            "of key and number of primes. `shimbench doctor` lists the sizes that are served."
        )
    elif not _served(counts, "modexp") and any(counts[name] for name in DECLINED):
        yield (
            "Every exponentiation was declined, as those of elliptic curves are. "
            "`shimbench doctor` lists the sizes of key that are served."
        )
    if facts.get("blinding.mode") == "off":
        yield "RSA blinding is off, which is for measurement only. Unset SHIM_BLINDING."
    for file in (shim.file, shim.library):
        if file and file.replaced:
            yield f"{file.path} has been replaced or removed. It runs the old one until a restart."


def _why_absent(seen: Seen, parent: Seen | None) -> str:
    try:
        vector = dict(struct.iter_unpack("2Q", Path(f"/proc/{seen.pid}/auxv").read_bytes()))
        preloaded = seen.process.environ().get("LD_PRELOAD", "")
    except (OSError, psutil.Error):
        return "It ended while it was being read."
    if not vector.get(AT_BASE) and not any(m.name.startswith("ld-") for m in seen.mapped):
        return "It is linked statically, so nothing can be preloaded. Use a dynamic build."
    if vector.get(AT_SECURE):
        return (
            "It is setuid or has file capabilities, so the loader ignores LD_PRELOAD. Grant the "
            "rights from outside, as systemd's AmbientCapabilities= does."
        )
    if "shim" in preloaded:
        return (
            f"The loader did not load LD_PRELOAD={preloaded}. Check that the file exists for that "
            "service and that its user can read it, and restart it."
        )
    if parent and parent.shim:
        mend = KEEPING.get(seen.name, "Have its parent pass on LD_PRELOAD and SHIM_FAST")
        return f"Its parent has the shim, and started it without. {mend}."
    hint = f" {KEEPING[seen.name]}." if seen.name in KEEPING else ""
    return f"It was started without the shim. {START}.{hint}"
