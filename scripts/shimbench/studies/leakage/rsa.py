"""The sides of the whole RSA private operation, and the proof of who served it and how."""

import dataclasses
from collections.abc import Sequence

from shimbench.data.model import BLINDING_CYCLE, Json, Run
from shimbench.errors import MeasurementError
from shimbench.measure.session import Session
from shimbench.measure.turns import Turns, follow
from shimbench.present import cells
from shimbench.present.summary import Table
from shimbench.studies.leakage import subjects
from shimbench.studies.leakage.subjects import PLAIN, RSA, Group
from shimbench.system import assets, children
from shimbench.system.configs import Config, Target

AUTO = "fast-auto"
COUNTS = "blinding"
"""The metric of a turn's private operations, and of its requests for random bytes."""


def sides(target: Target) -> dict[str, Config]:
    """By the name in a row: SHIM_FAST, and then with each kernel here that it does not choose.

    None sets SHIM_BLINDING, so that the key's flag switches it, as it does in stock.
    """
    chosen = target.fast_kernel("modexp")
    label = f"SHIM_FAST ({chosen or 'no exponentiation'})"
    return {"SHIM_FAST": target.shimmed(AUTO, label, SHIM_FAST="on")} | {
        kernel: target.shimmed(
            f"fast-{kernel}", f"SHIM_FAST, {kernel} forced", SHIM_FAST="on", SHIM_MODEXP=kernel
        )
        for kernel in target.kernels_of("modexp")
        if kernel != chosen
    }


def _passes(settings: Json) -> list[tuple[int, Group]]:
    """Each side has a proof for each, in this order."""
    return [(bits, group) for bits in settings["bits"] for group in RSA]


def prove(session: Session, turns: Turns) -> None:
    configs = {config.name: config for config in session.configs}
    for bits in session.settings["bits"]:
        probe = assets.probe(turns.probe)
        env = follow(configs[PLAIN], configs[PLAIN].environment())
        children.run([probe, "--make-keys", session.scratch, str(bits)], env, timeout=300)
    for name in session.settings["rsa_sides"]:
        for bits, group in _passes(session.settings):
            cases = [subjects.rsa_case(group, secret, bits) for secret in subjects.RSA_INPUTS]
            dataclasses.replace(turns, cases=cases).prove(session, {"blinding"}, [configs[name]])
            if fault := report_fault(session.run.reports(name)[-1], group):
                raise MeasurementError(
                    f"a switch did not take effect in '{configs[name].label}': {fault}"
                )


def report_fault(report: Json, group: Group) -> str | None:
    """Where the shim's counts contradict the test. `auto` may have no kernel for the CPU."""
    total, blinded = (report["blinding"][f"{name}_ops"] for name in ("private", "blinded"))
    if blinded is not None and blinded != (total if group is Group.BLINDED else 0):
        return f"{blinded} of {total} operations with {RSA[group]} keys were blinded"
    modexp = report["modexp"]
    if modexp["mode"] not in ("auto", modexp["kernel"]):
        return f"the exponentiation kernel is {modexp['kernel']}, not {modexp['mode']}"
    if modexp["kernel"] != "off" and total is not None and modexp["calls"] != total:
        return f"{modexp['kernel']} served {modexp['calls']} of {total} private operations"
    return None


def require_blinding(group: Group, label: str, counts: Sequence[float]) -> None:
    """In a timed turn, on any side. Blinding draws a new factor at least once in every cycle."""
    operations, draws = counts
    if draws * BLINDING_CYCLE < operations if group is Group.BLINDED else draws:
        raise MeasurementError(
            f"a switch did not take effect in '{label}': {operations:.0f} operations with "
            f"{RSA[group]} keys drew random bytes {draws:.0f} times"
        )


def proof_table(run: Run) -> Table:
    rows: list[list[cells.Cell]] = []
    for name in [*run.settings["rsa_sides"], PLAIN]:
        for group, word in RSA.items():
            turns = [
                counts
                for key, series in run.samples.items()
                if (key.config, key.metric, subjects.rsa_group(key.case)) == (name, COUNTS, group)
                for counts in series.values()
            ]
            operations, draws = (round(sum(counts[n] for counts in turns)) for n in (0, 1))
            passes = zip(_passes(run.settings), run.reports(name), strict=False)
            reports = [report for (_, of), report in passes if of is group and report]
            label = "stock" if name == PLAIN else run.label(name)
            row = [cells.plain(operations), cells.plain(draws)]
            row += [_share(reports, "modexp", "calls"), _share(reports, "blinding", "blinded_ops")]
            rows.append([f"{label}, {word}", *row])
    title = "RSA: the probe's counts while timing, and the shim's in an untimed pass"
    return Table(title, ["", "operations", "random draws", "kernel served", "blinded"], rows)


def _share(reports: Sequence[Json], section: str, count: str) -> cells.Cell:
    parts = [report[section][count] for report in reports]
    wholes = [report["blinding"]["private_ops"] for report in reports]
    if not reports or None in parts + wholes:
        return cells.Number("–", str)
    return cells.share(sum(parts), sum(wholes))
