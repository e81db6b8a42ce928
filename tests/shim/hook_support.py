"""A shim for each kernel on any CPU: the shipped one, or else the portable build.

Tests on the portable build have `-portable` in their names. Those of stack use need the real
kernel, and skip without it.
"""

import functools
import shutil
from dataclasses import dataclass

import pytest
from shim_support import (
    C_DIR,
    CPU_FLAGS,
    PROBES,
    SHIM,
    build_shim,
    copy_sources,
    listed,
    plant,
    run,
    shared_build,
)

WITH_LIBM = "LDFLAGS=-Wl,--no-as-needed -lm"


def portable_shim():
    """The exponentiation and add/sub kernels as plain C, which is some 25 times slower."""
    fma = " -mavx2 -mfma" * ({"avx2", "fma"} <= CPU_FLAGS)  # libm's is slower still
    variables = [
        f"CPPFLAGS=-DSHIM_PORTABLE -I{C_DIR} -DADDSUB_INTRINSICS='<addsub_simde.h>'",
        f"CFLAGS=-O2 -Wno-psabi{fma}",
        WITH_LIBM,
    ]
    return shared_build("portable-shim" + "-fma" * bool(fma), *variables) / "libshim.so"


@dataclass(frozen=True)
class Kernel:
    family: str
    name: str
    native: bool

    def __str__(self):
        return self.name + "-portable" * (not self.native)

    @property
    def shim(self):
        return SHIM if self.native else portable_shim()

    @property
    def forced(self):
        """Options for `run`."""
        return {"shim": self.shim, self.family: self.name}


def kernels_by_name(family):
    """In the order of the shim's table."""
    return {row["name"]: Kernel(family, row["name"], row["runs"]) for row in listed(family)}


def each_kernel_of(family):
    return pytest.mark.parametrize("kernel", kernels_by_name(family).values(), ids=str)


@functools.cache
def accelerating_shim():
    """One in which SHIM_FAST takes an exponentiation kernel for RSA-2048."""
    counts = run("openssl", "version", fast="on").report["modexp"]
    return portable_shim() if counts["kernel"] == "off" else SHIM


def with_fault(shim, directory, source, right, wrong):
    """A copy of either shim with a fault in one C file outside the kernels, which is all that is
    compiled again."""
    tree = copy_sources(directory / "tree")
    plant(tree / source, right, wrong)
    built = PROBES.parent if shim == SHIM else shim.parent
    shutil.copytree(built / "shim", directory / "shim", copy_function=shutil.copy)
    (directory / source).with_suffix(".o").unlink()
    return build_shim(directory, WITH_LIBM, root=tree)
