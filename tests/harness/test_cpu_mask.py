"""A run with features hidden never passes for one on the CPU as it is."""

from pathlib import Path

import pytest
from harness_support import simulated_run
from msgspec.structs import replace

from shimbench.data.cpu_mask import AVX512_HIDDEN, MASKED, VARIABLE, label
from shimbench.data.model import Machine
from shimbench.report import answers, overlay, reports


def masked(setting, features=("avx2", "avx512f")):
    return replace(
        simulated_run(rounds=3),
        machine=Machine("Zen 4", 1, [*features], "Linux"),
        environment={} if setting is None else {VARIABLE: setting},
    )


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        (None, None),
        (":~0x10000", AVX512_HIDDEN),
        (":~0xd0230000:~0:~0:~0", AVX512_HIDDEN),
        (":~65536", AVX512_HIDDEN),
        (":~0200000", AVX512_HIDDEN),
        (":0x128", AVX512_HIDDEN),
        ("~0", AVX512_HIDDEN),
        (":~0x200000", MASKED),
        (":0xffffffff", MASKED),
        ("::~0", MASKED),
        ("(set)", MASKED),
    ],
)
def test_the_mask_is_read_as_libcrypto_reads_it(setting, expected):
    assert label(masked(setting)) == expected


def test_what_the_cpu_lacks_is_not_called_hidden():
    assert label(masked(":~0x10000", ["avx2"])) == MASKED


def test_the_label_goes_wherever_the_numbers_go():
    hidden, plain = (
        reports.Report(Path(), run, reports.summarise(run)) for run in map(masked, (":0", None))
    )
    assert AVX512_HIDDEN in hidden.context
    assert any(AVX512_HIDDEN in warning for warning in hidden.summary.warnings)
    assert AVX512_HIDDEN in answers.text([hidden], Path())
    labels = list(overlay.series([hidden, plain]))
    assert labels == [f"Zen 4, {AVX512_HIDDEN}", "Zen 4"]
