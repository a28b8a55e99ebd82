"""Refuses a question that uses a name which no line above has, or one whose line was refused."""

from __future__ import annotations

from collections.abc import Iterator

from symbayes.algebra.lowering import CONSTANTS
from symbayes.errors import InputError, suggestion
from symbayes.notation import tree
from symbayes.notation.tree import Node, Statement, as_named
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.problem.reading.lines import names_in
from symbayes.problem.reading.query_record import MOMENTS
from symbayes.problem.reading.sums import AGGREGATES

_WORDS = ("rest", "true", "false", "True", "False")


def refuse_unknown_names(statement: Statement, lowering: ScopeLowering) -> None:
    """A claim may use no new name. Another question may bring in a single letter, as `P(theta < c)` does."""
    scope = lowering.scope
    bound = {
        node.left.name
        for node in statement.ranges
        if isinstance(node, tree.Binary) and isinstance(node.left, tree.Name)
    }
    compared = (part for node in statement.ranges if isinstance(node, tree.Compare) for part in node.operands)
    bound |= {part.name for part in compared if isinstance(part, tree.Name) and part.name not in scope.known}
    bound |= (
        {name.name for span in lowering.asking.context.model.assumptions for name in span.args[:1] if name.is_symbol}
        if lowering.asking
        else set()
    )
    used = [node for top in statement.items for node in _free_names(top, bound, lowering)]
    is_claim = statement.keyword in ("check", "refute", "show")
    for node in used:
        name = node.name
        if name in scope.known or name in scope.broken or name in (*CONSTANTS, *_WORDS, *("I" if scope.arrays else "")):
            continue
        if isinstance(node, tree.Name) and name in (*lowering.functions, *AGGREGATES, *MOMENTS) and name != "B":
            raise InputError(f"{name} is a function, and needs brackets: write {name}(...)", span=node.span)
        if len(name) > 1 and all(letter in scope.known for letter in name):
            raise InputError(f"no line above has {name}; for a product write {' '.join(name)}", span=node.span)
        if name == "oo":
            raise InputError("no line above has oo; for infinity write inf", span=node.span)
        advice = suggestion(name, scope.bare) if len(name) > 2 else ""
        if (
            is_claim
            or advice
            or not any(scope.is_random(other.name) or other.name in bound for other in used)
            and len(name) > 1
        ):
            advice = advice or f"; to bring it in, say what it is with `assume`, such as `assume {name} > 0`"
            raise InputError(f"no line above has {name}{advice}", span=node.span)


def _free_names(node: Node, bound: set[str], lowering: ScopeLowering) -> Iterator[tree.Name | tree.Call]:
    if isinstance(node, tree.Name):
        yield from [node] if node.name not in bound else []
        return
    if isinstance(node, tree.Distributed):
        yield from _free_names(node.subject, bound, lowering)
        yield from _in_distribution(node.distribution, bound, lowering)
        return
    parts = list(tree.children(node))
    if isinstance(node, tree.Call) and not lowering.is_call(node):
        yield from [node] if node.name not in bound else []
        parts = [part for part in parts if not (node.square and isinstance(part, tree.Name))]
    elif isinstance(node, tree.Call):
        query = lowering.scope.queries.get(node.name)
        binds = query.binds if query else node.name == "mean"
        if binds and len(node.arguments) > 1 and isinstance(node.arguments[1], tree.Name):
            bound = bound | {node.arguments[1].name}
        if query and "over" in query.options:
            bound = bound | {
                name for named in map(as_named, parts) if named and named[0] == "over" for name in names_in(named[1])
            }
        first = [] if query and not query.has_subject else parts[:1]
        parts = first + [named[1] if (named := as_named(part)) else part for part in parts[len(first) :]]
    for part in parts:
        yield from _free_names(part, bound, lowering)


def _in_distribution(node: Node, bound: set[str], lowering: ScopeLowering) -> Iterator[tree.Name | tree.Call]:
    if isinstance(node, tree.Call):
        for argument in node.arguments:
            yield from _free_names(named[1] if (named := as_named(argument)) else argument, bound, lowering)
    elif isinstance(node, tree.Product):
        for factor in node.factors[:-1]:
            yield from _free_names(factor, bound, lowering)
        yield from _in_distribution(node.factors[-1], bound, lowering)
    elif not isinstance(node, tree.Name):
        for part in tree.children(node):
            yield from _in_distribution(part, bound, lowering)
