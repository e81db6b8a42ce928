"""Takes a study through its proofs and rounds, saving after each round."""

import contextlib
import fcntl
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from shimbench.data import disk, store
from shimbench.data.model import Json, Run, Sample
from shimbench.errors import InputError, MeasurementError, attributed
from shimbench.measure import rivals
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study
from shimbench.present import wording
from shimbench.system import assets
from shimbench.system.openssl import require_distinct
from shimbench.system.redact import Redactor


@contextlib.contextmanager
def proven(
    study: Study, plan: Plan, run: Run, *, cpu: int | None = None, allow_partial: bool = False
) -> Iterator[Session]:
    """A session whose switches have been seen to work. Nothing is timed or stored before that."""
    allowed = sorted(os.sched_getaffinity(0))
    if cpu is not None and cpu not in allowed:
        raise InputError(f"--cpu {cpu}: choose from {', '.join(map(str, allowed))}")
    builds = [config.openssl for config in plan.configs]
    require_distinct(builds)
    with _scratch() as scratch, contextlib.ExitStack() as cleanup:
        mentions = [str(config.shim) for config in plan.configs if config.shim]
        label = run.settings.get("title")  # is text, even if it looks like a path
        mentions += [word for word in run.command if word.removeprefix("--label=") != label]
        mentions += [*run.environment.values(), str(assets.probe_directory())]
        redact = Redactor(scratch, (build.program for build in builds), mentions)
        # CPU 0 tends to serve the interrupts.
        chosen = allowed[-1] if cpu is None else cpu
        watched = {None: [], "pinned": [chosen], "unpinned": allowed}[plan.wall_clock]
        session = Session(
            run, plan.configs, scratch, chosen, allow_partial, redact, watched, cleanup
        )
        study.prove(session)
        if unproven := set(run.configs) - {proof.config for proof in run.proofs}:
            raise MeasurementError(f"the study gave no proof for {', '.join(sorted(unproven))}")
        yield session


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    """Whatever fails while its disk is full is put down to that, and to no shim or candidate."""
    disk.require_temporary_room()
    with tempfile.TemporaryDirectory(prefix="shimbench-") as name:
        try:
            yield Path(name)
        except Exception as error:
            disk.require_temporary_room()
            if isinstance(error, OSError) and disk.is_full(error) and _unplaced(error):
                raise OSError(
                    error.errno, error.strerror, f"{Path(name).parent} (TMPDIR)"
                ) from None
            raise


def _unplaced(error: OSError) -> bool:
    """Stored files and standard output are named. A copy names its source first."""
    return not error.filename or bool(error.filename2)


def adopt(session: Session, stored: Run) -> None:
    """Continues `stored` in a fresh session, unless that would mix two experiments."""
    now, then = (session.redact(_identity(run)) for run in (session.run, stored))
    if changed := [name for name in now if now[name] != then[name]]:
        raise InputError(f"cannot resume: changed since then: {', '.join(changed)}; start anew")
    session.run = stored
    session.note(f"Resumed after {wording.count(stored.rounds, 'round')}.")


def measure(
    study: Study,
    session: Session,
    directory: Path,
    time_limit: float | None = None,
    enough: Callable[[Run], bool] = lambda run: False,
) -> None:
    """Adds rounds until the plan is done, the next might pass the limit, or `enough` says so."""
    run = session.run
    longest = run.seconds / max(run.rounds, 1)
    with locked(directory), _progress(run) as advance:
        size = store.save(run, directory, session.redact)
        while run.rounds < run.planned_rounds and not enough(run):
            if time_limit and run.rounds and run.seconds + longest > time_limit:
                session.note(f"The time limit of {time_limit:g} s ended the run.")
                break
            if run.rounds and not store.has_room(run.rounds, size):
                session.note("The limits of a stored run ended it.")
                break
            start, watch = time.monotonic(), rivals.Watch(session.watched)
            samples = list(study.measure(session, Round.of(run.seed, run.rounds)))
            samples += watch.samples(run)
            run.add_round([_checked(sample, run) for sample in samples])
            took = time.monotonic() - start
            run.seconds, longest = round(run.seconds + took, 3), max(longest, took)
            size = store.save(run, directory, session.redact)
            advance()
        run.finished = True
        store.save(run, directory, session.redact)


def _identity(run: Run) -> Json:
    fields = store.header(run)
    return {
        "the machine": fields["machine"],
        "the environment": run.environment,
        "the settings": run.settings,
        "the shim or a configuration": fields["configs"],
        "libcrypto": sorted({p.libcrypto.sha256 for p in run.proofs if p.libcrypto}),
        "the shim's reach": run.reach,
    }


def _checked(sample: Sample, run: Run) -> Sample:
    value = store.bad_value(sample.values, run.metrics[sample.metric])
    if value is not None or not sample.values:
        with attributed(sample.config):
            raise MeasurementError(
                f"{run.label(sample.config)} gave {value} as the {sample.metric} of {sample.case}"
            )
    # Seven digits are beyond any timer here, and keep the file small.
    short = [v if isinstance(v, int) else float(f"{v:.7g}") for v in sample.values]
    return sample._replace(values=short)


@contextlib.contextmanager
def locked(directory: Path) -> Iterator[None]:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{directory} is in use by another shimbench") from None
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _progress(run: Run) -> Iterator[Callable[[], None]]:
    """A bar at a terminal. Elsewhere a plain line, at most every ten seconds."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True, markup=False, highlight=False)
    bar = progress.Progress(
        progress.TextColumn(f"{run.study}: round"),
        progress.MofNCompleteColumn(),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        refresh_per_second=1,
        transient=True,
    )
    task = bar.add_task("", total=run.planned_rounds, completed=run.rounds)
    last_line = run.seconds

    def advance() -> None:
        nonlocal last_line
        bar.advance(task)
        if not console.is_terminal and run.seconds - last_line >= 10:
            last_line = run.seconds
            console.print(
                f"{run.study}: round {run.rounds}/{run.planned_rounds}, {last_line:.0f} s"
            )

    with bar if console.is_terminal else contextlib.nullcontext():
        yield advance
