"""Groups lines into runs of `openssl speed`, in one pass."""

import contextlib
import functools
import re
from collections.abc import Iterator

from shimbench.errors import InputError
from shimbench.importer import blocks, lines, rates, records, rows, text
from shimbench.importer.lines import ROWS, Kind, Line, classify
from shimbench.importer.reading import Draft, Reading, share_commands
from shimbench.importer.tables import Row, Table, block
from shimbench.present import wording

MAX_LABEL = 80
ELISION = re.compile(r"\W*(?:snip|cut|omitted|truncated|etc)\W*", re.IGNORECASE)
HEADERS = {Kind.HEADER, Kind.SIZES}
# After a run's results, any of these belongs to the next run.
OPENERS = {Kind.CHILD_RECORD, Kind.PHASE, Kind.PHASE_RECORD, Kind.COUNT_RECORD, Kind.PROGRESS}
OPENERS |= {Kind.FORK, Kind.VERSION, Kind.ELAPSED, Kind.FAILURE, Kind.ENGINE, Kind.COMMAND}


def parse(data: bytes, source: str) -> list[Reading]:
    """At least one run, or an InputError that says why there is none."""
    decoded, parser = text.decode(data), _Parser(source)
    if text.is_garbled(decoded, data):
        raise InputError(
            f"{source}: mixes two encodings, as after PowerShell's >> to another shell's file, or "
            "is damaged: save each run in a file of its own"
        )
    try:
        for number, raw in text.numbered_lines(decoded):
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
        self.run: Draft | None = None
        self.waiting: list[Draft] = []
        """Closed runs that may have to share the commands above the first of them."""
        self.caption: Line | None = None
        self.header = rows.NO_HEADER
        self.header_is_new = False
        self.last_header = 0
        self.error = ""
        """The first that the text reports, which may be why it has no results."""
        # Mail wraps wide lines, so each of these waits until the next line is known.
        self.begun: tuple[int, Line] | None = None
        self.held: tuple[int, Line, list[str]] | None = None

    def take(self, number: int, line: Line) -> None:
        if not line.text:
            return
        if self.begun:
            (first, start), self.begun = self.begun, None
            if whole := lines.joined(start, line):
                number, line = first, whole
            else:
                self._take_whole(first, start)
        if lines.is_unfinished(line):
            self.begun = number, line
        else:
            self._take_whole(number, line)

    def _take_whole(self, number: int, line: Line) -> None:
        if self.held and self._continues(line):
            return
        self._release()
        self.number, kind = number, line.kind
        if kind in ROWS or kind in HEADERS:
            self.held = number, line, rates.cells(line.fields[-1])
        elif kind in OPENERS:
            self._clue(line)
        elif kind is Kind.RECORD:
            with self._damage(strict=line.fields[1] == "2"):
                self._record(*line.fields)
        elif kind is Kind.SIZES_RECORD:
            run = self._open(fresh=bool(self.run and self.run.reading.rows))
            run.records.blocks = [*map(block, line.fields[0].split(":")[1:])]
        elif kind is Kind.COUNT and self.run:
            self.run.take(line)
        else:
            self._remark(line)

    def finish(self) -> list[Reading]:
        if self.begun:
            self._take_whole(*self.begun)
        self._release()
        self._close()
        self._settle()
        if self.done:
            self.done[-1].warnings += [f"Left out: {reason}." for reason in self.skipped]
            return self.done
        cause = f"{self.source}: no results: it has no table, record or count of `openssl speed`"
        if self.skipped:
            cause = self.skipped[0]
        elif self.last_header:
            cause = (
                f"{self.source}:{self.last_header}: the table has no rows, so it {rates.CUT_OFF}"
            )
        raise InputError(cause + self.error)

    def _remark(self, line: Line) -> None:
        if line.kind is Kind.ERROR and not self.error:
            said = wording.printable(line.text)[: 2 * MAX_LABEL]
            self.error = f". Line {self.number} says: {said}"
        elif line.kind is Kind.HEADING or (line.kind is Kind.PROSE and not self._captioned):
            self.caption = line

    @property
    def _captioned(self) -> bool:
        return bool(self.caption and self.caption.kind is Kind.HEADING)

    def _continues(self, line: Line) -> bool:
        """Takes the line, if it is the rest of the one that is held."""
        assert self.held
        _, held, cells = self.held
        if line.kind not in (*HEADERS, Kind.MORE_CELLS) or line.text.startswith("type"):
            return False
        more = rates.cells(line.text)
        if held.kind is Kind.SIZES:
            fits = "bytes" in more and set(blocks.sizes(more)).isdisjoint(blocks.sizes(cells))
        elif held.kind is Kind.HEADER:
            fits = not rates.CELL.fullmatch(more[0]) and rows.extends_header(cells, more)
        else:
            width = self.header.width or (len(self.run.records.blocks) if self.run else 0)
            fits = all(map(rates.CELL.fullmatch, more)) and len(cells) < width
        cells += more * fits
        return fits

    def _release(self) -> None:
        if not self.held:
            return
        (self.number, line, cells), self.held = self.held, None
        if line.kind in HEADERS:
            self.header, self.header_is_new = rows.Heading.of(line.kind, cells), True
            self.last_header = self.number
        elif found := self._identify(line, cells):
            with self._damage(strict=found[1].table is Table.RSA):
                self._row(*found, cells)
        else:  # a title or a sentence, such as "RSA 2048 bits 3 times faster"
            self._remark(classify(line.text, prose=True))

    @contextlib.contextmanager
    def _damage(self, *, strict: bool) -> Iterator[None]:
        """A damaged row of RSA refuses the file. Forks have other tables, so those are left out."""
        try:
            yield
        except ValueError as error:
            if strict:
                raise
            self.skipped.append(f"{self.source}:{self.number}: {error}")

    def _identify(self, line: Line, cells: list[str]) -> tuple[str, Row] | None:
        if line.kind is Kind.NAMED_ROW:
            return rows.named(
                line.fields[0], cells, self.header, self.run.records.blocks if self.run else []
            )
        if rates.are_results(cells) or (self.header_is_new and not cells):
            return line.fields[0], rows.classic(line)
        return None

    def _open(self, *, fresh: bool) -> Draft:
        if fresh:
            self._close()
        if not self.run:
            self.run = Draft(Reading(self.source, self.number))
            self.run.reading.label = _label(self.caption.text) if self.caption else ""
        self.run.divided |= self._captioned and bool(self.run.progress.counted)
        self.caption = None
        return self.run

    def _clue(self, line: Line) -> None:
        command, last = line.kind is Kind.COMMAND, self.run
        if command and last and not (last.reading.rows or last.busy):
            last.reading.label = _label(self.caption.text) if self.caption else last.reading.label
        fresh = last is not None and bool(
            last.reading.rows
            or (command and last.busy)
            or last.repeats(line, captioned=self._captioned)
        )
        self._open(fresh=fresh).take(line)
        self.header, self.header_is_new = rows.NO_HEADER, False

    def _results(self, row: Row, *, fresh: bool = False) -> Draft:
        """The run that a row belongs to."""
        run = self.run
        if not run or not run.reading.rows:
            return self._open(fresh=False)
        if row.table in run.tables:
            fresh |= self.header_is_new or self._captioned or row in run.reading.rows
            # Words above a row end the label above the others, unless its run has announced it.
            if self.caption and run.reading.label and not ELISION.fullmatch(self.caption.text):
                fresh |= not run.expects(row.table)
        elif self._captioned or (self.header_is_new and self.caption):
            fresh |= not run.expects(row.table)
        # A run prints its tables in one order.
        fresh |= self.header_is_new and any(t.place > row.table.place for t in run.tables)
        return self._open(fresh=fresh)

    def _row(self, prefix: str, row: Row, cells: list[str]) -> None:
        # "before: rsa 2048 bits ...", as people write it and as grep prints it.
        name = _label(prefix) if prefix.rstrip().endswith(":") else ""
        header = self.header.over(row.table)
        cells, remark = (cells, "") if header and header.has_extras else rates.without_remark(cells)
        tag, last = name or _label(remark), self.run
        # Where rows come in pairs, a remark is about its own row, and not about those below.
        fresh = bool(last and (name or last.paired) and last.reading.label != tag)
        below_its_like = bool(last and next(reversed(last.reading.rows), None) == row)
        paired = below_its_like and bool(tag) and not self.header_is_new
        run = self._results(row, fresh=fresh)
        run.reading.label, run.paired = tag or run.reading.label, paired
        self.header_is_new = False
        if row.table is Table.BYTES:
            sizes = self.header.blocks or run.columns(row, len(cells))
            run.add(row, blocks.from_row(cells, sizes))
            return
        if not header:
            run.warn("The table has no header: its columns were taken in the usual order.")
        header = header or rates.Header.usual(row.table, cells)
        run.add(row, rates.from_row(cells, row.table, header, run.warn))

    def _record(self, from_child: str, number: str, body: str) -> None:
        if from_child:  # a whole one ends in "from N", and is a CHILD_RECORD
            raise ValueError(f"the +F{number} record {rates.CUT_OFF}")
        record = records.read(number, body)
        run = self._results(record.row)
        run.recorded = True
        run.add(record.row, run.rates_of(record))

    def _close(self) -> None:
        run, self.run = self.run, None
        if not run or not (run.busy or run.reading.rows):
            return
        if run.commands or (self.waiting and len(self.waiting[0].commands) < 2):
            self._settle()
        self.waiting.append(run)

    def _settle(self) -> None:
        drafts, self.waiting = self.waiting, []
        if drafts:
            share_commands(drafts)
        for run in drafts:
            try:
                self.done.append(run.finish())
            except InputError as error:
                if run.has_measured or not (self.done or self.last_header or self.skipped):
                    self.skipped.append(str(error))


@functools.lru_cache(maxsize=256)
def _label(caption: str) -> str:
    """Without the marks that made it a heading or a comment."""
    words = re.sub(r"^(?://|#+)", "", wording.printable(caption).replace("`", "")).split()
    caption = " ".join(word for word in words if word.strip("#=*_-</"))
    caption = caption.rstrip(":").strip("*").rstrip(":")
    return caption if len(caption) <= MAX_LABEL else f"{caption[: MAX_LABEL - 1]}…"
