"""The rows of a table: which of many to show, and their numbers in one form."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Expr

from symbayes.algebra.calculus import Computed
from symbayes.algebra.nodes import Label, contains, symbols_of
from symbayes.algebra.written import Approximate
from symbayes.derive.working.numbers import is_awkward

MAX_ROWS = 8


def shown_places(count: int, most: int = MAX_ROWS) -> list[int | None]:
    """All rows of a short table; of a long one the first and the last, with a gap between."""
    return list(range(count)) if count <= most else [0, 1, 2, None, count - 2, count - 1]


def gap(width: int) -> list[Expr | None]:
    return [Label("…"), *[None] * (width - 1)]


def alike(rows: Sequence[Sequence[Expr | None]], labels: int) -> list[list[Expr | None]]:
    """If one of the numbers past the first columns has to be rounded, all are decimals."""
    numbers = [cell for row in rows for cell in row[labels:] if cell is not None and not symbols_of(cell)]
    if not any(contains(cell, Computed) or is_awkward(cell) for cell in numbers):
        return list(map(list, rows))
    return [[*row[:labels], *(cell if cell is None else _as_decimal(cell) for cell in row[labels:])] for row in rows]


def _as_decimal(cell: Expr) -> Expr:
    return cell if symbols_of(cell) or cell.is_Integer else Approximate(cell)
