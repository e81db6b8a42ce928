"""What a run of two builds compares, from the stored run alone."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from msgspec.structs import replace

from shimbench import studies
from shimbench.data.model import Json, Run
from shimbench.errors import InputError
from shimbench.gate import kernels, ratios, sides
from shimbench.gate.in_process import Job
from shimbench.gate.rule import MARGINS, Comparison
from shimbench.measure.schedules import RATE, THROUGHPUT
from shimbench.stats import contrasts

T = TypeVar("T")


def of(run: Run) -> list[Comparison]:
    if "study" in run.settings:
        return _of_a_study(run)
    found, probed = [], jobs(run.settings, "in_process")
    for job in jobs(run.settings, "by_speed") + probed:
        old, new = sides.pair(job.config)
        metric = THROUGHPUT if run.has(new, job.case, THROUGHPUT) else RATE
        logs = contrasts.contrast_logs(run, {new: 1, old: -1}, job.case, metric)
        label = sides.label(job.config, run.configs[new].env)
        found.append(Comparison(job.config, label, job.case, logs, None, job.margin, job in probed))
    return found


def coverage(run: Run, compared: Iterable[Comparison]) -> kernels.Coverage | None:
    """Of the candidate's kernels, in a run of any study."""
    timed: dict[str, list[str]] = {}
    for each in compared:
        timed.setdefault(each.config, []).append(each.case)
    prefix = sides.name(sides.CANDIDATE, "")
    own = [
        replace(proof, config=proof.config.removeprefix(prefix))
        for proof in run.proofs
        if not proof.config.startswith(sides.name(sides.BASELINE, ""))
    ]
    return kernels.coverage(replace(run, proofs=own), timed)


def planned(run: Run) -> list[Comparison]:
    """Those that `of` will give, without rounds. A study's cases are not known yet."""
    if "study" in run.settings:
        return [Comparison(config, "", "", ()) for config in run.settings["configs"]]
    timed = jobs(run.settings, "by_speed") + jobs(run.settings, "in_process")
    return [Comparison(job.config, "", job.case, ()) for job in timed]


def metrics(run: Run, chosen: str | None) -> list[str]:
    """Those by which a user's command is judged. Empty for any other run."""
    if "compare" not in (run.study, run.settings.get("study")):
        return []
    return [name for name, m in run.metrics.items() if m.better and chosen in (None, name)]


def jobs(settings: Json, timer: str) -> list[Job]:
    return [Job(*job) for job in settings[timer]]


def side_of(run: Run, side: str) -> Run:
    """What the study would have stored for that side alone."""
    prefix = sides.name(side, "")

    def own(named: Mapping[str, T]) -> dict[str, T]:
        return {n.removeprefix(prefix): v for n, v in named.items() if n.startswith(prefix)}

    names = own({name: name for name in run.configs})
    short = {whole: name for name, whole in names.items()}
    return replace(
        run,
        study=run.settings["study"],
        settings=run.settings["sides"][side],
        openssl=run.configs[next(iter(short))].openssl,
        configs=own(run.configs),
        commands=own(run.commands),
        proofs=[replace(p, config=short[p.config]) for p in run.proofs if p.config in short],
        samples={
            k._replace(config=short[k.config]): s
            for k, s in run.samples.items()
            if k.config in short
        },
    )


def _of_a_study(run: Run) -> list[Comparison]:
    name, configs = run.settings["study"], run.settings["configs"]
    old, new = (
        ratios.against_stock(half, studies.find(name).summarise(half))
        if run.settings["against_stock"]
        else ratios.levels(half, configs)
        for half in (side_of(run, side) for side in sides.BOTH)
    )
    found = [
        Comparison(
            key.config,
            series.label,
            series.case,
            [after - before for before, after in zip(old[key].logs, series.logs, strict=True)],
            margin=MARGINS.get(name, 0),
        )
        for key, series in ratios.by_metric(new, run.settings.get("metric")).items()
        if key.config in configs and key in old and len(old[key].logs) == len(series.logs)
    ]
    if not found:
        raise InputError(f"{name} yields no ratio for {', '.join(configs)}: gate another")
    return found
