"""--same-output: what the two sides print, in untimed runs. Only the finding is kept."""

from collections.abc import Callable, Sequence

from shimbench.errors import InputError, MeasurementError
from shimbench.measure.own_output import NOTHING

RUNS = 2
FURTHER_RUNS = 8
"""Of the baseline, before a difference is laid to the candidate."""


def require(
    printed: Callable[[str], bytes], baseline: str, candidates: Sequence[str], server: bool
) -> str:
    """Gives a note for the verdict. `printed` runs the configuration of that name once.

    The baseline runs before and after, so that a clock in the output shows as its own variation.
    """
    what = "the standard output of the load" if server else "standard output"
    expected = printed(baseline)
    runs = (name for name in candidates for _ in range(RUNS))
    differing = next((name for name in runs if printed(name) != expected), None)
    if any(printed(baseline) != expected for _ in range(FURTHER_RUNS if differing else 1)):
        raise InputError(
            f"--same-output: with the baseline, {what} varies from run to run: "
            "leave out what varies, such as times and random numbers, or drop the flag"
        )
    if differing:
        raise MeasurementError(
            f"the candidate prints something else than the baseline: {what} differs "
            f"between {differing} and {baseline}."
        )
    same = "empty" if expected == NOTHING else "the same"
    return f"In untimed runs, {what} was {same} on both sides."
