"""The mode of several variables together."""

from __future__ import annotations

from sympy import Expr, Symbol, Tuple

from symbayes.algebra.conditions import Equal
from symbayes.algebra.matrices.entries import stacked
from symbayes.algebra.matrices.nodes import ArraySymbol
from symbayes.algebra.queries import Conditions
from symbayes.algebra.written import Named, substitute
from symbayes.derive.context import Answer, Context, Found, saying
from symbayes.derive.laws.array_terms import of_term
from symbayes.derive.laws.joint import Joint
from symbayes.derive.laws.several import conditional_laws, variables_of
from symbayes.derive.points.modes import mode
from symbayes.derive.working.wording import article, state_law
from symbayes.errors import CannotDerive
from symbayes.kernels.products import Factor, product
from symbayes.kernels.spaces.collect import recognised, tidied
from symbayes.kernels.spaces.powers import opened, shown, varying_in, with_exponents_tidied
from symbayes.model.array_laws import ArrayLaw, member_of
from symbayes.model.laws import Law
from symbayes.model.working import Working


def joint_mode(quantity: Expr, conditions: Conditions, context: Context) -> Answer:
    """One variable after another is set to its best value given the rest."""
    variables = variables_of(quantity, conditions, context)
    parts, facts = conditional_laws(variables, conditions, context), context.facts(conditions)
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
        best = _best(factors, part, position == 0, conditions.also(*later), later, context)
        stages.append((x, factors, best))
        at_best = ([(substitute(base, {x: best.value}), substitute(e, {x: best.value}))] for base, e in factors)
        factors = [factor for one in at_best for factor in opened(product(one), facts)]
    values: dict[Symbol, Expr] = {}
    for x, _, best in reversed(stages):
        values[x] = tidied(substitute(best.value, values), facts)
    ordered = [values[name] for name in variables]
    value = Tuple(*ordered) if any(part.is_Matrix for part in ordered) else stacked(ordered)

    def explain(work: Working) -> None:
        parts[0].explain(work)
        if not work.blocks:
            work.say("By the model,")
            state_law(work, names[0], conditions.also(*names[1:]), parts[0].law)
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


def _best(
    factors: list[Factor], part: Found, is_first: bool, given: Conditions, later: list[Symbol], context: Context
) -> Answer:
    x, law = part.law.variable, part.law
    unknown = context.without_values([x, *later])
    if not isinstance(x, ArraySymbol):
        law = law if is_first else Law(x, law.support, product(varying_in(factors, [x])), normalised=False)
        return mode(Named(x, x.name), given, part._replace(law=law), unknown)
    if not is_first:
        if (found := recognised(factors, x, unknown.facts(given), later)) is None:
            raise CannotDerive("no formula is found for the joint mode in {}", x)
        law = ArrayLaw(x, found.member)
    best = mode(x, given, part._replace(law=law), unknown)
    return best._replace(explain=saying(f"This is the kernel of {article(member_of(law).family.title)} density."))
