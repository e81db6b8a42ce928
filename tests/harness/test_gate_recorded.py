"""`shimbench check` on recorded rounds. `make gate-calibration` times the same candidates live.

tests/gate/recorded.json is from one check of each on a busy Zen 3. For each configuration and
case, it has the candidate's speed over the baseline's in every round.
"""

import json
import re
import shutil
import subprocess

import pytest
from gate_support import planted, verdict_of
from harness_support import ROOT

from shimbench.data.config_names import FAST
from shimbench.data.model import Sample
from shimbench.gate import in_process, sides
from shimbench.measure.schedules import RATE
from shimbench.system import assets, configs, machine, openssl
from tools.calibration.record import PLANTED_IN

RECORDED = json.loads((ROOT / "tests/gate/recorded.json").read_text())


@pytest.fixture
def replay(tmp_path, check, monkeypatch):
    """Gives the exit code and the verdicts. The jobs that depend on the CPU are left out."""
    every_job = in_process.kernel_jobs
    monkeypatch.setattr(machine, "lowers_its_clock", lambda: False)

    def run(ratios):
        def name(job):
            return f"{job.config}: {job.case}"

        def measure(session, round_, jobs):
            for job in jobs:
                rates = {sides.BASELINE: 1.0, sides.CANDIDATE: ratios[name(job)][round_.index]}
                for side, rate in rates.items():
                    yield Sample(sides.name(side, job.config), job.case, RATE, [rate])

        def jobs(*arguments):
            return [job for job in every_job(*arguments) if name(job) in ratios]

        monkeypatch.setattr(in_process, "measure", measure)
        monkeypatch.setattr(in_process, "kernel_jobs", jobs)
        copy = shutil.copy(assets.shim_library(), tmp_path)
        status, _ = check("--baseline-shim", copy, "--time-limit", 3600)
        found = verdict_of(tmp_path)["comparisons"]
        return status, {f"{c['config']}: {c['case']}": c["verdict"] for c in found}

    return run


def test_a_copy_passes(replay):
    assert replay(RECORDED["identical"]) == (0, dict.fromkeys(RECORDED["identical"], "pass"))


@pytest.mark.parametrize(
    ("kind", "slowed"),
    [("signature", ".*sign"), ("exponentiation", "fast: (modexp|rsa)"), ("addition", ".*BN_add")],
)
def test_a_slowdown_fails_only_the_cases_that_it_slows(replay, kind, slowed):
    """The check stops at its first failure, which may leave the others undecided."""
    status, verdicts = replay(RECORDED[kind])
    assert (status, verdicts[PLANTED_IN[kind]] != "pass") == (1, True)
    assert all(re.match(slowed, name) for name in verdicts if verdicts[name] == "fail")


@pytest.mark.parametrize("kind", PLANTED_IN)
def test_a_slowdown_is_planted_in_the_path_of_its_case(tmp_path, kind):
    """Here it ends the process instead, which takes no clock to see."""
    config, case = PLANTED_IN[kind].split(": ")
    target = configs.Target(openssl.locate(), assets.shim_library())
    switches = {"SHIM_FAST": "on" if config == FAST else "off"}
    if kind == "exponentiation" and not target.fast_kernel("modexp"):
        if not (kernels := target.kernels_of("modexp")):
            pytest.skip("no exponentiation kernel runs on this CPU")
        switches["SHIM_MODEXP"] = kernels[0]
    shim = planted(tmp_path, kind, f"-DPLANT_{kind}", "-DPLANT_PERMILLE='(_Exit(42),0)'")
    subprocess.run(["openssl", "genrsa", "-out", tmp_path / "rsa2048.pem", "2048"], check=True)
    probe = subprocess.run(
        [assets.probe("gate"), "1", tmp_path],
        input=f"0 0 {case}\n" * 2000,
        env={"LD_PRELOAD": str(shim), **switches},
        capture_output=True,
        text=True,
    )
    assert probe.returncode == 42, probe.stderr
