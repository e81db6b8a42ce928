"""Whether a kernel's time depends on its secrets: a fixed-against-random test, after dudect."""

import argparse
import statistics
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from shimbench.data.model import MAIN_BITS, Key, Metric, Run, Sample
from shimbench.errors import InputError
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study, sizes
from shimbench.measure.turns import Turns
from shimbench.present import cells
from shimbench.present.cells import Number
from shimbench.present.figures import scales
from shimbench.present.figures.rows import Mark, Rows
from shimbench.present.summary import Estimate, Summary, Table
from shimbench.stats import Interval, welch
from shimbench.stats.welch import THRESHOLD, Moments
from shimbench.studies.leakage import wrappers
from shimbench.system import assets, children
from shimbench.system.configs import Target

CONFIG = "kernels"
CROPS = ("all", "fastest_99_percent", "fastest_90_percent", "fastest_50_percent")
"""The metrics, in the order of the probe's reply."""
DIFFERENCE_CROP = "fastest_90_percent"
OPERATIONS = {
    "gcd": "GCD",
    "modexp": "exponentiation",
    "single": "one exponentiation",
    "public": "public exponent",
    "double": "product of two powers",
    "product": "lone product",
}
"""Labels, for the operations whose name is not one."""
CONTROLS = {
    ("null", "scalar"): "null control: random against random",
    ("leaky", "branch"): "leaky control: one branch on a carry",
    ("leaky", "stock"): "leaky control: stock BN_mod_inverse",
    ("clock", "avx512"): "the CPU alone: a fixed number of cycles",
    ("clock", "avx2"): "the CPU alone, on 256 bits",
}
NAMED_SIGNALS = 3


@dataclass(frozen=True)
class Finding:
    config: str
    case: str
    operation: str
    kernel: str
    label: str
    timings: int
    t_values: list[float]
    difference: Interval | None
    nanoseconds: float
    """A call's mean time, on random secrets."""

    @property
    def control(self) -> str | None:
        return self.operation if self.operation in ("null", "leaky") else None

    @property
    def kind(self) -> str:
        return self.operation if (self.control or self.operation == "clock") else self.kernel

    @property
    def signal(self) -> bool:
        return max(self.t_values) > THRESHOLD


class Leakage(Study):
    question = "Does a kernel's running time depend on its secret operands?"

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        if args.shim:
            raise InputError(
                "--shim: the leakage probe has the kernels linked in; to time another build, "
                "run `make probes` there and set SHIMBENCH_PROBES"
            )
        listed = children.run([assets.probe("leakage"), "--list"], children.base_environment())
        settings = {
            "bits": sizes(args.bits, [MAIN_BITS], (2048, 3072, 4096)),
            "seconds": args.seconds or 0.2,
            "subjects": [line.split() for line in listed.stdout.splitlines()],
        }
        metrics = dict.fromkeys(CROPS, Metric("count, mean ns and variance: fixed, then random"))
        configs = [target.plain(CONFIG, "the shim's kernels"), target.defaults()]
        return Plan(configs, metrics, settings, rounds=20, time_limit=180)

    def prove(self, session: Session) -> None:
        """The probe calls the kernels by name, so only the wrappers need a proof."""
        Turns("leakage", [wrappers.CONTROL]).prove(session, exercised={"addsub"})

    def measure(self, session: Session, round_: Round) -> Iterator[Sample]:
        seconds = session.settings["seconds"]
        turns = Turns("leakage", [], timeout=60 + 2 * seconds)
        width = len(Moments._fields)
        with turns.workers(session, round_, session.configs) as workers:
            by_name = {config.name: worker for config, worker in workers}
            for config, case, *_ in round_.shuffled(_subjects(session.settings)):
                reply = by_name[config].turn(case, seconds / 20, seconds)
                if isinstance(reply, str):
                    session.note(f"Skipped {case}: {reply}.")
                    continue
                for i, crop in enumerate(CROPS):
                    yield Sample(config, case, crop, reply[width * i : width * (i + 1)])

    def summarise(self, run: Run) -> Summary:
        findings = list(_findings(run))
        title, headline = _headline(findings)
        rows = [
            [
                f.label,
                cells.plain(f.timings),
                cells.plain(f.nanoseconds, ",.0f"),
                Number(f.difference, _nanoseconds),
                cells.plain(max(f.t_values), ",.1f"),
                "signal" if f.signal else "no signal",
            ]
            for f in findings
        ]
        marks = [
            Mark(
                f.label,
                Interval(max(f.t_values), None, 1),
                f.kind,
                (0, THRESHOLD),
                others=f.t_values,
            )
            for f in findings
        ]
        key = (
            "Marks: the largest |t| over the crops. Small dots: the other crops. "
            "Grey band: no signal, which is no proof of constant time."
        )
        axis, scale = (
            "Welch's |t|, fixed against random secrets",
            scales.Scale(origin=0, linear_to=THRESHOLD),
        )
        columns = ["", "timings", "a call, ns", "fixed − random, ns", "largest |t|", ""]
        return Summary(
            headline,
            method="Single calls were timed with the time-stamp counter, each on a fixed or a "
            "random secret by a coin toss. Each round gave Welch's t over all timings and over "
            "the fastest 99%, 90% and 50%; the rounds' values were summed by Stouffer's method. "
            "The difference is that of the fastest 90%, with Student's t interval over rounds.",
            tables=[Table("Fixed against random secrets", columns, rows)],
            estimates=[
                Estimate(f.config, f.case, DIFFERENCE_CROP, f.difference, "ns")
                for f in findings
                if f.difference
            ],
            warnings=[
                f"The {f.label} gave {'a' if f.signal else 'no'} signal: distrust this run."
                for f in _failed_controls(findings)
            ],
            notes=[
                f"A signal is |t| above {THRESHOLD}. No signal means that this test found no "
                "difference on this CPU, for this fixed secret; it does not prove constant time."
            ],
            figures={"": Rows(title, {"": marks}, axis, scale=scale, caption=key)},
        )


