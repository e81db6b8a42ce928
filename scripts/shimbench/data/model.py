"""A run in memory: the same shape for every study. run.schema.json describes it on disk."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct

from shimbench.data import cpu_names

Json = dict[str, Any]
Count = Annotated[int, Meta(ge=0)]

MAIN_BITS = 2048
"""The size of key that headlines are about."""
BLINDING_CYCLE = 32
"""libcrypto refreshes an RSA key's blinding once in this many uses."""

IMPORTED = "import"
"""The study of a run that `shimbench import` read instead of measuring."""


class Key(NamedTuple):
    config: str
    case: str
    metric: str


class Sample(NamedTuple):
    """The raw values that one round gave for one configuration, case and metric."""

    config: str
    case: str
    metric: str
    values: Sequence[float]


class Record(Struct, forbid_unknown_fields=True):
    """A part of a stored file."""


class Metric(Record):
    unit: str
    better: Literal["higher", "lower"] | None = None
    """Only a metric with a direction can be compared, and its values must be above zero."""


class Machine(Record):
    cpu: str
    """With its family and model. Runs are matched by this, and shown by `name`."""
    cpus: Count
    features: list[str]
    os: str

    @property
    def name(self) -> str:
        return cpu_names.known_as(self.cpu)


UNKNOWN_MACHINE = Machine("unknown CPU", 0, [], "unknown")


class Build(Record):
    """An OpenSSL as `openssl version -a` describes it."""

    program: str
    version: str
    details: list[str]


class Library(Record):
    path: str
    sha256: str


class ConfigRecord(Record):
    label: str
    openssl: Build
    shim: Library | None
    env: dict[str, str]
    args: list[str]


class Proof(Record):
    """What an untimed child showed: the libcrypto it loaded, and the shim's report if any."""

    config: str
    libcrypto: Library | None
    report: Json | None

    def __post_init__(self) -> None:
        for name in ("libcrypto", "addsub"):
            if not isinstance((self.report or {}).get(name, {}), dict):
                raise ValueError(f"the report's {name} is no object")


class Header(Record, kw_only=True):
    """All of a run but its samples."""

    study: str
    command: list[str]
    started: str
    seed: int = 0
    commit: str | None
    machine: Machine
    openssl: Build
    environment: dict[str, str] = {}
    settings: Json = {}
    configs: dict[str, ConfigRecord] = {}
    metrics: dict[str, Metric] = {}
    planned_rounds: Count = 0
    rounds: Count = 0
    seconds: Annotated[float, Meta(ge=0)] = 0.0
    finished: bool = False
    partial: bool = False
    """The shim's reach was incomplete, and --allow-partial let the run go on."""
    proofs: list[Proof] = []
    commands: dict[str, list[str]] = {}
    notes: list[str] = []


class Run(Header, kw_only=True):
    samples: dict[Key, dict[int, list[float]]] = {}

    def add_round(self, samples: Iterable[Sample]) -> None:
        for config, case, metric, values in samples:
            series = self.samples.setdefault(Key(config, case, metric), {})
            series.setdefault(self.rounds, []).extend(values)
        self.rounds += 1

    def cases(self, metric: str) -> list[str]:
        return list(dict.fromkeys(key.case for key in self.samples if key.metric == metric))

    def has(self, config: str, case: str, metric: str) -> bool:
        return Key(config, case, metric) in self.samples

    def label(self, config: str) -> str:
        return self.configs[config].label

    def reports(self, config: str) -> list[Json]:
        """The shim's, from that configuration's proofs in their order."""
        return [proof.report or {} for proof in self.proofs if proof.config == config]

    @property
    def main_bits(self) -> int:
        return main_size(self.settings["bits"])

    @property
    def loops_inlined(self) -> bool:
        """Whether link-time optimisation put a library's word loops out of the shim's reach."""
        libraries = (p.report.get("libcrypto", {}) for p in self.proofs if p.report)
        return any(library.get("link_time_optimised") for library in libraries)

    @property
    def reach(self) -> str:
        """How far the shim got into libcrypto. Runs that differ in it must not be compared."""
        reports = [p.report for p in self.proofs if p.report]
        active = [r for r in reports if r.get("addsub", {}).get("mode") != "off"] or reports
        reach = "/".join(sorted({str(r.get("libcrypto", {}).get("reach")) for r in active}))
        loops = any(r.get("addsub", {}).get("word_loops") for r in active)
        return f"{reach}, with word loops" if loops else reach or "none"


def main_size(bits: Sequence[int]) -> int:
    return MAIN_BITS if MAIN_BITS in bits else bits[0]


def now() -> str:
    """As `started` has it."""
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


def modexp_ran(report: Json) -> bool:
    """Whether the exponentiation kernel kept the job, in a child with 32 or more private
    operations of one size. libcrypto brings a declined pair back as two singles."""
    pairs, singles = (report.get("modexp", {}).get(name) or 0 for name in ("calls", "single_calls"))
    return 2 * pairs + singles > (report.get("blinding", {}).get("private_ops") or 0)
