"""Expectations and probabilities: chooses the argument that finds one."""

from __future__ import annotations

from functools import partial

from sympy import Add, Expr, S, Symbol, Tuple

from symbayes.algebra.calculus import Computed, IntegralOf, SumOf
from symbayes.algebra.conditions import Condition, Equal, Indicator, Relation, Unequal
from symbayes.algebra.nodes import Element, has_arrays, subexpressions, symbols_of
from symbayes.algebra.queries import Conditions, CovarianceOf, Event, MeanOf, ProbabilityOf
from symbayes.algebra.rational import linear_in
from symbayes.algebra.samples import loose_elements
from symbayes.algebra.written import Negated, Terms, plain, substitute
from symbayes.derive.context import Answer, Context, nothing_to_show
from symbayes.derive.laws.distribution import law_if_derived, law_of, shared_by, value_symbol
from symbayes.derive.laws.joint import Joint, informs
from symbayes.derive.laws.members import SET_APART, Apart, members_in, shared_unknowns, shared_with_others, with_members
from symbayes.derive.laws.routes import are_tied, either_way
from symbayes.derive.moments.expectation import against, asked, body_of
from symbayes.derive.moments.given_a_total import mean_given_a_total
from symbayes.derive.moments.in_moments import LINEARITY, InMoments, at_moments, is_number, state_moment
from symbayes.derive.moments.opposites import or_by_its_opposite
from symbayes.derive.moments.shortcuts import Shortcuts
from symbayes.derive.moments.shrinkage import show_weighted_average
from symbayes.derive.moments.tower import iterated
from symbayes.derive.working.lemmas import lemma
from symbayes.derive.working.wording import sum_of
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.kernels.integrated import is_closed
from symbayes.kernels.tails import Diverges
from symbayes.model.grounding import Ground, SizeUnknown
from symbayes.model.laws import Law, MemberLaw
from symbayes.model.working import Working


def mean(g: Expr, conditions: Conditions, context: Context) -> Answer:
    """`E[g | conditions]`. `g` may be in written form."""
    query = asked(MeanOf, g, conditions, context)
    if answer := context.by_two_moments(query):
        return answer
    by_plates, by_members = (partial(route, query, g, conditions) for route in (_mean, _mean_by_members))
    try:
        return lemma(
            query,
            context.remembered(query, partial(either_way, plain(g), conditions, by_plates, by_members)),
            context.data,
        )
    except Diverges as error:
        raise DoesNotExist(f"{{}} does not exist: {error.cause}", query, error.variable, error.end) from None


def probability(event: Condition, conditions: Conditions, context: Context) -> Answer:
    if answer := context.by_two_moments(asked(ProbabilityOf, event, conditions, context)):
        return answer
    if not are_tied(event, conditions, context):
        answer = _by_difference(event, conditions, context) or _by_complement(event, conditions, context)
    return or_by_its_opposite(event, answer or mean(Indicator(event), conditions, context), conditions, context)


def _by_complement(event: Condition, conditions: Conditions, context: Context) -> Answer | None:
    """The chance of at least one success in the future is 1 less that of none."""
    z, *others = context.unknown_in(event, conditions) or [None]
    if others or type(z) is not Symbol or not isinstance(event, Relation) or z not in event.args:
        return None
    law, facts = context.model.law_of(z), context.facts(conditions)
    if not (isinstance(law, MemberLaw) and law.is_discrete) or law.traits.is_binary or informs(z, conditions, context):
        return None
    parents = context.unknown_parents(z, conditions)
    if not parents or any(context.model.law_of(name).atoms for name in parents):
        return None
    lowest = plain(law.support.lower)
    if not lowest.is_Integer or isinstance(event, Equal | Unequal):
        return None
    if [facts.holds(substitute(plain(event), {z: lowest + k})) for k in (0, 1)] != [False, True]:
        return None
    query, node = (asked(ProbabilityOf, it, conditions, context) for it in (event, Equal(z, lowest)))
    none = mean(Indicator(Equal(z, lowest)), conditions, context)
    before = partial(state_moment, node=node, answer=none, facts=facts, at_data=is_number(none.value, facts))
    route = InMoments("By the complement,", (Terms(S.One, Negated(node)),), {node: none}, before, is_by_cases=True)
    value = 1 - none.value
    return lemma(query, Answer(value, lambda work: route.show(work, query, value, facts)), context.data)


