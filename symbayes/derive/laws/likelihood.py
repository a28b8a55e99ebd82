"""The likelihood of one variable, with no prior, and its maximum."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from sympy import Expr, S, Symbol, Tuple

from symbayes.algebra.conditions import TRUE, Equal, Extreme, InRange, Unequal, conjuncts
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import At, Element, contains, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, Conditions, Quoted
from symbayes.algebra.samples import Mean, Total, loose_elements
from symbayes.algebra.tidy import size
from symbayes.algebra.written import LIKELIHOOD, Named, plain, rewritten, substitute
from symbayes.derive.context import Answer, Context, Found, nothing_to_show
from symbayes.derive.laws.distribution import law_of
from symbayes.derive.laws.joint import Joint
from symbayes.derive.laws.members import Apart, members_in, with_members
from symbayes.derive.laws.terms import Term
from symbayes.derive.points.modes import Highest, highest_point, maxima, mode, peak
from symbayes.derive.working.conclusion import is_readable
from symbayes.derive.working.literals import Literals
from symbayes.derive.working.peak_steps import Peak, show_equation, show_peak
from symbayes.derive.working.posterior_steps import without_constant_exponents
from symbayes.derive.working.wording import hatted, listed
from symbayes.errors import CannotDerive, DoesNotExist, InputError, Undefined
from symbayes.kernels.equations import range_of
from symbayes.kernels.inversion import INFINITIES, straight_line
from symbayes.kernels.products import Factor, indicator, partitioned, product, substituted, tidied, value_at
from symbayes.kernels.regions import regions
from symbayes.kernels.split import split
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, TableLaw
from symbayes.model.model import Model
from symbayes.model.working import Explain, Working

LONG_ESTIMATE = 12  # the size of a formula


class Likelihood(NamedTuple):
    """`nuisance` are the other unknown parameters; unknowns that lie between the variable and the data are gone."""

    x: Symbol
    terms: list[Term]
    factors: list[Factor]
    nuisance: list[Symbol]
    facts: Facts
    laws: list[Law]  # of the data that depend on the variable directly, censored or not
    between: Sequence[Symbol] = ()
    every_law: Sequence[Law] = ()  # of the data and of what is integrated out: the nuisance has its range from these


def likelihood(x: Symbol, conditions: Conditions, context: Context) -> Likelihood:
    if members := members_in(x, conditions, context):
        apart = Apart(members, conditions, context)
        return likelihood(x, apart.conditions, apart.context)
    joint, model = Joint([x], conditions, context), context.model
    if joint.is_impossible:
        raise DoesNotExist("the likelihood does not exist: the data are impossible for every {}", x)
    between = [
        name
        for name in joint.latent
        if any(v.symbol == x for v in model.ancestry([name]))
        and _is_hidden(name, x, joint)
        or model.is_latent_beside(name, x, conditions.observed)
    ]
    kept = {*conditions.observed, *between}
    terms = [term for term in joint.terms if term.variable is None or term.variable.symbol in kept]
    if not any(term.mentions(x) for term in terms):
        raise InputError("the conditions do not depend on {}, so it has no likelihood", x)
    factors, _ = joint.eliminate(terms, between)
    nuisance = [name for name in joint.latent if name not in between and any(term.mentions(name) for term in terms)]
    named = [*kept, *(name for event in conditions.events for name in model.random_in(event))]
    laws = [v.observation_law for v in model.ancestry(named) if v.symbol in named and x in v.parents]
    every_law = [
        v.observation_law for v in model.ancestry(named) if v.symbol in named or v.symbol not in (x, *nuisance)
    ]
    return Likelihood(x, terms, factors, nuisance, joint.facts, laws, between, every_law)


def natural_range(x: Symbol, laws: Sequence[Law], facts: Facts, assumed: Sequence[Expr] = ()) -> Support | None:
    """All the values of `x` for which these families are defined; None if a density was written by hand."""
    if not all(law.member for law in laws):
        return None
    needs = [part for law in laws if law.member for whole in law.member.conditions for part in conjuncts(whole)]
    needs = [need for need in (*needs, *assumed) if x in symbols_of(need)]
    whole = Support(discrete=any(isinstance(need, InRange) and (need.args[0] - x).is_Integer for need in needs))
    parts = regions(indicator(*needs), x, whole, facts)
    usable = len(parts) == 1 and not parts[0].factors and not any(map(loose_elements, parts[0].support[:2]))
    return parts[0].support if usable else None


class Profile(NamedTuple):
    """An estimate, with the best value of each other parameter: a formula in that one and in those that follow.

    Where none of those depends on it, `lead` is the part of the working that finds them, and `rest` the remainder.
    """

    answer: Answer
    others: Sequence[tuple[Symbol, Peak]] = ()
    lead: Explain | None = None
    rest: Explain = nothing_to_show


def mle(x: Symbol, conditions: Conditions, context: Context) -> Answer:
    """Over all that the likelihood allows, maximising over any other unknown parameters too."""
    return by_profile(x, conditions, context).answer


def by_profile(x: Symbol, conditions: Conditions, context: Context) -> Profile:
    if x.is_Matrix:
        from symbayes.derive.points.array_modes import array_mle

        return Profile(array_mle(x, conditions, context))
    if isinstance(x, At) and (view := with_members(x, conditions, context)):
        return by_profile(x, conditions, view)
    found = likelihood(x, conditions, context)
    prior, factors, facts = context.model.variables[x].law, found.factors, found.facts
    profiled: list[tuple[Symbol, Peak]] = []
    ranges: dict[Symbol, Facts] = {}
    while left := [other for other in found.nuisance if other not in ranges]:
        other, rest, top = _plainest_peak(factors, left, found, context, list(ranges))
        if top is None:
            return Profile(_by_joint_search(found, context).after(partial(_show_marginal, found, conditions, context)))
        profiled.append((other, top))
        ranges[other] = rest.facts
        factors = substituted(factors, {other: top.value}, facts)

    def lead(work: Working, ends_in_result: bool = False) -> None:
        _show_marginal(found, conditions, context, work)
        for done, (other, inner) in enumerate(profiled, start=1):
            held, is_result = [*list(ranges)[done:], x], ends_in_result and done == len(profiled)
            _show_best_of_other(work, held, inner, ranges[other], is_result)

    if in_names := _at_named_estimates(x, profiled, partial(lead, ends_in_result=True), found, context):
        return in_names
    if isinstance(prior, TableLaw) and not natural_range(x, found.laws, facts):
        table = TableLaw(x, [(point, facts.tidy(value_at(factors, {x: plain(point)}))) for point, _ in prior.atoms])
        return Profile(mode(x, conditions, Found(table, nothing_to_show), context))
    rest = restricted(factors, x, found, context, list(ranges))
    if any(contains(top.value, Extreme) for _, top in profiled):  # the range of `x` may settle which end is the nearer
        profiled = [(other, top._replace(value=rest.facts.decided(top.value))) for other, top in profiled]
        rest = rest._replace(factors=tidied(rest.factors, rest.facts))
    kernel = None if rest.support.discrete else split(rest.factors, x, rest.support, rest.facts).kernel
    top = None if kernel is None else highest_point(kernel, rest.facts)
    varying = _varying(rest, x)
    context.provide(top.provided if top else ())
    barred = [end for end in rest.support[:2] if end not in INFINITIES and _has_no_model(x, end, found)]
    if top and any(facts.sign(top.value - end) == 0 for end in barred):
        if top.kernel.statistics:
            message = "the maximum does not exist: it is approached as {} tends to {}, but never reached"
            raise DoesNotExist(message, x, facts.data.put_in(top.value))
        top = None
    best = top or Highest(x.name, Law(x, rest.support, varying), facts, maxima, barred)

    def explain(work: Working) -> None:
        lead(work)
        if rest.support.condition(x) == TRUE:
            work.say("The likelihood is")
        else:
            work.say("For {}, the likelihood is", rest.support.condition(x))
        is_plain = top and not profiled and found.factors == [f for term in found.terms for f in term.whole]
        literals = Literals(
            rest.facts,
            found.terms if is_plain and found.laws and all(law.traits.is_gaussian for law in found.laws) else (),
            conditions,
        )
        if literals and _show_as_typed(work, x, rest.support, literals):
            return
        chain = work.chain(
            Named(product(rest.factors), LIKELIHOOD, x), varying=[x], where=[rest.support.condition(x)], inline=True
        )
        chain.proportional(varying)
        if not isinstance(best, Highest):
            show_peak(work, best, "this", rest.facts)
        elif kernel is None or not show_equation(work, kernel, best.value, rest.facts):
            work.say("We search for its maximum.")
            best.name_ties(work)
        is_at_an_end = best.value in map(plain, prior.support[:2])
        for allowed in () if prior.atoms or is_at_an_end else (prior.support.condition(x), *context.model.gaps_of(x)):
            if facts.holds(facts.data.put_in(substitute(allowed, {x: best.value}))) is False:
                work.say("The likelihood ignores the prior, and its maximum is outside {}.", allowed)

    return Profile(Answer(best.value, explain), profiled)


def as_estimate(x: Symbol, value: Expr) -> Expr:
    return Named(value, hatted(x.name))


def _varying(likelihood: Restricted, x: Symbol) -> Expr:
    return product(without_constant_exponents(partitioned(tidied(likelihood.factors, likelihood.facts), x)[1], [x]))


def _plainest_peak(
    factors: list[Factor], left: list[Symbol], found: Likelihood, context: Context, gone: list[Symbol]
) -> tuple[Symbol, Restricted, Peak | None]:
    """Of the parameters that are left, the one whose best value is shortest, as an intercept comes before a slope."""

    def best(other: Symbol) -> tuple[Symbol, Restricted, Peak | None]:
        rest = restricted(factors, other, found, context, gone)
        top = peak(split(rest.factors, other, rest.support, rest.facts).kernel, rest.facts)
        return other, rest, top and _in_means(top, found.facts)

    tried = [best(left[0])]
    for other in left[1:]:
        with suppress(CannotDerive, DoesNotExist):
            tried.append(best(other))
    return min(tried, key=lambda each: size(each[2].value) if each[2] else math.inf)


def _at_named_estimates(
    x: Symbol, others: list[tuple[Symbol, Peak]], lead: Explain, found: Likelihood, context: Context
) -> Profile | None:
    """Long estimates that do not depend on `x` go into its likelihood by name, as a fitted line's do for a variance."""
    values: dict[Expr, Expr] = {}
    for other, inner in reversed(others):
        values[other] = substitute(inner.value, values)
    if x in symbols_of(Tuple(*values.values())) or all(size(value) <= LONG_ESTIMATE for value in values.values()):
        return None
    marks = {other: symbol(f"the estimate of {other.name}") for other in values}
    rest = restricted(substituted(found.factors, marks, found.facts), x, found, context)
    if rest.support.discrete or symbols_of(Tuple(*rest.support[:2])):
        return None
    top = peak(split(rest.factors, x, rest.support, rest.facts).kernel, rest.facts)
    if top is None or top.root != top.value:
        return None
    value = substitute(top.value, meanings := {marks[other]: values[other] for other in values})
    if any(found.facts.sign(value - end) == 0 for end in rest.support[:2] if end not in INFINITIES):
        return None
    context.provide(substitute(need, values) for _, inner in others for need in inner.provided)
    context.provide(substitute(need, meanings) for need in top.provided)
    names = {marks[other]: as_estimate(other, values[other]) for other in values}

    def own(work: Working) -> None:
        first, inside = len(work.blocks), rest.support.condition(x)
        work.say("At these estimates, the likelihood is")
        chain = work.chain(Named(product(rest.factors), LIKELIHOOD, x), varying=[x], where=[inside], inline=True)
        chain.proportional(_varying(rest, x))
        show_peak(work, top, "this", rest.facts)
        work.rewrite_from(first, names)
        residuals = (node for node in subexpressions(top.value) if node.is_Add and symbols_of(node) & names.keys())
        work.typed |= {substitute(node, meanings): rewritten(node, names) for node in residuals}

    def explain(work: Working) -> None:
        lead(work)
        by_name = {other: names[marks[other]] for other in values}
        fitted = [Equal(by_name[other], rewritten(inner.value, by_name)) for other, inner in reversed(others)]
        work.say(f"So {listed(len(fitted))}.", *fitted)
        own(work)

    return Profile(Answer(value, explain, via=rewritten(top.value, names)), others, lead, own)


