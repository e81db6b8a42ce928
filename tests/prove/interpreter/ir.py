"""Reads the types, constants and instructions of LLVM IR."""

import re
import struct
from typing import NamedTuple

TOKEN = re.compile(r'c?"[^"]*"|[%@]?[-\w.$+]+|\S')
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
