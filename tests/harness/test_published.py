"""plots/ and the numbers in the docs come from results/, and nowhere else."""

import json
import shutil

import pytest
from harness_support import ROOT, simulated_run
from PIL import Image

from shimbench import store
from shimbench.configs import OFF
from shimbench.errors import InputError
from shimbench.published import blocks
from shimbench.published.__main__ import main
from shimbench.published.parts import Sources
from shimbench.stats import Interval
from shimbench.studies.speed import Speed
from shimbench.summary import Estimate


def block(request, body=""):
    return f"<!-- shimbench: {request} -->{body}<!-- /shimbench -->"


def add_run(root, name, gain):
    store.save(simulated_run({OFF: gain}, noise=0, rounds=3), store.claim(root / name, "speed"))


@pytest.fixture
def root(tmp_path):
    add_run(tmp_path, "results/speed", 1.25)
    (tmp_path / "results/gate.json").write_text(json.dumps({"runs": [{"n": 1200, "kind": "a|b"}]}))
    return tmp_path


@pytest.mark.parametrize("kind", ["docs", "plots"])
def test_this_checkout_matches_its_results(kind, capsys):
    assert main([str(ROOT), "--check", "--only", kind]) == 0, capsys.readouterr().err


def test_a_stale_number_is_caught(root, capsys):
    readme = root / "README.md"
    estimate = block("results/speed estimate blinding-off 'rsa2048 sign'")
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
    estimates = sources.report(root / "results/speed").summary.estimates
    estimates.append(Estimate("a", "b", "time", Interval(1.03, (1.02, 1.04), 3), "time ratio"))
    estimates.append(Estimate("c", "d", "added_time", Interval(-0.5, (-1, 0), 3), "ms"))
    assert sources.part("results/speed", "estimate", ["a", "b"]).startswith("+3.0%")
    assert sources.part("results/speed", "estimate", ["c", "d", "amount"]) == "-0.500 ±100.0%"
    with pytest.raises(InputError, match="0 estimates match"):
        sources.part("results/speed", "estimate", ["a", "b", "finding"])


def test_stale_missing_and_stray_figures_are_caught(root, capsys, monkeypatch):
    summarise = Speed.summarise

    def with_one_figure(self, run):
        summary = summarise(self, run)
        summary.figures = {"": summary.figures[""]}
        return summary

    monkeypatch.setattr(Speed, "summarise", with_one_figure)
    add_run(root, "results/speed-3.6", 1.5)
    assert main([str(root)]) == 0
    plots = root / "plots"
    shutil.copy(plots / "speed-3.6.svg", plots / "speed.svg")
    shutil.copy(plots / "speed-3.6.png", plots / "speed.png")
    (plots / "speed-dark.svg").rename(plots / "old.svg")
    Image.open(plots / "speed-3.6.png").save(plots / "speed-3.6.png", compress_level=1)

    assert main([str(root), "--check"]) == 1
    caught = {line.split()[0] for line in capsys.readouterr().err.splitlines()}
    assert caught == {f"plots/{n}" for n in ("speed.svg", "speed.png", "speed-dark.svg", "old.svg")}


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ("results/speed headline", "RSA-2048 signing"),
        ("results/speed conditions", "Simulated CPU · OpenSSL 3.0.0 · 3 rounds"),
        ("results/speed table 1", "| blinding off, add/sub off |"),
        ("results/speed table each switch", "interaction"),
        ("results/speed command", "```sh\nshimbench run\n```"),
        ("results/speed estimate blinding-off 'rsa2048 sign' times", "1.25× [1.25, 1.25]"),
        ("results/speed,results/speed table rsa2048 sign", "| +25.0% [+25.0, +25.0] | +25.0%"),
        ("results/gate.json value runs.0.n ,", "1,200"),
        ("results/gate.json table runs kind=Kind 'n=How many'", "| a\\|b | 1200 |"),
        ("results/speed call shimbench.store:load", "study='speed'"),
    ],
)
def test_a_block_is_filled_once_and_for_all(root, request_, expected):
    filled = blocks.refill(f"a\n\n{block(request_, 'old')}\n\nb\n", Sources(root), "page")
    assert expected in filled
    assert "old" not in filled
    assert blocks.refill(filled, Sources(root), "page") == filled


def test_code_and_empty_blocks_without_a_source_are_left_alone(root):
    shown = block("results/speed headline")
    text = f"`{shown}`\n```\n{shown}\n```\n{block('results/later headline', ' ')}\n"
    assert blocks.refill(text, Sources(root), "page") == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (block("results/gone headline", "9% faster"), "results/gone does not exist"),
        ("<!-- shimbench: results/speed cpu -->\n" + block("results/speed cpu"), "a block is"),
        ("<!--shimbench: results/speed cpu-->9%<!-- /shimbench -->", "a block is"),
        (block("results/speed headlines"), "unknown part"),
        (block("results/speed table RSA"), "2 tables match"),
        (block("results/speed estimate blinding-off rsa"), "0 estimates match.*rsa2048 sign"),
        (block("results/gate.json value runs.1"), "gives no"),
        (block("results/gate.json call os:remove"), "not a function of this project"),
        (f"see {block('results/speed table 1')}", "lines of its own"),
        (f"- {block('results/speed cpu')} is fast", "put a word first"),
    ],
)
def test_a_bad_block_is_named_by_its_line(root, text, cause):
    with pytest.raises(InputError, match=f"page:2: .*{cause}"):
        blocks.refill(f"\n{text}\n", Sources(root), "page")
