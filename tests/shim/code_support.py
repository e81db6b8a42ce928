"""A built shim's machine code: to read, and to plant faults in without building it again."""

import functools
import re
import subprocess
from dataclasses import dataclass

NOP = b"\x90"


@dataclass(frozen=True)
class Instruction:
    offset: int
    code: bytes
    text: str


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@functools.cache
def listing(binary, only=""):
    """Each function's name, and objdump's lines for it."""
    what = f"--disassemble={only}" if only else "--disassemble"
    text = output_of("objdump", what, "--insn-width=15", binary)
    _, *parts = re.split(r"(?m)^\w+ <(.+)>:$", text)
    return list(zip(parts[::2], parts[1::2], strict=True))


def functions(binary, names, pattern=""):
    """Each function whose name matches, with those of its instructions that start so."""
    only = names if names.isidentifier() else ""
    found = [(name, body) for name, body in listing(binary, only) if re.fullmatch(names, name)]
    assert found, f"nothing in {binary} matches {names}"
    wanted = re.compile(pattern).match
    for name, body in found:
        rows = re.findall(r"\n *(\w+):\t([^\t\n]+)\t([^#\n]*[^#\s])", body)
        yield (
            name,
            [
                Instruction(int(at, 16), bytes.fromhex(code), text)
                for at, code, text in rows
                if wanted(text)
            ],
        )


def matching(binary, names, pattern):
    return [instruction for _, body in functions(binary, names, pattern) for instruction in body]


def without(shim, directory, names, pattern):
    """A copy of the shim in which those instructions of those functions do nothing."""
    image, unwanted = bytearray(shim.read_bytes()), matching(shim, names, pattern)
    assert unwanted, f"{names} no longer has the code that this test breaks"
    for instruction in unwanted:
        place = slice(instruction.offset, instruction.offset + len(instruction.code))
        assert image[place] == instruction.code
        image[place] = NOP * len(instruction.code)
    copy = directory / shim.name
    copy.write_bytes(image)
    return copy
