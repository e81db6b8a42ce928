"""`shimbench trend`, on made-up histories."""

import csv
import io
import json
import random
import re
from pathlib import Path

import pytest
from harness_support import ROOT, Printed, simulated_run
from msgspec.structs import replace

from shimbench import cli
from shimbench.data import store
from shimbench.data.config_names import OFF
from shimbench.data.model import Library, Machine
from shimbench.gate import builds, history, layouts, trend, trend_figure

OTHER = Machine("=Other | CPU", 1, [], "Linux")


@pytest.fixture
def keep(tmp_path):
    """Stores a run of that day, in which blinding off has that speed."""

    def store_run(day, speed=1.05, noise=0.003, **fields):
        run = simulated_run({OFF: speed}, seed=day, noise=noise)
        run.configs[OFF] = replace(run.configs[OFF], shim=Library("libshim.so", ""))
        run = replace(run, started=f"2000-01-{day:02}T00:00:00Z", commit=f"c{day}", **fields)
        directory = tmp_path / "runs" / f"{99 - day}-{len(fields)}"
        store.save(run, store.claim(directory, "speed"))
        return str(directory)

    return store_run


@pytest.fixture
def show(tmp_path, capsys):
    def run(*flags, status=0):
        capsys.readouterr()
        assert cli.main(["trend", str(tmp_path / "runs"), *map(str, flags)]) == status
        return Printed(capsys.readouterr()[bool(status)])

    return run


def steps(show):
    rows = csv.DictReader(io.StringIO(show("--format", "csv")))
    return [
        (r["commit"], r["config"], r["case"], round(float(r["step"]), 2)) for r in rows if r["step"]
    ]


def test_a_step_is_marked_where_it_occurred_and_nowhere_else(tmp_path, keep, show):
    for day, speed in enumerate([1.05, 1.05, 0.945, 0.945, 1.05], 1):
        keep(day, speed)
    assert steps(show) == [("c3", OFF, "rsa2048 sign", 0.9), ("c5", OFF, "rsa2048 sign", 1.11)]
    printed = show("--out", tmp_path / "history")
    assert printed.index("c1") < printed.index("c2") < printed.index("c5")
    assert "2 of 5 stored results, the latest at c5" in printed
    assert {f.name for f in (tmp_path / "history").iterdir()} == {
        "trend.csv",
        "trend.png",
        "trend.svg",
    }


def test_noise_is_no_step(keep, show):
    for day in range(1, 21):
        keep(day, noise=0.05)
    assert steps(show) == []


def test_different_cpus_are_never_joined(tmp_path, keep, show):
    for day in (1, 3):
        keep(day)
        keep(day + 1, 1.5, machine=OTHER)
    assert steps(show) == []
    chart = trend_figure.of(trend.groups(history.load([tmp_path], 1)))
    assert [list(line) for line in chart.panels[0].lines.values()] == [[0, 2], [1, 3]]
    assert "'=Other" in show("--format", "csv")
    assert r"=Other \| CPU" in show("--format", "markdown")


def test_checks_show_their_verdicts_and_failures(tmp_path, keep, show, capsys):
    runs = ["--baseline-run", keep(1), "--candidate-run", keep(2, 0.9)]
    assert cli.main(["check", *runs, "--commit", "mine", "--out", f"{tmp_path}/runs/check"]) == 1
    released = json.loads((tmp_path / "runs/check/check.json").read_text())
    for added in ("started", "commit", "machine", "openssl", "baseline"):
        del released[added]
    (tmp_path / "runs/broken").mkdir()
    failed = released | {"comparisons": [], "failure": "shim not loaded"}
    (tmp_path / "runs/broken/check.json").write_text(json.dumps(failed))

    assert ("mine", OFF, "rsa2048 sign", 0.86) in steps(show)
    assert "failed before measuring: shim not loaded" in show()
    assert cli.main(["report", *map(str, (tmp_path / "runs").iterdir())]) == 0
    assert "Fail: shim not loaded" in capsys.readouterr().out


