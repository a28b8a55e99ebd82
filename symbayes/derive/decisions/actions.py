"""Choosing among actions, testing a hypothesis, and weighing the evidence for one."""

from __future__ import annotations

from collections.abc import Mapping

from sympy import Expr, S, Tuple

from symbayes.algebra.conditions import AtMost, Cases, Equal, Indicator, Less
from symbayes.algebra.nodes import At, Element, Label, symbol, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, Conditions, DensityOf, MeanOf, ProbabilityOf, density_of, observed
from symbayes.algebra.rational import linear_in
from symbayes.algebra.tidy import size
from symbayes.algebra.written import (
    Answered,
    Approximate,
    Factors,
    Fraction,
    Named,
    Negated,
    Terms,
    folded,
    plain,
    rewritten,
    substitute,
)
from symbayes.derive.context import Answer, Context, called, nothing_to_show
from symbayes.derive.decisions.losses import letter_of_risk
from symbayes.derive.decisions.spikes import spike_factor
from symbayes.derive.formulas.inequalities import solved
from symbayes.derive.laws.densities import density, joint_density, joint_density_at
from symbayes.derive.laws.distribution import law_of
from symbayes.derive.moments import averages as moments
from symbayes.derive.moments.in_moments import InMoments, at_given_values, is_number
from symbayes.derive.moments.shortcuts import Shortcuts
from symbayes.derive.moments.standpoint import NEARLY_CERTAIN
from symbayes.derive.points.modes import least_loss
from symbayes.derive.working.conclusion import conclude, exact
from symbayes.derive.working.lemmas import show_result
from symbayes.derive.working.numbers import readable
from symbayes.derive.working.wording import listed
from symbayes.errors import CannotDerive, DoesNotExist, InputError
from symbayes.kernels.averages import listed_atoms
from symbayes.model.facts import Facts
from symbayes.model.working import Chain, Sentence, Working

ACCEPT, REJECT = Label("accept"), Label("reject")
_MOMENT = symbol("the moment")


def decide(payoffs: Mapping[Expr, Expr], conditions: Conditions, context: Context, utility: bool = False) -> Answer:
    """`payoffs` are the actions' losses, or else their utilities."""
    answers = {action: moments.mean(payoff, conditions, context) for action, payoff in payoffs.items()}
    facts, sign = context.facts(conditions), -1 if utility else 1
    best = least_loss({action: sign * answer.value for action, answer in answers.items()}, facts)
    best = best if best in answers else solved(exact(best, facts), facts)
    what, extreme = ("utility", "greatest") if utility else ("loss", "least")

    def explain(work: Working) -> None:
        routes = {}
        for action, payoff in payoffs.items():
            query = moments.asked(MeanOf, payoff, conditions, context)
            route = Shortcuts(work, conditions, context).in_moments(payoff)
            routes[action] = query, route or InMoments("", (query,), {query: answers[action]})
            routes[action][1].state(work, facts, at_data=True)
        work.say(f"The expected {what} of each action is")
        for action, (query, route) in routes.items():
            _show_payoff(
                work,
                Named(query, "EU" if utility else letter_of_risk(context, *payoffs.values()), action),
                route,
                answers[action].value,
                facts,
            )
        if best not in answers:
            _show_threshold(work, {action: route for action, (_, route) in routes.items()}, sign, best, facts)
        elif tied := [a for a in answers if a != best and facts.sign(answers[a].value - answers[best].value) == 0]:
            work.say(f"The {extreme} is that of {{}}, which ties with {listed(len(tied))}.", best, *tied)
            work.say("So one best action is")
        else:
            work.say(f"The action with the {extreme} expected {what} is")

    return Answer(best, explain, called("decision"))


def _show_payoff(work: Working, name: Expr, route: InMoments, value: Expr, facts: Facts) -> None:
    """It ends in a decimal, to be compared with the others."""
    if not route.moments and value.is_Integer and size(route.lines[-1]) < 3:  # a sure amount
        work.chain(name).equals(value)
        return
    route.carry_on(chain := work.chain(name), value, facts, at_data=True)
    if is_number(value, facts) and not chain.last.is_Integer:
        chain.then("≈", exact(value, facts))


