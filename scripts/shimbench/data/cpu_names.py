"""A CPU's name as people know it, from the one that a run stores."""

import re

STORED = re.compile(r"(.*) \(family (\d+), model (\d+)\)")
SMALL_PRINT = re.compile(
    r"\((?:R|TM)\)| (?:[\w]+-Core )?(?:Processor|CPU)\b| @.*| w(?:ith|/) .*", re.I
)

# By family, and then by model, as the Linux kernel tells them apart.
GENERATIONS = {
    6: {
        "Haswell": (60, 63, 69, 70),
        "Broadwell": (61, 71, 79, 86),
        "Skylake": (78, 94),
        "Skylake or Cascade Lake": (85,),
        "Kaby or Coffee Lake": (142, 158),
        "Comet Lake": (165, 166),
        "Ice Lake": (106, 108, 125, 126),
        "Tiger Lake": (140, 141),
        "Rocket Lake": (167,),
        "Alder Lake": (151, 154),
        "Raptor Lake": (183, 186, 191),
        "Meteor Lake": (170, 172),
        "Arrow Lake": (181, 197, 198),
        "Lunar Lake": (189,),
        "Sapphire Rapids": (143,),
        "Emerald Rapids": (207,),
        "Granite Rapids": (173, 174),
        "Sierra Forest": (175,),
    },
    23: {
        "Zen 1": (*range(0x30), *range(0x50, 0x60)),
        "Zen 2": (*range(0x30, 0x50), *range(0x60, 0x80), 0x90, 0x91, *range(0xA0, 0xB0)),
    },
    25: {
        "Zen 3": (*range(0x10), *range(0x20, 0x60)),
        "Zen 4": (*range(0x10, 0x20), *range(0x60, 0xB0)),
    },
    26: {"Zen 5": (*range(0x30), *range(0x40, 0x50), *range(0x60, 0x80))},
}


def known_as(stored: str) -> str:
    """Such as "AMD EPYC (Zen 3)". One of an unknown generation keeps its numbers."""
    if (match := STORED.fullmatch(stored)) and re.search("AMD|Intel", match[1], re.I):
        for name, models in GENERATIONS.get(int(match[2]), {}).items():
            if int(match[3]) in models:
                brand = SMALL_PRINT.sub("", re.sub(r" \(\w[\w -]{2,}\)$", "", match[1]))
                return f"{brand} ({name})"
    return stored
