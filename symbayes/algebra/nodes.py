"""The base of our expression nodes, and the symbols.

Our nodes are inert: building one never evaluates it, so `Γ(10^9)` costs nothing and working shows what was built.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any, Self

from sympy import Basic, Expr, ImmutableMatrix, Lambda, Symbol
from sympy.core.symbol import Str


class Inert(Expr):
    is_commutative = True
    is_real = True
    folds = False  # whether `written.folded` may reduce it
    takes_samples_whole = False  # if so, an `Element` among its arguments is the sample, not one member
    is_number = False  # keeps SymPy from evaluating a node to learn its sign

    def __new__(cls, *args: Any) -> Self:
        node: Self = _shared(cls, *args)  # type: ignore[arg-type]  # mypy takes no subclass of Any for hashable
        return node

    @classmethod
    def of(cls, parts: Sequence[Expr]) -> Expr:
        """A node of these parts, or the part itself if there is just one."""
        return parts[0] if len(parts) == 1 else cls(*parts)

    def reduced(self) -> Expr:
        """A simpler node that is always equal and cheap to find, given that the arguments are reduced."""
        return self

    @property
    def bound(self) -> frozenset[Symbol]:
        """The symbols that this node binds in its first argument."""
        return frozenset()

    @property
    def free_symbols(self) -> set[Symbol]:
        return set(symbols_of(self))

    def _sympystr(self, printer: Any) -> str:
        return f"{type(self).__name__}({', '.join(map(printer.doprint, self.args))})"


@lru_cache(maxsize=4096, typed=True)
def _shared(kind: type, *args: Any) -> Any:
    """Equal nodes are one object, and so compare at once."""
    return Expr.__new__(kind, *[Str(arg) if isinstance(arg, str) else arg for arg in args])


class OfArrays:
    """Marks the symbols and nodes of `algebra.matrices`, which is imported only where a problem needs it."""


class Element(Symbol):
    """The general member `x[i]` of a sample. As a condition or a subject it stands for the whole sample."""

    def at(self, position: int) -> Item:
        return item(self.name, position)


class Item(Symbol):
    """One member of a sample or a vector, named like `theta[1]`."""

    @property
    def owner(self) -> str:
        return str(self.name.partition("[")[0])

    @property
    def sample(self) -> Element:
        return element(self.owner)

    @property
    def position(self) -> int:
        return int(self.name.partition("[")[2][:-1])


class Label(Inert):
    """A category or an action, such as `"benign"`."""

    @property
    def text(self) -> str:
        return str(self.args[0].name)


@lru_cache(maxsize=4096)
def symbol(name: str) -> Symbol:
    """Every symbol is real and nothing more; what else is known about it is kept in `Facts`.

    A variable declared as a square is named like `sigma^2`.
    """
    return Symbol(name, real=True)


@lru_cache(maxsize=4096)
def element(name: str) -> Element:
    return Element(name, real=True)


def item(name: str, position: int) -> Item:
    return Item(f"{name}[{position}]", real=True)


def by_name(name: Symbol) -> str:
    """A sort key, so that nothing depends on the order of a set."""
    return str(name.name)


@lru_cache(maxsize=16384)
def symbols_of(expr: Basic) -> frozenset[Symbol]:
    """The free symbols, remembered. A sum over a sample depends on its `Element`."""
    if expr.is_symbol:
        return frozenset((expr,))
    if isinstance(expr, Lambda):
        return symbols_of(expr.expr) - set(expr.variables)
    if isinstance(expr, Inert) and (bound := expr.bound):
        rest = (symbols_of(arg) for arg in expr.args[1:] if arg not in bound)
        return (symbols_of(expr.args[0]) - bound).union(*rest)
    return frozenset().union(*map(symbols_of, expr.args))


def subexpressions(expr: Basic) -> Iterator[Basic]:
    waiting = [expr]
    while waiting:
        yield (node := waiting.pop())
        waiting += node.args[::-1]


def has_arrays(expr: Basic) -> bool:
    """Whether a vector or a matrix stands anywhere in it."""
    return contains(expr, (OfArrays, ImmutableMatrix))


def contains(expr: Basic, kinds: type | tuple[type, ...]) -> bool:
    return _includes(_types_in(expr), kinds)


@lru_cache(maxsize=16384)
def _types_in(expr: Basic) -> frozenset[type]:
    return frozenset((type(expr),)).union(*map(_types_in, expr.args))


@lru_cache(maxsize=4096)
def _includes(types: frozenset[type], kinds: type | tuple[type, ...]) -> bool:
    return any(map(issubclass, types, repeat(kinds)))


def occurs_in(variable: Basic, expr: Basic, kinds: type | tuple[type, ...]) -> bool:
    """Whether the expression depends on the variable through a node of these kinds."""
    if variable not in symbols_of(expr):
        return False
    return isinstance(expr, kinds) or any(occurs_in(variable, arg, kinds) for arg in expr.args)
