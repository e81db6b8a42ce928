"""openssl speed, nginx, sshd and Python under the shim."""

import contextlib
import grp
import json
import os
import pwd
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hook_support import accelerating_shim, each_kernel_of
from shim_support import WIDEST, clean_env, needs_program, run

NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
NGINX_CONFIGURATION = """
daemon off; {processes} pid nginx.pid; error_log stderr;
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
SSHD = shutil.which("sshd") or shutil.which("/usr/sbin/sshd")
SSHD_CONFIGURATION = """
ListenAddress 127.0.0.1:{port}
HostKey "{folder}/host"
AuthorizedKeysFile "{folder}/user.pub"
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
DisableForwarding yes
ForceCommand echo served
"""
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root's servers drop their privileges")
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


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def wait_until(condition, what):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(0.02)


@contextlib.contextmanager
def serving(command, folder, port, stop, shim, **variables):
    """Runs a server under the shim, with its standard error in the file "errors"."""

    def listens():
        assert server.poll() is None, (folder / "errors").read_text()
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    env = clean_env() | {"LD_PRELOAD": str(shim), **variables}
    with (
        (folder / "errors").open("a") as errors,
        subprocess.Popen(command, env=env, cwd=folder, stderr=errors) as server,
    ):
        try:
            wait_until(listens, "the server")
            yield
        finally:
            server.send_signal(stop)


def reports_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
@needs_program("curl")
@pytest.mark.parametrize(
    ("blinding", "processes"),
    [("on", "master_process off;"), pytest.param("off", "user {nobody};", marks=as_root)],
)
@each_kernel_of("modexp")
def test_nginx_serves_curl(tmp_path, certificate, rsa_key, blinding, processes, kernel):
    port, log = free_port(), tmp_path / "report"
    nobody = f"nobody {grp.getgrgid(pwd.getpwnam('nobody').pw_gid).gr_name}"
    (tmp_path / "nginx.conf").write_text(
        NGINX_CONFIGURATION.format(
            processes=processes.format(nobody=nobody),
            port=port,
            certificate=certificate,
            key=rsa_key(),
        )
    )
    command = [NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
    switches = {"SHIM_BLINDING": blinding, "SHIM_MODEXP": kernel.name, "SHIM_REPORT": str(log)}
    with serving(command, tmp_path, port, signal.SIGQUIT, kernel.shim, **switches):
        curl = ("curl", "-sS", "--noproxy", "*", "--cacert", certificate)
        for _ in range(3):
            assert run(*curl, f"https://127.0.0.1:{port}/").stdout == "served"
    worker, *master = reports_in(log)
    assert_switched(worker, blinding, 3)
    assert worker["modexp"]["calls"] == 3
    assert [each["blinding"]["private_ops"] for each in master] == [0] * ("user" in processes)


@pytest.mark.skipif(not SSHD, reason="openssh-server is not installed; .ci/run installs it")
@needs_program("ssh")
@as_root
@pytest.mark.parametrize("report", ["report", "stderr"])
def test_sshd_lets_a_user_in_with_the_report_on(tmp_path, rsa_key, report):
    Path("/run/sshd").mkdir(0o755, exist_ok=True)  # its empty chroot, which its service would make
    port, log = free_port(), tmp_path / "report"
    Path(shutil.copy(rsa_key(), tmp_path / "host")).chmod(0o600)
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "user", shim=None)
    (tmp_path / "sshd.conf").write_text(SSHD_CONFIGURATION.format(port=port, folder=tmp_path))
    command = [SSHD, "-D", "-e", "-f", tmp_path / "sshd.conf"]
    switches = {"SHIM_FAST": "on", "SHIM_REPORT": str(log) if report == "report" else report}
    options = ("BatchMode=yes", "StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null")
    ssh = ["ssh", "-F", "none", *(f"-o{each}" for each in options), "-oIdentityAgent=none"]
    with serving(command, tmp_path, port, signal.SIGTERM, accelerating_shim(), **switches):
        login = run(*ssh, "-i", tmp_path / "user", "-p", port, "127.0.0.1", "true", shim=None)
    assert login.stdout == "served\n"
    if report == "stderr":
        assert "reach internal" in (tmp_path / "errors").read_text()
    else:
        assert reports_in(log)[-1]["addsub"]["word_calls"] > 0


@pytest.mark.parametrize("blinding", ["on", "off"])
def test_python_loads_libcrypto_late(certificate, rsa_key, blinding):
    command = [sys.executable, "-c", PYTHON_HANDSHAKE, certificate, rsa_key()]
    result = run(*command, shim=accelerating_shim(), blinding=blinding, modexp="auto")
    assert result.stdout == "served\n"
    if not result.reports:
        pytest.skip("this Python has libcrypto linked into it")
    assert_switched(result.report, blinding, 1)
    assert result.report["modexp"]["calls"] == 1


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
    assert counted >= timed + how[1]
    assert counted == timed + how[1] or "+R3:" in result.stdout + result.stderr
