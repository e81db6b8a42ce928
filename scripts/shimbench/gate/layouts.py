"""The ratios of many runs, without a whole summary of each.

A study's summary says which contrasts are its ratios, but also works out levels, tables and
figures. So only the first run of each layout is summarised, and the others repeat its contrasts.
"""

import contextlib
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

from shimbench.data.model import Key, Run
from shimbench.errors import InputError
from shimbench.gate import builds, ratios
from shimbench.gate.ratios import Series
from shimbench.stats.contrasts import Logs
from shimbench.stats.intervals import Contrast


class Ratios(NamedTuple):
    series: dict[Key, Series]
    key_cases: Sequence[str]


class Recipe(NamedTuple):
    first: Ratios
    contrasts: dict[Key, Contrast]

    def on(self, run: Run) -> Ratios | None:
        logs = Logs(run)
        with contextlib.suppress(InputError, KeyError):  # a summary does the rest, or says why not
            series = {
                key: Series(label, case, logs.of(self.contrasts[key]))
                for key, (label, case, _) in self.first.series.items()
            }
            return Ratios(series, self.first.key_cases)
        return None


class Reader:
    def __init__(self) -> None:
        self._recipes: dict[Hashable, Recipe | None] = {}
        """By layout. None where the study has ratios that are no plain contrasts."""

    def read(self, directory: Path, run: Run) -> Ratios:
        layout = _layout(run)
        if (recipe := self._recipes.get(layout)) and (found := recipe.on(run)):
            return found
        summary = builds.report(directory, run).summary
        found = Ratios(ratios.against_stock(run, summary), summary.key_cases)
        if layout not in self._recipes:
            used = ratios.estimates(run, summary).items()
            recipe = Recipe(found, {k: e.interval.contrast for k, e in used if e.interval.contrast})
            self._recipes[layout] = recipe if recipe.on(run) == found else None
        return found


def _layout(run: Run) -> Hashable:
    configs = [(name, c.label, bool(c.shim), c.env) for name, c in run.configs.items()]
    series = "\0".join(map("\0".join, run.samples))
    return run.study, repr([run.settings, configs, run.metrics]), series
