"""Predictions in which a vector and a number meet: each is averaged over the other by way of a single number."""

from __future__ import annotations

from sympy import Expr, Symbol, Tuple

from symbayes.algebra.matrices import nodes
from symbayes.algebra.matrices.arithmetic import added, is_listable, scaled_chain, terms_of, times, transposed
from symbayes.algebra.matrices.entries import cells_of, stacked
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.queries import Conditions, MeanOf
from symbayes.algebra.rational import linear_in
from symbayes.algebra.written import plain, substitute
from symbayes.derive.context import Context, Found
from symbayes.derive.laws.distribution import law_of
from symbayes.derive.laws.independent_parts import Letters, in_pieces, with_pieces
from symbayes.derive.laws.joint import informs
from symbayes.derive.laws.linear_images import normal_law
from symbayes.derive.moments import averages as moments
from symbayes.derive.working.lemmas import cited
from symbayes.derive.working.wording import state_law
from symbayes.errors import CannotDerive
from symbayes.families.family import Member
from symbayes.kernels.any_space import depth
from symbayes.model.array_laws import member_law
from symbayes.model.laws import Law, MemberLaw
from symbayes.model.model import Model, Variable
from symbayes.model.working import Working


def predicted_directly(x: Symbol, conditions: Conditions, context: Context) -> Found | None:
    """None where it takes an integral."""
    variable, parents = context.model.variables[x], context.unknown_parents(x, conditions)
    if not parents or variable.partners or informs(x, conditions, context):
        return None
    if variable.law.traits.is_its_probabilities:
        return _by_mean(x, conditions, variable.law, context)
    over = min(parents, key=depth)
    if x.is_Matrix == over.is_Matrix:
        return None
    inner = law_of(x, conditions.also(over), context.without_values([over]).fresh())
    rule = shifted_by_a_number if x.is_Matrix else through_a_share
    return rule(x, conditions, inner, law_of(over, conditions, context), context) if over in inner.law.symbols else None


def _by_mean(x: Symbol, conditions: Conditions, declared: Law, context: Context) -> Found:
    """A law whose parameter is its probabilities: averaging those gives the predictive."""
    assert declared.member is not None
    probabilities = declared.member.arguments[0]
    average = moments.mean(probabilities, conditions, context)
    member = declared.member.mapped(lambda _: average.value)
    law = member_law(x, member) if declared.traits.space == "category" else MemberLaw(x, member)  # type: ignore[arg-type]

    def explain(work: Working) -> None:
        average.explain(work)
        query = moments.asked(MeanOf, probabilities, conditions, context)
        work.say(
            "The probabilities of the values of {} are those of {}, on average: they are {}. Hence",
            x,
            probabilities,
            query,
        )
        state_law(work, x, conditions, law)

    return cited(x, conditions, law, explain)


def through_a_share(x: Symbol, conditions: Conditions, inner: Found, outer: Found, context: Context) -> Found | None:
    """A number whose law depends on a vector of probabilities only through one sum or share of them."""
    theta, member = outer.law.variable, inner.law.member
    if theta.space != nodes.SIMPLEX or member is None or inner.law.family != context.model.variables[x].law.family:
        return None
    arguments = Tuple(*map(plain, member.arguments))
    varying = [argument for argument in arguments if theta in symbols_of(argument)]
    try:
        value, pieces = in_pieces(varying[0], theta, conditions, context, Letters(arguments, context))
    except CannotDerive:
        return None
    if len(varying) > 1 or len(pieces) != 1:
        return None
    given = MemberLaw(x, Member(member.family, [value if it == varying[0] else it for it in arguments], member.form))
    view = with_pieces(pieces, context).model
    variables = [variable for name, variable in view.variables.items() if x not in (name, *variable.parents)]
    own = Variable(x, given, given.symbols & view.variables.keys())
    found = law_of(x, conditions, context.with_(Model([*variables, own], view.assumptions)))

    def explain(work: Working) -> None:
        work.say("The distribution of {} depends on {} only through {}.", x, theta, pieces[0].quantity)
        pieces[0].found.explain(work)
        found.explain(work)

    return Found(found.law, explain)


def shifted_by_a_number(
    x: Symbol, conditions: Conditions, inner: Found, outer: Found, context: Context
) -> Found | None:
    """A normal vector whose mean is linear in a normal number."""
    theta = outer.law.variable
    if not (inner.law.traits.is_gaussian and outer.law.traits.is_gaussian):
        return None
    (mean, spread), (centre, variance) = (found.law.member.standard.values() for found in (inner, outer))  # type: ignore[union-attr]
    slope = _slope(mean, theta)
    if slope is None or theta in symbols_of(Tuple(spread, slope)):
        return None
    spread = added(spread, times(variance, slope, transposed(slope)))
    law = normal_law(x, substitute(mean, {theta: centre}), spread, context.facts(conditions))

    def explain(work: Working) -> None:
        outer.explain(work)
        inner.explain(work)
        work.say(
            "The mean of {0} moves with {1} along {2}, and the rest of {0} is normal noise that is independent of {1}."
            " So {0} is normal, and the two covariances add up:",
            x,
            theta,
            slope,
        )
        state_law(work, x, conditions, law)

    return cited(x, conditions, law, explain)


def _slope(mean: Expr, theta: Symbol) -> Expr | None:
    parts = []
    for term in (term for term in terms_of(mean) if theta in symbols_of(term)):
        coefficient, chain = scaled_chain(term)
        by_entries = theta in symbols_of(Tuple(*chain)) and is_listable(term)
        lines = [linear_in(part, theta) for part in (cells_of(term) if by_entries else [coefficient])]
        slopes = [line[0] for line in lines if line]
        if len(slopes) < len(lines):
            return None
        parts.append(stacked(slopes) if by_entries else times(slopes[0], *chain))
    return added(*parts) if parts else None
