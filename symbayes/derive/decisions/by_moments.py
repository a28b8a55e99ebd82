"""The estimate under a smooth loss whose expectation is a formula in a few moments."""

from __future__ import annotations

from sympy import Add, Expr, Pow, S, exp, log

from symbayes.algebra.conditions import Equal, Greater, Largest, Least, Less, Unequal
from symbayes.algebra.kernel import Kernel, Support
from symbayes.algebra.nodes import contains, symbols_of
from symbayes.algebra.queries import Query
from symbayes.algebra.rational import same
from symbayes.algebra.written import Named, rewritten, substitute
from symbayes.derive.context import Answer, in_turn
from symbayes.derive.decisions.by_search import searched_estimate
from symbayes.derive.decisions.by_symmetry import by_symmetry
from symbayes.derive.decisions.losses import Decision, Estimate, estimate_name, finite_end, slope_name
from symbayes.derive.decisions.where_finite import refuse_mass_at_a_pole, where_finite
from symbayes.derive.moments.expectation import require_finite
from symbayes.derive.moments.in_moments import InMoments
from symbayes.derive.moments.unspecified import linear_terms
from symbayes.derive.points.modes import crossing
from symbayes.derive.working.conclusion import FINITE_LOSS, conclude
from symbayes.derive.working.wording import weighted_sum
from symbayes.errors import DoesNotExist
from symbayes.kernels.inversion import INFINITIES
from symbayes.model.facts import Facts
from symbayes.model.working import Step, Working


def by_moments(decision: Decision) -> Estimate | None:
    """A smooth loss that is a sum of functions of `t` times functions of the unknown."""
    t, facts, hull = decision.t, decision.facts, decision.range
    terms = linear_terms(decision.loss, decision.x, facts)
    if any(t in symbols_of(statistic) for statistic in terms):
        return None
    means = {statistic: decision.average_of(statistic) for statistic in terms if statistic != 1}
    answers, missing, provided = {}, {}, decision.context.provided
    for_the_loss: list[Expr] = []  # what only the terms without `t` need
    for statistic in sorted(means, key=lambda statistic: t not in symbols_of(terms[statistic])):
        node, count = means[statistic], len(provided)
        try:
            refuse_mass_at_a_pole(decision, statistic)
            answers[node] = decision.expect(statistic)
            require_finite(node, answers[node].value, decision.context)
        except DoesNotExist as error:
            missing[statistic] = error
        for_the_loss += [] if t in symbols_of(terms[statistic]) else provided[count:]
    if missing:
        return where_finite(decision, [terms[statistic] for statistic in missing], next(iter(missing.values())))
    facts, answers = decision.context.facts(decision.conditions), {node: answers[node] for node in means.values()}
    values = {node: answer.value for node, answer in answers.items()}
    parts = [(facts.tidy(weight), means.get(statistic, S.One)) for statistic, weight in terms.items()]
    risk = Add(*(weight * node for weight, node in parts))
    slope = facts.tidy(risk.diff(t))
    general = _turning_point(-slope, decision, values)
    concave = _turning_point(slope, decision, values) if general is None else None
    rule, closed = concave if general is None else general, substitute(risk, values)
    if general is not None:
        root = facts.tidy(substitute(general, values))
        value = facts.tidy(_clipped(root, decision))
    elif facts.sign(substitute(slope, values)) == 0 and hull.lower in INFINITIES:
        raise DoesNotExist("a single best estimate does not exist: all tie, with the same expected loss")
    elif direction := facts.side(substitute(slope, values)):
        value = finite_end(hull.lower if direction == 1 else hull.upper, decision)
    elif concave is not None:
        losses = [substitute(closed, {t: finite_end(end, decision)}) for end in hull[:2]]
        if (side := facts.side(losses[1] - losses[0])) is None:
            return None
        value, is_tie = hull.lower if side == 1 else hull.upper, facts.sign(losses[1] - losses[0]) == 0
    elif (symmetric := by_symmetry(decision)) is not None:
        return symmetric._replace(least=facts.tidy(substitute(closed, {t: symmetric.value})))
    else:
        value, search = searched_estimate(decision, closed)
    best = Named(value, estimate_name(decision))

    def explain(work: Working) -> None:
        work.stated.update((FINITE_LOSS, need) for need in for_the_loss)
        key = ("rule", decision.loss, decision.is_unspecified)
        is_in_moments = general is not None and contains(rule, Query) and same(root, value)
        if (
            is_in_moments
            and rule in answers
            and not decision.is_unspecified
            and same(decision.loss, (t - decision.x) ** 2)
        ):
            whose = "posterior " if decision.is_posterior else ""
            work.say(f"Under squared error, the best estimate is the {whose}mean.")
            _show_as_moment(work, best, rule, answers[rule])
            return
        if is_in_moments and not work.is_new(key):
            work.say("From {}, the best estimate under this loss is", work.place_of(key))
            _show_rule(work, decision, rule, best, answers)
            return
        work.say(
            ("Suppose that the expectations below are finite. " if decision.is_unspecified else "")
            + "Expectation is linear, so the expected loss is"
        )
        inside = [hull.condition(t)]
        chain = (
            work.chain(decision.risk, where=inside)
            .equals(decision.risk.args[0])
            .equals(decision.average_of(decision.loss))
        )
        chain.equals(_linear(parts, t))
        work.say("with derivative")
        slopes = [(facts.tidy(weight.diff(t)), node) for weight, node in parts if t in symbols_of(weight)]
        work.chain(slope_name(decision), where=inside).equals(_linear(slopes, t))
        if general is not None:
            _show_minimum(work, decision, rule, root, best, answers)
            return
        in_turn(*(answers[node].explain for _, node in slopes if node != 1))(work)
        if concave is not None:
            work.say(
                "It vanishes at {}, but goes from positive to negative there: that is a maximum of {}.",
                Equal(t, rule),
                decision.risk,
            )
            work.say("The minimum is at an end of the range, and")
            for end in hull[:2]:
                work.chain(rewritten(decision.risk, {t: end}), inline=True).equals(
                    facts.tidy(substitute(closed, {t: end}))
                )
            if is_tie:
                work.say("The two ends tie, and we give the lower.")
        elif facts.sign(substitute(slope, values)) == 0:
            work.say("It is zero throughout, so all estimates tie, and we give the lowest.")
        elif value in hull[:2]:
            never = "negative" if value == hull.lower else "positive"
            work.say(f"It is never {never}, so the minimum is at an end of the range.")
        else:
            work.say("A smooth minimum inside the range makes the derivative vanish.")
            search(work)

    return Estimate(
        value, explain, facts.tidy(substitute(closed, {t: value})), InMoments("", (_linear(parts, t),), answers)
    )


