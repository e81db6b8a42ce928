"""Describes this machine, without its name or anything else that identifies its owner."""

import os
import platform
from pathlib import Path

from shimbench.model import Machine

RELEVANT_FEATURES = (
    *("sse4_2", "avx2", "bmi2", "adx", "avx512f", "avx512dq", "avx512bw", "avx512vl"),
    *("avx512ifma", "hypervisor"),
)


def describe() -> Machine:
    first_cpu = Path("/proc/cpuinfo").read_text(errors="replace").split("\n\n")[0]
    pairs = (line.partition(":") for line in first_cpu.splitlines())
    info = {name.strip(): " ".join(value.split()) for name, _, value in pairs}
    # Hypervisors give whole generations one name, so the numbers are part of it.
    numbers = f"family {info.get('cpu family', '?')}, model {info.get('model', '?')}"
    flags = info.get("flags", "").split()
    return Machine(
        cpu=f"{info.get('model name', platform.machine())} ({numbers})",
        cpus=len(os.sched_getaffinity(0)),
        features=[feature for feature in RELEVANT_FEATURES if feature in flags],
        os=f"{platform.system()} {platform.release()}",
    )
