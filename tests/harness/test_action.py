"""The GitHub action: its own step, run as a job would run it."""

import json
import re
import subprocess
import sys

import pytest
import yaml
from harness_support import ROOT, environment, script, simulated_run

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
