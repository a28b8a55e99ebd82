"""Averages of what is linear or quadratic in a vector, from the mean and the covariance that its family declares."""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations_with_replacement, product

from sympy import Add, Dummy, Expr, ImmutableMatrix, Integer, S, Symbol, Tuple

from symbayes.algebra.matrices import concrete, nodes
from symbayes.algebra.matrices.arithmetic import added, times, trace, transposed
from symbayes.algebra.matrices.entries import entry, stacked
from symbayes.algebra.matrices.nodes import ArraySymbol, shape_of
from symbayes.algebra.matrices.polynomials import NotPolynomial, affine_in, bilinear, quadratic_in
from symbayes.algebra.matrices.words import expanded, tidy_with_totals
from symbayes.algebra.nodes import contains, symbol, symbols_of
from symbayes.algebra.queries import Conditions, CovarianceOf, MeanOf, ProbabilityOf, VarianceOf
from symbayes.algebra.written import filled, plain, substitute
from symbayes.derive.context import Answer, Context
from symbayes.derive.laws.linear_images import array_law_of, spread_between
from symbayes.derive.moments.expectation import existing
from symbayes.derive.moments.of_matrices import matrix_average
from symbayes.derive.working.wording import article, lead_in
from symbayes.kernels.spaces.collect import tidied
from symbayes.model.array_laws import ArrayMember, member_of
from symbayes.model.facts import Facts
from symbayes.model.working import Working

MOST_WEIGHTS = 12


def by_moments(query: Expr, sides: list[Expr], x: ArraySymbol, conditions: Conditions, context: Context) -> Answer:
    """Whatever is linear or quadratic in the array needs only its mean and its covariance."""
    if isinstance(query, ProbabilityOf):
        raise NotPolynomial
    found, facts = array_law_of(x, conditions, context), context.facts(conditions)
    member = member_of(found.law)
    used: dict[Expr, Expr] = {}

    def moment(kind: type) -> Expr:
        node = kind(x, conditions, x)
        used[node] = existing(member, "mean" if kind is MeanOf else "variance", query, facts, context)
        return _tidied(plain(used[node]), facts)

    if x.space == nodes.DEFINITE:
        return matrix_average(query, sides, x, found, conditions, context)
    if isinstance(query, MeanOf):
        value, why = mean_of_quadratic(sides[0], x, moment)
    elif found.law.traits.is_gaussian and not any(side.is_Matrix for side in sides) and _is_curved(sides, x):
        left, right = (quadratic_in(side, x) for side in (sides[0], sides[-1]))
        mean, spread = moment(MeanOf), moment(VarianceOf)
        slopes = [added(times(S(2), part.second, mean), part.first) for part in (left, right)]
        value = times(transposed(slopes[0]), spread, slopes[1]) + 2 * trace(
            times(left.second, spread, right.second, spread)
        )
        why = "Expand about the mean of {}. The odd moments vanish, and the fourth follow from the second:"
    else:
        left, right = (affine_in(side, x)[0] for side in (sides[0], sides[-1]))
        value = bilinear(left, moment(VarianceOf), right)
        why = "The covariance of linear functions follows from that of {}:"
    value = _tidied(value, facts)

    def explain(work: Working) -> None:
        found.explain(work)
        if cells := _few_cells(query, sides, x, used, facts):
            lead_in(work, f"For {article(member.family.title)} distribution,")
            for node, cell in cells.items():
                chain = work.chain(node, inline=True)
                for line in _from_the_weights(node, member, facts) or [cell]:
                    chain.equals(line)
            if query not in cells:
                work.say(*((why, x) if isinstance(query, MeanOf) else ("so",)))
                work.chain(query, inline=True).equals(value)
            return
        new = {node: formula for node, formula in used.items() if work.is_new((node, formula)) or node == query}
        names = " and the ".join("mean" if isinstance(node, MeanOf) else "covariance matrix" for node in new)
        if new:
            title = article(member.family.title)
            work.say(f"By the formula{'s' if len(new) > 1 else ''} for the {names} of {title} distribution,")
        for node, formula in new.items():
            chain = work.chain(node, inline=True)
            if formula.is_Matrix or not contains(formula, ImmutableMatrix):
                chain.equals(formula)
            chain.equals(_tidied(plain(formula), facts))
        if query not in used:
            work.say(why, x)
            work.chain(query, inline=True).equals(value)

    return Answer(value, explain)


