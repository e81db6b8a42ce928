"""The two builds of a comparison, and their configurations."""

import argparse
import dataclasses
from collections.abc import Mapping, Sequence

from shimbench.data.config_names import DEFAULTS, FAST, FOUR, LABELS, ON_INVERSE, STOCK, four_label
from shimbench.data.model import Run
from shimbench.errors import InputError, MeasurementError
from shimbench.system import assets, children, openssl
from shimbench.system.configs import Config, Target

BASELINE, CANDIDATE = BOTH = "baseline", "candidate"
MODEXP = "modexp"
FAMILIES = ("addsub", "inverse", "modexp")
CONFIGS = (STOCK, DEFAULTS, *FOUR, ON_INVERSE, MODEXP, FAST)
"""Beside these, each kernel that runs here has one, named FAMILY-KERNEL."""


def name(side: str, config: str) -> str:
    return f"{side}-{config}"


def pair(config: str) -> list[str]:
    return [name(side, config) for side in BOTH]


def label(config: str, env: Mapping[str, str]) -> str:
    """Without its side."""
    if config in FOUR:
        return four_label(env)
    forced = " ".join(f"{kernel} kernel" for kernel in env.values())
    return "every accelerator" if config == FAST else LABELS.get(config, forced)


def forcing(target: Target, family: str, kernel: str) -> Config:
    config, env = f"{family}-{kernel}", {f"SHIM_{family.upper()}": kernel}
    return target.shimmed(config, label(config, env), **env)


def baseline(args: argparse.Namespace, candidate: Target) -> Target:
    """The candidate, with what the flags replace."""
    build, shim = candidate.openssl, candidate.shim
    if args.baseline_openssl:
        build = openssl.locate(args.baseline_openssl, "--baseline-openssl")
    if args.baseline_shim:
        shim = assets.chosen_shim(args.baseline_shim, "--baseline-shim")
    return Target(build, shim)


def require_two(args: argparse.Namespace, baseline: Target, candidate: Target) -> None:
    """One file twice is refused; a copy is not."""
    pairs = []
    if args.baseline_openssl:
        pairs.append([t.openssl.libcrypto or t.openssl.program for t in (baseline, candidate)])
    if args.baseline_shim:
        pairs.append([baseline.shim, candidate.shim.resolve()])
    for old, new in pairs:
        if old == new:
            raise InputError(
                f"the baseline and the candidate resolve to one file, {old}: name two builds, "
                "or a copy if you mean to compare a build with itself"
            )


def describe(args: argparse.Namespace, baseline: Target) -> str:
    """Names the baseline, without the directories of an absolute path."""
    parts = [baseline.openssl.version] * bool(args.baseline_openssl)
    if path := args.baseline_shim:
        shown = path.name if path.is_absolute() else path
        parts.append(f"{shown} (SHA-256 {assets.sha256(baseline.shim)[:8]})")
    return " with ".join(parts)


def identical(one: Config, other: Config) -> bool:
    def hashes(config: Config) -> list[str]:
        files = (config.openssl.program, config.openssl.libcrypto, config.shim)
        return [assets.sha256(file) for file in files if file]

    return hashes(one) == hashes(other)


def switches(target: Target) -> list[Config]:
    """Every configuration with the shim that it agrees to run here."""
    found = [target.defaults(), *target.four()]
    modexp = {"SHIM_MODEXP": "auto"}
    alone = target.shimmed(MODEXP, label(MODEXP, modexp), **modexp)
    for config in (target.inverse(), alone, target.fast()):
        command = [str(target.openssl.program), "version"]
        if children.run(command, config.environment(), check=False).returncode != 2:
            found.append(config)  # a crash is left for the proof to report
    return found + [forcing(target, f, kernel) for f in FAMILIES for kernel in target.kernels_of(f)]


def require_no_loss(before: Sequence[Config], after: Sequence[Config]) -> None:
    kept = {config.name for config in after}
    if lost := [config for config in before if config.shim and config.name not in kept]:
        raise MeasurementError(
            f"a switch stopped working: the candidate refuses '{lost[0].label}' ({lost[0].name})"
        )


def require_same_reach(baseline: Run, candidate: Run) -> None:
    if baseline.reach != candidate.reach:
        raise InputError(
            f"cannot compare: the builds differ in reach (baseline {baseline.reach}, "
            f"candidate {candidate.reach}): see `shimbench doctor`"
        )


def on_side(side: str, config: Config) -> Config:
    return dataclasses.replace(
        config, name=name(side, config.name), label=f"{side}: {config.label}"
    )
