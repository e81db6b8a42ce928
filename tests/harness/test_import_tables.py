"""`shimbench import` on the tables besides RSA's, on progress lines, and on failed cells."""

import json
import re
import textwrap
from pathlib import Path

import pytest

from shimbench import cli
from shimbench.errors import InputError
from shimbench.importer import as_run
from shimbench.importer.parse import parse

RECORDED = Path(__file__).with_name("speed_output") / "tables"
STDERR = re.compile(r"Doing|\+DT|\+R")
SIGNING = "sign verify sign/s verify/s\n"
RSA = f"{SIGNING}rsa 2048 bits 0.000800s 0.000025s 1250.0 40000.0\n"
TYPE = "type 16 bytes 64 bytes\n"
KEM = "keygen encaps decaps keygens/s encaps/s decaps/s\n"
KEM_CELLS = "0.000100s 0.000050s 0.000025s 10000.0 20000.0 40000.0\n"
THREE = "1.000000:2.000000:3.000000\n"


def cells(run):
    return {case.name: rate for case, rate in run.cells}


def read(content):
    (run,) = parse(content.encode(), "paste")
    return run


def recorded(name, keep=lambda line: True):
    return read("".join(filter(keep, (RECORDED / f"{name}.txt").read_text().splitlines(True))))


def cases_of(series):
    signing, others = ["dsa1024", "ecdsap256"], {"ecdhk163 derive", "sha256 16 bytes"}
    if series == "1.0.2":
        others |= {f"sha256 {size} bytes" for size in (64, 256, 1024, 8192)}
    else:
        signing += ["ed25519", "curveSM2"]
        others.add("ffdh2048 derive")
    if series >= "3.6":
        signing += ["ML-DSA-65", "dsa1024 signature"]
        others |= {"ML-DSA-65 keygen", "dsa1024 signature keygen"}
        others |= {f"ML-KEM-768 {operation}" for operation in ("keygen", "encaps", "decaps")}
    return others | {f"{name} {operation}" for name in signing for operation in ("sign", "verify")}


@pytest.mark.parametrize("series", ["1.0.2", "3.0", "3.6", "4.0"])
@pytest.mark.parametrize("form", ["plain", "mr"])
def test_every_series_gives_the_same_names_and_its_counts_give_its_rates(series, form):
    run = recorded(f"{series}-{form}")
    assert cells(run).keys() == cases_of(series)
    assert ["used only" in warning for warning in run.warnings] == [True]
    for part in (STDERR.match, lambda line: not STDERR.match(line)):
        alone = cells(recorded(f"{series}-{form}", part))
        assert sorted(alone.values()) == pytest.approx(sorted(cells(run).values()), rel=0.02)


@pytest.mark.parametrize(
    ("name", "case", "rate"),
    [
        ("4.0-plain", "sha256 16 bytes", 119_262_400),
        ("4.0-plain", "curveSM2 verify", 2466.7),
        ("4.0-plain", "dsa1024 sign", 17700),
        ("4.0-plain", "dsa1024 signature sign", 7250),
        ("4.0-mr", "sha256 16 bytes", 95_344_000),
        ("4.0-mr", "ffdh2048 derive", 4700),
        ("4.0-mr", "ML-KEM-768 decaps", 42500),
        ("4.0-mr", "ML-DSA-65 sign", 750),
        ("1.0.2-mr", "ecdsap256 sign", 24200),
        ("1.0.2-mr", "ecdhk163 derive", 4466.666667),
        # The parent's table calls these "hmac(sha256)" and "evp", and has no header.
        ("3.6-multi", "hmac(sha512) 16 bytes", 17_891_160),
        ("1.1.1-multi", "aes-128-gcm 31 bytes", 119_716_520),
    ],
)
def test_recorded_rates(name, case, rate):
    assert cells(recorded(name))[case] == pytest.approx(rate)


@pytest.mark.parametrize("name", ["3.6-multi", "1.1.1-multi"])
@pytest.mark.parametrize("kept", [STDERR.pattern, "Forked|Got"])
def test_without_its_table_multi_gives_the_same_totals(name, kept):
    whole, part = recorded(name), recorded(name, re.compile(kept).match)
    assert (part.processes, part.elapsed) == (2, True)
    assert [*cells(part).values()] == pytest.approx([*cells(whole).values()], rel=1e-4)


