"""The rates of stored imports, with a line for each case and a column for each pasted run."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from shimbench.data.model import MAIN_BITS, Run
from shimbench.importer.tables import RATE, SIZED, Case, Table
from shimbench.present import wording
from shimbench.stats import Interval

Line = dict[int, float | None]
"""By column. None is a failed measurement."""
ORDER = {table.name.lower(): number for number, table in enumerate(Table)}
MAIN = Case("rsa", f"rsa{MAIN_BITS}", "sign")


class Column(NamedTuple):
    stored: str
    config: str
    label: str


class Sheet(NamedTuple):
    columns: list[Column]
    cases: dict[Case, Line]

    @classmethod
    def of(cls, runs: Mapping[str, Run]) -> "Sheet":
        """`runs` are by names that tell them apart."""
        columns: list[Column] = []
        cases: dict[Case, Line] = {}
        for stored, run in runs.items():
            known = {name: Case(**case) for name, case in run.settings["cases"].items()}
            lines = {name: cases.setdefault(case, {}) for name, case in known.items()}
            places = {config: len(columns) + n for n, config in enumerate(run.configs)}
            for key, rounds in run.samples.items():
                lines[key.case][places[key.config]] = rounds[0][0]
            for config, place in places.items():
                source = run.settings["sources"][config]
                several = f", {source['processes']} processes" * (source["processes"] > 1)
                columns.append(Column(stored, config, run.label(config) + several))
                for name in source["failed"]:
                    lines[name][place] = None
        uses = Counter(column.label for column in columns)
        return cls(
            [
                c._replace(label=f"{c.stored}: {c.label}") if uses[c.label] > 1 else c
                for c in columns
            ],
            {case: dict(sorted(cases[case].items())) for case in _in_order(cases) if cases[case]},
        )

    def only(
        self, configs: Collection[str] = (), cases: Collection[str] = (), metric: str | None = None
    ) -> "Sheet":
        """What is left empty keeps all. Each case that is left has a rate."""
        kept = {
            case: {
                n: v for n, v in line.items() if not configs or self.columns[n].config in configs
            }
            for case, line in self.cases.items()
            if (not cases or case.name in cases) and metric in (None, case.metric)
        }
        return self._replace(cases={c: line for c, line in kept.items() if any(line.values())})

    @property
    def main(self) -> Case:
        """What a headline is about: a case that can be compared, if there is one."""
        measured = [case for case, line in self.cases.items() if any(line.values())]
        pool = [case for case in measured if ratios(case, self.cases[case])] or measured
        row = [case for case in pool if case[:2] == pool[0][:2]]
        return MAIN if MAIN in pool else leading(row)

    def label(self, column: int) -> str:
        return self.columns[column].label


def ratios(case: Case, line: Line) -> dict[int, Interval]:
    """Of each later run to the first that has a rate. None where the algorithms may differ."""
    (_, first), *later = [(n, rate) for n, rate in line.items() if rate] or [(0, 1.0)]
    return {n: Interval(rate / first, None, 1) for n, rate in later if case.named}


def wording_of(changes: Collection[Interval]) -> Callable[[float], str]:
    """Small differences are percentages, and large ones multiples."""
    return _times if wording.are_large(changes) else wording.percent


def _times(ratio: float) -> str:
    return f"{ratio:,.2f}×" if ratio >= 0.1 else f"{ratio:.2g}×"


def leading(row: list[Case]) -> Case:
    """The one that stands for its algorithm: the first operation, or the largest block."""
    return row[0] if row[0].metric == RATE else row[-1]


def amount(case: Case, rate: float) -> str:
    """Without the unit."""
    return f"{rate:,.{int(case.metric == RATE)}f}" if rate >= 1 else f"{rate:.2g}"


def _in_order(cases: Collection[Case]) -> list[Case]:
    """By table, and then as they came, but key and block sizes go up."""
    rows = {row: n for n, row in enumerate(dict.fromkeys(case[:2] for case in cases))}

    def key(case: Case) -> tuple[int, int, int]:
        table = case.kind
        steps = [n for n, step in enumerate(table.operations) if case.operation.endswith(step)]
        row = _number(case.algorithm) if table in SIZED.values() else rows[case[:2]]
        return ORDER[case.table], row, steps[0] if steps else _number(case.operation)

    return sorted(cases, key=key)


def _number(name: str) -> int:
    return int("".join(filter(str.isdecimal, name)) or 0)
