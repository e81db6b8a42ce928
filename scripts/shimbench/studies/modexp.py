"""Blinded RSA private operations: SHIM_MODEXP against stock, Intel IPP and BoringSSL."""

import argparse
import dataclasses
from collections.abc import Sequence

from shimbench import analysis, assets, compare, host_states, ifma, peers, proof, turns
from shimbench.configs import STOCK, STOCK_AGAIN, Config, Target
from shimbench.figures.shapes import DifferencePanel, Differences, Row
from shimbench.figures.times import duration
from shimbench.model import Json, Run, Sample
from shimbench.peers import BORINGSSL, IPP
from shimbench.session import Round, Session
from shimbench.study import Plan, Study, sizes
from shimbench.summary import Estimate, Summary, Table
from shimbench.turns import METRIC, Turns
from shimbench.wording import times

AUTO, FORCED = "modexp-auto", "modexp-avx512"
MASKED_STOCK, MASKED_AUTO, MASKED_IPP = map(ifma.masked_name, (STOCK, AUTO, IPP))
OPERATIONS = ("sign", "decrypt")
BITS = (2048, 3072, 4096)
WARM_UP = 0.005


def shimmed(target: Target, mode: str) -> Config:
    """Blinded, and nothing else of the shim's."""
    switches = {"SHIM_BLINDING": "on", "SHIM_ADDSUB": "off", "SHIM_MODEXP": mode}
    return target.shimmed(f"modexp-{mode}", f"shim's modexp, {mode}", **switches)


class ModExp(Study):
    question = "Does SHIM_MODEXP speed up RSA, against stock, Intel IPP and BoringSSL?"

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        found = peers.find()
        settings: Json = {
            "bits": sizes(args.bits, BITS, BITS),
            "seconds": args.seconds or 0.02,
            "peers": peers.identities(found),
        }
        notes = peers.notes(found)
        stock, again = target.controls()
        configs = [stock, again, shimmed(target, "auto")]
        if "avx512" in target.kernels:
            configs.append(shimmed(target, "avx512"))
        else:
            notes.append("Skipped the forced kernel: this CPU lacks AVX-512.")
        configs += [target.plain(p.name, p.label, p.name) for p in found if p.library]
        if ifma.can_mask(stock):
            notes.append(
                "This CPU has IFMA, and the kernel is for those that lack it. Masking it makes "
                "the libraries run the code that they would run there, on this CPU's core."
            )
            configs += [ifma.masked(stock), ifma.masked(shimmed(target, "auto"))]
            if IPP in settings["peers"]:
                configs.append(target.plain(MASKED_IPP, "Intel IPP, IFMA masked", "ipp-masked"))
        return Plan(configs, turns.METRICS, settings, rounds=60, time_limit=360, notes=notes)

    def prove(self, session: Session) -> None:
        """Size by size, because `auto` chooses for each."""
        peers.stage_libraries(session)
        peers.stage_keys(session, session.settings["bits"])
        for bits in session.settings["bits"]:
            first = len(session.run.proofs)
            one_size = dataclasses.replace(_turns(session), cases=[f"sign {bits}"])
            one_size.prove(session, {"blinding", "modexp"}, peers.staged(session))
            for shown in session.run.proofs[first:]:
                if shown.config in (AUTO, MASKED_AUTO) and shown.report:
                    choice = "the kernel" if proof.modexp_ran(shown.report) else "libcrypto's code"
                    label = session.run.label(shown.config)
                    session.note(f'In its proof at RSA-{bits}, "{label}" chose {choice}.')

    def measure(self, session: Session, round_: Round) -> list[Sample]:
        return _turns(session).measure(session, round_, peers.staged(session))

    def summarise(self, run: Run) -> Summary:
        bits = run.settings["bits"]
        cases = _cases(bits)
        kernel = FORCED if FORCED in run.configs else AUTO
        pairs = [(config, STOCK) for config in run.configs if config != STOCK]
        others = [(kernel, peer) for peer in (IPP, BORINGSSL)]
        others += [(MASKED_AUTO, side) for side in (MASKED_STOCK, MASKED_IPP, BORINGSSL)]
        others = [pair for pair in others if set(pair) <= set(run.configs)]
        estimates = analysis.estimates(run, cases, METRIC) + [
            Estimate(ours, c, METRIC, compare.speedup(run, ours, c, METRIC, other), baseline=other)
            for ours, other in others
            for c in cases
        ]
        varied = all(host_states.vary(_times(run, STOCK, case)) for case in cases)
        by_state = _by_state(run, pairs + others) if varied else []
        headline = _headline(run, AUTO, STOCK, "With SHIM_MODEXP=auto")
        figures = {"": _figure(run, headline, list(run.configs), STOCK)}
        if MASKED_STOCK in run.configs:
            masked = _headline(run, MASKED_AUTO, MASKED_STOCK, "With IFMA masked on all sides")
            sides = [c for c in (MASKED_AUTO, MASKED_IPP, BORINGSSL) if c in run.configs]
            unmasked = [c for c in run.configs if c not in (MASKED_STOCK, MASKED_AUTO, MASKED_IPP)]
            figures = {
                "": _figure(run, headline, unmasked, STOCK),
                "no-ifma": _figure(run, masked, sides, MASKED_STOCK),
            }
            headline += f" {masked}"
        notes = [
            "OpenSSL blinds every operation, and checks its result with the public key. So does "
            "Debian's BoringSSL; later ones dropped blinding. Intel IPP's calls take no randomness "
            "for blinding, and only its signing is given the public key for that check, so it does "
            "less work.",
            "With auto, each process chooses anew, so a timed one may differ from its proof.",
        ]
        if not by_state:
            notes.append(
                "No fast and slow states of the host are shown: stock's times varied too little, "
                f"or there were fewer than {host_states.MIN_ROUNDS} rounds."
            )
        return Summary(
            headline,
            method="One process for each configuration, all pinned to one CPU, took turns in "
            f"random order. After a warm-up of {1000 * WARM_UP:g} ms, which lets each side reach "
            "its own clock, a turn covers whole blinding cycles of 32 operations for at least "
            f"{1000 * run.settings['seconds']:g} ms. All sides reuse one key, for one operation at "
            "a time: PKCS #1 v1.5 signing with SHA-256, and OAEP decryption. Every output is "
            "checked. Ratios are paired by round, with Student's t intervals on their logarithms. "
            "The fastest and slowest quarters of each side's own turns stand for the host's fast "
            "and slow states, if each state lasted that long; they have bootstrap intervals.",
            tables=[
                *(_table(run, operation, pairs + others) for operation in OPERATIONS),
                *(_state_table(run, by_state, operation) for operation in OPERATIONS if by_state),
            ],
            estimates=estimates + by_state,
            warnings=analysis.noise_warnings(run, cases, METRIC) + _state_warnings(by_state),
            notes=notes,
            figures={**figures},
        )


