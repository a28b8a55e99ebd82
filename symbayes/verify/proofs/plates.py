"""Rewritings that bring equal sums over named plates to one form."""

from __future__ import annotations

from itertools import count

from sympy import Expr, Mul, S, default_sort_key

from symbayes.algebra.conditions import AllOf, AtMost, Cases, Equal, Indicator, InRange, Less, Relation, Unequal
from symbayes.algebra.nodes import Index, contains, index, symbols_of
from symbayes.algebra.samples import Aggregate, Plate, Total, ends_of, index_of, plate_of, total, varies
from symbayes.algebra.written import rebuilt, substitute
from symbayes.model.facts import Facts
from symbayes.model.relevance import every_node


def neutral_index(term: Expr, plate: Expr) -> Index:
    """The letter that every sum of this term is given, whatever its own was."""
    taken = {node for node in every_node(term) if isinstance(node, Index)} - {index_of(plate)}
    taken |= {index_of(node) for node in every_node(term) if isinstance(node, Plate)}
    return next(letter for k in count() if (letter := index(f"#{k}")) not in taken)


def in_standard_indicators(term: Expr, plate: Expr, facts: Facts) -> Expr:
    """Of a condition and its opposite only one is kept, and a choice of cases is a weighted sum."""
    if not contains(term, (Indicator, Cases)) or isinstance(term, Aggregate) or term.is_Atom or term.is_Matrix:
        return term
    if isinstance(term, Indicator):
        return _indicator(term.args[0], plate, facts)
    if isinstance(term, Cases):
        then, otherwise = (in_standard_indicators(case, plate, facts) for case in term.args[::2])
        return otherwise + (then - otherwise) * _indicator(term.args[1], plate, facts)
    if not (term.is_Add or term.is_Mul or term.is_Pow):
        return term
    return rebuilt(term, [in_standard_indicators(arg, plate, facts) for arg in term.args])


def _indicator(test: Expr, plate: Expr, facts: Facts) -> Expr:
    if isinstance(test, AllOf):
        return Mul(*(_indicator(part, plate, facts) for part in test.args))
    if not isinstance(test, Relation):
        return Indicator(test)
    if not varies(test.left, plate) and varies(test.right, plate):
        test = test.mirrored()
    if isinstance(test, Unequal) or test.operator[0] == ">":
        return 1 - _indicator(test.negated(), plate, facts)
    if isinstance(test, Less) and facts.is_whole(test.left) and facts.is_whole(test.right):
        test = AtMost(test.left, test.right - 1)
    return facts.decided(Indicator(test))


def simpler_total(monomial: Expr, plate: Plate, facts: Facts) -> Expr | None:
    """As a count, as one term, along `EACH`, or with two sums in their standard order. None if it stays as it is."""
    position, factors = index_of(plate), Mul.make_args(monomial)
    for factor in factors:
        test = factor.args[0] if isinstance(factor, Indicator) else S.One
        is_single = isinstance(test, Equal) and test.left == position and position not in symbols_of(test.right)
        if is_single and facts.holds(InRange(test.right, *ends_of(plate))):
            return substitute(monomial, {position: test.right})
    whole = facts.decided(total(monomial, plate))
    if not (isinstance(whole, Total) and whole.plate == plate):
        return None if any(node == plate for node in every_node(whole)) else whole
    sums = [factor for factor in factors if isinstance(factor, Total)]
    if len(sums) != 1 or not isinstance(inner := sums[0].plate, Plate) or varies(inner, plate):
        return None
    rest = Mul(*(factor for factor in factors if factor != sums[0]))
    if varies(rest, inner) or varies(plate, inner) or _rank(inner) <= _rank(plate):
        return None
    letter = index(f"{position.name} outside {index_of(inner).name}")  # not a neutral one, which is for it to be given
    body = rest * substitute(sums[0].body, {index_of(inner): letter})
    return Total(Total(body, plate), plate_of(letter, *ends_of(inner)))


def _rank(plate: Expr) -> list[object]:
    return list(map(default_sort_key, ends_of(plate)))
