"""`shimbench check`: exit codes, refusals and formats, on stored runs."""

import re

import pytest
from gate_support import junit_of, verdict_of
from harness_support import simulated_run
from matplotlib.figure import Figure
from msgspec.structs import replace

from shimbench import catalogue, cli
from shimbench.data import config_names, store
from shimbench.data.model import Machine, Proof
from shimbench.present.figures.style import THEMES

HOSTILE = '<img src=x> | **b** [a](http://x) ]]> &amp; "\x1b[31m\n# \ufffe'


@pytest.fixture
def compare(tmp_path, check):
    def run(baseline, candidate, *args):
        for name, stored in (("old", baseline), ("new", candidate)):
            (tmp_path / name).mkdir()
            store.save(stored, tmp_path / name)
        return check("--baseline-run", tmp_path / "old", "--candidate-run", tmp_path / "new", *args)

    return run


def quiet(signing=None, seed=1, noise=0.002, **more):
    return simulated_run(signing, seed=seed, noise=noise, **more)


@pytest.mark.parametrize(
    ("candidate", "status", "verdict"),
    [
        (quiet({config_names.OFF: 1.05}, 2), 0, "pass"),
        (quiet({config_names.OFF: 1.00}, 2), 1, "fail"),
        (quiet({config_names.OFF: 1.05}, 2, noise=0.05), 3, "inconclusive"),
    ],
)
def test_every_format_gives_the_verdict(tmp_path, compare, candidate, status, verdict):
    code, printed = compare(quiet({config_names.OFF: 1.05}), candidate)
    assert code == status
    assert "cannot see OpenSSL itself slowing down" in printed
    document, junit = verdict_of(tmp_path), junit_of(tmp_path)
    assert (document["verdict"], document["exit_code"]) == (verdict, status)
    assert len(junit.findall(".//testcase")) == int(junit.get("tests")) == 11
    assert len(junit.findall(".//failure")) == int(junit.get("failures")) == (status == 1)
    assert bool(junit.findall(".//skipped")) == (status == 3)
    assert f"check: {verdict}\n" in (tmp_path / "out" / "check.md").read_text()


@pytest.mark.parametrize("noise", [0.002, 0.05])
def test_junit_keeps_to_the_schema(tmp_path, compare, noise):
    """What junit-10.xsd allows of the elements that we use: attributes, then children."""
    counts = {"name", "tests", "failures", "errors"}
    allowed = {
        "testsuites": (counts, {"testsuite"}),
        "testsuite": (counts | {"skipped"}, {"testcase", "system-out"}),
        "testcase": ({"name", "classname"}, {"failure", "skipped", "system-out"}),
        "failure": ({"message"}, set()),
        "skipped": ({"message"}, set()),
        "system-out": (set(), set()),
    }
    compare(quiet(), quiet({config_names.OFF: 0.9}, 2, noise))
    for element in junit_of(tmp_path).iter():
        attributes, children = allowed[element.tag]
        assert set(element.attrib) <= attributes
        assert {child.tag for child in element} <= children
    assert counts <= set(junit_of(tmp_path).find("testsuite").attrib)


def test_a_verdict_alone_is_reported_and_drawn_with_its_baseline_and_threshold(tmp_path, compare):
    compare(quiet(), quiet({config_names.OFF: 0.9}, 2), "--threshold", 3)
    report = catalogue.load(tmp_path / "out")
    assert report.summary.headline == verdict_of(tmp_path)["headline"]
    chart, figure = report.summary.figures[""], Figure()
    assert "the speed run of 2000-01-01" in chart.axis
    chart.draw(figure, THEMES["light"])
    assert [0.97, 0.97] in [list(line.get_xdata()) for line in figure.axes[0].get_lines()]


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:100],
        lambda text: "[]",
        lambda text: text.replace('"ratio": ', '"ratio": -'),
        lambda text: text.replace('"verdict": "pass"', '"verdict": "fine"'),
        lambda text: text.replace('"cpu": "Simulated CPU"', '"cpu": 3'),
    ],
)
def test_a_damaged_verdict_is_named(tmp_path, compare, capsys, damage):
    compare(quiet(), quiet(seed=2))
    file = tmp_path / "out" / "check.json"
    file.write_text(damage(file.read_text()))
    assert cli.main(["report", str(file.parent)]) == 2
    assert "check.json: damaged" in capsys.readouterr().err


def test_rates_are_never_compared(compare):
    halved = dict.fromkeys(quiet().configs, 0.5)
    assert compare(quiet(), quiet(halved, 2))[0] == 0


