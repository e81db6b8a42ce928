"""Two builds of OpenSSL or of the shim, side by side. `shimbench check` judges by it."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from shimbench.arguments import percentage
from shimbench.data.config_names import DEFAULTS, FAST, STOCK
from shimbench.data.model import MAIN_BITS, Json, Run, Sample
from shimbench.errors import InputError
from shimbench.gate import blame, comparisons, in_process, sides
from shimbench.gate.comparisons import jobs
from shimbench.gate.outcome import Outcome
from shimbench.gate.rule import THRESHOLD, Rule
from shimbench.gate.sides import BASELINE, CANDIDATE
from shimbench.measure import proof, schedules, turns
from shimbench.measure.schedules import METRICS, RATE
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study, phase_seconds, sizes
from shimbench.present.summary import Estimate, Summary
from shimbench.report import reports
from shimbench.system import openssl_speed, speed_cases
from shimbench.system.configs import Config, Target

NAME = "builds"
OPERATIONS = ("sign", "verify")
KERNELS = "kernels"
"""Among --configs, stands for `in_process.kernel_jobs`."""
TIME_LIMIT = 100
"""Leaves room in two minutes for start-up and the proofs."""
MOST_ROUNDS_A_SECOND = 5
OTHER_LIBRARY = "the probe cannot load this OpenSSL's libcrypto"


def report(path: Path, run: Run) -> reports.Report:
    """Of a run of this study or any other."""
    return reports.of_run(path, run, STUDY if run.study == NAME else None)


def baseline_of(args: argparse.Namespace, candidate: Target) -> Target:
    with blame.the_baseline():
        baseline = sides.baseline(args, candidate)
    sides.require_two(args, baseline, candidate)
    return baseline


class Builds(Study):
    question = "Is one build of OpenSSL or of the shim slower than another?"

    def __init__(self) -> None:
        self._untimed: list[Config] = []

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("--baseline-shim", type=Path, metavar="PATH", help="the libshim.so to compare with")
        add("--baseline-openssl", metavar="PATH", help="the OpenSSL to compare with")
        add("--no-shim", action="store_true", help="two OpenSSL builds only: prove no switch")
        add(
            "--threshold",
            type=percentage,
            default=THRESHOLD,
            metavar="PERCENT",
            help="the loss of speed to tolerate (default: %(default)g)",
        )
        add(
            "--configs",
            nargs="+",
            metavar="NAME",
            help=f"what to time, from: {', '.join([*sides.CONFIGS, KERNELS])}, FAMILY-KERNEL such "
            "as modexp-avx2, or a study's own",
        )
        add("--operations", nargs="+", choices=OPERATIONS, default=OPERATIONS, help="default: both")
        add(
            "--schedule", choices=schedules.METHODS, help="of `openssl speed`; default: interleaved"
        )

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        names = _config_names(args)
        baseline = baseline_of(args, target)
        settings = {
            "bits": sizes(args.bits, [MAIN_BITS], speed_cases.SIZES),
            "seconds": phase_seconds(args.seconds, 1),
            "schedule": args.schedule or "interleaved",
            "primes": 2,
            "operations": [op for op in OPERATIONS if op in args.operations],
            "configs": [name for name in names if name != KERNELS],
            "threshold": args.threshold,
            "looks": [],
            "baseline": sides.describe(args, baseline),
        }
        required = [kernel.replace("=", "-") for kernel in getattr(args, "require", ())]
        with blame.side(CANDIDATE):  # first, since what the sides share is the candidate's
            new = [] if args.no_shim else sides.switches(target)
        with blame.the_baseline():
            both = args.baseline_shim or names != [STOCK] or required
            old = sides.switches(baseline) if both else []
        sides.require_no_loss(old, new)
        offered = {
            side: {config.name: config for config in [build.plain(STOCK, "stock"), *shimmed]}
            for side, build, shimmed in ((BASELINE, baseline, old), (CANDIDATE, target, new))
        }
        for name in settings["configs"]:
            if name not in (known := [*dict.fromkeys([*sides.CONFIGS, *offered[CANDIDATE]])]):
                raise InputError(f"--configs {name}: choose from {', '.join(known)}, {KERNELS}")
            if refusing := [side for side in offered if name not in offered[side]]:
                raise InputError(f"--configs {name}: the {refusing[0]}'s shim refuses that here")

        probed = (KERNELS in names or bool(required) or not args.baseline_openssl) and all(
            in_process.can_follow(configs[STOCK]) for configs in offered.values()
        )
        notes = [f"The kernels were not timed: {OTHER_LIBRARY}."] * (
            KERNELS in names and not probed
        )
        if notes and args.configs:
            raise InputError(f"--configs {KERNELS}: {OTHER_LIBRARY}")
        rsa = in_process.rsa_jobs(settings["configs"], settings["bits"], settings["operations"])
        kernels = []
        small = [bits for bits in settings["bits"] if bits <= in_process.LARGEST_KEY]
        if KERNELS in names and probed:
            fast = in_process.rsa_jobs([FAST], small, settings["operations"])
            with blame.the_baseline():
                every = in_process.kernel_jobs(baseline, target, fast)
            kernels = [job for job in every if job.config in offered[BASELINE] and job not in rsa]
        # What cannot be added here, the check refuses once it has seen the proofs.
        forced = (c.name for c in old if c.name in required and c.name.startswith(sides.FAMILIES))
        added = [in_process.forced_job(name) for name in forced if probed]
        kernels += [job for job in added if job not in kernels]
        asked_for_speed = args.baseline_openssl or args.seconds or args.schedule
        by_speed = bool(asked_for_speed or not probed or small != settings["bits"])
        settings["by_speed"] = [list(job) for job in rsa * by_speed]
        settings["in_process"] = [list(job) for job in rsa * (not by_speed) + kernels]

        timed = list(dict.fromkeys([*settings["configs"], *(job.config for job in kernels)]))
        self._untimed = [
            sides.on_side(side, config)
            for side, shimmed in ((BASELINE, old), (CANDIDATE, new))
            for config in shimmed
            if config.name not in timed
        ]
        configs = [sides.on_side(side, offered[side][name]) for name in timed for side in offered]
        copies = all(map(sides.identical, configs[::2], configs[1::2]))
        notes += ["The baseline and the candidate are identical copies."] * copies
        limit = args.time_limit or TIME_LIMIT
        rounds = int(limit * (1 if settings["by_speed"] else MOST_ROUNDS_A_SECOND)) + 1
        return Plan(configs, {RATE: METRICS[RATE]}, settings, rounds, limit, notes)

    def prove(self, session: Session) -> None:
        """Each side's switches are all proved, timed or not."""
        configs = [*session.configs, *self._untimed]
        if len({config.shim for config in configs if config.shim}) == 1:  # the candidate's
            configs.sort(key=lambda config: config.name.startswith(BASELINE))
        if probed := jobs(session.settings, "in_process"):
            in_process.prove(session, configs, probed)
        else:
            for config in configs:
                with session.proving(config, proof.EVERY_SWITCH) as env:
                    openssl_speed.run_untimed(openssl_speed.job(config, env, f"rsa{MAIN_BITS}"))

        def proved(side: Sequence[Config]) -> Run:
            names = {config.name for config in side}
            proofs = [proof for proof in session.run.proofs if proof.config in names]
            return replace(session.run, proofs=proofs)

        sides.require_same_reach(proved(session.configs[::2]), proved(session.configs[1::2]))
        if session.settings["bits"] != [MAIN_BITS]:
            for config in (config for config in session.configs[1::2] if config.shim):
                _count_timed_work(session, config)

    def measure(self, session: Session, round_: Round) -> Iterator[Sample]:
        """`speed` times one pair at a time: the fewer share a second, the less a tick weighs."""
        settings = session.settings
        pairs = [*zip(session.configs[::2], session.configs[1::2], strict=True)]
        for bits in settings["bits"] if settings["by_speed"] else ():
            for pair in pairs[: len(settings["configs"])]:
                yield from schedules.run(
                    session, round_, pair, speed_cases.rsa(bits, settings["operations"])
                )
        if probed := jobs(settings, "in_process"):
            yield from in_process.measure(session, round_, probed)

    def summarise(self, run: Run) -> Summary:
        rule = Rule(run.settings["threshold"], run.settings["looks"])
        compared = comparisons.of(run)
        result = Outcome(
            rule,
            rule.judge(compared),
            baseline=run.settings["baseline"],
            kernels=comparisons.coverage(run, compared),
            metrics=comparisons.metrics(run, run.settings.get("metric")),
        )
        metric, estimates = "speed" if "study" in run.settings else RATE, []
        for comparison, ratio, *_ in result.findings:
            old, new = sides.pair(comparison.config)
            estimates.append(Estimate(new, comparison.case, metric, ratio, baseline=old))
        method = (
            f"{_method(run.settings)} Ratios are paired by round. {result.method} An untimed pass "
            "first confirmed each switch from the shim's counts."
        )
        tables, notes = [result.table], result.remarks
        return Summary(result.headline, method, tables, estimates, [], notes, {"": result.figure})


