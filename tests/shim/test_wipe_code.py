"""The machine code that wipes registers is complete, also where this CPU can't run it."""

import functools
import re

import pytest
from code_support import functions, without
from shim_support import SHIM, SHIM_BUILDS, listed, shim_by
from trace_support import PADDING, registers

VECTOR_KERNELS = "|".join(row["name"] for row in listed("addsub") if row["name"] != "scalar")
ADDSUB = rf"(?:{VECTOR_KERNELS})_(?:(?:un)?equal_)?(?:add|sub)\w*|(?:bignum|words)_(?:add|sub)_\d+"
GENERAL = {"rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11"}
VECTOR = r"%([xyz]mm|k)\d"
ZEROING = r"(?:v?p?xor\w*|kxor\w) +(%\w+),\1(?:,%\w+)?$"


@functools.cache
def named(text):
    """The registers in the text that a call may change, but for its result."""
    names = registers(text.replace("zmm", "ymm"))
    return {name for name in names if name in GENERAL or re.match(r"ymm|k\d", name)}


def zeroed(body, end):
    """The registers that are zero at body[end], by the straight code that leads there."""
    targets = {int(at, 16) for i in body for at in re.findall(r"^j\w+ +(\w+) <", i.text)}
    zeros = set()
    for instruction in body[:end]:
        if instruction.offset in targets or re.match(r"(notrack )?jmp|call|ret", instruction.text):
            zeros = set()
        written = named(re.sub(r"\(.*?\)|\{.*?\}", "", instruction.text).split(",")[-1])
        zeros = zeros | written if re.match(ZEROING, instruction.text) else zeros - written
    return set() if body[end].offset in targets else zeros


def faults(body):
    """What a function that calls nothing may leave: registers, and instructions that spill."""
    used = {name for i in body if not re.match(PADDING, i.text) for name in named(i.text)}
    left = {
        name for at, i in enumerate(body) if i.text == "ret" for name in used - zeroed(body, at)
    }
    frame = "sp|bp" if any(re.match(r"mov +%rsp,%rbp", i.text) for i in body) else "sp"
    spills = rf"{VECTOR}.*\(%r({frame})|^call|^jmp.*<\w+>$"
    return left | {i.text for i in body if re.search(spills, i.text)}


def vector_faults(shim):
    """By name, for each add/sub function that uses vectors."""
    return [
        (name, faults(body))
        for name, body in functions(shim, ADDSUB)
        if any(re.search(VECTOR, i.text) for i in body)
    ]


@pytest.mark.parametrize("build", SHIM_BUILDS)
def test_add_and_sub_zero_every_register_that_they_use(build):
    found = vector_faults(shim_by(build))
    assert {"avx512_add", "avx512_unequal_sub", "bignum_sub_64", "sse42_add"} <= dict(found).keys()
    assert [(name, left) for name, left in found if left] == []


@pytest.mark.parametrize(
    ("pattern", "register"),
    [(r"kxor.*%k1$", "k1"), (r"v\w*xor.*%xmm2$", "ymm2"), (r"xor +%edx,%edx", "rdx")],
)
def test_a_register_that_add_and_sub_miss_is_caught(tmp_path, pattern, register):
    names = "bignum_sub_64"
    faulty = without(SHIM, tmp_path, names, pattern)
    assert {register} in [faults(body) for _, body in functions(faulty, names)]


def missed_by_the_wipe(shim):
    ((_, body),) = functions(shim, "wipe_avx512_registers")
    end = [i.text for i in body].index("ret")
    return {*(f"ymm{n}" for n in range(16, 32)), *(f"k{n}" for n in range(8))} - zeroed(body, end)


@pytest.mark.parametrize("build", SHIM_BUILDS)
def test_the_other_calls_wipe_has_all_of_avx512s_registers(build):
    assert missed_by_the_wipe(shim_by(build)) == set()


def test_a_register_that_the_wipe_misses_is_caught(tmp_path):
    faulty = without(SHIM, tmp_path, "wipe_avx512_registers", r".*%(xmm31|k0)$")
    assert missed_by_the_wipe(faulty) == {"ymm31", "k0"}
