"""A working about single members of a sample is checked in a model that has those members as its variables."""

from __future__ import annotations

from collections.abc import Collection

from sympy import Symbol

from symbayes.algebra.nodes import At, Element
from symbayes.algebra.samples import loose_elements
from symbayes.algebra.written import rewritten
from symbayes.model.data import Data
from symbayes.model.model import Model, Variable


def with_members_apart(names: Collection[Symbol], model: Model, data: Data) -> tuple[Model, Data]:
    """Unchanged unless the names have members of a sample beside arrays, and no whole sample."""
    members = [name for name in names if isinstance(name, At) and name.sample in model.variables]
    if any(isinstance(name, Element) for name in names) or not any(map(model.involves_arrays, members)):
        return model, data
    positions, variables = sorted({member.position for member in members}), []
    for variable in model.variables.values():
        variables += [variable] if variable.size is None else [_member(variable, k) for k in positions]
    named = {name for variable in variables for name in (variable.symbol, *variable.law.symbols)}
    values = {item: value for name in named if isinstance(name, At) for item, value in data.values_in(name).items()}
    assumptions = [test for test in model.assumptions if not loose_elements(test)]
    return Model(variables, assumptions), data.without(data.samples).with_numbers(values)


def _member(variable: Variable, position: int) -> Variable:
    law = variable.law.mapped(lambda expr: rewritten(expr, {name: name.at(position) for name in loose_elements(expr)}))
    parents = frozenset(name.at(position) if isinstance(name, Element) else name for name in variable.parents)
    return Variable(law.variable, law, parents)
