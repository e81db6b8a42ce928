"""`shimbench import` on recorded output, and on each way that such output goes wrong."""

import json
import subprocess
from pathlib import Path

import pytest
from harness_support import SHIMBENCH, environment

from shimbench import cli
from shimbench.errors import InputError
from shimbench.importer import text
from shimbench.importer.parse import parse
from shimbench.report import render, reports

RECORDED = Path(__file__).with_name("speed_output")
HEADER = "                  sign    verify    sign/s verify/s\n"
ROW = "rsa 2048 bits 0.000800s 0.000025s   1250.0  40000.0\n"
FASTER_ROW = "rsa 2048 bits 0.000500s 0.000020s   2000.0  50000.0\n"
RATES = {2048: {"sign": 1250, "verify": 40000}}
STARTED = "Doing 2048 bit private rsa's for 10s: 12500 2048 bit private RSA's in 10.00s\n"
UNENDED = "Doing 2048 bit private rsa's for 10s: ^C\n"


def read(content):
    return parse(content.encode(), "paste")


@pytest.mark.parametrize(
    ("name", "version", "processes", "rates"),
    [
        ("1.1.1", "OpenSSL 1.1.1w", 1, [21777.8, 302570.0]),
        ("3.0-multi", "OpenSSL 3.0.20", 2, [3519.4, 67309.9]),
        ("3.0-multi-mr", None, 2, [5211.742574, 106850.534653]),
        ("3.2-mr", None, 1, [22325, 344860, 260278.571429, 17452.941176]),
        ("4.0", "OpenSSL 4.0.1", 1, [20766.7, 351400.0, 235428.6, 17970.6]),
    ],
)
def test_recorded_output(name, version, processes, rates):
    (run,) = parse((RECORDED / f"{name}.txt").read_bytes(), name)
    assert (run.version, run.processes) == (version, processes)
    # They were recorded on a busy machine, which the wall clock of -multi does not show.
    assert ["used only" in warning for warning in run.warnings] == [True] * (processes == 1)
    assert list(run.rates[512].values()) == rates


@pytest.mark.parametrize(
    ("banner", "version"),
    [
        ("LibreSSL 3.3.6\nbuilt on: date not available", "LibreSSL 3.3.6"),
        ("OpenSSL 1.0.2k-fips  26 Jan 2017", "OpenSSL 1.0.2k-fips"),
        ("OpenSSL 1.1.1k  FIPS 25 Mar 2021", "OpenSSL 1.1.1k"),
        ("version: 3.0.0-alpha9", "OpenSSL 3.0.0-alpha9"),
    ],
)
def test_versions(banner, version):
    (run,) = read(f"{STARTED}{banner}\n{HEADER}{ROW}")
    assert (run.version, run.rates, run.label) == (version, RATES, "")


@pytest.mark.parametrize(
    "table",
    [
        "verify/s sign/s\nrsa 2048 bits 40000.0 1250.0",
        "| | sign | verify | sign/s | verify/s |\n|-|-|-|-|-|\n"
        "| **rsa 2048 bits** | 0.000800s | 0.000025s | 1,250.0 | 40,000.0 |",
        ";sign;verify;sign/s;verify/s\nrsa 2048 bits;0,000800s;0,000025s;1250,0;40000,0",
        ",sign,verify,sign/s,verify/s\nrsa 2048 bits,0.000800s,0.000025s,1250.0,40000.0",
        "> sign verify sign/s\n> verify/s\n> rsa 2048 bits 0.000800s 0.000025s\n> 1250.0 40000.0",
        f"<pre>{HEADER}{ROW.strip()}</pre>".replace(" ", "&nbsp;"),
        f"## RSA 2048 bits\n{HEADER}{ROW}That makes RSA 2048 bits 1.5x faster.",
        f"{HEADER}{ROW.strip()}.",
        f"{HEADER.rstrip()} | ratio\n{ROW.strip()} | 32.00",
        f"{HEADER.rstrip()} | sign vs stock | note\n{ROW.strip()} | +5% | fine",
        "sign verify ratio sign/s gain verify/s\nrsa 2048 bits 0.0008s 0.000025s 32 1250 +5% 40000",
        f"# {HEADER}#rsa 2048 bits   0.0008s   0.0000s   1250.0  40000.0",
        f"{HEADER}rsa 2048 bits 0.00080000s 0.00002500s 1250.00 40000.00",
        f"#7 20.1 {HEADER}#7 20.1 {ROW}",
        f"{HEADER}{ROW}{HEADER}dsa 2048 bits 0.000400s 0.000400s   2500.0   2500.0",
    ],
)
def test_tables_as_people_rework_them(table):
    (run,) = read(table)
    assert (run.rates, run.warnings) == (RATES, [])


