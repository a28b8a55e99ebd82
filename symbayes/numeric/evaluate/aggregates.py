"""Compiles the statistics of a sample."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

from flint import arb
from sympy import Basic

from symbayes.algebra import samples
from symbayes.algebra.nodes import by_name
from symbayes.algebra.samples import Aggregate, loose_elements
from symbayes.errors import DoesNotExist, InputError, Undefined
from symbayes.numeric.balls import ONE, ZERO, Ball, is_signed
from symbayes.numeric.evaluate.formulas import Varying, build, compiled, larger, smaller
from symbayes.numeric.evaluate.memory import column_of, remembered
from symbayes.numeric.evaluate.scope import Constant, Formula, Scope, is_sample


class Rows(NamedTuple):
    """The distinct rows of some samples, column by column, and how often each occurs."""

    columns: list[Sequence[Ball]]
    counts: Sequence[int]


Weighted = Iterable[tuple[Ball, Any]]

_LONG = 20_000  # the floats of a longer column are taken as they are, not as the decimals that they print as
_row_keys: dict[tuple[Basic, ...], Constant] = {}


def members_of(expr: Basic) -> tuple[Basic, ...]:
    return tuple(sorted(loose_elements(expr), key=by_name))


def rows_of(members: tuple[Basic, ...], scope: Scope) -> Rows:
    key = _row_keys.get(members) or _row_keys.setdefault(members, Constant(lambda root: _rows(members, root)))
    return scope[key]  # type: ignore[no-any-return]


def _rows(members: tuple[Basic, ...], scope: Scope) -> Rows:
    columns = [column_of(member, scope) for member in members]
    if len({len(column.members) for column in columns}) > 1:
        raise InputError(f"{' and '.join(member.name for member in members)} differ in length")
    long = len(columns[0].members) > _LONG

    def converted(values: Iterable[Any]) -> list[Ball]:
        return [arb(value) if long and isinstance(value, float) else scope.converted(value) for value in values]

    if len(columns) == 1:
        return Rows([converted(columns[0].counts)], list(columns[0].counts.values()))
    counts = Counter(zip(*(column.members for column in columns), strict=True))
    return Rows([converted(row[index] for row in counts) for index in range(len(columns))], list(counts.values()))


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
        (leading, *others), counts = rows_of(sampled, scope)
        first, beside = sampled[0], list(zip(sampled[1:], others, strict=True))
        for index, count in enumerate(counts):
            inner[first] = leading[index]
            for member, column in beside:
                inner[member] = column[index]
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
        product = product * (value if count == 1 else value**count if is_signed(value) else _power_near_0(value, count))
    return product


def _power_near_0(value: Ball, count: Any) -> Ball:
    """A power of a ball that holds zero."""
    return value * value.abs_upper() ** (count - 1) * arb(0, 1)


def _mean(terms: Weighted) -> Ball:
    total, size = ZERO, 0
    for value, count in terms:
        total, size = total + value * count, size + count
    if size < 1:
        raise Undefined("the sample is empty")
    return total / size


def _variance(terms: Weighted) -> Ball:
    """In one pass: any cancellation shows in the radius, and is met with more precision."""
    total, squares, size = ZERO, ZERO, 0
    for value, count in terms:
        weighted = value * count
        total, squares, size = total + weighted, squares + weighted * value, size + count
    if size < 2:
        raise Undefined("the variance of fewer than two values is a division by zero")
    return (squares - total * total / size) / (size - 1)


def _extreme(pick: Callable[[Ball, Ball], Ball]) -> Callable[[Weighted], Ball]:
    def combine(terms: Weighted) -> Ball:
        values = [value for value, _ in terms]
        if not values:
            raise Undefined("the sample is empty")
        return reduce(pick, values)

    return combine


_COMBINE: dict[type, Callable[[Weighted], Ball]] = {
    samples.Total: _total,
    samples.ProductOver: _product,
    samples.Mean: _mean,
    samples.SampleVariance: _variance,
    samples.SampleMax: _extreme(larger),
    samples.SampleMin: _extreme(smaller),
}
