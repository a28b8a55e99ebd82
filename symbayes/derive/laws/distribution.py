"""The law of any subject: chooses the argument that finds it."""

from __future__ import annotations

from functools import partial

from sympy import Add, Expr, Mul, S, Symbol, Tuple, ceiling, floor

from symbayes.algebra.conditions import TRUE, Extreme
from symbayes.algebra.nodes import At, Element, contains, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import Conditions, MeanOf, Rest, density_of, subject
from symbayes.algebra.samples import Total, loose_elements
from symbayes.algebra.written import Factors, Named, plain, rewritten, settled, substitute
from symbayes.derive.context import Context, Found, in_turn, nothing_to_show, saying
from symbayes.derive.laws.joint import Joint, informs
from symbayes.derive.laws.members import SET_APART, Apart, members_in, shared_unknowns, shared_with_others, with_members
from symbayes.derive.laws.posterior import Mixed, posterior
from symbayes.derive.laws.predictive import averaged, predictive
from symbayes.derive.laws.routes import either_way, is_contrast
from symbayes.derive.laws.transformation import transformed
from symbayes.derive.working.lemmas import cited, law_key
from symbayes.derive.working.posterior_steps import show_origin
from symbayes.derive.working.recognition_steps import show_recognition
from symbayes.derive.working.wording import listed, state_law, sum_of
from symbayes.errors import CannotDerive, DoesNotExist, Improper
from symbayes.families.family import Member
from symbayes.kernels.any_space import named_law, normalise
from symbayes.kernels.finiteness import finite_provided, single_integral
from symbayes.kernels.integrate import integrate
from symbayes.kernels.integrated import is_closed
from symbayes.kernels.products import factors_of, partitioned, product
from symbayes.kernels.series import NoSeries
from symbayes.kernels.tails import Diverges
from symbayes.model.laws import Law, MemberLaw, TableLaw, UnspecifiedLaw
from symbayes.model.model import Variable
from symbayes.model.working import Explain, Sentence, Working
from symbayes.numeric.evaluate.values import evaluate


def law_of(quantity: Expr, conditions: Conditions, context: Context) -> Found:
    """A proper law. `quantity` is a variable or a function of some, possibly in written form."""
    found = law_or_improper_prior(quantity, conditions, context)
    if not found.law.normalised:
        if found.law.shape and informs(found.law.variable, conditions, context):
            raise CannotDerive("no standard family is recognised for {}", subject(quantity, conditions))
        is_shown = not context.model.involves_arrays(plain(quantity)) and not isinstance(found.law.variable, Tuple)
        raise (Improper if is_shown else DoesNotExist)("the prior of {} is improper, so this does not exist", quantity)
    return found


def law_or_improper_prior(quantity: Expr, conditions: Conditions, context: Context) -> Found:
    key, model = ("law", quantity, frozenset(conditions.args)), context.model
    if model.has_moment_laws and (vague := model.moment_law_above(model.random_in(quantity), conditions.observed)):
        raise vague.refusal("a distribution" + "; for an estimate, use linear=true" * bool(conditions.args))

    def by_members(fresh: Context) -> Found:
        from symbayes.derive.stepwise.answers import law_stepwise

        return law_stepwise(quantity, value_symbol(quantity, fresh), conditions, fresh)

    if any(contains(event, Total) for event in conditions.events) and is_one_trial(plain(quantity), context):
        return _trial_given_a_total(quantity, conditions, context)
    by_plates = partial(_derive, quantity, conditions)
    either = partial(either_way, plain(quantity), conditions, by_plates, by_members)
    return context.remembered(key, partial(either, is_tied=is_contrast(plain(quantity), conditions, context)))


def is_one_trial(x: Expr, context: Context) -> bool:
    if not (isinstance(x, At) and x.sample in context.model.variables):
        return False
    law = context.model.law_of(x)
    return bool(isinstance(law, MemberLaw) and law.traits.is_binary and len(law.member.arguments) == 1)


def _trial_given_a_total(quantity: Expr, conditions: Conditions, context: Context) -> Found:
    """Its law is known from its mean."""
    chance = context.average(MeanOf, x := plain(quantity), conditions)
    own = context.model.law_of(x).member
    assert own is not None
    law = MemberLaw(x, Member(own.family, [chance.value]))

    def explain(work: Working) -> None:
        chance.explain(work)
        work.say("Hence")
        state_law(work, quantity, conditions, law)

    return cited(quantity, conditions, law, explain)


