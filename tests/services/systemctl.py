"""Usage: systemctl.py ROOT ARGUMENT...

Does what systemd would with the units under ROOT, by running their own Exec lines. As in systemd,
a drop-in counts only after `daemon-reload`, and a service gets no variable of its caller's.
"""

import json
import os
import select
import shlex
import signal
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from string import Template

ROOT = Path(sys.argv[1])
UNITS, LOADED = ROOT / "etc/systemd/system", ROOT / "run/units.json"
STOP_SECONDS = 60


def daemon_reload():
    loaded = {}
    for unit in UNITS.glob("*.service"):
        settings = loaded[unit.stem] = defaultdict(list)
        for file in [unit, *sorted(UNITS.glob(f"{unit.name}.d/*.conf"))]:
            section = None
            for line in file.read_text().splitlines():
                section = line if line.startswith("[") else section
                if section == "[Service]" and "=" in line and not line.startswith("#"):
                    name, value = line.split("=", 1)
                    settings[name].append(value)
    LOADED.write_text(json.dumps(loaded))


class Unit:
    def __init__(self, name):
        self.settings = defaultdict(list, json.loads(LOADED.read_text())[name])
        self.pid_file = Path(*self.settings["PIDFile"] or [ROOT / "run" / f"{name}.main"])
        words = [word for line in self.settings["Environment"] for word in shlex.split(line)]
        self.env = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"} | dict(w.split("=", 1) for w in words)

    def main_pid(self):
        return self.pid_file.read_text().strip() if self.pid_file.exists() else ""

    def spawn(self, line):
        values = defaultdict(str, self.env, MAINPID=self.main_pid())
        command = shlex.split(Template(line.removeprefix("-")).substitute(values))
        with (ROOT / "journal").open("a") as journal:
            streams = {"stdin": subprocess.DEVNULL, "stdout": journal, "stderr": journal}
            return subprocess.Popen(command, env=self.env, cwd="/", process_group=0, **streams)

    def run(self, setting):
        for line in self.settings[setting]:
            if self.spawn(line).wait() and not line.startswith("-"):
                sys.exit(f"{line} failed")

    def start(self):
        self.run("ExecStartPre")
        if self.settings["Type"] == ["forking"]:
            self.run("ExecStart")
        else:
            self.pid_file.write_text(str(self.spawn(*self.settings["ExecStart"]).pid))

    def reload(self):
        self.run("ExecReload")

    def stop(self):
        process = os.pidfd_open(int(self.main_pid()))
        if self.settings["ExecStop"]:
            self.run("ExecStop")
        else:
            signal.pidfd_send_signal(process, signal.SIGTERM)
        if not select.select([process], [], [], STOP_SECONDS)[0]:
            sys.exit("the service did not stop")
        self.pid_file.unlink(missing_ok=True)

    def restart(self):
        self.stop()
        self.start()


match sys.argv[2:]:
    case ["daemon-reload"]:
        daemon_reload()
    case ["show", "-P", "MainPID", name]:
        print(Unit(name).main_pid())
    case ["start" | "reload" | "stop" | "restart" as action, name]:
        getattr(Unit(name), action)()
    case other:
        sys.exit(f"no such use of systemctl is known: {other}")
