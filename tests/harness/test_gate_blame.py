"""A broken baseline is bad input, and a broken candidate a failure. Each is named."""

import shutil

import pytest
from gate_support import verdict_of
from harness_support import compile_c, script, simulated_run

from shimbench.data import store
from shimbench.data.model import Proof
from shimbench.gate import in_process
from shimbench.system import assets

STATUS = {"baseline": 2, "candidate": 1}
either_side = pytest.mark.parametrize("side", STATUS)


@pytest.fixture
def blamed(tmp_path, check):
    def run(side, *args):
        status, printed = check("--rounds", 2, *args)
        assert (status, f"the {side} is broken" in printed) == (STATUS[side], True), printed
        if side == "candidate":
            assert verdict_of(tmp_path)["failure"].startswith("the candidate is broken")
        else:
            assert not (tmp_path / "out/check.json").exists()
        return printed

    return run


def shims(side, shim):
    pair = [shim, assets.shim_library()][:: 1 if side == "baseline" else -1]
    return ["--baseline-shim", pair[0], "--shim", pair[1]]


def commands(side, broken):
    old, new = [broken, "true"][:: 1 if side == "baseline" else -1]
    return ["--timeout", 1, "--baseline-command", old, "--", new]


@pytest.mark.parametrize("flag", ["--baseline-shim", "--baseline-openssl", "--baseline-run"])
@pytest.mark.parametrize("content", [None, ""])
def test_a_baseline_that_is_missing_or_empty(tmp_path, blamed, flag, content):
    if content is not None:
        (tmp_path / "old").write_text(content)
    blamed("baseline", flag, tmp_path / "old")


@either_side
@pytest.mark.parametrize("fault", ["truncated", "foreign", "crashing"])
def test_a_shim_that_does_not_load(tmp_path, blamed, side, fault):
    shim, whole = tmp_path / "libshim.so", assets.shim_library().read_bytes()
    if fault == "truncated":
        shim.write_bytes(whole[: whole.index(b"SHIM_FAST") + 9])
    else:
        body = "__builtin_trap();" * (fault == "crashing")
        source = f'char s[] = "SHIM_FAST"; __attribute__((constructor)) void f(void) {{{body}}}'
        compile_c(shim, source, "-shared", "-fPIC")
    blamed(side, *shims(side, shim))


@either_side
def test_an_openssl_that_fails(tmp_path, blamed, side):
    old, new = [script(tmp_path / "openssl", "exit 3"), "openssl"][
        :: 1 if side == "baseline" else -1
    ]
    blamed(side, "--baseline-openssl", old, "--openssl", new)


def test_a_baseline_whose_switch_is_ignored_although_it_is_not_timed(tmp_path, blamed):
    shim = tmp_path / "libshim.so"
    shim.write_bytes(assets.shim_library().read_bytes().replace(b"SHIM_BLINDING", b"SHIM_BLINKING"))
    printed = blamed("baseline", *shims("baseline", shim), "--configs", "defaults")
    assert "a switch did not take effect" in printed


@either_side
def test_a_probe_that_dies_in_a_round(tmp_path, blamed, monkeypatch, side):
    take_turns = in_process._take_turns

    def after_a_death(round_, workers, job):
        for config, worker in workers:
            if round_.index and config.name.startswith(side):
                worker.process.kill()
        return take_turns(round_, workers, job)

    monkeypatch.setattr(in_process, "_take_turns", after_a_death)
    blamed(
        side, *shims(side, shutil.copy(assets.shim_library(), tmp_path)), "--configs", "defaults"
    )
    assert store.load(tmp_path / "out").rounds == 1


@either_side
def test_a_side_that_fails_beside_the_other_in_speed(tmp_path, blamed, side):
    timed = 'case "$* $LD_PRELOAD" in *"-seconds 2"*doomed.so) exit 3; esac'
    program = script(tmp_path / "openssl", f'{timed}; exec {shutil.which("openssl")} "$@"')
    copy = shutil.copy(assets.shim_library(), tmp_path / "doomed.so")
    flags = ["--openssl", program, "--configs", "defaults", "--seconds", 2]
    assert "exited with status 3" in blamed(side, *shims(side, copy), *flags)


@either_side
@pytest.mark.parametrize(
    "body",
    ["echo because >&2; exit 3", "exec sleep 9", 'echo >>"$0.n"; [ $(wc -l <"$0.n") -le 3 ]'],
    ids=["fails", "hangs", "fails once it is timed"],
)
def test_a_command(tmp_path, blamed, side, body):
    printed = blamed(side, *commands(side, script(tmp_path / "broken", body)))
    assert ("because" in printed) == ("because" in body)


def test_a_missing_baseline_command(blamed):
    assert "no such executable" in blamed("baseline", *commands("baseline", "/no/such"))


def test_what_both_sides_share_is_the_candidates(tmp_path, blamed):
    blamed(
        "candidate", "--baseline-shim", shutil.copy(assets.shim_library(), tmp_path), "--", "false"
    )


def test_a_command_without_a_baseline_is_the_candidate(blamed):
    blamed("candidate", "--", "false")


def test_a_stored_run_with_a_damaged_proof(tmp_path, blamed):
    run = simulated_run()
    run.proofs = [Proof("defaults", None, {"kernels": {"addsub": [3]}})]
    store.save(run, store.claim(tmp_path / "old", "speed"))
    blamed("baseline", "--baseline-run", tmp_path / "old")
