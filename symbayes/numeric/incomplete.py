"""The incomplete beta and gamma functions."""

from __future__ import annotations

from symbayes.errors import Undefined
from symbayes.numeric.balls import HALF, INFINITY, ONE, ZERO, Ball, is_infinite


def lower_gamma(a: Ball, x: Ball) -> Ball:
    return ZERO if x <= 0 else ONE if x == INFINITY else x.gamma_lower(a, regularized=1)


def upper_gamma(a: Ball, x: Ball) -> Ball:
    return ONE if x <= 0 else ZERO if x == INFINITY else x.gamma_upper(a, regularized=1)


def incomplete_beta(x: Ball, a: Ball, b: Ball) -> Ball:
    if a <= 0 or b <= 0:
        raise Undefined("the incomplete beta function needs positive shapes")
    if x <= 0 or x >= 1:
        return ZERO if x <= 0 else ONE
    return 1 - (1 - x).beta_lower(b, a, regularized=1) if x * (a + b) > a else x.beta_lower(a, b, regularized=1)


def student_cdf(x: Ball, df: Ball) -> Ball:
    if is_infinite(x):
        return ONE if x > 0 else ZERO
    tail = incomplete_beta(df / (df + x * x), df / 2, HALF) / 2
    return 1 - tail if x > 0 else tail
