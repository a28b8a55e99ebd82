"""Which names are indexed, and over what ranges: a sample by its own line, and a constant by the lines that use it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from symbayes.families import families_named
from symbayes.notation import tree
from symbayes.notation.tree import Node, Statement
from symbayes.problem.reading.lines import SUMS, Axis, is_indexed, letter_of, names_in, shifted_letter

Line = tuple[Sequence[str], Sequence[Axis], Sequence[Node]]
"""The names that a line declares, its axes and its formulas."""
Shapes = Mapping[str, tuple[tuple[Node, ...], Statement]]
_NOT_SAMPLES = ("E", "Var", "SD", "Cov", "Corr", "P", "Pr")


def axes_of(lines: Sequence[Line], shapes: Shapes, defined: Collection[str]) -> dict[str, tuple[Axis, ...]]:
    found = {name: tuple(axes) for names, axes, _ in lines if axes for name in names}
    everywhere = {axis.letter: axis for _, axes, _ in reversed(lines) for axis in axes}
    for _, axes, formulas in lines:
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
    calls = (node for top in formulas for node in tree.walk(top) if isinstance(node, tree.Call))
    return any(
        "simplex" in getattr(family, "arrays", {}).values() and row in tree.walk(call.arguments[-1])
        for call in calls
        for family in (families_named(call.name) if call.arguments and not call.square else ())
    )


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