def with_settings(**settings):
    run = quiet(seed=2)
    run.settings.update(settings)
    return run


@pytest.mark.parametrize(
    ("candidate", "reason"),
    [
        (replace(quiet(), machine=Machine("Other", 1, [], "Linux")), "CPU (baseline"),
        (replace(quiet(), environment={"OPENSSL_ia32cap": "0"}), "OPENSSL_ia32cap"),
        (quiet(bits=(4096,)), "key size (baseline [2048], now [4096])"),
        (with_settings(primes=3), "prime count (baseline 2, now 3)"),
        (with_settings(schedule="sequential"), "schedule (baseline interleaved"),
        (
            replace(
                quiet(),
                proofs=[Proof(config_names.DEFAULTS, None, {"libcrypto": {"reach": "external"}})],
            ),
            "reach (baseline none, now external)",
        ),
        (quiet(), "one run"),
    ],
)
def test_unlike_runs_are_refused_with_the_reason(tmp_path, compare, candidate, reason):
    status, printed = compare(quiet(), candidate)
    assert (status, reason in printed) == (2, True), printed
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("model", "shown"), [(17, "AMD EPYC (Zen 4)"), (8, "AMD EPYC (family 25, model 8)")]
)
def test_another_cpu_is_refused_even_if_it_has_the_same_name(compare, model, shown):
    old, new = (Machine(f"AMD EPYC (family 25, model {n})", 1, [], "") for n in (1, model))
    status, printed = compare(replace(quiet(), machine=old), replace(quiet(seed=2), machine=new))
    assert (status, f"now {shown})" in printed) == (2, True), printed


def test_a_size_or_configuration_that_the_runs_lack_is_named(tmp_path, capsys):
    cut = quiet(seed=2)
    del cut.configs[config_names.DEFAULTS]
    cut.samples = {key: s for key, s in cut.samples.items() if key.config != config_names.DEFAULTS}
    for name, run in (("old", quiet()), ("new", quiet(seed=2)), ("cut", cut)):
        store.save(run, store.claim(tmp_path / name, "speed"))
    check = ["check", "--baseline-run", str(tmp_path / "old"), "--candidate-run"]
    assert cli.main([*check, str(tmp_path / "new"), "--bits", "4096"]) == 2
    assert "--bits 4096: the runs have only 2048" in capsys.readouterr().err
    assert cli.main([*check, str(tmp_path / "cut")]) == 2
    assert "lacks the configuration defaults" in capsys.readouterr().err


def test_labels_stay_text(tmp_path, compare):
    candidate = quiet({config_names.OFF: 0.9}, 2)
    candidate.configs[config_names.OFF] = replace(
        candidate.configs[config_names.OFF], label=HOSTILE
    )
    status, printed = compare(quiet(), candidate)
    assert status == 1
    assert "\x1b" not in printed
    assert HOSTILE in [each["label"] for each in verdict_of(tmp_path)["comparisons"]]
    assert "<img src=x> | **b**" in junit_of(tmp_path).find(".//testcase[failure]").get("name")
    unescaped = re.sub(r"\\.", "", (tmp_path / "out" / "check.md").read_text())
    assert not re.search(r"<|\*|\]\(|&|\n# ", unescaped)
    assert {line.count("|") for line in unescaped.splitlines()} == {0, 4}


@pytest.mark.parametrize(
    "args",
    [
        [],
        ["--baseline-run", "a", "--baseline-shim", "b"],
        ["--baseline-shim", "b", "--threshold", "nan"],
        ["--baseline-shim", "b", "--candidate-run", "a"],
        ["--study", "tls"],
        ["--study", "tls", "--baseline-shim", "b", "--", "true"],
        ["--baseline-command", "true"],
    ],
)
def test_bad_usage(check, args):
    with pytest.raises(SystemExit, match="2"):
        check(*args)


def test_a_lost_kernel_fails(compare):
    candidate = quiet(seed=2)
    candidate.configs[config_names.ON_SIMD].env["SHIM_ADDSUB"] = "avx2"
    status, printed = compare(quiet(), candidate)
    assert (status, "a switch changed" in printed) == (1, True), printed


def test_a_kernel_that_no_longer_runs_fails(compare):
    def with_kernel(runs, seed):
        kernels = {"addsub": [{"name": "scalar", "runs": True}, {"name": "avx2", "runs": runs}]}
        return replace(quiet(seed=seed), proofs=[Proof("defaults", None, {"kernels": kernels})])

    status, printed = compare(with_kernel(True, 1), with_kernel(False, 2))
    assert (status, "lacks the addsub kernel avx2" in printed) == (1, True), printed
