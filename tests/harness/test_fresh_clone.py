"""Every `make` command in the docs works as the first one in a fresh clone."""

import os
import re
import shlex
import shutil
import subprocess

import pytest
from harness_support import ROOT

MAKEFILES = [ROOT / "Makefile", *sorted(ROOT.glob("mk/*.mk"))]
ASSIGNMENT = re.compile(r"(?m)^([A-Z]\w*) [:?]?=")


def make(folder, *words):
    command = ["make", "--no-print-directory", *words]
    env = {"PATH": os.environ["PATH"], "LC_ALL": "C"}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def documented():
    """The arguments of each `make` in the docs' code and in `make help`."""
    code = re.findall(r"(?m)^make(?: [a-z-]+)?(?=  )|`make.*?`", make(ROOT, "help").stdout)
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        code += re.findall(r"(?s)```.*?```|`.*?`", page.read_text())
    starts = r"(?m)(?:^|`|&& |sudo )make\b([^`#&\n]*)"
    found = {tuple(shlex.split(words)) for each in code for words in re.findall(starts, each)}
    return sorted({tuple(w for w in words if not w.startswith("ARGS=")) for words in found})


def fresh_copy(folder):
    """What the makefiles look at, with nothing built."""
    for name in ("mk", "shim", "scripts", "tests"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("Makefile", ".clang-tidy", "pyproject.toml", *ROOT.glob("requirements*.txt")):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    return fresh_copy(tmp_path_factory.mktemp("clone"))


def faults(folder, words):
    """By a dry run, which follows the inner makes too."""
    done = make(folder, "--dry-run", "--warn-undefined-variables", *words)
    plan = done.stdout + "".join(log.read_text() for log in folder.glob("build/setup.log"))
    shutil.rmtree(folder / "build", ignore_errors=True)
    found = [done.stderr.splitlines()[-1]] if done.returncode else []

    ours = {name for file in MAKEFILES for name in ASSIGNMENT.findall(file.read_text())}
    early = ours.intersection(re.findall(r"undefined variable '(\w+)'", done.stderr))
    found += [f"{name} is used before it is set" for name in sorted(early)]

    needs = {
        "libshim.so": (r"(install -D|-m tools.model) .* libshim\.so|-m (shimbench|pytest)"
                       r"|-m tools.upstream test|prove\.py", r"-o libshim\.so"),
        "the probes": (r"SHIMBENCH_PROBES=", r"-o build/probes/gate"),
        "the venv": (r"\.venv/bin/", r"-m venv \.venv"),
        "the test tools": (r"-m pytest|bin/ruff|prove\.py", r"-r requirements-dev\.txt"),
    }  # fmt: skip
    # `make bench` builds into its log, which comes last here.
    in_order = "setup.log" not in done.stdout
    for thing, (use, making) in needs.items():
        if used := re.search(use, plan):
            before = plan[: used.start()] if in_order else plan
            found += [] if re.search(making, before) else [f"nothing makes {thing} first"]
    return found


def test_the_docs_commands_are_found():
    commands = documented()
    assert {(), ("install",), ("uninstall",), ("all", "probes"), ("clean",)} <= {*commands}


@pytest.mark.parametrize("words", documented(), ids=lambda words: " ".join(["make", *words]))
def test_it_makes_what_it_uses(clone, words):
    assert faults(clone, words) == []


@pytest.mark.parametrize(
    ("file", "right", "wrong", "target", "fault"),
    [
        ("Makefile", "FIRST = mk/shim.mk", "FIRST =", "install", "SHIM is used before it is set"),
        ("mk/install.mk", "install: $(SHIM)", "install:", "install", "nothing makes libshim.so"),
        ("mk/python.mk", "figures: venv", "figures:", "figures", "nothing makes the venv"),
        ("mk/prove.mk", "venv-dev all", "venv all", "prove", "nothing makes the test tools"),
        ("mk/model.mk", "--silent all", "--silent al", "model", "Error 2"),
    ],
    ids=["order", "prerequisite", "venv", "tools", "misspelt"],
)
def test_a_planted_fault_is_caught(clone, file, right, wrong, target, fault):
    text = (clone / file).read_text()
    (clone / file).write_text(text.replace(right, wrong))
    try:
        assert fault in "; ".join(faults(clone, [target]))
    finally:
        (clone / file).write_text(text)


def test_make_install_builds_first(tmp_path):
    """It is lent the objects, which take long to compile."""
    shutil.copytree(ROOT / "build" / "shim", fresh_copy(tmp_path) / "build" / "shim")
    done = make(tmp_path, "install", "DESTDIR=d")
    assert done.returncode == 0, done.stderr
    env = {"LD_PRELOAD": "d/usr/local/lib/libshim.so", "SHIM_REPORT": "stderr"}
    command = [shutil.which("openssl"), "version"]
    seen = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "reach internal" in seen.stderr


@pytest.mark.parametrize(
    ("words", "packages"),
    [
        (["install", "DESTDIR=d", "CC=no-such-cc"], "gcc libc6-dev"),
        (["probes", "CPPFLAGS=-nostdinc"], "gcc libc6-dev libssl-dev"),
    ],
    ids=["compiler", "headers"],
)
def test_a_bare_machine_is_told_what_to_install(clone, words, packages):
    done = make(clone, *words)
    assert done.returncode == 2
    assert f"sudo apt-get install {packages}\n" in done.stderr
