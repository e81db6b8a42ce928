"""What README.md and docs/findings.md show of the reference runs. No numbers are kept here."""

from shimbench.data.config_names import DEFAULTS, FAST, OFF, ON, ON_INVERSE, STOCK
from shimbench.measure.peers import BORINGSSL, CRYPTO_MB, IPP
from shimbench.studies.first_use import UNBLINDED
from tools.publish.across import Measure, Question

SPEED = "Speed against stock"
SIZES = (1024, 2048, 4096)
SHIM_FAST = "SHIM_FAST=on"


def fast(study: str, case: str) -> Measure:
    return Measure(study, FAST, case)


def reused(subject: str, bits: int = 2048) -> Measure:
    return Measure("paired", subject, f"rsa{bits} sign", None, "extra_time")


def first_use(blinded: str, case: str = "rsa2048 in-process") -> Measure:
    return Measure("first-use", UNBLINDED[blinded], case, blinded)


def effect(switch: str, bits: int = 2048) -> Measure:
    return Measure("speed", f"{switch}-effect", f"rsa{bits} sign", None)


def shared(threads: int, metric: str) -> Measure:
    return Measure("threads", OFF, f"rsa2048 {threads} threads", ON, metric)


def constant(subject: str, operation: str) -> Measure:
    return Measure("constant-time", subject, f"constant {operation}", subject)


SIGN, VERIFY = fast("speed", "rsa2048 sign"), fast("speed", "rsa2048 verify")
KEYGEN, HANDSHAKE = fast("keygen", "RSA-2048"), fast("tls", "rsa2048 handshake")
DH = fast("modexp", "ffdh 2048")
BN_ADD = Measure("addsub", DEFAULTS, "BN_add mean")
INVERSE = Measure("inverse", ON_INVERSE, "inverse full 2048")
PEERS = {"Intel IPP": IPP, "BoringSSL": BORINGSSL}

HEADLINE = Question(
    f"RSA-2048 signing speed with {SHIM_FAST}, against stock OpenSSL",
    SIGN,
    f"Speed with {SHIM_FAST} against stock",
    {
        "": {
            "RSA-2048 sign": SIGN,
            "RSA-4096 sign": fast("speed", "rsa4096 sign"),
            "RSA-2048 verify": VERIFY,
            "RSA-2048 key generation": KEYGEN,
            "DH-2048": DH,
            "nginx handshake, RSA-2048": HANDSHAKE,
        }
    },
)
HEADLINE_MACHINES = {"zen5": "AMD with IFMA", "ice-lake": "Intel with IFMA", "zen3": "AVX2 only"}
HEADLINE_ROWS = {
    f"Signing speed, {SHIM_FAST}": SIGN,
    f"Verifying speed, {SHIM_FAST}": VERIFY,
    f"Key generation's speed, {SHIM_FAST}": KEYGEN,
    "Blinding's extra time in stock signing": reused("own-inverse"),
    "BN_add's speed, by default": BN_ADD,
}

