"""The values that a compiled formula reads, and the raising of precision until its result is good enough."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from functools import singledispatch
from typing import Any

from flint import arb
from sympy import Basic

from symbayes.algebra.calculus import Values
from symbayes.algebra.nodes import At, Element, Label, element
from symbayes.errors import CannotDerive, InputError
from symbayes.numeric.balls import (
    MAX_PRECISION,
    ZERO,
    Ball,
    ball,
    digits_for,
    has_been_rounded,
    is_infinite,
    is_signed,
    precision,
    real,
    two_to,
    widened,
)

Formula = Callable[["Scope"], Ball]

# What a formula holds, which sets how far its accuracy is pushed to tell a tiny result from zero.
CLOSED, SEARCHED, NESTED = 0, 1, 2


class Constant:
    """A part of a formula that a loop does not change. As a key of a scope, it is worked out on first use."""

    __slots__ = ("formula", "inputs")

    def __init__(self, formula: Formula, inputs: frozenset[Basic] = frozenset()) -> None:
        self.formula, self.inputs = formula, inputs


_MARGIN = 14  # bits to spare, so that mild cancellation does not call for a second search


@singledispatch
def value_in(value: object, scope: Scope) -> Ball:
    """A given value may itself be a formula. The compiler registers how to work one out."""
    raise CannotDerive("{} has no value", value)


class Scope(dict[Any, Ball]):
    """Balls at one precision, made from the caller's values as they are needed.

    `bits` is the precision of arithmetic, and `goal` the relative accuracy, in bits, asked of integrals and searches.
    """

    __slots__ = ("bits", "bound", "columns", "diffuse", "frozen", "goal", "own", "parent", "values_given")

    def __init__(self, values: Values, bits: int, goal: int, bound: tuple[Basic, ...] = ()) -> None:
        self.values_given, self.bits, self.goal, self.bound = values, bits, goal, bound
        self.parent: Scope | None = None
        self.diffuse = False
        """Whether an integral is running, in which a tie has no weight and need not be settled."""
        self.frozen = False
        """Whether remembered results count as exact, as they may where only a function's changes matter."""
        self.own: tuple[Basic, ...] = ()
        self.columns: dict[Basic, Hashable] = {}

    def __missing__(self, key: Any) -> Ball:
        if self.parent is not None:
            if isinstance(key, Constant) and not key.inputs.isdisjoint(self.own):
                return key.formula(self)  # an inner loop asks, and will keep it; this loop changes it
            value = self.parent[key]
        elif isinstance(key, Constant):
            value = key.formula(self)
        else:
            value = self.converted(self.given(key))
        self[key] = value
        return value

    def given(self, name: Basic) -> Any:
        """The caller's own value for a symbol."""
        if name in self.values_given:
            return self.values_given[name]
        if isinstance(name, At) and (owner := element(name.owner)) in self.values_given:
            members = self.values_given[owner]
            if not 1 <= name.position <= len(members):
                raise InputError(f"{name.owner} has {len(members)} members, so there is no {name.name}")
            return members[name.position - 1]
        raise CannotDerive("{} has no value", name)

    @property
    def digits(self) -> int:
        """To ask of a search that runs outside this package."""
        return digits_for(self.goal + _MARGIN)

    def trusted(self, result: Any) -> Ball:
        """What such a search gave, as a ball: a short binary number, like a count, is taken to be exact."""
        value = self.converted(result)
        if isinstance(result, Basic) or not value.is_finite() or value.is_exact() and value.bits() < 48:
            return value
        return widened(value, value * two_to(-self.goal - _MARGIN))

    def converted(self, value: Any) -> Ball:
        if isinstance(value, Label):
            return value
        if isinstance(value, Basic) and not value.is_Rational:
            others = {name: other for name, other in self.values_given.items() if other is not value}
            return value_in(value, Scope(others, self.bits, self.goal))
        if isinstance(value, list | tuple):
            raise CannotDerive("a whole sample stands where one number is needed")
        return ball(value)

    def child(self, *variables: Basic) -> Scope:
        """A scope for a loop, which sets its variables before each use."""
        inner = Scope(self.values_given, self.bits, self.goal, (*self.bound, *variables))
        inner.parent, inner.own, inner.columns = self, variables, self.columns
        inner.diffuse, inner.frozen = self.diffuse, self.frozen
        return inner

    def sharper(self, bits: int, goal: int, frozen: bool | None = None) -> Scope:
        """The same values at another precision."""
        scope = Scope(self.values_given, bits, goal, self.bound)
        scope.columns, scope.frozen = self.columns, self.frozen if frozen is None else frozen
        for variable in self.bound:
            scope[variable] = self[variable]
        return scope

    def as_values(self) -> Values:
        """For code outside this package: the caller's values, and those of the loops that are running."""
        looping = {name: self[name] for name in self.bound}
        return {**self.values_given, **{name: real(x) if isinstance(x, arb) else x for name, x in looping.items()}}

    def is_rounded(self, names: frozenset[Basic]) -> bool:
        """Whether any of these has a value that an earlier calculation has rounded."""
        given = (self.values_given.get(name, 0) for name in names if name not in self.bound)
        return any(map(has_been_rounded, given))


def is_sample(name: Basic, value: Any) -> bool:
    return isinstance(name, Element) and hasattr(value, "__len__")


def sharper_scopes(scope: Scope, effort: int, first: Ball) -> Iterator[Scope]:
    """Ever more precise scopes, as far as is affordable, after one that gave the value `first`."""
    bits, goal = scope.bits, scope.goal
    if effort != CLOSED and (accuracy := first.rel_accuracy_bits()) > 0:
        lacking = max(goal - accuracy, 0) + 12
        bits, goal = bits + 64 * (1 + lacking // 64), goal + lacking
        yield scope.sharper(bits, goal)
    limit = (MAX_PRECISION, 200, 120)[effort]
    while True:
        if effort == CLOSED:
            bits = min(3 * bits, max(limit, 2 * scope.bits))
            goal = scope.goal + bits - scope.bits
        else:
            step = max(72, goal if effort == SEARCHED else 0)
            bits, goal = bits + step + 64, goal + step
        yield scope.sharper(bits, goal)
        if (bits if effort == CLOSED else goal) >= limit:
            return


def settled(formula: Formula, scope: Scope, effort: int, first: Ball) -> Ball:
    """A value whose sign was in doubt: now with a sign, or exactly zero if it vanishes at every precision."""
    if first.is_zero():
        return first
    value = first
    for sharper in sharper_scopes(scope, effort, first):
        with precision(sharper.bits):
            value = formula(sharper)
        if is_signed(value) and value.rel_accuracy_bits() > 8 or value.is_zero() or is_infinite(value):
            return value
    return ZERO if vanishes(first, value) else value


def vanishes(first: Ball, last: Ball) -> bool:
    """Whether more precision has only narrowed the ball around zero."""
    if not last.is_finite() or is_signed(last):
        return False
    return bool(last.rad() * 2**32 < first.rad()) if first.is_finite() else bool(last.rad() < 1e-100)
