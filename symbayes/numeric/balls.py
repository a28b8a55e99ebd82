"""The two kinds of number: `mpf` at the interface, and inside it Arb's balls, whose radius bounds their error."""

from __future__ import annotations

import math
import numbers
import threading
from typing import Any, TypeAlias

from flint import arb, ctx, fmpq
from mpmath import MPContext
from mpmath.libmp import from_man_exp

from symbayes.errors import InputError, Undefined

Ball: TypeAlias = Any
Real: TypeAlias = Any
"""An `mpf` of the context `MP`."""

MP = MPContext()
MP.prec = 320  # for callers' arithmetic on our results; never changed, so threads can share it

ZERO, ONE, HALF = arb(0), arb(1), arb(0.5)
INFINITY, MINUS_INFINITY, UNKNOWN = arb.pos_inf(), arb.neg_inf(), arb.nan()
MAX_PRECISION = 4096
_MOST_COMPLEMENT_BITS = 1 << 20
_UNIT = arb(0, 1)
_LOCK = threading.RLock()


class precision:
    """Sets Arb's precision for a block. It is one setting for the whole process, so threads take turns."""

    __slots__ = ("before", "bits")

    def __init__(self, bits: int) -> None:
        self.bits = bits

    def __enter__(self) -> None:
        _LOCK.acquire()
        self.before, ctx.prec = ctx.prec, self.bits

    def __exit__(self, *details: object) -> None:
        ctx.prec = self.before
        _LOCK.release()


def bits_for(digits: int) -> int:
    return math.ceil(digits * math.log2(10)) + 2


def digits_for(bits: int) -> int:
    return math.ceil(bits * math.log10(2))


def working_precision(goal: int) -> int:
    """Whole machine words, with about one to spare."""
    return (goal + 119) // 64 * 64


def ball(number: Any) -> Ball:
    """A Python, mpmath or SymPy number. A float means the decimal that it prints as."""
    if isinstance(number, arb):
        return number
    if isinstance(number, int):
        return arb(number)
    if isinstance(number, numbers.Rational):
        return arb(fmpq(int(number.numerator), int(number.denominator)))
    if not hasattr(number, "_mpf_"):
        try:
            number = float(number)
        except (TypeError, ValueError):
            raise InputError("{} is not a number", number) from None
    if number != number:
        raise Undefined("a value is not a number")
    if isinstance(number, float):
        return arb(repr(number)) if math.isfinite(number) else arb(number)
    sign, mantissa, exponent, _ = number._mpf_
    if mantissa or not exponent:
        return arb((int(-mantissa if sign else mantissa), int(exponent)))
    return MINUS_INFINITY if sign else INFINITY


def real(value: Ball) -> Real:
    """The midpoint without its meaningless bits, so that a ball around 1 gives exactly 1."""
    if is_infinite(value):
        return MP.inf if value > 0 else MP.ninf
    mantissa, exponent = value.mid().man_exp()
    bits = 0 if value.is_exact() else max(value.rel_accuracy_bits() - 1, 8)
    return MP.make_mpf(from_man_exp(int(mantissa), int(exponent), bits, "n"))


def has_been_rounded(number: Any) -> bool:
    """Whether it is an `mpf` with more bits than a short binary number, such as a count, has."""
    return bool(hasattr(number, "_mpf_") and number._mpf_[3] > 48)


def is_infinite(value: Ball) -> bool:
    return not value.is_finite() and value in (INFINITY, MINUS_INFINITY)


def is_signed(value: Ball) -> bool:
    """Whether the ball is certainly positive or certainly negative."""
    return bool(value > ZERO or value < ZERO)


def sign_of(value: Ball) -> int:
    """0 for a ball that holds zero."""
    return 1 if value > ZERO else -1 if value < ZERO else 0


def widened(value: Ball, error: Ball) -> Ball:
    return value + _UNIT * error


def complement(tail: Ball) -> Ball:
    """`1 - tail`. Once the precision has been raised it keeps all of the tail's digits, for a later `1 - ...`."""
    if ctx.prec <= 256 or not ZERO < tail < HALF or (lost := -magnitude(tail)) > _MOST_COMPLEMENT_BITS:
        return ONE - tail
    with precision(ctx.prec + lost):
        return ONE - tail


def two_to(exponent: int) -> Ball:
    return arb((1, exponent))


def magnitude(value: Ball) -> int:
    """About log2 of a finite, nonzero midpoint."""
    mantissa, exponent = value.mid().man_exp()
    return int(exponent + mantissa.bit_length())


def whole(value: Ball) -> int:
    """The floor of the midpoint."""
    mantissa, exponent = map(int, value.mid().man_exp())
    return mantissa << exponent if exponent >= 0 else mantissa >> -exponent
