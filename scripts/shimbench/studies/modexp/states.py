"""The modexp study's cases, in the host's fast and slow states."""

from collections.abc import Sequence

from shimbench.data.config_names import STOCK, STOCK_AGAIN
from shimbench.data.model import Run
from shimbench.measure.turns import METRIC
from shimbench.present import cells
from shimbench.present.cells import Cell
from shimbench.present.summary import Estimate, Table
from shimbench.present.wording import times
from shimbench.stats import contrasts, host_states
from shimbench.studies.modexp import cases as modexp_cases
from shimbench.studies.modexp.cases import Cases


def _times(run: Run, config: str, case: str) -> list[float]:
    return list(contrasts.by_round(run, config, case, METRIC).values())


def _vary(run: Run, case: str) -> bool:
    return host_states.vary(_times(run, STOCK, case))


def estimates(run: Run, pairs: Sequence[tuple[str, str]]) -> list[Estimate]:
    """Of the cases in which stock's times varied."""
    cases = [case for case in modexp_cases.of(run.settings) if _vary(run, case)]
    return [
        Estimate(
            config,
            f"{case}, {quarter}",
            METRIC,
            host_states.ratio(_times(run, config, case), _times(run, baseline, case), quarter),
            baseline=baseline,
        )
        for config, baseline in pairs
        for quarter in host_states.QUARTERS
        for case in cases
        if run.has(config, case, METRIC) and run.has(baseline, case, METRIC)
    ]


def warnings(by_state: Sequence[Estimate]) -> list[str]:
    controls = [e for e in by_state if e.subject == STOCK_AGAIN]
    return [
        f"Stock differs from stock in {e.case} by {times(e.interval)}: distrust that quarter."
        for e in controls
        if e.interval.among(len(controls)).excludes(1)
    ]


def table(run: Run, by_state: Sequence[Estimate], name: str, cases: Cases) -> Table | None:
    """Of those among `cases` that have states, if any has."""
    found = {(e.subject, e.baseline or STOCK, e.case): e.interval for e in by_state}
    varied = {case: parts for case, parts in cases.items() if _vary(run, case)}
    if not varied:
        return None
    stock = [_times(run, STOCK, case) for case in varied]
    rows: list[list[Cell]] = [
        [f"stock, {quarter}", *(cells.duration(host_states.level(ns, quarter)) for ns in stock)]
        for quarter in host_states.QUARTERS
    ]
    for config, baseline in dict.fromkeys(key[:2] for key in found):
        for quarter in host_states.QUARTERS:
            ratios = [found.get((config, baseline, f"{case}, {quarter}")) for case in varied]
            if any(ratios):
                label = f"{run.label(config)} ÷ {run.label(baseline)}, {quarter}"
                rows.append([label, *(cells.times(ratio) if ratio else "" for ratio in ratios)])
    return Table(f"By state of the host, {name}", ["", *modexp_cases.headings(varied)], rows)


def overview(run: Run, by_state: Sequence[Estimate], config: str) -> Table:
    """One side against stock in every case, and how far apart the case's states are."""
    found = {e.case: e.interval for e in by_state if (e.subject, e.baseline) == (config, STOCK)}
    rows: list[list[Cell]] = []
    for case, parts in modexp_cases.of(run.settings).items():
        whole = contrasts.speedup(run, config, case, METRIC)
        ratios = [found.get(f"{case}, {quarter}") for quarter in host_states.QUARTERS]
        rows.append(
            [
                modexp_cases.title(*parts),
                *(cells.times(ratio) if ratio else "–" for ratio in (whole, *ratios)),
                cells.plain(host_states.spread(_times(run, STOCK, case)), ".2f"),
            ]
        )
    headings = ["", "whole run", *host_states.QUARTERS, "stock's time, slowest ÷ fastest"]
    return Table(f"{run.label(config)} ÷ stock in both states of the host", headings, rows)
