"""Configurations: the sides of a comparison, each with its own environment."""

import dataclasses
import functools
import json
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from shimbench.data import config_names as names
from shimbench.data.model import ConfigRecord, Json, Library
from shimbench.errors import InputError, MeasurementError
from shimbench.system import assets, children
from shimbench.system.openssl import OpenSSL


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
    """`env` with `library` after whatever it preloads already, as a sanitizer must come first.

    Another libshim.so is dropped, since the first copy would do all the work.
    """
    entry = str(library)
    if ":" in entry:
        raise InputError(f"{library} cannot be preloaded from a path with a colon: move it")
    if " " in entry:  # LD_PRELOAD splits on spaces, and the library path does not
        env, entry = children.search_first(env, library.parent), library.name
    earlier = env.get("LD_PRELOAD", "").replace(":", " ").split()
    others = [each for each in earlier if Path(each).name != "libshim.so"]
    return {**env, "LD_PRELOAD": " ".join([*others, entry])}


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
        return [self.plain(name, names.LABELS[name]) for name in (names.STOCK, names.STOCK_AGAIN)]

    def defaults(self) -> Config:
        return self.shimmed(names.DEFAULTS, names.LABELS[names.DEFAULTS])

    def four(self) -> list[Config]:
        kernel = self.kernels[0]
        switches = {
            name: {"SHIM_BLINDING": blinding, "SHIM_ADDSUB": addsub}
            for name, blinding, addsub in (
                (names.ON, "on", "off"),
                (names.ON_SIMD, "on", kernel),
                (names.OFF, "off", "off"),
                (names.OFF_SIMD, "off", kernel),
            )
        }
        return [self.shimmed(name, names.four_label(env), **env) for name, env in switches.items()]

    def blinding(self) -> list[Config]:
        """Blinding on and off, and nothing else of the shim's."""
        return [
            self.shimmed(name, f"blinding {mode}", SHIM_BLINDING=mode, SHIM_ADDSUB="off")
            for name, mode in ((names.ON, "on"), (names.OFF, "off"))
        ]

    def inverse(self, label: str = names.LABELS[names.ON_INVERSE]) -> Config:
        """Differs from ON in the inverse alone."""
        switches = {"SHIM_BLINDING": "on", "SHIM_ADDSUB": "off", "SHIM_INVERSE": "on"}
        return self.shimmed(names.ON_INVERSE, label, **switches)

    def standard(self) -> list[Config]:
        return [*self.controls(), self.defaults(), *self.four()]

    def fast(self, label: str = names.LABELS[names.FAST]) -> Config:
        return self.shimmed(names.FAST, label, SHIM_BLINDING="on", SHIM_FAST="on")

    @functools.cached_property
    def listed_kernels(self) -> Json:
        """The report's `kernels`: each family's, whether they run here or not."""
        if listed := self._report().get("kernels"):
            return dict(listed)
        raise MeasurementError(
            f"shim not loaded: {self.openssl.program} left no report. Is {self.shim} a libshim?"
        )

    def kernels_of(self, family: str) -> list[str]:
        """The kernels for "addsub", "inverse" or "modexp" that run here, in the shim's order."""
        listed = [kernel["name"] for kernel in self.listed_kernels[family] if kernel["runs"]]
        return [n for n in listed if not self._start(**{f"SHIM_{family.upper()}": n}).returncode]

    def fast_kernel(self, family: str) -> str | None:
        """The one that SHIM_FAST takes here. It may take none, although some run."""
        kernel = self._report(SHIM_FAST="on").get(family, {}).get("kernel", "off")
        return None if kernel == "off" else str(kernel)

    @functools.cached_property
    def kernels(self) -> list[str]:
        """The add/sub kernels that run here, widest first."""
        if usable := self.kernels_of("addsub"):
            return usable
        raise InputError(  # any CPU runs the scalar kernel, so the library is the cause
            f"the shim cannot work in {self.openssl.version}: name another with --openssl"
            + children.last_lines(self._start(SHIM_ADDSUB="scalar").stderr)
        )

    def _report(self, **switches: str) -> Json:
        """Empty if there is none."""
        with tempfile.NamedTemporaryFile() as file:
            self._start(SHIM_REPORT=file.name, **switches)
            try:
                return dict(json.loads(file.readline()))
            except ValueError:
                return {}

    def _start(self, **switches: str) -> subprocess.CompletedProcess[str]:
        """Status 2 is the shim's refusal. Any other failure is raised."""
        command = [str(self.openssl.program), "version"]
        result = children.run(command, self.shimmed("", "", **switches).environment(), check=False)
        if result.returncode not in (0, 2):
            raise children.failed(command, result.returncode, result.stderr)
        return result
