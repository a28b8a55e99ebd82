"""How well a rule does over repeated data: Bayes risk, and the best linear rule."""

from __future__ import annotations

from itertools import product
from math import prod

from sympy import Expr, ImmutableMatrix, S, Symbol, Tuple

from symbayes.algebra.conditions import AllOf, AtLeast, Cases, Equal, Greater, Indicator, conjuncts
from symbayes.algebra.nodes import Element, contains, subexpressions, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, Conditions, CovarianceOf, MeanOf, VarianceOf, observed
from symbayes.algebra.samples import Mean, Total, in_totals
from symbayes.algebra.written import Factors, Fraction, Negated, Raised, Terms, plain, rewritten, substitute
from symbayes.derive.context import Answer, Context
from symbayes.derive.decisions.losses import Decision
from symbayes.derive.moments import averages as moments
from symbayes.errors import CannotDerive, DoesNotExist, InputError
from symbayes.kernels.inversion import INFINITIES
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, TableLaw
from symbayes.model.working import Working

MAX_OUTCOMES = 16


def over_the_data(inner: Answer, needs: list[Expr], conditions: Conditions, context: Context) -> Answer:
    """The mean, over the prior predictive of the conditions, of an answer that needs these conditions to exist."""
    if conditions.events or any(name != value for name, value in conditions.observed.items()):
        raise InputError("this averages over the data, so its conditions are variables, with no values or events")
    facts = context.facts()
    for need in (part for whole in needs for part in conjuncts(whole)):
        for case in _at_extremes(need, conditions, context):
            # Where only equality fails, a formula with no pole there goes on by continuity; the checker tests it.
            edge = isinstance(case, Greater) and facts.holds(AtLeast(*case.args)) and case != need
            if not (edge and not symbols_of(inner.value) & conditions.observed.keys()):
                if facts.holds(case) is False:
                    raise DoesNotExist("the mean over the data does not exist: it needs {} for all possible data", need)
                context.provide([] if facts.holds(case) else [case])
    # A value that the data can rule out leaves 0^y in the posterior: that is two cases, and no power to work with.
    powers = (node for node in subexpressions(inner.value) if node.is_Pow or isinstance(node, Raised))
    cases = {node: Indicator(Equal(node.args[1], S.Zero)) for node in powers if node.args[0] == 0}
    return moments.mean(rewritten(inner.value, cases), NO_CONDITIONS, context)


def possible_outcomes(g: Expr, conditions: Conditions, context: Context) -> list[tuple[Conditions, Expr]] | None:
    """The outcomes that have a chance, with it; None unless they are few, and may rule out values of `g`."""
    model, facts = context.model, context.facts()
    if conditions.events or any(
        name != value or isinstance(name, Element) for name, value in conditions.observed.items()
    ):
        return None
    if not {*conditions.observed, *model.random_in(g)} <= model.variables.keys():
        return None
    laws = {name: model.variables[name].law for name in conditions.observed}
    priors = (model.variables[name].law for name in model.random_in(g))
    is_sharp = any(contains(law.density, (Cases, Indicator)) for law in laws.values())
    if not (is_sharp or any(prior.is_discrete or prior.atoms for prior in priors)):
        return None
    choices = [few_values(law, facts, MAX_OUTCOMES) for law in laws.values()]
    if not 0 < prod(map(len, choices)) <= MAX_OUTCOMES:
        return None
    outcomes = []
    for points in product(*choices):
        event = AllOf.of([Equal(*pair) for pair in zip(laws, points, strict=True)])
        if facts.sign(chance := moments.probability(event, NO_CONDITIONS, context).value) != 0:
            outcomes.append((Conditions(*map(observed, laws, points)), chance))
    return outcomes


