"""Finds where a function on balls changes sign."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from symbayes.errors import CannotDerive
from symbayes.numeric.balls import HALF, ONE, ZERO, Ball, is_signed, sign_of, two_to

Function = Callable[[Ball], Ball]
_MOST_HALVINGS = 60  # of the exponent, on the way to zero


class Bracket(NamedTuple):
    """Two points with values of opposite sign, or twice a point where the value cannot be told from zero."""

    near: Ball
    at_near: Ball
    far: Ball
    at_far: Ball


def narrowed(function: Function, bracket: Bracket, bits: int) -> Bracket:
    """Chandrupatla's method, to a relative width of `bits`, bisecting the exponent where the ends differ in scale."""
    a, fa, b, fb = bracket
    tolerance, share, leaps = two_to(-bits), None, 0
    while abs(b - a) > (least := max(abs(a), abs(b)) * tolerance) and leaps < _MOST_HALVINGS:
        if share is None:
            leaps += a.is_zero() or b.is_zero()
            x = middle(a, b, leaps)
        else:
            margin = (least / abs(b - a) * HALF).mid()
            x = (a + min(max(share, margin), 1 - margin) * (b - a)).mid()
        if x in (a, b):
            break
        fx = function(x)
        if not is_signed(fx):
            return Bracket(x, fx, x, fx)
        if (fx > ZERO) == (fa > ZERO):
            c, fc = a, fa
        else:
            c, fc, b, fb = b, fb, a, fa
        a, fa = x, fx
        share = _interpolated(a, fa.mid(), b, fb.mid(), c, fc.mid())
    return Bracket(a, fa, b, fb) if abs(fa) < abs(fb) else Bracket(b, fb, a, fa)


def _interpolated(a: Ball, fa: Ball, b: Ball, fb: Ball, c: Ball, fc: Ball) -> Ball | None:
    """How far from `a` to `b` inverse quadratic interpolation puts the root, if it can be trusted."""
    xi, phi = (a - b) / (c - b), (fa - fb) / (fc - fb)
    if not (phi * phi < xi and (1 - phi) * (1 - phi) < 1 - xi):
        return None
    return (fa / (fb - fa) * fc / (fb - fc) + (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)).mid()


def middle(a: Ball, b: Ball, leaps: int = 0) -> Ball:
    if sign_of(a) * sign_of(b) < 0:
        return ZERO
    if a.is_zero() or b.is_zero():
        return (a + b) * two_to(-(1 << max(leaps - 2, 0)))
    if ONE / 16 < a / b < 16:
        return ((a + b) * HALF).mid()
    return ((a * b).sqrt() * sign_of(a)).mid()


def crossings(function: Function, grid: Iterable[Ball], bits: int = 40) -> list[Bracket]:
    """Brackets of the roots over an ascending grid, including pairs that hide in a dip between its points."""
    points = [(x, value) for x in grid if (value := function(x)).is_zero() or is_signed(value)]
    for x in [x for x, value in points[1:-1] if value.is_zero()] if sum(v.is_zero() for _, v in points) < 8 else ():
        # A root on the grid must not hide another in the cells beside it.
        for near in ((x + side * abs(x).max(two_to(-bits)) * two_to(-bits // 2)).mid() for side in (-1, 1)):
            if points[0][0] < near < points[-1][0] and is_signed(value := function(near)):
                insort(points, (near, value), key=lambda point: point[0])
    position = 1
    while position < len(points) - 1:
        added = _probe_dip(function, points, position, bits)
        position = max(position - 1, 1) if added else position + 1
    brackets = [Bracket(*left, *right) for left, right in pairwise(points) if _across(left, right)]
    for before, (x, value), after in zip([None, *points], points, [*points[1:], None], strict=False):
        if value.is_zero() and any(side is not None and not side[1].is_zero() for side in (before, after)):
            brackets.append(Bracket(x, value, x, value))
    return sorted(brackets, key=lambda bracket: bracket.near)


def _across(left: tuple[Ball, Ball], right: tuple[Ball, Ball]) -> bool:
    return sign_of(left[1]) * sign_of(right[1]) < 0


def _probe_dip(function: Function, points: list[tuple[Ball, Ball]], position: int, bits: int) -> bool:
    """Adds a point beside one where the function is nearer to zero than on either side, until that dip is flat."""
    (left, before), (x, value), (right, after) = points[position - 1 : position + 2]
    if not (before / value > 1 and after / value > 1) or right - left < abs(x) * two_to(-bits):
        return False
    steepest = max((abs(before - value) / (x - left)).mid(), (abs(after - value) / (right - x)).mid())
    if steepest * (right - left) < abs(value) or right - left < two_to(-8 * bits):
        return False
    side = 0 if x - left > right - x else 1
    new = ((x + (left, right)[side]) * HALF).mid()
    found = function(new)
    points.insert(position + side, (new, found if is_signed(found) or not found.is_finite() else ZERO))
    return True


def monotone_root(function: Function, grid: Sequence[Ball], bits: int) -> Ball:
    """The root of a rising function on the whole line, given ascending points to start from."""
    seen: dict[int, Ball] = {}

    def at(index: int) -> Ball:
        if index not in seen:
            seen[index] = function(grid[index])
        return seen[index]

    index = bisect_left(range(len(grid)), True, key=lambda i: not at(i) < 0)
    if index < len(grid) and not at(index) > 0 and at(index).is_finite():
        return grid[index]
    if 0 < index < len(grid):
        return narrowed(function, Bracket(grid[index - 1], at(index - 1), grid[index], at(index)), bits).near
    side = 1 if index else -1
    x, value = grid[index - 1 if index else 0], at(index - 1 if index else 0)
    for _ in range(_MOST_HALVINGS):
        further = (x + side * max(abs(x), ONE)).mid()
        found = function(further)
        if sign_of(found) == side:
            return narrowed(function, Bracket(x, value, further, found), bits).near
        if not is_signed(found):
            if found.is_finite():
                return further
            break
        x, value = further, found
    raise CannotDerive("the point lies too far out to be found numerically")
