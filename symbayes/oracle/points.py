"""Seeded points at which to test a formula: exact numbers that meet the assumptions and that the model allows."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from random import Random
from typing import Any

from sympy import Basic, Expr, Integer, Rational, S, Symbol

from symbayes.algebra.calculus import Computed, Values
from symbayes.algebra.conditions import AtLeast, AtMost, Equal, Greater, InRange, Less, conjuncts
from symbayes.algebra.nodes import Element, Item, Label, contains, element, item, subexpressions, symbols_of
from symbayes.algebra.queries import Average, Event, Observed, Query, Quoted
from symbayes.algebra.samples import Aggregate, Mean, SampleMax, SampleMin, loose_elements
from symbayes.algebra.written import plain, rewritten
from symbayes.errors import CannotDerive
from symbayes.model.data import Data
from symbayes.model.laws import Law
from symbayes.model.model import Model
from symbayes.oracle import averages  # noqa: F401 - a condition may hold a query
from symbayes.oracle.arithmetic import INF, Number
from symbayes.oracle.calculus import exact
from symbayes.oracle.columns import Repeated, elements_of, members
from symbayes.oracle.formulas import WORLD, Env, compiled, key, member_key
from symbayes.oracle.searches import UNDEFINED, attempt
from symbayes.oracle.stand_ins import stand_ins
from symbayes.oracle.switches import cuts, switches
from symbayes.oracle.world import QUICK, Given, World

ATTEMPTS = 60  # failures in a row after which the conditions are taken to be impossible
DISTINCT_MEMBERS = 6  # a longer sample repeats them
LISTED_SIZE = 5000  # a longer sample is not listed


def sample_points(
    symbols: Iterable[Basic],
    model: Model,
    data: Data,
    conditions: Sequence[Expr] = (),
    seed: int = 0,
    extreme: bool = False,
) -> Iterator[Values]:
    """Without end, unless the conditions cannot be met. Given values are kept.

    `symbols` may hold whole expressions, whose sums then give the size of a fixed sample such as exposures.
    """
    return Sampler(World(model, data, QUICK, stand_ins(model)[0]), symbols, conditions, seed, extreme).points()


class Impossible(Exception):
    """The values drawn so far leave none for the next symbol."""


class Sampler:
    """Draws fixed symbols within the bounds that earlier ones set, then each random variable given all so far."""

    def __init__(
        self,
        world: World,
        wanted: Iterable[Basic],
        conditions: Sequence[Expr] = (),
        seed: int = 0,
        extreme: bool = False,
    ) -> None:
        self.world, self.model, self.random, self.extreme = world, world.model, Random(seed), extreme
        wanted = list(wanted)
        self.symbols, self.conditions = self._needs(wanted, conditions)
        self.sizes = self._sample_sizes([*wanted, *self.conditions])
        self.symbols |= {name for size in self.sizes.values() for name in symbols_of(size)}
        self.counts = {name for size in self.sizes.values() for name in symbols_of(size)}
        self.whole = self.counts | {test.args[0] for test in self.conditions if isinstance(test, InRange)}
        self.fixed = {test.left for test in self.conditions if isinstance(test, Equal)}
        self.free = frozenset().union(*map(symbols_of, (*wanted, *conditions)))
        self.images = dict(_images(wanted, self.model))
        self.free |= {name for quantity in self.images.values() for name in symbols_of(quantity)}
        self.averages_a_sample = any(map(_averages_a_sample, wanted))
        self.decades = 0.0  # how far magnitudes range; further, as draws keep failing
        self.asked = [part for test in conditions for part in conjuncts(test)]
        self.values: dict[Basic, Any] = {}
        self.env: Env = {}

    def points(self, start: Values | None = None) -> Iterator[Values]:
        """Each keeps the values of `start`, or else the given ones."""
        start = self.world.data.values if start is None else start
        likely, possible = (self._ancestry(names) for names in (self.free - start.keys(), self.world.data.symbols))
        unused = self.model.variables.keys() - likely - possible
        order = sorted(self.symbols - start.keys() - unused, key=lambda name: self._rank(name, likely))
        failures, settled = 0, [test for test in self.asked if symbols_of(test) <= start.keys()]
        if settled and not all(holds(test, self.world.env(start)) for test in settled):
            return
        while failures < ATTEMPTS:
            self.values, self.env = dict(start), self.world.env(start)
            self.world.allowance = self.world.effort.budget
            self.decades = 6.0 if self.extreme else failures // 4 * 0.75
            try:
                for name in order:
                    self._assign(name, by_law=name in likely and failures < ATTEMPTS // 2)
            except Impossible:
                failures += 1
                if failures % 2 and self._rank(name, likely)[:2] == (0, False):
                    order.insert(0, order.pop(order.index(name)))  # so that it bounds the others instead
                continue
            failures = 0
            yield self.values

    def _needs(self, wanted: list[Basic], conditions: Sequence[Expr]) -> tuple[set[Symbol], list[Expr]]:
        """The symbols that need values, and the conditions on them."""
        model, data = self.model, self.world.data
        needed = {name for expr in (*wanted, *conditions) for name in _mentioned(expr)} | data.symbols
        waiting = [part for test in model.assumptions for part in conjuncts(test)]
        tests = [part for test in conditions for part in conjuncts(test)]
        seen: set[Symbol] = set()
        while fresh := needed - seen:
            seen |= fresh
            needed |= {element(name.owner) for name in fresh if isinstance(name, Item)} & {
                *model.variables,
                *data.symbols,
            }
            for variable in (model.variables[name] for name in fresh if name in model.variables):
                law = self._law(variable.symbol)
                needed |= (
                    law.symbols | variable.partners | symbols_of(S.One if variable.size is None else variable.size)
                )
                if not (variable.symbol in data.numbers and law.atoms):
                    tests += _range_of(law, closed=variable.symbol in data.symbols)
            touched = [test for test in waiting if symbols_of(test) & needed]
            waiting = [test for test in waiting if test not in touched]
            tests += touched
            needed |= {name for test in touched for name in _mentioned(test)}
        return needed, list(dict.fromkeys(tests))

    def _ancestry(self, names: Iterable[Symbol]) -> set[Symbol]:
        random = [name for name in names if self.model.owner(name) in self.model.variables]
        return {variable.symbol for variable in self.model.ancestry(random)}

    def _law(self, name: Symbol) -> Law:
        return self.world.laws.get(name, self.model.variables[name].law)

    def _sample_sizes(self, exprs: list[Basic]) -> dict[Symbol, Expr]:
        samples = {name for name in self.symbols if isinstance(name, Element)}
        sizes: dict[Symbol, Expr] = {}
        for variable in self.model.variables.values() if samples else ():
            if variable.size is not None:
                sizes.update(dict.fromkeys({variable.symbol, *variable.law.symbols} - sizes.keys(), variable.size))
        for expr in exprs if samples - sizes.keys() else ():
            for node in subexpressions(expr):
                if isinstance(node, Aggregate):
                    sizes.update(dict.fromkeys(loose_elements(node.body) - sizes.keys(), node.size))
        return {name: sizes.get(name, Integer(3)) for name in samples}

    def _rank(self, name: Symbol, likely: set[Symbol]) -> tuple[Any, ...]:
        """Fixed numbers, fixed samples, stand-ins for summaries, the variables in order, then what equations fix."""
        owner = self.model.owner(name)
        if name in self.world.data.summarised:
            stage = 2
        elif name in self.images:
            stage = 4
        elif owner in self.model.variables:
            return 3, name not in likely, list(self.model.variables).index(owner), name.name
        elif any(name in symbols_of(test) and contains(test, Query) for test in self.conditions) or name in self.fixed:
            stage = 0 if any(name in self._law(other).symbols for other in self.model.variables) else 4
        else:
            stage = int(isinstance(name, Element))
        return stage, name in self.fixed, name not in self.counts, name.name

    def _assign(self, name: Symbol, by_law: bool) -> None:
        if isinstance(name, Item) and (sample := self.values.get(element(name.owner))) is not None:
            if name.position > len(sample):
                raise Impossible
            return
        tests = [test for test in self.conditions if name in symbols_of(test)]
        tests = [test for test in tests if all(other == name or self._has(other) for other in symbols_of(test))]
        if not isinstance(name, Element):
            value = self._one(name, tests, self.env, by_law)
            self.values[name], self.env[key(name)] = value, self.world.number(value)
            return
        sample = self._sample(name, [test for test in tests if name in loose_elements(test)], by_law)
        self.values[name], self.env[key(name)] = sample, self.world.column(name, sample)
        if not all(holds(test, self.env) for test in tests):
            raise Impossible

    def _has(self, name: Symbol) -> bool:
        return name in self.values or isinstance(name, Item) and element(name.owner) in self.values

    def _sample(self, name: Element, tests: list[Expr], by_law: bool) -> Sequence[Any]:
        size = int(compiled(self.sizes[name], float)(self.env))
        data = self.world.data
        if name in data.summarised:
            given = (data.put_in(kind(name, self.sizes[name])) for kind in (SampleMax, SampleMin, Mean))
            pattern = [value for value in given if not symbols_of(value)]
            if any(isinstance(test, InRange) for test in tests):
                pattern = [value.floor() for value in pattern if value.is_Rational]
            if pattern:
                return Repeated(pattern[:size], size)
        beside = {other for test in tests for other in loose_elements(test)} - {name}
        if name in self.model.variables:
            beside |= {other for other in self._law(name).symbols if isinstance(other, Element) and self._has(other)}
        period = max((len(self.env[key(other)].rows) for other in beside), default=DISTINCT_MEMBERS)
        if period > LISTED_SIZE:
            raise CannotDerive("the checker cannot draw so large a sample")
        pattern = []
        for position in range(1, min(size, period) + 1):
            row = {member_key(other): self.env[key(other)].member(position) for other in beside}
            pattern.append(self._one(name, tests, {**self.env, **row}, by_law, position if beside else 1))
        sample = Repeated(pattern, size)
        return tuple(sample) if size <= LISTED_SIZE and name not in data.summarised else sample

    def _one(self, name: Symbol, tests: list[Expr], env: Env, by_law: bool, position: int = 1) -> Any:
        place = member_key(name) if isinstance(name, Element) else key(name)
        for value in self._candidates(name, tests, env, by_law, position):
            trial = {**env, place: self.world.number(value)}
            if all(holds(test, trial, each=not isinstance(name, Element)) for test in tests):
                return value
        raise Impossible

    def _candidates(self, name: Symbol, tests: list[Expr], env: Env, by_law: bool, position: int) -> Iterator[Any]:
        owner = self.model.owner(name)
        law = self._law(owner) if owner in self.model.variables else None
        if (
            law
            and by_law
            and name not in self.world.data.summarised
            and not (self.extreme and self.random.random() < 0.5)
        ):
            yield from self._likely(item(name.name, position) if isinstance(name, Element) else name)
        if name in self.images and (image := attempt(compiled(self.images[name], float), env)) is not None:
            yield exact(image)
        if law and law.atoms:
            yield from (self._exact(point, env) for point, _ in self.random.sample(list(law.atoms), len(law.atoms)))
            if law.is_discrete:
                return
        whole = name in self.whole or bool(law and law.is_discrete)
        if not self.decades:
            yield from (self._usual(name, whole) for _ in range(2))
        edges = sorted(set(_edges(name, tests, env)))
        if any(isinstance(test, Equal) for test in tests):
            yield from map(exact, edges)
        ranges = list(pairwise([-INF, *edges, INF]))
        for _ in range(3):
            self.random.shuffle(ranges)
            for lower, upper in ranges:
                if (value := self._between(lower, upper, whole, name in self.counts)) is not None:
                    yield value

    def _exact(self, expr: Expr, env: Env) -> Any:
        return exact(compiled(expr, float)(env)) if symbols_of(expr) else plain(expr)

    def _likely(self, name: Symbol) -> Iterator[Any]:
        """From the middle of the variable's distribution, given every variable that has a value."""
        known = frozenset(other for other in self.values if other in self.model.variables)
        try:
            line = self.world.marginal(name, Given(known, (), self.env))
            nodes = line.nodes()
        except (*UNDEFINED, CannotDerive, KeyError):
            self.world.allowance = self.world.effort.budget
            return
        atoms = {part.lower for part in line.parts if part.lower is part.upper}
        whole = all(part.discrete for part in line.parts)
        if whole and not atoms and not self.extreme:
            # At 0, 1 or the top of its range, a count hides a wrong power.
            inner = [node for node in nodes if 1 < node[0] < line.parts[0].upper - 1]
            nodes = inner if sum(share for _, share in inner) > 0.01 else nodes
        levels = list(accumulate(share for _, share in nodes))
        for margin in (0.08, 0.08, 0.01, 0.001):
            level = self.random.uniform(margin, 1 - margin) * levels[-1]
            index = next(index for index, reached in enumerate(levels) if reached >= level)
            if (x := nodes[index][0]) in atoms or whole:
                yield exact(x) if x in atoms else Integer(round(x))
            elif 0 < index < len(nodes) - 1:
                yield short_fraction(
                    float(nodes[index - 1][0] + x) / 2, float(x + nodes[index + 1][0]) / 2, self.random
                )

    def _usual(self, name: Symbol, whole: bool) -> Rational:
        if whole:
            least = 2 if self.averages_a_sample else 3
            return Integer(
                self.random.randint(least, 2 * least - 2) if name in self.counts else self.random.randint(5, 11)
            )
        return short_fraction(1.2, 3.8, self.random)

    def _between(self, lower: float, upper: float, whole: bool, is_count: bool) -> Rational | None:
        random, bounded = self.random, upper - lower < INF
        if whole:
            return self._whole_between(lower, upper, is_count)
        if self.decades and random.random() < 0.6:
            reach = (
                10 ** random.uniform(-self.decades, 0 if bounded else self.decades)
                * (upper - lower if bounded else 1)
                / 2
            )
        else:
            reach = random.uniform(0.2, 0.45) * (upper - lower if bounded else 7)
        ends = [(end, side) for end, side in ((lower, 1), (upper, -1)) if abs(end) < INF] or [(0, 1), (0, -1)]
        end, side = random.choice(ends)
        near, far = end + side * reach * 0.75, end + side * reach * 1.1
        return short_fraction(min(near, far), max(near, far), random)

    def _whole_between(self, lower: float, upper: float, is_count: bool) -> Integer | None:
        random = self.random
        least = math.ceil(lower - 1e-9) if lower > -INF else 1 if upper == INF else math.floor(upper) - 9
        most = math.floor(upper + 1e-9) if upper < INF else least + 4999
        least = max(least, 1) if is_count else least
        if least > most:
            return None
        if self.decades > 2:
            steps = random.choice((0, 0, 1, 2, 3, 7, 40, 600, most - least - 1, most - least))
            return Integer(min(max(least + steps, least), most))
        inner = range(least + 1, min(most, least + (3 if is_count else 6)))
        return Integer(
            random.choice(inner)
            if inner and random.random() < 0.9
            else random.randint(least, least + min(most - least, 2))
        )


