"""Reports SHIM_FAST apart from the four, so that no one credits add/sub with its gain.

The size decides whether an exponentiation kernel runs. So a study proves that configuration once
for each size in its setting "proved_bits", in that order.
"""

import dataclasses
from collections.abc import Mapping

from shimbench.data.config_names import EVERYTHING, FAST, FOUR, STOCK_AGAIN
from shimbench.data.key_sizes import main_size
from shimbench.data.model import Run
from shimbench.measure import proof
from shimbench.present import cells, describe, wording
from shimbench.present.cells import Cell
from shimbench.present.figures.bars import Bar, Bars
from shimbench.present.summary import Summary, Table
from shimbench.stats import contrasts

EXERCISED = ("blinding", "addsub", "inverse", "modexp")
NAMES = {FAST: "SHIM_FAST", EVERYTHING: "everything on"}
"""Release 0.1 stored the same switches under the second name."""
FIGURES = {FAST: "fast", EVERYTHING: "everything"}
PROVED_BY_0_1 = (2048, 3072, 4096)
PUBLIC = ("verify", "encrypt")
LIBCRYPTOS, UNCOUNTED = "libcrypto's", "not counted"
AXIS = "Speed ÷ stock, right is faster"

Columns = Mapping[str, Mapping[int, str]]
"""Cases by operation and size. The first operation is the main one."""


def config_of(run: Run) -> str:
    return EVERYTHING if EVERYTHING in run.configs else FAST


def left_out(run: Run) -> Run:
    """The run as the other tables and figures see it."""
    configs = {name: config for name, config in run.configs.items() if name not in NAMES}
    return dataclasses.replace(run, configs=configs)


def exponentiation(run: Run, bits: int, operation: str) -> str:
    """The kernel that the untimed pass counted for this operation."""
    settings = run.settings
    sizes = settings.get("proved_bits") or [b for b in settings["bits"] if b in PROVED_BY_0_1]
    reports = (p.report or {} for p in run.proofs if p.config == config_of(run))
    if not (report := dict(zip(sizes, reports, strict=False)).get(bits)):
        return UNCOUNTED
    modexp = report.get("modexp", {})
    ran = modexp.get("public_calls") if operation in PUBLIC else proof.modexp_ran(report)
    return str(modexp.get("kernel", "avx512")) if ran else LIBCRYPTOS


def add_to(summary: Summary, run: Run, columns: Columns, metric: str) -> None:
    """Adds a sentence, a table, the estimates, and figures by size and beside the four."""
    if (fast := config_of(run)) not in run.configs:
        return
    name = NAMES[fast]
    rows: list[list[Cell]] = []
    for operation, cases in columns.items():
        for bits, case in cases.items():
            ratio = contrasts.speedup(run, fast, case, metric)
            level = cells.amount(contrasts.level(run, fast, case, metric))
            judged = [cells.times(ratio), cells.verdict(ratio)]
            rows.append(
                [f"RSA-{bits} {operation}", level, *judged, exponentiation(run, bits, operation)]
            )
    headings = ["", run.metrics[metric].unit, "speed ÷ stock", "", "exponentiation"]
    summary.tables.append(Table(f"Blinded, with {name}", headings, rows))
    every_estimate = describe.estimates(run, run.cases(metric), metric)
    summary.estimates += [e for e in every_estimate if e.subject == fast]

    def bar(config: str, label: str, case: str) -> Bar:
        ratio, control = (contrasts.speedup(run, c, case, metric) for c in (config, STOCK_AGAIN))
        return Bar(config, label, ratio, f"{ratio.value:.2f}×", control.furthest)

    main = main_size(run.settings["bits"])
    gains = {op: contrasts.speedup(run, fast, cases[main], metric) for op, cases in columns.items()}
    subject = f"Blinded RSA-{main} with {name}, speed ÷ stock"
    in_full = ", ".join(f"{op} {wording.times(gain)}" for op, gain in gains.items())
    summary.headline += f" {subject}: {in_full}."
    title = f"{subject}: {', '.join(f'{op} {gain.value:.2f}×' for op, gain in gains.items())}."
    by_size = {
        operation.capitalize(): [bar(fast, f"RSA-{bits}", case) for bits, case in cases.items()]
        for operation, cases in columns.items()
    }
    beside = {
        operation.capitalize(): [bar(c, run.label(c), cases[main]) for c in (*FOUR, fast)]
        for operation, cases in columns.items()
    }
    summary.figures[FIGURES[fast]] = Bars(title, by_size, AXIS, origin=1)
    summary.figures["all"] = Bars(title, beside, AXIS, origin=1)
