"""`make patched` and `make test-upstream` on a toy source tree that builds in an instant."""

import dataclasses
import json
import subprocess
import sys
import tarfile

import pytest

from tools.upstream import build, configurations
from tools.upstream.common import REPOSITORY, InputError, StepError
from tools.upstream.outcome import problems, read_outcome
from tools.upstream.source import open_source
from tools.upstream.suite import Configuration, choose_recipes, run_suite

TOY = {
    "VERSION.dat": "MAJOR=3\nMINOR=0\nPATCH=99\n",
    "Configure": 'open F, ">flags"; print F "@ARGV";',
    "Makefile": "build_sw _build_sw:\n\techo $@ >> ../makes\n"
    "build_generated:\n\tcp flags libcrypto.so.3\n",
    "crypto/bn/build.info": "old\n",
    "libcrypto.so.3": "",
    "apps/openssl": "",
    "util/wrap.pl": '#!/bin/sh\nexec "$@"\n',
    # Perl's own harness, which OpenSSL's extends, so the log has the real format.
    "test/run_tests.pl": """
        use TAP::Harness;
        my @files = map { glob "test/recipes/*-$_.t" } @ARGV;
        TAP::Harness->new({jobs => $ENV{HARNESS_JOBS}})->runtests(map { [$_, s|.*/||r] } @files);
    """,
    "test/bntest": """#!/bin/sh
        [ -n "$OPENSSL_BN_ADDSUB" ] || exit 0
        echo '{"addsub":{"word_loops":true,"word_calls":7}}' >> "$OPENSSL_PATCH_REPORT"
    """,
    "test/recipes/10-test_bn.t": """
        system "$ENV{EXE_SHELL} test/bntest" for 1 .. 2;
        print "1..40\\n";
        print $ENV{FAULT} eq "wrong" && ($_ % 2 || $_ == 2) ? "not ok\\n" : "ok\\n" for 1 .. 40;
    """,
    "test/recipes/15-test_rsa.t": """
        print("1..0 # SKIP planted\\n"), exit if $ENV{FAULT} eq "skip";
        print "1..1\\n";
        exit 2 if $ENV{FAULT} eq "die";
        print "ok\\n";
    """,
    "test/recipes/05-test_rc5.t": 'print "1..0 # SKIP not built\\n";',
    "test/recipes/80-test_cmp_http.t": "die 'must never run';",
}
RECIPES = ["test_bn", "test_rc5", "test_rsa"]
KERNEL = {"OPENSSL_BN_ADDSUB": "scalar"}


@pytest.fixture
def tree(tmp_path):
    for name, text in TOY.items():
        path = tmp_path / "openssl" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
    return tmp_path / "openssl"


def suite(tree, name, **switches):
    return run_suite(Configuration(name, tree, switches), RECIPES, jobs=2, fresh=False)


def test_recipes_that_leave_loopback_never_run(tree):
    recipes, left_out = choose_recipes(tree, [])
    assert (recipes, list(left_out)) == (RECIPES, ["test_cmp_http"])
    with pytest.raises(InputError, match="test_cmp_http contacts"):
        choose_recipes(tree, ["test_cmp_http"])
    with pytest.raises(InputError, match="no recipe matches 'bn'"):
        choose_recipes(tree, ["bn"])


