"""Compiles C to clang's LLVM IR. A function is parsed when it is first called."""

import functools
import itertools
import re
import subprocess

from interpreter.ir import Function, Reader

# Promises to the optimiser, and notes. Without them arithmetic wraps, as it does in the CPU.
HINTS = re.compile(
    r" (nuw|nsw|nusw|exact|inbounds|disjoint|nneg|samesign|noundef|nonnull|noalias|nocapture"
    r"|readonly|writeonly|readnone|returned|zeroext|signext|immarg|fastcc|tail|notail|volatile"
    r"|sideeffect)\b| (dereferenceable|dereferenceable_or_null|elementtype|range)\([^)]*\)"
    r"|,? align \d+|, ![\w.]+ !\d+| #\d+| +; preds.*"
)
DIALECT = "-std=c11", "-D_GNU_SOURCE", "-I."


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