def _count_timed_work(session: Session, config: Config) -> None:
    """Switches are proved at one size, but a kernel ran only if it serves those that are timed.

    The proofs under a configuration's name are what `kernels.coverage` goes by.
    """
    proofs, settings = session.run.proofs, session.settings
    first = next(each for each in proofs if each.config == config.name)
    proofs += [replace(first, config=f"{config.name}-switches")]
    first.report = None
    if cases := in_process.cases_of(config, jobs(settings, "in_process")):
        turns.Turns("gate", cases, keyed=True).prove(session, (), [config])
    # From 3.2 on, `speed` generates keys before it exits, which takes minutes for the largest.
    generates = "encrypt" in openssl_speed.operations(config.openssl)
    for bits in settings["bits"] if in_process.cases_of(config, jobs(settings, "by_speed")) else ():
        if bits <= in_process.LARGEST_KEY or not generates:
            with session.proving(config, ()) as env:
                openssl_speed.run_untimed(openssl_speed.job(config, env, bits, 1))


def _config_names(args: argparse.Namespace) -> list[str]:
    if not args.baseline_openssl and not args.baseline_shim:
        raise InputError("name a baseline with --baseline-shim or --baseline-openssl")
    default = [DEFAULTS, KERNELS] if args.baseline_shim else [STOCK]
    names = list(dict.fromkeys(args.configs or default))
    if args.no_shim and (args.baseline_shim or names != [STOCK]):
        raise InputError("--no-shim times stock only: drop it, or --baseline-shim and --configs")
    if args.baseline_shim and names == [STOCK]:
        raise InputError("stock runs neither shim: name another with --configs")
    return names


def _method(settings: Json) -> str:
    if "study" in settings:
        compared = "ratios to its own stock" if settings["against_stock"] else "speeds"
        return (
            f"Each round ran one of the {settings['study']} study on each side, in random order. "
            f"Each side's {compared} were compared."
        )
    methods = {
        "by_speed": f"Each round ran openssl speed -mr for {settings['seconds']} s per operation "
        f"on each pair of builds ({settings['schedule']}), pinned to one CPU.",
        "in_process": "Each round started a probe on each side of a pair. They took turns of about "
        "a millisecond on one CPU, in random order, timed in CPU time, and checked their results. "
        "A round takes the median turn, for signing at each place in blinding's cycle. "
        "From ten rounds on, a tenth of these rounds is trimmed at each end.",
    }
    return " ".join(text for timer, text in methods.items() if jobs(settings, timer))


STUDY = Builds()
