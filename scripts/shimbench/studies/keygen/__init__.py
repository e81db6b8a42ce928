"""Searches for primes: RSA keys in stock, the shim, Intel IPP and BoringSSL, and DSA parameters."""

import argparse
from collections.abc import Sequence

from shimbench.data.config_names import DEFAULTS, FAST, ON_INVERSE, STOCK
from shimbench.data.model import MAIN_BITS, Json, Run, Sample
from shimbench.errors import InputError, MeasurementError
from shimbench.measure import exponentiation, peers, turns
from shimbench.measure.exponentiation import Work
from shimbench.measure.peers import BORINGSSL, IPP
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study, sizes
from shimbench.measure.turns import METRIC, Turns
from shimbench.present import wording
from shimbench.present.figures import scales
from shimbench.present.figures.rows import Rows
from shimbench.present.speeds import AXIS
from shimbench.present.summary import Summary, Table
from shimbench.studies.keygen.times import IPP_64, PEERS, KeyTimes
from shimbench.system.configs import Target

PROBE = Turns("keygen", [], timeout=600, keyed=True)
KEYS = {512: (24, 6), 1024: (16, 3), 2048: (16, 3), 3072: (8, 1), 4096: (5, 1)}
"""In a round: for each side in MANY_KEYS, and for each of the others."""
MANY_KEYS = (FAST, IPP, BORINGSSL)
RSA_ONLY = (*PEERS, DEFAULTS, ON_INVERSE)
OTHER_SEARCHES = {"DSA": "DSA-{} parameters", "prime": "{}-bit prime"}
IPP_ROUNDS = {IPP: 5, IPP_64: 64}
PRIMALITY = (
    "The libraries do different work for a prime. From 2048 bits, OpenSSL builds each from two "
    "auxiliary primes, as FIPS 186 describes, and tests every candidate against e before any "
    "trial division. 3.0 does that with BN_gcd, and gives a prime 64 Miller-Rabin rounds; "
    "3.5 gives it 5, or 4 from RSA-3072. Below 2048 bits OpenSSL sieves random candidates. "
    "BoringSSL and Intel IPP use no auxiliary primes. BoringSSL picks its rounds by size, for an "
    "error within the key's security level. IPP leaves them to the caller, so it runs with both 5 "
    "and 64."
)
METHOD = (
    "One process for each configuration, all pinned to one CPU, took turns to make a key with "
    "e = 65537, DSA parameters or a prime, timed in CPU time. Inside the probe a seeded stream "
    "replaces the random generator, so stock and the shim try the same candidates; a run is "
    "refused unless they find the same numbers and read the stream equally far. IPP draws from "
    "that stream too, and BoringSSL from its own generator; their keys differ, hence their wider "
    "intervals. Where one of OpenSSL's sides made fewer keys than SHIM_FAST, its geometric mean is "
    "SHIM_FAST's times their ratio on the keys that both made. All results are checked. Times are "
    "heavy-tailed, so ratios are of geometric means, with Student's t intervals on the rounds' "
    "mean logarithms. A size's ranking allows for its number of pairs, by Bonferroni's rule."
)


