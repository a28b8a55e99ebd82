"""Weighted sums of the terms of a log density, and the kernels that are read from them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import reduce
from itertools import groupby
from typing import Any, NamedTuple

from sympy import Add, Expr, Mul, S, Symbol, Tuple, exp, log

from symbayes.algebra.conditions import Equal, Indicator
from symbayes.algebra.moments import Constant
from symbayes.algebra.nodes import contains, has_arrays, index, symbol, symbols_of
from symbayes.algebra.samples import (
    Aggregate,
    ProductOver,
    Total,
    count_of,
    index_of,
    plate_of,
    split_common,
    total,
    varies,
)
from symbayes.algebra.tidy import merged_powers
from symbayes.algebra.written import Fraction, Terms, exponential, plain, power, substitute
from symbayes.derive.laws.terms import unused_index
from symbayes.derive.working.wording import side_by_side, sum_of
from symbayes.errors import CannotDerive
from symbayes.kernels.products import Factor, factors_of, merged
from symbayes.model.facts import Facts
from symbayes.model.laws import Law


class Piece(NamedTuple):
    """`weight` times the sum of the `summands`, added up along the plates. The density also has the `gates`."""

    plates: tuple[Expr, ...]  # innermost first
    weight: Expr
    summands: tuple[Expr, ...]
    gates: tuple[Expr, ...] = ()

    @property
    def value(self) -> Expr:
        return Add(*(reduce(total, self.plates, self.weight * summand) for summand in self.summands))

    @property
    def written(self) -> Expr:
        return reduce(Total, self.plates, side_by_side(self.weight, sum_of(self.summands)))

    def holding(self, holds: Callable[[Expr], bool]) -> Piece:
        """Without what is constant in some symbols."""
        if holds(self.weight):
            return self
        return self._replace(summands=tuple(filter(holds, self.summands)), gates=tuple(filter(holds, self.gates)))


def written_sum(pieces: Sequence[Piece]) -> Expr:
    """Neighbours along the same plates stand under one sign."""
    terms: list[Expr] = []
    for (plates, weight), alike in groupby(pieces, key=lambda piece: piece[:2]):
        summands = tuple(summand for piece in alike for summand in piece.summands)
        if weight != 1 and summands[1:]:
            terms.append(Piece(plates, weight, summands).written)
        else:
            scaled = (summand.as_coeff_Mul() for summand in summands)
            terms += [Mul(number, reduce(_along, plates, weight * rest)) for number, rest in scaled]
    for term in list(terms):
        if term != 0 and term in terms and -term in terms:
            terms.remove(term)
            terms.remove(-term)
    return sum_of(terms)


def _along(term: Expr, plate: Expr) -> Expr:
    """With what is common in front of the sign, and no bracket opened."""
    common, own = split_common(term, plate) if not term.is_Add else (S.One, term)
    return common * (Total(own, plate) if varies(own, plate) else own * count_of(plate))


def as_fraction(expr: Expr) -> Expr:
    """A sum over a sample stays above the line."""
    below = [f for f in Mul.make_args(expr) if f.is_Pow and f.exp == -1 and (f.base.is_Add or contains(f, Aggregate))]
    if not below or not any(isinstance(factor, Aggregate) for factor in Mul.make_args(expr)):
        return expr
    below += [f for f in Mul.make_args(expr) if f.is_Pow and f.exp == -1 and f.base.is_Symbol]
    number, top = (expr / Mul(*below)).as_coeff_Mul()
    return Fraction(number.p * top, side_by_side(S(number.q), Mul(*(factor.base for factor in below))))


def is_binary(law: Law) -> bool:
    return law.is_discrete and not law.shape and tuple(map(plain, law.support[:2])) == (0, 1)


def is_label(law: Law) -> bool:
    """Whether its values are 0 and 1, or else the numbers from 1 to some end."""
    if law.shape or not law.is_discrete or not all(plain(point).is_Integer for point, _ in law.atoms):
        return False
    return is_binary(law) or law.support.lower == 1 and law.support.is_bounded


def cases_of(
    label: Symbol, law: Law, beside: Expr, taken: Collection[Symbol]
) -> list[tuple[Expr, Expr, tuple[Expr, ...]]]:
    """Each value of a label with its indicator; for a label from 1, a running value with its plate."""
    if is_binary(law):
        return [(S.One, label, ()), (S.Zero, 1 - label, ())]
    plate = class_plate(plain(law.support.upper), beside, taken)
    return [(index_of(plate), Indicator(Equal(label, index_of(plate))), (plate,))]


def class_plate(last: Expr, beside: Expr, taken: Collection[Symbol]) -> Expr:
    spare = [letter for letter in "klc" if symbol(letter) not in symbols_of(Tuple(beside, last))]
    return plate_of(unused_index(spare, taken, beside), S.One, last)


def share_of(pieces: Sequence[Piece], label: Symbol, value: Expr, law: Law) -> Expr:
    """The probability of one value of a label, where these pieces are its log probability plus a constant."""

    def weight(at: Expr) -> Expr:
        parts = []
        for piece in pieces:
            times = substitute(piece.weight, {label: at})
            each = Mul(*piece.gates, *map(_exponential, piece.summands))
            each = power(substitute(each, {label: at}), times) if times != 0 else S.One
            parts.append(reduce(ProductOver.over, piece.plates, each) if each != 1 else each)
        return merged_powers(Mul(*parts))

    if is_binary(law):
        return Fraction(weight(value), Terms(weight(S.One), weight(S.Zero)))
    whole = Tuple(value, *(piece.written for piece in pieces))
    taken = [index(name.name) for name in symbols_of(Tuple(label, value)) if type(name) is Symbol]
    plate = class_plate(plain(law.support.upper), whole, [index("k"), *taken])
    return Fraction(weight(value), Total(weight(index_of(plate)), plate))


def _exponential(summand: Expr) -> Expr:
    """A product of powers, where the summand is the logarithm of one."""
    if isinstance(summand, Total) and not contains(each := exponential(summand.body), exp):
        return ProductOver(each, summand.plate)
    return exponential(summand)


def as_factors(pieces: Sequence[Piece], names: Sequence[Symbol], facts: Facts) -> list[Factor]:
    """The product whose logarithm these pieces are, in the form from which a kernel in these variables is read."""
    x = names[0]
    if x.is_Matrix and x.space == "simplex":
        from symbayes.algebra.matrices.entries import entry, entry_product
        from symbayes.algebra.matrices.nodes import J

        return factors_of(entry_product(power(entry(x, J), weight_of_entry(pieces, x, J)), x.shape[0]), facts)
    factors = []
    for term in Add.make_args(Add(*(piece.value for piece in pieces))):
        logs = [f for f in Mul.make_args(term) if isinstance(f, log) and symbols_of(f).intersection(names)]
        factors.append((logs[0].args[0], term / logs[0]) if len(logs) == 1 else (S.Exp1, term))
    return merged(factors)


def weight_of_entry(pieces: Sequence[Piece], x: Symbol, at: Expr) -> Expr:
    """The coefficient of `log x[at]`, where only such logarithms hold the vector of probabilities."""
    from symbayes.algebra.matrices.entries import entry, vector_from

    terms: list[Expr] = []
    cells: dict[Any, Expr] = {}
    for piece in pieces:
        for summand in piece.summands:
            common, own = (piece.weight * summand).as_independent(x, as_Add=False)
            plates = list(piece.plates)
            if isinstance(own, Total):
                plates.insert(0, own.plate)
                inner, own = own.body.as_independent(x, as_Add=False)
                common *= inner
            if not (isinstance(own, log) and getattr(own.args[0], "whole", None) == x):
                raise CannotDerive("no closed form is found for the update of {}, because of the term {}", x, summand)
            position = own.args[0].args[1]
            if position.is_Integer:
                cells[position] = cells.get(position, S.Zero) + reduce(total, plates, common)
            elif own_plate := [plate for plate in plates if index_of(plate) == position]:
                plates.remove(own_plate[0])
                terms.append(reduce(total, plates, substitute(common, {position: at})))
            else:
                terms.append(reduce(_along, plates, common * Indicator(Equal(position, at))))
    if cells:
        terms.append(entry(vector_from([cells.get(S(k + 1), S.Zero) for k in range(x.shape[0])]), at))
    return Add(*terms)


def plus_constant(expr: Expr) -> Expr:
    return Terms(*(expr.args if isinstance(expr, Terms) else [expr]), Constant())


def without_short_names(expr: Expr) -> Expr:
    if not has_arrays(expr):
        return expr
    from symbayes.algebra.matrices.nodes import in_full

    return in_full(expr)
