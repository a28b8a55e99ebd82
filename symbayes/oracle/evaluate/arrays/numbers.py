"""Arithmetic on Arb's numbers and matrices, as the checker needs it. A 1 by 1 matrix is a number."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

from flint import arb, arb_mat

from symbayes.errors import Undefined

BITS = 256
Value: TypeAlias = Any


class Multiple(NamedTuple):
    """A multiple of the identity, which may be large."""

    number: arb
    size: int


def column(entries: Sequence[Value]) -> Value:
    return arb_mat(len(entries), 1, list(entries)) if len(entries) > 1 else arb(entries[0])


def dense(value: Value) -> Value:
    if isinstance(value, Multiple):
        return arb_mat(value.size, value.size, value.number) if value.size > 1 else value.number
    return value


def shape(value: Value) -> tuple[int, int]:
    if isinstance(value, Multiple):
        return value.size, value.size
    return (value.nrows(), value.ncols()) if isinstance(value, arb_mat) else (1, 1)


def entries(value: Value) -> list[Value]:
    if type(value) is tuple:
        return [cell for part in value for cell in entries(part)]
    value = dense(value)
    return value.entries() if isinstance(value, arb_mat) else [value]


def add(left: Value, right: Value) -> Value:
    if isinstance(left, Multiple) and isinstance(right, Multiple):
        return Multiple(left.number + right.number, left.size)
    left, right = dense(left), dense(right)
    vector, number = (left, right) if isinstance(left, arb_mat) else (right, left)
    if isinstance(vector, arb_mat) and not isinstance(number, arb_mat):
        return arb_mat(*shape(vector), [cell + number for cell in vector.entries()])
    return left + right


def times(left: Value, right: Value) -> Value:
    if isinstance(left, Multiple) or isinstance(right, Multiple):
        multiple, other = (left, right) if isinstance(left, Multiple) else (right, left)
        if isinstance(other, arb_mat):
            return other * multiple.number
        return Multiple(multiple.number * getattr(other, "number", other), multiple.size)
    product = left * right
    return product[0, 0] if isinstance(product, arb_mat) and shape(product) == (1, 1) else product


def product(factors: Sequence[Value]) -> Value:
    """A row and a later column make a number, wherever they stand."""
    number, stack = arb(1), []
    for factor in factors:
        if isinstance(factor, arb):
            number = number * factor
            continue
        stack.append(factor)
        rows = [k for k, other in enumerate(stack) if shape(other)[0] == 1] if shape(factor)[1] == 1 else []
        if rows:
            number = number * dense(_from_the_right(stack[rows[-1] :]))
            del stack[rows[-1] :]
    return times(number, _from_the_right(stack)) if stack else number


def _from_the_right(chain: Sequence[Value]) -> Value:
    return reduce(lambda right, left: times(left, right), reversed(chain))


def transposed(value: Value) -> Value:
    return value.transpose() if isinstance(value, arb_mat) else value


def inverse(value: Value) -> Value:
    if isinstance(value, Multiple):
        return Multiple(1 / value.number, value.size)
    if isinstance(value, arb):
        return 1 / value
    try:
        return value.mid().inv() if value.ncols() > 1 else column([1 / cell for cell in value.entries()])
    except ZeroDivisionError:
        raise Undefined("a singular matrix") from None


def det(value: Value) -> arb:
    if isinstance(value, Multiple):
        return value.number**value.size
    return value.mid().det() if isinstance(value, arb_mat) else value


def trace(value: Value) -> arb:
    if isinstance(value, Multiple):
        return value.number * value.size
    return value.trace() if isinstance(value, arb_mat) else value


def power(base: Value, exponent: Value) -> Value:
    count = max(shape(base)[0], shape(exponent)[0])
    if shape(base)[1] == 1 and count > 1:
        bases, exponents = (entries(part) * (count // shape(part)[0]) for part in (base, exponent))
        return column(list(map(power, bases, exponents)))
    if not isinstance(base, arb):
        times_over = round(float(exponent))
        return product([base if times_over > 0 else inverse(base)] * abs(times_over))
    if exponent.is_exact() and exponent.is_integer():
        return base ** int(exponent.unique_fmpz())
    return arb(0) if base.is_zero() and exponent > 0 else base.mid() ** exponent


def moments_of(rows: Sequence[Sequence[arb]]) -> tuple[arb_mat, arb_mat]:
    """The mean of the rows, as a column, and their covariance with divisor `n`."""
    table, count = arb_mat(rows), len(rows)
    mean = table.transpose() * arb_mat(count, 1, [1] * count) / count
    return mean, table.transpose() * table / count - mean * mean.transpose()


def directions(covariance: arb_mat) -> list[list[arb]]:
    """Columns whose outer products add up to a matrix that is positive semidefinite: Cholesky's."""
    size = covariance.nrows()
    left, found = covariance.mid(), []
    for k in range(size):
        if left[k, k] > covariance[k, k] * arb(2) ** -100:
            found.append([(left[i, k] / left[k, k].sqrt()).mid() for i in range(size)])
            step = arb_mat(size, 1, found[-1])
            left = (left - step * step.transpose()).mid()
    return found


def is_close(left: Value, right: Value, tolerance: float, scale: Value = 0) -> bool:
    return abs(relative_gap(left, right, scale)) <= tolerance


def relative_gap(left: Value, right: Value, scale: Value = 0) -> float:
    """The widest between two entries, against the largest of them all."""
    if isinstance(left, Multiple) and isinstance(right, Multiple):
        left, right = left.number, right.number
    first, second = entries(left), entries(right)
    if len(first) != len(second):
        return 1.0
    if not all(cell.is_finite() for cell in (*first, *second)):
        raise Undefined("a value is not finite")
    largest = max(abs(arb(scale)).mid(), *(abs(cell).mid() for cell in (*first, *second)))
    gaps = (a - b for a, b in zip(first, second, strict=True))
    seen = (gap for gap in gaps if not (largest < 1e-55 and gap.contains(0)))
    return max((float(gap.mid() / largest) for gap in seen), key=abs, default=0.0)
