"""Which names are indexed, and over what ranges: a sample by its own line, and a constant by the lines that use it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from symbayes.notation import tree
from symbayes.notation.tree import Node, Statement
from symbayes.problem.reading.lines import SUMS, Axis, cases_of, is_indexed, letter_of, names_in, shifted_letter
from symbayes.problem.reading.probabilities import probabilities_in
from symbayes.problem.reading.records import Declaration

Shapes = Mapping[str, tuple[tuple[Node, ...], Statement]]
_NOT_SAMPLES = ("E", "Var", "SD", "Cov", "Corr", "P", "Pr")


def axes_of(lines: Sequence[Declaration], shapes: Shapes, defined: Collection[str]) -> dict[str, tuple[Axis, ...]]:
    found = {name: line.axes for line in lines if line.axes for name in line.names}
    everywhere = {axis.letter: axis for line in reversed(lines) for axis in line.axes}
    for line in lines:
        axes, formulas = line.axes, (*line.statement.items, *line.ranges)
        own = {axis.letter: axis for axis in axes}
        has_sums = bool(SUMS.intersection(names_in(*formulas)))
        letters = everywhere | own if has_sums else own
        for node in (node for top in (*formulas, *(axis.last for axis in axes)) for node in tree.walk(top)):
            if not (isinstance(node, tree.Call) and node.square) or node.name in (*found, *_NOT_SAMPLES):
                continue
            if (used := _axes_at(node, letters, defined)) and _has_members(node.name, used, shapes):
                found[node.name] = used
            elif len(used) == 1 and len(sizes := shapes[node.name][0]) == 2 and _is_of_probabilities(node, formulas):
                found[node.name] = (used[0]._replace(last=sizes[0]),)
    for line in lines:
        for row in _numbered_rows(line):
            sizes = shapes[row.name][0] if row.name in shapes else (tree.Name(f"K_{row.name}", row.span), row)
            if row.name not in (*found, *defined) and len(sizes) == 2:
                found[row.name] = (Axis("k", 1, sizes[0], line.statement),)
    return found


def _axes_at(node: tree.Call, letters: Mapping[str, Axis], defined: Collection[str]) -> tuple[Axis, ...]:
    """An index that is a label says nothing of the range, so that ends at a name of its own."""
    axes = []
    for place, at in enumerate(node.arguments):
        shifted = shifted_letter(at)
        if shifted and shifted[0] in letters:
            axes.append(letters[shifted[0]]._replace(first=1))
        elif letters.keys() & names_in(at) and node.name not in defined:
            line = next(iter(letters.values())).statement
            axes.append(Axis("klm"[place % 3], 1, tree.Name(f"{'KLM'[place % 3]}_{node.name}", at.span), line))
        else:
            return ()
    return () if node.name in defined and len(axes) > 1 else tuple(axes)


def _has_members(name: str, axes: Sequence[Axis], shapes: Shapes) -> bool:
    """An index picks an entry of a declared vector or matrix, unless each member is such a vector."""
    if name not in shapes:
        return True
    sizes = [getattr(size, "name", None) for size in shapes[name][0]]
    last = getattr(axes[0].last, "name", "")
    return len(axes) == 1 and last != sizes[0] and last != f"K_{name}"


def _is_of_probabilities(row: Node, formulas: Sequence[Node]) -> bool:
    """Whether a family takes it as probabilities. Each row of the matrix is then a member, which adds up to 1."""
    return any(row in tree.walk(argument) for argument in probabilities_in(formulas))


def _numbered_rows(line: Declaration) -> Iterator[tree.Call]:
    """Such as the `A[1]` of `Categorical(A[1])`."""
    for case in (case for argument in probabilities_in([line.right]) for case in cases_of(argument)):
        if isinstance(case, tree.Call) and case.square and [*map(type, case.arguments)] == [tree.Number]:
            yield case


def runs_along_each(formulas: Sequence[Node], letter: str, axes: Mapping[str, Sequence[Axis]]) -> bool:
    """Whether the letter does no more than pick members like `x[i]`, of samples that start at 1, outside other sums."""
    nodes = [node for top in formulas for node in tree.walk(top)]
    sums = [node for node in nodes if isinstance(node, tree.Call) and node.name in SUMS and len(node.arguments) > 1]
    own = sum(letter in names_in(node.arguments[1]) for node in sums)
    if sum(letter in names_in(node) for node in sums) > own:
        return False
    members = [node for node in nodes if is_indexed(node) and letter_of(node) == letter and node.name in axes]
    count = sum(isinstance(node, tree.Name) and node.name == letter for node in nodes)
    return count == len(members) + own and all(axes[node.name][0].first == 1 for node in members)
