"""A mean, a variance, a probability or a quantile from independent draws, with its standard error."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import permutations
from random import Random
from statistics import fmean
from typing import NamedTuple

from sympy import Basic, Expr, Symbol

from symbayes.algebra.calculus import Values
from symbayes.algebra.nodes import symbol
from symbayes.algebra.queries import DeviationOf, MeanOf, ProbabilityOf, Summary, VarianceOf, subject
from symbayes.algebra.written import plain
from symbayes.derive.approximate.in_numbers import Approximated, Exercise
from symbayes.derive.context import Found
from symbayes.derive.moments import averages as moments
from symbayes.derive.points.computed import numeric_law
from symbayes.derive.working.wording import listed
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.model.laws import Law, MemberLaw
from symbayes.model.working import Working
from symbayes.numeric.evaluate.values import evaluate
from symbayes.numeric.laws import simulation

MAX_DRAWS = 1_000_000
MAX_JOINT_DRAWS = 200_000  # of several variables
QUANTILES: dict[str, Callable[[float], list[float]]] = {
    "median": lambda _: [0.5],
    "quantile": lambda p: [p],
    "lower_bound": lambda level: [1 - level],
    "upper_bound": lambda level: [level],
    "equal_tail": lambda level: [(1 - level) / 2, (1 + level) / 2],
}
_MOST_VARIABLES = 4
_MOST_GROUPS = 300
_NOT_TOGETHER = "monte_carlo cannot draw these variables together: ask about one of them at a time"
_CHANCE = symbol("the chance")


class Estimate(NamedTuple):
    value: float
    error: float


def monte_carlo(exercise: Exercise, count: int, seed: int) -> Approximated:
    values, stream = exercise.facts.data.values, Random(f"monte carlo {seed}")
    stages = _stages(exercise)
    columns: dict[Basic, Sequence[float]] = {}
    for name, (law, _) in stages:
        columns[name] = _drawn(law, simulation.uniforms(count, stream), columns, values)
    sample = simulation.at_draws(exercise.body, columns, values)
    estimates, how = _estimates(exercise.query, sample, values)
    numbers, errors = zip(*estimates, strict=True)

    def explain(work: Working) -> None:
        names = [name for name, _ in stages]
        sources = [
            subject(name, exercise.conditions.also(*(other for other in names if other in law.symbols)))
            for name, (law, _) in stages
        ]
        work.say(f"Draw {count} independent values of {listed(len(sources))}, with seed {seed}.", *sources)
        if exercise.body not in names and not isinstance(exercise.query, ProbabilityOf):
            work.say("Work out {} at each.", exercise.written)
        work.say(how)

    caution = "What is averaged has an infinite variance" if _has_infinite_variance(exercise) else ""
    return Approximated(numbers, [found for _, found in stages], explain, errors, caution)


def _stages(exercise: Exercise) -> list[tuple[Symbol, Found]]:
    """An order in which each variable can be drawn given those before it, with those laws."""
    if len(exercise.unknowns) > _MOST_VARIABLES:
        raise CannotDerive(f"monte_carlo draws at most {_MOST_VARIABLES} variables together")
    for order in permutations(exercise.unknowns):
        stages: list[tuple[Symbol, Found]] = []
        for position, name in enumerate(order):
            found = exercise.law(name, *order[:position])
            law = found.law
            if not (
                _has_quantile(law) or all(other.law.is_discrete for parent, other in stages if parent in law.symbols)
            ):
                break
            stages.append((name, found if law.symbols.intersection(order) else exercise.law(name)))
        else:
            return stages
    raise CannotDerive(_NOT_TOGETHER)


def _has_quantile(law: Law) -> bool:
    return isinstance(law, MemberLaw) and bool(law.member.family.quantile)


def _drawn(law: Law, chances: list[float], earlier: dict[Basic, Sequence[float]], values: Values) -> list[float]:
    """By its quantile formula, or else for each value that the variables it depends on have taken."""
    parents = {name: column for name, column in earlier.items() if name in law.symbols}
    if parents and law.member and _has_quantile(law):
        inverse = law.member.declared(law.member.family.quantile, _CHANCE)[0]
        return simulation.at_draws(inverse, {**parents, _CHANCE: chances}, values)
    groups: dict[tuple[float, ...], list[int]] = {}
    for index, (_, *row) in enumerate(zip(chances, *parents.values(), strict=True)):
        groups.setdefault(tuple(row), []).append(index)
    if len(groups) > _MOST_GROUPS:
        raise CannotDerive(_NOT_TOGETHER)
    drawn = [0.0] * len(chances)
    for given, indices in groups.items():
        numbers = numeric_law(law, {**values, **dict(zip(parents, given, strict=True))}, simulation.DIGITS)
        for index, value in zip(indices, simulation.draws(numbers, [chances[k] for k in indices]), strict=True):
            drawn[index] = value
    return drawn


def _estimates(query: Expr, sample: list[float], values: Values) -> tuple[list[Estimate], str]:
    count = len(sample)
    if isinstance(query, Summary):
        option = next((float(evaluate(plain(value), values)) for value in query.options.values()), 0.5)
        ordered = sorted(sample)
        how = "The estimate is the quantile of the draws; its standard error comes from the spread of their ranks."
        return [_quantile(ordered, p) for p in QUANTILES[query.name](option)], how
    mean = fmean(sample)
    squares = [(value - mean) ** 2 for value in sample]
    variance = math.fsum(squares) / (count - 1)
    if isinstance(query, MeanOf | ProbabilityOf):
        what = "their average" if isinstance(query, MeanOf) else "the share of the draws in which the event occurs"
        how = f"The estimate is {what}; its standard error is the standard deviation over the root of their number."
        return [Estimate(mean, math.sqrt(variance / count))], how
    error = math.sqrt(fmean((square - variance) ** 2 for square in squares) / count)
    if isinstance(query, VarianceOf):
        return [Estimate(variance, error)], "The estimate is their sample variance."
    deviation = math.sqrt(variance)
    return [Estimate(deviation, error and error / (2 * deviation))], "The estimate is their standard deviation."


def _quantile(ordered: list[float], p: float) -> Estimate:
    """The number of draws below the true quantile is binomial, which says how far off the rank may be."""
    count = len(ordered)
    spread = 2 * math.sqrt(count * p * (1 - p))
    low, middle, high = (ordered[min(max(math.ceil(count * p + k * spread - 1e-9), 1), count) - 1] for k in (-1, 0, 1))
    return Estimate(middle, (high - low) / 4)


def _has_infinite_variance(exercise: Exercise) -> bool:
    if not isinstance(exercise.query, MeanOf | VarianceOf | DeviationOf):
        return False
    degree = 2 if isinstance(exercise.query, MeanOf) else 4
    try:
        moments.mean(plain(exercise.written) ** degree, exercise.conditions, exercise.context.fresh())
    except DoesNotExist:
        return True
    except CannotDerive:
        pass
    return False
