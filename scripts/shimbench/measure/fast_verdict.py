"""Says what SHIM_FAST will do, from the counts of one RSA-2048 signature under it."""

from shimbench.data.model import Json, modexp_ran
from shimbench.system.diagnosis import BAN

LIFT_BAN = (
    "That is a ban on changing code, such as systemd's MemoryDenyWriteExecute= or SELinux's "
    "execmod. The shim obeys it, so only whoever set it can lift it."
)


def of(report: Json | str) -> str:
    """`report` may be the reason why there is none."""
    if isinstance(report, str):
        return f"SHIM_FAST=on was not seen to work here: {report}"
    library, modexp = report["libcrypto"], report["modexp"]
    operations = report["blinding"]["private_ops"]
    if library["reach"] == "none":
        return (
            f"SHIM_FAST=on will do nothing in this libcrypto, because {library['limit']}. "
            "Name a stock OpenSSL 3 or 4 with --openssl."
        )
    if report["fips_provider"] and not operations and not modexp["calls"]:
        return (
            "SHIM_FAST=on will do nothing for RSA here: the FIPS provider made the trial "
            "signature. It has its own arithmetic, which the shim leaves untouched."
        )
    if modexp_ran(report):
        return (
            f"SHIM_FAST=on will take over RSA here: the kernel {modexp['kernel']} did the "
            "exponentiations of a trial RSA-2048 signature. What that gains is not measured "
            "here: `shimbench compare` times your own program."
        )
    if modexp["kernel"] == "off":
        cause = modexp["why_not"]
    elif operations == 0:
        cause = "an engine or another provider made the trial signature"
    else:
        cause = f"the kernel {modexp['kernel']} did not take those of a trial RSA-2048 signature"
    sentences = [f"SHIM_FAST=on will leave RSA's exponentiations to libcrypto, because {cause}."]
    if BAN in cause:
        sentences.append(LIFT_BAN)
    if report["inverse"]["calls"]:
        sentences.append(
            f"The kernel {report['inverse']['kernel']} will serve the inverse, which a key needs "
            "at its first use and not for each signature."
        )
    return " ".join(sentences)
