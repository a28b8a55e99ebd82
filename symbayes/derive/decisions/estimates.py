"""The estimate that minimises an expected loss: the general rule first, then what it gives for this law."""

from __future__ import annotations

from sympy import Add, Expr, S

from symbayes.algebra.conditions import Equal, Largest, Unequal, truth
from symbayes.algebra.nodes import contains, symbols_of
from symbayes.algebra.queries import ProbabilityOf, VarianceOf
from symbayes.algebra.rational import same
from symbayes.algebra.written import Named, plain, rewritten, substitute
from symbayes.derive.context import Answer, called, in_turn, nothing_to_show, saying
from symbayes.derive.decisions.by_moments import by_moments
from symbayes.derive.decisions.by_pieces import by_quantile, show_condition
from symbayes.derive.decisions.by_search import searched_estimate
from symbayes.derive.decisions.by_symmetry import by_symmetry
from symbayes.derive.decisions.losses import Decision, Estimate, Estimation, estimate_name
from symbayes.derive.laws.densities import density_at
from symbayes.derive.laws.distribution import law_of
from symbayes.derive.moments import averages as moments
from symbayes.derive.moments.in_moments import InMoments, at_given_values, is_number, times
from symbayes.derive.points.modes import mode
from symbayes.derive.working.conclusion import conclude
from symbayes.derive.working.wording import weighted_sum
from symbayes.errors import DoesNotExist
from symbayes.kernels.regions import switches
from symbayes.model.laws import TableLaw
from symbayes.model.working import Working


def estimate(decision: Estimation) -> Estimate:
    if not isinstance(decision, Decision):
        from symbayes.derive.decisions.by_quadratic_form import QuadraticLoss

        return QuadraticLoss(decision).estimate()
    best = _best(decision)
    if decision.aim == decision.x:
        return best
    lead = saying("The loss vanishes only at {}, so that is what is estimated.", Equal(decision.t, decision.target))
    return best._replace(explain=in_turn(lead, best.explain))


def _best(decision: Decision) -> Estimate:
    if decision.t not in symbols_of(decision.loss):
        raise DoesNotExist("a best estimate does not exist: the loss does not depend on {}, so all tie", decision.t)
    if (only := decision.range.lower) == decision.range.upper:
        return Estimate(only, saying("Only one value of {} is possible, so that is the estimate.", decision.target))
    if contains(decision.loss, (Equal, Unequal)) and (found := _most_probable(decision) or _without_hits(decision)):
        return found
    if decision.pieces is not None and not decision.has_exact_match:
        is_smooth = len(decision.pieces) == 1 or next(switches(decision.loss, decision.t), None) is None
        rule = by_moments if is_smooth else by_quantile
        if found := rule(decision) or by_symmetry(decision):
            return found
    value, explain = searched_estimate(decision)
    return Estimate(value, in_turn(lambda work: show_condition(work, decision, value), explain))


def expected_loss(decision: Estimation) -> Answer:
    """Its working ends in a line that starts with the answer's name."""
    best, t = estimate(decision), decision.t
    least = _least(decision, best)
    decision.context.provided[:] = [substitute(need, {t: best.value}) for need in decision.context.provided]
    at_best, facts = Named(best.value, estimate_name(decision)), decision.context.facts(decision.conditions)

    def explain(work: Working) -> None:
        route = _as_variance(decision, best) or _at_the_estimate(best, at_best, t)
        if work.is_new(key := ("estimate", decision.risk, best.value)):
            best.explain(work)
            conclude(work, at_best, best.value, facts, final=False)
            work.unbox()
        else:
            best.proviso(work)
            if route and route.in_view:
                lead = "At the estimate from {}, the expected loss is"
                route = route._replace(lead=lead, named_in_lead=(work.place_of(key),))
        least.explain(work)
        name = Named(least.value, decision.letter, at_best)
        if route:
            route.show(work, name, least.value, facts)
        else:
            work.say("At this estimate, the expected loss is")
            chain = work.chain(name, inline=True).equals(rewritten(least.via, {t: at_best}))
            chain.equals(at_given_values(least.value, facts) if is_number(least.value, facts) else least.value)

    return Answer(least.value, explain, called(decision.letter, at_best))


