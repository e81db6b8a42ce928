"""Which features the shim sees: from CPUID's words, and through OPENSSL_ia32cap."""

import ctypes
import re

import pytest
from shim_support import CPU_FLAGS, ROOT, SUPPORTED, compile_c, run

HEADER = (ROOT / "shim/kernels/cpu.h").read_text()
BITS = {name: 1 << int(bit) for name, bit in re.findall(r"CPU_(\w+) = 1 << (\d+)", HEADER)}
INSTRUCTIONS = {"SSE42", "AVX2", "FMA", "BMI2", "AVX512", "IFMA", "AVX_IFMA"}
V3_0, V3_4, V3_5 = 0x30000130, 0x30400010, 0x30500000
AMD, INTEL, HYGON = b"Auth", b"Genu", b"Hygo"
GUEST, HYBRID, MCDT_NO = 1 << 31, 1 << 15, 1 << 5


class Words(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_uint32) for name in ("vendor", "eax", "ecx", "ebx7", "edx7", "eax71")),
        ("edx72", ctypes.c_uint32),
        ("state", ctypes.c_uint32),
        ("brand", ctypes.c_char * 52),
    )


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    sources = (ROOT / "shim/kernels/cpu.c", ROOT / "shim/hooks/ia32cap.c")
    output = tmp_path_factory.mktemp("cpu") / "cpu.so"
    built = ctypes.CDLL(compile_c(output, *sources, flags=("-shared", "-fPIC"), libs=()))
    built.ia32cap_allows.argtypes = (ctypes.c_char_p, ctypes.c_ulong)
    return built


def names(features):
    return {name for name, bit in BITS.items() if features & bit}


def decode(library, vendor, *words):
    return names(library.cpu_decode(ctypes.byref(Words(int.from_bytes(vendor, "little"), *words))))


def allows(library, setting, version):
    return names(library.ia32cap_allows(None if setting is None else setting.encode(), version))


@pytest.mark.parametrize(
    ("vendor", "signature", "ecx", "edx7", "traits"),
    [
        pytest.param(AMD, 0x600F20, 0, 0, "AMD", id="piledriver"),
        pytest.param(AMD, 0x800F12, 0, 0, "AMD", id="zen1"),
        pytest.param(AMD, 0x820F01, 0, 0, "AMD", id="zen1-dali"),
        pytest.param(AMD, 0x830F10, 0, 0, "AMD ZEN2", id="rome"),
        pytest.param(AMD, 0x870F10, 0, 0, "AMD ZEN2", id="matisse"),
        pytest.param(AMD, 0xA00F11, GUEST, 0, "AMD ZEN3", id="milan"),
        pytest.param(AMD, 0xA10F11, 0, 0, "AMD ZEN3", id="genoa"),
        pytest.param(AMD, 0xB00F21, 0, 0, "AMD", id="turin"),
        pytest.param(HYGON, 0x900F01, 0, 0, "", id="dhyana"),
        pytest.param(INTEL, 0x306A9, 0, 0, "", id="ivy-bridge"),
        pytest.param(INTEL, 0x406F1, GUEST, 0, "", id="broadwell-ep"),
        pytest.param(INTEL, 0x906EA, 0, 0, "INTEL_CORE", id="coffee-lake"),
        pytest.param(INTEL, 0x50657, 0, 0, "INTEL_CORE SKYLAKE_SERVER", id="cascade-lake"),
        pytest.param(INTEL, 0x606A6, GUEST, 0, "INTEL_CORE", id="ice-lake-sp"),
        pytest.param(INTEL, 0x806F8, GUEST, 0, "INTEL_CORE", id="sapphire-rapids"),
        pytest.param(INTEL, 0x90675, 0, 0, "INTEL_CORE", id="alder-lake-big"),
        pytest.param(INTEL, 0x90672, 0, HYBRID, "", id="alder-lake"),
        pytest.param(INTEL, 0x90672, GUEST, 0, "", id="alder-lake-guest"),
        pytest.param(INTEL, 0xC0662, 0, HYBRID, "", id="arrow-lake"),
        pytest.param(INTEL, 0xB06E0, 0, 0, "", id="alder-lake-n"),
        pytest.param(INTEL, 0xA06F3, 0, 0, "", id="sierra-forest"),
        pytest.param(INTEL, 0x50671, 0, 0, "", id="knights-landing"),
        pytest.param(INTEL, 0x50F50, 0, 0, "", id="another-family"),
    ],
)
def test_a_core_is_told_by_its_signature(library, vendor, signature, ecx, edx7, traits):
    assert decode(library, vendor, signature, ecx, 0, edx7, 0, MCDT_NO) == set(traits.split())


