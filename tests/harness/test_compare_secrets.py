"""What `compare` and `check` store of a command, and what still works without its arguments."""

import hashlib
import json
import shlex
import shutil
from pathlib import Path

import pytest
from compare_support import SIGN, client, s_server
from harness_support import Printed

from shimbench import catalogue, cli
from shimbench.commands import run as run_command
from shimbench.data import store
from shimbench.gate import check_file, formats
from shimbench.measure import runner
from shimbench.measure.naming import Naming
from shimbench.report import draw, render
from shimbench.system.redact import Redactor

SECRET = "hunter2hunter2"
OLD_RUN = Path(__file__).with_name("format1") / "compare"
DRAW = draw.save


def secretive(*words):
    """The shim's report names the program, which here is an argument."""
    return ["bash", "-c", f'exec -a {SECRET} "$@"', SECRET, *words]


def stored_bytes(directory):
    files = sorted(file for file in directory.rglob("*") if file.is_file())
    assert files
    return b"".join(bytes(file) + file.read_bytes() for file in files)


def published(directory):
    """Every file and its name, and every format of the run or check."""
    report, check = catalogue.load(directory), check_file.load(directory)
    texts = [render.render(name, [report]) for name in render.formats()]
    texts += [formats.render(name, check) for name in formats.FORMATS if check]
    return stored_bytes(directory).decode(errors="replace") + "".join(texts)


def test_no_argument_of_any_command_is_stored_or_printed(tmp_path, compare, port, monkeypatch):
    monkeypatch.setattr(draw, "save", DRAW)
    flags = [f"--prepare=true {SECRET}", "--ready", f"true {SECRET}", "--rounds", 1]
    load = f"{client(port, 1)} {SECRET}"
    status, printed = compare(*flags, "--load", load, "--", *secretive(*s_server(port)))
    assert (status, "`bash` under `sh`" in printed) == (0, True), printed
    assert cli.main(["trend", "out", "--out", "out/history"]) == 0
    assert SECRET not in printed + published(tmp_path / "out")


@pytest.mark.parametrize("label", [None, "mine"])
def test_what_is_stored_does_not_depend_on_the_arguments(label):
    """Which rules out a hash, a length and a count."""

    def stored(*arguments):
        line = shlex.join(["tool", *arguments])
        argv = ["compare", f"--load={line}", "--prepare", line, "--", "tool", *arguments]
        args, naming = run_command.parse(argv), Naming(label)
        words = args.own_command
        return naming.argv(argv, args), naming.settings(words, words), naming.mention("load", words)

    assert stored() == stored("a") == stored("-p", 40 * SECRET, "--load", "/home/me/x")
    assert ("tool" in str(stored())) == (label is None)


@pytest.mark.parametrize(
    ("args", "status"),
    [
        (["--baseline-command", shlex.join(secretive(*SIGN)), "--", *secretive(*SIGN)], 3),
        (["--", "false", SECRET], 1),
        (["--prepare", f"false {SECRET}", "--", "true"], 1),
        (["--load", "true", "--", "false", SECRET], 1),
        (["--timeout", 0.1, "--", "sh", "-c", "sleep 60", SECRET], 1),
        (["--timeout", 0.1, "--load", "true", "--", "sh", "-c", "sleep 60", SECRET], 1),
    ],
    ids=["two commands", "fails", "preparation fails", "server ends", "hangs", "never listens"],
)
def test_a_check_stores_no_argument(tmp_path, compare, args, status):
    code, printed = compare("--rounds", 1, "--seconds", 0.001, *args, name="check")
    assert code == status, printed
    assert SECRET not in printed + published(tmp_path / "out")


def test_the_action_publishes_the_label_and_no_argument(tmp_path, compare, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "runs/summary"))
    inputs = {"command": shlex.join(secretive(*SIGN)), "label": "/sign", "flags": "--rounds 1"}
    assert cli.main(["action", json.dumps(inputs)]) == 0
    assert "/sign" in (tmp_path / "runs/summary").read_text()
    assert store.load(tmp_path / "runs/shimbench-check").settings["title"] == "/sign"
    assert SECRET.encode() not in stored_bytes(tmp_path / "runs")