def test_clean_run_is_counted_and_reused_until_the_library_changes(tree, capsys):
    outcome = suite(tree, "patched", **KERNEL)
    assert (outcome.tests, outcome.passed, outcome.skipped) == (41, 2, ["test_rc5"])
    assert (outcome.reached, outcome.counts) == (["bntest"], {"addsub.word_calls": 14})
    assert problems(outcome, suite(tree, "stock"), RECIPES) == []
    assert suite(tree, "patched", **KERNEL) == outcome
    assert "reused" in capsys.readouterr().out
    (tree / "libcrypto.so.3").write_text("rebuilt")
    suite(tree, "patched", **KERNEL)
    assert "reused" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("switches", "complaint"),
    [
        ({**KERNEL, "FAULT": "wrong"}, "test_bn fails test 1, 2, 3, 5, 7,"),
        ({**KERNEL, "FAULT": "wrong"}, "35, 37, 39, unlike"),  # the harness wraps long lists
        ({**KERNEL, "FAULT": "die"}, "test_rsa did not finish"),
        ({**KERNEL, "FAULT": "skip"}, "test_rsa is skipped"),
        ({}, "bntest never ran our kernels"),
    ],
)
def test_planted_fault_is_caught(tree, switches, complaint):
    (found,) = problems(suite(tree, "faulty", **switches), suite(tree, "stock"), RECIPES)
    assert complaint in found


def test_failure_that_stock_shares_is_no_problem(tree):
    stock = suite(tree, "stock", FAULT="wrong")
    assert problems(suite(tree, "patched", FAULT="wrong", **KERNEL), stock, RECIPES) == []


@pytest.mark.parametrize(
    ("switch", "value", "counts"),
    [
        ("SHIM_BLINDING", "off", {"blinding.private_ops": 9, "blinding.blinded_ops": 1}),
        ("SHIM_BLINDING", "off", {}),
        ("SHIM_BLINDING", "on", {"blinding.private_ops": 9, "blinding.blinded_ops": 0}),
        ("SHIM_INVERSE", "on", {"inverse.calls": 0}),
        ("SHIM_MODEXP", "avx512", {}),
        ("SHIM_FAST", "on", {"modexp.calls": 1}),
    ],
)
def test_switch_without_effect_is_caught(tree, switch, value, counts):
    stock = suite(tree, "stock")
    idle = dataclasses.replace(stock, switches={switch: value}, counts=counts, reached=["evp_test"])
    assert problems(idle, stock, ["test_evp"]) == [
        f"the counts do not show {switch}={value} at work"
    ]


def test_exponentiation_hook_that_was_never_reached_is_caught(tmp_path):
    (tmp_path / "log").write_text("30-test_evp.t .. ok\nFiles=1, Tests=1, 0 secs\n")
    report = {
        "libcrypto": {"link_time_optimised": True},
        "addsub": {"calls": 1, "word_calls": 0},
        "inverse": {"calls": 1},
        "modexp": {"calls": 1, "serves": {"pair": [[1, 9]], "public": [[1, 9]], "double": []}},
    }
    report["modexp"]["kernel"] = "a"
    (tmp_path / "evp_test.jsonl").write_text(json.dumps(report))
    outcome = read_outcome(tmp_path / "log", tmp_path, ["test_evp"], {"SHIM_FAST": "on"}, None)
    assert outcome.modexp_kernels == ["a"]
    assert problems(outcome, outcome, ["test_evp"]) == [
        "the shim serves public exponentiations, yet modexp.public_calls is 0"
    ]


def reporting(tree, modexp):
    """Makes the tree's openssl write a report with made-up kernels, and this use of them."""

    def family(*names):
        return [{"name": name, "runs": name != "absent"} for name in names]

    kernels = {"addsub": family("absent", "new", "old"), "modexp": family("a", "b", "c", "absent")}
    report = {"kernels": kernels, "addsub": {"kernel": "new"}, "modexp": modexp}
    script = f"#!/bin/sh\necho '{json.dumps(report)}' >$SHIM_REPORT\n"
    (tree / "apps").mkdir(parents=True, exist_ok=True)
    (tree / "apps/openssl").write_text(script)
    (tree / "apps/openssl").chmod(0o755)
    return tree


@pytest.mark.parametrize(("auto", "forced"), [("a", "cb"), ("b", "ca"), ("off", "cab")])
def test_every_exponentiation_kernel_that_the_shim_lists_gets_a_run(tree, auto, forced):
    reporting(tree, {"kernel": auto, "why_not": "slower here" if auto == "off" else None})
    runs = [
        run
        for name in configurations.USUAL[1:]
        for run in configurations.configure(name, tree, tree, tree / "libcrypto.so.3")
    ]
    assert "".join(run.switches.get("SHIM_MODEXP", "") for run in runs) == forced
    assert {run.switches.get("SHIM_ADDSUB") for run in runs} == {"new", None}


