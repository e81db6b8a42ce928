"""The two builds of a comparison, and their configurations."""

import argparse
import dataclasses
from collections.abc import Sequence

from shimbench import assets, children, openssl
from shimbench.configs import DEFAULTS, FOUR, ON_INVERSE, STOCK, Config, Target
from shimbench.errors import InputError, MeasurementError

BASELINE, CANDIDATE = "baseline", "candidate"
MODEXP = "modexp"
CONFIGS = (STOCK, DEFAULTS, *FOUR, ON_INVERSE, MODEXP)


def name(side: str, config: str) -> str:
    return f"{side}-{config}"


def baseline(args: argparse.Namespace, candidate: Target) -> Target:
    """The candidate, with what the flags replace. One file twice is refused; a copy is not."""
    if not args.baseline_openssl and not args.baseline_shim:
        raise InputError("name a baseline with --baseline-shim or --baseline-openssl")
    build, shim = candidate.openssl, candidate.shim
    pairs = []
    if args.baseline_openssl:
        build = openssl.locate(args.baseline_openssl)
        pairs.append([b.libcrypto or b.program for b in (build, candidate.openssl)])
    if args.baseline_shim:
        if not args.baseline_shim.is_file():
            raise InputError(f"--baseline-shim {args.baseline_shim}: no such file")
        shim = args.baseline_shim.resolve()
        pairs.append([shim, candidate.shim.resolve()])
    for old, new in pairs:
        if old == new:
            raise InputError(
                f"the baseline and the candidate resolve to one file, {old}: name two builds, "
                "or a copy if you mean to compare a build with itself"
            )
    return Target(build, shim)


def identical(one: Config, other: Config) -> bool:
    def hashes(config: Config) -> list[str]:
        files = (config.openssl.program, config.openssl.libcrypto, config.shim)
        return [assets.sha256(file) for file in files if file]

    return hashes(one) == hashes(other)


def switches(target: Target) -> list[Config]:
    """Every configuration with the shim that it agrees to run here."""
    found = [target.defaults(), *target.four()]
    for config in (
        target.inverse(),
        target.shimmed(MODEXP, "modexp avx512", SHIM_MODEXP="avx512"),
    ):
        command = [str(target.openssl.program), "version"]
        if children.run(command, config.environment(), check=False).returncode != 2:
            found.append(config)  # a crash is left for the proof to report
    return found


def require_no_loss(before: Sequence[Config], after: Sequence[Config]) -> None:
    kept = [config.env for config in after]
    if lost := [config.label for config in before if config.env not in kept]:
        raise MeasurementError(f"a switch stopped working: the candidate refuses '{lost[0]}'")


def on_side(side: str, config: Config) -> Config:
    return dataclasses.replace(
        config, name=name(side, config.name), label=f"{side}: {config.label}"
    )
