"""One `speed` run's ratios to stock against another's. Their rates are never compared."""

from collections.abc import Sequence
from pathlib import Path

from shimbench import compare, reports
from shimbench.configs import DEFAULTS, FOUR, STOCK
from shimbench.errors import InputError, MeasurementError
from shimbench.gate.rule import Comparison
from shimbench.model import Run
from shimbench.studies.speed import MAIN_BITS, RATE, case_name

CONFIGS = (DEFAULTS, *FOUR)
BLIND_SPOT = (
    "Only ratios to stock are compared with the stored run, so this check cannot see OpenSSL "
    "itself slowing down: --baseline-openssl can."
)


def load(path: Path) -> Run:
    run = reports.load(path).run
    if run.study != "speed":
        raise InputError(f"{path} is a run of {run.study}: name one made by `shimbench run speed`")
    if missing := [name for name in CONFIGS if name not in run.configs]:
        raise InputError(f"{path}: damaged: it lacks the configuration {missing[0]}")
    return run


def default_bits(baseline: Run) -> list[int]:
    return [MAIN_BITS] if MAIN_BITS in baseline.settings["bits"] else baseline.settings["bits"]


def require_comparable(baseline: Run, candidate: Run, bits: Sequence[int]) -> None:
    """Refuses with every reason. Reach is known, and checked, once the candidate has proofs."""
    then, now = _conditions(baseline), _conditions(candidate)
    sizes = baseline.settings["bits"]
    if sizes == candidate.settings["bits"] and (absent := sorted(set(bits) - set(sizes))):
        raise InputError(f"--bits {absent[0]}: the runs have only {', '.join(map(str, sizes))}")
    if candidate.proofs:
        then["reach"], now["reach"] = baseline.reach, candidate.reach
    differing = [name for name in then if then[name] != now[name]]
    if not all(set(bits) <= set(run.settings["bits"]) for run in (baseline, candidate)):
        differing.append("key size")
        then["key size"], now["key size"] = baseline.settings["bits"], candidate.settings["bits"]
    if differing:
        raise InputError(
            "cannot compare: the runs differ in "
            + "; ".join(f"{name} (baseline {then[name]}, now {now[name]})" for name in differing)
            + ". Store a baseline under the same conditions with `shimbench run`."
        )
    for name in CONFIGS:  # on one CPU, this means that a kernel was lost or gained
        if baseline.configs[name].env != candidate.configs[name].env:
            raise MeasurementError(
                f"a switch changed: the baseline ran '{baseline.label(name)}', "
                f"and the candidate '{candidate.label(name)}'"
            )


def _conditions(run: Run) -> dict[str, object]:
    return {
        "CPU": run.machine.cpu,
        "CPU features": sorted(run.machine.features),
        "OPENSSL_ia32cap": run.environment.get("OPENSSL_ia32cap", "unset"),
        "prime count": run.settings.get("primes", 2),
        "schedule": f"{run.settings['schedule']} for {run.settings['seconds']} s",
    }


def comparisons(
    baseline: Run, candidate: Run, configs: Sequence[str], bits: Sequence[int], ops: Sequence[str]
) -> list[Comparison]:
    def logs(run: Run, config: str, case: str) -> list[float]:
        return compare.contrast_logs(run, {config: 1, STOCK: -1}, case, RATE)

    return [
        Comparison(
            name,
            candidate.label(name),
            case,
            logs(candidate, name, case),
            logs(baseline, name, case),
        )
        for case in (case_name(size, operation) for size in bits for operation in ops)
        for name in configs
    ]