def law_if_derived(x: Symbol, conditions: Conditions, context: Context) -> Found | None:
    try:
        return law_of(x, conditions, context)
    except CannotDerive:
        return None


def value_symbol(quantity: Expr, context: Context) -> Symbol:
    """The letter for the value of a function of random variables: its `let` name, or one that is free."""
    if isinstance(quantity, Named) and len(quantity.args) == 2:
        return symbol(quantity.name)
    taken = context.names_taken(quantity)
    return symbol(next(name for name in (*"uwvzsr", "phi", "psi", "eta", "u_prime") if name not in taken))


def _derive(quantity: Expr, conditions: Conditions, context: Context) -> Found:
    model, g = context.model, plain(quantity)
    if model.needs_indices(g, conditions) and (view := with_members(g, conditions, context)):
        return law_of(quantity, conditions, view)
    if model.is_member(g) and (shared := shared_with_others(g, conditions, context)):
        return predictive(quantity, conditions, shared, context, law_of)
    has_parts = model.involves_arrays(Tuple(g, *conditions.observed)) or isinstance(g, Tuple) or g.is_Matrix
    if has_parts and (found := context.law_with_arrays(quantity, conditions)) is not None:
        return found
    if members := members_in(g, conditions, context):
        if shared := shared_unknowns(members, conditions, context):
            return predictive(quantity, conditions, shared, context, law_of)
        return _of_members(quantity, conditions, Apart(members, conditions, context, quantity))
    unknowns = context.unknown_in(g, conditions)
    if not unknowns:
        return Found(
            TableLaw(value_symbol(quantity, context), [(substitute(g, conditions.observed), S.One)]), nothing_to_show
        )
    if any(isinstance(name, Element) for name in unknowns):
        if loose_elements(g):
            raise CannotDerive(
                "{0} is a whole sample: ask for p({0}), or for one member or a sum".format(unknowns[-1].name)
            )
        return context.law_of_statistic(quantity, conditions)
    has_steps = isinstance(g, Extreme | floor | ceiling)
    if has_steps and (found := context.law_by_probabilities(quantity, value_symbol(quantity, context), conditions)):
        return found
    if len(unknowns) > 1:
        return _of_several(quantity, unknowns, conditions, context)
    if g != unknowns[0]:
        original = law_or_improper_prior(unknowns[0], conditions, context)
        return transformed(quantity, value_symbol(quantity, context), conditions, original, context)
    return of_variable(g, conditions, context)


def _of_members(quantity: Expr, conditions: Conditions, apart: Apart) -> Found:
    found = law_of(apart.g, apart.conditions, apart.context)
    if not apart.has_others:
        return found
    law = found.law.mapped(lambda part: apart.restored(plain(part)))

    def explain(work: Working) -> None:
        work.say(f"{SET_APART},")
        state_law(work, quantity, conditions, law)

    return cited(quantity, conditions, law, explain)


def _of_several(quantity: Expr, unknowns: list[Symbol], conditions: Conditions, context: Context) -> Found:
    """By a change of variable in one of them; the working of a sum of independent normals quotes the rule instead."""
    for route in (_of_total, _of_squares):
        if by_squares := route(quantity, unknowns, conditions, context):
            return by_squares
    shared = shared_by(unknowns, conditions, context)
    found = predictive(quantity, conditions, [*(shared if len(shared) == 1 else []), *unknowns[::-1]], context, law_of)
    slopes = Tuple(*(plain(quantity).diff(name) for name in unknowns)) if found.law.traits.is_gaussian else None
    if slopes is None or context.unknown_in(slopes, conditions):
        return found

    def by_the_rule(parts: list[Found], work: Working) -> None:
        in_turn(*(part.explain for part in parts))(work)
        work.say(f"As {listed(len(unknowns))} are independent and normal, {{}} is normal too.", *unknowns, quantity)
        variances = [plain(part.law.member.moment("variance")[0]) for part in parts if part.law.member]
        terms = [context.facts(conditions).tidy(c**2 * v) for c, v in zip(slopes, variances, strict=True)]
        if found.law.member and "var" in found.law.member.parameters and len(Add.make_args(Add(*terms))) >= len(terms):
            work.keep_typed(found.law.member.parameters["var"], sum_of(terms))
        work.say("Its mean follows from theirs by linearity, and the variances of its terms add:")
        state_law(work, quantity, conditions, found.law)

    def explain(work: Working) -> None:
        parts = [law_of(name, conditions, context) for name in unknowns]
        if all(part.law.traits.is_gaussian for part in parts) and are_independent(unknowns, conditions, context):
            cited(quantity, conditions, found.law, partial(by_the_rule, parts)).explain(work)
        else:
            found.explain(work)

    return Found(found.law, explain)


