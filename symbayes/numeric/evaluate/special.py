"""Special functions on balls."""

from __future__ import annotations

from flint import arb

from symbayes.errors import Undefined
from symbayes.numeric.balls import (
    HALF,
    INFINITY,
    MINUS_INFINITY,
    ONE,
    UNKNOWN,
    ZERO,
    Ball,
    complement,
    is_infinite,
    two_to,
)


def gamma(x: Ball) -> Ball:
    value = x.gamma()
    if value.is_finite():
        return value
    _refuse_pole(x)
    return INFINITY if x == INFINITY else UNKNOWN


def factorial(x: Ball) -> Ball:
    return gamma(x + 1)


def beta(a: Ball, b: Ball) -> Ball:
    return gamma(a) * gamma(b) * (a + b).rgamma()


def choose(n: Ball, k: Ball) -> Ball:
    if n < 0 and n.is_integer() and k.is_integer():
        return ZERO if k < 0 else (-ONE) ** k * choose(k - n - 1, k)
    return gamma(n + 1) * (k + 1).rgamma() * (n - k + 1).rgamma()


def polygamma(order: Ball, x: Ball) -> Ball:
    _refuse_pole(x)
    if x == INFINITY:
        return INFINITY if order.is_zero() else ZERO
    return x.digamma() if order.is_zero() else (-ONE) ** (order + 1) * (order + 1).gamma() * (order + 1).zeta(x)


def normal_cdf(x: Ball) -> Ball:
    if is_infinite(x):
        return ONE if x > 0 else ZERO
    if x > 3:
        return complement((x * HALF.sqrt()).erfc() * HALF)
    return (-x * HALF.sqrt()).erfc() * HALF


def normal_quantile(p: Ball) -> Ball:
    if p < 0 or p > 1:
        raise Undefined("a probability must lie between 0 and 1")
    if p.is_zero() or p == ONE:
        return MINUS_INFINITY if p.is_zero() else INFINITY
    return ((1 - p) * 2).erfcinv() / HALF.sqrt() if p > HALF else -(p * 2).erfcinv() / HALF.sqrt()


def bessel_i(order: Ball, x: Ball) -> Ball:
    if x < 0 and not order.is_integer():
        raise Undefined("besseli of a negative number is not real")
    return INFINITY if x == INFINITY else x.bessel_i(order)


def bessel_k(order: Ball, x: Ball) -> Ball:
    if x <= 0:
        raise Undefined("besselk needs a positive argument")
    return ZERO if x == INFINITY else x.bessel_k(order)


def erf(x: Ball) -> Ball:
    return arb(1 if x > 0 else -1) if is_infinite(x) else x.erf()


def _refuse_pole(x: Ball) -> None:
    if x < HALF and x.rad() < two_to(-1000) and x.contains_integer() and (x.is_zero() or x < -HALF):
        raise Undefined("the gamma function is not defined at zero or a negative integer")
