"""What a family of vectors or matrices declares. In its formulas `k` is the dimension, and `sum` and `prod` run over
the entries."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from sympy import Expr, Symbol

from symbayes.families.family import Family, Parameters


class ArrayKernel(NamedTuple):
    """The part of a density that depends on a vector or matrix `x`, by the coefficients of its statistics.

    | space of x | statistics | kernel |
    |---|---|---|
    | real | centre m, square P | exp(-(x - m)' P (x - m)/2) |
    | real | centre m, form P, power c | (1 + (x - m)' P (x - m))^c |
    | definite | log_det c, linear A, inverse B | det(x)^c exp(-trace(A x)/2 - trace(B x^-1)/2) |
    | simplex | log c | prod(x^c) |
    | counts | ratio r, log_gamma c | prod(r^x Gamma(x + c)/x!) |
    """

    x: Symbol
    statistics: dict[str, Expr]

    @property
    def size(self) -> Expr:
        return self.x.shape[0]

    def coefficients(self, *statistics: str) -> list[Expr] | None:
        """None unless the kernel has exactly these statistics."""
        return [self.statistics[name] for name in statistics] if self.statistics.keys() == set(statistics) else None


class ArrayFamily(Family):
    space: ClassVar[str]
    """Of the variable: real, simplex, counts or definite; or category, for one whole number."""
    arrays: ClassVar[Mapping[str, str]]
    """The space of each parameter that is not a number: real, positive, simplex or definite."""
    mode: ClassVar[str] = ""
    mean_log: ClassVar[str] = ""  # the logarithm that stands in the log density, and its mean; `j` is any entry
    total: ClassVar[str] = ""  # the parameter that counts add up to

    conditions, support, rank = "", "-inf, inf", None

    def recognise_array(self, kernel: ArrayKernel) -> Parameters:
        """The parameters, in the first form, that give this kernel."""
        return None
