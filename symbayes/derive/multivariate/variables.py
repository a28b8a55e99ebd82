"""The law of one variable in a model with arrays: a posterior, with other unknowns integrated out, or a predictive."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from sympy import Expr, Symbol, Tuple

from symbayes.algebra.conditions import Greater
from symbayes.algebra.kernel import Support
from symbayes.algebra.matrices import nodes
from symbayes.algebra.matrices.nodes import ArraySymbol
from symbayes.algebra.matrices.polynomials import NotPolynomial
from symbayes.algebra.nodes import Element, symbol, symbols_of
from symbayes.algebra.queries import Conditions, Distribution, MeanOf, Quoted, density_of, subject
from symbayes.algebra.rational import factorised
from symbayes.algebra.written import Dotted, Factors, rewritten
from symbayes.derive.context import Context, Found, in_turn, saying
from symbayes.derive.laws.array_terms import of_term, written_density
from symbayes.derive.laws.distribution import informs, law_of, law_or_improper_prior
from symbayes.derive.laws.joint import Joint
from symbayes.derive.laws.members import Apart, members_in
from symbayes.derive.moments import averages as moments
from symbayes.derive.multivariate.integrals import (
    Removed,
    integral,
    integrated,
    show_completion,
    show_kernel,
    show_removal,
)
from symbayes.derive.working.posterior_steps import show_origin, show_recognition
from symbayes.derive.working.wording import cited, dotted, listed, side_by_side, state_law
from symbayes.errors import CannotDerive, Improper
from symbayes.families.family import Member
from symbayes.kernels.finiteness import finite_provided, single_integral
from symbayes.kernels.integrate import is_closed
from symbayes.kernels.naming import Normalised
from symbayes.kernels.products import Factor
from symbayes.kernels.spaces.collect import collected, recognised
from symbayes.kernels.spaces.kernel import Collected, Singular
from symbayes.kernels.spaces.powers import opened, shown, varying_in, with_exponents_tidied
from symbayes.kernels.tails import Diverges
from symbayes.model.array_laws import ArrayLaw, member_law
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw, TableLaw
from symbayes.model.working import Chain, Working


class Naming(NamedTuple):
    """The law that a product of factors gives, and how to show that once a chain has reached the product."""

    law: Law
    provided: list[Expr]
    show: Callable[[Working, Chain], None]


def law_of_variable(x: Symbol, conditions: Conditions, context: Context) -> Found:
    return vouched(x, conditions, _law_of_variable(x, conditions, context))


def vouched(quantity: Expr, conditions: Conditions, found: Found) -> Found:
    """The checker tests other steps against this law, so it gets it even where the working only cites it."""
    law = found.law

    def explain(work: Working) -> None:
        found.explain(work)
        if law.normalised and (law.family or isinstance(law.variable, Tuple)):
            written = law.written() or Distribution(law.density_everywhere(), Quoted(law.variable), "")
            work.vouch(subject(quantity, conditions), "~", written)

    return Found(law, explain)


def _law_of_variable(x: Symbol, conditions: Conditions, context: Context) -> Found:
    variable = context.model.variables[x]
    about = subject(x, conditions)
    try:
        if isinstance(variable.law, TableLaw) and informs(x, conditions, context) and not variable.parents:
            from symbayes.derive.multivariate.evidence import tabulated

            return tabulated(x, conditions, context)
        if variable.partners or informs(x, conditions, context):
            return _posterior(x, conditions, context)
        if parents := context.unknown_parents(x, conditions):
            return _predictive(x, conditions, min(parents, key=outermost_first), context)
        return _declared(x, conditions, context)
    except Singular as error:
        raise Improper(f"{{}} is improper: {error.message}", about, *error.formulas) from None
    except Diverges as error:
        raise Improper(f"{{}} is improper: {error.cause}", about, error.variable, error.end) from None


def outermost_first(name: Symbol) -> int:
    """Means are integrated out first, given the variances and precisions."""
    return 0 if not isinstance(name, ArraySymbol) else 1 if name.space == nodes.DEFINITE else 2


def joint_of(
    targets: Sequence[Symbol], conditions: Conditions, context: Context, fixed: Sequence[Symbol] = ()
) -> Joint:
    joint = Joint(targets, conditions, context, fixed)
    for name in (*joint.latent, *(target for target in targets if target not in fixed)):
        if isinstance(name, Element):
            raise CannotDerive(
                "{} is a whole sample of unknowns; beside vectors, it has to be among the conditions", name
            )
        if joint.law(name).atoms or joint.law(name).family == "Mixture":
            raise CannotDerive("beside unknown vectors, {} cannot have a table or a mixture as its prior", name)
    return joint


def in_order(joint: Joint) -> list[Symbol]:
    return sorted(joint.latent, key=outermost_first)[::-1]


def show_bayes(work: Working, joint: Joint, unknowns: Sequence[Symbol], conditions: Conditions) -> Chain:
    """From the name of the joint posterior to the product of the kernels."""
    terms = [term for term in joint.terms if not (term.variable and term.variable.partners and term.written == 1)]
    terms = terms or joint.terms
    chain = work.chain(density_of(Tuple(*unknowns), conditions), varying=unknowns)
    if (labels := list(dict.fromkeys(term.label for term in terms))) != [chain.last]:
        chain.proportional(side_by_side(*labels))
    kept = [with_exponents_tidied(varying_in(of_term(term, joint.facts), unknowns), joint.facts) for term in terms]
    reason = f"leave out factors free of {listed(len(unknowns))}"
    return chain.proportional(dotted([shown(factors) for factors in kept if factors]), reason, *unknowns)


def naming(
    factors: list[Factor], x: Symbol, support: Support, facts: Facts, like: Member | None, mark: str = "n"
) -> Naming:
    if not isinstance(x, ArraySymbol):
        normalised = Normalised(factors, x, support, facts, like)
        law = normalised.law()
        return Naming(
            law, normalised.provided, lambda work, chain: show_recognition(work, chain, factors, normalised, law)
        )
    found = recognised(factors, x, facts, like=like, mark=mark)
    if found is None:
        kernel = shown(with_exponents_tidied(varying_in(factors, [x]), facts))

        def show_unnamed(work: Working, chain: Chain) -> None:
            work.say("We leave the constant open, and give the density up to it:")

        return Naming(Law(x, Support(), kernel, normalised=False), [], show_unnamed)

    def show(work: Working, chain: Chain) -> None:
        show_kernel(work, chain, found, facts)
        work.say("Hence")

    return Naming(ArrayLaw(x, found.member), found.provided, show)


def _posterior(x: Symbol, conditions: Conditions, context: Context) -> Found:
    joint = joint_of([x], conditions, context)
    facts, waiting = joint.facts, in_order(joint)
    unknowns = [x, *waiting]
    factors = varying_in([factor for term in joint.terms for factor in of_term(term, facts)], unknowns)
    stages: list[Removed | Collected] = []
    while waiting:
        if outermost_first(waiting[0]) < 2 and (square := _completed(factors, x, waiting, facts, stages)):
            stages.append(square)
            factors = square.constant + square.varying
        name = waiting.pop(0)
        stages.append(step := integrated(factors, name, facts, [x, *waiting], joint.outer_support(name)))
        if not all(is_closed(base) for base, _ in step.value) and isinstance(x, ArraySymbol):
            return _mixture(x, conditions, name, context)
        factors = with_exponents_tidied(varying_in(step.factors, [x, *waiting]), facts)
    found = naming(factors, x, joint.outer_support(x), facts, joint.law(x).member, mark_of(conditions.observed))
    if not all(term.variable.law.normalised for term in joint.terms if term.variable):
        needs = [*(need for stage in stages for need in stage.provided), *found.provided]
        if not (found.law.family or isinstance(x, ArraySymbol)):
            needs += finite_provided(partial(single_integral, factors, x, joint.outer_support(x)), facts)
        context.provide(_bare(need, facts) for need in needs if not symbols_of(need).intersection(unknowns))

    def explain(work: Working) -> None:
        for term in joint.terms:
            if term.variable:
                show_origin(work, term.variable)
        chain = _show_stages(work, joint, x, stages, conditions)
        found.show(work, chain)
        state_law(work, x, conditions, found.law)

    return cited(x, conditions, found.law, explain)


def mark_of(seen: Iterable[Symbol]) -> str:
    """The subscript of what the data have updated: `n` only where they have a size."""
    has_size = (isinstance(name, Element) or symbol("n") in nodes.shape_of(name) for name in seen)
    return "n" if any(has_size) else "star"


def show_update(work: Working, x: Symbol, earlier: Conditions, stage: Conditions, context: Context) -> bool:
    """One step of a sequential update, with the last posterior as the prior. False if that is no single kernel."""
    if members := members_in(x, stage, context):
        context = Apart(members, stage, context).context
    before, joint = law_or_improper_prior(x, earlier, context).law, joint_of([x], stage, context)
    if joint.latent or before.member is None:
        return False
    facts, seen = joint.facts, [term.label for term in joint_of([x], earlier, context).terms]
    terms = [term for term in joint.terms if term.label not in seen]
    parts = [opened(before.density, facts), *(of_term(term, facts) for term in terms)]
    parts = [with_exponents_tidied(varying_in(part, [x]), facts) for part in parts]
    found = naming([factor for part in parts for factor in part], x, before.support, facts, before.member, "star")
    work.say("This posterior is the prior for the next observation:")
    chain = work.chain(density_of(x, stage), varying=[x])
    chain.proportional(side_by_side(density_of(x, earlier), *(term.label for term in terms)))
    found.show(work, chain.proportional(dotted([shown(part) for part in parts if part])))
    state_law(work, x, stage, found.law)
    return True


def _bare(need: Expr, facts: Facts) -> Expr:
    """A condition `a > 0` without the factors of `a` that are known to be positive."""
    if not isinstance(need, Greater) or need.right != 0:
        return need
    number, factors = factorised(need.left)
    kept = [factor for factor, degree in factors if facts.sign(factor) != 1 or degree % 2 == 0]
    return Greater(kept[0], need.right) if number > 0 and len(kept) == 1 and (kept[0], 1) in factors else need


def _completed(
    factors: list[Factor], x: Symbol, others: list[Symbol], facts: Facts, stages: Sequence[Removed | Collected]
) -> Collected | None:
    """A mean's square is completed before its variance is integrated out."""
    if outermost_first(x) < 2 or x.space != nodes.REAL or any(isinstance(stage, Collected) for stage in stages):
        return None
    try:
        return collected(factors, x, facts, others)
    except NotPolynomial:
        return None


