"""The real `openssl speed rsa` in the four configurations, the shim's defaults and two controls."""

import argparse
from collections.abc import Iterator, Sequence

from shimbench import analysis, compare, everything, openssl_speed, schedules, stats, wording
from shimbench.configs import EVERYTHING, ON, Target
from shimbench.errors import InputError
from shimbench.figures.shapes import DifferencePanel, Differences, Row
from shimbench.model import Json, Metric, Run, Sample
from shimbench.session import Round, Session
from shimbench.study import Plan, Study, sizes
from shimbench.summary import Summary

RATE = "rate"
METRICS = {RATE: Metric("ops/s", "higher"), "operations": Metric("ops"), "cpu_time": Metric("s")}
DEFAULT_BITS = (1024, 2048, 4096)
MAIN_BITS = 2048
BLINDING_CYCLE = 32
SECONDS_PER_SIZE = 100
SIDE_SIZE_EVERY = 3
"""Under a time limit, RSA-2048 is in every round and the other sizes in one of this many."""


def case_name(bits: int, operation: str) -> str:
    return f"rsa{bits} {operation}"


def sizes_in_round(settings: Json, index: int) -> list[int]:
    every_size = index % settings["side_size_every"] == 0
    return [bits for bits in settings["bits"] if every_size or bits == MAIN_BITS]


class Speed(Study):
    question = "What do blinding and SIMD add/sub do to `openssl speed rsa`?"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--schedule",
            choices=schedules.METHODS,
            help="all configurations at once on one CPU (the default, and spaced where 512-bit "
            "code lowers the clock), or one after another on quiet hardware",
        )

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        bits = sizes(args.bits, DEFAULT_BITS, openssl_speed.SIZES)
        schedule = args.schedule or schedules.default()
        together = schedule != "sequential"
        seconds = args.seconds or (3 if together else 1)
        if seconds != int(seconds):
            raise InputError(f"--seconds {seconds:g}: `openssl speed` takes whole seconds only")
        configs = [*target.standard(), target.everything()]
        operations = openssl_speed.operations(target.openssl)
        settings = {
            "bits": bits,
            "seconds": int(seconds),
            "schedule": schedule,
            "primes": 2,
            "operations": list(operations),
            "side_size_every": 1,
        }
        limit = args.time_limit or SECONDS_PER_SIZE * max(len(bits), len(DEFAULT_BITS))
        slot = (len(operations) * seconds + 0.2) * (1 if together else len(configs))
        slots = int(limit / slot)
        # The side sizes give way only if that still leaves them three rounds for an interval.
        if not args.rounds and MAIN_BITS in bits and slots >= 3 * (len(bits) + SIDE_SIZE_EVERY - 1):
            settings["side_size_every"] = SIDE_SIZE_EVERY
        rounds = 0
        while (slots := slots - len(sizes_in_round(settings, rounds))) >= 0:
            rounds += 1
        return Plan(configs, METRICS, settings, max(rounds, 1), limit)

    def prove(self, session: Session) -> None:
        # Which code runs does not depend on the size, and from 3.2 on `speed` generates a key.
        bits = min(*session.settings["bits"], MAIN_BITS)
        for config in session.configs:
            apart = config.name == EVERYTHING
            for size in everything.proof_sizes(session.settings["bits"]) if apart else [bits]:
                with session.proving(config, everything.EXERCISED) as env:
                    job = openssl_speed.job(config, env, size, 1)
                    deciding = apart and size in everything.KERNEL_BITS
                    openssl_speed.run_untimed(job, full_phases=int(deciding))

    def measure(self, session: Session, round_: Round) -> Iterator[Sample]:
        operations = session.settings["operations"]
        for bits in round_.shuffled(sizes_in_round(session.settings, round_.index)):
            for config, job in schedules.run(session, round_, session.configs, bits, operations):
                for operation, phase in job.phases.items():
                    case = case_name(bits, operation)
                    yield Sample(config.name, case, RATE, [phase.rate])
                    yield Sample(config.name, case, "operations", [phase.count])
                    yield Sample(config.name, case, "cpu_time", [phase.cpu_seconds])

    def summarise(self, run: Run) -> Summary:
        whole, run = run, everything.left_out(run)
        bits, operations = run.settings["bits"], run.settings["operations"]
        main = MAIN_BITS if MAIN_BITS in bits else bits[0]
        main_case = case_name(main, "sign")
        cases = [case_name(size, operation) for size in bits for operation in operations]
        headline = analysis.effects_headline(run, f"RSA-{main} signing", main_case, RATE)
        effects = analysis.effects(run, cases, RATE)
        summary = Summary(
            headline,
            method=f"Each round ran openssl speed -mr for {run.settings['seconds']} s per "
            f"operation, started in random order. {schedules.METHODS[run.settings['schedule']]} "
            "Ratios are paired by round, with Student's t intervals on their logarithms. An "
            "untimed pass first confirmed each switch from the shim's counts.",
            estimates=analysis.estimates(run, cases, RATE) + effects,
            warnings=analysis.noise_warnings(run, cases, RATE) + _verify_warnings(run, bits),
        )
        summary.warnings += _few_signatures_warnings(run, bits)
        for size in bits:
            others = {case_name(size, op): op for op in operations if op != "sign"}
            signing = case_name(size, "sign")
            summary.tables += [
                analysis.against_stock(run, _titled(run, size, "sign"), signing, RATE),
                analysis.overview(run, f"RSA-{size}, other operations", others, RATE),
            ]
        signing_effects = [effect for effect in effects if effect.case.endswith(" sign")]
        summary.tables.append(analysis.effects_table(run, signing_effects))

        ratios = [e.interval for e in summary.estimates if e.case == main_case and e.baseline]
        if all(ratio.bounds for ratio in ratios):
            widest = 100 * max(ratio.half_width for ratio in ratios)
            summary.notes.append(f"Widest interval reached on RSA-{main} signing: ±{widest:.1f}%.")
        summary.figures[""] = Differences(headline, _panels(run, bits, "sign"))
        summary.figures["verify"] = Differences(
            analysis.effects_headline(
                run, f"RSA-{main} verifying", case_name(main, "verify"), RATE
            ),
            _panels(run, bits, "verify"),
        )
        summary.figures["effects"] = Differences(
            headline,
            [_effects_panel(run, size) for size in bits],
            axis="Change in speed (%), each switch averaged over the other",
        )
        signing_cases = {size: case_name(size, "sign") for size in bits}
        everything.add_to(summary, whole, "signing", signing_cases, RATE)
        return summary


