"""One run of `openssl speed`: its results, the clues around them, and the doubts they raise."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from shimbench.errors import InputError
from shimbench.importer import blocks, doubts, lines, names, progress, rates, records
from shimbench.importer.doubts import listed
from shimbench.importer.lines import Kind, Line
from shimbench.importer.merge import Results, disagreeing, merge
from shimbench.importer.records import Record
from shimbench.importer.tables import PROVIDED, Case, Rates, Row, Table, is_rate
from shimbench.present import wording

MULTI = re.compile(r"-multi[ =](\d{1,6})\b", re.ASCII)
NOT_LOADED = "The engine or provider failed to load, so these are probably not its rates."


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
    rows: Results = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def cells(self) -> Iterator[tuple[Case, float | None]]:
        """None is a failed measurement."""
        for row, found in self.rows.items():
            for column, rate in found.items():
                yield Case.of(row, column), rate if is_rate(rate) else None

    @property
    def rates(self) -> dict[int, Rates]:
        """Of the RSA table, by size."""
        rsa = sorted((r.bits, found) for r, found in self.rows.items() if r.table is Table.RSA)
        good = {bits: {op: v for op, v in found.items() if is_rate(v)} for bits, found in rsa}
        return {bits: found for bits, found in good.items() if found}


class Draft:
    """A run that is being read."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.commands: list[tuple[str, str]] = []
        """Each command above its first output, with the label that stood there."""
        self.busy = False
        self.divided = False
        """A heading stands among or below its progress lines."""
        self.paired = False
        """Its only row has a name or remark, and stands right below the same row of another run."""
        self.forked = 0
        self.announced = False
        """It has the lines that count its children."""
        self.heard: set[int] = set()
        """The children that have sent a record."""
        self.progress = progress.Progress()
        self.records = records.Records()
        self.tables: set[Table] = set()
        self.recorded = False
        """Its own rows are records."""
        self.failures: dict[str, None] = {}
        self.warnings: dict[str, None] = {}

    @property
    def processes(self) -> int:
        seen = self.progress.side_by_side
        if seen > 1 and self.reading.rows:  # or a phase was interrupted, and started again
            seen = min(seen, max(map(len, self.progress.counted.values()), default=1))
        return max(self.forked, _multi(self.reading.command or ""), seen)

    @property
    def has_measured(self) -> bool:
        """Or has tried to."""
        counts = self.progress.started or self.progress.headless or self.records.children
        return bool(counts or self.failures or self.reading.rows)

    def warn(self, warning: str) -> None:
        self.warnings[warning] = None

    def take(self, line: Line) -> None:
        """Any line but a result."""
        kind, fields, reading = line.kind, line.fields, self.reading
        self.busy |= kind not in (Kind.COMMAND, Kind.VERSION)
        if kind in (Kind.PHASE, Kind.PHASE_RECORD):
            self._start(line)
        elif kind is Kind.COUNT:
            self.progress.count(int(fields[0]), fields[1], float(fields[2]))
        elif kind is Kind.COUNT_RECORD:
            self.progress.record(fields[0], int(fields[1]), fields[2], float(fields[3]))
        elif kind is Kind.COMMAND:
            reading.command = wording.printable(fields[0])
            self.commands.append((reading.command, reading.label))
        elif kind is Kind.VERSION:
            version = wording.printable(fields[0])
            reading.version = f"OpenSSL {version}" if version[0].isdigit() else version
        elif kind in (Kind.FORK, Kind.CHILD_RECORD):
            self.forked = max(self.forked, int(fields[-1]) + 1)
            self.announced |= kind is Kind.FORK
            if kind is Kind.CHILD_RECORD:
                self._hear(*fields)
        elif kind is Kind.ELAPSED:
            reading.elapsed = True
        elif kind is Kind.FAILURE:
            self.failures[wording.printable(fields[0])] = None
        elif kind is Kind.ENGINE:
            self.warn(NOT_LOADED)

    def repeats(self, line: Line, *, captioned: bool) -> bool:
        """Whether the line starts over, although no table has come."""
        if line.kind is Kind.FORK:
            return line.fields[0] == "0" and self.forked > 0
        if line.kind not in (Kind.PHASE, Kind.PHASE_RECORD) or self.forked:
            return False
        if line.kind is Kind.PHASE_RECORD and (self.progress.pending or self.progress.headless):
            return False  # it may be another child's
        phase = progress.phase(*line.fields[:4])
        ended = len(self.progress.counted.get(phase.cell, ())) if phase else 0
        return bool(phase and (phase.row.name or captioned) and ended >= self.processes)

    def expects(self, table: Table) -> bool:
        """Whether its progress lines or its children have announced that table."""
        kin = {other for other in Table if other.place == table.place}
        kin |= set(PROVIDED if table in PROVIDED else ())
        return any(row.table in kin for row in (*self.progress.started, *self.records.children))

    def add(self, row: Row, found: Rates) -> None:
        self.reading.rows[row] = found
        self.tables.add(row.table)

    def rates_of(self, record: Record) -> Rates:
        row, count = record.row, len(record.values)
        if count < 4 and "encrypt" in self.progress.started.get(row, ()):
            raise ValueError(f"the +F2 record {rates.CUT_OFF}")
        return self.records.take(record, self.columns(row, count))

    def columns(self, row: Row, count: int) -> Sequence[str]:
        """Of a row that has no header."""
        if row.table is not Table.BYTES:
            return row.table.operations
        started = list(self.progress.started.get(row, ()))
        if self.records.blocks or len(started) >= count:
            return self.records.blocks or started
        return blocks.without_header(row.name, count, self.reading.command or "", self.warn)

    def finish(self) -> Reading:
        """The reading, or an InputError that says why the run has no rates."""
        reading, command = self.reading, self.reading.command or ""
        reading.processes = self.processes
        reading.elapsed |= "-elapsed" in command or self.forked > 0 or reading.processes > 1
        tabled = bool(reading.rows)
        self._gather()
        if not any(is_rate(rate) for found in reading.rows.values() for rate in found.values()):
            raise InputError(f"{reading.source}:{reading.line}: {self._cause()}")
        for failure in doubts.failed_cells(reading.rows):
            self.warn(failure)
        if self.failures:
            self.warn(f"openssl reported {listed(self.failures)}.")
        if absent := doubts.absent(self.progress.started, reading.rows):
            self.warn(f"Started, but not in the results: {listed(absent)}.")
        if unnamed := [row.algorithm for row in reading.rows if not row.name]:
            self.warn(
                f"The text does not name {listed(unnamed)}: paste the plain table, or the "
                "records with their +R lines."
            )
        if 0 < (heard := len(self.heard)) < reading.processes:
            self.warn(f"Only {heard} of {reading.processes} processes show a result.")
        if "-multi" in command and reading.processes == 1 and not MULTI.search(command):
            self.warn("The rates are the total of an unknown number of processes.")
        elif self.heard and not (tabled or self.announced or MULTI.search(command)):
            self.warn("The text does not show how many processes ran: some may be missing.")
        if re.search(r" --?decrypt\b", command) and any(
            r.table is Table.BYTES for r in reading.rows
        ):
            self.warn(
                "With -decrypt, an -evp cipher's rates are of decryption, under the same name."
            )
        reading.warnings = [*self.warnings, *self._clock]
        return reading

    def _hear(self, number: str, body: str, child: str) -> None:
        self.heard.add(int(child))
        with contextlib.suppress(ValueError):  # the table or the counts may have that row
            record = records.read(number, body)
            sent = self.rates_of(record)
            self.records.children.setdefault(record.row, {})[int(child)] = sent

    def _start(self, line: Line) -> None:
        plain = line.kind is Kind.PHASE
        if not (phase := progress.phase(*line.fields[:4])):
            return
        self.progress.start(phase, alone=plain)
        if plain and (ending := lines.ENDING.match(line.fields[4])):
            self.progress.count(int(ending[1]), ending[2], float(ending[3]))
        elif plain and (said := lines.classify(line.fields[4])).kind is Kind.FAILURE:
            self.take(said)
            if said.fields[0].endswith("failure"):
                self.progress.fail()

    def _gather(self) -> None:
        """Fills in the reading's rows, and their names, from all that has them."""
        processes, rows, rough = self.reading.processes, self.reading.rows, set[Row]()
        tabled, forked = bool(rows), processes > 1 or self.forked > 0
        by_size = any(row.bits and not row.name for row in self.progress.started)
        summed = self.records.named(self.records.totals(processes), before_4=by_size)
        rows, added, _ = merge(
            self.records.named(rows, before_4=by_size), summed, (), forked=forked
        )
        self._no_table(added, "children's records", tabled=tabled)
        if self.records.in_seconds:  # then ECDH's record has its rate too
            rough = {r for r in (rows if self.recorded else added) if r.table.operations[1:]}
        counted = {} if self._uncountable else self.progress.totals(processes)
        if self.divided and not rough and (odd := disagreeing(rows, counted)):
            self.warn(
                f"The progress lines of {listed(row.algorithm for row in odd)} disagree with the "
                "table, which was used. If they are another run's, give them a file of their own."
            )
        rows, added, rough = merge(rows, counted, rough, forked=forked)
        self._no_table(added, "progress lines", tabled=tabled)
        if rough:
            self.warn("Rates come from times rounded to a microsecond: add the +R lines.")
        self.reading.rows = names.settled(rows, self.reading.command or "", forked=forked)

    def _no_table(self, rows: list[Row], source: str, *, tabled: bool) -> None:
        if rows:
            which = f" for {listed(row.algorithm for row in rows)}" if tabled else ""
            self.warn(f"There is no table{which}: the rates come from the {source}.")

    @property
    def _uncountable(self) -> bool:
        """A piece from the middle of -multi does not show how many processes there were."""
        told = self.forked or MULTI.search(self.reading.command or "")
        return self.progress.headless and self.progress.side_by_side > 1 and not told

    @property
    def _clock(self) -> list[str]:
        return doubts.clock(self.progress.times, elapsed=self.reading.elapsed)

    def _cause(self) -> str:
        if self.failures:
            return f"openssl reported {listed(self.failures)}, and measured nothing"
        if NOT_LOADED in self.warnings and not self.progress.started and not self.reading.rows:
            return "the engine or provider failed to load, and openssl measured nothing"
        if self.reading.rows:
            cause = " ".join(["every rate is negative, zero or infinite.", *self._clock])
            return cause.rstrip(".")
        ended = max(
            map(len, [*self.records.children.values(), *self.progress.counted.values()]), default=0
        )
        if self._uncountable or ended > self.reading.processes:
            cause = "it does not show how many processes ran"
        elif ended:
            cause = f"only {ended} of {self.reading.processes} processes show a result"
        elif self.progress.headless:
            cause = "its +R lines lack the +DT lines that say what they count"
        else:
            cause = "no phase has ended"
        return f"the run is unfinished or cut off: {cause}. Paste it from its start to the table"


def share_commands(drafts: Sequence[Draft]) -> None:
    """For a post that lists its commands first: those above the first run may be for all."""
    above = drafts[0].commands
    if len(above) == len(drafts) > 1:
        for draft, (command, label) in zip(drafts, above, strict=True):
            if draft.reading.label in ("", above[-1][1]):
                draft.reading.label = label
            draft.reading.command = command
            draft.warn("The commands stand above all results, and were matched to them in order.")
    elif len({_multi(command) for command, _ in above}) > 1:
        for draft in drafts:
            draft.warn("Several commands stand above the results: check the number of processes.")


def _multi(command: str) -> int:
    return max(int(multi[1]), 1) if (multi := MULTI.search(command)) else 1
