"""Contours of a joint density, each round a region of stated probability."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise, product
from math import exp

from symbayes.errors import CannotDerive
from symbayes.render.figures.curves import Point, Window, spaced

_CELLS = 56
_FLOOR = 12.0  # how far below a contour the log density is followed

Corner = tuple[int, int]
Edge = tuple[Corner, Corner]


def contours(
    log_density: Callable[[float, float], float], x: Window, y: Window, levels: Sequence[float]
) -> list[list[tuple[Point, ...]]]:
    """For each level, the lines round the densest region of that probability. The density must be normalised."""
    xs, ys = ([(a + b) / 2 for a, b in pairwise(spaced(*window, _CELLS))] for window in (x, y))
    heights = {(i, j): log_density(xs[i], ys[j]) for i, j in product(range(_CELLS), repeat=2)}
    ordered = sorted(heights.values(), reverse=True)
    cell = (x[1] - x[0]) * (y[1] - y[0]) / _CELLS**2
    masses = list(accumulate(exp(height) * cell for height in ordered))
    if not max(levels) < masses[-1] < 1.03:
        raise CannotDerive("this density is too spread out, or too narrow a ridge, for its contours to be drawn")
    cuts = (next(height for height, mass in zip(ordered, masses, strict=True) if mass >= level) for level in levels)
    return [
        [tuple(_crossing(it, heights, cut, xs, ys) for it in line) for line in _lines(heights, cut)] for cut in cuts
    ]


def _lines(heights: dict[Corner, float], cut: float) -> Iterator[list[Edge]]:
    """Marching squares: the edges of the grid that a contour crosses, in order."""
    following: dict[Edge, Edge] = {}
    for i, j in product(range(_CELLS - 1), repeat=2):
        round_cell = pairwise([(i, j), (i + 1, j), (i + 1, j + 1), (i, j + 1), (i, j)])
        crossed = [(a, b) for a, b in round_cell if (heights[a] >= cut) != (heights[b] >= cut)]
        for (a, b), (c, d) in zip(crossed, crossed[1:] + crossed[:1], strict=True):
            if heights[a] >= cut:
                following[a, b] = (d, c)
    reached = set(following.values())
    for start in sorted(following, key=reached.__contains__):
        line = [start]
        while line[-1] in following:
            line.append(following.pop(line[-1]))
        if len(line) > 1:
            yield line


def _crossing(edge: Edge, heights: dict[Corner, float], cut: float, xs: list[float], ys: list[float]) -> Point:
    (i, j), (k, m) = edge
    share = (heights[i, j] - cut) / (heights[i, j] - max(heights[k, m], cut - _FLOOR))
    return xs[i] + share * (xs[k] - xs[i]), ys[j] + share * (ys[m] - ys[j])