def _as_variance(decision: Estimation, best: Estimate) -> InMoments | None:
    """Under a multiple of squared error, where the estimate is the mean."""
    if not isinstance(decision, Decision) or decision.is_unspecified or best.formula is None:
        return None
    weight, target = decision.facts.tidy(decision.loss / (decision.t - decision.aim) ** 2), decision.target
    if symbols_of(weight) & {decision.t, decision.x}:
        return None
    conditions, context = decision.conditions, decision.context.fresh()
    if not same(best.value, moments.mean(target, conditions, context).value):
        return None
    node = moments.asked(VarianceOf, target, conditions, context)
    lead = "At the mean, the expected squared error is the variance:"
    return InMoments(lead, (times(weight, node),), {node: moments.variance(target, conditions, context)})


def _at_the_estimate(best: Estimate, name: Expr, t: Expr) -> InMoments | None:
    if best.formula is None:
        return None
    known = {name: Answer(best.value, nothing_to_show), **best.formula.moments}
    line = rewritten(best.formula.lines[-1], {t: name})
    return InMoments("At this estimate, the expected loss is", (line,), known, in_view=(name,))


def _least(decision: Estimation, best: Estimate) -> Answer:
    if not isinstance(decision, Decision):
        from symbayes.derive.decisions.by_quadratic_form import QuadraticLoss

        return QuadraticLoss(decision).least()
    if (value := best.least) is None:
        facts = decision.context.facts(decision.conditions)
        at_any = Add(*(decision.expect(term).value for term in Add.make_args(decision.in_pieces)))
        value = facts.tidy(substitute(at_any, {decision.t: best.value}))
    return Answer(value, nothing_to_show, via=decision.risk.args[0])


def _hit_and_miss(decision: Decision) -> tuple[Expr, Expr]:
    """The loss where the estimate is exactly what it aims at, and elsewhere."""
    comparisons = {
        node: isinstance(node, Unequal)
        for node in decision.loss.atoms(Equal, Unequal)
        if any(same(sign * (node.left - node.right), decision.t - decision.aim) for sign in (1, -1))
    }
    hit, miss = (
        substitute(decision.loss, {node: truth(unequal != hits) for node, unequal in comparisons.items()})
        for hits in (True, False)
    )
    return hit, miss


def _most_probable(decision: Decision) -> Estimate | None:
    """A loss that is one constant for a hit and a larger one for any miss."""
    x, t, facts, target = decision.x, decision.t, decision.facts, decision.target
    hit, miss = _hit_and_miss(decision)
    if symbols_of(hit + miss) & {x, t} or facts.sign(miss - hit) != 1:
        return None
    found = decision.found if decision.aim == x else law_of(target, decision.conditions, decision.context)
    law = found.law
    points = found._replace(law=TableLaw(law.variable, law.atoms)) if law.atoms and not law.is_discrete else found
    answer = mode(target, decision.conditions, points, decision.context)
    has_ties = not (law.is_discrete or law.atoms)
    if isinstance(points.law, TableLaw):
        top = Largest(*(plain(mass) for _, mass in law.atoms))
    else:
        top = S.Zero if has_ties else density_at(law, answer.value, facts)

    def explain(work: Working) -> None:
        unknowns = decision.context.unknown_in(target, decision.conditions)
        chance = ProbabilityOf(Equal(target, t), decision.conditions, *unknowns)
        risk = weighted_sum([(miss, S.One), (hit - miss, chance)])
        if found is not decision.found:
            found.explain(work)
        if has_ties:
            work.say("The expected loss is {}. That probability is zero for every {}, so all estimates tie.", risk, t)
            work.say(
                "If an estimate within a small distance of {} counts as a hit, the best one is the centre of the most"
                " probable window. As the window shrinks, that tends to the mode, which we give.",
                target,
            )
        else:
            work.say("The expected loss is {}, which is least where that probability is largest.", risk)
        answer.explain(work)

    return Estimate(answer.value, explain, miss - (miss - hit) * facts.decided(top))


def _without_hits(decision: Decision) -> Estimate | None:
    """Where an exact hit has probability zero, only the loss of a miss counts."""
    miss = _hit_and_miss(decision)[1]
    if miss == decision.loss or not decision.is_continuous or decision.aim != decision.x:
        return None
    if decision.t not in symbols_of(miss):
        raise DoesNotExist("a single best estimate does not exist: an exact hit has probability zero, so all tie")
    written = rewritten(miss, {decision.x: decision.quantity})
    best = estimate(
        Decision(decision.quantity, decision.conditions, decision.found, written, decision.t, decision.context)
    )
    lead = saying("An exact hit has probability zero, so the loss may be taken to be {}.", written)
    return best._replace(explain=in_turn(lead, best.explain))