def _subjects(settings: Mapping[str, Any]) -> Iterator[wrappers.Subject]:
    labels = {
        (operation, kernel): f"{OPERATIONS.get(operation, operation)}, {kernel}"
        for operation, kernel in settings["subjects"]
    }
    for bits in settings["bits"]:
        for (operation, kernel), label in (labels | CONTROLS).items():
            sized = f"{label}, {bits} bits" if len(settings["bits"]) > 1 else label
            yield wrappers.Subject(CONFIG, f"{operation} {kernel} {bits}", operation, kernel, sized)
    yield from wrappers.subjects(CONFIG)


def _findings(run: Run) -> Iterator[Finding]:
    for subject in _subjects(run.settings):
        config, case, *_ = subject
        if not run.has(config, case, CROPS[0]):
            continue
        rounds = {
            crop: [Moments(*values) for values in run.samples[Key(config, case, crop)].values()]
            for crop in CROPS
        }
        yield Finding(
            *subject,
            round(sum(m.fixed_count + m.random_count for m in rounds[CROPS[0]])),
            [abs(welch.combined_t(rounds[crop])) for crop in CROPS],
            welch.difference(rounds[DIFFERENCE_CROP]),
            statistics.fmean(m.random_mean for m in rounds[DIFFERENCE_CROP]),
        )


def _failed_controls(findings: list[Finding]) -> list[Finding]:
    return [f for f in findings if f.control and f.signal != (f.control == "leaky")]


def _headline(findings: list[Finding]) -> tuple[str, str]:
    """In short, and in full."""
    kernels = [f for f in findings if not f.control and f.operation not in ("reference", "clock")]
    signals = sorted((f for f in kernels if f.signal), key=lambda f: -max(f.t_values))
    short = found = f"No timing signal in any of {len(kernels)} tests of the shim's code."
    if signals:
        count = f"A timing signal in {len(signals)} of {len(kernels)} tests"
        short = found = f"{count}, strongest in {signals[0].label}."
        if len(signals) <= NAMED_SIGNALS:
            found = f"{count}: {'; '.join(f.label for f in signals)}."
    if any(f.signal for f in findings if f.operation == "clock"):
        found += " The CPU alone shows one, with no kernel."
    failed = bool(_failed_controls(findings))
    form = (
        "Inconclusive, because a control failed. {}"
        if failed
        else "{} The leaky controls were caught."
    )
    return form.format(short), form.format(found)


def _nanoseconds(difference: Interval | None) -> str:
    if difference is None:
        return ""
    digits = 3 if max(map(abs, difference.ends)) < 100 else 0
    low, high = (f"{end:+,.{digits}f}" for end in difference.ends)
    return f"{difference.value:+,.{digits}f}" + (f" [{low}, {high}]" if difference.bounds else "")


STUDY = Leakage()
