"""Variances and covariances, and the one place from which every average is asked for."""

from __future__ import annotations

from itertools import combinations

from sympy import Add, Expr, S, Symbol, Tuple

from symbayes.algebra.nodes import Element, has_arrays
from symbayes.algebra.queries import Conditions, CovarianceOf, DeviationOf, MeanOf, VarianceOf
from symbayes.algebra.rational import linear_in
from symbayes.algebra.written import Approximate, Dotted, Factors, Negated, Raised, Root, Terms, plain, power
from symbayes.derive.context import Answer, Context, in_turn
from symbayes.derive.laws.distribution import law_if_derived, value_symbol
from symbayes.derive.laws.joint import informs
from symbayes.derive.laws.members import MAX_APART
from symbayes.derive.laws.routes import are_tied, is_contrast
from symbayes.derive.moments.expectation import asked as asked
from symbayes.derive.moments.expectation import body_of, declared_moment
from symbayes.derive.moments.in_moments import InMoments, at_given_values
from symbayes.derive.moments.means import mean as mean
from symbayes.derive.moments.means import of_arrays, terms_by_unknowns
from symbayes.derive.moments.means import probability as probability
from symbayes.derive.moments.shortcuts import Shortcuts
from symbayes.derive.moments.tower import Tower
from symbayes.derive.working.conclusion import is_readable
from symbayes.derive.working.lemmas import lemma
from symbayes.derive.working.wording import lead_from_family, sum_of
from symbayes.errors import CannotDerive, DoesNotExist, Undefined
from symbayes.model.working import Chain, Citation, Working


def variance(g: Expr, conditions: Conditions, context: Context) -> Answer:
    query = asked(VarianceOf, g, conditions, context)
    return context.by_two_moments(query) or lemma(query, _variance(g, conditions, context), context.data)


def _variance(g: Expr, conditions: Conditions, context: Context) -> Answer:
    query, body = asked(VarianceOf, g, conditions, context), body_of(g, conditions)
    is_an_entry = not body.is_Matrix and has_arrays(body) and are_tied(body, conditions, context)
    if is_an_entry and (answer := _spread_by_members(query, g, conditions, context)):
        return answer
    if answer := of_arrays(query, body, conditions, context):
        return answer
    unknowns = context.unknown_in(body, conditions)
    if len(unknowns) > 1 or any(isinstance(name, Element) for name in unknowns) or not _is_line(body, unknowns):
        if unknowns and (answer := _spread_by_members(query, g, conditions, context)):
            return answer
        declared = None
    else:
        found, slope = law_if_derived(unknowns[0], conditions, context), body.diff(unknowns[0])
        declared = found and declared_moment(query, found, "variance", slope**2, S.Zero, conditions, context)
    try:
        answer = declared or _second_moment(query, g, g, conditions, context)
    except CannotDerive:
        if not 1 < len(terms := terms_by_unknowns(body, conditions, context)) <= MAX_APART:
            raise
        return _by_covariances(query, terms, conditions, context)

    def explain(work: Working) -> None:
        shortcuts = Shortcuts(work, conditions, context)
        if not unknowns and conditions.args:
            work.say("Given {}, nothing in {} is random, so", conditions, g)
            work.chain(query, inline=True).equals(answer.value)
        elif route := shortcuts.to_variance(g):
            route.show(work, query, answer.value, context.facts(conditions))
        elif declared and not shortcuts.is_named(unknowns[0]):
            _second_moment(query, g, g, conditions, context.fresh()).explain(work)
        else:
            answer.explain(work)

    return Answer(answer.value, explain)


def _is_line(body: Expr, unknowns: list[Symbol]) -> bool:
    return bool(unknowns and linear_in(body, unknowns[0]))


def _by_covariances(query: Expr, terms: list[Expr], conditions: Conditions, context: Context) -> Answer:
    """Each pair of terms needs fewer members set apart than their whole sum."""
    signed = [(-1, -term) if term.could_extract_minus_sign() else (1, term) for term in terms]
    signed = [(sign, term) for sign, term in signed if context.unknown_in(term, conditions)]
    parts = [(1, asked(VarianceOf, g, conditions, context), variance(g, conditions, context)) for _, g in signed]
    for (one, g), (other, h) in combinations(signed, 2):
        node = asked(CovarianceOf, Tuple(g, h), conditions, context)
        parts.append((2 * one * other, node, covariance(g, h, conditions, context)))
    value = context.facts(conditions).tidy(Add(*(weight * part.value for weight, _, part in parts)))

    def explain(work: Working) -> None:
        in_turn(*(part.explain for *_, part in parts))(work)
        work.say("The variance of a sum has that of each term, and twice each covariance:")
        work.chain(query).equals(sum_of([weight * node for weight, node, _ in parts])).equals(value)

    return Answer(value, explain)


def deviation(g: Expr, conditions: Conditions, context: Context) -> Answer:
    squared = variance(g, conditions, context)
    if squared.value.is_Matrix:
        return context.deviations_of_array(g, squared, conditions)
    value = (facts := context.facts(conditions)).tidy(power(squared.value, S.Half))

    def explain(work: Working) -> None:
        found = law_if_derived(g, conditions, context.fresh()) if g in context.model.variables else None
        if found and found.law.traits.is_gaussian and found.law.member and "sd" in found.law.member.parameters:
            start = len(work.blocks)
            found.explain(work)
            goes_on = len(work.blocks) > start and isinstance(work.blocks[-1], Citation | Chain)
            lead_from_family(work, "so" if goes_on else "From the distribution,")
            work.chain(asked(DeviationOf, g, conditions, context), inline=True).equals(at_given_values(value, facts))
            return
        squared.explain(work)
        work.say("so that")
        chain = work.chain(asked(DeviationOf, g, conditions, context), inline=True)
        chain.equals(Root(asked(VarianceOf, g, conditions, context)))
        if is_readable(value) or not context.data.is_numeric(number := context.data.put_in(squared.value)):
            chain.equals(Root(squared.value) if work.numbers else value)
        else:
            chain.equals(Root(Approximate(number)))

    return Answer(value, explain)


