"""The summaries that stand in for a sample: which of them a new one replaces, and whether any sample has them."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from sympy import Expr, S

from symbayes.algebra.conditions import AtLeast, AtMost, Equal, InRange
from symbayes.algebra.nodes import subexpressions, symbols_of
from symbayes.algebra.samples import Aggregate, Mean, SampleMax, SampleMin, SampleVariance, Total, in_totals
from symbayes.algebra.tidy import size
from symbayes.algebra.written import plain, substitute
from symbayes.errors import InputError, Undefined
from symbayes.model.facts import Facts
from symbayes.model.model import Variable
from symbayes.problem.complaints import needed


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
    for statistic, condition in _conditions(variable, data.summaries):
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


def _conditions(variable: Variable, given: Collection[Expr]) -> Iterator[tuple[Expr, Expr]]:
    """Statistics, each with what holds of it in every sample."""
    x, count = variable.symbol, variable.size
    least, mean, largest, spread = (kind(x, count) for kind in (SampleMin, Mean, SampleMax, SampleVariance))
    lower, upper = map(plain, variable.law.support[:2])
    yield from ((end, substitute(plain(variable.law.possible()), {x: end})) for end in (least, largest))
    yield from ((mean, AtLeast(mean, bound)) for bound in (lower, least))
    yield from ((mean, AtMost(mean, bound)) for bound in (upper, largest))
    yield spread, AtLeast(spread, S.Zero)
    if variable.law.support.discrete and (total := Total(x, count)) in given:  # a mean may have been rounded
        yield total, InRange(total, S.NegativeInfinity, S.Infinity)


def _totals_in(summary: Expr) -> set[Expr]:
    return {node for node in subexpressions(in_totals(summary)) if isinstance(node, Aggregate)} or {summary}
