"""Throwaway RSA keys in a session's directory. scripts/probes/signer.h reads them."""

import dataclasses
from pathlib import Path

from shimbench import children
from shimbench.configs import Config
from shimbench.session import Session

MAIN_BITS = 2048


def main_size(bits: list[int]) -> int:
    """The size that a headline is about."""
    return MAIN_BITS if MAIN_BITS in bits else bits[0]


def name(bits: int, primes: int = 2) -> str:
    return f"rsa{bits}" if primes == 2 else f"rsa{bits}-{primes}primes"


def path(session: Session, bits: int, primes: int = 2) -> Path:
    return session.scratch / f"{name(bits, primes)}.pem"


def generate(session: Session, bits: int, primes: int = 2) -> None:
    openssl = session.configs[0].openssl
    options = ["-pkeyopt", f"rsa_keygen_bits:{bits}", "-pkeyopt", f"rsa_keygen_primes:{primes}"]
    command = [str(openssl.program), "genpkey", "-algorithm", "RSA", *options]
    key = children.run(command, openssl.environment(), timeout=30 + bits / 8).stdout
    path(session, bits, primes).write_text(key)


def probe_configs(session: Session) -> list[Config]:
    """The session's configurations, with the keys' directory as the probe's argument."""
    return [dataclasses.replace(c, args=(str(session.scratch),)) for c in session.configs]
