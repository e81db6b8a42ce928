"""Starts child processes with a known environment, and leaves none behind."""

import contextlib
import ctypes
import os
import re
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from shimbench.errors import MeasurementError
from shimbench.system import beacon

Command = Sequence[str | Path]
Process = subprocess.Popen[bytes]

# These change what OpenSSL does, so they are passed on and recorded. Nothing else is:
# a stray SHIM_BLINDING or LD_PRELOAD in the user's shell would mislabel a configuration.
PASSED_ON = ("LD_LIBRARY_PATH", "OPENSSL_CONF", "OPENSSL_ia32cap", "OPENSSL_MODULES")
PR_SET_PDEATHSIG = 1
LIBCRYPTO = re.compile(r"/.*/libcrypto[^/\s]*\.so[^/\s]*$")


def passed_on() -> dict[str, str]:
    return {name: os.environ[name] for name in PASSED_ON if name in os.environ}


def base_environment() -> dict[str, str]:
    return {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C", **passed_on()}


def search_first(env: Mapping[str, str], directory: Path) -> dict[str, str]:
    """`env` with `directory` at the front of the library path."""
    rest = [d for d in env.get("LD_LIBRARY_PATH", "").split(":") if d and d != str(directory)]
    return {**env, "LD_LIBRARY_PATH": ":".join([str(directory), *rest])}


def quote(command: Command) -> str:
    return shlex.join(map(str, command))


@contextlib.contextmanager
def spawn(
    command: Command,
    env: Mapping[str, str],
    *,
    cpu: int | None = None,
    stdin: int = subprocess.DEVNULL,
    stdout: int = subprocess.PIPE,
    stderr: int | IO[bytes] = subprocess.PIPE,
    prepare: Callable[[], None] | None = None,
    name: str = "",
) -> Iterator[Process]:
    """A child with unbuffered pipes. It and its descendants end when the block does.

    `prepare` runs in the child, before its program does. `name` is what an error calls it.
    """
    with contextlib.ExitStack() as stack:
        with _interrupts_held(), pinned(cpu):
            try:
                process = subprocess.Popen(
                    command,
                    env=env,
                    bufsize=0,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    process_group=0,
                    preexec_fn=prepare,
                )
            except OSError as error:
                raise MeasurementError(
                    f"cannot run {name or command[0]}: {error.strerror}"
                ) from None
            stack.enter_context(process)
            stack.callback(kill, process)
        yield process


class Logged(NamedTuple):
    """A child of which only standard error is kept, to explain its failure."""

    name: str
    process: Process
    log: IO[bytes]

    def wait(self, timeout: float, if_late: str) -> int:
        try:
            return self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise self.failure(if_late) from None

    def failure(self, what: str, cause: Exception | None = None) -> MeasurementError:
        """What it printed may quote a secret, so that goes into notes, which are never stored."""
        error = MeasurementError(f"{self.name} {what}")
        for note in getattr(cause, "__notes__", ()):
            error.add_note(note)
        self.log.seek(max(0, self.log.seek(0, os.SEEK_END) - 4096))
        if lines := last_lines(self.log.read().decode(errors="replace")):
            error.add_note(lines.removeprefix("\n"))
        return error


@contextlib.contextmanager
def logged(
    name: str,
    command: Command,
    env: Mapping[str, str],
    cpu: int | None,
    stdout: int = subprocess.DEVNULL,
) -> Iterator[Logged]:
    with tempfile.TemporaryFile() as log:
        os.fchmod(log.fileno(), 0o622)  # it has no name, but another user may open /dev/stderr
        with spawn(command, env, cpu=cpu, stdout=stdout, stderr=log, name=name) as child:
            yield Logged(name, child, log)


def dying_with_us() -> Callable[[], None]:
    """A `prepare` for a child that may be stopped, and so could not notice that we were killed."""
    prctl, parent = ctypes.CDLL(None).prctl, os.getpid()

    def prepare() -> None:
        prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        if os.getppid() != parent:
            os._exit(1)

    return prepare


@contextlib.contextmanager
def pinned(cpu: int | None) -> Iterator[None]:
    """Pins this thread. A child inherits that, so it is pinned from its first instruction."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, allowed if cpu is None else {cpu})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def occupy(cpu: int, seconds: float) -> None:
    """Keeps that CPU busy with scalar work for this much of its time."""
    with pinned(cpu):
        until = time.thread_time() + seconds
        while time.thread_time() < until:
            pass


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """Ctrl-C between a child's start and our note of it would orphan the child.

    A signal mask would be simpler, but the child would inherit it.
    """
    arrived = []
    held = [
        number
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) is signal.default_int_handler
        and threading.current_thread() is threading.main_thread()
    ]
    for number in held:
        signal.signal(number, lambda number, frame: arrived.append(number))
    try:
        yield
    finally:
        for number in held:
            signal.signal(number, signal.default_int_handler)
    if arrived:
        raise KeyboardInterrupt


def stop(process: Process) -> None:
    """Stops a child of `spawn` and its group. Waits until it stands still or has exited."""
    os.killpg(process.pid, signal.SIGSTOP)
    deadline = time.monotonic() + 5  # one that waits for a device cannot stop
    flags = os.WSTOPPED | os.WEXITED | os.WNOWAIT | os.WNOHANG
    while not os.waitid(os.P_PID, process.pid, flags) and time.monotonic() < deadline:
        time.sleep(0.0002)


def kill(process: Process) -> None:
    """Ends a child of `spawn` and its process group."""
    if process.returncode is None:  # once it is reaped, its number may be another's
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def run(
    command: Command,
    env: Mapping[str, str],
    *,
    timeout: float = 30,
    cpu: int | None = None,
    check: bool = True,
) -> subprocess.CompletedProcess[str]:
    with spawn(command, env, cpu=cpu) as process:
        try:
            streams = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise hung(command, timeout) from None
    stdout, stderr = (stream.decode(errors="replace") for stream in streams)
    if check and process.returncode:
        raise failed(command, process.returncode, stderr)
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


def hung(command: Command, timeout: float) -> MeasurementError:
    return MeasurementError(f"`{quote(command)}` hung: no result within {timeout:g} s")


def failed(command: Command, status: int, output: str) -> MeasurementError:
    return MeasurementError(f"`{quote(command)}` {ending(status)}{last_lines(output)}")


def ending(status: int) -> str:
    return f"exited with status {status}" if status >= 0 else f"died: {signal.strsignal(-status)}"


def last_lines(output: str) -> str:
    return "".join(f"\n  {line[:300]}" for line in output.strip().splitlines()[-5:])


def scheduled(process: Process) -> tuple[float, float]:
    """The seconds that a child has run, and has waited for a CPU. Zero where they are not kept."""
    try:
        ran, waited, _ = Path(f"/proc/{process.pid}/schedstat").read_text().split()
    except OSError:
        return 0, 0
    return int(ran) / 1e9, int(waited) / 1e9


def cpu_seconds(pid: int) -> float:
    """User and system, to the nanosecond: /proc counts in ticks. OSError if it is gone."""
    clock = ctypes.c_int()
    if error := ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(error, os.strerror(error))
    return time.clock_gettime(clock.value)


def mapped_libcrypto(process: Process) -> set[Path]:
    """Every libcrypto in a child's memory. Empty once the child has exited."""
    try:
        mapped = beacon.mappings(process.pid)
    except OSError:
        return set()
    return {Path(each.path) for each in mapped if LIBCRYPTO.match(each.path) and not each.replaced}


class LoaderTrace:
    """Has the dynamic loader log what it loads, for children too brief to be inspected."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self.env = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(directory / "loader")}

    def libcrypto(self) -> set[Path]:
        logs = (os.fsdecode(log.read_bytes()) for log in self._directory.glob("loader.*"))
        loaded = (path for log in logs for path in re.findall(r"calling init: (.+)", log))
        resolved = (Path(path).resolve() for path in loaded)
        return {path for path in resolved if LIBCRYPTO.match(str(path))}
