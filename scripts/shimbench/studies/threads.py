"""Blinding when threads share one key, in one OpenSSL or two."""

import argparse
import dataclasses
import os
from collections.abc import Iterable, Iterator

from shimbench.arguments import positive_int
from shimbench.data.config_names import FAST, OFF, ON, STOCK, STOCK_AGAIN
from shimbench.data.model import MAIN_BITS, Json, Metric, Run, Sample
from shimbench.errors import InputError
from shimbench.measure import key_files
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study, sizes
from shimbench.measure.turns import Turns
from shimbench.present import cells, wording
from shimbench.present.figures import scales
from shimbench.present.figures.curves import Curve, Curves
from shimbench.present.figures.rows import Mark, Rows, noise_band
from shimbench.present.speeds import PAIRED, Speeds
from shimbench.present.summary import Estimate, Summary, Table
from shimbench.system import openssl, speed_cases
from shimbench.system.configs import Config, Target

RATE, P99 = "rate", "p99"
METRICS = {RATE: Metric("ops/s", "higher"), P99: Metric("µs", "lower")}
QUANTITIES = {RATE: "Signatures a second", P99: "p99 latency in µs"}
DRAWN = {ON: "blinding on", OFF: "blinding off", FAST: "blinding on, SHIM_FAST"}
SECOND = "-second"
"""Ends the names of the second build's configurations."""
MAX_THREADS = 1024


def case_name(settings: Json, threads: int) -> str:
    return f"{key_files.name(settings['bits'][0])} {threads} threads"


def default_threads(cpus: int) -> list[int]:
    """Up to one thread for each CPU, and then two, where a lock's holder can be preempted."""
    return sorted({*(1 << n for n in range(cpus.bit_length())), cpus, min(2 * cpus, MAX_THREADS)})


class Threads(Study):
    question = "What does blinding cost when threads share one key?"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("--threads", nargs="+", type=positive_int, metavar="N", help="numbers of threads")
        add("--second-openssl", metavar="PATH", help="another 3.x build, measured in the same run")

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        cpus = len(os.sched_getaffinity(0))
        bits = sizes(args.bits, [MAIN_BITS], speed_cases.SIZES, most=1)
        threads = sorted(set(args.threads or default_threads(cpus)))
        if threads[-1] > MAX_THREADS:
            raise InputError(f"--threads {threads[-1]}: at most {MAX_THREADS}")
        configs = _configs(target, "")
        if args.second_openssl:
            second = openssl.locate(args.second_openssl)
            if second.program == target.openssl.program:
                raise InputError(f"--second-openssl: {second.program} is the first: name another")
            configs += _configs(Target(second, target.shim), SECOND)
        settings = {"bits": bits, "threads": threads, "cpus": cpus, "seconds": args.seconds or 0.06}
        return Plan(configs, METRICS, settings, rounds=100, time_limit=85, wall_clock="unpinned")

    def prove(self, session: Session) -> None:
        key_files.stage(session, session.settings["bits"])
        _turns(session).prove(session, {"blinding", "inverse", "modexp"})

    def measure(self, session: Session, round_: Round) -> Iterator[Sample]:
        for sample in _turns(session).measure(session, round_):
            each, p99 = sample.values
            yield sample._replace(metric=RATE, values=[1e9 / each])
            yield sample._replace(metric=P99, values=[p99 / 1000])

    def summarise(self, run: Run) -> Summary:
        cpus = run.settings["cpus"]
        cases = {n: case_name(run.settings, n) for n in run.settings["threads"]}
        rows = {case: wording.count(n, "thread") for n, case in cases.items()}
        shown = cases[max((n for n in cases if n <= cpus), default=min(cases))]
        builds = {
            s: run.configs[ON + s].openssl.version for s in ("", SECOND) if ON + s in run.configs
        }
        if len(set(builds.values())) < len(builds):
            builds[SECOND] += " (second)"
        rate, on_cpus = Speeds(run, RATE), f"on {wording.count(cpus, 'CPU')}"
        sharing = f"One RSA-{run.main_bits} key, {rows[shown]} {on_cpus}"
        headline = f"{sharing}, blinding off against on. " + " ".join(
            f"{version}: {wording.finding(rate.ratio(OFF + build, shown, ON + build))}."
            for build, version in builds.items()
        )
        controls = {
            (build, case): rate.ratio(STOCK_AGAIN + build, case, STOCK + build)
            for build in builds
            for case in rows
        }
        gains = {
            version: [
                Mark(
                    row,
                    rate.ratio(OFF + build, case, ON + build),
                    OFF,
                    noise_band(controls[build, case]),
                )
                for case, row in rows.items()
            ]
            for build, version in builds.items()
        }
        summary = Summary(
            headline,
            "One process for each configuration took turns of "
            f"{1000 * run.settings['seconds']:g} ms in random order, unpinned. In a turn, after a "
            "warm-up, its threads signed with one EVP_PKEY, each through its own context. "
            f"Throughput and the 99th percentile of latency are in wall-clock time. {PAIRED}",
            warnings=wording.noise_warnings(
                {f"{builds[b]} with {rows[case]}": ratio for (b, case), ratio in controls.items()}
            ),
            notes=[
                f"Only {wording.count(cpus, 'CPU')} could be used, so this says nothing about "
                "contention among more. With more threads than CPUs, p99 is mostly the wait for "
                "the scheduler."
            ],
            figures={"": Rows(headline, gains, "Throughput with blinding off against on")},
            key_cases=[shown],
        )
        for metric, quantity in QUANTITIES.items():
            speeds, panels = Speeds(run, metric), {}
            for build, version in builds.items():
                summary.estimates += _estimates(speeds, build, rows)
                summary.tables.append(_table(speeds, build, f"{version}: {quantity}", rows))
                panels[version] = [
                    Curve(c, label, {n: speeds.level(c + build, case) for n, case in cases.items()})
                    for c, label in DRAWN.items()
                    if c in run.configs
                ]
            on, off = (wording.amount(speeds.level(c, shown)) for c in (ON, OFF))
            title = f"{sharing}, {builds['']}.\n{quantity}: {on} blinded, {off} unblinded."
            summary.figures[metric] = Curves(
                title, panels, f"Threads, {on_cpus}", quantity, scales.Scale()
            )
        return summary


