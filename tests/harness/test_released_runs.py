"""What each release stored opens whole. If this fails, mend the migration, and not the files."""

import contextlib
import json
import re
import tarfile
from pathlib import Path

import pytest
from harness_support import ROOT

from shimbench import catalogue, cli
from shimbench.data import migration, store
from shimbench.errors import InputError
from shimbench.present import four
from shimbench.report import draw, render

ARCHIVES = sorted(Path(__file__).with_name("format1").glob("*.tar.xz"))


def folders():
    for archive in ARCHIVES:
        with tarfile.open(archive) as tar:
            names = [Path(member.name).name for member in tar if member.isdir()]
        yield from (f"{archive.name[:7]}/{name}" for name in names if name)


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    root = tmp_path_factory.mktemp("released")
    for archive in ARCHIVES:
        with tarfile.open(archive) as tar:
            tar.extractall(root / archive.name[:7])
    return root


def lost(folder):
    """The estimates of the release that are missing today, or have another value."""
    today = {
        (e.subject, e.baseline, e.case, e.metric, e.unit): e.interval.value
        for e in catalogue.load(folder).summary.estimates
    }
    then = json.loads((folder / "estimates.json").read_text().replace("everything-on", "fast"))
    return [key for *key, value in then if today.get(tuple(key)) != pytest.approx(value, rel=1e-5)]


@pytest.mark.parametrize("name", [*folders()])
def test_it_gives_the_estimates_that_its_release_gave(released, name):
    assert lost(released / name) == []
    report = catalogue.load(released / name)
    for format_ in ("terminal", "markdown", "csv"):
        assert "everything-on" not in render.render(format_, [report])
    assert all(len(draw.title_lines(c.title)[0]) <= 2 for c in report.summary.figures.values())


def test_every_study_of_a_release_is_among_them(released):
    studies = {store.load(file).study for file in released.glob("a69bc6a/*/run.json")}
    assert studies == {*catalogue.names(), "import"} - {"counting"}


@pytest.mark.parametrize("name", ["speed", "modexp", "leakage", "builds"])
def test_without_the_migration_a_run_is_not_whole(released, monkeypatch, name):
    monkeypatch.setattr(migration, "run", lambda run: run)
    with contextlib.suppress(InputError):
        assert lost(released / "14fead6" / name)


def test_an_old_name_is_mapped_everywhere_and_the_file_is_left_alone(released):
    file = released / "14fead6/speed/run.json"
    before, run = file.read_bytes(), store.load(file)
    assert run.configs["fast"].env == {"SHIM_BLINDING": "on", "SHIM_FAST": "on"}
    assert "everything" not in repr(run)
    assert [four.exponentiation(run, bits, "sign") for bits in (1024, 2048)] == [
        "not counted",
        "avx512",
    ]
    assert file.read_bytes() == before
    assert migration.run(store.load(file)) == run


def test_no_other_module_knows_an_old_name():
    knowing = [
        f for f in ROOT.glob("scripts/**/*.py") if re.search("(?i)everything.on", f.read_text())
    ]
    assert knowing == [Path(migration.__file__)]


def test_old_runs_are_a_history_a_baseline_and_a_figure(released, tmp_path, capsys):
    assert cli.main(["trend", str(released), "--format", "csv"]) == 0
    assert "everything" not in capsys.readouterr().out.replace("everything on", "")
    old, new = (str(released / release / "speed-avx2") for release in ("14fead6", "a69bc6a"))
    runs = ["--baseline-run", old, "--candidate-run", new, "--configs", "defaults", "fast"]
    assert cli.main(["check", *runs, "--out", str(tmp_path / "check")]) == 3
    assert (
        cli.main(["plot", old, new, "--overlay", "--configs", "fast", "--out", str(tmp_path)]) == 0
    )
    assert not capsys.readouterr().err.count("left out")
