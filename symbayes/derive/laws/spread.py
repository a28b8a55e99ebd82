"""The sum of squares about the mean of a normal sample, which is independent of that mean."""

from __future__ import annotations

from typing import NamedTuple

from sympy import Dummy, Expr, S, Symbol

from symbayes.algebra.conditions import AtLeast
from symbayes.algebra.nodes import At, Element, contains, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, Conditions
from symbayes.algebra.samples import Aggregate, Mean, Total, in_totals
from symbayes.algebra.written import Negated, Raised, Terms, plain, substitute
from symbayes.derive.context import Context
from symbayes.derive.laws.distribution import law_of
from symbayes.model.laws import Law
from symbayes.model.working import Explain, Working


class Spread(NamedTuple):
    """`formula` has a symbol for the sum of squares, and at most the sample's total. `each` is a member's law."""

    formula: Expr
    statistic: Expr
    each: Law
    given: Conditions
    lead: Explain


def normal_spread(g: Expr, sample: Element, place: Symbol, context: Context) -> Spread | None:
    """None unless `g` is a function of those two sums, and the members are alike, independent and normal."""
    model, size = context.model, context.model.variables[sample].size
    above = [variable for variable in model.ancestry([sample]) if not variable.plates]
    given = NO_CONDITIONS.also(*(variable.symbol for variable in above))
    inside = context.without_values(given.observed)
    sums, squares = Total(sample, size), Total(sample**2, size)
    formula = inside.facts(given).tidy(substitute(in_totals(g), {squares: place + sums**2 / size}))
    if sample in symbols_of(substitute(formula, {sums: Dummy()})) or model.is_indexed or model.random_in(size):
        return None
    first = law_of(sample.at(1), given, inside)
    is_alike = not any(isinstance(name, Element | At) for name in first.law.symbols)
    is_apart = not any(contains(variable.law.density, (At, Aggregate)) for variable in model.ancestry([sample]))
    if not (first.law.traits.is_gaussian and is_alike and is_apart):
        return None
    context.require(AtLeast(size, S(2)), context.facts(), g)
    is_hidden = any(isinstance(parent, Element) for parent in model.variables[sample].parents)
    statistic = Total(Raised(Terms(sample, Negated(Mean(sample, size))), S(2)), size)

    def lead(work: Working) -> None:
        if is_hidden:
            first.explain(work)
        assert first.law.member is not None and size is not None
        variance = first.law.member.moment("variance")[0]
        work.say("The members are independent and normal, with one mean and the variance {}.", plain(variance))
        work.say("So an orthogonal change of variables writes {} as a sum of {} squares", statistic, size - 1)
        work.say("of independent normals with mean 0 and that variance, apart from {}. Hence", Mean(sample, size))

    return Spread(formula, statistic, first.law, given, lead)
