"""What the studies of exponentiation share: sides, proofs and the choice of kernel."""

import dataclasses
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from shimbench.data.config_names import FAST, STOCK
from shimbench.data.model import Json, Run
from shimbench.errors import MeasurementError
from shimbench.measure import key_files
from shimbench.measure.session import Session
from shimbench.measure.turns import Turns
from shimbench.present import cells, wording
from shimbench.present.cells import Cell
from shimbench.present.figures.bars import Bar, Bars
from shimbench.present.summary import Table
from shimbench.stats import Interval
from shimbench.system import children
from shimbench.system.configs import Config, Target

ALONE = "modexp-"
"""Starts the name of a configuration that has the exponentiation and no other accelerator."""
NEVER_SLOWER = 0.98
SPEED_AXIS = "Speed ÷ {}"

Ratio = Callable[[str, str, str], Interval]
"""Of speed: (configuration, baseline, case)."""


def alone(target: Target, mode: str) -> Config:
    """Blinded, and nothing else of the shim's."""
    switches = {"SHIM_BLINDING": "on", "SHIM_ADDSUB": "off", "SHIM_MODEXP": mode}
    return target.shimmed(f"{ALONE}{mode}", f"shim's modexp, {mode}", **switches)


def fast(target: Target) -> Config:
    return target.fast().variant(FAST, "SHIM_FAST")


def forced(run: Run) -> list[str]:
    """The configurations that name their exponentiation kernel."""
    modes = {name: config.env.get("SHIM_MODEXP", "off") for name, config in run.configs.items()}
    return [name for name, mode in modes.items() if mode not in ("off", "auto")]


def stage_dsa_key(session: Session, bits: int) -> None:
    """With a q of 160 bits, like the key in `openssl speed dsa`."""
    openssl, parameters = session.configs[0].openssl, session.scratch / "dsa-parameters.pem"
    options = [f"-pkeyopt={o}" for o in ("type:fips186_2", f"pbits:{bits}", "qbits:160")]
    for arguments in (
        ["-genparam", "-algorithm=DSA", *options, f"-out={parameters}"],
        [f"-paramfile={parameters}", f"-out={session.scratch / f'dsa{bits}.pem'}"],
    ):
        command = [str(openssl.program), "genpkey", *arguments]
        children.run(command, openssl.environment(), timeout=300)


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
    for config in key_files.probe_configs(session):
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


def proofs(run: Run, works: Mapping[str, Work]) -> tuple[Table, list[str]]:
    """What `prove` saw, and a note for each side that left a case to libcrypto."""
    columns: dict[str, list[Cell]] = {}
    notes = []
    for name in (name for name, config in run.configs.items() if _is_on(config.env)):
        reports = [proof.report or {} for proof in run.proofs if proof.config == name]
        left, column = [], columns.setdefault(run.label(name), [])
        for (case, work), report in zip(works.items(), reports, strict=True):
            if (served := work.served(report)) >= work.least:
                column.append(f"{report['modexp'].get('kernel', 'kernel')} ({served:,})")
            else:
                column.append("libcrypto")
                left.append(case)
        if left:
            cases = "every case" if len(left) == len(works) else ", ".join(left)
            notes.append(f'"{run.label(name)}" left the exponentiation to libcrypto in {cases}.')
    rows = [list(row) for row in zip(works, *columns.values(), strict=True)]
    title = "Who exponentiated in an untimed turn (calls counted by the shim)"
    return Table(title, ["", *columns], rows), notes


def choice_table(run: Run, auto: str, cases: Sequence[str], ratio: Ratio) -> Table:
    """`auto` against the best of what it could have chosen, allowing for the picking."""
    choices = [STOCK, *forced(run)]
    rows = []
    for case in cases:
        against = {choice: ratio(auto, choice, case) for choice in choices}
        best, found = weakest(against)
        rows.append([case, run.label(best), cells.change(found)])
    return Table("Does auto choose the fastest code?", ["", "fastest", "auto against it"], rows)


def weakest(ratios: Mapping[str, Interval]) -> tuple[str, Interval]:
    """The lowest of several ratios. Its interval holds the true lowest, whichever that is."""
    case = min(ratios, key=lambda case: ratios[case].value)
    together = [ratio.among(len(ratios)).bounds for ratio in ratios.values()]
    known = [bounds for bounds in together if bounds]
    if len(known) < len(together):
        return case, dataclasses.replace(ratios[case], bounds=None)
    lows, highs = zip(*known, strict=True)
    return case, dataclasses.replace(ratios[case], bounds=(min(lows), min(highs)))


def never_slower(subject: str, ratios: Mapping[str, Interval]) -> str:
    short = [case for case, r in ratios.items() if not r.bounds or r.bounds[0] < NEVER_SLOWER]
    return (
        f"In {len(ratios) - len(short)} of {wording.count(len(ratios), 'case')} {subject} is never "
        f"slower: the interval's lower end is at least {NEVER_SLOWER}×."
        + (f" The others: {', '.join(short)}." if 0 < len(short) < len(ratios) else "")
    )


def bars(
    title: str,
    cases: Mapping[str, tuple[Interval, Sequence[tuple[str, str, Interval]]]],
    baseline: str = "stock",
) -> Bars:
    """Each case has stock against stock, and a (configuration, label, ratio) for each side."""
    found = [
        Bar(config, case, ratio, f"{ratio.value:.2f}×", noise.furthest)
        for case, (noise, sides) in cases.items()
        for config, _, ratio in sides
    ]
    legend = {config: label for _, sides in cases.values() for config, label, _ in sides}
    axis = SPEED_AXIS.format(baseline)
    return Bars(title, {"": found}, axis, origin=1, legend=legend if len(legend) > 1 else {})
