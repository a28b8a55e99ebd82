"""Means, variances, covariances and probabilities that involve arrays."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sympy import Add, Expr, ImmutableMatrix, Integer, S, Symbol, Tuple, sqrt

from symbayes.algebra.conditions import AllOf, Condition, Indicator
from symbayes.algebra.matrices import concrete, nodes
from symbayes.algebra.matrices.arithmetic import added, inverse, scaled_chain, times, trace, transposed
from symbayes.algebra.matrices.entries import cells_of, entry, in_entries, is_listable, stacked
from symbayes.algebra.matrices.nodes import ArraySymbol, Entry, shape_of
from symbayes.algebra.matrices.polynomials import NotPolynomial, affine_in, bilinear, quadratic_in
from symbayes.algebra.matrices.words import expanded, tidy_with_totals
from symbayes.algebra.nodes import Element, contains, subexpressions, symbols_of
from symbayes.algebra.queries import Conditions, CovarianceOf, DeviationOf, MeanOf, Observed, ProbabilityOf, VarianceOf
from symbayes.algebra.rational import linear_in
from symbayes.algebra.written import Fraction, Terms, plain, substitute
from symbayes.derive import moments
from symbayes.derive.conclusion import conclude
from symbayes.derive.context import Answer, Context, Found, in_turn, nothing_to_show
from symbayes.derive.distribution import informs, law_of
from symbayes.derive.joint import Joint
from symbayes.derive.multivariate.distribution import (
    are_independent,
    fixed,
    pieces_of,
    refuse_other_entries,
    show_pieces,
)
from symbayes.derive.multivariate.kernels import tidied
from symbayes.derive.multivariate.linear import array_law_of, known_entries, spread_between, still_unknown
from symbayes.derive.multivariate.pieces import with_pieces
from symbayes.derive.multivariate.variables import outermost_first
from symbayes.derive.wording import article
from symbayes.errors import CannotDerive, DoesNotExist, InputError
from symbayes.kernels.tails import positive
from symbayes.model.array_laws import ArrayMember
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
    x = max(reversed(unknowns), key=outermost_first)
    if len(unknowns) == 1 and isinstance(x, ArraySymbol) and not known_entries(x, conditions):
        if over := _mixed_over(x, conditions, context):
            return _iterated(query, over, conditions, context)
        try:
            return _by_moments(query, sides, x, conditions, context)
        except NotPolynomial:
            pass
    if isinstance(query, CovarianceOf) and unknowns == [x] and known_entries(x, conditions) and not is_array:
        with suppress(NotPolynomial):
            return _partial_covariance(query, sides, x, conditions, context)
    if is_array:
        if len(unknowns) > 1 and isinstance(query, MeanOf):
            return _iterated(query, [name for name in unknowns if name != x], conditions, context)
        if all(map(is_listable, filter(lambda side: side.is_Matrix, sides))):
            return _entry_by_entry(query, sides, conditions, context)
        if len(unknowns) > 1:
            return _iterated(query, [name for name in unknowns if name != x], conditions, context)
        raise CannotDerive("{} has no closed form for a vector of any length; give its length, or name an entry", query)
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


def declared_moment(
    x: Symbol, member: ArrayMember, moment: str, query: Expr, conditions: Conditions, context: Context, **places: Expr
) -> Expr:
    """In written form. `query` needs it."""
    formula, *needs = member.written(getattr(member.family, moment), **places)
    facts = context.facts(conditions)
    for need in needs:
        context.require(positive(facts.tidy(plain(need.left) - plain(need.right))), facts, query)
    return formula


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


def _by_moments(query: Expr, sides: list[Expr], x: ArraySymbol, conditions: Conditions, context: Context) -> Answer:
    """Whatever is linear or quadratic in the array needs only its mean and its covariance."""
    if isinstance(query, ProbabilityOf):
        raise NotPolynomial
    found, facts = array_law_of(x, conditions, context), context.facts(conditions)
    member: ArrayMember = found.law.member  # type: ignore[assignment]
    used: dict[Expr, Expr] = {}

    def moment(kind: type) -> Expr:
        node = kind(x, conditions, x)
        used[node] = declared_moment(x, member, "mean" if kind is MeanOf else "variance", query, conditions, context)
        return _tidied(plain(used[node]), facts.tidy)

    if x.space == nodes.DEFINITE:
        if isinstance(query, MeanOf) and contains(sides[0], nodes.Det):
            from symbayes.derive.multivariate.information import mean_with_determinant

            return mean_with_determinant(query, sides[0], found, conditions, context)
        return _of_matrix(query, sides, x, found, conditions, context)
    if isinstance(query, MeanOf):
        value, why = mean_of_quadratic(sides[0], x, moment)
    elif found.law.family == "MVNormal" and not any(side.is_Matrix for side in sides) and _is_curved(sides, x):
        left, right = (quadratic_in(side, x) for side in (sides[0], sides[-1]))
        mean, spread = moment(MeanOf), moment(VarianceOf)
        slopes = [added(times(S(2), part.second, mean), part.first) for part in (left, right)]
        value = times(transposed(slopes[0]), spread, slopes[1]) + 2 * trace(
            times(left.second, spread, right.second, spread)
        )
        why = "Expand about the mean of {}. Odd moments of a normal vector vanish, and fourth ones follow from second ones:"
    else:
        left, right = (affine_in(side, x)[0] for side in (sides[0], sides[-1]))
        value = bilinear(left, moment(VarianceOf), right)
        why = "The covariance of linear functions follows from that of {}:"
    value = _tidied(value, facts.tidy)

    def explain(work: Working) -> None:
        found.explain(work)
        new = {node: formula for node, formula in used.items() if work.is_new((node, formula)) or node == query}
        names = " and the ".join("mean" if isinstance(node, MeanOf) else "covariance matrix" for node in new)
        if new:
            title = article(member.family.title)
            work.say(f"By the formula{'s' * (len(new) > 1)} for the {names} of {title} distribution,")
        for node, formula in new.items():
            chain = work.chain(node, inline=True)
            if formula.is_Matrix or not contains(formula, ImmutableMatrix):
                chain.equals(formula)
            chain.equals(_tidied(plain(formula), facts.tidy))
        if query not in used:
            work.say(why, x)
            work.chain(query, inline=True).equals(value)

    return Answer(value, explain)


def _is_curved(sides: list[Expr], x: Symbol) -> bool:
    """Whether a quadratic form in the whole vector stands in them."""
    return any(contains(side, (nodes.Inner, nodes.EntrySum)) and quadratic_in(side, x).degree == 2 for side in sides)


def _partial_covariance(query: Expr, sides: list[Expr], x: Symbol, conditions: Conditions, context: Context) -> Answer:
    found = array_law_of(x, conditions, context)
    if found.law.family != "MVNormal":
        raise NotPolynomial
    left, right = (affine_in(side, x)[0] for side in sides)
    value = context.facts(conditions).tidy(spread_between(left, right, x, found.law.member, conditions))  # type: ignore[arg-type]

    def explain(work: Working) -> None:
        found.explain(work)
        work.say("Given some entries of a normal vector, the part of a covariance that they explain is taken off:")
        work.chain(query, inline=True).equals(value)

    return Answer(value, explain)


def _tidied(value: Expr, tidy: Callable[[Expr], Expr]) -> Expr:
    if not value.is_Matrix:
        return tidy_with_totals(value, tidy)
    return added(
        value * 0,
        *(
            times(tidy(c), *chain)
            for c, chain in map(scaled_chain, value.args if isinstance(value, nodes.ArraySum) else [value])
        ),
    )


def mean_of_quadratic(g: Expr, x: Symbol, moment: Callable[[type], Expr]) -> tuple[Expr, str]:
    linear = "The mean of a linear function of {} is its value at the mean:"
    quadratic = "The mean of a quadratic in {} is its value at the mean plus a term in the covariance:"
    if not g.is_Matrix:
        found = quadratic_in(g, x)
        at_mean = substitute(g, {x: moment(MeanOf)})
        if found.degree < 2:
            return at_mean, linear
        return at_mean + trace_of_product(found.second, moment(VarianceOf)), quadratic
    if g.shape[1] == 1:
        affine_in(g, x)
        return substitute(g, {x: moment(MeanOf)}), linear
    extra = []
    for coefficient, word in expanded(g, lambda part: x in symbols_of(part)):
        places = [k for k, letter in enumerate(word) if x in symbols_of(letter)]
        if x in symbols_of(coefficient) or any(word[k] not in (x, x.T) for k in places) or len(places) > 2:
            raise NotPolynomial
        if len(places) == 2:
            if word[places[0] : places[1] + 1] != (x, x.T):
                raise NotPolynomial
            extra.append(times(coefficient, *word[: places[0]], moment(VarianceOf), *word[places[1] + 1 :]))
    return added(substitute(g, {x: moment(MeanOf)}), *extra), quadratic if extra else linear


def trace_of_product(weights: Expr, spread: Expr) -> Expr:
    """Through the entries where the weights pick out a few."""
    if concrete.is_concrete(weights) and nodes.has_unknown_arrays(spread):
        cells, count = concrete.entries_of(weights), weights.shape[0]
        if sum(cell != 0 for cell in cells) <= 4:
            return Add(
                *(
                    cell * entry(spread, Integer(k // count + 1), Integer(k % count + 1))
                    for k, cell in enumerate(cells)
                    if cell != 0
                )
            )
    whole = times(weights, spread)
    return Add(
        *(
            c * trace(times(nodes.Identity(shape_of(spread)[0]), *word))
            for c, word in expanded(
                whole, lambda part: isinstance(part, nodes.ArraySum) and contains(part, nodes.Diagonal)
            )
        )
    )


def _of_matrix(
    query: Expr, sides: list[Expr], x: ArraySymbol, found: Found, conditions: Conditions, context: Context
) -> Answer:
    member: ArrayMember = found.law.member  # type: ignore[assignment]
    facts, title = context.facts(conditions), article(member.family.title)
    if isinstance(query, MeanOf):
        g, letter = sides[0], x
        if _degree(g, x, x) != 1:
            letter = inverse(x)
            if _degree(g, x, letter) != 1:
                raise NotPolynomial
            found = law_of(letter, conditions, context)
            member = found.law.member  # type: ignore[assignment]
        formula = declared_moment(x, member, "mean", query, conditions, context)
        value = tidied(substitute(g, {letter: plain(formula)}), facts)
        lead = f"By the formula for the mean of {article(member.family.title)} distribution,"
        first = formula if g == letter else value
    else:
        if any(side.is_Matrix for side in sides):
            raise NotPolynomial
        lines = [_entries_in(in_entries(side), x) for side in (sides[0], sides[-1])]
        terms = []
        for (one, a), (other, b) in ((p, q) for p in lines[0].items() for q in lines[1].items()):
            places = dict(zip("abcd", (*one.args[1:], *other.args[1:]), strict=True))
            terms.append(a * b * plain(declared_moment(x, member, "variance", query, conditions, context, **places)))
        first = value = facts.tidy(Add(*terms))
        lead = f"By the formula for the covariance of two entries of {title} matrix,"

    def explain(work: Working) -> None:
        found.explain(work)
        work.say(lead)
        work.chain(query, inline=True).equals(first).equals(value)

    return Answer(value, explain)


def _degree(g: Expr, x: Symbol, letter: Expr) -> int:
    """In the matrix or its inverse; 2 stands for anything that is not linear."""
    if g == letter or x not in symbols_of(g):
        return int(g == letter)
    degrees = [_degree(arg, x, letter) for arg in g.args]
    if g.is_Add or isinstance(g, nodes.ArraySum | nodes.Entry | nodes.Trace | nodes.Transpose):
        return max(degrees)
    return sum(degrees) if g.is_Mul or isinstance(g, nodes.ArrayProduct | nodes.Inner) else 2


def _entries_in(g: Expr, x: Symbol) -> dict[Expr, Expr]:
    cells = {node for node in subexpressions(g) if isinstance(node, Entry) and node.whole == x}
    lines = {cell: linear_in(g, cell) for cell in sorted(cells, key=str)}
    if _degree(g, x, x) != 1 or x in symbols_of(substitute(g, dict.fromkeys(cells, S.Zero))):
        raise NotPolynomial
    return {cell: line[0] for cell, line in lines.items() if line}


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
            node = moments.asked(*((VarianceOf, a) if a == b else (CovarianceOf, Tuple(a, b))), conditions, context)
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
