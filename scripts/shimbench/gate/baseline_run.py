"""One run's ratios to stock against another's. Their rates are never compared."""

import argparse
from pathlib import Path

from shimbench import studies
from shimbench.data import store
from shimbench.data.config_names import DEFAULTS, FOUR, STOCK
from shimbench.data.model import IMPORTED, MAIN_BITS, Run
from shimbench.errors import InputError, MeasurementError
from shimbench.gate import blame, builds, by_speed, check_file, commits, kernels, ratios
from shimbench.gate.rule import MARGINS, Comparison
from shimbench.measure import naming
from shimbench.measure.schedules import RATE, case_name
from shimbench.stats import contrasts
from shimbench.system import redact, speed_cases

SPEED_CONFIGS = (DEFAULTS, *FOUR)
BLIND_SPOT = (
    "Only ratios to stock are compared with the stored run, so this check cannot see OpenSSL "
    "itself slowing down: --baseline-openssl can."
)
SAME_PROGRAM = (
    "The stored run names only its program, so nothing shows that the arguments are the same: "
    "give each command a --label."
)


def load(path: Path) -> Run:
    alone = (path / check_file.FILE).exists() and not (path / store.RUN_FILE).exists()
    if alone or (run := builds.report(path, store.load(path)).run).study in (IMPORTED, builds.NAME):
        raise InputError(f"{path} has no ratios to stock: name a run made by `shimbench run`")
    if _is_of_four(run) and (missing := [c for c in SPEED_CONFIGS if c not in run.configs]):
        raise InputError(f"{path}: damaged: it lacks the configuration {missing[0]}")
    try:
        kernels.coverage(run, dict.fromkeys(run.configs, ()))
    except (KeyError, TypeError, AttributeError):
        raise InputError(f"{path}: damaged: a proof's list of kernels is unreadable") from None
    return run


