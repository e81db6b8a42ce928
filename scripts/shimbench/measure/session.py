"""What a study is given while it measures."""

import contextlib
import random
import shlex
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from shimbench.data.model import Json, Library, Proof, Run
from shimbench.errors import MeasurementError, attributed
from shimbench.measure import proof
from shimbench.system import assets, children
from shimbench.system.configs import Config
from shimbench.system.redact import Redactor

T = TypeVar("T")


@dataclass(frozen=True)
class Round:
    """One pass over all configurations. Its random choices depend on (seed, index) alone."""

    index: int
    rng: random.Random

    @classmethod
    def of(cls, seed: int, index: int) -> "Round":
        return cls(index, random.Random(f"{seed}/{index}"))

    def shuffled(self, items: Iterable[T]) -> list[T]:
        order = list(items)
        self.rng.shuffle(order)
        return order

    def environment(self, config: Config) -> dict[str, str]:
        """Padded at random, because the environment's size sets the stack's alignment."""
        return config.environment() | {"SHIMBENCH_PADDING": "x" * self.rng.randrange(4096)}


@dataclass
class Session:
    run: Run
    configs: list[Config]
    scratch: Path
    """A private directory, removed afterwards."""
    cpu: int
    allow_partial: bool
    redact: Redactor
    watched: Sequence[int] = ()
    """The CPUs on which another process would spoil the timing."""
    cleanup: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    """For what a study needs until its last round."""

    @property
    def settings(self) -> Json:
        return self.run.settings

    def note(self, text: str) -> None:
        if (text := self.redact(text)) not in self.run.notes:
            self.run.notes.append(text)

    def record(self, config: Config, command: children.Command, env: Mapping[str, str]) -> None:
        """Remembers a timed command, with the variables that matter to it."""
        variables = [
            f"{name}={shlex.quote(value)}"
            for name, value in env.items()
            if name not in ("PATH", "LC_ALL", "SHIMBENCH_PADDING")
        ]
        line = self.redact(" ".join([*variables, children.quote(command)]))
        if line not in (lines := self.run.commands.setdefault(config.name, [])):
            lines.append(line)

    @contextlib.contextmanager
    def proving(self, config: Config, exercised: Collection[str]) -> Iterator[dict[str, str]]:
        """Gives the environment for one untimed child, which must exit normally in the block.

        Afterwards it stores what the child showed, and refuses the run unless the right library
        was loaded and the switches in `exercised` (see `proof.faults`) took effect.
        """
        directory = Path(tempfile.mkdtemp(dir=self.scratch))
        trace = children.LoaderTrace(directory)
        with attributed(config.name):
            yield config.environment() | trace.env | {"SHIM_REPORT": str(directory / "report")}
            self._accept(config, proof.read_report(directory / "report"), trace, exercised)

    def _accept(
        self,
        config: Config,
        report: Json | None,
        trace: children.LoaderTrace,
        exercised: Collection[str],
    ) -> None:
        if config.shim and report is None:
            raise MeasurementError(
                f"shim not loaded: {config.label} left no report. Is {config.shim} a libshim, "
                "and is the program neither static nor setuid?"
            )
        loaded = trace.libcrypto()
        self.require_library(config, loaded)
        if report is not None:
            self._judge(config, report, exercised)
        library = next((Library(str(path), assets.sha256(path)) for path in loaded), None)
        self.run.proofs.append(Proof(config.name, library, report))

    def require_library(self, config: Config, loaded: set[Path]) -> None:
        if loaded == {config.openssl.libcrypto} - {None}:
            return
        with attributed(config.name):
            raise MeasurementError(
                f"program/library mismatch: {config.label} loaded "
                f"{', '.join(sorted(map(str, loaded))) or 'no libcrypto'} instead of "
                f"{config.openssl.libcrypto}. Probes follow --openssl to any OpenSSL 3 or 4, but "
                "another program, such as nginx, only within the major version it was built for."
            )

    def _judge(self, config: Config, report: Json, exercised: Collection[str]) -> None:
        if not config.shim:
            raise MeasurementError(
                f"{config.label} must run without the shim, yet it was loaded: "
                "is it in /etc/ld.so.preload?"
            )
        gaps = proof.gaps(config, report, exercised)
        if gaps and not self.allow_partial:
            raise MeasurementError(
                f"the shim's reach in {config.openssl.version} is partial: {'; '.join(gaps)}. "
                "Pass --allow-partial to measure anyway, with that label on the run."
            )
        for gap in gaps:
            self.run.partial = True
            self.note(f"Partial reach: {gap}.")
        if faults := proof.faults(config, report, exercised):
            raise MeasurementError(
                f"a switch did not take effect in '{config.label}': {'; '.join(faults)}"
            )
