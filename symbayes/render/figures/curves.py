"""Chooses the ranges of a plot, and samples its curves."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from math import ceil, floor, inf, isfinite, isnan, nan
from typing import Any

from symbayes.errors import DoesNotExist
from symbayes.outcome import Figure, Prose, Series

Window = tuple[float, float]
Point = tuple[float, float]
Region = Callable[[float], bool]

_GRID = 48
_MOST_STEMS = 64
_MOST_WIDENING = 5  # how much wider than the posterior a window may grow to show a prior whole
_NEGLIGIBLE = 0.004
_NAMED_IN_PLACE = range(6, 15)  # so many marks are too many for a legend, and few enough for a row each


class Curve:
    """A function of one variable, with what is shaded under it and marked on it.

    `role` is `focus` (its window is always shown), `background` (a prior) or `scaled` (its height means nothing). A
    `function` is a focus whose axis need not start at 0. `height` may give numbers beyond the range of floats.
    """

    def __init__(self, label: Prose, height: Callable[[Any], Any] | None, window: Window | None, role: str) -> None:
        self.label, self.window, self.role = label, window, role
        self.support: Window = (-inf, inf)
        self.is_discrete = False
        self.atoms: list[Point] = []
        self.shades: list[tuple[Prose, Region]] = []
        self.marks: list[tuple[Prose, float]] = []
        self.landmarks: list[float] = []  # places that the window must reach, and that must be sampled
        self.scale: Any = 1
        self._height = height
        self._heights: dict[float, Any] = {}

    def raw(self, x: float) -> Any:
        if x not in self._heights:
            try:
                is_inside = self.support[0] <= x <= self.support[1]
                self._heights[x] = self._height(x) if self._height and is_inside else nan
            except DoesNotExist:
                self._heights[x] = nan
        return self._heights[x]

    def __call__(self, x: float) -> float:
        return float(self.raw(x) * self.scale)

    def places(self, window: Window) -> list[float]:
        """An even grid over the window, and another over the curve's own part of it."""
        if self._height is None:
            return []
        low, high = max(window[0], self.support[0]), min(window[1], self.support[1])
        if self.is_discrete and high - low <= _MOST_STEMS:
            return list(range(ceil(low), floor(high) + 1))
        grid = [*spaced(low, high), *(spaced(*self.window) if self.window else ()), *self.landmarks]
        return sorted({round(x) if self.is_discrete else x for x in grid if low <= x <= high})


def spaced(low: float, high: float, steps: int = _GRID) -> list[float]:
    return [*(low + (high - low) * step / steps for step in range(steps)), high]


def bulk(curve: Curve, start: Window) -> Window:
    """Where a likelihood is not negligible, looking outwards from `start`."""
    low, high = start
    for _ in range(5):
        heights = [(x, curve.raw(x)) for x in curve.places((low, high)) if curve.raw(x) < inf]
        least = max((height for _, height in heights), default=0) * _NEGLIGIBLE
        kept = [index for index, (_, height) in enumerate(heights) if height > least]
        if not kept:
            return start
        left, right = kept[0] == 0 and low > curve.support[0], kept[-1] == len(heights) - 1 and high < curve.support[1]
        if not (left or right):
            break
        low, high = low - left * (high - low) * 0.6, high + right * (high - low) * 0.6
    return heights[max(kept[0] - 1, 0)][0], heights[min(kept[-1] + 1, len(heights) - 1)][0]


def plot(curves: Sequence[Curve], x_label: Prose, y_label: Prose, window: Window | None = None) -> Figure:
    window = window or _window(curves)
    tops = [_extremes(curve, window)[1] for curve in curves if curve.role != "scaled"]
    for curve in curves:
        if curve.role == "scaled" and (top := _extremes(curve, window)[1]) > 0:
            curve.scale = (0.75 * max(tops) if tops else 1) / top
    limits = [float(value * curve.scale) for curve in curves for value in _extremes(curve, window)]
    bottom, top = min(limits), max(limits)
    if any(curve.role != "function" for curve in curves) or 0 <= bottom < top / 2:
        bottom = min(bottom, 0)
    margin = (top - bottom) * 0.06
    y_range = (bottom and bottom - margin, top + margin)
    by_role = sorted(curves, key=lambda curve: (curve.role == "scaled", curve.role == "background"))
    series = tuple(series for curve in by_role for series in _series(curve, window, y_range))
    if any(each.kind == "stems" for each in series):
        room = max((window[1] - window[0]) * 0.04, 0.5 * any(curve.is_discrete for curve in curves))
        window = (window[0] - room, window[1] + room)
    return Figure(x_label, y_label, window, y_range, series)


def _window(curves: Sequence[Curve]) -> Window:
    """A vague prior must not squeeze the posterior into a spike."""
    known = [curve for curve in curves if curve.window]
    focus = [curve for curve in known if curve.role in ("focus", "function")] or known
    ends = [end for curve in focus for end in curve.window or ()]
    ends += [x for curve in curves for x in curve.landmarks if isfinite(x)]
    low, high = min(ends), max(ends)
    width = high - low
    for start, end in (curve.window for curve in known if curve.window):
        reach = inf if max(high, end) - min(low, start) <= _MOST_WIDENING * width or not width else 0.3 * width
        low, high = min(low, max(start, min(ends) - reach)), max(high, min(end, max(ends) + reach))
    return low, high


