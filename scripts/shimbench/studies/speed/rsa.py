"""`openssl speed rsa` in the four configurations, with SHIM_FAST, and with controls."""

import argparse
from collections.abc import Iterator

from shimbench.data.config_names import FAST, ON
from shimbench.data.model import BLINDING_CYCLE, MAIN_BITS, Json, Run, Sample
from shimbench.measure import proof, schedules
from shimbench.measure.schedules import METRICS, RATE, case_name
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, phase_seconds, sizes
from shimbench.present import four, wording
from shimbench.present.summary import Summary
from shimbench.stats import contrasts
from shimbench.system import openssl_speed, speed_cases
from shimbench.system.configs import Target
from shimbench.system.speed_cases import LARGEST_GENERATED

DEFAULT_BITS = (1024, 2048, 4096)
SECONDS_PER_SIZE = 80
SIDE_SIZE_EVERY = 3
"""Under a time limit, RSA-2048 is in every round and the other sizes in one of this many."""


def sizes_in_round(settings: Json, index: int) -> list[int]:
    every_size = index % settings["side_size_every"] == 0
    return [bits for bits in settings["bits"] if every_size or bits == MAIN_BITS]


def plan(args: argparse.Namespace, target: Target, schedule: str) -> Plan:
    bits = sizes(args.bits, DEFAULT_BITS, speed_cases.SIZES)
    together = schedule != "sequential"
    seconds = phase_seconds(args.seconds, 3 if together else 1)
    configs = [*target.standard(), target.fast()]
    operations = speed_cases.rsa_operations(target.openssl)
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


def prove(session: Session) -> None:
    # Only under SHIM_FAST does the size decide which code runs.
    smallest = min(*session.settings["bits"], MAIN_BITS)
    for config in session.configs:
        for bits in session.settings["proved_bits"] if config.name == FAST else [smallest]:
            with session.proving(config, proof.EVERY_SWITCH) as env:
                openssl_speed.run_untimed(openssl_speed.job(config, env, f"rsa{bits}"))


def measure(session: Session, round_: Round) -> Iterator[Sample]:
    operations = session.settings["operations"]
    for bits in round_.shuffled(sizes_in_round(session.settings, round_.index)):
        yield from schedules.run(
            session, round_, session.configs, speed_cases.rsa(bits, operations)
        )


def summarise(run: Run) -> Summary:
    settings, main = run.settings, run.main_bits
    every = settings["side_size_every"]
    columns = {op: {b: case_name(b, op) for b in settings["bits"]} for op in settings["operations"]}
    method = (
        f"Each round ran openssl speed -mr for {settings['seconds']} s per operation, started "
        f"in random order. {schedules.METHODS[settings['schedule']]}"
        + f" Sizes other than {MAIN_BITS} were in one round of {every}."
        * (every > 1)
    )
    summary = four.summarise(run, RATE, columns, f"RSA-{main} signing", method)
    speeds, verifying = four.Four(run, RATE, apart=[FAST]), columns["verify"]
    titles = four.titles(speeds, "verify", verifying)
    summary.figures["verify"] = speeds.figure(f"RSA-{main} verifying", verifying[main], titles)
    summary.warnings += _warnings(run)
    signing = columns["sign"][main]
    ratios = [speeds.ratio(config, signing) for config in speeds.sides(signing)]
    if all(ratio.bounds for ratio in ratios):
        widest = 100 * max(ratio.half_width for ratio in ratios)
        summary.notes.append(f"Widest interval reached on RSA-{main} signing: ±{widest:.1f}%.")
    return summary


def _warnings(run: Run) -> Iterator[str]:
    for bits in run.settings["bits"]:
        # Blinding never touches verification, so an effect there is an artefact.
        case = case_name(bits, "verify")
        effect = contrasts.contrast(run, contrasts.EFFECTS["blinding-effect"], case, RATE)
        if effect.among(len(run.settings["bits"])).excludes(1):
            yield (
                f"Blinding seems to change {case} by {wording.change(effect)}, which it cannot: "
                "distrust differences of that size."
            )
        # A phase shorter than one blinding cycle misses the refresh, which is half of the cost.
        counted = ON, case_name(bits, "sign"), "operations"
        if run.has(*counted) and (made := contrasts.level(run, *counted).value) < BLINDING_CYCLE:
            yield (
                f"RSA-{bits} made about {wording.count(round(made), 'signature')} a round, too few "
                f"for blinding's refresh at every {BLINDING_CYCLE}nd to show: raise --seconds."
            )
