"""The guide's lines, on a private cluster under Debian's own unit and pg_ctlcluster."""

import getpass
import re
from pathlib import Path

import pytest
from service_support import AS_ROOT, HANDSHAKES, UNITS, inline, needs, needs_to_read_memory, step

UNIT = UNITS / "postgresql@.service"
SERVERS = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
OWNER = "postgres" if AS_ROOT else getpass.getuser()
CONFIGURATION = """
listen_addresses = '127.0.0.1'
port = 8443
unix_socket_directories = '/run/postgresql'
external_pid_file = '/run/postgresql/15-main.pid'
ssl = on
ssl_cert_file = '/etc/tls/certificate.pem'
ssl_key_file = '/etc/tls/key.pem'
fsync = off
autovacuum = off
shared_buffers = 1MB
shared_memory_type = mmap
dynamic_shared_memory_type = mmap
"""
pytestmark = needs("postgresql", UNIT, *SERVERS[-1:] or ["/usr/lib/postgresql/15/bin/postgres"])


@pytest.fixture
def cluster(host):
    """Its data is in test-data. It is not called main, so that no line can reach the machine's."""
    version = SERVERS[-1].parts[-3]
    host.changes |= {"15/main": f"{version}/guide", "15-main": f"{version}-guide", "15": version}
    host.sh(f"""
        mkdir -m 700 test-data /run/postgresql /var/log/postgresql
        chown {OWNER}: test-data /run/postgresql /var/log/postgresql /etc/tls/key.pem
        {inline("setpriv") * AS_ROOT} /usr/lib/postgresql/15/bin/initdb -D test-data \\
            --no-sync --no-locale --auth trust --username postgres
    """)
    host.write("test-data/postgresql.conf", CONFIGURATION)
    return host


@pytest.fixture
def postgresql(cluster):
    folder = cluster.localised("etc/postgresql/15/main")
    files = "data_directory = '/var/data'\nhba_file = '/var/data/pg_hba.conf'\n"
    cluster.write(f"{folder}/postgresql.conf", CONFIGURATION + files)
    cluster.write(f"{folder}/environment", "OTHER = kept\n")
    cluster.sh(f"""
        mv test-data /var/data
        install -o {OWNER} /dev/null /var/log/postgresql/log
        ln -s /var/log/postgresql/log {folder}/log
        touch {folder}/pg_ident.conf
        chown -R {OWNER}: {folder}
    """)
    instance = cluster.localised("15-main")
    unit = UNIT.read_text().replace("%i", instance)
    unit += "[Service]\nEnvironment=PG_CLUSTER_CONF_ROOT=/etc/postgresql\n"
    cluster.add_unit(f"postgresql@{instance}", unit, f"postgresql/{instance}.pid")
    return cluster


def load(postgresql):
    """Returns the handshakes, of which pgbench makes one more to begin with."""
    lines = step("measure PostgreSQL")
    pgbench = re.search(r'--load "(.*?)"', lines)[1].replace("'", '"')
    postgresql.sh(lines[: lines.index("shimbench")] + pgbench)
    return HANDSHAKES + 1


def test_it_is_measured(cluster):
    lines = step("measure PostgreSQL").replace(" -- ", f" -- {inline('setpriv') * AS_ROOT} ")

    # Where the server's memory can't be read, pg_isready's handshakes count too.
    assert cluster.measured(lines) >= HANDSHAKES + 1


@needs_to_read_memory
def test_it_is_deployed_watched_and_rolled_back(postgresql):
    # The drop-in that serves the others does nothing here.
    postgresql.sh(step("deploy").replace("restart", "start"))
    load(postgresql)
    postgresql.assert_absent()

    postgresql.sh(step("deploy in PostgreSQL"))
    handshakes = load(postgresql)
    assert postgresql.watched() == handshakes

    postgresql.install()  # over the library in use
    postgresql.sh("systemctl reload $unit")
    load(postgresql)
    assert postgresql.watched() == 2 * handshakes

    postgresql.sh("systemctl stop $unit; systemctl start $unit")  # the package's prerm and postinst
    load(postgresql)
    assert postgresql.watched() == handshakes

    postgresql.sh(step("roll back PostgreSQL"))
    load(postgresql)
    postgresql.assert_absent()
    assert postgresql.sh("cat /etc/postgresql/15/main/environment") == "OTHER = kept\n"
    postgresql.sh("systemctl stop $unit")
