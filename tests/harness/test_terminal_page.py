"""What can be copied from the terminal stays in one piece, and all else fits."""

import pytest

from shimbench import cli
from shimbench.present import terminal
from shimbench.present.summary import Table

PATH = "/long-name" * 12
COMMAND = "`apt-get install nginx-light`"


@pytest.mark.parametrize("words", range(12, 24))
@pytest.mark.parametrize("in_table", [False, True])
def test_a_path_and_a_command_are_never_broken(words, in_table):
    text = f"{'word ' * words}{COMMAND}, {PATH} {'word ' * 40}"
    shown = terminal.page([Table("", ["", ""], [["name", text]]) if in_table else text])
    assert shown.split() == ["name"] * in_table + text.split()
    assert COMMAND in shown
    assert all(len(line) <= 100 or line.strip() == PATH for line in shown.splitlines())


@pytest.mark.parametrize("command", ["doctor", "exec", "import", "report", "status"])
def test_help_fits(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    with pytest.raises(SystemExit):
        cli.main([command, "--help"])
    assert max(map(len, capsys.readouterr().out.splitlines())) <= 100
