"""Small values for what gives an indexed model its shape: sizes, labels and the free positions of a question."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import NamedTuple

from sympy import Basic, Expr, Integer, S, Symbol

from symbayes.algebra.calculus import SumOf
from symbayes.algebra.conditions import FALSE, AtMost, InRange, conjuncts
from symbayes.algebra.nodes import EACH, At, Element, Index, by_name, subexpressions, symbols_of
from symbayes.algebra.queries import Quoted, Slice
from symbayes.algebra.samples import Aggregate, ends_of, index_of, reindexed
from symbayes.algebra.written import plain, substitute
from symbayes.errors import CannotDerive
from symbayes.model.data import Data, exactly
from symbayes.model.model import Model
from symbayes.model.relevance import every_node, places_in, runs_over_members

FIRST, INTERIOR, LAST = 0.0, 0.5, 1.0
LARGEST_SIZE = 60
MOST_POSITIONS = 200
ATTEMPTS = 4


class Style(NamedTuple):
    """The sizes take the last of `sizes`, the lengths of vectors coming first. Free positions take `spots` in turn."""

    sizes: tuple[int, ...]
    spots: tuple[float, ...]
    groups: tuple[int, ...] = (2, 3, 1)  # the sizes of unequal groups
    seed: int = 0
    ranks: tuple[int, ...] = ()  # in place of `spots`: how far from the first each position is
    has_one_label: bool = False  # which leaves the other classes empty


class NoLayout(CannotDerive):
    pass


class Layout:
    """`numbers` has the given values, member by member, and those `chosen`. A member is chosen when first needed."""

    def __init__(
        self, model: Model, data: Data, formulas: Sequence[Basic], conditions: Sequence[Expr], style: Style
    ) -> None:
        self.model, self.style, self._random = model, style, Random(style.seed)
        self.given, self.numbers = data, numbers_of(data)
        self.chosen: dict[Symbol, Expr] = {}
        self.settled: set[Symbol] = set()  # random members whose values are put in, like those of constants
        self.consulted: set[Symbol] = set()  # whose values have been put in
        self._labels: dict[Symbol, list[Expr]] = {}
        self._waiting: set[Symbol] = set()
        self.tests = [part for test in (*model.assumptions, *conditions) for part in conjuncts(plain(test))]
        self._bounds = [*self.tests, *(test for formula in formulas for test in _ranges_needed(formula, model))]
        laws = (v.law.density_everywhere() for v in model.variables.values())
        plates = [end for v in model.variables.values() for plate in v.plates for end in ends_of(plate)]
        nodes = [node for formula in (*formulas, *laws, *model.variables) for node in every_node(formula)]
        self._lengths = _names(size for node in nodes if node.is_Matrix and node.is_symbol for size in node.shape)
        free = _names(formulas) | _names(self._bounds)
        sizes = self._lengths | _names([*plates, *(end for node in nodes for end in _ends_in(node))])
        places = _names(place for node in nodes for place in places_in(node)) & free
        bound = {node.variable for node in nodes if isinstance(node, SumOf)} - free
        names = sorted(filter(self._is_open, (sizes | places) - bound), key=by_name)
        names = [name for name in names if not isinstance(name, Index) or self._range(name)]
        self.positions = [name for name in names if self._range(name)]
        ranks = sorted({*names} - {*self.positions}, key=lambda name: (name not in self._lengths, name.name))
        is_ragged = any(isinstance(name, At) for name in _names(plates))
        self._sizes = dict(zip(ranks[::-1], (style.sizes[::-1] * (len(ranks) + 1))[is_ragged:], strict=False))
        for name in (*ranks, *self.positions):
            self.value(name)

    def value(self, expr: Expr) -> Expr:
        """A plain size or position in numbers, but for the random variables in it."""
        if expr.is_Integer:
            return expr
        for name in sorted(symbols_of(expr), key=lambda name: (len(symbols_of(name)), name.name)):
            name = name.sample.at(*map(self.known, name.indices)) if isinstance(name, At) else name
            if name not in self.numbers and not self.is_random(name) and _is_single(name):
                self._choose(name)
        return self.known(expr)

    def known(self, expr: Expr) -> Expr:
        """With the values that constants have so far."""
        if expr in self.numbers and not self.is_random(expr):
            self.consulted.add(expr)
            return self.numbers[expr]
        while values := {n: self.numbers[n] for n in symbols_of(expr) if n in self.numbers and not self.is_random(n)}:
            self.consulted |= values.keys()
            expr, before = substitute(expr, values), expr
            if expr == before:
                break
        return expr

    def label(self, member: At, values: Sequence[Expr]) -> None:
        """Gives a member of a sample of labels its value. They are dealt in rounds, so that each class has some."""
        deck = self._labels.setdefault(member.sample, [])
        if not deck:
            deck += values[:1] if self.style.has_one_label else self._random.sample(list(values), len(values))
        allowed = (value for value in (deck.pop(), *values) if value in values and self._allows(member, value))
        self._set(member, next(allowed, None))

    def is_random(self, name: Symbol) -> bool:
        return name not in self.settled and self.model.owner(name) in self.model.variables

    def _is_open(self, name: Symbol) -> bool:
        return not (isinstance(name, At | Element) or name in self.numbers or self.is_random(name))

    def _choose(self, name: Symbol) -> None:
        if name in self._waiting:
            raise NoLayout("the range of {} depends on itself", name)
        self._waiting.add(name)
        ends = [self.value(end) for end in self._range(name)]
        if ends and all(end.is_Integer for end in ends):
            span = range(ends[0], ends[1] + 1)
            near_ends = dict.fromkeys((*span[:MOST_POSITIONS], *span[-LARGEST_SIZE:]))
            values = [value for value in map(Integer, near_ends) if self._allows(name, value)]
            if isinstance(name, At) and values:
                return self.label(name, values)
            turn = self.positions.index(name) if name in self.positions else 0
            spot = self.style.spots[turn % len(self.style.spots)]
            rank = self.style.ranks[turn] if self.style.ranks else int(spot * (len(values) - 0.5))
            return self._set(name, values[rank] if rank < len(values) else None)
        groups = self.style.groups
        wanted = groups[(name.position - 1) % len(groups)] if isinstance(name, At) else self._sizes.get(name, 3)
        sizes = sorted(range(1 + (name in self._lengths), LARGEST_SIZE), key=lambda size: abs(size - wanted - 0.25))
        return self._set(name, next((size for size in map(Integer, sizes) if self._allows(name, size)), None))

    def _set(self, name: Symbol, value: Expr | None) -> None:
        if value is None:
            raise NoLayout("no small value of {} meets the conditions", name)
        self.numbers[name] = self.chosen[name] = value

    def _about(self, name: Symbol) -> Iterator[Expr]:
        """The conditions on a symbol. Those on a general member hold of each."""
        for test in self._bounds:
            if name in symbols_of(test):
                yield test
            elif isinstance(name, At):
                for general in (other for other in symbols_of(test) if getattr(other, "sample", None) == name.sample):
                    if all(isinstance(place, Index) for place in general.indices):
                        yield reindexed(test, dict(zip(general.indices, name.indices, strict=True)))

    def _range(self, name: Symbol) -> tuple[Expr, ...]:
        """The ends between which a position or a label lies. A size has none."""
        spans = (test.args[1:] for test in self._about(name) if isinstance(test, InRange) and test.args[0] == name)
        return next((ends for ends in spans if not any(end.is_infinite or end.has(name) for end in ends)), ())

    def _allows(self, name: Symbol, value: Expr) -> bool:
        return all(self.known(substitute(test, {name: value})) != FALSE for test in self._about(name))


def layout_in(
    style: Style, model: Model, data: Data, formulas: Sequence[Basic], conditions: Sequence[Expr]
) -> Layout | None:
    """With larger sizes, if those of the style leave no room for the positions."""
    for more in range(1 if style.ranks else ATTEMPTS):
        sizes, groups = (tuple(size + more * more for size in sizes) for sizes in (style.sizes, style.groups))
        try:
            return Layout(model, data, formulas, conditions, style._replace(sizes=sizes, groups=groups))
        except NoLayout:
            continue
    return None


def numbers_of(data: Data) -> dict[Symbol, Expr]:
    members = {name.at(k): exactly(x) for name, sample in data.samples.items() for k, x in enumerate(sample, 1)}
    return {name: value for name, value in (members | data.numbers).items() if name not in data.withheld}


def _names(formulas: Iterable[Basic]) -> set[Symbol]:
    quoted = [(formula, *(n.expr for n in subexpressions(formula) if isinstance(n, Quoted))) for formula in formulas]
    return {name for parts in quoted for part in parts for name in symbols_of(part)}


def _is_single(name: Symbol) -> bool:
    return not isinstance(name, Element) and all(place.is_Integer for place in getattr(name, "indices", ()))


def _ends_in(node: Basic) -> Sequence[Expr]:
    if isinstance(node, Aggregate):
        return ends_of(node.plate)
    if isinstance(node, SumOf) and runs_over_members(node):
        return node.args[2:]  # type: ignore[no-any-return]
    return node.args[1:] if isinstance(node, Slice) else ()


def _ranges_needed(formula: Basic, model: Model) -> Iterator[Expr]:
    """That `x[3]` is a member, and that an index which nothing runs over lies in its plate."""
    free = _names([formula]) - {EACH}
    for node in every_node(formula):
        if isinstance(node, At) and model.owner(node) == node.sample and node.sample in model.variables:
            variable = model.variables[node.sample]
            places = variable.places(node)
            for plate in variable.plates:
                place, (first, last) = places[index_of(plate)], ends_of(reindexed(plate, places))
                if isinstance(place, Index) and place in free:
                    yield InRange(place, first, last)
                elif place.is_Integer:
                    yield AtMost(place, last)
        elif hasattr(node, "whole") and node.whole.is_Matrix:
            pairs = zip(node.args[1:], node.whole.shape, strict=False)
            yield from (AtMost(place, S(size)) for place, size in pairs if place.is_Integer and not S(size).is_Integer)
