"""What the shim asks of the system while a process starts: counts, never times."""

from collections import defaultdict

import pytest
from shim_support import SHIM, SUPPORTED, run

PAGE = 4096


@pytest.fixture
def calls(program):
    """For each kind of call in log_calls.c, the pages of each that `openssl version` makes."""
    preload = f"{program('log_calls.c', flags=('-shared', '-fPIC'), libs=())} {SHIM}"

    def log(openssl, report=False, **switches):
        done = run(
            openssl.program, "version", openssl=openssl, shim=preload, report=report, **switches
        )
        seen = defaultdict(list)
        for kind, start, length in map(str.split, done.stderr.splitlines()):
            seen[kind].append(range(int(start), int(start) + int(length), PAGE))
        return seen

    return log


def pages(spans):
    return {page for span in spans for page in span}


@pytest.mark.parametrize("openssl", SUPPORTED)
def test_all_switches_share_one_page_of_stubs_and_open_no_page_twice(calls, openssl):
    seen = calls(openssl, fast="on", blinding="on")
    assert len(seen["map"]) == 1
    assert len(seen["seal"]) <= len(seen["open"]) <= len(pages(seen["open"])) <= 24
    assert pages(seen["seal"]) == pages(seen["open"])


@pytest.mark.parametrize("openssl", SUPPORTED)
def test_a_switch_that_is_off_changes_no_code(calls, openssl):
    seen = calls(openssl, addsub="off")
    assert (len(seen["share"]), len(seen["map"])) == (1, 0)
    assert len(seen["open"]) == (openssl.name >= "4" and openssl.prefix is not None)  # RSA's method
    assert len(seen["open"]) < len(calls(openssl)["open"]) < len(calls(openssl, fast="on")["open"])


@pytest.mark.parametrize("openssl", SUPPORTED)
def test_only_a_report_resolves_the_librarys_path(calls, openssl):
    assert not calls(openssl, fast="on")["resolve"]
    assert calls(openssl, report=True)["resolve"]
