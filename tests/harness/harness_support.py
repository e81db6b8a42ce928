"""Made-up runs with known effects, and ways to start the real program."""

import math
import os
import random
import struct
import subprocess
import sys
from pathlib import Path

from shimbench.data import config_names
from shimbench.data.model import Build, ConfigRecord, Machine, Run, Sample
from shimbench.measure import schedules
from shimbench.system import openssl

ROOT = Path(__file__).resolve().parents[2]
SHIMBENCH = [sys.executable, "-m", "shimbench"]
LABELS = {
    config_names.STOCK: "stock",
    config_names.STOCK_AGAIN: "stock again",
    config_names.DEFAULTS: "shim defaults",
    config_names.ON: "blinding on, add/sub off",
    config_names.ON_SIMD: "blinding on, add/sub avx512",
    config_names.OFF: "blinding off, add/sub off",
    config_names.OFF_SIMD: "blinding off, add/sub avx512",
}
SWITCHES = {
    config_names.ON: {"SHIM_BLINDING": "on", "SHIM_ADDSUB": "off"},
    config_names.ON_SIMD: {"SHIM_BLINDING": "on", "SHIM_ADDSUB": "avx512"},
    config_names.OFF: {"SHIM_BLINDING": "off", "SHIM_ADDSUB": "off"},
    config_names.OFF_SIMD: {"SHIM_BLINDING": "off", "SHIM_ADDSUB": "avx512"},
}


def simulated_run(signing=None, *, verifying=None, rounds=12, noise=0.01, seed=0, bits=(2048,)):
    """A `speed` run on a host that flips between two states, twice as fast in one of them.

    `signing` and `verifying` give configurations their true speed against stock.
    """
    build = Build("/usr/bin/openssl", "OpenSSL 3.0.0", [])
    run = Run(
        study="speed",
        command=["shimbench", "run"],
        started="2000-01-01T00:00:00Z",
        seed=seed,
        commit=None,
        machine=Machine("Simulated CPU", 1, [], "Linux"),
        openssl=build,
        environment={},
        settings={
            "bits": list(bits),
            "operations": ["sign", "verify"],
            "seconds": 1,
            "schedule": "interleaved",
            "side_size_every": 1,
            "proved_bits": [],
        },
        configs={
            name: ConfigRecord(label, build, None, {**SWITCHES.get(name, {})}, [])
            for name, label in LABELS.items()
        },
        metrics=dict(schedules.METRICS),
        planned_rounds=rounds,
        finished=True,
    )
    rng = random.Random(seed)
    for _ in range(rounds):
        host = rng.choice([600, 1200])
        run.add_round(
            Sample(
                name,
                schedules.case_name(size, operation),
                schedules.RATE,
                [host * (truth or {}).get(name, 1) * math.exp(rng.gauss(0, noise))],
            )
            for size in bits
            for operation, truth in (("sign", signing), ("verify", verifying))
            for name in LABELS
        )
    return run


def environment(**extra):
    return {**os.environ, "PYTHONPATH": str(ROOT / "scripts"), **extra}


def shimbench(*args, cwd=None, **env):
    """Runs the real program in a process of its own."""
    return subprocess.run(
        [*SHIMBENCH, *map(str, args)],
        cwd=cwd,
        env=environment(**env),
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def compile_c(output, source, *flags):
    output.parent.mkdir(parents=True, exist_ok=True)
    command = ["cc", "-xc", "-", "-o", output, *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return output


def lto_stand_in(folder):
    """A search path for a libcrypto that says -flto, and in whose BN_uadd no word loop is found."""
    library = Path(openssl.locate().libcrypto)
    symbols = subprocess.check_output(["nm", "-DS", library], text=True).splitlines()
    address, size = (int(n, 16) for n in next(s for s in symbols if " BN_uadd" in s).split()[:2])
    image = library.read_bytes().replace(b" -DNDEBUG", b" -flto=16")
    sized, unsized = (struct.pack("<QQ", address, length) for length in (size, 0))
    (folder / "libcrypto.so.3").write_bytes(image.replace(sized, unsized))
    return str(folder)


def unwrapped(printed):
    """On one line, for finding a sentence wherever the terminal folded it."""
    return " ".join(printed.split())


class Printed(str):
    """In which `in` finds a sentence wherever the terminal folded it."""

    def __contains__(self, text):
        return unwrapped(text) in unwrapped(self)
