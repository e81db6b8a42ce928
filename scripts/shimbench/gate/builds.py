"""Two builds of OpenSSL or of the shim, side by side. `shimbench check` judges by it."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from shimbench.arguments import percentage
from shimbench.data.config_names import DEFAULTS, FAST, STOCK
from shimbench.data.model import MAIN_BITS, Json, Run, Sample
from shimbench.errors import InputError
from shimbench.gate import blame, by_speed, comparisons, in_process, sides
from shimbench.gate.comparisons import jobs
from shimbench.gate.in_process import Job
from shimbench.gate.outcome import Outcome
from shimbench.gate.rule import THRESHOLD, Rule
from shimbench.gate.sides import BASELINE, CANDIDATE
from shimbench.measure import proof, schedules, timed_work, turns
from shimbench.measure.schedules import METRICS, RATE
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study, phase_seconds, sizes
from shimbench.present.summary import Estimate, Summary
from shimbench.report import reports
from shimbench.system import openssl_speed, speed_cases, speed_names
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
        speed_names.add_argument(parser)
        add(
            "--schedule", choices=schedules.METHODS, help="of `openssl speed`; default: interleaved"
        )

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        names = _config_names(args)
        baseline = baseline_of(args, target)
        settings = {
            "bits": sizes(args.bits, [MAIN_BITS], speed_cases.SIZES),
            "seconds": phase_seconds(args.seconds, speed_names.SECONDS if args.algorithms else 1),
            "schedule": args.schedule or "interleaved",
            "primes": 2,
            "operations": [op for op in OPERATIONS if op in args.operations],
            "configs": [name for name in names if name != KERNELS],
            "threshold": args.threshold,
            "looks": [],
            "baseline": sides.describe(args, baseline),
        }
        required = [kernel.replace("=", "-") for kernel in getattr(args, "require", ())]
        offered = _offered(args, names, baseline, target, bool(required))
        found = by_speed.shared(args, baseline, target)
        settings |= found.settings

        wanted = KERNELS in names or bool(required) or not _asks_for_speed(args)
        probed = wanted and all(in_process.can_follow(each[STOCK]) for each in offered.values())
        notes = [f"The kernels were not timed: {OTHER_LIBRARY}."] * (
            KERNELS in names and not probed
        )
        if notes and args.configs:
            raise InputError(f"--configs {KERNELS}: {OTHER_LIBRARY}")
        kernels = _kernel_jobs(settings, baseline, target) if KERNELS in names and probed else []
        # What cannot be added here, the check refuses once it has seen the proofs.
        forced = (name for name in required if probed and name.startswith(sides.FAMILIES))
        kernels += [in_process.forced_job(name) for name in forced if name in offered[BASELINE]]
        kernels = [job for job in kernels if job.config in offered[BASELINE]]
        settings |= _timers(settings, kernels, probed and not _asks_for_speed(args))

        timed = list(dict.fromkeys([*settings["configs"], *(job.config for job in kernels)]))
        self._untimed = [
            sides.on_side(side, config)
            for side, configs in offered.items()
            for config in configs.values()
            if config.shim and config.name not in timed
        ]
        configs = [sides.on_side(side, offered[side][name]) for name in timed for side in offered]
        copies = all(map(sides.identical, configs[::2], configs[1::2]))
        notes += ["The baseline and the candidate are identical copies."] * copies
        needed = found.time_needed(settings["seconds"] * len(settings["configs"]))
        limit = args.time_limit or max(TIME_LIMIT, needed)
        shortest = settings["seconds"] if settings["by_speed"] else 1 / MOST_ROUNDS_A_SECOND
        rounds = int(limit / shortest) + 1
        metrics = {RATE: METRICS[RATE], **schedules.speeds(found.cases)}
        return Plan(configs, metrics, settings, rounds, limit, [*notes, *found.notes])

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
        if session.settings["bits"] != [MAIN_BITS] or session.settings["cases"]:
            for config in (config for config in session.configs[1::2] if config.shim):
                _count_timed_work(session, config)

    def measure(self, session: Session, round_: Round) -> Iterator[Sample]:
        yield from by_speed.measure(session, round_)
        if probed := jobs(session.settings, "in_process"):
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


def _offered(
    args: argparse.Namespace, names: Sequence[str], baseline: Target, target: Target, forced: bool
) -> dict[str, dict[str, Config]]:
    """Each side's configurations, which include all of `names`."""
    with blame.side(CANDIDATE):  # first, since what the sides share is the candidate's
        new = [] if args.no_shim else sides.switches(target)
    with blame.the_baseline():
        old = sides.switches(baseline) if args.baseline_shim or names != [STOCK] or forced else []
    sides.require_no_loss(old, new)
    offered = {
        side: {config.name: config for config in [build.plain(STOCK, "stock"), *shimmed]}
        for side, build, shimmed in ((BASELINE, baseline, old), (CANDIDATE, target, new))
    }
    known = [*dict.fromkeys([*sides.CONFIGS, *offered[CANDIDATE]])]
    for name in (name for name in names if name != KERNELS):
        if name not in known:
            raise InputError(f"--configs {name}: choose from {', '.join(known)}, {KERNELS}")
        if refusing := [side for side in offered if name not in offered[side]]:
            raise InputError(f"--configs {name}: the {refusing[0]}'s shim refuses that here")
    return offered