def _mean_by_members(query: Expr, g: Expr, conditions: Conditions, context: Context) -> Answer:
    from symbayes.derive.stepwise.answers import mean_stepwise

    is_tied_array = plain(g).is_Matrix and are_tied(plain(g), conditions, context)
    if is_tied_array and (answer := of_arrays(query, body_of(g, conditions), conditions, context)):
        return answer
    if answer := mean_stepwise(query, g, value_symbol(g, context), conditions, context):
        return answer
    body = Ground(context.model, context.data).formula(body_of(g, conditions))
    groups, unknowns = terms_by_unknowns(plain(body), conditions, context), context.unknown_in(body, conditions)
    if len(groups) > 1 and (answer := _term_by_term(query, groups, conditions, context)):
        return answer
    if len(unknowns) < 2:
        raise SizeUnknown("{} cannot be found member by member", query)
    return _iterated(query, body, conditions, unknowns[:-1], context)


def of_arrays(query: Expr, body: Expr, conditions: Conditions, context: Context) -> Answer | None:
    sides = body if isinstance(query, CovarianceOf) else [body]
    if not any(has_arrays(side) or isinstance(side, Tuple) for side in sides):
        return None
    return context.average_of_array(query, conditions)


def _mean(query: Expr, g: Expr, conditions: Conditions, context: Context) -> Answer:
    body, facts = body_of(g, conditions), context.facts(conditions)
    unknowns = context.unknown_in(body, conditions)
    if not unknowns:
        return Answer(facts.tidy(body), nothing_to_show)
    if answer := mean_given_a_total(query, g, conditions, context):
        return answer
    if context.model.needs_indices(body, conditions) and (view := with_members(body, conditions, context)):
        return mean(g, conditions, view)
    if answer := of_arrays(query, body, conditions, context):
        return answer
    if members := members_in(body, conditions, context):
        if shared := shared_unknowns(members, conditions, context):
            return _iterated(query, g, conditions, shared, context)
        return _of_members(query, Apart(members, conditions, context, g))
    if conditions.events and (answer := _through_the_selected(query, g, conditions, context)):
        return answer
    answer = _of_numbers(query, g, unknowns, conditions, context)

    def explain(work: Working) -> None:
        shortcuts, x = Shortcuts(work, conditions, context), unknowns[0]
        if route := shortcuts.to_mean(g):
            route.show(work, query, answer.value, facts)
        elif len(unknowns) == 1 and (found := shortcuts.law_at_hand(x, body)):
            against(query, g, body, found, conditions, context.fresh()).explain(work)
        else:
            answer.explain(work)
        if body == x and informs(x, conditions, context):
            show_weighted_average(work, query, x, answer.value, conditions, context)

    return Answer(answer.value, explain)


def _of_numbers(query: Expr, g: Expr, unknowns: list[Symbol], conditions: Conditions, context: Context) -> Answer:
    body = body_of(g, conditions)
    if any(isinstance(name, Element) for name in unknowns):
        if loose_elements(body):
            raise CannotDerive("{} is about a whole sample: ask about one member, or about a sum or a mean", query)
        return _of_statistic(query, g, unknowns, conditions, context)
    groups = terms_by_unknowns(body, conditions, context)
    if len(groups) > 1 and (answer := _term_by_term(query, groups, conditions, context)):
        return answer
    x = unknowns[-1]
    if len(unknowns) > 1:
        links = (shared_with_others(name, conditions, context) for name in unknowns if context.model.is_member(name))
        if common := next(filter(None, links), None):
            return _iterated(query, g, conditions, common, context)
        return _nested(query, g, conditions, unknowns, context)
    parents = context.unknown_parents(x, conditions)
    if parents and not informs(x, conditions, context):
        return _of_prediction(query, g, x, parents, conditions, context)
    found = law_of(x, conditions, context)
    if _has_inner_integral(found.law) and (answer := _through_another(query, g, x, conditions, context)):
        return answer
    return against(query, g, body, found, conditions, context)


