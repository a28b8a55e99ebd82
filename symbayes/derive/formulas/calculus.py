"""Integrals, sums, derivatives and limits that the user writes down."""

from __future__ import annotations

from contextlib import suppress
from functools import partial, reduce

from sympy import Expr, S, Symbol, Tuple, ceiling, cos, floor, sin

from symbayes.algebra.calculus import Binder, DerivativeOf, IntegralOf, LimitOf, SumOf
from symbayes.algebra.conditions import Condition, InRange, Largest, Less
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import contains, occurs_in, subexpressions, symbols_of
from symbayes.algebra.queries import DensityOf, Query
from symbayes.algebra.rational import Ring
from symbayes.algebra.samples import Aggregate
from symbayes.algebra.written import Answered, plain, rebuilt, substitute
from symbayes.derive.context import Answer, Context, nothing_to_show, saying
from symbayes.derive.moments.unspecified import unspecified_integral
from symbayes.derive.working.conclusion import is_readable
from symbayes.derive.working.integral_steps import as_integral, show_integral
from symbayes.errors import CannotDerive, DoesNotExist, LimitExceeded, Undefined
from symbayes.kernels.finiteness import always_diverges, doubts, single_integral
from symbayes.kernels.integrate import integrate
from symbayes.kernels.limits import bases_raised_by, limit_at
from symbayes.kernels.products import Factor, factors_of, indicator, partitioned, raised
from symbayes.kernels.regions import regions
from symbayes.kernels.tails import Diverges
from symbayes.model.facts import Facts
from symbayes.model.laws import UnspecifiedLaw
from symbayes.model.working import Chain, Working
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
        has_one_sign = not result.is_closed and facts.within(x, support).side(body)
        if has_one_sign and (found := always_diverges(doubts(partial(single_integral, factors, x, support), facts))):
            raise found
    except Diverges as error:
        _refuse_conditional(query, factors, support, facts)
        if side := _infinite_side(sign * body, x, support, facts):
            return _infinite(query, side, error.end)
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
        if result.method == "family" and partitioned(factors, x)[0]:
            chain.equals(as_integral(result))
        show_integral(chain, result, facts)
        chain.equals(value)

    return Answer(value, explain)


def _infinite_side(body: Expr, x: Symbol, support: Support, facts: Facts) -> int | None:
    """The sign of an integral that diverges, if the part of the other sign is finite."""
    inside = facts.within(x, support)
    if side := inside.side(body):
        return side
    for side in (1, -1):
        parts = regions(indicator(Less(side * body, S.Zero)), x, support, facts)
        tests = (partial(single_integral, factors_of(body, inside), x, part.support) for part in parts)
        if not any(part.conditions for part in parts) and not any(doubts(test, facts) for test in tests):
            return side
    return None


def _infinite(query: IntegralOf | SumOf, side: int, end: Expr) -> Answer:
    sign = "positive" if side == 1 else "negative"
    if isinstance(query, SumOf):
        why = f"Towards {{}} the terms are {sign}, and do not shrink fast enough for a finite sum. So"
    else:
        why = f"Towards {{}} the area is {sign}, and has no bound. So"
    return Answer(side * S.Infinity, saying(why, end))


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
    """Exact for rational functions, continuous functions of them, and what has a series; else left for the numbers."""
    body, x, point = map(plain, query.args)
    facts = context.all_facts()
    value = _limit(body, x, point, facts)
    if value is None and (value := limit_at(body, x, point, facts)) is None:
        if point.is_infinite and any(facts.at_most(base, S.NegativeOne) for base in bases_raised_by(x, body)):
            raise CannotDerive("{} is not found, as a power in it changes sign for ever", query)
        return Answer(LimitOf(body, x, point), nothing_to_show)
    lines = _from_inside_out(query, facts)

    def explain(work: Working) -> None:
        work.say("Take the limits in turn, from the inside out:")
        reduce(Chain.equals, lines, work.chain(query))

    if inner_limit(query) is not None:
        return Answer(facts.tidy(value), explain)
    return Answer(facts.tidy(value), nothing_to_show, via=next(iter(lines), None))


def inner_limit(query: Expr) -> Expr | None:
    """The limit that a limit is taken of."""
    inner = query.body.args[1] if isinstance(query, LimitOf) and isinstance(query.body, Answered) else None
    return inner if isinstance(inner, LimitOf) else None


def _from_inside_out(query: LimitOf, facts: Facts) -> list[Expr]:
    """The limit, with more and more of what is inside it worked out."""
    inner, body = inner_limit(query), plain(query.body)
    bodies = [] if inner is None else _from_inside_out(inner, facts)
    bodies += [facts.tidy(body)] if contains(query.body, Answered) and is_readable(body) else []
    return [LimitOf(line, *query.args[1:]) for line in bodies]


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