def _show_threshold(work: Working, routes: Mapping[Expr, InMoments], sign: int, best: Expr, facts: Facts) -> None:
    """Where one moment settles the choice between two actions, the value at which it changes."""
    values = {node: value for route in routes.values() for node, value in route.values.items()}
    if len(routes) != 2 or not isinstance(best, Cases):
        return
    first, second = (
        sign * facts.data.put_in(plain(rewritten(route.lines[-1], dict.fromkeys(values, _MOMENT))))
        for route in routes.values()
    )
    rule = solved(AtMost(first, second), facts, _MOMENT)
    action, condition = best.args[:2]
    if len(values) != 1 or rule.left != _MOMENT or action != next(iter(routes)):
        return
    rule = rule.func(*values, rule.right)
    work.vouch(Indicator(rule), "=", Indicator(condition))
    work.say("Comparing these, {} is at least as good exactly when {}, that is, when {}.", action, rule, condition)


def threshold(false_accept: Expr, false_reject: Expr, context: Context) -> Answer:
    """Where the two actions' expected losses, as functions of the null's probability, cross."""
    facts = context.all_facts()
    for loss in (false_accept, false_reject):
        if facts.holds(need := Less(S.Zero, plain(loss))) is False:
            raise InputError("the loss of a wrong decision must be positive, but here it is {}", loss)
        context.provide([] if facts.holds(need) else [need.mirrored()])
    chance = symbol("p0" if symbol("p0") not in symbols_of(Tuple(false_accept, false_reject)) else "p_null")
    accepting, rejecting = Factors(false_accept, Terms(S.One, Negated(chance))), Factors(false_reject, chance)
    slope, rest = linear_in(plain(rejecting) - plain(accepting), chance) or (S.NaN, S.NaN)
    value = facts.tidy(-rest / slope)

    def explain(work: Working) -> None:
        work.say("Let {} be the posterior probability of the null hypothesis.", chance)
        work.say(
            "Accepting it is wrong with probability {}, so its expected loss is {};",
            Terms(S.One, Negated(chance)),
            accepting,
        )
        work.say("that of rejecting it is {}.", rejecting)
        work.say("We reject when {}, that is, when {}.", Less(rejecting, accepting), Less(chance, value))
        work.vouch(substitute(plain(rejecting), {chance: value}), "=", substitute(plain(accepting), {chance: value}))
        work.say("So the threshold is")

    return Answer(value, explain, called("p_star"))


def test(null: Expr, conditions: Conditions, false_accept: Expr, false_reject: Expr, context: Context) -> Answer:
    chance = moments.probability(null, conditions, context)
    limit, facts = threshold(false_accept, false_reject, context), context.facts(conditions)
    against = _chance_against(null, chance.value, conditions, context)
    losses = {ACCEPT: plain(false_accept) * plain(against), REJECT: plain(false_reject) * chance.value}
    rejects = Less(losses[REJECT], losses[ACCEPT]) if isinstance(against, Answered) else Less(chance.value, limit.value)
    best = facts.decided(Cases(REJECT, rejects, ACCEPT))
    best = solved(exact(best, facts), facts) if isinstance(best, Cases) else best

    def explain(work: Working) -> None:
        query = moments.asked(ProbabilityOf, null, conditions, context)
        show_result(work, query, chance, facts)
        work.say("Each action loses only when it is wrong, so the expected losses are")
        formulas = {
            ACCEPT: Factors(false_accept, _written_against(against, query)),
            REJECT: Factors(false_reject, query),
        }
        known = {query: chance}
        if isinstance(against, Answered):
            known[against.args[1]] = Answer(plain(against), nothing_to_show)
        for action, loss in losses.items():
            formula = folded(formulas[action])
            _show_payoff(
                work,
                Named(formula, letter_of_risk(context, formula), action),
                InMoments("", (formula,), known),
                facts.tidy(loss),
                facts,
            )
        work.say("Rejecting is the better action exactly when {}.", Less(query, exact(limit.value, facts)))
        if facts.sign(rejects.left - rejects.right) == 0:
            work.say("Here the two tie, and the null hypothesis is kept.")

    return Answer(best, explain, called("decision"))


