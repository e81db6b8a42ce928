"""Several imported runs: the before-and-after table and the overlay."""

import pytest

from shimbench import cli
from shimbench.data import store
from shimbench.importer import as_run, figures
from shimbench.importer.parse import parse
from shimbench.report import overlay, render, reports

MD5 = "type 16 bytes\nmd5 {:.2f}k\n"
RSA = "sign/s verify/s\nrsa 2048 bits {:.1f} {:.1f}\n"
DH = "op op/s\n2048 bits ffdh 0.0010s 1000.0\n"
BEFORE = MD5.format(100) + RSA.format(1000, 40000) + DH
AFTER = MD5.format(90) + RSA.format(1250, -1)


def run_of(**pastes):
    readings = [run for name, text in pastes.items() for run in parse(text.encode(), name)]
    as_run.name_uniquely(readings)
    return as_run.to_run(readings, list(pastes))


def summary_of(**pastes):
    return reports.summarise(run_of(**pastes))


@pytest.fixture
def stored(tmp_path):
    for name, text in {"old": BEFORE, "new": AFTER}.items():
        store.save(run_of(stdin=text), store.claim(tmp_path / name, "import"))
    return [tmp_path / "old", tmp_path / "new"]


@pytest.mark.parametrize("pastes", [{"a": BEFORE, "b": AFTER}, {"x": f"a:\n{BEFORE}b:\n{AFTER}"}])
def test_two_pastes_give_a_table_for_each_unit_and_one_overlay(pastes):
    summary = summary_of(**pastes)
    operations, throughput, unshared, _ = summary.tables
    assert operations.title == "Before and after, in ops/s: single samples, no intervals"
    assert operations.columns == ["", "a", "b", "change"]
    assert operations.texts == [
        ["rsa2048 sign", "1,000.0", "1,250.0", "+25.0%"],
        ["rsa2048 verify", "40,000.0", "failed", ""],
    ]
    assert "bytes/s" in throughput.title
    assert throughput.texts == [["md5 16 bytes", "100,000", "90,000", "−10.0%"]]
    assert unshared.texts == [["ffdh2048: a", "1,000.0"]]
    assert [(m.series, m.value.value, m.text) for m in summary.figures[""].marks] == [
        ("a", 1, "1,000.0 ops/s"),
        ("b", 1.25, "1,250.0 ops/s  (+25.0%)"),
        ("a", 1, "100 kB/s"),
        ("b", 0.9, "90 kB/s  (−10.0%)"),
    ]
    assert [m.row for m in summary.figures["rate"].marks] == ["rsa2048 verify", "ffdh2048 derive"]
    assert {(e.metric, e.unit) for e in summary.estimates} == {
        ("rate", "ops/s"),
        ("throughput", "bytes/s"),
    }


def test_a_case_is_set_against_the_first_run_that_has_it():
    table = summary_of(dh=DH, **{f"r{n}": MD5.format(100 * n) for n in (1, 2, 3, 4)}).tables[0]
    assert [row[1:] for row in table.texts][::3] == [
        ["r1", "100,000", ""],
        ["r4", "400,000", "4.00×"],
    ]


def test_what_has_no_name_or_no_partner_is_not_divided():
    record = "+F8:13:1.000000:2.000000:3.000000"
    summary = summary_of(a=record, b=record)
    assert summary.tables[0].texts[0] == ["KEM (index 13) keygen", "1.0", "1.0", ""]
    assert "no case in common" in summary_of(a=DH, b=MD5.format(1)).notes[0]


def test_a_full_overlay_says_what_it_leaves_out(monkeypatch):
    monkeypatch.setattr(figures, "MAX_MARKS", 2)
    title = summary_of(a=BEFORE, b=AFTER).figures[""].title
    assert "+25.0% in the 1 of 2 cases that differ most" in title


def test_files_of_many_commands_are_paired_case_by_case():
    many = "".join(MD5.format(100).replace("md5", f"cipher{n}") for n in range(13))
    summary = summary_of(a=many, b=many)
    assert summary.tables[12].columns[1:3] == ["a (run 13)", "b (run 26)"]
    assert len(summary.figures[""].marks) == 12
    assert "Only 12 of the runs" in summary.figures[""].caption


def test_stored_imports_are_compared_in_the_order_given(stored):
    loaded = [*map(reports.load, stored)]
    shown = render.render("markdown", loaded)
    assert "| old: stdin | new: stdin | change |" in shown
    assert "| rsa2048 sign | 1,000.0 | 1,250.0 | +25.0% |" in shown
    assert "| 1,250.0 | 1,000.0 | −20.0% |" in render.render("markdown", loaded[::-1])
    chart = overlay.chart(loaded, overlay.Subset(metric="throughput"))
    assert {mark.row for mark in chart.marks} == {"md5 16 bytes"}


def test_plot_overlays_stored_imports(stored, capsys):
    assert cli.main(["plot", *map(str, stored)]) == 0
    assert "1,250.0 ops/s (+25.0%)" in (stored[0] / "import-overlay.svg").read_text()
    assert cli.main(["plot", *map(str, stored), "--overlay", "--cases", "sha1 16 bytes"]) == 2
    assert "choose from 'rsa2048 sign'" in capsys.readouterr().err
