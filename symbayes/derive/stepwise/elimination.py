"""Sums and integrates unknowns out of a product of tables, fewest neighbours first, so a chain costs its length."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from flint import arb

from symbayes.algebra.kernel import Support
from symbayes.derive.stepwise.arithmetic import Arithmetic, Value
from symbayes.derive.stepwise.pieces import Integrator, Key, NoClosedForm, Piece
from symbayes.errors import CannotDerive

MAX_CELLS = 20_000
MAX_NEIGHBOURS = 60


class Table:
    """For each value of some finite unknowns, its `labels`, a sum of pieces in the other `unknowns`.

    A cell's key numbers those values from 0. A cell that is zero is left out.
    """

    __slots__ = ("cells", "labels", "scope", "unknowns")

    def __init__(self, labels: tuple[Key, ...], unknowns: Iterable[Key], cells: dict[tuple[int, ...], list[Piece]]):
        self.labels, self.unknowns, self.cells = labels, frozenset(unknowns), cells
        self.scope = self.unknowns.union(labels)


class TooManyCases(CannotDerive):
    def __init__(self) -> None:
        super().__init__(f"this is a sum over more than {MAX_CELLS:,} cases of the unknown labels")


class _Turn(NamedTuple):
    is_label: bool  # a label goes last, as given its value the others have closed forms
    neighbours: int
    key: Key


class Eliminator:
    """Remembers each step, so that a filter at one time and at the next share their work."""

    def __init__(self, supports: Mapping[Key, Support], arithmetic: Arithmetic) -> None:
        self.arithmetic, self.integrated = arithmetic, Integrator(supports, arithmetic)
        self._supports = supports
        self._done: dict[tuple[Key, tuple[Table, ...]], Table] = {}

    def reduced(self, tables: Sequence[Table], kept: Collection[Key]) -> Table:
        """The product of the tables with every unknown but these gone."""
        holding: dict[Key, dict[Table, None]] = defaultdict(dict)
        beside: dict[Key, set[Key]] = defaultdict(set)
        left = dict.fromkeys(tables)

        def enter(table: Table) -> None:
            for key in table.scope:
                holding[key][table] = None
                beside[key] |= table.scope

        def turn(key: Key) -> _Turn:
            return _Turn(key not in self._supports, len(beside[key]), key)

        for table in tables:
            enter(table)
        waiting = sorted(turn(key) for key in holding if key not in kept)
        while waiting:
            first = heapq.heappop(waiting)
            if (x := first.key) not in holding or first != turn(x):
                continue
            involved = tuple(holding[x])
            try:
                new = self._without(x, involved)
            except NoClosedForm:
                continue  # it is tried again once a neighbour has gone
            for table in involved:
                del left[table]
                for key in table.scope:
                    del holding[key][table]
            del holding[x]
            left[new] = None
            enter(new)
            for key in new.scope:
                beside[key].discard(x)
                if key not in kept:
                    heapq.heappush(waiting, turn(key))
        if holding.keys() - kept:
            raise NoClosedForm
        return self.multiplied(list(left))

    def _without(self, x: Key, tables: tuple[Table, ...]) -> Table:
        if (x, tables) not in self._done:
            whole = self.multiplied(tables)
            if len(whole.unknowns) > MAX_NEIGHBOURS:
                raise CannotDerive(f"more than {MAX_NEIGHBOURS} unknowns would have to be integrated out together")
            self._done[x, tables] = self._summed(whole, x) if x in whole.labels else self._integrated(whole, x)
        return self._done[x, tables]

    def _integrated(self, table: Table, x: Key) -> Table:
        cells = {at: self.merged([self.integrated(p, x) for p in pieces]) for at, pieces in table.cells.items()}
        return Table(table.labels, table.unknowns - {x}, cells)

    def _summed(self, table: Table, x: Key) -> Table:
        place, cells = table.labels.index(x), defaultdict[tuple[int, ...], list[Piece]](list)
        for at, pieces in table.cells.items():
            cells[at[:place] + at[place + 1 :]] += pieces
        labels = table.labels[:place] + table.labels[place + 1 :]
        return Table(labels, table.unknowns, {at: self.merged(pieces) for at, pieces in cells.items()})

    def merged(self, pieces: list[Piece]) -> list[Piece]:
        """With those that differ only in scale added up."""
        if len(pieces) == 1:
            return pieces
        found: dict[Value, Piece] = {}
        for piece in pieces:
            is_exact = arb not in map(type, piece.statistics.values())
            key = frozenset(piece.statistics.items()) if is_exact else id(piece)
            if key in found:
                piece = piece._replace(scale=self.arithmetic.short(found[key].scale + piece.scale))
            found[key] = piece
        return list(found.values())

    def multiplied(self, tables: Sequence[Table]) -> Table:
        labels: tuple[Key, ...] = ()
        cells: dict[tuple[int, ...], list[Piece]] = {(): [Piece(self.arithmetic.one, {})]}
        for table in sorted(tables, key=lambda table: len(table.labels)):
            shared = [k for k, label in enumerate(table.labels) if label in labels]
            new = [k for k in range(len(table.labels)) if k not in shared]
            places, matching = [labels.index(table.labels[k]) for k in shared], defaultdict(list)
            for at, pieces in table.cells.items():
                matching[tuple([at[k] for k in shared])].append((tuple([at[k] for k in new]), pieces))
            joined, count = {}, 0
            for at, own in cells.items():
                for more, pieces in matching[tuple([at[k] for k in places])]:
                    if (count := count + len(own) * len(pieces)) > MAX_CELLS:
                        raise TooManyCases
                    joined[at + more] = self.merged([a.times([b], self.arithmetic) for a, b in product(own, pieces)])
            labels, cells = (*labels, *(table.labels[k] for k in new)), joined
        return Table(labels, (key for table in tables for key in table.unknowns), cells)