def _show_stages(
    work: Working, joint: Joint, x: Symbol, stages: Sequence[Removed | Collected], conditions: Conditions
) -> Chain:
    removed = [stage.x for stage in stages if isinstance(stage, Removed)]
    left = [x, *removed]
    if not conditions.args:
        work.say("The joint density is")
    else:
        work.say(
            f"By Bayes' theorem, the {'joint ' * bool(removed)}posterior is proportional to the prior times"
            " the likelihood:"
        )
    chain = show_bayes(work, joint, left, conditions)
    for stage in stages:
        if isinstance(stage, Collected):
            assert stage.square is not None
            show_completion(work, stage.square)
        else:
            left = [name for name in left if name != stage.x]
            chain = show_removal(work, density_of(Tuple(*left), conditions), stage, left, joint.facts)
    return chain


def _mixture(x: Symbol, conditions: Conditions, over: Symbol, context: Context) -> Found:
    """A law with no closed form, as the average of one that has."""
    inner, outer = _stages(x, conditions, over, context)
    if not inner.law.normalised:
        raise CannotDerive("no formula is found for {}, even given {}", subject(x, conditions), over)
    law = Law(x, Support(), integral(Dotted(inner.law.density, density_of(over, conditions)), over, outer.law.support))
    closed_form = Law(x, Support(), integral(Dotted(inner.law.density, outer.law.density), over, outer.law.support))

    def explain(work: Working) -> None:
        inner.explain(work)
        outer.explain(work)
        work.say("Average the density of {} over the distribution of {}, which we leave as an integral:", x, over)
        state_law(work, x, conditions, law)

    return cited(x, conditions, closed_form, explain)


