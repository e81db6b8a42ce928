"""What the studies of exponentiation share: sides, proofs and the choice of kernel."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from shimbench.data.config_names import STOCK
from shimbench.data.model import Json, Run
from shimbench.errors import MeasurementError
from shimbench.measure.session import Session
from shimbench.measure.turns import Turns
from shimbench.present import cells
from shimbench.present.speeds import Speeds
from shimbench.present.summary import Summary, Table
from shimbench.stats import weakest
from shimbench.system.configs import Config, Target

ALONE = "modexp-"
"""Starts the name of a configuration that has the exponentiation and no other accelerator."""


def alone(target: Target, mode: str) -> Config:
    """Blinded, and nothing else of the shim's."""
    switches = {"SHIM_BLINDING": "on", "SHIM_ADDSUB": "off", "SHIM_MODEXP": mode}
    return target.shimmed(f"{ALONE}{mode}", f"shim's modexp, {mode}", **switches)


def forced(run: Run) -> list[str]:
    """The configurations that name their exponentiation kernel."""
    modes = {name: config.env.get("SHIM_MODEXP", "off") for name, config in run.configs.items()}
    return [name for name, mode in modes.items() if mode not in ("off", "auto")]


@dataclass(frozen=True)
class Work:
    """The exponentiations that a case's proof makes. Its set-up and checks make fewer."""

    job: str
    """As the shim's report names it."""
    modulus_bits: int
    least: int
    exercised: Collection[str] = ()
    """The other switches that it meets."""

    def served(self, report: Json) -> int:
        counts = report.get("modexp", {})
        pairs = 2 * counts.get("calls", 0) if self.job == "pair" else 0
        return int(pairs + counts.get(f"{self.job.replace('pair', 'single')}_calls", 0))

    def went_astray(self, report: Json) -> bool:
        """Whether the kernel claims such work, yet the shim neither served nor declined it."""
        counts = report.get("modexp", {})
        ranges = counts.get("serves", {}).get(self.job, [])
        claimed = any(low <= self.modulus_bits <= high for low, high in ranges)
        declined: int = sum(counts.get("declined", {}).values())
        return claimed and self.served(report) + 2 * declined < self.least


def prove(session: Session, probe: Turns, works: Mapping[str, Work]) -> None:
    """One child for each case, in order, where the exponentiation is on, and else for the first."""
    for config in session.configs:
        for case, work in list(works.items())[: None if _is_on(config.env) else 1]:
            dataclasses.replace(probe, cases=[case]).prove(session, work.exercised, [config])
            report = session.run.proofs[-1].report
            if report and work.went_astray(report):
                raise MeasurementError(
                    f"a switch did not take effect in '{config.label}': the kernel serves the size "
                    f"of {case}, yet it made {work.served(report)} of {work.least} exponentiations"
                )


def _is_on(env: Mapping[str, str]) -> bool:
    return env.get("SHIM_MODEXP", env.get("SHIM_FAST", "off")) != "off"


def add_proofs(summary: Summary, run: Run, works: Mapping[str, Work]) -> None:
    """A table of what `prove` saw, and a note for each side that left a case to libcrypto."""
    columns: dict[str, list[str]] = {}
    for name, config in run.configs.items():
        if _is_on(config.env) and len(reports := run.reports(name)) == len(works):
            column = columns[config.label] = [
                f"{report['modexp']['kernel']} ({served:,})"
                if (served := work.served(report)) >= work.least
                else "libcrypto"
                for work, report in zip(works.values(), reports, strict=True)
            ]
            if left := [
                case for case, who in zip(works, column, strict=True) if who == "libcrypto"
            ]:
                cases = "every case" if len(left) == len(works) else ", ".join(left)
                summary.notes.append(
                    f'"{config.label}" left the exponentiation to libcrypto in {cases}.'
                )
    if columns:
        title = "Who exponentiated in an untimed turn (calls counted by the shim)"
        summary.tables.append(
            Table(title, ["", *columns], [*zip(works, *columns.values(), strict=True)])
        )


def choice_table(speeds: Speeds, auto: str, cases: Sequence[str]) -> Table:
    """`auto` against the best of what it could have chosen, allowing for the picking."""
    rows, choices = [], [STOCK, *forced(speeds.run)]
    for case in cases:
        best, found = weakest({choice: speeds.ratio(auto, case, choice) for choice in choices})
        rows.append([case, speeds.run.label(best), cells.change(found)])
    return Table("Does auto choose the fastest code?", ["", "fastest", "auto against it"], rows)
