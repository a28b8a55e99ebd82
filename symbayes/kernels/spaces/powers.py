"""A density of arrays as a list of powers. A factor that holds the index `J` stands for its product over `J`."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from sympy import Add, Expr, Mul, S, Symbol, Tuple

from symbayes.algebra.matrices.entries import entry_product, has_position
from symbayes.algebra.matrices.nodes import ArraySymbol, Entry, EntryProduct, J, shape_of
from symbayes.algebra.nodes import contains, subexpressions, symbols_of
from symbayes.algebra.written import Exp, Factors, Negated, Terms, power
from symbayes.kernels.products import Factor, factors_of, merged, product
from symbayes.model.facts import Facts


def opened(density: Expr, facts: Facts) -> list[Factor]:
    factors = []
    for base, exponent in factors_of(density, facts):
        if isinstance(base, EntryProduct) and contains(base, Entry):
            factors += factors_of(base.args[0], facts, exponent)
        else:
            factors.append((base, exponent))
    return factors


def closed(factors: Iterable[Factor]) -> Expr:
    """Their plain product."""
    general, others = _by_size(merged(factors))
    return Mul(product(others), *(entry_product(product(group), size) for size, group in general.items()))


def shown(factors: Iterable[Factor]) -> Expr:
    """Their product as a kernel is written: the powers, then one exponential with its common factor in front."""
    general, others = _by_size(merged(factors))
    powers = [power(base, exponent) for base, exponent in others if base is not S.Exp1]
    exponentials = [Exp(as_exponent(exponent)) for base, exponent in others if base is S.Exp1]
    entries = [EntryProduct(product(group), size) for size, group in general.items()]
    return Factors.of([part for part in (Mul(*powers), *exponentials, *entries) if part != 1])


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
