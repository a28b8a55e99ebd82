"""Whether a question has indices, and the part of the model that it is about."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from sympy import Basic, Expr

from symbayes.algebra.calculus import SumOf
from symbayes.algebra.nodes import At, Element, Index, contains, symbols_of
from symbayes.algebra.queries import Average, Part, Quoted, Rest
from symbayes.algebra.samples import Plate
from symbayes.model.data import Data
from symbayes.model.model import Model


def needs_flattening(formulas: Iterable[Basic], model: Model) -> bool:
    """Whether the formulas, or the model, are beyond samples along `EACH`."""
    if model.is_indexed:
        return True
    formulas = list(formulas)
    if model.has_arrays and any(_is_by_members(node, model) for formula in formulas for node in every_node(formula)):
        return True
    kinds = (Part, Plate, Index, Rest) if model.has_arrays else (Part, Plate, Index)
    nodes = (node for formula in formulas if contains(formula, (At, Quoted, *kinds)) for node in every_node(formula))
    return any(not node.is_numbered if isinstance(node, At) else isinstance(node, kinds) for node in nodes)


def _is_by_members(node: Basic, model: Model) -> bool:
    """Beside arrays, an average over a whole sample is, and so is a variable with a member of one as its parent."""
    if isinstance(node, Average):
        return any(isinstance(name, Element) for name in node.bound)
    variable = model.variables.get(node.sample if isinstance(node, At) else node) if node.is_symbol else None
    parents = variable.parents if variable and not isinstance(node, Element) else ()
    return any(isinstance(name, Element) and name.is_Matrix for name in parents)


def part_for(formulas: Iterable[Basic], model: Model) -> Model:
    """The variables that the formulas name, those above them, and what is assumed without the others.

    A random size that is not named, and depends on nothing, is left as a constant.
    """
    names = {node for formula in formulas for node in every_node(formula) if node.is_symbol}
    samples = {name.sample for name in names if isinstance(name, At | Element)}
    apart = (name for name in model.variables if isinstance(name, At) and name.sample in samples)
    kept = model.ancestry([*(name for name in names if model.owner(name) in model.variables), *apart])
    sizes = {name for variable in kept for plate in variable.plates for name in model.random_in(plate)}
    kept = model.ancestry(
        [*(v.symbol for v in kept), *(name for name in sizes if model.variables[model.owner(name)].parents)]
    )
    others = model.variables.keys() - {variable.symbol for variable in kept} - sizes
    return Model(kept, [test for test in model.assumptions if others.isdisjoint(map(model.owner, symbols_of(test)))])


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


def data_for(formulas: Iterable[Basic], model: Model, data: Data) -> Data:
    """Without the samples that neither the formulas nor the model name."""
    laws = (part for v in model.variables.values() for part in (v.symbol, *v.law.symbols, *v.plates))
    names = {getattr(n, "sample", n) for part in (*formulas, *laws) for n in every_node(part) if n.is_symbol}
    return data.without({name for name in data.symbols if isinstance(name, Element)} - names)
