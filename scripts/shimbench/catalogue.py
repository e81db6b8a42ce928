"""Every study that can be run and reported: those under studies/, and the gate's own."""

from shimbench import studies
from shimbench.gate import builds
from shimbench.measure.study import Study


def names() -> list[str]:
    return sorted([*studies.names(), builds.NAME])


def find(name: str) -> Study:
    return builds.STUDY if name == builds.NAME else studies.find(name)
