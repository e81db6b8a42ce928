"""What is printed fits 100 columns, a figure's title two lines, and a CPU has its usual name."""

import contextlib

import pytest
from harness_support import ROOT, simulated_run
from rich.cells import cell_len

from shimbench import catalogue, cli, discovery
from shimbench.data import store
from shimbench.data.config_names import OFF
from shimbench.data.model import Machine
from shimbench.present import cells, terminal
from shimbench.present.summary import Table
from shimbench.report import draw, render

STUDIES = sorted({file.parent.name for file in ROOT.glob("results/*/*/run.json")})


def too_wide(text):
    return [line for line in text.splitlines() if cell_len(line) > 100]


def test_a_wide_line_is_caught():
    assert too_wide("x" * 100 + "\n" + "漢" * 51) == ["漢" * 51]


@pytest.mark.parametrize("study", STUDIES)
def test_a_reference_run_fits(study):
    report = catalogue.load(max(ROOT.glob(f"results/*/{study}")))
    assert too_wide(render.render("terminal", [report])) == []
    for chart in report.summary.figures.values():
        lines, points = draw.title_lines(chart.title)
        assert (len(lines) <= 2, points > 11) == (True, True), chart.title


def test_help_lists_checks_and_trends_fit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    for seed, name in enumerate("abcde"):
        store.save(simulated_run({OFF: 1 - seed / 10}, seed=seed), store.claim(tmp_path / name, ""))
    commands = [[name, "--help"] for name in discovery.names("commands")]
    commands += [["run", name, "--help"] for name in catalogue.names()]
    commands += [["--help"], ["run", "--list"], ["report", *"abcde"], ["trend", "."]]
    for command in [*commands, ["check", "--baseline-run", "a", "--candidate-run", "b"]]:
        with contextlib.suppress(SystemExit):
            cli.main(command)
        printed = capsys.readouterr().out
        assert (bool(printed), too_wide(printed)) == (True, []), command


@pytest.mark.parametrize("on_a_screen", [True, False])
def test_an_error_folds_on_a_screen_and_is_one_line_in_a_log(monkeypatch, capsys, on_a_screen):
    monkeypatch.setattr("sys.stderr.isatty", lambda: on_a_screen)
    assert cli.main(["nonesuch-" * 5]) == 2
    printed = capsys.readouterr().err
    assert (too_wide(printed) == [], printed.count("\n") > 1) == (on_a_screen, on_a_screen)


def test_a_wide_table_goes_on_in_further_ones_and_loses_no_cell():
    numbers = [cells.plain(10**15 + n) for n in range(12)]
    shown = terminal.page([Table("", ["", *"abcdefghijkl"], [["word " * 30, *numbers]])])
    assert too_wide(shown) == []
    assert all(str(number) in shown for number in numbers)


@pytest.mark.parametrize(
    ("title", "lines"),
    [
        ("Short: and so whole.", ["Short: and so whole."]),
        ("One. Two. Three.", ["One.", "Two. Three."]),
        (f"{'a' * 50}: {'b' * 50}", [f"{'a' * 50}:", "b" * 50]),
    ],
)
def test_a_title_parts_where_its_sense_does(title, lines):
    assert draw.title_lines(title) == (lines, draw.TITLE_POINTS)


@pytest.mark.parametrize("title", ["word " * 60, "x" * 300, "A. B\n" * 60])
def test_the_longest_title_shrinks_to_two_lines_and_keeps_its_words(title):
    lines, points = draw.title_lines(title)
    assert len(lines) == 2
    assert "".join("".join(lines).split()) == "".join(title.split())
    assert points * max(map(len, lines)) <= draw.TITLE_POINTS * draw.TITLE_LETTERS + 1


@pytest.mark.parametrize(
    ("brand", "family", "model", "name"),
    [
        ("AMD EPYC", 25, 1, "AMD EPYC (Zen 3)"),
        ("AMD EPYC 9R14 96-Core Processor", 25, 17, "AMD EPYC 9R14 (Zen 4)"),
        ("AMD Ryzen 7 PRO 4750U with Radeon Graphics", 23, 96, "AMD Ryzen 7 PRO 4750U (Zen 2)"),
        ("Intel(R) Xeon(R) Processor @ 2.80GHz", 6, 106, "Intel Xeon (Ice Lake)"),
        ("Intel(R) Core(TM) i7-4770 CPU @ 3.40GHz", 6, 60, "Intel Core i7-4770 (Haswell)"),
        ("Intel Xeon Processor (Icelake)", 6, 106, "Intel Xeon (Ice Lake)"),
        ("AMD EPYC", 27, 1, "AMD EPYC (family 27, model 1)"),
        ("QEMU Virtual CPU", 6, 61, "QEMU Virtual CPU (family 6, model 61)"),
    ],
)
def test_a_cpu_is_named_as_people_know_it(brand, family, model, name):
    assert Machine(f"{brand} (family {family}, model {model})", 1, [], "").name == name
