"""Compiles C to clang's LLVM IR, and reads that. A function is parsed when it is first called."""

import functools
import itertools
import re
import struct
import subprocess
from typing import NamedTuple

TOKEN = re.compile(r'c?"[^"]*"|[%@]?[-\w.$+]+|\S')
# Promises to the optimiser, and notes. Without them arithmetic wraps, as it does in the CPU.
HINTS = re.compile(
    r" (nuw|nsw|nusw|exact|inbounds|disjoint|nneg|samesign|noundef|nonnull|noalias|nocapture"
    r"|readonly|writeonly|readnone|returned|zeroext|signext|immarg|fastcc|tail|notail|volatile"
    r"|sideeffect)\b| (dereferenceable|dereferenceable_or_null|elementtype|range)\([^)]*\)"
    r"|,? align \d+|, ![\w.]+ !\d+| #\d+| +; preds.*"
)
DIALECT = "-std=c11", "-D_GNU_SOURCE", "-I."
CASTS = {"bitcast", "trunc", "zext", "sext", "ptrtoint", "inttoptr", "sitofp", "fptosi"}


class UnprovedError(Exception):
    """The code is wrong, or does something that the proof can't follow."""


class Type(NamedTuple):
    kind: str  # scalar, vector, array or struct
    bits: int  # of a scalar, or of a vector's lane
    size: int
    align: int
    members: tuple = ()  # (offset, type) of each field; of the first element only
    count: int = 1

    def member(self, index):
        if self.kind == "struct":
            return self.members[index]
        element = self.members[0][1]
        return index * element.size, element


def scalar(bits):
    size = 1 << max(0, (bits - 1).bit_length() - 3)
    return Type("scalar", bits, size, min(size, 8))


def record(fields, packed):
    members, size = [], 0
    align = 1 if packed else max((field.align for field in fields), default=1)
    for field in fields:
        size += 0 if packed else -size % field.align
        members.append((size, field))
        size += field.size
    return Type("struct", 0, size + -size % align, align, tuple(members), len(members))


class Instruction(NamedTuple):
    result: str | None
    name: str
    operands: list  # names of registers, or of the function's constants
    types: list  # of the operands
    type: Type | None = None  # of the result, or of what an address points to
    detail: object = None


class Function(NamedTuple):
    parameters: list
    constants: dict
    blocks: dict  # by label: (for each predecessor, its phis' results and values), instructions


class Reader:
    """One line. A value is an integer, None if undefined, or a list of its members."""

    def __init__(self, module, line, constants=None):
        self.module, self.constants = module, constants
        self.tokens = TOKEN.findall(line)[::-1]

    def take(self, *expected):
        if not expected or (self.tokens and self.tokens[-1] in expected):
            return self.tokens.pop()
        return None

    def until(self, closing, read):
        found = []
        while not self.take(closing):
            found.append(read())
            self.take(",")
        return found

    def type(self):
        token = self.take()
        if token == "{" or (token == "<" and self.take("{")):
            found = record(self.until("}", self.type), token == "<" and bool(self.take(">")))
        elif token in ("<", "["):
            count, _, element, _ = int(self.take()), self.take(), self.type(), self.take()
            size = count * element.size
            kind, align = ("vector", size) if token == "<" else ("array", element.align)
            found = Type(kind, element.bits, size, align, ((0, element),), count)
        elif token[0] == "%":
            found = None if self.tokens[-1:] == ["*"] else self.module.type(token)
        else:
            found = scalar(int(token[1:]) if token[0] == "i" else 32 if token == "float" else 64)
        while token := self.take("*", "("):
            if token == "(":
                self.until(")", lambda: self.take("...") or self.type())
            else:
                found = scalar(64)
        return found

    def constant(self, type_):
        token = self.take()
        if token[0] == "@":
            return self.module.address(token[1:])
        if token in ("undef", "poison", "zeroinitializer", "null"):
            return filled(type_, None if token in ("undef", "poison") else 0)
        if token in ("<", "[", "{"):
            packed = token == "<" and self.take("{")
            members = self.until(
                "}" if packed else {"<": ">", "[": "]", "{": "}"}[token], self.typed
            )
            self.take(">" if packed else "")
            return members
        if token.startswith('c"'):
            text = re.sub(r"\\(\w\w)", lambda found: chr(int(found[1], 16)), token[2:-1])
            return list(map(ord, text))
        if self.take("("):
            return self.expression(token, type_)
        if "." in token:
            return int.from_bytes(struct.pack("<d", float(token)), "little")
        named = {"true": 1, "false": 0}
        return (named[token] if token in named else int(token, 0)) % (1 << type_.bits)

    def typed(self):
        return self.constant(self.type())

    def expression(self, name, type_):
        if name == "getelementptr":
            pointee, _ = self.type(), self.take(",")
            base, *indices = self.until(")", self.typed)
            return base + offset(pointee, indices)
        value = self.typed()
        if self.take("to"):
            self.type()
        if name not in ("splat", "bitcast", "ptrtoint", "inttoptr") or not self.take(")"):
            raise UnprovedError(f"no model of the constant {name}")
        return [value] * type_.count if name == "splat" else value

    def operand(self, type_=None):
        type_ = type_ or self.type()
        if self.tokens[-1][0] == "%":
            return self.take(), type_
        self.constants[name := len(self.constants)] = self.constant(type_)
        return name, type_

    def instruction(self):
        result = self.take() if self.tokens[-1][0] == "%" and self.tokens[-2] == "=" else None
        self.take("=")
        name, type_, detail, operands = self.take(), None, None, []
        if name == "phi":
            type_, detail = self.type(), {}
            while self.take("["):
                (value, _), _, label, _ = self.operand(type_), self.take(), self.take(), self.take()
                detail[label] = value
                self.take(",")
        elif name == "call":
            type_ = self.type()
            if self.take("asm"):
                code, _, constraints = self.take(), self.take(), self.take()
                name, detail = "asm", (code[1:-1], constraints[1:-1])
            elif self.tokens[-1].startswith("@llvm."):
                name, detail = "intrinsic", self.take()[6:]
            else:
                operands.append(self.operand(scalar(64)))
            self.take("(")
            operands += self.until(")", self.operand)
        elif name in ("br", "switch"):
            detail = []
            while self.tokens:
                if self.take("label"):
                    detail.append(self.take())
                elif not self.take(",", "[", "]"):
                    operands.append(self.operand())
        elif name in CASTS:
            operands, _, type_ = [self.operand()], self.take("to"), self.type()
        elif self.tokens != ["void"]:
            if name in ("load", "alloca", "getelementptr"):
                type_, _ = self.type(), self.take(",")
            detail = self.take() if name in ("icmp", "fcmp") else None
            while self.tokens:
                typed = not operands or re.fullmatch(r"i\d+|ptr|double|float", self.tokens[-1])
                alike = name not in OWN_TYPES and not typed
                operands.append(self.operand(operands[0][1] if alike else None))
                self.take(",")
                if len(operands) == {"extractvalue": 1, "insertvalue": 2}.get(name):
                    detail = int(self.take())
        names, types = zip(*operands, strict=True) if operands else ((), ())
        return Instruction(result, name, list(names), list(types), type_, detail)


