"""Blinding's cost on a reused key, from one process that switches it at every use."""

import argparse
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from shimbench import stats
from shimbench.data.config_names import FAST, OFF, ON, ON_INVERSE, STOCK
from shimbench.data.model import Json, Key, Metric, Run, Sample, main_size
from shimbench.errors import MeasurementError
from shimbench.measure import key_files
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study, sizes
from shimbench.measure.turns import Turns
from shimbench.present import cells, wording
from shimbench.present.cells import Number
from shimbench.present.figures import scales
from shimbench.present.figures.curves import Curve, Curves
from shimbench.present.figures.rows import Mark, Rows, noise_band
from shimbench.present.summary import Estimate, Ratio, Summary, Table
from shimbench.stats import Interval
from shimbench.studies.paired.passes import (
    CYCLE,
    PROFILES,
    RATIOS,
    REFRESH_AT,
    Pass,
    estimate,
    reduced,
)
from shimbench.system import speed_cases
from shimbench.system.configs import Config, Target

MAIN_CASE_WEIGHT = 20
DEFAULT_BITS = (512, 1024, 2048, 3072, 4096)

# The probe does the switching, so these leave blinding to the program.
OWN, SHIMS = "own-inverse", "shim-inverse"
DRAWN_AS = {OWN: ON, SHIMS: ON_INVERSE, FAST: FAST}


class Case(NamedTuple):
    bits: int
    primes: int
    operation: str

    @property
    def name(self) -> str:
        return f"{key_files.name(self.bits, self.primes)} {self.operation}"

    @property
    def kind(self) -> str:
        return self.operation.capitalize() + (", three primes" if self.primes == 3 else "")


def cases_of(settings: Json) -> list[Case]:
    kinds = ((2, "sign"), (2, "decrypt"), (3, "sign"))
    every = (Case(bits, *kind) for kind in kinds for bits in settings["bits"])
    return [case for case in every if case.primes == 2 or case.bits >= 1024]  # libcrypto's limit


def main_case(settings: Json) -> Case:
    return Case(main_size(settings["bits"]), 2, "sign")


class Paired(Study):
    question = "What does blinding cost on a reused key, to ±0.2%, and where does the time go?"
    short_run = ("--bits", "2048", "--seconds", "0.005")

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        settings = {
            "bits": sizes(args.bits, DEFAULT_BITS, speed_cases.SIZES),
            "seconds": args.seconds or 0.03,
        }
        configs = [
            target.plain(STOCK, "no shim"),
            target.blinding()[0].variant(OWN, "libcrypto's inverse", SHIM_BLINDING="app"),
            target.inverse().variant(SHIMS, "shim's inverse", SHIM_BLINDING="app"),
            target.fast().variant(FAST, "SHIM_FAST", SHIM_BLINDING="app"),
        ]
        metrics = {name: Metric("ns", "lower") for name in (*Pass._fields, *PROFILES)}
        return Plan(configs, metrics, settings, rounds=100, time_limit=170)

    def prove(self, session: Session) -> None:
        cases = cases_of(session.settings)
        for bits, primes in sorted({(case.bits, case.primes) for case in cases}):
            key_files.generate(session, bits, primes)
        for config in session.configs:
            names = [case.name for case in _cases_for(config, session.settings)]
            _turns(names).prove(session, {"blinding", "inverse", "modexp"}, [config])
            if report := session.run.proofs[-1].report:
                _require_switching(config, report["blinding"], len(names))

    def measure(self, session: Session, round_: Round) -> Iterator[Sample]:
        main = main_case(session.settings)
        for config in round_.shuffled(session.configs):
            for case in round_.shuffled(_cases_for(config, session.settings)):
                seconds = session.settings["seconds"] * (MAIN_CASE_WEIGHT if case == main else 1)
                (sample,) = _turns([case.name], seconds).measure(session, round_, [config])
                yield from reduced(sample, with_profiles=case == main)

    def summarise(self, run: Run) -> Summary:
        cases, main = cases_of(run.settings), main_case(run.settings)
        found = {
            (config, case, name): estimate(run, config, case.name, ratio)
            for config in run.configs
            for case in cases
            if run.has(config, case.name, "unblinded")
            for name, ratio in RATIOS.items()
        }
        own, *others = costs = [found[config, main, "extra_time"] for config in _drawn(run)]
        headline = (
            f"Blinding's extra time on a reused RSA-{main.bits} signing key: {_precise(own)}."
        )
        headline += _with_the_shim(map(_precise, others))
        controls = {
            f"{case.name} with {run.label(config)}": found[config, case, "control"]
            for config in _drawn(run)
            for case in cases
        }
        latency, slowest = _latency_figure(run, main)
        summary = Summary(
            headline,
            method="One process, pinned to one CPU, switched one key's RSA_FLAG_NO_BLINDING at "
            "every use: blinded, unblinded and unblinded again, in random order. A pass has "
            f"{CYCLE} uses of each, a whole refresh cycle. Each use was timed in CPU time, and "
            "each side's last result checked. "
            "A pass's ordinary uses give the median of their ratios to their unblinded "
            "neighbours, and its refresh gives its own ratio. "
            "Every round had new processes and gave the median of its passes' ratios; intervals "
            "are Student's t on their logarithms. In an untimed pass, the shim counted exactly "
            "the blinded and unblinded uses that were intended.",
            tables=[_table(run, config, found) for config in (*_drawn(run), STOCK)],
            estimates=[
                Estimate(config, case.name, name, ratio, Ratio.TIME)
                for (config, case, name), ratio in found.items()
            ],
            key_cases=[main.name],
            warnings=wording.noise_warnings(controls, "unblinded"),
            notes=[
                "Extra time is blinded ÷ unblinded − 1: the same quantity as blinding off against "
                "on in the speed study, by another switch and another clock.",
                f"Per use is what the {CYCLE - 1} ordinary uses cost: blinding's multiplications. "
                f"Refresh is the rest, spread over all {CYCLE}.",
            ],
            figures={"": _cost_figure(run, headline, found), "latency": latency},
        )
        if own.bounds:
            width = 100 * max(cost.half_width for cost in costs)
            summary.notes.append(f"Interval reached on RSA-{main.bits} signing: ±{width:.2f}%.")
        if slowest != REFRESH_AT:
            summary.warnings.append(
                f"The slowest use was number {slowest + 1}, not {REFRESH_AT + 1}, where the "
                "refresh was expected: distrust these figures, which rest on that."
            )
        return summary