def _extremes(curve: Curve, window: Window) -> tuple[Any, Any]:
    """The least and greatest heights, but for the steep part beside a pole."""
    places = curve.places(window)
    is_function = curve.role in ("function", "scaled")
    poles = [x for x in places if abs(curve.raw(x)) == inf or (is_function and isnan(curve.raw(x)))]
    clear = [x for x in places if all(abs(x - pole) > (window[1] - window[0]) / 70 for pole in poles)]
    heights = [curve.raw(x) for x in clear if not isnan(curve.raw(x))]
    heights += [mass for x, mass in curve.atoms if window[0] <= x <= window[1]]
    return min(heights, default=0), max(heights, default=0)


def _series(curve: Curve, window: Window, y_range: Window) -> Iterator[Series]:
    places = curve.places(window)
    has_stems = curve.is_discrete and all(right - left == 1 for left, right in pairwise(places))
    has_stems = has_stems and len(places) <= _MOST_STEMS + 1
    points = [(x, curve(x)) for x in places] if curve.is_discrete else _refined(curve, places, y_range)
    stems = dict(points) if has_stems else {}
    for x, mass in curve.atoms:
        stems[x] = stems.get(x, 0) + mass
    if points and not has_stems:
        yield Series("curve", curve.label, tuple(points))
    if stems:
        yield Series("stems", curve.label, tuple(sorted(stems.items())))
    for label, region in curve.shades:
        if not has_stems:
            yield from (Series("area", label, piece) for piece in _pieces(curve, points, region))
        half = min((b - a for a, b in pairwise(sorted(stems))), default=(window[1] - window[0]) / 20 or 1) * 0.35
        yield from (Series("area", label, ((x - half, y), (x + half, y))) for x, y in stems.items() if region(x))
    yield from _marks(curve, stems, window, y_range)


def _marks(curve: Curve, stems: dict[float, float], window: Window, y_range: Window) -> Iterator[Series]:
    """Each mark is on the curve, or slid down its own guide line to where it hides no other."""
    width, tall = window[1] - window[0], y_range[1] - y_range[0]
    labelled = sorted((mark for mark in curve.marks if mark[0]), key=lambda mark: mark[1])
    if len(labelled) in _NAMED_IN_PLACE and labelled[-1][1] < window[0] + 0.7 * width:
        yield from _ladder(labelled, y_range)
        return
    taken: list[Point] = []
    for label, x in curve.marks:
        height = stems.get(x, 0) if stems and curve.is_discrete else curve(round(x) if curve.is_discrete else x)
        y = top = 0 if isnan(height) else min(height, y_range[1])
        step = tall * (0.065 if top < y_range[0] + tall / 3 else -0.065)
        while label and any(abs(x - a) < width / 45 and abs(y - b) < tall * 0.06 for a, b in taken):
            y += step
        taken.append((x, y if y_range[0] <= y <= y_range[1] else top))
        if label:
            yield Series("guide", (), ((x, y_range[0]), (x, max(top, taken[-1][1]))))
        yield Series("marker", label, (taken[-1],))


def _ladder(marks: list[tuple[Prose, float]], y_range: Window) -> Iterator[Series]:
    """Each mark is lower than the one to its left, so no guide line crosses the name beside it."""
    is_alike = len({label[0] for label, _ in marks}) == 1 and all(label[1:] for label, _ in marks)
    for rung, (whole, x) in enumerate(marks):
        label = whole[1:] if is_alike else whole  # "estimate under" need not be said each time
        y = y_range[1] - (y_range[1] - y_range[0]) * (rung + 0.3) / len(marks)
        yield Series("guide", (), ((x, y_range[0]), (x, y)))
        yield Series("note", label, ((x, y),))


def _refined(curve: Curve, places: list[float], y_range: Window) -> list[Point]:
    """More points where a straight line would show: at peaks, corners and jumps."""
    tolerance = (y_range[1] - y_range[0]) * 0.002

    def seen(x: float) -> float:
        return curve(x) if isnan(curve(x)) else min(curve(x), 2 * y_range[1] - y_range[0])

    def between(left: float, right: float, depth: int) -> Iterator[float]:
        middle = (left + right) / 2
        is_edge = isnan(seen(left)) != isnan(seen(right))
        if depth and (is_edge or abs(seen(middle) - (seen(left) + seen(right)) / 2) > tolerance):
            yield from between(left, middle, depth - 1)
            yield middle
            yield from between(middle, right, depth - 1)

    extra = [x for left, right in pairwise(places) for x in between(left, right, 6)]
    return [(x, curve(x)) for x in sorted([*places, *extra])]


def _pieces(curve: Curve, points: list[Point], region: Region) -> Iterator[tuple[Point, ...]]:
    """The runs of the curve that lie in the region, each carried to the region's edge."""
    places = [x for x, _ in points]
    for is_inside, group in groupby(range(len(places)), lambda index: region(places[index])):
        if is_inside:
            run = list(group)
            before = [_edge(region, places[run[0]], places[run[0] - 1])] if run[0] else []
            after = [_edge(region, places[run[-1]], places[run[-1] + 1])] if run[-1] + 1 < len(places) else []
            outline = (*before, *places[run[0] : run[-1] + 1], *after)
            yield tuple((x, curve(round(x) if curve.is_discrete else x)) for x in outline)


def _edge(region: Region, inside: float, outside: float) -> float:
    for _ in range(12):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if region(middle) else (inside, middle)
    return inside
