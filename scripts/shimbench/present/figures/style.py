"""Themes, and one look for each configuration in every figure."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from shimbench.data import config_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart. Markers differ too.
BLUE, SKY, GREEN, ORANGE = "#0072b2", "#56b4e9", "#009e73", "#e69f00"
VERMILION, PURPLE, GREY = "#d55e00", "#cc79a7", "#8a8f98"

LOOKS = {
    config_names.STOCK: (GREY, "s"),
    config_names.STOCK_AGAIN: (GREY, "o"),
    config_names.DEFAULTS: (GREEN, "D"),
    config_names.ON: (SKY, "o"),
    config_names.ON_SIMD: (BLUE, "s"),
    config_names.OFF: (ORANGE, "o"),
    config_names.OFF_SIMD: (VERMILION, "s"),
    config_names.ON_INVERSE: ("#8f6bd0", "^"),
    config_names.FAST_OFF: (PURPLE, "p"),
    config_names.FAST: ("#a6761d", "p"),
    "blinding-effect": (ORANGE, "D"),
    "addsub-effect": (BLUE, "D"),
    "interaction": (PURPLE, "D"),
    "ifma": (PURPLE, "h"),
    "avx512": (BLUE, "s"),
    "avx2": (SKY, "^"),
    "sse42": ("#8f6bd0", "v"),
    "scalar": ("#a6761d", "P"),
    "gmp": (PURPLE, "X"),
    "ipp": (SKY, "v"),
    "ipp-64": (SKY, "<"),
    "ipp-no-ifma": (SKY, "^"),
    "crypto-mb": (PURPLE, "D"),
    "fast-no-ifma": ("#a6761d", "^"),
    "boringssl": (VERMILION, "P"),
    "stock-no-ifma": (GREY, "^"),
    "modexp-auto": (GREEN, "h"),
    "modexp-auto-no-ifma": (GREEN, "^"),
    "modexp-avx512": (BLUE, "h"),
    "operand-full": (BLUE, "o"),
    "operand-flagged": (SKY, "s"),
    "operand-limb": (GREEN, "D"),
    "operand-65537": (ORANGE, "^"),
    "operand-65537-even": (VERMILION, "v"),
    "operand-3-even": (PURPLE, "X"),
    "floor": (GREY, "_"),
    "leaky": (VERMILION, "X"),
    "null": (GREY, "o"),
    "clock": (GREY, "D"),
    "pass": (BLUE, "o"),
    "inconclusive": (ORANGE, "D"),
    "fail": (VERMILION, "X"),
}
RUN_COLOURS = (BLUE, ORANGE, GREEN, PURPLE, VERMILION, SKY)
SPARE_COLOURS = ("#8f6bd0", "#a6761d", "#44aa99", "#999933", "#bb5566")


class Look(NamedTuple):
    colour: str
    marker: str
    hatch: str = ""


def look(name: str | Look) -> Look:
    """A name without a row in LOOKS still always gets the same one."""
    if isinstance(name, Look):
        return name
    number = zlib.crc32(name.encode(errors="replace"))
    return Look(*LOOKS.get(name, (SPARE_COLOURS[number % 5], "^v<>ph"[number % 6])))


def run_look(group: int, member: int) -> Look:
    """Where colour tells runs apart. Those of one CPU, or of one version, differ in hatching."""
    turn, colour = divmod(group, len(RUN_COLOURS))
    hatch = ("", "////", "xxxx", "....")[(member + turn) % 4]
    return Look(RUN_COLOURS[colour], "osD^"[group % 4], hatch)


def marks_key(form: str, intervals: bool, noise: bool) -> str:
    """Names the intervals and the noise floor, each only if it is drawn."""
    first = f"{form}: 95% confidence intervals." if intervals else "Too few rounds for intervals."
    return first + " Grey band: noise floor (stock against stock)." * noise


class Chart(Protocol):
    """The body of a figure. `report.draw` adds the title, the key and the footer."""

    @property
    def title(self) -> str:
        """States the finding, in two lines at most."""

    @property
    def key(self) -> str:
        """How to read the marks."""

    @property
    def height(self) -> float:
        """In inches."""

    def draw(self, figure: Figure, theme: Theme) -> None: ...


@dataclass(frozen=True)
class Theme:
    background: str
    text: str
    muted: str
    grid: str
    band: str

    def settings(self) -> dict[Any, Any]:
        """For matplotlib, on top of its defaults."""
        return {
            "font.family": "DejaVu Sans",  # ships with matplotlib, so it is the same everywhere
            "font.size": 10,
            "text.parse_math": False,
            "text.color": self.text,
            "figure.facecolor": self.background,
            "axes.facecolor": self.background,
            "axes.edgecolor": self.muted,
            "axes.labelcolor": self.muted,
            "axes.titlesize": 10.5,
            "axes.titleweight": "bold",
            "axes.titlelocation": "left",
            "axes.axisbelow": True,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.spines.left": False,
            "grid.color": self.grid,
            "grid.linewidth": 0.6,
            "xtick.color": self.muted,
            "ytick.color": self.text,
            "ytick.left": False,
            "legend.frameon": False,
            "svg.hashsalt": "shimbench",
        }


THEMES = {
    "light": Theme("#ffffff", text="#1f2328", muted="#59636e", grid="#e6e8eb", band="#e9ecef"),
    "dark": Theme("#0d1117", text="#e6edf3", muted="#9aa4af", grid="#262c36", band="#232a34"),
}
