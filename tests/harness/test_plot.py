"""Overlays, subsets, titles and sizes, and reports written to a folder."""

import dataclasses
import itertools
import re
from urllib.parse import unquote

import pytest
from harness_support import simulated_run
from hypothesis import example, given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from msgspec.structs import replace
from PIL import Image

from shimbench import cli
from shimbench.data import store
from shimbench.data.config_names import OFF
from shimbench.data.model import Build, Machine
from shimbench.present.figures import scales
from shimbench.present.figures.rows import Mark, Rows, noise_band
from shimbench.present.figures.style import THEMES
from shimbench.report import overlay, reports
from shimbench.stats import Interval

SIGN = "rsa2048 sign"


@pytest.fixture
def stored(tmp_path):
    def store_run(name, gain=1.25, cpu="CPU", version="OpenSSL 3.0.0"):
        run = replace(
            simulated_run({OFF: gain}, noise=0, rounds=3),
            machine=Machine(cpu, 1, [], "Linux"),
            openssl=Build("openssl", version, []),
            commit="abc1234",
        )
        store.save(run, store.claim(tmp_path / name, "speed"))
        return tmp_path / name

    return store_run


def test_an_overlay_keeps_each_runs_own_ratio(stored):
    runs = [stored("a", 1.1, "A"), stored("b", 1.2, "B"), stored("c", 1.3, "B", "OpenSSL 3.6.0")]
    loaded, subset = list(map(reports.load, runs)), overlay.Subset([OFF], [SIGN])
    chart = overlay.chart(loaded, subset)
    assert {mark.series: mark.value.value for mark in chart.panels[SIGN]} == pytest.approx(
        {"A, OpenSSL 3.0.0": 1.1, "B, OpenSSL 3.0.0": 1.2, "B, OpenSSL 3.6.0": 1.3}
    )
    assert "from +10.0% to +30.0% in 3 runs" in chart.title
    first, second, third = (mark.look for mark in chart.marks)
    assert (first.colour != second.colour == third.colour, second != third) == (True, True)
    first, second, third = (mark.look for mark in overlay.chart(loaded, subset, "openssl").marks)
    assert first.colour == second.colour != third.colour


def test_runs_alike_in_everything_stay_apart(stored):
    chart = overlay.chart([reports.load(stored(f"{n}/speed")) for n in "ab"], overlay.Subset())
    assert len({mark.series for mark in chart.marks}) == 2


def test_a_run_beside_the_reference_runs_with_a_title_and_a_size(stored):
    run, title = stored("mine"), "$x$ <b> & more"
    flags = ["--reference", "--configs", OFF, "--cases", SIGN, "--size", "1200x630"]
    assert cli.main(["plot", str(run), *flags, "--title", title]) == 0
    assert Image.open(run / "speed-overlay.png").size == (1200, 630)
    svg = (run / "speed-overlay.svg").read_text()
    assert all(text in svg for text in ("$x$ &lt;b&gt; &amp; more", "Ice Lake", "Zen 3", "+25.0%"))
    assert "verify" not in svg


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--configs", "off"], f"choose from .*{OFF}"),
        (["--cases", "rsa2048"], f"choose from .*{SIGN}"),
        (["--metric", "time"], "choose from 'rate'"),
        (["--figure", "other"], "it has main"),
        (["--size", "300x300"], r"needs at least 500x\d+"),
    ],
)
def test_a_bad_choice_names_the_good_ones(stored, capsys, flags, cause):
    assert cli.main(["plot", str(run := stored("run")), *flags]) == 2
    assert re.search(cause, capsys.readouterr().err)
    assert not list(run.glob("*.png"))


def test_a_key_names_only_what_is_drawn():
    def key(ratio, noise):
        return Rows("", {"": [Mark("", ratio, OFF, noise_band(noise))]}, "").key

    full, bare = Interval(1, (0.9, 1.1), 3), Interval(1, None, 1)
    assert "band" in key(full, full)
    assert "band" not in key(full, None)
    assert not re.search("band|Lines", key(bare, bare))


