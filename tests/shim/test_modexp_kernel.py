"""The exponentiation kernels' own output against GMP, and what they leave behind."""

import functools
import shutil
import signal

import pytest
from shim_support import (
    C_DIR,
    ROOT,
    compile_c,
    kernels,
    listed,
    needs_cpu,
    plant,
    row_of,
    run,
    shared_build,
)

KERNEL_DIR = ROOT / "shim" / "kernels"
SOURCES = [
    "cpu.c",
    "limbs_divide.c",
    "wipe.c",
    *sorted(str(path.relative_to(KERNEL_DIR)) for path in KERNEL_DIR.glob("modexp/**/*.c")),
]
SANITIZE = "-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
BUILDS = {
    "gcc": ("gcc", "-O2"),
    "clang": ("clang", "-O2"),
    "checked": ("gcc", f"-O1 -DSHIM_CHECK_BOUNDS {SANITIZE}"),
    "portable": ("gcc", "-O2 -DSHIM_PORTABLE -DSHIM_CHECK_BOUNDS -Wno-psabi"),
    # Their frames are the deepest.
    "gcc-Og": ("gcc", "-Og"),
    "clang-O0": ("clang", "-O0"),
}
KERNELS = kernels("modexp")
NAMES = [kernel["name"] for kernel in listed("modexp")]
# A new kernel needs a checker of extreme digits: its source, and any flags.
EXTREME_DIGITS = {
    "ifma": "ifma_products.c",
    "avx512": "fma_products.c",
    "avx2": 'fma_products.c -DOPERATIONS="kernels/modexp/avx2/operations.h"',
}


def objects(build):
    cc, flags = BUILDS[build]
    names = tuple(f"shim/kernels/{source[:-1]}o" for source in SOURCES)
    directory = shared_build(build, f"CC={cc}", f"CFLAGS={flags}", goals=names)
    return {source: directory / name for source, name in zip(SOURCES, names, strict=True)}


def link(output, source, build, parts):
    cc, flags = BUILDS[build]
    source, *own = source.split()
    flags = (*flags.split(), *own, f"-I{C_DIR}")
    return compile_c(output, source, *parts.values(), flags=flags, libs=("-lgmp", "-lm"), cc=cc)


@pytest.fixture(scope="module")
def checker(tmp_path_factory):
    @functools.cache
    def build(source, name):
        return link(tmp_path_factory.mktemp(name) / "checker", source, name, objects(name))

    return build


def faulty(directory, source, build, file, right, wrong, rebuilt):
    """A checker in which `rebuilt` is compiled from a copy with a fault in `file`."""
    copy = shutil.copytree(KERNEL_DIR, directory / "kernels")
    plant(copy / file, right, wrong)
    return link(directory / "checker", source, build, objects(build) | {rebuilt: copy / rebuilt})


def numbers(*command):
    return [int(word) for word in run(*command, shim=None).stdout.split()]


@pytest.mark.parametrize(("build", "stride"), [("gcc", 1), ("clang", 1), ("checked", 128)])
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_job_at_every_length_equals_gmp(checker, kernel, build, stride):
    (checked,) = numbers(checker("modexp_kernel.c", build), row_of("modexp", kernel), stride)
    assert checked > (3000 if stride == 1 else 100)


@pytest.mark.parametrize("kernel", NAMES)
def test_the_source_is_right_on_any_cpu(checker, kernel):
    assert numbers(checker("modexp_kernel.c", "portable"), row_of("modexp", kernel), 128)[0] > 100
    assert numbers(checker(EXTREME_DIGITS[kernel], "portable"), row_of("modexp", kernel))[0] > 1000


