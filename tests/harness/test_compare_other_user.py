"""`compare` on a command that becomes another user, and what a third user can do meanwhile."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from shimbench.system import assets, reporting
from shimbench.system.shared_folder import SharedFolder

pytestmark = pytest.mark.skipif(
    os.geteuid() != 0 or not shutil.which("setpriv"), reason="only root's setpriv can change user"
)
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def nobody_can(line):
    return not subprocess.run([*AS_NOBODY, "sh", "-c", line], capture_output=True).returncode


def test_it_is_measured_though_all_our_files_are_private(tmp_path, compare, monkeypatch):
    (private := tmp_path / "private").mkdir(mode=0o700)
    for library in (assets.shim_library(), assets.probe("kernel_share.so")):
        shutil.copy(library, private)
    monkeypatch.setenv("SHIMBENCH_PROBES", str(private))
    monkeypatch.setattr(tempfile, "tempdir", str(private))
    command = [*AS_NOBODY, "sh", "-c", "echo >/dev/stderr && openssl genrsa 512"]
    umask = os.umask(0o077)
    try:
        status, printed = compare("--shim", private / "libshim.so", "--", *command)
    finally:
        os.umask(umask)
    assert status == 0, printed
    assert "inverse (" in printed.partition("Unused")[0]
    assert "The kernels could touch" in printed


def test_only_one_who_was_told_the_path_reaches_a_file(tmp_path):
    (library := tmp_path / "library.so").write_text("code")
    library.chmod(0o600)
    with SharedFolder() as folder:
        file, copy = folder.writable("report"), folder.readable(library)
        root = file.parents[1]
        assert nobody_can(f"echo >>{file} && cat {copy}")
        for line in (f"ls {root}", f"touch {root}/x", f"rm {file}", f"echo >>{copy}", f"rm {copy}"):
            assert not nobody_can(line), line
        assert copy.parent != file.parent  # LD_PRELOAD's path may be printed by the loader
    assert not root.exists()


def test_the_witness_cannot_be_found_by_looking(tmp_path):
    with SharedFolder() as folder:
        watch = reporting.Watch(tmp_path / "report", folder)
        witness = watch.env["SHIM_WITNESS"]
        top = Path(witness).parents[1]
        assert nobody_can(f"printf L >>{witness}")
        assert watch.why_none() == reporting.NO_EXIT
        assert not nobody_can(f"find {top} -type f | grep .")
