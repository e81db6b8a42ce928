"""The run format, and what is made from it."""

import csv
import io
import json
import os
from pathlib import Path

import pytest
from harness_support import ROOT, shimbench, simulated_run
from msgspec.structs import replace

from shimbench import cli, studies
from shimbench.data import store
from shimbench.data.config_names import OFF
from shimbench.errors import InputError
from shimbench.report import draw, render, reports
from shimbench.system.redact import Redactor


def test_a_run_survives_saving_and_loading(tmp_path):
    run = replace(simulated_run(), command=["shimbench", os.fsdecode(b"not UTF-8: \xff")])
    store.save(run, tmp_path)
    assert store.load(tmp_path) == run


def test_a_failed_save_keeps_the_last_good_file(tmp_path, monkeypatch):
    def disk_full(descriptor):
        raise OSError("disk full")

    store.save(simulated_run(rounds=2), tmp_path)
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match=r"disk full: .*/run\.json"):
        store.save(simulated_run(rounds=3), tmp_path)
    assert store.load(tmp_path).rounds == 2
    assert [path.name for path in tmp_path.iterdir()] == ["run.json"]


def test_studies_holds_studies_and_nothing_else():
    names = [path.stem for path in Path(studies.__file__).parent.glob("[!_]*")]
    assert not list(Path(studies.__file__).parent.glob("_[!_]*"))
    assert all(studies.find(name.replace("_", "-")).question for name in names)


def test_runs_never_share_a_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len({store.claim(None, "speed") for _ in range(3)}) == 3
    store.claim(Path("mine"), "speed")
    with pytest.raises(InputError, match="already exists"):
        store.claim(Path("mine"), "speed")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda d: d.update(schema=2), "newer"),
        (lambda d: d.pop("schema"), "not a shimbench run"),
        (lambda d: d.pop("seed"), "lacks the field `seed`"),
        (lambda d: d.update(more=1), "unknown field `more`"),
        (lambda d: d["machine"].update(more=1), "unknown field `more`"),
        (lambda d: d["machine"].pop("cpu"), "missing required field `cpu`"),
        (
            lambda d: d.update(proofs=[{"config": "", "libcrypto": None, "report": {"addsub": 1}}]),
            "no object",
        ),
        (lambda d: d["samples"][0]["rounds"].update({"-1": [1]}), ">= 0"),
        (lambda d: d["samples"][0]["rounds"].update({"0": [True]}), "got `bool`"),
        (lambda d: d["samples"][0]["rounds"].update({"0": [10**400]}), "damaged"),
        (lambda d: d.update(study="nonesuch"), "unknown study"),
        (lambda d: d.update(rounds=1), "has round 1"),
        (lambda d: d.update(rounds=10**12), "over 100,000 rounds"),
        (lambda d: d["samples"][0]["rounds"].update({"0": []}), "length >= 1"),
        (lambda d: d["samples"][0]["rounds"].update({"x": [1]}), "Expected `int`, got `str`"),
        (lambda d: d["samples"][0].update(rounds={}), "length >= 1"),
        (lambda d: d["settings"].pop("bits"), "needs 'bits'"),
        (lambda d: d["settings"].update(bits=7), "damaged"),
        (lambda d: d["samples"].pop(0), "no rate for stock"),
        (lambda d: d["samples"].append(d["samples"][0]), "twice"),
        (lambda d: d["samples"][0].update(config="x"), "undeclared"),
        (
            lambda d: d["samples"][0]["rounds"].update({"0": ["1"]}),
            r"got `str` - at `\$.samples\[0\]",
        ),
        (lambda d: d["samples"][0]["rounds"].update({"0": [0]}), "impossible value 0"),
        (lambda d: d["samples"][0]["rounds"].update({"0": [float("nan")]}), "impossible value nan"),
    ],
)
def test_a_damaged_run_is_named_with_the_cause(tmp_path, damage, cause):
    store.save(simulated_run(rounds=2), tmp_path)
    file = tmp_path / "run.json"
    document = json.loads(file.read_text())
    damage(document)
    file.write_text(json.dumps(document))
    with pytest.raises(InputError, match=cause) as caught:
        reports.load(tmp_path)
    assert str(tmp_path) in str(caught.value)