def _cases(bits: Sequence[int]) -> list[str]:
    return [f"{operation} {size}" for operation in OPERATIONS for size in bits]


def _turns(session: Session) -> Turns:
    cases, seconds = _cases(session.settings["bits"]), session.settings["seconds"]
    return Turns(assets.probe("modexp"), cases, seconds, WARM_UP, repeats=1)


def _headline(run: Run, config: str, baseline: str, opening: str) -> str:
    parts = [
        f"{times(compare.speedup(run, config, f'sign {size}', METRIC, baseline))} at {size} bits"
        for size in run.settings["bits"]
    ]
    return f"{opening}, the shim's signing speed against stock is {', '.join(parts)}."


def _figure(run: Run, title: str, configs: Sequence[str], baseline: str) -> Differences:
    labels = {config: run.label(config).removesuffix(", IFMA masked") for config in configs}
    panels = [
        DifferencePanel(
            f"RSA-{size} {operation}",
            [
                Row(config, labels[config], compare.speedup(run, config, case, METRIC, baseline))
                for config in configs
                if config not in (baseline, STOCK_AGAIN)
            ],
            noise=compare.speedup(run, STOCK_AGAIN, case, METRIC),
        )
        for case in _cases(run.settings["bits"])
        for operation, size in [case.split()]
    ]
    return Differences(title, panels, f"Speed against {run.label(baseline)} (%), right is faster")


def _table(run: Run, operation: str, pairs: Sequence[tuple[str, str]]) -> Table:
    bits = run.settings["bits"]
    cases = [f"{operation} {size}" for size in bits]
    rows = [["stock", *(duration(compare.level(run, STOCK, c, METRIC).value) for c in cases)]]
    rows += [
        [
            f"{run.label(config)} ÷ {run.label(baseline)}",
            *(times(compare.speedup(run, config, case, METRIC, baseline)) for case in cases),
        ]
        for config, baseline in pairs
    ]
    return Table(f"Speed, {operation}", ["", *(f"RSA-{size}" for size in bits)], rows)


def _times(run: Run, config: str, case: str) -> list[float]:
    return list(compare.by_round(run, config, case, METRIC).values())


def _by_state(run: Run, pairs: Sequence[tuple[str, str]]) -> list[Estimate]:
    return [
        Estimate(
            config,
            f"{case}, {quarter}",
            METRIC,
            host_states.ratio(_times(run, config, case), _times(run, baseline, case), quarter),
            baseline=baseline,
        )
        for config, baseline in pairs
        for quarter in host_states.QUARTERS
        for case in _cases(run.settings["bits"])
    ]


def _state_warnings(by_state: Sequence[Estimate]) -> list[str]:
    return [
        f"Stock differs from stock in {e.case} by {times(e.interval)}: distrust that quarter."
        for e in by_state
        if e.subject == STOCK_AGAIN and e.interval.excludes(1)
    ]


def _state_table(run: Run, by_state: Sequence[Estimate], operation: str) -> Table:
    bits = run.settings["bits"]
    stock = [_times(run, STOCK, f"{operation} {size}") for size in bits]
    rows = {
        f"stock, {quarter}": [duration(host_states.level(each, quarter)) for each in stock]
        for quarter in host_states.QUARTERS
    }
    for e in by_state:
        case, _, quarter = e.case.partition(", ")
        if case.startswith(operation):
            name = f"{run.label(e.subject)} ÷ {run.label(e.baseline or STOCK)}, {quarter}"
            rows.setdefault(name, []).append(times(e.interval))
    return Table(
        f"By state of the host, {operation}",
        ["", *(f"RSA-{size}" for size in bits)],
        [[name, *cells] for name, cells in rows.items()],
    )


STUDY = ModExp()
