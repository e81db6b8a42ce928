"""`make prove`: runs every claim. docs/security.md says what they cover."""

import argparse
import gc
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import shim_support
from claims import addsub, modexp
from interpreter.ir import UnprovedError

SHIM = Path(__file__).resolve().parents[2] / "shim"


def names(family):
    return [kernel["name"] for kernel in shim_support.listed(family)]


def attempt(claim, shim=SHIM):
    """Why it is not proved, or None; and the claims on which it rests."""
    gc.disable()  # Collecting would take longer than proving.
    try:
        return None, claim.prove(shim)
    except UnprovedError as error:
        return str(error), ()
    except Exception:  # The proof has lost its way in the code. The other claims still count.
        return traceback.format_exc(limit=-3), ()
    finally:
        gc.collect(0)
        gc.enable()


def verdicts(claims, map_=map):
    """Of these claims, and of all on which they rest."""
    seen = set()
    while claims := [claim for claim in dict.fromkeys(claims) if claim not in seen]:
        seen.update(claims)
        results, claims = zip(claims, map_(attempt, claims), strict=True), []
        for claim, (why_not, rests_on) in results:
            claims += sorted(rests_on, key=str)
            yield claim, why_not


def main():
    parts = ["addsub", *names("modexp")]
    parser = argparse.ArgumentParser(prog="make prove ARGS=", description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=parts, default=parts, help="the default is all"
    )
    claims, proved, failed = [], 0, 0
    for part in parser.parse_args().only:
        claims += (
            addsub.claims(SHIM, names(part)) if part == "addsub" else modexp.claims(SHIM, part)
        )
    with ProcessPoolExecutor() as pool:
        for claim, why_not in verdicts(claims, pool.map):
            print(f"NOT PROVED {claim}: {why_not}" if why_not else f"proved {claim}", flush=True)
            proved, failed = proved + (not why_not), failed + bool(why_not)
    print(f"{proved} of {proved + failed} claims proved")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
