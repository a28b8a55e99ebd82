"""Integrals over the whole line that have no closed form, compared by shifting or reflecting their variable."""

from __future__ import annotations

from typing import NamedTuple

from sympy import Abs, Expr, Mul, S, Symbol, ceiling, cosh, exp, floor, sinh, tanh

from symbayes.algebra.calculus import Binder, IntegralOf
from symbayes.algebra.conditions import Condition, Extreme
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import contains, symbols_of
from symbayes.algebra.rational import same
from symbayes.algebra.written import substitute
from symbayes.kernels.finiteness import singular_at
from symbayes.kernels.series import NoSeries
from symbayes.model.facts import Facts


class Slide(NamedTuple):
    """An integral of `function(x)` times a weight that moves with a parameter. Both rise if `direction` is 1."""

    x: Symbol
    function: Expr
    direction: int


def slide_in(formula: Expr, theta: Symbol, facts: Facts) -> Slide | None:
    """Where it is the integral of a monotone function of `x` against a weight that depends on `x - theta` alone."""
    if (found := _over_the_line(formula)) is None or theta in symbols_of(found[0]):
        return None
    constant, (body, x, *_) = found[0], found[1].args
    function, weight = body.as_independent(theta, as_Add=False)
    facts = facts.within(x, Support())
    if contains(body, (Abs, Binder, Condition, Extreme, floor, ceiling)) or facts.sign(constant * weight) != 1:
        return None
    if theta in symbols_of(facts.tidy(substitute(weight, {x: x + theta}))):
        return None
    spelled = in_exponentials(function)
    try:
        is_smooth = all(facts.sign(margin) for margin in singular_at(spelled, x, facts))
    except NoSeries:
        return None
    direction = facts.side(facts.tidy(spelled.diff(x))) if is_smooth else None
    return Slide(x, function, direction) if direction and x in symbols_of(function) else None


def are_mirror_images(first: Expr, second: Expr, facts: Facts) -> bool:
    """Whether changing the sign of its variable turns one integral into the other."""
    one, other = _over_the_line(first), _over_the_line(second)
    if one is None or other is None:
        return False
    facts = facts.within(x := other[1].variable, Support())
    reflected = one[0] * substitute(one[1].body, {one[1].variable: -x})
    return same(facts.tidy(reflected), facts.tidy(other[0] * other[1].body))


def in_exponentials(formula: Expr) -> Expr:
    return formula.rewrite([sinh, cosh, tanh], exp)


def _over_the_line(formula: Expr) -> tuple[Expr, IntegralOf] | None:
    integrals = [factor for factor in Mul.make_args(formula) if isinstance(factor, IntegralOf)]
    if len(integrals) != 1 or integrals[0].args[2:] != (S.NegativeInfinity, S.Infinity):
        return None
    return formula / integrals[0], integrals[0]
