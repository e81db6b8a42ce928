"""What `shimbench status` says of running processes, as JSON and as text."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from shimbench.data.model import Json
from shimbench.present import cells, terminal
from shimbench.present.summary import Table
from shimbench.present.wording import count
from shimbench.system import diagnosis, live
from shimbench.system.diagnosis import State
from shimbench.system.live import Seen

TOTALS = {
    "private_ops": (live.PRIVATE_OPS,),
    "served": (*live.SERVED["modexp"], *live.SERVED["inverse"]),
    "declined": live.DECLINED,
}
COLUMNS = ["pid", "program", "shim", "RSA private", "served", "declined"]
MOST_PIDS = 8


def assess(heads: Sequence[int], everyone: list[Seen], total: Counter[str]) -> Json:
    """The shim is at work if it is so under each of the `heads`, and no worker has lost it."""
    by_pid = {seen.pid: seen for seen in everyone}
    processes = [_process(seen, by_pid.get(seen.parent)) for seen in everyone]
    below: dict[int, set[State]] = defaultdict(set)
    for process in processes:
        pid = process["pid"]
        while pid in by_pid and process["state"] not in below[pid]:
            below[pid].add(process["state"])
            pid = by_pid[pid].parent
    failing = [pid for pid in heads if State.AT_WORK not in below[pid]]
    failing += [process["pid"] for process in processes if process["state"] == State.DROPPED]
    unreadable = [pid for pid in heads if not by_pid[pid].readable]
    if any(State.UNREADABLE in below[pid] for pid in failing):
        unreadable += [seen.pid for seen in everyone if not seen.readable]
    return {
        "at_work": bool(everyone) and not failing,
        **_totals(total),
        "failing": sorted(set(failing)),
        "unreadable": unreadable,
        "processes": processes,
    }


def _totals(counts: Counter[str]) -> dict[str, int]:
    return {name: sum(counts[field] for field in fields) for name, fields in TOTALS.items()}


def _process(seen: Seen, parent: Seen | None) -> Json:
    state, notes = diagnosis.diagnose(seen, parent)
    shim = seen.shim
    found: Json = {"pid": seen.pid, "parent": seen.parent, "program": seen.name, "state": state}
    found["shim"] = {"path": shim.file.path, "version": shim.version} if shim else None
    found |= _totals(shim.own) if shim else dict.fromkeys(TOTALS)
    if shim and shim.library and not shim.facts.get("blinding.observed_by"):
        found["private_ops"] = None
    paths = list(dict.fromkeys(m.path for m in seen.mapped if m.name.startswith("libcrypto")))
    if shim and shim.library:
        report = live.as_report(shim, shim.own)
        wanted = ("fips_provider", "fast", "blinding", *live.FAMILIES)
        found |= {name: report.get(name) for name in wanted}
        found["libcrypto"] = report["libcrypto"] | {"reach": diagnosis.reach(shim)}
    else:
        found["libcrypto"] = {"path": paths[0]} if paths else None
    others = [path for path in paths if path != found["libcrypto"]["path"]]
    return found | {"other_libcryptos": others, "notes": notes}


def as_text(status: Json) -> str:
    processes = status["processes"]
    rows = [[str(p["pid"]), p["program"], p["state"], *_numbers(p)] for p in processes]
    rest = {name: status[name] - sum(p[name] or 0 for p in processes) for name in TOTALS}
    if any(number > 0 for number in rest.values()):
        rows.append(["", "ended or unlisted", "", *_numbers(rest)])
    rows.append(["", "total", "", *_numbers(status)])
    return terminal.page([Table("", COLUMNS, rows), *_remarks(status), "", _verdict(status)])


def as_rates(status: Json, before: Json) -> str:
    """One line, and after it what has changed for better or worse."""
    rates = status["rates"]
    line = (
        f"{status['time'][11:19]} RSA private {rates['private_ops']:,.1f}/s, served "
        f"{rates['served']:,.1f}/s, declined {rates['declined']:,.1f}/s; "
        f"{status['private_ops']:,} in all; {len(status['processes']):,} running"
    )
    if (status["at_work"], status["failing"]) == (before["at_work"], before["failing"]):
        return terminal.page([line] if status["processes"] else [line, _verdict(status)])
    return terminal.page([line]) + as_text(status)


def _numbers(counts: Json) -> list[cells.Cell]:
    return ["" if counts[name] is None else cells.plain(max(counts[name], 0)) for name in TOTALS]


def _remarks(status: Json) -> Iterator[str]:
    """Each once, with the processes that it is about."""
    about = defaultdict(list)
    for process in status["processes"]:
        # A shell or a helper that has no libcrypto is nothing to mend in a service that works.
        matters = process["libcrypto"] or process["state"] == State.UNREADABLE or status["failing"]
        for remark in [*_setting(process), *(process["notes"] if matters else ())]:
            about[remark].append(str(process["pid"]))
    for remark, pids in about.items():
        more = f" and {len(pids) - MOST_PIDS:,} more" if len(pids) > MOST_PIDS else ""
        everyone = len(pids) == len(status["processes"])
        yield remark if everyone else f"{', '.join(pids[:MOST_PIDS])}{more}: {remark}"


def _setting(process: Json) -> Iterator[str]:
    library = process["libcrypto"]
    if "modexp" in process:
        yield f"libshim {process['shim']['version']}, {process['shim']['path']}"
        reach = library["reach"] or "untried"
        yield f"libcrypto {library.get('version')}, {library['path']}, reach {reach}"
        kernels = (f"{family} {process[family]['kernel']}" for family in reversed(live.FAMILIES))
        yield f"Kernels: {', '.join(kernels)}; SHIM_FAST={process['fast']}"
        if process["declined"]:
            yield "Declined calls are mostly of sizes left to libcrypto, as an elliptic curve's."
    elif library:
        yield f"libcrypto {library['path']}"
    for path in process["other_libcryptos"]:
        yield f"It also has {path}."


def _verdict(status: Json) -> str:
    if not status["processes"]:
        return "They have all ended."
    if not status["at_work"]:
        return f"The shim is not at work in {', '.join(map(str, status['failing']))}."
    if not any(status[name] for name in TOTALS):
        return "The shim is at work, and has had no RSA, DH or DSA to serve yet."
    operations = count(status["private_ops"], "RSA private-key operation")
    return (
        f"The shim is at work: {operations}; {count(status['served'], 'call')} served by its "
        f"kernels, {status['declined']:,} declined."
    )
