"""RSA, DH, DSA and primality on the shim's exponentiation, against stock and other libraries."""

import argparse
from collections.abc import Sequence
from functools import partial

from shimbench.data.config_names import FAST, STOCK, STOCK_AGAIN
from shimbench.data.key_sizes import MAIN_BITS
from shimbench.data.model import Json, Run, Sample
from shimbench.errors import InputError
from shimbench.measure import exponentiation, key_files, peers, turns
from shimbench.measure.peers import BORINGSSL, CRYPTO_MB, IPP
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study, sizes
from shimbench.measure.turns import METRIC, Turns
from shimbench.present import cells, describe
from shimbench.present.cells import Cell
from shimbench.present.figures.shapes import Chart, Curve, CurvePanel, Curves
from shimbench.present.summary import Estimate, Summary, Table
from shimbench.present.wording import times
from shimbench.stats import Interval, contrasts, host_states
from shimbench.studies.modexp import cases as modexp_cases
from shimbench.studies.modexp import states
from shimbench.studies.modexp.cases import FIELD, OPERATIONS, RSA, Cases
from shimbench.system import assets, ifma
from shimbench.system.configs import Target

AUTO = f"{exponentiation.ALONE}auto"
MASKED_STOCK, MASKED_IPP = map(ifma.masked_name, (STOCK, IPP))
UNMASKED = {ifma.masked_name(name): name for name in (STOCK, FAST, AUTO, IPP)}
PEERS = (IPP, BORINGSSL, CRYPTO_MB)
BITS = (2048, 3072, 4096)
KNOWN_BITS = range(512, 16_384 + 1, 64)
WARM_UP = 0.005
PEER_WORK = (
    "OpenSSL blinds every private operation, and checks its result with the public key. So does "
    "Debian's BoringSSL; later ones dropped blinding. Intel IPP's calls take no randomness for "
    "blinding, and only its signing is given the public key for that check, so it does less work. "
    "In DH and DSA all libraries get exponents of OpenSSL's length."
)
EIGHT_AT_ONCE = (
    "crypto_mb does eight operations at once, and its time is an eighth of a call's: a caller with "
    "one operation waits for all eight. It neither pads, blinds nor checks, and has only RSA-1024, "
    "2048, 3072 and 4096."
)


