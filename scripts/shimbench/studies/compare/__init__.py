"""The user's own command or server: as stock, as stock again, and under the shim."""

import argparse
import dataclasses
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from shimbench.arguments import positive_float, words
from shimbench.data.config_names import STOCK, STOCK_AGAIN
from shimbench.data.model import Build, Json, Library, Metric, Proof, Run, Sample
from shimbench.errors import InputError, MeasurementError, attributed
from shimbench.measure import hyperfine, kernel_share, naming, own_counts, own_output, proof
from shimbench.measure.own_command import OwnCommand
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study, sizes
from shimbench.present.summary import Summary
from shimbench.studies.compare import share as compare_share
from shimbench.studies.compare import summary
from shimbench.studies.compare.summary import COMMAND, CPU_TIME, SERVER, SHIM, WALL_TIME
from shimbench.system import assets, children, reporting, switches
from shimbench.system.configs import Config, Target, preload
from shimbench.system.shared_folder import SharedFolder

SECONDS = 0.05
"""For each side in a round: short, so that the three meet the host in one state."""
OURS = {f"SHIM_{name}" for name in ("FAST", "BLINDING", "ADDSUB", "INVERSE", "MODEXP", "REPORT")}
"""Left in the environment, these would make the shim's side differ from its label."""


class Compare(Study):
    question = "Would the shim speed up my own command or server? Name it after --."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        switches.add_to(parser)
        naming.add_flags(parser)
        add = parser.add_argument
        add("--load", type=words, metavar="'CMD'", help="COMMAND is a server, and this its load")
        add(
            "--ready",
            type=words,
            metavar="'CMD'",
            help="retried until it succeeds: the server can be loaded",
        )
        add(
            "--prepare",
            type=words,
            metavar="'CMD'",
            help="run untimed before each run; it may get the shim",
        )
        add(
            "--timeout",
            type=positive_float,
            default=60,
            metavar="SECONDS",
            help="after which one run counts as hung (default: %(default)g)",
        )

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        if not getattr(args, "own_command", None):
            raise InputError("name a command after --")
        sizes(args.bits, [], [], most=0)
        if args.ready and not args.load:
            raise InputError("--ready waits for a server: give its --load too")
        helpers = [line for line in (args.load, args.prepare, args.ready) if line]
        every_word = [word for line in (args.own_command, *helpers) for word in line]
        if any(re.match(r"(.*=)?<(dir|openssl|tmp)\d*>", word) for word in every_word):
            raise InputError("a stored run keeps no private path: give the command again after --")
        if not args.load:
            hyperfine.require()
            # Python holds each byte that it could not decode as a surrogate.
            if odd := [word for word in every_word if re.search("[\udc80-\udcff]", word)]:
                raise InputError(
                    f"the argument {os.fsencode(odd[0])!r} is not UTF-8, which hyperfine needs: "
                    "put the command in a script"
                )
        given = switches.users_environment()
        plain = {name: value for name, value in given.items() if name not in OURS}
        names = naming.Naming.of(args)
        self._probing = not getattr(args, "gating", False)
        self._needs_libcrypto = not getattr(args, "baseline_command", None) or bool(
            args.baseline_shim or SHIM in (args.configs or ())
        )
        self._command = OwnCommand(
            args.own_command,
            args.load,
            args.prepare,
            args.ready,
            args.timeout,
            args.cpu,
            plain,
            names,
        )
        self._library = target.openssl.libcrypto if args.openssl else None
        self._env = _pointed_at(target, plain) if args.openssl else plain
        for line, env in ((args.own_command, self._env), *((line, plain) for line in helpers)):
            if not shutil.which(line[0], path=env.get("PATH")):
                raise InputError(
                    f"cannot run {line[0]!r}: no such executable. No shell is involved: for "
                    "pipes or variables, use sh -c '...'"
                )

        chosen = switches.variables(args, target.shim) or {"SHIM_FAST": "on"}
        label = " ".join(f"{name}={value}" for name, value in chosen.items())
        shimmed = Config(SHIM, label, target.openssl, target.shim, chosen)
        settings = names.settings(args.own_command, args.load)
        settings |= {"server": bool(args.load), "seconds": args.seconds or SECONDS}
        timed = [CPU_TIME] if args.load else [WALL_TIME, CPU_TIME]
        ignored = ", ".join(sorted(set(given) - set(plain)))
        return Plan(
            [*target.controls(), shimmed],
            dict.fromkeys(timed, Metric("ms", "lower"))
            | (compare_share.METRICS if self._probing else {}),
            settings,
            rounds=60,
            time_limit=60,
            notes=[f"Left out of the command's environment: {ignored}."] * bool(ignored),
            wall_clock=None if args.load else "unpinned" if args.cpu is None else "pinned",
        )

    def prove(self, session: Session) -> None:
        run = session.run
        run.environment = dict.fromkeys(run.environment, "(set)")
        shimmed, reports = session.configs[-1], {}
        assert shimmed.shim
        self._readable_shim = session.cleanup.enter_context(SharedFolder()).readable(shimmed.shim)
        for config in session.configs:
            try:
                with attributed(config.name):
                    reports[config.name] = self._counted(session, config)
            except MeasurementError as error:
                if config.name == STOCK_AGAIN and not self._command.prepare:
                    error.add_note("Its first run succeeded. --prepare can undo what a run leaves.")
                raise
        if not (report := reports[SHIM]):
            del session.configs[-1], run.configs[SHIM]
            run.proofs += [Proof(name, None, None) for name in run.configs]
            return
        with attributed(SHIM):
            library = self._judge(session, shimmed, report)

        # OpenSSL's path and CPU settings may come from the environment, so they are dropped.
        run.openssl = Build("", f"OpenSSL {report['libcrypto']['version']}", [])
        own_counts.without_directories(report)
        for name, record in run.configs.items():
            run.configs[name] = replace(record, openssl=run.openssl)
            run.proofs.append(Proof(name, library, reports[name]))

    def measure(self, session: Session, round_: Round) -> Iterator[Sample]:
        for config in round_.shuffled(session.configs):
            env = self._environment(config) | {
                "SHIMBENCH_PADDING": "x" * round_.rng.randrange(4096)
            }
            session.record(config, self._command.naming.stored(self._command.words), config.env)
            with attributed(config.name):
                yield from self._timed(config, env, session.settings["seconds"])
        if self._probing and compare_share.is_due(round_.index):
            yield from self._share(session)

    def summarise(self, run: Run) -> Summary:
        return summary.summarise(run)

    def printed(self, config: Config) -> bytes:
        """A digest of the output of one untimed run, after the proofs. It must not be stored."""
        command, env = self._command, self._environment(config)
        with attributed(config.name):
            return own_output.digest(lambda to: dataclasses.replace(command, output=to).once(env))

    def _timed(self, config: Config, env: dict[str, str], seconds: float) -> Iterator[Sample]:
        if self._command.load:
            yield Sample(config.name, SERVER, CPU_TIME, [1000 * self._command.once(env).cpu])
        else:
            wall, cpu = self._command.timed(env, seconds, self._one_run)
            yield Sample(config.name, COMMAND, WALL_TIME, [1000 * s for s in wall])
            yield Sample(config.name, COMMAND, CPU_TIME, [1000 * cpu])

    def _environment(self, config: Config) -> dict[str, str]:
        env = self._env | dict(config.env)
        return preload(env, self._readable_shim) if config.shim else env

    def _counted(self, session: Session, config: Config) -> Json | None:
        """One untimed run, and the counts of all its processes if it has the shim."""
        seconds, report, gap = own_counts.counted(self._command, self._environment(config))
        if config.name == STOCK_AGAIN:
            self._one_run = seconds
        if not config.shim:
            if report != reporting.NO_LIBCRYPTO:
                raise MeasurementError("stock loaded the shim too: take it out of LD_PRELOAD")
            return None
        if report == reporting.NO_LIBCRYPTO and not self._needs_libcrypto:
            return None  # two commands are compared without the shim
        if isinstance(report, str):
            raise MeasurementError(f"nothing proves that the shim reached the command: {report}")
        if gap:
            session.note(f"The counts are incomplete: {gap}.")
        return report

    def _share(self, session: Session) -> Iterator[Sample]:
        """An explanation, which must never cost the result."""
        try:
            split = kernel_share.measure(self._command, self._env)
        except kernel_share.UnmeasurableError as error:
            case, self._probing = summary.case_of(session.run), False
            further = " further" * session.run.has(STOCK, case, compare_share.TOTAL)
            session.note(f"The kernels' share of the CPU time was not measured{further}: {error}.")
        else:
            yield from compare_share.samples(summary.case_of(session.run), split)

    def _judge(self, session: Session, config: Config, report: Json) -> Library:
        """A kernel that stayed idle is a finding here, and no fault: the command is not ours."""
        found = report["libcrypto"]
        path = Path(found["path"]).resolve()
        if self._library not in (None, path):
            raise MeasurementError(
                f"the command loaded {found['version']} and not the library of --openssl: "
                "is it built for another major version, does it have a run path, or does it become "
                "a user who cannot read that library?"
            )
        if found["reach"] == "none":
            raise MeasurementError(f"the shim cannot work in {found['version']}: {found['limit']}")
        private_ops = report["blinding"]["private_ops"]
        if faults := proof.faults(config, report, {"blinding"} if private_ops else ()):
            raise MeasurementError(f"a switch did not take effect: {'; '.join(faults)}")
        for gap in proof.gaps(config, report, ()):
            session.note(f"Partial reach: {gap}.")
        return Library(path.name, assets.sha256(path) if path.is_file() else "")


def _pointed_at(target: Target, env: dict[str, str]) -> dict[str, str]:
    """With that OpenSSL's library and its `openssl` ahead of any other."""
    build = target.openssl
    env = env | {"PATH": f"{build.program.parent}:{env.get('PATH', os.defpath)}"}
    return children.search_first(env, build.libcrypto.parent) if build.libcrypto else env


STUDY = Compare()