def _in_means(top: Peak, facts: Facts) -> Peak:
    """`ȳ - b x̄` for `(Σ y - b Σ x)/n`, as it is to go inside another sum."""
    totals = (node for node in subexpressions(top.value) if isinstance(node, Total) and isinstance(node.body, Element))
    barred = facts.tidy(substitute(top.value, {node: node.size * Mean(*node.args) for node in totals}))
    return top._replace(value=barred, root=barred) if top.root == top.value and size(barred) < size(top.value) else top


def _show_best_of_other(work: Working, held: Sequence[Symbol], top: Peak, facts: Facts, is_result: bool) -> None:
    """What `is_result` is stated by the caller, with its conditions."""
    names = listed(len(held))
    if is_derived := top.root is not None and (is_result or is_readable(top.slope) and not top.provided):
        work.say(f"Hold {names} fixed, and vary {{}}.", *held, top.kernel.x)
        show_peak(work, top, "the likelihood", facts)
        if is_result:
            return
    opening = f"{'So for' if is_derived else 'For'} each {names}"
    work.say(f"{opening}, the likelihood is largest over {{}} at {{}}; put that in.", *held, top.kernel.x, top.value)


def _show_marginal(found: Likelihood, conditions: Conditions, context: Context, work: Working) -> None:
    """The law of one observation, once the unknowns between it and the parameter are integrated out."""
    if not found.between:
        return
    parameters = [found.x, *found.nuisance]
    hidden = list(map(Quoted, found.between))
    if not work.is_new(("marginal likelihood", tuple(hidden), frozenset(parameters), product(found.factors))):
        return
    work.say(
        f"The likelihood of {listed(len(parameters))} has {listed(len(hidden))} integrated out.", *parameters, *hidden
    )
    (seen, *others), model = conditions.observed or [None], context.model
    if seen in model.variables and not (others or conditions.events or conditions.fixed or model.is_indexed):
        inside = context.without_values([seen, *parameters]).fresh()
        with suppress(CannotDerive), work.leaving_open([seen, *parameters]):
            marginal = law_of(
                seen.at(1) if isinstance(seen, Element) else seen, NO_CONDITIONS.also(*parameters), inside
            )
            if marginal.law.member and not inside.provided:
                marginal.explain(work)


