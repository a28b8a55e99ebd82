"""The Bayes factor of a point that has prior mass of its own."""

from __future__ import annotations

from sympy import Expr, Tuple

from symbayes.algebra.conditions import Equal
from symbayes.algebra.queries import Conditions, Event, density_of, observed
from symbayes.algebra.written import Dotted, Fraction, plain, rewritten
from symbayes.derive.context import Answer, Context
from symbayes.derive.laws.joint import Joint
from symbayes.derive.moments.in_moments import at_given_values, is_number
from symbayes.derive.working.conclusion import conclude
from symbayes.derive.working.in_numbers import has_typed_numbers
from symbayes.derive.working.integral_steps import show_integral
from symbayes.derive.working.wording import dotted
from symbayes.kernels.averages import average
from symbayes.kernels.products import value_at
from symbayes.model.laws import MixtureLaw
from symbayes.model.working import Working


def spike_factor(null: Expr, conditions: Conditions, context: Context) -> Answer | None:
    """A point mass against one density: the likelihood at the point, over its average under that density."""
    x, point = map(plain, null.args) if isinstance(null, Equal) else (None, None)
    if x not in context.model.variables or not isinstance(prior := context.model.law_of(x), MixtureLaw):
        return None
    slab, *others = [part for _, part in prior.components if [plain(at) for at, _ in part.atoms] != [point]]
    joint = Joint([x], conditions, context.fresh())
    if others or slab.atoms or slab.is_discrete or joint.latent or joint.has_arrays or context.data.summarised:
        return None
    terms = [term for term in joint.terms if not term.is_of(x)]
    if conditions.events or conditions.fixed or conditions.parts or context.model.variables[x].parents:
        return None
    if {term.variable and term.variable.symbol for term in terms} != {*conditions.observed}:
        return None
    factors, facts = [factor for term in terms for factor in term.whole], context.facts(conditions)
    spread = average(factors, slab, facts)
    if not spread.is_closed or spread.provided:
        return None
    heights = [facts.tidy(value_at(factors, {x: point})), facts.tidy(spread.value)]
    seen = Tuple(*conditions.observed)
    labels = [density_of(seen, Conditions(given)) for given in (observed(x, point), Event(null.negated(), x))]
    likelihood = dotted([term.written for term in terms])
    in_numbers = all(is_number(height, facts) for height in heights)

    def explain(work: Working) -> None:
        if in_numbers and has_typed_numbers(Tuple(*heights), facts.data):
            work.numbers = (len(work.blocks), facts.data.without([x]))
        numbers = work.numbers
        work.say("Under {}, the data have the likelihood", null)
        work.chain(labels[0], inline=True).equals(rewritten(likelihood, {x: point}))
        conclude(work, labels[0], heights[0], facts, final=False)
        work.numbers = numbers and (len(work.blocks), numbers[1])
        work.say("Under the alternative, average the likelihood over the density that it gives {}:", x)
        chain = work.chain(labels[1]).equals(slab.support.integral(Dotted(slab.density, likelihood), x))
        show_integral(chain, spread, facts)
        conclude(work, labels[1], heights[1], facts, final=False)
        work.say("The Bayes factor in favour of {} is the ratio of these:", null)

    via = Fraction(*([at_given_values(height, facts) for height in heights] if in_numbers else labels))
    return Answer(facts.tidy(facts.tidy(heights[0] / heights[1])), explain, via=via)
