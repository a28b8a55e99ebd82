"""What a `derive` has boxed, as later results are set beside it."""

from __future__ import annotations

from typing import NamedTuple

from sympy import Expr, Tuple

from symbayes.algebra.nodes import Label, contains, has_arrays
from symbayes.algebra.queries import Distribution, Ends, Query
from symbayes.algebra.written import Answered, Named
from symbayes.derive.context import Context


class Result(NamedTuple):
    """The question as written, and its answer at the given values."""

    query: Expr
    value: Expr
    context: Context

    @property
    def node(self) -> Expr:
        return unwrapped(self.query)

    @property
    def is_number(self) -> bool:
        value = self.value
        is_scalar = not (has_arrays(value) or contains(value, (Label, Query, Tuple, Ends, Distribution)))
        return is_scalar and self.context.data.is_numeric(value) and not value.is_infinite

    def shares_lines_with(self, other: Result) -> bool:
        return self.context.model is other.context.model and self.context.data is other.context.data


def unwrapped(formula: Expr) -> Expr:
    """The query that a name or an answer stands for."""
    while isinstance(formula, Answered) or isinstance(formula, Named) and len(formula.args) == 2:
        formula = formula.args[isinstance(formula, Answered)]
    return formula