def _show_minimum(
    work: Working, decision: Decision, rule: Expr, root: Expr, best: Named, answers: dict[Expr, Answer]
) -> None:
    t, value = decision.t, best.args[0]
    if decision.is_convex:
        work.say(
            "The loss is convex in {}, so {} is convex too, and is least where its derivative vanishes:",
            t,
            decision.risk,
        )
    else:
        work.say("This goes from negative to positive at just one point, where {} is therefore least:", decision.risk)
    inside = same(root, value)
    _show_rule(work, decision, rule, Named(value, best.name) if inside else Named(root, f"{t.name}0"), answers)
    if not inside:
        certain = not contains(value, (Largest, Least))
        if certain and rule != root and not decision.is_unspecified:
            conclude(work, Named(root, f"{t.name}0"), root, decision.facts, final=False)
        outside = (
            "That point is outside the range of {}, so" if certain else "If that point is outside the range of {},"
        )
        work.say(
            f"{outside} the minimum is at the nearer end:",
            decision.target,
        )


def _show_as_moment(work: Working, name: Expr, node: Expr, answer: Answer) -> None:
    """The line that finds the moment starts with the estimate."""
    answer.explain(work)
    if chain := work.ends_in(node):
        chain.steps.insert(0, Step(name, "=", node, where=chain.where))
        chain.start = name
    else:
        work.say("So")
        work.chain(name, inline=True).equals(node).equals(answer.value)


