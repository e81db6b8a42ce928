"""The few x86-64 instructions in the kernels' inline assembly, over Z3 bit-vectors.

Of the flags there are only CF and ZF. Reading one that was never set is an error.
"""

import re

from z3 import BitVecVal, Extract, If, ZeroExt, is_bv_value, simplify


class UnsupportedError(Exception):
    """The code does something that the proof can't follow, so nothing is proved."""


def public(value):
    """The integer value of an address or a condition, which must not depend on the inputs."""
    value = value if is_bv_value(value) else simplify(value)
    if not is_bv_value(value):
        raise UnsupportedError("a branch or an address depends on the operands")
    return value.as_long()


def bit(condition):
    return If(condition, BitVecVal(1, 1), BitVecVal(0, 1))


def full_adder(subtract, x, y, carry):
    """(x + y + carry, carry out) or (x - y - carry, borrow out), by arithmetic one bit wider."""
    width = x.size()
    x, y, carry = ZeroExt(1, x), ZeroExt(1, y), ZeroExt(width, carry)
    wide = x - y - carry if subtract else x + y + carry
    return Extract(width - 1, 0, wide), Extract(width, width, wide)


class Block:
    """One asm statement. `registers` maps operand numbers to values, and is updated in place."""

    def __init__(self, registers, memory):
        self.registers, self.memory = registers, memory
        self.symbols, self.flags = {}, {}

    def constant(self, text):
        terms = [term.strip() for term in text.split("+")]
        return sum(self.symbols[t] if t in self.symbols else int(t or "0") for t in terms)

    def address(self, operand):
        offset, base = re.fullmatch(r"(.*)\((\$\d+)\)", operand).groups()
        return public(self.read(base)) + self.constant(offset)

    def read(self, operand):
        if operand.startswith("$$"):
            return BitVecVal(int(operand[2:]), 64)
        if operand.endswith(")"):
            return self.memory.load(self.address(operand))
        value = self.registers[int(re.search(r"\d+", operand)[0])]
        return Extract(31, 0, value) if operand.endswith(":k}") else value

    def write(self, operand, value):
        if operand.endswith(")"):
            self.memory.store(self.address(operand), value)
            return
        if operand.endswith(":k}"):
            value = ZeroExt(32, Extract(31, 0, value))
        self.registers[int(re.search(r"\d+", operand)[0])] = value

    def execute(self, name, operands):
        source, target = operands[0], operands[-1]
        if name == ".set":
            self.symbols[source] = self.constant(target)
        elif name == "mov":
            self.write(target, self.read(source))
        elif name == "lea":
            self.write(target, BitVecVal(self.address(source), 64))
        else:
            result = self.arithmetic(name, source, target)
            self.flags["zero"] = bit(result == 0)
            self.write(target, result)

    def arithmetic(self, name, source, target):
        if name == "xor" and source == target:
            self.flags["carry"] = BitVecVal(0, 1)
            return BitVecVal(0, 64)
        if name == "dec":
            return simplify(self.read(target) - 1)
        if name == "neg":
            self.flags["carry"] = bit(self.read(target) != 0)
            return -self.read(target)
        if name in ("add", "sub", "adc", "sbb"):
            carry = self.flags["carry"] if name in ("adc", "sbb") else BitVecVal(0, 1)
            result, self.flags["carry"] = full_adder(
                name[0] == "s", self.read(target), self.read(source), carry
            )
            return result
        raise UnsupportedError(f"no model of the instruction {name}")

    def run(self, text):
        text = re.sub(r"(?s)\.rept (\d+)\n(.*?)\.endr", lambda m: m[2] * int(m[1]), text)
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        at = 0
        while at < len(lines):
            name, _, operands = lines[at].partition(" ")
            at += 1
            if name == "jnz":
                if not public(self.flags["zero"]):
                    at = lines.index(operands.removesuffix("b") + ":")
            elif not name.endswith(":"):
                self.execute(name, operands.split(", "))
