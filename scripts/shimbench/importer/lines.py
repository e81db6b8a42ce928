"""What one line of `openssl speed` output is, in any version, or LibreSSL's."""

import functools
import re
from enum import Enum, auto
from typing import NamedTuple

from shimbench.importer import text


class Kind(Enum):
    SIZED_ROW = auto()
    CURVE_ROW = auto()
    NAMED_ROW = auto()
    """Or prose that has numbers in it."""
    RECORD = auto()
    CHILD_RECORD = auto()
    HEADER = auto()
    SIZES = auto()
    SIZES_RECORD = auto()
    MORE_CELLS = auto()
    PHASE = auto()
    PHASE_RECORD = auto()
    COUNT = auto()
    COUNT_RECORD = auto()
    FORK = auto()
    PROGRESS = auto()
    VERSION = auto()
    ELAPSED = auto()
    FAILURE = auto()
    ENGINE = auto()
    ERROR = auto()
    COMMAND = auto()
    NOISE = auto()
    HEADING = auto()
    PROSE = auto()

    __hash__ = object.__hash__  # an enumeration's own is slow


ROWS = {Kind.SIZED_ROW, Kind.CURVE_ROW, Kind.NAMED_ROW}


class Line(NamedTuple):
    kind: Kind
    fields: tuple[str, ...]
    """The groups of its pattern."""
    text: str


COLUMN = r"(?:signs?|verify|encrypt|decrypt|encr\.?|decr\.?|keygens?|encaps|decaps|op)(?:/s)?"
GAP = r"[ |;,*\"]"
NAME = rf"(?<![\w/]){COLUMN}(?:{GAP}+|$)"
CELLS = rf"(?:{GAP}+((?:-?\d|-?inf|-?nan).*)|{GAP}*$)"
FIRST_CELL = r"-?(?:\d++(?:,\d{3})*(?:[.,][\d#]++[sk]?|k)|(?:inf|nan)[sk]?)"
COUNT = r"(-?\d{1,15}) (?!bits? )(.*) in (-?\d{1,9}\.\d\d)s"
PROMPT = "$#%>\u276f"
PROGRAM = r"(?:open|libre)ssl[\w.-]{0,40}+"
WRAPPERS = (
    r"(?:\w++=\S*+ )*+"
    r"(?:(?:\S*?\b(?:sudo|time|env|nice|taskset|numactl|docker|shimbench)) (?:\S++ )*?)?"
)
# Of bash, zsh, csh, fish, PowerShell, GNU's and BSD's time, and perf stat.
TIMING = (
    r"^(?:(?:real|user|sys):? \d|[\d.]+u [\d.]+s |\d+inputs\+\d+outputs|Command being timed:"
    r"|Command exited with "
    r"|(?:(?:User|System) time|Percent of CPU|Elapsed \(wall|Average \w+ .*size|Page size"
    r"|Maximum resident|M\w+ \(.*\) page faults|\w*voluntary context|Swaps|File system \w+puts"
    r"|Socket messages|Signals delivered|Exit status)[^=]*: [\d?]"
    r"|(?:Executed in|usr time|sys time) \d|(?:Total)?(?:Days|Hours|Minutes|\w*seconds|Ticks) : "
    r"|\d+ (?:\w+ ){0,2}(?:set size|memory size|data size|stack size|reclaims|faults|swaps"
    r"|operations|sent|received|switches|retired|elapsed|footprint)$"
    r"|[\d.,]++ (?:seconds (?:time elapsed|user|sys)|[\w :-]+ # )|Performance counter stats"
    r"|<not (?:supported|counted)>)"
)
TROUBLE = (
    "error|errors|fatal|failed|failure|warning|invalid|unable|cannot|can't|could not|couldn't"
    "|unknown|unsupported|not found|not supported|not recognized|is not a|is not an|no such|denied"
    "|illegal instruction|segmentation fault|core dumped|aborted|killed|terminated"
    "|floating point exception"
)
# The first that is found wins, and is tried only on a line that has one of its lower-case hints.
# Most are not anchored, because logs put prefixes on their lines.
PATTERNS = [
    (kind, tuple(hints.split("|")), re.compile(pattern, re.IGNORECASE | re.ASCII))
    for kind, hints, pattern in (
        (Kind.SIZED_ROW, " bit", rf"^(.*?)\b([rd]sa) ?(\d{{3,5}}) bits?{CELLS}"),
        (
            Kind.CURVE_ROW,
            " bit",
            rf"^(.*?)\b(\d{{3,5}}) bits? (ffdh|(?:ecdsa|ecdh|eddsa|sm2|ec) ?\([\w-]+\)){CELLS}",
        ),
        (Kind.CHILD_RECORD, "got: +f", r"\bGot: \+F(\d{0,2}):(.*) from (\d{1,6})$"),
        (Kind.RECORD, "+f", r"(Got: )?\+F(\d{0,2}):((?:\d+:[^:]*:)?\S*)"),
        (Kind.SIZES_RECORD, "+h:", r"\+H((?::\d{1,10})+)"),
        (Kind.SIZES, "type", rf"\btype{GAP}+(\d{{1,10}} ?bytes\b.*)"),
        (Kind.SIZES, "bytes", rf"^[^\d]{{0,30}}?((?:\d{{1,10}} ?bytes(?:{GAP}+|$)){{2,}})$"),
        # Four columns, whatever stands between and after them, or two that end the line.
        (Kind.HEADER, "/s", rf"(?={NAME})(?=.*(?:sign|verify|caps)/s)((?>.*?{NAME}){{4}}.*)"),
        (Kind.HEADER, "/s|verify|cr|keygen|caps", rf"((?:{NAME}){{2,8}})$"),
        (
            Kind.MORE_CELLS,
            "",
            rf"^((?:(?:{COLUMN}|bytes|(?:-?\d[\d.]*|-?inf|-?nan)[sk]?)(?: |$))+)$",
        ),
        (
            Kind.COUNT_RECORD,
            "+r",
            r"\+R(\d{0,2}):(-?\d{1,15}):(.+):(-?\d{1,6}\.(?:\d\d|\d{6}))$",
        ),
        (
            Kind.PHASE,
            "doing ",
            r"\bDoing (?:(\d{3,5}) bits? )?(.+?)(?:'s| ops)? for (\d{1,6})s"
            r"(?: on (\d{1,10}) size blocks)?: ?(.*)",
        ),
        (Kind.PHASE_RECORD, "+dtp:", r"\+DTP:(?:(\d{3,5}):)?(.+):(\d{1,6})()$"),
        (Kind.PHASE_RECORD, "+dt:", r"\+DT:()(.+):(\d{1,6}):(\d{1,10})$"),
        (Kind.FORK, "forked", r"\bForked child (\d{1,6})$"),
        (Kind.PROGRESS, "doing |+", r"\bDoing .* (?:for \d+s|\d+ times)|\+(?:DTP?|DNP?|R\d*):"),
        (Kind.COUNT, " in ", rf"^{COUNT}$"),
        (Kind.VERSION, "version: ", r"(?:^|\s)version: (\d\.\d+\.\d\S*)$"),
        (
            Kind.VERSION,
            "ssl ",
            r"^(OpenSSL \d\.\d+\.\d\S*(?=(?: FIPS)? \d+ \w{3} \d{4}| xx XXX xxxx)"
            r"|LibreSSL \d\.\d+\.\d+$)",
        ),
        (Kind.ELAPSED, "elapsed", r"You have chosen to measure elapsed time"),
        (
            Kind.FAILURE,
            "fail|error|don't match",
            r"([\w-]+ (?:sign|verify|encrypt|decrypt) (?:setup |init )?failure"
            r"|\b(?:EC|ECDSA|ECDH|EdDSA|SM2|FFDH) (?:[a-z ]*failure|computations don't match)"
            r"|^Error (?:finalizing|performing|initializing|while) [\w ()-]+|^\S+ error!"
            r"|^(?:Signing|Verify|Encaps|Decaps)(?: 2)? error for [\w-]+)",
        ),
        (
            Kind.ENGINE,
            "engine|prov",
            r"can't use that engine|invalid engine|:engine routines:|unable to load prov",
        ),
        (Kind.NOISE, "", TIMING),
        (Kind.NOISE, "user", r"\d ?s? ?user\b.*\d ?s? ?sys"),
        (
            Kind.COMMAND,
            " speed",  # with a colon at its end, it is a sentence about the command
            rf"(?:^|[{PROMPT}] ?)(?!.*:$)({WRAPPERS}[^ {PROMPT}]*?{PROGRAM} speed\b.*)",
        ),
        (
            Kind.NOISE,
            "",
            r"^(?:(?:built on|options|compiler|CPUINFO|platform|\w+DIR|Seeding source|Got):"
            r"|The 'numbers'|Don't understand|engine \"|-[DWfm]\w|\[sudo\]|Password:|\^C$|\W*$"
            r"|(?:\S[^\s@]*+@\S.*[$#%]|\S*\$)(?: |$))",
        ),
        (
            Kind.ERROR,
            "error|fatal|warn|failed|unable",
            r":error:|^[\[*]*(?:error|fatal|warn(?:ing)?)[]:!]|^(?:error|failed|unable) .*:$",
        ),
        (Kind.NAMED_ROW, ".|,|k|inf|nan", rf"^([^a-z]*+.*?){GAP}({FIRST_CELL}(?:{GAP}.*|\.?$))"),
        (Kind.HEADING, "", r"^(?:#|==|--|\*\*|\[[^]]*]$|.*+(?<=:))"),
        (Kind.ERROR, TROUBLE, rf"^(?!(?:with|without|before|after) ).*\b(?:{TROUBLE})\b"),
        (Kind.HEADING, "[", r"^\["),
    )
]
HINTS = [(hint, n) for n, (_, hints, _) in enumerate(PATTERNS) for hint in hints]
ENDING = re.compile(rf"^{COUNT}", re.ASCII)
"""What follows the colon of a "Doing" line."""


