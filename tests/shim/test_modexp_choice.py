"""Which exponentiation kernel `auto` takes on each kind of CPU, whichever CPU this is."""

import pytest
from shim_support import run
from test_cpu import BITS
from test_modexp_kernel import link, objects

WIDE = "AVX2 FMA AVX512"


@pytest.fixture(scope="module")
def choice(tmp_path_factory):
    program = link(
        tmp_path_factory.mktemp("choice") / "c", "modexp_choice.c", "gcc", objects("gcc")
    )
    return lambda names: run(program, sum(BITS[name] for name in names.split()), shim=None).stdout


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        pytest.param(f"{WIDE} IFMA AMD ZEN3", "ifma 4 4 7 5", id="zen4"),
        pytest.param(f"{WIDE} IFMA AVX_IFMA", "ifma 4 4 7 5", id="both-ifmas"),
        pytest.param(f"{WIDE} INTEL_CORE SKYLAKE_SERVER", "avx512 12 14 0 14", id="xeon-gold"),
        pytest.param(
            f"{WIDE} INTEL_CORE SKYLAKE_SERVER ONE_FMA", "avx2 14 29 29 0", id="xeon-silver"
        ),
        pytest.param("AVX2 FMA AMD ZEN3", "avx2 6 13 13 13", id="zen3"),
        pytest.param("AVX2 FMA AMD ZEN2", "avx2 14 29 29 29", id="zen2"),
        pytest.param("AVX2 FMA INTEL_CORE", "avx2 14 29 29 0", id="skylake"),
        pytest.param("AVX2 FMA AMD", "off", id="zen1"),
        pytest.param("AVX2 FMA", "off", id="unknown-or-hybrid"),
        pytest.param("AVX2 FMA AVX_IFMA INTEL_CORE", "off", id="avx-ifma"),
        pytest.param("AVX2 FMA IFMA AMD ZEN3", "off", id="only-bw-hidden"),
        pytest.param("AVX2 AMD ZEN3", "off", id="fma-hidden"),
        pytest.param("FMA AMD ZEN3", "off", id="avx2-hidden"),
    ],
)
def test_auto_takes_a_kernel_only_where_it_wins(choice, features, expected):
    assert choice(features) == expected
