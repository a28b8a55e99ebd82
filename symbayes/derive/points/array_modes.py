"""The mode of a vector or a matrix, as its family declares it, and the maximum of a likelihood in one."""

from __future__ import annotations

from sympy import Expr, S, Symbol

from symbayes.algebra.conditions import AtLeast, Equal, Greater
from symbayes.algebra.matrices import nodes
from symbayes.algebra.matrices.arithmetic import is_listable
from symbayes.algebra.matrices.entries import cells_of, entry, sum_of_entries
from symbayes.algebra.matrices.nodes import ArraySymbol, J
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.queries import Conditions, subject, summary
from symbayes.algebra.written import LIKELIHOOD, Named, plain, substitute
from symbayes.derive.context import Answer, Context, saying
from symbayes.derive.laws.array_terms import of_term
from symbayes.derive.laws.joint import Joint
from symbayes.derive.moments.expectation import existing
from symbayes.derive.working.array_steps import show_kernel
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.families.family import Member
from symbayes.kernels.spaces.collect import recognised, tidied
from symbayes.kernels.spaces.kernel import Singular
from symbayes.kernels.spaces.powers import shown, varying_in
from symbayes.model.array_laws import ArrayMember
from symbayes.model.working import Working


def array_mle(x: ArraySymbol, conditions: Conditions, context: Context) -> Answer:
    """The likelihood is a kernel too, and its maximum is that kernel's mode."""
    query, joint = summary("mle", subject(x, conditions)), Joint([x], conditions, context)
    terms = [term for term in joint.terms if term.is_of(*conditions.observed)]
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
    top = declared_mode(x, found.member, query, context)
    others = {name: _whatever(x, name, query, context) for name in joint.latent if name in symbols_of(top.value)}
    value = tidied(substitute(top.value, {name: it.value for name, it in others.items()}), joint.facts)
    context.provide(need for need in found.provided if not symbols_of(need).intersection(joint.latent))

    def explain(work: Working) -> None:
        for name, best in others.items():
            best.explain(work)
            work.say("Whatever {} may be, the likelihood is largest at {}.", x, Equal(name, best.value))
        work.say("As a function of {}, the likelihood is", x)
        likelihood = Named(shown(factors), LIKELIHOOD, x)
        show_kernel(work, work.chain(likelihood, varying=[x]).proportional(shown(factors)), found)
        top.explain(work)
        if others:
            work.say("{}. With the best value of the rest put in,", Equal(x, top.value))
        work.chain(query, inline=True).equals(value)

    return Answer(value, explain)


def _whatever(x: Symbol, other: Symbol, query: Expr, context: Context) -> Answer:
    """The best value of a mean, which has to be the same for every `x`."""
    if getattr(other, "space", "") == nodes.REAL and x.space == nodes.DEFINITE:
        held = context.without_values([x])
        best = array_mle(other, query.conditions.also(x), held)
        if x not in symbols_of(best.value):
            return best
    raise CannotDerive("{} depends on other unknowns; put them among the conditions", query)


def declared_mode(x: Symbol, member: Member | None, query: Expr, context: Context) -> Answer:
    if not isinstance(member, ArrayMember):
        raise CannotDerive("no standard family is recognised for {}, so its mode is not found", query.subject)
    facts = context.facts(query.conditions)
    why = "The density is largest where the quadratic form vanishes:"
    if x.space == nodes.SIMPLEX:
        alpha = plain(member.arguments[-1])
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
    return Answer(tidied(plain(existing(member, "mode", query, facts, context)), facts), saying(why))