@pytest.mark.parametrize(
    ("vendor", "signature", "listed"),
    [
        pytest.param(AMD, 0xA00F11, False, id="milan"),
        pytest.param(AMD, 0xB00F21, False, id="turin"),
        pytest.param(INTEL, 0xF65, False, id="pentium-4"),
        pytest.param(INTEL, 0x306F2, False, id="haswell-ep"),
        pytest.param(INTEL, 0x406F1, False, id="broadwell-ep"),
        pytest.param(INTEL, 0x50663, False, id="broadwell-de"),
        pytest.param(INTEL, 0x906C0, False, id="jasper-lake"),
        pytest.param(INTEL, 0x406E3, True, id="skylake"),
        pytest.param(INTEL, 0x50657, True, id="cascade-lake"),
        pytest.param(INTEL, 0x606A6, True, id="ice-lake-sp"),
        pytest.param(INTEL, 0x806C1, True, id="tiger-lake"),
        pytest.param(INTEL, 0x90672, True, id="alder-lake"),
        pytest.param(INTEL, 0x400F10, True, id="family-19"),
    ],
)
def test_multiplies_depend_on_mxcsr_from_skylake_until_denied(library, vendor, signature, listed):
    assert ("MCDT" in decode(library, vendor, signature, 0, 0, HYBRID, 0, ~MCDT_NO)) == listed
    assert "MCDT" not in decode(library, vendor, signature, 0, 0, HYBRID, 0, MCDT_NO)


def test_only_a_skylake_server_is_judged_by_its_brand(library):
    rest = (0, 0, 0, 0, 0, 0, b"Intel(R) Xeon(R) Silver 4214 CPU @ 2.20GHz")
    assert "ONE_FMA" in decode(library, INTEL, 0x50657, *rest)
    assert "ONE_FMA" not in decode(library, INTEL, 0x606A6, *rest)


@pytest.mark.parametrize(
    ("ecx", "ebx7", "eax71", "state", "expected"),
    [
        (0xFFFA3203, 0xF1BF07AB, 0, 0xE7, "SSE42 AVX2 FMA BMI2 AVX512 IFMA"),
        (0xFFFA3203, 0xF1BF07AB, 0, 0x07, "SSE42 AVX2 FMA BMI2"),
        (0xFFFA3203, 0xF1BF07AB, 1 << 23, 0x03, "SSE42 BMI2"),
        (0xFFFA3203, 0xF1BD07AB, 0, 0xE7, "SSE42 AVX2 FMA BMI2"),  # no DQ
        (0xFFFA2203, 0x120, 1 << 23, 0x07, "SSE42 AVX2 BMI2 AVX_IFMA"),
        (0xEFFA3203, 0x120, 1 << 23, 0x07, "SSE42 BMI2"),  # no AVX
        (0, 0, 0, 0, ""),
    ],
)
def test_instructions_need_their_bits_and_registers(library, ecx, ebx7, eax71, state, expected):
    assert decode(library, b"", 0, ecx, ebx7, 0, eax71, 0, state) == set(expected.split())


def test_this_cpu_is_as_linux_describes_it(library):
    flags = {"SSE42": "sse4_2", "AVX512": "avx512vl", "IFMA": "avx512ifma"}
    flags |= {name: name.lower() for name in ("AVX2", "FMA", "BMI2")}
    expected = {name for name, flag in flags.items() if flag in CPU_FLAGS}
    assert names(library.cpu_features()) & set(flags) == expected


