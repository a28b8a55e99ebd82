"""The incomplete beta and gamma functions.

The smaller tail is found, and the larger is one less that. Arb's series serve small shapes. They slow down and lose
accuracy as the shapes grow, so then the tail is integrated on the log or logit scale, at a cost that does not grow.
"""

from __future__ import annotations

from collections.abc import Callable

from flint import ctx

from symbayes.errors import Undefined
from symbayes.numeric.balls import (
    HALF,
    INFINITY,
    ONE,
    UNKNOWN,
    ZERO,
    Ball,
    complement,
    is_infinite,
    is_signed,
    magnitude,
    precision,
    two_to,
    widened,
    working_precision,
)
from symbayes.numeric.evaluate.scope import Scope
from symbayes.numeric.integrate.gauss import gauss_rule
from symbayes.numeric.integrate.panels import Panel, refined, total_of

_GAMMA_SERIES_SHAPE = 60
_BETA_SERIES_SHAPES = 400
_BETA_SERIES_COUNT = 100  # a + b times the distance to the nearer end
_SPARE_BITS = 8
_MOST_BITS = 340


def lower_gamma(a: Ball, x: Ball, goal: int) -> Ball:
    return _gamma_tail(a, x, False, goal)


def upper_gamma(a: Ball, x: Ball, goal: int) -> Ball:
    return _gamma_tail(a, x, True, goal)


def _gamma_tail(a: Ball, x: Ball, upward: bool, goal: int) -> Ball:
    if a < 0 or a.is_zero() and not x > 0:
        raise Undefined("the incomplete gamma function needs a positive shape")
    if x <= 0 or x == INFINITY or a.is_zero() or a == INFINITY:
        return ONE if upward == bool(x <= 0 or a == INFINITY) else ZERO
    if not (x > 0 and a > 0):
        return UNKNOWN
    beyond = bool(x.mid() > a.mid())
    if a < _GAMMA_SERIES_SHAPE:
        tail = x.gamma_upper(a, regularized=1) if beyond else x.gamma_lower(a, regularized=1)
    else:
        side = 1 if beyond else -1
        with precision(ctx.prec + magnitude(a) + 16):
            area = _area(lambda s: a * (s := side * s) - x * s.expm1(), abs(x - a), x, goal)
            tail = (a * x.log() - x - a.lgamma()).exp() * area
    return tail if beyond == upward else complement(tail)


def incomplete_beta(x: Ball, a: Ball, b: Ball, goal: int) -> Ball:
    return _beta_cdf(x, 1 - x, a, b, goal)


def _beta_cdf(x: Ball, rest: Ball, a: Ball, b: Ball, goal: int) -> Ball:
    """`rest` is `1 - x`, which the caller may know more accurately."""
    if a < 0 or b < 0 or a.is_zero() and b.is_zero():
        raise Undefined("the incomplete beta function needs positive shapes")
    if x <= 0 or rest <= 0:
        return ZERO if x <= 0 else ONE
    if a.is_zero() or b.is_zero():
        return ONE if a.is_zero() else ZERO
    if (x * b).mid() > (rest * a).mid():
        return complement(_beta_tail(rest, x, b, a, goal))
    return _beta_tail(x, rest, a, b, goal)


def _beta_tail(x: Ball, rest: Ball, a: Ball, b: Ball, goal: int) -> Ball:
    """Up to an `x` that is below the mean."""
    size = a + b
    if not (x.is_finite() and size.is_finite() and a > 0 and b > 0):
        return UNKNOWN
    if not x > 0:
        return widened(ZERO, _beta_tail(x.upper(), rest, a, b, goal).abs_upper()) if x.upper() < 1e-9 else UNKNOWN
    if size < _BETA_SERIES_SHAPES:
        return x.beta_lower(a, b, regularized=1)
    if x.min(rest) * size < _BETA_SERIES_COUNT and min(a.mid(), b.mid()) < _BETA_SERIES_SHAPES:
        with precision(ctx.prec + 3 * _BETA_SERIES_COUNT):
            return x.beta_lower(a, b, regularized=1) if x < rest else 1 - rest.beta_lower(b, a, regularized=1)
    with precision(ctx.prec + magnitude(size) + 16):
        if x < HALF:
            logs = a * x.log() + b * (-x).log1p()
            area = _area(lambda s: -a * s - size * (x * (-s).expm1()).log1p(), abs(a - size * x), size * x * rest, goal)
        else:
            logs = a * (-rest).log1p() + b * rest.log()
            area = _area(
                lambda s: b * s - size * (rest * s.expm1()).log1p(), abs(size * rest - b), size * x * rest, goal
            )
        return (logs + size.lgamma() - a.lgamma() - b.lgamma()).exp() * area


def student_cdf(x: Ball, df: Ball, goal: int) -> Ball:
    if df <= 0:
        raise Undefined("the degrees of freedom must be positive")
    if is_infinite(x):
        return ONE if x > 0 else ZERO
    if not is_signed(x):
        return widened(HALF, x.abs_upper())
    tail = _beta_cdf(df / (df + x * x), x * x / (df + x * x), df / 2, HALF, goal) / 2
    return complement(tail) if x > 0 else tail


def goal_for(scope: Scope) -> int:
    """The accuracy to integrate to, which rises with any precision that was added against cancellation."""
    return min(scope.goal + _SPARE_BITS + max(int(ctx.prec) - working_precision(scope.goal), 0), _MOST_BITS)


def _area(exponent: Callable[[Ball], Ball], slope: Ball, curvature: Ball, goal: int) -> Ball:
    """The integral over `s > 0` of the exponential of a concave function that falls from 0 with this slope."""

    def function(s: Ball) -> Ball:
        return exponent(s).exp()

    def panel(start: Ball, end: Ball) -> Panel:
        return rule.panel(function, start, end, (function(start), function(end)))

    def halves(whole: Panel) -> list[Panel]:
        centre = ((whole.start + whole.end) * HALF).mid()
        return [panel(whole.start, centre), panel(centre, whole.end)]

    rule, negligible = gauss_rule(goal), two_to(-goal - 12)
    start, end = ZERO, (1 / (slope / goal * 2 + (curvature / goal).sqrt() + ONE / 16)).mid()
    panels = [panel(start, end)]
    while (height := function(end)) > negligible:
        start, end = end, 2 * end
        panels.append(panel(start, end))
    # By concavity, what lies beyond is less than under the exponential through the first and last points.
    beyond = height.abs_upper() * end / -exponent(end)
    return widened(total_of(refined(panels, halves, goal, costly=True)), beyond)
