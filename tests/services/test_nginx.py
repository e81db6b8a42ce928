"""The guide's lines, on Debian's nginx with its own unit and init script."""

from pathlib import Path

import pytest
from service_support import HANDSHAKES, UNITS, needs, needs_to_read_memory, step, wait_until

UNIT, INIT_SCRIPT = UNITS / "nginx.service", Path("/etc/init.d/nginx")
CONFIGURATION = """
pid /run/nginx.pid;
error_log /var/log/nginx.log;
worker_processes 2;
include /etc/nginx/modules-enabled/*.conf;
events {}
http {
    access_log off;
    client_body_temp_path /var/t; proxy_temp_path /var/t; fastcgi_temp_path /var/t;
    uwsgi_temp_path /var/t; scgi_temp_path /var/t;
    server {
        listen 127.0.0.1:8443 ssl;
        ssl_certificate /etc/tls/certificate.pem; ssl_certificate_key /etc/tls/key.pem;
        return 204;
    }
}
"""
pytestmark = needs("nginx", "/usr/sbin/nginx", UNIT, INIT_SCRIPT)


@pytest.fixture
def nginx(host):
    host.write("etc/nginx/nginx.conf", CONFIGURATION)
    (host.root / "etc/nginx/modules-enabled").mkdir()
    host.write("etc/init.d/nginx", INIT_SCRIPT.read_text())
    private = "/usr/sbin/nginx -e /var/log/nginx.log -c /etc/nginx/nginx.conf "
    host.add_unit("nginx", UNIT.read_text().replace("/usr/sbin/nginx ", private), "nginx.pid")
    apply(host, "systemctl start nginx")
    return host


def apply(nginx, lines):
    nginx.sh(lines)
    wait_until(lambda: len(nginx.processes()) == 3, "the master and its workers")


def reload(nginx):
    with nginx.replacing(nginx.processes()[1:]):
        nginx.sh("systemctl reload nginx")


def upgrade(nginx):
    """As the package's postinst does."""
    with nginx.replacing(nginx.processes()):
        nginx.sh("sh /etc/init.d/nginx upgrade")


def test_it_is_measured(host):
    host.write("test.conf", CONFIGURATION)
    load, line, _ = step("measure a web server").splitlines()
    assert host.measured(f"{load}\n{line}") == HANDSHAKES


@needs_to_read_memory
def test_it_is_deployed_watched_and_rolled_back(nginx):
    apply(nginx, step("nginx's env lines") + step("deploy"))
    nginx.web_load()
    assert nginx.watched() == HANDSHAKES

    nginx.install()  # over the library in use
    reload(nginx)
    nginx.web_load()
    assert nginx.watched() == 2 * HANDSHAKES

    upgrade(nginx)
    nginx.web_load()
    assert nginx.watched() == HANDSHAKES

    apply(nginx, step("roll back"))
    nginx.web_load()
    nginx.assert_absent()


@needs_to_read_memory
def test_without_the_env_lines_an_upgrade_drops_the_shim(nginx):
    apply(nginx, step("deploy"))
    nginx.web_load()
    assert nginx.watched() == HANDSHAKES
    upgrade(nginx)
    assert "env LD_PRELOAD;" in " ".join(nginx.assert_absent().split())
