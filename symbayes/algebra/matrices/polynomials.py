"""Reads a number as a quadratic in a vector, or an array as a linear function of one."""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

from sympy import Add, Expr, Integer, S, Symbol

from symbayes.algebra.conditions import Equal, Indicator
from symbayes.algebra.matrices import concrete, nodes
from symbayes.algebra.matrices.arithmetic import (
    Chain,
    added,
    is_listable,
    scaled_chain,
    terms_of,
    times,
    trace,
    transposed,
)
from symbayes.algebra.matrices.entries import entry, entrywise, explicit, in_entries, stacked, unit
from symbayes.algebra.matrices.nodes import Identity, J, Zero, shape_of
from symbayes.algebra.matrices.statistics import sample_total
from symbayes.algebra.matrices.words import expanded, expanded_chain, symmetrised
from symbayes.algebra.nodes import split_factors, symbols_of
from symbayes.algebra.samples import Mean, Total

MAX_PICKED = 4  # entries of a vector that a formula names one by one


class NotPolynomial(Exception):
    """The formula is not of the degree that was asked for."""


class Quadratic(NamedTuple):
    """`x' second x + first' x + constant`."""

    second: Expr
    first: Expr
    constant: Expr

    @property
    def degree(self) -> int:
        return 2 if not is_nothing(self.second) else int(not is_nothing(self.first))

    def plus(self, other: Quadratic) -> Quadratic:
        return Quadratic(*map(added, self, other))

    def scaled(self, number: Expr) -> Quadratic:
        return Quadratic(*(added(*(times(number, term) for term in terms_of(part)), part * 0) for part in self))

    def times(self, other: Quadratic) -> Quadratic:
        if self.degree + other.degree > 2:
            raise NotPolynomial
        crossed = times(self.first, transposed(other.first)) if self.degree == other.degree == 1 else self.second * 0
        varying = self.scaled(other.constant).plus(other.scaled(self.constant))
        return Quadratic(added(varying.second, crossed), varying.first, self.constant * other.constant)


def is_nothing(array: Expr) -> bool:
    if concrete.is_concrete(array):
        return not any(cell != 0 for cell in concrete.entries_of(array))
    return isinstance(array, Zero) or array == 0


def quadratic_in(expr: Expr, x: Symbol) -> Quadratic:
    """With a symmetric second coefficient. Raises `NotPolynomial`."""
    found = _quadratic(expr, x)
    return found._replace(second=symmetrised(found.second))


def affine_in(expr: Expr, x: Symbol) -> tuple[Expr, Expr]:
    """`(M, b)` for a number or a vector `M x + b`. Raises `NotPolynomial`."""
    if not expr.is_Matrix:
        line = _quadratic(expr, x)
        if line.degree > 1:
            raise NotPolynomial
        return transposed(line.first), line.constant
    if expr.shape[1] != 1:
        raise NotPolynomial
    rows, size = shape_of(expr)[0], x.shape[0]
    slopes, shifts = [Zero(rows, size)], [Zero(rows, S.One)]
    for coefficient, word in expanded(expr, lambda part: x in symbols_of(part)):
        term = times(coefficient, *word)
        coefficient, word = scaled_chain(term)
        if x not in symbols_of(term):
            shifts.append(term)
        elif not any(x in symbols_of(letter) for letter in word):
            slope, shift = affine_in(coefficient, x)
            slopes.append(times(*word, slope))
            shifts.append(times(shift, *word))
        elif any(x in symbols_of(part) for part in (coefficient, *word[:-1])):
            raise NotPolynomial
        elif word[-1] == x:
            slopes.append(times(coefficient, *word[:-1], Identity(size)))
        else:
            slope, shift = _by_rows(word[-1], x)
            slopes.append(times(coefficient, *word[:-1], slope))
            shifts.append(times(coefficient, *word[:-1], shift))
    return added(*slopes), added(*shifts)


def bilinear(left: Expr, matrix: Expr, right: Expr) -> Expr:
    """`left matrix right'`, through the matrix's entries where the two rows pick only a few of them."""
    picks = [_picks(transposed(row)) if row.shape[0] == 1 else None for row in (left, right)]
    if picks[0] is None or picks[1] is None:
        return times(left, matrix, transposed(right))
    return Add(*(a * b * entry(matrix, i, j) for i, a in picks[0].items() for j, b in picks[1].items()))


