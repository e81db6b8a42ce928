"""`shimbench report` on SHIM_REPORT files. report_lines/ has real lines, named by commit."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from harness_support import SHIMBENCH, environment, simulated_run, unwrapped

from shimbench import cli
from shimbench.data import store
from shimbench.system import assets, configs, report_lines

OLDEST, OLD = (
    (Path(__file__).with_name("report_lines") / f"{commit}.jsonl").read_text()
    for commit in ("14fead6", "a69bc6a")
)


def line(program="nginx", operations=1, time="2000-01-01T00:00:00Z", **more):
    fields = json.loads(OLD) | {"program": program, "time": time, "version": "9.9"} | more
    fields["blinding"] |= {"private_ops": operations, "blinded_ops": operations}
    fields["modexp"] |= {"kernel": "avx2", "why_not": None, "calls": operations or 0}
    fields["modexp"]["declined"]["size"] = 2
    return json.dumps(fields, separators=(",", ":")) + "\n"


THREE = line(operations=40) + line("sshd", 5) + line(operations=2, time="2000-01-02T00:00:00Z")


@pytest.fixture
def report(tmp_path, monkeypatch, capsys):
    """Writes each text to a file, named 0, 1 and so on. Gives the status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(*texts, more=()):
        for name, text in enumerate(texts):
            Path(str(name)).write_bytes(text if isinstance(text, bytes) else text.encode())
        status = cli.main(["report", *map(str, range(len(texts))), *more])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def summed(report):
    def run(*texts):
        status, output, errors = report(*texts, more=["--json"])
        assert status == 0, errors
        document = json.loads(output)
        assert errors == "".join(f"shimbench: warning: {w}\n" for w in document["warnings"])
        return document

    return run


def test_it_sums_in_all_and_by_program(summed):
    document = summed(THREE)
    total = document["total"]
    assert total["blinding"] == {"private_ops": 47, "blinded_ops": 47}
    assert (total["modexp"]["calls"], total["modexp"]["declined"]["size"]) == (47, 6)
    assert (total["first"][:10], total["last"][:10]) == ("2000-01-01", "2000-01-02")
    rows = [(p["program"], p["lines"], p["blinding"]["private_ops"]) for p in document["programs"]]
    assert rows == [("nginx", 2, 42), ("sshd", 1, 5)]


def test_the_text_ends_on_the_answer(report):
    lines = report(THREE + line("sshd", 0, written_at="sandbox"))[1].splitlines()
    assert ["nginx", "2", "42", "42", "42", "0", "4"] in [each.split() for each in lines]
    assert lines[-2].startswith("In 1 line: written before the process entered a sandbox")
    assert lines[-1].startswith("In all, 4 lines and 47 RSA private operations")


def test_it_reads_what_the_shim_writes_from_standard_input(tmp_path):
    env = {"PATH": os.defpath, "SHIM_REPORT": str(tmp_path / "log")}
    sign = "openssl genrsa -out k 1024; for _ in 1 2 3; do openssl dgst -sign k -out s k; done"
    env = configs.preload(env, assets.shim_library())
    subprocess.run(["sh", "-ec", sign], env=env, cwd=tmp_path, check=True)
    command = [*SHIMBENCH, "report", "--json", "-"]
    output = subprocess.check_output(
        command, input=(tmp_path / "log").read_bytes(), env=environment()
    )
    total = json.loads(output)["total"]
    assert (total["lines"], total["blinding"]["private_ops"]) == (4, 3)


def test_lines_of_earlier_releases_count_beside_new_ones(summed):
    document = summed(OLDEST + OLD, line(operations=0))
    assert [(p["program"], p["lines"]) for p in document["programs"]] == [(None, 2), ("nginx", 1)]
    assert document["total"]["blinding"]["private_ops"] == 2
    assert document["total"]["inverse"] == {"calls": 12, "remainder_calls": 0}


def test_a_total_keeps_counts_that_the_busiest_line_lacks():
    total = report_lines.total([json.loads(OLDEST), json.loads(line(operations=0))])
    assert (total["modexp"]["mode"], total["modexp"]["declined"]["size"]) == ("off", 2)


