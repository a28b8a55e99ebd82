"""The variables in which a `∝` is claimed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sympy import Add, Expr, S, Symbol, Tuple

from symbayes.algebra.nodes import by_name, subexpressions, symbols_of
from symbayes.algebra.queries import DensityOf
from symbayes.algebra.written import Named, plain
from symbayes.derive.context import Context
from symbayes.errors import InputError
from symbayes.kernels.products import factors_of
from symbayes.model.facts import Facts
from symbayes.notation import tree
from symbayes.notation.tree import Node
from symbayes.problem.reading.lines import DENSITY_LETTERS


class Way(NamedTuple):
    """`is_named` where the claim might be meant in other variables, so that the verdict says in which."""

    variables: tuple[Symbol, ...] = ()
    is_named: bool = False


def ways_to_vary(
    sides: list[Expr], densities: list[list[DensityOf]], nodes: Sequence[Node], in_logs: bool, context: Context
) -> list[Way]:
    """The argument of a named function, as in `L(theta)`; else the variables of the first density."""
    given, names = context.data.symbols, frozenset().union(*(symbols_of(plain(side)) for side in sides))
    calls = [node for node in subexpressions(sides[0]) if isinstance(node, Named)]
    calls = [call for call in calls if call == sides[0] or any(map(call.has, densities[0][:1]))]
    if named := tuple(dict.fromkeys(name for call in calls for name in call.args[2:] if name.is_symbol)):
        return [Way(tuple(name for name in named if name not in given) or named)]
    for found, node in zip(densities, nodes, strict=True):
        if found and (ways := _of_density(found[0], _fixed_conditions(node, names, context), sides, in_logs, context)):
            return ways
    random = [name for name in context.model.random_in(Tuple(*names)) if name not in given]
    candidates = random[:1] or sorted(names - given, key=by_name)
    if len(candidates) != 1:
        raise InputError("in which variable is it proportional? Start with a density, as in `p(theta | y) ∝ ...`")
    return [Way(tuple(candidates))]


def _fixed_conditions(side: Node, names: frozenset[Symbol], context: Context) -> list[Symbol]:
    """The parameters after the bar of the first density that have no prior."""
    calls = (node for node in tree.walk(side) if isinstance(node, tree.Call) and node.name in DENSITY_LETTERS)
    written = {
        part.name
        for node in next((call.conditions for call in calls), ())
        for part in tree.walk(node)
        if isinstance(part, tree.Name)
    }
    fixed = (name for name in names if name not in context.model.variables and not context.model.random_in(name))
    sizes = symbols_of(Tuple(*(v.size for v in context.model.variables.values() if v.size is not None)))
    return sorted(
        (name for name in fixed if name.name.removesuffix("^2") in written and name not in sizes), key=by_name
    )


def _of_density(
    density: DensityOf, fixed: list[Symbol], sides: list[Expr], in_logs: bool, context: Context
) -> list[Way]:
    """A density of data, which are the variables on which no other depends, may be meant as a likelihood."""
    model, given = context.model, context.data.symbols
    own = tuple(point.value for point in density.points if point.value.is_symbol)
    unknown = tuple(name for name in density.conditions.symbolic if name not in given)
    above = {name for variable in model.variables.values() for name in (*variable.parents, *variable.partners)}
    points = {point.variable: point.value for point in density.points}
    data = {
        value
        for name, value in points.items()
        if name.is_symbol and model.owner(name) in model.variables.keys() - above
    }
    parameters = tuple(name for name in own if name not in data)
    if not parameters and not any(model.owner(name) in model.variables.keys() - above for name in unknown):
        parameters = unknown or tuple(name for name in fixed if name not in given)
    if given.issuperset(own) and (unknown or parameters and not given.issuperset(parameters)):
        return [Way(unknown or parameters)]
    if not (data and parameters):
        return [Way(own)] if own else []
    held = symbols_of(Tuple(*data))
    if held <= given or any(_has_factor_of(side, parameters, held, in_logs) for side in sides[1:]):
        return [Way(parameters, True)]
    return [Way(tuple(name for name in own if name in data), True), Way(parameters, True)]


def _has_factor_of(side: Expr, parameters: Sequence[Symbol], data: frozenset[Symbol], in_logs: bool) -> bool:
    """One that holds a parameter and not the data, which nobody writes who means the density of the data."""
    value = plain(side)
    factors = [(S.Exp1, term) for term in Add.make_args(value)] if in_logs else factors_of(side, Facts())
    held = (symbols_of(Tuple(*factor)) for factor in factors)
    return any(names.intersection(parameters) and names.isdisjoint(data) for names in held)
