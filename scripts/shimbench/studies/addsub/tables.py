"""The tables of the `addsub` study."""

from collections.abc import Sequence

from shimbench.data.config_names import DEFAULTS, STOCK, STOCK_AGAIN
from shimbench.present import cells
from shimbench.present.speeds import Speeds
from shimbench.present.summary import Table
from shimbench.present.wording import NEVER_SLOWER
from shimbench.stats.contrasts import Cases
from shimbench.studies.addsub import cases

INSTRUCTIONS = "instructions"


def by_size(speeds: Speeds, operation: str, bits: Sequence[int], sides: Sequence[str]) -> Table:
    rows = dict(zip(cases.by_size(operation, bits), map("{:,} bits".format, bits), strict=True))
    return speeds.grid(f"{operation}, speed against stock", rows, sides).turned


def of_the_full_study(speeds: Speeds) -> list[Table]:
    products = cases.by_size("BN_mul", cases.MULTIPLY_BITS)
    callers: dict[Cases, str] = {tuple(products): "BN_mul, geometric mean"}
    callers |= {case: case for case in [*products, *cases.CALLERS]}
    sides = [STOCK_AGAIN, DEFAULTS, "avx512"]
    large = {f"BN_add {bits}": f"{bits:,} bits" for bits in cases.LARGE_BITS}
    carries = {
        f"{operation} {cases.RIPPLE_BITS} {variant}": f"{operation}, {name}"
        for operation in cases.OPERATIONS
        for variant, name in (("random", "random"), ("ripple", "longest carry"))
    }
    counted = dict(zip(cases.COUNTED.cases, cases.both_operations(cases.COUNTED_BITS), strict=True))
    return [
        _any_length(speeds),
        speeds.grid("Callers and neighbours, speed against stock", callers, sides).turned,
        _levels(
            Speeds(speeds.run, INSTRUCTIONS), "Instructions for each call, exact", counted
        ).turned,
        _levels(speeds, f"Carry chains at {cases.RIPPLE_BITS:,} bits, ns", carries),
        speeds.grid("Large operands, BN_add", large, [DEFAULTS]).turned,
    ]


def _any_length(speeds: Speeds) -> Table:
    """The case with the lowest lower end stands for its group, widened for having been picked."""
    rows = []
    for operation in cases.OPERATIONS:
        for variant, calls in (("", "independent"), ("chain", "r = r ± b")):
            for kind, group in cases.lengths(operation, variant).items():
                ratios = {case: speeds.ratio(DEFAULTS, case) for case in group}
                worst = min(group, key=lambda case: ratios[case].ends[0])
                holds = sum(ratio.ends[0] >= NEVER_SLOWER for ratio in ratios.values())
                slowest = f"{group[worst]} bits", cells.times(ratios[worst].among(len(group)))
                name = f"{operation}, {kind} lengths, {calls}"
                rows.append([name, cells.share(holds, len(group)), *slowest])
    columns = ["", f"at least {NEVER_SLOWER}×", "slowest", "its speed ÷ stock"]
    return Table("Odd lengths and dependent calls, shim on auto", columns, rows)


def _levels(speeds: Speeds, title: str, headings: dict[str, str]) -> Table:
    rows = [
        [speeds.run.label(side), *(cells.amount(speeds.level(side, case)) for case in headings)]
        for side in (STOCK, *speeds.sides(next(iter(headings))))
        if side != STOCK_AGAIN
    ]
    return Table(title, ["", *headings.values()], rows)