OWN_TYPES = {"store", "select", "getelementptr", "shufflevector", "insertelement", "extractelement"}


def filled(type_, value):
    if type_.kind == "scalar":
        return value
    return [filled(type_.member(i)[1], value) for i in range(type_.count)]


def offset(pointee, indices):
    total = indices[0] * pointee.size
    for index in indices[1:]:
        step, pointee = pointee.member(index)
        total += step
    return total


def clang(*arguments, source=None, folder=None):
    command = ["clang", "-O2", "-S", "-emit-llvm", "-o-", *arguments]
    return subprocess.check_output(command, input=source, cwd=folder, text=True)


@functools.cache
def optimised(text):
    return clang("-x", "ir", "-", source=text)


def kept_apart(text, names):
    """Stops these functions from being inlined or specialised, so that a proof can stop at them."""
    groups = dict(re.findall(r"(?m)^attributes (#\d+) = \{ (.*) \}", text))

    def head(found):
        attributes = re.sub(r"\b(alwaysinline|inlinehint|noinline) ", "", groups[found[2]])
        return f"define weak {found[1]} noinline {attributes}"

    return re.sub(rf"(?m)^define internal (.*@(?:{'|'.join(names)})\(.*\)) (#\d+)", head, text)


class Module:
    def __init__(self, program, folder, arguments, apart):
        plain = clang(*DIALECT, "-Xclang", "-disable-llvm-passes", *arguments, folder=folder)
        text = optimised(kept_apart(plain, apart))
        text = re.sub(
            r"\n    (?=i\d+ )|\n  (?=\])", " ", HINTS.sub("", text)
        )  # a switch on one line
        self.program = program
        self.layouts = dict(re.findall(r"(?m)^(%[\w.]+) = type (.*)", plain + text))
        found = re.findall(r"(?ms)^define ([^@]*)@([\w.]+)([^\n]*)\n(.*?)^}", text)
        self.bodies = {name: (head, body) for _, name, head, body in found}
        data = re.findall(r"(?m)^@([\w.]+) = ((?!external)[\w ]*?)\b(?:constant|global) (.*)", text)
        self.data = {name: value for name, _, value in data}
        self.addresses = {name: next(program.places) for name in (*self.bodies, *self.data)}
        self.type, self.function = functools.cache(self.type), functools.cache(self.function)

    def type(self, name):
        return Reader(self, self.layouts[name]).type()

    def address(self, name):
        return self.addresses.get(name) or self.program.address(name)

    def function(self, name):
        head, body = self.bodies[name]
        parameters, constants, blocks = re.findall(r"%\d+\b", head), {}, {}
        unnamed = f"{len(parameters)}:\n" if body[0] == " " else ""
        _, *parts = re.split(r"(?m)^([-\w.]+):\n", unnamed + body)
        for label, code in zip(parts[::2], parts[1::2], strict=True):
            lines = [line for line in code.splitlines() if line and "metadata" not in line]
            phis, steps = {}, []
            for step in (Reader(self, line, constants).instruction() for line in lines):
                for before, value in step.detail.items() if step.name == "phi" else ():
                    phis.setdefault(before, {})[step.result] = value
                steps += [step] * (step.name != "phi")
            blocks[f"%{label}"] = phis, steps
        return Function(parameters, constants, blocks)


class Program:
    """Several files, linked. What none of them defines has an address, and no more."""

    def __init__(self, folder, sources, *flags, apart=()):
        self.places, self.undefined = itertools.count(1 << 32, 1 << 16), {}
        self.modules = [Module(self, folder, (*flags, source), apart) for source in sources]
        self.symbols = {at: (m, name) for m in self.modules for name, at in m.addresses.items()}

    def address(self, name):
        for module in self.modules:
            if name in module.addresses:
                return module.addresses[name]
        if name not in self.undefined:
            self.undefined[name] = at = next(self.places)
            self.symbols[at] = None, name
        return self.undefined[name]

    def type(self, name):
        return next(module.type(name) for module in self.modules if name in module.layouts)

    @functools.cached_property
    def data(self):
        """The address, type and value of each variable."""
        found = []
        for module in self.modules:
            for name, text in module.data.items():
                reader = Reader(module, text)
                found.append(
                    (module.addresses[name], type_ := reader.type(), reader.constant(type_))
                )
        return found
