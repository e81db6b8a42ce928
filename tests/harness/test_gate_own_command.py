"""`shimbench check` on a user's command: --metric, --same-output, and whose commit is stored."""

import hashlib
import json
import sys

import pytest
from gate_support import verdict_of
from harness_support import script, simulated_run
from msgspec.structs import replace

from shimbench import catalogue
from shimbench.gate import check_file, same_output
from shimbench.measure import hyperfine
from shimbench.measure.own_command import OwnCommand
from shimbench.system import assets

VERSION = ["--", "openssl", "version"]
SERVER = """\
import socket, sys
with socket.create_server(("127.0.0.1", int(sys.argv[1]))) as server:
    while True:
        with server.accept()[0] as client:
            client.sendall(sys.argv[2].encode())
"""
LOAD = "import socket,sys; print(socket.create_connection(('127.0.0.1', sys.argv[1])).recv(9))"


@pytest.fixture
def outputs(tmp_path, check):
    """Compares two shell scripts."""

    def run(old, new):
        old, new = script(tmp_path / "old", old), script(tmp_path / "new", new)
        return check("--rounds", 1, "--same-output", "--baseline-command", old, "--", new)

    return run


@pytest.mark.parametrize(
    ("flags", "status", "judged"),
    [
        ([], 1, "wall-clock time and CPU time"),
        (["--metric", "wall"], 1, "wall-clock time"),
        (["--metric", "cpu"], 0, "CPU time"),
    ],
)
def test_a_candidate_that_only_waits_longer(tmp_path, check, monkeypatch, flags, status, judged):
    def timed(command, *_):
        return hyperfine.Timings([2.0 if "waits" in command.words else 1.0], 0.5)

    monkeypatch.setattr(OwnCommand, "timed", timed)
    code, printed = check(
        *flags, "--rounds", 3, "--baseline-command", "true", "--", "true", "waits"
    )
    assert (code, f"Judged by {judged}." in printed) == (status, True), printed
    assert catalogue.load(tmp_path / "out").summary.headline == verdict_of(tmp_path)["headline"]


def test_the_metric_holds_against_stock_and_against_a_stored_run(tmp_path, check):
    for baseline in ([], ["--baseline-run", tmp_path / "run0"]):
        assert check(*baseline, "--rounds", 1, "--metric", "cpu", *VERSION)[0] == 3
        found = verdict_of(tmp_path)
        assert [each["case"] for each in found["comparisons"]] == ["command, cpu time"]
        assert (found["metrics"], found["commit"]) == (["cpu_time"], None)
        (tmp_path / "out").rename(tmp_path / f"run{len(baseline)}")


@pytest.mark.parametrize(
    ("old", "new", "status", "said"),
    [
        ("echo a; echo b", "echo a; echo b >/dev/stdout; echo c >&2", 3, "output was the same"),
        ("true", "true", 3, "output was empty"),
        ("echo a", "printf a", 1, "the candidate prints something else"),
        (
            r"head -c 9000000 /dev/zero; printf '\376'",
            r"head -c 9000000 /dev/zero; printf '\377'",
            1,
            "else",
        ),
        ("echo a", "echo $$", 1, "the candidate prints something else"),
        ("echo $$", "echo $$", 2, "with the baseline, standard output varies"),
    ],
)
def test_two_commands_outputs(outputs, old, new, status, said):
    code, printed = outputs(old, new)
    assert (code, said in printed) == (status, True), printed


@pytest.mark.parametrize("new", ["hunter2", "hunter3"], ids=["same", "other"])
def test_no_output_is_kept(tmp_path, outputs, new):
    _, printed = outputs("printf hunter2", f"printf {new}")
    kept = printed + "".join(file.read_text() for file in (tmp_path / "out").iterdir())
    assert "hunter" not in kept
    assert hashlib.sha256(b"hunter2").hexdigest()[:6] not in kept


def test_without_a_baseline_command_the_shim_must_not_change_the_output(tmp_path, check):
    program = script(tmp_path / "tells", "openssl version; echo $SHIM_FAST")
    status, printed = check("--rounds", 1, "--same-output", "--", program)
    assert (status, "differs between shim and stock" in printed) == (1, True), printed


def test_of_a_server_it_is_the_loads_output(tmp_path, check, port, monkeypatch):
    monkeypatch.setattr(same_output, "FURTHER_RUNS", 1)
    (server := tmp_path / "server.py").write_text(SERVER)
    flags = ["--load", f'{sys.executable} -Sc "{LOAD}" {port}', "--rounds", 1]
    flags += ["--baseline-command", f"{sys.executable} -S {server} {port} old"]
    command = ["--", sys.executable, "-S", server, port, "new"]
    status, printed = check(*flags, "--metric", "wall", *command)
    assert (status, "by its CPU time alone" in printed) == (2, True), printed
    status, printed = check(*flags, "--same-output", *command)
    assert (status, "output of the load differs" in printed) == (1, True), printed


@pytest.mark.parametrize(
    "args",
    [
        ["--baseline-shim", "a", "--metric", "cpu"],
        ["--baseline-shim", "a", "--study", "tls", "--same-output"],
        ["--baseline-run", "a", "--same-output", *VERSION],
        ["--baseline-openssl", "a", "--no-shim", "--require", "modexp=ifma"],
    ],
)
def test_a_flag_that_cannot_apply_is_refused(check, args):
    with pytest.raises(SystemExit, match="2"):
        check(*args)


@pytest.mark.parametrize(
    ("study", "words", "commit"),
    [
        ("speed", "run --openssl x", "ours"),
        ("speed", "run --shim=x", None),
        ("compare", "run compare -- x", None),
        ("builds", "check --baseline-shim x", "ours"),
        ("builds", "check --baseline-shim x -- y --commit z --shim", "ours"),
        ("builds", "check --baseline-shim x --shim y", None),
        ("builds", "check --baseline-openssl x --openssl y", None),
        ("builds", "check --baseline-command x -- y", None),
        ("builds", "check --commit=theirs --baseline-command x -- y", "theirs"),
        ("compare", "check --commit theirs -- y", "theirs"),
    ],
)
def test_the_commit_is_that_of_the_thing_measured(study, words, commit):
    run = replace(simulated_run(), study=study, command=words.split(), commit="ours")
    assert check_file.Origin.of(run).commit == commit


@pytest.mark.parametrize("given", [None, "theirs"])
def test_a_released_check_loses_a_commit_that_is_not_its_own(tmp_path, check, monkeypatch, given):
    monkeypatch.setattr(assets, "commit", lambda: "ours")
    flags = ["--commit", given] * bool(given)
    assert check(*flags, "--rounds", 1, "--baseline-command", "true", "--", "true")[0] == 3
    document = verdict_of(tmp_path)
    assert document["commit"] == given
    del document["kernels"], document["metrics"]
    (tmp_path / "out/check.json").write_text(json.dumps(document | {"commit": given or "ours"}))
    assert check_file.load_with_run(tmp_path / "out")[1].origin.commit == given


def test_a_shim_from_elsewhere_does_not_get_our_commit(tmp_path, monkeypatch):
    monkeypatch.setattr(assets, "commit", lambda: "ours")
    (other := tmp_path / "libshim.so").write_bytes(assets.shim_library().read_bytes() + b"\0")
    assert (assets.commit_of(assets.shim_library()), assets.commit_of(other)) == ("ours", None)
