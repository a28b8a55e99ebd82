"""Compiles the nodes whose number is found by code outside this package."""

from __future__ import annotations

from typing import Any

from flint import arb
from sympy import Basic

from symbayes.algebra.calculus import Computed
from symbayes.numeric.balls import Ball, real
from symbayes.numeric.evaluate.formulas import Varying, build, compiled
from symbayes.numeric.evaluate.memory import remembered
from symbayes.numeric.evaluate.scope import Formula, Scope


@build.register(Computed)
def _computed(expr: Computed, varying: Varying) -> Formula:
    def run(scope: Scope) -> Ball:
        values = dict(scope.as_values())
        for parameter, arg in zip(expr.recipe.parameters, expr.args[1:], strict=True):
            if arg != parameter:
                values[parameter] = _argument(arg, scope, varying)
        return scope.trusted(expr.recipe.compute(values, scope.digits))

    return remembered(expr, run)


def _argument(arg: Basic, scope: Scope, varying: Varying) -> Any:
    """Exact where it can be, since a tie in the recipe may turn on it."""
    if arg.is_Rational or arg.is_Matrix:
        return arg
    if arg in scope.values_given and arg not in scope.bound:
        return scope.given(arg)
    value = compiled(arg, varying)(scope)
    return real(value) if isinstance(value, arb) else value
