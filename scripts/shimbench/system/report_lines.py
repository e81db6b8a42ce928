"""The lines that the shim appends to a SHIM_REPORT file, and their sum."""

import functools
from collections.abc import Iterable

from shimbench.data.model import Json


def total(lines: Iterable[Json]) -> Json:
    """One line with the counts of all. All else describes the process that did the most."""
    ranked = sorted(lines, key=lambda r: (r["blinding"]["private_ops"] or 0, r["addsub"]["calls"]))
    return functools.reduce(_plus, reversed(ranked))


def _plus(total: Json, more: Json, all_are_counts: bool = False) -> Json:
    result = dict(total)
    for name, value in total.items():
        if isinstance(value, dict):
            result[name] = _plus(value, more.get(name, {}), name == "declined")
        elif value is not None and (all_are_counts or name.endswith(("calls", "_ops"))):
            result[name] += more.get(name) or 0
    return result
