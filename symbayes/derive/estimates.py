"""The estimate that minimises an expected loss: the general rule first, then what it gives for this law."""

from __future__ import annotations

from typing import NamedTuple

from sympy import Add, Expr, Pow, S, exp, log

from symbayes.algebra.calculus import Computed, DerivativeOf
from symbayes.algebra.conditions import Equal, Largest, Least, Less, Unequal, truth
from symbayes.algebra.kernel import Kernel, Support
from symbayes.algebra.nodes import contains, symbols_of
from symbayes.algebra.queries import Ends, ProbabilityOf
from symbayes.algebra.rational import linear_in, same
from symbayes.algebra.written import Absolute, Named, plain, rewritten, substitute
from symbayes.derive.conclusion import conclude
from symbayes.derive.context import Answer, called, in_turn, saying
from symbayes.derive.densities import density_at
from symbayes.derive.estimate_search import searched_estimate
from symbayes.derive.expectation import require_finite
from symbayes.derive.losses import Decision
from symbayes.derive.modes import crossing, mode, peak
from symbayes.derive.quantiles import centre_of_symmetry, quantile
from symbayes.derive.unspecified import linear_terms
from symbayes.derive.wording import listed, sum_of, weighted_sum
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.kernels.inversion import INFINITIES, invert
from symbayes.kernels.products import factors_of
from symbayes.kernels.split import split
from symbayes.model.laws import TableLaw
from symbayes.model.working import Explain, Working


class Estimate(NamedTuple):
    """`least` is the expected loss at the estimate, where the argument has already given it."""

    value: Expr
    explain: Explain
    least: Expr | None = None
    formula: Expr | None = None  # the expected loss in terms of moments


def estimate(decision: Decision) -> Estimate:
    if decision.t not in symbols_of(decision.loss):
        raise DoesNotExist("a best estimate does not exist: the loss does not depend on {}, so all tie", decision.t)
    if decision.has_exact_match and (found := _most_probable(decision)):
        return found
    if decision.pieces is not None and not decision.has_exact_match:
        rule = _by_moments if len(decision.pieces) == 1 else _by_quantile
        if found := rule(decision) or _by_symmetry(decision):
            return found
    value, explain = searched_estimate(decision)
    return Estimate(value, in_turn(lambda work: _show_general(work, decision, value), explain))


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


def estimate_name(decision: Decision) -> str:
    return f"{decision.t.name}_hat"


def slope_name(decision: Decision, order: int = 1) -> Expr:
    return Named(DerivativeOf(decision.risk.args[0], decision.t, S(order)), "R" + "'" * order, decision.t)


