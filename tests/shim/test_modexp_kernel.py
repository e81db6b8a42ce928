"""The exponentiation kernel's own output, against Python's integers and GMP, and its secrecy."""

import functools
import os
import random
import shutil
import struct
import subprocess

import pytest
from shim_support import C_DIR, CPU_FLAGS, ROOT, SHIM, build_shim, needs_cpu
from trace_support import trace

KERNEL_DIR = ROOT / "shim" / "kernels"
SOURCES = ["modexp_avx512.c", "modmul_avx512.c", "modmul_divide.c", "modmul_limbs.c"]
BUILDS = {
    "gcc": ["gcc", "-O2"],
    "clang": ["clang", "-O2"],
    "checked": [
        *["gcc", "-O1", "-DSHIM_CHECK_BOUNDS"],
        *["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"],
    ],
    "simde": ["gcc", "-O1", "-DSHIM_SIMDE", "-DSHIM_CHECK_BOUNDS", "-Wno-psabi"],
}
# Their frames are the deepest.
DEBUG_BUILDS = {"gcc-Og": ["gcc", "-Og"], "clang-O0": ["clang", "-O0"]}
TRACED_SYMBOLS = ("modmul_shape_for", "modexp_x2_avx512", "modexp_scratch_bytes")
LIMBS = (16, 24, 32)
DIGIT_BITS = 47


class Build:
    def __init__(self, name, directory):
        if name != "simde" and "avx512f" not in CPU_FLAGS:
            pytest.skip("this CPU lacks AVX-512; the SIMDe build covers the source")
        self.name, self.directory = name, directory
        self.compiler = [
            *(BUILDS | DEBUG_BUILDS)[name],
            "-std=c11",
            "-D_GNU_SOURCE",
            "-fPIC",
            f"-I{KERNEL_DIR.parent}",
        ]

    def compile(self, kernels, sources):
        paths = [kernels / source for source in sources]
        subprocess.run([*self.compiler, "-c", *paths], cwd=self.directory, check=True)
        return self

    def with_fault(self, directory, file, right, wrong):
        kernels = shutil.copytree(KERNEL_DIR, directory / "kernels")
        text = (kernels / file).read_text()
        assert right in text
        (kernels / file).write_text(text.replace(right, wrong))
        for compiled in self.directory.glob("*.o"):
            shutil.copy(compiled, directory)
        return Build(self.name, directory).compile(kernels, [file] if file in SOURCES else SOURCES)

    def as_shim(self):
        shim = self.directory / "libshim.so"
        link = ["-shared", "-Wl,-soname,libshim.so", *self.directory.glob("*.o"), "-o", shim]
        subprocess.run([*self.compiler, *link], check=True)
        return shim

    def run(self, program, data=b""):
        binary = self.directory / program
        if not binary.exists():
            inputs = [C_DIR / f"{program}.c", *self.directory.glob("*.o")]
            subprocess.run([*self.compiler, *inputs, "-lgmp", "-lm", "-o", binary], check=True)
        return subprocess.run([binary], input=data, capture_output=True, timeout=300, check=False)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return functools.cache(
        lambda name: Build(name, tmp_path_factory.mktemp(name)).compile(KERNEL_DIR, SOURCES)
    )


