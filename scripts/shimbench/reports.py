"""A stored run with its summary: what renderers and figures are made from."""

from dataclasses import dataclass
from pathlib import Path

from shimbench import children, store, study, wording
from shimbench.errors import InputError
from shimbench.importer import stored
from shimbench.model import IMPORTED, Run
from shimbench.summary import Summary

PARTIAL = "partial reach (--allow-partial)"


@dataclass(frozen=True)
class Report:
    directory: Path
    run: Run
    summary: Summary

    @property
    def name(self) -> str:
        return self.directory.resolve().name

    @property
    def command(self) -> str:
        return children.quote(self.run.command)

    @property
    def notes(self) -> list[str]:
        """The summary's, and how to read its intervals if it has any."""
        has_intervals = any(estimate.interval.bounds for estimate in self.summary.estimates)
        return self.summary.notes + ["Brackets and ± are 95% confidence intervals."] * has_intervals

    @property
    def context(self) -> list[str]:
        """What a reader needs beside any number: the footer of every table and figure."""
        run = self.run
        versions = [run.openssl.version, *(c.openssl.version for c in run.configs.values())]
        if run.study == IMPORTED:
            named = list(dict.fromkeys(versions))
            listed = ", ".join(named) if len(named) < 6 else wording.count(len(named), "version")
            return [run.machine.cpu, listed, "imported single samples, no intervals"]
        return [
            run.machine.cpu,
            ", ".join(dict.fromkeys(versions)),
            wording.count(run.rounds, "round") + ("" if run.finished else ", unfinished"),
            *([PARTIAL] if run.partial else []),
        ]


def load(path: Path) -> Report:
    run = store.load(path)
    if not run.rounds:
        raise InputError(f"{path}: no round was finished, so there is nothing to report")
    try:
        summary = summarise(run)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except KeyError as error:
        raise InputError(f"{path}: damaged: the {run.study} study needs {error}") from None
    except (TypeError, ValueError, IndexError, AttributeError) as error:  # "settings" is open
        raise InputError(f"{path}: damaged: its settings do not fit its study: {error}") from error
    return Report(path if path.is_dir() else path.parent, run, summary)


def summarise(run: Run) -> Summary:
    """The study's summary, with what is said of every run."""
    if run.study == IMPORTED:
        return stored.summarise(run)
    summary = study.find(run.study).summarise(run)
    if run.partial:
        summary.warnings.append(f"Measured with {PARTIAL}: some calls missed the shim.")
    if not run.finished:
        summary.warnings.append(f"Unfinished: {run.rounds} of {run.planned_rounds} rounds.")
    ratios = [estimate for estimate in summary.estimates if estimate.baseline]
    if flagged := sum(estimate.interval.outliers > 0 for estimate in ratios):
        summary.notes.append(
            f"{flagged} of {len(ratios)} comparisons have outlying rounds, which were kept."
        )
    summary.notes += run.notes
    return summary
