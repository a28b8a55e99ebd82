"""Formulas that are stated for a general member, put at other positions and into other formulas."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce

from sympy import Expr, S, Symbol, Tuple

from symbayes.algebra.nodes import EACH, Index, contains, index, symbols_of
from symbayes.algebra.samples import Aggregate, ends_of, index_of, plate_of, reindexed, total
from symbayes.algebra.written import rebuilt, rewritten, substitute
from symbayes.derive.laws.terms import unused_index
from symbayes.model.schemes import Assignment


def plates_of(ranges: Sequence[Expr]) -> tuple[dict[Expr, Expr], tuple[Expr, ...]]:
    """An index for each free letter, and the plates that they run along."""
    letters = {span.args[0]: index(span.args[0].name) for span in ranges}
    plates = (plate_of(letters[span.args[0]], *rewritten(Tuple(*span.args[1:]), letters)) for span in ranges)
    return letters, tuple(plates)


def along(ranges: Sequence[Expr], formula: Expr) -> Expr:
    """The sum over these free letters."""
    letters, plates = plates_of(ranges)
    return reduce(total, plates, at_places(formula, letters))


def at_places(formula: Expr, places: Mapping[Expr, Expr]) -> Expr:
    """With its free letters replaced. Its own sums take other indices than those that come in."""
    incoming = {name for at in places.values() for name in symbols_of(at) if isinstance(name, Index)}
    return substitute(_apart_from(formula, incoming) if incoming else formula, places)


def samples_in(formula: Expr) -> set[Symbol]:
    """Its symbols, with each member as its sample."""
    return {getattr(name, "sample", name) for name in symbols_of(formula)}


def put_in(expr: Expr, assignments: Sequence[Assignment]) -> Expr:
    """A plain formula with each assigned symbol replaced by its formula, under sums too."""
    by_sample = {getattr(each.name, "sample", each.name): each for each in assignments}
    by_name = {each.name: each.formula for each in assignments if not each.ranges}

    def replaced(node: Expr) -> Expr:
        if samples_in(node).isdisjoint(by_sample):
            return node
        if node in by_name:
            return by_name[node]
        if node.is_symbol and getattr(node, "sample", node) in by_sample:
            name, formula, _ = by_sample[getattr(node, "sample", node)]
            return at_places(
                formula, dict(zip(getattr(name, "indices", ()), getattr(node, "indices", ()), strict=True))
            )
        if isinstance(node, Aggregate):
            body, plate = with_named_index(node)
            return node.func(replaced(body), plate).reduced()
        return rebuilt(node, list(map(replaced, node.args))) if node.args else node

    return replaced(expr)


def with_named_index(node: Expr, beside: Expr = S.One) -> tuple[Expr, Expr]:
    """The body and the plate of a sum, along an index that is new beside a formula. Two indices cannot have `EACH`."""
    position = index_of(node.plate)
    if position != EACH and position not in symbols_of(beside):
        return node.body, node.plate
    new = unused_index([], (), Tuple(node, beside))
    return reindexed(node.body, {position: new}), plate_of(new, *ends_of(node.plate))


def _apart_from(expr: Expr, indices: set[Symbol]) -> Expr:
    if not contains(expr, Aggregate):
        return expr
    if isinstance(expr, Aggregate):
        body, plate = with_named_index(expr, Tuple(*indices))
        return expr.func(_apart_from(body, indices | {index_of(plate)}), plate)
    return expr.func(*(_apart_from(arg, indices) for arg in expr.args))