class StoredBaseline:
    def __init__(self, args: argparse.Namespace) -> None:
        with blame.the_baseline():
            self.run = run = load(args.baseline_run)
        # The command at hand is the stored one if it would have got the same title, by any naming.
        namings = [naming.Naming(), naming.Naming(show=True)] * bool(args.own_command)
        self._titles = [each.settings(args.own_command, args.load)["title"] for each in namings]
        self._operations = list(dict.fromkeys(args.operations))
        self._metric = args.metric
        sizes = run.settings.get("bits", [])
        usual = [MAIN_BITS] if run.study == "speed" and MAIN_BITS in sizes else sizes
        self.bits = sorted(set(args.bits or usual))
        shimmed = [
            name for name, config in run.configs.items() if config.shim or name in SPEED_CONFIGS
        ]
        judged = args.configs or (SPEED_CONFIGS if _is_of_four(run) else shimmed)
        self.configs = list(dict.fromkeys(judged))
        if unknown := [name for name in self.configs if name not in shimmed]:
            raise InputError(f"--configs {unknown[0]}: the stored run has {', '.join(shimmed)}")

    @property
    def name(self) -> str:
        at = f" at {commit}" if (commit := commits.of(self.run)) else ""
        return f"the {self.run.study} run of {self.run.started[:10]}{at}"

    def caveats(self, candidate: Run) -> list[str]:
        unshared = by_speed.unshared(
            *(speed_cases.stored(r.settings) for r in (self.run, candidate))
        )
        return [BLIND_SPOT, *[SAME_PROGRAM] * naming.by_program_alone(self.run), *unshared]

    def require_comparable(self, candidate: Run) -> None:
        """Refuses with every reason. Reach is known, and checked, once the candidate has proofs."""
        then, now = _conditions(self.run), _conditions(candidate)
        if then["CPU"] == now["CPU"]:  # one name covers several models
            then["CPU"], now["CPU"] = self.run.machine.cpu, candidate.machine.cpu
        if then["command"] and then["command"] in redact.common([*self._titles, now["command"]]):
            now["command"] = then["command"]
        self._require_algorithms(candidate)
        old, new = (run.settings.get("bits", []) for run in (self.run, candidate))
        if old == new and (absent := sorted(set(self.bits) - set(old))):
            raise InputError(f"--bits {absent[0]}: the runs have only {', '.join(map(str, old))}")
        if candidate.proofs:
            then["reach"], now["reach"] = self.run.reach, candidate.reach
        differing = [name for name in then if then[name] != now[name]]
        if not set(self.bits) <= set(old) & set(new):
            differing.append("key size")
            then["key size"], now["key size"] = old, new
        if differing:
            reasons = (f"{name} (baseline {then[name]}, now {now[name]})" for name in differing)
            label = ", or repeat its --label" * ("command" in differing)
            raise InputError(
                f"cannot compare: the runs differ in {'; '.join(reasons)}. "
                f"Store a baseline under the same conditions{label}."
            )
        for name in self.configs:  # on one CPU, this means that a kernel was lost or gained
            config = candidate.configs.get(name)
            if config and config.env != self.run.configs[name].env:
                raise MeasurementError(
                    f"a switch changed: the baseline ran '{self.run.label(name)}', "
                    f"and the candidate '{config.label}'"
                )
        if _kernels(candidate) and (lost := sorted(_kernels(self.run) - _kernels(candidate))):
            raise MeasurementError(f"a switch stopped working: the candidate lacks {lost[0]}")

    def _require_algorithms(self, candidate: Run) -> None:
        then, now = (
            {c.name for c in speed_cases.stored(r.settings)} for r in (self.run, candidate)
        )
        if absent := sorted(now - then):
            raise InputError(
                f"cannot compare: the baseline run lacks {absent[0]} among its --algorithms: "
                "store one with the same"
            )

    def comparisons(self, candidate: Run) -> list[Comparison]:
        if _is_of_four(candidate):
            return self._of_speed(candidate)
        study, margin = studies.find(candidate.study), MARGINS.get(candidate.study, 0)
        then, now = (ratios.against_stock(r, study.summarise(r)) for r in (self.run, candidate))
        found = [
            Comparison(key.config, each.label, each.case, each.logs, then[key].logs, margin)
            for key, each in ratios.by_metric(now, self._metric).items()
            if key.config in self.configs and key in then
        ]
        if not found:
            raise InputError(f"the two runs of {candidate.study} share no ratio to stock")
        return found

    def _of_speed(self, candidate: Run) -> list[Comparison]:
        def logs(run: Run, config: str, case: str) -> list[float]:
            return contrasts.contrast_logs(run, {config: 1, STOCK: -1}, case, RATE)

        return [
            Comparison(
                name,
                candidate.label(name),
                case,
                logs(candidate, name, case),
                logs(self.run, name, case),
            )
            for case in (case_name(size, op) for size in self.bits for op in self._operations)
            for name in self.configs
        ]


def _is_of_four(run: Run) -> bool:
    return run.study == "speed" and not speed_cases.stored(run.settings)


def _kernels(run: Run) -> set[str]:
    """Those that its shim says it can run."""
    listed = kernels.listed(run)
    return {f"the {name.replace('=', ' kernel ')}" for name in listed if not listed[name]}


def _conditions(run: Run) -> dict[str, object]:
    settings = run.settings
    schedule, hidden = settings.get("schedule"), run.environment.get("OPENSSL_ia32cap", "unset")
    if run.study == "compare" and hidden != "unset":
        hidden = "set"  # such a run keeps no value of the environment
    return {
        "study": run.study,
        "CPU": run.machine.name,
        "CPU features": sorted(run.machine.features),
        "OPENSSL_ia32cap": hidden,
        "--algorithms": "given" if speed_cases.stored(settings) else "not given",
        "prime count": settings.get("primes", 2),
        "schedule": schedule and f"{schedule} for {settings.get('seconds')} s",
        "command": settings.get("title"),
    }