def test_what_is_not_there_is_named(keep, show):
    assert "no run or check is stored there" in show(status=2)
    keep(1)
    assert "choose from rsa2048 sign" in show("--cases", "sign", status=2)
    assert "verify" not in show("--cases", "rsa2048 sign")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "damaged: "),
        (lambda text: "", "damaged: it is empty"),
        (lambda text: "[]", "damaged: not a shimbench run"),
        (lambda text: text.replace('"schema": 1', '"schema": 2'), "format 2 is newer"),
        (lambda text: text.replace('"bits"', '"bytes"'), "damaged: the speed study needs 'bits'"),
        (lambda text: text.replace('"study": "speed"', '"study": "later"'), ""),
        (lambda text: re.sub(r'"0":\[[\d.]+', '"0":[5e-324', text, count=1), "damaged: it has imp"),
        (None, "No such file"),
    ],
)
def test_a_damaged_run_is_named_and_left_out(tmp_path, keep, capsys, damage, cause):
    files = [Path(keep(day), "run.json") for day in (1, 2, 3)]
    text = files[1].read_text()
    files[1].unlink()
    files[1].write_text(damage(text)) if damage else files[1].symlink_to("gone")
    assert cli.main(["trend", str(tmp_path)]) == 0
    printed, warned = capsys.readouterr()
    assert "in 2 stored results" in printed
    assert warned.startswith(f"shimbench: warning: left out {files[1]}: {cause}")
    assert warned.count("\n") == 1
    assert cli.main(["trend", str(files[1].parent)]) == 2
    assert "no stored run or check is usable" in capsys.readouterr().err


def test_a_check_outlives_its_damaged_run_but_not_its_verdict(tmp_path, keep, check, capsys):
    check("--baseline-run", keep(1), "--candidate-run", keep(2))
    for name, results in (("run.json", 3), ("check.json", 2)):
        (tmp_path / "out" / name).write_text("{")
        assert cli.main(["trend", str(tmp_path)]) == 0
        printed, warned = capsys.readouterr()
        assert f"in {results} stored results" in printed
        assert f"left out {tmp_path}/out/{name}: damaged" in warned


@pytest.mark.parametrize("study", ["speed", "modexp", "threads", "tls", "paired", "keygen"])
def test_a_repeated_layout_gives_what_its_own_summary_would(study, monkeypatch):
    directory, rng = ROOT / "results/zen3" / study, random.Random(0)
    first = store.load(directory)
    samples = {
        key: {n: [v * rng.uniform(0.99, 1.01) for v in values] for n, values in rounds.items()}
        if first.metrics[key.metric].better
        else rounds
        for key, rounds in first.samples.items()
    }
    later, reader = replace(first, samples=samples), layouts.Reader()
    own = layouts.Reader().read(directory, later)
    assert reader.read(directory, first) != own
    if study not in ("paired", "keygen"):  # their ratios are no plain contrasts
        monkeypatch.delattr(builds, "report")
    assert reader.read(directory, later) == own


def test_a_long_history_keeps_its_steps_in_view(tmp_path, keep, show, monkeypatch):
    for number in range(2 * history.LEAST_SHARE):
        directory = Path(keep(1, 1.05 if number < 7 else 0.9))
        run = replace(store.load(directory), started=f"{2000 + number}-01-01", commit=f"n{number}")
        store.save(run, directory)
        directory.rename(directory.with_name(f"r{number}"))
    (tmp_path / "runs/r150/run.json").write_text("")

    printed = show("--out", tmp_path / "history")
    assert "(50 of 199: the CSV has all)" in printed
    assert re.findall(r"(n\d+) .* step ", printed.partition("Step:")[0]) == ["n7"]
    assert "n199 " in printed
    assert printed.count("\n") < 70

    summarised, report = [], builds.report
    monkeypatch.setattr(builds, "report", lambda *args: summarised.append(1) or report(*args))
    monkeypatch.setattr(history, "MAX_WORKERS", 1)
    assert show("--format", "csv") == (tmp_path / "history/trend.csv").read_text()
    assert len(summarised) == 1


def test_a_run_of_another_shim_shows_no_commit_of_ours(tmp_path):
    for name, flags in (("ours", []), ("theirs", ["--shim", "other.so"])):
        run = replace(simulated_run(), command=["shimbench", "run", *flags], commit="libshims")
        store.save(run, store.claim(tmp_path / name, "speed"))
    assert [entry.commit for entry in history.load([tmp_path], 1)] == ["libshims", None]


def test_an_import_is_not_said_to_have_no_step(capsys):
    assert cli.main(["trend", str(ROOT / "tests/harness/format1/import")]) == 0
    shown = capsys.readouterr().out
    assert "1 stored result had no ratio to follow." in shown
    assert "No step" not in shown
