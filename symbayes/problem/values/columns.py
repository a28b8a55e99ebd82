"""The columns of data files that a model uses: as numbers or as labels, and kept in step with each other."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from symbayes.algebra.nodes import Label
from symbayes.errors import InputError
from symbayes.notation import tree
from symbayes.problem.reading.lines import variable_name
from symbayes.problem.values.column_calls import Request, is_column, requested

if TYPE_CHECKING:
    from symbayes.problem.reading.scope import Scope
    from symbayes.sources.tables.columns import Column

Use = tuple[str, Request]  # a column, with the name that it is given to


class Columns:
    """Reads each data column once, however often the model changes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.paths: list[Path] = []
        self._read: dict[tuple[object, ...], Column] = {}

    def read(self, node: tree.Call, scope: Scope) -> Column:
        """Without the rows in which it, or a column that is paired with it, has a missing value."""
        use = _use_of(node, scope)
        own, partners = self._alone(use, scope), self._partners_with_gaps(use, scope).values()
        fellows = _numbering_with(use[0], scope) if own.labels else set()
        others = self._readable([other for other in _uses(scope) if other[0] in fellows], scope).values()
        if (key := (id(own), tuple(map(id, partners)), tuple(map(id, others)))) not in self._read:
            places = {place for other in partners for place in other.dropped}
            self._read[key] = own.without(places).among({label for other in others for label in other.labels})
        return self._read[key]

    def read_within(self, value: tree.Node, scope: Scope) -> None:
        """A matrix with a column that cannot be read is not known for a matrix, so this raises that column's error."""
        for node in filter(is_column, tree.walk(value)):
            self.read(node, scope)

    def altered(self, scope: Scope) -> dict[str, Column]:
        """By the name that each is given to, the columns that may have lost rows or had their labels numbered."""
        found = {}
        drops = any(request.drops for _, request in _uses(scope))
        for name, call in _calls(scope):
            if drops or is_numbering(name, scope):
                with suppress(InputError):  # it is reported on its own line
                    found[name] = self.read(call, scope)
        return found

    def _partners_with_gaps(self, use: Use, scope: Scope) -> dict[Use, Column]:
        """The other columns whose missing values cost this one their rows."""
        paired = [other for other in _uses(scope) if other != use and other[1].drops and _are_paired(use, other, scope)]
        found = self._readable(paired, scope)
        own = self._alone(use, scope)
        for (name, _), column in found.items():
            if column.length != own.length and (column.dropped or own.dropped):
                raise InputError(
                    f"the lengths do not match: with their missing values, {use[0]} has {own.length} rows, "
                    f"but {name} has {column.length}"
                )
        return {other: column for other, column in found.items() if column.dropped}

    def _readable(self, uses: list[Use], scope: Scope) -> dict[Use, Column]:
        found = {}
        for use in uses:
            with suppress(InputError):  # it is reported on its own line
                found[use] = self._alone(use, scope)
        return found

    def _alone(self, use: Use, scope: Scope) -> Column:
        name, request = use
        beside = (other.name for _, other in _uses(scope) if _is_same_table(request, other))
        width = max(each if isinstance(each, int) else 1 for each in (request.name, *beside))
        takes_labels = name in scope.axes and (is_numbering(name, scope) or _is_named(name, scope))
        return self._file_column(request, takes_labels, 1 + (width > 1))

    def _file_column(self, request: Request, takes_labels: bool, least_width: int) -> Column:
        from symbayes.sources.tables.columns import read_column

        if (key := (request, takes_labels, least_width)) not in self._read:
            self.paths.append(self.folder / request.path)
            self._read[key] = read_column(self.paths[-1], *request[1:], takes_labels, least_width)
        return self._read[key]


def members_of(column: Column, name: str, scope: Scope) -> Sequence[Any]:
    """Text is numbered where the model needs it as an index, and else stays text."""
    if not column.labels or is_numbering(name, scope):
        return column.values
    labels: dict[Any, Label] = {number: Label(label) for number, label in enumerate(column.labels, 1)}
    return tuple(map(labels.__getitem__, column.values))


def is_numbering(name: str, scope: Scope) -> bool:
    """Whether the sample's members are numbers of groups, as in `theta[g[i]]` or `g[i] ~ Categorical(w)`."""
    law = scope.declarations[name].right if name in scope.declarations else None
    return getattr(law, "name", "").lower() == "categorical" or any(_indexed_by(name, scope))


def group_counts(name: str, scope: Scope) -> set[str]:
    """The `J` of `theta[j] for j in 1..J`, if there is a `theta[g[i]]`."""
    axes = (axis for outer, k in _indexed_by(name, scope) for axis in scope.axes.get(outer, ())[k : k + 1])
    return {axis.last.name for axis in axes if axis.first == 1 and isinstance(axis.last, tree.Name)}


def _numbering_with(name: str, scope: Scope) -> set[str]:
    """The samples that must number their labels alike, as in `theta[home[i]] - theta[away[i]]`."""
    targets = {other: set(_indexed_by(other, scope)) for other, _ in _uses(scope)}
    reached = targets.get(name, set())
    for _ in targets:
        reached = reached.union(*(own for own in targets.values() if own & reached))
    return {other for other, own in targets.items() if own & reached}


def _indexed_by(name: str, scope: Scope) -> Iterator[tuple[str, int]]:
    """Each sample or vector that has a member of `name` as an index, with the place of that index."""
    for node in _model_nodes(scope):
        if isinstance(node, tree.Call) and node.square and node.name not in scope.queries.keys() - scope.hidden:
            yield from ((node.name, k) for k, part in enumerate(node.arguments) if _is_member(part, name))


def _is_named(name: str, scope: Scope) -> bool:
    """Whether the model gives its members labels in quotes."""
    comparisons = (node.operands for node in _model_nodes(scope) if isinstance(node, tree.Compare))
    return bool(scope.labels_of(name)) or any(
        any(_is_member(side, name) for side in sides) and any(isinstance(side, tree.Text) for side in sides)
        for sides in comparisons
    )


def _model_nodes(scope: Scope) -> Iterator[tree.Node]:
    return (node for line in scope.model_lines() for item in line.items for node in tree.walk(item))


def _is_member(node: tree.Node, name: str) -> bool:
    return isinstance(node, tree.Call) and node.square and node.name == name


def _calls(scope: Scope) -> Iterator[tuple[str, tree.Call]]:
    for key, given in scope.givens.items():
        if isinstance(given.value, tree.Node) and "column" in given.statement.text:
            name = variable_name(given.target) or key
            yield from ((name, node) for node in tree.walk(given.value) if is_column(node))


def _uses(scope: Scope) -> Iterator[Use]:
    for name, call in _calls(scope):
        with suppress(InputError):
            yield name, requested(call)


def _use_of(node: tree.Call, scope: Scope) -> Use:
    return next((name for name, call in _calls(scope) if call is node), ""), requested(node)


def _are_paired(one: Use, other: Use, scope: Scope) -> bool:
    """Samples over one range are paired. A vector or a matrix has no range, and goes with the columns beside it."""
    ranges = [tree.form(scope.axes[name][0].last) for name, _ in (one, other) if name in scope.axes]
    if ranges[1:]:
        return ranges[0] == ranges[1]
    is_beside = _is_same_table(one[1], other[1]) and one[1].rows == other[1].rows
    return one[0] == other[0] or (scope.may_have_arrays and is_beside)


def _is_same_table(one: Request, other: Request) -> bool:
    return os.path.normpath(one.path) == os.path.normpath(other.path) and one.sheet == other.sheet
