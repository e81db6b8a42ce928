"""The instructions that a program runs between two calls of getppid, as QEMU logs them."""

import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence

# With AVX2 and ADX but no AVX-512, so that libcrypto takes the code that the kernel avx2 replaces.
QEMU = ("qemu-x86_64", "-cpu", "max", "-d", "in_asm,exec,nochain,strace", "-D", "/dev/stdout")
INSTRUCTION = re.compile(r"0x([0-9a-f]+): +(?:[0-9a-f]{2}\b ?)+ *(.*)")

Block = list[str]


def parse(log: Iterable[str]) -> list[Block]:
    """The log lists a block's instructions once, and names the block each time that it runs."""
    known: dict[int, Block] = {}
    ran: list[Block] = []
    block: Block = []
    marks = 0
    for line in log:
        if line.startswith("Trace"):
            if marks == 1:
                ran.append(known[int(line.split("/")[1], 16)])
        elif line.startswith("IN:"):
            block = []
        elif match := INSTRUCTION.match(line):
            if not block:
                known[int(match[1], 16)] = block
            if match[2]:
                block.append(match[2].strip())
        elif "getppid()" in line:
            marks += 1
    if marks != 2:
        raise RuntimeError(f"the program called getppid {marks} times, where it should twice")
    return ran


def run(command: Sequence[str], environment: Mapping[str, str]) -> list[Block]:
    # memset would otherwise be logged byte by byte.
    environment = {"GLIBC_TUNABLES": "glibc.cpu.x86_rep_stosb_threshold=0x1000000", **environment}
    settings = [word for name, value in environment.items() for word in ("-E", f"{name}={value}")]
    with subprocess.Popen([*QEMU, *settings, *command], stdout=subprocess.PIPE, text=True) as qemu:
        assert qemu.stdout
        return parse(qemu.stdout)
