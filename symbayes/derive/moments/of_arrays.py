"""Means, variances, covariances and probabilities that involve arrays."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import product

from sympy import Expr, Symbol, Tuple, sqrt

from symbayes.algebra.conditions import AllOf, Condition, Indicator
from symbayes.algebra.matrices import concrete
from symbayes.algebra.matrices.arithmetic import added, is_listable, times, transposed
from symbayes.algebra.matrices.entries import cells_of, finished, stacked
from symbayes.algebra.matrices.nodes import ArraySymbol, Entry
from symbayes.algebra.matrices.polynomials import NotPolynomial
from symbayes.algebra.nodes import At, Element, contains, subexpressions, symbols_of
from symbayes.algebra.queries import (
    NO_CONDITIONS,
    Conditions,
    CovarianceOf,
    DeviationOf,
    MeanOf,
    Observed,
    ProbabilityOf,
    VarianceOf,
    has_parts,
    parts_in,
)
from symbayes.algebra.tidy import size
from symbayes.algebra.written import Dotted, Fraction, Named, Terms, plain, substitute
from symbayes.derive.context import Answer, Context, Found, in_turn, nothing_to_show
from symbayes.derive.laws.independent_parts import with_pieces
from symbayes.derive.laws.joint import Joint, informs
from symbayes.derive.laws.linear_images import array_law_of, known_entries, still_unknown
from symbayes.derive.laws.of_arrays import (
    are_unlinked,
    components_of,
    fixed,
    of_members,
    pieces_of,
    refuse_other_entries,
    show_pieces,
)
from symbayes.derive.laws.posterior import continuous_equations
from symbayes.derive.moments.expectation import asked
from symbayes.derive.moments.in_moments import is_number
from symbayes.derive.moments.quadratics import by_moments, partial_covariance
from symbayes.derive.moments.radial import mean_with_reciprocal
from symbayes.derive.moments.tower import iterated
from symbayes.derive.working.conclusion import conclude
from symbayes.derive.working.shorthand import LONG_TO_REUSE
from symbayes.errors import CannotDerive, DoesNotExist, InputError
from symbayes.kernels.any_space import depth
from symbayes.kernels.integrated import is_closed
from symbayes.kernels.spaces.collect import tidied
from symbayes.model.working import Step, Working

MAX_LISTED_ENTRIES = 36


Average = Callable[[type, Expr, Conditions, Context], Answer]
"""Finds any kind of average. The body of a covariance is a pair."""


class ArrayAverage:
    """Breaks a question down into ones about a family's moments, or about numbers."""

    def __init__(self, query: Expr, conditions: Conditions, context: Context, average: Average) -> None:
        self.query, self.conditions, self.context, self.average = query, conditions, context, average
        self.g = fixed(query.body, conditions)
        self.sides = list(self.g) if isinstance(query, CovarianceOf) else [self.g]

    def answer(self) -> Answer | None:
        """None where the rules for numbers can go on."""
        query, g, sides, conditions, context = self.query, self.g, self.sides, self.conditions, self.context
        if any(part.is_Matrix for node in subexpressions(g) if isinstance(node, Condition) for part in node.args):
            raise InputError("an event compares numbers, not vectors: name an entry, such as theta[1]")
        unknowns, is_array = still_unknown(g, conditions, context), any(map(has_parts, sides))
        if not is_array and not any(name.is_Matrix for name in context.unknown_in(g, conditions)):
            return None
        if (view := of_members(g, conditions, context)) is not None:
            return ArrayAverage(query, *view, self.average).answer()
        if any(isinstance(side, Tuple) or concrete.is_concrete(side) for side in sides):
            return self._entry_by_entry()
        if not unknowns:
            g = substitute(g, conditions.fixed)
            return Answer(
                g if isinstance(query, MeanOf) else times(sides[0] * 0, transposed(sides[-1])), nothing_to_show
            )
        cells = {name for name in conditions.observed if isinstance(name, Entry)}
        wholes, have_values = list({cell.whole for cell in cells}), cells <= conditions.fixed.keys()
        if len(wholes) == 1 and have_values and unknowns != wholes and not isinstance(wholes[0], At | Element):
            return self._given_events() if conditions.events else self._iterated(wholes)
        refuse_other_entries(unknowns, conditions)
        if any(isinstance(name, Element) for name in unknowns):
            advice = "declare one more member, and ask about that"
            raise CannotDerive(f"{{}} is about a sample that is not observed; {advice}", query)
        if conditions.events and any(name.is_Matrix for name in unknowns):
            return self._given_events()
        x = max(reversed(unknowns), key=depth)
        others, known = [name for name in unknowns if name != x], known_entries(x, conditions)
        if not others and isinstance(x, ArraySymbol) and not known:
            if mixture := components_of(unknowns, conditions, context):
                return self._by_components(*mixture)
            if over := _mixed_over(x, conditions, context):
                return self._iterated(over)
            with suppress(NotPolynomial):
                return by_moments(query, sides, x, conditions, context)
            if answer := mean_with_reciprocal(query, g, x, conditions, context):
                return answer
        if isinstance(query, CovarianceOf) and not others and known and not is_array:
            with suppress(NotPolynomial):
                return partial_covariance(query, sides, x, conditions, context)
        if is_array:
            if all(is_listable(side) for side in sides if side.is_Matrix) and not (
                others and isinstance(query, MeanOf)
            ):
                return self._entry_by_entry()
            if not others:
                advice = "give its length, or name an entry"
                raise CannotDerive(f"no formula is found for {{}} at every length of the vector; {advice}", query)
        elif isinstance(query, CovarianceOf) or isinstance(query, VarianceOf) and not known:
            return None
        elif are_unlinked(unknowns, conditions, context) and (not others or contains(g, Condition)):
            return self._through_pieces(unknowns)
        return self._iterated(others)

    def _given_events(self) -> Answer | None:
        """The mean over the event, divided by its probability. A variance is left to follow from means."""
        query, g, context = self.query, self.g, self.context
        if g.is_Matrix and is_listable(g) and isinstance(query, MeanOf | VarianceOf):
            return self._entry_by_entry()
        if g.is_Matrix:
            raise CannotDerive("given an event, {} needs a vector whose length is a number", query)
        if not isinstance(query, MeanOf | ProbabilityOf):
            return None
        event = AllOf(*self.conditions.events).reduced()
        others = Conditions(*(part for part in self.conditions.args if isinstance(part, Observed)))
        inside = Indicator(AllOf(g, event).reduced()) if isinstance(query, ProbabilityOf) else g * Indicator(event)
        bodies, facts = (inside, Indicator(event)), context.facts(others)
        top, bottom = (self.average(MeanOf, body, others, context.averaging(others)) for body in bodies)
        if facts.sign(bottom.value) == 0:
            if (equation := next(continuous_equations(event, context), None)) is not None:
                raise CannotDerive("{} has probability zero; as a condition, give one entry a value", equation)
            raise DoesNotExist("{} does not exist: the condition has probability zero", query)
        nodes = [asked(MeanOf, body, others, context) for body in bodies]

        def explain(work: Working) -> None:
            for node, part in ((nodes[1], bottom), (nodes[0], top)):
                part.explain(work)
                conclude(work, node, part.value, facts, final=False)
            work.say("Conditioning on the event divides by its probability:")

        return Answer(facts.tidy(top.value / bottom.value), explain, via=Fraction(*nodes))

    def _by_components(self, whole: Found, views: list[tuple[Expr, Context]]) -> Answer:
        query, facts = self.query, self.context.facts(self.conditions)
        is_spread = isinstance(query, VarianceOf | CovarianceOf)
        sides = [Indicator(self.g)] if isinstance(query, ProbabilityOf) else self.sides
        weights = [plain(weight) for weight, _ in views]
        means = [[self.average(MeanOf, side, NO_CONDITIONS, view).value for _, view in views] for side in sides]
        parts = means[0]
        if is_spread:
            if sides[0].is_Matrix and sides[0].shape[1] != 1:
                raise CannotDerive("under a mixture, ask for {} one entry at a time", query)
            gaps = [[added(mean, -added(*map(times, weights, row))) for mean in row] for row in means]
            spreads = (self.average(type(query), self.g, NO_CONDITIONS, view).value for _, view in views)
            parts = [added(own, times(a, transposed(b))) for own, a, b in zip(spreads, gaps[0], gaps[-1], strict=True)]
        value = added(*map(times, weights, parts))

        def explain(work: Working) -> None:
            whole.explain(work)
            what = "spread, plus that of its mean about the overall mean" if is_spread else "mean"
            what = "probability" if isinstance(query, ProbabilityOf) else what
            work.say(f"Each component contributes its own {what}, in proportion to its weight:")
            shares = [facts.data.put_in(weight) for weight in weights]
            shares = [w if size(w) <= LONG_TO_REUSE else Named(w, f"w{k}") for k, w in enumerate(shares, start=1)]
            work.chain(query).equals(Terms(*map(Dotted, shares, (finished(facts.data.put_in(p)) for p in parts))))

        return Answer(value, explain)

    def _entry_by_entry(self) -> Answer:
        query, sides, conditions, context = self.query, self.sides, self.conditions, self.context
        first, last = (cells_of(side) if side.is_Matrix else parts_in(side) for side in (sides[0], sides[-1]))
        is_matrix = sides[0].is_Matrix and sides[0].shape[1] != 1
        if isinstance(query, MeanOf) or is_matrix and isinstance(query, VarianceOf):
            wanted = [(type(query), cell) for cell in first]
            shape = sides[0].shape if sides[0].is_Matrix else (len(first), 1)
        elif (
            is_matrix or any(cell.is_Matrix for cell in (*first, *last)) or len(first) * len(last) > MAX_LISTED_ENTRIES
        ):
            raise CannotDerive("{} is too much for one matrix: ask for its parts one at a time", query)
        else:
            shape = len(first), len(last)
            places = (sorted(place) if first == last else place for place in product(*map(range, shape)))
            pairs = ((first[i], last[j]) for i, j in places)
            wanted = [(VarianceOf, a) if a == b else (CovarianceOf, Tuple(a, b)) for a, b in pairs]
        parts = {entry: self.average(*entry, conditions, context) for entry in dict.fromkeys(wanted)}
        values = [parts[entry].value for entry in wanted]
        value = Tuple(*values) if any(part.is_Matrix for part in values) else concrete.shaped(shape, values)

        def explain(work: Working) -> None:
            for (kind, body), part in parts.items():
                if context.unknown_in(body, conditions):
                    part.explain(work)
                    conclude(work, asked(kind, body, conditions, context), part, context.all_facts(), final=False)
            work.say("Putting these together,")
            work.chain(query, inline=True).equals(value)

        return Answer(value, explain)

    def _through_pieces(self, unknowns: list[Symbol]) -> Answer:
        query, conditions, kind = self.query, self.conditions, type(self.query)
        body, pieces = pieces_of(query.body, self.g, unknowns, conditions, self.context)
        view = with_pieces(pieces, self.context)
        if isinstance(body, Condition) and not body.args:
            inner = self.average(MeanOf, Indicator(body).reduced(), conditions, view)
        else:
            inner = self.average(kind, body, conditions, view)
        restated = asked(kind, body, conditions, view)

        def explain(work: Working) -> None:
            show_pieces(work, pieces)
            is_searched = not is_closed(inner.value) and is_number(inner.value, view.facts(conditions))
            if is_searched and pieces[1:]:
                are_counts = all(piece.found.law.is_discrete for piece in pieces)
                kind, way = ("mass function", "Summing") if are_counts else ("density", "Integrating")
                work.say(f"Their joint {kind} is the product of these. {way} against it numerically,")
                work.chain(query, inline=True).equals(restated)
                return
            inner.explain(work)
            if (chain := work.ends_in(restated)) is None:
                work.say("Hence")
                chain = work.chain(restated, inline=True).equals(inner.value)
            chain.steps.insert(0, Step(query, "=", restated))
            chain.start = query

        return Answer(inner.value, explain)

    def _iterated(self, given: list[Symbol]) -> Answer:
        query, conditions, context, kind = self.query, self.conditions, self.context, type(self.query)
        if isinstance(query, MeanOf | ProbabilityOf):
            g = Indicator(query.body) if isinstance(query, ProbabilityOf) else query.body
            return iterated(query, g, conditions, given, context, partial(self.average, MeanOf))
        more, unknown = conditions.also(*given), context.without_values(given)
        sides, joined = (query.body.args, Tuple) if kind is CovarianceOf else ([query.body], lambda side: side)
        means = [self.average(MeanOf, side, more, unknown) for side in sides]
        within = self.average(kind, query.body, more, unknown)
        outer = [
            self.average(MeanOf, within.value, conditions, context),
            self.average(kind, joined(*(mean.value for mean in means)), conditions, context),
        ]
        if doubts := [need for need in context.provided if symbols_of(need).intersection(given)]:
            raise CannotDerive("{} needs {}, which is not known to hold", query, doubts[0])
        between = kind(joined(*(asked(MeanOf, side, more, context) for side in sides)), conditions, *given)
        formula = Terms(MeanOf(asked(kind, query.body, more, context), conditions, *given), between)
        value = tidied(added(*(part.value for part in outer)), context.facts(conditions))

        def explain(work: Working) -> None:
            in_turn(*(part.explain for part in (*means, within, *outer)))(work)
            work.say("By the law of total variance,")
            work.chain(query, inline=True).equals(formula).equals(value)

        return Answer(value, explain)


