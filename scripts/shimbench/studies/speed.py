"""The real `openssl speed rsa` in the four configurations, with SHIM_FAST, and with controls."""

import argparse
from collections.abc import Iterator, Sequence

from shimbench import stats
from shimbench.data.config_names import FAST, ON
from shimbench.data.key_sizes import MAIN_BITS, main_size
from shimbench.data.model import Json, Metric, Run, Sample
from shimbench.measure import all_kernels, schedules
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study, sizes, whole_seconds
from shimbench.present import describe, wording
from shimbench.present.figures.shapes import DifferencePanel, Differences, Row
from shimbench.present.summary import Summary
from shimbench.stats import contrasts
from shimbench.system import openssl_speed
from shimbench.system.configs import Target

RATE = "rate"
METRICS = {RATE: Metric("ops/s", "higher"), "operations": Metric("ops"), "cpu_time": Metric("s")}
DEFAULT_BITS = (1024, 2048, 4096)
BLINDING_CYCLE = 32
SECONDS_PER_SIZE = 80
LARGEST_GENERATED = 4096
"""From 3.2 on, `speed` generates keys before it exits, which takes minutes above this size."""
SIDE_SIZE_EVERY = 3
"""Under a time limit, RSA-2048 is in every round and the other sizes in one of this many."""


def case_name(bits: int, operation: str) -> str:
    return f"rsa{bits} {operation}"


def sizes_in_round(settings: Json, index: int) -> list[int]:
    every_size = index % settings["side_size_every"] == 0
    return [bits for bits in settings["bits"] if every_size or bits == MAIN_BITS]


class Speed(Study):
    question = "What do blinding, SIMD add/sub and SHIM_FAST do to `openssl speed rsa`?"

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
        seconds = whole_seconds(args.seconds, 3 if together else 1)
        configs = [*target.standard(), target.fast()]
        operations = openssl_speed.operations(target.openssl)
        settings = {
            "bits": bits,
            "seconds": seconds,
            "schedule": schedule,
            "primes": 2,
            "operations": list(operations),
            "side_size_every": 1,
        }
        generates = "encrypt" in operations
        proved = [size for size in bits if size <= LARGEST_GENERATED or not generates]
        settings["proved_bits"] = proved or [MAIN_BITS]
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
        # Only under SHIM_FAST does the size decide which code runs.
        smallest = min(*session.settings["bits"], MAIN_BITS)
        for config in session.configs:
            for bits in session.settings["proved_bits"] if config.name == FAST else [smallest]:
                with session.proving(config, all_kernels.EXERCISED) as env:
                    openssl_speed.run_untimed(openssl_speed.job(config, env, bits, 1))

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
        whole, run = run, all_kernels.left_out(run)
        bits, operations = run.settings["bits"], run.settings["operations"]
        main = main_size(bits)
        main_case = case_name(main, "sign")
        cases = [case_name(size, operation) for size in bits for operation in operations]
        headline = describe.effects_headline(run, f"RSA-{main} signing", main_case, RATE)
        effects = describe.effects(run, cases, RATE)
        summary = Summary(
            headline,
            method=f"Each round ran openssl speed -mr for {run.settings['seconds']} s per "
            f"operation, started in random order. {schedules.METHODS[run.settings['schedule']]} "
            "Ratios are paired by round, with Student's t intervals on their logarithms. An "
            "untimed pass first confirmed each switch from the shim's counts.",
            key_cases=[main_case, case_name(main, "verify")],
            estimates=describe.estimates(run, cases, RATE) + effects,
            warnings=describe.noise_warnings(run, cases, RATE) + _verify_warnings(run, bits),
        )
        summary.warnings += _few_signatures_warnings(run, bits)
        for size in bits:
            others = {case_name(size, op): op for op in operations if op != "sign"}
            signing = case_name(size, "sign")
            summary.tables += [
                describe.against_stock(run, _titled(run, size, "sign"), signing, RATE),
                describe.overview(run, f"RSA-{size}, other operations", others, RATE),
            ]
        signing_effects = describe.effects(run, [case_name(size, "sign") for size in bits], RATE)
        summary.tables.append(describe.effects_table(run, signing_effects))

        ratios = [e.interval for e in summary.estimates if e.case == main_case and e.baseline]
        if all(ratio.bounds for ratio in ratios):
            widest = 100 * max(ratio.half_width for ratio in ratios)
            summary.notes.append(f"Widest interval reached on RSA-{main} signing: ±{widest:.1f}%.")
        for suffix, operation in (("", "sign"), ("verify", "verify")):
            title = describe.against_stock_title(
                run, f"RSA-{main} {operation}ing", case_name(main, operation), RATE
            )
            summary.figures[suffix] = Differences(title, _panels(run, bits, operation))
        summary.figures["effects"] = Differences(
            headline,
            [_effects_panel(run, size) for size in bits],
            axis="Change in speed (%), each switch averaged over the other",
        )
        columns = {op: {size: case_name(size, op) for size in bits} for op in operations}
        all_kernels.add_to(summary, whole, columns, RATE)
        return summary


def _titled(run: Run, bits: int, operation: str) -> str:
    rounds = len(contrasts.by_round(run, ON, case_name(bits, operation), RATE))
    return f"RSA-{bits} {operation}, {wording.count(rounds, 'round')}"


def _panels(run: Run, bits: Sequence[int], operation: str) -> list[DifferencePanel]:
    return [
        describe.panel(run, _titled(run, size, operation), case_name(size, operation), RATE)
        for size in bits
    ]


def _effects_panel(run: Run, bits: int) -> DifferencePanel:
    (signing,) = _panels(run, [bits], "sign")
    labels = describe.effect_labels(run)
    effects = describe.effects(run, [case_name(bits, "sign")], RATE)
    rows = [Row(effect.subject, labels[effect.subject], effect.interval) for effect in effects]
    return DifferencePanel(signing.title, rows, signing.noise)


def _verify_warnings(run: Run, bits: Sequence[int]) -> list[str]:
    """Blinding never touches verification, so an effect there is an artefact."""
    weights, confidence = contrasts.EFFECTS["blinding-effect"], stats.corrected(len(bits))
    return [
        f"Blinding seems to change {case} by "
        f"{wording.change(contrasts.contrast(run, weights, case, RATE))}, which it cannot: "
        "distrust differences of that size."
        for case in (case_name(size, "verify") for size in bits)
        if contrasts.contrast(run, weights, case, RATE, confidence).excludes(1)
    ]


def _few_signatures_warnings(run: Run, bits: Sequence[int]) -> list[str]:
    """A phase shorter than one blinding cycle misses the refresh, which is half of the cost."""
    counts = {
        size: contrasts.level(run, ON, case_name(size, "sign"), "operations").value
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
