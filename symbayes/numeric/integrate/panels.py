"""Adaptive refinement, shared by integrals and long sums."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any, NamedTuple

from symbayes.numeric.balls import ZERO, Ball, two_to, widened

_MOST_PANELS = 3000
_MOST_COSTLY_PANELS = 150


class Panel(NamedTuple):
    start: Any
    end: Any
    value: Ball
    error: Ball
    """Of the rule; rounding errors are in the value's radius."""


def refined(panels: Iterable[Panel], halves: Callable[[Panel], list[Panel]], goal: int, costly: bool) -> list[Panel]:
    """Halves the worst panel until the error is small, or the effort too great: then the errors remain large."""
    order = count()
    heap = [(-panel.error, next(order), panel) for panel in panels]
    heapq.heapify(heap)
    tolerance = two_to(-goal - 8)
    size = sum((abs(entry[2].value) for entry in heap), ZERO)
    for _ in range((_MOST_COSTLY_PANELS if costly else _MOST_PANELS) // 2):
        if not heap or not heap[0][2].error * len(heap) > size.mid() * tolerance or not size.is_finite():
            break
        worst = heapq.heappop(heap)[2]
        size = size.mid() - abs(worst.value).mid()
        for half in halves(worst):
            heapq.heappush(heap, (-half.error, next(order), half))
            size += abs(half.value)
    return sorted((entry[2] for entry in heap), key=lambda panel: panel.start)


def total_of(panels: list[Panel]) -> Ball:
    return widened(sum((panel.value for panel in panels), ZERO), sum((panel.error for panel in panels), ZERO))
