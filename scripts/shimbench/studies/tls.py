"""Full TLS handshakes for each CPU-second of a real nginx with an RSA certificate."""

import argparse
import contextlib
import functools
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from shimbench.data.config_names import FAST
from shimbench.data.model import MAIN_BITS, Metric, Run, Sample, main_size
from shimbench.errors import MeasurementError
from shimbench.measure import key_files, proof, turns
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study, sizes
from shimbench.present import four
from shimbench.present.summary import Summary
from shimbench.system import children, machine, nginx
from shimbench.system.configs import Config, Target

RATE = "rate"
KNOWN_BITS = (2048, 3072, 4096, 7680)
"""Clients refuse shorter keys."""
CYCLE = 32
TURN = 4
"""Handshakes: so few that all servers meet the host in one state."""
WARM_UP = 16
"""Covers the key's first use, and the server's own."""
SECONDS_PER_CYCLE = 0.05
"""Roughly; it only turns --seconds into a number of handshakes."""
MAIN_SIZE_SAMPLES = 3


def case_name(bits: int) -> str:
    return f"rsa{bits} handshake"


class Tls(Study):
    question = "Would a server notice? Full handshakes for each CPU-second of nginx."

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        nginx.require()
        settings = {
            "bits": sizes(args.bits, [MAIN_BITS, 4096], KNOWN_BITS),
            "handshakes": CYCLE * max(1, round((args.seconds or 0) / SECONDS_PER_CYCLE)),
        }
        settings["proved_bits"] = settings["bits"]
        metrics = {RATE: Metric("handshakes/CPU s", "higher")}
        configs = [*target.standard(), target.fast()]
        return Plan(configs, metrics, settings, rounds=100, time_limit=180)

    def prove(self, session: Session) -> None:
        bits = session.settings["bits"]
        for size in bits:
            _make_certificate(session, size)
        for config in session.configs:
            for size in bits if config.name == FAST else bits[:1]:
                with (
                    session.proving(config, proof.EVERY_SWITCH) as env,
                    _serving(session, size, config, turns.follow(config, env)) as server,
                ):
                    server.handshakes(CYCLE)
                    server.finish()
                _require_full_handshakes(session, config)

    def measure(self, session: Session, round_: Round) -> Iterator[Sample]:
        sizes_, count = session.settings["bits"], session.settings["handshakes"]
        others = sorted(os.sched_getaffinity(0) - {session.cpu})
        if not others:
            session.note("The client had to share the server's CPU.")
        for bits in round_.shuffled(sizes_):
            with (
                turns.running(
                    session,
                    round_,
                    session.configs,
                    lambda _: nginx.command("DIRECTORY"),
                    functools.partial(_serving, session, bits),
                ) as servers,
                children.pinned(others[-1] if others else None),
            ):
                for _, server in servers:
                    server.handshakes(WARM_UP)
                for _ in range(MAIN_SIZE_SAMPLES if bits == main_size(sizes_) else 1):
                    yield from _take_turns(round_, servers, case_name(bits), count)

    def summarise(self, run: Run) -> Summary:
        method = (
            "Each round started one single-process nginx for each configuration, on loopback and "
            "pinned to one CPU. In random order, after a warm-up, one client made full TLS 1.3 "
            f"handshakes (X25519) in turns of {TURN}, singly, each with an empty reply. A sample "
            f"is {run.settings['handshakes']} of them over the server's user and system CPU time. "
            "Each was seen to make one private-key operation."
        )
        columns = {"handshake": {bits: case_name(bits) for bits in run.settings["bits"]}}
        summary = four.summarise(run, RATE, columns, f"nginx with RSA-{run.main_bits}", method)
        summary.notes.append(
            "No session is resumed and no content served: a real server notices less."
        )
        return summary


def _take_turns(
    round_: Round, servers: list[tuple[Config, nginx.Server]], case: str, count: int
) -> Iterator[Sample]:
    """A waiting server uses no CPU time, so its clock is read only before and after."""
    before = [server.cpu_seconds() for _, server in servers]
    for _, server in turns.in_turns(round_, servers, count // TURN):
        server.handshakes(TURN)
        time.sleep(machine.clock_recovery())
    for (config, server), start in zip(servers, before, strict=True):
        yield Sample(config.name, case, RATE, [count / (server.cpu_seconds() - start)])


def _make_certificate(session: Session, bits: int) -> None:
    key_files.generate(session, bits)
    openssl, key = session.configs[0].openssl, key_files.path(session, bits)
    options = ["-x509", "-config", os.devnull, "-subj", "/CN=localhost", f"-out={key}.crt"]
    children.run([openssl.program, "req", *options, "-key", key], openssl.environment())


def _serving(
    session: Session, bits: int, config: Config, env: Mapping[str, str]
) -> contextlib.AbstractContextManager[nginx.Server]:
    key = key_files.path(session, bits)
    return nginx.serving(key, Path(f"{key}.crt"), env, session.cpu)


def _require_full_handshakes(session: Session, config: Config) -> None:
    report = session.run.proofs[-1].report
    if report and (signed := report["blinding"]["private_ops"]) not in (None, CYCLE):
        raise MeasurementError(
            f"'{config.label}' made {signed} private-key operations in {CYCLE} handshakes, "
            "instead of one in each"
        )


STUDY = Tls()
