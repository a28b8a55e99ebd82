"""Arithmetic at its edges: infinities, zeros and negative numbers. A ball too wide to decide on gives `UNKNOWN`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from flint import arb

from symbayes.errors import Undefined
from symbayes.numeric.balls import (
    INFINITY,
    MINUS_INFINITY,
    ONE,
    UNKNOWN,
    ZERO,
    Ball,
    is_infinite,
    is_signed,
    sign_of,
)


def infinite_sum(terms: Sequence[Ball]) -> Ball:
    """A sum with a term that is not finite."""
    if not all(term.is_finite() or is_infinite(term) for term in terms):
        return UNKNOWN
    signs = {sign_of(term) for term in terms if is_infinite(term)}
    if len(signs) > 1:
        raise Undefined("infinity minus infinity has no value")
    return INFINITY if 1 in signs else MINUS_INFINITY


def infinite_product(factors: Sequence[Ball]) -> Ball:
    """A product with a factor that is not finite."""
    if not all(factor.is_finite() or is_infinite(factor) for factor in factors):
        return UNKNOWN
    if any(factor.is_zero() for factor in factors):
        raise Undefined("zero times infinity has no value")
    return (UNKNOWN, INFINITY, MINUS_INFINITY)[math.prod(map(sign_of, factors))]


def square(x: Ball) -> Ball:
    value = x * x
    return value if value.is_finite() else infinite_product((x, x))


def edge_power(base: Ball, exponent: Ball) -> Ball:
    """A power that Arb leaves open."""
    if exponent.is_zero() or base == ONE:
        return ONE
    if base.is_zero():
        if exponent < 0:
            raise Undefined("division by zero")
        return ZERO if exponent > 0 else UNKNOWN
    if base < 0:
        if not exponent.contains_integer():
            raise Undefined("a fractional power of a negative number is not real")
        if (integer := exponent.unique_fmpz()) is None:
            return UNKNOWN
        size = edge_power(INFINITY, exponent) if is_infinite(base) else (-base) ** integer
        return -size if integer % 2 else size
    if base > 0 and (is_infinite(base) or is_infinite(exponent)):
        return (UNKNOWN, INFINITY, ZERO)[sign_of(exponent) * (1 if base > 1 else -1 if base < 1 else 0)]
    return UNKNOWN


def exponential(x: Ball) -> Ball:
    value = x.exp()
    return INFINITY if not value.is_finite() and x == INFINITY else value


def logarithm(x: Ball) -> Ball:
    if x > ZERO:
        return x.log() if x.is_finite() else INFINITY
    if x.is_zero():
        raise Undefined("the log of zero is not defined")
    if x < ZERO:
        raise Undefined("the log of a negative number is not defined")
    return UNKNOWN


def signum(x: Ball) -> Ball:
    return arb(sign_of(x)) if is_signed(x) or x.is_zero() else UNKNOWN


def angle(y: Ball, x: Ball) -> Ball:
    if x.is_zero() and y.is_zero():
        raise Undefined("atan2(0, 0) is not defined")
    return arb.atan2(y, x)


def with_limits(function: Callable[[Ball], Ball], below: Ball | None, above: Ball | None) -> Callable[[Ball], Ball]:
    """The function, taking these values at minus and plus infinity."""

    def extended(x: Ball) -> Ball:
        if not is_infinite(x):
            return function(x)
        if (limit := above if x > 0 else below) is None:
            raise Undefined("the function has no value at infinity")
        return limit

    return extended


def within(function: Callable[[Ball], Ball], lower: Ball, upper: Ball) -> Callable[[Ball], Ball]:
    def checked(x: Ball) -> Ball:
        if x < lower or x > upper:
            raise Undefined("the result is not a real number")
        return function(x)

    return checked