@functools.lru_cache(maxsize=4096)
def classify(raw: str, *, prose: bool = False) -> Line:
    """With `prose`, for a line that has turned out to be no row."""
    line = text.clean(raw)
    lower = line.lower()
    for number in dict.fromkeys([number for hint, number in HINTS if hint in lower]):
        kind, _, pattern = PATTERNS[number]
        if (match := pattern.search(line)) and not (prose and kind in ROWS):
            return Line(kind, match.groups(""), line)
    return Line(Kind.PROSE, (), line)


def is_unfinished(line: Line) -> bool:
    """Whether it is the start of a count or of a child's record."""
    if line.kind is Kind.PHASE:
        return line.fields[-1][:1].isdigit() and not ENDING.match(line.fields[-1])
    return line.text.endswith("Got:") or (line.kind is Kind.RECORD and bool(line.fields[0]))


def joined(start: Line, rest: Line) -> Line | None:
    """The two as one, if mail has wrapped them."""
    whole = classify(f"{start.text} {rest.text}"[: text.MAX_LINE])
    if start.kind is Kind.PHASE:
        fits = "Doing" not in rest.text and whole.kind is Kind.PHASE
        fits = fits and bool(ENDING.fullmatch(whole.fields[-1]))
    elif start.kind is Kind.RECORD:
        fits = whole.kind is Kind.CHILD_RECORD and "Got:" not in rest.text
    else:
        fits = rest.text.startswith("+F")
    return whole if fits else None
