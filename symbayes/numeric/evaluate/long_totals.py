"""Totals over a long sample, a whole column at a time.

Floats are summed as distances from a middling value, so that `Σ x² - (Σ x)²/n` keeps its digits far from 0.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial, reduce
from itertools import product, repeat
from typing import Any

from sympy import Abs, Add, Expr, Mul, Pow, Rational, S, cos, exp, log, sin

from symbayes.numeric.evaluate.memory import Column, hashed

_FUNCTIONS: dict[type, Callable[..., Any]] = {
    Add: operator.add,
    Mul: operator.mul,
    Pow: math.pow,
    Abs: abs,
    log: math.log,
    exp: math.exp,
    sin: math.sin,
    cos: math.cos,
}
_MOST_DEGREE = 8

Columns = tuple[tuple[Expr, Column], ...]


def long_total(term: Expr, samples: Mapping[Any, Sequence[Any]]) -> Rational | None:
    """Of a product of powers. None where floats cannot give it: at an overflow, say, or a special function."""
    columns = tuple((member, hashed(sample)) for member, sample in samples.items())
    factors = [factor.as_base_exp() for factor in Mul.make_args(term)]
    powers = [(b, int(k)) if k.is_Integer and 0 < k <= _MOST_DEGREE else (b**k, 1) for b, k in factors]
    bases, degrees = zip(*powers, strict=True)
    try:
        centres = [Rational(_centre(base, columns)) for base in bases]
        return Add(
            *(
                _about_centres(bases, taken, columns)
                * Mul(*(math.comb(n, k) * c ** (n - k) for c, n, k in zip(centres, degrees, taken, strict=True)))
                for taken in product(*(range(degree + 1) for degree in degrees))
            )
        )
    except (ArithmeticError, ValueError, TypeError, KeyError):
        return None


@lru_cache(maxsize=32)
def _centre(base: Expr, columns: Columns) -> Any:
    """One of the values, so that whole numbers stay whole."""
    some = sorted(_values(base, {member: column.members[::97] for member, column in columns}))
    return some[len(some) // 2]


@lru_cache(maxsize=32)
def _about_centres(bases: tuple[Expr, ...], degrees: tuple[int, ...], columns: Columns) -> Rational:
    """`Σ Π (base - centre)^degree`."""
    samples = {member: column.members for member, column in columns}
    parts, is_float = [], False
    for base, degree in zip(bases, degrees, strict=True):
        if degree:
            centre = _centre(base, columns)
            distances = map(operator.sub, _values(base, samples), repeat(centre))
            parts.append(distances if degree == 1 else map(pow, distances, repeat(degree)))
            is_float |= isinstance(centre, float)
    if not parts:
        return S(len(columns[0][1].members))
    total = (math.fsum if is_float else sum)(reduce(partial(map, operator.mul), parts))
    return Rational(*total.as_integer_ratio()) if isinstance(total, float) else Rational(total)


def _values(expr: Expr, samples: Mapping[Expr, Sequence[Any]]) -> Iterable[Any]:
    if expr in samples:
        return samples[expr]
    if expr.is_number:
        return repeat(expr.p if expr.is_Integer else float(expr))
    apply, parts = partial(map, _FUNCTIONS[type(expr)]), [_values(arg, samples) for arg in expr.args]
    return reduce(apply, parts) if parts[1:] else apply(*parts)