def _of_total(quantity: Expr, unknowns: list[Symbol], conditions: Conditions, context: Context) -> Found | None:
    """A power of a sum of squares, such as a distance: the law of the sum, then a change of variable."""
    factor, power = plain(quantity).as_independent(*unknowns, as_Add=False)
    if not (power.is_Pow and power.base.is_Add and power.exp.is_number):
        return None
    if (total := _of_squares(power.base, unknowns, conditions, context)) is None:
        return None
    u, model = total.law.variable, context.model
    added = Variable(u, total.law, frozenset(model.random_in(Tuple(*total.law.symbols))) - {u})
    view = context.with_variables(added)
    found = law_of(factor * u**power.exp, conditions, view)

    def explain(work: Working) -> None:
        total.explain(work)
        work.say("Call this sum {}. A change of variable to {} gives", u, factor * u**power.exp)
        state_law(work, quantity, conditions, law)

    letter = value_symbol(quantity, context)
    law = found.law.mapped(partial(rewritten, values={found.law.variable: letter}))
    return cited(quantity, conditions, law, explain) if law.member else None


def _of_squares(quantity: Expr, unknowns: list[Symbol], conditions: Conditions, context: Context) -> Found | None:
    """Independent variables that are added up as squares: each square becomes a variable, with its own law."""
    g, model = plain(quantity), context.model
    terms = (term for node in subexpressions(g) if node.is_Add for term in node.args)
    squares = {part for term in terms for part in Mul.make_args(term) if part.is_Pow and part.exp == 2}
    inside = {square: context.unknown_in(square, conditions) for square in squares}
    own = {names[0]: square for square, names in inside.items() if len(names) == 1}
    places = {own[name]: symbol(f"the square of {name.name}") for name in unknowns if name in own}
    rest = substitute(g, places)
    if len(places) < 2 or symbols_of(rest) & own.keys() or not all(name in model.variables for name in unknowns):
        return None
    if any(context.unknown_parents(name, conditions) or informs(name, conditions, context) for name in unknowns):
        return None
    parts = {square: law_of(square, conditions, context) for square in places}
    laws = (part.law.mapped(partial(rewritten, values={part.law.variable: places[s]})) for s, part in parts.items())
    added = [Variable(law.variable, law, frozenset(model.random_in(Tuple(*law.symbols)))) for law in laws]
    view = context.with_variables(*added)
    law = law_of(Named(rest, value_symbol(quantity, context).name), conditions, view).law
    if law.member and added[0].law.member:  # in the family of its terms, so that the shapes are seen to add
        facts = context.facts(conditions)
        law = named_law(factors_of(law.density, facts), law.variable, law.support, facts, like=added[0].law.member)

    def explain(work: Working) -> None:
        in_turn(*(part.explain for part in parts.values()))(work)
        work.say("These are independent, so the density of a sum of them is the convolution of theirs. That gives")
        state_law(work, quantity, conditions, law)

    return cited(quantity, conditions, law, explain) if law.member else None


def are_independent(unknowns: list[Symbol], conditions: Conditions, context: Context) -> bool:
    """Whether the law of each is the same whatever the values of those before it."""
    unknown = context.without_values(unknowns).fresh()
    return all(
        law_of(name, conditions.also(*unknowns[:k]), unknown).law.symbols.isdisjoint(unknowns[:k])
        for k, name in enumerate(unknowns)
    )


