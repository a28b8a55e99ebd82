"""The base of our expression nodes, and the symbols.

Our nodes are inert: building one never evaluates it, so `Γ(10^9)` costs nothing and working shows what was built.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any, Self

from sympy import Basic, Expr, ImmutableMatrix, Lambda, Mul, S, Symbol
from sympy.core.symbol import Str

_INFINITIES = tuple(map(type, (S.Infinity, S.NegativeInfinity, S.ComplexInfinity)))


class Inert(Expr):
    is_commutative = True
    is_real = True
    folds = False  # whether `written.folded` may reduce it
    takes_samples_whole = False  # if so, an `Element` among its arguments is the sample, not one member
    is_of_whole_samples = False  # if so, that goes for every `Element` within it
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


class Index(Symbol):
    """A position that a sum, a product or a declaration runs over. One that is left free is a plain symbol."""


EACH = Index("each", real=True)
"""The index of an `Element`. Samples of one size run along it together, whatever letters they were declared with."""


class Element(Symbol):
    """The general member `x[i]` of a sample with one index. As a condition or a subject it is the whole sample."""

    indices = (EACH,)

    @property
    def sample(self) -> Element:
        return self

    def at(self, *indices: Expr | int) -> Symbol:
        return self if indices == (EACH,) else _at(self, *map(S, indices))

    def member(self, indices: tuple[Expr, ...]) -> At:
        return At(self, indices)

    def alone(self) -> Symbol:
        """The plain symbol of the same name and kind."""
        return symbol(self.name)


class At(Symbol):
    """Any other member: `x[1]`, `x[t - 1]`, `y[i, j]` or `mu[z[i]]`. It is a symbol, so algebra takes it whole."""

    sample: Element
    indices: tuple[Expr, ...]

    def __new__(cls, sample: Element, indices: tuple[Expr, ...]) -> At:
        member: At = Symbol.__xnew__(cls, f"{sample.name}[{', '.join(map(str, indices))}]", real=True)
        member.sample, member.indices = sample, indices
        return member

    def __getnewargs_ex__(self) -> Any:
        return (self.sample, self.indices), {}

    def _hashable_content(self) -> tuple[Any, ...]:
        return (self.name, self.sample, *self.indices)

    @property
    def owner(self) -> str:
        return str(self.sample.name)

    @property
    def is_numbered(self) -> bool:
        """Whether it is like `x[3]`, with one index that is a number."""
        return len(self.indices) == 1 and bool(self.indices[0].is_Integer)

    @property
    def position(self) -> int:
        return int(self.indices[0])


@lru_cache(maxsize=16384)
def _at(sample: Element, *indices: Expr) -> At:
    return sample.member(indices)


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


def item(name: str, position: int) -> At:
    return _at(element(name), S(position))


@lru_cache(maxsize=256)
def index(letter: str) -> Index:
    return Index(letter, real=True)


def by_name(name: Symbol) -> str:
    """A sort key, so that nothing depends on the order of a set."""
    return str(name.name)


@lru_cache(maxsize=16384)
def symbols_of(expr: Basic) -> frozenset[Symbol]:
    """The free symbols, remembered. A sum over a sample depends on its `Element`."""
    if expr.is_symbol:
        return frozenset((expr,)).union(*map(symbols_of, expr.indices if isinstance(expr, At) else ()))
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


def split_factors(term: Expr, is_picked: Callable[[Expr], object]) -> tuple[Expr, Expr]:
    """The product of the factors that are not picked, and that of those that are."""
    factors = Mul.make_args(term)
    picked = list(filter(is_picked, factors))
    return Mul(*(factor for factor in factors if factor not in picked)), Mul(*picked)


def has_arrays(expr: Basic) -> bool:
    """Whether a vector or a matrix stands anywhere in it."""
    return contains(expr, (OfArrays, ImmutableMatrix))


def is_infinite(expr: Expr) -> bool:
    """SymPy takes milliseconds to find that it cannot tell, of a formula that holds no infinity."""
    return contains(expr, _INFINITIES) and bool(expr.is_infinite)


def contains(expr: Basic, kinds: type | tuple[type, ...]) -> bool:
    return _includes(_types_in(expr), kinds)


@lru_cache(maxsize=16384)
def _types_in(expr: Basic) -> frozenset[type]:
    return frozenset((type(expr),)).union(*map(_types_in, expr.indices if isinstance(expr, At) else expr.args))


@lru_cache(maxsize=4096)
def _includes(types: frozenset[type], kinds: type | tuple[type, ...]) -> bool:
    return any(map(issubclass, types, repeat(kinds)))


def occurs_in(variable: Basic, expr: Basic, kinds: type | tuple[type, ...]) -> bool:
    """Whether the expression depends on the variable through a node of these kinds."""
    if variable not in symbols_of(expr):
        return False
    return isinstance(expr, kinds) or any(occurs_in(variable, arg, kinds) for arg in expr.args)