@pytest.mark.parametrize(
    "table",
    [
        f"{TYPE}aes-256 cbc 9876.54 50622.20k",
        f"{TYPE}AES-256-CBC 9876.54 50622.20k.",
        "| type | 16 bytes | 64 bytes |\n|-|-|-|\n| **aes-256-cbc** | 9,876.54 | 50,622.20k |",
        "type;16 bytes;64 bytes\naes-256-cbc;9876,54;50622,20k",
        "type,16 bytes,64 bytes\naes-256-cbc,9876.54,50622.20k",
        "> type 16 bytes 64\n> bytes\n> aes-256-cbc 9876.54\n> 50622.20k",
        f"#7 20.1 {TYPE}#7 20.1 aes-256-cbc 9876.54 50622.20k",
        f"{TYPE}aes-256-cbc 9876.54 50622.20k\nIt was 3000.00k before, and took 1.5 s.",
        "+H:16:64\n+F:18:aes-256 cbc:9876.54:50622200.00",
    ],
)
def test_a_k_is_a_thousand_bytes_and_a_bare_cell_is_bytes(table):
    run = read(table)
    assert cells(run) == {"aes-256-cbc 16 bytes": 9876.54, "aes-256-cbc 64 bytes": 50_622_200}
    assert run.warnings == []


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("+F4:3:256:10.000000:5.000000", "ecdsap256 sign"),
        ("+F4:6:256:10.000000:5.000000", "ecdsabrp256r1 sign"),  # without binary curves
        ("+F4:16:256:10.000000:5.000000", "ECDSA (256 bits, index 16) sign"),  # or 4.0's SM2
        ("+F4:16:256:10.000000:5.000000\n+F5:6:163:5.000000:0.200000", "ecdsabrp256r1 sign"),
        ("+F4:1:256:10.000000:5.000000", "ECDSA (256 bits, index 1) sign"),  # a fork's list
        ("+F7:0:2048:10.000000:0.100000", "ffdh2048 derive"),
        (f"+F9:13:{THREE}", "KEM or signature (index 13) keygen"),
        (f"+F9:13:{THREE}+F10:1:{THREE}", "KEM (index 13) keygen"),
        (f"+F9:13:{THREE}+F8:1:{THREE}", "Signature (index 13) keygen"),
        ("Doing 256 bits sign ecdsa's for 1s: 9 256 bits ECDSA in 1.00s", "ECDSA (256 bits) sign"),
        ("Doing 253 bits  ecdh's for 1s: 9 253-bits ECDH ops in 1.00s", "ecdhx25519 derive"),
        ("$ openssl speed ecdhp256\n+DTP:256::ecdh:1\n+R7:9:256:1.00", "ecdhp256 derive"),
        ("256 bits ecdsa (brainpoolP256r1) 0.0010s 0.0010s 1000.0 1000.0", "ecdsabrp256r1 sign"),
        ("256 bits ecdh (secp256k1) 0.0010s 1000.0", "ecdh(secp256k1) derive"),
        (f"{KEM}rsa2048 {KEM_CELLS}", "rsa2048 KEM keygen"),
        (f"rsa2048 {KEM_CELLS}", "rsa2048 KEM or signature keygen"),
        ("sha1" + " 50622.20k" * 6, "sha1 16 bytes"),
        ("aes-128-gcm" + " 50622.20k" * 6, "aes-128-gcm column 1"),  # -aead has other sizes
        (
            "$ openssl speed -multi 2 -aead -evp aes-128-gcm\nevp" + " 50.20k" * 6,
            "aes-128-gcm 2 bytes",
        ),
    ],
)
def test_a_name_says_what_the_text_gives_and_no_more(content, first):
    assert next(iter(cells(read(content)))) == first


@pytest.mark.parametrize("name", ["4.0-plain", "3.6-multi", "1.1.1-multi"])
@pytest.mark.parametrize("width", [56, 72])
def test_mail_may_wrap_and_quote_any_line(name, width):
    wrap = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False).wrap
    lines = (RECORDED / f"{name}.txt").read_text().splitlines()
    run = read("\n".join(f"> {part}" for line in lines for part in wrap(line)))
    assert (cells(run), run.warnings) == (cells(recorded(name)), recorded(name).warnings)


