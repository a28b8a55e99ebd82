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
    | simplex | exponents c | prod(x^(c - 1)) |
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


class Rule(NamedTuple):
    """The law of something made from an array: a family, and its arguments in the form with this place in `forms`."""

    family: str
    arguments: str
    form: int = 0


class ArrayFamily(Family):
    space: ClassVar[str]
    """Of the variable: real, simplex, counts or definite; or category, for one whole number."""
    arrays: ClassVar[Mapping[str, str]]
    """The space of each parameter that is not a number: real, positive, simplex or definite."""
    mode: ClassVar[str] = ""
    mean_log: ClassVar[str] = ""  # the logarithm that stands in the log density, and its mean; `j` is any entry
    total: ClassVar[str] = ""  # the parameter that counts add up to

    marginal: ClassVar[Rule | None] = None
    """The law of one number, for a family that is closed under the maps of its space.

    | space of x | number | the rule may use |
    |---|---|---|
    | real | `a' x + b` | its `centre` and `spread`; the family is elliptical, with these as its last two parameters |
    | simplex | the share of some entries in more | the sums `part` and `whole` of the parameter's entries |
    | counts | the sum of some entries, given others | those, and the `trials` that are left |
    | definite | `a' x a` | `part`, the same form in the last parameter |
    """
    distance: ClassVar[Rule | None] = None  # of `(x - centre)' spread^-1 (x - centre)`, for an elliptical family
    inverse: ClassVar[str] = ""  # the family of the inverse matrix, whose last parameter is the inverse of this one's

    conditions, support, rank = "", "-inf, inf", None

    def recognise_array(self, kernel: ArrayKernel) -> Parameters:
        """The parameters, in the first form, that give this kernel."""
        return None