def _picks(vector: Expr) -> dict[Expr, Expr] | None:
    picks: dict[Expr, Expr] = {}
    for coefficient, chain in map(scaled_chain, terms_of(vector)):
        if len(chain) == 1 and concrete.is_concrete(chain[0]):
            cells = {Integer(k + 1): cell for k, cell in enumerate(concrete.entries_of(chain[0])) if cell != 0}
        elif isinstance(chain[0], nodes.Entrywise) and isinstance(test := chain[0].args[0], Indicator):
            if not (isinstance(test.args[0], Equal) and test.args[0].left == J):
                return None
            cells = {test.args[0].right: S.One}
        else:
            return None
        picks.update({place: picks.get(place, S.Zero) + coefficient * cell for place, cell in cells.items()})
    return picks if len(picks) <= MAX_PICKED else None


def _by_rows(vector: Expr, x: Symbol) -> tuple[Expr, Expr]:
    if not (is_listable(vector) and is_listable(x)):
        raise NotPolynomial
    lines = [affine_in(cell, x) for cell in concrete.entries_of(explicit(vector))]
    return stacked([explicit(transposed(slope)) for slope, _ in lines]), stacked([shift for _, shift in lines])


def _quadratic(expr: Expr, x: Symbol) -> Quadratic:
    size = x.shape[0]
    nothing = Quadratic(Zero(size, size), Zero(size, S.One), S.Zero)
    if x not in symbols_of(expr):
        return nothing._replace(constant=expr)
    if expr.is_Add or expr.is_Mul:
        ordered = sorted(expr.args, key=_prior_first)
        return reduce(Quadratic.plus if expr.is_Add else Quadratic.times, (_quadratic(arg, x) for arg in ordered))
    if expr.is_Pow and expr.exp == 2:
        return (base := _quadratic(expr.base, x)).times(base)
    if isinstance(expr, Total | Mean):
        each = _quadratic(expr.body, x)
        whole = Quadratic(*(sample_total(part, expr.plate) for part in each))
        return whole.scaled(1 / expr.size) if isinstance(expr, Mean) else whole
    if isinstance(expr, nodes.Short):
        return _quadratic(expr.args[0], x)
    if isinstance(expr, nodes.Entry) and expr.whole == x:
        return nothing._replace(first=unit(expr.args[1], size))
    if isinstance(expr, nodes.Entry):
        ends = [unit(place, length) for place, length in zip(expr.args[1:], shape_of(expr.whole), strict=False)]
        return _of_chain((transposed(ends[0]), expr.whole, *ends[1:]), x, nothing)
    if isinstance(expr, nodes.Inner):
        return _of_chain(expr.args, x, nothing)
    if isinstance(expr, nodes.EntrySum):
        coefficient, power = expr.args[0].as_independent(x, as_Add=False)
        if power == entry(x, J):
            return nothing._replace(first=entrywise(coefficient, size))
        if power == entry(x, J) ** 2:
            return nothing._replace(
                second=nodes.Diagonal(entrywise(coefficient, size)) if coefficient != 1 else Identity(size)
            )
    if isinstance(expr, nodes.Trace):
        words = expanded(expr.args[0], lambda part: x in symbols_of(part))
        if (opened := Add(*(c * trace(times(Identity(size), *word)) for c, word in words))) != expr:
            return _quadratic(opened, x)
    if isinstance(expr, nodes.Scalar) and (spelled := in_entries(expr)) != expr:
        return _quadratic(spelled, x)
    raise NotPolynomial


def _of_chain(chain: Chain, x: Symbol, nothing: Quadratic) -> Quadratic:
    found = nothing
    for coefficient, word in expanded_chain(chain, lambda part: x in symbols_of(part)):
        places = [k for k, letter in enumerate(word) if x in symbols_of(letter)]
        starts, ends = word[0] == x.T, word[-1] == x
        if not places:
            part = nothing._replace(constant=times(*word))
        elif starts and ends and len(places) == 2:
            part = nothing._replace(second=times(Identity(x.shape[0]), *word[1:-1]))
        elif (starts or ends) and len(places) == 1:
            part = nothing._replace(first=times(*word[1:]) if starts else times(*map(transposed, reversed(word[:-1]))))
        elif not isinstance(whole := times(*word), nodes.Inner):
            part = _quadratic(whole, x)
        elif (spelled := in_entries(whole)) != whole:
            part = _quadratic(spelled, x)
        else:
            raise NotPolynomial
        found = found.plus(part.times(_quadratic(coefficient, x)))
    return found


def _prior_first(term: Expr) -> tuple[int, str]:
    """A term of the likelihood holds more symbols than one of the prior."""
    return len(symbols_of(term)), str(sorted(name.name for name in symbols_of(term)))


def split_off(term: Expr, x: Symbol) -> tuple[Expr, Expr]:
    """The factors of a product that are free of `x`, and the others."""
    return split_factors(term, lambda factor: x in symbols_of(factor))
