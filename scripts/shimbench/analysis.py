"""The parts of a summary that most studies share."""

from collections.abc import Mapping, Sequence

from shimbench import compare, stats, wording
from shimbench.configs import ON_SIMD, STOCK, STOCK_AGAIN
from shimbench.figures.shapes import DifferencePanel, Row
from shimbench.model import Run
from shimbench.summary import Estimate, Table


def measured(run: Run, case: str, metric: str) -> list[str]:
    """The configurations that have this case. A missing peer is left out, never shown as zero."""
    return [config for config in run.configs if run.has(config, case, metric)]


def estimates(run: Run, cases: Sequence[str], metric: str) -> list[Estimate]:
    """Each configuration's own level, and its speed against stock."""
    found = []
    for case in cases:
        for config in measured(run, case, metric):
            level = compare.level(run, config, case, metric)
            found.append(Estimate(config, case, metric, level, run.metrics[metric].unit))
            if config != STOCK:
                ratio = compare.speedup(run, config, case, metric)
                found.append(Estimate(config, case, metric, ratio, baseline=STOCK))
    return found


def against_stock(run: Run, title: str, case: str, metric: str) -> Table:
    """One case in full."""
    rows = []
    for config in measured(run, case, metric):
        ratio = compare.speedup(run, config, case, metric)
        cells = ["", ""] if config == STOCK else [wording.change(ratio), wording.verdict(ratio)]
        level = wording.amount(compare.level(run, config, case, metric))
        rows.append([run.label(config), level, *cells])
    return Table(title, ["", run.metrics[metric].unit, "speed against stock", ""], rows)


def overview(run: Run, title: str, cases: Mapping[str, str], metric: str) -> Table:
    """Several cases in brief. `cases` maps each to its column's heading."""

    def cell(config: str, case: str) -> str:
        if not run.has(config, case, metric):
            return ""
        if config == STOCK:
            level = wording.amount(compare.level(run, config, case, metric))
            return f"{level} {run.metrics[metric].unit}"
        return wording.change(compare.speedup(run, config, case, metric))

    rows = [[run.label(config), *(cell(config, case) for case in cases)] for config in run.configs]
    return Table(title, ["", *cases.values()], rows)


def panel(run: Run, title: str, case: str, metric: str) -> DifferencePanel:
    """One case for a `Differences` figure."""
    rows = [
        Row(config, run.label(config), compare.speedup(run, config, case, metric))
        for config in measured(run, case, metric)
        if config != STOCK
    ]
    return DifferencePanel(
        title, rows, noise=next((row.ratio for row in rows if row.config == STOCK_AGAIN), None)
    )


def noise_warnings(run: Run, cases: Sequence[str], metric: str) -> list[str]:
    """Where stock differs from stock, allowing for the number of cases looked at."""
    confidence = stats.corrected(len(cases))
    return [
        f"Stock differs from stock in {case} by "
        f"{wording.change(compare.speedup(run, STOCK_AGAIN, case, metric))}: "
        "distrust differences of that size."
        for case in cases
        if compare.speedup(run, STOCK_AGAIN, case, metric, confidence=confidence).excludes(1)
    ]


def effect_labels(run: Run) -> dict[str, str]:
    """Names the effects of `compare.EFFECTS`, with the kernel that really ran."""
    addsub = run.label(ON_SIMD).partition(", ")[2]
    return dict(zip(compare.EFFECTS, ["blinding off", addsub, "interaction"], strict=True))


def effects(run: Run, cases: Sequence[str], metric: str) -> list[Estimate]:
    return [
        Estimate(name, case, metric, compare.contrast(run, weights, case, metric))
        for case in cases
        for name, weights in compare.EFFECTS.items()
    ]


def effects_table(run: Run, found: Sequence[Estimate]) -> Table:
    labels = effect_labels(run)
    rows = [
        [f"{e.case}: {labels[e.subject]}", wording.change(e.interval), wording.verdict(e.interval)]
        for e in found
    ]
    return Table("Each switch, averaged over the other", ["", "change in speed", ""], rows)


def effects_headline(run: Run, subject: str, case: str, metric: str) -> str:
    blinding, addsub, _ = (wording.finding(e.interval) for e in effects(run, [case], metric))
    kernel = effect_labels(run)["addsub-effect"]
    return (
        f"{subject}, blinding off against on: {blinding}. "
        f"{kernel[:1].upper()}{kernel[1:]} against off: {addsub}."
    )
