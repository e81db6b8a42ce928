"""The guide's lines, on Debian's sshd with its own unit."""

import getpass
import json
from pathlib import Path

import pytest
from service_support import (
    AS_ROOT,
    UNITS,
    inline,
    needs,
    needs_to_read_memory,
    step,
    wait_until,
)

UNIT = UNITS / "ssh.service"
CONFIGURATION = """
ListenAddress 127.0.0.1:8443
HostKey /etc/tls/key.pem
AuthorizedKeysFile /etc/ssh/user.pub
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
DisableForwarding yes
ForceCommand env
"""
SSH = (
    "ssh -F none -oBatchMode=yes -oStrictHostKeyChecking=no -oUserKnownHostsFile=/dev/null "
    "-oIdentityAgent=none -oKexAlgorithms=curve25519-sha256 -i /etc/ssh/user -p 8443"
)
pytestmark = needs("openssh-server", "/usr/sbin/sshd", UNIT)


@pytest.fixture
def sshd(host):
    if AS_ROOT:
        Path("/run/sshd").mkdir(0o755, exist_ok=True)  # its empty chroot, by RuntimeDirectory=
    host.write("etc/ssh/sshd_config", CONFIGURATION)
    host.sh("ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/user")
    private = "/usr/sbin/sshd -e -f /etc/ssh/sshd_config "
    host.add_unit("ssh", UNIT.read_text().replace("/usr/sbin/sshd ", private))
    listen(host, "systemctl start ssh")
    listen(host, step("deploy"))
    return host


def listen(sshd, lines):
    """Waits for sshd's own word, because a connection to find out would be counted."""
    sshd.sh_until_logged(lines, "Server listening")


def log_in(sshd):
    """As a user other than root. nobody's shell ends the session at once, and says so."""
    if AS_ROOT:
        assert "not available" in sshd.sh(f"{SSH} nobody@127.0.0.1 true", status=1)
    else:
        assert "SSH_CONNECTION=" in sshd.sh(f"{SSH} 127.0.0.1 true")


def test_six_logins_are_six_across_a_reload_and_an_upgrade(sshd):
    listen(sshd, step("sshd's report"))
    for lines in (None, "systemctl reload ssh", "systemctl restart ssh"):  # the postinst restarts
        if lines:
            listen(sshd, lines)
        log_in(sshd)
        log_in(sshd)
        wait_until(lambda: len(sshd.processes()) == 1, "the sessions to end")
    summed = json.loads(sshd.sh(inline('sudo "$(command -v shimbench)" report') + " --json"))
    assert summed["total"]["blinding"]["private_ops"] == 6
    assert [each["program"] for each in summed["programs"]] == ["sshd"]
    assert summed["warnings"] == []


@needs_to_read_memory
def test_it_is_watched_kept_from_users_and_rolled_back(sshd):
    assert sshd.watched() == 0
    seen = sshd.sh(f"{SSH} {getpass.getuser()}@127.0.0.1 true")
    assert "SSH_CONNECTION=" in seen
    assert "LD_PRELOAD" not in seen
    assert "SHIM_" not in seen

    listen(sshd, step("roll back"))
    log_in(sshd)
    sshd.assert_absent()
