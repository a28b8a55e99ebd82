"""Asymptotic series in a variable `t` that grows without bound: a few terms in powers, logarithms and exponentials."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cmp_to_key
from typing import Any, NamedTuple

from sympy import Add, Expr, Rational, S, log

from symbayes.algebra.rational import cancelled
from symbayes.algebra.written import exponential, power
from symbayes.errors import CannotDerive
from symbayes.model.facts import Facts

MAX_TERMS = 8

Scale = frozenset[tuple[Any, Expr]]
"""`exp(Σ coefficient · key)`. A key is a scale that grows, or a number `k` for the `k`-fold logarithm of `t`."""
UNIT: Scale = frozenset()
Term = tuple[Expr, Scale]


class Series(NamedTuple):
    """The terms, largest first, and the order of what is left out. A coefficient may yet be zero."""

    terms: tuple[Term, ...] = ()
    error: Scale | None = None


class NoSeries(CannotDerive):
    def __init__(self) -> None:
        super().__init__("its behaviour at an end of its range cannot be worked out")


class Unsettled(NoSeries):
    """The series depends on the sign of `margin`, which the facts leave open."""

    def __init__(self, margin: Expr) -> None:
        super().__init__()
        self.margin = margin


def constant(value: Expr) -> Series:
    return Series(((value, UNIT),) if value != 0 else ())


def iterated_log(times: int) -> Scale:
    """`t` itself for 0."""
    return frozenset([(times + 1, S.One)])


def _times(left: Scale, right: Scale) -> Scale:
    powers = dict(left)
    for key, coefficient in right:
        powers[key] = powers.get(key, S.Zero) + coefficient
    return frozenset(pair for pair in powers.items() if pair[1] != 0)


def _raised(scale: Scale, exponent: Expr) -> Scale:
    return frozenset((key, cancelled(coefficient * exponent)) for key, coefficient in scale if exponent != 0)


def _logarithm(scale: Scale) -> list[Term]:
    return [(coefficient, iterated_log(key) if isinstance(key, int) else key) for key, coefficient in scale]


class Arithmetic:
    """Of series whose coefficients have the signs that the facts give them."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self._orders: dict[tuple[Scale, Scale], int] = {}

    def sign(self, coefficient: Expr) -> int:
        sign = self.facts.sign(coefficient)
        if sign is None and (sign := self.facts.sign(short := self.facts.tidy(coefficient))) is None:
            raise Unsettled(short)
        return sign

    def order(self, left: Scale, right: Scale = UNIT) -> int:
        """1 if the left outgrows the right, -1 if the right outgrows the left, else 0."""
        if left != right and (left, right) not in self._orders:
            ratio = _times(left, _raised(right, S.NegativeOne))
            if all(isinstance(key, int) for key, _ in ratio):
                coefficients = [coefficient for _, coefficient in sorted(ratio, key=lambda pair: pair[0])]
            else:
                coefficients = [coefficient for coefficient, _ in self._collected(_logarithm(ratio))]
            self._orders[left, right] = next(filter(None, map(self.sign, coefficients)), 0)
        return self._orders.get((left, right), 0)

    def series(self, terms: Iterable[Term], errors: Iterable[Scale | None] = ()) -> Series:
        error = max((scale for scale in errors if scale is not None), key=cmp_to_key(self.order), default=None)
        kept = self._collected(term for term in terms if error is None or self.order(term[1], error) > 0)
        return Series(tuple(kept[:MAX_TERMS]), kept[MAX_TERMS][1] if len(kept) > MAX_TERMS else error)

    def _collected(self, terms: Iterable[Term]) -> list[Term]:
        groups: list[tuple[list[Expr], Scale]] = []
        by_size = cmp_to_key(self.order)
        for coefficient, scale in sorted(terms, key=lambda term: by_size(term[1]), reverse=True):
            if groups and self.order(groups[-1][1], scale) == 0:
                groups[-1][0].append(coefficient)
            else:
                groups.append(([coefficient], scale))
        sums = ((cancelled(Add(*parts)) if parts[1:] else parts[0], scale) for parts, scale in groups)
        return [term for term in sums if term[0] != 0]

    def added(self, *parts: Series) -> Series:
        return self.series((term for part in parts for term in part.terms), (part.error for part in parts))

    def times(self, left: Series, right: Series) -> Series:
        pairs = ((left.error, self.bound(right)), (right.error, self.bound(left)))
        errors = [_times(a, b) for a, b in pairs if a is not None and b is not None]
        return self.series(((a * b, _times(m, n)) for a, m in left.terms for b, n in right.terms), errors)

    def bound(self, series: Series) -> Scale | None:
        """A scale that it does not outgrow; None if it is exactly zero."""
        return series.terms[0][1] if series.terms else series.error

    def trimmed(self, series: Series) -> Series:
        """From its first term that is not zero; empty if it is exactly zero."""
        for position, (coefficient, _) in enumerate(series.terms):
            if self.sign(coefficient):
                return Series(series.terms[position:], series.error)
        if series.error is not None:
            raise NoSeries
        return Series()

    def eventual_sign(self, series: Series) -> int:
        terms = self.trimmed(series).terms
        return self.sign(terms[0][0]) if terms else 0

    def growing(self, series: Series) -> Series:
        """The terms that have no bound."""
        return Series(tuple(term for term in series.terms if self.order(term[1]) > 0))

    def limit(self, series: Series) -> tuple[Expr, Series]:
        """Its limit, which may be infinite, and the terms that vanish."""
        if sign := self.eventual_sign(self.growing(series)):
            return sign * S.Infinity, Series()
        if series.error is not None and self.order(series.error) >= 0:
            raise NoSeries
        value = Add(*(coefficient for coefficient, scale in series.terms if self.order(scale) == 0))
        return value, Series(tuple(term for term in series.terms if self.order(term[1]) < 0), series.error)

    def taylor(self, coefficients: Sequence[Expr], small: Series) -> Series:
        """`Σ coefficient · small^k`, with an error of the order of the next power."""
        bound = self.bound(small)
        result = Series((), None if bound is None else _raised(bound, S(len(coefficients))))
        raised = constant(S.One)
        for coefficient in coefficients:
            result, raised = self.added(result, self.times(constant(coefficient), raised)), self.times(raised, small)
        return result

    def power(self, series: Series, exponent: Expr) -> Series:
        if exponent.is_Integer and 0 < exponent <= 4:
            return series if exponent == 1 else self.times(series, self.power(series, exponent - 1))
        if not self.trimmed(series).terms and self.sign(exponent) == 1:
            return Series()
        leading, scale, rest = self._factored(series)
        if not exponent.is_Integer and self.sign(leading) != 1:
            raise NoSeries
        binomial = self.taylor([S.One, exponent, exponent * (exponent - 1) / 2], rest)
        return self.times(Series(((power(leading, exponent), _raised(scale, exponent)),)), binomial)

    def log(self, series: Series) -> Series:
        """Of its absolute value."""
        leading, scale, rest = self._factored(series)
        first = self.series([*_logarithm(scale), (log(self.sign(leading) * leading), UNIT)])
        return self.added(first, self.taylor([S.Zero, S.One, Rational(-1, 2)], rest))

    def exp(self, series: Series) -> Series:
        large = self.growing(series).terms
        value, small = self.limit(Series(series.terms[len(large) :], series.error))
        scale = frozenset((self._as_key(key), coefficient) for coefficient, key in large)
        return self.times(Series(((exponential(value), scale),)), self.taylor([S.One, S.One, S.Half], small))

    def _as_key(self, scale: Scale) -> Scale | int:
        return next((times for times in range(1, 5) if scale == iterated_log(times)), scale)

    def _factored(self, series: Series) -> tuple[Expr, Scale, Series]:
        """As `coefficient · scale · (1 + rest)`."""
        terms, error = self.trimmed(series)
        if not terms:
            raise NoSeries
        (leading, scale), *others = terms
        reciprocal = Series(((1 / leading, _raised(scale, S.NegativeOne)),))
        return leading, scale, self.times(Series(tuple(others), error), reciprocal)
