"""Reports "everything on" apart from the four, so that no one credits add/sub with its gain.

A study proves that configuration once for each of `proof_sizes`, in that order, with at least 32
private operations each: whether `auto` takes the exponentiation kernel depends on the size.
"""

import dataclasses
from collections.abc import Mapping, Sequence

from shimbench import analysis, compare, key_files, proof, wording
from shimbench.configs import EVERYTHING, STOCK_AGAIN
from shimbench.figures.shapes import DifferencePanel, Differences, Row
from shimbench.model import Run
from shimbench.summary import Summary, Table

KERNEL_BITS = (2048, 3072, 4096)
EXERCISED = ("blinding", "addsub", "inverse", "modexp")
RAN = "exponentiation kernel in use"


def proof_sizes(bits: Sequence[int]) -> list[int]:
    return [size for size in bits if size in KERNEL_BITS] or [min(*bits, key_files.MAIN_BITS)]


def left_out(run: Run) -> Run:
    """The run as the other tables and figures see it."""
    configs = {name: config for name, config in run.configs.items() if name != EVERYTHING}
    return dataclasses.replace(run, configs=configs)


def kernel_state(run: Run, bits: int) -> str:
    if bits not in KERNEL_BITS:
        return "no exponentiation kernel for this size"
    reports = [p.report or {} for p in run.proofs if p.config == EVERYTHING]
    report = reports[proof_sizes(run.settings["bits"]).index(bits)]
    return RAN if proof.modexp_ran(report) else "exponentiation kernel declined by auto"


def add_to(summary: Summary, run: Run, subject: str, cases: Mapping[int, str], metric: str) -> None:
    """Adds a table, a figure and the estimates. `cases` has one case for each size."""
    if EVERYTHING not in run.configs:
        return
    ratios = {bits: compare.speedup(run, EVERYTHING, case, metric) for bits, case in cases.items()}
    states = {bits: kernel_state(run, bits) for bits in cases}
    rows = [
        [f"RSA-{bits}", wording.change(ratio), wording.verdict(ratio), states[bits]]
        for bits, ratio in ratios.items()
    ]
    title = f"Everything on (blinding, add/sub, inverse, exponentiation), {subject}"
    summary.tables.append(Table(title, ["", "speed against stock", "", "untimed pass"], rows))
    every_estimate = analysis.estimates(run, run.cases(metric), metric)
    summary.estimates += [e for e in every_estimate if e.subject == EVERYTHING]

    figure_rows = [Row(EVERYTHING, f"RSA-{b}\n{states[b]}", ratio) for b, ratio in ratios.items()]
    controls = [compare.speedup(run, STOCK_AGAIN, case, metric) for case in cases.values()]
    noise = max(controls, key=lambda control: control.furthest)
    shown = {key_files.main_size(list(cases)), *(b for b in cases if states[b] == RAN)}
    findings = ". ".join(f"RSA-{b}: {wording.finding(ratios[b])}" for b in sorted(shown))
    summary.figures["everything"] = Differences(
        f"Everything on against stock, {subject}. {findings}.",
        [
            DifferencePanel(
                "Blinding on, with add/sub, inverse and exponentiation", figure_rows, noise
            )
        ],
    )