def _through_the_selected(query: Expr, g: Expr, conditions: Conditions, context: Context) -> Answer | None:
    """Where the events select on one variable, and the mean given that variable is a line in it."""
    y, *others = context.unknown_in(Tuple(*conditions.events), conditions) or [None]
    if y is None or others or type(y) is not Symbol or context.unknown_in(body_of(g, conditions), conditions) == [y]:
        return None
    if not context.model.law_of(y).traits.is_gaussian or isinstance(g, Indicator):
        return None
    unselected = Conditions(*(part for part in conditions.args if not isinstance(part, Event)))
    apart = context.without_values([y]).fresh()
    try:
        inner, whole = mean(g, unselected.also(y), apart), mean(g, unselected, apart)  # so the selected mean exists too
    except (CannotDerive, DoesNotExist):
        return None
    if apart.provided or not (is_closed(inner.value) and is_closed(whole.value)):
        return None
    if (line := linear_in(inner.value, y)) is None:
        return None
    centre, node = mean(y, conditions, context), asked(MeanOf, y, conditions, context)
    facts = context.facts(conditions)
    value = line[0] * centre.value + line[1]

    def explain(work: Working) -> None:
        with work.leaving_open([y]):
            inner.explain(work)
        lines = (
            MeanOf(asked(MeanOf, g, unselected.also(y), context), conditions, y),
            at_moments(inner.value, {y: node}),
        )
        InMoments("By the law of total expectation,", lines, {node: centre}).show(work, query, value, facts)

    return Answer(value, explain)


def _of_members(query: Expr, apart: Apart) -> Answer:
    answer = mean(apart.g, apart.conditions, apart.context)
    if not apart.has_others:
        return answer
    value = apart.restored(answer.value)

    def explain(work: Working) -> None:
        work.say(f"{SET_APART},")
        work.chain(query).equals(value)

    return Answer(value, explain)


def _of_statistic(query: Expr, g: Expr, unknowns: list[Symbol], conditions: Conditions, context: Context) -> Answer:
    from symbayes.derive.laws import statistics as sums

    samples = [name for name in unknowns if isinstance(name, Element)]
    if last := [name for name in unknowns if name not in samples and sums.depends_on(name, samples, context)]:
        parents = context.unknown_in(Tuple(*unknowns, *context.model.variables[last[-1]].parents), conditions)
        return _iterated(query, g, conditions, [name for name in parents if name != last[-1]], context)
    sums.refuse_empty(g, conditions, context, mean)
    if (shared := sums.shared_by_members(g, conditions, context)) is None:
        return sums.mean_by_law(query, g, conditions, context, mean)
    if shared:
        return _iterated(query, g, conditions, shared, context)
    return sums.mean_by_moments(query, g, conditions, context, mean)


def _has_inner_integral(law: Law) -> bool:
    return not isinstance(law, MemberLaw) and any(
        isinstance(node, IntegralOf | SumOf) and law.variable in symbols_of(node)
        for node in subexpressions(law.density)
    )


def _through_another(query: Expr, g: Expr, x: Symbol, conditions: Conditions, context: Context) -> Answer | None:
    """Conditions on another unknown, where that leaves one integral in the place of two."""
    for other in Joint([x], conditions, context).latent:
        if isinstance(other, Element) or _has_inner_integral(law_of(other, conditions, context).law):
            continue
        unknown = context.without_values([other]).fresh()
        if isinstance(law_of(x, conditions.also(other), unknown).law, MemberLaw):
            return _iterated(query, g, conditions, [other], context)
    return None


def terms_by_unknowns(body: Expr, conditions: Conditions, context: Context) -> list[Expr]:
    groups: dict[tuple[Symbol, ...], Expr] = {}
    for term in Add.make_args(body):
        key = tuple(context.unknown_in(term, conditions))
        groups[key] = groups.get(key, S.Zero) + term
    return list(groups.values()) if len(groups.keys() - {()}) > 1 else [body]


def _term_by_term(query: Expr, terms: list[Expr], conditions: Conditions, context: Context) -> Answer | None:
    """None if two terms have no mean, as their tails may cancel."""
    parts, missing = [], []
    for term in terms:
        try:
            parts.append(mean(term, conditions, context))
        except DoesNotExist as error:
            missing.append(error)
    if len(missing) == 1:
        raise missing[0]
    if missing:
        return None
    value = context.facts(conditions).tidy(Add(*(part.value for part in parts)))

    def explain(work: Working) -> None:
        for part in parts:
            part.explain(work)
        work.say(LINEARITY)
        means = [asked(MeanOf, t, conditions, context) if context.unknown_in(t, conditions) else t for t in terms]
        work.chain(query).equals(sum_of(means)).equals(value)

    return Answer(value, explain)


