"""Saves and loads DIR/run.json."""

import contextlib
import itertools
import json
import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from shimbench.data import disk, migration
from shimbench.data.model import Count, Header, Json, Key, Metric, Record, Run
from shimbench.errors import InputError

T = TypeVar("T")

RUN_FILE = "run.json"
MAX_BYTES = 32 << 20
MAX_ROUNDS = 100_000
Filled = Annotated[T, Meta(min_length=1)]


class _Series(Record):
    config: str
    case: str
    metric: str
    rounds: Filled[dict[Count, Filled[list[int | float]]]]


class _File(Header, kw_only=True):
    schema: Literal[1]
    samples: list[_Series]


def require_unused(directory: Path, or_else: str = "") -> None:
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise InputError(
            f"{directory} already exists and is not an empty directory: "
            f"choose another --out{or_else}"
        )


def claim(directory: Path | None, study: str) -> Path:
    """Makes a directory that no other run has, under runs/ unless one is named."""
    if directory is not None:
        require_unused(directory)
        directory.mkdir(parents=True, exist_ok=True)
        (directory / RUN_FILE).touch(exist_ok=False)  # of two racing runs, one fails here
        return directory
    stem = f"runs/{study}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    attempts = itertools.count(2)
    candidate = Path(stem)
    while True:
        try:
            candidate.mkdir(parents=True)
        except FileExistsError:
            candidate = Path(f"{stem}-{next(attempts)}")
        else:
            return candidate


def write_atomically(path: Path, content: str | bytes) -> None:
    """If it fails, what was there stays whole."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with disk.naming(path):
            with temporary.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(path)
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def has_room(rounds: int, size: int) -> bool:
    """Whether a run whose file has this size can take another round, and still be loaded."""
    return rounds < MAX_ROUNDS and size + 2 * size / rounds < MAX_BYTES


def header(run: Header) -> Json:
    return {name: msgspec.to_builtins(getattr(run, name)) for name in Header.__struct_fields__}


def save(run: Run, directory: Path, redact: Callable[[Any], Any] = lambda value: value) -> int:
    """Returns the file's size. One line for each series keeps it small and its diffs readable."""
    text = json.dumps({"schema": 1, **redact(header(run))}, indent=1, allow_nan=False)
    series = ",".join(
        "\n  " + json.dumps({**key._asdict(), "rounds": rounds}, separators=(",", ":"))
        for key, rounds in run.samples.items()
    )
    opening = text.removesuffix("\n}")
    text, file = f'{opening},\n "samples": [{series}\n ]\n}}\n', directory / RUN_FILE
    try:
        write_atomically(file, text)
    except OSError:
        with contextlib.suppress(OSError):
            if not file.stat().st_size:  # only `claim`'s mark, which would block another try
                file.unlink()
        raise
    return len(text)


def load(path: Path) -> Run:
    """Reads a run of any release from its directory or its file, and refuses anything doubtful."""
    with reading(path / RUN_FILE if path.is_dir() else path) as document:
        stored = msgspec.convert(document, _File, str_keys=True)
        if missing := [name for name in Header.__struct_fields__ if name not in document]:
            raise ValueError(f"it lacks the field `{missing[0]}`")
        if stored.rounds > MAX_ROUNDS:
            raise ValueError(f"over {MAX_ROUNDS:,} rounds, the limit for a run")
        run = Run(**{name: getattr(stored, name) for name in Header.__struct_fields__})
        for series in stored.samples:
            key = Key(series.config, series.case, series.metric)
            if fault := _series_fault(run, key, series.rounds):
                raise ValueError(f"the series {' / '.join(key)} {fault}")
            run.samples[key] = series.rounds
        return migration.run(run)


@contextlib.contextmanager
def reading(file: Path) -> Iterator[Json]:
    """Gives a stored file's JSON. Whatever does not fit in the block is the file's damage."""
    try:
        with file.open("rb") as stream:
            if (
                file.stat().st_size > MAX_BYTES
                or len(data := stream.read(MAX_BYTES + 1)) > MAX_BYTES
            ):
                limit = f"over {MAX_BYTES >> 20} MiB, the limit for a run"
                raise InputError(f"{file}: {limit}: measure in several runs")
        document = _decoded(data)
        if not isinstance(document, dict) or not isinstance(document.get("schema"), int):
            raise ValueError("not a shimbench run or check: it has no schema number")
        if document["schema"] > 1:
            raise InputError(f"{file}: format {document['schema']} is newer: upgrade shimbench")
        yield document
    except OSError as error:
        absent = isinstance(error, FileNotFoundError | NotADirectoryError)
        mend = ": name the directory of a run" * absent
        raise InputError(f"{file}: {error.strerror}{mend}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{file}: damaged: {cause}") from None


def _decoded(data: bytes) -> Any:
    """Samples go straight into their type, which is three times as fast. What msgspec refuses is
    damaged, or has the surrogates of a path that is not UTF-8."""
    if not data:
        raise ValueError("it is empty")
    try:
        return {
            name: msgspec.json.decode(part, type=list[_Series] if name == "samples" else Any)
            for name, part in msgspec.json.decode(data, type=dict[str, msgspec.Raw]).items()
        }
    except ValueError:
        return json.loads(data)


def bad_value(values: Sequence[float], metric: Metric) -> float | None:
    """The first value that statistics on this metric could not use."""
    least, most = math.ulp(0) if metric.better else -sys.float_info.max, sys.float_info.max
    with contextlib.suppress(OverflowError):
        if min(values, default=least) >= least and math.isfinite(sum(values)):
            return None
    return next((value for value in values if not least <= value <= most), None)


def _series_fault(run: Run, key: Key, rounds: dict[int, list[float]]) -> str | None:
    if key.config not in run.configs or key.metric not in run.metrics:
        return "has an undeclared configuration or metric"
    if key in run.samples:
        return "appears twice"
    if max(rounds) >= run.rounds:
        return f"has round {max(rounds)}, in a run of {run.rounds} rounds"
    values = list(itertools.chain.from_iterable(rounds.values()))
    if (value := bad_value(values, run.metrics[key.metric])) is not None:
        return f"has the impossible value {value}"
    return None
