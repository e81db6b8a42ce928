"""Configurations: the sides of a comparison, each with its own environment."""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from shimbench import assets, children
from shimbench.errors import InputError, MeasurementError
from shimbench.model import ConfigRecord, Library
from shimbench.openssl import OpenSSL

STOCK = "stock"
STOCK_AGAIN = "stock-again"
DEFAULTS = "defaults"
ON = "blinding-on"
OFF = "blinding-off"
ON_SIMD = "blinding-on-simd"
OFF_SIMD = "blinding-off-simd"
FOUR = (ON, ON_SIMD, OFF, OFF_SIMD)
ON_INVERSE = "blinding-on-inverse"
EVERYTHING = "everything-on"

KERNELS = ("avx512", "avx2", "sse42", "scalar")
"""Widest first."""


@dataclass(frozen=True)
class Config:
    name: str
    label: str
    openssl: OpenSSL
    shim: Path | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    args: tuple[str, ...] = ()
    """Extra arguments for the timed program."""

    def environment(self) -> dict[str, str]:
        env = self.openssl.environment() | dict(self.env)
        return preload(env, self.shim) if self.shim else env

    def record(self) -> ConfigRecord:
        shim = Library(str(self.shim), assets.sha256(self.shim)) if self.shim else None
        return ConfigRecord(self.label, self.openssl.record(), shim, {**self.env}, [*self.args])

    def variant(self, name: str, label: str, **env: str) -> "Config":
        return dataclasses.replace(self, name=name, label=label, env={**self.env, **env})


def preload(env: Mapping[str, str], library: Path) -> dict[str, str]:
    """`env` with `library` in front of whatever it preloads already."""
    entry = str(library)
    if ":" in entry:
        raise InputError(f"{library} cannot be preloaded from a path with a colon: move it")
    if " " in entry:  # LD_PRELOAD splits on spaces, and the library path does not
        env, entry = children.search_first(env, library.parent), library.name
    return {**env, "LD_PRELOAD": f"{entry} {env.get('LD_PRELOAD', '')}".strip()}


@dataclass(frozen=True)
class Target:
    """An OpenSSL and a shim to measure it with. Makes the usual configurations."""

    openssl: OpenSSL
    shim: Path

    def plain(self, name: str, label: str, *args: str) -> Config:
        return Config(name, label, self.openssl, args=args)

    def shimmed(self, name: str, label: str, **env: str) -> Config:
        if obstacle := self.openssl.preload_obstacle:
            raise MeasurementError(f"shim not loaded: {obstacle}")
        return Config(name, label, self.openssl, self.shim, env)

    def controls(self) -> list[Config]:
        return [self.plain(STOCK, "stock"), self.plain(STOCK_AGAIN, "stock again")]

    def defaults(self) -> Config:
        return self.shimmed(DEFAULTS, "shim defaults")

    def four(self) -> list[Config]:
        kernel = self.kernels[0]
        simd = kernel if kernel == "avx512" else f"{kernel} (no AVX-512)"
        return [
            self.shimmed(
                name,
                f"blinding {blinding}, add/sub {'off' if addsub == 'off' else simd}",
                SHIM_BLINDING=blinding,
                SHIM_ADDSUB=addsub,
            )
            for name, blinding, addsub in (
                (ON, "on", "off"),
                (ON_SIMD, "on", kernel),
                (OFF, "off", "off"),
                (OFF_SIMD, "off", kernel),
            )
        ]

    def blinding(self) -> list[Config]:
        """Blinding on and off, and nothing else of the shim's."""
        return [
            self.shimmed(name, f"blinding {mode}", SHIM_BLINDING=mode, SHIM_ADDSUB="off")
            for name, mode in ((ON, "on"), (OFF, "off"))
        ]

    def inverse(self) -> Config:
        """Differs from ON in the inverse alone."""
        switches = {"SHIM_BLINDING": "on", "SHIM_ADDSUB": "off", "SHIM_INVERSE": "on"}
        return self.shimmed(ON_INVERSE, "blinding on, shim's inverse", **switches)

    def everything(self) -> Config:
        """Blinded, with every kernel. `auto` may decline one: see `proof.modexp_ran`."""
        switches = {"SHIM_ADDSUB": "auto", "SHIM_INVERSE": "on", "SHIM_MODEXP": "auto"}
        return self.shimmed(EVERYTHING, "everything on", SHIM_BLINDING="on", **switches)

    def standard(self) -> list[Config]:
        return [*self.controls(), self.defaults(), *self.four()]

    @functools.cached_property
    def kernels(self) -> list[str]:
        """The add/sub kernels that the shim agrees to run here, widest first."""
        command = [str(self.openssl.program), "version"]
        usable = []
        for kernel in KERNELS:
            env = self.shimmed(kernel, kernel, SHIM_ADDSUB=kernel).environment()
            result = children.run(command, env, check=False)
            if result.returncode == 0:
                usable.append(kernel)
            elif result.returncode != 2:
                raise children.failed(command, result.returncode, result.stderr)
        if not usable:  # any CPU runs the scalar kernel, so the library is the cause
            raise InputError(
                f"the shim cannot work in {self.openssl.version}: name another with --openssl"
                + children.last_lines(result.stderr)
            )
        return usable