class ModExp(Study):
    question = "Does the shim speed up RSA, DH and DSA, against stock, Intel IPP and BoringSSL?"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--operations",
            nargs="+",
            choices=OPERATIONS,
            default=OPERATIONS,
            metavar="NAME",
            help=f"some of: {', '.join(OPERATIONS)} (default: all that --bits has a size for)",
        )

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        on_3 = target.openssl.release[:1] == (3,)
        found = peers.find(eight_at_once=on_3)
        settings: Json = {
            "bits": sizes(args.bits, BITS, KNOWN_BITS),
            "operations": [operation for operation in OPERATIONS if operation in args.operations],
            "seconds": args.seconds or 0.01,
            "peers": peers.identities(found),
        }
        if not modexp_cases.of(settings):
            raise InputError(f"--operations: none of those has a size in --bits: add {MAIN_BITS}")
        notes = peers.notes(found)
        notes += [] if on_3 else ["Skipped crypto_mb: Intel's build of it needs OpenSSL 3."]
        stock, again = target.controls()
        kernels, fast = target.kernels_of("modexp"), exponentiation.fast(target)
        configs = [stock, again, fast]
        configs += [exponentiation.alone(target, mode) for mode in ("auto", *kernels)]
        if not kernels:
            notes.append("No exponentiation kernel runs here: `shimbench doctor` says why.")
        configs += [target.plain(p.name, p.label, p.name) for p in found if p.library]
        if ifma.can_mask(stock):
            notes.append(
                "Masking IFMA makes the libraries and the shim run the code that they would run on "
                "a CPU without it, but on this CPU's core."
            )
            configs += [ifma.masked(stock), ifma.masked(fast)]
            if IPP in settings["peers"]:
                configs.append(target.plain(MASKED_IPP, "Intel IPP, IFMA masked", "ipp-masked"))
        return Plan(configs, turns.METRICS, settings, rounds=60, time_limit=360, notes=notes)

    def prove(self, session: Session) -> None:
        peers.stage_libraries(session)
        key_files.stage(
            session, {bits for _, bits in modexp_cases.of(session.settings, RSA).values()}
        )
        if modexp_cases.of(session.settings, ("dsa-sign", "dsa-verify", "prime")):
            exponentiation.stage_dsa_key(session, MAIN_BITS)
        exponentiation.prove(session, _turns(session), modexp_cases.works(session.settings))

    def measure(self, session: Session, round_: Round) -> list[Sample]:
        return _turns(session).measure(session, round_, key_files.probe_configs(session))

    def summarise(self, run: Run) -> Summary:
        cases = modexp_cases.of(run.settings)
        ours = FAST if FAST in run.configs else AUTO
        masked = ifma.masked_name(ours)
        rival = ours if ours == FAST else next(iter(exponentiation.forced(run)), ours)
        others = [(rival, peer) for peer in PEERS]
        kernels = [kernel for kernel in exponentiation.forced(run) if kernel != rival]
        others += [(kernel, peer) for kernel in kernels for peer in (IPP, BORINGSSL)]
        others += [(masked, side) for side in (MASKED_STOCK, MASKED_IPP, BORINGSSL)]
        others = [pair for pair in others if set(pair) <= set(run.configs)]
        pairs = [(config, STOCK) for config in run.configs if config != STOCK] + others
        by_state = states.estimates(run, [pair for pair in pairs if CRYPTO_MB not in pair])

        ratios = {case: _ratio(run, ours, STOCK, case) for case in cases}
        switch = "SHIM_FAST=on" if ours == FAST else "SHIM_MODEXP=auto"
        headline = _headline(run, ours, STOCK, f"With {switch}")
        figures = _figures(run, headline, ours)
        if masked in run.configs:
            title = _headline(
                run, masked, MASKED_STOCK, f"With {switch} and IFMA masked on all sides"
            )
            figures["no-ifma"] = _figure(run, title, [masked, MASKED_IPP, BORINGSSL], MASKED_STOCK)
        if len(cases) > 1:
            case, lowest = exponentiation.weakest(ratios)
            headline += (
                f" The weakest of {len(cases)} cases is {times(lowest)}: "
                f"{modexp_cases.title(*cases[case])}."
            )

        groups = modexp_cases.groups(run.settings)
        tables = [_table(run, f"Speed, {name}", group, pairs) for name, group in groups.items()]
        tables.append(exponentiation.choice_table(run, AUTO, [*cases], partial(_ratio, run)))
        notes = [exponentiation.never_slower(switch, ratios), PEER_WORK]
        notes += [EIGHT_AT_ONCE] if CRYPTO_MB in run.configs else []
        if "operations" in run.settings:
            table, left = exponentiation.proofs(run, modexp_cases.works(run.settings))
            tables.append(table)
            notes += left
        else:
            notes.append("With auto, each process chose anew, so one may differ from its proof.")
        tables += filter(None, (states.table(run, by_state, *group) for group in groups.items()))
        if by_state:
            tables.append(states.overview(run, by_state, ours))
        else:
            notes.append(
                "No fast and slow states of the host are shown: stock's times varied too little, "
                f"or there were fewer than {host_states.MIN_ROUNDS} rounds."
            )
        return Summary(
            headline,
            method=_method(run),
            tables=tables,
            estimates=describe.estimates(run, [*cases], METRIC)
            + [
                Estimate(config, case, METRIC, _ratio(run, config, other, case), baseline=other)
                for config, other in others
                for case in cases
                if run.has(other, case, METRIC)
            ]
            + by_state,
            warnings=describe.noise_warnings(run, [*cases], METRIC) + states.warnings(by_state),
            notes=notes,
            figures=figures,
            key_cases=_key_cases(run),
        )


def _turns(session: Session) -> Turns:
    cases, seconds = [*modexp_cases.of(session.settings)], session.settings["seconds"]
    return Turns(assets.probe("modexp"), cases, seconds, WARM_UP, repeats=1)


def _ratio(run: Run, config: str, baseline: str, case: str) -> Interval:
    return contrasts.speedup(run, config, case, METRIC, baseline)


