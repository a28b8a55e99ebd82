"""Seeded points for a model with arrays: small sizes, and exact values that the model allows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import Any

from flint import arb, arb_mat
from sympy import Basic, Expr, ImmutableMatrix, Integer, Rational, S, Symbol

from symbayes.algebra.conditions import InRange, conjuncts
from symbayes.algebra.matrices import nodes
from symbayes.algebra.matrices.entries import has_position
from symbayes.algebra.nodes import Element, by_name, has_arrays, subexpressions, symbols_of
from symbayes.algebra.samples import Mean, Total, loose_elements
from symbayes.algebra.written import plain
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.model.data import Data, exactly
from symbayes.model.model import Model
from symbayes.numeric.balls import precision
from symbayes.oracle.matrices import numbers
from symbayes.oracle.matrices.fits import split
from symbayes.oracle.matrices.formulas import WORLD, Env, Sample, compiled, whole, with_moments

ATTEMPTS = 200


class Memory:
    """What a formula needs of a world."""

    def __init__(self) -> None:
        self._memory: dict[Any, Any] = {}

    def remembered(self, name: Any, find: Any) -> Any:
        if name not in self._memory:
            self._memory[name] = find()
        return self._memory[name]


class Drawer:
    """Gives every symbol a value. Those of the data keep theirs."""

    def __init__(
        self, model: Model, data: Data, exprs: Iterable[Basic], conditions: Sequence[Expr] = (), seed: int = 0
    ) -> None:
        self.model, self.data, self.random = model, data, Random(seed)
        variables = model.variables.values()
        ranges = (
            plain(test)
            for variable in variables
            for test in variable.law.range_conditions()
            if variable.symbol not in data.symbols
        )
        self.tests = [part for test in (*model.assumptions, *conditions, *ranges) for part in conjuncts(test)]
        exprs = [
            *exprs,
            *self.tests,
            *model.variables,
            *(v.law.density for v in variables),
            *(v.size for v in variables if v.size is not None),
        ]
        names = set().union(*map(symbols_of, exprs), *(variable.law.symbols for variable in variables))
        arrays = [name for name in names if name.is_Matrix]
        self.sizes = {
            name: variable.size
            for variable in variables
            if variable.size is not None
            for name in (variable.symbol, *variable.law.symbols)
        }
        lengths = [*(size for array in arrays for size in array.shape), *self.sizes.values()]
        self.lengths = set().union(*map(symbols_of, lengths))
        totals = set().union(*(symbols_of(array.total) for array in arrays if array.total is not None))
        self.whole = self.lengths | totals | {test.args[0] for test in self.tests if isinstance(test, InRange)}
        order = list(model.variables)
        self.names = sorted(
            names | self.lengths | totals,
            key=lambda name: (
                order.index(name) if name in order else -1,
                name.is_Matrix or isinstance(name, Element),
                name.is_Matrix,
                name.name,
            ),
        )
        self.least = (
            max(
                (
                    int(index)
                    for expr in exprs
                    if has_arrays(expr)
                    for node in subexpressions(expr)
                    if isinstance(node, nodes.Entry) and not nodes.shape_of(node.whole)[0].is_Number
                    for index in node.args[1:]
                    if index.is_Integer
                ),
                default=1,
            )
            if arrays
            else 1
        )
        self.boldness = 0  # larger sizes and wider ranges; it also grows while the conditions are not met
        self.columns = {size for array in arrays for size in symbols_of(array.shape[1])}

    def points(self) -> Iterator[tuple[Data, Env]]:
        """Without end, unless the conditions cannot be met."""
        failures = 0
        while True:
            if failures > ATTEMPTS:
                return
            values: dict[Any, Any] = {**self.data.numbers, **self.data.samples}
            env: Env = {WORLD: Memory()}
            try:
                for name in self.data.numbers:
                    env[name] = self.converted(name, values[name], env)
                for name in (name for name in self.names if name not in env):
                    if name not in values and name not in self.data.summarised:
                        values[name] = self.value(name, env, self.boldness + failures)
                    env[name] = self.converted(name, values.get(name), env)
                is_allowed = all(
                    self._holds(test, env) for test in self.tests if not symbols_of(test) <= self.data.symbols
                )
            except (DoesNotExist, ZeroDivisionError):
                is_allowed = False
            failures = 0 if is_allowed else failures + 1
            if is_allowed:
                samples = {name: value for name, value in values.items() if isinstance(name, Element)}
                yield Data({n: v for n, v in values.items() if n not in samples}, samples, self.data.summaries), env

    def value(self, name: Symbol, env: Env, boldness: int = 0) -> Any:
        if not isinstance(name, Element):
            return self._one(name, env, boldness)
        size = whole(compiled(self.sizes.get(name, Integer(3)))(env))
        if size > 5000:
            raise CannotDerive("the checker cannot draw so large a sample")
        members = []
        for k in range(size):
            row = {
                ("member", other): sample.members[k]
                for other, sample in env.items()
                if isinstance(sample, Sample) and len(sample.members) == size
            }
            members.append(self._one(name, {**env, **row}, boldness))
        return tuple(members)

    def converted(self, name: Symbol, value: Any, env: Env) -> Any:
        if name in self.data.summarised:
            return self._summarised(name, env)
        if isinstance(name, Element):
            return sample_of(value, env)
        return compiled(value)(env)

    def _holds(self, test: Expr, env: Env) -> bool:
        members = sorted(loose_elements(test), key=by_name)
        if not members or any(name in self.data.summarised for name in members):
            return bool(members or compiled(test)(env))
        rows = zip(*(env[name].members for name in members), strict=False)
        return all(
            compiled(test)({**env, **{("member", n): v for n, v in zip(members, row, strict=True)}}) for row in rows
        )

    def _one(self, name: Symbol, env: Env, boldness: int) -> Expr:
        random = self.random
        if name.is_Matrix:
            return self._array(name, env)
        if name in self.lengths:
            return Integer(
                max(2, self.least)
                + random.randint(0, boldness // 20)
                + (0 if name in self.columns else random.randint(1, 2))
            )
        lower, upper = -10.0, 10.0 + boldness
        if variable := self.model.variables.get(name):
            if variable.law.atoms:
                return plain(random.choice(list(variable.law.atoms))[0])
            ends = [float(compiled(end)(env)) for end in variable.law.support[:2]]
            lower = ends[0] if ends[0] > -1e300 else min(-2.0, ends[1] - 4)
            upper = ends[1] if ends[1] < 1e300 else lower + 4
            if variable.law.is_discrete:
                return Integer(random.randint(round(lower), round(upper)))
        elif name in self.whole:
            return Integer(random.randint(3, 8 + boldness))
        else:
            lower, upper = random.choice(
                [(1.0, 5.0), (5.0, 12.0), (0.0, 1.0), (-1.0, 0.0), (10.0, 60.0)][: 1 + boldness // 2]
            )
        return (
            Rational(round((lower + (upper - lower) * random.uniform(0.15, 0.85)) * 16), 16)
            if upper - lower > 0.9
            else Rational(str(lower + (upper - lower) * random.uniform(0.15, 0.85)))
        )

    def _array(self, name: Any, env: Env) -> Expr:
        random = self.random
        rows, columns = (whole(compiled(size)(env)) for size in name.shape)
        if name.space == nodes.DEFINITE:
            root = ImmutableMatrix(
                rows, rows, lambda i, j: random.randint(1, 3) if i == j else random.choice((-2, -1, 1, 2)) * bool(i > j)
            )
            return root * root.T / 2
        if name.space == nodes.COUNTS:
            return ImmutableMatrix(split(whole(compiled(name.total)(env)), rows, random))
        cells = [
            Integer(
                random.randint(3, 11) if name.space != nodes.REAL else random.choice((-5, -3, -2, -1, 1, 2, 3, 4, 7))
            )
            for _ in range(rows * columns)
        ]
        return ImmutableMatrix(
            rows, columns, [cell / (sum(cells) if name.space == nodes.SIMPLEX else 2) for cell in cells]
        )

    def _summarised(self, name: Any, env: Env) -> Sample:
        """Members that have the given mean and spread; if the spread is not given, it cannot matter."""
        size, centre, scatter = self.sizes[name], None, None
        count = compiled(size)(env)
        for summary, given in sorted(self.data.summaries.items(), key=lambda pair: not _is_mean(pair[0], name)):
            if name not in symbols_of(summary):
                continue
            value = compiled(given)(env)
            if _is_mean(summary, name):
                centre = value / (count if isinstance(summary, Total) else 1)
            elif centre is not None:
                scatter = _spread_for(summary, value, name, centre, count, env)
        if centre is None:
            raise CannotDerive("the checker needs the mean among the summaries")
        width = numbers.shape(centre)[0]
        points = with_moments(count, centre, arb_mat(width, width, 1) if scatter is None else scatter)
        return Sample([numbers.column(point) for _, point in points], [weight for weight, _ in points])


def sample_of(members: Sequence[Any], env: Env) -> Sample:
    return Sample([compiled(exactly(member))(env) for member in members], [arb(1)] * len(members), members)


def _is_mean(summary: Expr, name: Symbol) -> bool:
    return isinstance(summary, Mean | Total) and summary.body == name


def _spread_for(summary: Expr, value: Any, name: Symbol, centre: Any, count: arb, env: Env) -> arb_mat:
    """A second summary, or its square, is its value for no spread plus a multiple of the covariance."""
    if summary.is_Pow and summary.exp == S.Half:
        summary, value = summary.base, value**2
    width = numbers.shape(centre)[0]

    def at(variance: int) -> Any:
        points = with_moments(count, centre, arb_mat(width, width, variance))
        sample = Sample([numbers.column(point) for _, point in points], [weight for weight, _ in points])
        return compiled(summary)({**env, name: sample})

    none, unit = at(0), at(1)
    return arb_mat(width, width, numbers.entries(value - none)) / numbers.entries(unit - none)[0]


def array_points(
    exprs: Iterable[Basic], conditions: Sequence[Expr], model: Model, data: Data, seed: int = 0
) -> Iterator[Data]:
    """Without end, unless the conditions cannot be met. One about every entry of a vector is left aside."""
    drawer = Drawer(model, data, exprs, [test for test in conditions if not has_position(test)], seed)
    while True:
        with precision(numbers.BITS):
            found = next(drawer.points(), None)
        if found is None:
            return
        yield found[0]
        drawer.boldness = 1 + (drawer.boldness + 6) % 24