@pytest.mark.parametrize("content", [b"", b'{"schema": 1, "stu', b"\xff\xfe\xfd", b"[" * 100_000])
def test_a_file_that_is_not_json_is_bad_input(tmp_path, capsys, content):
    (tmp_path / "run.json").write_bytes(content)
    assert cli.main(["report", str(tmp_path)]) == 2
    assert f"{tmp_path}/run.json: damaged" in capsys.readouterr().err


def test_a_huge_or_endless_run_is_refused_unread(tmp_path):
    with (tmp_path / "run.json").open("wb") as file:
        file.truncate(1 << 36)
    for path in (tmp_path, Path("/dev/zero")):
        with pytest.raises(InputError, match="over 32 MiB"):
            store.load(path)


def test_private_directories_are_replaced(monkeypatch):
    monkeypatch.setenv("HOME", "/home/al")
    programs = [Path("/usr/bin/openssl"), Path("/srv/al/tree/apps/openssl")]
    redact = Redactor(Path("/work space/x"), programs)
    assert redact({"a": [f"LD_PRELOAD={ROOT}/libshim.so", "'/work space/x/key' /home/al/b"]}) == {
        "a": ["LD_PRELOAD=<checkout>/libshim.so", "'<scratch>/key' ~/b"]
    }
    assert redact("/srv/al/tree:/home/alice:/usr/lib") == "<openssl>:/home/alice:/usr/lib"


def test_a_shim_or_library_path_elsewhere_is_replaced(tmp_path):
    shim = tmp_path / "libshim.so"
    shim.touch()
    mentions = [f"--shim={shim}", "/srv/al/lib:/usr/lib:relative", f"{ROOT}/build", "2048"]
    redact = Redactor(Path("/scratch"), [Path("/usr/bin/openssl")], mentions)
    once = redact(mentions)
    assert once == [
        "--shim=<dir1>/libshim.so",
        "<dir2>:/usr/lib:relative",
        "<checkout>/build",
        "2048",
    ]
    assert redact(once) == once


def test_json_gives_the_planted_effect(tmp_path, capsys):
    store.save(simulated_run({OFF: 1.25}, noise=0), tmp_path)
    assert cli.main(["report", str(tmp_path), "--json"]) == 0
    (run,) = json.loads(capsys.readouterr().out)["runs"]
    estimates = {(e["subject"], e["baseline"], e["case"]): e for e in run["estimates"]}
    assert estimates[OFF, "stock", "rsa2048 sign"]["value"] == pytest.approx(1.25)


def test_labels_stay_text(tmp_path):
    run = simulated_run(rounds=2)
    label = r"=[bold]$\frac$"
    run.configs[OFF] = replace(run.configs[OFF], label=label)
    run.notes.append("\x1b[2J")
    store.save(run, tmp_path)
    report = reports.load(tmp_path)

    text = render.render("terminal", [report])
    assert label in text
    assert "\x1b[2J" not in text
    rows = csv.DictReader(io.StringIO(render.render("csv", [report])))
    assert {row["label"] for row in rows if row["subject"] == OFF} == {f"'{label}"}
    images = draw.images(report.summary.figures[""], report.context, "dark", ["svg"])
    assert label.encode() in images["svg"]  # as maths, it would not even parse


def test_partial_and_unfinished_runs_say_so(tmp_path):
    run = replace(simulated_run(rounds=1), partial=True, finished=False)
    store.save(run, tmp_path)
    report = reports.load(tmp_path)
    assert report.context[-2:] == ["1 round, unfinished", "partial reach (--allow-partial)"]
    assert len(report.summary.warnings) == 2


def test_figures_are_the_same_bytes_in_another_process(tmp_path):
    directory = store.claim(tmp_path / "name", "speed")
    store.save(simulated_run({OFF: 1.03}), directory)
    (tmp_path / "matplotlibrc").write_text("font.size: 30\nlines.linestyle: --\n")
    result = shimbench("plot", directory, "--out", tmp_path / "plots", cwd=tmp_path, LC_ALL="C")
    assert result.returncode == 0, result.stderr

    report = reports.load(directory)
    for kind, content in draw.images(report.summary.figures[""], report.context, "light").items():
        assert (tmp_path / "plots" / f"name.{kind}").read_bytes() == content


@pytest.mark.parametrize("flag", ["--seconds", "--time-limit"])
def test_an_endless_duration_is_refused(flag, capsys):
    with pytest.raises(SystemExit, match="2"):
        cli.main(["run", flag, "1e30"])
    assert "at most 1,000,000 seconds" in capsys.readouterr().err
