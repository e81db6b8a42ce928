"""The few x86-64 instructions in the kernels' inline assembly.

Of the flags there are only CF and ZF. Reading one that was never set, or was set by arithmetic
on 32 bits, is an error.
"""

import functools
import re

from interpreter.ir import UnprovedError


@functools.cache
def parsed(code, constraints):
    """The lines, the number of outputs, each input's operand, and what else names an operand."""
    code = re.sub(r"\\(\w\w)", lambda found: chr(int(found[1], 16)), code)
    code = re.sub(r"(?s)\.rept (\d+)\n(.*?)\.endr", lambda found: found[2] * int(found[1]), code)
    lines = [line.strip().partition(" ") for line in re.split(r"\n|(?<=\d:)\t", code)]
    lines = [(name, re.split(r", (?![^(]*\))", rest)) for name, _, rest in lines if name]
    constraints = [c for c in constraints.split(",") if c and c[0] != "~"]
    outputs = sum(c[0] == "=" for c in constraints)
    inputs = [f"${c if c.isdigit() else i}" for i, c in enumerate(constraints)][outputs:]
    in_memory = {f"${i}" for i, c in enumerate(constraints) if "*m" in c}
    aliases = {
        f"%r{found[1]}": f"${i}"
        for i, c in enumerate(constraints)
        if (found := re.search(r"\{(\w\w)\}", c))
    }
    return lines, outputs, inputs, in_memory, aliases


def run(machine, step, arguments):
    lines, outputs, inputs, in_memory, aliases = parsed(*step.detail)
    registers = dict(zip(inputs, arguments, strict=True))
    for name in in_memory:
        lanes = step.type if step.type.kind == "vector" else step.type.member(0)[1]
        registers[name] = machine.memory.load(registers[name], lanes)
    Block(machine, registers, aliases).run(lines)
    results = [machine.words.hidden(registers.get(f"${i}")) for i in range(outputs)]
    return results[0] if outputs == 1 else results


class Block:
    """One asm statement. `registers` maps operands to values, and is updated in place."""

    def __init__(self, machine, registers, aliases):
        self.machine, self.words = machine, machine.words
        self.registers, self.aliases = registers, aliases
        self.symbols, self.flags = {}, {}

    def constant(self, text):
        terms = [term.strip() for term in text.split("+")]
        return sum(self.symbols[t] if t in self.symbols else int(t or "0") for t in terms)

    def address(self, operand):
        pattern = r"(.*)\((\$\d+)(?:, (\$\d+), (\d))?\)"
        offset, base, index, scale = re.fullmatch(pattern, operand).groups()
        scaled = self.machine.public(self.read(index)) * int(scale) if index else 0
        return (self.machine.public(self.read(base)) + scaled + self.constant(offset)) % (1 << 64)

    def read(self, operand):
        if operand.startswith("$$"):
            return int(operand[2:]) % (1 << 64)
        if operand == "%rsp":
            return 0
        if operand.endswith(")"):
            return self.machine.memory.load_bytes(self.address(operand), 8)
        if operand.endswith(":k}"):
            return self.narrowed(self.registers.get(f"${operand[2:-3]}"))
        return self.registers.get(self.aliases.get(operand, operand))

    def narrowed(self, value):
        return self.words.concat([(self.words.extract(value, 0, 32), 32), (0, 32)])

    def write(self, operand, value):
        if operand.endswith(")"):
            self.machine.memory.store_bytes(self.address(operand), 8, value)
        elif operand.endswith(":k}"):
            self.registers[f"${operand[2:-3]}"] = self.narrowed(value)
        else:
            self.registers[self.aliases.get(operand, operand)] = value

    def run(self, lines):
        at = 0
        while at < len(lines):
            name, operands = lines[at]
            at += 1
            if name == "jnz":
                if self.machine.public(self.flags["result"]):
                    at = lines.index((operands[0].removesuffix("b") + ":", [""]))
            elif name[0] == "v":
                self.vector(name, *operands)
            elif not name.endswith(":"):
                self.scalar(name, operands[0], operands[-1])

    def scalar(self, name, source, target):
        if name == ".set":
            self.symbols[source] = self.constant(target)
        elif name == "clc":
            self.flags["carry"] = 0
        elif name == "mov":
            self.write(target, self.read(source))
        elif name == "mul":
            low, high = self.words.full_product(self.read("%rax"), self.read(source))
            self.write("%rax", low)
            self.write("%rdx", high)
            self.flags.clear()
        elif name == "lea":
            self.write(target, self.address(source))
        else:
            self.flags["result"] = self.arithmetic(name, source, target)
            if name != "cmp":
                self.write(target, self.flags["result"])
            if target.endswith(":k}") and name != "xor":
                self.flags.clear()

    def arithmetic(self, name, source, target):
        if name == "xor" and source == target:
            self.flags["carry"] = 0
            return 0
        x, y = self.read(target), self.read(source)
        if name in ("inc", "dec"):
            return self.machine.binary("add" if name == "inc" else "sub", x, 1, 64)
        if name not in ("add", "adc", "sub", "sbb", "cmp", "neg"):
            raise UnprovedError(f"no model of the instruction {name}")
        subtract = name[0] != "a"
        x, y = (0, y) if name == "neg" else (0, 0) if subtract and source == target else (x, y)
        carry = self.flags["carry"] if name in ("adc", "sbb") else 0
        result, self.flags["carry"] = self.words.full_adder(subtract, x, y, carry)
        return result

    def vector(self, name, *operands):
        nearest = operands[0] == "{rn-sae}"
        *sources, target = operands[nearest:]
        target, _, mask = target.removesuffix("}").partition("{")
        *sources, old = map(self.registers.get, (*sources, target))
        if name in ("vpmadd52luq", "vpmadd52huq"):
            new = list(
                map(self.words.add_high if name[-3] == "h" else self.words.add_low, old, *sources)
            )
        elif name in ("vfmadd231pd", "vfmadd213pd"):
            order = (*sources, old) if "231" in name else (sources[1], old, sources[0])
            new = [self.words.fma(*lanes, nearest=nearest) for lanes in zip(*order, strict=True)]
        elif name == "vsubpd" and not nearest:
            new = list(map(self.words.fsub, sources[1], sources[0]))
        elif name == "vmovapd":
            (new,) = sources
        else:
            raise UnprovedError(f"no model of the instruction {name}")
        if mask:
            chosen = self.machine.public(self.registers[mask])
            new = [(new if chosen >> lane & 1 else old)[lane] for lane in range(len(new))]
        self.registers[target] = new
