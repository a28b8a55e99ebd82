"""Trials of a claim with vectors and matrices: at several small sizes, and entry by entry."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, cycle, islice, product
from typing import Any

from sympy import Expr, ImmutableMatrix, Integer, Rational, Symbol, Tuple

from symbayes.algebra.calculus import Binder, Computed, Values
from symbayes.algebra.matrices import concrete
from symbayes.algebra.matrices.arithmetic import is_listable
from symbayes.algebra.matrices.entries import explicit, finished
from symbayes.algebra.matrices.nodes import COUNTS, DEFINITE, REAL, SIMPLEX, shape_of
from symbayes.algebra.nodes import Label, by_name, contains, has_arrays, subexpressions, symbols_of
from symbayes.errors import CannotDerive
from symbayes.model.data import Data
from symbayes.model.facts import Facts
from symbayes.numeric.evaluate.scope import CLOSED
from symbayes.oracle.points import as_data, sample_points
from symbayes.oracle.spaces import last_entry_named
from symbayes.verify.claims import Link, Reading
from symbayes.verify.trials.domain import Domain
from symbayes.verify.trials.trial import Names, Trial

ENTRY = Label("entry")  # in a point: which entry of the sides is read there
USUAL_POINTS = 8
_RARE = Rational(1, 10**4)
_SIZES = ((2,), (3,), (1,), (2, 3), (3, 2), (4, 2, 3), (1, 3, 2), (3, 1, 4), (2, 2, 3), (4,), (5,))
_SCALES = (Integer(-1), Integer(40), Rational(1, 40), Integer(-40), Integer(0))


class ArrayDomain(Domain):
    """Arrays are drawn afresh or rescaled. A search moves only the numbers on which no array depends."""

    def usual_points(self) -> Iterator[Values]:
        return chain(islice(self.drawn(self.data, 0), USUAL_POINTS), self._of_each_size())

    @cached_property
    def free(self) -> list[Symbol]:
        return sorted(super().free, key=lambda name: bool(name.is_Matrix))

    def drawn(self, data: Data, seed: int) -> Iterator[Values]:
        points = sample_points(self._exprs, self.model, data, self.conditions, seed)
        return map(self._without_inventions, points)

    def movable(self, point: Values) -> list[Symbol]:
        return [name for name in super().movable(point) if not name.is_Matrix and name not in self._held]

    def moved(self, point: Values, name: Symbol, value: Any) -> Values | None:
        return super().moved(point, name, value) if name in self.movable(point) else None

    def rescaled(self, point: Values) -> Iterator[Values]:
        """With one array, or all, made large, small, opposite or zero, as far as the model allows."""
        arrays = [name for name in self.free if name.is_Matrix and name.space in (REAL, DEFINITE)]
        arrays = [name for name in arrays if getattr(point.get(name), "is_Matrix", False)]
        changes = [
            {name: point[name] * factor for name in names}
            for factor, names in product(_SCALES, dict.fromkeys([*((name,) for name in arrays), tuple(arrays)]))
            if names and (factor > 0 or all(name.space == REAL for name in names))
        ]
        for change in chain(changes, self._lopsided(point)):
            facts = Facts((), as_data(other := {**point, **change}, self.data))
            if all(facts.holds(test) for test in self._stated if symbols_of(test).intersection(change)):
                yield other

    def _lopsided(self, point: Values) -> Iterator[dict[Symbol, Expr]]:
        """Probabilities that are nearly all on one entry."""
        for name in (name for name in self.free if name.is_Matrix and name.space == SIMPLEX):
            size = len(point[name]) if getattr(point.get(name), "is_Matrix", False) else 0
            for top in range(size):
                cells = [_RARE if k != top else 1 - (size - 1) * _RARE for k in range(size)]
                yield {name: ImmutableMatrix(cells)}

    @property
    def _stated(self) -> list[Expr]:
        return [*self.model.assumptions, *self.conditions]

    @cached_property
    def _held(self) -> frozenset[Symbol]:
        arrays = (node for node in subexpressions(Tuple(*self._exprs, *self._known, *self._stated)) if node.is_Matrix)
        sizes = (size for array in arrays for size in (*shape_of(array), getattr(array, "total", None)) if size)
        return symbols_of(Tuple(*sizes, *self.sizes.values(), *filter(has_arrays, (*self.tests, *self._stated))))

    def _of_each_size(self) -> Iterator[Values]:
        """One point for each way to size the arrays: small and larger, equal and unequal, wide and tall."""
        sizes = (n for node in subexpressions(Tuple(*self._exprs)) if node.is_Matrix for n in shape_of(node))
        lengths = sorted(symbols_of(Tuple(*sizes)) - self.data.symbols, key=by_name)
        names = (*self.symbols, *self.model.variables)
        least = 2 if any(name.is_Matrix and name.space in (SIMPLEX, COUNTS) for name in names) else 1
        least = max(least, last_entry_named([*self._exprs, *self._stated]))
        patterns = dict.fromkeys(tuple(max(k, least) for k in islice(cycle(row), len(lengths))) for row in _SIZES)
        for seed, pattern in enumerate(patterns if lengths else (), 1):
            sized = self.data.with_numbers(dict(zip(lengths, map(Integer, pattern), strict=True)))
            settled = (test for test in self._stated if symbols_of(test) <= sized.symbols)
            if all(Facts((), sized).holds(test) is not False for test in settled):
                yield from islice(self.drawn(sized, seed), 1)


class ArrayTrial(Trial):
    """A claim may have a value, or fail, at one size only, so every usual point is read."""

    domain: ArrayDomain
    least_points = USUAL_POINTS

    def __init__(self, link: Link, domain: ArrayDomain) -> None:
        self._cells: dict[tuple[Any, ...], list[Expr]] = {}
        super().__init__(link, domain)
        if not contains(Tuple(link.left, link.right), (Binder, Computed)):
            self.effort = CLOSED  # a determinant is a closed form, once the matrix has a value
        self.price, self.setting = max(self.effort, 1), ", in small dimensions"

    def first_points(self) -> Iterator[Values]:
        return self.usual_points()

    def full_points(self) -> Iterator[Values]:
        for point in self.usual_points():
            yield point
            yield from () if self.link.relation in "=∝" else self.domain.rescaled(point)

    def varied(self, point: Values) -> Iterator[Values]:
        data = as_data(point, self.domain.data).without(self.link.varying)
        others = islice(self.domain.drawn(data, len(_SIZES) + 1), 3)
        return (other for other in others if any(other.get(name) != point.get(name) for name in self.link.varying))

    def named(self, names: Names, point: Values) -> Names:
        if len(self._entries(self.link.left, point)) == 1:
            return names
        left = self._at(self.link.left, point)
        row, column = divmod(point.get(ENTRY, 0), width := left.cols if left.is_Matrix else 1)
        place = f"({row + 1}, {column + 1})" if width > 1 else row + 1
        return f"{names[0]}'s entry {place}", f"{names[1]}'s"

    def _read(self, point: Values, digits: int) -> Reading:
        """Of the first entry that fails, if one does."""
        count, other = (len(self._entries(side, point)) for side in self.link[:3:2])
        if count != other:
            raise CannotDerive("the sides have different numbers of entries")
        readings = []
        for k in range(count):
            readings.append(super()._read({**point, ENTRY: k}, digits))
            if not readings[-1].holds:
                return readings[-1]
        return readings[0]

    def _are_equal(self, left: Expr, right: Expr, point: Values, wary: bool = False) -> bool:
        return super()._are_equal(self._side(left, point), self._side(right, point), point, wary)

    def _by_complements(self, expr: Expr, point: Values) -> None:
        return None

    def _side(self, side: Expr, point: Values) -> Expr:
        if side == self._difference:
            return self._side(self.link.left, point) - self._side(self.link.right, point)
        return self._entries(side, point)[point.get(ENTRY, 0)] if point and side != 0 else side

    def _at(self, side: Expr, point: Values) -> Expr:
        value = finished(as_data(point, self.domain.data).put_in(side))
        return explicit(value) if value.is_Matrix and is_listable(value) else value

    def _entries(self, side: Expr, point: Values) -> list[Expr]:
        if (key := (side, *(value for name, value in point.items() if name.is_symbol))) not in self._cells:
            self._cells[key] = cells_of(self._at(side, point))
        return self._cells[key]


def cells_of(side: Expr) -> list[Expr]:
    if isinstance(side, Tuple):
        return [cell for part in side for cell in cells_of(part)]
    return list(concrete.entries_of(side)) if concrete.is_concrete(side) else [side]
