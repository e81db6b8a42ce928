"""Runs clang's LLVM IR on symbolic limbs. Lengths and addresses are concrete.

clang turns the kernels' intrinsics into plain vector IR, so they need no model here. A value is a
list of Z3 bit-vectors, one for each lane or struct field. Anything unknown raises an error.
"""

import math
import operator
import re
import subprocess

import z3
from symbolic_asm import Block, UnsupportedError, bit, public

BINARY = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "xor")},
    "and": operator.and_,
    "or": operator.or_,
    "shl": operator.lshift,
    "lshr": z3.LShR,
    "ashr": operator.rshift,
}
COMPARE = {
    "eq": operator.eq,
    "ne": operator.ne,
    "slt": operator.lt,
    "sgt": operator.gt,
    "ult": z3.ULT,
    "ugt": z3.UGT,
    "ule": z3.ULE,
    "uge": z3.UGE,
}
# Promises to the optimiser. Without them arithmetic wraps, as it does in the CPU.
HINTS = (
    r"\b(nuw|nsw|nusw|exact|inbounds|disjoint|nneg|samesign|noundef|nonnull|tail|sideeffect) "
    r"|, align \d+|, ![\w.]+ !\d+| #\d+| *;.*"
)
TYPE = r"<[\d x]+i\d+>|\{[^}]*\}|i\d+|ptr"
ZEROS_AT, STACK_AT, STACK_SLOT = 1 << 40, 1 << 41, 1 << 20


class Memory:
    """Limbs by address. Touching one that was not provided is an error, as is writing an input."""

    def __init__(self):
        self.limbs, self.writable = {}, set()

    def provide(self, address, limbs, writable=False):
        placed = {address + 8 * i: limb for i, limb in enumerate(limbs)}
        self.limbs |= placed
        self.writable |= placed.keys() if writable else set()

    def load(self, address):
        if address not in self.limbs:
            raise IndexError(f"reads outside its operands, at {address:#x}")
        return self.limbs[address]

    def store(self, address, limb):
        if address not in self.writable or limb.size() != 64:
            raise IndexError(f"writes outside its result, at {address:#x}")
        self.limbs[address] = limb


def dimensions(type_):
    return [int(number) for number in re.findall(r"\d+", type_)] or [64]


def shape(type_):
    """(lanes, bits in each)"""
    *counts, width = dimensions(type_)
    return math.prod(counts), width


def plain_types(text):
    """Writes arrays, and structs of like vectors, as <8 x 2 x 4 x i64>, and pointers as ptr."""
    for name, fields in re.findall(r"(?m)^(%[\w.]+) = type \{ (<.*>) \}", text):
        first, *rest = split(fields)
        if all(field == first for field in rest):
            text = re.sub(rf"{re.escape(name)}\b", f"<{1 + len(rest)} x {first[1:]}", text)
    text = re.sub(r"\[(\d+ x )<?([\d x]*i\d+)>?\]", r"<\1\2>", text)
    return re.sub(rf"({TYPE})\*+", "ptr", text)


def split(text):
    """At the commas outside brackets."""
    parts, depth, start = [], 0, 0
    for at, character in enumerate(text):
        depth += (character in "<[({") - (character in ">])}")
        if character == "," and depth == 0:
            parts.append(text[start:at].strip())
            start = at + 1
    return [*parts, text[start:].strip()]


def folded(operation, x, y):
    """Keeps a loop's counter a constant instead of an ever longer sum."""
    result = operation(x, y)
    return z3.simplify(result) if z3.is_bv_value(x) and z3.is_bv_value(y) else result


def cast(name, lanes, count, width):
    if name == "bitcast":
        whole = z3.Concat(*reversed(lanes)) if len(lanes) > 1 else lanes[0]
        return [z3.Extract(width * (i + 1) - 1, width * i, whole) for i in range(count)]
    if name == "trunc":
        return [z3.Extract(width - 1, 0, x) for x in lanes]
    return [(z3.ZeroExt if name == "zext" else z3.SignExt)(width - x.size(), x) for x in lanes]


