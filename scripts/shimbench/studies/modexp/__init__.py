"""RSA, DH, DSA and primality on the shim's exponentiation, against stock and other libraries."""

import argparse
from collections.abc import Sequence

from shimbench.data.config_names import FAST, STOCK
from shimbench.data.model import MAIN_BITS, Json, Run, Sample
from shimbench.errors import InputError
from shimbench.measure import exponentiation, key_files, peers, turns
from shimbench.measure.peers import BORINGSSL, CRYPTO_MB, IPP
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study, sizes
from shimbench.measure.turns import METRIC, Turns
from shimbench.present import wording
from shimbench.present.figures import scales
from shimbench.present.figures.curves import Curves
from shimbench.present.figures.rows import Rows
from shimbench.present.figures.style import Chart
from shimbench.present.speeds import PAIRED, Speeds
from shimbench.present.summary import Summary
from shimbench.present.wording import times
from shimbench.stats import weakest
from shimbench.studies.modexp import cases as modexp_cases
from shimbench.studies.modexp import states
from shimbench.studies.modexp.cases import FIELD, OPERATIONS, RSA, Cases
from shimbench.system import ifma
from shimbench.system.configs import Target

AUTO = f"{exponentiation.ALONE}auto"
MASKED_STOCK, MASKED_IPP = map(ifma.masked_name, (STOCK, IPP))
PEERS = (IPP, BORINGSSL, CRYPTO_MB)
BITS = (2048, 3072, 4096)
KNOWN_BITS = range(512, 16_384 + 1, 64)
WARM_UP = 0.005
METHOD = (
    f"The warm-up of {1000 * WARM_UP:g} ms lets each side reach its own clock, and a turn covers "
    "whole blinding cycles of 32 operations. A test for primality, or a private operation above "
    "4096 bits, is a turn alone, without the blinding's refresh. All sides reuse one key. "
    "Signatures are PKCS #1 v1.5 with SHA-256, encryption is PKCS #1 v1.5 and decryption is OAEP. "
    "DH and DSA are as in `openssl speed`: RFC 7919's groups, and a q of 160 bits. Every output is "
    f"checked, or a turn's last where they are random. {PAIRED} They are widened for a weakest or "
    "fastest of several. The fastest and slowest quarters of each side's own turns stand for the "
    "host's fast and slow states, if each state lasted that long; they have bootstrap intervals."
)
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
        kernels, fast = target.kernels_of("modexp"), target.fast("SHIM_FAST")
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
            key_files.stage_dsa(session, MAIN_BITS)
        exponentiation.prove(session, _turns(session), modexp_cases.works(session.settings))

    def measure(self, session: Session, round_: Round) -> list[Sample]:
        return _turns(session).measure(session, round_)

    def summarise(self, run: Run) -> Summary:
        speeds, cases = Speeds(run, METRIC), modexp_cases.of(run.settings)
        ours, switch = (FAST, "SHIM_FAST=on") if FAST in run.configs else (AUTO, "SHIM_MODEXP=auto")
        masked = ifma.masked_name(ours)
        others = [(ours, peer) for peer in PEERS]
        others += [(k, peer) for k in exponentiation.forced(run) for peer in (IPP, BORINGSSL)]
        others += [(masked, side) for side in (MASKED_STOCK, MASKED_IPP, BORINGSSL)]
        pairs = [(config, STOCK) for config in run.configs if config != STOCK] + others
        ratios = {case: speeds.ratio(ours, case) for case in cases}
        groups = modexp_cases.groups(run.settings)
        headline = _headline(speeds, ours, STOCK, f"With {switch}")
        summary = Summary(
            headline,
            f"{turns.method(run.settings['seconds'])} {METHOD}",
            [
                speeds.grid(f"Speed against stock, {name}", modexp_cases.headings(group), pairs)
                for name, group in groups.items()
            ],
            speeds.estimates(cases, others),
            speeds.noise_warnings(cases),
            [
                wording.never_slower(switch, ratios),
                PEER_WORK,
                *[EIGHT_AT_ONCE] * (CRYPTO_MB in run.configs),
            ],
            {"": _figure(speeds, headline, [ours, *PEERS], STOCK, cases)},
            _key_cases(run),
        )
        if len(cases) > 1:
            case, lowest = weakest(ratios)
            name = modexp_cases.title(*cases[case])
            summary.headline += f" The weakest of {len(cases)} cases is {times(lowest)}: {name}."
        if (field := modexp_cases.of(run.settings, [*FIELD])) and field != cases:
            low, high = (end(ratios[case].value for case in field) for end in (min, max))
            title = f"With {switch}, work modulo a prime is {low:.2f}× to {high:.2f}× as fast."
            summary.figures["dh-dsa"] = _figure(speeds, title, [ours, IPP, BORINGSSL], STOCK, field)
        if masked in run.configs:
            title = _headline(
                speeds, masked, MASKED_STOCK, f"With {switch} and IFMA masked on all sides"
            )
            drawn = [masked, MASKED_IPP, BORINGSSL]
            summary.figures["no-ifma"] = _figure(speeds, title, drawn, MASKED_STOCK, cases)

        summary.tables.append(exponentiation.choice_table(speeds, AUTO, [*cases]))
        exponentiation.add_proofs(summary, run, modexp_cases.works(run.settings))
        single = [pair for pair in pairs if CRYPTO_MB not in pair]
        states.add_to(summary, speeds, modexp_cases.titles(cases), single, ours)
        return summary


def _turns(session: Session) -> Turns:
    cases, seconds = [*modexp_cases.of(session.settings)], session.settings["seconds"]
    return Turns("modexp", cases, seconds, WARM_UP, repeats=1, keyed=True)


def _key_cases(run: Run) -> list[str]:
    cases = modexp_cases.of(run.settings)
    main = min((bits for _, bits in cases.values()), key=lambda bits: abs(bits - MAIN_BITS))
    named = [case for case, (o, bits) in cases.items() if bits == main and o in ("sign", "verify")]
    return named or [*cases][:1]


def _headline(speeds: Speeds, config: str, baseline: str, opening: str) -> str:
    titles = modexp_cases.titles(modexp_cases.of(speeds.run.settings))
    parts = (
        f"{times(speeds.ratio(config, c, baseline))} in {titles[c]}" for c in _key_cases(speeds.run)
    )
    return f"{opening}, the speed against stock is {' and '.join(parts)}."


def _figure(
    speeds: Speeds, title: str, configs: Sequence[str], baseline: str, cases: Cases
) -> Chart:
    """Of RSA alone, if it is among the cases, and by size where it has several."""
    axis = f"Speed against {speeds.run.label(baseline)}"
    rsa = {case: parts for case, parts in cases.items() if parts[0] in RSA}
    if not rsa or len(speeds.run.settings["bits"]) == 1:
        marks = speeds.by_case(modexp_cases.titles(rsa or cases), configs, baseline)
        return Rows(title, {"": marks}, axis, bars=True, scale=scales.TIMES)
    panels = {}
    for operation in dict.fromkeys(operation for operation, _ in rsa.values()):
        by_size = {bits: case for case, (o, bits) in rsa.items() if o == operation}
        curves = (speeds.curve(c, by_size, baseline) for c in configs if c in speeds.run.configs)
        panels[f"RSA {operation}"] = [curve for curve in curves if curve.points]
    return Curves(title, panels, "Size of key (bits)", axis)


STUDY = ModExp()
