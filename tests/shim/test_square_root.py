"""The constant-time square root: judged by squaring and Euler's criterion, and traced."""

import ctypes
import random
import shutil

import pytest
from shim_support import COMPILERS, ROOT, compile_c, plant
from trace_support import trace

SOURCE = "scripts/probes/lib/square_root/square_root.c"
P224 = 2**224 - 2**96 + 1
LONG_PRIMES = [2**254 + 79, 2**254 + 153, P224, 2**255 - 19, 2**256 - 189, 2**64 - 2**32 + 1]
LONG_PRIMES += [2**251 + 17 * 2**192 + 1]


class Field:
    def __init__(self, library, p):
        self.library, self.p = library, p
        self.memory = ctypes.create_string_buffer(1 << 14)
        library.root_field_init_var.restype = ctypes.c_bool
        self.accepted = library.root_field_init_var(self.memory, p.to_bytes(32, "little"))

    def root(self, x):
        number = ctypes.create_string_buffer(x.to_bytes(32, "little"), 32)
        found = self.library.square_root(number, number, self.memory)
        return found, int.from_bytes(number.raw, "little")

    def mistakes(self, values):
        def is_right(x):
            found, r = self.root(x)
            if pow(x, self.p // 2, self.p) == self.p - 1:
                return (found, r) == (0, 0)
            return found == 1 and r < self.p and r % 2 == 0 and r * r % self.p == x

        return [x for x in values if not is_right(x)]


def load(directory, source=ROOT / SOURCE, cc="gcc"):
    flags = ("-shared", "-fPIC")
    return ctypes.CDLL(compile_c(directory / "root.so", source, flags=flags, libs=(), cc=cc))


def hard_values(p):
    """Edges, random numbers, and numbers of every order that divides p - 1's power of two."""
    rng = random.Random(p)
    twos = ((p - 1) & (1 - p)).bit_length() - 1
    values = [0, 1, 2, 4, p - 1, p - 2, p // 2, *(rng.randrange(p) for _ in range(100))]
    return values + [pow(rng.randrange(p), 2**i, p) for i in range(twos + 1)]


def broken(directory, right, wrong):
    for folder in ("scripts/probes/lib/square_root", "shim/kernels"):
        shutil.copytree(ROOT / folder, directory / folder)
    plant(directory / SOURCE, right, wrong)
    return directory / SOURCE


@pytest.fixture(scope="module", params=COMPILERS)
def library(request, tmp_path_factory):
    return load(tmp_path_factory.mktemp("root"), cc=request.param)


def test_every_number_below_every_small_prime(library):
    for p in range(3, 260, 2):
        if all(p % d for d in range(3, p)):
            field = Field(library, p)
            assert field.accepted
            assert field.mistakes(range(p)) == []


@pytest.mark.parametrize("p", LONG_PRIMES, ids=hex)
def test_long_primes_of_both_kinds(library, p):
    field = Field(library, p)
    assert field.accepted
    assert field.mistakes(hard_values(p)) == []


def test_a_modulus_that_is_no_odd_prime_gives_no_wrong_root(library):
    assert not any(Field(library, p).accepted for p in (0, 1, 2, 9, 2**244 + 153))
    field = Field(library, 15)
    assert all(r * r % 15 == x * found for x in range(15) for found, r in [field.root(x)])


@pytest.mark.parametrize(
    ("right", "wrong", "p"),
    [
        ("borrow & ~top", "borrow & ~(top >> 1)", 2**256 - 189),
        ("root[i] & found", "root[i]", 2**254 + 79),
        ("int i = 1; i < field->twos; i++)\n        multiply_masked", None, P224),
    ],
)
def test_a_planted_mistake_is_caught(tmp_path, right, wrong, p):
    source = broken(tmp_path, right, wrong or right.replace("twos", "twos - 1"))
    assert Field(load(tmp_path, source), p).mistakes(hard_values(p))


def traced(directory, source, cc, *arguments):
    sources = ("square_root_trace.c", "trace.c", source)
    program = compile_c(directory / "trace", *sources, libs=(), cc=cc)
    return program, trace(program, *arguments, shim=None)


@pytest.mark.parametrize("cc", COMPILERS)
def test_the_root_is_independent_of_secrets(tmp_path, cc):
    program, result = traced(tmp_path, ROOT / SOURCE, cc, "long")
    assert result.leaks == []
    assert result.missed(program, r"multiply(\..*)?") == []


def test_a_skipped_product_is_caught(tmp_path):
    always = "    multiply(x, x, chosen, field);"
    source = broken(tmp_path, always, f"    if (mask)\n{always}")
    assert "branch" in traced(tmp_path, source, "gcc")[1].kinds
