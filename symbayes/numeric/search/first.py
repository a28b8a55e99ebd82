"""The least whole number that meets a condition, which may hold and fail by turns."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

LARGEST = 10**15
_NEIGHBOURS = 12  # below a crossing, these must move steadily towards it

Test = Callable[[int], bool]
Margin = Callable[[int], Any]


class Ragged(Exception):
    """The margin does not approach a crossing steadily, so an earlier one may have been passed over."""


def first_among(numbers: Iterable[int], met: Test) -> int | None:
    return next(filter(met, numbers), None)


def first_integer(test: Test, lower: int, upper: int) -> int:
    """The least integer from `lower` to `upper` that passes a test, which `upper` passes."""
    while lower < upper:
        middle = (lower + upper) // 2
        lower, upper = (lower, middle) if test(middle) else (middle + 1, upper)
    return upper


def first_along(margin: Margin, met: Test, start: int, end: int, ratio: float) -> int | None:
    """Follows a smooth margin, which is higher where the condition is nearer to holding, and climbs each of its peaks.

    The condition fails at `start`. None if it is met nowhere on the way.
    """
    before = here = start
    while here < end:
        after = min(here + max(1, int(abs(here) * (ratio - 1))), end)
        if (
            before < here
            and margin(before) < margin(here) >= margin(after)
            and met(top := _peak(margin, before, after))
        ):
            return _crossing(margin, met, before, top)
        if met(after):
            return _crossing(margin, met, here, after)
        before, here = here, after
    return None


def _peak(margin: Margin, lower: int, upper: int) -> int:
    while upper - lower > 2:
        third = (upper - lower) // 3
        lower, upper = (
            (lower + third, upper) if margin(lower + third) < margin(upper - third) else (lower, upper - third)
        )
    return max(range(lower, upper + 1), key=margin)


def _crossing(margin: Margin, met: Test, below: int, above: int) -> int:
    found = first_integer(met, below + 1, above)
    approach = map(margin, range(found - _NEIGHBOURS, found + 1))
    if not all(a < b for a, b in pairwise(approach)):
        raise Ragged
    return found
