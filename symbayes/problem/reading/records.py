"""A declaration, a `let` and a `given`, as the scope files them: still as written."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from symbayes.families import families_named
from symbayes.notation import tree
from symbayes.notation.tree import Node, Statement, named_arguments
from symbayes.notation.vocabulary import Convention
from symbayes.problem.reading.lines import FROM_LIKELIHOOD, Axis


class Declaration(NamedTuple):
    """`names relation right for ranges`, the relation being `~`, `=` or `∝`. A square is named like `sigma^2`."""

    names: tuple[str, ...]
    conditions: tuple[Node, ...]
    relation: str
    right: Node
    ranges: tuple[Node, ...]
    axes: tuple[Axis, ...]
    conventions: Mapping[str, Convention]
    statement: Statement

    @property
    def is_from_likelihood(self) -> bool:
        return isinstance(self.right, tree.Call) and self.right.name in FROM_LIKELIHOOD

    @property
    def is_of_arrays(self) -> bool:
        """Whether it names a family that has a vector or a matrix as a parameter."""
        families = (family for part in self.components for family in families_named(getattr(part, "name", "")))
        return any(hasattr(family, "arrays") for family in families)

    @property
    def has_indices(self) -> bool:
        return "[" in self.statement.text or bool(self.axes)

    @property
    def components(self) -> list[Node]:
        """The distributions of a mixture, or else the one that is named."""
        terms = self.right.terms if isinstance(self.right, tree.Sum) else (self.right,)
        parts = [term.factors[-1] if isinstance(term, tree.Product) and terms[1:] else term for term in terms]
        return parts if self.relation == "~" else []

    @property
    def is_unspecified(self) -> bool:
        return getattr(self.right, "name", "") == "any" and not self.has_moments_only

    @property
    def has_moments_only(self) -> bool:
        arguments = self.right.arguments if isinstance(self.right, tree.Call) and self.right.name == "any" else ()
        return any(name in ("mean", "var", "sd") for name in named_arguments(arguments))


class Definition(NamedTuple):
    """A `let`. `part` says which end of an interval the name takes."""

    parameters: tuple[str, ...] | None
    body: Node
    part: tuple[int, int] | None
    statement: Statement


class Assigned(NamedTuple):
    """A `given`. The value is a node, or a Python number or sequence."""

    target: Node
    value: Any
    statement: Statement
