"""Formulas about a posterior declared with `any`: for a law that stands in, and in a form fit for proofs."""

from __future__ import annotations

from sympy import Add, Basic, Expr, S

from symbayes.algebra.calculus import IntegralOf, SumOf
from symbayes.algebra.conditions import Largest, Least
from symbayes.algebra.nodes import Label, contains, symbol
from symbayes.algebra.queries import CdfOf, DensityOf, DensitySlope, MeanOf, Query
from symbayes.algebra.written import plain, rebuilt, substitute
from symbayes.model.laws import Law, MixtureLaw

STAND_IN = Label("any")
"""The key under which a point holds the law that stands in."""


def with_stand_in(expr: Basic, law: Law) -> Expr:
    if not contains(expr, Query):
        return expr
    x = law.variable
    if isinstance(expr, MeanOf) and expr.bound == {x}:
        return _integral(with_stand_in(expr.body, law) * plain(law.density), law, law.support.upper)
    if isinstance(expr, DensityOf | DensitySlope | CdfOf) and expr.args[1].variable == x:
        at = with_stand_in(expr.args[1].value, law)
        if isinstance(expr, CdfOf):
            return _cdf(law, at)
        density = plain(law.density_everywhere())
        return substitute(density.diff(x) if isinstance(expr, DensitySlope) else density, {x: at})
    return expr if isinstance(expr, Query) else rebuilt(expr, [with_stand_in(arg, law) for arg in expr.args])


def _cdf(law: Law, at: Expr) -> Expr:
    if isinstance(law, MixtureLaw):
        return Add(*(weight * _cdf(component, at) for weight, component in law.components))
    lower, upper, discrete = law.support
    at = at if lower is S.NegativeInfinity else Largest(lower - discrete, at)
    at = at if upper is S.Infinity else Least(upper, at)
    closed = law.member.cdf(at) if law.member and not discrete else None
    if closed is not None:
        return closed
    inner = symbol("#cdf")
    return substitute(_integral(plain(law.density), law, inner), {inner: at})


def _integral(integrand: Expr, law: Law, upper: Expr) -> Expr:
    return (SumOf if law.is_discrete else IntegralOf)(integrand, law.variable, law.support.lower, upper)
