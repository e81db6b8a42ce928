"""Throwaway keys in a session's directory. scripts/probes/lib/keys.h reads them."""

from collections.abc import Iterable
from pathlib import Path

from shimbench.data.config_names import FAST
from shimbench.measure.session import Session
from shimbench.system import children


def name(bits: int, primes: int = 2) -> str:
    return f"rsa{bits}" if primes == 2 else f"rsa{bits}-{primes}primes"


def path(session: Session, bits: int, primes: int = 2) -> Path:
    return session.scratch / f"{name(bits, primes)}.pem"


def generate(session: Session, bits: int, primes: int = 2) -> None:
    openssl = session.configs[0].openssl
    options = ["-pkeyopt", f"rsa_keygen_bits:{bits}", "-pkeyopt", f"rsa_keygen_primes:{primes}"]
    command = [str(openssl.program), "genpkey", "-algorithm", "RSA", *options]
    # Stock takes minutes over the longest keys, and SHIM_FAST searches for the same primes.
    fast = [config for config in session.configs if config.name == FAST and bits > 4096]
    env = (fast[0] if fast else openssl).environment()
    key = children.run(command, env, timeout=30 + bits / 8).stdout
    path(session, bits, primes).write_text(key)


def stage(session: Session, sizes: Iterable[int]) -> None:
    """One key of each size, which every side then uses."""
    for bits in sizes:
        generate(session, bits)


def stage_dsa(session: Session, bits: int) -> None:
    """With a q of 160 bits, like the key in `openssl speed dsa`."""
    openssl, parameters = session.configs[0].openssl, session.scratch / "dsa-parameters.pem"
    options = [f"-pkeyopt={o}" for o in ("type:fips186_2", f"pbits:{bits}", "qbits:160")]
    for arguments in (
        ["-genparam", "-algorithm=DSA", *options, f"-out={parameters}"],
        [f"-paramfile={parameters}", f"-out={session.scratch / f'dsa{bits}.pem'}"],
    ):
        children.run([openssl.program, "genpkey", *arguments], openssl.environment(), timeout=300)
