"""The four configurations twice in one run: by source patch, and by preload into the same source.

The patches share the kernels with the shim and nothing else, so agreement means that the shim's
way into libcrypto does not distort what it measures.
"""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from shimbench import stats
from shimbench.data.config_names import FOUR, STOCK, STOCK_AGAIN, four_label
from shimbench.data.model import Json, Run, Sample
from shimbench.errors import InputError, MeasurementError
from shimbench.measure import proof, schedules
from shimbench.measure.schedules import RATE
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study, phase_seconds, sizes
from shimbench.present import cells, wording
from shimbench.present.figures.rows import Mark, Rows, noise_band
from shimbench.present.four import EFFECTS, Four
from shimbench.present.speeds import AXIS, PAIRED
from shimbench.present.summary import Estimate, Summary, Table
from shimbench.stats import Interval, contrasts
from shimbench.system import assets, openssl, openssl_speed, speed_cases
from shimbench.system.configs import Config, Target

DEFAULT_BITS = (1024, 2048)
DEFAULT_SECONDS = 5  # ten processes share them
TIME_LIMIT = 180
PROOF_BITS = 1024
NO_BLINDING = "-no-blinding"
KERNEL_VARIABLE = "OPENSSL_BN_ADDSUB"
SWITCHES = ("blinding-effect", "addsub-effect")
AGREEMENT = 0.03
"""An interval that reaches further from 1 could hide the whole cost of blinding."""


class Pair(NamedTuple):
    """One quantity, found both ways."""

    subject: str
    label: str
    case: str
    preload: Interval
    patch: Interval
    gap: Interval
    """Patch ÷ preload, at the confidence that lets all of a run's gaps hold together."""


def patch_name(config: str) -> str:
    return f"{config}-patch"


def as_patch(config: Config, patched: openssl.OpenSSL) -> Config:
    """The patched build, switched as the preloaded `config` is."""
    return Config(
        patch_name(config.name),
        f"{config.label}, by patch",
        patched,
        env={KERNEL_VARIABLE: config.env["SHIM_ADDSUB"]},
        args=(NO_BLINDING,) if config.env["SHIM_BLINDING"] == "off" else (),
    )


def confirm(config: Config, report: Json | None) -> str:
    """Refuses a patched build whose counts contradict `config`; else puts them into words."""
    if report is None:
        raise MeasurementError(
            f"{config.openssl.program} wrote no OPENSSL_PATCH_REPORT, so it lacks the patches: "
            "build it with `make patched`"
        )
    private, blinded = (report["blinding"][f"{name}_ops"] for name in ("private", "blinded"))
    kernel, calls = report["addsub"]["kernel"], report["addsub"]["word_calls"]
    seen = f"{blinded} of {private} private operations blinded, {calls} kernel calls ({kernel})"
    blinding_holds = private > 0 and blinded == (0 if NO_BLINDING in config.args else private)
    kernel_holds = kernel == config.env[KERNEL_VARIABLE] and (calls > 0) == (kernel != "off")
    if not (blinding_holds and kernel_holds):
        raise MeasurementError(f"a switch did not take effect in '{config.label}': {seen}")
    return seen


class Patched(Study):
    question = "Do OpenSSL source patches show the same effects as the preloaded shim?"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--stock",
            metavar="PATH",
            help="the same source built without patches (default: `stock` beside the patched tree, "
            "which --openssl names and which defaults to that of `make patched`)",
        )
        if root := assets.checkout():
            built = sorted(root.glob("build/upstream/*/patched/apps/openssl"))
            parser.set_defaults(openssl=str(built[0]) if built else None)

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        bits = sizes(args.bits, DEFAULT_BITS, speed_cases.SIZES)
        seconds = phase_seconds(args.seconds, DEFAULT_SECONDS)
        stock = Target(_stock_build(args.stock, target.openssl), target.shim)
        configs = stock.controls()
        for config in stock.four():
            preloaded = config.variant(config.name, f"{config.label}, by preload")
            configs += [preloaded, as_patch(config, target.openssl)]
        limit = args.time_limit or TIME_LIMIT
        rounds = max(1, int(limit / (len(bits) * (seconds + 0.2))))
        settings = {"bits": bits, "seconds": seconds, "schedule": schedules.default()}
        return Plan(configs, {RATE: schedules.METRICS[RATE]}, settings, rounds, limit)

    def prove(self, session: Session) -> None:
        for config in session.configs:
            report = session.scratch / f"{config.name}.json"
            with session.proving(config, exercised={"blinding", "addsub"}) as env:
                env["OPENSSL_PATCH_REPORT"] = str(report)
                openssl_speed.run_untimed(openssl_speed.job(config, env, f"rsa{PROOF_BITS}"))
            if KERNEL_VARIABLE in config.env:
                seen = confirm(config, proof.read_report(report))
                session.note(f"Observed with {config.label}: {seen}.")
            elif report.exists():
                raise InputError(f"{config.openssl.program} is patched: give --stock a plain build")

    def measure(self, session: Session, round_: Round) -> Iterator[Sample]:
        for bits in round_.shuffled(session.settings["bits"]):
            yield from schedules.run(
                session, round_, session.configs, speed_cases.rsa(bits, ["sign"])
            )

    def summarise(self, run: Run) -> Summary:
        four = Four(run, RATE)
        cases = [schedules.case_name(bits, "sign") for bits in run.settings["bits"]]
        levels, effects = _pairs(four, cases)
        headline = _headline(levels + effects)
        summary = Summary(
            headline,
            f"Each round ran openssl speed -mr signing for {run.settings['seconds']} s in ten "
            f"configurations, in random order. {schedules.METHODS[run.settings['schedule']]} "
            f"{PAIRED} The intervals of patch against preload are widened so that all "
            f"{len(levels + effects)} hold together at 95%. An untimed pass first confirmed each "
            "switch from counts.",
            [_table("Speed against stock", levels), _table(EFFECTS, effects)],
            four.estimates(cases),
            four.noise_warnings(cases),
            figures={
                "": Rows(headline, _panels(four, levels), AXIS),
                "effects": Rows(
                    headline, _panels(four, effects), f"Change in speed: {EFFECTS.lower()}"
                ),
            },
        )
        for p in effects:
            summary.estimates += [
                Estimate(p.subject, p.case, RATE, p.preload, label=p.label),
                Estimate(
                    patch_name(p.subject), p.case, RATE, p.patch, label=f"{p.label}, by patch"
                ),
            ]
        summary.estimates += [
            Estimate(patch_name(p.subject), p.case, RATE, p.gap, baseline=p.subject)
            for p in levels + effects
        ]
        if any(pair.gap.excludes(1) for pair in levels + effects):
            summary.notes.append(
                "The two ways differ in this: the patched library is linked anew, which moves "
                "its code; the shim also serves BN_add and BN_sub whole; and the patch reaches "
                "the kernels through a pointer. Moved code shifts all four configurations alike, "
                "so it cancels in the table of switches."
            )
        return summary


