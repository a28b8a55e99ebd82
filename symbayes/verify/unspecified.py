"""The laws that stand in for a posterior declared with `any`, and a formula about it under one of them."""

from __future__ import annotations

from functools import lru_cache

from sympy import Add, Basic, Expr, Rational, S, Symbol

from symbayes.algebra.calculus import IntegralOf, SumOf
from symbayes.algebra.conditions import Largest, Least
from symbayes.algebra.nodes import contains, symbol
from symbayes.algebra.queries import CdfOf, DensityOf, DensitySlope, MeanOf, Query
from symbayes.algebra.written import plain, rebuilt, substitute
from symbayes.families import families_named
from symbayes.families.family import Member
from symbayes.model.laws import Law, MemberLaw, MixtureLaw, UnspecifiedLaw
from symbayes.oracle.integrate.stand_ins import stand_in_laws


@lru_cache(maxsize=64)
def stand_ins_for(law: UnspecifiedLaw, far_out: bool) -> list[Law]:
    """The checker's, which no equation fits by luck. An inequality also meets narrow, wide and distant ones."""
    x, (lower, upper) = law.variable, map(plain, law.support[:2])

    def member(family: str, *arguments: Expr | int) -> Law:
        return MemberLaw(x, Member(families_named(family)[0], [S(argument) for argument in arguments]))

    others: list[Law] = []
    if law.is_discrete or not far_out:
        return stand_in_laws(law)
    if (lower, upper) == (S.NegativeInfinity, S.Infinity) and law.centre is not None:
        others = [member("Normal", plain(law.centre), variance) for variance in (S.One / 10**4, 10**4)]
    elif (lower, upper) == (S.NegativeInfinity, S.Infinity):
        others = [member("Normal", 1, S.One / 10**4), member("Normal", -1000, 1), member("Normal", 1000, 10**4)]
        for side in (1, -1):
            humps = [(S(2) / 5, member("Normal", 0, 1)), (S(3) / 5, member("Normal", 100 * side, 100))]
            others.append(MixtureLaw(x, humps))
        others += _nearly_two_points(x, member("Normal", 0, S.One / 10**4), member("Normal", 1, S.One / 10**4))
    elif (lower, upper) == (0, S.Infinity):
        others = [member("Gamma", 11, rate) for rate in (10**4, S.One / 100)]
        others.append(MixtureLaw(x, [(S(2) / 5, member("Gamma", 3, 3)), (S(3) / 5, member("Gamma", 100, 1))]))
        others += _nearly_two_points(x, member("Gamma", 2500, 2500), member("Gamma", 40000, 10000))
    elif (lower, upper) == (0, 1) and law.centre is None:
        others = [member("Beta", 3, 300), member("Beta", 300, 3)]
        others += _nearly_two_points(x, member("Beta", 300, 2700), member("Beta", 2700, 300))
    return [*stand_in_laws(law), *others]


def _nearly_two_points(x: Symbol, lower: Law, upper: Law) -> list[Law]:
    """Bounds on moments and tails are attained on two points. The lesser lies just beyond 1, 1.5, 2, 3, 4 or 10 SD."""
    shares = [Rational(share) for share in ("0.495", "0.7", "0.195", "0.905", "0.055", "0.991")]
    return [MixtureLaw(x, [(1 - share, lower), (share, upper)]) for share in shares]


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
