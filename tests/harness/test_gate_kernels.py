"""`shimbench check` says which kernels it timed, and --require insists on some."""

import shutil

import pytest
from gate_support import verdict_of
from harness_support import Printed, simulated_run

from shimbench import catalogue
from shimbench.data import store
from shimbench.data.config_names import DEFAULTS, FAST, OFF
from shimbench.data.model import Proof
from shimbench.gate import kernels
from shimbench.report import render
from shimbench.system import assets, configs, openssl

LISTED = {
    "addsub": [{"name": name, "runs": True} for name in ("avx512", "scalar")],
    "inverse": [{"name": name, "runs": True} for name in ("avx2", "scalar")],
    "modexp": [
        {"name": "ifma", "runs": False, "why_not": "no IFMA"},
        {"name": "avx2", "runs": True},
    ],
}
GENRSA = ["--", "openssl", "genrsa", "512"]


def run_with(seed=1, **reports):
    run = simulated_run(seed=seed, noise=0.002)
    run.proofs = [Proof(name, None, {"kernels": LISTED, **r}) for name, r in reports.items()]
    return run


@pytest.fixture
def stored(tmp_path):
    """Flags that compare two stored runs, of which only `fast`, which is not judged, has modexp."""
    reports = {
        DEFAULTS: {"addsub": {"kernel": "scalar", "calls": 5}},
        OFF: {"inverse": {"mode": "on", "kernel": "avx2", "calls": 0}},
        FAST: {"modexp": {"kernel": "avx2", "calls": 5}},
    }
    for seed, name in enumerate(("old", "new")):
        store.save(run_with(seed, **reports), store.claim(tmp_path / name, "speed"))
    return ["--baseline-run", tmp_path / "old", "--candidate-run", tmp_path / "new"]


@pytest.fixture
def shims(tmp_path):
    return ["--baseline-shim", shutil.copy(assets.shim_library(), tmp_path), "--rounds", 1]


def test_every_format_of_a_pass_names_the_kernels(tmp_path, check, stored):
    status, printed = check(*stored, "--require", "addsub=scalar")
    document, out = verdict_of(tmp_path), tmp_path / "out"
    assert (status, document["headline"].endswith("It timed 1 of 6 kernels.")) == (0, True)
    assert document["kernels"] == {
        "ran": ["addsub=scalar"],
        "not_timed": ["addsub=avx512", "inverse=avx2", "inverse=scalar", "modexp=avx2"],
        "cannot_run": {"modexp=ifma": "no IFMA"},
    }
    texts = [printed, *((out / f"check.{suffix}").read_text() for suffix in ("md", "xml"))]
    texts += [
        render.render(f, [catalogue.load(out)]) for f in ("terminal", "markdown", "json", "html")
    ]
    for text in (Printed(text.replace("\\", "")) for text in texts):
        assert "were timed: addsub=scalar." in text
        assert "timed work: addsub=avx512, inverse=avx2, inverse=scalar, modexp=avx2." in text
        assert "could not run (no IFMA): modexp=ifma." in text


@pytest.mark.parametrize(
    ("kernel", "why"),
    [
        ("modexp=ifma", "cannot be timed here: no IFMA"),
        ("modexp=avx2", "does not time it: a stored run fixes"),
        ("modexp=imfa", "choose from addsub=avx512, addsub=scalar"),
        ("ifma", "modexp=ifma"),
    ],
)
def test_a_required_kernel_that_is_not_timed_is_refused(tmp_path, check, stored, kernel, why):
    status, printed = check(*stored, "--require", "addsub=scalar", kernel)
    assert (status, why in printed, (tmp_path / "out").exists()) == (2, True, False), printed


def test_counts_that_two_kernels_share_prove_neither():
    def ran(mode):
        fields = {"mode": mode, "kernel": "avx512", "calls": 5, "vector_from_bits": {"words": 64}}
        return kernels.coverage(run_with(fast={"addsub": fields}), {FAST: ()}).ran

    assert (ran("auto"), ran("avx512")) == ([], ["addsub=avx512"])


def test_between_shims_every_kernel_that_runs_here_is_timed(tmp_path, check, shims):
    assert check(*shims)[0] == 3
    listed = configs.Target(openssl.locate(), assets.shim_library()).listed_kernels
    runs = {f"{family}={k['name']}": k["runs"] for family in listed for k in listed[family]}
    found = verdict_of(tmp_path)["kernels"]
    assert runs == dict.fromkeys(found["ran"], True) | dict.fromkeys(found["cannot_run"], False)
    assert "inverse=scalar" in render.render("terminal", [catalogue.load(tmp_path / "out")])


def test_what_only_a_proof_ran_is_not_timed_but_can_be_required(tmp_path, check, shims):
    flags = ["--configs", FAST, "--operations", "verify", "--bits", 512]
    assert check(*shims, *flags, "--require", "inverse=scalar")[0] == 3
    found = verdict_of(tmp_path)
    assert found["kernels"]["ran"] == ["inverse=scalar"]
    assert "inverse-scalar" in [each["config"] for each in found["comparisons"]]


def test_a_command_is_told_how_to_run_a_required_kernel(tmp_path, check):
    flags = ["--rounds", 1, "--require", "inverse=scalar"]
    status, printed = check(*flags, "--inverse", "off", *GENRSA)
    assert (status, "give --inverse scalar" in printed) == (2, True), printed
    assert not (tmp_path / "out").exists()
    assert check(*flags, "--inverse", "scalar", *GENRSA)[0] == 3
    assert "inverse=scalar" in verdict_of(tmp_path)["kernels"]["ran"]
