"""A hooked name that is not a supported libcrypto's means what it would without the shim."""

import re

import pytest
from hook_support import with_fault
from shim_support import CPU_FLAGS, ROOT, SHIM, compile_c, plant, run

SHARED = ("-shared", "-fPIC", *(["-mavx"] * ("avx" in CPU_FLAGS)))
KEEP = "-Wl,--no-as-needed"


@pytest.fixture
def parts(program):
    """Builds a library by its name in the steps below."""

    def library(*sources, flags=(), libs=()):
        return program(*sources, flags=(*SHARED, *flags), libs=(KEEP, *libs))

    recipes = {
        "one": lambda: library("namesake.c"),
        "two": lambda: library("namesake.c", flags=("-DOWNER=2", "-DINDIRECT")),
        "user_of_one": lambda: library("namesake_user.c", libs=(build("one"),)),
        "user_of_two": lambda: library("namesake_user.c", libs=(build("two"),)),
        "own_user": lambda: library("namesake.c", "namesake_user.c", flags=("-DOWNER=3",)),
        "bare_user": lambda: library("namesake_user.c"),
        "siblings": lambda: library("/dev/null", flags=("-xc",), libs=siblings()),
        "asker": lambda: library("namesake_user.c", flags=("-DBY_DLSYM",)),
        "real": lambda: library("plugin.c", libs=("-lcrypto",)),
        "libcrypto": lambda: "-lcrypto",
        # It passes for a libcrypto, though not for OpenSSL's.
        "fork": lambda: library("namesake.c", flags=("-DOWNER=4", "-Wl,--defsym=BN_new=BN_add")),
    }

    def siblings():
        return ("-xnone", build("bare_user"), build("two"))

    def build(name):
        return recipes[name]()

    return build


def command(program, parts, steps, linked="", sources=()):
    libs = (KEEP, *map(parts, linked.split()))
    host = program("scope_host.c", *sources, flags=("-rdynamic",), libs=libs)
    return [host, *(re.sub(r"<(\w+)>", lambda m: str(parts(m[1])), s) for s in steps.split(", "))]


def owners(output):
    """Who answered each round of six calls."""
    return "".join(re.findall(r"owner=(\d)", output)[::6])


# What the program is linked with, its steps, who answers, and how many real sums the shim serves.
CASES = {
    "alone": ("user_of_one", "linked", "1", 0),
    "alone-by-dlsym": ("one asker", "linked", "1", 0),
    "before-libcrypto": ("user_of_one one libcrypto", "linked, <asker>, work 0", "11", 0),
    "after-libcrypto": ("real libcrypto one", "linked", "", 1),
    "deep-beside-libcrypto": ("real", "lazy+deep+<own_user>, work 0, linked", "3", 1),
    "local-then-libcrypto": ("", "<user_of_one>, work 0, <real>, work 1, work 0", "11", 1),
    "libcrypto-then-local": ("", "<real>, work 0, <user_of_one>, work 1, work 0", "1", 2),
    "libcrypto-then-lazy": ("", "lazy+<real>, lazy+<own_user>, work 1, work 0", "3", 1),
    "libcrypto-then-global": ("", "<real>, global+<two>, <asker>, work 2, work 0", "2", 1),
    "two-local": ("", "<user_of_one>, lazy+<user_of_two>, work 1, work 0", "21", 0),
    "global-wins": ("", "global+<one>, lazy+<own_user>, <user_of_two>, work 1, work 2", "11", 0),
    "from-a-sibling": ("", "<one>, <siblings>, work 1", "2", 0),
    "replaced": ("", "<user_of_one>, work 0, close 0, <user_of_two>, work 1", "12", 0),
    "unloaded": ("", "global+<one>, global+<two>, <asker>, close 0, work 2", "2", 0),
    "then-libcrypto": ("", "global+<one>, close 0, <real>, work 1", "", 1),
    "unsupported": ("fork bare_user", "linked, <asker>, work 0", "44", 0),
    "unsupported-late": ("", "<real>, global+<fork>, <bare_user>, work 2, work 0", "4", 1),
}


@pytest.mark.parametrize("case", CASES)
def test_calls_go_where_they_do_in_stock(program, parts, case):
    linked, steps, answering, served = CASES[case]
    words = command(program, parts, steps, linked)
    stock = run(*words, shim=None)
    assert owners(stock.stdout) == answering
    quiet, counted = run(*words, report=False), run(*words)
    assert (quiet.stdout, quiet.stderr) == (counted.stdout, counted.stderr) == (stock.stdout, "")
    assert sum(report["addsub"]["calls"] for report in counted.reports) == served


def test_program_that_hides_each_load(program, parts, tmp_path):
    hook = tmp_path / "hook.c"
    hook.write_text("void __gmon_start__(void) {}\n")
    steps = "<user_of_one>, <user_of_two>, work 1, work 0, <own_user>, work 2"
    words = command(program, parts, steps, sources=(hook,))
    assert run(*words).stdout == run(*words, shim=None).stdout


def test_variable_of_that_name(program, tmp_path):
    source = tmp_path / "variable.c"
    source.write_text("int BN_sub = 7;\nint plugin_work(void) { return ++BN_sub; }\n")
    library = program(source, flags=SHARED, libs=())
    assert run(program("scope_host.c", libs=()), library, "work 0").stdout == "work=8\n"


@pytest.mark.parametrize("order", ["{shim} {tracer}", "{tracer} {shim}"], ids=["after", "before"])
def test_another_preload_sees_each_call_once(program, parts, tmp_path, order):
    source = tmp_path / "tracer.c"
    source.write_text(
        "#include <dlfcn.h>\n#include <stdio.h>\n"
        "int BN_add(void *r, void *a, void *b) {\n"
        '    int (*next)(void *, void *, void *) = dlsym(RTLD_NEXT, "BN_add");\n'
        '    return puts("seen") >= 0 && next(r, a, b);\n}\n'
    )
    preload = order.format(shim=SHIM, tracer=program(source, flags=SHARED, libs=()))
    done = run(*command(program, parts, "linked", "real"), shim=preload)
    assert (done.stdout, done.report["addsub"]["calls"]) == ("seen\nwork=1\n", 1)


def test_a_register_that_is_not_restored_is_caught(program, parts, tmp_path):
    faulty = with_fault(SHIM, tmp_path, "shim/exports.c", "r10, r9, r8, rdi", "r10, r8, r9, rdi")
    words = command(program, parts, "global+<one>, <asker>, work 1")
    assert run(*words).stdout == run(*words, shim=None).stdout != run(*words, shim=faulty).stdout


def test_padding_between_an_entry_and_its_body_fails_the_build(tmp_path):
    """The gate's calibration builds the shim with padding before every other function."""
    source = tmp_path / "exports.c"
    source.write_text((ROOT / "shim/exports.c").read_text())
    flags = ("-c", "-O0", "-fpatchable-function-entry=24,24")
    compile_c(tmp_path / "exports.o", source, flags=flags, libs=())
    plant(source, ", patchable_function_entry(0, 0)", "")
    with pytest.raises(AssertionError, match="too large"):
        compile_c(tmp_path / "exports.o", source, flags=flags, libs=())
