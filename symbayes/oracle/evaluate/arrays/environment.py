"""The exact values of a point, as Arb's numbers, matrices and samples."""

from __future__ import annotations

from typing import Any

from flint import arb, arb_mat
from sympy import Expr, S, Symbol, Tuple

from symbayes.algebra.calculus import Values
from symbayes.algebra.nodes import Element, by_name, symbols_of
from symbayes.algebra.samples import Mean, Total
from symbayes.errors import CannotDerive
from symbayes.model.data import exactly
from symbayes.oracle.evaluate.arrays import numbers
from symbayes.oracle.evaluate.arrays.formulas import Env, Sample, compiled, with_moments
from symbayes.oracle.evaluate.arrays.numbers import Value
from symbayes.oracle.evaluate.columns import Repeated
from symbayes.oracle.evaluate.formulas import WORLD
from symbayes.oracle.integrate.passes import World

POINT = "<point>"  # the exact values
MOST_DRAWN = 5000  # members of a sample that is not given


def environment(values: Values, world: World) -> Env:
    """The same exact value gives the same object, by which formulas and fits are remembered."""
    env: Env = {WORLD: world, POINT: values}
    summarised = world.data.summarised
    for name in (name for name in values if name.is_symbol and name not in summarised):
        env[name] = converted(name, values[name], world)
    for name in sorted(summarised, key=by_name):
        if symbols_of(Tuple(*(s for s in world.data.summaries if name in symbols_of(s)))) <= {*env, *summarised}:
            env[name] = _summarised(name, env)
    return env


def converted(name: Symbol, value: Any, world: World) -> Value:
    def convert() -> Value:
        if not isinstance(name, Element):
            return compiled(value)({})
        if isinstance(value, Repeated) and len(value) > MOST_DRAWN:
            raise CannotDerive("the checker cannot draw so large a sample")
        return Sample([compiled(exactly(member))({}) for member in value], [arb(1)] * len(value), value)

    return world.remembered((POINT, id(value)), lambda: (convert(), value))[0]


def _summarised(name: Element, env: Env) -> Sample:
    """Members that have the given mean and spread; if the spread is not given, it cannot matter."""
    summaries = {summary: value for summary, value in env[WORLD].data.summaries.items() if name in symbols_of(summary)}
    mean = next((summary for summary in summaries if _is_mean(summary, name)), None)
    if mean is None:
        raise CannotDerive("the checker needs the mean among the summaries")
    count = compiled(mean.size)(env)
    centre = compiled(summaries[mean])(env) / (count if isinstance(mean, Total) else 1)
    width = numbers.shape(centre)[0]
    scatter = arb_mat(width, width, 1)
    for summary in (summary for summary in summaries if not _is_mean(summary, name)):
        scatter = _spread_for(summary, compiled(summaries[summary])(env), name, centre, count, env)
    return _with_moments(count, centre, scatter)


def _with_moments(count: arb, centre: Value, scatter: arb_mat) -> Sample:
    points = with_moments(count, centre, scatter)
    return Sample([numbers.column(point) for _, point in points], [weight for weight, _ in points])


def _is_mean(summary: Expr, name: Symbol) -> bool:
    return isinstance(summary, Mean | Total) and summary.body == name


def _spread_for(summary: Expr, value: Any, name: Symbol, centre: Any, count: arb, env: Env) -> arb_mat:
    """A second summary, or its square, is its value for no spread plus a multiple of the covariance."""
    if summary.is_Pow and summary.exp == S.Half:
        summary, value = summary.base, value**2
    width = numbers.shape(centre)[0]

    samples = (_with_moments(count, centre, arb_mat(width, width, variance)) for variance in (0, 1))
    none, unit = (compiled(summary)({**env, name: sample}) for sample in samples)
    return arb_mat(width, width, numbers.entries(value - none)) / numbers.entries(unit - none)[0]
