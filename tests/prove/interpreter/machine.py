"""Runs LLVM IR on symbolic data. Lengths, addresses and branches are concrete.

Integers are computed here, and all else by `words`, which gives symbolic values their meaning. A
vector is a list. Anything unknown raises an error.
"""

import operator

from interpreter import assembly, intrinsics
from interpreter.ir import UnprovedError, offset
from interpreter.memory import Memory


def signed(x, bits):
    return x - (x >> (bits - 1) << bits)


PLAIN = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "xor")},
    "and": operator.and_,
    "or": operator.or_,
    "udiv": operator.floordiv,
    "urem": operator.mod,
}
SIZED = {
    "shl": lambda x, y, bits: x << y if y < bits else None,
    "lshr": lambda x, y, bits: x >> y if y < bits else None,
    "ashr": lambda x, y, bits: signed(x, bits) >> y if y < bits else None,
    "sdiv": lambda x, y, bits: truncated(signed(x, bits), signed(y, bits)),
    "srem": lambda x, y, bits: x - y * truncated(signed(x, bits), signed(y, bits)),
}
REAL = ("fadd", "fsub", "fmul", "fneg")


def truncated(x, y):
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


def each(type_, function, *values):
    return list(map(function, *values)) if type_.kind == "vector" else function(*values)