def _asks_for_speed(args: argparse.Namespace) -> bool:
    large = max(args.bits or [0]) > in_process.LARGEST_KEY
    return bool(large or args.algorithms or args.baseline_openssl or args.seconds or args.schedule)


def _kernel_jobs(settings: Json, baseline: Target, target: Target) -> list[Job]:
    small = [bits for bits in settings["bits"] if bits <= in_process.LARGEST_KEY]
    fast = in_process.rsa_jobs([FAST], small, settings["operations"])
    with blame.the_baseline():
        return in_process.kernel_jobs(baseline, target, fast)


def _timers(settings: Json, kernels: Sequence[Job], by_probe: bool) -> Json:
    """The jobs of `openssl speed`, and those of the probe."""
    configs, cases = settings["configs"], speed_cases.stored(settings)
    main = [Job(config, case.name) for case in cases for config in configs] or in_process.rsa_jobs(
        configs, settings["bits"], settings["operations"]
    )
    others = [job for job in dict.fromkeys(kernels) if job[:2] not in [each[:2] for each in main]]
    return {
        "by_speed": [list(job) for job in main * (not by_probe)],
        "in_process": [list(job) for job in main * by_probe + others],
    }


def _count_timed_work(session: Session, config: Config) -> None:
    """Switches are proved on one workload, but a kernel ran only if it serves those timed."""
    settings = session.settings
    by_program = in_process.cases_of(config, jobs(settings, "by_speed"))
    timed_work.count(session, config, by_speed.cases(settings) if by_program else ())
    if cases := in_process.cases_of(config, jobs(settings, "in_process")):
        turns.Turns("gate", cases, keyed=True).prove(session, (), [config])


def _config_names(args: argparse.Namespace) -> list[str]:
    if not args.baseline_openssl and not args.baseline_shim:
        raise InputError("name a baseline with --baseline-shim or --baseline-openssl")
    if args.algorithms:
        speed_names.require_no_sizes(args)
    default = [DEFAULTS, FAST if args.algorithms else KERNELS] if args.baseline_shim else [STOCK]
    names = list(dict.fromkeys(args.configs or default))
    if args.no_shim and (args.baseline_shim or names != [STOCK]):
        raise InputError("--no-shim times stock only: drop it, or --baseline-shim and --configs")
    if args.algorithms and names == [KERNELS]:
        raise InputError(f"--configs {KERNELS} times no algorithm: add {FAST} or another")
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