class Module:
    def __init__(self, source, *flags):
        command = ["clang", "-std=c11", "-O2", "-S", "-emit-llvm", "-o-", *flags, source]
        text = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        text = plain_types(re.sub(HINTS, "", text))
        text = re.sub(r"\n    (?=i\d+ )|\n  (?=\])", " ", text)  # a switch on one line
        found = re.findall(r"(?ms)^define [^@]*@(\w+)([^\n]*)\n(.*?)^}", text)
        self.functions = {name: (head, body) for name, head, body in found}
        zeros = re.search(r"@addsub_zeros = .* constant <(\d+) x i64> zeroinitializer", text)
        self.zeros = int(zeros[1]) if zeros else 0

    def call(self, name, memory, *arguments, cut=None):
        """The result of a function of 64-bit arguments, each an integer or a bit-vector.

        `cut` may swap each scalar that comes out of a right shift, as carries do, for an equal one.
        """
        memory.provide(ZEROS_AT, [z3.BitVecVal(0, 64)] * self.zeros)
        head, body = self.functions[name]
        names = re.findall(r"%\d+", head)
        values = {
            name: [z3.BitVecVal(x, 64) if isinstance(x, int) else x]
            for name, x in zip(names, arguments, strict=True)
        }
        _, *parts = re.split(r"(?m)^(\d+):\n", f"{len(names)}:\n{body}")
        blocks = {f"%{label}": code for label, code in zip(parts[::2], parts[1::2], strict=True)}
        return Frame(self, values, memory, cut).run(blocks)


