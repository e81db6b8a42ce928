"""The GitHub action: its own step, run as a job would run it."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml
from harness_support import ROOT, compile_c, environment, script, shimbench, simulated_run

from shimbench.commands import action, check
from shimbench.data import store
from shimbench.data.config_names import OFF
from shimbench.gate import check_file

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
DEFAULTS = {name: field.get("default", "") for name, field in ACTION["inputs"].items()}


@pytest.fixture
def job(tmp_path, monkeypatch):
    """Stores two runs to judge, and gives the step's inputs."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GITHUB_OUTPUT", "outputs")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary")

    def inputs(speed, noise, **more):
        runs = {
            "old run": simulated_run(noise=0.002),
            "new": simulated_run({OFF: speed}, noise=noise, seed=1),
        }
        for name, run in runs.items():
            store.save(run, store.claim(tmp_path / name, "speed"))
        return json.dumps(
            DEFAULTS | more | {"baseline-run": "old run", "flags": "--candidate-run new\n"}
        )

    return inputs


def test_the_step_fails_the_job_and_leaves_its_outputs(tmp_path, job):
    script(tmp_path / "shimbench/bin/shimbench", f'exec {sys.executable} -m shimbench "$@"')
    (step,) = (step for step in ACTION["runs"]["steps"] if step.get("id") == "check")
    env = environment(**dict.fromkeys(step["env"], job(0.9, 0.002)))
    env |= {"RUNNER_TEMP": str(tmp_path), "GITHUB_SHA": "0123456789"}
    result = subprocess.run(["bash", "-ec", step["run"]], env=env, capture_output=True, text=True)

    assert (result.returncode, "\n::error::Fail: rsa2048 sign" in result.stdout) == (1, True)
    outputs = dict(line.split("=", 1) for line in (tmp_path / "outputs").read_text().splitlines())
    assert outputs == {"verdict": "fail", "directory": str(tmp_path / "runs/shimbench-check")}
    assert outputs.keys() == ACTION["outputs"].keys()
    assert "check: fail" in (tmp_path / "summary").read_text()
    assert check_file.load(tmp_path / "runs/shimbench-check").origin.commit == "0123456"


@pytest.mark.parametrize(
    ("noise", "mode", "status", "annotations"),
    [(0.002, "fail", 0, []), (0.05, "warn", 0, ["warning"]), (0.05, "fail", 3, ["error"])],
)
def test_what_is_inconclusive_fails_only_if_asked(job, capsys, noise, mode, status, annotations):
    assert action.main([job(1, noise, inconclusive=mode)]) == status
    assert re.findall(r"^::(\w+)::", capsys.readouterr().out, re.MULTILINE) == annotations


def test_every_input_reaches_the_check_as_text():
    assert set(DEFAULTS) == {*action.AS_FLAGS, "command", "flags", "inconclusive", "name"}
    inputs = {
        "command": "sign '$(a b)' \\\n  --out x;",
        "baseline-command": "old -v",
        "shim": "-a b",
    }
    args = check.parse(action.arguments(inputs | {"threshold": "5%", "flags": "--rounds 3"}))
    assert (args.own_command, args.baseline_command) == (
        ["sign", "$(a b)", "--out", "x;"],
        ["old", "-v"],
    )
    assert (str(args.shim), args.threshold, args.rounds) == ("-a b", 5, 3)


def test_our_workflow_uses_it_on_pull_requests_and_pushes():
    workflow = yaml.safe_load((ROOT / ".github/workflows/gate.yml").read_text())
    assert {"pull_request", "push"} <= workflow[True].keys()  # YAML reads `on` as true
    (step,) = (step for step in workflow["jobs"]["check"]["steps"] if step.get("uses") == "./")
    assert step["with"].keys() <= DEFAULTS.keys()


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"baseline-shim": "empty.so"}, "baseline"),
        ({"command": "sign 'hunter2"}, "command: no closing quotation"),
        ({"flags": "--password=hunter2"}, "flags are not valid"),
        ({"name": "a/b"}, "name cannot hold '/'"),
    ],
)
def test_a_refusal_reaches_the_summary_and_the_annotation(tmp_path, job, inputs, cause):
    (tmp_path / "empty.so").touch()
    result = shimbench("action", json.dumps(DEFAULTS | inputs), cwd=tmp_path)
    (annotation,) = re.findall(r"^::error::(.*)", result.stdout, re.MULTILINE)
    assert result.returncode == 2
    for text in (annotation, (tmp_path / "summary").read_text()):
        assert cause in text
        assert "hunter2" not in text


MOVED_PYTHON = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
void from_libpython(void);
int main(int count, char **words) {
    char copy[9000];
    from_libpython();
    if (!strcmp(words[2], "venv")) {
        snprintf(copy, sizeof copy, "install -D '%s' '%s/bin/python'", words[0], words[count - 1]);
        return system(copy) != 0;
    }
    if (!strcmp(words[1], "-I"))
        printf("%s %s %s\n", words[3], words[4], getenv("LD_LIBRARY_PATH") ?: "unset");
}
"""


def test_in_a_container_python_finds_its_library_and_passes_no_path_on(tmp_path):
    prefix, checkout = tmp_path / "tool cache", tmp_path / "action"
    compile_c(prefix / "lib/libmoved.so", "void from_libpython(void) {}", "-shared", "-fPIC")
    python = compile_c(prefix / "bin/python", MOVED_PYTHON, f"-L{prefix}/lib", "-lmoved")
    assert subprocess.run([python, "-c", ""], capture_output=True).returncode == 127
    shutil.copytree(ROOT / ".github", checkout / ".github")
    script(checkout / "scripts/need-packages.sh", "")
    script(tmp_path / "bin/sudo", "exit 1")  # it wants a password
    install, step = (step for step in ACTION["runs"]["steps"] if "run" in step)
    env = {"PATH": f"{tmp_path}/bin:{os.defpath}", "RUNNER_TEMP": str(tmp_path)}

    def run(step, value, **more):
        own = env | dict.fromkeys(step["env"], str(value)) | more
        return subprocess.check_output(["bash", "-ec", step["run"]], env=own, text=True)

    run(install, python, GITHUB_ACTION_PATH=str(checkout))
    assert run(step, "{}") == "shimbench action unset\n"
    assert run(step, "{}", LD_LIBRARY_PATH="/jobs/own") == "shimbench action /jobs/own\n"


@pytest.mark.parametrize("folders", [[], ["runs"], ["runs/openssl-3.0", "runs/openssl-3.5"]])
def test_the_report_takes_any_number_of_artifacts(tmp_path, job, folders):
    script(tmp_path / ".venv/bin/shimbench", 'echo "$@"')
    (tmp_path / "Makefile").write_text("venv:\n")
    for folder in folders:
        (tmp_path / folder).mkdir(parents=True)
        for name in ("check.json", "check.md", "run.json"):
            (tmp_path / folder / name).touch()
    workflow = yaml.safe_load((ROOT / ".github/workflows/gate.yml").read_text())
    (step,) = (step for step in workflow["jobs"]["report"]["steps"] if "run" in step)
    assert subprocess.run(["bash", "-ec", step["run"]]).returncode == (0 if folders else 1)
    if folders:
        expected = ["report", *folders, "--format", "html"]
        assert (tmp_path / "report.html").read_text().split() == expected
    else:
        assert "No check left a result" in (tmp_path / "summary").read_text()
