"""An outcome as terminal text, Markdown, JSON and JUnit XML. Labels stay text in each."""

from pathlib import Path
from xml.etree import ElementTree

from shimbench.data import store
from shimbench.gate import check_file
from shimbench.gate.check_file import Record
from shimbench.gate.outcome import Outcome
from shimbench.present import markdown as md
from shimbench.present.terminal import Block, page
from shimbench.present.wording import change, printable


def terminal(outcome: Outcome) -> str:
    above: list[Block] = (
        [" · ".join(outcome.context), "", outcome.table] if outcome.findings else []
    )
    return page([*above, *outcome.headline.splitlines(), *outcome.remarks])


def markdown(outcome: Outcome) -> str:
    blocks = [
        f"## shimbench check: {outcome.verdict}",
        md.paragraph(outcome.headline),
        md.table(outcome.table) if outcome.findings else "",
        *map(md.paragraph, [*outcome.remarks, " · ".join(outcome.context)]),
    ]
    return md.page(blocks)


def junit(outcome: Outcome) -> str:
    """One test for the proofs and one for each comparison. An inconclusive one is skipped.

    Valid by junit-10.xsd, the schema of Jenkins's xUnit plugin.
    """
    proofs = [
        "switches and measurement",
        outcome.failure or "completed",
        "fail" if outcome.failure else "pass",
    ]
    compared = ([f.comparison.name, change(f.ratio), f.verdict] for f in outcome.findings)
    tests = [list(map(printable, row)) for row in [proofs, *compared]]
    verdicts = [verdict for _, _, verdict in tests]
    counts = {"tests": str(len(tests)), "failures": str(verdicts.count("fail")), "errors": "0"}
    skipped = str(verdicts.count("inconclusive"))
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(
        root, "testsuite", counts, name="shimbench check", skipped=skipped
    )
    for name, detail, verdict in tests:
        test = ElementTree.SubElement(suite, "testcase", classname="shimbench.check", name=name)
        if tag := {"fail": "failure", "inconclusive": "skipped"}.get(verdict):
            ElementTree.SubElement(test, tag, message=f"{verdict}: {detail}")
        ElementTree.SubElement(test, "system-out").text = detail
    said = [" · ".join(outcome.context), outcome.headline, *outcome.remarks]
    ElementTree.SubElement(suite, "system-out").text = "\n".join(map(printable, said))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


FORMATS = ("terminal", "markdown", "json", "junit")


def render(name: str, check: Record) -> str:
    if name == "json":
        return check_file.dumps(check)
    return {"terminal": terminal, "markdown": markdown, "junit": junit}[name](check.outcome)


def save(check: Record, directory: Path) -> None:
    for suffix, name in (("md", "markdown"), ("json", "json"), ("xml", "junit")):
        store.write_atomically(directory / f"check.{suffix}", render(name, check))
