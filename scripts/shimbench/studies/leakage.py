"""Whether a kernel's time depends on its secrets: a fixed-against-random test, after dudect."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass

from shimbench import assets, welch
from shimbench.configs import KERNELS, Target
from shimbench.errors import InputError
from shimbench.figures.signals import Signal, Signals
from shimbench.model import Key, Metric, Run, Sample
from shimbench.session import Round, Session
from shimbench.stats import Interval
from shimbench.study import Plan, Study, sizes
from shimbench.summary import Estimate, Summary, Table
from shimbench.turns import Turns
from shimbench.welch import THRESHOLD, Moments

CONFIG = "kernels"
CROPS = ("all", "fastest_99_percent", "fastest_90_percent", "fastest_50_percent")
"""The metrics, in the order of the probe's reply."""
DIFFERENCE_CROP = "fastest_90_percent"
SUBJECTS = {
    **{f"{op} {kernel}": f"{op}, {kernel}" for kernel in KERNELS for op in ("add", "sub")},
    **{f"inverse {kernel}": f"inverse, {kernel}" for kernel in ("avx2", "scalar")},
    **{f"gcd {kernel}": f"GCD, {kernel}" for kernel in ("avx2", "scalar")},
    "modexp avx512": "exponentiation, avx512",
    "null scalar": "null control: random against random",
    "leaky branch": "leaky control: one branch on a carry",
    "leaky stock": "leaky control: stock BN_mod_inverse",
}


@dataclass(frozen=True)
class Finding:
    case: str
    label: str
    timings: int
    t_values: list[float]
    difference: Interval | None

    @property
    def control(self) -> str | None:
        operation = self.case.split()[0]
        return operation if operation in ("null", "leaky") else None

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
        settings = {
            "bits": sizes(args.bits, [2048], (2048, 3072, 4096)),
            "seconds": args.seconds or 0.2,
        }
        metrics = dict.fromkeys(CROPS, Metric("count, mean ns and variance: fixed, then random"))
        configs = [target.plain(CONFIG, "the shim's kernels")]
        return Plan(configs, metrics, settings, rounds=20, time_limit=80)

    def prove(self, session: Session) -> None:
        """There is no switch to prove: the probe calls the kernels by name."""
        Turns(assets.probe("leakage"), []).prove(session, exercised=())

    def measure(self, session: Session, round_: Round) -> Iterator[Sample]:
        (config,), seconds = session.configs, session.settings["seconds"]
        cases = [f"{subject} {bits}" for bits in session.settings["bits"] for subject in SUBJECTS]
        turns = Turns(assets.probe("leakage"), cases, timeout=60 + 2 * seconds)
        env, width = round_.environment(config), len(Moments._fields)
        session.record(config, [turns.probe, "SEED"], env)
        with turns.worker(session, config, env, round_.rng.getrandbits(32)) as worker:
            for case in round_.shuffled(cases):
                reply = worker.turn(case, seconds / 20, seconds)
                if isinstance(reply, str):
                    session.note(f"Skipped {case}: {reply}.")
                    continue
                for i, crop in enumerate(CROPS):
                    yield Sample(CONFIG, case, crop, reply[width * i : width * (i + 1)])

    def summarise(self, run: Run) -> Summary:
        findings = list(_findings(run))
        headline = _headline(findings)
        rows = [
            [
                f.label,
                f"{f.timings:,}",
                _nanoseconds(f.difference),
                f"{max(f.t_values):,.1f}",
                "signal" if f.signal else "no signal",
            ]
            for f in findings
        ]
        marks = [Signal(f.label, f.control or f.case.split()[1], f.t_values) for f in findings]
        columns = ["", "timings", "fixed − random, ns", "largest |t|", ""]
        return Summary(
            headline,
            method="Single calls were timed with the time-stamp counter, each on a fixed or a "
            "random secret by a coin toss. Each round gave Welch's t over all timings and over "
            "the fastest 99%, 90% and 50%; the rounds' values were summed by Stouffer's method. "
            "The difference is that of the fastest 90%, with Student's t interval over rounds.",
            tables=[Table("Fixed against random secrets", columns, rows)],
            estimates=[
                Estimate(CONFIG, f.case, DIFFERENCE_CROP, f.difference, "ns")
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
            figures={"": Signals(headline, marks)},
        )


def _findings(run: Run) -> Iterator[Finding]:
    for bits in run.settings["bits"]:
        for subject, label in SUBJECTS.items():
            if not run.has(CONFIG, case := f"{subject} {bits}", CROPS[0]):
                continue
            rounds = {
                crop: [Moments(*values) for values in run.samples[Key(CONFIG, case, crop)].values()]
                for crop in CROPS
            }
            yield Finding(
                case,
                f"{label}, {bits} bits" if len(run.settings["bits"]) > 1 else label,
                round(sum(m.fixed_count + m.random_count for m in rounds[CROPS[0]])),
                [abs(welch.combined_t(rounds[crop])) for crop in CROPS],
                welch.difference(rounds[DIFFERENCE_CROP]),
            )


def _failed_controls(findings: list[Finding]) -> list[Finding]:
    return [f for f in findings if f.control and f.signal != (f.control == "leaky")]


def _headline(findings: list[Finding]) -> str:
    kernels = [f for f in findings if not f.control]
    signals = "; ".join(f.label for f in kernels if f.signal)
    found = (
        f"A timing signal in {sum(f.signal for f in kernels)} of {len(kernels)} tests: {signals}."
        if signals
        else f"No timing signal in any of {len(kernels)} kernel tests."
    )
    if _failed_controls(findings):
        return f"Inconclusive, because a control failed. {found}"
    return f"{found} The leaky controls were caught."


def _nanoseconds(difference: Interval | None) -> str:
    if difference is None:
        return ""
    digits = 3 if max(map(abs, difference.ends)) < 100 else 0
    low, high = (f"{end:+,.{digits}f}" for end in difference.ends)
    return f"{difference.value:+,.{digits}f}" + (f" [{low}, {high}]" if difference.bounds else "")


STUDY = Leakage()
