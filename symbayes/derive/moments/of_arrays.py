"""Means, variances, covariances and probabilities that involve arrays."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from sympy import Expr, Symbol, Tuple, sqrt

from symbayes.algebra.conditions import AllOf, Condition, Indicator
from symbayes.algebra.matrices import concrete
from symbayes.algebra.matrices.arithmetic import added, is_listable, times, transposed
from symbayes.algebra.matrices.entries import cells_of, finished, stacked
from symbayes.algebra.matrices.nodes import ArraySymbol
from symbayes.algebra.matrices.polynomials import NotPolynomial
from symbayes.algebra.nodes import Element, contains, subexpressions, symbols_of
from symbayes.algebra.queries import (
    NO_CONDITIONS,
    Conditions,
    CovarianceOf,
    DeviationOf,
    MeanOf,
    Observed,
    ProbabilityOf,
    VarianceOf,
)
from symbayes.algebra.tidy import size
from symbayes.algebra.written import Dotted, Fraction, Named, Terms, plain, substitute
from symbayes.derive.context import Answer, Context, Found, in_turn, nothing_to_show
from symbayes.derive.laws.distribution import informs
from symbayes.derive.laws.independent_parts import with_pieces
from symbayes.derive.laws.joint import Joint
from symbayes.derive.laws.linear_images import array_law_of, known_entries, still_unknown
from symbayes.derive.laws.of_arrays import (
    are_independent,
    components_of,
    fixed,
    of_members,
    pieces_of,
    refuse_other_entries,
    show_pieces,
)
from symbayes.derive.laws.posterior import continuous_equations
from symbayes.derive.moments import averages as moments
from symbayes.derive.moments.quadratics import by_moments, partial_covariance
from symbayes.derive.working.conclusion import conclude
from symbayes.derive.working.shorthand import LONG_TO_REUSE
from symbayes.errors import CannotDerive, DoesNotExist, InputError
from symbayes.kernels.any_space import depth
from symbayes.kernels.spaces.collect import tidied
from symbayes.model.working import Chain, Step, Working

MAX_LISTED_ENTRIES = 36


def multivariate_average(query: Expr, conditions: Conditions, context: Context) -> Answer | None:
    """None leaves the question to the scalar engine."""
    g = fixed(query.body, conditions)
    if any(part.is_Matrix for node in subexpressions(g) if isinstance(node, Condition) for part in node.args):
        raise InputError("an event compares numbers, not vectors: name an entry, such as theta[1]")
    sides = list(g) if isinstance(query, CovarianceOf) else [g]
    unknowns = still_unknown(g, conditions, context)
    is_array = any(side.is_Matrix or isinstance(side, Tuple) for side in sides)
    if not is_array and not any(name.is_Matrix for name in context.unknown_in(g, conditions)):
        return None
    if (view := of_members(g, conditions, context)) is not None:
        return multivariate_average(query, *view)
    if any(isinstance(side, Tuple) or concrete.is_concrete(side) for side in sides):
        return _entry_by_entry(query, sides, conditions, context)
    if not unknowns:
        g = substitute(g, conditions.fixed)
        return Answer(g if isinstance(query, MeanOf) else times(sides[0] * 0, transposed(sides[-1])), nothing_to_show)
    refuse_other_entries(unknowns, conditions)
    if any(isinstance(name, Element) for name in unknowns):
        raise CannotDerive(
            "{} is about a sample that is not observed; declare one more member, and ask about that", query
        )
    if conditions.events and any(name.is_Matrix for name in unknowns):
        return _given_events(query, g, conditions, context)
    x = max(reversed(unknowns), key=depth)
    if len(unknowns) == 1 and isinstance(x, ArraySymbol) and not known_entries(x, conditions):
        if mixture := components_of(unknowns, conditions, context):
            return _by_components(query, sides, conditions, context, *mixture)
        if over := _mixed_over(x, conditions, context):
            return _iterated(query, over, conditions, context)
        try:
            return by_moments(query, sides, x, conditions, context)
        except NotPolynomial:
            pass
    if isinstance(query, CovarianceOf) and unknowns == [x] and known_entries(x, conditions) and not is_array:
        with suppress(NotPolynomial):
            return partial_covariance(query, sides, x, conditions, context)
    if is_array:
        if len(unknowns) > 1 and isinstance(query, MeanOf):
            return _iterated(query, [name for name in unknowns if name != x], conditions, context)
        if all(map(is_listable, filter(lambda side: side.is_Matrix, sides))):
            return _entry_by_entry(query, sides, conditions, context)
        if len(unknowns) > 1:
            return _iterated(query, [name for name in unknowns if name != x], conditions, context)
        raise CannotDerive(
            "no formula is found for {} at every length of the vector; give its length, or name an entry", query
        )
    if isinstance(query, VarianceOf | CovarianceOf) and not known_entries(x, conditions):
        return None
    if are_independent(unknowns, conditions, context) and (len(unknowns) == 1 or contains(g, Condition)):
        return _through_pieces(query, g, unknowns, conditions, context)
    return _iterated(query, [name for name in unknowns if name != x], conditions, context)


def deviations(g: Expr, conditions: Conditions, context: Context) -> Answer:
    """The standard deviation of each entry."""
    query, spread = moments.asked(DeviationOf, g, conditions, context), moments.variance(g, conditions, context)
    value = plain(g)
    if not isinstance(value, Tuple) and not is_listable(value):
        raise CannotDerive("{} needs a vector whose length is a number; else name an entry", query)
    cells = cells_of(spread.value)
    is_vector = isinstance(value, Tuple) or value.shape[1] == 1
    cells = cells[:: int(spread.value.shape[0]) + 1] if is_vector else cells
    roots = [context.facts(conditions).tidy(sqrt(cell)) for cell in cells]

    def explain(work: Working) -> None:
        spread.explain(work)
        conclude(
            work, moments.asked(VarianceOf, g, conditions, context), spread.value, context.all_facts(), final=False
        )
        work.say(f"The standard deviations are the square roots of its {'diagonal ' * is_vector}entries:")

    return Answer(stacked(roots) if is_vector else concrete.shaped(value.shape, roots), explain)


def _given_events(query: Expr, g: Expr, conditions: Conditions, context: Context) -> Answer | None:
    """The mean over the event, divided by its probability. A variance is left to follow from means."""
    if g.is_Matrix and is_listable(g) and isinstance(query, MeanOf | VarianceOf):
        return _entry_by_entry(query, [g], conditions, context)
    if g.is_Matrix:
        raise CannotDerive("given an event, {} needs a vector whose length is a number", query)
    if not isinstance(query, MeanOf | ProbabilityOf):
        return None
    event = AllOf(*conditions.events).reduced()
    others = Conditions(*(part for part in conditions.args if isinstance(part, Observed)))
    inside = Indicator(AllOf(g, event).reduced()) if isinstance(query, ProbabilityOf) else g * Indicator(event)
    bodies, facts = (inside, Indicator(event)), context.facts(others)
    top, bottom = (moments.mean(body, others, context.averaging(others)) for body in bodies)
    if facts.sign(bottom.value) == 0:
        if (equation := next(continuous_equations(event, context), None)) is not None:
            raise CannotDerive("{} has probability zero; as a condition, give one entry a value", equation)
        raise DoesNotExist("{} does not exist: the condition has probability zero", query)
    asked = [moments.asked(MeanOf, body, others, context) for body in bodies]

    def explain(work: Working) -> None:
        for node, part in ((asked[1], bottom), (asked[0], top)):
            part.explain(work)
            conclude(work, node, part.value, facts, final=False)
        work.say("Conditioning on the event divides by its probability:")

    return Answer(facts.tidy(top.value / bottom.value), explain, via=Fraction(*asked))


def _mixed_over(x: Symbol, conditions: Conditions, context: Context) -> list[Symbol]:
    """The unknowns to condition on first, if the array's own law has no name."""
    others = Joint([x], conditions, context).latent
    try:
        array_law_of(x, conditions, context)
    except CannotDerive:
        if not informs(x, conditions, context) or others and not any(name.is_Matrix for name in others):
            return (
                context.unknown_in(Tuple(*context.model.variables[x].parents), conditions)
                if not informs(x, conditions, context)
                else others
            )
        raise
    return []