class Machine:
    def __init__(self, program, words):
        self.program, self.words, self.memory = program, words, Memory(words)
        self.hooks = {}
        """By name, what runs in place of a function. It may call `run`."""
        for at, type_, value in program.data:
            self.memory.provide([0] * -(-type_.size // 8), at=at)
            self.memory.store(at, type_, value)
        self.memory.writable.clear()

    def call(self, function, *arguments):
        """By name or by address."""
        at = self.program.address(function) if isinstance(function, str) else function
        return self.hooks.get(self.program.symbols[at][1], self.run)(at, *arguments)

    def run(self, at, *arguments):
        module, name = self.program.symbols[at]
        if not module:
            raise UnprovedError(f"no model of {name}")
        parameters, constants, blocks = module.function(name)
        values = constants | dict(zip(parameters, arguments, strict=True))
        came_from, label = None, next(iter(blocks))
        while True:
            phis, steps = blocks[label]
            if phis:
                values |= {phi: values[source] for phi, source in phis[came_from].items()}
            for step in steps:
                outcome = values[step.result] = STEPS.get(step.name, Machine.unknown)(
                    self, step, *[values[operand] for operand in step.operands]
                )
            if step.name == "ret":
                return outcome
            came_from, label = label, outcome

    def public(self, value):
        """An address or a condition, which must not depend on the inputs."""
        if type(value) is not int and (value := self.words.constant(value)) is None:
            raise UnprovedError("a branch or an address depends on the operands")
        return value

    def binary(self, name, x, y, bits):
        if type(x) is not int or type(y) is not int:
            return self.words.binary(name, x, y, bits)
        result = PLAIN[name](x, y) if name in PLAIN else SIZED[name](x, y, bits)
        return result and result & (1 << bits) - 1

    def compare(self, test, x, y, bits):
        if type(x) is not int or type(y) is not int:
            return self.words.compare(test, x, y, bits)
        if test[0] == "s":
            x, y = signed(x, bits), signed(y, bits)
        return int(getattr(operator, test[-2:])(x, y))

    def select(self, test, x, y, bits):
        return (x if test else y) if type(test) is int else self.words.select(test, x, y, bits)

    def unknown(self, step, *_):
        raise UnprovedError(f"no model of {step.name}")

    def do_binary(self, step, x, y):
        name, bits = step.name, step.types[0].bits
        if type(x) is list:
            return [self.binary(name, a, b, bits) for a, b in zip(x, y, strict=True)]
        return self.binary(name, x, y, bits)

    def do_real(self, step, *values):
        return each(step.types[0], getattr(self.words, step.name), *values)

    def do_icmp(self, step, x, y):
        type_ = step.types[0]
        return each(type_, lambda a, b: self.compare(step.detail, a, b, type_.bits), x, y)

    def do_select(self, step, test, x, y):
        type_ = step.types[1]
        if type_.kind == "vector" and step.types[0].kind == "scalar":
            test = [test] * type_.count
        return each(type_, lambda *lanes: self.select(*lanes, type_.bits), test, x, y)

    def do_trunc(self, step, x):
        return each(step.type, lambda x: self.words.extract(x, 0, step.type.bits), x)

    def do_zext(self, step, x):
        old, new = step.types[0].bits, step.type.bits
        return each(step.type, lambda x: self.words.concat([(x, old), (0, new - old)]), x)

    def do_sext(self, step, x):
        old, new = step.types[0].bits, step.type.bits

        def extended(x):
            return signed(x, old) % (1 << new) if type(x) is int else self.words.sext(x, old, new)

        return each(step.type, extended, x)

    def do_sitofp(self, step, x):
        return each(step.type, lambda x: self.words.sitofp(x, step.types[0].bits), x)

    def do_fptosi(self, step, x):
        return each(step.type, lambda x: self.words.fptosi(x, step.type.bits), x)

    def do_bitcast(self, step, x):
        old, new = step.types[0].bits, step.type.bits
        lanes = x if step.types[0].kind == "vector" else [x]
        if old > new:
            lanes = [self.words.extract(x, at, new) for x in lanes for at in range(0, old, new)]
        elif old < new:
            groups = (lanes[at : at + new // old] for at in range(0, len(lanes), new // old))
            lanes = [self.words.concat([(x, old) for x in group]) for group in groups]
        return lanes if step.type.kind == "vector" else lanes[0]

    def do_ptrtoint(self, step, x):
        return self.words.extract(x, 0, step.type.bits)

    def do_freeze(self, _, x):
        return x

    do_inttoptr = do_freeze

    def do_insertelement(self, _, lanes, x, index):
        return [*lanes[: self.public(index)], x, *lanes[index + 1 :]]

    def do_extractelement(self, _, lanes, index):
        return lanes[self.public(index)]

    def do_shufflevector(self, _, first, second, order):
        both = first + second
        return [None if index is None else both[index] for index in order]

    def do_extractvalue(self, step, members):
        return members[step.detail]

    def do_insertvalue(self, step, members, x):
        return self.do_insertelement(step, members, x, step.detail)

    def do_getelementptr(self, step, base, *indices):
        indices = [
            signed(self.public(i), t.bits) for i, t in zip(indices, step.types[1:], strict=True)
        ]
        return (self.public(base) + offset(step.type, indices)) % (1 << 64)

    def do_alloca(self, step, count=1):
        return self.memory.provide([None] * -(-step.type.size * self.public(count) // 8))

    def do_load(self, step, at):
        return self.memory.load(self.public(at), step.type)

    def do_store(self, step, value, at):
        self.memory.store(self.public(at), step.types[0], value)

    def do_call(self, _, function, *arguments):
        return self.call(self.public(function), *arguments)

    def do_intrinsic(self, step, *arguments):
        return intrinsics.model_of(step.detail)(self, step, *arguments)

    def do_asm(self, step, *arguments):
        return assembly.run(self, step, arguments)

    def do_br(self, step, test=1):
        return step.detail[0 if self.public(test) else 1]

    def do_switch(self, step, value, *cases):
        value = self.public(value)
        return step.detail[cases.index(value) + 1 if value in cases else 0]

    def do_ret(self, _, value=None):
        return value


STEPS = {
    **{name[3:]: step for name, step in vars(Machine).items() if name.startswith("do_")},
    **dict.fromkeys((*PLAIN, *SIZED), Machine.do_binary),
    **dict.fromkeys(REAL, Machine.do_real),
}
