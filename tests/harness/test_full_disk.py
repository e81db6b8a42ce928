"""A full disk gives one line, tears no file, and leaves a run that resumes."""

import errno
import os
import resource
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from harness_support import ROOT, SHIMBENCH, environment

from shimbench import cli
from shimbench.data import store
from shimbench.errors import MeasurementError
from shimbench.report import draw

RUN = ["run", "addsub", "--bits", "256", "--seconds", "0.0002", "--rounds", "2", "--out", "out"]
REFERENCE = str(ROOT / "results/zen3/startup")


def no_space(*arguments):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.fixture
def fill(tmp_path, monkeypatch, capsys):
    """Runs a command on a disk that is full from that write of that file on. Gives its line."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(draw.Frame, "images", lambda *_, **__: {"png": b"png", "svg": b"svg"})
    monkeypatch.setattr("shimbench.report.render.html.render", lambda reports: "page")

    def run(command, name, count=1):
        writes = []

        def fsync(descriptor):
            folder, file = os.path.split(Path(f"/proc/self/fd/{descriptor}").readlink())
            writes.append(f"{os.path.relpath(folder)}/{file[1:].rpartition('.')[0]}")
            if writes.count(name) >= count:
                no_space()

        capsys.readouterr()
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            assert cli.main(command) == 2
        assert not list(tmp_path.rglob(".*"))
        line = complaint(capsys.readouterr().err)
        assert f"{name}: No space left on device: free some space. " in line
        return line

    return run


def complaint(printed):
    (line,) = printed[printed.index("shimbench: ") :].splitlines()
    return line


def go_on(line, command):
    if "--resume" in line:
        command = shlex.split(line.partition("To go on: shimbench ")[2])
    else:
        assert line.endswith("To go on, repeat the command.")
    assert cli.main(command) == 0


@pytest.mark.parametrize(
    ("name", "count", "kept"),
    [
        ("resume.json", 1, None),
        ("run.json", 4, 1),
        ("summary.csv", 1, 2),
        ("addsub.svg", 1, 2),
        ("startup/run.json", 1, 2),
        ("startup/startup.png", 1, 2),
        ("report.html", 1, 2),
    ],
)
def test_a_run_goes_on_as_its_line_says(tmp_path, fill, name, count, kept):
    out = tmp_path / "out"
    command = [*RUN, "--brief", *["--also", "startup"] * ("startup" in name)]
    line = fill(command, f"out/{name}", count)
    before = store.load(out) if kept else None
    assert before.rounds == kept if before else not any(out.iterdir())
    go_on(line, command)
    after = store.load(out)
    assert (after.rounds, after.finished) == (2, True)
    assert not before or all(
        s.items() <= after.samples[k].items() for k, s in before.samples.items()
    )
    files = {str(file.relative_to(out)) for file in out.rglob("*")}
    assert files >= {name, "summary.csv", "addsub.svg", "report.html"} - {"resume.json"}
    assert "resume.json" not in files


def test_added_rounds_are_not_forgotten(tmp_path, fill):
    assert cli.main(RUN) == 0
    command = ["run", "--resume", "out", "--rounds", "3"]
    go_on(fill(command, "out/run.json"), command)
    assert store.load(tmp_path / "out").rounds == 3


def test_a_figure_that_was_there_stays_whole(tmp_path, fill):
    (tmp_path / "out").mkdir()
    (figure := tmp_path / "out/startup.png").write_text("earlier")
    fill(["plot", REFERENCE, "--out", "out"], "out/startup.png")
    assert figure.read_text() == "earlier"


def test_a_used_out_is_not_advised_again(fill):
    command = ["import", str(ROOT / "tests/harness/speed_output/4.0.txt"), "--out", "out"]
    assert fill(command, "out/summary.csv").endswith("with another --out.")


def test_a_full_temporary_directory_is_no_fault_of_the_candidate(tmp_path, check, monkeypatch):
    def lose_the_report(*arguments):
        monkeypatch.setattr(os, "posix_fallocate", no_space)
        raise MeasurementError("shim not loaded")

    monkeypatch.setattr("shimbench.gate.builds.Builds.prove", lose_the_report)
    copy = shutil.copy(ROOT / "libshim.so", tmp_path)
    status, printed = check("--baseline-shim", copy, "--configs", "defaults")
    assert status == 2
    assert "(TMPDIR): No space left" in complaint(printed)
    assert "not loaded" not in printed


@pytest.mark.parametrize("command", [["--version"], ["report", REFERENCE, "--json"]])
def test_standard_output_is_named(command):
    with Path("/dev/full").open("w") as full:
        options = {"env": environment(PYTHONUNBUFFERED=""), "stdout": full, "text": True}
        result = subprocess.run([*SHIMBENCH, *command], stderr=subprocess.PIPE, **options)
        assert subprocess.run([*SHIMBENCH, *command], stderr=full, **options).returncode == 2
    assert result.returncode == 2
    assert complaint(result.stderr).startswith("shimbench: standard output: No space left")


def test_unbuffered_output_is_not_cut_short_in_silence(tmp_path):
    with (tmp_path / "report").open("w") as file:
        result = subprocess.run(
            [*SHIMBENCH, "report", REFERENCE, "--json"],
            env=environment(PYTHONUNBUFFERED="1", PYTHONDONTWRITEBYTECODE="1"),
            stdout=file,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        )
    assert result.returncode == 2
    assert complaint(result.stderr) == "shimbench: standard output: File too large"
