"""Builds the stock tree once, and derives the patched and the LTO trees from copies of it."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from tools.upstream.common import REPOSITORY, digest, run_logged, say
from tools.upstream.source import Source

# Upstream's own link flags (-Bsymbolic among them), at the optimisation that distributions use.
CONFIGURE = ("perl", "Configure", "CFLAGS=-O2")
# The hardening that distributions add, and with gcc their way of asking for LTO.
HARDENED = "-O2 -fstack-protector-strong -fcf-protection"
LTO_FLAGS = {"gcc": "-flto=auto -ffat-lto-objects", "clang": "-flto"}
LIBCRYPTO = "libcrypto.so.3"
KERNELS = REPOSITORY / "shim/kernels"
KERNELS_IN_TREE = "crypto/bn/kernels"


def patch_files(series: str) -> list[Path]:
    return sorted((REPOSITORY / "patches" / series).glob("*.patch"))


def kernel_files() -> list[Path]:
    return sorted([*KERNELS.glob("addsub/*"), *KERNELS.glob("cpu.*")])


def copy_kernels(tree: Path) -> None:
    for file in kernel_files():
        copy = tree / KERNELS_IN_TREE / file.relative_to(KERNELS)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)


def build_stock(source: Source, home: Path, jobs: int) -> Path:
    """Build `home`/stock."""
    return _build(source, home / "stock", CONFIGURE, [_make(jobs, "build_sw")])


def build_lto_library(source: Source, home: Path, compiler: str, jobs: int) -> Path:
    """Build libcrypto alone with link-time optimisation, and return its file."""
    configure = ("perl", "Configure", f"CC={compiler}", f"CFLAGS={HARDENED} {LTO_FLAGS[compiler]}")
    steps = [_make(jobs, "build_generated"), _make(jobs, LIBCRYPTO)]
    return _build(source, home / f"lto-{compiler}-library", configure, steps) / LIBCRYPTO


def build_lto(source: Source, stock: Path, compiler: str, jobs: int) -> Path:
    """Stock's programs and tests around such a libcrypto.

    The tests that link it statically never meet the shim, and would each optimise it anew.
    """
    library = build_lto_library(source, stock.parent, compiler, jobs)
    tree = stock.with_name(f"lto-{compiler}")
    wanted = digest([stock / ".built", library])
    if not _holds(tree / ".built", wanted):
        _copy(stock, tree)
        shutil.copyfile(library, tree / LIBCRYPTO)
        # So that it also reads as an installation prefix, which the shim's tests take.
        (tree / "bin").symlink_to("apps")
        (tree / "lib").symlink_to(".")
        (tree / ".built").write_text(wanted)
    return tree


def _build(source: Source, tree: Path, configure: Sequence[str], steps: list[list[str]]) -> Path:
    """An interrupted build resumes; a finished one is left alone."""
    log = tree.with_suffix(".log")
    wanted = digest([], source.identity, *configure)
    if _holds(tree / ".built", wanted):
        return tree
    say(f"Building {tree.name} OpenSSL {source.version} in {tree} (minutes; log: {log})")
    failure = f"{tree.name} OpenSSL does not build; it needs perl, make and its C compiler"
    if not _holds(tree / ".configured", wanted):
        _remove(tree)
        source.unpack(tree)
        if (tree / "configdata.pm").exists():
            # The user's tree was built before, perhaps with other flags.
            run_logged(configure, tree, log, failure)
            run_logged(["make", "distclean"], tree, log, failure)
        run_logged(configure, tree, log, failure)
        (tree / ".configured").write_text(wanted)
    for step in steps:
        run_logged(step, tree, log, failure)
    (tree / ".built").write_text(wanted)
    return tree


def build_patched(source: Source, stock: Path, jobs: int) -> Path:
    """Build `patched` beside `stock`. Every object that no patch touches is stock's own."""
    tree, log = stock.with_name("patched"), stock.with_name("patched.log")
    patches, kernels = patch_files(source.series), kernel_files()
    wanted = digest([stock / ".built", *patches, *kernels])
    if _holds(tree / ".built", wanted):
        return tree
    say(f"Building patched OpenSSL {source.version} in {tree} (log: {log})")
    _copy(stock, tree)
    for patch in patches:
        command = ["patch", "-p1", "--forward", "--batch", "--fuzz=0", "-i", str(patch)]
        failure = (
            f"{patch.name} does not apply to OpenSSL {source.version}; give an unpatched source "
            "of a release that docs/maintainers.md lists"
        )
        run_logged(command, tree, log, failure)
    copy_kernels(tree)
    failure = "patched OpenSSL does not build"
    run_logged(CONFIGURE, tree, log, failure)
    # Configure only added source files. `make build_sw` would still regenerate the public
    # headers and so recompile everything; its last stage alone compiles what changed. That is
    # sound because no patch edits an existing header, which a test checks.
    run_logged(_make(jobs, "--assume-old=configdata.pm", "_build_sw"), tree, log, failure)
    (tree / ".built").write_text(wanted)
    return tree


def _make(jobs: int, *arguments: str) -> list[str]:
    # Variables given to our own make (CFLAGS=, say) must not reach OpenSSL's.
    command = ["env", "-u", "MAKEFLAGS", "-u", "MFLAGS", "make", f"-j{jobs}", *arguments]
    wrappers = Path("/usr/lib/ccache")
    if wrappers.is_dir():
        # OpenSSL compiles each file twice with the same flags, so ccache halves the work.
        command.insert(command.index("make"), f"PATH={wrappers}:{os.environ['PATH']}")
    return command


def _holds(stamp: Path, wanted: str) -> bool:
    return stamp.exists() and stamp.read_text() == wanted


def _copy(stock: Path, tree: Path) -> None:
    _remove(tree)
    shutil.copytree(
        stock, tree, symlinks=True, ignore=shutil.ignore_patterns("test-runs", ".built")
    )


def _remove(tree: Path) -> None:
    if tree.exists():
        shutil.rmtree(tree)
    tree.with_suffix(".log").unlink(missing_ok=True)
