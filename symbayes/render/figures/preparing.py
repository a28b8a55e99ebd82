"""Prepares a figure for drawing: points in the unit square, ticks, and a look for each series.

Nothing that draws sees data coordinates, so values of any size are safe in TeX's arithmetic.
"""

from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise
from math import isfinite, isnan
from typing import NamedTuple

from symbayes.outcome import Figure, Math, Prose, Series

Point = tuple[float, float]


class Look(NamedTuple):
    """Series differ in dashes or marks as well as in colour, so they can be told apart in grey."""

    colour: str
    dashes: tuple[float, ...]  # in points, on and off
    mark: str


_COLOURS = ("1F3F8F", "666666", "B5481B", "1B7A4B", "7A3E9D", "111111")
_DASHES = ((), (4, 2.5), (1, 1.8), (6, 2, 1, 2), (9, 3), (5, 1.5, 1, 1.5, 1, 1.5))
_MARKS = ("disc", "ring", "square", "box", "diamond", "triangle")
_FILLS = ("CBD5EE", "D99873", "E8E8E8", "7FB597")
_OUTLINES: dict[str, tuple[Point, ...]] = {
    "square": ((-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)),
    "box": ((-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)),
    "diamond": ((-1.2, 0), (0, -1.2), (1.2, 0), (0, 1.2)),
    "triangle": ((-1.1, -0.8), (1.1, -0.8), (0, 1.2)),
}


class Trace(NamedTuple):
    kind: str
    label: Prose  # empty where the legend has the series already
    look: Look
    paths: tuple[tuple[Point, ...], ...]  # for stems, a foot and a head each; for markers, a point each


class Axis(NamedTuple):
    label: Prose
    ticks: tuple[tuple[float, str], ...]
    has_names: bool = False


class Drawing(NamedTuple):
    x: Axis
    y: Axis
    traces: tuple[Trace, ...]  # in the legend's order

    @property
    def back_to_front(self) -> list[Trace]:
        """A small area lies on a large one, and the first curve on the others."""
        areas = sorted((trace for trace in self.traces if trace.kind == "area"), key=_breadth, reverse=True)
        lines = [trace for trace in reversed(self.traces) if trace.kind not in ("area", "marker", "note")]
        return [*areas, *lines, *(trace for trace in self.traces if trace.kind == "marker")]

    @property
    def legend(self) -> list[Trace]:
        return [trace for trace in self.traces if trace.label and trace.kind != "note"]

    @property
    def notes(self) -> list[tuple[Prose, Point]]:
        """Marks that have their names beside them."""
        return [(trace.label, path[0]) for trace in self.traces if trace.kind == "note" for path in trace.paths]


def mark_outline(mark: str) -> tuple[tuple[Point, ...], bool]:
    """A mark's corners about its centre, or none for a circle; and whether it is hollow."""
    return _OUTLINES.get(mark, ()), mark in ("ring", "box", "triangle")


def prepare(figure: Figure) -> Drawing:
    figure = figure._replace(x_range=_widened(*figure.x_range), y_range=_widened(*figure.y_range))
    stems = [series for series in figure.series if series.kind == "stems"]
    is_whole = bool(stems) and all(float(x).is_integer() for series in stems for x, _ in series.points)
    x = _axis(figure.x_label, *figure.x_range, 8, is_whole)
    if figure.x_names:
        ticks = tuple((_scaled(place, figure.x_range), name) for place, name in enumerate(figure.x_names))
        x = Axis(figure.x_label, ticks, has_names=True)
    return Drawing(x, _axis(figure.y_label, *figure.y_range, 5, False), tuple(_traces(figure, stems)))


def _breadth(trace: Trace) -> float:
    return sum(abs(path[-1][0] - path[0][0]) for path in trace.paths)


def _widened(low: float, high: float) -> tuple[float, float]:
    margin = 0 if high > low else abs(low) / 2 or 1
    return low - margin, high + margin


def _axis(label: Prose, low: float, high: float, most: int, is_whole: bool) -> Axis:
    """Round ticks. Where they would be long, an offset or a power of ten moves into the axis's label."""
    start, end = Decimal(repr(float(low))), Decimal(repr(float(high)))
    steps = (Decimal(digit).scaleb(((end - start) / most).adjusted()).normalize() for digit in (1, 2, 5, 10))
    step = next(step for step in steps if (end - start) / step <= most)
    step = max(step, Decimal(1)) if is_whole else step
    values = [step * count for count in range(-int((-start / step).__floor__()), (end / step).__floor__() + 1)]
    largest = max(abs(start), abs(end)).adjusted()
    offset = Decimal(0)
    if largest - step.adjusted() >= 5:
        offset = min(values, key=lambda value: len(value.normalize().as_tuple().digits))
        largest = (end - start).adjusted()
    power = largest if largest > 5 or largest < -3 or step.adjusted() < -6 else 0
    ticks = tuple(
        (float((value - start) / (end - start)), _digits((value - offset).scaleb(-power), step.scaleb(-power)))
        for value in values
    )
    if offset:
        label = (*label, f" {'minus' if offset > 0 else 'plus'} ", _number(abs(offset).normalize()))
    if power:
        label = (*label, ", in units of " if label else "in units of ", _number(Decimal(1).scaleb(power)))
    return Axis(label, ticks)


