"""Laws on a few points, under which every moment, and the expected log joint itself, is a short sum.

An update is written in moments, so it has to hold whatever the laws of the unknowns are.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import reduce
from itertools import islice, product
from random import Random
from typing import Any

from flint import arb
from sympy import Add, Expr, S, Symbol, Tuple

from symbayes.algebra.conditions import Equal, Indicator, InRange, conjuncts
from symbayes.algebra.moments import Constant, Expected, LogJoint, Slope, Standing, meaning_of, moments_in, query_of
from symbayes.algebra.nodes import Element, Inert, by_name, contains, has_arrays, symbols_of
from symbayes.algebra.queries import Conditions, CovarianceOf, ProbabilityOf, VarianceOf
from symbayes.algebra.written import Answered, Exp, Factors, Log, Named, Terms, Transposed, plain, rewritten
from symbayes.errors import CannotDerive
from symbayes.model.data import Data, exactly
from symbayes.model.flattening import Flat
from symbayes.model.layouts import INTERIOR, LAST, Style, layout_in
from symbayes.model.model import Model
from symbayes.model.schemes import Scheme
from symbayes.model.working import Step
from symbayes.oracle.evaluate.arrays import numbers
from symbayes.oracle.evaluate.arrays.formulas import Env, Formula, compiled, rule, whole
from symbayes.oracle.integrate.passes import QUICK, World
from symbayes.oracle.points import Sampler
from symbayes.oracle.spaces import shared_out

Point = dict[Symbol, Any]
Groups = list[tuple[list[int], Expr]]

SMALL = Style((2, 3, 4), (INTERIOR, LAST))
POINTS = 4  # of the joint law of EM's latent variables
LAWS, HELD = "<laws>", "<held>"


class FewPoints:
    """The model at small sizes, with values for the constants and a few points for the unknowns."""

    def __init__(self, scheme: Scheme, steps: Sequence[Step], provided: Sequence[Expr], seed: int) -> None:
        self.scheme, self.random = scheme, Random(seed)
        formulas = [as_densities(part) for step in steps for part in (*step[:3:2], *step.varying, *step.where)]
        tests = [part for whole in (*provided, *(t for step in steps for t in step.where)) for part in conjuncts(whole)]
        tests = [test for test in tests if not moments_in(test)]
        if (layout := layout_in(SMALL._replace(seed=seed), scheme.model, Data(), formulas, tests)) is None:
            raise CannotDerive("no small sizes meet the conditions")
        self.flat = flat = Flat(layout)
        variables = flat.model.variables
        self.joint = Terms(
            *(_Logarithm(rewritten(v.law.density_everywhere(), scheme.conditions.fixed)) for v in variables.values())
        )
        members = [[member for name in block for member in flat.each_of(name)] for block in scheme.blocks]
        is_joint = bool(scheme.maximum)
        self.blocks = [
            part
            for block, own in zip(scheme.blocks, members, strict=True)
            for part in ([own] if is_joint or block[1:] else [[x] for x in own])
        ]
        self.totals = {x: groups for x in variables if (groups := _totals_seen(x, scheme.conditions))}
        counts = (total for groups in self.totals.values() for _, total in groups)
        self._tests = [*tests, *(InRange(total, S.Zero, S.Infinity) for total in counts if symbols_of(total))]
        sums = ((x.total, Add(*(total for _, total in groups))) for x, groups in self.totals.items())
        self._tests += [Equal(*pair) for pair in sums if pair[0] != pair[1]]
        self._bounds: list[Expr] = []

    def formula(self, expr: Expr) -> Expr:
        return rewritten(self.flat.formula(as_densities(expr)), {LogJoint(): self.joint})

    def members(self, name: Symbol) -> list[Symbol]:
        """Of a sample of constants, those that the model uses."""
        if not isinstance(name, Element) or name in self.scheme.model.variables:
            return self.flat.each_of(name)
        return sorted(
            (other for other in symbols_of(self.joint) if getattr(other, "sample", None) == name), key=by_name
        )

    def draw(self, formulas: Sequence[Expr], varying: Sequence[Symbol]) -> tuple[Env, list[Point]]:
        """An environment with the laws and their moments, and some further values of what varies."""
        flat, everything = self.flat, Tuple(self.joint, *formulas, *(t for g in self.totals.values() for _, t in g))
        meanings = {name: flat.formula(query_of(name).body) for name in moments_in(everything)}
        model, data = flat.problem()
        ranges = [plain(test) for v in model.variables.values() for test in v.law.range_conditions()]
        names = {name for name in symbols_of(Tuple(everything, *meanings.values())) if not meaning_of(name)} | {
            *model.variables
        }
        tests = [test for test in (*model.assumptions, *ranges, *flat.tests(self._tests)) if not moments_in(test)]
        sampler = Sampler(
            World(Model([], tests), data, QUICK),
            sorted(names - self.totals.keys(), key=by_name),
            seed=self.random.randrange(999),
        )
        if (first := next(sampler.points(), None)) is None:
            raise CannotDerive("no point meets the conditions")
        moving = {*varying, *(name for block in self.blocks for name in block)}
        others = islice(sampler.points({name: x for name, x in first.items() if name not in moving}), POINTS + 2)
        points = [{name: compiled(exactly(x))({}).mid() for name, x in point.items()} for point in (first, *others)]
        if len(points) <= POINTS:
            raise CannotDerive("no point meets the conditions")
        for point, (x, groups) in product(points, self.totals.items()):
            point[x] = self._shared_out(groups, point)
        self._bounds = [test for test in tests if not has_arrays(test)]
        if any(
            self._values(name, model, points[0]) != self._values(name, model) for name in moving & {*model.variables}
        ):
            self._lower_some_counts(points[0], model, moving)
        count = POINTS if self.scheme.maximum else 2
        laws = [self._law(block, points, count, model) for block in self.blocks]
        env: Env = {
            **points[0],
            **{name: x for law in laws for name, x in law[0][1].items()},
            LAWS: laws,
            HELD: frozenset(),
        }
        for name in (name for name in model.variables if name not in moving):  # such as the sign of a latent value
            if len(allowed := self._values(name, model, env)) == 1:
                env[name] = allowed[0]
        for name, body in meanings.items():
            env[name] = _moment(query_of(name), body, env)
        return env, [{name: point[name] for name in varying} for point in points[1:]]

    def _shared_out(self, groups: Groups, point: Point) -> Any:
        """Counts that have the totals which were seen."""
        counts: dict[Any, Any] = {}
        for places, total in groups:
            shares = shared_out(whole(compiled(total)(point)), len(places), self.random)
            counts.update(zip(places, map(arb, shares), strict=True))
        return numbers.column([counts[place] for place in sorted(counts)])

    def allows(self, env: Env, names: Sequence[Symbol]) -> bool:
        if any(cell < 0 for x in names if getattr(x, "space", "") == "simplex" for cell in numbers.entries(env[x])):
            return False
        return all(compiled(test)(env) for test in self._bounds if not symbols_of(test).isdisjoint(names))

    def _law(
        self, block: Sequence[Symbol], points: Sequence[Point], count: int, model: Model
    ) -> list[tuple[arb, Point]]:
        """A label is dealt each of its values, so that no class is empty."""
        columns = {}
        for name in block:
            values = self._values(name, model, points[0])
            count = max(count, len(values))
            columns[name] = self.random.sample(values, len(values)) * POINTS or [point[name] for point in points[::-1]]
        weights = [self.random.randint(2, 19) for _ in range(count)]
        return [
            (arb(w) / sum(weights), {name: column[k] for name, column in columns.items()})
            for k, w in enumerate(weights)
        ]

    def _values(self, name: Symbol, model: Model, point: Point | None = None) -> list[arb]:
        """Of a variable that has few; at a point, only those that its densities allow there."""
        law = model.variables[name].law
        ends = [self.flat.layout.known(plain(end)) for end in law.support[:2]]
        if not (law.is_discrete and all(end.is_Integer for end in ends) and ends[1] - ends[0] < POINTS):
            return []
        terms = [compiled(term) for term in self.joint.args if point and name in symbols_of(term)]
        values = map(arb, range(ends[0], ends[1] + 1))
        return [x for x in values if not any(term({**(point or {}), name: x}) == arb.neg_inf() for term in terms)]

    def _lower_some_counts(self, point: Point, model: Model, moving: Collection[Symbol]) -> None:
        """A class that gives only zeros would otherwise stay empty."""
        laws = [v.law for name, v in model.variables.items() if v.law.is_discrete and name not in moving]
        point.update({law.variable: compiled(law.support.lower)(point) for law in laws[::2] if not law.shape})


def _totals_seen(x: Symbol, conditions: Conditions) -> Groups:
    """Of a vector of counts: each group of places with its total, and last any that the conditions leave out."""
    stated = [*(plain(event).args for event in conditions.events), *conditions.fixed.items()]
    groups = [
        ([int(cell.args[1]) - 1 for cell in Add.make_args(left)], plain(right))
        for left, right in stated
        if getattr(x, "space", "") == "counts" and all(getattr(c, "whole", None) == x for c in Add.make_args(left))
    ]
    others = [k for k in range(x.shape[0]) if not any(k in places for places, _ in groups)] if groups else []
    return [*groups, (others, x.total - Add(*(total for _, total in groups)))] if others else groups


def as_densities(expr: Expr) -> Expr:
    """A label such as `p(x | mu)` is taken at the density that it stands for."""
    if isinstance(expr, Answered):
        return as_densities(expr.args[0])
    if isinstance(expr, Log) and isinstance(expr.args[0], Answered):
        inner = as_densities(expr.args[0])
        return inner.args[0] if isinstance(inner, Exp) and contains(inner, LogJoint) else _Logarithm(inner)
    if isinstance(expr, Named | Standing):
        return as_densities(expr.args[0])
    return expr.func(*map(as_densities, expr.args)) if contains(expr, (Answered, Named, Standing)) else expr


class _Logarithm(Inert):
    """Of one density."""


@rule(_Logarithm)
def _logarithm(node: _Logarithm) -> Formula:
    density = compiled(node.args[0])
    return lambda env: arb.neg_inf() if (value := density(env)) == 0 else value.log()


@rule(Constant)
def _constant(node: Constant) -> Formula:
    return lambda env: arb(0)


@rule(Slope)
def _slope(node: Slope) -> Formula:
    height, name = compiled(node.args[0]), getattr(node.args[1], "whole", node.args[1])

    def slope(env: Env) -> arb:
        step = arb(2) ** -70
        if name.is_Matrix:
            row = whole(compiled(node.args[1].args[1])(env))
            step = numbers.column([step * (k == row) for k in range(1, numbers.shape(env[name])[0] + 1)])
        return (height({**env, name: env[name] + step}) - height({**env, name: env[name] - step})) * arb(2) ** 69

    return slope


@rule(Expected)
def _expected(node: Expected) -> Formula:
    return lambda env: _mean(node.args[0], env)


def _mean(body: Expr, env: Env) -> Any:
    """Term by term. Points that the model rules out have no weight in the laws that matter, and are left out."""
    if isinstance(body, Terms | Add):
        return reduce(numbers.add, (_mean(term, env) for term in body.args), arb(0))
    names, formula = symbols_of(body) - env[HELD], compiled(body)
    laws = [law for law in env[LAWS] if not names.isdisjoint(law[0][1])]
    terms = []
    for choice in product(*laws):
        value = formula({**env, **{name: x for _, point in choice for name, x in point.items() if name in names}})
        if not (laws and isinstance(body, _Logarithm) and value == arb.neg_inf()):
            terms.append(numbers.product([*(weight for weight, _ in choice), value]))
    return reduce(numbers.add, terms) if terms else arb(0)


def _moment(query: Expr, body: Expr, env: Env) -> Any:
    if not isinstance(query, VarianceOf | CovarianceOf):
        return _mean(Indicator(body) if isinstance(query, ProbabilityOf) else body, env)
    left, right = body if isinstance(query, CovarianceOf) else (body, Transposed(body) if body.is_Matrix else body)
    square, centres = _mean(Factors(left, right), env), numbers.product([_mean(left, env), _mean(right, env)])
    return numbers.add(square, numbers.product([arb(-1), centres]))