def _chance_against(event: Expr, chance: Expr, conditions: Conditions, context: Context) -> Expr:
    """1 less the chance; where that would cancel, the answer to a query of its own."""
    facts = context.facts(conditions)
    if not facts.data.is_numeric(facts.data.put_in(chance)) or facts.sign(chance - NEARLY_CERTAIN) != 1:
        return 1 - chance
    query = moments.asked(ProbabilityOf, event.negated(), conditions, context)
    return Answered(moments.probability(event.negated(), conditions, context).value, query)


def _written_against(against: Expr, query: Expr) -> Expr:
    return against.args[1] if isinstance(against, Answered) else Terms(S.One, Negated(query))


def bayes_factor(null: Expr, conditions: Conditions, context: Context) -> Answer:
    for name in context.unknown_in(null, conditions):
        law_of(name, NO_CONDITIONS, context)  # refuses an improper prior
    if isinstance(null, Equal) and plain(null.left).is_Matrix:
        return _of_a_point(null, conditions, context)
    before = moments.probability(null, NO_CONDITIONS, context.averaging(NO_CONDITIONS))
    facts = context.facts(conditions)
    if facts.sign(before.value) == 0 and isinstance(null, Equal):
        return _of_a_point(null, conditions, context)
    against = [_chance_against(null, before.value, NO_CONDITIONS, context.averaging(NO_CONDITIONS))]
    if facts.sign(before.value) == 0 or facts.sign(plain(against[0])) == 0:
        raise DoesNotExist("the Bayes factor does not exist: the prior is already certain whether {}", null)
    after = moments.probability(null, conditions, context)
    against.append(_chance_against(null, after.value, conditions, context))
    if facts.sign(plain(against[1])) == 0:
        raise DoesNotExist("the Bayes factor does not exist: it is infinite, as the data make {} certain", null)
    ratios = [answer.value / plain(rest) for answer, rest in zip((before, after), against, strict=True)]
    value = facts.tidy(ratios[1] / ratios[0])
    if answer := _by_evidences(null, value, conditions, context) or spike_factor(null, conditions, context):
        return answer

    queries = [moments.asked(ProbabilityOf, null, given, context) for given in (NO_CONDITIONS, conditions)]
    odds = [Fraction(query, _written_against(rest, query)) for query, rest in zip(queries, against, strict=True)]

    def explain(work: Working) -> None:
        for k, (answer, query, which) in enumerate(zip((before, after), queries, ("prior", "posterior"), strict=True)):
            if not work.blocks:
                work.say("Start with the prior.")
            show_result(work, query, answer, facts)
            if isinstance(against[k], Answered):
                work.say("That is so near 1 that the other side is worked out by itself:")
                conclude(work, against[k].args[1], plain(against[k]), facts, final=False)
            work.say(f"so the {which} odds on {{}} are", null)
            chances = [at_given_values(part, facts) for part in (answer.value, plain(against[k]))]
            if any(isinstance(chance, Approximate) for chance in chances):
                chances = [chance if chance.is_Rational else Approximate(plain(chance)) for chance in chances]
            via = Fraction(*chances) if is_number(ratios[k], facts) else None
            conclude(work, odds[k], Answer(facts.tidy(ratios[k]), nothing_to_show, via=via), facts, final=False)
        work.say("The Bayes factor in favour of {} is the posterior odds over the prior odds:", null)

    numbers = [facts.data.put_in(ratio) for ratio in ratios[::-1]]
    if all(map(facts.data.is_numeric, numbers)):
        return Answer(value, explain, via=Fraction(*(readable(it) for it in numbers)))
    return Answer(value, explain, via=Fraction(odds[1], odds[0]))