def deviations(g: Expr, spread: Answer, conditions: Conditions, context: Context) -> Answer:
    """The standard deviation of each entry."""
    query, value = asked(DeviationOf, g, conditions, context), plain(g)
    if not isinstance(value, Tuple) and not is_listable(value):
        raise CannotDerive("{} needs a vector whose length is a number; else name an entry", query)
    cells = cells_of(spread.value)
    is_vector = isinstance(value, Tuple) or value.shape[1] == 1
    cells = cells[:: int(spread.value.shape[0]) + 1] if is_vector else cells
    roots = [context.facts(conditions).tidy(sqrt(cell)) for cell in cells]

    def explain(work: Working) -> None:
        spread.explain(work)
        conclude(work, asked(VarianceOf, g, conditions, context), spread.value, context.all_facts(), final=False)
        work.say(f"The standard deviations are the square roots of its {'diagonal ' if is_vector else ''}entries:")

    return Answer(stacked(roots) if is_vector else concrete.shaped(value.shape, roots), explain)


def _mixed_over(x: Symbol, conditions: Conditions, context: Context) -> list[Symbol]:
    """The unknowns to condition on first, if the array's own law has no name."""
    try:
        array_law_of(x, conditions, context)
    except CannotDerive:
        if not informs(x, conditions, context):
            return context.unknown_in(Tuple(*context.model.variables[x].parents), conditions)
        if (others := Joint([x], conditions, context).latent) and not any(name.is_Matrix for name in others):
            return others
        raise
    return []
