"""The `patched` study's verdicts on made-up runs, and its refusals."""

import math
import random
import shutil
from pathlib import Path

import pytest
from harness_support import shimbench, simulated_run

from shimbench.data import config_names
from shimbench.data.model import Sample
from shimbench.errors import MeasurementError
from shimbench.studies import patched
from shimbench.system import configs
from shimbench.system.openssl import OpenSSL

BLINDING_COST = {config_names.OFF: 1.05, config_names.OFF_SIMD: 1.05}


def summary(by_patch, noise=0.003, rounds=12):
    run = simulated_run(rounds=0)
    del run.configs[config_names.DEFAULTS]
    run.configs |= {patched.patch_name(name): run.configs[name] for name in config_names.FOUR}
    truth = BLINDING_COST | {patched.patch_name(name): ratio for name, ratio in by_patch.items()}
    rng = random.Random(1)
    for _ in range(rounds):
        host = rng.choice([600, 1200])
        rates = {c: host * truth.get(c, 1) * math.exp(rng.gauss(0, noise)) for c in run.configs}
        run.add_round(Sample(c, "rsa2048 sign", patched.RATE, [rates[c]]) for c in rates)
    return patched.STUDY.summarise(run)


def verdicts(found):
    return [[row[-1] for row in table.texts] for table in found.tables]


def test_equal_effects_agree_and_are_drawn_side_by_side():
    found = summary(BLINDING_COST)
    assert found.headline.startswith("Patch and preload agree")
    assert verdicts(found) == [["agree"] * 4, ["agree"] * 2]
    rows = found.figures[""].marks
    assert [row.row.rpartition(" by ")[2] for row in rows] == ["preload", "patch"] * 4
    assert [round(row.value.value, 2) for row in rows] == [1] * 4 + [1.05] * 4


def test_patch_without_effect_disagrees():
    found = summary({})
    assert "disagree in 3 of 6" in found.headline
    assert verdicts(found) == [["agree", "agree", "differ", "differ"], ["differ", "agree"]]


def test_uniformly_faster_build_differs_in_level_but_not_in_effect():
    found = summary({name: 1.02 * BLINDING_COST.get(name, 1) for name in config_names.FOUR})
    assert verdicts(found) == [["differ"] * 4, ["agree"] * 2]
    assert "linked anew" in found.notes[0]


@pytest.mark.parametrize(
    ("noise", "rounds", "words"), [(0.1, 4, "Too noisy"), (0, 1, "Too few rounds")]
)
def test_lack_of_evidence_is_not_agreement(noise, rounds, words):
    found = summary(BLINDING_COST, noise, rounds)
    assert found.headline.startswith(words)
    assert verdicts(found) == [["unclear"] * 4, ["unclear"] * 2]


def confirm(blinding, addsub, private, blinded, kernel, calls):
    build = OpenSSL(Path("openssl"), "OpenSSL 3.0.0", (), None)
    env = {"SHIM_BLINDING": blinding, "SHIM_ADDSUB": addsub}
    config = patched.as_patch(configs.Config("name", "label", build, env=env), build)
    report = {
        "blinding": {"private_ops": private, "blinded_ops": blinded},
        "addsub": {"kernel": kernel, "word_calls": calls},
    }
    return patched.confirm(config, report if private is not None else None)


def test_counts_that_match_the_switches_are_quoted():
    assert confirm("off", "avx2", 9, 0, "avx2", 70).startswith("0 of 9 private")
    assert confirm("on", "off", 9, 9, "off", 0).startswith("9 of 9 private")


@pytest.mark.parametrize(
    "case",
    [
        ("off", "off", 9, 1, "off", 0),
        ("off", "off", 0, 0, "off", 0),
        ("on", "off", 9, 8, "off", 0),
        ("on", "off", 9, 9, "off", 1),
        ("on", "avx2", 9, 9, "avx2", 0),
        ("on", "avx2", 9, 9, "scalar", 70),
        ("on", "off", None, None, None, None),
    ],
)
def test_counts_that_contradict_a_switch_refuse_the_run(case):
    with pytest.raises(MeasurementError, match=r"did not take effect|lacks the patches"):
        confirm(*case)


def test_unpatched_openssl_is_refused_with_the_mend(tmp_path):
    done = shimbench("run", "patched", "--openssl", shutil.which("openssl"), cwd=tmp_path)
    assert done.returncode == 2
    assert "make patched" in done.stderr
