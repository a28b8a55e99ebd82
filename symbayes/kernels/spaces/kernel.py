"""What collecting gives in any space, and what makes its integral finite."""

from __future__ import annotations

from typing import NamedTuple

from sympy import Expr, S, Symbol

from symbayes.algebra.conditions import Greater
from symbayes.algebra.matrices.arithmetic import added, det, scaled_chain, terms_of, times, transposed
from symbayes.algebra.matrices.polynomials import is_nothing
from symbayes.algebra.matrices.signs import POSITIVE, definiteness
from symbayes.algebra.nodes import symbols_of
from symbayes.families.array_family import ArrayKernel
from symbayes.kernels.products import Factor
from symbayes.kernels.tails import NoIntegral
from symbayes.model.facts import Facts


class Singular(NoIntegral):
    """A kernel that is flat, or grows, in some direction."""

    def __init__(self, cause: str, *formulas: Expr) -> None:
        super().__init__(cause, *formulas)
        self.cause = cause


class Completed(NamedTuple):
    """`sum(terms) = scale ((x - centre)' precision (x - centre) + remainder)`."""

    x: Symbol
    scale: Expr
    terms: list[Expr]  # over the scale
    centred: list[Expr]  # the same, with each sum over a sample taken about its mean
    matrix: Expr  # the precision, written out
    linear: Expr
    constant: Expr
    precision: Expr
    centre: Expr
    remainder: Expr
    provided: list[Expr]

    @property
    def square(self) -> Expr:
        return self.about(self.precision)

    def about(self, weight: Expr) -> Expr:
        deviation = added(self.x, *(-term for term in terms_of(self.centre)))
        return times(transposed(deviation), weight, deviation)

    @property
    def is_trivial(self) -> bool:
        return len(self.terms) == 1 and self.centred == self.terms and self.remainder == 0


class Collected(NamedTuple):
    """A product as `constant` times the kernel, whose factors are `varying`."""

    kernel: ArrayKernel
    varying: list[Factor]
    constant: list[Factor]
    provided: list[Expr]
    square: Completed | None = None


def need_definite(matrix: Expr, x: Symbol, facts: Facts) -> list[Expr]:
    """The condition for a kernel with this matrix to have a finite integral, if the facts do not settle it."""
    if definiteness(matrix, facts.signs) == POSITIVE:
        return []
    known = facts.data.put_in(matrix)
    if is_nothing(known) or not symbols_of(known) and definiteness(known, facts.signs) != POSITIVE:
        cause = "the matrix {} is not positive definite, so the integral over {} is infinite"
        raise Singular(cause, matrix, x)
    whole = number_and_rest(matrix)[1]
    if (determinant := det(whole)).is_number and facts.sign(determinant) != 1 or facts.sign(determinant) == 0:
        raise Singular("the matrix {} is singular, so the integral over {} is infinite", matrix, x)
    return [] if facts.sign(determinant) == 1 else [Greater(determinant, S.Zero)]


def number_and_rest(array: Expr) -> tuple[Expr, Expr]:
    number, chain = scaled_chain(array)
    return number, times(*chain)
