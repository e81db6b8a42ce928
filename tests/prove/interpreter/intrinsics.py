"""The intrinsics that clang leaves in the kernels' IR, by the start of their names."""

import functools

from interpreter.ir import UnprovedError

MODELS = {}
NEAREST_QUIETLY = 8  # _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC
BLEND = 0xB8


def model(*names):
    return lambda function: MODELS.update(dict.fromkeys(names, function))


@functools.cache
def model_of(name):
    for start, function in MODELS.items():
        if name.startswith(start):
            return function
    raise UnprovedError(f"no model of llvm.{name}")


@model("lifetime", "assume")
def _(*_):
    pass


@model("memcpy", "memmove")
def _(machine, _, *arguments):
    machine.memory.copy(*map(machine.public, arguments[:3]))


@model("memset")
def _(machine, _, at, byte, size, *__):
    machine.memory.fill(*map(machine.public, (at, size, byte)))


@model("umin", "umax", "smin", "smax")
def _(machine, step, x, y):
    test = step.detail[0] + ("lt" if step.detail[1:4] == "min" else "gt")
    return x if machine.public(machine.compare(test, x, y, step.type.bits)) else y


@model("usub.sat")
def _(machine, _, x, y):
    return max(0, machine.public(x) - machine.public(y))


@model("fshl")
def _(machine, step, high, low, count):
    words, bits = machine.words, step.type.bits

    def shifted(high, low, count):
        both = words.concat([(low, bits), (high, bits)])
        return words.extract(both, bits - machine.public(count) % bits, bits)

    return list(map(shifted, high, low, count)) if type(high) is list else shifted(high, low, count)


@model("masked.load")
def _(machine, step, at, *arguments):
    (*_, mask, others), lane = arguments, step.type.member(0)[1]
    return [
        machine.memory.load(at + i * lane.size, lane) if machine.public(wanted) else others[i]
        for i, wanted in enumerate(mask)
    ]


@model("x86.avx512.vpermi2var.q")
def _(machine, _, low, indices, high):
    return [(low + high)[machine.public(i) % (2 * len(low))] for i in indices]


@model("x86.avx512.pternlog")
def _(machine, step, clear, mask, set_, table):
    if table != BLEND:
        raise UnprovedError(f"no model of the truth table {table:#x}")
    do = functools.partial(machine.binary, bits=step.type.bits)
    return [
        do("or", do("and", m, x), do("and", do("xor", m, (1 << step.type.bits) - 1), y))
        for m, x, y in zip(mask, set_, clear, strict=True)
    ]


@model("fma.")
def _(machine, _, a, b, c):
    return list(map(machine.words.fma, a, b, c))


@model("fmuladd")
def _(machine, step, a, b, c):
    """It may be fused or not, so its product must be exact."""
    words = machine.words
    if step.type.kind == "scalar":
        return words.fadd(words.fmul(a, b), c)
    return list(map(words.fadd, map(words.fmul, a, b), c))


@model("x86.avx512.vfmadd.pd", "x86.avx512.add.pd")
def _(machine, step, *arguments):
    operation = machine.words.fma if "vfmadd" in step.detail else machine.words.fadd
    *vectors, mode = arguments
    if mode != NEAREST_QUIETLY:
        raise UnprovedError(f"no model of the rounding mode {mode}")
    return [operation(*lanes, nearest=True) for lanes in zip(*vectors, strict=True)]


@model("x86.sse.stmxcsr")
def _(machine, _, at):
    machine.memory.store_bytes(at, 4, machine.words.mxcsr)


@model("x86.sse.ldmxcsr")
def _(machine, _, at):
    machine.words.mxcsr = machine.memory.load_bytes(at, 4)
