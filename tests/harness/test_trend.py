"""`shimbench trend`, on made-up histories."""

import csv
import io
import json

import pytest
from harness_support import Printed, simulated_run
from msgspec.structs import replace

from shimbench import cli
from shimbench.data import store
from shimbench.data.config_names import OFF
from shimbench.data.model import Library, Machine
from shimbench.gate import history, trend, trend_figure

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