def test_progress_lines_give_what_the_table_lacks():
    run = read(
        "Doing md5 for 3s on 64 size blocks: 3000 md5's in 3.00s\n"
        "Doing 2048 bits private rsa's for 10s: 12500 2048 bits private RSA's in 10.00s\n"
        f"Doing 4096 bits private rsa's for 10s: 2000\n4096 bits private RSA's in 10.00s\n{RSA}"
    )
    assert cells(run) == {
        "rsa2048 sign": 1250,
        "rsa2048 verify": 40000,
        "md5 64 bytes": 64000,
        "rsa4096 sign": 200,
    }
    assert "no table for md5, rsa4096" in run.warnings[0]


@pytest.mark.parametrize(
    ("phase", "operation"),
    [
        ("+DTP:2048:sign:dsa:1", "dsa2048 sign"),
        ("+DTP:2048:public:rsa encrypt:1", "rsa2048 encrypt"),
    ],
)
def test_one_number_of_a_count_has_two_meanings(phase, operation):
    assert cells(read(f"{phase}\n+R3:50:2048:1.00")) == {operation: 50}


@pytest.mark.parametrize(
    ("content", "failed", "why"),
    [
        (f"{SIGNING}rsa 2048 bits 0.000800s -0.290000s 1250.0 -3.4", "rsa2048 verify", "negative"),
        (f"{SIGNING}dsa 2048 bits 0.000800s 0.000000s 1250.0 inf", "dsa2048 verify", "infinite"),
        (f"{SIGNING}dsa 2048 bits 0.000800s -nans 1250.0 -nan", "dsa2048 verify", "no valid"),
        (f"{TYPE}sha1 1250.00 0.00", "sha1 64 bytes", "zero"),
        (f"{TYPE}sha1 infk 1250.00", "sha1 16 bytes", "infinite"),
        ("+F2:2:2048:1250.000000:-3.448276", "rsa2048 verify", "negative"),
        ("+F2:2:2048:0.000800:-0.290000", "rsa2048 verify", "negative"),
        (
            "Doing 2048 bit public rsa's for 1s: RSA verify failure\n1 2048 bit public RSA's in "
            f"0.50s\n{SIGNING}rsa 2048 bits 0.000800s 0.500000s 1250.0 2.0",
            "rsa2048 verify",
            "no valid",
        ),
        (
            "Got: +F2:2:2048:625.000000:900.000000 from 0\nGot: +F2:2:2048:625.000000:-1.000000 "
            f"from 1\n{SIGNING}rsa 2048 bits 0.000800s 0.001112s 1250.0 899.0",
            "rsa2048 verify",
            "negative",
        ),
    ],
)
def test_a_failed_cell_is_named_and_the_rest_is_read(content, failed, why):
    run = read(content)
    found = cells(run)
    assert found.pop(failed) is None
    assert [*found.values()] == [pytest.approx(1250)]
    assert any(f"{failed} failed" in warning and why in warning for warning in run.warnings)


@pytest.mark.parametrize(
    "between",
    [
        'Command being timed: "openssl speed"\nUser time (seconds): 19.97\nExit status: 0',
        "Elapsed (wall clock) time (h:mm:ss or m:ss): 0:20.01",
        "Major (requiring I/O) page faults: 0\nAverage shared text size (kbytes): 0",
        "real 0m20.012s\nuser 0m19.970s\nsys 0m0.004s",
        "19.97user 0.00system 0:20.01elapsed 99%CPU (0avgtext+0avgdata 6000maxresident)k\n"
        "0inputs+0outputs (0major+300minor)pagefaults 0swaps",
        "openssl speed rsa2048  19.97s user 0.01s system 99% cpu 20.012 total",
        "19.970u 0.010s 0:20.01 99.8% 0+0k 0+0io 0pf+0w",
        "20.01 real 19.97 user 0.01 sys\n4096 maximum resident set size",
        "Executed in 20.01 secs fish external\nusr time 19.97 secs 0.00 micros 19.97 secs",
        "TotalSeconds : 20.01",
        "[sudo] password for me:",
        "bash: opnssl: command not found",
        "Error configuring OpenSSL:",
        "[ERROR] no device",
        "**Warning: no device**",
        "Segmentation fault (core dumped)",
        "40E7:error:12800067:DSO support routines:dlfcn_load:dso_dlfcn.c:118:",
    ],
)
def test_a_label_is_no_error_and_no_timing(between):
    runs = parse(f"{RSA}after\n{between}\n{RSA}".encode(), "paste")
    assert [(run.label, run.command) for run in runs] == [("", None), ("after", None)]


