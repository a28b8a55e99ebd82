"""The points at which the steps of one working are tested. Steps share them, and so share their integrals."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import count, islice

from sympy import Basic, Expr

from symbayes.algebra.calculus import Values
from symbayes.algebra.conditions import Indicator
from symbayes.algebra.nodes import contains, symbols_of
from symbayes.algebra.queries import DensityOf, Distribution, Event
from symbayes.algebra.written import Answered, Factors, Filled, Terms, plain, rewritten, substitute
from symbayes.model.data import Data
from symbayes.model.working import Step
from symbayes.oracle.integrate.passes import World
from symbayes.oracle.points import Sampler, meets, varied_points

TRIES = 5  # points at which a step may be undefined


class TrialPoints:
    """`also` are symbols that need values though no step shows them."""

    def __init__(self, steps: Sequence[Step], world: World, provided: Sequence[Expr], also: Sequence[Basic] = ()):
        self.world, self.data, self.provided = world, world.data, (*provided, *_where_possible(steps, world))
        self._wanted = [*(part for step in steps for part in _parts(step)), *also]
        variables = world.model.variables
        self._fixed = {name for variable in variables.values() for name in variable.law.symbols} - variables.keys()
        self._streams: dict[Hashable, tuple[list[Values], Iterator[Values]]] = {}

    def usual(self) -> Iterator[Values]:
        return self._stream((), lambda: Sampler(self.world, self._wanted, self.provided).points())

    def is_general(self, step: Step) -> bool:
        """Whether one point differs from another for this step."""
        names = symbols_of(step.left) | symbols_of(step.right) | self._fixed
        return bool(step.varying) or not names <= self.data.symbols

    def groups(self, step: Step) -> Iterator[list[Values]]:
        """The points for one try after another: three for a `∝`, else one."""
        for index, point in enumerate(islice(self._points(step), TRIES if self.is_general(step) else 1)):
            if step.relation == "∝":
                if len(group := self._varied(step, point, index)) >= (1 if self._is_counted(step) else 2):
                    yield group
            elif self._varies_a_given_value(step):
                yield from ([other] for other in self._varied(step, point, index)[:1])
            else:
                yield [point]

    def _varies_a_given_value(self, step: Step) -> bool:
        """Not once that value has been put in on one side."""
        sides = step.left, step.right
        is_open = step.relation != "~" and not any(contains(side, Filled) for side in sides)
        return is_open and bool(self.data.symbols.intersection(step.varying, *map(symbols_of, sides)))

    def _points(self, step: Step) -> Iterator[Values]:
        world = self.world
        where = tuple(test for test in step.where if step.relation != "∝" or symbols_of(test).isdisjoint(step.varying))
        if step.relation != "∝":
            where += tuple(test for test in _on_support(step) if test not in where and self._is_open(test))
        for point in self.usual():
            if where and not all(meets(point, test, world) for test in where):
                break
            yield point
        # A general result may be derived under a condition that the given values do not meet.
        given = self.data.values
        unmet = (test for test in where if symbols_of(test) <= given.keys() and not meets(given, test, world))
        freed = (world.model.random_in(test) or symbols_of(test) for test in unmet)  # other data, if that may do
        start = self.data.without(set(step.varying).union(*freed)).values
        wanted, conditions = [*self._wanted, *where], (*self.provided, *where)
        yield from self._stream(where, lambda: Sampler(world, wanted, conditions).points(start)) if where else ()

    def _is_counted(self, step: Step) -> bool:
        """Whether what varies is discrete, so that it may have one value only."""
        variables = (self.world.model.variables.get(name) for name in step.varying)
        return all(variable and variable.law.is_discrete for variable in variables)

    def _is_open(self, test: Expr) -> bool:
        return not symbols_of(test) <= self.data.symbols

    def _varied(self, step: Step, point: Values, index: int) -> list[Values]:
        """Three points that differ from this one only in what varies."""
        known = {*point, *step.varying}
        where = (*step.where, *(test for test in _where_positive(step.left) if symbols_of(test) <= known))
        start = partial(varied_points, point, step.varying, where, self.world, index)
        return list(islice(self._stream((id(point), step.varying, where), start), 3))

    def _stream(self, name: Hashable, start: Callable[[], Iterator[Values]]) -> Iterator[Values]:
        """Points that are drawn once, however many steps ask for them."""
        if name not in self._streams:
            self._streams[name] = [], start()
        drawn, source = self._streams[name]
        for index in count():
            if index == len(drawn):
                drawn += islice(source, 1)
            if index == len(drawn):
                return
            yield drawn[index]


def _parts(step: Step) -> list[Basic]:
    """What needs values. The variable of a `~` is moved by the comparison itself."""
    if step.relation == "~" and isinstance(step.right, Distribution):
        return [step.left, *(symbols_of(step.right) - symbols_of(step.right.args[1].expr)), *step.where]
    return [step.left, step.right, *step.varying, *step.where]


def _where_possible(steps: Sequence[Step], world: World) -> list[Expr]:
    """A condition such as `z = 3` may bound another that is left open, and the working takes that bound as met."""
    model, bounds = world.model, set()
    for given in {step.left.conditions for step in steps if isinstance(step.left, DensityOf)}:
        if given.fixed and (open_names := given.observed.keys() - given.fixed.keys() - world.data.symbols):
            ranges = model.facts(given.observed, Data()).conditions
            tests = (substitute(test, given.fixed) for test in ranges if symbols_of(test) & given.fixed.keys())
            bounds |= {test for test in tests if symbols_of(test) & open_names}
    return sorted(bounds, key=str)


def _on_support(step: Step) -> Iterator[Expr]:
    """A formula for a density given an event is claimed inside that event."""
    side = step.left.args[1] if isinstance(step.left, Answered) else step.left
    if isinstance(side, DensityOf):
        letters = {point.variable: point.value for point in side.points if point.value.is_symbol}
        events = (part for part in side.conditions.args if isinstance(part, Event) and part.bound <= letters.keys())
        yield from (rewritten(event.args[0], letters) for event in events)


def _where_positive(expr: Basic) -> list[Expr]:
    """Conditions without which a product of densities is 0."""
    if isinstance(expr, Indicator):
        return [expr.args[0]]
    if (expr.is_Add or isinstance(expr, Terms)) and isinstance(opposite := 1 - plain(expr), Indicator):
        return [opposite.args[0].negated()]
    if isinstance(expr, DensityOf):
        names = {point.variable for point in expr.points if point.variable == point.value}
        return [event.args[0] for event in expr.conditions.args if event.bound and event.bound <= names]
    is_product = expr.is_Mul or isinstance(expr, Factors)
    return [test for factor in expr.args for test in _where_positive(factor)] if is_product else []
