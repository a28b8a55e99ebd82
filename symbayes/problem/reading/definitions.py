"""Checks a `let` line by itself, as far as that can be done without the values of its names."""

from __future__ import annotations

from symbayes.errors import InputError
from symbayes.families import families_named
from symbayes.notation import tree
from symbayes.notation.resolve import refuse_ambiguity, resolved
from symbayes.notation.tree import Node
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.problem.reading.lines import used_names
from symbayes.problem.reading.scope import Scope


def check_definition(name: str, scope: Scope) -> set[str]:
    """Returns the names that the verdict rests on."""
    definition = scope.definitions[name]
    parameters = definition.parameters or ()
    used = scope.reached_from(other for other in used_names(definition.body) if other not in parameters)
    if name in used:
        raise InputError(f"{name} is defined in terms of itself, which is circular", span=definition.body.span)
    lowering = ScopeLowering(scope, definition.statement.text)
    _check(definition.body, lowering.binding({each: lowering.variable(each) for each in parameters}))
    return {name, *used}


def _check(node: Node, lowering: ScopeLowering) -> None:
    node = resolved(node, lowering.is_call)
    if isinstance(node, tree.Product):
        refuse_ambiguity(node, lowering.text)
    elif isinstance(node, tree.Call):
        lowering.scope.refuse_broken(node.name)
        if node.name not in lowering.function_names() and not (node.conditions and families_named(node.name)):
            raise lowering.unknown_function(node)
    for child in tree.children(node):
        _check(child, lowering)