def covariance(g: Expr, h: Expr, conditions: Conditions, context: Context) -> Answer:
    query = asked(CovarianceOf, Tuple(g, h), conditions, context)
    if answer := context.by_two_moments(query) or of_arrays(
        query, body_of(Tuple(g, h), conditions), conditions, context
    ):
        return answer
    if are_tied(query.body, conditions, context) and (answer := _by_regression(query, g, h, conditions, context)):
        return answer
    found = _through_parents(query, g, h, conditions, context) or _second_moment(query, g, h, conditions, context)

    def explain(work: Working) -> None:
        if route := Shortcuts(work, conditions, context).to_covariance(g, h):
            route.show(work, query, found.value, context.facts(conditions))
        else:
            found.explain(work)

    return lemma(query, Answer(found.value, explain), context.data)


def _by_regression(query: Expr, g: Expr, h: Expr, conditions: Conditions, context: Context) -> Answer | None:
    """Where the mean of one member is linear in another, their covariance is the slope times that one's variance."""
    x, other = pair = [plain(g), plain(h)]
    if x == other or set(context.unknown_in(Tuple(*pair), conditions)) != set(pair) or context.model.law_of(x).atoms:
        return None
    more, unknown = conditions.also(x), context.without_values([x]).fresh()
    try:
        inner = mean(other, more, unknown)
    except CannotDerive:
        return None
    line = linear_in(inner.value, x)
    if unknown.provided or not line:
        return None
    spread = variance(x, conditions, context)

    def explain(work: Working) -> None:
        spread.explain(work)
        with work.leaving_open([x]):
            inner.explain(work)
        work.say("This is linear in {}, so the covariance is its slope times the variance of {}:", x, x)
        chain = work.chain(query, inline=True).equals(Dotted(line[0], asked(VarianceOf, x, conditions, context)))
        chain.equals(Dotted(line[0], spread.value))

    return Answer(line[0] * spread.value, explain)


def _spread_by_members(query: Expr, g: Expr, conditions: Conditions, context: Context) -> Answer | None:
    if not context.model.needs_indices(plain(g), conditions) and not is_contrast(plain(g), conditions, context):
        return None
    from symbayes.derive.stepwise.answers import law_stepwise

    try:
        found = law_stepwise(g, value_symbol(g, context), conditions, context)
    except CannotDerive:
        return None
    return declared_moment(query, found, "variance", S.One, S.Zero, conditions, context)


def _through_parents(query: Expr, g: Expr, h: Expr, conditions: Conditions, context: Context) -> Answer | None:
    """Two future observations of one kind vary together only as their common mean does."""
    pair, model = [plain(g), plain(h)], context.model
    if g == h or set(context.unknown_in(Tuple(*pair), conditions)) != set(pair) or conditions.events:
        return None
    first, second = (model.variables[model.owner(name)] for name in pair)
    parents = context.unknown_in(Tuple(*first.parents), conditions)
    is_future = not any(isinstance(name, Element) or informs(name, conditions, context) for name in pair)
    if first.parents != second.parents or first.partners or len(parents) != 1 or not is_future:
        return None
    given, unknown = conditions.also(*parents), context.without_values(parents).fresh()
    means = [] if isinstance(parents[0], Element) else [mean(name, given, unknown) for name in pair]
    if not means or means[0].value != means[1].value or unknown.provided:
        return None
    shared = variance(means[0].value, conditions, context)
    Tower(query, g * h, conditions, parents, context, mean).require_absolute_mean(means[0].value ** 2)

    def explain(work: Working) -> None:
        work.say("Given {}, {} and {} are independent, and each has the mean {}.", *parents, g, h, means[0].value)
        shared.explain(work)
        work.say("By the law of total covariance, all of their covariance comes from that mean:")
        chain = work.chain(query, inline=True).equals(asked(VarianceOf, means[0].value, conditions, context))
        chain.equals(shared.value)

    return Answer(shared.value, explain)


def of_kind(kind: type, body: Expr, conditions: Conditions, context: Context) -> Answer:
    if kind is CovarianceOf:
        return covariance(body[0], body[1], conditions, context)
    derive = mean if kind is MeanOf else variance if kind is VarianceOf else probability
    return derive(body, conditions, context)


def _second_moment(query: Expr, g: Expr, h: Expr, conditions: Conditions, context: Context) -> Answer:
    facts, one = context.facts(conditions), g == h
    crossed = Factors(g, h) if not one else g**2 if g.is_Pow and g.base.is_Symbol else Raised(g, S(2))
    try:
        first, second, mixed = (mean(part, conditions, context) for part in (g, h, crossed))
    except DoesNotExist as error:
        if isinstance(error, Undefined):  # a formula fails, which shows nothing about the mean
            raise
        raise DoesNotExist(f"{{}} does not exist, since {error.message}", query, *error.formulas) from None
    value = facts.tidy(mixed.value - first.value * second.value)

    def explain(work: Working) -> None:
        nodes = [asked(MeanOf, part, conditions, context) for part in (g, h, crossed)]
        formula = Terms(nodes[2], Negated(Raised(nodes[0], S(2)) if one else Factors(*nodes[:2])))
        moments = dict(zip(nodes, (first, second, mixed), strict=True))
        InMoments("Hence", (formula,), moments).show(work, query, value, facts)

    return Answer(value, explain)