def holds(condition: Expr, env: Env, each: bool = True) -> bool:
    """False where it is undefined. A condition on a sample's general member is asked of `each`."""
    test, elements = compiled(condition, env[WORLD].real), elements_of(condition)
    try:
        if isinstance(condition, Equal) and not elements and not contains(condition, Label):
            left, right = (compiled(side, float)(env) for side in condition.args)
            return bool(left == right or abs(left - right) <= 1e-9 * (abs(left) + abs(right) + 1e-3))
        return all(test(row) for row, _ in members(elements, env, True)) if each and elements else bool(test(env))
    except UNDEFINED:
        return False


def short_fraction(lower: float, upper: float, random: Random) -> Rational:
    """A fraction between the two with a small denominator, and neither a whole number nor a half."""
    if not 1e-300 < upper - lower < INF:
        return Rational(repr(lower))
    denominator = random.choice((3, 5, 7, 11)) * 10 ** max(0, math.ceil(-math.log10(upper - lower) - 0.3))
    least, most = math.floor(lower * denominator) + 1, math.ceil(upper * denominator) - 1
    for _ in range(8 if least <= most else 0):
        if (value := Rational(random.randint(least, most), denominator)).q > 2:
            return value
    return Rational(repr(lower + (upper - lower) * 0.37))


