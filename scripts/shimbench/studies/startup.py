"""What loading the shim adds to a process, with and without libcrypto in it."""

import argparse
import shutil
from collections.abc import Iterator

from shimbench import stats
from shimbench.data.config_names import DEFAULTS, FAST, STOCK, STOCK_AGAIN
from shimbench.data.model import Metric, Run, Sample
from shimbench.errors import MeasurementError
from shimbench.measure import hyperfine
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study, sizes
from shimbench.present import cells, wording
from shimbench.present.cells import Number
from shimbench.present.figures import scales
from shimbench.present.figures.rows import Mark, Rows
from shimbench.present.speeds import Speeds
from shimbench.present.summary import Estimate, Summary, Table
from shimbench.stats import Interval, contrasts
from shimbench.system import children
from shimbench.system.configs import Config, Target

WALL_TIME = "wall_time"
WITH, WITHOUT = "openssl version", "true"
TITLES = {WITH: "With libcrypto (openssl version)", WITHOUT: "Without libcrypto (true)"}
SECONDS_PER_PROCESS = 0.003
"""Roughly; it only turns --seconds into a number of runs."""


class Startup(Study):
    question = "How many milliseconds does the shim add to starting a process?"

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        hyperfine.require()
        sizes(args.bits, [], [], most=0)
        settings = {"runs": max(2, round((args.seconds or 0.03) / SECONDS_PER_PROCESS))}
        configs = [*target.controls(), target.defaults(), target.four()[1], target.fast()]
        metrics = {WALL_TIME: Metric("ms", "lower")}
        return Plan(configs, metrics, settings, rounds=100, time_limit=18, wall_clock="pinned")

    def prove(self, session: Session) -> None:
        for config in session.configs:
            with session.proving(config, exercised=()) as env:
                children.run(_command(config, WITH), env)
            # Without libcrypto the shim leaves no report, so the loader is the witness.
            command = _command(config, WITHOUT)
            log = children.run(command, config.environment() | {"LD_DEBUG": "files"}).stderr
            started = "\n".join(line for line in log.splitlines() if "calling init: " in line)
            if config.shim and config.shim.name not in started:
                raise MeasurementError(f"shim not loaded: is {command[0]} a static program?")
            if children.LIBCRYPTO.search(started):
                raise MeasurementError(f"{command[0]} loads libcrypto: put another first in PATH")

    def measure(self, session: Session, round_: Round) -> Iterator[Sample]:
        for case in round_.shuffled(TITLES):
            for config in round_.shuffled(session.configs):
                command = _command(config, case)
                times = hyperfine.times(session, round_, config, command, session.settings["runs"])
                yield Sample(config.name, case, WALL_TIME, times)

    def summarise(self, run: Run) -> Summary:
        speeds = Speeds(run, WALL_TIME)
        added = {(c, case): added_time(run, c, case) for case in TITLES for c in speeds.sides(case)}
        title = (
            f"The shim adds {_ms(added[DEFAULTS, WITH])} to starting a process with libcrypto. "
            f"Without libcrypto, {_ms(added[DEFAULTS, WITHOUT])}."
        )
        rows = [[STOCK, *(cells.amount(speeds.level(STOCK, case), "ms") for case in TITLES)]]
        rows += [
            [run.label(c), *(Number(added[c, case], _ms) for case in TITLES)]
            for c in speeds.sides(WITH)
        ]
        panels: dict[str, list[Mark]] = {}
        for (config, case), ms in added.items():
            floor = max(map(abs, added[STOCK_AGAIN, case].ends))
            if config != STOCK_AGAIN:
                mark = Mark(run.label(config), ms, config, ms.bounds and (-floor, floor))
                panels.setdefault(TITLES[case], []).append(mark)
        scale = scales.Scale("{:.2f} ms".format, unit="ms", origin=0)
        return Summary(
            f"{title} With libcrypto and SHIM_FAST, {_ms(added[FAST, WITH])}.",
            f"In each round, hyperfine timed each command {run.settings['runs']} times for each "
            "configuration, without a shell, in random order on one CPU. Differences of the "
            "rounds' medians, in wall-clock time, have Student's t intervals.",
            [Table("Stock's time, and the time added to it", ["", *TITLES.values()], rows)],
            speeds.estimates(TITLES)
            + [Estimate(c, case, "added_time", ms, "ms") for (c, case), ms in added.items()],
            speeds.noise_warnings(TITLES),
            figures={"": Rows(title, panels, "Time added to a process", bars=True, scale=scale)},
        )


def added_time(run: Run, config: str, case: str) -> Interval:
    ours, stock = (contrasts.by_round(run, name, case, WALL_TIME) for name in (config, STOCK))
    return stats.mean([ours[index] - stock[index] for index in ours])


def _ms(time: Interval) -> str:
    return wording.bounded(time, 2, " ms").replace("-", "−")


def _command(config: Config, case: str) -> list[str]:
    if case == WITH:
        return [str(config.openssl.program), "version"]
    return [shutil.which("true") or "/bin/true"]


STUDY = Startup()
