"""Peaks, roots and slopes of a function of one number."""

from __future__ import annotations

from bisect import insort
from collections.abc import Callable, Sequence
from itertools import pairwise

from symbayes.errors import CannotDerive, DoesNotExist, LimitExceeded, Undefined
from symbayes.oracle.evaluate.arithmetic import INF, Number, Real, resolution

Function = Callable[[Number], Number]
UNDEFINED = (DoesNotExist, ArithmeticError)
"""What evaluating a formula raises where it has no value."""
UNABLE = (CannotDerive, LimitExceeded)
"""How the checker says that it cannot evaluate something. Any other exception is its own bug, and is not caught."""


class Divergence(Undefined):
    def __init__(self) -> None:
        super().__init__("the integral diverges")


def attempt(function: Function, x: Number, otherwise: Number = None) -> Number:
    try:
        value = function(x)
    except UNDEFINED:
        return otherwise
    return value if value == value else otherwise


def hump(height: Function, start: Number, step: Number, reach: float) -> tuple[Number, Number] | None:
    """The centre and width of a peak of a logarithm, roughly; None if it is `-inf` wherever it is tried."""
    for offset in (0, 1, -1, 3, -3, 9, -9, 30, -30):
        if (top := height(start + offset * step)) > -INF:
            start += offset * step
            break
    else:
        return None
    seen = [(start - step, height(start - step)), (start, top), (start + step, height(start + step))]
    for turn in range(200):
        best = max(range(len(seen)), key=lambda index: seen[index][1])
        b, top = seen[best]
        level = [index for index in (0, len(seen) - 1) if top - seen[index][1] < 0.02]
        if level:
            end = best if best in level else level[0]
            if abs(trial := seen[end][0] + (2 if end else -2) * (seen[-1][0] - seen[0][0])) > reach:
                raise Divergence
        else:
            left = next(point for point in seen[best - 1 :: -1] if top - point[1] >= 0.02)
            right = next(point for point in seen[best + 1 :] if top - point[1] >= 0.02)
            trial, found = _narrowed(left, seen[best], right, turn)
            if found and turn < 60 and (surprises := {*_surprises(height, *found, top)} - {*seen}):
                seen = sorted({*seen, *surprises})
                continue
            if found is None and any(trial == x for x, _ in seen):
                trial = (trial + b) / 2 if turn % 2 else (2 * trial + b) / 3
            if found is not None or trial == b:
                return found or (b, right[0] - left[0])
        insort(seen, (trial, height(trial)))
    raise Divergence


def _surprises(height: Function, centre: Number, width: Number, top: Number) -> list[tuple[Number, Number]]:
    """Points that belie the estimate of a peak: from afar, a narrow one with heavy tails looks like a wide one."""
    points = [(x, height(x)) for x in (centre - width / 2, centre, centre + width / 2)]
    is_round = (
        points[0][1] + points[2][1] - 2 * points[1][1] > -0.6 and points[1][1] >= max(points[0][1], points[2][1]) - 0.1
    )
    return [] if is_round or max(value for _, value in points) < top - 1e-3 and points[1][1] > top - 0.3 else points


def _narrowed(
    left: tuple[Number, Number], best: tuple[Number, Number], right: tuple[Number, Number], turn: int
) -> tuple[Number, tuple[Number, Number] | None]:
    """The next point to try within a bracket, and the answer if the bracket is tight enough."""
    b, top = best
    gaps, drops = (b - left[0], right[0] - b), (top - left[1], top - right[1])
    side = drops.index(max(drops))
    if drops[side] < 1e30:
        bend = (drops[0] / gaps[0] + drops[1] / gaps[1]) / (gaps[0] + gaps[1])
        shift, width = (drops[0] / gaps[0] - bend * gaps[0]) / (2 * bend), (2 * bend) ** -0.5
        if drops[side] < 4:
            return b, (b + shift, width)
        if turn % 4 < 3:
            if abs(shift) > width:
                return b + shift, None
            return b + (2 * side - 1) * min(gaps[side] / 2, max(1.5 * width, gaps[side] / 64)), None
    side = gaps.index(max(gaps)) if min(drops) >= 4 else side
    if min(drops) < 4 and gaps[side] < gaps[1 - side] / 64:
        return b, (b, gaps[1 - side] / 4)  # the peak is against a wall
    return b + (2 * side - 1) * 0.38 * gaps[side], None


def root(function: Function, a: Number, b: Number, tolerance: float) -> Number:
    """Between two points where the signs differ, by false position with a halving at every third turn."""
    at_a, at_b = function(a), function(b)
    for turn in range(400):
        if not at_a or not at_b or abs(b - a) <= tolerance * max(abs(a), abs(b)):
            break
        x = (a * at_b - b * at_a) / (at_b - at_a)
        if turn % 3 == 2 and turn > 5 or not min(a, b) < x < max(a, b):
            x = (a + b) / 2 if a * b <= 0 or 0.01 < a / b < 100 else a * (b / a) ** 0.5
        at_x = function(x)
        a, at_a = (b, at_b) if _differ_in_sign(at_x, at_b) else (a, at_a / 2)
        b, at_b = x, at_x
    return b if at_a else a


