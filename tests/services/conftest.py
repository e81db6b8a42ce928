import subprocess
import tempfile
from pathlib import Path

import pytest
from service_support import Host


@pytest.fixture(scope="session")
def server_key():
    return subprocess.check_output(["openssl", "genrsa", "2048"], text=True)


@pytest.fixture
def host(server_key):
    """With the shim installed. It is not in tmp_path, which the services' users can't enter."""
    (root := Path(tempfile.mkdtemp(prefix="guide-"))).chmod(0o755)
    made = Host(root)
    try:
        made.install()
        made.certify(server_key)
        yield made
    finally:
        made.close()