LEAF_7 = "AVX2 BMI2 AVX512 IFMA"
VECTORS = "AVX2 FMA AVX512 IFMA AVX_IFMA"
ALL = " ".join(sorted(INSTRUCTIONS))
FIRST = "0x1010100001000000"  # AVX, SSE4.2, FMA and FXSR
# A setting, what it hides from 3.5 on, and what else it hides before that.
SETTINGS = [
    (None, "", ""),
    ("", ALL, ""),
    ("0", ALL, ""),
    ("rubbish", ALL, ""),
    (":", f"{LEAF_7} AVX_IFMA", ""),
    ("::", "AVX_IFMA", LEAF_7),
    (":::", "", LEAF_7),
    ("~0", f"{LEAF_7} AVX_IFMA", ""),
    (":~0", "AVX_IFMA", ""),
    (":~0:~0", "", ""),
    (":~:~:~:~:~:0", "", ""),
    ("::~0x80000000000000", "AVX_IFMA", LEAF_7),
    (":~0x20:~0", "AVX2", ""),
    (":~32:~0", "AVX2", ""),
    (":~040:~0", "AVX2", ""),
    (":~0X12Fg:~0", "AVX2 BMI2", ""),
    (":~ 32:~-1", "", ""),
    (":~0x10000000000000100:~0", "BMI2", ""),
    (":~0x10000:~0", "AVX512 IFMA", ""),
    (":~0x80000000:~0", "AVX512 IFMA", ""),
    (":~0x200000:~0", "IFMA", ""),
    (":~0x40000000:~0", "AVX512", ""),  # BW
    (":~0x80000:~0", "", ""),  # ADX
    (":0x20:~0", "BMI2 AVX512 IFMA", ""),
    ("~0x100000000000:~0:~0", "FMA", ""),
    ("~0x10000000000000:~0:~0", "SSE42", ""),
    ("~0x1000000000000000:~0:~0", VECTORS, ""),
    ("~0x1000000:~0:~0", VECTORS, ""),
    (FIRST, f"{LEAF_7} AVX_IFMA", ""),
    (f"{FIRST}:~0:~0", f"{LEAF_7} AVX_IFMA", ""),
    (f"{FIRST}::0x80000000000000", LEAF_7, ""),
    (f"{FIRST}:0x120", "AVX512 IFMA AVX_IFMA", ""),
    ("0x1010100000000000:0x120", "AVX512 IFMA AVX_IFMA", ""),
]


@pytest.mark.parametrize(("setting", "hidden", "and_before"), SETTINGS)
def test_what_a_setting_hides(library, setting, hidden, and_before):
    left = set(BITS) - set(hidden.split())
    assert allows(library, setting, V3_5) == left
    for version in (V3_0, V3_4):
        assert allows(library, setting, version) == left - {"AVX_IFMA", *and_before.split()}


@pytest.mark.parametrize("openssl", SUPPORTED)
def test_libcrypto_reads_each_setting_alike(library, openssl):
    def seen(setting):
        command = ("env", "-u", "OPENSSL_ia32cap")
        command += () if setting is None else (f"OPENSSL_ia32cap={setting}",)
        text = run(*command, openssl.program, "info", "-cpusettings", openssl=openssl, shim=None)
        words = [int(word, 16) for word in re.findall(r"0x\w+", text.stdout.split()[0])] + [0]
        halves = (words[0] >> 32, words[1] & 0xFFFFFFFF, 0, words[2] >> 32)
        return decode(library, b"", 0, *halves, 0, 0xE7) & INSTRUCTIONS

    banner = run(openssl.program, "version", openssl=openssl, shim=None).stdout
    major, minor = re.findall(r"OpenSSL (\d+)\.(\d+)", banner)[-1]
    version, present = int(major) << 28 | int(minor) << 20, seen(None)
    for setting, *_ in SETTINGS:
        assert seen(setting) & present == allows(library, setting, version) & present, setting


@pytest.mark.parametrize("openssl", SUPPORTED)
def test_a_mask_steers_auto_and_not_a_forced_kernel(openssl):
    def inverse(mode, setting):
        env = {"OPENSSL_ia32cap": setting}
        done = run(openssl.program, "version", openssl=openssl, inverse=mode, env=env)
        return done.report["inverse"]["kernel"]

    no_avx = "~0x1000000000000000:~0"
    assert inverse("on", no_avx) == "scalar"
    if "avx2" in CPU_FLAGS:
        assert inverse("avx2", no_avx) == "avx2"
