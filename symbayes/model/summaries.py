"""What holds between the summaries of every sample that a law allows."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress

from sympy import Expr, S

from symbayes.algebra.conditions import AtLeast, AtMost, InRange, conjuncts
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.samples import Mean, SampleMax, SampleMin, SampleVariance, Total
from symbayes.algebra.written import plain, substitute
from symbayes.errors import Undefined
from symbayes.model.data import Data
from symbayes.model.model import Model, Variable


def summary_conditions(variable: Variable, given: Collection[Expr]) -> Iterator[tuple[Expr, Expr]]:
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


def needs_of_summaries(model: Model, data: Data) -> list[Expr]:
    """What the symbols that have no value must meet, if some sample is to have the given summaries."""
    needs = []
    for variable in (v for name, v in model.variables.items() if name in data.summarised and not v.law.shape):
        for _, test in summary_conditions(variable, data.summaries):
            with suppress(Undefined):  # the variance of one value
                needs += conjuncts(data.put_in(test))
    return [need for need in needs if symbols_of(need) and symbols_of(need).isdisjoint(data.symbols)]
