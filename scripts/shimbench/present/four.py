"""The summary of a study of the four configurations, whatever it times.

SHIM_FAST stands apart, so that no one credits add/sub with its gain. The size decides whether its
exponentiation kernel runs, so a study proves it once for each size in its setting "proved_bits".
"""

from collections.abc import Iterable, Mapping

from shimbench.data.config_names import FAST, FOUR, OFF, ON, ON_SIMD, STOCK_AGAIN, addsub_label
from shimbench.data.model import Run, modexp_ran
from shimbench.present import cells, wording
from shimbench.present.figures import scales
from shimbench.present.figures.rows import Mark, Rows, noise_band
from shimbench.present.speeds import AXIS, PAIRED, Speeds
from shimbench.present.summary import Estimate, Summary, Table
from shimbench.stats import contrasts

LIBCRYPTOS, UNCOUNTED = "libcrypto's", "not counted"
EFFECTS = "Each switch, averaged over the other"

Columns = Mapping[str, Mapping[int, str]]
"""Cases by operation and size. The first operation is the main one."""


class Four(Speeds):
    @property
    def effect_labels(self) -> dict[str, str]:
        """With the kernel that really ran."""
        addsub = addsub_label(self.run.configs[ON_SIMD].env)
        return dict(zip(contrasts.EFFECTS, ["blinding off", addsub, "interaction"], strict=True))

    def effects(self, cases: Iterable[str]) -> list[Estimate]:
        run, metric, labels = self.run, self.metric, self.effect_labels
        return [
            Estimate(
                name, case, metric, contrasts.contrast(run, w, case, metric), label=labels[name]
            )
            for case in cases
            for name, w in contrasts.EFFECTS.items()
        ]

    def tables(self, titles: Mapping[str, str]) -> list[Table]:
        """Each case under its title, and then the effects in all of them."""
        rows = [
            [f"{e.case}: {e.label}", cells.change(e.interval), cells.verdict(e.interval)]
            for e in self.effects(titles)
        ]
        full = [self.in_full(title, case) for case, title in titles.items()]
        return [*full, Table(EFFECTS, ["", "change in speed", ""], rows)]

    def figure(self, subject: str, main: str, titles: Mapping[str, str]) -> Rows:
        """Its title reads out the two rows of `main` that differ from stock in one switch."""
        off, simd = (wording.finding(self.ratio(config, main)) for config in (OFF, ON_SIMD))
        kernel = self.effect_labels["addsub-effect"]
        title = f"{subject}, blinding off: {off}. Blinded, with {kernel}: {simd}."
        return Rows(title, {text: self.by_side(case) for case, text in titles.items()}, AXIS)


def summarise(run: Run, metric: str, columns: Columns, subject: str, method: str) -> Summary:
    """`subject` names the main operation at the main size."""
    four, main = Four(run, metric, apart=[FAST]), run.main_bits
    (operation, by_size), *others = columns.items()
    cases = [case for each in columns.values() for case in each.values()]
    blinding, addsub, _ = four.effects([by_size[main]])
    kernel = str(addsub.label).replace("add", "Add")
    headline = (
        f"{subject}, blinding off against on: {wording.finding(blinding.interval)}. "
        f"{kernel} against off: {wording.finding(addsub.interval)}."
    )
    named = titles(four, operation, by_size)
    effects = {
        title: [
            Mark(str(e.label), e.interval, e.subject, noise_band(four.ratio(STOCK_AGAIN, case)))
            for e in four.effects([case])
        ]
        for case, title in named.items()
    }
    summary = Summary(
        headline,
        f"{method} {PAIRED} An untimed pass first confirmed each switch from the shim's counts.",
        four.tables(named),
        four.estimates(cases) + four.effects(cases),
        four.noise_warnings(cases),
        figures={
            "": four.figure(subject, by_size[main], named),
            "effects": Rows(headline, effects, f"Change in speed: {EFFECTS.lower()}"),
        },
        key_cases=[each[main] for each in columns.values()][:2],
    )
    for bits, case in by_size.items() if others else ():
        rest = {each[bits]: name for name, each in others}
        summary.tables.append(four.grid(f"RSA-{bits}, other operations", rest, four.sides(case)))
    if FAST in run.configs:
        _add_fast(summary, four, columns)
    return summary


def titles(speeds: Speeds, operation: str, by_size: Mapping[int, str]) -> dict[str, str]:
    """By case. Sizes may differ in their rounds."""
    return {
        case: f"RSA-{bits} {operation}, {wording.count(speeds.level(ON, case).rounds, 'round')}"
        for bits, case in by_size.items()
    }


def exponentiation(run: Run, bits: int, operation: str) -> str:
    """The kernel that SHIM_FAST's untimed pass counted for this operation."""
    report = dict(zip(run.settings["proved_bits"], run.reports(FAST), strict=False)).get(bits)
    if not report:
        return UNCOUNTED
    public = operation in ("verify", "encrypt")
    ran = report["modexp"].get("public_calls") if public else modexp_ran(report)
    return str(report["modexp"]["kernel"]) if ran else LIBCRYPTOS


def _add_fast(summary: Summary, four: Four, columns: Columns) -> None:
    run, main = four.run, four.run.main_bits
    rows = [
        [
            f"RSA-{bits} {operation}",
            cells.amount(four.level(FAST, case)),
            *(word(four.ratio(FAST, case)) for word in (cells.times, cells.verdict)),
            exponentiation(run, bits, operation),
        ]
        for operation, cases in columns.items()
        for bits, case in cases.items()
    ]
    headings = ["", run.metrics[four.metric].unit, "speed ÷ stock", "", "exponentiation"]
    summary.tables.append(Table("Blinded, with SHIM_FAST", headings, rows))

    gains = {operation: four.ratio(FAST, cases[main]) for operation, cases in columns.items()}
    subject = f"Blinded RSA-{main} with SHIM_FAST, speed ÷ stock: "
    summary.headline += (
        f" {subject}{', '.join(f'{o} {wording.times(g)}' for o, g in gains.items())}."
    )
    title = f"{subject}{', '.join(f'{o} {gain.value:.2f}×' for o, gain in gains.items())}."
    by_size, beside = {}, {}
    for operation, cases in columns.items():
        panel = operation.capitalize()
        by_size[panel] = [four.mark(f"RSA-{bits}", FAST, case) for bits, case in cases.items()]
        beside[panel] = [four.mark(run.label(c), c, cases[main]) for c in (*FOUR, FAST)]
    for suffix, panels in (("fast", by_size), ("all", beside)):
        summary.figures[suffix] = Rows(title, panels, AXIS, bars=True, scale=scales.TIMES)
