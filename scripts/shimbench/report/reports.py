"""A stored run with its summary: what renderers and figures are made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from shimbench import studies
from shimbench.data import cpu_mask, store
from shimbench.data.model import IMPORTED, Run
from shimbench.errors import InputError
from shimbench.importer import summary as imported
from shimbench.measure import rivals
from shimbench.measure.study import Study
from shimbench.present import wording
from shimbench.present.summary import Estimate, Summary
from shimbench.report import reference
from shimbench.system import assets, children, speed_cases

PARTIAL = "partial reach (--allow-partial)"
NO_LOOPS = "LTO build: word loops not reached"


@dataclass(frozen=True)
class Report:
    directory: Path
    run: Run
    summary: Summary

    @property
    def name(self) -> str:
        return self.directory.resolve().name

    @property
    def machine(self) -> str:
        """A reference machine's short name, or else the CPU's."""
        folder = self.directory.resolve().parent
        return (
            reference.name(folder)
            if folder.parent == assets.reference_runs()
            else self.run.machine.name
        )

    @property
    def flags(self) -> list[str]:
        """What the context says after the CPU, the versions and the rounds."""
        return self.context[3:]

    @property
    def provenance(self) -> str:
        """The context and the commit, on one line."""
        commit = [f"libshim {self.run.commit}"] * bool(self.run.commit)
        return " · ".join([*self.context, *commit])

    def row_name(self, estimate: Estimate) -> str:
        effect = estimate.label and f"effect: {estimate.label}"
        return effect or wording.against(self.run, estimate.subject, estimate.baseline)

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
            return [run.machine.name, listed, "imported single samples, no intervals"]
        return [
            run.machine.name,
            ", ".join(dict.fromkeys(versions)),
            wording.count(run.rounds, "round") + ("" if run.finished else ", unfinished"),
            *_caveats(run),
        ]


def load(path: Path) -> Report:
    return of_run(path, store.load(path))


def of_run(path: Path, run: Run, study: Study | None = None) -> Report:
    """For a run that has been read from `path` already."""
    if not run.rounds:
        raise InputError(f"{path}: no round was finished, so there is nothing to report")
    try:
        summary = summarise(run, study)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except KeyError as error:
        raise InputError(f"{path}: damaged: the {run.study} study needs {error}") from None
    except (TypeError, ValueError, IndexError, AttributeError) as error:  # "settings" is open
        raise InputError(f"{path}: damaged: its settings do not fit its study: {error}") from error
    return Report(path if path.is_dir() else path.parent, run, summary)


def with_reference(reports: Sequence[Report]) -> list[Report]:
    """Adds the reference runs of the same studies, the newest machine's first."""
    names = dict.fromkeys(report.run.study for report in reports)
    machines = reference.machines(assets.reference_runs())
    found = [path for study in names for m in machines for path in reference.runs(m, study)]
    if not found:
        known = ", ".join(sorted({p.parent.name for m in machines for p in m.glob("*/run.json")}))
        raise InputError(f"no reference run is of {', '.join(names)}: there are {known}")
    given = {report.directory.resolve() for report in reports}
    kinds = {_kind(report) for report in reports}
    added = (load(path) for path in found if path not in given)
    return [*reports, *(report for report in added if _kind(report) in kinds)]


def _kind(report: Report) -> tuple[str, bool]:
    """Runs of `speed` with and without --algorithms share hardly a row."""
    return report.run.study, bool(speed_cases.stored(report.run.settings))


def reaches(reports: Sequence[Report]) -> list[str]:
    """The shim's reach in each run, in the configurations that all runs of its study have."""

    def reach(run: Run) -> str:
        others = [report.run for report in reports if report.run.study == run.study]
        proofs = [p for p in run.proofs if all(p.config in other.configs for other in others)]
        return replace(run, proofs=proofs).reach

    return [reach(report.run) for report in reports]


def distinct_names(reports: Sequence[Report]) -> list[str]:
    """Each run's name, after its parent directory's or before a number where that is needed."""
    own = [report.name for report in reports]
    names = [
        f"{report.directory.resolve().parent.name}-" * (own.count(report.name) > 1) + report.name
        for report in reports
    ]
    return [name + f"-{n}" * (names.count(name) > 1) for n, name in enumerate(names, 1)]


def summarise(run: Run, study: Study | None = None) -> Summary:
    """The study's summary, with what is said of every run."""
    if run.study == IMPORTED:
        return imported.summarise(run)
    summary = (study or studies.find(run.study)).summarise(run)
    summary.warnings += _caveats(run).values()
    if not run.finished:
        summary.warnings.append(f"Unfinished: {run.rounds} of {run.planned_rounds} rounds.")
    ratios = [estimate for estimate in summary.estimates if estimate.baseline]
    if flagged := sum(estimate.interval.outliers > 0 for estimate in ratios):
        summary.notes.append(
            f"{flagged} of {len(ratios)} comparisons have outlying rounds, which were kept."
        )
    if any(e.interval.bounds is None and e.interval.rounds > 1 for e in summary.estimates):
        summary.notes.append("Numbers without an interval had too few rounds for one.")
    if doubtful := sum(e.interval.excludes(1) and not e.interval.decided for e in ratios):
        summary.notes.append(
            f'"Faster" and "slower" allow for the number of comparisons. {doubtful} more would '
            "pass for a difference if they stood alone."
        )
    summary.headline += " The machine was busy: distrust this." * bool(rivals.share(run))
    summary.notes += run.notes
    return summary


def _caveats(run: Run) -> dict[str, str]:
    """Each in a few words for the context, and in full as a warning."""
    found = {}
    if mask := cpu_mask.label(run):
        found[mask] = (
            f"Measured with {mask}, so at best it stands in for a CPU that lacks what is hidden. "
            "Kernels that are forced by name, and Intel's libraries, ignore that variable."
        )
    if run.partial:
        found[PARTIAL] = f"Measured with {PARTIAL}: some calls missed the shim."
    if run.loops_inlined:
        found[NO_LOOPS] = (
            f"{NO_LOOPS}. Link-time optimisation inlined bn_add_words and bn_sub_words, so the "
            "add/sub kernels serve BN_add, BN_sub, BN_uadd and BN_usub, but not BN_mul or BN_div."
        )
    if share := rivals.share(run):
        found["busy machine"] = (
            f"Other processes took {share:.0%} of the CPU time that this study times by the wall "
            "clock. That can shift its results far beyond their intervals: repeat it when idle."
        )
    return found
