"""Sums in the scale in which their numbers were typed. Algebra clears fractions, and makes `7 + 5 n` of `1.4 + n`."""

from __future__ import annotations

from functools import lru_cache
from itertools import product

from sympy import Expr, Mul, Pow, Rational, S

from symbayes.render.notation import Notation

_MOST_SUMS = 4


def in_typed_scale(expr: Expr, notation: Notation) -> list[Expr]:
    """The factors of a product, with a number moved into each sum that it was taken out of."""
    factors = list(Mul.make_args(expr))
    if not (notation.typed or notation.decimals):
        return factors
    powers = [_as_power(factor) for factor in factors if _is_power_of_sum(factor)]
    scales = [_scales(base, exponent, notation) for base, exponent in powers]
    if len(powers) > _MOST_SUMS or not any(credit for choices in scales for credit in choices.values()):
        return factors
    numbers = [factor for factor in factors if factor.is_Rational or _is_surd(factor)]

    def left_over(choice: tuple[Rational, ...]) -> Expr:
        return Mul(*numbers, *(scale**-exponent for scale, (_, exponent) in zip(choice, powers, strict=True)))

    def cost(choice: tuple[Rational, ...]) -> tuple[float, int]:
        credit = max(choices[scale] for choices, scale in zip(scales, choice, strict=True))
        moved = sum(scale != 1 for scale in choice)
        return _complexity(left_over(choice)) / credit if credit else _complexity(Mul(*numbers)) + moved, -moved

    best = min(product(*scales), key=cost)
    if all(scale == 1 for scale in best):
        return factors
    sums = [
        scale * base if exponent == 1 else Pow(scale * base, exponent, evaluate=False)
        for scale, (base, exponent) in zip(best, powers, strict=True)
    ]
    others = [factor for factor in factors if factor not in numbers and not _is_power_of_sum(factor)]
    return [*Mul.make_args(left_over(best)), *sums, *others]


def is_like_typed(number: Rational, notation: Notation) -> bool:
    """Whether it is a typed decimal but for its sign and a whole number, as `2.4` and `-0.6` are for `1.4`."""
    return number.q > 1 and any((abs(number) - typed).q == 1 or (number - typed).q == 1 for typed in notation.decimals)


def typed_divisor(total: Expr, notation: Notation) -> Rational:
    """What a sum with whole coefficients is divided by to show its typed decimals; 1 if it has none."""
    scales = _scales(total, S.One, notation)
    return 1 / max(scales, key=scales.__getitem__)


def _is_power_of_sum(factor: Expr) -> bool:
    base, exponent = _as_power(factor)
    return bool(base.is_Add and exponent.is_Rational and exponent.q < 3)


def _as_power(factor: Expr) -> tuple[Expr, Expr]:
    """The root of a reciprocal is one power."""
    base, exponent = factor.args if factor.is_Pow else (factor, S.One)
    return (base.base, -exponent) if base.is_Pow and base.exp == -1 else (base, exponent)


def _is_surd(factor: Expr) -> bool:
    return bool(factor.is_Pow and factor.base.is_Rational and factor.exp is S.Half)


def _scales(total: Expr, exponent: Rational, notation: Notation) -> dict[Rational, int]:
    """What it might be multiplied by, each with how many times longer a number outside is worth that."""
    scales = {S.One: 0}
    content, primitive = _primitive(total)
    coefficients = [abs(term.as_coeff_Mul()[0]) for term in total.args]
    if notation.decimals and exponent.is_Integer and all(number.is_Integer for number in coefficients):
        leading = (abs(term.as_coeff_Mul()[0]) for term in total.args if not term.is_Number)
        for divisor in (number for number in leading if number > 1 and 10**6 % number == 0):
            scaled = [number / divisor for number in coefficients]
            is_typed = any(number.q > (1 if exponent == 2 else 2) and number in notation.decimals for number in scaled)
            halved = (number.q == 2 for number, term in zip(scaled, total.args, strict=True) if not term.is_Number)
            is_alike = any(is_like_typed(number, notation) for number in scaled) and not any(halved)
            scales[1 / divisor] = 100 if is_typed else int(is_alike)
    for typed in notation.typed:
        if typed.is_Add and _primitive(typed)[1] == primitive:
            scales[_primitive(typed)[0] / content] = 1
    return scales


@lru_cache(maxsize=1024)
def _primitive(total: Expr) -> tuple[Rational, Expr]:
    content, primitive = total.primitive()
    return content, primitive


def _complexity(number: Expr) -> int:
    parts = (factor.base if factor.is_Pow else factor for factor in Mul.make_args(number))
    return int(Mul(*(abs(part.p) * part.q for part in parts)))