def _show_rule(work: Working, decision: Decision, rule: Expr, name: Named, answers: dict[Expr, Answer]) -> None:
    """In terms of moments, and then with those put in."""
    rule, facts = (
        rule.replace(_is_log_of_reciprocal, lambda it: -log(1 / it.args[0])),
        decision.context.facts(decision.conditions),
    )
    work.chain(name).equals(rule)
    needed = {node: answer for node, answer in answers.items() if rule.has(node)}
    if needed and not decision.is_unspecified:
        InMoments("Hence", (rule,), needed).show(work, name, name.args[0], facts, is_stated=True)


def _is_log_of_reciprocal(node: Expr) -> bool:
    return isinstance(node, log) and node.args[0].is_Pow and node.args[0].exp == -1


def _linear(parts: list[tuple[Expr, Expr]], t: Expr) -> Expr:
    """In falling powers of `t`."""
    constant = [(term, S.One) for weight, node in parts if node == 1 for term in Add.make_args(weight)]
    terms = [*constant, *((weight, node) for weight, node in parts if node != 1)]
    terms.sort(key=lambda term: (-_degree(term[0], t), term[1] == 1))
    first = next((term for term in terms if not term[0].could_extract_minus_sign()), terms[0])
    return weighted_sum([first, *(term for term in terms if term is not first)])


def _degree(weight: Expr, t: Expr) -> float:
    base, exponent = weight.as_independent(t, as_Add=False)[1].as_base_exp()
    if base == 1:
        return 0
    if base == t and exponent.is_Rational:
        return float(exponent)
    return float(exponent) / 10 if isinstance(base, log) and exponent.is_Rational else 10


def _turning_point(slope: Expr, decision: Decision, values: dict[Expr, Expr]) -> Expr | None:
    """Where a slope goes from positive to negative, if it does so once: in terms of the moments if that can be seen."""
    for formula in dict.fromkeys((slope, substitute(slope, values))):
        root = _sign_change(formula, decision, decision.facts)
        if root is not None or (root := _for_either_sign(formula, decision)) is not None:
            return root
    return None


def _for_either_sign(slope: Expr, decision: Decision) -> Expr | None:
    """Where a constant of the loss, such as the rate of an exponential, may be positive or negative."""
    t, facts = decision.t, decision.facts
    rates = {node.exp.diff(t).as_coeff_Mul()[1] for node in slope.atoms(exp) if t in symbols_of(node)}
    if len(rates) != 1 or not (rate := rates.pop()).is_Symbol or rate == t or facts.side(rate):
        return None
    first, second = (_sign_change(slope, decision, facts.also(side(rate, S.Zero))) for side in (Greater, Less))
    if first is None or second is None or not same(first, second):
        return None
    decision.context.provide([] if facts.holds(Unequal(rate, S.Zero)) else [Unequal(rate, S.Zero)])
    return first


def _sign_change(slope: Expr, decision: Decision, facts: Facts) -> Expr | None:
    t = decision.t
    growths = [node for node in slope.atoms(exp) if t in symbols_of(node) and 1 / node in slope.atoms(exp)]
    slope = (slope * growths[0]).expand(power_exp=False, log=False, multinomial=False) if growths else slope
    ranges = [(decision.range, facts)]
    if all(
        node.is_Pow and node.exp.is_Integer and node.exp > 0 for node in slope.atoms(log, Pow) if t in symbols_of(node)
    ):
        ranges.append((Support(), facts.within(t, Support())))  # the rule is the same wherever the range ends
    found = (crossing(slope, Kernel(t, span, {}), known) for span, known in ranges)
    return next((turn[0] for turn in found if turn and not turn[1]), None)


def _clipped(root: Expr, decision: Decision) -> Expr:
    """An end at which the loss rises outwards for every value of the unknown cannot be passed."""
    facts = decision.facts
    for end, outwards, keep in ((decision.range.lower, -1, Largest), (decision.range.upper, 1, Least)):
        if end not in INFINITIES:
            try:
                slopes = (substitute(slope, {decision.t: end}) for slope in decision.slopes)
                passable = not all(facts.at_most(S.Zero, outwards * slope) for slope in slopes)
            except DoesNotExist:
                passable = True
            root = keep(root, end) if passable else root
    return root
