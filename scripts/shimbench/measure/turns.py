"""Times in-process probes by taking turns.

Each configuration has a worker process of its own, so that stock is really stock. All are pinned
to one CPU and only one runs at a time, in short turns of random order, so a slow spell of the host
hits them alike. A turn opens with a warm-up, so that each side runs with its own caches and at its
own clock. Workers are restarted every round, which makes memory layout a part of the noise.
scripts/probes/lib/worker.h is the other side of the protocol.
"""

import contextlib
import os
import select
import subprocess
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from shimbench.data.model import Metric, Sample
from shimbench.errors import MeasurementError, attributed
from shimbench.measure.session import Round, Session
from shimbench.system import assets, children, machine
from shimbench.system.configs import Config

METRIC = "time"
METRICS = {METRIC: Metric("ns", "lower")}


class Child(Protocol):
    @property
    def process(self) -> children.Process: ...


C = TypeVar("C", bound=Child)
T = TypeVar("T")


@contextlib.contextmanager
def running(
    session: Session,
    round_: Round,
    configs: Sequence[Config],
    command: Callable[[Config], children.Command],
    start: Callable[[Config, Mapping[str, str]], contextlib.AbstractContextManager[C]],
) -> Iterator[list[tuple[Config, C]]]:
    """One child for each configuration, started in random order, on that one's libcrypto.

    `command` is for the record. After the block, each must be seen to have the right library.
    """
    with contextlib.ExitStack() as stack:
        started = []
        for config in round_.shuffled(configs):
            env = follow(config, round_.environment(config))
            session.record(config, command(config), env)
            with attributed(config.name):
                started.append((config, stack.enter_context(start(config, env))))
        yield started
        for config, child in started:
            session.require_library(config, children.mapped_libcrypto(child.process))


def in_turns(round_: Round, sides: Sequence[T], passes: int = 1) -> list[T]:
    """Each side once in every pass, in a new random order."""
    return [side for _ in range(passes) for side in round_.shuffled(sides)]


class Worker:
    """A running probe."""

    def __init__(
        self, command: children.Command, process: children.Process, log: Path, timeout: float
    ) -> None:
        assert process.stdin and process.stdout
        self.process = process
        self._requests, self._replies = process.stdin, process.stdout
        self._command, self._log, self._timeout = command, log, timeout

    def turn(self, case: str, warm_up: float, seconds: float) -> list[float] | str:
        """Nanoseconds for each operation, as one or more values, or why the case is skipped."""
        with contextlib.suppress(BrokenPipeError):  # reading will say why it ended
            self._requests.write(f"{warm_up * 1e9:.0f} {seconds * 1e9:.0f} {case}\n".encode())
        line = self._reply()
        kind, _, rest = line.partition(" ")
        if kind == "skip":
            return rest
        with contextlib.suppress(ValueError):
            if kind == "ok":
                return [float(word) for word in rest.split()]
        raise MeasurementError(f"`{children.quote(self._command)}` answered {line!r} to {case!r}")

    def finish(self) -> None:
        """Lets the probe exit normally, which is when the shim writes its report."""
        self._requests.close()
        if self._wait():
            raise self._failure()

    def _reply(self) -> str:
        line = b""
        while not line.endswith(b"\n"):
            if not select.select([self._replies], [], [], self._timeout)[0]:
                raise children.hung(self._command, self._timeout)
            if not (chunk := os.read(self._replies.fileno(), 1 << 16)):
                raise self._failure()
            line += chunk
        return line.decode(errors="replace").strip()

    def _wait(self) -> int:
        try:
            return self.process.wait(self._timeout)
        except subprocess.TimeoutExpired:
            raise children.hung(self._command, self._timeout) from None

    def _failure(self) -> MeasurementError:
        return children.failed(self._command, self._wait(), self._log.read_text(errors="replace"))


@dataclass(frozen=True)
class Turns:
    """How a study drives its probe, which is started as `PROBE SEED [KEYS] CONFIG.args...`."""

    probe: str
    cases: Sequence[str]
    seconds: float = 0.002
    warm_up: float = 0.001
    repeats: int = 3
    """Turns for each configuration and case in a round."""
    timeout: float = 60
    pinned: bool = True
    keyed: bool = False
    """Whether it takes the directory of `key_files`."""

    def prove(
        self, session: Session, exercised: Collection[str], configs: Sequence[Config] | None = None
    ) -> None:
        """An untimed pass over every case. See `proof.faults` for `exercised`."""
        for config in session.configs if configs is None else configs:
            with (
                session.proving(config, exercised) as env,
                self.worker(session, config, env, session.run.seed) as worker,
            ):
                for case in self.cases:
                    worker.turn(case, 0, 0)
                worker.finish()

    def measure(
        self, session: Session, round_: Round, configs: Sequence[Config] | None = None
    ) -> list[Sample]:
        configs = session.configs if configs is None else configs
        times: dict[tuple[str, str], list[float]] = {
            (config.name, case): [] for case in self.cases for config in configs
        }
        warm_up = self.warm_up and max(self.warm_up, machine.clock_recovery())
        if warm_up > self.warm_up:
            session.note(f"Warm-ups lasted {1000 * warm_up:g} ms, for a lowered clock to recover.")
        with self.workers(session, round_, configs) as workers:
            for case in round_.shuffled(self.cases):
                # A case's turns stay together, so that they meet the host in one state.
                for config, worker in in_turns(round_, workers, self.repeats):
                    with attributed(config.name):
                        result = worker.turn(case, warm_up, self.seconds)
                    if isinstance(result, str):
                        session.note(f"Skipped {config.label}: {result}.")
                    else:
                        times[config.name, case] += result
        return [Sample(name, case, METRIC, ns) for (name, case), ns in times.items() if ns]

    def workers(
        self, session: Session, round_: Round, configs: Sequence[Config]
    ) -> contextlib.AbstractContextManager[list[tuple[Config, Worker]]]:
        """For a study that gives out the turns itself."""
        seed = round_.rng.getrandbits(32)  # the same operands for every side
        return running(
            session,
            round_,
            configs,
            lambda config: self._command(session, config, "SEED"),
            lambda config, env: self.worker(session, config, env, seed),
        )

    @contextlib.contextmanager
    def worker(
        self, session: Session, config: Config, env: Mapping[str, str], seed: int
    ) -> Iterator[Worker]:
        command = self._command(session, config, str(seed % 2**32))
        cpu = session.cpu if self.pinned else None
        with (
            tempfile.NamedTemporaryFile(dir=session.scratch) as log,
            children.spawn(
                command, follow(config, env), cpu=cpu, stdin=subprocess.PIPE, stderr=log.file
            ) as process,
        ):
            yield Worker(command, process, Path(log.name), self.timeout)

    def _command(self, session: Session, config: Config, seed: str) -> children.Command:
        return [assets.probe(self.probe), seed, *[session.scratch] * self.keyed, *config.args]


def method(seconds: float) -> str:
    return (
        "One process for each configuration, all pinned to one CPU, took turns of at least "
        f"{1000 * seconds:g} ms in random order, each after a warm-up."
    )


def follow(config: Config, env: Mapping[str, str]) -> dict[str, str]:
    """Points a program at the libcrypto that the configuration's `openssl` loads."""
    library = config.openssl.libcrypto
    return children.search_first(env, library.parent) if library else dict(env)