def shared_by(unknowns: list[Symbol], conditions: Conditions, context: Context) -> list[Symbol]:
    """The other unknowns that these have in common, such as the variance of two normal samples."""
    reached = [Joint([name], conditions, context).latent for name in unknowns]
    return [
        name
        for name in reached[0]
        if name not in unknowns and not isinstance(name, Element) and all(name in others for others in reached)
    ]


def of_variable(x: Symbol, conditions: Conditions, context: Context) -> Found:
    variable = context.model.variables[x]
    if isinstance(variable.law, UnspecifiedLaw) and (
        variable.law.conditions.args or not informs(x, conditions, context)
    ):
        if variable.law.conditions.args and set(conditions.args) != set(variable.law.conditions.args):
            declared = subject(x, variable.law.conditions)
            raise CannotDerive("only {} is declared, so nothing is known of {}", declared, subject(x, conditions))
        return Found(variable.law, nothing_to_show)
    if variable.partners or informs(x, conditions, context):
        if variable.law.atoms and not variable.law.is_discrete and (above := context.unknown_parents(x, conditions)):
            return predictive(x, conditions, above, context, law_of)  # a joint density would lose the point masses
        if idle := _idle_parameters(x, conditions, context):
            return _regardless_of(idle, x, conditions, context)
        try:
            return _from_the_joint_if_shown(posterior(x, conditions, context), conditions, context)
        except Mixed as error:
            return predictive(x, conditions, [error.over], context, law_of)
    if parents := context.unknown_parents(x, conditions):
        try:
            return predictive(x, conditions, parents, context, law_of)
        except Improper:
            if (implied := _implied_prior(x, parents, conditions, context)) is None:
                raise
            return implied
    return _declared(x, conditions, context)


def _from_the_joint_if_shown(found: Found, conditions: Conditions, context: Context) -> Found:
    """Once a joint posterior is known as a conditional law times a marginal one, nobody starts again from the prior."""
    x, law = found.law.variable, found.law
    if type(x) is not Symbol or not isinstance(law, MemberLaw) or law.traits.is_gaussian:
        return found

    def from_parts(work: Working, over: Symbol) -> Found | None:
        apart = context.fresh()
        givens = ((x, conditions.also(over), apart.without_values([over])), (over, conditions, apart))
        parts = [law_if_derived(*given) for given in givens]
        keys = (part and law_key(name, given, part.law) for part, (name, given, _) in zip(parts, givens, strict=True))
        if not all(key in work.shown for key in keys):
            return None
        inner, outer = filter(None, parts)
        route = averaged(x, conditions, over, inner, outer, apart)
        return route if route.law.family == law.family else None

    def explain(work: Working) -> None:
        given = frozenset(conditions.args)
        others = [name for name in context.model.variables if type(name) is Symbol and name != x]
        derived = {key[0] for key in work.shown.of_kind(*others) if key[1] == given}
        shown = (name for name in others if name in derived)
        is_new = law_key(x, conditions, law) not in work.shown
        route = next(filter(None, (from_parts(work, over) for over in shown)), None) if is_new else None
        (cited(x, conditions, law, route.explain) if route else found).explain(work)

    return Found(law, explain)


def _implied_prior(x: Symbol, parents: list[Symbol], conditions: Conditions, context: Context) -> Found | None:
    """Of a parameter whose own parameter has an improper prior. It too is known only up to a constant."""
    model, (above, *others) = context.model, parents
    is_parameter = any(x in variable.parents for variable in model.variables.values())
    if others or conditions.args or not is_parameter or above not in model.variables or model.variables[above].parents:
        return None
    law, prior = model.law_of(x), model.law_of(above)
    if (
        law.atoms
        or law.shape
        or prior.shape
        or isinstance(above, Element)
        or above in symbols_of(Tuple(*law.support[:2]))
    ):
        return None
    facts, integrand = context.facts(conditions.also(x)).within(x, law.support), Factors(law.density, prior.density)
    result = integrate(factors_of(integrand, facts.within(above, prior.support)), above, prior.support, facts)
    context.provide(result.provided)
    kernel = product(partitioned(factors_of(facts.also(*result.provided).tidy(result.value), facts), x)[1])
    try:
        single_integral(factors_of(kernel, facts), x, law.support, facts)
    except Diverges:
        implied = Law(x, law.support, kernel, normalised=False)
    except NoSeries:
        return None
    else:
        return None

    def explain(work: Working) -> None:
        work.say("Integrate out {}. As its prior is improper, so is the one that it implies for {}:", above, x)
        chain = work.chain(density_of(x, conditions), varying=[x], where=result.provided)
        chain.proportional(prior.support.integral(integrand, above)).proportional(kernel)

    return Found(implied, explain)


