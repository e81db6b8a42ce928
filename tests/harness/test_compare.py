"""`shimbench compare`, on real commands and on servers of our own, on loopback."""

import json
import shlex
import shutil
import subprocess
import sys
import time

import psutil
import pytest
from compare_support import SIGN, client, s_server
from harness_support import Printed, script, shimbench

from shimbench import catalogue
from shimbench.commands import compare as command
from shimbench.data import store
from shimbench.data.model import Key
from shimbench.measure import hyperfine
from shimbench.measure.own_command import OwnCommand
from shimbench.system import assets, family, nginx, openssl


def test_the_command_keeps_its_world_and_the_run_keeps_none_of_it(tmp_path, keys):
    awkward = ["$(touch pwned); *", "it's", "", "--out", "--", "é"]
    body = (
        f'printf "%s\\n" "$TOKEN" "$PWD" "${{SHIM_BLINDING-unset}}" "$@" >>seen; {shlex.join(SIGN)}'
    )
    shutil.copytree(keys, tmp_path, dirs_exist_ok=True)
    script(tmp_path / "signer", body)
    libraries = tmp_path / "s3cret-libraries"
    libraries.mkdir()
    shutil.copy(openssl.locate().libcrypto, libraries / "libcrypto.so.3")
    env = {
        "TOKEN": "s3cret",
        "LD_LIBRARY_PATH": str(libraries),
        "OPENSSL_ia32cap": ":~0x53c7e70000000000",
    }
    flags = ["--rounds", 2, "--out", "out", "--show-command", "--", "./signer", *awkward]
    result = shimbench("compare", *flags, cwd=tmp_path, SHIM_BLINDING="off", **env)

    assert result.returncode == 0, result.stderr
    assert len(result.stdout.splitlines()) <= 24  # a screen, with any warnings
    assert "1 RSA private-key operation." in Printed(result.stdout)
    assert "inverse (" in Printed(result.stdout.partition("Unused")[0])
    expected, seen = ["s3cret", str(tmp_path), "unset", *awkward], (tmp_path / "seen").read_text()
    assert set(seen.split("\n".join(expected) + "\n")) == {""}
    assert not (tmp_path / "pwned").exists()
    for file in (tmp_path / "out").iterdir():
        assert b"s3cret" not in file.read_bytes()
        assert b"53c7e7" not in file.read_bytes()
    assert (tmp_path / "out/compare.png").exists()
    assert store.load(tmp_path / "out").command[-len(awkward) :] == awkward


def test_the_line_to_paste_works_and_comes_only_with_a_gain(tmp_path, compare):
    assert compare("--inverse", "--", *SIGN)[0] == 0
    report = catalogue.load(tmp_path / "out")
    shim = tmp_path / "my shim" / "libshim.so"
    shim.parent.mkdir()
    shutil.copy(assets.shim_library(), shim)

    def advice(ms, noise=0):
        for config, level in (("stock", 10), ("shim", ms)):
            spread = noise * (config == "shim")
            rounds = {index: [level + spread * (-1) ** index] for index in range(10)}
            report.run.samples[Key(config, "command", "wall_time")] = rounds
        return command._advice(report, shim, SIGN, None)

    assert "none to keep" in advice(11)
    assert "none to keep" in advice(10, noise=0.1)
    assert "could hide here. For an answer, raise --time-limit" in advice(9.5, noise=1.5)
    line = advice(5).splitlines()[-1]
    pasted = subprocess.run(f"SHIM_REPORT=counts {line}", shell=True)
    counts = json.loads((tmp_path / "counts").read_text())
    assert (pasted.returncode, counts["inverse"]["calls"] > 0) == (0, True)


@pytest.mark.parametrize(
    ("args", "status", "cause"),
    [
        (["--", "true"], 1, "no libcrypto"),
        (["--", "no-such-program"], 2, "no such executable"),
        (["--", "openssl version | cat"], 2, "No shell is involved"),
        (["--", "openssl", "rsa", "-in", "absent.pem"], 1, "absent.pem"),
        (["--", "sh", "-c", "openssl version; kill -SEGV $$"], 1, "Segmentation fault"),
        (["--", "openssl", "dgst", "caf\udce9"], 2, "not UTF-8"),
        (["--", "mkdir", "once"], 1, "--prepare can undo"),
        (["--timeout", "0.3", "--", "sh", "-c", "setsid sleep 60 & sleep 60"], 1, "hung"),
        (["--ready", "true", "--", "true"], 2, "give its --load"),
        (["--load", "true", "--ready", "no-such-program", "--", "true"], 2, "no such executable"),
        (["--load", "true", "--", "false"], 1, "ended before it listened"),
        (["--timeout", "0.3", "--load", "true", "--", "sleep", "60"], 1, "listened on no socket"),
    ],
)
def test_what_cannot_be_compared_gets_its_cause(tmp_path, compare, args, status, cause):
    code, printed = compare(*args)
    assert (code, cause in printed) == (status, True), printed
    assert not (tmp_path / "out").exists()


