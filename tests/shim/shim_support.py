"""What the shim's tests share: OpenSSL builds, a C compiler, and a preloading runner."""

import fcntl
import functools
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
# Programs are linked like the probes, to run on OpenSSL 3 or 4: see mk/any-libcrypto.mk.
PROBES = Path(os.environ.get("SHIMBENCH_PROBES") or ROOT / "build" / "probes").resolve()
ANY_LIBCRYPTO = (
    PROBES.parent / "names" / "any-crypto.so",
    f"-Wl,-z,lazy,--enable-new-dtags,-rpath,{PROBES / 'openssl'}",
)
# What a program needs to redirect functions of its own, as the shim's build left it.
REDIRECT = tuple(
    PROBES.parent / "shim" / "libcrypto" / f"{name}.o"
    for name in ("redirect", "prologue", "code", "instruction", "object", "trial")
)
CPU_FLAGS = frozenset(Path("/proc/cpuinfo").read_text().split())


def needs_cpu(flag):
    return pytest.mark.skipif(flag not in CPU_FLAGS, reason=f"this CPU lacks {flag}")


def needs_program(name):
    return pytest.mark.skipif(not shutil.which(name), reason=f"{name} is not installed")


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
        adapter = PROBES / f"openssl-{self.name[0]}"
        return {"LD_LIBRARY_PATH": f"{self.prefix / 'lib'}:{adapter}"} if self.prefix else {}

    @property
    def has_word_loops(self):
        return "lto" not in self.name


SYSTEM = OpenSSL("system")


def upstream(version):
    """An upstream-linked build as a test parameter, skipped where it is not installed."""
    build = OpenSSL(version, UPSTREAM_DIR / version)
    reason = f"OpenSSL {version} is not installed; `make upstream-openssl` fetches it"
    missing = pytest.mark.skipif(not Path(build.program).exists(), reason=reason)
    return pytest.param(build, id=version, marks=missing)


# The system's, 3.0, 3.6 and 4.0, and any other 3.x or 4.x that is installed.
SUPPORTED = [pytest.param(SYSTEM, id="system")] + [
    upstream(version)
    for version in sorted(
        {"3.0", "3.6", "4.0", *(path.name for path in UPSTREAM_DIR.glob("[34].*"))}
    )
]


def compile_c(output, *sources, flags=(), libs=ANY_LIBCRYPTO, cc="gcc"):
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


@functools.cache
def shared_build(name, *variables, goals=("all",)):
    """Makes `goals` in a folder that all tests share and later runs reuse. Returns the folder."""
    directory = ROOT / "build" / "tests" / name
    directory.mkdir(parents=True, exist_ok=True)
    with (directory / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        targets = [goal if goal == "all" else directory / goal for goal in goals]
        build_shim(directory, *variables, *targets)
    return directory


def shim_by(compiler):
    """The shipped libshim.so, or clang's."""
    if compiler == "shipped":
        return SHIM
    return shared_build("clang", "CC=clang", "CFLAGS=-O2") / "libshim.so"


SHIM_BUILDS = ["shipped", pytest.param("clang", marks=needs_program("clang"))]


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


@functools.cache
def listed(family, shim=SHIM):
    """A family's kernels as the built shim lists them, in the order of its table."""
    return run("openssl", "version", shim=shim).report["kernels"][family]


def row_of(family, name):
    return [kernel["name"] for kernel in listed(family)].index(name)


def kernels(family):
    """The names of all of them as test parameters, each skipped where it can't run."""
    return [
        pytest.param(k["name"], marks=pytest.mark.skipif(not k["runs"], reason=k["why_not"] or ""))
        for k in listed(family)
    ]


assert SHIM.exists(), "libshim.so is missing: run `make test`, which builds it"
KERNELS = kernels("addsub")
WIDEST = next(kernel["name"] for kernel in listed("addsub") if kernel["runs"])
