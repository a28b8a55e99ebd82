"""The checker's numbers: Python floats, which become mpmath numbers when they leave the range of a float.

A careful pass starts from mpmath numbers, so the same code then runs at high precision.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeAlias

from mpmath import MPContext

from symbayes.errors import Undefined

Number: TypeAlias = Any
Real = Callable[[Any], Number]
"""`float` or `MP.mpf`: the type that a calculation starts from."""

MP = MPContext()
MP.dps = 45
INF = math.inf
SMALL, LARGE = 1e-140, 1e140  # the product of two floats in this range is still a float


def converted(value: Any, real: Real) -> Number:
    """A SymPy, mpmath or Python number. A float means the decimal that it shows."""
    if hasattr(value, "denominator"):
        top, bottom = int(value.numerator), int(value.denominator)
        if real is float and abs(top) < LARGE and bottom < LARGE:
            return top / bottom
        value = MP.mpf(top) / bottom
    elif isinstance(value, float):
        return value if real is float else MP.mpf(repr(float(value)))
    return narrowed(MP.mpf(value)) if real is float else MP.mpf(value)


def narrowed(x: Number) -> Number:
    """As a float, if it is in range."""
    return float(x) if SMALL < abs(x) < LARGE or not x or abs(x) == INF else x


def _reach(real: Real) -> float:
    """The exponent past which not even its whole part is known, so that a power counts as 0 or infinite."""
    return 1e18 if real is float else 1e40


def exp(x: Number, real: Real = float) -> Number:
    if real is float and -300 < x < 300:
        return math.exp(x)
    if -(reach := _reach(real)) < x < reach:
        return MP.exp(x)
    if x != x:
        raise Undefined("not a number")
    return 0.0 if x < 0 else INF


def log(x: Number, real: Real = float) -> Number:
    """Of the absolute value."""
    if not x:
        return -INF
    return math.log(abs(x)) if type(x) is float and real is float else real(MP.log(abs(x)))


def power(base: Number, exponent: Number, real: Real = float) -> Number:
    if not base:
        if exponent < 0:
            raise Undefined("division by zero")
        return real(0 if exponent else 1)
    if base < 0 and exponent % 1:
        raise Undefined("a fractional power of a negative number")
    size = exponent * log(base)
    if real is float and -300 < size < 300 and type(base) is float:
        return base ** float(exponent)
    if not -_reach(real) < size < _reach(real):
        return real(1) if size != size else exp(size)
    return MP.mpf(base) ** exponent


def log_gamma(x: Number, real: Real = float) -> Number:
    if x <= 0 and not x % 1:
        return INF
    return math.lgamma(x) if real is float and type(x) is float else MP.loggamma(x).real


def gamma_ratio(above: list[Number], below: list[Number], real: Real) -> Number:
    """A product of gamma functions over another. Poles cancel, as in a binomial coefficient of a negative number."""
    if real is float and min(above + below) > 0:
        return exp(sum(map(log_gamma, above)) - sum(map(log_gamma, below)))
    value = MP.gammaprod(above, below)
    if abs(value) == INF:
        raise Undefined("a pole of the gamma function")
    return narrowed(value) if real is float else value


def order(left: Number, right: Number, real: Real = float) -> int:
    """The sign of `left - right`, taking numbers that differ only by rounding as equal."""
    if left == right:
        return 0
    if isinstance(left, str) or isinstance(right, str):
        return 1
    gap = left - right
    if abs(gap) < resolution(real) * 20 * min(abs(left), abs(right)):
        return 0
    return 1 if gap > 0 else -1


def resolution(real: Real) -> float:
    return 2.2e-16 if real is float else 1e-44