def _is_curved(sides: list[Expr], x: Symbol) -> bool:
    """Whether a quadratic form in the whole vector stands in them."""
    return any(contains(side, (nodes.Inner, nodes.EntrySum)) and quadratic_in(side, x).degree == 2 for side in sides)


def partial_covariance(query: Expr, sides: list[Expr], x: Symbol, conditions: Conditions, context: Context) -> Answer:
    found = array_law_of(x, conditions, context)
    if not found.law.traits.is_gaussian:
        raise NotPolynomial
    left, right = (affine_in(side, x)[0] for side in sides)
    value = context.facts(conditions).tidy(spread_between(left, right, x, found.law.member, conditions))  # type: ignore[arg-type]

    def explain(work: Working) -> None:
        found.explain(work)
        work.say("Given some entries of a normal vector, the part of a covariance that they explain is taken off:")
        work.chain(query, inline=True).equals(value)

    return Answer(value, explain)


def _tidied(value: Expr, facts: Facts) -> Expr:
    return tidied(value, facts) if value.is_Matrix else tidy_with_totals(value, facts.tidy)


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


def _from_the_weights(node: Expr, member: ArrayMember, facts: Facts) -> list[Expr]:
    """A moment of a few shares, as the family's formula with the numbers put in, and then its value."""
    weights = facts.data.put_in(plain(member.arguments[0])) if member.family.space == "simplex" else S.One
    cells = concrete.entries_of(weights) if concrete.is_concrete(weights) else []
    if not 0 < len(cells) <= MOST_WEIGHTS or not all(cell.is_Rational for cell in cells):
        return []
    letters = [symbol(f"weight {k}") for k in range(len(cells))]
    general, whole = ArrayMember(member.family, [stacked(letters)]), symbol("their sum")
    places = [it.args[1] for it in (node.body if isinstance(node, CovarianceOf) else [node.body] * 2)]
    moment = plain(general.moment("mean" if isinstance(node, MeanOf) else "variance")[0])
    cell = entry(moment, *places[: 1 if isinstance(node, MeanOf) else 2])
    formula = facts.tidy(cell.subs(Add(*letters), whole))
    values = dict(zip([whole, *letters], [Add(*cells), *cells], strict=True))
    return [filled(formula, {name: values[name] for name in symbols_of(formula)}), substitute(formula, values)]


def _few_cells(
    query: Expr, sides: list[Expr], x: ArraySymbol, used: dict[Expr, Expr], facts: Facts
) -> dict[Expr, Expr]:
    """The moments of the one or two entries that are named; the whole matrix would hide them."""
    if any(side.is_Matrix for side in sides) or VarianceOf not in map(type, used):
        return {}
    own = [sorted((it for it in side.atoms(nodes.Entry) if it.args[:-1] == (x,)), key=str) for side in sides]
    if any(x in symbols_of(substitute(side, dict.fromkeys(its, S.One))) for its, side in zip(own, sides, strict=True)):
        return {}
    if isinstance(query, MeanOf):
        marks = {cell: Dummy() for cell in own[0]}
        g = substitute(sides[0], marks)
        pairs = [(a, b) for a, b in combinations_with_replacement(marks, 2) if g.diff(marks[a], marks[b]) != 0]
    else:
        pairs = list(product(own[0], own[-1])) if len(used) == 1 else []
    if len(pairs) != 1:
        return {}
    (first, last), cells = pairs[0], dict[Expr, Expr]()
    for node, whole in used.items():
        if isinstance(node, MeanOf):
            cells |= {MeanOf(it, *node.args[1:]): entry(plain(whole), it.args[1]) for it in own[0]}
        else:
            kind, body = (VarianceOf, first) if first == last else (CovarianceOf, Tuple(first, last))
            cells[kind(body, *node.args[1:])] = entry(plain(whole), first.args[1], last.args[1])
    return {node: _tidied(cell, facts) for node, cell in cells.items()}