def test_a_shim_that_is_preloaded_already_is_no_stock(compare, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", str(assets.shim_library()))
    status, printed = compare("--", *SIGN)
    assert (status, "stock loaded the shim too" in printed) == (1, True), printed


def test_prepare_runs_before_every_run(compare):
    assert (
        compare("--prepare", "rm -rf once", "--", "sh", "-c", "mkdir once && openssl version")[0]
        == 0
    )


@pytest.mark.skipif(not shutil.which("haproxy"), reason="haproxy is not installed")
def test_haproxys_workers_are_counted_though_they_die_by_a_signal(tmp_path, compare, port):
    pems = [(tmp_path / name).read_text() for name in ("cert.pem", "key.pem")]
    (tmp_path / "both.pem").write_text("".join(pems))
    (tmp_path / "haproxy.cfg").write_text(
        f"global\n maxconn 10\nfrontend site\n mode http\n timeout client 60s\n"
        f" bind 127.0.0.1:{port} ssl crt both.pem\n http-request return status 200\n"
    )
    server = ["haproxy", "-Ws", "-f", "haproxy.cfg"]
    status, printed = compare("--rounds", 1, "--load", client(port, 3), "--", *server)
    assert (status, "made 3 RSA private-key operations" in printed) == (0, True), printed
    assert "server's CPU time" in printed
    assert "The kernels could touch" in printed


def test_the_workers_of_an_nginx_that_detaches_are_counted(tmp_path, compare, port):
    temporary = "".join(
        f"{k}_temp_path tmp;" for k in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    site = f"listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;"
    (tmp_path / "nginx.conf").write_text(
        "worker_processes 2; pid nginx.pid; error_log stderr; events {}"
        f"http {{ access_log off; {temporary} server {{ {site} }} }}"
    )
    status, printed = compare(
        "--rounds", 1, "--load", client(port, 2), "--", *nginx.command(tmp_path)
    )
    assert (status, "2 RSA private-key operations" in printed) == (0, True), printed


def test_the_load_waits_until_the_server_is_ready(tmp_path, compare, port):
    script(tmp_path / "ready", "if [ -e asked ]; then touch is-ready; else touch asked; false; fi")
    script(tmp_path / "load", f"rm asked is-ready && {client(port, 1)}")
    status, printed = compare(
        "--rounds", 1, "--ready", "./ready", "--load", "./load", "--", *s_server(port)
    )
    assert status == 0, printed


def test_a_server_that_never_gets_ready_is_not_loaded(tmp_path, compare, monkeypatch):
    monkeypatch.setattr(family.Family, "listening", lambda *_, **__: True)
    flags = ["--timeout", 0.3, "--ready", "false", "--load", "touch loaded"]
    status, printed = compare(*flags, "--", "sleep", 60)
    assert (status, "was not ready within 0.3 s" in printed) == (1, True), printed
    assert not (tmp_path / "loaded").exists()


def test_a_servers_counts_are_those_of_its_load(compare, port):
    flags = ["--rounds", 1, "--ready", client(port, 1), "--load", client(port, 2)]
    status, printed = compare(*flags, "--", *s_server(port))
    assert (status, "made 2 RSA private-key operations" in printed) == (0, True), printed


def test_programs_that_a_server_starts_are_counted_after_their_end(tmp_path, compare, port):
    (tmp_path / "inetd.py").write_text(
        "import hashlib, socket, subprocess\n"
        f"server = socket.create_server(('127.0.0.1', {port}))\n"
        f"while True:\n  with server.accept()[0]: subprocess.run({SIGN})"
    )
    load = shlex.join(["bash", "-c", f"cat </dev/tcp/127.0.0.1/{port}"])
    status, printed = compare("--rounds", 1, "--load", load, "--", sys.executable, "-S", "inetd.py")
    assert (status, "made 1 RSA private-key operation" in printed) == (0, True), printed


def test_a_load_that_misses_the_server_is_refused(compare, port):
    status, printed = compare("--load", "true", "--", *s_server(port))
    assert (status, "used no CPU time" in printed) == (1, True), printed


def test_cpu_time_covers_detached_and_finished_processes():
    burn = shlex.join([sys.executable, "-Sc", "import time\nwhile time.process_time() < 0.1: pass"])
    with family.adopted() as started:
        start = time.monotonic()
        subprocess.run(["sh", "-c", f"setsid sh -c {shlex.quote(f'{burn}; exec sleep 60')} &"])
        while started.members()[0].name() != "sleep" and time.monotonic() < start + 60:
            time.sleep(0.05)
        (detached,) = started.members()
        assert 0.08 <= started.cpu_seconds() < time.monotonic() - start + 0.05
    assert not psutil.pid_exists(detached.pid)


def test_a_command_is_gated_against_its_earlier_version(tmp_path, compare, monkeypatch):
    def timed(self, *_):
        seconds = 0.02 if self.words == ["./new"] else 0.01
        return hyperfine.Timings([seconds], seconds)

    monkeypatch.setattr(OwnCommand, "timed", timed)
    script(tmp_path / "new", "openssl version")
    flags = ["--baseline-command", "openssl version", "--rounds", 5, "--seconds", 0.001]
    status, printed = compare(*flags, "--", "./new", name="check")
    assert (status, "Baseline: `openssl`." in printed) == (1, True), printed
    assert catalogue.load(tmp_path / "out").summary.headline.startswith("Fail: command, ")


def test_a_failed_check_stores_none_of_the_commands_output(tmp_path, compare, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cret")
    status, printed = compare("--", "sh", "-c", "echo $TOKEN >&2; exit 7", name="check")
    assert (status, "s3cret" in printed, "status 7" in printed) == (1, True, True)
    assert not [f for f in (tmp_path / "out").iterdir() if "s3cret" in f.read_text()]
