"""The mode of a vector, a matrix or several variables, and the maximum of a likelihood in them."""

from __future__ import annotations

from sympy import Expr, S, Symbol, Tuple

from symbayes.algebra.conditions import AtLeast, Equal, Greater
from symbayes.algebra.matrices import concrete, nodes
from symbayes.algebra.matrices.arithmetic import is_listable
from symbayes.algebra.matrices.entries import cells_of, entry, stacked, sum_of_entries
from symbayes.algebra.matrices.nodes import ArraySymbol, J
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.queries import Conditions, subject, summary
from symbayes.algebra.written import Named, plain, substitute
from symbayes.derive.context import Answer, Context, Found
from symbayes.derive.laws.array_terms import of_term
from symbayes.derive.laws.distribution import law_of
from symbayes.derive.laws.joint import Joint
from symbayes.derive.laws.likelihood import mle
from symbayes.derive.laws.several import factorised, variables_of
from symbayes.derive.moments.quadratics import declared_moment
from symbayes.derive.points.modes import mode
from symbayes.derive.working.array_steps import show_kernel
from symbayes.derive.working.conclusion import conclude
from symbayes.derive.working.wording import article
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.kernels.products import Factor, product
from symbayes.kernels.spaces.collect import recognised, tidied
from symbayes.kernels.spaces.kernel import Singular
from symbayes.kernels.spaces.powers import opened, shown, varying_in, with_exponents_tidied
from symbayes.model.array_laws import ArrayMember
from symbayes.model.laws import Law
from symbayes.model.working import Working


def array_mode(query: Expr, context: Context) -> Answer:
    quantity, conditions = query.subject.quantity, query.conditions
    g = plain(quantity)
    if isinstance(g, Tuple) or concrete.is_concrete(g) and all(cell.is_symbol for cell in concrete.entries_of(g)):
        return _joint_mode(query, variables_of(quantity, conditions, context), conditions, context)
    found = law_of(quantity, conditions, context)
    if found.law.member is None:
        raise CannotDerive("no standard family is recognised for {}, so its mode is not found", query.subject)
    value, why = _of_member(found.law.variable, found.law.member, query, conditions, context)  # type: ignore[arg-type]

    def explain(work: Working) -> None:
        found.explain(work)
        work.say(why)
        work.chain(query, inline=True).equals(value)

    return Answer(value, explain)


def array_mle(query: Expr, context: Context) -> Answer:
    """The likelihood is a kernel too, and its maximum is that kernel's mode."""
    x, conditions = plain(query.subject.quantity), query.conditions
    if not isinstance(x, ArraySymbol):
        return _joint_mle(variables_of(x, conditions, context), conditions, context)
    joint = Joint([x], conditions, context)
    terms = [term for term in joint.terms if term.variable and term.variable.symbol in conditions.observed]
    factors = varying_in([factor for term in terms for factor in of_term(term, joint.facts)], [x])
    try:
        found = recognised(factors, x, joint.facts, joint.latent, mark="hat", is_density=False) if factors else None
    except Singular as error:
        if x.space == nodes.REAL:
            raise DoesNotExist("{} does not exist: the likelihood has no single maximum", query) from None
        raise CannotDerive(f"{{}} cannot be found: {error.message}", query, *error.formulas) from None
    if found is None:
        raise CannotDerive(
            "the likelihood is not recognised as a standard kernel in {}, so its maximum is not found", x
        )
    value, why = _of_member(x, found.member, query, conditions, context)
    others = {name: _whatever(x, name, query, context) for name in joint.latent if name in symbols_of(value)}
    given, value = value, tidied(substitute(value, {name: it.value for name, it in others.items()}), joint.facts)
    context.provide(need for need in found.provided if not symbols_of(need).intersection(joint.latent))

    def explain(work: Working) -> None:
        for name, best in others.items():
            best.explain(work)
            work.say("Whatever {} may be, the likelihood is largest at {}.", x, Equal(name, best.value))
        work.say("As a function of {}, the likelihood is", x)
        likelihood = Named(shown(factors), "L", x)
        show_kernel(work, work.chain(likelihood, varying=[x]).proportional(shown(factors)), found, joint.facts)
        work.say(why)
        if others:
            work.say("{}. With the best value of the rest put in,", Equal(x, given))
        work.chain(query, inline=True).equals(value)

    return Answer(value, explain)


def _whatever(x: Symbol, other: Symbol, query: Expr, context: Context) -> Answer:
    """The best value of a mean, which has to be the same for every `x`."""
    if getattr(other, "space", "") == nodes.REAL and x.space == nodes.DEFINITE:
        held = context.with_(data=context.data.without([x]))
        best = array_mle(summary("mle", subject(other, query.conditions.also(x))), held)
        if x not in symbols_of(best.value):
            return best
    raise CannotDerive("{} depends on other unknowns; put them among the conditions", query)