def _by_components(
    query: Expr,
    sides: list[Expr],
    conditions: Conditions,
    context: Context,
    whole: Found,
    views: list[tuple[Expr, Context]],
) -> Answer:
    facts, is_spread = context.facts(conditions), isinstance(query, VarianceOf | CovarianceOf)
    sides = [Indicator(sides[0])] if isinstance(query, ProbabilityOf) else sides
    weights = [plain(weight) for weight, _ in views]
    means = [[moments.mean(side, NO_CONDITIONS, view).value for _, view in views] for side in sides]
    parts = means[0]
    if is_spread:
        derive: Any = moments.covariance if sides[1:] else moments.variance
        gaps = [[added(mean, -added(*map(times, weights, row))) for mean in row] for row in means]
        if sides[0].is_Matrix and sides[0].shape[1] != 1:
            raise CannotDerive("under a mixture, ask for {} one entry at a time", query)
        pairs = zip(views, gaps[0], gaps[-1], strict=True)
        parts = [added(derive(*sides, NO_CONDITIONS, view).value, times(a, transposed(b))) for (_, view), a, b in pairs]
    value = added(*map(times, weights, parts))

    def explain(work: Working) -> None:
        whole.explain(work)
        what = "spread, plus that of its mean about the overall mean" if is_spread else "mean"
        what = "probability" if isinstance(query, ProbabilityOf) else what
        work.say(f"Each component contributes its own {what}, in proportion to its weight:")
        shares = [facts.data.put_in(weight) for weight in weights]
        shares = [w if size(w) <= LONG_TO_REUSE else Named(w, f"w{k}") for k, w in enumerate(shares, start=1)]
        work.chain(query).equals(Terms(*map(Dotted, shares, (finished(facts.data.put_in(part)) for part in parts))))

    return Answer(value, explain)


