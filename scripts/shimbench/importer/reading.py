"""One run of `openssl speed`: the clues around its results, and the doubts that they raise."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from shimbench.errors import InputError
from shimbench.importer import rates
from shimbench.importer.lines import Kind, Line
from shimbench.importer.rates import Rates
from shimbench.present import wording
from shimbench.system.speed_cases import OPERATIONS

MULTI = re.compile(r"-multi[ =](\d{1,6})\b", re.ASCII)
ASKED = re.compile(r" for (\d{1,6})s:|:(\d{1,6})$", re.ASCII)
USED = re.compile(r": ?(\d{1,15}) .* in (\d{1,9}\.\d\d)s", re.ASCII)


@dataclass
class Reading:
    """What the text says of one run."""

    source: str
    line: int
    label: str = ""
    command: str | None = None
    version: str | None = None
    processes: int = 1
    """With -multi, the rates are their total."""
    elapsed: bool = False
    """Known to be timed by the wall clock instead of CPU time."""
    rates: dict[int, Rates] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


@dataclass
class Draft:
    """A run that is being read."""

    reading: Reading
    commands: list[tuple[str, str]] = field(default_factory=list)
    """Each command above its first output, with the label that stood there."""
    busy: bool = False
    encrypts: bool = False
    forked: int = 0
    asked: int | None = None
    """Seconds for each phase."""
    phases: list[tuple[int, float, int]] = field(default_factory=list)
    """Operations, the seconds that they are said to have used, and the seconds asked for."""
    sizes: set[int] = field(default_factory=set)
    children: dict[int, dict[int, str]] = field(default_factory=dict)
    """The +F2 records that the parent got, by size and child."""
    counted: dict[tuple[int, str], list[float]] = field(default_factory=dict)
    failures: dict[str, None] = field(default_factory=dict)
    warnings: dict[str, None] = field(default_factory=dict)

    @property
    def processes(self) -> int:
        return max(self.forked, _multi(self.reading.command or ""))

    def warn(self, warning: str) -> None:
        self.warnings[warning] = None

    def take(self, line: Line) -> None:
        """Any line but a result."""
        kind, fields, reading = line.kind, line.fields, self.reading
        self.busy |= kind not in (Kind.COMMAND, Kind.VERSION)
        if kind is Kind.COMMAND:
            reading.command = wording.printable(fields[0])
            self.commands.append((reading.command, reading.label))
        elif kind is Kind.VERSION:
            version = wording.printable(fields[0])
            reading.version = f"OpenSSL {version}" if version[0].isdigit() else version
        elif kind in (Kind.FORK, Kind.CHILD_RECORD):
            self.forked = max(self.forked, int(fields[-1]) + 1)
            if kind is Kind.CHILD_RECORD:
                self.children.setdefault(int(fields[1] or 0), {})[int(fields[2])] = fields[0]
        elif kind is Kind.PHASE:
            self.sizes.add(int(fields[0]))
            self.encrypts |= bool(fields[1])
            if asked := ASKED.search(line.text):
                self.asked = int(asked[1] or asked[2])
            if used := USED.search(line.text):
                self._time(int(used[1]), float(used[2]))
        elif kind is Kind.COUNT:
            count, seconds = int(fields[1]), float(fields[3])
            self._time(count, seconds)
            if count and seconds:
                key = int(fields[2]), OPERATIONS[int(fields[0]) - 1]
                self.counted.setdefault(key, []).append(count / seconds)
        elif kind is Kind.ELAPSED:
            reading.elapsed = True
        elif kind is Kind.FAILURE:
            self.failures[fields[0]] = None
        elif kind is Kind.ENGINE:
            self.warn("The engine or provider failed to load, so these are probably not its rates.")

    def add(self, bits: int, found: Rates, expected: Sequence[str]) -> None:
        self.reading.rates[bits] = found
        if missing := [operation for operation in expected if operation not in found]:
            self.warn(f"RSA-{bits} has no rate for {', '.join(missing)}.")

    def add_records(self, records: Sequence[str]) -> None:
        """The total of one size's +F2 records."""
        total: Rates = {}
        for record in records:
            bits, found, in_seconds = rates.from_record(record)
            expected = OPERATIONS[: record.count(":") - 1]
            if self.encrypts and "encrypt" not in expected:
                raise ValueError(f"the +F2 record {rates.CUT_OFF}")
            total |= {op: total.get(op, 0) + rate for op, rate in found.items()}
        for operation in OPERATIONS[:2] if in_seconds else ():
            counted = self.counted.get((bits, operation), [])
            if len(counted) == self.processes:
                total[operation] = sum(counted)
            else:
                self.warn("Rates come from times rounded to a microsecond: add the +R lines.")
        self.add(bits, total, expected)

    def finish(self) -> Reading:
        """The reading, or an InputError that says why the run has no rates."""
        reading, command = self.reading, self.reading.command or ""
        reading.processes = self.processes
        reading.elapsed |= "-elapsed" in command or self.forked > 0 or reading.processes > 1
        heard = len({child for records in self.children.values() for child in records})
        try:
            if not reading.rates:
                self._add_up_children()
            self._require_rates()
        except ValueError as error:
            raise InputError(f"{reading.source}:{reading.line}: {error}") from None
        if self.failures:
            self.warn(f"openssl reported {', '.join(self.failures)}.")
        if absent := sorted(self.sizes - reading.rates.keys()):
            self.warn(f"Started, but not in the results: {', '.join(f'RSA-{b}' for b in absent)}.")
        if 0 < heard < reading.processes:
            self.warn(f"Only {heard} of {reading.processes} processes show a result.")
        if "-multi" in command and reading.processes == 1 and not MULTI.search(command):
            self.warn("The rates are the total of an unknown number of processes.")
        reading.rates = {bits: found for bits, found in sorted(reading.rates.items()) if found}
        reading.warnings = [*self.warnings, *self._clock_warnings()]
        return reading

    def _time(self, count: int, seconds: float) -> None:
        if count and self.asked:
            self.phases.append((count, seconds, self.asked))

    def _add_up_children(self) -> None:
        for bits, records in self.children.items():
            if len(records) == self.processes:
                self.add_records(list(records.values()))
                self.warn("There is no table: the rates are the total of the children's records.")
            else:
                self.sizes.add(bits)

    def _require_rates(self) -> None:
        if any(self.reading.rates.values()):
            return
        if self.failures:
            cause = f"openssl reported {', '.join(self.failures)}, so RSA was not measured"
        elif self.reading.rates:
            cause = " ".join(["every RSA rate is zero or infinite.", *self._clock_warnings()])
        elif self.children:
            cause = (
                f"the run is unfinished or cut off: only {max(map(len, self.children.values()))} "
                f"of {self.processes} processes show a result: paste it down to the table"
            )
        else:
            cause = (
                "the run is unfinished or cut off before its RSA results: "
                "paste it down to the table, or the +F2 lines"
            )
        raise ValueError(cause.rstrip("."))

    def _clock_warnings(self) -> list[str]:
        """An alarm ends each phase by the wall clock, once the operation in hand is done."""
        over = [(s, a) for n, s, a in self.phases if s - 2 * s / n > 1.1 * a]
        under = [(s, a) for _, s, a in self.phases if s < a / 2]
        cause = (
            "it was cut short, or the clock is broken and the rates are too high"
            if self.reading.elapsed
            else "unless the machine was busy, an offload engine or a broken clock has inflated "
            "the rates. Repeat it with -elapsed"
        )
        return [
            f"A phase of {asked} s cannot use {used:g} s: the clock is broken, and the rates are "
            "too low."
            for used, asked in over[:1]
        ] + [f"A phase of {asked} s used only {used:g} s: {cause}." for used, asked in under[:1]]


def share_commands(drafts: Sequence[Draft]) -> None:
    """For a post that lists its commands first: those above the first run may be for all."""
    listed = drafts[0].commands
    if len(listed) == len(drafts) > 1:
        for draft, (command, label) in zip(drafts, listed, strict=True):
            if draft.reading.label in ("", listed[-1][1]):
                draft.reading.label = label
            draft.reading.command = command
            draft.warn("The commands stand above all results, and were matched to them in order.")
    elif len({_multi(command) for command, _ in listed}) > 1:
        for draft in drafts:
            draft.warn("Several commands stand above the results: check the number of processes.")


def _multi(command: str) -> int:
    return max(int(multi[1]), 1) if (multi := MULTI.search(command)) else 1