@pytest.mark.parametrize(
    "label",
    ["## After the error was mended", "OpenSSL 3.5", "Real hardware", "L2 512K", "speedup 1.25"],
)
def test_words_and_numbers_in_a_heading_do_no_harm(label):
    table = "type 16 bytes\nmd5 1.00k\n"
    runs = parse(f"{table}{label}\n{table}".encode(), "paste")
    assert runs[1].label == label.lstrip("# ")


@pytest.mark.parametrize("row", ["{}: md5 {}", "{}:md5 {}", "md5 {1} <- {0}", "{}: md5: {}"])
def test_a_name_on_a_ciphers_row_labels_its_run(row):
    rows = [row.format(label, "1.00k 2.00k") for label in ("old", "new")]
    runs = parse((TYPE + "\n".join(rows)).encode(), "paste")
    assert [(run.label, cells(run)["md5 64 bytes"]) for run in runs] == [("old", 2e3), ("new", 2e3)]


def test_timed_commands_tell_their_runs_apart():
    timed = "box:/# time -v openssl speed {}\n" + RSA + "User time (seconds): 19.97\n"
    runs = parse((timed.format("-engine x") + timed.format("rsa")).encode(), "paste")
    as_run.name_uniquely(runs)
    assert [run.label.split()[-1] for run in runs] == ["x", "rsa"]


@pytest.mark.parametrize(
    ("content", "sizes"),
    [
        (f"{TYPE}md5 1.00 2.00\n{RSA}{KEM}X25519 {KEM_CELLS}", [7]),
        (f"{RSA}{TYPE}md5 1.00 2.00\n{RSA}", [2, 4]),
        (f"# a\n{RSA}# b\n{KEM}X25519 {KEM_CELLS}", [2, 3]),
        ("Doing md5 for 3s on 16 size blocks: 30 md5's in 3.00s\n" * 2, [1, 1]),
        ("Doing 256 bit  ecdh's for 3s: 30 256-bit ECDH ops in 3.00s\n" * 2, [2]),
        ("Forked child 0\n+DT:md5:3:16\n+R:30:md5:3.000000\n" * 2, [1, 1]),
        (f"{TYPE}aes-128 cbc 1.00 2.00\naes-128-cbc 3.00 4.00", [4]),
    ],
)
def test_where_one_run_ends(content, sizes):
    assert [len(cells(run)) for run in parse(content.encode(), "paste")] == sizes


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            "$ openssl speed x\nspeed: Unknown algorithm x",
            "Line 2 says: speed: Unknown algorithm x",
        ),
        ("speed: unable to load provider fips", "provider failed to load"),
        ("Doing md5 for 3s on 16 size blocks:\nIllegal instruction", "no phase has ended.*Illegal"),
        ("ECDSA sign setup failure.  No ECDSA sign will be done.", "ECDSA sign setup failure"),
        (f"{TYPE}md5 0.00 0.00", "every rate is negative, zero or infinite"),
        (f"{TYPE}md5 5062.20k", "paste:2: the row has 1 of 2 columns"),
        (f"{TYPE}md5 5062.20k 5070.20", "ends in '5070.20', so it is cut off"),
        (f"{TYPE}md5 50622.20 50700.20", "'50622.20' is not as `speed` prints"),
        ("op op/s\n2048 bits ffdh 0.0004s 285", "cut off"),
        ("+R5:217:1024:1.00", r"lack the \+DT lines"),
        (
            "+R15:9:X448:1.00\n" + "+DTP:X448:encaps:1\n" * 2 + "+R16:9:X448:1.00\n" * 2,
            "does not show how many processes",
        ),
    ],
)
def test_a_refusal_names_the_true_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_damaged_row_of_another_table_leaves_the_rest():
    run = read(f"{TYPE}md5 50622.20k\n{RSA}+F12:0:1.0")
    assert len(cells(run)) == 2
    assert [w.split(": ")[:2] for w in run.warnings] == [["Left out", f"paste:{n}"] for n in (2, 5)]


