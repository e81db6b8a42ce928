"""`make install`, and the wheel outside the checkout."""

import json
import os
import subprocess
import sys

import pytest
from harness_support import ROOT, script

from shimbench.system import assets

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
PLAIN = {"PATH": os.environ["PATH"]}


def call(*command, cwd=ROOT, **env):
    done = subprocess.run(command, cwd=cwd, env=PLAIN | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_make_install_and_uninstall(tmp_path):
    stage = tmp_path / "a stage"
    where = (f"DESTDIR={stage}", "PREFIX=/opt/x", "LDCONFIG=false")
    call("make", "install", *where)
    env = {"LD_PRELOAD": "libshim.so", "LD_LIBRARY_PATH": f"{stage}/opt/x/lib"}
    assert "reach internal" in call("openssl", "version", SHIM_REPORT="stderr", **env).stderr
    call("make", "uninstall", *where)
    assert not [path for path in stage.rglob("*") if path.is_file()]


def test_make_install_replaces_a_library_that_is_in_use(tmp_path):
    (installed := tmp_path / "libshim.so").write_bytes(b"an earlier build")
    with installed.open("rb") as in_use:
        call("make", "install", f"LIBDIR={tmp_path}", "LDCONFIG=false")
        assert in_use.read() == b"an earlier build"
    assert installed.read_bytes() == assets.shim_library().read_bytes()
    assert list(tmp_path.iterdir()) == [installed]


@pytest.mark.parametrize("searched", [False, True])
def test_the_loaders_cache_is_rebuilt_only_if_it_covers_the_prefix(tmp_path, searched):
    """The real ldconfig lists the directories; a call that would write is only logged."""
    conf, log = tmp_path / "conf", tmp_path / "log"
    conf.write_text(f"{tmp_path}/lib\n" if searched else "")
    log.touch()
    ldconfig = script(
        tmp_path / "ldconfig",
        f'[ "$1 $2" = "-N -X" ] && exec /sbin/ldconfig -f {conf} "$@"; echo rebuilt >>{log}',
    )
    where = (f"PREFIX={tmp_path}", f"LDCONFIG={ldconfig}")
    done = call("make", "install", *where)
    assert (f"LD_PRELOAD={tmp_path}/lib/libshim.so" in done.stderr) != searched
    call("make", "uninstall", *where)
    assert log.read_text().split() == ["rebuilt"] * 2 * searched


def test_the_library_keeps_cet_on():
    """The note is true only if all that the loader calls has a landing pad; crti.o's lack one."""
    headers = call("readelf", "--notes", "--dynamic", assets.shim_library()).stdout
    assert "IBT, SHSTK" in headers
    assert "(INIT)" not in headers
    assert "(FINI)" not in headers


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_wheel_built_from_git_runs_the_main_study(tmp_path):
    options = ("--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")
    call(*PIP, "wheel", *options, "--wheel-dir", tmp_path, f"git+{ROOT.as_uri()}")
    (wheel,) = tmp_path.glob("*.whl")
    assert wheel.name.endswith("-py3-none-linux_x86_64.whl")

    site = tmp_path / "site"
    call(*PIP, "install", *options, "--target", site, wheel)
    outside = {"cwd": tmp_path, "PYTHONPATH": str(site), "MPLCONFIGDIR": str(tmp_path / "mpl")}
    study = ("run", "--bits", "1024", "--rounds", "1", "--seconds", "1", "--out", "out")
    call(sys.executable, site / "bin" / "shimbench", *study, "--also", "addsub", **outside)
    assert (tmp_path / "out" / "speed.png").stat().st_size > 10_000
    stored = (tmp_path / "out" / "addsub" / "run.json").read_text()
    assert assets.sha256(site / "shimbench" / "native" / "libshim.so") in stored
    assert call("git", "rev-parse", "HEAD").stdout.startswith(json.loads(stored)["commit"])
    call(sys.executable, site / "bin" / "shimbench", "plot", "out/addsub", "--reference", **outside)
    assert "Ice Lake" in (tmp_path / "out" / "addsub" / "addsub-overlay.svg").read_text()
    assert [path.name for path in site.glob("*/__init__.py")] == ["__init__.py"]  # no other package
    assert (site / "shimbench/native/build/probes/kernel_share.so").is_file()
