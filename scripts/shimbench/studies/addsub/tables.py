"""The tables of the `addsub` study beyond speed by size."""

from shimbench.data.config_names import DEFAULTS, STOCK, STOCK_AGAIN
from shimbench.data.model import Run
from shimbench.measure.turns import METRIC
from shimbench.present import cells, describe
from shimbench.present.cells import Cell, Number
from shimbench.present.summary import Table
from shimbench.stats import contrasts
from shimbench.studies.addsub import cases

INSTRUCTIONS = "instructions"
NEVER_SLOWER = 0.98


def _sides(run: Run, case: str, metric: str = METRIC) -> list[str]:
    return [config for config in describe.measured(run, case, metric) if config != STOCK]


def _speed(run: Run, config: str, some: contrasts.Cases) -> Cell:
    return cells.times(contrasts.speedup(run, config, some, METRIC))


def any_length(run: Run) -> Table:
    """The case with the lowest lower end stands for its group, widened for having been picked."""
    rows = []
    for operation in cases.OPERATIONS:
        for variant, calls in (("", "independent"), ("chain", "r = r ± b")):
            for kind, group in cases.lengths(operation, variant).items():
                ratios = {case: contrasts.speedup(run, DEFAULTS, case, METRIC) for case in group}
                worst = min(group, key=lambda case: ratios[case].ends[0])
                holds = sum(ratio.ends[0] >= NEVER_SLOWER for ratio in ratios.values())
                rows.append(
                    [
                        f"{operation}, {kind} lengths, {calls}",
                        cells.share(holds, len(group)),
                        f"{group[worst]} bits",
                        cells.times(ratios[worst].among(len(group))),
                    ]
                )
    columns = ["", f"at least {NEVER_SLOWER}×", "slowest", "its speed ÷ stock"]
    return Table("Odd lengths and dependent calls, shim on auto", columns, rows)


def callers(run: Run) -> Table:
    products = cases.by_size("BN_mul", cases.MULTIPLY_BITS)
    sides = _sides(run, products[0])
    shown = [side for side in (STOCK_AGAIN, DEFAULTS, "avx512") if side in sides]
    named: dict[str, contrasts.Cases] = {"BN_mul, geometric mean": products}
    named |= {case: case for case in [*products, *cases.CALLERS]}
    rows = [[name, *(_speed(run, side, some) for side in shown)] for name, some in named.items()]
    return Table("Callers and neighbours, speed ÷ stock", ["", *map(run.label, shown)], rows)


def ripple(run: Run) -> Table:
    """The longest carry against random operands, for each side."""
    chains = cases.both_operations([cases.RIPPLE_BITS], "ripple")
    random = cases.both_operations([cases.RIPPLE_BITS], "random")
    columns = [case for pair in zip(random, chains, strict=True) for case in pair]
    rows = [
        [
            run.label(config),
            *(cells.amount(contrasts.level(run, config, case, METRIC)) for case in columns),
        ]
        for config in describe.measured(run, chains[0], METRIC)
        if config != STOCK_AGAIN
    ]
    names = [f"{name}, {kind}" for name in cases.OPERATIONS for kind in ("random", "longest carry")]
    return Table(f"Carry chains at {cases.RIPPLE_BITS:,} bits, ns", ["", *names], rows)


def large(run: Run) -> Table:
    rows = [
        [
            f"{size:,} bits",
            *(
                cells.amount(contrasts.level(run, config, case, METRIC).scaled(65_536 / size))
                for config in (STOCK, DEFAULTS)
            ),
            _speed(run, DEFAULTS, case),
        ]
        for size, case in zip(
            cases.LARGE_BITS, cases.by_size("BN_add", cases.LARGE_BITS), strict=True
        )
    ]
    columns = ["", run.label(STOCK), run.label(DEFAULTS), "speed ÷ stock"]
    return Table("Large operands, BN_add, ns for each 65,536 bits", columns, rows)


def instructions(run: Run) -> Table:
    sides = [
        side for side in _sides(run, cases.COUNTED.cases[0], INSTRUCTIONS) if side != STOCK_AGAIN
    ]

    def row(name: str, case: str) -> list[Cell]:
        stock, *others = (
            contrasts.by_round(run, config, case, INSTRUCTIONS)[0] for config in (STOCK, *sides)
        )

        def word(n: float) -> str:
            return f"{n:,.0f} ({n / stock - 1:+.0%})".replace("-", "−")

        return [name, cells.plain(stock, ",.0f"), *(Number(n, word) for n in others)]

    rows = list(map(row, cases.both_operations(cases.COUNTED_BITS), cases.COUNTED.cases))
    columns = ["", run.label(STOCK), *map(run.label, sides)]
    return Table("Instructions for each call, exact", columns, rows)