@pytest.mark.parametrize("build", ["gcc", "clang", "checked"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_products_of_extreme_digits_equal_gmps(checker, kernel, build):
    assert numbers(checker(EXTREME_DIGITS[kernel], build), row_of("modexp", kernel))[0] > 1000


@pytest.mark.parametrize(
    ("kernel", "file", "right", "wrong"),
    [
        ("ifma", "modexp/ifma/conversions.h", "carried >>= bits;", "carried = 0;"),
        ("ifma", "modexp/ifma/long.c", "owed = slide(carries, ZEROS, 7)", "owed = ZEROS"),
        ("ifma", "modexp/ifma/lone.c", "(UINT64_C(1) << BITS) - 1", "(UINT64_C(1) << BITS) - 2"),
        ("ifma", "modexp/ifma/apart.c", "LAST_STEP_BITS = 8", "LAST_STEP_BITS = 0"),
        ("avx512", "modexp/fma/form.c", "limb_mask((uint64_t)pending >> 63)", "0"),
        ("avx512", "modexp/zmm/look_up.h", "bit, window)", "bit, window > 4 ? 4 : window)"),
        (
            "avx2",
            "modexp/avx2/kernel.c",
            "(size_t)1 << window",
            "(size_t)1 << (window > 4 ? 4 : window)",
        ),
        ("avx2", "modexp/avx2/powers.c", "wide - carry, carry}", "wide - carry, {0}}"),
        ("avx2", "modexp/avx2/fold.h", "t[FMA_VECTORS(f, k + 1)] = vec_of(0);", ""),
    ],
)
def test_a_lost_carry_or_entry_is_caught(tmp_path, kernel, file, right, wrong):
    includer = {"ifma": "apart", "avx512": "kernel", "avx2": "products"}[kernel]
    rebuilt = file if file.endswith(".c") else f"modexp/{kernel}/{includer}.c"
    program = faulty(tmp_path, "modexp_kernel.c", "portable", file, right, wrong, rebuilt)
    done = run(program, row_of("modexp", kernel), 128, shim=None, status=None)
    assert "equals GMP's" in done.stderr or "Assertion" in done.stderr


@pytest.mark.parametrize(
    ("kernel", "file", "right", "wrong", "rebuilt", "symptom"),
    [
        (
            "ifma",
            "modexp/ifma/short.c",
            "t[c] = carry(columns, below)",
            "t[c] = columns",
            "modexp/ifma/short.c",
            "Assertion",
        ),
        (
            "avx512",
            "modexp/fma/columns.h",
            "wide - carry",
            "wide",
            "modexp/avx512/products.c",
            "Assertion",
        ),
        (
            "avx512",
            "modexp/fma/divide.h",
            "step < 6",
            "step < 5",
            "modexp/avx512/kernel.c",
            "Assertion",
        ),
        (
            "avx2",
            "modexp/avx2/product.h",
            "tally.t[half - 1] = digits_carry(tally.t[half - 1], &tally.carry, f);",
            "",
            "modexp/avx2/products.c",
            "Assertion",
        ),
    ],
)
def test_a_broken_bound_is_caught(tmp_path, kernel, file, right, wrong, rebuilt, symptom):
    program = faulty(tmp_path, EXTREME_DIGITS[kernel], "portable", file, right, wrong, rebuilt)
    done = run(program, row_of("modexp", kernel), shim=None, status=None)
    assert done.status != 0
    assert symptom in done.stderr


@pytest.mark.parametrize(
    ("build", "most"), [("gcc", 4000), ("clang", 4000), ("gcc-Og", 30000), ("clang-O0", 30000)]
)
@pytest.mark.parametrize("kernel", KERNELS)
def test_stack_use_is_small_and_leaves_no_secret(checker, kernel, build, most):
    program = checker("modexp_residue.c", build)
    used, on_stack, in_registers = numbers(program, row_of("modexp", kernel))
    assert 0 < used < most
    assert (on_stack, in_registers) == (0, 0)


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_secret_left_on_the_stack_is_caught(tmp_path, kernel):
    program = faulty(tmp_path, "modexp_residue.c", "gcc", "wipe.c", "ja 1b", "", "wipe.c")
    assert numbers(program, row_of("modexp", kernel))[1] > 0


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_secret_left_in_a_register_is_caught(tmp_path, kernel):
    file, wipe = "wipe.c", "wipe_vector_registers"
    program = faulty(
        tmp_path, "modexp_residue.c", "gcc", file, f"{wipe}();", f"(void){wipe};", file
    )
    assert numbers(program, row_of("modexp", kernel))[2] > 0


@needs_cpu("avx2")
@needs_cpu("fma")
def test_relying_on_the_callers_mxcsr_or_changing_it_is_caught(tmp_path):
    def planted(name, right, wrong):
        file = "modexp/avx2/kernel.c"
        copy = shutil.copytree(KERNEL_DIR, tmp_path / name)
        plant(copy / file, right, wrong)
        plant(copy / "cpu.c", "? CPU_MCDT : 0", "? 0 : 0")  # or modexp_run would make up for it
        parts = objects("gcc") | {source: copy / source for source in (file, "cpu.c")}
        program = link(copy / "checker", "modexp_kernel.c", "gcc", parts)
        return run(program, row_of("modexp", "avx2"), 128, shim=None, status=None)

    assert planted("set", "_mm_setcsr(MXCSR_STEADY);", "").status == -signal.SIGFPE
    kept = planted("restore", "callers_mxcsr);", "callers_mxcsr | 0x20);")
    assert "MXCSR is unchanged" in kept.stderr
