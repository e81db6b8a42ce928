"""Commands for `compare`, to be run beside the files of the fixture `keys`."""

import shlex

SIGN = ["openssl", "dgst", "-sha256", "-sign", "key.pem", "-out", "signature", "key.pem"]


def s_server(port):
    """It has no handler for SIGTERM, and so writes no report."""
    return f"openssl s_server -accept 127.0.0.1:{port} -key key.pem -cert cert.pem -www".split()


def client(port, count):
    """Full handshakes, from a program that is not timed."""
    once = f"openssl s_client -connect 127.0.0.1:{port}"
    return shlex.join(["sh", "-c", " && ".join([once] * count)])
