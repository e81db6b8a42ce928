"""plots/ and the numbers in the docs come from results/, and nowhere else."""

import json
import re
import shutil

import pytest
from harness_support import ROOT, simulated_run
from msgspec.structs import replace
from PIL import Image

from shimbench.data import store
from shimbench.data.config_names import OFF
from shimbench.errors import InputError
from shimbench.present.summary import Estimate
from shimbench.report import draw
from shimbench.stats import Interval
from tools.publish import blocks, parts, plots, questions
from tools.publish.__main__ import main
from tools.publish.sources import Sources


def block(request, body=""):
    return f"<!-- shimbench: {request} -->{body}<!-- /shimbench -->"


def add_run(root, name, gain, **changes):
    run = replace(simulated_run({OFF: gain}, noise=0, rounds=3), **changes)
    store.save(run, store.claim(root / name, "speed"))


@pytest.fixture
def root(tmp_path):
    add_run(tmp_path, "results/old/speed", 1.25)
    (tmp_path / "results/gate.json").write_text(json.dumps({"runs": [{"n": 1200, "kind": "a|b"}]}))
    return tmp_path


def test_this_checkout_matches_its_results_and_its_titles_fit_at_full_size():
    sources = Sources(ROOT)
    assert [*blocks.changes(sources), *plots.changes(sources)] == [], "run `make figures`"
    assert sum(path.stat().st_size for path in ROOT.glob("plots/*")) < 4_000_000
    sizes = {draw.title_lines(frame.chart.title)[1] for frame in sources.figures.values()}
    assert sizes == {draw.TITLE_POINTS}


def test_each_title_quotes_one_of_its_figures_bars():
    for question in (questions.HEADLINE, *questions.QUESTIONS.values()):
        assert any(question.lead in rows.values() for rows in question.panels.values())


def test_a_new_machine_comes_first_and_may_lack_studies(root):
    add_run(root, "results/zen9/speed", 1.21, started="2001-01-01T00:00:00Z")
    requests = ("results answer switches", "results answer keygen", "results/newest/speed machine")
    text = blocks.refill("\n".join(map(block, requests)), Sources(root), "page")
    assert "+10.0% [+10.0, +10.0] on Zen 9, +11.8% [+11.8, +11.8] on Old." in text
    assert "No reference run has measured this yet." in text
    assert "\nZen 9\n" in text


def test_a_stale_number_is_caught(root, capsys):
    readme = root / "README.md"
    estimate = block("results/old/speed estimate blinding-off 'rsa2048 sign'")
    readme.write_text(f"It gains {estimate}.\n")
    assert main([str(root), "--only", "docs"]) == 0
    assert main([str(root), "--only", "docs", "--check"]) == 0
    stale = readme.read_text().replace("+25.0% [", "+26.0% [")
    readme.write_text(stale)
    assert main([str(root), "--only", "docs", "--check"]) == 1
    assert "README.md does not match" in capsys.readouterr().err
    assert readme.read_text() == stale


def test_a_ratio_of_time_is_quoted_but_never_called_faster(root):
    sources = Sources(root)
    estimates = sources.report(root / "results/old/speed").summary.estimates
    estimates.append(Estimate("a", "b", "time", Interval(1.03, (1.02, 1.04), 3), "time ratio"))
    estimates.append(Estimate("c", "d", "added_time", Interval(-0.5, (-1, 0), 3), "ms"))
    assert parts.fill(sources, root / "results/old/speed", "estimate", ["a", "b"]).startswith(
        "+3.0%"
    )
    assert (
        parts.fill(sources, root / "results/old/speed", "estimate", ["c", "d", "amount"])
        == "-0.500 ±100.0%"
    )
    with pytest.raises(InputError, match="0 estimates match"):
        parts.fill(sources, root / "results/old/speed", "estimate", ["a", "b", "finding"])


def test_stale_missing_and_stray_figures_are_caught(root, capsys):
    requests = (
        "results answer switches",
        "results/old/speed figure",
        "results/old/speed figure verify",
    )
    (root / "README.md").write_text("\n".join(map(block, requests)))
    assert main([str(root)]) == 0
    assert "(plots/switches.png)" in (root / "README.md").read_text()
    folder = root / "plots"
    shutil.copy(folder / "switches.png", folder / "study-speed.png")
    (folder / "study-speed-verify.png").rename(folder / "old.png")
    Image.open(folder / "switches.png").save(folder / "switches.png", compress_level=1)

    assert main([str(root), "--check"]) == 1
    caught = {line.split()[0] for line in capsys.readouterr().err.splitlines()}
    assert caught == {f"plots/{n}.png" for n in ("study-speed", "study-speed-verify", "old")}


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ("results/old/speed headline", "RSA-2048 signing"),
        ("results/old/speed conditions", "Simulated CPU · OpenSSL 3.0.0 · 3 rounds"),
        ("results/old/speed table 1", "| blinding off, add/sub off |"),
        ("results/old/speed table each switch", "interaction"),
        ("results/old/speed command", "```sh\nshimbench run\n```"),
        ("results/old/speed estimate blinding-off 'rsa2048 sign' times", "1.25× [1.25, 1.25]"),
        ("results/gate.json value runs.0.n ,", "1,200"),
        ("results/gate.json table runs kind=Kind 'n=How many'", "| a\\|b | 1200 |"),
        ("results/old/speed call shimbench.data.store:load", "study='speed'"),
    ],
)
def test_a_block_is_filled_once_and_for_all(root, request_, expected):
    filled = blocks.refill(f"a\n\n{block(request_, 'stale')}\n\nb\n", Sources(root), "page")
    assert expected in filled
    assert "stale" not in filled
    assert blocks.refill(filled, Sources(root), "page") == filled


def test_code_and_empty_blocks_without_a_source_are_left_alone(root):
    shown = block("results/old/speed headline")
    text = f"`{shown}`\n```\n{shown}\n```\n{block('results/later headline', ' ')}\n"
    assert blocks.refill(text, Sources(root), "page") == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (block("results/gone headline", "9% faster"), "results/gone does not exist"),
        (
            "<!-- shimbench: results/old/speed cpu -->\n" + block("results/old/speed cpu"),
            "a block is",
        ),
        ("<!--shimbench: results/old/speed cpu-->9%<!-- /shimbench -->", "a block is"),
        (block("results/old/speed headlines"), "unknown part"),
        (block("results/old/speed table RSA"), "2 tables match"),
        (block("results/old/speed estimate blinding-off rsa"), "0 estimates match.*rsa2048 sign"),
        (block("results/gate.json value runs.1"), "gives no"),
        (block("results/gate.json call os:remove"), "not a function of this project"),
        (f"see {block('results/old/speed table 1')}", "lines of its own"),
        (f"- {block('results/old/speed cpu')} is fast", "put a word first"),
    ],
)
def test_a_bad_block_is_named_by_its_line(root, text, cause):
    with pytest.raises(InputError, match=f"page:2: .*{cause}"):
        blocks.refill(f"\n{text}\n", Sources(root), "page")


@pytest.mark.parametrize(
    "page",
    [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))],
    ids=lambda page: page.name,
)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
