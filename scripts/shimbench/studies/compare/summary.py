"""What a run of `compare` found."""

from shimbench.data.config_names import STOCK
from shimbench.data.model import Json, Run
from shimbench.present import wording
from shimbench.present.figures.rows import Rows
from shimbench.present.speeds import AXIS, PAIRED, Speeds
from shimbench.present.summary import Summary
from shimbench.stats import Interval, contrasts
from shimbench.studies.compare import share as compare_share

SHIM = "shim"
COMMAND, SERVER = "command", "server"
WALL_TIME, CPU_TIME = "wall_time", "cpu_time"
TITLES = {WALL_TIME: "By wall-clock time", CPU_TIME: "By CPU time"}
COUNTED = {
    "exponentiation": ("modexp", "calls", "single_calls", "public_calls", "double_calls"),
    "inverse": ("inverse", "calls"),
    "add/sub": ("addsub", "calls", "word_calls"),
}
METHODS = {
    COMMAND: "In each round, hyperfine ran the command without a shell as stock, as stock again "
    "and under the shim, in random order.",
    SERVER: "In each round, the server was started as stock, as stock again and under the shim, in "
    "random order. A sample is the user and system CPU time of all its processes during one run "
    "of the load, which never had the shim.",
}


def case_of(run: Run) -> str:
    return SERVER if run.settings["server"] else COMMAND


def metrics_of(run: Run) -> list[str]:
    """The first is the one that the answer is about."""
    return [CPU_TIME] if run.settings["server"] else [WALL_TIME, CPU_TIME]


def gain(run: Run) -> Interval:
    return contrasts.speedup(run, SHIM, case_of(run), metrics_of(run)[0])


def summarise(run: Run) -> Summary:
    case, metrics, subject = case_of(run), metrics_of(run), run.settings["title"]
    before, after = (
        wording.duration(1e6 * contrasts.level(run, config, case, metrics[0]).value)
        for config in (STOCK, SHIM)
    )
    clock = "of the server's CPU time for the load" if case == SERVER else "a run"
    title = f"{subject} with {run.label(SHIM)}: {wording.finding(gain(run))}."
    views = {TITLES[metric]: Speeds(run, metric) for metric in metrics}
    summary = Summary(
        f"{title} From {before} to {after} {clock}.",
        method=f"{METHODS[case]} {PAIRED} The counts are from one untimed run.",
        tables=[view.in_full(heading, case) for heading, view in views.items()],
        estimates=[each for view in views.values() for each in view.estimates([case])],
        warnings=Speeds(run, metrics[0]).noise_warnings([case]),
        notes=[kernels_used(run)],
        figures={"": Rows(title, {h: view.by_side(case) for h, view in views.items()}, AXIS)},
        key_cases=[case],
    )
    if share := compare_share.in_words(run, case):
        summary.estimates += compare_share.estimates(run, case)
        summary.notes.insert(0, share)
        summary.method += f" {compare_share.METHOD}"
    if run.configs[SHIM].env.get("SHIM_BLINDING") == "off":
        summary.warnings.append("Blinding was off, which exposes keys: that is for measuring only.")
    return summary


def kernels_used(run: Run) -> str:
    report: Json = next(proof.report for proof in run.proofs if proof.report)
    used, idle = [], []
    for name, (section, *counters) in COUNTED.items():
        fields = report[section]
        if calls := sum(fields.get(counter) or 0 for counter in counters):
            kernel = f" ({fields['kernel']})" if "kernel" in fields else ""
            used.append(f"{name}{kernel} {wording.count(calls, 'call')}")
        elif fields["mode"] != "off":
            idle.append(name + (f" ({why})" if (why := fields.get("why_not")) else ""))
    declined = sum((report["modexp"].get("declined") or {}).values())
    private = report["blinding"]["private_ops"]
    sentences = [
        f"Kernels used in one run: {', '.join(used) or 'none'}",
        idle and f"Unused: {', '.join(idle)}",
        declined and f"Left to libcrypto: {wording.count(declined, 'exponentiation')}",
        private and f"It made {wording.count(private, 'RSA private-key operation')}",
        report.get("fips_provider") and "The FIPS provider's own arithmetic is out of reach",
    ]
    return " ".join(f"{sentence}." for sentence in sentences if sentence)
