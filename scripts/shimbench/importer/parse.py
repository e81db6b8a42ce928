"""Groups lines into runs of `openssl speed`, in one pass."""

import re

from shimbench.errors import InputError
from shimbench.importer import rates, text
from shimbench.importer.lines import Kind, Line, classify
from shimbench.importer.reading import Draft, Reading, share_commands
from shimbench.present import wording

MAX_LABEL = 80
# After a run's results, any of these belongs to the next run.
OPENERS = {Kind.CHILD_RECORD, Kind.COUNT, Kind.PHASE, Kind.FORK, Kind.PROGRESS, Kind.VERSION}
OPENERS |= {Kind.ELAPSED, Kind.FAILURE, Kind.ENGINE, Kind.COMMAND}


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
        self.header: rates.Header | None = None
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
        self._settle()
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
            return is_numbers and len(cells) < len(self.header.columns if self.header else [])
        more = rates.cells(line.text)
        return not is_numbers and len(cells) < 8 and set(more).isdisjoint(cells)

    def _release(self) -> None:
        if not self.held:
            return
        (self.number, line, cells), self.held = self.held, None
        if line.kind is Kind.HEADER:
            self.header, self.header_is_new = rates.Header.of(cells), True
        elif rates.are_results(cells) or (self.header_is_new and not cells):
            self._row(line.fields[0], int(line.fields[1]), cells)
        else:
            self.caption = line  # a title or a sentence, such as "RSA 2048 bits 3 times faster"

    def _open(self, *, fresh: bool) -> Draft:
        if fresh:
            self._close()
        if not self.run:
            self.run = Draft(Reading(self.source, self.number))
            self.run.reading.label = _label(self.caption.text) if self.caption else ""
        self.caption = None
        return self.run

    def _clue(self, line: Line) -> None:
        command, last = line.kind is Kind.COMMAND, self.run
        if command and last and not (last.reading.rates or last.busy):
            last.reading.label = _label(self.caption.text) if self.caption else last.reading.label
        fresh = bool(last and (last.reading.rates or (command and last.busy)))
        self._open(fresh=fresh).take(line)
        self.header, self.header_is_new = None, False

    def _results(self, bits: int, *, fresh: bool = False) -> Draft:
        """The run that a result for this size belongs to."""
        known = self.run.reading.rates if self.run else {}
        captioned = bool(self.caption and self.caption.kind is Kind.HEADING)
        return self._open(fresh=bool(known) and (fresh or captioned or bits in known))

    def _row(self, prefix: str, bits: int, cells: list[str]) -> None:
        # "before: rsa 2048 bits ...", as people write it and as grep prints it.
        name = _label(prefix) if prefix.rstrip().endswith(":") else ""
        has_extras = self.header and self.header.has_extras
        cells, remark = (cells, "") if has_extras else rates.without_remark(cells)
        renamed = bool(name and self.run and self.run.reading.label != name)
        run = self._results(bits, fresh=self.header_is_new or renamed)
        run.reading.label = name or _label(remark) or run.reading.label
        self.header_is_new = False
        if not self.header:
            run.warn("The table has no header: its columns were taken in the usual order.")
        header = self.header or rates.Header.usual(cells)
        run.add(bits, rates.from_row(cells, header, run.warn), header.operations)

    def _record(self, from_child: str, record: str) -> None:
        if from_child:  # a whole one ends in "from N", and is a CHILD_RECORD
            raise ValueError(f"the +F2 record {rates.CUT_OFF}")
        self._results(rates.from_record(record)[0]).add_records([record])

    def _close(self) -> None:
        run, self.run = self.run, None
        if not run or not (run.busy or run.reading.rates):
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
                of_rsa = run.failures or run.reading.rates or run.sizes or run.counted
                if of_rsa or not self.done:
                    self.skipped.append(str(error))


def _label(caption: str) -> str:
    """Without the marks that made it a heading or a comment."""
    words = re.sub(r"^(?://|#+)", "", wording.printable(caption).replace("`", "")).split()
    caption = " ".join(word for word in words if word.strip("#=*_-</"))
    caption = caption.rstrip(":").strip("*").rstrip(":")
    return caption if len(caption) <= MAX_LABEL else f"{caption[: MAX_LABEL - 1]}…"