def test_json_keeps_rates_for_rsa_alone(tmp_path, capsys):
    dsa = f"{SIGNING}dsa 2048 bits 0.000500s infs 2000.0 0.0\n"
    (tmp_path / "a").write_text(f"{TYPE}md5 1.00k 2.00k\n{RSA}{dsa}{KEM}rsa2048 {KEM_CELLS}")
    assert cli.main(["import", str(tmp_path / "a"), "--json"]) == 0
    (run,) = json.loads(capsys.readouterr().out)["runs"]
    assert run["rates"] == [{"bits": 2048, "sign": 1250, "verify": 40000}]
    results = {result.pop("case"): result for result in run["results"]}
    assert results["md5 64 bytes"] == {
        "table": "bytes",
        "algorithm": "md5",
        "operation": "64 bytes",
        "named": True,
        "unit": "bytes/s",
        "value": 2000,
    }
    assert results["rsa2048 KEM encaps"]["unit"] == "ops/s"
    assert results["dsa2048 verify"]["value"] is None


def test_a_signature_below_the_header_of_kems_does_not_encapsulate():
    run = read(f"{KEM}ML-KEM-768 {KEM_CELLS}ML-DSA-65 {KEM_CELLS}")
    assert [case.name for case, _ in run.cells if case.table == "signature"] == [
        f"ML-DSA-65 {operation}" for operation in ("keygen", "sign", "verify")
    ]
    assert cells(run)["ML-KEM-768 encaps"] == 20000


@pytest.mark.parametrize("before", ["", "(before)"])
def test_rows_in_pairs_keep_their_own_remarks(before):
    content = TYPE + "".join(
        f"{name} 100.00k 100.00k {before}\n{name} 200.00k 200.00k (after)\n"
        for name in ("sha1", "sha256", "sha512")
    )
    found = [(run.label, rate) for run in parse(content.encode(), "p") for _, rate in run.cells]
    assert sorted(found) == sorted([(before, 100e3), ("(after)", 200e3)] * 6)


def test_a_paste_that_starts_below_the_first_childs_block_sizes_has_no_failed_cell():
    run = read(
        "Got: +F:9:hmac(sha512):1000.00 from 0\nGot: +H:64 from 1\n"
        "Got: +F:9:hmac(sha512):2000.00 from 1\nhmac(md5) 3000.00\n"
    )
    assert cells(run) == {"hmac(sha512) 64 bytes": 3000}


def test_a_childs_record_alone_does_not_pass_for_the_total():
    record = "Got: +F4:3:256:6000.000000:2000.000000 from 0\n"
    assert "how many processes" in " ".join(read(record).warnings)
    assert "how many processes" not in " ".join(read(f"Forked child 0\n{record}").warnings)


@pytest.mark.parametrize(
    "line", ["Command exited with non-zero status 1", "Floating point exception"]
)
def test_how_a_command_ended_is_no_label(line):
    assert [run.label for run in parse(f"{RSA}{line}\n{RSA}".encode(), "paste")] == ["", ""]


@pytest.mark.parametrize("flag", ["", "-decrypt "])
def test_decryption_is_told_from_encryption(flag):
    run = read(f"$ openssl speed {flag}-evp aes-128-cbc\n{TYPE}aes-128-cbc 100.00k 200.00k\n")
    assert ["decryption" in warning for warning in run.warnings] == [True] * bool(flag)


@pytest.mark.parametrize(
    ("between", "labels"), [("On my Xeon", ["On my Pi", "On my Xeon"]), ("<snip>", ["On my Pi"])]
)
def test_a_row_below_other_words_does_not_take_the_label_above(between, labels):
    content = f"On my Pi\n{TYPE}sha1 100.00k 200.00k\n{between}\nsha256 300.00k 400.00k\n"
    assert [run.label for run in parse(content.encode(), "paste")] == labels


@pytest.mark.parametrize(
    "words", ["With error checking", "Before the patch (failed to use AES-NI)"]
)
def test_a_caption_may_speak_of_errors(words):
    assert read(f"{words}\n{RSA}").label == words
