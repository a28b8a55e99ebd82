"""Exact arithmetic on matrices whose entries are written out: by FLINT where they are numbers or polynomials."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import Any

from flint import fmpq, fmpq_mat
from sympy import Add, Expr, ImmutableMatrix, Rational, S

from symbayes.algebra.rational import Ring, lowest_terms
from symbayes.algebra.tidy import tidy
from symbayes.errors import LimitExceeded, Undefined

MAX_ENTRIES = 250_000
MAX_INVERTED = 500  # rows of a matrix of numbers
MAX_INVERTED_SYMBOLS = 10
MAX_INVERTED_FORMULAS = 8  # rows of a matrix of formulas


def is_concrete(expr: Expr) -> bool:
    return isinstance(expr, ImmutableMatrix)


def matrix(rows: int, columns: int, entries: list[Expr]) -> Expr:
    return ImmutableMatrix(rows, columns, entries)


def shaped(shape: Sequence[Any], entries: list[Expr]) -> Expr:
    return matrix(int(shape[0]), int(shape[1]), entries)


def entries_of(array: Expr) -> tuple[Expr, ...]:
    """Row by row."""
    return array.args[2].args  # type: ignore[no-any-return]


def refuse_large(rows: int, columns: int) -> None:
    if rows * columns > MAX_ENTRIES:
        raise LimitExceeded(f"this needs a {rows} by {columns} matrix, past the limit of {MAX_ENTRIES} entries")


@lru_cache(maxsize=256)
def rational(array: Expr) -> Any:
    """As a FLINT matrix, or None if an entry is not a fraction."""
    entries = entries_of(array)
    if not all(entry.is_Rational for entry in entries):
        return None
    return fmpq_mat(*array.shape, [fmpq(entry.p, entry.q) for entry in entries])


def from_rational(array: Any) -> Expr:
    return matrix(array.nrows(), array.ncols(), [_number(entry) for entry in array.entries()])


@lru_cache(maxsize=256)
def product(left: Expr, right: Expr) -> Expr:
    (rows, inner), columns = left.shape, right.shape[1]
    refuse_large(rows, columns)
    if rational(left) is not None and rational(right) is not None:
        return from_rational(rational(left) * rational(right))
    a, b = entries_of(left), entries_of(right)
    cells = ((i, j) for i in range(rows) for j in range(columns))
    sums = (Add(*(a[i * inner + k] * b[k * columns + j] for k in range(inner))) for i, j in cells)
    return matrix(rows, columns, list(map(tidy, sums)))


def total(left: Expr, right: Expr) -> Expr:
    return shaped(left.shape, [a + b for a, b in zip(entries_of(left), entries_of(right), strict=True)])


def scaled(number: Expr, array: Expr) -> Expr:
    return array if number is S.One else shaped(array.shape, [number * entry for entry in entries_of(array)])


@lru_cache(maxsize=256)
def transposed(array: Expr) -> Expr:
    (rows, columns), entries = array.shape, entries_of(array)
    return matrix(columns, rows, [entries[i * columns + j] for j in range(columns) for i in range(rows)])


@lru_cache(maxsize=256)
def inverse(array: Expr) -> Expr:
    if (numbers := _for_elimination(array)) is not None:
        try:
            return from_rational(numbers.inv())
        except ZeroDivisionError:
            raise Undefined("a matrix that has to be inverted is singular") from None
    determinant, entries = _eliminated(array)
    if determinant == 0:
        raise Undefined("a matrix that has to be inverted is singular")
    return shaped(array.shape, entries)


@lru_cache(maxsize=256)
def det(array: Expr) -> Expr:
    numbers = _for_elimination(array)
    return _eliminated(array)[0] if numbers is None else _number(numbers.det())


def leading_minors(array: Expr) -> list[Expr]:
    """A symmetric matrix is positive definite if they are all positive."""
    size, entries = array.shape[0], entries_of(array)
    corners = (matrix(k, k, [entries[i * size + j] for i in range(k) for j in range(k)]) for k in range(1, size + 1))
    return list(map(det, corners))


@lru_cache(maxsize=256)
def is_definite(array: Expr) -> bool | None:
    """Of a symmetric matrix of fractions, by the signs of its characteristic polynomial; None for any other."""
    if (numbers := rational(array)) is None:
        return None
    return all(coefficient > 0 for coefficient in (-numbers).charpoly().coeffs())


def _number(fraction: Any) -> Expr:
    return Rational(int(fraction.p), int(fraction.q))


def _for_elimination(array: Expr) -> Any:
    numbers = rational(array)
    if array.shape[0] > (limit := MAX_INVERTED_FORMULAS if numbers is None else MAX_INVERTED):
        kind = "formulas" if numbers is None else "numbers"
        raise LimitExceeded(f"this needs the inverse of a matrix of {kind} with more than the limit of {limit} rows")
    return numbers


@lru_cache(maxsize=64)
def _eliminated(array: Expr) -> tuple[Expr, list[Expr]]:
    """The determinant and the entries of the inverse, by Bareiss's elimination, in which every division is exact."""
    size, ring = array.shape[0], Ring(*entries_of(array))
    if size > 3 and len(ring.generators) > MAX_INVERTED_SYMBOLS:
        raise LimitExceeded(f"this needs the inverse of a matrix with more than {MAX_INVERTED_SYMBOLS} unknowns in it")
    fractions = [ring.fraction(entry) for entry in entries_of(array)]
    common = reduce(lambda a, b: a * b / a.gcd(b), (bottom for _, bottom in fractions))
    rows = [
        [top * (common / bottom) for top, bottom in fractions[i * size : (i + 1) * size]]
        + [ring.one * int(i == j) for j in range(size)]
        for i in range(size)
    ]
    last, sign = ring.one, 1
    for k in range(size):
        found = next((i for i in range(k, size) if not rows[i][k].is_zero()), None)
        if found is None:
            return S.Zero, []
        rows[k], rows[found], sign = rows[found], rows[k], sign if found == k else -sign
        pivot = rows[k]
        rows = [
            row if row is pivot else [(pivot[k] * a - row[k] * b) / last for a, b in zip(row, pivot, strict=True)]
            for row in rows
        ]
        last = pivot[k]

    def quotient(top: Any, bottom: Any) -> Expr:
        top, bottom = lowest_terms(top, bottom)
        return tidy(ring.expression(top) / ring.expression(bottom))

    return quotient(last * sign, common**size), [quotient(cell * common, last) for row in rows for cell in row[size:]]
