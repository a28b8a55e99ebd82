"""Collects a product into the statistics of one vector or matrix, and names the family that has them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from sympy import Add, Expr, Integer, S, Symbol

from symbayes.algebra.conditions import Greater
from symbayes.algebra.matrices import nodes
from symbayes.algebra.matrices.arithmetic import added, scaled_chain, terms_of, times
from symbayes.algebra.matrices.entries import entry
from symbayes.algebra.matrices.nodes import ArraySymbol
from symbayes.algebra.matrices.polynomials import NotPolynomial
from symbayes.algebra.nodes import symbols_of
from symbayes.families import all_families
from symbayes.families.array_family import ArrayFamily
from symbayes.families.family import Member
from symbayes.kernels.products import Factor, depends, merged
from symbayes.kernels.spaces.definite import of_matrix
from symbayes.kernels.spaces.kernel import Collected, Singular
from symbayes.kernels.spaces.powers import summands
from symbayes.kernels.spaces.simplex import of_counts, of_probabilities
from symbayes.kernels.spaces.vector import of_vector
from symbayes.model.array_laws import ArrayMember
from symbayes.model.facts import Facts


class Recognised(NamedTuple):
    member: ArrayMember
    collected: Collected
    provided: list[Expr]
    truncated: bool = False  # an array never is


def recognised(
    factors: Sequence[Factor],
    x: ArraySymbol,
    facts: Facts,
    unknown: Collection[Symbol] = (),
    like: Member | None = None,
    mark: str = "n",
    is_density: bool = True,
) -> Recognised | None:
    """In the parameterisation of `like`, if it is of that family. Raises `Singular` if the integral is infinite."""
    try:
        found = collected(factors, x, facts, unknown, mark)
    except NotPolynomial:
        return None
    for family in all_families():
        fits = isinstance(family, ArrayFamily) and family.space == x.space
        if fits and (parameters := family.recognise_array(found.kernel)):  # type: ignore[attr-defined]
            member = ArrayMember(family, parameters)
            member = member.in_form(like.form) if like and like.family is family else member
            member = member.mapped(lambda value: tidied(value, facts))
            needs = [*member.conditions, *_positive_entries(member, facts)] if is_density else []
            verdicts = {need: facts.holds(need) for need in needs if isinstance(need, Greater)}
            if failed := [need for need, verdict in verdicts.items() if verdict is False]:
                raise Singular("the integral over {} is finite only if {}", x, failed[0])
            return Recognised(member, found, [*found.provided, *(n for n, v in verdicts.items() if v is None)])
    return None


def _positive_entries(member: ArrayMember, facts: Facts) -> Iterator[Expr]:
    """What a parameter of positive entries asks of a sum of vectors, such as counts, where its length is known."""
    for name, value in member.parameters.items():
        if member.family.arrays.get(name) == nodes.POSITIVE:
            length = facts.data.put_in(S(value.shape[0]))
            if length.is_Integer:
                yield from (Greater(facts.tidy(entry(value, Integer(k + 1))), S.Zero) for k in range(length))


def tidied(value: Expr, facts: Facts) -> Expr:
    if not value.is_Matrix:
        return facts.tidy(value)
    return added(value * 0, *(times(facts.tidy(c), *chain) for c, chain in map(scaled_chain, terms_of(value))))


def collected(
    factors: Sequence[Factor], x: ArraySymbol, facts: Facts, unknown: Collection[Symbol] = (), mark: str = "n"
) -> Collected:
    """Raises `NotPolynomial` if the factors in `x` are not those of any kernel on its space."""
    powers: list[Factor] = []
    constant, terms = [], []
    for base, exponent in merged(factors):
        if base is S.Exp1:
            terms = [term for term in summands(exponent) if x in symbols_of(term)]
            constant.append((base, Add(*(term for term in summands(exponent) if x not in symbols_of(term)))))
        else:
            (powers if depends((base, exponent), x) else constant).append((base, exponent))
    if x.space == nodes.DEFINITE:
        found = of_matrix(powers, terms, x, facts, unknown)
    elif x.space in (nodes.SIMPLEX, nodes.COUNTS):
        if terms:
            raise NotPolynomial
        found = of_probabilities(powers, x) if x.space == nodes.SIMPLEX else of_counts(powers, x)
    else:
        found = of_vector(powers, terms, x, facts, unknown, mark)
    return found._replace(constant=merged([*constant, *found.constant]))
