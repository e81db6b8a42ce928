"""scripts/need-packages.sh, with stand-ins for the system's tools."""

import os
import pty
import subprocess

import pytest
from harness_support import ROOT, script


@pytest.fixture
def need(tmp_path):
    def run(*packages, uid, answer=None):
        script(tmp_path / "dpkg-query", '[ "$3" = present ] && printf "installed "')
        script(tmp_path / "id", f"echo {uid}")
        script(tmp_path / "sudo", 'exec "$@"')
        script(tmp_path / "apt-get", 'echo apt-get "$@"')
        keyboard, terminal = pty.openpty()
        os.write(keyboard, f"{answer}\n".encode())
        try:
            return subprocess.run(
                [ROOT / "scripts" / "need-packages.sh", *packages],
                env={"PATH": f"{tmp_path}:{os.defpath}"},
                stdin=terminal if answer else subprocess.DEVNULL,
                stderr=terminal if answer else subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
        finally:
            os.close(keyboard)
            os.close(terminal)

    return run


def test_nothing_missing_is_silent(need):
    result = need("present", uid=0)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize("who", [{"uid": 0}, {"uid": 1000, "answer": "y"}])
def test_only_the_missing_are_installed(need, who):
    result = need("one", "present", "two", **who)
    assert result.returncode == 0
    assert result.stdout.endswith(" one two\n")


def test_declining_installs_nothing(need):
    result = need("one", uid=1000, answer="n")
    assert (result.returncode, result.stdout) == (2, "")


def test_without_a_terminal_there_is_a_line_to_paste(need):
    result = need("one", "present", "two", uid=1000)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.endswith("sudo apt-get install -y one two\n")