def _of_prediction(
    query: Expr, g: Expr, x: Symbol, parents: list[Symbol], conditions: Conditions, context: Context
) -> Answer:
    """By iterated expectation where that is sure to be valid or there is no closed predictive; else from that law."""
    body, facts = body_of(g, conditions), context.facts(conditions)
    if not (body == x and facts.side(x)):
        found = law_if_derived(x, conditions, context)
        is_one_integral = found and (found.law.is_discrete or is_closed(found.law.density))
        if found and (not is_closed(body) or any(x in symbols_of(node) for node in body.atoms(Computed))):
            return against(query, g, body, found, conditions, context)  # iterating would only nest one more integral
        if found and isinstance(found.law, MemberLaw):
            answer = against(query, g, body, found, conditions, context)
            if is_closed(answer.value) or found.law.is_discrete:
                return answer
            iterated = _iterated(query, g, conditions, parents, context)
            return min(iterated, answer, key=lambda choice: _integrals_in(choice.value))
        if found and is_one_integral and not isinstance(body, Indicator):
            unknown = context.without_values(parents).fresh()
            if not is_closed(mean(g, conditions.also(*parents), unknown).value):
                return against(query, g, body, found, conditions, context)
    return _iterated(query, g, conditions, parents, context)


def _nested(query: Expr, g: Expr, conditions: Conditions, unknowns: list[Symbol], context: Context) -> Answer:
    """Takes the variables one at a time, starting with the first that gives a closed form."""
    answers: list[Answer] = []
    refusals = []

    def needs_quadrature(x: Symbol) -> bool:
        if not informs(x, conditions, context):
            return False
        others = [other for other in unknowns if other != x]
        found = law_if_derived(x, conditions.also(*others), context.without_values(others).fresh())
        return bool(found and not is_closed(found.law.density))

    latest_first = unknowns[::-1]
    for x in sorted(latest_first, key=needs_quadrature):
        if answers and needs_quadrature(x):
            break
        try:
            answers.append(_iterated(query, g, conditions, [other for other in unknowns if other != x], context))
        except CannotDerive as error:
            refusals.append(error)
            continue
        if is_closed(answers[-1].value) or len(unknowns) > 2:
            return answers[-1]
    if not answers:
        raise refusals[0]
    return min(answers, key=lambda choice: _integrals_in(choice.value))


def _iterated(query: Expr, g: Expr, conditions: Conditions, given: list[Symbol], context: Context) -> Answer:
    return iterated(query, g, conditions, given, context, mean)


def _by_difference(event: Condition, conditions: Conditions, context: Context) -> Answer | None:
    """A comparison of normal variables is a statement about their difference, which is normal too."""
    if not isinstance(event, Relation):
        return None
    gap = body_of(Terms(event.left, Negated(event.right)), conditions)
    unknowns = context.unknown_in(gap, conditions)
    if len(unknowns) < 2 or any(isinstance(name, Element) or name.is_Matrix for name in unknowns):
        return None
    if not all((line := linear_in(gap, name)) and not context.unknown_in(line[0], conditions) for name in unknowns):
        return None
    if not _are_normal(unknowns, conditions, context):
        return None
    found = law_of(gap, conditions, context)
    query, comparison = (
        asked(ProbabilityOf, event, conditions, context),
        Indicator(event.func(found.law.variable, S.Zero)),
    )
    return against(query, comparison, comparison, found, conditions, context, quantity=gap)


def _are_normal(unknowns: list[Symbol], conditions: Conditions, context: Context) -> bool:
    """As declared; or, under improper priors, given the data and at most one unknown that they share."""
    laws = [context.model.variables[context.model.owner(name)].law for name in unknowns]
    if all(law.traits.is_gaussian for law in laws) or any(law.normalised for law in laws):
        return all(law.traits.is_gaussian for law in laws)
    shared = shared_by(unknowns, conditions, context)
    unknown = context.without_values(shared).fresh()
    return len(shared) < 2 and all(
        law_of(x, conditions.also(*shared), unknown).law.traits.is_gaussian for x in unknowns
    )


def _integrals_in(expr: Expr) -> int:
    return sum(isinstance(node, IntegralOf | SumOf) for node in subexpressions(expr))