def _by_joint_search(found: Likelihood, context: Context) -> Answer:
    from symbayes.derive.points.joint_search import searched_jointly

    factors, ranges = found.factors, {}
    for name in (found.x, *found.nuisance):
        factors, ranges[name], _ = restricted(factors, name, found, context)
    return searched_jointly(found.x, factors, ranges, found.facts)


def _show_as_typed(work: Working, x: Symbol, support: Support, literals: Literals) -> bool:
    """The likelihood and its peak, with a typed standard deviation left in view."""
    factors, facts = [factor for term in literals.terms for factor in term.whole], literals.facts
    top = highest_point(split(factors, x, support, facts).kernel, facts)
    if top is not None:
        with literals.shown(work):
            likelihood = Named(product(factors), LIKELIHOOD, x)
            chain = work.chain(likelihood, varying=[x], where=[support.condition(x)], inline=True)
            chain.proportional(product(partitioned(tidied(factors, facts), x)[1]))
            show_peak(work, top, "this", facts)
    return top is not None


def _has_no_model(x: Symbol, at: Expr, found: Likelihood) -> bool:
    """A probability may be 0, but a rate or a variance may only tend to it."""
    needs = (need for law in found.laws if law.member for need in law.member.limiting_conditions)
    if any(found.facts.holds(substitute(need, {x: at})) is False for need in needs if x in symbols_of(need)):
        return True
    return any(_is_no_density(law, {x: at}) for law in found.laws if type(law) is Law and not law.is_discrete)


