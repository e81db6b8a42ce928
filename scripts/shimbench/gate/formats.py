"""An outcome as terminal text, Markdown, JSON and JUnit XML. Labels stay text in each."""

import json
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

from shimbench import store
from shimbench.gate.outcome import Outcome
from shimbench.render import markdown as md
from shimbench.wording import printable


def terminal(outcome: Outcome) -> str:
    rows = [list(map(printable, row)) for row in [outcome.table.columns, *outcome.table.rows]]
    first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
    table = [f"{name:{first}}  {change:>{second}}  {verdict}" for name, change, verdict in rows]
    above = [printable(" · ".join(outcome.context)), "", *table, ""] if outcome.findings else []
    below = map(printable, [*outcome.headline.splitlines(), *outcome.remarks])
    return "\n".join([*above, *below, ""])


def markdown(outcome: Outcome) -> str:
    blocks = [
        f"## shimbench check: {outcome.verdict}",
        md.paragraph(outcome.headline),
        md.table(outcome.table) if outcome.findings else "",
        *map(md.paragraph, [*outcome.remarks, " · ".join(outcome.context)]),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def json_(outcome: Outcome) -> str:
    document = {
        "schema": 1,
        "verdict": outcome.verdict,
        "exit_code": outcome.status,
        "headline": outcome.headline,
        "failure": outcome.failure,
        "threshold_percent": outcome.rule.threshold,
        "looks": list(outcome.rule.looks),
        "confidence_each": outcome.rule.confidence(len(outcome.findings)),
        "comparisons": [
            {
                "config": finding.comparison.config,
                "label": finding.comparison.label,
                "case": finding.comparison.case,
                "ratio": finding.ratio.value,
                "interval": finding.ratio.bounds,
                "rounds": finding.ratio.rounds,
                "verdict": finding.verdict,
            }
            for finding in outcome.findings
        ],
        "context": list(outcome.context),
        "notes": list(outcome.notes),
    }
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def junit(outcome: Outcome) -> str:
    """One test for the proofs and one for each comparison. An inconclusive one is skipped."""
    proofs = [
        "switches and measurement",
        outcome.failure or "completed",
        "fail" if outcome.failure else "pass",
    ]
    tests = [list(map(printable, row)) for row in [proofs, *outcome.table.rows]]
    verdicts = [verdict for _, _, verdict in tests]
    counts = {
        "tests": str(len(tests)),
        "failures": str(verdicts.count("fail")),
        "errors": "0",
        "skipped": str(verdicts.count("inconclusive")),
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="shimbench check")
    for name, detail, verdict in tests:
        test = ElementTree.SubElement(suite, "testcase", classname="shimbench.check", name=name)
        if tag := {"fail": "failure", "inconclusive": "skipped"}.get(verdict):
            ElementTree.SubElement(test, tag, message=f"{verdict}: {detail}")
        ElementTree.SubElement(test, "system-out").text = detail
    ElementTree.SubElement(suite, "system-out").text = terminal(outcome)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


FORMATS: dict[str, Callable[[Outcome], str]] = {
    "terminal": terminal,
    "markdown": markdown,
    "json": json_,
    "junit": junit,
}


def save(outcome: Outcome, directory: Path) -> None:
    for suffix, render in (("md", markdown), ("json", json_), ("xml", junit)):
        store.write_atomically(directory / f"check.{suffix}", render(outcome))