def _entry_by_entry(query: Expr, sides: list[Expr], conditions: Conditions, context: Context) -> Answer:
    def cells(side: Expr) -> list[Expr]:
        return list(side.args if isinstance(side, Tuple) else cells_of(side) if side.is_Matrix else [side])

    first, last = cells(sides[0]), cells(sides[-1])
    is_matrix = sides[0].is_Matrix and sides[0].shape[1] != 1
    if isinstance(query, MeanOf) or is_matrix and isinstance(query, VarianceOf):
        derive = moments.mean if isinstance(query, MeanOf) else moments.variance
        parts = {
            moments.asked(type(query), cell, conditions, context): derive(cell, conditions, context) for cell in first
        }
        values = [derive(cell, conditions, context).value for cell in first]
        shape = sides[0].shape if sides[0].is_Matrix else (len(first), 1)
    else:
        if is_matrix or any(cell.is_Matrix for cell in (*first, *last)) or len(first) * len(last) > MAX_LISTED_ENTRIES:
            raise CannotDerive("{} is too much for one matrix: ask for its parts one at a time", query)
        parts, values, shape = {}, [], (len(first), len(last))
        for i, j in ((i, j) for i in range(len(first)) for j in range(len(last))):
            a, b = (first[min(i, j)], first[max(i, j)]) if first == last else (first[i], last[j])
            kind, body = (VarianceOf, a) if a == b else (CovarianceOf, Tuple(a, b))
            node = moments.asked(kind, body, conditions, context)
            if node not in parts:
                parts[node] = (
                    moments.variance(a, conditions, context)
                    if a == b
                    else moments.covariance(a, b, conditions, context)
                )
            values.append(parts[node].value)
    value = Tuple(*values) if any(part.is_Matrix for part in values) else concrete.shaped(shape, values)

    def explain(work: Working) -> None:
        for node, part in parts.items():
            if context.unknown_in(node.body, conditions):
                part.explain(work)
                conclude(work, node, part, context.all_facts(), final=False)
        work.say("Putting these together,")

    return Answer(value, explain)


def _through_pieces(query: Expr, g: Expr, unknowns: list[Symbol], conditions: Conditions, context: Context) -> Answer:
    body, pieces = pieces_of(query.body, g, unknowns, conditions, context)
    view = with_pieces(pieces, context)
    if isinstance(query, CovarianceOf):
        inner = moments.covariance(body[0], body[1], conditions, view)
    else:
        derive = {MeanOf: moments.mean, VarianceOf: moments.variance, ProbabilityOf: moments.probability}[type(query)]
        inner = (
            derive(body, conditions, view)
            if body.args or not isinstance(body, Condition)
            else moments.mean(Indicator(body).reduced(), conditions, view)
        )
    restated = moments.asked(type(query), body, conditions, view)

    def explain(work: Working) -> None:
        show_pieces(work, pieces)
        inner.explain(work)
        if (chain := work.ends_in(restated)) is None:
            work.say("Hence")
            chain = work.chain(restated, inline=True).equals(inner.value)
        _start_from(chain, query)

    return Answer(inner.value, explain)


def _start_from(chain: Chain, start: Expr) -> None:
    chain.steps.insert(0, Step(start, "=", chain.start))
    chain.start = start


def _iterated(query: Expr, given: list[Symbol], conditions: Conditions, context: Context) -> Answer:
    """The laws of total expectation and total variance."""
    more, unknown = conditions.also(*given), context.with_(data=context.data.without(given))
    if isinstance(query, VarianceOf | CovarianceOf):
        sides = list(query.body) if isinstance(query, CovarianceOf) else [query.body]
        derive: Any = moments.covariance if len(sides) == 2 else moments.variance
        means = [moments.mean(side, more, unknown) for side in sides]
        within = derive(*sides, more, unknown)
        outer = [
            moments.mean(within.value, conditions, context),
            derive(*(m.value for m in means), conditions, context),
        ]
        inner, law = [*means, within], "variance"
        nodes_of_means = [moments.asked(MeanOf, side, more, context) for side in sides]
        between = type(query)(Tuple(*nodes_of_means) if len(sides) == 2 else nodes_of_means[0], conditions, *given)
        formula = Terms(MeanOf(moments.asked(type(query), query.body, more, context), conditions, *given), between)
    else:
        g = Indicator(query.body) if isinstance(query, ProbabilityOf) else query.body
        inner = [moments.mean(g, more, unknown)]
        outer, law = (
            [moments.mean(inner[0].value, conditions, context)],
            "probability" if isinstance(g, Indicator) else "expectation",
        )
        formula = MeanOf(moments.asked(MeanOf, g, more, context), conditions, *given)
    if doubts := [need for need in context.provided if symbols_of(need).intersection(given)]:
        raise CannotDerive("{} needs {}, which is not known to hold", query, doubts[0])
    value = tidied(added(*(part.value for part in outer)), context.facts(conditions))

    def explain(work: Working) -> None:
        in_turn(*(part.explain for part in (*inner, *outer)))(work)
        work.say(f"By the law of total {law},")
        work.chain(query, inline=True).equals(formula).equals(value)

    return Answer(value, explain)
