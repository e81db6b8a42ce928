"""What the shim's tests share: OpenSSL builds, a C compiler, and a preloading runner."""

import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHIM = ROOT / "libshim.so"
C_DIR = ROOT / "tests" / "shim" / "c"
# `make upstream-openssl` puts one prefix per version here.
UPSTREAM_DIR = Path(os.environ.get("UPSTREAM_OPENSSL_DIR") or ROOT / "build" / "openssl").resolve()
CPU_FLAGS = frozenset(Path("/proc/cpuinfo").read_text().split())
KERNEL_FLAGS = {"avx512": "avx512vl", "avx2": "avx2", "sse42": "sse4_2", "scalar": "lm"}
WIDEST = next(kernel for kernel, flag in KERNEL_FLAGS.items() if flag in CPU_FLAGS)


def needs_cpu(flag):
    return pytest.mark.skipif(flag not in CPU_FLAGS, reason=f"this CPU lacks {flag}")


def needs_program(name):
    return pytest.mark.skipif(not shutil.which(name), reason=f"{name} is not installed")


KERNELS = [pytest.param(kernel, marks=needs_cpu(flag)) for kernel, flag in KERNEL_FLAGS.items()]
COMPILERS = [pytest.param(name, marks=needs_program(name)) for name in ("gcc", "clang")]


@dataclass(frozen=True)
class OpenSSL:
    """An installed OpenSSL; the system's if `prefix` is None."""

    name: str
    prefix: Path | None = None

    @property
    def program(self):
        return str(self.prefix / "bin" / "openssl") if self.prefix else "openssl"

    @property
    def library(self):
        return (
            str((self.prefix / "lib/libcrypto.so").resolve()) if self.prefix else "libcrypto.so.3"
        )

    @property
    def env(self):
        return {"LD_LIBRARY_PATH": str(self.prefix / "lib")} if self.prefix else {}


SYSTEM = OpenSSL("system")


def upstream(version):
    """An upstream-linked build as a test parameter, skipped where it is not installed."""
    build = OpenSSL(version, UPSTREAM_DIR / version)
    reason = f"OpenSSL {version} is not installed; `make upstream-openssl` fetches it"
    missing = pytest.mark.skipif(not Path(build.program).exists(), reason=reason)
    return pytest.param(build, id=version, marks=missing)


# The system's, 3.0 and 3.6, and any other 3.x that is installed.
SUPPORTED = [pytest.param(SYSTEM, id="system")] + [
    upstream(version)
    for version in sorted({"3.0", "3.6", *(path.name for path in UPSTREAM_DIR.glob("3.*"))})
]


def compile_c(output, *sources, flags=(), libs=("-lcrypto",), cc="gcc"):
    """Builds `output`; a relative source is in tests/shim/c. Returns its path."""
    warnings = ["-Wall", "-Wextra", "-Werror"]
    command = [cc, "-std=c11", "-D_GNU_SOURCE", "-O2", *warnings, f"-I{ROOT / 'shim'}", *flags]
    command += ["-o", output, *(C_DIR / source for source in sources), *libs, "-pthread", "-ldl"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return output


def build_shim(directory, *variables, root=ROOT):
    """Builds another libshim.so with make variables such as CC=clang. Returns its path."""
    shim = directory / "libshim.so"
    command = ["make", "-s", "-C", root, f"BUILD={directory}", f"SHIM={shim}", "WERROR=-Werror"]
    done = subprocess.run(
        [*command, *variables], env=clean_env(), capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return shim


def copy_sources(tree):
    """A copy of all that `make` needs, for build_shim's `root`."""
    for folder in ("shim", "mk"):
        shutil.copytree(ROOT / folder, tree / folder)
    shutil.copy(ROOT / "Makefile", tree)
    return tree


def plant(path, right, wrong):
    """Plants a fault in a copied source file."""
    source = path.read_text()
    assert right in source, f"{path.name} no longer has the code that this test breaks"
    path.write_text(source.replace(right, wrong))


def clean_env():
    unwanted = ("SHIM_", "LD_PRELOAD", "MAKE", "MFLAGS")
    return {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    reports: list

    @property
    def report(self):
        (only,) = self.reports
        return only


def run(*command, openssl=SYSTEM, shim=SHIM, report=True, status=0, env=(), **switches):
    """Runs a command under `shim` (None for stock), with blinding="off" as SHIM_BLINDING=off.

    Asserts the exit status unless `status` is None.
    """
    with tempfile.TemporaryDirectory() as directory:
        log = Path(directory) / "report"
        variables = clean_env() | openssl.env
        variables |= {"LD_PRELOAD": str(shim)} if shim else {}
        variables |= {"SHIM_REPORT": str(log)} if report else {}
        variables |= {f"SHIM_{name.upper()}": value for name, value in switches.items()}
        done = subprocess.run(
            [str(word) for word in command],
            env=variables | dict(env),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=300,
            check=False,
        )
        lines = log.read_text().splitlines() if log.exists() else []
    assert status in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}{done.stderr}"
    return Run(done.returncode, done.stdout, done.stderr, [json.loads(line) for line in lines])
