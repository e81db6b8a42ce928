"""Judges single-step traces: did a secret steer a branch, an address or a division?

c/trace.h says how to write the program. It reports, for each instruction, which registers differed
between runs on different secrets. Here each instruction is disassembled to see whether it may use
those. Comparing base and index separately is stricter than comparing their sum.

A leak is a different next instruction or stack pointer; a different base, index or mask of a memory
operand, prefetches included; a different operand of an integer division; or any gather or scatter.
"""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from code_support import functions, output_of
from shim_support import SHIM, run

GENERAL = [f"r{n}" for n in range(8, 16)] + ["rdi", "rsi", "rbp", "rbx", "rdx", "rax", "rcx", "rsp"]
WORDS = [*GENERAL, *(f"k{n}" for n in range(8)), *(f"ymm{n}" for n in range(16)), "rip"]
SLOT = 32  # an instruction, what follows it, and enough one-byte nops to get back in step
PREFIX = r"(?:(?:rep\w*|lock|notrack|bnd|data16|addr32|[c-gs]s|rex\S*|\{\w+\}) +)*"
PADDING = PREFIX + r"(nop|xchg +%ax,%ax|int3|ud2)"
NO_ACCESS = ("lea", "nop")


@dataclass(frozen=True)
class Leak:
    kind: str  # branch, address, mask, division, or gather (whose addresses are not followed)
    where: str
    instruction: str
    case: str


@dataclass
class Trace:
    leaks: list
    stepped: set  # (file name, offset)

    @property
    def kinds(self):
        return {leak.kind for leak in self.leaks}

    def missed(self, binary, pattern):
        """The instructions that never ran, in the functions whose names match; padding aside."""
        by_name = {}
        for name, body in functions(binary, pattern):
            missed = [
                f"{name} {i.offset:x}: {i.text}"
                for i in body
                if (binary.name, i.offset) not in self.stepped and not re.match(PADDING, i.text)
            ]
            # Static functions can share a name; the one that was entered is meant.
            if (binary.name, body[0].offset) in self.stepped or name not in by_name:
                by_name[name] = missed
        return [line for missed in by_name.values() for line in missed]


def instructions_in(listing):
    lines = re.findall(r"^ *([0-9a-f]+):\t([^#\n]*)", listing, re.MULTILINE)
    return {int(offset, 16): text.strip() for offset, text in lines}


def symbols_of(binary):
    rows = map(str.split, output_of("nm", "--defined-only", binary).splitlines())
    return {name: offset for offset, _, name in rows}


def offsets_in(shim, symbols):
    """The environment in which trace_symbol finds these."""
    offsets = symbols_of(shim) if symbols else {}
    return {f"TRACE_OFFSET_{name}": offsets[name] for name in symbols}


def disassemble(codes):
    with tempfile.NamedTemporaryFile() as file:
        file.write(b"".join(code.ljust(SLOT, b"\x90") for code in codes))
        file.flush()
        flags = ("--no-show-raw-insn", "-Dz", "-bbinary", "-mi386:x86-64")
        listing = instructions_in(output_of("objdump", *flags, file.name))
    return [listing[SLOT * i] for i in range(len(codes))]


def registers(text):
    """The registers named in the text, each by its name in WORDS."""
    found = set()
    for name in re.findall(r"%(\w+)", text):
        name = re.sub(r"^(r\d+)[dwb]$", r"\1", name)
        name = re.sub(r"^e?([a-d])[xlh]$", r"r\1x", name)
        name = re.sub(r"^e?([sd]i|[sb]p)l?$", r"r\1", name)
        found.add(name.replace("xmm", "ymm"))
    return found


def must_be_public(instruction):
    """For each kind of leak, the registers through which this instruction would have one."""
    name, operands = re.fullmatch(PREFIX + r"(\S*) *(.*)", instruction).groups()
    assert "(bad)" not in instruction, "objdump does not know an instruction: it is too old"
    memory = "" if name.startswith(NO_ACCESS) else " ".join(re.findall(r"\(.*?\)", operands))
    uses = {"branch": {"rip"}, "address": registers(memory) | {"rsp"}, "mask": set()}
    if memory and re.fullmatch(r"bt[crs]?[wlq]?", name):
        uses["address"] |= registers(operands)
    if name.startswith("xlat"):
        uses["address"].add("rax")
    if memory:
        uses["mask"] = registers(" ".join(re.findall(r"\{%k\d\}", operands)))
    if "maskmov" in name:
        middle = re.sub(r"\(.*?\)", "", operands).split(",")[-2]
        uses["mask"] = registers(middle)
        uses["address"] |= set() if memory else {"rdi"}
    if re.fullmatch(r"i?div[bwlq]?", name):
        uses["division"] = registers(operands) | {"rax", "rdx"}
    return uses


def trace(program, *arguments, shim=SHIM, symbols=(), env=(), **options):
    """Runs a program built with trace.c under `shim` (None for none); options are run()'s."""
    variables = offsets_in(shim, symbols)
    variables |= {"LD_BIND_NOW": "1", **dict(env)}  # else only the first run binds symbols
    done = run(program, *arguments, shim=shim, report=False, env=variables, **options)
    rows = [line.split("\t") for line in done.stdout.splitlines()]
    assert rows, "nothing was traced"
    result = Trace([], set())
    instructions = disassemble([bytes.fromhex(row[2]) for row in rows])
    for (path, offset, _, *notes), instruction in zip(rows, instructions, strict=True):
        result.stepped.add((Path(path).name, int(offset, 16)))
        where = f"{path}+0x{offset}"
        differed = {WORDS[int(word)]: case for word, case in (note.split("=", 1) for note in notes)}
        for kind, used in must_be_public(instruction).items():
            cases = [differed[name] for name in sorted(used & differed.keys())]
            result.leaks += [Leak(kind, where, instruction, case) for case in cases[:1]]
        if re.search("gather|scatter", instruction):
            result.leaks.append(Leak("gather", where, instruction, "any"))
    return result