def few_values(law: Law, facts: Facts, most: int) -> list[Expr]:
    """All the values that a law takes; nothing if there are more than so many."""
    if isinstance(law, TableLaw):
        return [plain(point) for point, _ in law.atoms]
    lower, upper = (facts.data.put_in(plain(end)) for end in law.support[:2])
    is_few = law.support.discrete and lower.is_Integer and upper.is_Integer and upper - lower < most
    return list(map(S, range(lower, upper + 1))) if is_few and not law.atoms else []


def linear_estimate(decision: Decision) -> Answer:
    """The least-squares line of the unknown on the data. A sample enters through its mean, as its members are alike."""
    t, x, g = decision.t, decision.x, decision.quantity
    weight = decision.facts.tidy(decision.loss / (t - x) ** 2)
    if symbols_of(weight) & {t, x} or not decision.conditions.observed or decision.conditions.events:
        raise InputError("linear=true needs a squared-error loss, and observed variables as conditions")
    context = decision.context.averaging(NO_CONDITIONS)
    data = [_summary(name, context) for name in decision.conditions.observed]
    means = [moments.mean(part, NO_CONDITIONS, context) for part in (g, *data)]
    shared = [moments.covariance(g, part, NO_CONDITIONS, context) for part in data]
    spreads = [
        [
            moments.variance(a, NO_CONDITIONS, context) if a == b else moments.covariance(a, b, NO_CONDITIONS, context)
            for a in data
        ]
        for b in data
    ]
    facts = context.facts()
    matrix = ImmutableMatrix([[answer.value for answer in row] for row in spreads])
    slopes = [facts.tidy(slope) for slope in matrix.LUsolve(ImmutableMatrix([answer.value for answer in shared]))]
    line = means[0].value + sum(
        slope * (part - mean.value) for slope, part, mean in zip(slopes, data, means[1:], strict=True)
    )
    value = facts.tidy(substitute(line, decision.conditions.observed))

    def explain(work: Working) -> None:
        def asked(kind: type, body: Expr) -> Expr:
            return moments.asked(kind, body, NO_CONDITIONS, context)

        work.say("Setting the derivatives of the mean squared error in the intercept and the slope to zero,")
        if len(data) > 1:
            work.say(
                "the slopes solve the normal equations in the covariances of the data, "
                "and the line passes through the means."
            )
            return
        ratio = Fraction(asked(CovarianceOf, Tuple(g, data[0])), asked(VarianceOf, data[0]))
        rule = Terms(asked(MeanOf, g), Factors(ratio, Terms(data[0], Negated(asked(MeanOf, data[0])))))
        work.say("the best linear rule is {}. By iterated expectation,", rule)
        for kind, body, answer in (
            (MeanOf, g, means[0]),
            (MeanOf, data[0], means[1]),
            (CovarianceOf, Tuple(g, data[0]), shared[0]),
            (VarianceOf, data[0], spreads[0][0]),
        ):
            if body != g or g != data[0]:
                work.chain(asked(kind, body)).equals(answer.value)
        work.say("The weight on the data, or credibility factor, is {}.", slopes[0])

    return Answer(value, explain)


def _summary(name: Symbol, context: Context) -> Expr:
    if not isinstance(name, Element):
        return name
    variable = context.model.variables[name]
    if any(isinstance(other, Element) for other in variable.law.symbols):
        raise CannotDerive("a linear estimate is only derived for a sample whose members have one distribution")
    return Mean(name, variable.size)


def _at_extremes(need: Expr, conditions: Conditions, context: Context) -> list[Expr]:
    """The condition with each observation, or each sum over a sample, at the ends of its range."""
    cases = [in_totals(need)]
    for name in symbols_of(need) & conditions.observed.keys():
        variable = context.model.variables[name]
        target, count = (Total(name, variable.size), variable.size) if isinstance(name, Element) else (name, S.One)
        ends = [count * plain(end) for end in variable.law.support[:2] if end not in INFINITIES]
        cases = (
            [rewritten(case, {target: end}) for case in cases for end in ends] if variable.law.is_discrete else cases
        )
    return [case for case in cases if not symbols_of(case) & conditions.observed.keys()]
