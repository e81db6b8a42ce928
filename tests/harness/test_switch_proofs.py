"""Each way in which a switch can fail to take effect is planted, and must be caught."""

from pathlib import Path

import pytest

from shimbench.measure import proof
from shimbench.system.configs import Config, preload
from shimbench.system.openssl import OpenSSL

EXERCISED = {"blinding", "addsub", "inverse"}


def config(**env):
    env = {"SHIM_BLINDING": "off", "SHIM_ADDSUB": "avx512"} | env
    return Config("c", "c", OpenSSL(Path("openssl"), "OpenSSL 3.0.0", (), None), Path("s"), env)


def report(**changes):
    sound = {
        "libcrypto": {"reach": "internal"},
        "blinding": {"private_ops": 9, "blinded_ops": 0},
        "addsub": {"kernel": "avx512", "word_loops": True, "calls": 5, "word_calls": 5},
        "inverse": {"calls": 0},
    }
    changed = {section: fields | changes.get(section, {}) for section, fields in sound.items()}
    return changed | {"fast": "off"}


def test_a_sound_report_passes():
    assert proof.faults(config(), report(), EXERCISED) == []
    assert proof.gaps(config(), report(), EXERCISED) == []


@pytest.mark.parametrize(
    ("env", "changes", "fault"),
    [
        ({}, {"blinding": {"blinded_ops": 1}}, "1 of 9"),
        ({"SHIM_BLINDING": "on"}, {"blinding": {"blinded_ops": 8}}, "8 of 9"),
        ({}, {"blinding": {"private_ops": 0}}, "no private-key operation"),
        ({}, {"addsub": {"calls": 0, "word_calls": 0}}, "served no call"),
        ({}, {"addsub": {"kernel": "scalar"}}, "scalar, not avx512"),
        ({"SHIM_ADDSUB": "off"}, {"addsub": {"kernel": "off"}}, "addsub is off, yet"),
        ({}, {"inverse": {"calls": 1}}, "inverse is off, yet"),
        ({"SHIM_INVERSE": "on"}, {}, "inverse is on, yet"),
    ],
)
def test_a_switch_that_did_nothing_is_a_fault(env, changes, fault):
    (found,) = proof.faults(config(**env), report(**changes), EXERCISED)
    assert fault in found


@pytest.mark.parametrize(
    ("changes", "gap"),
    [
        ({"libcrypto": {"reach": "external"}}, "reach: external"),
        ({"addsub": {"word_loops": False}}, "word loops"),
        ({"blinding": {"private_ops": None, "blinded_ops": None}}, "cannot be observed"),
    ],
)
def test_incomplete_reach_is_a_gap(changes, gap):
    (found,) = proof.gaps(config(), report(**changes), EXERCISED)
    assert gap in found


def test_preloading_keeps_what_is_there_and_survives_spaces():
    assert preload({"LD_PRELOAD": "x.so"}, Path("/a b/libshim.so")) == {
        "LD_PRELOAD": "x.so libshim.so",
        "LD_LIBRARY_PATH": "/a b",
    }


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({}, None),
        ({"modexp": {"kernel": "off", "declined": {"size": 0}}}, None),
        ({"modexp": {"kernel": "ifma", "declined": {"size": 3}}}, None),
        ({"modexp": {"kernel": "ifma", "declined": {"size": 0}}}, "modexp is auto, yet"),
        ({"inverse": {"calls": 0}}, "inverse is on, yet"),
        ({"fast": "off"}, "SHIM_FAST is on, yet"),
    ],
)
def test_fast_is_proved_for_every_kernel_that_did_not_step_aside(changes, fault):
    modexp = {"kernel": "ifma", "public_calls": 4, "declined": {"size": 0}}
    seen = report(inverse={"calls": 1}) | {"fast": "on", "modexp": modexp} | changes
    found = proof.faults(config(SHIM_FAST="on"), seen, {*EXERCISED, "modexp"})
    assert [fault in each for each in found] == [True] * bool(fault)
