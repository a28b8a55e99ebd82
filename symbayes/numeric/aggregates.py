"""Compiles the statistics of a sample."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any

from flint import arb
from sympy import Basic

from symbayes.algebra import samples
from symbayes.algebra.samples import Aggregate, loose_elements
from symbayes.errors import DoesNotExist, InputError, Undefined
from symbayes.numeric.balls import ONE, ZERO, Ball
from symbayes.numeric.formulas import Varying, build, compiled, larger, smaller
from symbayes.numeric.memory import column_of, remembered
from symbayes.numeric.scope import Constant, Formula, Scope, is_sample

Row = tuple[tuple[Ball, ...], Any]
"""One value for each sample, and how often they occur together."""
Weighted = Iterable[tuple[Ball, Any]]

_LONG = 20_000  # the floats of a longer column are taken as they are, not as the decimals that they print as
_row_keys: dict[tuple[Basic, ...], Constant] = {}


def members_of(expr: Basic) -> tuple[Basic, ...]:
    return tuple(sorted(loose_elements(expr), key=lambda member: member.name))


def rows_of(members: tuple[Basic, ...], scope: Scope) -> list[Row]:
    """The distinct rows of these samples."""
    key = _row_keys.get(members) or _row_keys.setdefault(members, Constant(lambda root: _rows(members, root)))
    return scope[key]  # type: ignore[no-any-return]


def _rows(members: tuple[Basic, ...], scope: Scope) -> list[Row]:
    columns = [column_of(member, scope) for member in members]
    if len({len(column.members) for column in columns}) > 1:
        raise InputError(f"{' and '.join(member.name for member in members)} differ in length")

    def converted(value: Any) -> Ball:
        return arb(value) if long and type(value) is float else scope.converted(value)

    long = len(columns[0].members) > _LONG
    if len(columns) == 1:
        return [((converted(value),), count) for value, count in columns[0].counts.items()]
    counts = Counter(zip(*(column.members for column in columns), strict=True))
    return [(tuple(map(converted, row)), count) for row, count in counts.items()]


@build.register(Aggregate)
def _aggregate(expr: Aggregate, varying: Varying) -> Formula:
    members = members_of(expr.body)
    body, size, combine = compiled(expr.body, frozenset(members)), compiled(expr.size, varying), _COMBINE[type(expr)]

    def terms(scope: Scope) -> Iterator[tuple[Ball, Any]]:
        sampled = tuple(member for member in members if is_sample(member, scope.given(member)))
        inner = scope.child(*sampled)
        if not sampled:
            yield body(inner), size(scope)
            return
        failure = None
        for row, count in rows_of(sampled, scope):
            inner.update(zip(sampled, row))  # noqa: B905 - a keyword would double the cost of this line
            try:
                yield body(inner), count
            except DoesNotExist as error:
                failure = error  # a later zero may yet end a product
        if failure is not None:
            raise failure

    from_members = remembered(expr, lambda scope: combine(terms(scope)), by_goal=False)
    return lambda scope: scope[expr] if expr in scope.values_given or expr in scope.bound else from_members(scope)


def _total(terms: Weighted) -> Ball:
    return sum((value * count for value, count in terms), ZERO)


def _product(terms: Weighted) -> Ball:
    product = ONE
    for value, count in terms:
        if value.is_zero():
            return ZERO
        product = product * (
            value if count == 1 else value**count if value > ZERO or value < ZERO else _spread(value, count)
        )
    return product


def _spread(value: Ball, count: Any) -> Ball:
    """A power of a ball that holds zero."""
    return value * value.abs_upper() ** (count - 1) * arb(0, 1)


def _sized(terms: Weighted, least: int) -> tuple[list[tuple[Ball, Any]], Any]:
    listed = list(terms)
    size = sum(count for _, count in listed)
    if size < least:
        raise Undefined("the sample is empty" if least == 1 else "the variance of one value is a division by zero")
    return listed, size


def _mean(terms: Weighted) -> Ball:
    listed, size = _sized(terms, 1)
    return _total(listed) / size


def _variance(terms: Weighted) -> Ball:
    listed, size = _sized(terms, 2)
    mean = _total(listed) / size
    return _total(((gap := value - mean) * gap, count) for value, count in listed) / (size - 1)


def _extreme(pick: Callable[[Ball, Ball], Ball]) -> Callable[[Weighted], Ball]:
    return lambda terms: reduce(pick, (value for value, _ in _sized(terms, 1)[0]))


_COMBINE: dict[type, Callable[[Weighted], Ball]] = {
    samples.Total: _total,
    samples.ProductOver: _product,
    samples.Mean: _mean,
    samples.SampleVariance: _variance,
    samples.SampleMax: _extreme(larger),
    samples.SampleMin: _extreme(smaller),
}
