"""llvm-mca's cycles for a trace."""

import itertools
import re
import subprocess
from collections.abc import Sequence

from tools.model.trace import Block

SLICES, SLICE_INSTRUCTIONS = 80, 1_000
GOLDEN = (5**0.5 - 1) / 2


def _for_mca(instruction: str, cpu: str) -> str:
    # A trace has its calls inline, and llvm-mca would charge 100 cycles for each.
    if re.match(r"(rep[a-z]* |notrack |bnd )?(call|ret|jmp)|endbr|\.byte", instruction):
        return "nop"
    # QEMU logs each turn of a string instruction.
    if instruction.startswith("rep "):
        return "movq %rax, (%rdi)"
    # It knows one flags register, and would chain ADOX to ADCX. Freeing ADOX favours stock.
    instruction = re.sub(r"adoxq +(.*), (%\w+)$", r"shlxq \2, \1, \2", instruction)
    if cpu == "znver2":
        # It splits 256-bit operations in two, as Zen 1 does. Zen 2's units take them whole.
        instruction = re.sub(r"vbroadcast(f128|sd) +(.*\))", r"vmovupd \2", instruction)
        instruction = re.sub(r"vbroadcastsd", "vmovddup", instruction)
        instruction = re.sub(r"vperm2[fi]128 +\S+", "vshufpd $1,", instruction)
        if not re.match(r"vinsert|vextract|vperm", instruction):
            instruction = instruction.replace("%ymm", "%xmm")
    return instruction


def _cycles(instructions: Sequence[str], cpu: str, mca: str) -> int:
    command = [mca, f"-mcpu={cpu}", "-iterations=1", "-all-views=0", "-summary-view"]
    text = "".join(_for_mca(instruction, cpu) + "\n" for instruction in instructions)
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    total = re.search(r"Total Cycles: +(\d+)", done.stdout)
    if not total:
        raise RuntimeError(f"{mca} refused the trace: {done.stderr[:500]}")
    return int(total[1])


def estimate(blocks: Sequence[Block], cpu: str, mca: str) -> float:
    """A long trace is judged by slices, spaced by the golden ratio to meet no loop's period."""
    instructions = [*itertools.chain.from_iterable(blocks)]
    total = len(instructions)
    if total > SLICES * SLICE_INSTRUCTIONS:
        starts = (int(index * GOLDEN % 1 * total) for index in range(SLICES))
        instructions = [i for at in starts for i in instructions[at : at + SLICE_INSTRUCTIONS]]
    return _cycles(instructions, cpu, mca) * total / len(instructions)
