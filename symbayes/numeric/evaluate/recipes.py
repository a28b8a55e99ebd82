"""Compiles the nodes whose number is found by code outside this package."""

from __future__ import annotations

from typing import Any

from flint import arb
from sympy import Basic

from symbayes.algebra.calculus import Computed
from symbayes.numeric.balls import Ball, digits_for, real, two_to, widened
from symbayes.numeric.evaluate.formulas import Varying, build, compiled
from symbayes.numeric.evaluate.memory import remembered
from symbayes.numeric.evaluate.scope import Formula, Scope

_MARGIN = 14  # bits to spare, so that mild cancellation does not call for a second search


def foreign(expr: Any) -> Formula:
    """A node with a method `numeric_value(values, digits)`."""
    return lambda scope: _trusted(expr.numeric_value(scope.as_values(), _digits(scope)), scope)


@build.register(Computed)
def _computed(expr: Computed, varying: Varying) -> Formula:
    def run(scope: Scope) -> Ball:
        values = dict(scope.as_values())
        for parameter, arg in zip(expr.recipe.parameters, expr.args[1:], strict=True):
            if arg != parameter:
                values[parameter] = _argument(arg, scope, varying)
        return _trusted(expr.recipe.compute(values, _digits(scope)), scope)

    return remembered(expr, run)


def _argument(arg: Basic, scope: Scope, varying: Varying) -> Any:
    """Exact where it can be, since a tie in the recipe may turn on it."""
    if arg.is_Rational or arg.is_Matrix:
        return arg
    if arg in scope.values_given and arg not in scope.bound:
        return scope.given(arg)
    value = compiled(arg, varying)(scope)
    return real(value) if isinstance(value, arb) else value


def _digits(scope: Scope) -> int:
    return digits_for(scope.goal + _MARGIN)


def _trusted(result: Any, scope: Scope) -> Ball:
    """A result as a ball: a short binary number, like a count, is taken to be exact."""
    value = scope.converted(result)
    if isinstance(result, Basic) or not value.is_finite() or value.is_exact() and value.bits() < 48:
        return value
    return widened(value, value * two_to(-scope.goal - _MARGIN))
