"""What it is worth to learn something before choosing an action."""

from __future__ import annotations

from collections.abc import Mapping

from sympy import Add, Expr, Tuple

from symbayes.algebra.conditions import Largest, Least
from symbayes.algebra.nodes import Element, Label
from symbayes.algebra.queries import NO_CONDITIONS, Conditions, DensityOf, MeanOf, observed
from symbayes.algebra.written import Approximate, Dotted, Named, Negated, Terms, plain, substitute
from symbayes.derive.context import Answer, Context, called, nothing_to_show
from symbayes.derive.decisions.actions import decide
from symbayes.derive.decisions.losses import letter_of_risk
from symbayes.derive.laws.densities import density
from symbayes.derive.laws.distribution import law_if_derived
from symbayes.derive.moments import averages as moments
from symbayes.derive.moments.in_moments import at_given_values
from symbayes.derive.moments.outcomes import few_values, over_the_data, possible_outcomes
from symbayes.derive.working.conclusion import conclude, exact, is_readable
from symbayes.kernels.averages import listed_atoms
from symbayes.model.facts import Facts
from symbayes.model.working import Sentence, Step, Working

Rows = list[tuple[Expr, list[Expr]]]
"""The chance of each outcome, and the payoffs among which the best is then taken."""


def value_of_information(
    payoffs: Mapping[Expr, Expr], conditions: Conditions, context: Context, utility: bool = False
) -> Answer:
    best, what = (Largest, "utility") if utility else (Least, "loss")
    context = context.averaging(NO_CONDITIONS)
    facts = context.facts()
    now = decide(payoffs, NO_CONDITIONS, context, utility)
    before = facts.tidy(
        best(*(moments.mean(payoff, NO_CONDITIONS, context).value for payoff in payoffs.values())).reduced()
    )
    if conditions.args:

        def optimum(given: Conditions, inner: Context) -> Answer:
            means = (moments.mean(payoff, given, inner).value for payoff in payoffs.values())
            return Answer(best(*means).reduced(), nothing_to_show)

        informed = [moments.asked(MeanOf, payoff, conditions, context) for payoff in payoffs.values()]
        if outcomes := possible_outcomes(Tuple(*payoffs.values()), conditions, context):
            after = Answer(
                Add(*(chance * optimum(given, context).value for given, chance in outcomes)), nothing_to_show
            )
        else:
            unseen = context.fresh()
            after = over_the_data(optimum(conditions, unseen), unseen.provided, conditions, context)
    else:
        informed = list(payoffs.values())
        after = moments.mean(best(*map(plain, informed)).reduced(), NO_CONDITIONS, context)
    value = facts.tidy(after.value - before if utility else before - after.value)

    def explain(work: Working) -> None:
        work.say("First decide with no more information.")
        now.explain(work)
        if isinstance(now.value, Label):
            work.say("{}.", now.value)
        if conditions.args:
            work.say("After seeing {}, we take whichever action is then best.", conditions)
            rows = _show_each_outcome(work, payoffs, conditions, what, context)
        else:
            work.say("Knowing the true value, we would take whichever action is best for it.")
            rows = _each_value(best(*map(plain, informed)).reduced(), context)
        work.say(f"On average, the {what} is then")
        letter = "EU" if utility else letter_of_risk(context, *payoffs.values())
        query = Named(moments.asked(MeanOf, best(*informed), NO_CONDITIONS, context), letter, Label("informed"))
        terms = [
            Dotted(*(at_given_values(part, facts) for part in (chance, facts.tidy(best(*means).reduced()))))
            for chance, means in rows
        ]
        via = Terms.of(terms) if terms and all(map(is_readable, terms)) else None
        conclude(work, query, Answer(after.value, nothing_to_show, via=via), facts, final=False)
        work.say(f"The value of the information is the {'rise' if utility else 'fall'} in expected {what}:")

    larger, smaller = (_in_brief(exact(part, facts), facts) for part in (before, after.value)[:: -1 if utility else 1])
    return Answer(value, explain, called("value"), Terms(larger, Negated(smaller)))


def _each_value(payoff: Expr, context: Context) -> Rows:
    """Of the one unknown, if it has only a few values."""
    names = context.unknown_in(payoff, NO_CONDITIONS)
    found = (
        law_if_derived(names[0], NO_CONDITIONS, context)
        if len(names) == 1 and not isinstance(names[0], Element)
        else None
    )
    return [
        (mass, [substitute(payoff, {names[0]: at})])
        for at, mass in (listed_atoms(found.law, context.facts()) if found else ())
    ]


def _in_brief(value: Expr, facts: Facts) -> Expr:
    return Approximate(value) if facts.data.is_numeric(value) and not is_readable(value) else value


def _show_each_outcome(
    work: Working, payoffs: Mapping[Expr, Expr], conditions: Conditions, what: str, context: Context
) -> Rows:
    """A table of the expected payoffs, where the data have only a few possible values."""
    (name, *others), facts = conditions.observed, context.facts()
    points = few_values(context.model.variables[name].law, facts, 6)
    if others or not points or isinstance(name, Element):
        return []
    rows, claims, outcomes = [], [], []
    for point in points:
        given = Conditions(observed(name, point))
        cells = {DensityOf(NO_CONDITIONS, observed(name, point)): density(name, NO_CONDITIONS, context, point).value}
        if all(facts.sign(chance) == 0 for chance in cells.values()):
            continue
        means = [moments.mean(payoff, given, context).value for payoff in payoffs.values()]
        claims += [Step(query, "=", cell) for query, cell in cells.items()]
        claims += [
            Step(moments.asked(MeanOf, payoff, given, context), "=", m)
            for payoff, m in zip(payoffs.values(), means, strict=True)
        ]
        rows.append([point, *(exact(cell, facts) for cell in (*cells.values(), *means))])
        outcomes.append((next(iter(cells.values())), means))
    work.say(f"The expected {what} of each would be")
    header = [Sentence("{}", (name,)), Sentence("probability"), *(Sentence("{}", (action,)) for action in payoffs)]
    work.grid(header, rows, claims)
    return outcomes
