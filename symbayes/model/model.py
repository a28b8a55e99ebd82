"""Random variables, how they depend on each other, and what is assumed of the other symbols."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from sympy import Basic, Expr, S, Symbol

from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import Item, symbols_of
from symbayes.model.data import Data
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, UnspecifiedLaw
from symbayes.model.working import Explain


class Variable(NamedTuple):
    """A random variable with its law given its parents. A sample's symbol is an `Element`, and it has a size.

    A joint density is carried by the last of its variables; the others are flat, and `partners` ties them together.
    Under `theta | x ~ any`, `x` has no law of its own and is only ever a condition.
    """

    symbol: Symbol
    law: Law
    parents: frozenset[Symbol]
    size: Expr | None = None
    partners: frozenset[Symbol] = frozenset()
    origin: Explain | None = None  # the working of a prior that was itself derived


class Model:
    """Immutable. `variables` come parents first. `assumptions` hold `assume` lines and what the families need."""

    def __init__(self, variables: Sequence[Variable] = (), assumptions: Sequence[Expr] = ()) -> None:
        self.variables = {variable.symbol: variable for variable in variables}
        self.assumptions = tuple(assumptions)

    def owner(self, name: Symbol) -> Symbol:
        """The sample that an item like `x[1]` belongs to; any other symbol itself."""
        name = getattr(name, "whole", name)  # an entry of a vector, as a condition
        is_member = isinstance(name, Item) and name not in self.variables and name.sample in self.variables
        return name.sample if is_member else name

    def law_of(self, name: Symbol) -> Law:
        """As declared; for a member, that of its sample."""
        return self.variables[self.owner(name)].law

    def with_parameter(self, name: Symbol, support: Support) -> Model:
        """With a fixed symbol as a variable under a flat prior: for questions about its likelihood alone."""
        flat = Variable(name, Law(name, support, S.One, normalised=False), frozenset())
        others = [
            v._replace(parents=v.parents | {name}) if name in v.law.symbols else v for v in self.variables.values()
        ]
        return Model([flat, *others], self.assumptions)

    def is_array(self, name: Symbol) -> bool:
        """Whether a random variable is a vector or a matrix, or a part of one."""
        return bool(self.variables[self.owner(name)].law.shape)

    def involves_arrays(self, expr: Basic) -> bool:
        """Whether a vector or a matrix stands in the expression, or in the law of a variable that it depends on."""
        above = self.ancestry(self.random_in(expr)) if self.has_arrays else ()
        return any(name.is_Matrix for name in symbols_of(expr)) or any(_has_arrays(v.law) for v in above)

    @cached_property
    def has_arrays(self) -> bool:
        return any(_has_arrays(variable.law) for variable in self.variables.values())

    def random_in(self, expr: Basic) -> list[Symbol]:
        """The random variables in an expression, parents first."""
        found = [name for name in symbols_of(expr) if self.owner(name) in self.variables]
        return sorted(found, key=lambda name: (self._positions[self.owner(name)], name.name))

    def ancestry(self, symbols: Iterable[Symbol]) -> list[Variable]:
        """These variables and all that they depend on, parents first."""
        found: set[Symbol] = set()
        waiting = [self.owner(name) for name in symbols]
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                waiting += self.variables[name].parents | self.variables[name].partners
        return [self.variables[name] for name in sorted(found, key=self._positions.__getitem__)]

    def facts(self, known: Collection[Symbol], data: Data) -> Facts:
        """The assumptions, and each variable's range as far as it does not depend on one whose value is unknown."""
        unknown = self.variables.keys() - known
        ranges = (
            condition
            for name, conditions in self._ranges.items()
            for condition in conditions
            if not (symbols_of(condition) - {name}) & unknown
        )
        assumed = (condition for condition in self.assumptions if not symbols_of(condition) & unknown)
        return Facts((*assumed, *ranges), data.without(unknown))

    @cached_property
    def is_unspecified(self) -> bool:
        return any(isinstance(variable.law, UnspecifiedLaw) for variable in self.variables.values())

    @cached_property
    def _positions(self) -> dict[Symbol, int]:
        return {name: position for position, name in enumerate(self.variables)}

    @cached_property
    def _ranges(self) -> dict[Symbol, list[Expr]]:
        return {name: _range_of(variable.law) for name, variable in self.variables.items()}


@lru_cache(maxsize=8192)
def _range_of(law: Law) -> list[Expr]:
    """A long file makes a new model at each line, of the same laws."""
    return law.range_conditions()


def _has_arrays(law: Law) -> bool:
    return bool(law.shape) or any(name.is_Matrix for name in law.symbols)
