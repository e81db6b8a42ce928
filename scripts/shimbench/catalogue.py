"""All that can be run and reported: the studies, and the gate's own study and checks."""

from pathlib import Path

from shimbench import studies
from shimbench.gate import builds, check_file
from shimbench.measure.study import Study
from shimbench.report.reports import Report


def names() -> list[str]:
    return sorted([*studies.names(), builds.NAME])


def find(name: str) -> Study:
    return builds.STUDY if name == builds.NAME else studies.find(name)


def load(path: Path) -> Report:
    """A run, a check, or a run with the check that made it."""
    run, check = check_file.load_with_run(path)
    if check and not (run and run.rounds):
        return Report(path, check.as_run(), check.as_summary())
    assert run
    report = builds.report(path, run)
    if check:
        check.add_to(report.summary, run)
    return report