def _joint_mle(variables: list[Symbol], conditions: Conditions, context: Context) -> Answer:
    """Each variable's estimate already maximises over the others."""
    queries = [summary("mle", subject(name, conditions)) for name in variables]
    parts = [
        array_mle(query, context) if name.is_Matrix else mle(name, conditions, context)
        for name, query in zip(variables, queries, strict=True)
    ]
    values = [part.value for part in parts]

    def explain(work: Working) -> None:
        for query, part in zip(queries, parts, strict=True):
            part.explain(work)
            conclude(work, query, part, context.all_facts(), final=False)
        work.say("Putting these together,")

    return Answer(Tuple(*values) if any(value.is_Matrix for value in values) else stacked(values), explain)


def _of_member(
    x: Symbol, member: ArrayMember, query: Expr, conditions: Conditions, context: Context
) -> tuple[Expr, str]:
    facts = context.facts(conditions)
    if not member.family.mode:
        raise CannotDerive(f"no formula is known for the mode of {article(member.family.title)} distribution")
    why = "The density is largest where the quadratic form vanishes:"
    if x.space == nodes.SIMPLEX:
        alpha = member.parameters["alpha"]
        cells = cells_of(alpha) if is_listable(alpha) else [entry(alpha, J)]
        for need in (*(AtLeast(cell, S.One) for cell in cells), Greater(sum_of_entries(alpha), member.size)):
            if facts.holds(need) is False:
                raise DoesNotExist("{} does not exist: the density has no single finite maximum unless {}", query, need)
            context.provide([] if facts.holds(need) else [need])
        why = (
            "Maximise the logarithm of the kernel, with a Lagrange multiplier for the sum of the probabilities."
            " Each probability is then proportional to its exponent:"
        )
    elif x.space == nodes.DEFINITE:
        why = "The derivative of the logarithm of a determinant is the inverse, so the density is stationary only at"
    return tidied(plain(declared_moment(x, member, "mode", query, conditions, context)), facts), why


def _joint_mode(query: Expr, variables: list[Symbol], conditions: Conditions, context: Context) -> Answer:
    """One variable after another is set to its best value given the rest."""
    parts, facts = factorised(variables, conditions, context), context.facts(conditions)
    names = [part.law.variable for part in parts]
    if any(part.law.is_discrete or part.law.atoms for part in parts):
        raise CannotDerive("a joint mode is found only for continuous variables")
    joint = Joint(variables, conditions, context)
    if joint.latent:
        factors = [factor for part in parts for factor in opened(part.law.density, facts)]
    else:
        factors = [factor for term in joint.terms for factor in of_term(term, facts)]
    stages = []
    for position, part in enumerate(parts):
        x, later = names[position], names[position + 1 :]
        factors = with_exponents_tidied(varying_in(factors, names[position:]), facts)
        best = _best(factors, x, part, position == 0, later, query, conditions, context)
        stages.append((x, factors, best))
        factors = [f for base, e in factors for f in opened(_at(base, e, x, best.value), facts)]
    values: dict[Symbol, Expr] = {}
    for x, _, best in reversed(stages):
        values[x] = tidied(substitute(best.value, values), facts)
    ordered = [values[name] for name in variables]
    value = Tuple(*ordered) if any(part.is_Matrix for part in ordered) else stacked(ordered)

    def explain(work: Working) -> None:
        parts[0].explain(work)
        for position, (x, kernel, best) in enumerate(stages):
            if position:
                work.say("With that value put in, the joint density is proportional to {}.", shown(kernel))
                best.explain(work)
                work.say("So it is largest at {}.", Equal(x, best.value))
            else:
                work.say(
                    "Whatever the rest may be, the joint density is therefore largest at {}.", Equal(x, best.value)
                )

    return Answer(value, explain)


def _at(base: Expr, exponent: Expr, x: Symbol, value: Expr) -> Expr:
    return product([(substitute(base, {x: value}), substitute(exponent, {x: value}))])


def _best(
    factors: list[Factor],
    x: Symbol,
    part: Found,
    is_first: bool,
    later: list[Symbol],
    query: Expr,
    conditions: Conditions,
    context: Context,
) -> Answer:
    given, unknown = conditions.also(*later), context.with_(data=context.data.without([x, *later]))
    facts = unknown.facts(given)
    if not isinstance(x, ArraySymbol):
        law = part.law if is_first else Law(x, part.law.support, product(varying_in(factors, [x])), normalised=False)
        return mode(Named(x, x.name), given, Found(law, part.explain), unknown)
    found = None if is_first else recognised(factors, x, facts, later)
    member = part.law.member if is_first else found and found.member
    if member is None:
        raise CannotDerive("no formula is found for the joint mode in {}", x)
    value, why = _of_member(x, member, query, given, unknown)  # type: ignore[arg-type]
    return Answer(value, lambda work: work.say(f"This is the kernel of {article(member.family.title)} density."))
