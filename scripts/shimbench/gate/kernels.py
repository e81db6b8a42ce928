"""Which of the candidate's kernels a check timed, by the shim's counts, and --require."""

import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from shimbench.data.model import Json, Run
from shimbench.errors import InputError
from shimbench.gate.in_process import CASES
from shimbench.measure.proof import COUNTERS

Timed = Mapping[str, Sequence[str]]
"""The configurations that a verdict rests on, each with its cases where they are known."""


class Coverage(Struct, frozen=True):
    """Each kernel is FAMILY=NAME, and in one of these."""

    ran: list[str]
    not_timed: list[str]
    cannot_run: dict[str, str]
    """With the reason."""

    @property
    def every(self) -> list[str]:
        return [*self.ran, *self.not_timed, *self.cannot_run]

    @property
    def sentences(self) -> list[str]:
        groups = {"Kernels that ran and were timed": self.ran or ["none"]}
        groups["Kernels that can run here, but were not seen in the timed work"] = self.not_timed
        for kernel, why in self.cannot_run.items():
            groups.setdefault(f"Kernels that could not run ({why})", []).append(kernel)
        return [f"{title}: {', '.join(names)}." for title, names in groups.items() if names]


def listed(run: Run) -> dict[str, str | None]:
    """Every kernel of its shim, and why it cannot run. None for one that can."""
    return {
        f"{family}={kernel['name']}": None if kernel["runs"] else _reason(kernel)
        for proof in run.proofs
        for family, kernels in (proof.report or {}).get("kernels", {}).items()
        for kernel in kernels
    }


def coverage(run: Run, timed: Timed) -> Coverage | None:
    """Of a run with one shim, or None without. A configuration's proofs do its timed work."""
    if not (kernels := listed(run)):
        return None
    seen = {
        kernel
        for config, cases in timed.items()
        for report in run.reports(config)
        for kernel in _served(report, cases)
    }
    return Coverage(
        [kernel for kernel in kernels if kernel in seen],
        [kernel for kernel, why in kernels.items() if kernel not in seen and not why],
        {kernel: why for kernel, why in kernels.items() if kernel not in seen and why},
    )


def require(wanted: Sequence[str], found: Coverage | None, mend: str) -> None:
    """`mend` says how to have a kernel timed, and may hold its {family} and {name}."""
    for kernel in wanted:
        family, _, name = kernel.partition("=")
        if not found:
            fault = "no shim in this check says which kernels it has: drop the flag"
        elif kernel not in found.every:
            fault = f"no such kernel: choose from {', '.join(sorted(found.every))}"
        elif why := found.cannot_run.get(kernel):
            fault = f"it cannot be timed here: {why}. Use a machine that runs it"
        elif kernel in found.not_timed:
            fault = f"this check does not time it: {mend.format(family=family, name=name)}"
        else:
            continue
        raise InputError(f"--require {kernel}: {fault}")


def _reason(kernel: Json) -> str:
    return str(kernel.get("why_not") or "the shim gives no reason")


def _served(report: Json, cases: Sequence[str]) -> Iterator[str]:
    for family in report.get("kernels", {}):
        fields = report.get(family, {})
        # Where `auto` shares the lengths between two kernels, the counts do not say which served.
        shared = fields.get("mode") == "auto" and any(fields.get("vector_from_bits", {}).values())
        counters = (name for case in cases or [""] for name in _counters(family, case))
        if not shared and any(map(fields.get, counters)):
            yield f"{family}={fields.get('kernel')}"


def _counters(family: str, case: str) -> Sequence[str]:
    """Those that the case itself can raise. A proof also signs, whether that is timed or not."""
    if re.fullmatch(r"rsa\d+ verify", case):
        return ["public_calls"]
    alone = [name for name, cases in CASES.items() if case in cases]
    return COUNTERS if alone in ([], [family]) else ()