def _is_no_density(law: Law, values: dict[Expr, Expr]) -> bool:
    """Whether a typed density vanishes at these values, or has no value or no range."""
    try:
        density, lower, upper = (substitute(plain(part), values) for part in (law.density, *law.support[:2]))
    except Undefined:
        return True
    return bool(density == 0 or lower == upper)


class Restricted(NamedTuple):
    factors: list[Factor]
    support: Support
    facts: Facts


def restricted(
    factors: list[Factor], x: Symbol, found: Likelihood, context: Context, gone: Sequence[Symbol] = ()
) -> Restricted:
    """The parameters that are `gone` have been maximised over, so `x` has every value that any of theirs allows."""
    prior = context.model.variables[x].law
    laws = found.laws if x == found.x else [law for law in found.every_law if x in law.symbols] or found.laws
    if (whole := natural_range(x, laws, found.facts, _assumed_of(x, context.model))) is None:
        whole, factors = prior.support, [*factors, *indicator(*context.model.gaps_of(x))]
    facts = found.facts
    if symbols_of(Tuple(*whole[:2])).intersection(gone):
        lower, upper = _furthest(plain(whole.lower), -1, gone, facts), _furthest(plain(whole.upper), 1, gone, facts)
        whole = Support(lower, upper, whole.discrete)
        facts = Facts([test for test in facts.conditions if symbols_of(test).isdisjoint(gone)], facts.data)
    parts = regions(factors, x, whole.plain, facts)
    if not parts:
        raise DoesNotExist("the maximum does not exist: the data are impossible for every {}", x)
    support, kept = (parts[0].support, parts[0].factors) if len(parts) == 1 else (whole, factors)
    return Restricted(kept, support, facts.within(x, support))


def _assumed_of(x: Symbol, model: Model) -> list[Expr]:
    """A constant has no prior to ignore: what is assumed of it is its range."""
    tests = (part for whole in model.assumptions for part in conjuncts(whole)) if model.variables[x].is_constant else ()
    return [test for test in tests if model.random_in(test) == [x] and not isinstance(test, Unequal)]


def _furthest(end: Expr, side: int, free: Sequence[Symbol], facts: Facts) -> Expr:
    """As far as an end of a range can move to this side."""
    for name in (name for name in free if name in symbols_of(end)):
        if not (line := straight_line(end, name)) or not (slope := facts.sign(line[0])):
            raise CannotDerive("the maximum is not found, as the range of one parameter turns on {}", name)
        if (limit := range_of(name, facts)[slope == side]) in INFINITIES:
            return side * S.Infinity
        end = facts.tidy(substitute(end, {name: limit}))
    return end


def _is_hidden(name: Symbol, x: Symbol, joint: Joint) -> bool:
    """Whether a descendant of `x` is a missing observation, not a parameter that acts on the data beside `x`."""
    others = (term.variable for term in joint.terms if term.variable and term.variable.symbol != name)
    return not any({name, x} <= other.parents and name not in other.made_of for other in others)
