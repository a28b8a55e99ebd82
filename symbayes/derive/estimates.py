"""The estimate that minimises an expected loss: the general rule first, then what it gives for this law."""

from __future__ import annotations

from sympy import Add, S

from symbayes.algebra.conditions import Equal, Largest, Unequal, truth
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.queries import ProbabilityOf
from symbayes.algebra.written import Named, plain, rewritten, substitute
from symbayes.derive.conclusion import conclude
from symbayes.derive.context import Answer, called, in_turn
from symbayes.derive.densities import density_at
from symbayes.derive.estimate_moments import by_moments
from symbayes.derive.estimate_pieces import by_quantile, show_condition
from symbayes.derive.estimate_search import searched_estimate
from symbayes.derive.estimate_symmetry import by_symmetry
from symbayes.derive.losses import Decision, Estimate, estimate_name
from symbayes.derive.modes import mode
from symbayes.derive.wording import weighted_sum
from symbayes.errors import DoesNotExist
from symbayes.model.laws import TableLaw
from symbayes.model.working import Working


def estimate(decision: Decision) -> Estimate:
    if decision.t not in symbols_of(decision.loss):
        raise DoesNotExist("a best estimate does not exist: the loss does not depend on {}, so all tie", decision.t)
    if decision.has_exact_match and (found := _most_probable(decision)):
        return found
    if decision.pieces is not None and not decision.has_exact_match:
        rule = by_moments if len(decision.pieces) == 1 else by_quantile
        if found := rule(decision) or by_symmetry(decision):
            return found
    value, explain = searched_estimate(decision)
    return Estimate(value, in_turn(lambda work: show_condition(work, decision, value), explain))


def expected_loss(decision: Decision) -> Answer:
    best = estimate(decision)
    t, facts = decision.t, decision.context.facts(decision.conditions)
    if best.least is None:
        at_any = Add(*(decision.expect(term).value for term in Add.make_args(decision.in_pieces)))
        value = facts.tidy(substitute(at_any, {t: best.value}))
    else:
        value = best.least
    decision.context.provided[:] = [substitute(need, {t: best.value}) for need in decision.context.provided]

    at_best = {t: Named(best.value, estimate_name(decision))}

    def explain(work: Working) -> None:
        if work.is_new(("estimate", decision.risk, best.value)):
            best.explain(work)
            work.unbox()
            conclude(work, at_best[t], best.value, facts, final=False)
        work.say("At the estimate {}, the expected loss is", at_best[t])

    via = rewritten(decision.risk.args[0] if best.formula is None else best.formula, at_best)
    return Answer(value, explain, called("R", at_best[t]), via)


def _most_probable(decision: Decision) -> Estimate | None:
    """A loss that is one constant for a hit and a larger one for any miss."""
    x, t, facts = decision.x, decision.t, decision.facts
    comparisons = {
        node: isinstance(node, Unequal) for node in decision.loss.atoms(Equal, Unequal) if set(node.args) == {x, t}
    }
    hit, miss = (
        substitute(decision.loss, {node: truth(unequal != hits) for node, unequal in comparisons.items()})
        for hits in (True, False)
    )
    if symbols_of(hit + miss) & {x, t} or facts.sign(miss - hit) != 1:
        return None
    law = decision.law
    points = decision.found if law.is_discrete else decision.found._replace(law=TableLaw(x, law.atoms))
    answer = mode(decision.quantity, decision.conditions, points, decision.context)
    top = (
        Largest(*(plain(mass) for _, mass in law.atoms))
        if isinstance(points.law, TableLaw)
        else density_at(law, answer.value, facts)
    )
    least = miss - (miss - hit) * facts.decided(top)

    def explain(work: Working) -> None:
        chance = ProbabilityOf(
            Equal(decision.quantity, t),
            decision.conditions,
            *decision.context.unknown_in(decision.quantity, decision.conditions),
        )
        work.say(
            "The expected loss is {}, which is least where that probability is largest.",
            weighted_sum([(miss, S.One), (hit - miss, chance)]),
        )
        answer.explain(work)

    return Estimate(answer.value, explain, least)
