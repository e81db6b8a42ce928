"""The keygen study's figures, and its tables of single times."""

import statistics
from collections.abc import Mapping, Sequence

from shimbench.data.config_names import STOCK, STOCK_AGAIN
from shimbench.data.model import Run
from shimbench.measure import exponentiation
from shimbench.measure.turns import METRIC
from shimbench.present import cells, describe, wording
from shimbench.present.cells import Number
from shimbench.present.figures.shapes import Chart
from shimbench.present.figures.times import Spread, Spreads
from shimbench.present.summary import Table
from shimbench.stats import Interval
from shimbench.studies.keygen import times as key_times
from shimbench.studies.keygen.times import level, speedup


def figures(
    run: Run, main: str, sides: Sequence[str], cases: Mapping[str, str]
) -> dict[str, Chart]:
    """`cases` gives each its label. The title reads out the bars of the case `main`."""
    speeds = {
        label: (
            speedup(run, STOCK_AGAIN, STOCK, case),
            [
                (side, run.label(side), speedup(run, side, STOCK, case))
                for side in sides
                if run.has(side, case, METRIC)
            ],
        )
        for case, label in cases.items()
    }
    bars = ", ".join(f"{name} {ratio.value:.2f}×" for _, name, ratio in speeds[cases[main]][1])
    title = f"Speed of making {main} keys, against stock: {bars}."
    spreads = {
        case: [
            Spread(side, run.label(side), key_times.single(run, side, case))
            for side in (STOCK, *sides)
        ]
        for case in cases
        if all(run.has(side, case, METRIC) for side in sides)
    }
    spread_title = "The time for one key varies widely with the luck of its search."
    fewer = any(len(rows[0].times) < len(rows[1].times) for rows in spreads.values())
    key = Spreads.key + " Stock made fewer keys." * fewer
    return {
        "": exponentiation.bars(title, speeds),
        "times": Spreads(spread_title, spreads, "Time for one key (log scale)", key),
    }


def _with_ends(ns: Interval) -> str:
    ends = " [{}, {}]".format(*map(wording.duration, ns.bounds)) if ns.bounds else ""
    return wording.duration(ns.value) + ends


def distribution(run: Run, case: str) -> Table:
    rows = []
    for config in describe.measured(run, case, METRIC):
        times, typical = key_times.single(run, config, case), level(run, config, case)
        observed = (min(times), statistics.median(times), statistics.fmean(times), max(times))
        count, durations = cells.plain(len(times)), map(cells.duration, observed)
        rows.append([run.label(config), Number(typical, _with_ends), *durations, count])
    columns = ["", "geometric mean", "least", "median", "mean", "most", "made"]
    return Table(f"{case}: time for one", columns, rows)