class Frame:
    def __init__(self, module, values, memory, cut):
        self.module, self.memory, self.cut = module, memory, cut
        self.values = values | {"@addsub_zeros": [z3.BitVecVal(ZEROS_AT, 64)]}

    def value(self, typed):
        type_, text = re.fullmatch(rf"({TYPE}) (.*)", typed).groups()
        count, width = shape(type_)
        if text[0] in "%@":
            return self.values[text]
        if text.startswith("getelementptr"):
            return self.evaluate("getelementptr", text[text.index("(") + 1 : -1])
        if text.startswith("splat"):
            return self.value(text[text.index("(") + 1 : -1]) * count
        if text[0] == "<":
            return [self.value(lane)[0] for lane in split(text[1:-1])]
        if text in ("undef", "poison"):
            return [z3.FreshConst(z3.BitVecSort(width)) for _ in range(count)]
        named = {"zeroinitializer": 0, "null": 0, "false": 0, "true": 1}
        return [z3.BitVecVal(named[text] if text in named else int(text), width)] * count

    def number(self, typed):
        return public(self.value(typed)[0])

    def pairs(self, text):
        left, right = split(text)
        return zip(self.value(left), self.value(f"{re.match(TYPE, left)[0]} {right}"), strict=True)

    def assembly(self, code, constraints, arguments):
        constraints = [c for c in constraints.split(",") if c[0] != "~"]
        outputs = sum(c[0] == "=" for c in constraints)
        inputs = [self.value(argument) for argument in split(arguments)]
        if not code and constraints[outputs:] == [str(i) for i in range(outputs)]:
            return [lane for value in inputs for lane in value]  # only hides values from clang
        registers = {i: z3.FreshConst(z3.BitVecSort(64)) for i in range(outputs)}
        for i, (value,) in enumerate(inputs, start=outputs):
            registers[int(constraints[i]) if constraints[i].isdigit() else i] = value
        Block(registers, self.memory).run(code.replace("\\0A", "\n"))
        return [registers[i] for i in range(outputs)]

    def evaluate(self, name, text):
        if name == "call":
            if found := re.fullmatch(r'.* asm "(.*)", "(.*)"\((.*)\)', text):
                return self.assembly(*found.groups())
            callee, arguments = re.fullmatch(r".*?@([\w.]+)\((.*)\)", text).groups()
            if callee.startswith("llvm.lifetime"):
                return []
            if callee not in self.module.functions:
                raise UnsupportedError(f"no model of {callee}")
            arguments = [self.value(argument)[0] for argument in split(arguments)]
            return [self.module.call(callee, self.memory, *arguments, cut=self.cut)]
        parts = split(text)
        if name in BINARY:
            lanes = [folded(BINARY[name], x, y) for x, y in self.pairs(text)]
            return [self.cut(*lanes)] if self.cut and name == "lshr" and len(lanes) == 1 else lanes
        if name == "icmp":
            test, operands = text.split(" ", 1)
            return [bit(COMPARE[test](x, y)) for x, y in self.pairs(operands)]
        if name in ("bitcast", "trunc", "zext", "sext"):
            source, type_ = text.split(" to ")
            return cast(name, self.value(source), *shape(type_))
        if name == "select":
            tests, xs, ys = map(self.value, parts)
            tests = tests * (len(xs) // len(tests))
            return [z3.If(test == 1, x, y) for test, x, y in zip(tests, xs, ys, strict=True)]
        if name == "insertelement":
            lanes = list(self.value(parts[0]))
            (lanes[self.number(parts[2])],) = self.value(parts[1])
            return lanes
        if name == "shufflevector":
            first, second, order = map(self.value, parts)
            return [(first + second)[public(index)] for index in order]
        if name == "extractvalue":
            return [self.values[parts[0].split()[-1]][int(parts[1])]]
        if name == "freeze":
            return self.value(text)
        if name == "getelementptr":
            strides = [math.prod(dimensions(parts[0])[i:]) // 8 for i in range(len(parts) - 2)]
            steps = zip(strides, map(self.number, parts[2:]), strict=True)
            return [z3.BitVecVal(self.number(parts[1]) + sum(s * i for s, i in steps), 64)]
        if name == "alloca":
            at = STACK_AT + STACK_SLOT * len(self.memory.limbs)
            self.memory.provide(at, self.value(f"{parts[0]} undef"), writable=True)
            return [z3.BitVecVal(at, 64)]
        if name == "load" and shape(parts[0])[1] == 64:
            at = self.number(parts[1])
            return [self.memory.load(at + 8 * i) for i in range(shape(parts[0])[0])]
        if name == "store":
            for i, limb in enumerate(self.value(parts[0])):
                self.memory.store(self.number(parts[1]) + 8 * i, limb)
            return []
        raise UnsupportedError(f"no model of: {name} {text}")

    def successor(self, name, text):
        labels = re.findall(r"label (%\d+)", text)
        if name == "br":
            return labels[0 if len(labels) == 1 or self.number(split(text)[0]) else 1]
        if name != "switch":
            raise UnsupportedError(f"reached: {name} {text}")
        cases = re.findall(r"(i\d+ -?\d+), label (%\d+)", text)
        targets = {self.number(case): label for case, label in cases}
        return targets.get(self.number(split(text)[0]), labels[0])

    def run(self, blocks):
        came_from, label = None, next(iter(blocks))
        while True:
            *body, last = re.findall(r"(?m)^  (?:(%\d+) = )?(\w+) ?(.*)", blocks[label])
            self.values |= {  # a block's phis take effect together
                result: self.value(f"{re.match(TYPE, text)[0]} {incoming}")
                for result, name, text in body
                if name == "phi"
                for incoming in re.findall(rf"\[ ((?:(?!\[ ).)*), {came_from} \]", text)
            }
            for result, name, text in body:
                if name != "phi":
                    self.values[result] = self.evaluate(name, text)
            if last[1] == "ret":
                return self.value(last[2])[0]
            came_from, label = label, self.successor(*last[1:])
