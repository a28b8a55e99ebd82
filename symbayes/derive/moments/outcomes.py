"""Means over data that have yet to be seen, and the outcomes that those may have."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import product
from math import prod

from sympy import Expr, S

from symbayes.algebra.conditions import AllOf, AtLeast, Cases, Equal, Greater, Indicator, conjuncts
from symbayes.algebra.nodes import Element, contains, subexpressions, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, Conditions, observed
from symbayes.algebra.samples import Total, in_totals
from symbayes.algebra.written import Raised, plain, rewritten
from symbayes.derive.context import Answer, Context
from symbayes.derive.moments import averages as moments
from symbayes.errors import CannotDerive, DoesNotExist, InputError
from symbayes.kernels.inversion import INFINITIES
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, TableLaw

MAX_OUTCOMES = 16


def over_the_data(
    inner: Answer,
    needs: list[Expr],
    conditions: Conditions,
    context: Context,
    at: Callable[[Conditions], Expr] | None = None,
) -> Answer:
    """The mean, over the prior predictive of the conditions, of an answer whose formula has these needs.

    Data that fail one have no answer, unless `at` finds it by another argument.
    """
    if conditions.events or any(name != value for name, value in conditions.observed.items()):
        raise InputError("this averages over the data, so its conditions are variables, with no values or events")
    facts, value = context.facts(), inner.value
    for need in (part for whole in needs for part in conjuncts(whole)):
        for case in _at_extremes(need, conditions, context):
            # Where only equality fails, a formula with no pole there goes on by continuity; the checker tests it.
            edge = isinstance(case, Greater) and facts.holds(AtLeast(*case.args)) and case != need
            if not (edge and not symbols_of(inner.value) & conditions.observed.keys()):
                if facts.holds(case) is False:
                    if at is None:
                        raise DoesNotExist(
                            "the mean over the data does not exist: it needs {} for all possible data", need
                        )
                    for event, outcome in _failing(need, conditions, context):
                        value = Cases(at(outcome), event, value)
                context.provide([case] if facts.holds(case) is None else [])
    # A value that the data can rule out leaves 0^y in the posterior: that is two cases, and no power to work with.
    powers = (node for node in subexpressions(inner.value) if node.is_Pow or isinstance(node, Raised))
    cases = {node: Indicator(Equal(node.args[1], S.Zero)) for node in powers if node.args[0] == 0}
    return moments.mean(rewritten(value, cases), NO_CONDITIONS, context)


def _at_extremes(need: Expr, conditions: Conditions, context: Context) -> list[Expr]:
    """The condition with each observation, or each sum over a sample, at the ends of its range."""
    cases = [in_totals(need)]
    for name in symbols_of(need) & conditions.observed.keys():
        variable = context.model.variables[name]
        target, count = (Total(name, variable.size), variable.size) if isinstance(name, Element) else (name, S.One)
        ends = [count * plain(end) for end in variable.law.support[:2] if end not in INFINITIES]
        cases = (
            [rewritten(case, {target: end}) for case in cases for end in ends] if variable.law.is_discrete else cases
        )
    return [case for case in cases if not symbols_of(case) & conditions.observed.keys()]


def _failing(need: Expr, conditions: Conditions, context: Context) -> Iterator[tuple[Expr, Conditions]]:
    """The few outcomes, at the ends of the data's range, that fail a need: as an event, and as conditions."""
    refusal = CannotDerive("the mean over the data needs a separate argument where {}", need.negated())
    name, *others = conditions.observed
    if others:
        raise refusal
    variable, facts, is_sample = context.model.variables[name], context.facts(), isinstance(name, Element)
    target, count = (Total(name, variable.size), variable.size) if is_sample else (name, S.One)
    for end, inwards in zip(map(plain, variable.law.support[:2]), (1, -1), strict=True):
        for step in range(MAX_OUTCOMES + 1) if end not in INFINITIES else ():
            place = count * end + inwards * step
            if facts.holds(rewritten(in_totals(need), {target: place})) is not False:
                break
            if step == MAX_OUTCOMES or step and is_sample:
                raise refusal
            yield Equal(target, place), Conditions(observed(name, end if is_sample else place))


def possible_outcomes(g: Expr, conditions: Conditions, context: Context) -> list[tuple[Conditions, Expr]] | None:
    """The outcomes that have a chance, with it; None unless they are few, and may rule out values of `g`."""
    model, facts = context.model, context.facts()
    if conditions.events or any(
        name != value or isinstance(name, Element) for name, value in conditions.observed.items()
    ):
        return None
    if not {*conditions.observed, *model.random_in(g)} <= model.variables.keys():
        return None
    laws = {name: model.variables[name].law for name in conditions.observed}
    priors = (model.variables[name].law for name in model.random_in(g))
    is_sharp = any(contains(law.density, (Cases, Indicator)) for law in laws.values())
    if not (is_sharp or any(prior.is_discrete or prior.atoms for prior in priors)):
        return None
    choices = [few_values(law, facts, MAX_OUTCOMES) for law in laws.values()]
    if not 0 < prod(map(len, choices)) <= MAX_OUTCOMES:
        return None
    outcomes = []
    for points in product(*choices):
        event = AllOf.of([Equal(*pair) for pair in zip(laws, points, strict=True)])
        if facts.sign(chance := moments.probability(event, NO_CONDITIONS, context).value) != 0:
            outcomes.append((Conditions(*map(observed, laws, points)), chance))
    return outcomes


def few_values(law: Law, facts: Facts, most: int) -> list[Expr]:
    """All the values that a law takes; nothing if there are more than so many."""
    if isinstance(law, TableLaw):
        return [plain(point) for point, _ in law.atoms]
    lower, upper = (facts.data.put_in(plain(end)) for end in law.support[:2])
    is_few = law.support.discrete and lower.is_Integer and upper.is_Integer and upper - lower < most
    return list(map(S, range(lower, upper + 1))) if is_few and not law.atoms else []
