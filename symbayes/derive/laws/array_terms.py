"""A density that holds vectors or matrices, as a term of the joint density."""

from __future__ import annotations

from collections.abc import Collection
from functools import reduce

from sympy import Expr, Symbol

from symbayes.algebra.matrices.entries import entry, in_entries
from symbayes.algebra.matrices.nodes import ArraySymbol
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.written import rewritten
from symbayes.derive.laws.terms import Term
from symbayes.kernels.any_space import any_array
from symbayes.kernels.products import Factor, factors_of, over_sample
from symbayes.kernels.spaces.powers import opened
from symbayes.model.array_laws import refuse_outside
from symbayes.model.facts import Facts
from symbayes.model.laws import Law


def of_term(term: Term, facts: Facts) -> list[Factor]:
    """For a sample, the product over its members."""
    return reduce(over_sample, term.plates, opened(term.written, facts))


def written_density(law: Law) -> Expr:
    """As a product, even for a table of categories."""
    return law.member.density(law.variable) if law.member and law.atoms else law.density


def term_with_arrays(
    law: Law, at: Expr, written: Expr, unknown: Collection[Symbol], facts: Facts
) -> tuple[Expr, list[Factor]]:
    """One variable's density. Unless an array in it is unknown, each unknown number is brought out of its matrix."""
    if isinstance(x := law.variable, ArraySymbol) and at != x:
        refuse_outside(at, x.space, x.name, x.shape[0], None if x.total is None else facts.data.put_in(x.total))
    if law.member and law.traits.space == "category" and not any_array(unknown):
        written = entry(law.member.parameters["p"], at)
    elif law.member and law.atoms:
        written = rewritten(written_density(law), {x: at})
    numbers = set() if any_array(unknown) else set(unknown)
    pairs = factors_of(written, facts)
    spelled = [[in_entries(part, lambda node: bool(symbols_of(node) & numbers)) for part in pair] for pair in pairs]
    return written, [factor for base, exponent in spelled for factor in factors_of(base, facts, exponent)]