def _digits(value: Decimal, step: Decimal) -> str:
    return f"{value:.{max(0, -step.adjusted())}f}" if value else "0"


def _number(value: Decimal) -> Math:
    power = value.adjusted()
    if -4 < power < 6 or len(value.as_tuple().digits) > power - 2 > 0:
        return Math(f"{value:f}", f"{value:f}")
    factor = f"{value.scaleb(-power):f}"
    if factor == "1":
        return Math(f"10^{{{power}}}", f"1e{power}")
    return Math(rf"{factor} \times 10^{{{power}}}", f"{factor}e{power}")


def _traces(figure: Figure, stems: list[Series]) -> Iterator[Trace]:
    """Series of one kind with one label, or with none after one that has, are pieces of one thing."""
    seen: dict[str, list[Prose]] = {}
    previous: dict[str, int] = {}
    for series in figure.series:
        group = "line" if series.kind in ("curve", "contour", "stems") else series.kind
        labels = seen.setdefault(group, [])
        is_new = not labels or bool(series.label and series.label not in labels)
        if is_new:
            labels.append(series.label)
        index = previous[group] = labels.index(series.label) if series.label else previous.get(group, 0)
        colour = _FILLS[index % len(_FILLS)] if group == "area" else _COLOURS[index % len(_COLOURS)]
        look = Look(colour, _DASHES[(index + index // 6) % 6], _MARKS[(index + index // 6) % 6])
        yield Trace(series.kind, series.label if is_new else (), look, _paths(series, figure, stems))


def _paths(series: Series, figure: Figure, stems: list[Series]) -> tuple[tuple[Point, ...], ...]:
    points = [(_scaled(x, figure.x_range), _scaled(y, figure.y_range)) for x, y in series.points]
    if series.kind in ("curve", "contour", "guide"):
        return tuple(_thinned(path) for path in _clipped(points))
    floor = _clamped(_scaled(0, figure.y_range))
    points = [point for point in points if not isnan(sum(point))]
    if series.kind == "area":
        outline = [(_clamped(x), _clamped(y)) for x, y in points]
        return (((outline[0][0], floor), *_thinned(outline), (outline[-1][0], floor)),) if outline else ()
    points = [(x, y) for x, y in points if -1e-9 <= x <= 1 + 1e-9]
    if series.kind in ("marker", "note"):
        return tuple(((x, y),) for x, y in points if -1e-9 <= y <= 1 + 1e-9)
    shift = _stem_shift(series, figure, stems)
    return tuple(((x + shift, floor), (x + shift, _clamped(y))) for x, y in points)


def _stem_shift(series: Series, figure: Figure, stems: list[Series]) -> float:
    """Mass functions on the same values stand side by side."""
    places = sorted({_scaled(x, figure.x_range) for other in stems for x, _ in other.points})
    gap = min((right - left for left, right in pairwise(places)), default=1)
    return (stems.index(series) - (len(stems) - 1) / 2) * min(0.014, gap / (len(stems) + 1))


def _scaled(value: float, limits: tuple[float, float]) -> float:
    scaled = (value / 2 - limits[0] / 2) / (limits[1] / 2 - limits[0] / 2)
    return scaled if isnan(scaled) else max(-1e9, min(1e9, scaled))


def _clamped(value: float) -> float:
    return max(0.0, min(1.0, value))


def _clipped(points: list[Point]) -> list[list[Point]]:
    """The pieces of a line that lie in the unit square (Liang and Barsky's method)."""
    paths: list[list[Point]] = []
    is_joined = False
    for start, end in pairwise(points):
        enter, leave = 0.0, 1.0 if isfinite(sum(start + end)) else -1.0
        for origin, target in zip(start, end, strict=True):
            if target != origin:
                near, far = sorted((-origin / (target - origin), (1 - origin) / (target - origin)))
                enter, leave = max(enter, near), min(leave, far)
            elif not 0 <= origin <= 1:
                leave = -1.0
        if enter <= leave:
            first, last = (tuple(a + t * (b - a) for a, b in zip(start, end, strict=True)) for t in (enter, leave))
            if not is_joined:
                paths.append([(first[0], first[1])])
            paths[-1].append((last[0], last[1]))
        is_joined = enter <= leave == 1
    return paths


def _thinned(path: list[Point], tolerance: float = 3e-4) -> tuple[Point, ...]:
    """Drop the points that no printer could show (Douglas and Peucker's method)."""
    kept, spans = {0, len(path) - 1}, [(0, len(path) - 1)]
    while spans:
        first, last = spans.pop()
        origin = complex(*path[first])
        chord = complex(*path[last]) - origin
        offsets = (complex(*point) - origin for point in path[first + 1 : last])
        distances = [abs(z - chord * _clamped((z / chord).real)) if chord else abs(z) for z in offsets]
        if distances and max(distances) > tolerance:
            middle = first + 1 + distances.index(max(distances))
            kept.add(middle)
            spans += [(first, middle), (middle, last)]
    return tuple(path[index] for index in sorted(kept))
