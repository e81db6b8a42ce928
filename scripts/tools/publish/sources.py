"""A checkout's results, and the figures that its docs have asked for."""

import functools
import os
from pathlib import Path

from shimbench.errors import InputError
from shimbench.present import markdown
from shimbench.report import draw, reference, reports
from shimbench.report.reports import Report

NEWEST = "results/newest/"
"""Stands for the most recently measured machine that has the rest of the path."""


class Sources:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.page = root / "README.md"
        """The one being filled."""
        self.missing: set[str] = set()
        """What the docs ask for and no run has."""
        self.figures: dict[Path, draw.Frame] = {}
        self._reports: dict[Path, Report] = {}

    @functools.cached_property
    def machines(self) -> list[Path]:
        return reference.machines(self.root / "results")

    def find(self, source: str) -> Path | None:
        paths = [self.root / source]
        if source.startswith(NEWEST):
            machines = reference.latest_measured(self.root / "results")
            paths = [machine / source.removeprefix(NEWEST) for machine in machines]
        return next((path for path in paths if path.exists()), None)

    def report(self, directory: Path) -> Report:
        if directory not in self._reports:
            self._reports[directory] = reports.load(directory)
        return self._reports[directory]

    def show(self, name: str, frame: draw.Frame, description: str) -> str:
        """Has plots/NAME.png drawn, and gives its link."""
        path = self.root / "plots" / f"{name}.png"
        if self.figures.setdefault(path, frame) != frame:
            raise InputError(f"two figures would be plots/{path.name}")
        return markdown.image(description, os.path.relpath(path, self.page.parent))
