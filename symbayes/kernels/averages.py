"""The mean of a product under a law, and a law as the table of its points."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from sympy import Add, Expr, S, Symbol

from symbayes.algebra.written import plain, substitute
from symbayes.kernels.any_space import integral_over
from symbayes.kernels.integrated import Integrated
from symbayes.kernels.products import Factor, factors_of, partitioned, value_at
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MixtureLaw, TableLaw, case_of, combined


def average(
    factors: Sequence[Factor], law: Law, facts: Facts, beside: Collection[Symbol] = (), mark: str = "star"
) -> Integrated:
    """The mean of a product under a law: over its points, over its components, or against its density."""
    x = law.variable
    if isinstance(law, TableLaw):
        free, varying = partitioned(factors, x)
        terms = [mass * facts.decided(value_at(varying, {x: point})) for point, mass in possible_atoms(law, facts)]
        return Integrated([*free, (Add(*terms), S.One)], [], "listing", law.support, factors, detail=terms, variable=x)
    if isinstance(law, MixtureLaw):
        components = [(weight, part) for weight, part in law.components if facts.sign(plain(weight)) != 0]
        parts = [
            average([*factors_of(w, facts), *factors], part, facts.also(*case_of(w)), beside, mark)
            for w, part in components
        ]
        cases = [weight if case_of(weight) else S.One for weight, _ in components]
        total = plain(combined(cases, [part.value for part in parts]))
        provided = [condition for part in parts for condition in part.provided]
        return Integrated([(total, S.One)], provided, "components", law.support, factors, parts, variable=x)
    support = law.support.plain
    inside = facts.within(x, support)
    return integral_over([*factors, *factors_of(law.density, inside)], x, support, facts, beside, mark)


def possible_atoms(law: Law, facts: Facts) -> list[tuple[Expr, Expr]]:
    """The points with their masses, less those that have none. A function need not be defined there."""
    return [(plain(point), plain(mass)) for point, mass in law.atoms if facts.sign(plain(mass)) != 0]


def listed_atoms(law: Law, facts: Facts, most: int = 6) -> list[tuple[Expr, Expr]]:
    """The possible values with their masses, if they are few; a success comes first."""
    if law.traits.is_binary and law.member:
        chance = plain(law.member.arguments[0])
        law = TableLaw(law.variable, [(S.One, chance), (S.Zero, 1 - chance)])
    return possible_atoms(law, facts) if isinstance(law, TableLaw) and len(law.atoms) <= most else []


def as_table(law: Law, facts: Facts, most: int) -> TableLaw | None:
    """A law on whole numbers, point by point, if it has at most this many."""
    x, lower, upper = law.variable, plain(law.support.lower), plain(law.support.upper)
    if not (law.is_discrete and (count := upper - lower + 1).is_Integer and count <= most):
        return None
    return TableLaw(x, [(lower + k, facts.tidy(substitute(plain(law.density), {x: lower + k}))) for k in range(count)])
