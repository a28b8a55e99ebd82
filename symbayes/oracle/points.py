"""Seeded points at which to test a formula: exact numbers that meet the assumptions and that the model allows."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice, pairwise
from random import Random
from typing import Any

from sympy import Basic, Expr, Integer, Rational, Symbol, Tuple

from symbayes.algebra.calculus import Computed, Values
from symbayes.algebra.conditions import Equal, InRange, conjuncts
from symbayes.algebra.nodes import At, Element, Label, contains, has_arrays, item, symbols_of
from symbayes.algebra.samples import Mean, SampleMax, SampleMin, SampleVariance, loose_elements
from symbayes.algebra.written import plain, rewritten
from symbayes.errors import CannotDerive
from symbayes.model.data import Data
from symbayes.model.model import Model
from symbayes.model.summaries import needs_of_summaries
from symbayes.oracle.evaluate.arithmetic import INF, Number
from symbayes.oracle.evaluate.calculus import exact
from symbayes.oracle.evaluate.columns import Repeated, elements_of, members
from symbayes.oracle.evaluate.formulas import WORLD, Env, compiled, key, member_key
from symbayes.oracle.evaluate.switches import cuts, switches
from symbayes.oracle.integrate import averages  # noqa: F401 - a condition may hold a query
from symbayes.oracle.integrate.passes import QUICK, Givens, World
from symbayes.oracle.integrate.searches import UNDEFINED, attempt
from symbayes.oracle.integrate.stand_ins import stand_ins
from symbayes.oracle.point_contents import Needs

DRAWING_WORK = 30_000  # evaluations, past which a variable is drawn from its support instead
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


def as_data(point: Values, given: Data) -> Data:
    """With the summaries in place of any members that were made up for them."""
    values = {name: x for name, x in point.items() if name.is_symbol and name not in given.summarised}
    samples = {name: sample for name, sample in values.items() if isinstance(name, Element)}
    return Data({name: x for name, x in values.items() if name not in samples}, samples, given.summaries)


class NoValueLeft(Exception):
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
        of_sizes = (need for need in needs_of_summaries(self.model, world.data) if not self.model.random_in(need))
        self.needs = Needs(world, wanted, [*conditions, *of_sizes])
        self.drawn = 0
        self.decades = 0.0  # how far magnitudes range; further, as draws keep failing
        self.asked = [part for test in conditions for part in conjuncts(test) if not has_arrays(part)]
        self.values: dict[Basic, Any] = {}
        self.env: Env = {}

    def points(self, start: Values | None = None) -> Iterator[Values]:
        """Each keeps the values of `start`, or else the given ones."""
        start = self.world.data.values if start is None else start
        likely, possible = (
            self.needs.ancestry(names) for names in (self.needs.free - start.keys(), self.world.data.symbols)
        )
        unused = self.model.variables.keys() - likely - possible
        order = sorted(self.needs.symbols - start.keys() - unused, key=lambda name: self.needs.rank(name, likely))
        failures, settled = 0, [test for test in self.asked if symbols_of(test) <= start.keys()]
        if settled and not all(holds(test, self.world.env(start)) for test in settled):
            return
        of_arrays = [test for test in self.needs.of_arrays if not symbols_of(test) <= start.keys()]
        has_laws = not (self.model.has_arrays and self.model.involves_arrays(Tuple(*likely, *possible)))  # to draw by
        while failures < ATTEMPTS:
            self.values, self.env = dict(start), self.world.env(start)
            self.world.allowance = self.world.effort.budget
            self.decades = 6.0 if self.extreme else failures // 4 * 0.75
            try:
                for name in order:
                    self._assign(name, by_law=has_laws and name in likely and failures < ATTEMPTS // 2)
            except NoValueLeft:
                failures += 1
                if failures % 2 and self.needs.rank(name, likely)[:2] == (0, False):
                    order.insert(0, order.pop(order.index(name)))  # so that it bounds the others instead
                continue
            if not all(meets(self.values, test, self.world) for test in of_arrays):
                failures += 1
                continue
            failures, self.drawn = 0, self.drawn + 1
            yield self.values

    def _assign(self, name: Symbol, by_law: bool) -> None:
        tests = [test for test in self.needs.conditions if name in symbols_of(test)]
        tests = [test for test in tests if all(other == name or self._has(other) for other in symbols_of(test))]
        # One on a member that a label picks belongs to an indexed model, which is written out before it matters.
        tests = [test for test in tests if not any(map(_is_picked, symbols_of(test)))]
        if isinstance(name, At) and (sample := self.values.get(name.sample)) is not None:
            if name.position > len(sample) or not all(holds(test, self.env) for test in tests):
                raise NoValueLeft
            return
        if not isinstance(name, Element):
            value = self._one(name, tests, self.env, by_law)
            self.values[name], self.env[key(name)] = value, self.world.number(value)
            return
        sample = self._sample(name, [test for test in tests if name in loose_elements(test)], by_law)
        self.values[name], self.env[key(name)] = sample, self.world.column(name, sample)
        if not all(holds(test, self.env) for test in tests):
            raise NoValueLeft

    def _has(self, name: Symbol) -> bool:
        return name in self.values or isinstance(name, At) and name.sample in self.values

    def _sample(self, name: Element, tests: list[Expr], by_law: bool) -> Sequence[Any]:
        size = int(compiled(self.needs.sizes[name], float)(self.env))
        data = self.world.data
        if name in data.summarised and not name.is_Matrix:
            given = (data.put_in(kind(name, self.needs.sizes[name])) for kind in (SampleMax, SampleMin, Mean))
            pattern = [value for value in given if not symbols_of(value)]
            if len(pattern) == 1 and 1 < size <= LISTED_SIZE and (members := self._with_summaries(name, size, tests)):
                return Repeated(members, size)
            if any(isinstance(test, InRange) for test in tests):
                pattern = [value.floor() for value in pattern if value.is_Rational]
            if pattern:
                return Repeated(pattern[:size], size)
        beside = {other for test in tests for other in loose_elements(test)} - {name}
        if name in self.model.variables:
            beside |= {
                other for other in self.needs.law(name).symbols if isinstance(other, Element) and self._has(other)
            }
        period = max((len(self.env[key(other)].rows) for other in beside), default=DISTINCT_MEMBERS)
        if period > LISTED_SIZE:
            raise CannotDerive("the checker cannot draw so large a sample")
        pattern = []
        for position in range(1, min(size, period) + 1):
            row = {member_key(other): self.env[key(other)].member(position) for other in beside}
            pattern.append(self._one(name, tests, {**self.env, **row}, by_law, position if beside else 1))
        sample = Repeated(pattern, size)
        return tuple(sample) if size <= LISTED_SIZE and name not in data.summarised else sample

    def _with_summaries(self, name: Element, size: int, tests: list[Expr]) -> list[Expr]:
        """Members that differ in law are read one by one, so they should have the given total and, if free, spread."""
        symbols = self.needs.law(name).symbols if name in self.model.variables else ()
        mean, variance = (self.world.data.put_in(kind(name, self.needs.sizes[name])) for kind in (Mean, SampleVariance))
        if not mean.is_Rational or not any(isinstance(other, Element) and other != name for other in symbols):
            return []
        if any(isinstance(test, InRange) for test in tests):
            return [(mean + Rational(k, size)).floor() for k in range(size)]
        if tests or not variance.is_Rational:
            return []
        step = exact(math.sqrt(variance / size))
        return [mean + (size - 1) * step, *[mean - step] * (size - 1)]

    def _one(self, name: Symbol, tests: list[Expr], env: Env, by_law: bool, position: int = 1) -> Any:
        place = member_key(name) if isinstance(name, Element) else key(name)
        for value in self._candidates(name, tests, env, by_law, position):
            trial = {**env, place: self.world.number(value)}
            if all(holds(test, trial, each=not isinstance(name, Element)) for test in tests):
                return value
        raise NoValueLeft

    def _candidates(self, name: Symbol, tests: list[Expr], env: Env, by_law: bool, position: int) -> Iterator[Any]:
        if name.is_Matrix:
            from symbayes.oracle.spaces import drawn_array

            yield drawn_array(name, env, self.random)
            return
        owner = self.model.owner(name)
        law = self.needs.law(owner) if owner in self.model.variables else None
        if (
            law
            and by_law
            and name not in self.world.data.summarised
            and not (self.extreme and self.random.random() < 0.5)
        ):
            yield from self._likely(item(name.name, position) if isinstance(name, Element) else name)
        if name in self.needs.images and (image := attempt(compiled(self.needs.images[name], float), env)) is not None:
            yield exact(image)
        if law and law.atoms:
            yield from (self._exact(point, env) for point, _ in self.random.sample(list(law.atoms), len(law.atoms)))
            if law.is_discrete and plain(law.density) == 0:
                return
        whole = name in self.needs.whole or bool(law and law.is_discrete)
        if not self.decades:
            yield from (self._usual(name, whole) for _ in range(2))
        edges = sorted(set(_edges(name, tests, env)))
        if any(isinstance(test, Equal) for test in tests):
            yield from map(exact, edges)
        ranges = list(pairwise([-INF, *edges, INF]))
        for _ in range(3):
            self.random.shuffle(ranges)
            for lower, upper in ranges:
                if (value := self._between(lower, upper, whole, name in self.needs.counts)) is not None:
                    yield value
        if any(isinstance(test, InRange) for test in tests):  # as the m of 2 m trials
            yield from (self._usual(name, whole=True) for _ in range(4))

    def _exact(self, expr: Expr, env: Env) -> Any:
        return exact(compiled(expr, float)(env)) if symbols_of(expr) else plain(expr)

    def _likely(self, name: Symbol) -> Iterator[Any]:
        """From the middle of the variable's distribution, given every variable that has a value."""
        known = frozenset(other for other in self.values if other in self.model.variables)
        if sum(above.is_constant and above.symbol not in known for above in self.model.ancestry([name])) > 1:
            return  # they have no prior to average over, which would be slow to find out
        self.world.allowance = DRAWING_WORK
        try:
            line = self.world.marginal(name, Givens(known, (), self.env))
            nodes = line.nodes()
        except (*UNDEFINED, CannotDerive, KeyError):
            return
        finally:
            self.world.allowance = self.world.effort.budget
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
            elif 0 < index < len(nodes) - 1 and all(abs(node[0]) < 1e300 for node in nodes[index - 1 : index + 2]):
                yield short_fraction(
                    float(nodes[index - 1][0] + x) / 2, float(x + nodes[index + 1][0]) / 2, self.random
                )

    def _usual(self, name: Symbol, whole: bool) -> Rational:
        if name in self.needs.columns:
            return Integer(2)
        if whole:
            least = 2 if self.needs.averages_a_sample else 3
            return Integer(
                self.random.randint(least, 2 * least - 2) if name in self.needs.counts else self.random.randint(5, 11)
            )
        is_small = self.drawn > 1 and self.random.random() < 0.5
        return short_fraction(0.15, 0.85, self.random) if is_small else short_fraction(1.2, 3.8, self.random)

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
        least = max(least, 1 if most else 0) if is_count else least  # a random size may be held to 0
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


