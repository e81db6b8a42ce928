"""`make model` checks its cases, and reads QEMU's log as the instructions that ran."""

import pytest

from tools.model import __main__ as model
from tools.model import trace

LOG = """\
IN: main
0x1000:  48 b8 01 02 03 04 05 06  movabsq  $0x807060504030201, %rax
0x1008:  07 08
0x100a:  0f 05                    syscall

Trace 0: 0x7f00 [00000000/0000000000001000/1040c0b3/00000200] main
7 getppid() = 6
IN: loop
0x2000:  48 01 d8                 addq     %rbx, %rax
0x2003:  75 fb                    jne      0x2000

Trace 0: 0x7f40 [00000000/0000000000002000/1040c0b3/00000200] loop
Trace 0: 0x7f40 [00000000/0000000000002000/1040c0b3/00000200] loop
Trace 0: 0x7f00 [00000000/0000000000001000/1040c0b3/00000200] main
7 getppid() = 6
Trace 0: 0x7f40 [00000000/0000000000002000/1040c0b3/00000200] loop
""".splitlines()


def test_only_the_blocks_between_the_marks_count():
    ran = [[instruction.split()[0] for instruction in block] for block in trace.parse(LOG)]
    assert ran == [["addq", "jne"], ["addq", "jne"], ["movabsq", "syscall"]]


def test_a_program_that_ends_early_is_refused():
    with pytest.raises(RuntimeError, match="getppid 1 times"):
        trace.parse(LOG[:-2])


@pytest.mark.parametrize(
    ("case", "mend"),
    [
        ("pairs:1024", "one of pair, single, public, double"),
        ("1024", "one of pair, single, public, double"),
        ("pair", "as in pair:2048"),
        ("single:2k", "as in single:2048"),
        ("public:0", "64 to 16384 bits"),
    ],
)
def test_a_misspelt_case_is_refused_before_any_is_run(monkeypatch, capsys, case, mend):
    monkeypatch.setattr("sys.argv", ["model", "program", "shim", "--cases", *model.CASES, case])
    with pytest.raises(SystemExit, match="2"):
        model.main()
    printed = capsys.readouterr()
    assert printed.out == ""
    assert f"{case!r}: " in printed.err
    assert mend in printed.err
