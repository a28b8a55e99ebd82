"""Tests one step by independent runs of the simulation. Their scatter is the standard error."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from sympy import Expr, Mul, Rational, S, Tuple

from symbayes.algebra.calculus import IntegralOf, Values
from symbayes.algebra.conditions import AllOf, AtMost, Equal, Greater, Indicator, Less
from symbayes.algebra.nodes import Label, contains, symbols_of
from symbayes.algebra.queries import (
    DensityOf,
    Distribution,
    Ends,
    MeanOf,
    ProbabilityOf,
    Query,
    Subject,
    Summary,
    observed,
)
from symbayes.algebra.written import Factors, Fraction, Negated, Terms
from symbayes.errors import CannotDerive, Undefined
from symbayes.model.working import Step
from symbayes.oracle.compare import Comparison, compare
from symbayes.oracle.definitions.decisions import action_losses
from symbayes.oracle.definitions.summaries import query_in
from symbayes.oracle.evaluate.calculus import exact
from symbayes.oracle.evaluate.formulas import replaced
from symbayes.oracle.integrate.averages import given_by, scalar
from symbayes.oracle.integrate.passes import HeavyTails
from symbayes.oracle.simulate.runs import Run

RUNS = 16
AGREES = 5.0  # standard errors
DIFFERS = 8.0  # Student's t on 15 degrees of freedom exceeds this once in a million, and two sets of runs must
COARSEST = 0.2  # of the values compared: a wider margin vouches for nothing
HEAVIEST = 0.6  # the reciprocal of the least tail index at which the scatter can be trusted
ROUNDING = 3e-5
LEVELS = (0.03, 0.25, 0.5, 0.75, 0.97)


class SimulatedPair(NamedTuple):
    """Of one pair of numbers that a step equates. `unseen` is what their gap may owe to values that no run met."""

    left: float
    right: float
    gap: float
    error: float
    unseen: float

    def margin(self, errors: float) -> float:
        return errors * self.error + self.unseen + ROUNDING * max(abs(self.left), abs(self.right))


def mismatch(step: Step, points: Sequence[Values], run: Run) -> Comparison | None:
    """None if the step holds as far as simulation can tell. Raises `CannotDerive` if it cannot tell."""
    with np.errstate(all="ignore"):
        for part in _as_means(step, points[0], run):
            if found := _mismatch(part, points, run):
                return found
    return None


def _mismatch(step: Step, points: Sequence[Values], run: Run) -> Comparison | None:
    run.begin()
    first = _estimates(step, points, run, 0)
    if run.heaviest_tail() > HEAVIEST:
        raise HeavyTails("the tails are too heavy for a simulation")
    if all(_agrees(estimate, run.scale) for estimate in first):
        return None
    second = _estimates(step, points, run, RUNS)
    for pair in zip(first, second, strict=False):
        is_sharp = all(
            found.margin(AGREES) <= COARSEST * max(abs(found.left), abs(found.right), run.scale) for found in pair
        )
        is_far = all(abs(found.gap) > found.margin(DIFFERS) for found in pair) and pair[0].gap * pair[1].gap > 0
        if is_sharp and is_far and not run.may_miss:
            return Comparison(pair[0].left, pair[0].right, pair[0].gap)
    if all(_agrees(estimate, run.scale) for estimate in second):
        return None
    raise CannotDerive("the simulation is not precise enough here")


def _agrees(estimate: SimulatedPair, scale: float) -> bool:
    """Near 0 the margin is measured against the terms that cancel."""
    margin, size = estimate.margin(AGREES), max(abs(estimate.left), abs(estimate.right))
    is_exact = not estimate.gap and not estimate.error
    return is_exact or abs(estimate.gap) <= margin <= COARSEST * (size if size > margin else scale)


def _estimates(step: Step, points: Sequence[Values], run: Run, first_seed: int) -> list[SimulatedPair]:
    def sides(seed: int, is_nudged: bool = False) -> list[tuple[float, float]]:
        run.restart(seed, is_nudged)
        found = compare(step._replace(relation="∝" if step.relation == "∝" else "="), [run.env(p) for p in points])
        return [numbers for pair in found for numbers in _numbers(pair.left, pair.right)]

    runs = [sides(first_seed + k) for k in range(RUNS)] + [sides(first_seed, is_nudged=True)]
    if len(set(map(len, runs))) > 1 or not np.isfinite(table := np.array(runs)).all():
        raise Undefined("the runs have no common value")
    gaps = table[..., 0] - table[..., 1]
    gap, error = gaps[:-1].mean(axis=0), gaps[:-1].std(axis=0, ddof=1) / np.sqrt(RUNS)
    if step.relation[0] in "<>":
        clear = -gap * (1 if step.relation[0] == "<" else -1) > AGREES * error
        gap, error = np.where(clear, 0.0, gap), np.where(clear, 0.0, error)
    columns = (*table[:-1].mean(axis=0).T, gap, error, np.abs(gaps[-1] - gaps[0]))
    return [SimulatedPair(*map(float, row)) for row in zip(*columns, strict=True)]


def _numbers(left: Any, right: Any) -> Iterator[tuple[float, float]]:
    if isinstance(left, tuple) and isinstance(right, tuple) and len(left) == len(right):
        for pair in zip(left, right, strict=True):
            yield from _numbers(*pair)
    elif isinstance(left, tuple | str) or isinstance(right, tuple | str):
        raise CannotDerive("a simulation compares only numbers")
    else:
        yield float(left), float(right)


def _as_means(step: Step, point: Values, run: Run) -> list[Step]:
    """A law or a quantile is tested by the probabilities that it implies."""
    if step.relation == "~":
        if not isinstance(step.left, Subject) or not isinstance(step.right, Distribution):
            raise CannotDerive("the checker cannot test this kind of `~`")
        masses = _masses(step.left, step.right, point, run)
        return [Step(Tuple(*(_probability(event, step.left, run) for event in masses)), "=", Tuple(*masses.values()))]
    query = query_in(step.left) if step.relation in "=≈" else None
    if query is not None and query.name in ("test", "decide") and isinstance(step.right, Label):
        losses = action_losses(query, run.model)
        return [Step(losses[step.right.text], "<=", loss) for name, loss in losses.items() if name != step.right.text]
    if query is None or not (levels := _levels(query, step.right)):
        return [step._replace(left=_without_densities(step.left, run), right=_without_densities(step.right, run))]
    quantity = scalar(query.subject.quantity)
    return [
        Step(_probability(test(quantity, end), query.subject, run), relation, level)
        for end, level in levels
        for test, relation in ((Less, "<="), (AtMost, ">="))
    ]


def _without_densities(expr: Expr, run: Run) -> Expr:
    """`∫ g(x) p(x | y) dx` is by definition a mean, which takes one simulation and not one for each node."""
    if isinstance(expr, Query) or not contains(expr, IntegralOf) or not contains(expr, DensityOf):
        return expr
    if isinstance(expr, IntegralOf) and isinstance(expr.body, Factors | Mul) and expr.variable in run.model.variables:
        x, (*_, lower, upper) = expr.variable, expr.args
        density, *others = sorted(expr.body.args, key=lambda factor: not contains(factor, Query))
        is_own = isinstance(density, DensityOf) and density.points == (observed(x),)
        is_own = is_own and x not in symbols_of(density.conditions) and not run.model.variables[x].law.atoms
        if is_own and not contains(Tuple(*others), Query) and (lower.is_infinite or upper.is_infinite or lower == 0):
            return MeanOf(Factors(Indicator(AllOf(Less(lower, x), Less(x, upper))), *others), density.conditions, x)
    return expr.func(*(_without_densities(arg, run) for arg in expr.args))


def _levels(query: Summary, claimed: Expr) -> list[tuple[Expr, Expr]]:
    """Each quantile that is claimed, with its level."""
    level = query.options.get("p", query.options.get("level", S.Half))
    rest = Terms(S.One, Negated(level))
    if query.name == "equal_tail" and isinstance(claimed, Ends):
        return [(claimed.args[0], Fraction(rest, S(2))), (claimed.args[1], Fraction(Terms(S.One, level), S(2)))]
    is_quantile = query.name in ("median", "quantile", "lower_bound", "upper_bound")
    return [(claimed, rest if query.name == "lower_bound" else level)] if is_quantile else []


def _probability(event: Expr, subject: Subject, run: Run) -> Expr:
    return ProbabilityOf(event, subject.conditions, *run.model.random_in(scalar(subject.quantity)))


def _masses(subject: Subject, law: Distribution, point: Values, run: Run) -> dict[Expr, Expr]:
    """The likeliest point masses and the ranges between some quantiles, each with what the law gives it."""
    quantity, variable, density = scalar(subject.quantity), scalar(law.args[1].expr), scalar(law.args[0])
    if isinstance(quantity, Tuple):
        raise CannotDerive("the checker cannot simulate a joint law")
    run.restart(2 * RUNS)
    given = given_by(subject.conditions, run.env(point))
    ensemble = run.ensemble([name for name in run.model.random_in(quantity) if name not in given.known], given)
    kept, labels = ensemble.weights > 0, ensemble.particles.labels
    drawn = np.broadcast_to(ensemble.particles(quantity), kept.shape)[kept]
    if not np.isfinite(drawn).all():
        raise Undefined("this has no value at some of the draws")
    values, kinds, repeats = np.unique(drawn, return_inverse=True, return_counts=True)
    shares = np.bincount(kinds, ensemble.weights[kept])
    atoms = [
        exact(labels.get(values[k], values[k])) for k in np.argsort(-shares)[:6] if repeats[k] > 5 and shares[k] > 0.01
    ]
    masses = {Equal(quantity, atom): replaced(density, {variable: atom}) for atom in atoms}
    if shares[repeats == 1].sum() > 0.2 and (values[repeats == 1] % 1).any():
        spread, reached = values[repeats == 1], shares[repeats == 1].cumsum()
        ends = [Rational(f"{x:.12g}") for x in spread[np.searchsorted(reached, np.multiply(LEVELS, reached[-1]))]]
        for lower, upper in pairwise(sorted({*ends, *atoms})):
            if (
                ends[0] <= lower
                and upper <= ends[-1]
                and shares[(float(lower) < values) & (values < float(upper))].sum() > 0.02
            ):
                between = AllOf(Greater(quantity, lower), Less(quantity, upper))
                masses[between] = IntegralOf(density, variable, lower, upper)
    if not masses:
        raise CannotDerive("this law is spread over too many values to simulate")
    return masses
