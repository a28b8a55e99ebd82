"""A second opinion on closed forms, which may cancel to more digits than any pass of the checker carries."""

from __future__ import annotations

from collections.abc import Iterator

from sympy import Basic, Expr, Float, Tuple

from symbayes.algebra.calculus import Binder, Computed, DerivativeOf, Values
from symbayes.algebra.conditions import Condition
from symbayes.algebra.nodes import Inert, contains, symbols_of
from symbayes.algebra.queries import Distribution, Ends, Pieces, Query, Quoted, Summary
from symbayes.algebra.samples import loose_elements
from symbayes.algebra.written import Answered, Filled, Named
from symbayes.errors import SymbayesError
from symbayes.numeric.evaluate.values import evaluate
from symbayes.oracle.evaluate.formulas import replaced

DIGITS = 30
_OPEN = (Query, Quoted, Binder, Computed, DerivativeOf, Ends, Pieces)


def with_closed_forms_evaluated(expr: Expr, point: Values) -> Expr:
    """By arithmetic with error bounds, which raises its precision as far as it must."""
    known = frozenset(point) - ({expr.args[1].expr} if isinstance(expr, Distribution) else set())
    numbers = {}
    for part in _closed_parts(expr, known):
        try:
            numbers[part] = Float(evaluate(part, point, DIGITS), DIGITS)
        except SymbayesError:
            continue
    return replaced(expr, numbers)


def _closed_parts(expr: Basic, known: frozenset[Basic]) -> Iterator[Basic]:
    if not expr.args or isinstance(expr, Summary | Answered | Computed | DerivativeOf):
        return
    is_number = isinstance(expr, Expr) and not isinstance(expr, Condition) and not contains(expr, _OPEN)
    if is_number and symbols_of(expr) <= known and not loose_elements(expr):
        yield expr
    elif not isinstance(expr, Filled | Tuple):
        inner = known - expr.bound if isinstance(expr, Inert) else known
        for arg in expr.args[: 1 if isinstance(expr, Named) else None]:
            yield from _closed_parts(arg, inner)