def test_markdown_in_a_folder_links_its_figures_and_names_the_commit(stored, tmp_path):
    assert cli.main(["report", str(stored("my run (1)")), "--out", str(tmp_path / "post")]) == 0
    text = (tmp_path / "post" / "report.md").read_text()
    linked = {unquote(link) for link in re.findall(r"^!\[.*\]\((\S+)\)$", text, re.MULTILINE)}
    assert "my run (1).png" in linked
    assert linked == {path.name for path in tmp_path.glob("post/*.png")}
    assert "abc1234" in text


def test_a_run_without_a_bar_is_named_as_left_out_and_not_in_the_footer(stored, capsys):
    runs = [stored("a", cpu="Drawn CPU"), stored("b", cpu="Absent CPU")]
    other = simulated_run(noise=0, rounds=3, bits=(1024,))
    store.save(replace(other, machine=Machine("Absent CPU", 1, [], "Linux")), runs[1])
    assert cli.main(["plot", *map(str, runs), "--overlay", "--cases", SIGN]) == 0
    assert f"left out {runs[1]}" in capsys.readouterr().err
    svg = (runs[0] / "speed-overlay.svg").read_text()
    assert "Drawn CPU" in svg
    assert "Absent CPU" not in svg


@pytest.mark.parametrize(("rows", "opening"), [(1, SIGN), (40, "No detectable difference")])
def test_an_overlays_title_allows_for_the_number_of_rows(stored, rows, opening):
    report = reports.load(stored("run"))
    marginal = Interval(1.01, (1.001, 1.019), 20, rows=rows)
    report.summary.estimates = [
        dataclasses.replace(e, interval=marginal) for e in report.summary.estimates
    ]
    assert overlay.chart([report], overlay.Subset([OFF], [SIGN])).title.startswith(opening)


def test_bars_of_ratios_mark_the_line_that_they_start_from():
    figure = Figure()
    bar = Mark("row", Interval(9.8, (8.9, 11.0), 3), OFF)
    Rows("", {"": [bar]}, "Speed", bars=True).draw(figure, THEMES["light"])
    assert figure.axes[0].get_xticklabels()[0].get_text() == "1×"


@pytest.mark.parametrize(
    "scale",
    [scales.PERCENT, scales.TIMES, scales.DURATION, scales.Scale(origin=0, linear_to=4.5)],
    ids=["percent", "times", "duration", "symlog"],
)
@settings(derandomize=True, database=None, deadline=None, max_examples=6)
@given(st.lists(st.floats(1e-3, 1e11), min_size=1, max_size=3))
@example([1.0])
@example([2e6, 3e6])
def test_any_range_is_drawn_with_its_marks_in_view(scale, values):
    marks = [Mark(str(n), Interval(value, None, 1), OFF) for n, value in enumerate(values)]
    figure = Figure()
    Rows("", {"": marks}, "", scale=scale).draw(figure, THEMES["light"])
    (axes,) = figure.axes
    low, high = axes.get_xlim()
    assert low < min(values) <= max(values) < high
    assert any(
        low <= tick.get_position()[0] <= high and tick.get_text() for tick in axes.get_xticklabels()
    )


def test_ticks_never_overprint_and_a_dots_number_stays_beside_it():
    def drawn(values, scale):
        marks = [Mark("a rather long name of a row", Interval(v, None, 1), OFF) for v in values]
        figure = Figure(figsize=(10, 3), layout="constrained")
        Rows("", {"one": marks, "two": marks}, "", scale=scale).draw(figure, THEMES["light"])
        figure.draw_without_rendering()
        return figure.axes[0]

    for values in ([0.3, 9e5], [12, 3e3], [1e5, 1e6]):
        axes = drawn(values, scales.Scale(origin=0, log_from=30))
        low, high = axes.get_xlim()
        shown = [t for t in axes.get_xticklabels() if low <= t.get_position()[0] <= high]
        boxes = [tick.get_window_extent() for tick in shown]
        assert len(boxes) > 1
        assert not any(one.overlaps(other) for one, other in itertools.pairwise(boxes))
    assert [text.xy[0] for text in drawn([0.85], scales.PERCENT).texts] == [0.85]


def test_a_title_in_capitals_stays_within_the_figure(stored):
    run = stored("run")
    assert cli.main(["plot", str(run), "--title", "WWW " * 20]) == 0
    with Image.open(run / "speed.png") as image:
        edge = image.convert("L").crop((image.width - 15, 0, image.width, 120))
    assert edge.getextrema() == (255, 255)
