"""The shim's reading of machine code, against objdump's."""

import re
import subprocess

from shim_support import ROOT, SHIM, needs_program, plant, run

DECODER = ROOT / "shim/libcrypto/instruction.c"
LINE = re.compile(r"^ *(\w+):\t([0-9a-f ]+)\t(.*)$", re.MULTILINE)
TARGET = re.compile(r"(?:# |(?:j\w+|call) +)([0-9a-f]+) <")


def listing():
    """The shim has a compiler's code of every kind, AVX-512 included. Maps bytes to the answer."""
    text = subprocess.check_output(["objdump", "-d", "--insn-width=15", SHIM], text=True)
    answers = {}
    for address, code, assembly in LINE.findall(text):
        target = TARGET.search(assembly)
        distance = f" {int(target[1], 16) - int(address, 16)}" if target else ""
        answer = "unknown" if assembly.startswith("int3") else f"{len(code.split())}{distance}"
        answers[code.strip()] = answer
    return answers


@needs_program("objdump")
def test_lengths_and_targets_equal_objdumps(program, tmp_path):
    expected = listing()
    assert len(expected) > 10000
    lines = tmp_path / "code"
    lines.write_text("\n".join(expected) + "\n")

    def disagreements(decoder):
        answers = run(program("decode.c", decoder, libs=()), lines, shim=None).stdout.splitlines()
        return [c for c, answer in zip(expected, answers, strict=True) if answer != expected[c]]

    assert disagreements(DECODER) == []
    faulty = tmp_path / "faulty.c"
    faulty.write_text(DECODER.read_text())
    plant(faulty, '"BZxB', '"BBxB')
    assert disagreements(faulty)
