"""The value of an integral, with how it was found."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from sympy import Add, Expr, S, Symbol

from symbayes.algebra.calculus import IntegralOf, SumOf
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import contains
from symbayes.kernels.products import Factor, merged, product
from symbayes.kernels.recognise import Recognised

if TYPE_CHECKING:
    from symbayes.kernels.spaces.kernel import Completed

BY_WEIGHTS = ("listing", "components")  # the methods whose result is a sum over a table or a mixture


class Integrated(NamedTuple):
    """The value of an integral as a product, and how it was found, for the working.

    `method` is `family`, `antiderivative`, `listing`, `terms`, `components`, `cases`, `series`, `derivative`,
    `moments`, `parts`, `substitution` or `numeric`; or `mean`, for that of the `detail` under the density `found`.
    """

    factors: list[Factor]
    provided: list[Expr]
    method: str
    support: Support
    integrand: Sequence[Factor] = ()
    parts: Sequence[Integrated] = ()  # the terms; or the one integral that a derivative or substitution led to
    found: Recognised | None = None
    detail: Sequence[Expr] = ()  # the antiderivative; the new variable and its meaning; the quantities differentiated
    variable: Symbol | None = None
    square: Completed | None = None  # in a vector

    @property
    def value(self) -> Expr:
        return product(self.factors)

    def times(self, constant: list[Factor]) -> Integrated:
        parts = [part.times(constant) for part in self.parts]
        return self._replace(factors=constant + self.factors, integrand=[*constant, *self.integrand], parts=parts)

    def only_if(self, guards: list[Factor]) -> Integrated:
        return self._replace(factors=self.factors + guards, parts=[part.only_if(guards) for part in self.parts])

    @property
    def is_closed(self) -> bool:
        return self.method != "numeric" and all(part.is_closed for part in self.parts)


def written_down(factors: Sequence[Factor], x: Symbol, support: Support) -> Expr:
    return support.integral(product(factors), x)


def is_closed(expr: Expr) -> bool:
    return not contains(expr, (IntegralOf, SumOf))


def added_up(parts: list[Integrated], integrand: Sequence[Factor], x: Symbol, support: Support) -> Integrated:
    shared = [factor for factor in parts[0].factors if all(factor in part.factors for part in parts)] if parts else []
    rest = Add(*(product(factor for factor in part.factors if factor not in shared) for part in parts))
    provided = [condition for part in parts for condition in part.provided]
    return Integrated([*merged(shared), (rest, S.One)], provided, "terms", support, integrand, parts, variable=x)
