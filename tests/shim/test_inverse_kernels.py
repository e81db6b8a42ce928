"""The inverse and GCD kernels against Python's integers."""

import ctypes
import math
import random
import shutil

import pytest
from shim_support import COMPILERS, ROOT, compile_c, kernels, row_of
from slow_divsteps import proven_bound, slow_pairs, steps_needed

KERNEL_DIR = ROOT / "shim" / "kernels"
KERNELS = kernels("inverse")
EDGE_LIMBS = [0, 0, 1, 2, 3, 2**63 - 1, 2**63, 2**64 - 2, 2**64 - 1, 2**64 - 1]
FILL = b"\xa5" * 8
size_t = ctypes.c_size_t


def length(x):
    return max(1, -(-x.bit_length() // 64))


class Limbs:
    """An array between two guard limbs, at any offset from a vector boundary."""

    def __init__(self, n, value=None, offset=0):
        self.n, self.start = n, 8 * (1 + offset)
        body = FILL * n if value is None else value.to_bytes(8 * n, "little")
        self.buffer = ctypes.create_string_buffer(FILL * (1 + offset) + body + FILL)
        self._as_parameter_ = ctypes.byref(self.buffer, self.start)

    def value(self, n=None):
        raw = self.buffer.raw
        assert raw[: self.start] + raw[self.start + 8 * self.n : -1] == FILL * (self.start // 8 + 1)
        return int.from_bytes(raw[self.start : self.start + 8 * (n or self.n)], "little")


class Kernel:
    def __init__(self, library, name):
        row = row_of("inverse", name)
        table = (ctypes.c_void_p * (row + 1)).in_dll(library, "inverse_kernels")
        self.library, self.kernel, self.calls = library, ctypes.c_void_p(table[row]), 0

    def _scratch(self, na, nb):
        self.calls += 1
        limbs = self.library.inverse_scratch_limbs(self.kernel, size_t(na), size_t(nb))
        return Limbs(limbs, offset=self.calls % 4)

    def inverse(self, a, m, negative=False, into=None, padding=0):
        na, nm = length(a) + padding, length(m)
        x, y, scratch = Limbs(max(na, nm), a), Limbs(nm, m), self._scratch(na, nm)
        r = {None: Limbs(nm), "first": x, "second": y}[into]
        found = self.library.inverse_mod(
            self.kernel, r, x, size_t(na), ctypes.c_uint64(negative), y, size_t(nm), scratch
        )
        assert scratch.value() == 0
        assert found == (r.value(nm) != 0)
        return r.value(nm)

    def gcd(self, a, b, into=None):
        na, nb = length(a), length(b)
        x, y, scratch = Limbs(na, a), Limbs(nb, b), self._scratch(na, nb)
        r = {None: Limbs(min(na, nb)), "first": x, "second": y}[into]
        self.library.inverse_gcd(self.kernel, r, x, size_t(na), y, size_t(nb), scratch)
        assert scratch.value() == 0
        return r.value(min(na, nb))

    def check(self, a, m, negative=False, into=None):
        divisor = math.gcd(a, m)
        assert self.gcd(a, m, into) == divisor, f"{a:#x}, {m:#x}"
        if m > 1:
            expected = pow(-a if negative else a, -1, m) if divisor == 1 else 0
            assert self.inverse(a, m, negative, into) == expected, f"{a:#x}, {m:#x}"


def build(compiler, source_dir, out_dir):
    sources = [*source_dir.glob("inverse/*.c"), *source_dir.glob("*.c")]
    flags = ["-fPIC", "-shared"]
    library = compile_c(out_dir / "kernels.so", *sources, flags=flags, libs=(), cc=compiler)
    return ctypes.CDLL(str(library))


@pytest.fixture(scope="module", params=COMPILERS)
def library(request, tmp_path_factory):
    return build(request.param, KERNEL_DIR, tmp_path_factory.mktemp("inverse"))


@pytest.fixture(params=KERNELS)
def kernel(request, library):
    return Kernel(library, request.param)


@pytest.fixture(scope="module")
def slow():
    return slow_pairs(32)


def operand(rng, n):
    """n limbs, often with the runs of zeros and ones that stress carries and quotient digits."""
    if rng.random() < 0.5:
        return rng.getrandbits(64 * n - rng.choice([0, rng.randrange(64)])) | 1 << 64 * (n - 1)
    return sum(rng.choice(EDGE_LIMBS) << 64 * i for i in range(n)) or 1


def test_every_small_pair(kernel):
    for m in range(1, 34):
        for a in range(40):
            kernel.check(a, m, negative=a % 3 == 0)


def test_mixed_lengths_signs_and_aliasing(kernel):
    rng = random.Random(1)
    for _ in range(2500):
        limit = rng.choice([2, 6, 6, 20])
        a, m = (operand(rng, rng.randint(1, limit)) for _ in range(2))
        kernel.check(a, m, rng.random() < 0.5, rng.choice([None, "first", "second"]))


def test_every_length_to_16384_bits(kernel):
    rng = random.Random(2)
    for n in range(1, 257):
        m = operand(rng, n) | 2
        for a in (operand(rng, n), 65537):
            inverse, divisor = kernel.inverse(a, m), math.gcd(a, m)
            assert inverse < m
            assert inverse * a % m == 1 if divisor == 1 else inverse == 0
            assert kernel.gcd(a, m) == divisor


@pytest.mark.parametrize("n", [1, 2, 4, 15, 32])
def test_values_at_the_ends_of_the_range(kernel, n):
    top = 1 << 64 * n
    for m in (top - 1, top - 2, top // 2, top // 2 + 1, (top >> 64) + 2, (top >> 64) + 3):
        for a in (1, 2, 3, m // 2, m - 2, m - 1, m, m + 1, 2 * m - 1, m * m - 1, top // 4):
            kernel.check(a, m)
        for a in (0, 1, 3):
            expected = pow(a, -1, m) if math.gcd(a, m) == 1 else 0
            assert kernel.inverse(a, m, padding=n - 1) == expected


def test_large_common_factors_and_shared_twos(kernel):
    rng = random.Random(3)
    for twos in [*range(130), *range(191, 1100, 64), *range(192, 1100, 64)]:
        common = operand(rng, rng.randint(1, 5)) << twos
        kernel.check(common * operand(rng, 2), common * operand(rng, rng.randint(1, 3)))


def test_slow_pairs_come_within_two_percent_of_the_bound(slow):
    assert sorted(slow) == list(range(1, 33))
    for n, pair in slow.items():
        assert 0.98 * proven_bound(64 * n) <= steps_needed(*pair) <= proven_bound(64 * n)


def test_slow_pairs(kernel, slow):
    for f, g in slow.values():
        kernel.check(g, f)
        kernel.check(g, f - g)  # for odd g, the even modulus that the kernel turns into (f, g)
        kernel.check(f, (f << 200) + g)


@pytest.mark.parametrize("name", KERNELS)
def test_slow_pairs_catch_a_missing_batch_that_random_ones_miss(name, slow, one_batch_short):
    faulty = Kernel(one_batch_short, name)
    rng = random.Random(4)
    for _ in range(50):
        faulty.check(rng.getrandbits(1984), rng.getrandbits(1984))
    caught = [n for n, (f, g) in slow.items() if n > 8 and faulty.inverse(g, f) != pow(g, -1, f)]
    assert caught


@pytest.fixture(scope="module")
def one_batch_short(tmp_path_factory):
    directory = tmp_path_factory.mktemp("inverse_fault")
    copy = shutil.copytree(KERNEL_DIR, directory / "kernels")
    header = copy / "inverse/divsteps.h"
    text = header.read_text()
    assert "(proven + BATCH_STEPS - 1)" in text
    header.write_text(text.replace("(proven + BATCH_STEPS - 1)", "(proven - 1)"))
    return build("gcc", copy, directory)
