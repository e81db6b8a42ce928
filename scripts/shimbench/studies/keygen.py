"""RSA key generation: stock, the shim, Intel IPP and BoringSSL, key by key."""

import argparse
import contextlib
import math
import statistics
from collections.abc import Sequence

from shimbench import analysis, assets, children, peers, stats, turns, wording
from shimbench.configs import ON_INVERSE, STOCK, STOCK_AGAIN, Config, Target
from shimbench.errors import InputError, MeasurementError
from shimbench.figures.times import Spread, Spreads, duration
from shimbench.model import Json, Key, Run, Sample
from shimbench.peers import BORINGSSL, IPP
from shimbench.session import Round, Session
from shimbench.stats import Interval
from shimbench.study import Plan, Study, sizes
from shimbench.summary import Estimate, Summary, Table
from shimbench.turns import METRIC, Turns

KEYS = {512: 12, 1024: 6, 2048: 18, 3072: 1, 4096: 1}
"""For each side in a round."""
DEAREST_BITS = 4096
"""Beside 2048 bits, which is to get most of the time, it sits out every second round."""
MAIN_BITS = 2048
IPP_64 = "ipp-64"
IPP_ROUNDS = {IPP: 5, IPP_64: 64}
PEERS = (IPP, IPP_64, BORINGSSL)
PRIMALITY = (
    "The libraries do different work for a prime. From 2048 bits, OpenSSL builds each from two "
    "auxiliary primes, as FIPS 186 describes, and tests every candidate against e before any "
    "trial division. 3.0 does that with BN_gcd, and gives a prime 64 Miller-Rabin rounds; "
    "3.5 gives it 5, or 4 from RSA-3072. Below 2048 bits OpenSSL sieves random candidates. "
    "BoringSSL and Intel IPP use no auxiliary primes. BoringSSL picks its rounds by size, for an "
    "error within the key's security level. IPP leaves them to the caller, so it runs with both 5 "
    "and 64."
)