def _by_evidences(null: Expr, value: Expr, conditions: Conditions, context: Context) -> Answer | None:
    """Between two models or two values, it is the ratio of the probabilities that they give the data."""
    (x, *others), model, facts = context.unknown_in(null, conditions), context.model, context.facts(conditions)
    (y, *more), atoms = conditions.observed or [None], listed_atoms(model.law_of(x), facts)
    if (
        others
        or more
        or y is None
        or len(conditions.args) > 1
        or len(atoms) != 2
        or not {x, model.owner(y)} <= model.variables.keys()
    ):
        return None
    verdicts = [facts.holds(substitute(plain(null), {x: point})) for point, _ in atoms]
    if {*verdicts} != {True, False} or x not in {v.symbol for v in model.ancestry([y])} or y.is_Matrix:
        return None
    givens = [Conditions(observed(x, point)) for point, _ in atoms[:: 1 if verdicts[0] else -1]]
    seen, apart = facts.data.put_in(conditions.observed[y]), context.fresh()
    try:
        if not isinstance(y, Element) and model.law_of(y).is_discrete and seen.is_Integer:
            unseen = apart.without_values([model.owner(y)])
            nodes = [moments.asked(ProbabilityOf, Equal(y, seen), given, context) for given in givens]
            answers = [moments.probability(Equal(y, seen), given, unseen) for given in givens]
        elif not conditions.fixed:
            nodes = [density_of(Tuple(y), given) for given in givens]
            answers = [joint_density([y], given, apart) for given in givens]
        else:
            return None
    except (CannotDerive, DoesNotExist):
        return None
    if apart.provided or context.data.summarised:
        return None

    def explain(work: Working) -> None:
        for node, answer in zip(nodes, answers, strict=True):
            with work.leaving_open([y]):
                show_result(work, node, answer, facts)
        if work.blocks and isinstance(work.blocks[0], Chain):
            work.blocks.insert(0, Sentence("The likelihoods under the two hypotheses are"))
            work.concluded += 1
        work.say("The Bayes factor in favour of {} is the ratio of these:", null)

    in_numbers = all(is_number(answer.value, facts) for answer in answers)
    return Answer(
        value, explain, via=Fraction(*([at_given_values(it.value, facts) for it in answers] if in_numbers else nodes))
    )


def _of_a_point(null: Equal, conditions: Conditions, context: Context) -> Answer:
    x, point = map(plain, null.args if context.unknown_in(null.left, conditions) else null.args[::-1])
    facts, seen = context.facts(conditions), conditions.observed
    if x.is_Matrix:
        from symbayes.model.array_laws import refuse_outside

        if (
            not x.is_symbol
            or context.model.law_of(x).is_discrete
            or conditions.events
            or context.model.random_in(point)
        ):
            raise CannotDerive("a point hypothesis about a vector gives the value of one unknown, like theta = [0, 0]")
        refuse_outside(point, x.space, x.name, x.shape[0], x.total)
    by_posterior = (
        not x.is_symbol or conditions.events or conditions.parts or any(isinstance(name, At) for name in seen)
    )
    if by_posterior:
        top, bottom = (density(x, given, context, point) for given in (conditions, NO_CONDITIONS))
        labels = [DensityOf(given, observed(x, point)) for given in (conditions, NO_CONDITIONS)]
    else:
        givens = [Conditions(observed(x, point)), NO_CONDITIONS]
        top, bottom = (joint_density_at(seen, given, context) for given in givens)
        labels = [DensityOf(given, *(observed(name, value) for name, value in seen.items())) for given in givens]
    value = facts.tidy(substitute(top.value / bottom.value, seen))
    heights = [substitute(answer.value, seen) for answer in (top, bottom)]
    in_numbers = not by_posterior and not x.is_Matrix and all(is_number(height, facts) for height in heights)

    def show(work: Working, label: Expr, answer: Answer) -> None:
        if in_numbers or answer.value == 0:
            show_result(work, label, answer._replace(value=substitute(answer.value, seen)), facts)
        else:
            answer.explain(work)

    def explain(work: Working) -> None:
        work.say("The point {} has prior probability zero, so its Bayes factor compares it with the whole prior.", null)
        work.say("First take the posterior." if by_posterior else "First take the point.")
        show(work, labels[0], top)
        work.say("Now take the whole prior.")
        show(work, labels[1], bottom)
        work.say("With the point hypothesis on top,")

    return Answer(
        value, explain, via=Fraction(*([at_given_values(it, facts) for it in heights] if in_numbers else labels))
    )
