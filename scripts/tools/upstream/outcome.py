"""Reads what one run of the suite did, and judges it against the run on stock.

With blinding on, one or two private operations still count as unblinded. They are evp_test's inputs
that are too short or equal to the modulus, which libcrypto rejects before it uses the key. Programs
that link libcrypto statically, such as 3.0's rsa_test, meet only the patches.
"""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tools.upstream.common import StepError

# The programs that must run our kernels, by the recipe that starts each.
REQUIRED_PROGRAMS = {"test_bn": "bntest", "test_exp": "exptest", "test_evp": "evp_test"}
# The exponentiation hooks, by their names in the report's `modexp.serves`.
JOB_COUNTERS = {
    "pair": "modexp.calls",
    "single": "modexp.single_calls",
    "public": "modexp.public_calls",
    "double": "modexp.double_calls",
}
COUNTERS = (
    "addsub.calls",
    "addsub.word_calls",
    "blinding.private_ops",
    "blinding.blinded_ops",
    "inverse.calls",
    "inverse.remainder_calls",
    *JOB_COUNTERS.values(),
    "modexp.product_calls",
)
RECIPE = r"\d\d-(test\S*?)\.t"
Report = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    commit: str | None
    switches: dict[str, str]
    tests: int  # top-level TAP tests; most stand for a whole program's checks
    passed: int  # recipes
    skipped: list[str]  # recipes that skip themselves
    failed: dict[str, list[int]]  # recipe -> its failing tests; 0 when it died or broke its plan
    counts: dict[str, int]  # COUNTERS, summed over every process
    programs: int  # how many different ones the recipes started
    reached: list[str]  # those whose word loops ran our kernels, or in an LTO build, BN calls
    jobs: list[str] = field(default_factory=list)  # of JOB_COUNTERS, those that the shim serves
    modexp_kernels: list[str] = field(default_factory=list)  # those that were counted at work


def read_outcome(
    log: Path, reports: Path, recipes: Sequence[str], switches: dict[str, str], commit: str | None
) -> Outcome:
    """Read the harness's `log`, and the one file per program that launch.sh left in `reports`."""
    text = log.read_text(errors="replace")
    # The harness prints one total for its preparation and one for the recipes.
    totals = re.findall(r"^Files=(\d+), Tests=(\d+),", text, re.MULTILINE)
    ran = set(re.findall(rf"^{RECIPE} \.+", text, re.MULTILINE))
    if not totals or ran != set(recipes) or int(totals[-1][0]) < len(recipes):
        raise StepError(f"OpenSSL's test harness did not finish all recipes; see {log}")
    failed = _failures(text.partition("\nTest Summary Report\n")[2])
    if re.findall(r"^Result: (\w+)", text, re.MULTILINE)[-1:] == ["FAIL"] and not failed:
        raise StepError(f"OpenSSL's test harness failed without naming a recipe; see {log}")
    skipped = set(re.findall(rf"^{RECIPE} \.+ skipped", text, re.MULTILINE)) - set(failed)

    by_program = {path.stem: _read_reports(path) for path in sorted(reports.glob("*.jsonl"))}
    every = [report for own in by_program.values() for report in own]
    return Outcome(
        commit=commit,
        switches=switches,
        tests=int(totals[-1][1]),
        passed=len(ran - skipped - set(failed)),
        skipped=sorted(skipped),
        failed=failed,
        counts=_totals(every),
        programs=len(by_program),
        reached=[name for name, own in by_program.items() if any(map(_reached, own))],
        jobs=[job for job in JOB_COUNTERS if any(_serves(report, job) for report in every)],
        modexp_kernels=sorted({_field(r, "modexp.kernel") for r in every if _exponentiated(r)}),
    )


def _failures(summary: str) -> dict[str, list[int]]:
    failed = {}
    entry = rf"^{RECIPE} +\(Wstat: (\d+).*\n((?: .*\n)*)"
    for recipe, status, details in re.findall(entry, summary, re.MULTILINE):
        listed = re.search(r"Failed tests?: +([-\d,\s]+)", details)
        numbers = [
            number
            for first, last in re.findall(r"(\d+)(?:-(\d+))?", listed[1] if listed else "")
            for number in range(int(first), int(last or first) + 1)
        ]
        if "Parse errors" in details or (int(status) and not numbers):
            numbers.insert(0, 0)
        # A recipe is also listed when a test marked TODO passes, which is no failure.
        if numbers:
            failed[recipe] = numbers
    return failed


def _read_reports(path: Path) -> list[Report]:
    """One for each process of one program."""
    try:
        return [json.loads(line) for line in path.read_text().splitlines()]
    except json.JSONDecodeError as error:
        raise StepError(f"{path} holds a line that is not JSON: {error.doc[:80]!r}") from error


def _field(report: Report, dotted: str) -> Any:
    section, name = dotted.split(".")
    return report.get(section, {}).get(name)


def _totals(reports: list[Report]) -> dict[str, int]:
    totals: Counter[str] = Counter()
    for report in reports:
        totals.update({name: n for name in COUNTERS if (n := _field(report, name)) is not None})
    return dict(totals)


def _reached(report: Report) -> bool:
    inlined = _field(report, "libcrypto.link_time_optimised")
    return bool(_field(report, "addsub.calls" if inlined else "addsub.word_calls"))


def _exponentiated(report: Report) -> bool:
    return any(_field(report, counter) for counter in JOB_COUNTERS.values())


def _serves(report: Report, job: str) -> bool:
    return bool((_field(report, "modexp.serves") or {}).get(job))


def problems(outcome: Outcome, stock: Outcome, recipes: Sequence[str]) -> list[str]:
    """Why `outcome` is no pass: tests that pass on stock, and switches that showed no effect."""
    found = []
    for recipe, numbers in outcome.failed.items():
        if new := sorted(set(numbers) - set(stock.failed.get(recipe, []))):
            what = "did not finish" if 0 in new else f"fails test {', '.join(map(str, new))}"
            found.append(f"{recipe} {what}, unlike on stock")
    found += [
        f"{recipe} is skipped, unlike on stock"
        for recipe in outcome.skipped
        if recipe not in stock.skipped
    ]
    found += [
        f"{program} never ran our kernels"
        for recipe, program in REQUIRED_PROGRAMS.items()
        if recipe in recipes and program not in outcome.reached
    ]
    # Of the required recipes only test_evp is sure to use an RSA private key.
    if "test_evp" in recipes:
        found += _idle_switches(outcome)
    return found


def _idle_switches(outcome: Outcome) -> list[str]:
    counts = Counter(outcome.counts)
    private, blinded = counts["blinding.private_ops"], counts["blinding.blinded_ops"]
    blinding = outcome.switches.get("SHIM_BLINDING")
    took_effect = {
        "SHIM_BLINDING": blinded > 0 if blinding == "on" else private > 0 and blinded == 0,
        "SHIM_INVERSE": counts["inverse.calls"] > 0,
        "SHIM_MODEXP": counts["modexp.calls"] > 0,
        "SHIM_FAST": counts["inverse.calls"] > 0,  # it may have no exponentiation for this CPU
    }
    return [
        f"the counts do not show {name}={value} at work"
        for name, value in outcome.switches.items()
        if not took_effect.get(name, True)
    ] + [
        f"the shim serves {job} exponentiations, yet {JOB_COUNTERS[job]} is 0"
        for job in outcome.jobs
        if not counts[JOB_COUNTERS[job]]
    ]
