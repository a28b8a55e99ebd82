"""Statistics of a sample, whose size may be a symbol."""

from __future__ import annotations

from functools import lru_cache

from sympy import Add, Basic, Expr, Mul, S, Symbol, log

from symbayes.algebra.nodes import Element, Inert, contains
from symbayes.algebra.written import power, rebuilt


class Aggregate(Inert):
    """`(expression, size)`: the expression's `Element`s run together over their samples."""

    @property
    def body(self) -> Expr:
        return self.args[0]

    @property
    def size(self) -> Expr:
        return self.args[1]

    def reduced(self) -> Expr:
        return self if loose_elements(self.body) else self.body


class Total(Aggregate):
    def reduced(self) -> Expr:
        """Sums are split, and factors that are the same for every member come out."""
        if self.body.is_Matrix:
            return self
        terms = []
        for term in Add.make_args(self.body):
            common, varying = split_common(term)
            if varying is S.One:
                terms.append(common * self.size)
            else:
                terms.append(common * (total(varying, self.size) if varying.is_Add else Total(varying, self.size)))
        return Add(*terms)

    def _eval_derivative(self, variable: Symbol) -> Expr:
        return total(self.body.diff(variable), self.size)


class Mean(Aggregate):
    def _eval_derivative(self, variable: Symbol) -> Expr:
        return total(self.body.diff(variable), self.size) / self.size


class SampleVariance(Aggregate):
    """With divisor `n - 1`. Its square root prints as `s`."""

    def reduced(self) -> Expr:
        return self if loose_elements(self.body) else S.Zero


class ProductOver(Aggregate):
    def reduced(self) -> Expr:
        return self if loose_elements(self.body) else power(self.body, self.size)

    def _eval_derivative(self, variable: Symbol) -> Expr:
        return self * total(self.body.diff(variable) / self.body, self.size)


class SampleMin(Aggregate):
    pass


class SampleMax(Aggregate):
    pass


def total(summand: Expr, size: Expr) -> Expr:
    return Total(summand, size).reduced()


def split_common(term: Expr) -> tuple[Expr, Expr]:
    """The factors that are the same for every member of a sample, and the rest."""
    factors = Mul.make_args(term)
    varying = [factor for factor in factors if loose_elements(factor)]
    return Mul(*(factor for factor in factors if factor not in varying)), Mul(*varying)


@lru_cache(maxsize=4096)
def loose_elements(expr: Basic) -> frozenset[Element]:
    """The `Element`s that no aggregate inside the expression runs over."""
    if isinstance(expr, Element):
        return frozenset((expr,))
    if isinstance(expr, Aggregate):
        return frozenset()
    whole = isinstance(expr, Inert) and expr.takes_samples_whole
    return frozenset().union(*(loose_elements(arg) for arg in expr.args if not (whole and isinstance(arg, Element))))


@lru_cache(maxsize=4096)
def in_totals(expr: Basic) -> Expr:
    """The plain expression with means, variances and sums of powers spelled out in totals of monomials.

    Two ways of writing one statistic then meet, and summaries can be matched against it.
    """
    if not contains(expr, Aggregate):
        return expr
    args = [in_totals(arg) for arg in expr.args]
    if isinstance(expr, log) and isinstance(args[0], ProductOver):
        return total(log(args[0].body), args[0].size)
    if not isinstance(expr, Total | Mean | SampleVariance):
        return rebuilt(expr, args)
    body, size = args
    if isinstance(expr, SampleVariance):
        return (_expanded_total(body**2, size) - _expanded_total(body, size) ** 2 / size) / (size - 1)
    return _expanded_total(body, size) / (size if isinstance(expr, Mean) else 1)


def _expanded_total(summand: Expr, size: Expr) -> Expr:
    return Add(*(total(term, size) for term in _monomials(summand)))


def _monomials(expr: Expr) -> list[Expr]:
    if not loose_elements(expr):
        return [expr]
    if expr.is_Add:
        return [term for arg in expr.args for term in _monomials(arg)]
    if expr.is_Pow and expr.exp.is_Integer and 1 < expr.exp <= 8:
        factors = [expr.base] * int(expr.exp)
    elif expr.is_Mul:
        factors = list(expr.args)
    else:
        return [expr]
    terms = [S.One]
    for factor in factors:
        terms = list(Add.make_args(Add(*(left * right for left in terms for right in _monomials(factor)))))
    return terms