QUESTIONS = {
    "switches": Question(
        "RSA-2048 signing speed, blinding off against on",
        effect("blinding"),
        "Change in signing speed, each switch averaged over the other",
        {
            title: {f"RSA-{bits}": effect(switch, bits) for bits in (1024, 2048, 4096)}
            for title, switch in (("Blinding off", "blinding"), ("Vector add/sub", "addsub"))
        },
    ),
    "reused": Question(
        "Blinding's extra time on a reused RSA-2048 key, in stock's code",
        reused("own-inverse"),
        "Blinding's extra time in signing",
        {
            title: {f"RSA-{bits}": reused(subject, bits) for bits in SIZES}
            for title, subject in (
                ("Stock's code", "own-inverse"),
                ("SHIM_INVERSE=on", "shim-inverse"),
                (SHIM_FAST, FAST),
            )
        },
    ),
    "first-use": Question(
        "Time of an RSA-2048 key's first signature, blinded against unblinded",
        first_use(ON),
        "Time, blinded against unblinded",
        {
            title: {
                f"RSA-{bits}, {scope}": first_use(blinded, f"rsa{bits} {case}")
                for case, scope in (("in-process", "signature alone"), ("process", "whole process"))
                for bits in (2048, 4096)
            }
            for title, blinded in (
                ("Stock's code", ON),
                ("SHIM_INVERSE=on", ON_INVERSE),
                (SHIM_FAST, FAST),
            )
        },
    ),
    "threads": Question(
        "Throughput of two threads on one RSA-2048 key, blinding off against on",
        shared(2, "rate"),
        "Gain from switching blinding off",
        {
            title: {"1 thread": shared(1, metric), "2 threads": shared(2, metric)}
            for title, metric in (("Throughput", "rate"), ("p99 latency (right is shorter)", "p99"))
        },
    ),
    "addsub": Question(
        "BN_add's speed against stock, geometric mean of 256 to 65,536 bits",
        BN_ADD,
        SPEED,
        {
            title: {
                **{
                    f"{bits:,} bits": Measure("addsub", subject, f"BN_add {bits}", metric="time")
                    for bits in (256, 2048, 65536)
                },
                "Mean of all sizes": Measure("addsub", subject, "BN_add mean"),
            }
            for title, subject in (("The shim's defaults", DEFAULTS), ("GMP", "gmp"))
        },
    ),
    "inverse": Question(
        "BN_mod_inverse's speed at 2,048 bits with SHIM_INVERSE=on, against stock",
        INVERSE,
        SPEED,
        {
            title: {
                f"{bits:,} bits": Measure("inverse", ON_INVERSE, f"{name} full {bits}")
                for bits in (256, 1024, 2048, 4096)
            }
            for title, name in (("BN_mod_inverse", "inverse"), ("BN_gcd", "gcd"))
        },
    ),
    "peers": Question(
        f"RSA-2048 signing speed in one process with {SHIM_FAST}, against stock",
        fast("modexp", "sign 2048"),
        SPEED,
        {
            f"RSA-{bits} sign": {
                SHIM_FAST: fast("modexp", f"sign {bits}"),
                **{row: Measure("modexp", peer, f"sign {bits}") for row, peer in PEERS.items()},
                "Intel crypto_mb, eight at once": Measure("modexp", CRYPTO_MB, f"sign {bits}"),
            }
            for bits in (2048, 3072, 4096)
        },
    ),
    "keygen": Question(
        f"RSA-2048 key generation's speed with {SHIM_FAST}, against stock 3.6",
        KEYGEN,
        SPEED,
        {
            case: {
                SHIM_FAST: fast("keygen", case),
                "SHIM_INVERSE=on": Measure("keygen", ON_INVERSE, case),
                **{row: Measure("keygen", peer, case) for row, peer in PEERS.items()},
            }
            for case in ("RSA-2048", "RSA-3072")
        },
        every_version=True,
    ),
    "server": Question(
        f"nginx's RSA-2048 handshakes for each CPU-second with {SHIM_FAST}, against stock",
        HANDSHAKE,
        "Handshakes for each CPU-second, against stock",
        {
            f"RSA-{bits} certificate": {
                SHIM_FAST: fast("tls", f"rsa{bits} handshake"),
                "The shim's defaults": Measure("tls", DEFAULTS, f"rsa{bits} handshake"),
                "Blinding off": Measure("tls", OFF, f"rsa{bits} handshake"),
            }
            for bits in (2048, 4096)
        },
    ),
    "constant-time": Question(
        "Time of unblinded constant-time RSA-2048, against blinded variable-time RSA",
        constant(STOCK, "unblinded RSA"),
        "Time, constant against variable",
        {
            "OpenSSL": {
                **{
                    name.capitalize(): constant(STOCK, name)
                    for name in ("modular add", "modular multiply", "inverse", "exponentiation")
                },
                "RSA, and no blinding": constant(STOCK, "unblinded RSA"),
            },
            "GMP": {
                name.capitalize(): constant("gmp", name)
                for name in ("modular add", "modular multiply", "inverse", "exponentiation")
            },
        },
    ),
}
