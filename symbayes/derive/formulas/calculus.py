"""Integrals, sums, derivatives and limits that the user writes down."""

from __future__ import annotations

from sympy import Expr, S, ceiling, floor

from symbayes.algebra.calculus import Binder, DerivativeOf, IntegralOf, LimitOf, SumOf
from symbayes.algebra.conditions import Condition, InRange
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import contains, subexpressions, symbols_of
from symbayes.algebra.queries import DensityOf, Query
from symbayes.algebra.rational import Ring
from symbayes.algebra.samples import Aggregate
from symbayes.algebra.written import plain, rebuilt, substitute
from symbayes.derive.context import Answer, Context, nothing_to_show
from symbayes.derive.moments.unspecified import unspecified_integral
from symbayes.derive.working.integral_steps import show_integral
from symbayes.errors import DoesNotExist, LimitExceeded, Undefined
from symbayes.kernels.integrate import integrate
from symbayes.kernels.products import factors_of
from symbayes.kernels.tails import Diverges
from symbayes.model.facts import Facts
from symbayes.model.laws import UnspecifiedLaw
from symbayes.model.working import Working

MAX_DIFFERENTIATED = 2000
_NOT_CONTINUOUS = (floor, ceiling, Condition, Binder, Aggregate, Query)


def integral(query: IntegralOf | SumOf, context: Context) -> Answer:
    body, x, lower, upper = map(plain, query.args)
    facts = context.all_facts().within(x, Support())
    sign = S.One
    if isinstance(query, IntegralOf) and facts.sign(upper - lower) == -1:
        lower, upper, sign = upper, lower, S.NegativeOne
    support = Support(lower, upper, isinstance(query, SumOf))
    if support.discrete:
        ends = (end for end in (lower, upper) if symbols_of(end) and not facts.is_whole(facts.data.put_in(end)))
        context.provide(InRange(end, lower if end != lower else S.NegativeInfinity, S.Infinity) for end in ends)
    if contains(body, DensityOf):
        law = next(v.law for v in context.model.variables.values() if isinstance(v.law, UnspecifiedLaw))
        return Answer(sign * unspecified_integral(body, x, support, law, facts), nothing_to_show)
    try:
        result = integrate(factors_of(sign * body, facts.within(x, support)), x, support, facts)
    except Diverges as error:
        raise DoesNotExist("{} does not exist: it diverges at {}", query, error.end) from None
    context.provide(result.provided)
    value = facts.also(*result.provided).tidy(result.value)

    def explain(work: Working) -> None:
        chain = work.chain(query)
        show_integral(chain, result, facts)
        chain.equals(value)

    return Answer(value, explain)


def derivative(query: DerivativeOf, context: Context) -> Answer:
    body, x, order = map(plain, query.args)
    for _ in range(order):
        if sum(1 for _ in subexpressions(body)) > MAX_DIFFERENTIATED:
            raise LimitExceeded(
                f"this derivative is too large: the limit is {MAX_DIFFERENTIATED} symbols at each order"
            )
        body = body.diff(x)
    return Answer(context.all_facts().tidy(body), nothing_to_show)


def limit(query: LimitOf, context: Context) -> Answer:
    """Exact for rational functions and continuous functions of them; otherwise left for the numbers."""
    body, x, point = map(plain, query.args)
    facts = context.all_facts()
    value = _limit(body, x, point, facts)
    return Answer(LimitOf(body, x, point) if value is None else facts.tidy(value), nothing_to_show)


def _limit(expr: Expr, x: Expr, point: Expr, facts: Facts) -> Expr | None:
    if x not in symbols_of(expr):
        return expr
    ring = Ring(expr)
    if [generator for generator in ring.generators if x in symbols_of(generator)] == [x]:
        return _rational_limit(ring, expr, x, point, facts)
    inner = [_limit(arg, x, point, facts) for arg in expr.args]
    if None in inner or {S.Infinity, S.NegativeInfinity} & set(inner) or isinstance(expr, _NOT_CONTINUOUS):
        return None
    try:
        value = rebuilt(expr, inner)
    except Undefined:
        return None
    return None if value.has(S.ComplexInfinity, S.NaN) or expr.is_Pow and inner == [0, 0] else value


def _rational_limit(ring: Ring, expr: Expr, x: Expr, point: Expr, facts: Facts) -> Expr | None:
    top, bottom = ring.fraction(expr)
    if point not in (S.Infinity, S.NegativeInfinity):
        below = substitute(ring.expression(bottom), {x: point})
        return None if facts.tidy(below) == 0 else substitute(ring.expression(top), {x: point}) / below
    position = ring.generators.index(x)
    degrees = [int(half.degrees()[position]) for half in (top, bottom)]
    leading = [ring.expression(half).coeff(x, degree) for half, degree in zip((top, bottom), degrees, strict=True)]
    if degrees[0] <= degrees[1]:
        return leading[0] / leading[1] if degrees[0] == degrees[1] else S.Zero
    sign = facts.sign(leading[0] / leading[1])
    return sign * point ** (degrees[0] - degrees[1]) if sign else None