def varied_points(
    point: Values, names: Sequence[Symbol], where: Sequence[Expr], world: World, seed: int
) -> Iterator[Values]:
    """Up to a dozen distinct points that differ from this one only in these names, the usual ones first."""
    owners = {name: world.model.owner(name) for name in names}
    moving = {*owners.values(), *(name.sample for name in names if isinstance(name, At))}
    start = {name: value for name, value in point.items() if symbols_of(name).isdisjoint(moving)}
    samplers = (Sampler(world, names, where, seed, extreme) for extreme in (False, True))
    seen = []
    for other in chain.from_iterable(islice(sampler.points(start), 6) for sampler in samplers):
        moved = _moved(point, other, owners)
        if (values := [moved[owner] for owner in owners.values()]) not in seen:
            seen.append(values)
            yield moved


def _moved(point: Values, other: Values, owners: dict[Symbol, Symbol]) -> Values:
    """The other point; but where one member of a sample varies, the rest stay as they were."""
    members = {name: owner for name, owner in owners.items() if name != owner}
    samples = {owner: list(point[owner]) for owner in members.values()}
    for name, owner in members.items():
        samples[owner][name.position - 1] = other[owner][name.position - 1]
    return {**other, **samples}


def meets(point: Values, condition: Expr, world: World) -> bool:
    if not has_arrays(condition):
        return holds(condition, world.env(point))
    from symbayes.oracle.spaces import arrays_meet

    return arrays_meet(condition, point, world)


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


def _is_picked(name: Symbol) -> bool:
    return isinstance(name, At) and not all(index.is_Integer for index in name.indices)
