"""The flags that put a user's own command under the shim."""

import argparse
import os
from pathlib import Path

from shimbench.errors import InputError, ShimbenchError
from shimbench.system import openssl
from shimbench.system.configs import Target

WORDS = {"addsub": ("auto", "on", "off"), "inverse": ("on", "off"), "modexp": ("auto", "on", "off")}
"""What each family's switch takes besides the name of a kernel."""


def add_to(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--fast", action="store_const", const="on", help="turn on every accelerator that is unset")
    add("--blinding", type=str.lower, choices=("app", "on", "off"))
    add("--addsub", type=str.lower, metavar="MODE", help="auto, off, or a kernel that doctor lists")
    for family, alone in (("inverse", "on"), ("modexp", "auto")):
        text = f"{alone} (if given alone), off, or a kernel"
        add(f"--{family}", type=str.lower, nargs="?", const=alone, metavar="MODE", help=text)


def variables(args: argparse.Namespace, shim: Path) -> dict[str, str]:
    """The SHIM_* variables of the switches that were given."""
    given = {name: getattr(args, name) for name in ("fast", "blinding", *WORDS)}
    if named := [name for name, words in WORDS.items() if given[name] not in (None, *words)]:
        _require_kernels({family: given[family] for family in named}, shim)
    return {f"SHIM_{name.upper()}": value for name, value in given.items() if value is not None}


def users_environment() -> dict[str, str]:
    """As we were given it: in the C locale, Python adds LC_CTYPE to its own."""
    env = dict(os.environ)
    if b"\0LC_CTYPE=" not in b"\0" + Path("/proc/self/environ").read_bytes():
        env.pop("LC_CTYPE", None)
    return env


def _require_kernels(wanted: dict[str, str], shim: Path) -> None:
    """The shim refuses a bad name too, but only once the command has loaded libcrypto."""
    try:
        listed = Target(openssl.locate(), shim).listed_kernels
    except ShimbenchError:  # there is no openssl in which it answers
        return
    for family, kernel in wanted.items():
        names = [each["name"] for each in listed[family]]
        if kernel not in names:
            choices = ", ".join([*WORDS[family], *names])
            raise InputError(f"--{family}: invalid choice: {kernel!r}: use one of {choices}")