def test_lto_build_that_loses_a_kernel_is_refused(tree, tmp_path):
    lto = reporting(tmp_path / "lto", {"kernel": "off", "why_not": "planted"})
    reporting(tree, {"kernel": "a"})
    with pytest.raises(StepError, match="no modexp kernel: planted"):
        configurations.configure("lto-gcc", lto, tree, tree / "libcrypto.so.3")


def test_lto_tree_is_stock_around_another_library(tree, tmp_path):
    source, home = open_source(tree), tmp_path / "home"
    home.mkdir()
    stock = build.build_stock(source, home, 1)
    lto = build.build_lto(source, stock, "clang", 1)
    assert "CC=clang" in (lto / "lib/libcrypto.so.3").read_text()
    assert "-flto" not in (lto / "flags").read_text() + (stock / "libcrypto.so.3").read_text()


def test_log_that_stops_early_is_no_pass(tmp_path):
    (tmp_path / "log").write_text("Files=0, Tests=0, 0 secs\n10-test_bn.t .. ok\n")
    with pytest.raises(StepError, match="did not finish"):
        read_outcome(tmp_path / "log", tmp_path, ["test_bn"], {}, None)


@pytest.mark.parametrize("packed", [False, True])
def test_builds_redo_only_what_changed(tree, tmp_path, monkeypatch, packed):
    if packed:
        with tarfile.open(tmp_path / "source.tar.gz", "w:gz") as archive:
            archive.add(tree, "openssl-3.0.99")
    source = open_source(tmp_path / "source.tar.gz" if packed else tree)
    home, patch = tmp_path / "home", tmp_path / "toy.patch"
    home.mkdir()
    monkeypatch.setattr(build, "patch_files", lambda series: [patch])
    for line in ("new", "new", "newer"):
        name = "crypto/bn/build.info"
        patch.write_text(f"--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-old\n+{line}\n")
        patched = build.build_patched(source, build.build_stock(source, home, 1), 1)
        assert (patched / name).read_text() == f"{line}\n"
    assert (home / "makes").read_text().split() == ["build_sw", "_build_sw", "_build_sw"]
    assert (home / "stock" / name).read_text() == (tree / name).read_text() == "old\n"
    assert (patched / "crypto/bn/kernels/addsub/addsub.h").exists()


def upstream(tmp_path, *arguments):
    command = [sys.executable, "-m", "tools.upstream", *arguments, "--dir", tmp_path / "out"]
    return subprocess.run(command, cwd=REPOSITORY / "scripts", capture_output=True, text=True)


def test_command_writes_a_summary_without_local_paths(tree, tmp_path):
    done = upstream(tmp_path, "test", "--source", tree, "--only", "stock")
    assert done.returncode == 0, done.stderr
    text = (tmp_path / "out/3.0/summary.json").read_text()
    assert json.loads(text)["runs"]["stock"]["tests"] == 41
    assert str(tmp_path) not in text


@pytest.mark.parametrize(
    ("source", "version", "status", "message"),
    [
        ("missing", "0", 2, "does not exist"),
        ("openssl/Makefile", "0", 2, "not a readable tarball"),
        ("openssl/test", "0", 2, "no VERSION.dat"),
        ("openssl", "2", 2, "the patches cover 3.0 and 3.5"),
        ("openssl", "0", 1, "does not apply to OpenSSL 3.0.1"),
    ],
)
def test_unusable_source_is_explained(tree, tmp_path, source, version, status, message):
    (tree / "VERSION.dat").write_text(f"MAJOR=3\nMINOR={version}\nPATCH=1\n")
    done = upstream(tmp_path, "build", "--source", tmp_path / source)
    assert done.returncode == status
    assert message in done.stderr
