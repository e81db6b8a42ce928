"""Makes what earlier releases stored look like today's, as it is loaded. Files stay as they are.

No other module knows an old name, or a setting that a run once left out.
"""

from msgspec.structs import replace

from shimbench.data.config_names import FAST, LABELS
from shimbench.data.model import IMPORTED, Json, Run

EVERYTHING = "everything-on"
SPELLED_OUT = {"SHIM_ADDSUB": "auto", "SHIM_INVERSE": "on", "SHIM_MODEXP": "auto"}
"""Its switches, which SHIM_FAST stands for."""
SIDES = ("", "baseline-", "candidate-")
RENAMED = {side + EVERYTHING: side + FAST for side in SIDES}

UNSTORED: dict[str, Json] = {
    "addsub": {"full": False},
    "builds": {"in_process": []},
    "inverse": {"functions": ["inverse", "gcd"]},
    "keygen": {"others": []},
    "leakage": {
        "subjects": [
            *([op, k] for k in ("avx512", "avx2", "sse42", "scalar") for op in ("add", "sub")),
            *([op, k] for op in ("inverse", "gcd") for k in ("avx2", "scalar")),
            ["modexp", "avx512"],
        ],
        "rsa_sides": {},
    },
    "modexp": {"operations": ["sign", "decrypt"]},
    "patched": {"schedule": "interleaved"},
}
"""By study, the settings that had only one value."""


def run(stored: Run) -> Run:
    settings = stored.settings
    if stored.study in ("speed", "tls") and EVERYTHING in stored.configs:
        settings["proved_bits"] = [bits for bits in settings["bits"] if bits in (2048, 3072, 4096)]
    if stored.study == "speed" and "bits" in settings:
        settings.setdefault("side_size_every", 1)
    for proof in stored.proofs:
        if proof.report and "calls" in proof.report.get("modexp", {}):
            proof.report["modexp"].setdefault("kernel", "avx512")
    if stored.study == "modexp" and "operations" not in settings:
        stored.notes.append("With auto, each process chose anew, so one may differ from its proof.")
    for name, config in stored.configs.items():
        if _new(name) in RENAMED.values() and SPELLED_OUT.items() <= config.env.items():
            config.env = {"SHIM_BLINDING": "on", "SHIM_FAST": "on"}
    if stored.study == "builds":
        _builds(stored)
    if stored.study == IMPORTED and "cases" not in settings:
        _import(stored)
    for name, value in UNSTORED.get(stored.study, {}).items():
        settings.setdefault(name, value)

    label = (
        "SHIM_FAST" if "constant-time" in (stored.study, settings.get("study")) else LABELS[FAST]
    )
    return replace(
        stored,
        configs={
            _new(name): replace(config, label=label) if name in RENAMED else config
            for name, config in stored.configs.items()
        },
        proofs=[replace(proof, config=_new(proof.config)) for proof in stored.proofs],
        commands={_new(name): lines for name, lines in stored.commands.items()},
        samples={key._replace(config=_new(key.config)): s for key, s in stored.samples.items()},
    )


def _builds(stored: Run) -> None:
    """Once, `openssl speed` timed every job, and the baseline had no name."""
    settings, (old, *_) = stored.settings, stored.configs.values()
    settings["configs"] = [_new(name) for name in settings["configs"]]
    shim = f" with libshim.so (SHA-256 {old.shim.sha256[:8]})" if old.shim else ""
    settings.setdefault("baseline", old.openssl.version + shim)
    if "study" not in settings and "by_speed" not in settings:
        cases = [f"rsa{bits} {op}" for bits in settings["bits"] for op in settings["operations"]]
        settings["by_speed"] = [[config, case] for case in cases for config in settings["configs"]]


def _import(stored: Run) -> None:
    """Once, it read only the RSA table."""
    stored.settings["cases"] = {
        key.case: {"table": "rsa", "algorithm": algorithm, "operation": operation, "named": True}
        for key in stored.samples
        for algorithm, _, operation in [key.case.partition(" ")]
    }
    for source in stored.settings["sources"].values():
        source["failed"] = []


def check(document: Json, origin: Json) -> Json:
    """Of a check.json. `origin` has its time, commit, machine and OpenSSL, in case it has not."""
    comparisons = [
        {"threshold_percent": document["threshold_percent"], **each}
        | {"config": _new(each["config"])}
        for each in document["comparisons"]
    ]
    if "kernels" not in document:  # its commit may be libshim's, whatever it measured
        document = {**document, "commit": origin["commit"], "kernels": None, "metrics": []}
    return {"baseline": "", **origin, **document, "comparisons": comparisons}


def _new(name: str) -> str:
    return RENAMED.get(name, name)