def test_old_records_hold_seconds_and_the_counts_are_more_exact():
    record = "+F2:2:2048:0.000800:0.000024\n"
    (exact,) = read(f"+R1:12500:2048:10.00\n+R2:410000:2048:10.00\n{record}")
    assert (exact.rates, exact.warnings) == ({2048: {"sign": 1250, "verify": 41000}}, [])
    (rough,) = read(record)
    assert rough.rates[2048] == pytest.approx({"sign": 1250, "verify": 1 / 0.000024})
    assert "rounded" in rough.warnings[0]
    (slow,) = read("+F2:6:15360:0.400000:90.000000\n")
    assert slow.rates == {15360: {"sign": 0.4, "verify": 90}}


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        (f"## Before\nIt was slow.\n{HEADER}{ROW}**After:**\n{HEADER}{FASTER_ROW}", "Before|After"),
        (f"old\n```output\n{HEADER}{ROW}```\nnew\n~~~ sh\n{HEADER}{FASTER_ROW}~~~", "old|new"),
        (f"{HEADER}stock: {ROW}patched: {FASTER_ROW}", "stock|patched"),
        (f"=== a ===\n$ openssl speed\n{HEADER}{ROW}$ ls\nb\n{STARTED}{HEADER}{FASTER_ROW}", "a|b"),
        (f"{HEADER}{ROW.strip()} <- old one\n{FASTER_ROW.strip()} # new", "old one|new"),
        (f"<H2>Card <I>on</I></H2>\n{HEADER}{ROW}{FASTER_ROW.strip()} //off", "Card on|off"),
        (f"`a` gave:\n{HEADER}{ROW}[b]b[/b]:\n{HEADER}{FASTER_ROW}", "a gave|b"),
        (f"a:\n$ openssl speed\nb:\n$ openssl speed\n{HEADER}{ROW}{HEADER}{FASTER_ROW}", "a|b"),
        (f"{HEADER}{ROW}{FASTER_ROW}", "paste (run 1)|paste (run 2)"),
        (
            f"me@box:~$ openssl speed\n{HEADER}{ROW}[me@box ~]# A=1 openssl speed\n{FASTER_ROW}",
            "openssl speed|A=1 openssl speed",
        ),
    ],
)
def test_several_runs_keep_their_labels(tmp_path, capsys, content, labels):
    (tmp_path / "paste").write_text(content)
    assert cli.main(["import", str(tmp_path / "paste"), "--json"]) == 0
    runs = json.loads(capsys.readouterr().out)["runs"]
    assert [run["label"] for run in runs] == labels.split("|")
    assert [run["rates"][0]["sign"] for run in runs] == [1250, 2000]


def test_commands_listed_first_are_matched_in_order():
    commands = "$ openssl speed rsa\n$ openssl speed -multi 3 rsa\n"
    runs = read(f"{commands}{HEADER}{ROW}{HEADER}{FASTER_ROW}")
    assert [(run.processes, run.elapsed) for run in runs] == [(1, False), (3, True)]
    assert all("matched to them in order" in run.warnings[0] for run in runs)


def test_a_slow_last_operation_is_no_broken_clock():
    (run,) = read(f"Doing 2048 bit private rsa's for 1s: 2 2048 bit RSA's in 1.90s\n{HEADER}{ROW}")
    assert run.warnings == []


