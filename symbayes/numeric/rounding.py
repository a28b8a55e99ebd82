"""Numbers as text."""

from __future__ import annotations

import math
import numbers
from fractions import Fraction
from typing import Any

from symbayes.errors import LimitExceeded
from symbayes.numeric.balls import MP

_PLAIN_EXPONENTS = range(-4, 15)
_EXACT_BITS = 20_000  # past this size a number is scaled before it is made a fraction
_LARGEST_EXPONENT = 3 * 10**60
_TIE = Fraction(1, 10**32)


def significant(number: Any, digits: int) -> str:
    """The number rounded to so many significant digits, trailing zeros kept, a tie away from zero."""
    if not isinstance(number, numbers.Rational | float):
        number = MP.convert(number)
    if number in (math.inf, -math.inf) or number == 0:
        return "0" if number == 0 else "inf" if number > 0 else "-inf"
    size, shift = _scaled(abs(number))
    exponent = math.floor(math.log10(size.numerator) - math.log10(size.denominator)) + 1
    while size < Fraction(10) ** exponent:
        exponent -= 1
    # A decimal tie such as 0.15 arrives as a binary number just beside it.
    slack = _TIE if hasattr(number, "_mpf_") and digits < 24 else 0
    figures = str(math.floor(size * (1 + slack) * Fraction(10) ** (digits - 1 - exponent) + Fraction(1, 2)))
    return ("-" if number < 0 else "") + _written(figures[:digits], exponent + shift + len(figures) - digits)


def _scaled(size: Any) -> tuple[Fraction, int]:
    """A fraction, and the power of ten that it is to be multiplied by."""
    if isinstance(size, float):
        return Fraction(repr(float(size))), 0
    if isinstance(size, numbers.Rational):
        return Fraction(int(size.numerator), int(size.denominator)), 0
    if abs(size.exp) > _LARGEST_EXPONENT:
        raise LimitExceeded("a number here is too large or too small to print: the limit is an exponent of 60 digits")
    shift = int(MP.log10(size)) if abs(size.exp) > _EXACT_BITS else 0
    mantissa, exponent = (size / MP.mpf(10) ** shift).man_exp
    return int(mantissa) * Fraction(2) ** int(exponent), shift


def _written(figures: str, exponent: int) -> str:
    if exponent not in _PLAIN_EXPONENTS:
        return f"{figures[0]}.{figures[1:]}".rstrip(".") + f"e{exponent}"
    if exponent < 0:
        return "0." + "0" * (-exponent - 1) + figures
    figures = figures.ljust(exponent + 1, "0")
    return f"{figures[: exponent + 1]}.{figures[exponent + 1 :]}".rstrip(".")
