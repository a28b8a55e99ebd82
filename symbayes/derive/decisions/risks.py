"""How well a rule does over repeated data: its risk, and the Bayes risk."""

from __future__ import annotations

from sympy import Add, Expr

from symbayes.algebra.conditions import Cases, Equal, Extreme
from symbayes.algebra.nodes import Element, contains
from symbayes.algebra.queries import NO_CONDITIONS, Conditions, MeanOf, density_of, observed
from symbayes.algebra.tidy import size
from symbayes.algebra.written import Dotted, Named, Terms, plain, rewritten, substitute
from symbayes.derive.context import Answer, Context
from symbayes.derive.decisions.losses import Decision, Estimation
from symbayes.derive.moments import averages as moments
from symbayes.derive.moments.in_moments import at_given_values, has_like_terms, is_number
from symbayes.derive.moments.outcomes import few_values
from symbayes.derive.moments.shortcuts import Shortcuts
from symbayes.derive.working.conclusion import exact, is_readable
from symbayes.derive.working.numbers import is_from_a_table
from symbayes.model.laws import TableLaw
from symbayes.model.working import Sentence, Step, Working

MAX_ROWS, MAX_COLUMNS = 8, 4
_RISK = {
    ("centred", True): "The rule is unbiased, so its risk is its variance:",
    ("centred", False): "The rule is unbiased, so its risk is its variance, weighted as in the loss:",
    ("shifted", True): "The risk is the squared bias plus the variance:",
    ("shifted", False): "The risk is the squared bias plus the variance, weighted as in the loss:",
}


def risk_of(loss: Expr, weight: Expr | None, conditions: Conditions, context: Context) -> Answer:
    """`loss` is that of the rule, as written. `weight` is None unless it is a multiple of squared error."""
    query, answer = moments.asked(MeanOf, loss, conditions, context), moments.mean(loss, conditions, context)

    facts = context.facts(conditions)
    route = Shortcuts(Working(), conditions, context).to_mean(loss) if weight is not None else None
    if route is None or not route.square:
        return answer
    terms = route.lines[-1].args if route.square == "shifted" else ()
    apart = Add(*(facts.tidy(plain(rewritten(term, route.values))) for term in terms))
    stays_apart = terms and size(apart) <= size(answer.value) + 4 and not has_like_terms(apart)
    value = apart if stays_apart else answer.value
    route = route._replace(lead=_RISK[route.square, weight == 1])
    return Answer(value, lambda work: route.show(work, query, value, facts))


def show_bayes_risk(work: Working, inner: Answer, outer: Answer, context: Context) -> None:
    """Goes on from the least expected loss, `inner`."""
    if not context.unknown_in(inner.value, NO_CONDITIONS):
        work.say("This is the same for all data, so it is the Bayes risk too:")
        return
    work.say("The Bayes risk is the mean of this over the data.")
    route = Shortcuts(work, NO_CONDITIONS, context).to_mean(inner.value) if is_readable(inner.value) else None
    if route is None:
        outer.explain(work)
    else:
        lines = (moments.asked(MeanOf, inner.value, NO_CONDITIONS, context), *route.lines)
        route._replace(lines=lines).show(work, Named(outer.value, "r"), outer.value, context.facts())


def show_by_outcomes(
    work: Working, decision: Estimation, inner: Answer, least: Expr, value: Expr, context: Context
) -> bool:
    """The Bayes risk from a table, where the data have few values and no short formula covers them all."""
    (name, *others), facts = decision.conditions.observed or [None], context.facts()
    is_plain = (
        is_readable(inner.value) and not contains(inner.value, (Extreme, Cases)) and not is_from_a_table(inner.value)
    )
    if is_plain or others or name is None or isinstance(name, Element) or not is_number(value, facts):
        return False
    if inner.name is None or not isinstance(decision, Decision):
        return False
    if not (points := few_values(context.model.law_of(name), facts, MAX_ROWS)):
        return False
    rows, claims, terms, best = [], [], [], inner.name.args[2]
    shares = decision.law.atoms if isinstance(decision.law, TableLaw) and len(decision.law.atoms) <= MAX_COLUMNS else []
    for point in points:
        chance = moments.probability(Equal(name, point), NO_CONDITIONS, context).value
        if facts.sign(chance) == 0:
            continue
        *masses, guess, loss = (
            exact(substitute(plain(part), {name: point}), facts)
            for part in (*(mass for _, mass in shares), best, inner.value)
        )
        rows.append([point, exact(chance, facts), *masses, guess, loss])
        given = Conditions(observed(name, point))
        claims += [
            Step(density_of(name, NO_CONDITIONS, point), "=", chance),
            Step(rewritten(least, {decision.conditions: given}), "=", loss),
        ]
        claims += [
            Step(density_of(decision.quantity, given, at), "=", mass)
            for (at, _), mass in zip(shares, masses, strict=True)
        ]
        terms.append(Dotted(at_given_values(chance, facts), at_given_values(loss, facts)))
    work.say(
        "For each value of {}, find the posterior, the estimate {} of least expected loss, and that loss.", name, best
    )
    columns = [
        name,
        density_of(name, NO_CONDITIONS),
        *(density_of(decision.quantity, decision.conditions, at) for at, _ in shares),
        best,
        inner.name,
    ]
    work.grid([Sentence("{}", (column,)) for column in columns], rows, claims)
    work.say("The Bayes risk is the mean of the last column over the data:")
    work.chain(Named(value, "r")).equals(Terms.of(terms)).equals(at_given_values(value, facts))
    return True
