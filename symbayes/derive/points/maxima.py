"""The mode and the maximum likelihood estimate of any subject."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from sympy import Expr, ImmutableMatrix, Symbol, Tuple

from symbayes.algebra.calculus import Computed
from symbayes.algebra.conditions import conjuncts
from symbayes.algebra.nodes import contains, has_arrays
from symbayes.algebra.queries import Conditions, has_parts, subject, summary
from symbayes.algebra.tidy import size
from symbayes.algebra.written import Answered, Vector, plain, rewritten, substitute
from symbayes.derive.context import Answer, Context, Found, called, nothing_to_show, saying
from symbayes.derive.laws.likelihood import Profile, as_estimate, by_profile
from symbayes.derive.laws.posterior import WithKernel
from symbayes.derive.points.modes import mode
from symbayes.derive.working.conclusion import exact
from symbayes.derive.working.lemmas import law_key, show_result
from symbayes.derive.working.wording import hatted
from symbayes.errors import CannotDerive, InputError
from symbayes.model.facts import Facts
from symbayes.model.working import Working


def mode_of(quantity: Expr, conditions: Conditions, law: Callable[[], Found], context: Context) -> Answer:
    """Several variables are taken one after another, so their joint law is not asked for."""
    g = plain(quantity)
    if isinstance(g, Tuple) or isinstance(g, ImmutableMatrix) and all(cell.is_symbol for cell in g):
        from symbayes.derive.points.joint_modes import joint_mode

        return joint_mode(quantity, conditions, context)
    found = law()

    def show_law(work: Working) -> None:
        """A mode needs no normalising constant."""
        if isinstance(found.explain, WithKernel) and law_key(g, conditions, found.law) not in work.shown:
            found.explain.kernel(work)
        else:
            found.explain(work)

    return mode(quantity, conditions, found, context).after(show_law)


def mle_of(g: Expr, estimates: Mapping[Symbol, Answer], conditions: Conditions, context: Context) -> Answer:
    """Of a function of the parameters, or of several together."""
    if not estimates and g.is_Matrix:
        raise InputError("{} has no prior: declare it, as in `beta ~ flat`", g)
    facts, values = context.facts(conditions), [answer.value for answer in estimates.values()]
    value = substitute(g, dict(zip(estimates, values, strict=True)))
    _require_assumptions(estimates, facts, context)
    if isinstance(value, Tuple) and not any(part.is_Matrix for part in value):
        from symbayes.algebra.matrices.entries import stacked

        value = stacked([part if part in values else facts.tidy(part) for part in value])

    def explain(work: Working) -> None:
        for x, answer in estimates.items():
            if x == g:
                answer.explain(work)
            else:
                show_result(work, summary("mle", subject(x, conditions)), answer, facts)
        if g not in estimates:
            is_list = isinstance(g, Tuple)
            work.say("Putting these together," if is_list else "By the invariance of maximum likelihood estimates,")

    if not has_parts(value):
        is_function = g not in estimates and not has_arrays(g)
        return Answer(facts.tidy(value), explain, via=at_estimates(g, estimates, conditions) if is_function else None)
    is_in_numbers = isinstance(g, Tuple) and facts.data.is_numeric(numbers := exact(value, facts))
    if is_in_numbers:
        return Answer(value, explain, via=None if contains(value, Computed) else numbers)
    in_names = {x: answer.via for x, answer in estimates.items() if answer.name is not None}
    is_named = isinstance(g, Tuple) and in_names.keys() == {*g}
    return Answer(value, explain, via=Vector(*(in_names[x] for x in g)) if is_named else None)


def at_estimates(g: Expr, estimates: Mapping[Symbol, Answer], conditions: Conditions) -> Expr:
    """With each parameter written as its estimate."""
    hats = {x: Answered(answer.value, summary("mle", subject(x, conditions))) for x, answer in estimates.items()}
    return rewritten(g, hats)


def _require_assumptions(estimates: Mapping[Symbol, Answer], facts: Facts, context: Context) -> None:
    """Constants that share no likelihood are estimated apart, which is right only where they stay as assumed."""
    model, values = context.model, {x: answer.value for x, answer in estimates.items()}
    for test in (part for whole in model.assumptions for part in conjuncts(whole)):
        names = model.random_in(test)
        if len(names) < 2 or not all(name in values and model.variables[name].is_constant for name in names):
            continue
        if any({*names} <= variable.parents for variable in model.variables.values()):
            continue
        if (verdict := facts.holds(met := substitute(test, values))) is False:
            raise CannotDerive("the maximum is not found: the estimates, taken one by one, do not meet {}", test)
        context.provide([] if verdict else [met])


def estimates_in(g: Expr, conditions: Conditions, context: Context) -> dict[Symbol, Answer]:
    """The estimate with the plainest profile comes first, and is put back to give those that it maximised over."""
    names = context.unknown_in(g, conditions)
    apart = {x: context.fresh() for x in names}
    profiles: dict[Symbol, Profile] = {}
    for x in reversed(names):  # a scale is usually listed last
        profiles[x] = last = by_profile(x, conditions, apart[x])
        if last.lead and len(last.others) == len(names) - 1 and {other for other, _ in last.others} < {*names}:
            context.provide(apart[x].provided)
            return _others_first(x, last)
    whole = [x for x in names if names[1:] and {other for other, _ in profiles[x].others} == {*names} - {x}]
    derived = [min(whole, key=lambda x: _awkwardness(profiles[x]))] if whole else names
    context.provide(need for x in derived for need in apart[x].provided)
    found, facts = {x: profiles[x].answer for x in derived}, context.facts(conditions)
    for other, top in reversed(profiles[derived[0]].others) if whole else ():
        values, own = {x: answer.value for x, answer in found.items()}, profiles[other].answer.value
        context.provide(need for need in (substitute(need, values) for need in top.provided) if not facts.holds(need))
        value = facts.tidy(substitute(top.value, values))
        value = own if not contains(own, Computed) and size(own) < size(value) else value
        via = at_estimates(top.value, found, conditions)
        lead = "and" if len(found) > 1 else "and so" if via == top.value else "Putting this back,"
        found[other] = Answer(value, saying(lead), via=via)
    return found


def _others_first(x: Symbol, profile: Profile) -> dict[Symbol, Answer]:
    found: dict[Symbol, Answer] = {}
    names: dict[Expr, Expr] = {}
    for other, top in reversed(profile.others):
        value = plain(via := rewritten(top.value, names))
        lead = saying("Putting this back,") if found else profile.lead
        names[other] = as_estimate(other, value)
        found[other] = Answer(value, lead or nothing_to_show, called(hatted(other.name)), via)
    return found | {x: profile.answer._replace(explain=profile.rest, name=called(hatted(x.name)))}


def _awkwardness(profile: Profile) -> tuple[bool, float]:
    return contains(profile.answer.value, Computed), sum(size(top.value) for _, top in profile.others)
