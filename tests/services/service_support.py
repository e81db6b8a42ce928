"""Runs the guide, "Running a server" in docs/shim.md, with a private /etc, /run, /var and port."""

import contextlib
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs" / "shim.md").read_text()
(GUIDE,) = re.findall(r"(?ms)^## Running a server\n(.*?)^## ", PAGE)
BLOCKS = re.findall(r"(?ms)^```\w+\n(.*?)^```", GUIDE)
# Each block of the guide, by words that it alone has.
STEPS = {
    "install": "sudo make install",
    "measure a web server": "load=",
    "measure PostgreSQL": "pgbench",
    "nginx's env lines": "modules-enabled",
    "deploy": "[Service]",
    "deploy in PostgreSQL": "unit=postgresql",
    "container": "FROM",
    "watch": "MainPID",
    "sshd's report": "SHIM_REPORT",
    "roll back": "sudo rm",
    "roll back PostgreSQL": "sudo sed",
}
UNITS = Path("/lib/systemd/system")
PRIVATE = re.compile(r"(?<![\w./])/(?=(?:etc|run|var|usr/local)/)")
HANDSHAKES = 5
"""In place of the guide's 200."""
AS_ROOT = os.geteuid() == 0


def step(name):
    (block,) = (block for block in BLOCKS if STEPS[name] in block)
    return block


def inline(start):
    """The code in one of the guide's sentences."""
    (code,) = re.findall(f"`({re.escape(start)}[^`]*)`", GUIDE)
    return code


def needs(package, *files):
    missing = not all(Path(file).exists() for file in files)
    return pytest.mark.skipif(missing, reason=f"Debian's {package} is not installed")


def _can_read_others():
    """`status` is no ancestor of the service, whose workers may be another user's."""
    if AS_ROOT:
        effective = re.search(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())[1]
        return bool(int(effective, 16) >> 19 & 1)  # CAP_SYS_PTRACE
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    return not yama.exists() or yama.read_text().strip() == "0"


needs_to_read_memory = pytest.mark.skipif(
    not _can_read_others(), reason="reading a service's memory needs CAP_SYS_PTRACE here"
)