def _by_moments(decision: Decision) -> Estimate | None:
    """A smooth loss that is a sum of functions of `t` times functions of the unknown."""
    t, facts, hull = decision.t, decision.facts, decision.hull
    terms = linear_terms(decision.loss, decision.x, facts)
    if any(t in symbols_of(statistic) for statistic in terms):
        return None
    means = {statistic: decision.average_of(statistic) for statistic in terms if statistic != 1}
    try:
        answers = {node: decision.expect(statistic) for statistic, node in means.items()}
        for node, answer in answers.items():
            require_finite(node, answer.value, decision.context)
    except DoesNotExist as error:
        if (end := _only_finite_end(decision)) is not None:
            return end
        raise DoesNotExist(f"the expected loss does not exist, since {error.message}", *error.formulas) from None
    facts = decision.context.facts(decision.conditions)
    values = {node: answer.value for node, answer in answers.items()}
    parts = [(facts.tidy(weight), means.get(statistic, S.One)) for statistic, weight in terms.items()]
    risk = Add(*(weight * node for weight, node in parts))
    slope = facts.tidy(risk.diff(t))
    general = _turning_point(-slope, decision, {}) or _turning_point(-slope, decision, values)
    concave = None if general else _turning_point(slope, decision, {}) or _turning_point(slope, decision, values)
    rule, closed = (general or concave or S.NaN), substitute(risk, values)
    if general is not None:
        root = facts.tidy(substitute(general, values))
        value = facts.tidy(_clipped(root, decision))
    elif direction := facts.side(substitute(slope, values)):
        value = _finite(hull.lower if direction == 1 else hull.upper, decision)
    elif concave is not None:
        losses = [substitute(closed, {t: _finite(end, decision)}) for end in hull[:2]]
        if (side := facts.side(losses[1] - losses[0])) is None:
            return None
        value = hull.lower if side == 1 else hull.upper
    elif (symmetric := _by_symmetry(decision)) is not None:
        value = symmetric.value
        return symmetric._replace(least=facts.tidy(substitute(closed, {t: value})))
    else:
        value, search = searched_estimate(decision, closed)
    best = Named(value, estimate_name(decision))

    def explain(work: Working) -> None:
        work.say(
            "Suppose that the expectations below are finite. " * decision.is_unspecified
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
        needed = [answers[node].explain for _, node in slopes if node != 1]
        if general is not None:
            _show_minimum(work, decision, rule, root, best, needed)
            return
        in_turn(*needed)(work)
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
        elif value in hull[:2]:
            work.say(
                f"It is never {'negative' if value == hull.lower else 'positive'}, so the minimum is at an end of the range."
            )
        else:
            search(work)

    return Estimate(value, explain, facts.tidy(substitute(closed, {t: value})), _linear(parts, t))


def _show_minimum(
    work: Working, decision: Decision, rule: Expr, root: Expr, best: Named, needed: list[Explain]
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
    work.chain(Named(root, best.name if inside else f"{t.name}0")).equals(
        rule.replace(_is_log_of_reciprocal, lambda it: -log(1 / it.args[0]))
    )
    if rule != root and not decision.is_unspecified:
        in_turn(*needed)(work)
    if not inside:
        certain = not contains(value, (Largest, Least))
        if certain and rule != root and not decision.is_unspecified:
            conclude(work, Named(root, f"{t.name}0"), root, decision.facts, final=False)
        work.say(
            f"{'That point is' if certain else 'If that point is'} outside the range of {{}}{', so' if certain else ','} the minimum is at the nearer end:",
            decision.quantity,
        )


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
    """Where a slope goes from positive to negative, if it does so once."""
    t, facts, slope = decision.t, decision.facts, substitute(slope, values)
    growths = [node for node in slope.atoms(exp) if t in symbols_of(node) and 1 / node in slope.atoms(exp)]
    slope = (slope * growths[0]).expand(power_exp=False, log=False, multinomial=False) if growths else slope
    ranges = [(decision.hull, facts)]
    if all(
        node.is_Pow and node.exp.is_Integer and node.exp > 0 for node in slope.atoms(log, Pow) if t in symbols_of(node)
    ):
        ranges.append((Support(), facts.within(t, Support())))  # the rule is the same wherever the range ends
    found = (crossing(slope, Kernel(t, span, {}), known) for span, known in ranges)
    return next((turn[0] for turn in found if turn and not turn[1]), None)


def _clipped(root: Expr, decision: Decision) -> Expr:
    """An end at which the loss rises outwards for every value of the unknown cannot be passed."""
    slope, facts = decision.slopes[0], decision.facts
    for end, outwards, keep in ((decision.hull.lower, -1, Largest), (decision.hull.upper, 1, Least)):
        if end not in INFINITIES:
            try:
                passable = not facts.at_most(S.Zero, outwards * substitute(slope, {decision.t: end}))
            except DoesNotExist:
                passable = True
            root = keep(root, end) if passable else root
    return root


def _finite(end: Expr, decision: Decision) -> Expr:
    if end in INFINITIES:
        raise DoesNotExist(
            "a best estimate does not exist: the expected loss keeps falling as {} tends to {}", decision.t, end
        )
    return end


def _only_finite_end(decision: Decision) -> Estimate | None:
    """Where the expected loss is infinite inside the range, it may still be finite at one end."""
    for end in (end for end in decision.hull[:2] if end not in INFINITIES):
        try:
            loss = decision.facts.tidy(substitute(decision.loss, {decision.t: end}))
            least = decision.expect(loss).value
            require_finite(loss, least, decision.context)
        except (DoesNotExist, CannotDerive):
            continue
        if decision.facts.at_most(S.Zero, decision.loss) and not least.has(S.ComplexInfinity, S.NaN, *INFINITIES):
            return Estimate(
                end,
                saying("The expected loss is infinite except at {}, which is therefore best.", Equal(decision.t, end)),
                least,
            )
    return None


def _by_quantile(decision: Decision) -> Estimate | None:
    """Where `R'(t)` is linear in the cdf at one point. That holds between the steps of a discrete cdf too."""
    t, x, points = decision.t, decision.x, decision.breakpoints or []
    if len(points) != 1 or decision.jumps or any(x in symbols_of(slope) for slope in decision.slopes):
        return None
    facts, (below, above) = decision.facts, decision.slopes
    moved = invert(points[0], t, decision.hull, facts)
    if moved is None or not moved.increasing or facts.sign(below - above) != 1:
        return None
    if t in symbols_of(level := facts.tidy(-above / (below - above))):
        return None
    if not decision.is_unspecified and not decision.hull.is_bounded:
        try:
            tails = decision.expect(
                Add(*linear_terms(decision.pieces[-1], x, facts).keys() - {S.One}) if decision.pieces else x
            )
            require_finite(decision.average_of(x), tails.value, decision.context)
        except DoesNotExist as error:
            raise DoesNotExist(f"the expected loss does not exist, since {error.message}", *error.formulas) from None
    if False in (facts.holds(Less(S.Zero, level)), facts.holds(Less(level, S.One))):
        end = _finite(decision.hull.lower if facts.at_most(level, S.Zero) else decision.hull.upper, decision)
        sentence = "This never changes sign, so the minimum is at an end of the range."
        return Estimate(end, in_turn(lambda work: _show_leibniz(work, decision), saying(sentence)))
    decision.context.provide(need for need in (Less(S.Zero, level), Less(level, S.One)) if not facts.holds(need))
    name = estimate_name(decision) if points[0] == t else "q"
    answer = quantile(decision.quantity, decision.conditions, decision.found, level, decision.context, name)
    value = (
        answer.value
        if points[0] == t
        else facts.tidy(Least(Largest(moved.undo(answer.value), decision.hull.lower), decision.hull.upper))
    )

    def explain(work: Working) -> None:
        _show_leibniz(work, decision)
        best = rewritten(points[0], {t: Named(value, estimate_name(decision))})
        if decision.is_continuous:
            if decision.is_convex:
                curvature = Equal(
                    slope_name(decision, 2), (below - above) * points[0].diff(t) * decision.density(points[0])
                )
                sentence = "Since {} is never negative, {} is convex, and is least where {}:"
                work.say(sentence, curvature, decision.risk, Equal(slope_name(decision), S.Zero))
            else:
                work.say("This goes from negative to positive just once, so {} is least where", decision.risk)
            condition = work.chain(decision.cdf(best)).equals(level)
            if (
                isinstance(value, Computed)
                and not facts.data.is_numeric(facts.data.put_in(value))
                or decision.is_unspecified
            ):
                condition.box()
        else:
            work.say("This turns from negative to positive at one point, where {} is therefore least.", decision.risk)
        which = "median" if level == S.Half else "{} quantile"
        whose = "posterior" if decision.conditions.args else "distribution"
        proviso = ", provided that {} is finite" * decision.is_unspecified
        formulas = [level] * (level != S.Half) + [decision.risk] * decision.is_unspecified
        work.say(
            f"{'The estimate' if points[0] == t else 'That point'} is the {which} of the {whose}{proviso}.",
            *formulas,
        )
        if not decision.is_unspecified and (not decision.is_continuous or not isinstance(answer.value, Computed)):
            answer.explain(work)

    return Estimate(value, explain)


def _by_symmetry(decision: Decision) -> Estimate | None:
    law, facts = decision.law, decision.facts
    centre = centre_of_symmetry(law, facts)
    if centre is None or not decision.grows_with_distance():
        return None
    if not decision.is_unspecified:
        if not decision.is_convex:
            try:
                top = peak(split(factors_of(law.density, facts), law.variable, decision.hull, facts).kernel, facts)
            except DoesNotExist:
                return None
            if top is None or not same(top.value, centre):
                return None
        at_centre = substitute(decision.loss, {decision.t: centre})
        require_finite(decision.average_of(at_centre), decision.expect(at_centre).value, decision.context)

    def explain(work: Working) -> None:
        work.say(
            "The density is symmetric about {}, and the loss depends only on the distance {}, and grows with it.",
            centre,
            Absolute(decision.t - decision.x),
        )
        if decision.is_convex:
            work.say("So the expected loss is symmetric about that point too; being convex, it is least there.")
        else:
            work.say(
                "As the density has one peak, moving {} off that point trades small distances for large ones, so the expected loss is least there.",
                decision.t,
            )

    return Estimate(centre, explain)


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


def _show_leibniz(work: Working, decision: Decision) -> None:
    t, x, points = decision.t, decision.x, decision.breakpoints or []
    inside = [decision.hull.condition(t), *(decision.hull.condition(point) for point in points)]
    if not decision.is_continuous:
        work.say("Away from the points that have positive probability, the derivative of the expected loss is")
        work.chain(slope_name(decision), where=inside).equals(sum_of(decision.in_cdfs(decision.slopes))).equals(
            _collected(decision)
        )
        return
    work.say(
        f"Split the expected loss where the loss changes form, at {listed(len(points))}:",
        *(Equal(x, point) for point in points),
    )
    work.chain(decision.risk, where=inside).equals(decision.risk.args[0]).equals(
        sum_of(decision.integrals(decision.pieces or []))
    )
    work.say("Differentiate by Leibniz's rule.")
    if decision.jumps:
        work.say("The loss jumps there, so the moving limits give boundary terms:")
    else:
        work.say("The loss is continuous there, so the boundary terms cancel:")
    chain = work.chain(slope_name(decision), where=inside)
    chain.equals(sum_of([*decision.integrals(decision.slopes), *decision.boundary_terms()]))
    chain.equals(
        sum_of([*decision.in_cdfs(decision.slopes), *decision.boundary_terms()]),
        "{} is the posterior cdf" if decision.conditions.args else "{} is the cdf",
        Named(S.One, "F"),
    )
    if not any(x in symbols_of(slope) for slope in decision.slopes):
        chain.equals(_collected(decision))


def _collected(decision: Decision) -> Expr:
    slope, terms = decision.general_slope, []
    for point in decision.breakpoints or ():
        for node in (decision.cdf(point), decision.density(point)):
            weight, slope = linear_in(slope, node) or (S.Zero, slope)
            terms += [(decision.facts.tidy(weight), node)] * (weight != 0)
    return weighted_sum([*terms, *[(decision.facts.tidy(slope), S.One)] * (slope != 0)])


def _show_general(work: Working, decision: Decision, value: Expr) -> None:
    """As much of the condition for a minimum as can be written down."""
    if decision.pieces is None or decision.has_exact_match or not decision.is_continuous:
        work.say("The estimate minimises the expected loss {}.", Equal(decision.risk, decision.risk.args[0]))
        return
    is_window = len(decision.jumps) == 2 and not any(decision.slopes) and decision.grows_with_distance()
    if len(decision.pieces) == 1:
        work.say("Differentiating under the expectation,")
        work.chain(slope_name(decision), where=[decision.hull.condition(decision.t)]).equals(
            decision.average_of(decision.slopes[0])
        )
    else:
        _show_leibniz(work, decision)
    if decision.is_convex:
        work.say(
            "The loss is convex in {}, so {} is convex too, and is least where this vanishes.",
            decision.t,
            decision.risk,
        )
    elif is_window:
        (left, _), (right, _) = decision.jumps
        work.say("The best estimate is the centre of the most probable window {}.", Ends(left, right))
        work.say("Where both its ends are inside the support, the density is equally high at them.")
    else:
        work.say("A minimum inside the range makes this vanish.")
    if decision.is_unspecified:
        terms = Add.make_args(rewritten(decision.general_slope, {decision.t: Named(value, estimate_name(decision))}))
        negative = Add(*(term for term in terms if term.could_extract_minus_sign()))
        work.say("The estimate therefore satisfies")
        work.chain(Add(*terms) - negative).equals(-negative).box()
        if is_window:
            work.say(
                "As the window shrinks, its ends close in on the highest point, and the estimate tends to the mode."
            )