def _edges(name: Symbol, tests: list[Expr], env: Env) -> list[Number]:
    found = [switch for test in tests for switch in switches(test) if not contains(switch, Computed)]
    if isinstance(name, Element):
        stand_in = Symbol("<member>")
        return cuts([rewritten(switch, {name: stand_in}) for switch in found], stand_in, env, (-INF, INF), float)
    return [float(x) for x in cuts(found, name, env, (-INF, INF), float)]


def _range_of(law: Law, closed: bool) -> list[Expr]:
    """A value that the user gave may lie on the edge of its support."""
    tests = law.range_conditions()
    if not closed:
        return tests
    return [{Less: AtMost, Greater: AtLeast}.get(type(test), type(test))(*test.args) for test in tests]


def _averages_a_sample(expr: Basic) -> bool:
    """Each further member is then one more dimension of an integral."""
    nodes = subexpressions(expr) if contains(expr, Query) else ()
    return any(
        isinstance(node, Average)
        and any(isinstance(name, Element) for name in node.bound)
        or isinstance(node, Quoted)
        and contains(node.expr, Aggregate)
        for node in nodes
    )


def _images(exprs: Iterable[Basic], model: Model) -> Iterator[tuple[Symbol, Expr]]:
    """Each letter that stands for the value of a function of random variables, with that function."""
    for node in (node for expr in exprs if contains(expr, Observed) for node in subexpressions(expr)):
        is_image = isinstance(node, Observed) and not node.variable.is_symbol and node.value.is_symbol
        if is_image and not model.random_in(node.value):
            yield node.value, node.variable


def _mentioned(expr: Basic) -> set[Symbol]:
    """The free symbols, and the random variables that queries are about."""
    names = set(symbols_of(expr))
    if contains(expr, Query):
        for node in subexpressions(expr):
            if isinstance(node, Quoted):
                names |= symbols_of(node.expr)
            elif isinstance(node, Average | Event):
                names |= node.bound
    return names
