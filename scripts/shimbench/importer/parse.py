"""Groups lines into runs of `openssl speed`, in one pass."""

import re
from dataclasses import dataclass, field

from shimbench import wording
from shimbench.errors import InputError
from shimbench.importer import rates, text
from shimbench.importer.lines import Kind, Line, classify
from shimbench.importer.rates import Rates
from shimbench.openssl_speed import OPERATIONS

MAX_LABEL = 80
MULTI = re.compile(r"-multi[ =](\d{1,6})\b", re.ASCII)
# After a run's results, any of these belongs to the next run.
OPENERS = {Kind.CHILD_RECORD, Kind.COUNT, Kind.PHASE, Kind.FORK, Kind.PROGRESS, Kind.VERSION}
OPENERS |= {Kind.ELAPSED, Kind.FAILURE, Kind.ENGINE, Kind.COMMAND}


@dataclass
class Reading:
    """One run of `openssl speed`."""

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
class _Open:
    """A run that is being read, with the clues that its results are checked against."""

    reading: Reading
    busy: bool = False
    encrypts: bool = False
    sizes: set[int] = field(default_factory=set)
    children: set[int] = field(default_factory=set)
    counted: dict[tuple[int, str], list[float]] = field(default_factory=dict)
    failures: dict[str, None] = field(default_factory=dict)
    warnings: dict[str, None] = field(default_factory=dict)

    def warn(self, warning: str) -> None:
        self.warnings[warning] = None


def parse(data: bytes, source: str) -> list[Reading]:
    """At least one run, or an InputError that says why there is none."""
    parser = _Parser(source)
    try:
        for number, raw in text.numbered_lines(text.decode(data)):
            parser.take(number, classify(raw))
        return parser.finish()
    except ValueError as error:
        raise InputError(f"{source}:{parser.number}: {error}") from None