def _configs(target: Target, build: str) -> list[Config]:
    return [
        dataclasses.replace(c, name=c.name + build, label=f"{c.label}, {target.openssl.version}")
        for c in (*target.controls(), *target.blinding(), target.fast())
    ]


def _turns(session: Session) -> Turns:
    seconds = session.settings["seconds"]
    cases = [case_name(session.settings, n) for n in session.settings["threads"]]
    return Turns("threads", cases, seconds, seconds / 6, repeats=1, pinned=False, keyed=True)


def _pairs(run: Run, build: str) -> dict[str, tuple[str, str]]:
    named = {
        "off against on": (OFF, ON),
        "SHIM_FAST against stock": (FAST, STOCK),
        "control": (STOCK_AGAIN, STOCK),
    }
    return {name: (a + build, b + build) for name, (a, b) in named.items() if a in run.configs}


def _estimates(speeds: Speeds, build: str, cases: Iterable[str]) -> Iterator[Estimate]:
    """No side is set against the other build's stock, but that build's own stock."""
    pairs = [*_pairs(speeds.run, build).values(), *[(STOCK + build, STOCK)] * bool(build)]
    own = [name + build for name in (STOCK, *DRAWN)]
    for each in speeds.estimates(cases, [pair for pair in pairs if pair[1] != STOCK]):
        if (each.subject, each.baseline) in pairs if each.baseline else each.subject in own:
            yield each


def _table(speeds: Speeds, build: str, title: str, rows: dict[str, str]) -> Table:
    pairs, drawn = _pairs(speeds.run, build), [c for c in DRAWN if c in speeds.run.configs]
    body = [
        [
            row,
            *(cells.amount(speeds.level(config + build, case)) for config in drawn),
            *(cells.times(speeds.ratio(a, case, b)) for a, b in pairs.values()),
        ]
        for case, row in rows.items()
    ]
    return Table(f"{title}; above 1× is better", ["", *(DRAWN[c] for c in drawn), *pairs], body)


STUDY = Threads()