def edge_moduli(limbs, rng):
    bits, width = 64 * limbs, DIGIT_BITS
    halfway_digits = sum(1 << bit for bit in range(width - 1, bits, width))
    patterns = [0, -1, -3, halfway_digits, ~halfway_digits, -(1 << bits // 2)]
    return [x % 2**bits | 1 << bits - 1 | 1 for x in [*patterns, rng.getrandbits(bits)]]


def edge_bases(modulus, limbs, rng):
    bits = 64 * limbs
    near = [0, 1, 2, modulus // 2, modulus // 2 + 1, modulus - 2, modulus - 1, modulus]
    return [*near, *edge_moduli(limbs, rng)[3:5], 2**bits - 1, rng.getrandbits(bits)]


@functools.cache
def cases(limbs, full_length):
    """Input for modexp_kernel.c, and the results that it must give."""
    rng, bits = random.Random(limbs), 64 * limbs
    moduli = edge_moduli(limbs, rng)
    operands = [(base, m) for m in moduli for base in edge_bases(m, limbs, rng)]
    if full_length:
        plan = [
            (bits, [(rng.getrandbits(bits), e, m) for e, m in pair])
            for pair in [
                [(2**bits - 1, moduli[1]), (0, moduli[-1])],
                [(rng.getrandbits(bits), moduli[-1]), (rng.getrandbits(bits), moduli[0])],
            ]
        ]
    else:
        partners = rng.sample(operands, len(operands))
        plan = [
            (rng.randint(1, 21), [(base, rng.getrandbits(bits), m) for base, m in pair])
            for pair in zip(operands, partners, strict=True)
        ]
        # A zero result that only the last product reaches.
        root = 2 ** (bits // 2) - 1
        plan.append((2, [(root, 2, root**2), (root, 3, root**2)]))

    data, results = b"", []
    for used, halves in plan:
        data += struct.pack("3Q", limbs, used, rng.randrange(4))
        data += b"".join(x.to_bytes(8 * limbs, "little") for half in halves for x in half)
        results += [pow(base, exponent % 2**used, m) for base, exponent, m in halves]
    return data, results


def computed(build, limbs, data):
    done = build.run("modexp_kernel", data)
    assert done.returncode == 0, done.stderr.decode()
    chunks = struct.iter_unpack(f"{8 * limbs}s", done.stdout)
    return [int.from_bytes(chunk, "little") for (chunk,) in chunks]


@pytest.mark.parametrize("full_length", [False, True], ids=["edges", "full-length"])
@pytest.mark.parametrize("limbs", LIMBS)
@pytest.mark.parametrize("name", BUILDS)
def test_powers_equal_pythons(build, name, limbs, full_length):
    data, expected = cases(limbs, full_length)
    assert computed(build(name), limbs, data) == expected


@pytest.mark.parametrize("name", BUILDS)
def test_products_of_extreme_digits_equal_gmps(build, name):
    done = build(name).run("modexp_products")
    assert done.returncode == 0, done.stderr.decode()
    assert int(done.stdout) > 1000


@pytest.mark.parametrize("name", ["gcc", "clang", *DEBUG_BUILDS])
def test_stack_use_is_small_and_leaves_no_secret(build, name):
    used, differing = map(int, build(name).run("modexp_residue").stdout.split())
    assert 0 < used < 16384
    assert differing == 0


def test_a_secret_left_on_the_stack_is_caught(build, tmp_path):
    spill = "volatile uint64_t spilled[64] = {halves[0].modulus[1]}; (void)spilled[0];"
    faulty = build("gcc").with_fault(tmp_path, "modexp_avx512.c", "wipe_stack();", spill)
    _, differing = map(int, faulty.run("modexp_residue").stdout.split())
    assert differing > 0


def test_a_lost_carry_is_caught(build, tmp_path):
    faulty = build("simde").with_fault(tmp_path, "modmul_limbs.c", "(sum >> 64) + r[i]", "r[i]")
    data, expected = cases(16, False)
    assert computed(faulty, 16, data) != expected


def test_a_digit_beyond_its_bound_is_caught(build, tmp_path):
    faulty = build("simde").with_fault(
        tmp_path, "modmul_columns.h", "_mm512_sub_pd(wide, carry)", "wide"
    )
    assert b"check_within_var: Assertion" in faulty.run("modexp_products").stderr


def test_a_poor_quotient_estimate_is_caught(build, tmp_path):
    faulty = build("simde").with_fault(tmp_path, "modmul_divide.c", "step < 6", "step < 5")
    assert faulty.run("modexp_products").returncode != 0


@pytest.fixture(scope="module")
def tracer(program):
    driver = program("modexp_trace.c", "trace.c")
    return functools.partial(trace, driver, symbols=TRACED_SYMBOLS)


@needs_cpu("avx512vl")
@pytest.mark.parametrize("name", ["shipped", "clang"])
def test_secrets_steer_no_branch_and_no_address(build, tracer, name):
    shim = SHIM if name == "shipped" else build(name).as_shim()
    products = tracer("products", shim=shim)
    assert products.leaks == []
    assert products.missed(shim, r"(multiply|square|fold)_(1024|1536|2048)") == []
    # The code around the products is the same for every length.
    assert tracer("kernel", 16, shim=shim).leaks == []


def test_a_branch_on_the_modulus_is_caught(build, tracer, tmp_path):
    select = "sum = (sum >> 64) + r[i] + (modulus[i] & mask);"
    leak = select + 'if (modulus[i]) __asm__ volatile("nop");'
    faulty = build("gcc").with_fault(tmp_path, "modmul_limbs.c", select, leak)
    assert "branch" in tracer("kernel", 16, shim=faulty.as_shim()).kinds


@needs_cpu("avx512vl")
@pytest.mark.skipif(not os.environ.get("SLOW_TESTS"), reason="takes minutes; set SLOW_TESTS=1")
@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_secrets_steer_nothing_in_a_whole_call(tracer, tmp_path, cc):
    shim = build_shim(tmp_path, f"CC={cc}")
    for entry, limbs in [("hook", 16), ("kernel", 24), ("kernel", 32)]:
        result = tracer(entry, limbs, shim=shim, modexp="avx512")
        assert result.leaks == []
        assert result.missed(shim, f"(multiply|square|fold)_{64 * limbs}") == []