def test_a_count_that_was_not_observed_is_not_zero(summed, report):
    assert summed(line(operations=None))["total"]["blinding"]["private_ops"] is None
    assert "none could see" in report(line(operations=None))[1]
    total = summed(line(operations=3) + line(operations=None))["total"]
    assert (total["blinding"]["private_ops"], total["unobserved_lines"]) == (3, 1)


SAVED = {
    "bom": "\ufeff" + THREE,
    "crlf": THREE.replace("\n", "\r\n"),
    "blank-lines": "\n" + THREE.replace("\n", "\n \n\n"),
    "no-last-newline": THREE.rstrip(),
    "indented": "".join(f"    {each}\n" for each in THREE.splitlines()),
    "jq": "\n".join(json.dumps(json.loads(s), indent=2) for s in THREE.splitlines()),
    "jq-sorted": "\n".join(
        json.dumps(json.loads(s), indent=2, sort_keys=True) for s in THREE.splitlines()
    ),
    "joined-with-boms": "".join(f"\ufeff{each}\r\n" for each in THREE.splitlines()),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_saved_or_pasted_file_gives_the_same(summed, form):
    assert summed(SAVED[form]) == summed(THREE)


@pytest.mark.parametrize("ending", ["\n", ""], ids=["ended", "glued"])
def test_a_line_torn_anywhere_spoils_no_other(ending):
    whole = line(operations=7)
    for length in range(1, len(whole) - 1):
        lines, skipped = report_lines.parse(whole + whole[:length] + ending + whole)
        assert (lines, skipped) == ([json.loads(whole)] * 2, [2]), length


DAMAGE = {
    "torn": line()[:200] + "\n",
    "zeros": "\0" * 50 + "\n",
    "prompt": "$ cat report.json\n",
    "negative": line(operations=-1),
    "text-count": line(operations="7"),
    "no-sections": '{"schema":1,"pid":7}\n',
    "deep": '{"schema":1,"a":' + "[" * 100_000 + "\n",
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_line_is_warned_of(summed, kind):
    document = summed(THREE + DAMAGE[kind] + THREE)
    assert document["total"]["blinding"]["private_ops"] == 94
    assert document["warnings"] == ["0: left out what is torn, or is not the shim's, at line 4"]


def test_a_long_warning_fits_the_screen(report):
    errors = report((THREE * 40 + DAMAGE["torn"]) * 20)[2]
    assert unwrapped(errors).endswith("at lines 121, 242, 363, 484, 605 and 15 more")
    assert max(map(len, errors.splitlines())) <= 100


def test_an_empty_file_among_others_is_only_warned_of(summed):
    assert summed(THREE, "")["warnings"] == ["1 is empty"]


def test_a_programs_name_stays_text(report, summed):
    name = "[red]\x1b[2J\n" + "x" * 300
    output = report(line(name, 10**9) + THREE)[1]
    assert "[red]?[2J" in output
    assert max(map(len, output.splitlines())) <= 100
    assert summed(line(name))["programs"][0]["program"] == name


REFUSED = {
    "schema": ([THREE + line(schema=2)], [], "0: line 4 has schema 2"),
    "readable": (["libshim: pid 7, /l (3.0.19), reach internal\n"], [], "set SHIM_REPORT to a"),
    "other-file": ([THREE, "hello\n"], [], "1 has no line of the shim's"),
    "utf-16": ([THREE.encode("utf-16")], [], "in UTF-8"),
    "empty": ([""], [], "use `shimbench status PID`"),
    "only-torn": ([THREE[:50]], [], "no whole line to sum (0: left out"),
    "absent": ([THREE], ["absent"], "absent: No such file"),
    "twice": ([THREE], ["./0"], "would count twice"),
    "folder": ([THREE], ["."], ". is a stored run and 0 is not"),
    "format": ([THREE], ["--format", "csv"], "summed as text, or with --json"),
    "out": ([THREE], ["--out", "post"], "are for stored runs"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_it_refuses(report, case):
    texts, more, message = REFUSED[case]
    status, output, errors = report(*texts, more=more)
    assert (status, output) == (2, "")
    assert message in errors


def test_a_runs_file_under_another_name_is_still_a_run(report, tmp_path):
    store.save(simulated_run(), tmp_path)
    output = report((tmp_path / store.RUN_FILE).read_text(), more=["--json"])[1]
    assert json.loads(output)["runs"][0]["study"] == "speed"
