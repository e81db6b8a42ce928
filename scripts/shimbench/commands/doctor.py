"""`shimbench doctor`."""

import ctypes
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from shimbench import assets, children, machine, openssl, proof
from shimbench.cli import command_parser
from shimbench.configs import Config, Target
from shimbench.errors import Exit
from shimbench.model import Json

SUMMARY = "say what the shim can reach here, and what is missing"
EXAMPLES = """\
It exits 0 if the four configurations can be measured in full, and 1 if not.

examples:
  shimbench doctor
  shimbench doctor --openssl ~/src/openssl/apps/openssl
"""


class Finding(NamedTuple):
    subject: str
    text: str
    fine: bool = True


def main(argv: list[str]) -> int:
    parser = command_parser("doctor", SUMMARY, EXAMPLES)
    parser.add_argument("--openssl", metavar="PATH", help="a program, build tree or prefix")
    target = Target(openssl.locate(parser.parse_args(argv).openssl), assets.shim_library())
    with tempfile.TemporaryDirectory(prefix="shimbench-") as scratch:
        findings = [*_setting(target), *_switches(target, Path(scratch)), *_tools()]
    for subject, text, _ in findings:
        print(f"{subject:10} {text}")
    return Exit.OK if all(finding.fine for finding in findings) else Exit.FAILED


def _setting(target: Target) -> Iterator[Finding]:
    host = machine.describe()
    yield Finding("CPU", f"{host.cpu}, {'with' if 'avx512vl' in host.features else 'no'} AVX-512")
    yield Finding("openssl", f"{target.openssl.version}, {target.openssl.program}")
    yield Finding("libcrypto", str(target.openssl.libcrypto or "none is loaded"))
    yield Finding("shim", str(target.shim))


def _switches(target: Target, scratch: Path) -> Iterator[Finding]:
    if obstacle := target.openssl.preload_obstacle:
        yield Finding("reach", f"shim not loaded: {obstacle}", fine=False)
        return
    key = scratch / "key.pem"
    generate: children.Command = [target.openssl.program, "genrsa", "-out", key, "2048"]
    children.run(generate, target.openssl.environment(), timeout=120)

    default = target.defaults()
    report = _sign(default, key)
    if isinstance(report, str):
        yield Finding("reach", report, fine=False)
        return
    library, addsub = report["libcrypto"], report["addsub"]
    if library["reach"] == "none":
        mend = "Name a stock OpenSSL 3.x with --openssl."
        yield Finding("reach", f"none, because {library['limit']}. {mend}", fine=False)
        return
    if addsub["word_loops"]:
        yield Finding("reach", "full: libcrypto's own calls and its word loops")
    else:
        mend = "Use another build, or measure with --allow-partial."
        text = f"{library['reach']} calls, but no word loops, because {library['limit']}. {mend}"
        yield Finding("reach", text, fine=False)
    if report["fips_provider"]:
        mend = "To measure, use an OPENSSL_CONF that selects the default provider."
        yield Finding("FIPS", f"its provider has its own arithmetic and is left untouched. {mend}")
    yield Finding(
        "add/sub",
        f"auto takes {addsub['kernel']}, and served {addsub['calls'] + addsub['word_calls']:,} "
        f"calls in a signature; can force {', '.join(target.kernels)}",
    )
    yield _blinding(default, key)
    for switch, value in (("inverse", "on"), ("modexp", "avx512")):
        seen = _sign(default.variant(switch, switch, **{f"SHIM_{switch.upper()}": value}), key)
        text = seen if isinstance(seen, str) else f"{value}: calls served: {seen[switch]['calls']}"
        yield Finding(switch, text)


def _blinding(default: Config, key: Path) -> Finding:
    for mode in ("on", "off"):
        config = default.variant(mode, mode, SHIM_BLINDING=mode)
        report = _sign(config, key)
        faults = [report] if isinstance(report, str) else proof.faults(config, report, {"blinding"})
        if faults:
            return Finding("blinding", "; ".join(faults), fine=False)
    return Finding("blinding", "was seen to start and to stop")


def _sign(config: Config, key: Path) -> Json | str:
    """The shim's report of one signature, or why there is none."""
    log = key.with_name(f"{config.name}.report")
    command: children.Command = [config.openssl.program, "dgst", "-sha256", "-sign", key, key]
    result = children.run(command, config.environment() | {"SHIM_REPORT": str(log)}, check=False)
    if result.returncode:
        lines = result.stderr.splitlines() or [f"signing ended with status {result.returncode}"]
        return lines[-1].removeprefix("libshim: ")
    return proof.read_report(log) or "shim not loaded: it left no report. Build it again."


def _tools() -> Iterator[Finding]:
    try:
        ctypes.CDLL("libgmp.so.10")
    except OSError:
        yield Finding("missing", "GMP, a peer in some studies: apt-get install libgmp10")
    if not shutil.which("hyperfine"):
        yield Finding("missing", "hyperfine, for first-use and startup: apt-get install hyperfine")
    if not (shutil.which("nginx") or shutil.which("/usr/sbin/nginx")):
        yield Finding("missing", "nginx, for the tls study: apt-get install nginx-light")