def test_an_interrupted_run_resumes_once_it_is_given_the_commands(tmp_path, compare, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    prepare, command = ["--prepare", f"true {SECRET}"], ["--", *secretive(*SIGN)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "_checked", interrupt)
        status, printed = compare(*prepare, *command)
    assert (status, "--resume out --prepare 'CMD' -- COMMAND" in printed) == (130, True), printed
    assert (tmp_path / "out/resume.json").exists()
    assert SECRET.encode() not in stored_bytes(tmp_path / "out")

    resume = ["run", "--resume", "out"]
    assert cli.main([*resume, *command]) == 2
    assert "by adding --prepare 'CMD'\n" in capsys.readouterr().err
    assert cli.main([*resume, *prepare, "--", *SIGN]) == 2  # another program
    assert cli.main([*resume, *prepare, *command]) == 0
    assert store.load(tmp_path / "out").rounds == 2
    assert SECRET not in published(tmp_path / "out")


def test_shown_commands_keep_their_urls_and_resume_by_themselves(tmp_path, compare):
    url = "https://127.0.0.1:8443/a/rather/long/path/that/passes/the/title?next=/tmp/x"
    command = ["sh", "-c", "openssl version", url, "/CN=x"]
    status, printed = compare("--rounds", 1, "--show-command", "--", *command)
    assert (status, url in printed) == (0, True), printed
    assert store.load(tmp_path / "out").command[-len(command) :] == command
    assert cli.main(["run", "--resume", "out", "--rounds", "2"]) == 0


def test_a_url_without_a_host_is_a_private_path(tmp_path):
    url = f"file://{Path.home()}/key.pem"
    assert Redactor(tmp_path, [], [url])(url).count(str(Path.home())) == 0


def against(compare, baseline, *args):
    shutil.rmtree("checked", ignore_errors=True)
    flags = ["--baseline-run", baseline, "--out", "checked", "--rounds", 1, "--seconds", 0.001]
    return compare(*flags, *args, name="check")


def test_a_baseline_is_known_by_its_label(compare, monkeypatch):
    monkeypatch.setenv("OPENSSL_ia32cap", ":~0x0")  # whose value the baseline does not keep
    label = ["--label", "<b>$x$ in /tmp/y"]
    assert compare("--rounds", 1, *label, "--", *SIGN)[0] == 0
    assert against(compare, "out", *label, "--", *SIGN)[0] == 3
    status, printed = against(compare, "out", "--label", "another", "--", *SIGN)
    assert (status, "repeat its --label" in printed) == (2, True), printed


def test_runs_known_by_their_program_alone_are_joined_with_a_caution(compare, capsys):
    assert compare("--rounds", 1, "--", *SIGN)[0] == 0
    status, printed = against(compare, "out", "--", *SIGN)
    assert (status, "names only its program" in printed) == (3, True), printed
    assert "differ in command" in against(compare, "out", "--", "env", *SIGN)[1]
    shutil.copytree("out", "again")
    assert cli.main(["trend", "out", "again"]) == 0
    assert "taken for one command" in Printed(capsys.readouterr().out)


def test_a_baseline_with_arguments_is_held_to_them_without_storing_them_again(tmp_path, compare):
    request = ["openssl", "req", "-new", "-key", "key.pem", "-subj", "/CN=x", *["-batch"] * 9]
    request += ["-passin", f"pass:{SECRET}"]
    assert compare("--rounds", 1, "--show-command", "--", *request)[0] == 0
    assert "differ in command" in against(compare, "out", "--", *request, "-sha512")[1]
    assert against(compare, "out", "--", *request)[0] == 3
    digest = hashlib.sha256(shlex.join(request).replace("/CN", "CN").encode()).hexdigest()[:6]
    assert digest in published(tmp_path / "out")
    assert not [text for text in (SECRET, f"({digest})") if text in published(tmp_path / "checked")]


def test_a_run_from_before_labels_opens_with_the_title_that_its_command_still_gets():
    report = catalogue.load(OLD_RUN)
    words = report.run.command[report.run.command.index("--") + 1 :]
    title = Naming(show=True).settings(words, None)["title"]
    assert report.summary.headline.startswith(f"{title} with SHIM_FAST=on")
    assert shlex.join(words) in render.render("markdown", [report])


@pytest.mark.parametrize("label", [" ", "two\nlines"], ids=["blank", "two lines"])
def test_a_label_is_one_line_of_text(label, capsys):
    with pytest.raises(SystemExit):
        cli.main(["compare", "--label", label, "--", "true"])
    assert "is no label" in capsys.readouterr().err
