"""What `make bench` prints."""

import re
import shutil
import subprocess

import pytest
from harness_support import ROOT, environment

from shimbench import cli
from shimbench.commands import run as run_command
from shimbench.report.render import html


def make(*words):
    command = ["make", "--no-print-directory", "-C", ROOT, *words]
    return subprocess.run(command, env=environment(MAKEFLAGS=""), capture_output=True, text=True)


def test_a_failed_set_up_shows_its_log(tmp_path):
    places = [f"BUILD={tmp_path}", f"SHIM={tmp_path}/libshim.so", f"VENV={tmp_path}"]
    result = make("bench", *places, "BENCH_PACKAGES=", "CC=echo no compiler; false")
    assert (result.returncode, result.stdout) == (2, "")
    assert "\nno compiler\n" in result.stderr
    assert f"its log is in {tmp_path}/setup.log" in result.stderr


@pytest.mark.skipif(not shutil.which("hyperfine"), reason="hyperfine is not installed")
def test_it_ends_on_the_answers_and_one_page(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(run_command.draw, "save", lambda *args: [])
    monkeypatch.setattr(html, "render", lambda found: " ".join(each.command for each in found))
    companions = re.findall(r"--also ([\w-]+)", (ROOT / "mk/python.mk").read_text())
    flags = ["--bits", "512", "--seconds", "1", "--rounds", "1", "--out", str(tmp_path), "--brief"]
    assert cli.main(["run", *flags, *(f"--also={name}" for name in companions)]) == 0
    lines = capsys.readouterr().out.splitlines()
    # Four operations that all say "too few rounds" go on in a second table, of four lines.
    parts = [line for line in lines if line.startswith("RSA-512  ")]
    assert len(lines) - 4 * (len(parts) - 1) <= 25 - 3  # with room for three more sizes
    assert not [line for line in lines[:-1] if len(line) > 100]
    assert lines[-1].endswith(str(tmp_path / "report.html"))
    answers = {line.split("  ")[0]: line.count("too few rounds") for line in lines if "  " in line}
    assert answers.items() >= {
        ("reused RSA-2048 key", 3),
        ("RSA-2048, first use", 3),
        ("alone, 256 to 65,536 bits", 2),
        ("in RSA-512 signing", 1),
        ("signing once", 1),
    }
    assert "".join(parts).count("too few rounds") in (2, 4)
    page = (tmp_path / "report.html").read_text()
    assert all(f"shimbench run {name}" in page for name in companions)
