"""Where Intel asks for it, MXCSR is 0x1FBF around vector multiplies, and then the caller's."""

import functools
import re

import pytest
from code_support import matching, output_of, without
from hook_support import kernels_by_name
from shim_support import PROBES, SHIM, SHIM_BUILDS, compile_c, needs_cpu, run, shim_by
from trace_support import symbols_of

# Intel's list of the instructions whose timing may depend on MXCSR.
AFFECTED = r"v?p(mul|madd|lzcnt)"
# What c/mxcsr.c prints: l is ldmxcsr, f is lfence and m any multiplies, in capitals unless MXCSR
# was 0x1FBF as they started.
GUARDED = "Lfmfl kept"
IFMA = kernels_by_name("modexp")["ifma"]


@functools.cache
def sites(shim):
    """In the portable build, scalar multiplies stand for IFMA's."""
    letters = bytearray(1 << 22)
    for instruction in matching(shim, ".*", f"{AFFECTED}|vfmadd") + matching(
        shim, "ifma_.*", "mul"
    ):
        letters[instruction.offset] = ord("m")
    for instruction in matching(shim, ".*", "v?ldmxcsr|lfence"):
        letters[instruction.offset] = ord("f" if instruction.text == "lfence" else "l")
    return letters.rstrip(b"\0")


@pytest.fixture
def events(program, tmp_path):
    def step(call, cpu, shim, planted=None, **switches):
        (tmp_path / "sites").write_bytes(sites(shim))
        (cache,) = (
            at
            for name, at in symbols_of(shim).items()
            if re.fullmatch(r"(cpu_features\.)?cached(\.\d+)?", name)
        )
        env = {"TRACE_OFFSET_base": "0", "TRACE_OFFSET_features": cache}
        command = (program("mxcsr.c", "trace.c"), tmp_path / "sites", call, cpu)
        return run(*command, shim=planted or shim, report=False, env=env, **switches).stdout.strip()

    return step


@needs_cpu("avx2")
@pytest.mark.parametrize("build", SHIM_BUILDS)
def test_the_inverse_sets_it_only_on_a_listed_cpu(events, build):
    assert events("inverse", "listed", shim_by(build), inverse="avx2") == GUARDED
    assert events("gcd", "listed", shim_by(build), inverse="avx2") == GUARDED
    assert events("gcd", "spared", shim_by(build), inverse="avx2") == "M kept"


@pytest.mark.parametrize("call", ["power", "product"])
def test_ifma_sets_it_on_a_listed_cpu(events, call):
    assert events(call, "listed", **IFMA.forced) == GUARDED


@needs_cpu("avx2")
@needs_cpu("fma")
def test_the_avx2_exponentiation_sets_it_everywhere_and_fences_it_on_a_listed_cpu(events):
    assert events("power", "listed", SHIM, modexp="avx2") == "Lflmlfl kept"
    assert events("power", "spared", SHIM, modexp="avx2") == "Lml kept"


@needs_cpu("avx2")
@pytest.mark.parametrize(
    ("pattern", "symptom"),
    [(r"v?ldmxcsr.*%rip", "LFMFL kept"), (r"v?ldmxcsr.*%r[sb]p", "Lfmfl changed")],
)
def test_a_planted_miss_is_caught(events, tmp_path, pattern, symptom):
    faulty = without(SHIM, tmp_path, "inverse_gcd", pattern)
    assert events("gcd", "listed", SHIM, planted=faulty, inverse="avx2") == symptom


def with_affected_instructions(*objects):
    sections = output_of("objdump", "--disassemble", "--no-show-raw-insn", *objects)
    _, *parts = re.split(r"(?m)^(\S+): +file format.*", sections)
    return [
        path
        for path, code in zip(parts[::2], parts[1::2], strict=True)
        if re.search(rf":\t{AFFECTED}", code)
    ]


@pytest.mark.parametrize("build", SHIM_BUILDS)
def test_no_other_code_has_such_an_instruction(build):
    built = PROBES.parent if build == "shipped" else shim_by(build).parent
    found = with_affected_instructions(*built.glob("shim/**/*.o"))
    guarded = r".*/kernels/(inverse/avx2|modexp/(ifma|avx512|avx2|fma)/\w+)\.o"
    assert found
    assert [path for path in found if not re.fullmatch(guarded, path)] == []


def test_such_an_instruction_is_found(tmp_path):
    source = tmp_path / "planted.c"
    source.write_text('__asm__("pmuludq %xmm0, %xmm1");\n')
    planted = compile_c(tmp_path / "planted.o", source, flags=("-c",), libs=())
    assert with_affected_instructions(planted) == [str(planted)]
