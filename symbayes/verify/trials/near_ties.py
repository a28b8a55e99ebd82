"""Differences that are too small for the working precision, as that of `Φ(1000)` from 1 is."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sympy import Basic, Expr, Rational, S, erf, exp, sqrt, tanh

from symbayes.algebra import special
from symbayes.algebra.calculus import Binder, Computed, IntegralOf, SumOf, Values
from symbayes.algebra.conditions import Greater
from symbayes.algebra.nodes import contains, symbols_of
from symbayes.algebra.queries import CdfOf, ProbabilityOf
from symbayes.algebra.rational import cancelled
from symbayes.algebra.samples import Aggregate
from symbayes.algebra.written import plain, rebuilt, substitute
from symbayes.derive.context import Context
from symbayes.derive.moments import averages as moments
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.numeric.balls import MP, Real
from symbayes.numeric.evaluate.values import evaluate
from symbayes.verify.claims import answers_in, with_answers

ROUGH_DIGITS = 8
_CDFS = (special.Phi, *special.TABULATED)
_SATURATING = (*_CDFS, erf, tanh)


def by_complements(side: Expr, point: Values, context: Context, ready: Callable[[Expr], Expr]) -> Expr | None:
    """With each probability that is nearly 1 as one minus the rest, so that the ones cancel; None if there is none.

    `ready` prepares a formula for evaluation.
    """
    rests = {}
    for answer in answers_in(side):
        value, query = answer.args
        if isinstance(query, ProbabilityOf | CdfOf) and contains(value, Binder) and _is_nearly_one(ready(value), point):
            rest = Greater(query.args[1].variable, query.args[1].value) if isinstance(query, CdfOf) else query.body
            rest = rest if isinstance(query, CdfOf) else plain(rest).negated()
            rests[answer] = 1 - moments.probability(rest, query.conditions, context.fresh()).value
    expr = plain(ready(with_answers(side, rests)))
    turned = _turned(expr, point)
    return cancelled(turned) if rests or turned != expr else None


def _turned(expr: Basic, point: Values) -> Expr:
    if not contains(expr, _SATURATING) or isinstance(expr, Binder | Aggregate | Computed):
        return expr
    node = rebuilt(expr, [_turned(arg, point) for arg in expr.args])
    if isinstance(node, erf):
        return _turned(2 * special.Phi(sqrt(2) * node.args[0]) - 1, point)
    if isinstance(node, tanh):
        return 1 - 2 / (exp(2 * node.args[0]) + 1)
    return 1 - _complement(node) if isinstance(node, _CDFS) and _is_nearly_one(node, point) else node


def _complement(node: Expr) -> Expr:
    first, *rest = node.args
    if isinstance(node, special.LowerGamma | special.UpperGamma):
        return (special.UpperGamma if isinstance(node, special.LowerGamma) else special.LowerGamma)(*node.args)
    return node.func(1 - first, *rest[::-1]) if isinstance(node, special.IncompleteBeta) else node.func(-first, *rest)


def _is_nearly_one(expr: Expr, point: Values) -> bool:
    try:
        return bool(abs(evaluate(expr, point, ROUGH_DIGITS) - 1) < 10 ** (2 - ROUGH_DIGITS))
    except DoesNotExist:  # as in a case that does not apply
        return False


def may_hide(expr: Basic, points: Sequence[Values], digits: int) -> bool:
    """Whether some part is so small or so large, at all these points, that the digits of the whole need not show it."""
    limit = MP.mpf(10) ** digits
    if expr.is_Rational:
        return bool(max(abs(expr.p), expr.q) > limit)
    if isinstance(expr, IntegralOf | SumOf):
        return _integral_may_hide(expr, points[0], digits)
    if isinstance(expr, Binder | Aggregate | Computed):
        return False
    parts = expr.args if expr.is_Add else [expr, _complement(expr)] if isinstance(expr, _CDFS) else ()
    for part in parts:
        sizes = [size for point in points if (size := _size(part, point))]
        if sizes and not any(1 / limit < size < limit for size in sizes):
            return True
    return any(may_hide(arg, points, digits) for arg in expr.args)


def _integral_may_hide(node: Expr, point: Values, digits: int) -> bool:
    """It stops far out in a tail, or its integrand hides a part throughout."""
    body, x, lower, upper = node.args
    ends = [end for end in (lower, upper) if not end.is_infinite]
    heights = [height for end in ends if (height := _size(substitute(body, {x: end}), point))]
    if heights and (whole := _size(node, point)) and min(heights) * 10**digits < whole:
        return True
    start = ends[0] if ends else S.Zero
    steps = (0, 1, 10, -1, -10) if not ends else (1, 2, 10) if upper.is_infinite else (-1, -2, -10)
    inside = [lower + (upper - lower) * Rational(k, 8) for k in (1, 4, 7)] if ends[1:] else [start + k for k in steps]
    inside = [value for value in inside if x not in symbols_of(value)]
    return bool(inside) and may_hide(body, [{**point, x: value} for value in inside], digits)


def _size(expr: Expr, point: Values) -> Real | None:
    try:
        return abs(evaluate(expr, point, 3))
    except (CannotDerive, DoesNotExist):
        return None  # as in a case that does not apply
