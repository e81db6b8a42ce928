import shutil
import socket
import subprocess

import pytest
from harness_support import Printed

from shimbench import cli
from shimbench.report import draw
from shimbench.system import family


@pytest.fixture
def check(tmp_path, capsys):
    """Gives the exit code and all that was printed. Files go to tmp_path / "out"."""

    def run(*args):
        status = cli.main(["check", "--out", str(tmp_path / "out"), *map(str, args)])
        return status, Printed("".join(capsys.readouterr()))

    return run


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    directory = tmp_path_factory.mktemp("keys")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=x -keyout key.pem -out cert.pem"
    subprocess.run(request.split(), cwd=directory, check=True, capture_output=True)
    return directory


@pytest.fixture
def compare(tmp_path, keys, capsys, monkeypatch):
    """Gives the exit code and all that was printed, and checks that no process is left."""
    shutil.copytree(keys, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(draw, "save", lambda *args: [])

    def run(*args, name="compare"):
        with family.adopted() as left:
            status = cli.main([name, "--rounds", "2", "--out", "out", *map(str, args)])
            assert not left.members()
        return status, Printed("".join(capsys.readouterr()))

    return run


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]