def test_the_oldest_layout_has_only_times():
    (run,) = read("rsa 2048 bits   0.500s   0.020")
    assert run.rates == {2048: {"sign": 2, "verify": 50}}


def test_nothing_carries_over_to_the_next_run():
    first = f"$ openssl speed -multi 4\ninvalid engine\nversion: 3.0.1\n{HEADER}{ROW}"
    _, run = read(f"{first}{HEADER}{FASTER_ROW}")
    assert (run.processes, run.version, run.elapsed, run.warnings) == (1, None, False, [])


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (f"can't use that engine\n{HEADER}{ROW}", "engine or provider failed"),
        (ROW, "no header"),
        (f"{STARTED.replace('12500', '99')}After:\n{HEADER}{ROW}", "disagree with the table"),
        (f"{HEADER}{ROW.strip()} 32.0", "more cells than its header"),
        (f"cores {HEADER}{ROW.replace('bits', 'bits 4')}", "more cells than its header"),
        ("sign verify\nrsa 2048 bits 0.000800s 0.000025s", "from a rounded time"),
        (STARTED.replace("10.00s", "70.00s") + HEADER + ROW, "10 s cannot use 70 s"),
        (STARTED.replace("10.00s", "0.31s") + HEADER + ROW, "offload engine"),
        (f"+DTP:2048:private:rsa:3\n+R1:900:2048:9.00\n{HEADER}{ROW}", "3 s cannot use 9 s"),
        (f"$ openssl speed -multi 4\n$ openssl speed\n{HEADER}{ROW}", "Several commands"),
        (
            "Forked child 1\nGot: +F2:2:2048:600.000000:25000.000000 from 0\n"
            "Got: +F2:2:2048:650.000000:15000.000000 from 1\n",
            "no table",
        ),
        (HEADER + ROW.replace("0.000800s", "0.000810s"), "A row was edited"),
        (f"$ taskset -c 0-3 openssl speed -multi $(nproc)\n{HEADER}{ROW}", "unknown number"),
        (f"{UNENDED.replace('2048', '4096')}{HEADER}{ROW}", "not in the results: rsa4096 sign"),
        (f"{HEADER}{ROW}{UNENDED}", "Left out: paste:3: the run is unfinished"),
        (f"Forked child 1\nGot: +F2:2:2048:1.0:2.0 from 0\n{HEADER}{ROW}", "Only 1 of 2"),
        (
            f"{HEADER}{ROW}rsa 4096 bits infs infs 0.0 0.0",
            "rsa4096 sign, verify failed: the rate is zero",
        ),
        (f"RSA verify failure\n{HEADER}{ROW}", "RSA verify failure"),
    ],
)
def test_doubts_are_warnings(content, warning):
    (run,) = read(content)
    assert run.rates == {2048: pytest.approx(RATES[2048])}
    assert warning in " ".join(run.warnings)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no results"),
        (UNENDED, "paste:1: the run is unfinished"),
        ("+DTP:rsa7680:keygen:10\n", "unfinished"),
        ("Forked child 1\nGot: +F2:2:2048:9.000000:90.000000 from 0\n", "only 1 of 2 processes"),
        (f"{HEADER.rstrip()} {HEADER}{ROW.strip()} {ROW[13:]}", "a column twice"),
        (f"sign/s verify/s\n{ROW}", "does not fit the header"),
        (
            f"{STARTED.replace('10.00s', '0.00s')}{HEADER}rsa 2048 bits 0.000s 0.000s inf inf",
            "offload",
        ),
        ("Forked child 0\nGot: +F2:2:20", "paste:2: .*cut off"),
        (HEADER + ROW[:-4], "paste:2: .*cut off"),
        (HEADER + ROW[:-10], "3 of 4 columns"),
        (HEADER + ROW.replace("1250.0", "2250.0"), "cannot both be true"),
        (HEADER + ROW.replace("1250.0", "1.250"), "'1.250' is not as `speed` prints"),
        ("RSA sign setup failure.  No RSA sign will be done.\n", "RSA sign setup failure"),
        (f"{HEADER}rsa 2048 bits infs infs 0.0 0.0", "zero or infinite"),
        ("keygen signs verify keygens/s sign/s verify/s\n", "the table has no rows"),
    ],
)
def test_unusable_input_names_the_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


