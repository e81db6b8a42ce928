"""`shimbench status`, on processes that sign when they are told to."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
import shim_support
from harness_support import SHIMBENCH, environment, unwrapped
from hook_support import accelerating_shim
from shim_support import SHIM, clean_env, upstream

from shimbench import __version__, cli
from shimbench.system import beacon, live

LOADER = "/lib64/ld-linux-x86-64.so.2"
YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
pytestmark = pytest.mark.skipif(
    YAMA.exists() and int(YAMA.read_text()) > (2 if os.geteuid() == 0 else 0),
    reason="kernel.yama.ptrace_scope keeps this user from reading other processes",
)


@pytest.fixture(scope="module")
def signer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("signer")
    command = ["openssl", "genrsa", "-out", folder / "key.pem", "2048"]
    subprocess.run(command, check=True, capture_output=True)
    return shim_support.compile_c(folder / "signer", "obedient.c", libs=())


class Service:
    """c/obedient.c, whose first process takes orders."""

    def __init__(self, process):
        self.process, self.pid = process, process.pid

    def do(self, *orders):
        """Returns the process that carried out the last."""
        for order in orders:
            self.process.stdin.write(f"{order}\n")
            self.process.stdin.flush()
            answer = int(self.process.stdout.readline())
        return answer


@pytest.fixture
def start(signer):
    started = []

    def begin(
        *orders,
        shim=SHIM,
        under=(),
        program=signer,
        library="libcrypto.so.3",
        key=None,
        **variables,
    ):
        env = clean_env() | ({"LD_PRELOAD": str(shim)} if shim else {}) | variables
        process = subprocess.Popen(
            [*under, program, library, key or signer.with_name("key.pem")],
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        started.append(process)
        service = Service(process)
        service.do("nothing", *orders)
        return service

    yield begin
    for process in started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@pytest.fixture
def status(capsys):
    def ask(*pids, expect=0):
        """The JSON, with the text under "text"."""
        assert cli.main(["status", *map(str, pids)]) == expect, capsys.readouterr()
        text = capsys.readouterr().out
        assert max(map(len, text.splitlines())) <= 100
        assert cli.main(["status", "--json", *map(str, pids)]) == expect
        return json.loads(capsys.readouterr().out) | {"text": unwrapped(text)}

    return ask


def own_counts(found):
    return {process["pid"]: process["private_ops"] for process in found["processes"]}


def test_it_agrees_with_the_report(start, status, tmp_path):
    report = tmp_path / "report"
    orders = ("load", "sign 7")
    asked = start(*orders, shim=accelerating_shim(), SHIM_FAST="on")
    (process,) = status(asked.pid)["processes"]
    reporting = start(*orders, shim=accelerating_shim(), SHIM_FAST="on", SHIM_REPORT=str(report))
    whole = live.as_report(*live.census([psutil.Process(reporting.pid)]))
    reporting.process.communicate()
    line = json.loads(report.read_text())

    assert (process["private_ops"], process["modexp"]["calls"]) == (7, 7)
    assert process["shim"]["version"] == __version__
    for section in ("libcrypto", "blinding", "addsub", "inverse", "modexp"):
        assert whole[section].items() <= line[section].items()
    for section in ("libcrypto", "modexp"):
        assert all(v in (None, line[section][name]) for name, v in process[section].items())


@pytest.mark.parametrize("openssl", [upstream("3.0"), upstream("4.0")])
def test_a_bare_preload_counts_private_operations_in_other_builds(start, status, openssl):
    found = status(start("load", "sign 2", library=openssl.library).pid)
    assert found["private_ops"] == 2
    assert found["processes"][0]["libcrypto"]["path"] == openssl.library
    assert "Restart it with SHIM_FAST=on" in found["text"]


@pytest.mark.parametrize("first", ["load", "nothing"])
def test_counts_of_workers_that_have_ended_stay_in_the_total(start, status, first):
    service = start(first, "worker 1")
    killed, running = service.do("worker 2"), service.do("worker 4")
    os.kill(killed, signal.SIGKILL)
    service.do("reap")
    found = status(service.pid)
    assert found["private_ops"] == 7
    assert sorted(own_counts(found).values()) == [0, 1, 4]
    assert status(running)["private_ops"] == 4
    assert status(running, service.pid, service.pid)["private_ops"] == 7


def test_workers_that_come_and_go_raise_no_alarm_and_lower_no_count(start, capsys, monkeypatch):
    monkeypatch.setattr(live, "SECOND_LOOKS", 2000)  # however long a busy machine keeps them
    service, totals = start("sign 1", "churn"), []
    for _ in range(40):
        assert cli.main(["status", "--json", str(service.pid)]) == 0, capsys.readouterr()
        totals.append(json.loads(capsys.readouterr().out)["private_ops"])
    assert totals == sorted(totals)


def test_a_process_whose_main_thread_has_ended_is_read(start, status):
    assert status(start("sign 2", "behead").pid)["private_ops"] == 2


def test_a_key_that_no_kernel_takes_is_named(start, status, tmp_path):
    command = ["openssl", "genrsa", "-primes", "3", "-out", tmp_path / "key.pem", "2048"]
    subprocess.run(command, check=True, capture_output=True)
    service = start("sign 8", key=tmp_path / "key.pem", shim=accelerating_shim(), SHIM_FAST="on")
    found = status(service.pid)
    served = found["processes"][0]["modexp"]["single_calls"] >= 3 * 8
    assert ("size of key and number of primes" in found["text"]) != served


def test_an_idle_process_passes_and_says_that_it_is_idle(start, status):
    service = start("load", SHIM_FAST="on")
    assert "no RSA, DH or DSA to serve yet" in status(service.pid)["text"]
    service.do("sign 1")
    assert "at work: 1 RSA private-key operation;" in status(service.pid)["text"]


def test_a_fork_starts_from_zero(start, status):
    service = start("load", "sign 3")
    worker = service.do("worker 2")
    assert own_counts(status(service.pid)) == {service.pid: 3, worker: 2}


def test_no_count_is_lost_with_more_threads_than_lanes(start, status):
    found = status(start("load", "threads 530").pid)
    assert (found["private_ops"], found["processes"][0]["private_ops"]) == (530, 530)


def test_workers_are_counted_after_their_master_has_executed_itself(start, status):
    service = start("load", "worker 5", "exec", "load", "sign 1")
    other = start("load", "sign 2")
    assert status(service.pid)["private_ops"] == 6
    assert status(service.pid, other.pid)["private_ops"] == 8


def test_asking_leaves_no_trace_and_the_shim_holds_no_file(start, status):
    service = start("load", "sign 1", SHIM_FAST="on")
    stock = start("load", "sign 1", shim=None)
    before = psutil.Process(service.pid).num_ctx_switches().voluntary
    status(service.pid)
    assert psutil.Process(service.pid).num_ctx_switches().voluntary - before <= 1  # going to sleep
    assert psutil.Process(service.pid).num_fds() == psutil.Process(stock.pid).num_fds()
    shared = [m.path for m in beacon.mappings(service.pid) if m.access == "rw-s"]
    assert shared == ["/dev/zero"]


def test_a_renamed_or_replaced_shim_is_read(start, status, tmp_path):
    copy = Path(shutil.copy(SHIM, tmp_path / "other_[bold]_\x1b.so"))
    service = start("load", "sign 1", shim=f"{copy}:{SHIM}")
    copy.unlink()
    found = status(service.pid)
    assert found["private_ops"] == 1
    assert "other_[bold]_?.so has been replaced or removed" in found["text"]


@pytest.mark.parametrize(
    ("orders", "options", "state", "advice"),
    [
        (["load"], {"shim": None}, "absent", "started without the shim"),
        (["load"], {"shim": "/no/libshim.so"}, "absent", "did not load LD_PRELOAD=/no/libshim.so"),
        (["load"], {"shim": None, "under": [LOADER]}, "absent", "started without the shim"),
        ([], {}, "no libcrypto", "has its own copy linked in"),
        (["load", "sign 1"], {"SHIM_ADDSUB": "off"}, "serves nothing", "SHIM_FAST=on"),
    ],
    ids=["stock", "missing file", "by the loader", "no libcrypto", "all off"],
)
def test_where_it_does_nothing_it_says_why(start, status, orders, options, state, advice):
    found = status(start(*orders, **options).pid, expect=1)
    assert (found["at_work"], found["processes"][0]["state"]) == (False, state)
    assert advice in found["text"]


@pytest.mark.parametrize("blinding", ["app", "on"])
def test_a_ban_on_changing_code_is_named(start, status, tmp_path, blinding):
    deny = shim_support.compile_c(tmp_path / "deny", "deny_mprotect.c", libs=())
    service = start("load", "sign 1", under=[deny], SHIM_FAST="on", SHIM_BLINDING=blinding)
    found = status(service.pid, expect=1)
    assert (found["private_ops"], found["served"]) == (1, 0)
    assert "MemoryDenyWriteExecute" in found["text"]


@pytest.mark.parametrize("openssl", [upstream("1.1.1")])
def test_an_unsupported_library_is_named(start, status, openssl):
    found = status(start("load", library=openssl.library, SHIM_FAST="on").pid, expect=1)
    assert "not OpenSSL 3.x or 4.x" in found["text"]
    assert found["processes"][0]["private_ops"] is None


def test_a_fips_provider_is_named(start, status, tmp_path):
    (source := tmp_path / "fips.c").write_text("int OSSL_provider_init(void) { return 0; }")
    module = shim_support.compile_c(tmp_path / "fips.so", source, flags=["-shared"], libs=())
    service = start("load", f"open {module}", SHIM_FAST="on")
    assert "FIPS provider" in status(service.pid, expect=1)["text"]
    service.do("sign 1")  # with the default provider's code
    assert status(service.pid)["served"]


def test_a_static_program_is_named(start, status, tmp_path):
    flags = ["-static", "-DWITHOUT_LOADER"]
    static = shim_support.compile_c(tmp_path / "static", "obedient.c", flags=flags, libs=())
    assert "linked statically" in status(start(program=static).pid, expect=1)["text"]


def test_a_worker_that_lost_the_shim_fails_the_check(start, status):
    service = start("load", "sign 1")
    lost = service.do("stock-worker")
    found = status(service.pid, expect=1)
    assert found["failing"] == [lost]
    assert "Its parent has the shim, and started it without" in found["text"]


def test_every_named_process_must_have_it(start, status):
    with_it, without = start("load"), start("load", shim=None)
    assert status(with_it.pid, without.pid, expect=1)["failing"] == [without.pid]


@pytest.mark.parametrize("fill", [b"\xff", b"\x01", b"\x00"])
def test_a_scribbled_beacon_gives_an_answer_and_no_crash(start, capsys, fill):
    service = start("load", "sign 1")
    mapped = beacon.mappings(service.pid)
    data = beacon.read(service.pid, mapped).file
    with Path(f"/proc/{service.pid}/mem").open("r+b", buffering=0) as memory:
        intact = os.pread(memory.fileno(), data.end - data.start, data.start)
        at = intact.index(beacon.MAGIC)
        for word in range(at, at + beacon.HEADER.size, 8):
            os.pwrite(memory.fileno(), fill * 8, data.start + word)
            assert cli.main(["status", str(service.pid)]) in (0, 1)
            os.pwrite(memory.fileno(), intact, data.start)
    assert "a release that this shimbench can't read" in unwrapped(capsys.readouterr().out)


@pytest.mark.parametrize("pid", ["4194305", "9" * 30])
def test_a_missing_process_is_bad_usage(capsys, pid):
    assert cli.main(["status", pid]) == 2
    assert f"there is no process {pid}" in capsys.readouterr().err


def test_lack_of_permission_names_what_is_needed(start):
    service = start("load", "undumpable")
    unprivileged = ["setpriv", "--bounding-set=-sys_ptrace"] * (os.geteuid() == 0)
    command = [*unprivileged, *SHIMBENCH, "status", str(service.pid)]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "CAP_SYS_PTRACE" in done.stderr


@pytest.mark.parametrize("ending", ["interrupt", "they end"])
def test_watch_shows_rates_and_keeps_what_it_has_seen(start, ending):
    service = start("load")
    old = service.do("worker 5")
    service.do("exec", "load")
    command = [*SHIMBENCH, "status", "--json", "--watch", "--interval", "0.02", str(service.pid)]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE) as watch:
        lines = map(json.loads, watch.stdout)
        assert next(lines)["private_ops"] == 5
        os.kill(old, signal.SIGKILL)
        new = service.do("reap", "worker 3")
        grown = next(line for line in lines if line["private_ops"] >= 8)
        assert (grown["private_ops"], grown["rates"]["private_ops"] > 0) == (8, True)
        service.process.kill()  # as an old master ends after an upgrade
        alone = next(line for line in lines if list(own_counts(line)) == [new])
        assert (alone["private_ops"], alone["at_work"]) == (8, True)
        os.kill(*((watch.pid, signal.SIGTERM) if ending == "interrupt" else (new, signal.SIGKILL)))
        watch.stdout.read()
    assert watch.returncode == (0 if ending == "interrupt" else 1)


def test_watch_fits_the_screen(start):
    service = start("load", "sign 1")
    command = [*SHIMBENCH, "status", "--watch", "--interval", "0.02", str(service.pid)]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, text=True) as watch:
        rates = next(line for line in watch.stdout if "/s" in line and "running" in line)
        service.process.kill()
        lines = [rates, *watch.stdout]
    assert "RSA private 0.0/s, served 0.0/s, declined 0.0/s; 1 in all; 1 running" in rates
    assert lines[-1] == "They have all ended.\n"
    assert max(len(line.rstrip()) for line in lines) <= 100


def test_an_heir_is_followed_though_it_was_never_seen_with_its_parent(start):
    service, stranger = start("load"), start("load")
    earlier = live.look([psutil.Process(service.pid)])
    heir = service.do("worker 2")
    service.process.kill()
    service.process.wait()
    assert [seen.pid for seen in live.look_again(earlier)] == [heir]
    assert stranger.do("nothing") == stranger.pid