def _stock_build(name: str | None, patched: openssl.OpenSSL) -> openssl.OpenSSL:
    tree = patched.program.parent.parent
    if name is None and not (tree.name == "patched" and Path(tree.parent, "stock").is_dir()):
        raise InputError(
            f"{patched.program} is not a build of `make patched`: run that first and give its "
            "`patched` tree to --openssl, or name builds of your own with --openssl and --stock"
        )
    stock = openssl.locate(name or tree.parent / "stock")
    if stock.version != patched.version:
        raise InputError(
            f"--stock is {stock.version} and the patched build is {patched.version}: "
            "build both from one source"
        )
    return stock


def _pairs(four: Four, cases: Sequence[str]) -> tuple[list[Pair], list[Pair]]:
    """The four configurations against stock, and the two switches' effects."""
    run, confidence = four.run, stats.corrected(len(cases) * (len(FOUR) + len(SWITCHES)))

    def pair(name: str, label: str, case: str, weights: Mapping[str, float]) -> Pair:
        by_patch = {c if c == STOCK else patch_name(c): weight for c, weight in weights.items()}
        gap = {c: by_patch.get(c, 0) - weights.get(c, 0) for c in {**weights, **by_patch}}
        preload, patch = (contrasts.contrast(run, way, case, RATE) for way in (weights, by_patch))
        return Pair(
            name, label, case, preload, patch, contrasts.contrast(run, gap, case, RATE, confidence)
        )

    return (
        [
            pair(c, four_label(run.configs[c].env), case, {c: 1, STOCK: -1})
            for case in cases
            for c in FOUR
        ],
        [
            pair(s, four.effect_labels[s], case, contrasts.EFFECTS[s])
            for case in cases
            for s in SWITCHES
        ],
    )


def _headline(pairs: Sequence[Pair]) -> str:
    if any(pair.gap.bounds is None for pair in pairs):
        return "Too few rounds to show whether patch and preload agree."
    if differing := [pair for pair in pairs if pair.gap.excludes(1)]:
        worst = max(differing, key=lambda pair: abs(pair.gap.value - 1))
        return (
            f"Patch and preload disagree in {len(differing)} of {len(pairs)} comparisons, most "
            f"in {worst.case} with {worst.label}: the patch is {wording.finding(worst.gap)}."
        )
    widest = max((pair.gap for pair in pairs), key=lambda gap: gap.furthest)
    if widest.furthest > AGREEMENT:
        return f"Too noisy to tell whether patch and preload agree: {wording.verdict(widest)}."
    return f"Patch and preload agree on RSA signing: {wording.verdict(widest)}."


def _table(title: str, pairs: Sequence[Pair]) -> Table:
    def verdict(gap: Interval) -> str:
        if gap.excludes(1):
            return "differ"
        return "agree" if gap.bounds and gap.furthest <= AGREEMENT else "unclear"

    rows = [
        [
            f"{pair.case}: {pair.label}",
            *map(cells.change, (pair.preload, pair.patch, pair.gap)),
            verdict(pair.gap),
        ]
        for pair in pairs
    ]
    return Table(title, ["", "by preload", "by patch", "patch against preload", ""], rows)


def _panels(four: Four, pairs: Sequence[Pair]) -> dict[str, list[Mark]]:
    """Both rows of a pair keep the configuration's colour."""
    panels: dict[str, list[Mark]] = {}
    for pair in pairs:
        noise = noise_band(four.ratio(STOCK_AGAIN, pair.case))
        for way, ratio in (("preload", pair.preload), ("patch", pair.patch)):
            mark = Mark(f"{pair.label}, by {way}", ratio, pair.subject, noise)
            panels.setdefault(pair.case, []).append(mark)
    return panels


STUDY = Patched()
