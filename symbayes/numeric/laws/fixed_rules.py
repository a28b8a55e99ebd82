"""Gaussian rules with a fixed number of nodes, each placed to suit a stretch of a distribution's support."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple

from flint import arb

from symbayes.numeric.balls import MP, ONE, ZERO, Ball, Real, precision, real
from symbayes.numeric.laws.law import NumericLaw

_BITS = 200
_NORMAL_SCORE = 1.5  # the quantiles that set a rule's scale lie so many standard deviations out
_THIN_TAIL = 1e-6
_NOTHING = 1e-300
_STEPS = 1 << 30


class Rule(NamedTuple):
    """A classical rule in `u`, where `centre + scale u` is the variable itself, or else its logarithm or logit."""

    name: str
    lower: Real
    upper: Real
    centre: Real
    scale: Real

    def points(self, count: int) -> list[tuple[Real, Real]]:
        """Each node in the variable, with the weight that multiplies the whole integrand there."""
        placed = ((self._placed(self.centre + self.scale * u), weight) for u, weight in _nodes(self.name, count))
        return [(x, abs(self.scale) * slope * weight) for (x, slope), weight in placed]

    def _placed(self, t: Real) -> tuple[Real, Real]:
        lower, upper = self.lower, self.upper
        if self.name != "Hermite" or MP.isinf(lower) and MP.isinf(upper):
            return t, MP.one
        grown = MP.exp(t)
        if MP.isinf(lower) or MP.isinf(upper):
            return upper - grown if MP.isinf(lower) else lower + grown, grown
        return lower + (upper - lower) * grown / (1 + grown), (upper - lower) * grown / (1 + grown) ** 2


def rule_for(law: NumericLaw, lower: Real, upper: Real) -> Rule | None:
    """For a stretch on which the density is smooth; nothing if it has no mass."""
    below, above = law.cdf(lower), law.sf(upper)
    mass = law.sf(lower) - above if below > 0.5 else law.cdf(upper) - below
    if mass < _NOTHING:
        return None

    def at(share: Any) -> Real:
        return law.quantile(below + share * mass if below < 0.5 else 1 - above - (1 - share) * mass)

    tail = MP.ncdf(-_NORMAL_SCORE)
    first, last = at(tail), at(1 - tail)
    ends = [end for end in (lower, upper) if MP.isfinite(end)]
    heights = [law.pdf(end) for end in ends]
    is_wide = last - first > (upper - lower) / 8 or not lower < first < last < upper  # or its mass is only rounding
    if len(ends) == 2 and all(map(MP.isfinite, heights)) and is_wide:
        return Rule("Legendre", lower, upper, (lower + upper) / 2, (upper - lower) / 2)
    if len(ends) == 1 and mass / (last - first) / 2 < heights[0] < MP.inf:
        reach, far = at(MP.mpf(0.5)) - ends[0], at(1 - MP.mpf(_THIN_TAIL) if MP.isinf(upper) else _THIN_TAIL) - ends[0]
        if far / reach < 30:
            return Rule("Laguerre", lower, upper, ends[0], _short(reach / 2, reach))
    low, high = sorted(_unbounded(x, lower, upper) for x in (first, last))
    scale = (high - low) / (_NORMAL_SCORE * MP.sqrt(2))
    return Rule("Hermite", lower, upper, _short((low + high) / 2, scale), _short(scale, scale))


def _unbounded(x: Real, lower: Real, upper: Real) -> Real:
    if MP.isinf(lower) and MP.isinf(upper):
        return x
    return MP.log(upper - x if MP.isinf(lower) else x - lower if MP.isinf(upper) else (x - lower) / (upper - x))


def _short(value: Real, scale: Real) -> Real:
    """To two digits of the scale, so that a reader can repeat the sum."""
    unit = MP.mpf(10) ** (MP.floor(MP.log10(abs(scale))) - 1)
    return MP.nint(value / unit) * unit


@lru_cache(maxsize=32)
def _nodes(name: str, count: int) -> list[tuple[Real, Real]]:
    """The weights are divided by the rule's weight function."""
    with precision(_BITS):
        if name == "Legendre":
            pairs = [arb.legendre_p_root(count, k, weight=True) for k in reversed(range(count))]
        else:
            pairs = [_polished(name, count, arb(start)) for start in _rough_nodes(name, count)]
        return [(real(node), real(weight)) for node, weight in pairs]


def _rough_nodes(name: str, count: int) -> list[float]:
    """The eigenvalues of the recurrence's matrix, by bisection on Sturm's count of those below a point."""
    rows = [(float(diagonal), float(below) ** 2) for diagonal, below, _ in _recurrence(name, count)]

    @cache
    def rank(step: int) -> int:
        pivot, negative, u = 1.0, 0, (step - _STEPS / 2) * 10 * count / _STEPS
        for diagonal, square in rows:
            pivot = diagonal - u - square / pivot or 1e-300
            negative += pivot < 0
        return negative

    return [(bisect_right(range(_STEPS), k, key=rank) - _STEPS / 2) * 10 * count / _STEPS for k in range(count)]


def _polished(name: str, count: int, u: Ball) -> tuple[Ball, Ball]:
    """Newton's method on the orthonormal polynomial. The weight is 1 over the lower ones' sum of squares."""
    for _ in range(5):
        before, value, slope_before, slope, squares = ZERO, ONE, ZERO, ZERO, ZERO
        for diagonal, below, above in _recurrence(name, count):
            squares += value * value
            slope_before, slope = slope, ((value + (u - diagonal) * slope - below * slope_before) / above).mid()
            before, value = value, (((u - diagonal) * value - below * before) / above).mid()
        u = (u - value / slope).mid()
    return u, (arb.pi().sqrt() * (u * u).exp() if name == "Hermite" else u.exp()) / squares


@lru_cache(maxsize=2)
def _recurrence(name: str, count: int) -> list[tuple[Ball, Ball, Ball]]:
    beside: Callable[[int], Ball] = (lambda k: (arb(k) / 2).sqrt()) if name == "Hermite" else arb
    return [(arb(0 if name == "Hermite" else 2 * k + 1), beside(k), beside(k + 1)) for k in range(count)]
