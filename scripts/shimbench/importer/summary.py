"""What a stored import says."""

from itertools import islice

from shimbench.data.model import Run
from shimbench.importer import comparison, figures
from shimbench.importer.sheet import Sheet
from shimbench.present.cells import Number
from shimbench.present.summary import Estimate, Summary, Table
from shimbench.stats import Interval

METHOD = (
    "Read from saved `openssl speed` output; shimbench measured nothing. Each rate is a single "
    "sample, from a machine and a setting that were not checked, so neither it nor a ratio of two "
    "has an interval."
)


def summarise(run: Run) -> Summary:
    sheet, sources = Sheet.of({"": run}), run.settings["sources"]
    warnings = [f"{run.label(c)}: {w}" for c in run.configs for w in sources[c]["warnings"]]
    counts = sorted(
        {sources[sheet.columns[n].config]["processes"] for n in sheet.cases[sheet.main]}
    )
    span = " to ".join(map(str, dict.fromkeys([counts[0], counts[-1]])))
    shared = {case: line for case, line in sheet.cases.items() if len(line) > 1}
    notes = {
        "A difference between single samples may be noise: `shimbench check` compares two builds "
        "with intervals.": shared,
        "The runs have no case in common, so none is compared.": len(sources) > 1 and not shared,
        "A case that the text does not name has no ratio: it may be another in each run.": any(
            not case.named for case in shared
        ),
        "The rate of several processes is their total.": any(
            source["processes"] > 1 for source in sources.values()
        ),
        f"Sources and warnings stop at {comparison.MAX_ROWS} lines: `import --json` has all.": (
            max(len(sources), len(warnings)) > comparison.MAX_ROWS
        ),
    }
    return Summary(
        figures.headline(sheet) + f" With {span} processes." * (counts[-1] > 1),
        METHOD,
        tables=[*comparison.tables(sheet), *comparison.unshared(sheet), _sources_table(run)],
        estimates=[
            Estimate(*key, Interval(rounds[0][0], None, 1), run.metrics[key.metric].unit)
            for key, rounds in run.samples.items()
        ],
        warnings=warnings[: comparison.MAX_ROWS],
        notes=[note for note, applies in notes.items() if applies],
        figures=dict(figures.of(sheet)),
    )


def _sources_table(run: Run) -> Table:
    rows = [
        [
            run.label(name),
            run.configs[name].openssl.version,
            Number(source["processes"], str),
            "elapsed" if source["elapsed"] else "",
            f"line {source['line']} of {source['file']}",
        ]
        for name, source in islice(run.settings["sources"].items(), comparison.MAX_ROWS)
    ]
    return Table("Sources", ["", "version", "processes", "clock", "from"], rows)