def _method(run: Run) -> str:
    return (
        "One process for each configuration, all pinned to one CPU, took turns in random order. "
        f"After a warm-up of {1000 * WARM_UP:g} ms, which lets each side reach its own clock, a "
        "turn covers whole blinding cycles of 32 operations for about "
        f"{1000 * run.settings['seconds']:g} ms or more. A test for primality, or a private "
        "operation above 4096 bits, is a turn alone, without the blinding's refresh. All sides "
        "reuse one key. Signatures are PKCS #1 v1.5 with SHA-256, encryption is PKCS #1 v1.5 and "
        "decryption is OAEP. DH and DSA are as in `openssl speed`: RFC 7919's groups, and a q of "
        "160 bits. Every output is checked, or a turn's last where they are random. Ratios are "
        "paired by round, with Student's t intervals on their logarithms, which are widened for a "
        "weakest or fastest of several. The fastest and slowest quarters of each side's own turns "
        "stand for the host's fast and slow states, if each state lasted that long; they have "
        "bootstrap intervals."
    )


def _key_cases(run: Run) -> list[str]:
    cases = modexp_cases.of(run.settings)
    main = min((bits for _, bits in cases.values()), key=lambda bits: abs(bits - MAIN_BITS))
    named = [case for case, (o, bits) in cases.items() if bits == main and o in ("sign", "verify")]
    return named or [*cases][:1]


def _headline(run: Run, config: str, baseline: str, opening: str) -> str:
    cases = modexp_cases.of(run.settings)
    parts = [
        f"{times(_ratio(run, config, baseline, case))} in {modexp_cases.title(*cases[case])}"
        for case in _key_cases(run)
    ]
    return f"{opening}, the speed against stock is {' and '.join(parts)}."


def _figures(run: Run, headline: str, ours: str) -> dict[str, Chart]:
    figures = {"": _figure(run, headline, [ours, *PEERS], STOCK)}
    field = modexp_cases.of(run.settings, [*FIELD])
    if field and modexp_cases.of(run.settings, RSA):
        ratios = [_ratio(run, ours, STOCK, case).value for case in field]
        title = (
            f"With SHIM_FAST=on, work modulo a prime runs at {min(ratios):.2f}× to "
            f"{max(ratios):.2f}× the speed of stock."
        )
        figures["dh-dsa"] = _bars(run, title, [ours, IPP, BORINGSSL], STOCK, field)
    return figures


def _figure(run: Run, title: str, configs: Sequence[str], baseline: str) -> Chart:
    """RSA by size, where it has several."""
    cases = modexp_cases.of(run.settings, RSA)
    if not cases or len(run.settings["bits"]) == 1:
        return _bars(run, title, configs, baseline, cases or modexp_cases.of(run.settings))

    def points(config: str, against: str, operation: str) -> dict[float, Interval]:
        return {
            bits: _ratio(run, config, against, case)
            for case, (o, bits) in cases.items()
            if o == operation and run.has(config, case, METRIC)
        }

    panels = [
        CurvePanel(
            f"RSA {operation}",
            [
                Curve(config, run.label(UNMASKED.get(config, config)), found)
                for config in configs
                if (found := points(config, baseline, operation))
            ],
            points(STOCK_AGAIN, STOCK, operation),
        )
        for operation in dict.fromkeys(operation for operation, _ in cases.values())
    ]
    axis = exponentiation.SPEED_AXIS.format(run.label(baseline))
    return Curves(title, panels, "Size of key (bits)", axis)


def _bars(run: Run, title: str, configs: Sequence[str], baseline: str, cases: Cases) -> Chart:
    groups = {
        modexp_cases.title(*parts): (
            _ratio(run, STOCK_AGAIN, STOCK, case),
            [
                (
                    config,
                    run.label(UNMASKED.get(config, config)),
                    _ratio(run, config, baseline, case),
                )
                for config in configs
                if run.has(config, case, METRIC)
            ],
        )
        for case, parts in cases.items()
    }
    return exponentiation.bars(title, groups, run.label(baseline))


def _table(run: Run, title: str, cases: Cases, pairs: Sequence[tuple[str, str]]) -> Table:
    levels = [contrasts.level(run, STOCK, case, METRIC).value for case in cases]
    rows: list[list[Cell]] = [["stock", *map(cells.duration, levels)]]
    for config, baseline in pairs:
        row = [
            cells.times(_ratio(run, config, baseline, case))
            if run.has(config, case, METRIC) and run.has(baseline, case, METRIC)
            else ""
            for case in cases
        ]
        if any(row):
            rows.append([f"{run.label(config)} ÷ {run.label(baseline)}", *row])
    return Table(title, ["", *modexp_cases.headings(cases)], rows)


STUDY = ModExp()
