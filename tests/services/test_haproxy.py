"""The guide's lines, on Debian's haproxy with its own unit."""

import pytest
from service_support import AS_ROOT, HANDSHAKES, UNITS, needs, needs_to_read_memory, step

UNIT = UNITS / "haproxy.service"
# As in Debian's configuration, root's worker is confined.
CONFINED = "chroot /var/empty\n    user haproxy\n    group haproxy" if AS_ROOT else ""
CONFIGURATION = f"""
global
    maxconn 20
    nbthread 2
    {CONFINED}
frontend web
    mode http
    timeout client 1m
    bind 127.0.0.1:8443 ssl crt /etc/tls/both.pem
    http-request return status 204
"""
pytestmark = needs("haproxy", "/usr/sbin/haproxy", UNIT)


@pytest.fixture
def haproxy(host):
    host.sh("mkdir /var/empty; cat /etc/tls/certificate.pem /etc/tls/key.pem >/etc/tls/both.pem")
    return host


def load_with(haproxy, lines):
    haproxy.sh_until_logged(lines, "Loading success")


def reload(haproxy):
    """It executes its binary again. A package upgrade does just this, by the postinst."""
    with haproxy.replacing(haproxy.processes()[1:]):
        load_with(haproxy, "systemctl reload haproxy")


def test_it_is_measured(haproxy):
    haproxy.write("test.cfg", CONFIGURATION)
    load, _, line = step("measure a web server").splitlines()
    assert haproxy.measured(f"{load}\n{line}") == HANDSHAKES


@needs_to_read_memory
def test_it_is_deployed_watched_and_rolled_back(haproxy):
    haproxy.write("etc/haproxy/haproxy.cfg", CONFIGURATION)
    haproxy.add_unit("haproxy", UNIT.read_text())
    load_with(haproxy, "systemctl start haproxy")
    haproxy.assert_absent()

    load_with(haproxy, step("deploy"))
    haproxy.web_load()
    assert haproxy.watched() == HANDSHAKES

    haproxy.install()  # over the library in use
    with haproxy.watching() as shows:
        shows(HANDSHAKES)
        reload(haproxy)
        haproxy.web_load()
        shows(2 * HANDSHAKES)
    assert haproxy.watched() == HANDSHAKES

    removal, restart = step("roll back").rsplit("&&", 1)
    haproxy.sh(removal)
    reload(haproxy)
    haproxy.web_load()
    assert haproxy.watched() == HANDSHAKES  # a reload is not enough

    load_with(haproxy, restart)
    haproxy.web_load()
    haproxy.assert_absent()
