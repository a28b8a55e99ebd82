"""SymPy's `Mul`, `Pow` and `exp`, told to evaluate only where that can change something.

To build `1/(1/a + 1/b)`, or any product that holds it, SymPy asks whether `1/a` is infinite, and takes a millisecond
to find that it cannot tell.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cmp_to_key, lru_cache

from sympy import Basic, Expr, Float, Mul, Pow, S, exp, log

from symbayes.algebra.nodes import Inert, contains

_IN_ORDER = cmp_to_key(Basic.compare)  # as `Mul` keeps its arguments
_SPECIAL = (log, Float, *map(type, (S.ImaginaryUnit, S.Infinity, S.NegativeInfinity, S.ComplexInfinity)))


@lru_cache(maxsize=4096, typed=True)
def multiplied(*factors: Expr) -> Expr:
    """The same expression as `Mul(*factors)`."""
    number, others = S.One, []
    for factor in (inner for outer in factors for inner in Mul.make_args(outer)):
        if factor.is_Rational:
            number = factor if number is S.One else number * factor
        else:
            others.append(factor)
    bases = {factor.args[0] if factor.is_Pow else factor.as_base_exp()[0] for factor in others}
    is_spread = len(others) == 1 and others[0].is_Add
    if number is S.Zero or is_spread or len(bases) < len(others) or _may_combine(bases):
        return Mul(*factors)
    return Mul._from_args(
        ([number] if number is not S.One else []) + sorted(others, key=_IN_ORDER), is_commutative=True
    )


@lru_cache(maxsize=4096, typed=True)
def raised_to(base: Expr, exponent: Expr) -> Expr:
    """The same expression as `Pow(base, exponent)`."""
    if exponent.is_Integer and base.is_commutative and not base.is_number:
        if base.is_Mul:
            return multiplied(*(raised_to(factor, exponent) for factor in base.args))
        if base.is_Pow and _is_opaque(base.base):
            base, exponent = base.base, base.exp * exponent
    if exponent.is_Rational and exponent.q == 2 and _is_reciprocal_of_either_sign(base):
        stays = True
    elif exponent.is_number:
        stays = exponent.is_Rational and exponent is not S.Zero and exponent is not S.One and _is_opaque(base)
    else:
        is_plain = exponent.is_commutative and not contains(exponent, log)  # b^(1/log b) is e
        stays = is_plain and (_is_opaque(base) or base.is_Rational and base.p > 0 and base is not S.One)
    return Pow(base, exponent, evaluate=not stays)


def exp_of(argument: Expr) -> Expr:
    """The same expression as `exp(argument)`."""
    return exp(argument, evaluate=argument.is_number or not argument.is_commutative or contains(argument, _SPECIAL))


def with_arguments(expr: Basic, args: Sequence[Basic]) -> Expr:
    """The same expression as `expr.func(*args)`."""
    return _BUILDERS.get(type(expr), expr.func)(*args)


_BUILDERS: dict[type, Callable[..., Expr]] = {Mul: multiplied, Pow: raised_to, exp: exp_of}


def _is_reciprocal_of_either_sign(base: Expr) -> bool:
    """For its root SymPy works out the real part and the argument of what is below, and then leaves it alone."""
    if not (base.is_Pow and base.exp is S.NegativeOne and _is_opaque(base.base)):
        return False
    return base.base.is_negative is None and base.base.is_extended_nonnegative is None


def _may_combine(bases: set[Expr]) -> bool:
    """Powers of two numbers may, as `2^x 3^x` does; a power of one whole number stays as it is."""
    others = [base for base in bases if not (_is_opaque(base) or base.is_NumberSymbol)]
    return len(others) > 1 or any(not (base.is_Integer and base.p > 1) for base in others)


def _is_opaque(base: Expr) -> bool:
    """Whether SymPy has no rule for its powers."""
    return bool(
        (base.is_Symbol or isinstance(base, Inert) or base.is_Add and not base.is_number) and base.is_commutative
    )
