"""The summaries that stand in for a sample: which of them a new one replaces, and whether any sample has them."""

from __future__ import annotations

from sympy import Expr

from symbayes.algebra.conditions import Equal
from symbayes.algebra.nodes import subexpressions, symbols_of
from symbayes.algebra.samples import Aggregate, in_totals
from symbayes.algebra.tidy import size
from symbayes.errors import InputError, Undefined
from symbayes.model.facts import Facts
from symbayes.model.model import Variable
from symbayes.model.summaries import summary_conditions
from symbayes.problem.reading.conditions_in_words import needed


def replaced_by(new: Expr, earlier: list[Expr]) -> list[Expr]:
    """`sum(x)` replaces `mean(x)`; `sum(x^2)` replaces `var(x)` where the mean is given too."""
    if same := [old for old in earlier if _totals_in(old) == _totals_in(new)]:
        return same
    if len(earlier) < len(_totals_in(new).union(*map(_totals_in, earlier))):
        return []
    return [old for old in earlier if max(_totals_in(old), key=size) == max(_totals_in(new), key=size)][:1]


def impossible_summaries(variable: Variable, facts: Facts) -> InputError | None:
    x, data = variable.symbol, facts.data
    given = [Equal(summary, value) for summary, value in data.summaries.items() if x in symbols_of(summary)]
    for statistic, condition in summary_conditions(variable, data.summaries):
        try:
            fails = data.put_in(statistic).is_Number and facts.holds(condition) is False
        except Undefined:  # the variance of one value
            continue
        if fails:
            words, formulas = needed(condition)
            listed = " and ".join(["{}"] * len(given))
            cause = f"the model rules out {listed}, which is impossible for any sample: {words}"
            return InputError(cause, *given, *formulas)
    return None


def _totals_in(summary: Expr) -> set[Expr]:
    return {node for node in subexpressions(in_totals(summary)) if isinstance(node, Aggregate)} or {summary}
