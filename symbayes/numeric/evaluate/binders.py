"""Compiles integrals, sums, limits and derivatives."""

from __future__ import annotations

import sympy
from sympy import Basic, Mul

from symbayes.algebra import written
from symbayes.algebra.calculus import DerivativeOf, IntegralOf, LimitOf, SumOf
from symbayes.algebra.conditions import Cases, Indicator
from symbayes.algebra.nodes import contains, symbols_of
from symbayes.errors import CannotDerive
from symbayes.numeric.balls import UNKNOWN, Ball, is_infinite
from symbayes.numeric.evaluate.formulas import Varying, build, compiled
from symbayes.numeric.evaluate.limits import derivative, limit
from symbayes.numeric.evaluate.memory import remembered
from symbayes.numeric.evaluate.scope import Formula, Scope
from symbayes.numeric.integrate.pieces import Point
from symbayes.numeric.integrate.quadrature import integral
from symbayes.numeric.integrate.sums import summed


def _with_constants_outside(expr: IntegralOf | SumOf) -> Basic | None:
    """The same with its constant factors in front, so that what remains is shared and remembered."""
    if not expr.body.is_Mul:
        return None
    outside = [factor for factor in expr.body.args if expr.variable not in symbols_of(factor)]
    if not outside or len(outside) == len(expr.body.args):
        return None
    inside = Mul._from_args([factor for factor in expr.body.args if factor not in outside])
    return written.Factors(*outside, expr.func(inside, *expr.args[1:]))


@build.register(IntegralOf)
def _integral(expr: IntegralOf, varying: Varying) -> Formula:
    if (factored := _with_constants_outside(expr)) is not None:
        return compiled(factored, varying)
    ends = [compiled(end) for end in expr.args[2:]]

    def run(scope: Scope) -> Ball:
        lower, upper = (Point(end(scope), end) for end in ends)
        if not all(end.value.is_finite() or is_infinite(end.value) for end in (lower, upper)):
            return UNKNOWN
        return integral(expr.body, expr.variable, lower, upper, scope)

    return remembered(expr, run)


@build.register(SumOf)
def _sum(expr: SumOf, varying: Varying) -> Formula:
    if (factored := _with_constants_outside(expr)) is not None:
        return compiled(factored, varying)
    first = compiled(sympy.ceiling(expr.args[2], evaluate=False))
    last = compiled(sympy.floor(expr.args[3], evaluate=False))

    def run(scope: Scope) -> Ball:
        lower, upper = first(scope), last(scope)
        if not (lower.is_exact() and upper.is_exact()):
            return UNKNOWN
        return summed(expr.body, expr.variable, lower, upper, scope)

    return remembered(expr, run)


@build.register(LimitOf)
def _limit(expr: LimitOf, varying: Varying) -> Formula:
    point = compiled(expr.args[2])
    return remembered(expr, lambda scope: limit(expr.body, expr.variable, point, scope))


@build.register(DerivativeOf)
def _derivative(expr: DerivativeOf, varying: Varying) -> Formula:
    body, variable, order = expr.args
    if (exact := slope_of(body, variable, int(order))) is not None:
        return compiled(exact, varying)
    return lambda scope: derivative(body, variable, int(order), scope)


def slope_of(expr: Basic, variable: Basic, order: int = 1) -> Basic | None:
    """The derivative as a formula, where the rules give one that is right."""
    slope = written.plain(expr)
    for _ in range(order):
        if _integrates_a_jump(slope, variable):
            return None
        try:
            slope = slope.diff(variable)
        except CannotDerive:
            return None
    return None if contains(slope, (sympy.Derivative, sympy.DiracDelta, sympy.Subs)) else slope


def _integrates_a_jump(expr: Basic, variable: Basic) -> bool:
    """Differentiating under the integral sign would miss a jump that moves."""
    if variable not in symbols_of(expr):
        return False
    if isinstance(expr, IntegralOf) and variable in symbols_of(expr.body):
        return contains(expr.body, (Indicator, Cases, sympy.sign, sympy.floor, sympy.ceiling))
    return any(_integrates_a_jump(arg, variable) for arg in expr.args)
