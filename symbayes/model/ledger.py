"""What the solution of an exercise has shown so far, so that each result is derived once and cited afterwards."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable
from copy import copy
from typing import Any, NamedTuple

from sympy import Basic, Expr

from symbayes.algebra.nodes import Label

ABOVE = Label("above")


class Footing(NamedTuple):
    """The lines of a model that a result rests on."""

    laws: frozenset[Hashable] = frozenset()
    forms: frozenset[Hashable] = frozenset()  # the same, whatever the constants in them


class Ledger:
    def __init__(self) -> None:
        self.part = ""  # the part being solved, as a reader would cite it: `(b)`
        self.footing: Callable[[Basic], Footing] = lambda _: Footing()  # of a query, in the model in force
        self.in_view: set[Hashable] = set()  # results that the reader has just seen, and needs no reminder of
        self.own_names: dict[Expr, Expr] = {}  # the author's, by what they stand for
        self.taken: Collection[str] = ()  # the letters that the source uses
        self.random: Collection[Expr] = ()
        self.formulas: dict[tuple[Expr, Hashable], Expr] = {}  # the arrangement by which each result is known
        self._parts: dict[Hashable, str] = {}  # for each result, the part that derived it

    def copy(self) -> Ledger:
        twin = copy(self)
        twin.in_view, twin.formulas, twin._parts = set(self.in_view), dict(self.formulas), dict(self._parts)
        return twin

    def __contains__(self, result: Hashable) -> bool:
        return result in self._parts

    def add(self, result: Hashable) -> None:
        self._parts.setdefault(result, self.part)
        self.in_view.add(result)

    def place_of(self, result: Hashable) -> Expr:
        """To follow "From": an earlier part's label, or else "above"."""
        part = self._parts[result]
        return Label(part) if part and part != self.part else ABOVE

    def is_in_this_part(self, result: Hashable) -> bool:
        return self._parts[result] == self.part

    def of_kind(self, *kinds: str) -> list[tuple[Any, ...]]:
        """The results whose keys start with one of these words, in the order in which they were shown."""
        wanted = set(kinds)
        return [key for key in self._parts if isinstance(key, tuple) and key[0] in wanted]
