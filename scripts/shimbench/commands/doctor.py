"""`shimbench doctor`."""

import ctypes
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from shimbench.arguments import command_parser
from shimbench.data import cpu_mask
from shimbench.data.model import Json
from shimbench.errors import Exit, InputError
from shimbench.measure import fast_verdict, hyperfine, proof
from shimbench.present import terminal
from shimbench.present.summary import Table
from shimbench.system import assets, children, machine, nginx, openssl
from shimbench.system.configs import Config, Target

SUMMARY = "say what SHIM_FAST will do here, which kernels run, and what is missing"
EXAMPLES = """\
It exits 0 if the four configurations can be measured in full, and 1 if not.

examples:
  shimbench doctor
  shimbench doctor --openssl ~/src/openssl/apps/openssl
"""
FAMILIES = {"addsub": "add/sub", "inverse": "inverse", "modexp": "modexp"}
JOBS = {
    "pair": "RSA's private operation, by prime",
    "single": "other secret exponents",
    "public": "verifying and encrypting",
    "double": "DSA verifying",
}


class Finding(NamedTuple):
    subject: str
    text: str
    fine: bool = True


def main(argv: list[str]) -> int:
    parser = command_parser("doctor", SUMMARY, EXAMPLES)
    parser.add_argument("--openssl", metavar="PATH", help="a program, build tree or prefix")
    parser.add_argument("--shim", type=Path, metavar="PATH", help="another build of libshim.so")
    args = parser.parse_args(argv)
    target = Target(openssl.locate(args.openssl), assets.chosen_shim(args.shim))
    with tempfile.TemporaryDirectory(prefix="shimbench-") as scratch:
        key = Path(scratch, "key.pem")
        fast = _obstacle(target, key) or _sign(target.shimmed("fast", "", SHIM_FAST="on"), key)
        findings = [*_setting(target), *_switches(target, key, fast), *_tools()]
    table = Table("", ["", ""], [[subject, text] for subject, text, _ in findings])
    print(terminal.page([fast_verdict.of(fast), "", table]).rstrip())
    return Exit.OK if all(finding.fine for finding in findings) else Exit.FAILED


def _setting(target: Target) -> Iterator[Finding]:
    yield Finding("CPU", machine.describe().name)
    if (mask := children.passed_on().get(cpu_mask.VARIABLE)) is not None:
        yield Finding("", f"masked by {cpu_mask.VARIABLE}={mask}. Runs will say so.")
    yield Finding("openssl", f"{target.openssl.version}, {target.openssl.program}")
    yield Finding("libcrypto", str(target.openssl.libcrypto or "none is loaded"))
    yield Finding("shim", str(target.shim))


def _obstacle(target: Target, key: Path) -> str | None:
    """Makes the key, or says why no signature can be tried under the shim."""
    if obstacle := target.openssl.preload_obstacle:
        return f"shim not loaded: {obstacle}"
    generate: children.Command = [target.openssl.program, "genrsa", "-out", key, "2048"]
    env = target.openssl.environment()
    result = children.run(generate, env, timeout=120, check=False)
    if not result.returncode:
        return None
    # ID:error:CODE:LIBRARY:FUNCTION:REASON:...
    error = re.search(r":error:\w+:([^:]*):[^:]*:([^:]*)", result.stderr)
    cause = ": ".join(error.groups()) if error else f"status {result.returncode}"
    return (
        f"openssl can't make an RSA key even without the shim ({cause}). Check "
        f"{env.get('OPENSSL_CONF', 'its openssl.cnf')}: one that asks for FIPS fails so unless "
        "that provider is installed and active."
    )


def _switches(target: Target, key: Path, fast: Json | str) -> Iterator[Finding]:
    if isinstance(fast, str):
        yield Finding("reach", "not seen", fine=False)
        return
    library, addsub = fast["libcrypto"], fast["addsub"]
    if library["reach"] == "none":
        yield Finding("reach", f"none, because {library['limit']}", fine=False)
        return
    if addsub["word_loops"]:
        yield Finding("reach", "full: libcrypto's own calls and its word loops")
    elif library["link_time_optimised"] and library["reach"] == "internal":
        yield Finding("reach", f"libcrypto's own calls, but {library['limit']}. Runs will say so.")
    else:
        mend = "To measure what is left, give --allow-partial."
        text = f"{library['reach']} calls, but no word loops, because {library['limit']}. {mend}"
        yield Finding("reach", text, fine=False)
    if fast["fips_provider"]:
        mend = "To measure, use an OPENSSL_CONF that selects the default provider."
        yield Finding("FIPS", f"its provider has its own arithmetic and is left untouched. {mend}")
    yield _blinding(target.defaults(), key)
    for family, subject in FAMILIES.items():
        first, *rest = _family(fast, family)
        yield Finding(subject, first)
        yield from (Finding("", line) for line in rest)


def _family(report: Json, family: str) -> Iterator[str]:
    """What runs under SHIM_FAST=on."""
    use = report[family]
    if use["kernel"] == "off":
        yield f"SHIM_FAST takes no kernel, because {use['why_not'] or 'the shim stepped aside'}"
    else:
        calls = sum(use.get(counter, 0) for counter in proof.COUNTERS)
        when = "by default" if family == "addsub" else "with SHIM_FAST=on"
        yield f"{use['kernel']} {when}; calls served in a signature: {calls:,}"
        if family == "addsub" and use["kernel"] != "scalar":
            lengths = use["vector_from_bits"]
            places = {"bignum": "BN calls", "in_place": "in place", "words": "word loops"}
            starts = (
                f"{place} from {bits:,} bits" if (bits := lengths[name]) else f"{place} never"
                for name, place in places.items()
            )
            yield f"{', '.join(starts)}; scalar below"
        for job, spans in use["serves"].items() if family == "modexp" else ():
            sizes = ", ".join(f"{low:,} to {high:,} bits" for low, high in spans)
            yield f"{JOBS[job]}: {sizes or 'left to libcrypto'}"
    kernels = report["kernels"][family]
    if usable := [kernel["name"] for kernel in kernels if kernel["runs"]]:
        yield f"SHIM_{family.upper()} can force {', '.join(usable)}"
    yield from (f"{k['name']} can't run: {k['why_not']}" for k in kernels if not k["runs"])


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
        yield Finding("missing", "GMP, a peer in some studies: `apt-get install libgmp10`")
    for require, needed in (
        (
            hyperfine.require,
            "`make bench`, first-use, startup and `compare` without --load need it",
        ),
        (nginx.require, "The tls study needs it"),
    ):
        try:
            require()
        except InputError as error:
            yield Finding("missing", f"{error}. {needed}.")
