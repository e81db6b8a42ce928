"""openssl speed, nginx and Python under the shim."""

import contextlib
import json
import re
import shutil
import socket
import subprocess
import sys
import time

import pytest
from shim_support import SHIM, WIDEST, clean_env, needs_program, run

NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
NGINX_CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate {certificate}; ssl_certificate_key {key};
        location / {{ return 200 served; }}
    }}
}}
"""
PYTHON_HANDSHAKE = """
import sys, threading
threading.Thread(target=threading.Event().wait, daemon=True).start()
import ssl
server, client = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
server.load_cert_chain(*sys.argv[1:])
client.load_verify_locations(sys.argv[1])
up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
ends = client.wrap_bio(down, up, server_hostname="127.0.0.1"), server.wrap_bio(up, down, True)
for end in ends * 3:
    try:
        end.do_handshake()
    except ssl.SSLWantReadError:
        pass
ends[0].write(b"served")
print(ends[1].read().decode())
"""


@pytest.fixture(scope="module")
def certificate(rsa_key, tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "certificate.pem"
    names = ("-subj", "/CN=loopback", "-addext", "subjectAltName=IP:127.0.0.1")
    run("openssl", "req", "-x509", "-key", rsa_key(), "-out", path, *names, shim=None)
    return path


def assert_switched(report, blinding, operations):
    assert report["blinding"]["private_ops"] == operations
    assert report["blinding"]["blinded_ops"] == (operations if blinding == "on" else 0)
    assert report["addsub"]["word_calls"] > 0


def wait_for_listener(port, server):
    deadline = time.monotonic() + 30
    while server.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.02)
    pytest.fail("nginx did not start")


@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
@needs_program("curl")
@pytest.mark.parametrize("blinding", ["on", "off"])
def test_nginx_serves_curl(tmp_path, certificate, rsa_key, blinding):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    configuration = NGINX_CONFIGURATION.format(port=port, certificate=certificate, key=rsa_key())
    (tmp_path / "nginx.conf").write_text(configuration)
    log = tmp_path / "report"
    env = {"LD_PRELOAD": str(SHIM), "SHIM_BLINDING": blinding, "SHIM_REPORT": str(log)}
    command = [NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command, env=clean_env() | env, cwd=tmp_path) as server:
        try:
            wait_for_listener(port, server)
            curl = ("curl", "-sS", "--noproxy", "*", "--cacert", certificate)
            for _ in range(3):
                assert run(*curl, f"https://127.0.0.1:{port}/").stdout == "served"
        finally:
            server.terminate()
    assert_switched(json.loads(log.read_text()), blinding, 3)


@pytest.mark.parametrize("blinding", ["on", "off"])
def test_python_loads_libcrypto_late(certificate, rsa_key, blinding):
    result = run(sys.executable, "-c", PYTHON_HANDSHAKE, certificate, rsa_key(), blinding=blinding)
    assert result.stdout == "served\n"
    if not result.reports:
        pytest.skip("this Python has libcrypto linked into it")
    assert_switched(result.report, blinding, 1)


@pytest.mark.parametrize("how", [("-multi", 2), ("-async_jobs", 4)])
def test_speed_counts_add_up(how):
    result = run(
        "openssl", "speed", "-mr", "-seconds", 1, *how, "rsa512", blinding="on", addsub=WIDEST
    )
    timed = sum(map(int, re.findall(r"^\+R1:(\d+)", result.stdout + result.stderr, re.M)))
    counted = sum(report["blinding"]["private_ops"] for report in result.reports)
    assert len(result.reports) == (3 if "-multi" in how else 1)
    assert counted == sum(report["blinding"]["blinded_ops"] for report in result.reports)
    # Each process or job makes one trial signature before the clock starts. From 3.2 on, later
    # phases add more.
    assert counted >= timed + how[1] > how[1]
    assert counted == timed + how[1] or "+R3:" in result.stdout + result.stderr