class _Parser:
    def __init__(self, source: str) -> None:
        self.source = source
        self.number = 0
        self.done: list[Reading] = []
        self.skipped: list[str] = []
        self.run: _Open | None = None
        self.caption: Line | None = None
        self.header: list[str] = []
        self.header_is_new = False
        self.saw_other_table = False
        # Mail wraps wide tables, so a header or row is held until the next line is known.
        self.held: tuple[int, Line, list[str]] | None = None

    def take(self, number: int, line: Line) -> None:
        if not line.text:
            return
        if self.held and self._continues(line):
            self.held[2].extend(rates.cells(line.text))
            return
        self._release()
        self.number = number
        if line.kind in (Kind.ROW, Kind.HEADER):
            self.held = number, line, rates.cells(line.fields[-1])
        elif line.kind is Kind.RECORD:
            self._record(*line.fields)
        elif line.kind in OPENERS:
            self._clue(line)
        elif line.kind is Kind.OTHER_TABLE:
            self.saw_other_table = True
        elif line.kind is Kind.HEADING or (
            line.kind is Kind.PROSE and not (self.caption and self.caption.kind is Kind.HEADING)
        ):
            self.caption = line

    def finish(self) -> list[Reading]:
        self._release()
        self._close()
        if self.done:
            self.done[-1].warnings += [f"Left out: {reason}." for reason in self.skipped]
            return self.done
        if self.skipped:
            raise InputError(self.skipped[0])
        if self.saw_other_table:
            raise InputError(
                f"{self.source}: has only the KEM or signature table, which times other code: "
                "paste the rows that read `rsa 2048 bits`"
            )
        raise InputError(f"{self.source}: no RSA results: give the output of `openssl speed rsa`")

    def _continues(self, line: Line) -> bool:
        assert self.held
        _, held, cells = self.held
        if line.kind not in (Kind.HEADER, Kind.MORE_CELLS):
            return False
        is_numbers = line.text[0].isdigit() or line.text.startswith("inf")
        if held.kind is Kind.ROW:
            return is_numbers and len(cells) < len(self.header)
        more = rates.cells(line.text)
        return not is_numbers and len(cells) < 8 and set(more).isdisjoint(cells)

    def _release(self) -> None:
        if not self.held:
            return
        (self.number, line, cells), self.held = self.held, None
        if line.kind is Kind.HEADER:
            self.header, self.header_is_new = rates.columns(" ".join(cells)), True
        elif rates.are_results(cells) or (self.header_is_new and not cells):
            self._row(line.fields[0], int(line.fields[1]), cells)
        else:
            self.caption = line  # a title or a sentence, such as "RSA 2048 bits 3 times faster"

    def _open(self, *, fresh: bool) -> _Open:
        if fresh:
            self._close()
        if not self.run:
            self.run = _Open(Reading(self.source, self.number))
            self.run.reading.label = _label(self.caption.text) if self.caption else ""
        self.caption = None
        return self.run

    def _clue(self, line: Line) -> None:
        kind, fields, last = line.kind, line.fields, self.run
        if kind is Kind.COMMAND and last and not (last.reading.rates or last.busy):
            last.reading.label = _label(self.caption.text) if self.caption else last.reading.label
        run = self._open(
            fresh=bool(last and (last.reading.rates or (kind is Kind.COMMAND and last.busy)))
        )
        reading = run.reading
        self.header, self.header_is_new = [], False
        run.busy |= kind not in (Kind.COMMAND, Kind.VERSION)
        if kind is Kind.COMMAND:
            reading.command = wording.printable(fields[0])
            multi = MULTI.search(fields[0])
            reading.processes = max(int(multi[1]), 1) if multi else 1
            reading.elapsed = "-elapsed" in fields[0]
        elif kind is Kind.VERSION:
            version = wording.printable(fields[0])
            reading.version = f"OpenSSL {version}" if version[0].isdigit() else version
        elif kind in (Kind.FORK, Kind.CHILD_RECORD):
            reading.processes = max(reading.processes, int(fields[0]) + 1)
            reading.elapsed = True  # -multi implies it
            if kind is Kind.CHILD_RECORD:
                run.children.add(int(fields[0]))
        elif kind is Kind.PHASE:
            run.sizes.add(int(fields[0]))
            run.encrypts |= bool(fields[1])
        elif kind is Kind.COUNT and int(fields[1]) and float(fields[3]):
            key = int(fields[2]), OPERATIONS[int(fields[0]) - 1]
            run.counted.setdefault(key, []).append(int(fields[1]) / float(fields[3]))
        elif kind is Kind.ELAPSED:
            reading.elapsed = True
        elif kind is Kind.FAILURE:
            run.failures[fields[0]] = None
        elif kind is Kind.ENGINE:
            run.warn("The engine or provider failed to load, so these are probably not its rates.")

    def _results(self, bits: int, *, fresh: bool = False) -> _Open:
        """The run that a result for this size belongs to."""
        known = self.run.reading.rates if self.run else {}
        captioned = bool(self.caption and self.caption.kind is Kind.HEADING)
        return self._open(fresh=bool(known) and (fresh or captioned or bits in known))

    def _row(self, prefix: str, bits: int, cells: list[str]) -> None:
        # "before: rsa 2048 bits ...", as people write it and as grep prints it.
        name = _label(prefix) if prefix.rstrip().endswith(":") else ""
        cells, remark = rates.without_remark(cells)
        renamed = bool(name and self.run and self.run.reading.label != name)
        run = self._results(bits, fresh=self.header_is_new or renamed)
        run.reading.label = name or _label(remark) or run.reading.label
        self.header_is_new = False
        if not self.header:
            run.warn("The table has no header: its columns were taken in the usual order.")
        usual = rates.USUAL_HEADERS[4 if len(cells) <= 4 else 8]
        run.reading.rates[bits] = found = rates.from_row(cells, self.header or usual, run.warn)
        self._note_gaps(run, bits, found, [c[:-2] for c in self.header or usual if "/" in c])

    def _record(self, from_child: str, record: str) -> None:
        if from_child:  # a whole one ends in "from N", and is a CHILD_RECORD
            raise ValueError(f"the +F2 record {rates.CUT_OFF}")
        bits, found, in_seconds = rates.from_record(record)
        run = self._results(bits)
        expected = list(OPERATIONS[: record.count(":") - 1])
        if run.encrypts and "encrypt" not in expected:
            raise ValueError(f"the +F2 record {rates.CUT_OFF}")
        run.reading.rates[bits] = found
        for operation in OPERATIONS[:2] if in_seconds else ():
            counted = run.counted.get((bits, operation), [])
            if len(counted) == run.reading.processes:
                found[operation] = sum(counted)
            else:
                run.warn("Rates come from times rounded to a microsecond: add the +R lines.")
        self._note_gaps(run, bits, found, expected)

    def _note_gaps(self, run: _Open, bits: int, found: Rates, expected: list[str]) -> None:
        if missing := [operation for operation in expected if operation not in found]:
            run.warn(f"RSA-{bits} has no rate for {', '.join(missing)}.")

    def _close(self) -> None:
        run, self.run = self.run, None
        if not run:
            return
        reading, where = run.reading, f"{self.source}:{run.reading.line}"
        absent = sorted(run.sizes - reading.rates.keys())
        had_rows = bool(reading.rates)
        reading.rates = {bits: found for bits, found in sorted(reading.rates.items()) if found}
        failed = f"openssl reported {', '.join(run.failures)}"
        if not reading.rates:
            if run.failures:
                self.skipped.append(f"{where}: {failed}, so RSA was not measured")
            elif had_rows:
                self.skipped.append(f"{where}: every RSA rate is zero or infinite")
            elif run.busy and (run.sizes or run.counted or run.children or not self.done):
                self.skipped.append(
                    f"{where}: the run is unfinished or cut off before its RSA results: "
                    "paste it down to the table, or the +F2 lines"
                )
            return
        if run.failures:
            run.warn(f"{failed}.")
        if absent:
            run.warn(f"Started, but not in the results: {', '.join(f'RSA-{b}' for b in absent)}.")
        if 0 < len(run.children) < reading.processes:
            run.warn(f"Only {len(run.children)} of {reading.processes} processes show a result.")
        command = reading.command or ""
        if "-multi" in command and reading.processes == 1 and not MULTI.search(command):
            run.warn("The rates are the total of an unknown number of processes.")
        reading.elapsed |= reading.processes > 1
        reading.warnings = list(run.warnings)
        self.done.append(reading)


def _label(caption: str) -> str:
    """Without the marks that made it a heading."""
    words = wording.printable(caption).split()
    caption = " ".join(word for word in words if word.strip("#=*_-</"))
    caption = caption.rstrip(":").strip("*").rstrip(":")
    return caption if len(caption) <= MAX_LABEL else f"{caption[: MAX_LABEL - 1]}…"
