"""A density or mass as a formula: of one variable at a point, or of several variables or a sample jointly."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial, reduce

from sympy import Expr, S, Symbol, Tuple

from symbayes.algebra.conditions import AtLeast, AtMost, Indicator
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import Element, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, Conditions, density_of
from symbayes.algebra.samples import SampleMax, SampleMin, loose_elements, total
from symbayes.algebra.written import Fraction, plain, rewritten, substitute
from symbayes.derive.context import Answer, Context, saying
from symbayes.derive.laws.distribution import law_of, law_or_improper_prior
from symbayes.derive.laws.joint import Elimination, Joint, informs
from symbayes.derive.laws.members import Apart, members_in, shared_unknowns
from symbayes.derive.laws.routes import either_way
from symbayes.derive.laws.terms import Term
from symbayes.derive.working.elimination_steps import show_elimination, show_step
from symbayes.derive.working.integral_steps import show_integral, show_value
from symbayes.derive.working.literals import Literals
from symbayes.derive.working.posterior_steps import show_origin
from symbayes.derive.working.wording import dotted, side_by_side
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.kernels.any_space import value_of
from symbayes.kernels.integrated import BY_WEIGHTS
from symbayes.kernels.products import factors_of, inverse, product, tidied
from symbayes.kernels.tails import NoIntegral
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MixtureLaw, TableLaw, UnspecifiedLaw
from symbayes.model.model import Model, Variable
from symbayes.model.working import Block, Chain, Working


def density(quantity: Expr, conditions: Conditions, context: Context, at: Expr | None = None) -> Answer:
    """On the support if no point is named. An improper prior gives its density up to the constant."""
    found = law_or_improper_prior(quantity, conditions, context)
    law = found.law
    facts = context.facts(conditions)
    if law.shape and not law.normalised:
        declared = context.model.variables.get(plain(quantity))
        if declared is None or declared.law.normalised or informs(declared.symbol, conditions, context):
            raise CannotDerive("no formula is found for the constant of {}", density_of(quantity, conditions))
    if law.shape:  # a list in the place of each entry would be hard to read, so the working stays general
        value = plain(law.density) if at is None else substitute(plain(law.density), {law.variable: plain(at)})
        written, at = law.density, None
    elif at is None:
        written = law.density_everywhere() if law.atoms else law.density
        inside = Support() if law.atoms else law.support  # a point mass may lie at an end of the support
        value = facts.within(law.variable, inside).tidy(plain(written))
    else:
        written, value = rewritten(law.density, {law.variable: at}), density_at(law, plain(at), facts)

    def explain(work: Working) -> None:
        start, left = len(work.blocks), density_of(quantity, conditions, law.variable if at is None else at)
        found.explain(work)
        if not law.shape and _ends_in_naming(work.blocks[start:], left):
            naming, work.blocks = work.blocks[-2:], work.blocks[:-2]  # the density is the answer, and its name a remark
            work.remarks[left] = lambda later: later.blocks.extend(naming)
        if work.ends_in(left) or isinstance(law, UnspecifiedLaw):
            return
        if work.blocks:
            work.say("so that" if isinstance(work.blocks[-1], Chain) else "Hence")
        chain = work.chain(left, varying=[] if law.normalised else [law.variable], inline=True)
        if law.member and value != 0 and not law.atoms and not law.member.family.is_rare:
            chain.equals(written)
        chain.then("=" if law.normalised else "∝", written if law.shape else value)

    return Answer(value, explain, is_up_to_a_constant=at is None and not law.normalised)


def _ends_in_naming(blocks: list[Block], left: Expr) -> bool:
    """Whether they work this density out, and then only say which family it is."""
    worked, _, named = [None, None, None, *blocks][-3:]
    if not (isinstance(worked, Chain) and isinstance(named, Chain) and worked.start == left):
        return False
    return {step.relation for step in worked.steps} == {"="} and [step.relation for step in named.steps] == ["~"]


def density_at(law: Law, at: Expr, facts: Facts) -> Expr:
    """Zero off the support, and the mass at a point that has one."""
    point = {law.variable: at}
    if isinstance(law, TableLaw | MixtureLaw):
        return facts.tidy(substitute(plain(law.density_everywhere()), point))
    inside = facts.decided(Indicator(substitute(plain(law.possible()), point)).reduced())
    if isinstance(law, UnspecifiedLaw):
        inside = S.One
    return S.Zero if inside == 0 else facts.tidy(inside * substitute(plain(law.density), point))


def joint_density_at(points: Mapping[Symbol, Expr], conditions: Conditions, context: Context) -> Answer:
    """At these values, some of which may be the variables themselves. It is zero off the support."""
    values, facts = {**conditions.fixed, **points}, Facts((), context.data)
    for name in filter(context.model.variables.__contains__, points):
        variable = context.model.variables[name]
        if variable.law.shape or name == points[name] and not symbols_of(Tuple(*variable.law.support[:2])):
            continue
        inside = substitute(plain(variable.law.possible()), values)
        is_open = context.unknown_in(inside, conditions.also(*points))
        if not is_open and facts.sign(reduce(total, variable.plates, Indicator(inside.negated()))) == 1:
            return Answer(S.Zero, saying("The density is zero unless {}, which fails here. So", inside))
        for test in _on_extremes(variable, values) if not is_open and name in context.data.summarised else ():
            if (verdict := facts.holds(context.data.put_in(test))) is False:
                return Answer(S.Zero, saying("The density is zero unless {}, which fails here. So", test))
            context.provide([] if verdict else [test])
    answer = joint_density(list(points), conditions, context)
    return answer._replace(value=substitute(answer.value, points))


def _on_extremes(sample: Variable, values: Mapping[Symbol, Expr]) -> Iterator[Expr]:
    """What the ends of the support that move ask of a sample. Its summaries may not tell whether that is so."""
    lower, upper = map(plain, sample.law.support[:2])
    if symbols_of(lower) and not loose_elements(lower):
        yield AtLeast(SampleMin(sample.symbol, sample.size), substitute(lower, values))
    if symbols_of(upper) and not loose_elements(upper):
        yield AtMost(SampleMax(sample.symbol, sample.size), substitute(upper, values))


def joint_density(
    variables: Sequence[Symbol], conditions: Conditions, context: Context, as_given: bool = False
) -> Answer:
    """The joint density with the conditions, over that of the conditions alone. Unless `as_given`, it is a formula."""
    if members := members_in(Tuple(*variables), conditions, context):
        if shared := shared_unknowns(members, conditions, context):
            raise CannotDerive("beside a whole sample, the joint density of members needs {} as a condition", shared[0])
        apart = Apart(members, conditions, context)
        return joint_density(variables, apart.conditions, apart.context)
    query = density_of(Tuple(*variables), conditions)
    if not conditions.args and (carrier := unnormalised_carrier(variables, context.model)):
        return _joint_prior(query, variables, carrier, context)
    singled = (name for name in context.model.variables if context.model.is_member(name) and name.sample in variables)
    whole = [*(name for name in singled if name not in (*variables, *conditions.observed)), *variables]

    def by_members(context: Context) -> Answer:
        from symbayes.derive.stepwise.answers import density_stepwise

        points = [name for name in variables if not (as_given or isinstance(name, Element))]
        return density_stepwise(query, whole, conditions, context.without_values(points))

    by_plates = partial(_joint_density, query, whole, conditions)
    return either_way(Tuple(*whole), conditions.also(*whole), by_plates, by_members, context)


def unnormalised_carrier(variables: Sequence[Expr], model: Model) -> Variable | None:
    """The variable that holds the joint prior of just these, if that is known only up to a constant."""
    last = next((v for name, v in reversed(model.variables.items()) if name in variables), None)
    is_whole = last and last.partners and {last.symbol, *last.partners} == {*variables} >= last.parents
    return last if last and is_whole and not last.law.normalised else None


def _joint_prior(query: Expr, variables: Sequence[Symbol], carrier: Variable, context: Context) -> Answer:
    def explain(work: Working) -> None:
        show_origin(work, carrier)
        if not work.ends_in(query):
            work.say("Up to a constant,")
            work.chain(query, varying=variables, inline=True).proportional(carrier.law.density)

    return Answer(context.all_facts().tidy(plain(carrier.law.density)), explain, is_up_to_a_constant=True)


def _joint_density(query: Expr, variables: Sequence[Symbol], conditions: Conditions, context: Context) -> Answer:
    if listed := [name for name in variables if name not in context.model.variables]:
        raise CannotDerive("a joint density with {} needs the positions of the members as numbers", listed[0])
    inner = context.without_values([v for v in variables if not isinstance(v, Element)])
    joint = Joint(variables, conditions, inner, fixed=variables)
    model, facts = context.model, joint.facts
    informed = [*conditions.observed, *(name for event in conditions.events for name in model.random_in(event))]
    above = {variable.symbol for variable in model.ancestry(informed)}
    known = [term for term in joint.terms if term.variable is None or term.variable.symbol in above]
    terms = [term if term in known else _normalised(term, context, facts) for term in joint.terms]
    try:
        factors, steps = joint.eliminate(terms, joint.latent)
        divisor, divisor_steps = joint.eliminate(known, [name for name in (*variables, *joint.latent) if name in above])
    except NoIntegral as error:
        raise DoesNotExist(f"{{}} does not exist: {error.cause}", query, *error.formulas) from None
    whole = factors + inverse(divisor)
    value = value_of(whole, facts) if joint.has_arrays else facts.tidy(product(tidied(whole, facts)))

    def explain(work: Working) -> None:
        def integrated(body: Expr) -> Expr:
            for name in reversed(joint.latent):
                support = joint.outer_support(name)
                body = support.integral(body, name)
            return body

        simple = not known and all(not isinstance(name, Element) and not joint.law(name).atoms for name in joint.latent)
        if joint.has_arrays and (not simple or any(step.result.method in BY_WEIGHTS for step in steps)):
            _show_one_by_one(work, Tuple(*variables), steps, divisor_steps, facts)
            work.chain(query).equals(value)
            return
        if joint.latent:
            work.say("Multiply the densities of the model, and integrate out what is unknown:")
        chain = work.chain(query)
        if simple:
            chain.equals(integrated(side_by_side(*dict.fromkeys(term.label for term in terms))))
            chain.equals(integrated(dotted([term.whole_written for term in terms])))
            if not joint.latent and (literals := Literals(facts, terms, conditions)):
                _keep_typed(work, value, literals)
            if joint.has_arrays:
                for position, step in enumerate(steps, start=1):
                    left = Tuple(*variables, *(later.variable for later in steps[position:]))
                    chain = show_step(work, density_of(left, conditions), step, None, facts)
                if steps:
                    return
            elif len(steps) == 1:
                show_integral(chain, steps[0].result.times(steps[0].untouched), facts)
        elif known:
            chain.equals(
                Fraction(facts.tidy(product(factors)), facts.tidy(product(divisor))), "over the marginal density"
            )
        show_value(chain, value)

    return Answer(value, explain)


def _keep_typed(work: Working, value: Expr, literals: Literals) -> None:
    """Multiplying out a normal sample's density would make `2^(n/2) exp(-2 Σ ...)` of a standard deviation of 0.5."""
    if any(term.variable and term.variable.law.traits.is_gaussian for term in literals.terms):
        factors = tidied([factor for term in literals.terms for factor in term.whole], literals.facts)
        work.keep_typed(value, literals.restored(product(factors)))


def _show_one_by_one(
    work: Working, variables: Tuple, steps: Sequence[Elimination], divisor: Sequence[Elimination], facts: Facts
) -> None:
    work.say("Multiply the densities of the model" + (", and integrate out what is unknown" if steps else "") + ".")
    for position, step in enumerate(steps, start=1):
        left = Tuple(*variables, *(later.variable for later in steps[position:] if not later.of_each_member))
        show_elimination(work, step._replace(untouched=[]), facts, left if left[1:] else left[0])
    if divisor:
        work.say("The same steps, for the conditions alone, give the marginal density to divide by.")
    work.say("With the other factors,")


def _normalised(term: Term, context: Context, facts: Facts) -> Term:
    if term.variable is None or term.variable.law.normalised:
        return term
    if term.variable.partners:
        raise DoesNotExist("the joint prior of {} is only known up to a constant, or is improper", term.label)
    parents = NO_CONDITIONS.also(*term.variable.parents)
    written = law_of(term.variable.symbol, parents, context).law.density
    return term._replace(written=written, factors=factors_of(written, facts))
