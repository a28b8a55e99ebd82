"""Integrals, sums, derivatives and limits that the user writes down."""

from __future__ import annotations

from contextlib import suppress

from sympy import Expr, S, Tuple, ceiling, cos, floor, sin

from symbayes.algebra.calculus import Binder, DerivativeOf, IntegralOf, LimitOf, SumOf
from symbayes.algebra.conditions import Condition, InRange, Largest
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import contains, occurs_in, subexpressions, symbols_of
from symbayes.algebra.queries import DensityOf, Query
from symbayes.algebra.rational import Ring
from symbayes.algebra.samples import Aggregate
from symbayes.algebra.written import plain, rebuilt, substitute
from symbayes.derive.context import Answer, Context, nothing_to_show
from symbayes.derive.moments.unspecified import unspecified_integral
from symbayes.derive.working.integral_steps import show_integral
from symbayes.errors import CannotDerive, DoesNotExist, LimitExceeded, Undefined
from symbayes.kernels.integrate import integrate
from symbayes.kernels.products import Factor, factors_of, raised
from symbayes.kernels.tails import Diverges
from symbayes.model.facts import Facts
from symbayes.model.laws import UnspecifiedLaw
from symbayes.model.working import Working
from symbayes.numeric.evaluate.values import evaluate

MAX_DIFFERENTIATED = 2000
HIGH_POWER = 100  # terms that die away at all have a sum at some power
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
    factors = factors_of(sign * body, facts.within(x, support))
    try:
        result = integrate(factors, x, support, facts)
    except Diverges as error:
        _refuse_conditional(query, factors, support, facts)
        raise DoesNotExist("{} does not exist: it diverges at {}", query, error.end) from None
    if not result.is_closed and facts.data.is_numeric(number := facts.data.put_in(result.value)):
        try:
            evaluate(number, facts.data.values, 6)
        except DoesNotExist:
            _refuse_conditional(query, factors, support, facts)
    context.provide(result.provided)
    value = facts.also(*result.provided).tidy(result.value)

    def explain(work: Working) -> None:
        chain = work.chain(query)
        show_integral(chain, result, facts)
        chain.equals(value)

    return Answer(value, explain)


def _refuse_conditional(query: IntegralOf | SumOf, factors: list[Factor], support: Support, facts: Facts) -> None:
    """Terms that change sign for ever may converge although their sizes do not, unless those stay large."""
    x = query.variable
    turning = [
        f
        for f in factors
        if occurs_in(x, Tuple(*f), (sin, cos)) or x not in symbols_of(f[0]) and facts.sign(f[0]) == -1
    ]
    if not turning or support.is_bounded:
        return
    sizes = [(-base, k) if (base, k) in turning else (base, k) for base, k in factors if not contains(base, (sin, cos))]
    far = Support(facts.decided(Largest(support.lower, S(2)).reduced()), support.upper, support.discrete)
    with suppress(Diverges):
        integrate(raised(sizes, S(HIGH_POWER), facts), x, far, facts)
        raise CannotDerive(
            "{} does not converge absolutely; a value that rests on its terms cancelling is not found", query
        )
    if not support.discrete:
        raise CannotDerive("{} does not converge absolutely, and may or may not have a value", query)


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
