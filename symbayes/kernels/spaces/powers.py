"""A density of arrays as a list of powers. A factor that holds the index `J` stands for its product over `J`."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from sympy import Add, Expr, Mul, S, Symbol, Tuple

from symbayes.algebra.matrices.entries import entry_product, has_position
from symbayes.algebra.matrices.nodes import ArraySymbol, Entry, EntryProduct, J, shape_of
from symbayes.algebra.nodes import contains, subexpressions, symbols_of
from symbayes.algebra.samples import ProductOver
from symbayes.algebra.written import Exp, Factors, Negated, Terms, power
from symbayes.kernels.products import Factor, factors_of, inverse, merged, over_sample, product, raised
from symbayes.model.facts import Facts


def opened(density: Expr, facts: Facts) -> list[Factor]:
    return _opened(factors_of(density, facts), facts)


def tidily_opened(factors: Iterable[Factor], facts: Facts) -> list[Factor]:
    return with_exponents_tidied(_opened(factors, facts), facts)


def _opened(factors: Iterable[Factor], facts: Facts) -> list[Factor]:
    result = []
    for base, exponent in factors:
        if isinstance(base, EntryProduct) and contains(base, Entry):
            result += factors_of(base.args[0], facts, exponent)
        elif isinstance(base, ProductOver) and contains(base, EntryProduct):
            result += raised(over_sample(opened(base.body, facts), base.plate), exponent, facts)
        else:
            result.append((base, exponent))
    return result


def closed(factors: Iterable[Factor]) -> Expr:
    """Their plain product."""
    general, others = _by_size(merged(factors))
    return Mul(product(others), *(entry_product(product(group), size) for size, group in general.items()))


def reclosed(factors: Iterable[Factor], facts: Facts) -> list[Factor]:
    """With no `J` left open, as every other list of factors is."""
    general, others = _by_size(merged(factors))
    return others + [
        f for size, group in general.items() for f in factors_of(entry_product(product(group), size), facts)
    ]


def separated(factors: Iterable[Factor], names: Collection[Symbol], facts: Facts) -> tuple[list[Factor], list[Factor]]:
    """The part of a product that is free of these variables, and the rest."""
    whole = tidily_opened(factors, facts)
    inside = varying_in(whole, names)
    outside = [(b, Add(*summands(e)) if b is S.Exp1 else e) for b, e in whole] + inverse(inside)
    return reclosed(outside, facts), reclosed(inside, facts)


def shown(factors: Iterable[Factor]) -> Expr:
    """Their product as a kernel is written: the powers, then one exponential with its common factor in front."""
    general, others = _by_size(merged(factors))
    powers = [power(base, exponent) for base, exponent in others if base is not S.Exp1]
    exponentials = [Exp(as_exponent(exponent)) for base, exponent in others if base is S.Exp1]
    entries = [EntryProduct(product(group), size) for size, group in general.items()]
    return Factors.of([part for part in (Mul(*powers), *exponentials, *entries) if part != 1] or [S.One])


def as_exponent(exponent: Expr) -> Expr:
    terms = summands(exponent)
    weight = common_factor(terms)
    if len(terms) < 2 or weight == 1 or not all(term.could_extract_minus_sign() for term in terms):
        return exponent
    return Negated(Factors(weight, Terms(*(-term / weight for term in terms))))


def summands(exponent: Expr) -> list[Expr]:
    """The terms, with any bracket multiplied out that holds arrays; those of a prior first."""
    terms = []
    for term in Add.make_args(exponent):
        brackets = [
            factor for factor in Mul.make_args(term) if factor.is_Add and any(map(_is_array, symbols_of(factor)))
        ]
        if len(brackets) == 1:
            terms += [part for inner in brackets[0].args for part in summands(inner * (term / brackets[0]))]
        elif term != 0:
            terms.append(term)
    return terms


def common_factor(terms: Sequence[Expr]) -> Expr:
    """The positive number and the powers, free of arrays, that all the terms have."""
    first, *others = (Mul.make_args(-term if term.could_extract_minus_sign() else term) for term in terms)
    return Mul(*(f for f in first if all(f in other for other in others) and not any(map(_is_array, symbols_of(f)))))


def varying_in(factors: Iterable[Factor], names: Collection[Symbol]) -> list[Factor]:
    """Without the factors, and the terms of the exponential, that are free of all these variables."""
    kept = []
    for base, exponent in merged(factors):
        if base is S.Exp1:
            exponent = Add(*(term for term in summands(exponent) if symbols_of(term).intersection(names)))
        if (symbols_of(base) | symbols_of(exponent)).intersection(names):
            kept.append((base, exponent))
    return kept


def with_exponents_tidied(factors: Iterable[Factor], facts: Facts) -> list[Factor]:
    return merged((base, e if base is S.Exp1 else facts.tidy(e)) for base, e in merged(factors))


def _is_array(name: Symbol) -> bool:
    return isinstance(name, ArraySymbol)


def _by_size(factors: Iterable[Factor]) -> tuple[dict[Expr, list[Factor]], list[Factor]]:
    general: dict[Expr, list[Factor]] = {}
    others = []
    for factor in factors:
        if has_position(pair := Tuple(*factor)):
            vector = next(node.whole for node in subexpressions(pair) if isinstance(node, Entry) and J in node.args)
            general.setdefault(shape_of(vector)[0], []).append(factor)
        else:
            others.append(factor)
    return general, others
