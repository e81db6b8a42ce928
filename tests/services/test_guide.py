"""The guide's lines that belong to no one service."""

import json
import re

import pytest
from service_support import BLOCKS, ROOT, STEPS, UNITS, needs, step


def test_every_block_is_one_that_a_test_runs():
    assert sorted(map(step, STEPS)) == sorted(BLOCKS)
    tests = "".join(file.read_text() for file in ROOT.glob("tests/services/*.py"))
    assert [name for name in STEPS if not re.search(f"step\\(.{name}.\\)", tests)] == []


def test_doctor_answers_and_the_shim_is_installed(host):
    host.library.unlink()
    assert host.sh(step("install"), cwd=ROOT).startswith("SHIM_FAST=on will ")
    assert host.library.read_bytes() == (ROOT / "libshim.so").read_bytes()


def test_the_containers_lines_put_the_shim_where_its_variables_say(host):
    """With no engine, a folder stands for each stage."""
    lines = step("container")
    (make,) = re.findall(r"(?m)^RUN (make .*)", lines)
    ((source, target),) = re.findall(r"(?m)^COPY --from=\w+ (\S+) (\S+)", lines)
    (variables,) = re.findall(r"(?m)^ENV (.*)", lines)
    (host.root / "libshim").symlink_to(ROOT)
    host.library.unlink()
    del host.env["PREFIX"]
    host.sh(f"""
        {make.replace(" /", " ./").replace("=/", "=$PWD/")}
        cp -R .{source}. .{target}
        {variables} SHIM_REPORT=report openssl dgst -sign /etc/tls/key.pem -out signature /dev/null
    """)
    report = json.loads((host.root / "report").read_text())
    assert (report["fast"], report["blinding"]["private_ops"]) == ("on", 1)
    assert report["inverse"]["calls"] > 0


@needs("systemd", "/usr/bin/systemd-analyze")
@pytest.mark.parametrize(
    "unit",
    [
        pytest.param(unit, marks=needs(package, UNITS / f"{unit}.service"))
        for unit, package in (("nginx", "nginx"), ("haproxy", "haproxy"), ("ssh", "openssh-server"))
    ],
)
def test_systemd_itself_reads_the_drop_in(host, unit):
    host.add_unit(unit, (UNITS / f"{unit}.service").read_text())
    lines = step("deploy") + step("sshd's report") * (unit == "ssh")
    host.sh(re.sub(r" && sudo systemctl restart .*", "", lines))
    verify = "systemd-analyze verify --man=no /etc/systemd/system/$unit.service"
    dump = host.sh(f"SYSTEMD_LOG_LEVEL=debug {verify} 2>&1")
    wanted = [f"LD_PRELOAD={host.library}", "SHIM_FAST=on"]
    wanted += [f"SHIM_REPORT={host.root}/var/log/libshim.json"] * (unit == "ssh")
    assert re.findall(r"Environment: ((?:LD|SHIM)_.*)", dump) == wanted
    assert not re.search(r"libshim\.conf:\d", dump)  # how it names a line that it ignores
