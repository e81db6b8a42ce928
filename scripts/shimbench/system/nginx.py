"""A real nginx on loopback, and a client that makes full TLS handshakes with it."""

import contextlib
import os
import shutil
import socket
import ssl
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from shimbench.errors import InputError
from shimbench.system import children

HOST = "127.0.0.1"
TIMEOUT = 30
# One process, so that its CPU time is the server's. Nothing is written outside its directory.
# The group is fixed, because a costlier key exchange would drown the signature.
CONFIGURATION = """\
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path tmp;
    proxy_temp_path tmp;
    fastcgi_temp_path tmp;
    uwsgi_temp_path tmp;
    scgi_temp_path tmp;
    server {{
        listen {host}:{port} ssl;
        ssl_protocols TLSv1.3;
        ssl_ecdh_curve X25519;
        ssl_session_cache off;
        ssl_session_tickets off;
        ssl_certificate "{certificate}";
        ssl_certificate_key "{key}";
        return 204;
    }}
}}
"""


def require() -> str:
    if program := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin"):
        return program
    raise InputError("nginx is missing: install it, as with `sudo apt-get install nginx-light`")


def command(directory: Path | str) -> list[str]:
    return [require(), "-p", str(directory), "-c", "nginx.conf", "-e", "stderr"]


@dataclass(frozen=True)
class Server:
    child: children.Logged
    port: int
    client: ssl.SSLContext

    @property
    def process(self) -> children.Process:
        return self.child.process

    def cpu_seconds(self) -> float:
        try:
            return children.cpu_seconds(self.process.pid)
        except OSError:
            raise self.child.failure("has no CPU clock") from None

    def handshakes(self, count: int) -> None:
        """One connection at a time, each with one request, read until the server closes it."""
        try:
            for _ in range(count):
                with socket.create_connection((HOST, self.port), TIMEOUT) as plain:
                    plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    with self.client.wrap_socket(plain) as tls, tls.makefile("rb") as replies:
                        tls.sendall(b"GET / HTTP/1.0\r\n\r\n")
                        reply = replies.read()
                if not reply.startswith(b"HTTP/1.1 204"):
                    raise self.child.failure(f"answered {reply[:40]!r}")
        except OSError as error:
            raise self.child.failure(f"failed a handshake: {error}") from None

    def finish(self) -> None:
        """Lets nginx exit normally, which is when the shim writes its report."""
        self.process.terminate()
        if status := self.child.wait(TIMEOUT, f"did not stop within {TIMEOUT} s"):
            raise self.child.failure(f"stopped with status {status}")


@contextlib.contextmanager
def serving(key: Path, certificate: Path, env: Mapping[str, str], cpu: int) -> Iterator[Server]:
    """Ends with the block. Its files go beside the key."""
    client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    client.check_hostname = False  # only this one certificate is trusted
    client.load_verify_locations(certificate)
    with tempfile.TemporaryDirectory(dir=key.parent) as directory:
        with socket.create_server((HOST, 0)) as free:
            port = free.getsockname()[1]
        text = CONFIGURATION.format(host=HOST, port=port, certificate=certificate, key=key)
        Path(directory, "nginx.conf").write_bytes(os.fsencode(text))
        with children.logged("nginx", command(directory), env, cpu) as child:
            # nginx writes that file once the port is its own, so we never connect to another's.
            deadline = time.monotonic() + TIMEOUT
            while not Path(directory, "nginx.pid").exists():
                if child.process.poll() is not None or time.monotonic() > deadline:
                    raise child.failure("did not start")
                time.sleep(0.005)
            yield Server(child, port, client)
