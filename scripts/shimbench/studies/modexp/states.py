"""The modexp study's cases, in the host's fast and slow states."""

from collections.abc import Mapping, Sequence

from shimbench.data.config_names import STOCK, STOCK_AGAIN
from shimbench.present import cells, wording
from shimbench.present.speeds import Pair, Speeds
from shimbench.present.summary import Estimate, Summary, Table
from shimbench.stats import contrasts, host_states
from shimbench.stats.host_states import QUARTERS

TOO_STEADY = (
    "No fast and slow states of the host are shown: stock's times varied too little, or there "
    f"were fewer than {host_states.MIN_ROUNDS} rounds."
)


def add_to(
    summary: Summary, speeds: Speeds, titles: Mapping[str, str], pairs: Sequence[Pair], ours: str
) -> None:
    """Estimates for every pair in the cases in which stock's times varied, and a table of ours."""

    def times(config: str, case: str) -> list[float]:
        return list(contrasts.by_round(speeds.run, config, case, speeds.metric).values())

    found = {
        (config, other, f"{case}, {quarter}"): host_states.ratio(
            times(config, case), times(other, case), quarter
        )
        for case in titles
        if host_states.vary(times(STOCK, case))
        for config, other in pairs
        if speeds.has(config, case) and speeds.has(other, case)
        for quarter in QUARTERS
    }
    if not found:
        summary.notes.append(TOO_STEADY)
        return
    for (config, other, case), ratio in found.items():
        summary.estimates.append(Estimate(config, case, speeds.metric, ratio, baseline=other))
    controls = {case: ratio for (config, _, case), ratio in found.items() if config == STOCK_AGAIN}
    summary.warnings += wording.noise_warnings(controls)
    rows = []
    for case, title in titles.items():
        ratios = [
            speeds.ratio(ours, case),
            *(found.get((ours, STOCK, f"{case}, {q}")) for q in QUARTERS),
        ]
        spread = cells.plain(host_states.spread(times(STOCK, case)), ".2f")
        rows.append([title, *(cells.times(ratio) if ratio else "–" for ratio in ratios), spread])
    headings = ["", "whole run", *QUARTERS, "stock's time, slowest ÷ fastest"]
    title = f"{speeds.run.label(ours)} ÷ stock in both states of the host"
    summary.tables.append(Table(title, headings, rows))
    summary.notes.append("The CSV and JSON have the other sides in both states too.")
