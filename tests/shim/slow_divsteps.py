"""Finds inputs that keep divsteps busy for almost as long as the proven bound allows.

Random inputs finish in about 2.03 steps per bit, far inside the bound of 2.304, so they would pass
with too few steps. The search runs divsteps backwards from the end and keeps, for each delta, the
states that have grown least.
"""

from collections import defaultdict

BEAM = 12
MAX_TWICE_DELTA = 7


def proven_bound(bits):
    return -(-(9437 * bits + 1) // 4096)


def steps_needed(f, g):
    twice_delta, steps = 1, 0
    while g:
        if twice_delta > 0 and g & 1:
            twice_delta, f, g = -twice_delta, g, -f
        twice_delta, g = twice_delta + 2, (g + (g & 1) * f) // 2
        steps += 1
    return steps


def _predecessors(twice_delta, f, g):
    before = twice_delta - 2
    if g:
        yield before, f, 2 * g
    if before < 0:
        yield before, f, 2 * g - f
        yield -before, f - 2 * g, f


def _size(twice_delta, f, g):
    """A positive delta means that f has been spared halvings, so g weighs more."""
    return (f * f << MAX_TWICE_DELTA) + (g * g << MAX_TWICE_DELTA + twice_delta)


def slow_pairs(max_limbs):
    """Maps each length in limbs to the slowest coprime (f, g) found, with f odd and 0 < g < f."""
    found = {}
    states = [(twice_delta, 1, 0) for twice_delta in (-3, -1, 1)]
    for _ in range(proven_bound(64 * max_limbs)):
        by_delta = defaultdict(set)
        for state in states:
            for twice_delta, f, g in _predecessors(*state):
                if abs(twice_delta) <= MAX_TWICE_DELTA:
                    by_delta[twice_delta].add((twice_delta, abs(f), g if f > 0 else -g))
        for _, f, g in sorted(by_delta[1]):
            if 0 < g < f < 1 << 64 * max_limbs:
                found[-(-f.bit_length() // 64)] = f, g
        states = [
            state
            for group in by_delta.values()
            for state in sorted(group, key=lambda state: _size(*state))[:BEAM]
        ]
    return found