def _differ_in_sign(first: Number, second: Number) -> bool:
    return bool(min(first, second) <= 0 < max(first, second))


def roots(
    function: Function, lower: Number, upper: Number, real: Real, near: Callable[[], Sequence[Number]] = tuple
) -> list[Number]:
    """The sign changes strictly between the ends. `near` gives points where the function is known to matter."""
    if not lower < upper:
        return []
    probes = _probes(lower, upper, real)
    ends = [(x, attempt(function, x)) for x in (probes[0], probes[len(probes) // 2], probes[-1])]
    if (line := _root_if_linear(function, ends, lower, upper)) is not None:
        return line
    probes = sorted({*probes, *(x for x in near() if lower < x < upper)})
    values = [(x, value) for x in probes if (value := attempt(function, x)) is not None]
    threes = zip(values, values[1:], values[2:], strict=False)
    found = [x for before, (x, value), after in threes if not value and (before[1] or after[1])]  # a level run's ends
    for (a, at_a), (b, at_b) in pairwise(values):
        if at_a and at_b and _differ_in_sign(at_a, at_b):
            found.append(attempt(lambda start: root(function, start, b, 2 * resolution(real)), a, a))  # noqa: B023
    return sorted(found)


def _root_if_linear(
    function: Function, ends: list[tuple[Number, Number]], lower: Number, upper: Number
) -> list[Number] | None:
    if any(value is None or abs(value) == INF for _, value in ends) or ends[0][0] == ends[2][0]:
        return None
    (a, at_a), (b, at_b), (c, at_c) = ends
    slope = (at_c - at_a) / (c - a)
    other = b + min(c - b, 1 + abs(b)) * 0.37
    for x, value in ((b, at_b), (other, attempt(function, other, INF))):
        if not abs(at_b + slope * (x - b) - value) <= 1e-12 * (abs(at_b) + abs(slope * (x - b))) < INF:
            return None
    if not abs(at_b + slope * (c - b) - at_c) <= 1e-12 * (abs(at_c) + abs(at_b)):
        return None
    if abs(at_c - at_a) <= 1e-6 * abs(at_b):
        return None
    x = b - at_b / slope
    x = x if abs(x) > 1e-9 * abs(b) else 0 * x
    for _ in range(2):
        x -= attempt(function, x, 0) / slope
    return [x] if lower < x < upper else []


def _probes(lower: Number, upper: Number, real: Real) -> list[Number]:
    """Spread evenly in the logarithm of the distance from each finite end, or from 0."""
    steps = [real(1.13 * 10**power) for power in (-12, -8, -5, -3, -2, -1, -0.5, 0, 0.3, 0.6, 1, 1.5, 2, 3, 5, 8)]
    if lower > -INF and upper < INF:
        return [lower + (upper - lower) * (step / (1 + step)) for step in steps]
    if lower > -INF or upper < INF:
        return sorted(lower + step if lower > -INF else upper - step for step in steps)
    return sorted([*steps[4:], real(0.0037), *(-step for step in steps[4:])])


def summit(function: Function, a: Number, b: Number, c: Number, step: Number) -> Number:
    """Where a function is greatest, to within the step, given that `b` is as high as `a` and `c`.

    By parabolas while they shrink the bracket, else by golden sections.
    """
    at_a, at_b, at_c = function(a), function(b), function(c)
    widths = [INF, INF]
    while c - a > 2.5 * step and len(widths) < 150:
        longer = c - b if c - b > b - a else a - b
        left, right = (b - a) * (at_b - at_c), (c - b) * (at_b - at_a)
        if 0 < left + right < INF and c - a < 0.7 * widths[-2]:
            shift = ((c - b) * right - (b - a) * left) / (2 * (left + right))
        else:
            shift = 0.382 * longer
        widths.append(c - a)
        x = b + (shift if abs(shift) > step else step if longer > 0 else -step)
        if (at_x := function(x)) > at_b:
            a, at_a, c, at_c = (b, at_b, c, at_c) if x > b else (a, at_a, b, at_b)
            b, at_b = x, at_x
        elif x > b:
            c, at_c = x, at_x
        else:
            a, at_a = x, at_x
    return b


def extrapolated(function: Function, step: Number, order: int, tolerance: float) -> tuple[Number, Number]:
    """The limit at 0 of a function whose error runs in powers of `step^order`, and an estimate of its error."""
    best, least = None, INF
    row: list[Number] = []
    for _ in range(45):
        value, step = attempt(function, step), step / 2
        if value is None:
            row = []
            continue
        previous, row = row, [value]
        for depth, earlier in enumerate(previous[:12], 1):
            row.append(row[-1] + (row[-1] - earlier) / (2 ** (order * depth) - 1))
            if (error := max(abs(row[-1] - row[-2]), abs(row[-1] - earlier))) < least:
                best, least = row[-1], error
        if best is not None and len(row) > 2:
            scale = max(abs(best), abs(previous[0]))
            if least <= tolerance * scale or least < 1e-4 * scale and abs(row[-1] - previous[-1]) > 4 * least:
                break
    if best is None:
        raise CannotDerive("the checker finds no limit here")
    return best, least