def _titled(run: Run, bits: int, operation: str) -> str:
    rounds = len(compare.by_round(run, ON, case_name(bits, operation), RATE))
    return f"RSA-{bits} {operation}, {wording.count(rounds, 'round')}"


def _panels(run: Run, bits: Sequence[int], operation: str) -> list[DifferencePanel]:
    return [
        analysis.panel(run, _titled(run, size, operation), case_name(size, operation), RATE)
        for size in bits
    ]


def _effects_panel(run: Run, bits: int) -> DifferencePanel:
    (signing,) = _panels(run, [bits], "sign")
    labels = analysis.effect_labels(run)
    effects = analysis.effects(run, [case_name(bits, "sign")], RATE)
    rows = [Row(effect.subject, labels[effect.subject], effect.interval) for effect in effects]
    return DifferencePanel(signing.title, rows, signing.noise)


def _verify_warnings(run: Run, bits: Sequence[int]) -> list[str]:
    """Blinding never touches verification, so an effect there is an artefact."""
    weights, confidence = compare.EFFECTS["blinding-effect"], stats.corrected(len(bits))
    return [
        f"Blinding seems to change {case} by "
        f"{wording.change(compare.contrast(run, weights, case, RATE))}, which it cannot: "
        "distrust differences of that size."
        for case in (case_name(size, "verify") for size in bits)
        if compare.contrast(run, weights, case, RATE, confidence).excludes(1)
    ]


def _few_signatures_warnings(run: Run, bits: Sequence[int]) -> list[str]:
    """A phase shorter than one blinding cycle misses the refresh, which is half of the cost."""
    counts = {
        size: compare.level(run, ON, case_name(size, "sign"), "operations").value
        for size in bits
        if run.has(ON, case_name(size, "sign"), "operations")
    }
    return [
        f"RSA-{size} made about {wording.count(round(count), 'signature')} a round, too few for "
        f"blinding's refresh at every {BLINDING_CYCLE}nd to show: raise --seconds."
        for size, count in counts.items()
        if count < BLINDING_CYCLE
    ]


STUDY = Speed()
