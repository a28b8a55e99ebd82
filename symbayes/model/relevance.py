"""Whether a question has indices, and the part of the model that it is about."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from sympy import Basic, Expr

from symbayes.algebra.calculus import SumOf
from symbayes.algebra.nodes import At, Element, contains, symbols_of
from symbayes.algebra.queries import Part, Quoted, Rest
from symbayes.algebra.samples import has_indices
from symbayes.model.model import Model


def needs_flattening(formulas: Iterable[Basic], model: Model) -> bool:
    """Whether the formulas, or the model, are beyond samples along `EACH`."""
    parts = [part for formula in formulas for part in _with_quoted(formula)]
    if any(
        contains(part, (Part, Rest) if model.has_arrays else Part) or has_indices(part) or _sums_members(part)
        for part in parts
    ):
        return True
    return any(variable.is_indexed for variable in model.variables.values())


def part_for(formulas: Iterable[Basic], model: Model) -> Model:
    """The variables that the formulas name, those above them, and what is assumed without the others."""
    names = {node for formula in formulas for node in every_node(formula) if node.is_symbol}
    samples = {name.sample for name in names if isinstance(name, At | Element)}
    apart = (name for name in model.variables if isinstance(name, At) and name.sample in samples)
    kept = model.ancestry([*(name for name in names if model.owner(name) in model.variables), *apart])
    others = model.variables.keys() - {variable.symbol for variable in kept}
    return Model(kept, [test for test in model.assumptions if others.isdisjoint(map(model.owner, symbols_of(test)))])


def _with_quoted(formula: Basic) -> list[Basic]:
    inner = every_node(formula) if contains(formula, Quoted) else ()
    return [formula, *(node.expr for node in inner if isinstance(node, Quoted))]


def _sums_members(formula: Basic) -> bool:
    is_possible = contains(formula, SumOf) and contains(formula, At)
    return is_possible and any(isinstance(node, At) and not node.is_numbered for node in every_node(formula))


def every_node(formula: Basic) -> Iterator[Basic]:
    """Those in quoted names and in indices too."""
    waiting, seen = [formula], set()
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            yield node
            waiting += [node.expr] if isinstance(node, Quoted) else node.indices if isinstance(node, At) else node.args


def runs_over_members(node: SumOf) -> bool:
    """Whether its variable picks a member or an entry."""
    return any(node.variable in symbols_of(place) for part in every_node(node.body) for place in places_in(part))


def places_in(node: Basic) -> Sequence[Expr]:
    return node.indices if isinstance(node, At) else node.args[1:] if hasattr(node, "whole") else ()
