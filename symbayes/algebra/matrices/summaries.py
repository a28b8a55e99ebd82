"""Statistics of a sample of vectors that is known only by summaries."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from sympy import Expr

from symbayes.algebra.matrices.arithmetic import added, scaled_chain, terms_of, times
from symbayes.algebra.matrices.nodes import ArrayTotal, Zero, shape_of
from symbayes.algebra.matrices.words import normal_number, normal_words
from symbayes.algebra.nodes import Element, symbols_of
from symbayes.algebra.samples import Aggregate
from symbayes.algebra.written import substitute


def from_summaries(node: Aggregate, summaries: Mapping[Expr, Expr], put_in: Callable[[Expr], Expr]) -> Expr:
    """The statistic through the totals that the summaries settle; itself if they do not."""

    def in_totals(expr: Expr) -> Expr:
        if not expr.is_Matrix:
            return normal_number(expr)
        return added(Zero(*shape_of(expr)), *(times(c, *word) for word, c in normal_words(expr).items()))

    solved: dict[Expr, Expr] = {}
    for summary, value in sorted(summaries.items(), key=lambda pair: pair[0].is_Matrix and pair[0].shape[1] != 1):
        if summary.is_Matrix:
            equation = substitute(in_totals(summary), solved)
            unknown = [t for t in terms_of(equation) if isinstance(scaled_chain(t)[1][0], ArrayTotal)]
            if len(unknown) == 1 and len((parts := scaled_chain(unknown[0]))[1]) == 1:
                solved[parts[1][0]] = times(1 / parts[0], added(value, -equation, unknown[0]))
    found = substitute(in_totals(node), solved)
    left = {name for summary in summaries for name in symbols_of(summary) if isinstance(name, Element)}
    return node if symbols_of(found) & left else put_in(found)