ENCODINGS = ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize("first", ENCODINGS)
@pytest.mark.parametrize("second", ENCODINGS)
@pytest.mark.parametrize("padding", ["", " "], ids=["even", "odd"])
def test_joined_files_lose_no_run_and_only_mixed_ones_are_refused(first, second, padding):
    joined = f"# old\r\n{HEADER}{ROW}".encode(first)
    joined += f"# new{padding}\r\n{HEADER}{FASTER_ROW}".encode(second)
    try:
        found = [(run.label, run.rates[2048]["sign"]) for run in parse(joined, "a")]
    except InputError as error:
        assert first != second
        assert "a: mixes two encodings" in str(error)
    else:
        assert found == [("old", 1250), ("new", 2000)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("space", [" ", "\u202f", "\u3000"])
def test_any_script_and_any_space_survive_a_unicode_file(encoding, space):
    label = "Сервер 测试 “x”"
    saved = f"# {label}\n{HEADER}{ROW}".replace(" ", space).encode(encoding)
    assert [(run.label, run.rates) for run in parse(saved, "a")] == [(label, RATES)]


def test_the_size_limit_holds_for_files_and_endless_input(tmp_path):
    file = tmp_path / "large"
    file.write_bytes((HEADER + ROW).encode().ljust(text.MAX_BYTES))
    assert parse(text.read(str(file)), "large")[0].rates == RATES
    with file.open("ab") as grown:
        grown.write(b" ")
    with pytest.raises(InputError, match="over 16 MiB"):
        text.read(str(file))
    with Path("/dev/zero").open("rb") as endless:
        command = [*SHIMBENCH, "import", "-"]
        result = subprocess.run(command, stdin=endless, env=environment(), capture_output=True)
    assert (result.returncode, result.stdout) == (2, b"")
    assert b"over 16 MiB" in result.stderr


def test_an_import_is_reported_and_plotted_as_single_samples(tmp_path):
    out, files = tmp_path / "post", [str(RECORDED / name) for name in ("4.0.txt", "3.0-multi.txt")]
    assert cli.main(["import", *files, "--out", str(out)]) == 0
    assert str(RECORDED) not in (out / "run.json").read_text()
    assert "single samples without intervals" in (out / "import.svg").read_text()
    report = reports.load(out)
    shown = render.render("markdown", [report])
    assert "| 4.0.txt | 3.0-multi.txt, 2 processes | ratio |" in shown
    assert "| rsa512 sign | 20,766.7 | 3,519.4 | 0.17× |" in shown
    assert "95%" not in shown
    assert {(e.unit, e.interval.bounds) for e in report.summary.estimates} == {("ops/s", None)}
    assert cli.main(["import", *files, "--out", str(out)]) == 2


def test_the_text_fits_the_screen(tmp_path, capsys):
    (tmp_path / "paste").write_text(f"# {'a long heading ' * 9}\n{ROW}")
    assert cli.main(["import", str(tmp_path / "paste"), *map(str, RECORDED.glob("*.txt"))]) == 0
    assert max(map(len, capsys.readouterr().out.splitlines())) <= 100


def test_a_flood_of_runs_is_cut_short_in_tables_only(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("shimbench.importer.comparison.MAX_ROWS", 3)
    file = tmp_path / "many.txt"
    file.write_text("rsa 2048 bits 0.000500s 0.000020s 2000.0 50000.0\n" * 5)
    assert cli.main(["import", str(file)]) == 0
    text = capsys.readouterr().out
    assert "(run 3)" in text
    assert "(run 4)" not in text
    assert "in 5 single samples" in text
    assert "stop at 3 lines" in text
    assert cli.main(["import", str(file), "--json"]) == 0
    assert len(json.loads(capsys.readouterr().out)["runs"]) == 5
