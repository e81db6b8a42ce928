"""Each report format shows the same numbers, and keeps text as text."""

import base64
import csv
import io
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from harness_support import ROOT, simulated_run
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from markdown_it import MarkdownIt
from msgspec.structs import replace

from shimbench.data import store
from shimbench.data.config_names import OFF, OFF_SIMD
from shimbench.data.model import Machine, Proof
from shimbench.present import markdown
from shimbench.present.wording import printable
from shimbench.report import render, reports, side_by_side
from shimbench.report.render import html

FORMAT_1 = Path(__file__).with_name("format1")
MARKUP = '=A1;@B <script>x</script>"> --> $\\frac$ | [a](b) *c* `d` &lt; \x1b\x00 \ud800 漢'
COMMONMARK = MarkdownIt("commonmark").enable(["table", "strikethrough"])


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data)


def report(name="run", gain=1.25, cpu="CPU", labels=None, **changes):
    run = simulated_run({OFF: gain}, noise=0, rounds=3)
    run = replace(run, machine=Machine(cpu, 1, [], "Linux"), **changes)
    for config, label in (labels or {}).items():
        run.configs[config] = replace(run.configs[config], label=label)
    summary = reports.summarise(run)
    summary.figures = {"": summary.figures[""]}
    return reports.Report(Path(name), run, summary)


@pytest.fixture(scope="module")
def marked_up():
    return [report(cpu=MARKUP, labels={OFF: MARKUP}, notes=[MARKUP], command=["```", MARKUP])]


@pytest.mark.parametrize("name", ["terminal", "markdown", "html"])
def test_several_runs_appear_side_by_side(name):
    shown = render.render(name, [report("b", 1.1, "CPU B"), report("a", 1.25, "CPU A")])
    assert re.search("CPU A · OpenSSL.*CPU B · OpenSSL", shown)
    assert re.search(r"\+25.0% \[\+25.0, \+25.0\].*\+10.0% \[\+10.0, \+10.0\]", shown)


@pytest.mark.parametrize(("study", "unit"), [("paired", "(time ratio)"), ("threads", "rate")])
def test_any_kind_of_ratio_appears_side_by_side(study, unit):
    runs = [reports.load(ROOT / "results" / machine / study) for machine in ("ice-lake", "zen3")]
    table = side_by_side.tables(runs)[0]
    assert table.title.endswith(unit)
    assert table.numeric == [False, True, True]


def test_unlike_things_never_share_a_row():
    reached = [Proof(OFF, None, {"libcrypto": {"reach": "external"}})]
    assert side_by_side.tables([report(), report(proofs=reached)]) == []
    signing, _ = side_by_side.tables([report(), report(labels={OFF_SIMD: "avx2 standing in"})])
    assert ["avx2 standing in", "", "+0.0% [+0.0, +0.0]"] in signing.texts


def test_a_configuration_that_one_run_lacks_does_not_part_them():
    def proof(config, **addsub):
        return Proof(config, None, {"libcrypto": {"reach": "internal"}, "addsub": addsub})

    older, newer = (report(proofs=[proof(OFF, mode="off")]) for _ in range(2))
    newer.run.configs["fast"] = newer.run.configs[OFF]
    newer.run.proofs.append(proof("fast", mode="auto", word_loops=True))
    assert side_by_side.tables([older, newer])


def test_the_page_stands_alone_and_its_text_stays_text(marked_up):
    source = render.render("html", marked_up)
    page = Page(source)
    assert printable(MARKUP) in page.texts
    assert marked_up[0].summary.method.replace("`", "") in "".join(page.texts)
    assert printable(marked_up[0].command) in page.texts
    assert not {"script", "link", "iframe"} & {tag for tag, _ in page.tags}
    image, *links = sorted(
        (
            v
            for _, attributes in page.tags
            for name, v in attributes.items()
            if name in ("src", "href")
        ),
        reverse=True,
    )
    assert links == ["#run-1"]
    png = base64.b64decode(image.removeprefix("data:image/png;base64,"), validate=True)
    assert png.startswith(b"\x89PNG")


def test_the_page_opens_on_the_findings_and_keeps_to_its_size(monkeypatch):
    runs = [report(f"run-{number}", 1 + number / 10) for number in range(1, 4)]
    monkeypatch.setattr(html, "PAGE_BYTES", 120_000)
    source = render.render("html", runs)
    assert len(source.encode()) < html.PAGE_BYTES
    assert "A figure is left out" in source
    opening = Page(source.partition("<img")[0]).texts
    assert all(each.summary.headline in opening for each in runs)


def test_markdown_and_csv_keep_text_as_text(marked_up):
    page = Page(COMMONMARK.render(render.render("markdown", marked_up)))
    assert printable(MARKUP) in page.texts
    assert not {"script", "a", "em"} & {tag for tag, _ in page.tags}
    for delimiter in ",;":
        rows = csv.reader(io.StringIO(render.render("csv", marked_up)), delimiter=delimiter)
        assert not [cell for row in rows for cell in row if cell.startswith(("=", "@"))]
    assert json.loads(render.render("json", marked_up))["runs"][0]["labels"][OFF] == MARKUP


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.text("ab1. \n\\`*_{}[]()<>#+-=!|~&;:/", min_size=1, max_size=12).filter(str.strip))
def test_any_text_survives_markdown(text):
    page = Page(COMMONMARK.render(markdown.paragraph(text)))
    assert ([tag for tag, _ in page.tags], "".join(page.texts).strip()) == (["p"], printable(text))


def test_the_published_schema_describes_what_is_stored_and_read(tmp_path):
    schema = json.loads((ROOT / "scripts/shimbench/data/run.schema.json").read_bytes())
    Draft202012Validator.check_schema(schema)
    store.save(store.load(ROOT / "results/zen3/counting"), tmp_path)
    document = json.loads((tmp_path / "run.json").read_bytes())
    Draft202012Validator(schema).validate(document)
    assert {*schema["required"]} == schema["properties"].keys() == document.keys()
    assert not Draft202012Validator(schema).is_valid(document | {"rounds": -1})


@pytest.mark.parametrize(
    ("name", "subject", "baseline", "value"),
    [("speed", OFF, "stock", 1.25), ("import", "run-1", None, 1250)],
)
def test_format_1_opens_in_every_release(name, subject, baseline, value):
    """If this fails, mend the code. The files stand for what users have stored."""
    frozen = reports.load(FORMAT_1 / name)
    found = {(e.subject, e.baseline, e.case): e.interval.value for e in frozen.summary.estimates}
    assert found[subject, baseline, "rsa2048 sign"] == pytest.approx(value)
    for format_ in render.formats():
        assert "OpenSSL 3.0.0" in render.render(format_, [frozen])
