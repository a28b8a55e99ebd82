"""Carries a `let` function's arguments into a query whose model, not whose text, has their names."""

from __future__ import annotations

from sympy import Expr, Symbol, Tuple

from symbayes.algebra.nodes import Element, symbols_of
from symbayes.algebra.written import plain, substitute
from symbayes.derive.context import Context
from symbayes.errors import InputError, Undefined
from symbayes.model.model import Model
from symbayes.notation import tree
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.problem.reading.lines import names_in, used_names


def shadowed_constants(lowering: ScopeLowering, model: Model) -> dict[Symbol, Expr]:
    """The model's constants that parameters are named after, with the arguments."""
    if not lowering.parameters:
        return {}
    scope, values = lowering.scope, {}
    used = symbols_of(
        Tuple(*(part for v in model.variables.values() for part in (*v.law.symbols, v.size) if part is not None))
    )
    lines = (declaration.statement for declaration in scope.declarations.values())
    written = scope.reached_from(names_in(*(node for line in lines for node in (*line.items, *line.ranges))))
    for name, is_mentioned in lowering.parameters.items():
        if name not in lowering.local:
            continue
        constant, value = lowering.variable(name), plain(lowering.local[name])
        if name in scope.definitions and name in written and not is_mentioned:
            raise InputError(f"the model has the `let` value of {name} built in; set it with `given` to vary it")
        if constant in used and constant not in model.variables and value != constant:
            if isinstance(constant, Element):
                raise InputError(f"{name} has a value for each member, so an argument cannot stand for it")
            values[constant] = value
    return values


def refuse_out_of_range(values: dict[Symbol, Expr], context: Context) -> None:
    facts = context.facts()
    for need in context.model.assumptions:
        if symbols_of(need) & values.keys() and facts.holds(substitute(need, values)) is False:
            raise Undefined("the model needs {}, which this argument does not meet", need)


def conditioned_on_arguments(node: tree.Call, lowering: ScopeLowering, model: Model) -> tree.Call:
    """`let power(theta) = P(y > 7)` has no other use for `theta` than as a condition."""
    unused = [name for name, is_mentioned in lowering.parameters.items() if not is_mentioned]
    if not unused:
        return node
    asked = map(lowering.variable, lowering.scope.reached_from(used_names(node)))
    above = {v.symbol for v in model.ancestry([name for name in asked if name in model.variables])}
    added = [tree.Name(name, node.span) for name in unused if lowering.variable(name) in above]
    if not added:
        return node
    count = next((k for k, part in enumerate(node.arguments) if k and tree.as_named(part)), len(node.arguments))
    count = len(node.arguments) if node.conditions else count
    return node._replace(
        arguments=node.arguments[:count], conditions=(*added, *node.conditions, *node.arguments[count:])
    )