class KeyGen(Study):
    question = "Who generates RSA keys fastest: stock, the shim, Intel IPP or BoringSSL?"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--keys", type=int, metavar="N", help="keys of each size in a round")

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        if args.seconds:
            raise InputError("--seconds: keygen times whole keys: use --keys or --time-limit")
        if args.keys is not None and not 1 <= args.keys <= 10_000:
            raise InputError(f"--keys {args.keys}: choose from 1 to 10000")
        bits = sizes(args.bits, list(KEYS), KEYS)
        found = peers.find()
        settings: Json = {
            "bits": bits,
            "keys": [args.keys or KEYS[size] for size in bits],
            "alternating": [DEAREST_BITS] if MAIN_BITS in bits and not args.keys else [],
            "peers": peers.identities(found),
        }
        configs = [
            *target.controls(),
            target.defaults(),
            target.inverse().variant(ON_INVERSE, "shim's inverse"),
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
        smallest = session.settings["bits"][0]
        _turns([f"{smallest} 0"]).prove(session, {"addsub", "inverse"}, peers.staged(session))

    def measure(self, session: Session, round_: Round) -> list[Sample]:
        counts = zip(session.settings["bits"], session.settings["keys"], strict=True)
        resting = session.settings["alternating"] if round_.index % 2 else []
        keys = [(bits, i) for bits, count in counts if bits not in resting for i in range(count)]
        seed = round_.rng.getrandbits(32)
        driver = _turns([])
        times: dict[tuple[str, int], list[float]] = {}
        with contextlib.ExitStack() as stack:
            workers = []
            for config in round_.shuffled(peers.staged(session)):
                env = round_.environment(config)
                session.record(config, [driver.probe, "SEED", *config.args], env)
                worker = stack.enter_context(driver.worker(session, config, env, seed))
                worker.turn("512 65535", 0, 0)  # pays for the library's first use
                workers.append((config, worker))
            for bits, index in round_.shuffled(keys):
                moduli = {}
                for config, worker in round_.shuffled(workers):
                    ns, moduli[config.name] = map(float, worker.turn(f"{bits} {index}", 0, 0))
                    times.setdefault((config.name, bits), []).append(ns)
                require_same_key(session.configs, moduli)
            for config, worker in workers:
                session.require_library(config, children.mapped_libcrypto(worker.process))
        return [Sample(name, _case(bits), METRIC, ns) for (name, bits), ns in times.items()]

    def summarise(self, run: Run) -> Summary:
        bits = run.settings["bits"]
        main = MAIN_BITS if MAIN_BITS in bits else bits[-1]
        pairs = [(config, STOCK) for config in run.configs if config != STOCK]
        pairs += [(ON_INVERSE, peer) for peer in PEERS if peer in run.configs]
        ratios = {(*pair, size): _speedup(run, *pair, size) for pair in pairs for size in bits}
        against = ", ".join(
            f"{wording.times(ratios[config, baseline, main])} that of {run.label(baseline)}"
            for config, baseline in pairs
            if config == ON_INVERSE and baseline != BORINGSSL
        )
        headline = (
            f"RSA-{main} keys came fastest from {_fastest(run, main)}. "
            f"With the shim's inverse, OpenSSL's speed is {against}."
        )
        ratio_rows = [
            [
                f"{run.label(config)} ÷ {run.label(baseline)}",
                *(wording.times(ratios[config, baseline, size]) for size in bits),
            ]
            for config, baseline in pairs
        ]
        estimates = [
            Estimate(config, _case(size), METRIC, _level(run, config, size), "ns")
            for size in bits
            for config in run.configs
        ] + [
            Estimate(config, _case(size), METRIC, ratio, baseline=baseline)
            for (config, baseline, size), ratio in ratios.items()
        ]
        panels = {
            f"{_case(size)}, {wording.count(len(_times(run, STOCK, size)), 'key')} each": [
                Spread(config, run.label(config), _times(run, config, size))
                for config in run.configs
                if config != STOCK_AGAIN
            ]
            for size in bits
        }
        return Summary(
            headline,
            method="One process for each configuration, all pinned to one CPU, took turns to make "
            "a key with e = 65537, timed in CPU time. Inside the probe a seeded stream replaces "
            "the random generator, so stock and the shim try the "
            "same candidates; a run is refused unless they make the same keys. IPP draws from that "
            "stream too, and BoringSSL from its own generator; their keys differ, hence their "
            "wider intervals. Every key's size, primes and private parts are checked. Times are "
            "heavy-tailed, so ratios are of geometric means, with Student's t intervals on the "
            "rounds' mean logarithms.",
            tables=[
                Table("Speed of key generation", ["", *map(_case, bits)], ratio_rows),
                *(_distribution(run, size) for size in bits),
            ],
            estimates=estimates,
            warnings=analysis.noise_warnings(run, [_case(size) for size in bits], METRIC),
            notes=[PRIMALITY],
            figures={"": Spreads(headline, panels, "Time for one key (log scale)")},
        )


def require_same_key(configs: Sequence[Config], moduli: dict[str, float]) -> None:
    """The pairing rests on every OpenSSL side having done the same search."""
    for config in configs:
        if config.name not in PEERS and moduli[config.name] != moduli[STOCK]:
            raise MeasurementError(
                f"{config.label} made another key than stock from the same random stream, so "
                "their times cannot be paired. Does OPENSSL_CONF load another provider?"
            )


def _turns(cases: Sequence[str]) -> Turns:
    return Turns(assets.probe("keygen"), cases, timeout=600)


def _case(bits: int) -> str:
    return f"RSA-{bits}"


def _fastest(run: Run, bits: int) -> str:
    """Names every side that cannot be told from the best."""
    sides = sorted(
        (config for config in run.configs if config != STOCK_AGAIN),
        key=lambda config: _level(run, config, bits).value,
    )
    level = [side for side in sides if not _speedup(run, side, sides[0], bits).excludes(1)]
    names = [f"the {run.label(s)}" if run.configs[s].shim else run.label(s) for s in level]
    if len(names) == 1:
        return names[0]
    return f"{names[0]}, but it is too close to call against {', '.join(names[1:])}"


def _times(run: Run, config: str, bits: int) -> list[float]:
    return [ns for keys in run.samples[Key(config, _case(bits), METRIC)].values() for ns in keys]


def _mean_logs(run: Run, config: str, bits: int) -> list[float]:
    series = run.samples[Key(config, _case(bits), METRIC)]
    return [statistics.fmean(map(math.log, series[index])) for index in sorted(series)]


def _level(run: Run, config: str, bits: int) -> Interval:
    return stats.from_logs(_mean_logs(run, config, bits))


def _speedup(run: Run, config: str, baseline: str, bits: int) -> Interval:
    """Unlike the rounds' medians, their mean logarithms keep the pairing of every key."""
    rounds = zip(_mean_logs(run, baseline, bits), _mean_logs(run, config, bits), strict=True)
    return stats.from_logs([theirs - ours for theirs, ours in rounds])


def _distribution(run: Run, bits: int) -> Table:
    rows = []
    for config in run.configs:
        times, level = _times(run, config, bits), _level(run, config, bits)
        ends = " [{}, {}]".format(*map(duration, level.bounds)) if level.bounds else ""
        observed = (min(times), statistics.median(times), statistics.fmean(times), max(times))
        rows.append([run.label(config), duration(level.value) + ends, *map(duration, observed)])
    title = f"{_case(bits)}: time for one key, of {len(_times(run, STOCK, bits)):,}"
    return Table(title, ["", "geometric mean", "least", "median", "mean", "most"], rows)


STUDY = KeyGen()
