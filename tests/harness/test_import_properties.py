"""Generated and damaged input: the importer gives the right rates or an error, and nothing else.

IMPORT_FUZZ_EXAMPLES=20000 makes this a longer search, with new inputs each time.
"""

import math
import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shimbench.errors import InputError
from shimbench.importer import as_run, lines, text
from shimbench.importer.parse import parse
from shimbench.report import reports

EXAMPLES = int(os.environ.get("IMPORT_FUZZ_EXAMPLES", "0"))
search = settings(
    max_examples=EXAMPLES or 100,
    derandomize=not EXAMPLES,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
RECORDED = [p.read_bytes() for p in sorted(Path(__file__).parent.glob("speed_output/*.txt"))]
TABLES = [p.read_bytes() for p in sorted(Path(__file__).parent.glob("speed_output/tables/*.txt"))]
LINES = sorted(
    {line for content in RECORDED + TABLES for line in content.splitlines(keepends=True)}
)
OPERATIONS = ("sign", "verify", "encrypt", "decrypt")
SIZES = (512, 1024, 2048, 3072, 4096, 7680, 15360)
TOKENS = [b"inf", b"nan", b"0.0", b"0", b"9" * 30, b":", b"\n", b"\0", b"\xff", b"&#1;", b"sign/s "]


@st.composite
def runs(draw):
    """The lines of one run as `speed` would print them, and its rates."""
    operations = OPERATIONS[: draw(st.sampled_from([2, 4]))]
    rate = st.integers(11, 10**8).map(lambda tenths: tenths / 10)
    sizes = sorted(draw(st.sets(st.sampled_from(SIZES), min_size=1, max_size=3)))
    rates = {bits: {op: draw(rate) for op in operations} for bits in sizes}
    if draw(st.booleans()):
        return [
            *(f"+DTP:{bits}:private:rsa:10" for bits in sizes),
            *(f"+F2:0:{b}:" + ":".join(f"{v:f}" for v in r.values()) for b, r in rates.items()),
        ], rates
    names = ["sign/s", "verify/s", "encr./s", "decr./s"]
    columns = draw(st.permutations(range(2 * len(operations))))

    def row(cells):
        return " ".join(f"{cells[column]:>9}" for column in columns)

    table = [row([*operations, *names])]
    for bits, found in rates.items():
        cells = [f"{1 / v:.6f}s" for v in found.values()] + [f"{v:.1f}" for v in found.values()]
        table.append(f"rsa {bits:5} bits {row(cells)}")
    return ["version: 3.5.0", *table], rates


@search
@given(
    st.lists(runs(), min_size=1, max_size=3),
    st.sampled_from(["{}", "> {}", ">> {}  ", "    {}", "\t{}", "\x1b[32m{}\x1b[0m", "`{}`"]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n", "\r\r\n"]),
    st.sampled_from([" ", "\xa0", "\t"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]),
)
def test_however_it_is_saved_the_rates_are_the_same(made, dress, line_end, space, encoding):
    pasted = [
        dress.format(line.replace(" ", space))
        for number, (output, _) in enumerate(made)
        for line in [f"# Café {number}", "```", *output, "```"]
    ]
    found = parse(line_end.join(pasted).encode(encoding), "paste")
    expected = [(f"Café {number}", rates, []) for number, (_, rates) in enumerate(made)]
    assert [(run.label, run.rates, run.warnings) for run in found] == expected


@pytest.mark.parametrize("content", RECORDED, ids=range(len(RECORDED)))
def test_a_cut_anywhere_never_gives_a_wrong_rate(content):
    (whole,) = parse(content, "whole")
    for length in range(len(content)):
        try:
            (run,) = parse(content[:length], "cut")
        except InputError:
            continue
        assert run.rates == whole.rates or run.warnings, length
        for operation, rate in run.rates[512].items():  # children's records have more decimals
            assert rate == pytest.approx(whole.rates[512][operation], abs=0.05)
        assert run.processes == whole.processes


@pytest.mark.parametrize("content", TABLES, ids=range(len(TABLES)))
def test_a_cut_in_any_table_never_gives_a_wrong_rate(content):
    (whole,) = parse(content, "whole")
    right = dict(whole.cells)
    for length in range(len(content), 0, -1 if EXAMPLES else -5):
        try:
            (run,) = parse(content[:length], "cut")
        except InputError:
            continue
        assert run.processes == whole.processes
        for case, rate in run.cells:  # old records round a time of 41 µs to a whole one
            allowed = [right[case]] if case.named else right.values()
            assert any(rate == pytest.approx(each, rel=0.02) for each in allowed), (length, case)


@search
@given(
    st.sampled_from(RECORDED + TABLES)
    | st.lists(st.sampled_from(LINES), max_size=30).map(b"".join),
    st.lists(
        st.tuples(st.integers(0, 2000), st.integers(0, 9), st.sampled_from(TOKENS) | st.binary()),
        max_size=4,
    ),
)
def test_damaged_input_is_read_or_refused(content, edits):
    for back, length, replacement in edits:
        at = len(content) - back % (len(content) + 1)
        content = content[:at] + replacement + content[at + length :]
    try:
        found = parse(content, "fuzz")
    except InputError as error:
        assert str(error).startswith("fuzz:")
        return
    as_run.name_uniquely(found)
    summary = reports.summarise(as_run.to_run(found, ["fuzz"]))
    assert summary.estimates
    assert all(0 < estimate.interval.value < math.inf for estimate in summary.estimates)


@pytest.mark.parametrize(
    "unit", [RECORDED[0], b"+F2:2:2048:9.000000:90.000000\n", b"sign/s\n", b"RSA sign failure\n"]
)
def test_work_grows_in_step_with_the_input(unit):
    def steps(copies):
        count = 0

        def tracer(*_):
            nonlocal count
            count += 1
            return tracer

        lines.classify.cache_clear()
        before = sys.gettrace()
        sys.settrace(tracer)
        try:
            as_run.name_uniquely(parse(unit * copies + RECORDED[0], "many"))
        finally:
            sys.settrace(before)
        return count

    assert steps(400) < 4.2 * steps(100)


def test_patterns_never_see_a_long_line():
    ((_, line),) = text.numbered_lines("sign " * 10**6)
    assert len(line) <= text.MAX_LINE