def _stages(x: Symbol, conditions: Conditions, over: Symbol, context: Context) -> tuple[Found, Found]:
    inner = law_of(x, conditions.also(over), context.with_(data=context.data.without([over])))
    context.provided[:] = [need for need in context.provided if over not in symbols_of(need)]
    return inner, law_of(over, conditions, context)


def _predictive(x: Symbol, conditions: Conditions, over: Symbol, context: Context) -> Found:
    declared = context.model.variables[x].law
    if declared.traits.is_its_probabilities:
        return _by_mean(x, conditions, declared, context)
    inner, outer = _stages(x, conditions, over, context)
    if over not in inner.law.symbols:
        return inner
    if x.is_Matrix != over.is_Matrix and (direct := _through_numbers(x, conditions, inner, outer, context)):
        return direct
    if outer.law.atoms or inner.law.atoms:
        raise CannotDerive("beside unknown vectors, {} cannot have a table or a mixture as its prior", over)
    facts = context.facts(conditions.also(x))
    inside = facts.within(over, outer.law.support)
    parts = [
        with_exponents_tidied(varying_in(opened(law.density, inside), [x, over]), facts)
        for law in (inner.law, outer.law)
    ]
    step = integrated([*parts[1], *parts[0]], over, inside, [x], outer.law.support, mark="star")
    if not all(is_closed(base) for base, _ in step.value):
        return _mixture(x, conditions, over, context)
    factors = with_exponents_tidied(varying_in(step.factors, [x]), facts)
    found = naming(factors, x, inner.law.support, context.facts(conditions), inner.law.member)

    def explain(work: Working) -> None:
        outer.explain(work)
        inner.explain(work)
        noun, weighting = (
            "probability" if inner.law.is_discrete else "density",
            "posterior" if conditions.args else "prior",
        )
        work.say(f"Average the {noun} of {{}} over the {weighting} of {{}}:", x, over)
        left = density_of(x, conditions)
        chain = work.chain(left, varying=[x])
        chain.equals(step.integral_of(Factors(density_of(x, conditions.also(over)), density_of(over, conditions))))
        chain.proportional(step.integral_of(dotted([shown(part) for part in parts if part])))
        found.show(work, show_removal(work, left, step, [x], facts))
        state_law(work, x, conditions, found.law)

    return cited(x, conditions, found.law, explain)


def _through_numbers(x: Symbol, conditions: Conditions, inner: Found, outer: Found, context: Context) -> Found | None:
    from symbayes.derive.laws import through_one_number

    rule = through_one_number.shifted_by_a_number if x.is_Matrix else through_one_number.through_a_share
    return rule(x, conditions, inner, outer, context)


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


def _declared(x: Symbol, conditions: Conditions, context: Context) -> Found:
    law, origin = context.model.variables[x].law, partial(show_origin, variable=context.model.variables[x])
    if values := conditions.fixed:
        law = law.mapped(lambda expr: rewritten(expr, values))
    if law.family:
        return Found(law, origin)
    facts = context.facts(conditions)
    factors = varying_in(opened(written_density(law), facts), [x])
    try:
        found = naming(factors, x, law.support, facts, None)
    except Singular:
        return Found(law, in_turn(origin, saying("This prior is improper: it has no finite integral.")))
    context.provide(found.provided)

    def explain(work: Working) -> None:
        origin(work)
        work.say("As a function of {},", x)
        found.show(work, work.chain(density_of(x, conditions), varying=[x]).proportional(shown(factors)))
        state_law(work, x, conditions, found.law)

    return cited(x, conditions, found.law, explain)