def _drawn(run: Run) -> dict[str, str]:
    return {config: drawn_as for config, drawn_as in DRAWN_AS.items() if config in run.configs}


def _with_the_shim(figures: Iterable[str]) -> str:
    ways = ("the shim's inverse", "SHIM_FAST")
    return "".join(f" With {way}: {text}." for way, text in zip(ways, figures, strict=False))


def _turns(cases: Sequence[str], seconds: float = 0) -> Turns:
    return Turns("paired", cases, seconds, repeats=1, timeout=600, keyed=True)


def _cases_for(config: Config, settings: Json) -> list[Case]:
    """One case without the shim is enough to show whether loading it matters."""
    return cases_of(settings) if config.shim else [main_case(settings)]


def _require_switching(config: Config, counts: Json, passes: int) -> None:
    if counts["blinded_ops"] is None:
        return  # a gap, which --allow-partial let through
    seen = counts["blinded_ops"], counts["private_ops"] - counts["blinded_ops"]
    intended = passes * (REFRESH_AT + CYCLE), passes * 2 * CYCLE
    if seen != intended:
        raise MeasurementError(
            f"a switch did not take effect in '{config.label}': {seen[0]} uses were blinded and "
            f"{seen[1]} were not, instead of {intended[0]} and {intended[1]}"
        )


def _precise(ratio: Interval) -> str:
    spread = f" ±{100 * ratio.half_width * ratio.value:.2f}" if ratio.bounds else ""
    return f"{100 * (ratio.value - 1):+.2f}%{spread}".replace("-", "−")


Found = dict[tuple[str, Case, str], Interval]


def _table(run: Run, config: str, found: Found) -> Table:
    rows = [
        [
            f"RSA-{case.bits} {case.kind.lower()}",
            cells.amount(estimate(run, config, case.name, lambda p: p.unblinded / 1000)),
            *(Number(found[config, case, name], _precise) for name in RATIOS),
        ]
        for case in cases_of(run.settings)
        if run.has(config, case.name, "unblinded")
    ]
    columns = ["", "unblinded, µs", "extra time", "per use", "refresh", "control"]
    return Table(f"Blinding's extra time, {run.label(config)}", columns, rows)


def _cost_figure(run: Run, title: str, found: Found) -> Rows:
    panels: dict[str, list[Mark]] = {}
    for case in cases_of(run.settings):
        for config, drawn_as in _drawn(run).items():
            total, per_use, _, control = (found[config, case, name] for name in RATIOS)
            row, noise = f"RSA-{case.bits}", noise_band(control)
            mark = Mark(row, total, drawn_as, noise, run.label(config), part=per_use.value)
            panels.setdefault(case.kind, []).append(mark)
    key = (
        "Solid: multiplications in every use. Pale: the refresh. "
        "Lines: 95% confidence intervals. Grey: noise floor (unblinded against itself)."
    )
    axis = "Blinding's extra time on a reused key"
    return Rows(title, panels, axis, bars=True, scale=scales.PERCENT, caption=key)


def _profile(run: Run, config: str, case: Case, metric: str) -> dict[float, Interval]:
    """Microseconds by the number of the use in its pass."""
    uses = zip(*run.samples[Key(config, case.name, metric)].values(), strict=True)
    return {
        number: stats.from_logs([math.log(ns / 1000) for ns in times])
        for number, times in enumerate(uses, 1)
    }


def _latency_figure(run: Run, case: Case) -> tuple[Curves, int]:
    """Also gives the index of the slowest blinded use."""
    panels = {}
    for config, drawn_as in _drawn(run).items():
        blinded, unblinded = (_profile(run, config, case, metric) for metric in PROFILES)
        label = run.label(config)
        panels[label] = [
            Curve(OFF, "unblinded", unblinded),
            Curve(drawn_as, f"blinded, {label}", blinded),
        ]
    own, *others = (
        wording.times(estimate(run, config, case.name, lambda p: p.refresh / p.ordinary))
        for config in _drawn(run)
    )
    title = f"Every {CYCLE}nd blinded RSA-{case.bits} signature takes {own} as long as the others."
    axes = f"Signature in a pass of {CYCLE}", "Latency (µs)"
    figure = Curves(title + _with_the_shim(others), panels, *axes, scales.Scale(), log_x=False)
    latencies = [point.value for point in panels[run.label(OWN)][1].points.values()]
    return figure, latencies.index(max(latencies))


STUDY = Paired()
