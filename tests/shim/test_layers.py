"""No circle of includes or calls joins the parts of the shim."""

import graphlib
import os
import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest
from shim_support import PROBES, ROOT, compile_c, plant

SOURCES = ROOT / "shim"


def objects():
    names = (path.relative_to(SOURCES) for path in SOURCES.rglob("*.c"))
    return {name: PROBES.parent / "shim" / name.with_suffix(".o") for name in names}


def includes(tree):
    for path in tree.rglob("*.[ch]"):
        user = path.relative_to(tree)
        base = user.parent if user.parts[0] == "kernels" else Path()
        for name in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE):
            yield user, Path(os.path.normpath(base / name))


def calls(built):
    def symbols(path, kind):
        return subprocess.check_output(["nm", "-gj", kind, path], text=True).split()

    homes = {s: name for name, path in built.items() for s in symbols(path, "--defined-only")}
    for name, path in built.items():
        yield from ((name, homes[s]) for s in symbols(path, "--undefined-only") if s in homes)


def circle(uses):
    """Among the entries of shim/, or of its hooks/ or kernels/. NAME.c and NAME.h are one."""
    for depth in (1, 2):
        graph = defaultdict(set)
        for pair in uses:
            user, used = ("/".join(path.with_suffix("").parts[:depth]) for path in pair)
            graph[user] |= {used} - {user}
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            return set(error.args[1])
    return set()


def test_there_is_no_circle():
    assert circle([*includes(SOURCES), *calls(objects())]) == set()


@pytest.mark.parametrize(
    ("file", "header", "part"),
    [
        ("hooks/inverse/find.c", "discover.h", "discover"),
        ("report/file.c", "options.h", "report"),
        ("hooks/choice.c", "hooks/modexp/call.h", "hooks/choice"),
    ],
)
def test_a_planted_include_is_caught(tmp_path, file, header, part):
    tree = shutil.copytree(SOURCES, tmp_path / "shim")
    plant(tree / file, '#include "', f'#include "{header}"\n#include "')
    assert part in circle([*includes(tree)])


def test_a_planted_call_is_caught(tmp_path):
    source = tmp_path / "planted.c"
    source.write_text("void discover(const void *);\nvoid planted(void) { discover(0); }\n")
    planted = compile_c(tmp_path / "planted.o", source, flags=("-c",), libs=())
    assert "discover" in circle([*calls(objects() | {Path("hooks/planted.c"): planted})])
