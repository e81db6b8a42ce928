"""Reads what one run of the suite did, and judges it against the run on stock."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from upstream.common import StepError

# The programs that must run our kernels, by the recipe that starts each.
REQUIRED_PROGRAMS = {"test_bn": "bntest", "test_exp": "exptest", "test_evp": "evp_test"}
COUNTERS = (
    "addsub.calls",
    "addsub.word_calls",
    "blinding.private_ops",
    "blinding.blinded_ops",
    "inverse.calls",
    "modexp.calls",
)
RECIPE = r"\d\d-(test\S*?)\.t"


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
    reached: list[str]  # those whose word loops ran our kernels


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
    counts: Counter[str] = Counter()
    for own in by_program.values():
        counts.update(own)
    return Outcome(
        commit=commit,
        switches=switches,
        tests=int(totals[-1][1]),
        passed=len(ran - skipped - set(failed)),
        skipped=sorted(skipped),
        failed=failed,
        counts=dict(counts),
        programs=len(by_program),
        reached=[name for name, own in by_program.items() if own["addsub.word_calls"]],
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


def _read_reports(path: Path) -> Counter[str]:
    """One program's counters, summed over its processes."""
    counts: Counter[str] = Counter()
    for line in path.read_text().splitlines():
        try:
            report = json.loads(line)
        except json.JSONDecodeError as error:
            raise StepError(f"{path} holds a line that is not JSON: {line[:80]!r}") from error
        for counter in COUNTERS:
            section, name = counter.split(".")
            if (value := report.get(section, {}).get(name)) is not None:
                counts[counter] += value
    return counts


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
        found += _idle_switches(outcome.switches, Counter(outcome.counts))
    return found


def _idle_switches(switches: dict[str, str], counts: Counter[str]) -> list[str]:
    private, blinded = counts["blinding.private_ops"], counts["blinding.blinded_ops"]
    took_effect = {
        ("SHIM_BLINDING", "on"): blinded > 0,
        ("SHIM_BLINDING", "off"): private > 0 and blinded == 0,
        ("SHIM_INVERSE", "on"): counts["inverse.calls"] > 0,
        ("SHIM_MODEXP", "avx512"): counts["modexp.calls"] > 0,
    }
    return [
        f"the counts do not show {name}={value} at work"
        for name, value in switches.items()
        if not took_effect.get((name, value), True)
    ]