def wait_until(condition, what):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(0.02)
    return result


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Host:
    """`changes` maps words of the guide and of Debian's files to those that suit this host."""

    def __init__(self, root):
        self.root, self.unit, self._started = root, "", set()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.library = root / "usr/local/lib/libshim.so"
        self.changes = {"8443": str(self.port), "200": str(HANDSHAKES)}
        self.env = {
            "PATH": f"{root}/bin:{os.environ['PATH']}:/usr/sbin:/sbin",
            "PYTHONPATH": str(ROOT / "scripts"),
            "PREFIX": f"{root}/usr/local",
            "LDCONFIG": "false",
        } | {name: os.environ[name] for name in ("HOME", "SHIMBENCH_PROBES") if name in os.environ}
        for folder in ("bin", "run", "var/log", "etc/systemd/system"):
            (root / folder).mkdir(parents=True)
        python = shlex.quote(sys.executable)
        systemctl = shlex.quote(str(Path(__file__).with_name("systemctl.py")))
        self._command("sudo", 'exec "$@"')
        self._command("systemctl", f'exec {python} -S {systemctl} {root} "$@"')
        brief = 'shift; set -- compare --rounds 1 --out out "$@"'
        self._command(
            "shimbench", f'[ "$1" != compare ] || {{ {brief}; }}; exec {python} -m shimbench "$@"'
        )

    def _command(self, name, body):
        (self.root / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.root / "bin" / name).chmod(0o755)

    def localised(self, text):
        words = "|".join(rf"(?<!\w){re.escape(word)}(?!\w)" for word in self.changes)
        return PRIVATE.sub(f"{self.root}/", re.sub(words, lambda m: self.changes[m[0]], text))

    def write(self, path, text):
        (file := self.root / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(self.localised(text))
        return file

    def sh(self, lines, status=0, cwd=None):
        """Returns what they printed."""
        command = ["sh", "-ec", self.localised(lines)]
        env = self.env | {"unit": self.unit}
        done = subprocess.run(
            command, cwd=cwd or self.root, env=env, capture_output=True, text=True, timeout=300
        )
        if self.unit:
            self._started.update(self.processes())
        assert done.returncode == status, f"{lines}\n{done.stdout}{done.stderr}{self._journal()}"
        return done.stdout

    def _journal(self):
        return "".join(file.read_text() for file in self.root.glob("journal"))

    def sh_until_logged(self, lines, message):
        before = self._journal().count(message)
        self.sh(lines)
        wait_until(lambda: self._journal().count(message) > before, repr(message))

    def install(self):
        self.sh(step("install").splitlines()[-1], cwd=ROOT)

    def certify(self, key):
        """Leaves key.pem and certificate.pem in /etc/tls/."""
        self.write("etc/tls/key.pem", key).chmod(0o600)
        self.sh("openssl req -x509 -subj /CN=a -key /etc/tls/key.pem -out /etc/tls/certificate.pem")

    def add_unit(self, name, text, pid_file=None):
        self.write(f"etc/systemd/system/{name}.service", text)
        self.sh("systemctl daemon-reload")
        self.unit, self._pid_file = name, self.root / "run" / (pid_file or f"{name}.main")

    def processes(self):
        """The main one, then its descendants."""
        try:
            main = psutil.Process(int(self._pid_file.read_text()))
            return [each for each in (main, *main.children(True)) if not has_ended(each)]
        except (FileNotFoundError, ValueError, psutil.NoSuchProcess):
            return []

    @contextlib.contextmanager
    def replacing(self, old):
        """Waits until the block has had the `old` processes ended."""
        assert old
        yield
        wait_until(lambda: all(map(has_ended, old)), "the old processes to end")

    def web_load(self):
        self.sh(step("measure a web server").splitlines()[0] + "\nset -f; $load")

    def watched(self):
        """The RSA operations that the guide's line shows in a service where the shim works."""
        status = json.loads(self.sh(f"{step('watch').rstrip()} --json"))
        assert status["at_work"]
        if status["processes"][0]["modexp"]["kernel"] != "off":
            assert status["served"] >= status["private_ops"]
        return status["private_ops"]

    @contextlib.contextmanager
    def watching(self):
        """The same line with --watch. Gives a function that waits for a total."""
        line = f"exec {step('watch').rstrip()} --json --watch --interval 0.05"
        env = self.env | {"unit": self.unit}
        with subprocess.Popen(["sh", "-c", line], env=env, stdout=subprocess.PIPE) as status:

            def shows(total):
                def reached():
                    return json.loads(status.stdout.readline())["private_ops"] == total

                wait_until(reached, f"a total of {total}")

            try:
                yield shows
            finally:
                status.kill()

    def assert_absent(self):
        """Returns what `status` said."""
        assert "libshim" not in Path(f"/proc/{self.processes()[0].pid}/maps").read_text()
        said = self.sh(step("watch"), status=1)
        assert "The shim is not at work" in said
        return said

    def measured(self, lines):
        """The RSA operations that `compare` proved under the shim."""
        self.sh(lines)
        run = json.loads((self.root / "out" / "run.json").read_text())
        assert run["finished"]
        assert len(run["samples"]) >= 3  # stock, stock again and the shim
        (report,) = (proof["report"] for proof in run["proofs"] if proof["report"])
        return report["blinding"]["private_ops"]

    def close(self):
        if self.unit:
            self._started.update(self.processes())
        for process in list(self._started):  # or a master replaces a worker that is killed first
            with contextlib.suppress(psutil.NoSuchProcess):
                process.suspend()
                self._started.update(process.children(recursive=True))
        for process in self._started:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        wait_until(lambda: all(map(has_ended, self._started)), "the service to end")
        shutil.rmtree(self.root)