class KeyGen(Study):
    question = "Who generates RSA keys fastest: stock, the shim, Intel IPP or BoringSSL?"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--keys", type=int, metavar="N", help="keys of each size in a round")
        parser.add_argument(
            "--rsa-only",
            action="store_true",
            help=f"leave out the DSA parameters and the primes that come with --bits {MAIN_BITS}",
        )

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        if args.seconds:
            raise InputError("--seconds: keygen times whole keys: use --keys or --time-limit")
        if args.keys is not None and not 1 <= args.keys <= 10_000:
            raise InputError(f"--keys {args.keys}: choose from 1 to 10000")
        bits = sizes(args.bits, list(KEYS), KEYS)
        found = peers.find()
        settings: Json = {
            "bits": bits,
            "keys": [args.keys or KEYS[size][0] for size in bits],
            "paired_keys": [args.keys or KEYS[size][1] for size in bits],
            "others": [*OTHER_SEARCHES] if MAIN_BITS in bits and not args.rsa_only else [],
            "peers": peers.identities(found),
        }
        fast = target.fast("SHIM_FAST")
        configs = [
            *target.controls(),
            target.defaults(),
            target.inverse("shim's inverse"),
            fast,
            *(
                fast.variant(f"{FAST}-{kernel}", f"SHIM_FAST, {kernel}", SHIM_MODEXP=kernel)
                for kernel in target.kernels_of("modexp")
            ),
        ]
        if IPP in settings["peers"]:
            configs += [
                target.plain(name, f"Intel IPP (Miller-Rabin ×{rounds})", IPP, str(rounds))
                for name, rounds in IPP_ROUNDS.items()
            ]
        if BORINGSSL in settings["peers"]:
            configs.append(target.plain(BORINGSSL, "BoringSSL", BORINGSSL))
        return Plan(configs, turns.METRICS, settings, 40, time_limit=540, notes=peers.notes(found))

    def prove(self, session: Session) -> None:
        peers.stage_libraries(session)
        exponentiation.prove(session, PROBE, _works(session.settings))

    def measure(self, session: Session, round_: Round) -> list[Sample]:
        settings = session.settings
        counts = zip(settings["keys"], settings["paired_keys"], strict=True)
        sides: dict[tuple[str, int], Sequence[str]] = {
            (case, index): [*session.run.configs] if index < few else MANY_KEYS
            for case, (many, few) in zip(_rsa(settings), counts, strict=True)
            for index in range(many)
        }
        for case in _others(settings):
            sides[case, 0] = [name for name in session.run.configs if name not in RSA_ONLY]
        times: dict[tuple[str, str], dict[int, float]] = {}
        with PROBE.workers(session, round_, session.configs) as workers:
            for _, worker in workers:
                worker.turn("RSA-512 65535", 0, 0)  # pays for the library's first use
            for case, index in round_.shuffled(sides):
                found = {}
                for config, worker in turns.in_turns(round_, workers):
                    if config.name in sides[case, index]:
                        ns, found[config.name] = map(float, worker.turn(f"{case} {index}", 0, 0))
                        times.setdefault((config.name, case), {})[index] = ns
                require_same_search(session.run, case, found)
        return [
            Sample(name, case, METRIC, [ns[index] for index in sorted(ns)])
            for (name, case), ns in times.items()
        ]

    def summarise(self, run: Run) -> Summary:
        times, rsa, others = KeyTimes(run, METRIC), _rsa(run.settings), _others(run.settings)
        cases, ours, main = rsa | others, times.anchor, f"RSA-{run.main_bits}"
        rivals = [config for config in (STOCK, IPP, BORINGSSL) if config in run.configs]
        pairs = [(ours, peer) for peer in PEERS]
        places = {case: times.places([ours, *rivals], case) for case in rsa}
        # A side that the best clearly beats may share its place, through a third between them.
        best, *rest = places[main][0]
        close = [run.label(s) for s in rest if not times.differ(best, s, main, [ours, *rivals])]
        against = (
            f"{wording.times(times.ratio(ours, main, r))} that of {run.label(r)}" for r in rivals
        )
        undecided = [case for case in rsa if len(places[case][0]) > 1]
        order = [
            [case, ", then ".join(" or ".join(map(run.label, group)) for group in places[case])]
            for case in rsa
        ]
        sides, drawn = [(side, STOCK) for side in times.sides(main)] + pairs, [ours, *rivals[1:]]
        bars = ", ".join(f"{run.label(c)} {times.ratio(c, main).value:.2f}×" for c in drawn)
        title = f"Speed of making {main} keys, against stock: {bars}."
        summary = Summary(
            f"{main} keys came fastest from {run.label(best)}"
            + f", but it is too close to call against {', '.join(close)}" * bool(close)
            + f". With {run.label(ours)}, OpenSSL's speed is {', '.join(against)}."
            + f" No winner can be named at {', '.join(undecided)}." * bool(undecided),
            METHOD,
            [
                times.grid("Speed of key generation, against stock", rsa, sides),
                *[times.grid("Speed of other searches for primes", others, sides)] * bool(others),
                Table("Ranking", ["", "fastest first"], order),
                *[exponentiation.choice_table(times, ours, [*cases])] * (ours == FAST),
            ],
            times.estimates(cases, pairs),
            times.noise_warnings(cases),
            figures={
                "": Rows(title, {"": times.by_case(cases, drawn)}, AXIS, True, scales.TIMES),
                "times": times.figure(drawn, cases),
            },
            key_cases=[main],
        )
        if unranked := [case for case in rsa if len(places[case]) <= len(rivals)]:
            summary.notes.append(
                f'Not every place is decided at {", ".join(unranked)}: the sides joined by "or" '
                "cannot be told apart with this many keys. Raise --rounds, or name fewer --bits."
            )
        summary.notes.append(PRIMALITY)
        exponentiation.add_proofs(summary, run, _works(run.settings))
        summary.tables += map(times.table, cases)
        return summary


def require_same_search(run: Run, case: str, fingerprints: dict[str, float]) -> None:
    """The pairing rests on every OpenSSL side having done the same search."""
    for config, found in fingerprints.items():
        if config not in PEERS and found != fingerprints.get(STOCK, found):
            raise MeasurementError(
                f"{run.label(config)} made another {case} than stock from the same random stream, "
                "so their times cannot be paired. Does OPENSSL_CONF load another provider?"
            )


def _rsa(settings: Json) -> dict[str, str]:
    """Cases, each with its title."""
    return {f"RSA-{bits}": f"RSA-{bits}" for bits in settings["bits"]}


def _others(settings: Json) -> dict[str, str]:
    kinds = settings["others"]
    return {f"{kind}-{MAIN_BITS}": OTHER_SEARCHES[kind].format(MAIN_BITS) for kind in kinds}


def _works(settings: Json) -> dict[str, Work]:
    """Two primes get at least 4 rounds each, and one prime on its own 64."""
    return {
        case: Work("single", bits // 2, 8, {"addsub", "inverse"})
        for case, bits in zip(_rsa(settings), settings["bits"], strict=True)
    } | dict.fromkeys(_others(settings), Work("single", MAIN_BITS, 64))


STUDY = KeyGen()
