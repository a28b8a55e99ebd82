"""Limits and derivatives, found from values close to a point."""

from __future__ import annotations

from collections.abc import Callable
from math import comb

from flint import arb
from sympy import Basic

from symbayes.errors import CannotDerive, DoesNotExist, Undefined
from symbayes.numeric.balls import (
    INFINITY,
    MINUS_INFINITY,
    ONE,
    UNKNOWN,
    ZERO,
    Ball,
    is_signed,
    precision,
    sign_of,
    two_to,
    widened,
)
from symbayes.numeric.evaluate.formulas import compiled, is_costly
from symbayes.numeric.evaluate.scope import Formula, Scope

_MOST_DEPTH = 1 << 13  # bits of closeness to the point
_MOST_COSTLY_DEPTH = 1 << 7


def limit(expr: Basic, variable: Basic, point: Formula, scope: Scope) -> Ball:
    """From both sides of a finite point, or from the one side on which the expression is defined."""
    target = point(scope)
    if not target.is_finite():
        return one_sided_limit(expr, variable, point, -sign_of(target), scope)
    sides, failure = [], None
    for side in (1, -1):
        try:
            sides.append(one_sided_limit(expr, variable, point, side, scope))
        except Undefined as error:
            failure = error
    if failure is not None and not sides:
        raise failure
    if sides[0] < sides[-1] or sides[0] > sides[-1]:
        raise DoesNotExist("the limit does not exist: it differs on the two sides")
    return sides[0]


def one_sided_limit(expr: Basic, variable: Basic, point: Formula, side: int, scope: Scope) -> Ball:
    """Each step squares the distance to the point, so that the values settle even where they do so slowly."""
    formula, costly = compiled(expr, frozenset((variable,))), is_costly(expr, variable)
    values: list[Ball] = []
    depth = 16 if costly else scope.goal // 2 + 128  # beyond the scale of any value that users bring
    while depth <= (_MOST_COSTLY_DEPTH + scope.goal if costly else _MOST_DEPTH):
        value = UNKNOWN
        for spare in (2,) if costly else (2, 6):
            sharper = scope.sharper(scope.bits + spare * depth, scope.goal + (depth if costly else 16))
            with precision(sharper.bits):
                target, inner = point(sharper), sharper.child(variable)
                inner[variable] = (
                    (target + side * two_to(-depth) * 3).mid() if target.is_finite() else -side * two_to(depth)
                )
                value = formula(inner)
            if value.rel_accuracy_bits() > scope.goal + 4:
                break
        if not value.is_finite():
            break
        if values and abs(value - values[-1]) <= abs(value) * two_to(-scope.goal - 4):
            return value.union(values[-1])
        values.append(value)
        depth *= 2
    return _trend(values)


def _trend(values: list[Ball]) -> Ball:
    """The limit of values that have not settled: zero if they keep shrinking, infinite if they keep growing."""
    if len(values) >= 3:
        a, b, c = values[-3:]
        sizes = [value.abs_upper() for value in (a, b, c)]
        if sizes[1] * 1.9 < sizes[0] and sizes[2] * (2 - 1e-9) < sizes[1]:
            return ZERO
        if is_signed(c - b) and (c - b) / (b - a) > 0.99 and abs(c) > abs(b):
            return INFINITY if c > b else MINUS_INFINITY
    if values and values[-1].is_zero():
        return ZERO
    raise CannotDerive("the limit cannot be found numerically")


def derivative(expr: Basic, variable: Basic, order: int, scope: Scope) -> Ball:
    """Central differences at two steps, whose disagreement is the error."""
    step_bits = scope.goal // 2 + 12
    goal = scope.goal + order * step_bits + 12
    sharper = scope.sharper(scope.bits + 2 * (goal - scope.goal), goal)
    formula, inner = compiled(expr, frozenset((variable,))), sharper.child(variable)

    def function(x: Ball) -> Ball:
        inner[variable] = x.mid()
        return formula(inner)

    with precision(sharper.bits):
        x = sharper[variable].mid()
        step = (abs(x) if is_signed(x) else ONE) * two_to(-step_bits)
        coarse, fine = (_difference(function, x, size, order) for size in (2 * step, step))
        return widened(fine, (coarse - fine).abs_upper())


def _difference(function: Callable[[Ball], Ball], x: Ball, step: Ball, order: int) -> Ball:
    terms = ((-1) ** k * comb(order, k) * function(x + step * (arb(order) / 2 - k)) for k in range(order + 1))
    return sum(terms, ZERO) / step**order