def _idle_parameters(x: Symbol, conditions: Conditions, context: Context) -> list[Symbol]:
    """The parameters among the conditions that have no bearing on `x`, whether they are known or not."""
    above = {parent for variable in context.model.ancestry(conditions.observed) for parent in variable.parents}
    held = [name for name, value in conditions.observed.items() if name == value and name in above]
    if not held or conditions.events or context.model.needs_indices(x, conditions) or Rest() in conditions.args:
        return []
    terms = Joint([x], conditions, context).terms
    return [name for name in held if not any(name in symbols_of(term.label) or term.mentions(name) for term in terms)]


def _regardless_of(idle: list[Symbol], x: Symbol, conditions: Conditions, context: Context) -> Found:
    found = law_of(x, Conditions(*(part for part in conditions.args if part.variable not in idle)), context)

    def explain(work: Working) -> None:
        found.explain(work)
        if work.is_new(("independent", x, frozenset(conditions.args))):
            work.say(f"Knowing {listed(len(idle))} would not change this, by independence.", *idle)

    return Found(found.law, explain)


def _declared(x: Symbol, conditions: Conditions, context: Context) -> Found:
    """The law as it was declared; a written density is named, and normalised if it needs to be."""
    variable, facts = context.model.variables[x], context.facts(conditions)
    law, origin = variable.law, partial(show_origin, variable=variable)
    if values := conditions.fixed:
        law = law.mapped(lambda expr: settled(rewritten(expr, values)))
    if law.family:
        return Found(law, origin)
    factors = factors_of(law.density, facts)
    try:
        normalised = normalise(factors, x, law.support, facts)
        if not (law.normalised or normalised.found or x.is_Matrix):
            test = partial(single_integral, factors, x, law.support)
            normalised.provided += finite_provided(test, facts.also(*normalised.provided))
        proper = normalised.law() if not law.normalised or normalised.found and not normalised.found.truncated else law
        constant = facts.data.put_in(product(partitioned(factors_of(proper.density, facts), x)[0]))
        if not is_closed(constant) and facts.data.is_numeric(constant):
            evaluate(constant, facts.data.values, 6)
    except DoesNotExist as error:
        return _improper(x, conditions, law, error, origin)
    context.provide(() if law.normalised else normalised.provided)
    if proper is law:
        return Found(law, origin)

    def explain(work: Working) -> None:
        origin(work)
        inside = law.support.condition(x)
        if not (chain := work.ends_in(density_of(x, conditions))):
            work.say("As a function of {}," if inside == TRUE else "For {},", x if inside == TRUE else inside)
            chain = work.chain(density_of(x, conditions), varying=[x])
        chain.then("=" if law.normalised else "∝", law.density)
        show_recognition(work, chain, factors, normalised, proper)
        state_law(work, x, conditions, proper)

    return cited(x, conditions, proper, explain)


def _improper(x: Symbol, conditions: Conditions, law: Law, error: DoesNotExist, origin: Explain) -> Found:
    def explain(work: Working) -> None:
        origin(work)
        if not isinstance(error, Diverges):
            cause = Sentence("This prior is improper, with no finite integral")
        elif error.is_at_both_ends:
            cause = Sentence(
                f"This prior is improper, since its {'sum' if law.is_discrete else 'integral'} diverges at both ends"
            )
        else:
            cause = Sentence(f"This prior is improper, since {error.cause}", (error.variable, error.end))
        if chain := work.ends_in(left := density_of(x, conditions)):
            if (inside := law.support.condition(x)) != TRUE:
                chain.note("for {}", inside)
            work.remarks[left] = saying(f"{cause.template}.", *cause.formulas)
        else:
            work.say(f"{cause.template}; it is only defined up to a constant:", *cause.formulas)
            state_law(work, x, conditions, law)

    return cited(x, conditions, law, explain)
