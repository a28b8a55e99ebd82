"""Slips in what a claim asks, such as `p(theta | x)` for `p(x | theta)`: the edited claim is judged afresh."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice

from symbayes.errors import SymbayesError
from symbayes.model.working import Sentence
from symbayes.notation import tree
from symbayes.notation.tree import Node, with_nodes
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.problem.reading.lines import DENSITY_LETTERS
from symbayes.problem.showing.as_written import Quoting
from symbayes.verify.wording import said

MAX_TRIES = 10
Change = tuple[Node, Node, str]


def slip_in_queries(claim: Node, lowering: ScopeLowering, holds: Callable[[Node], bool]) -> Sentence | None:
    for old, new, slip in islice(_changes(claim, lowering), MAX_TRIES):
        try:
            if holds(with_nodes(claim, (old, new))):
                quoting = Quoting(lowering.scope, lowering.text)
                return said(f"{slip} ({{}} should be {{}})", quoting.lower_any(old), quoting.lower_any(new))
        except SymbayesError:
            continue
    return None


def _changes(claim: Node, lowering: ScopeLowering) -> Iterator[Change]:
    queries = [node for node in tree.walk(claim) if isinstance(node, tree.Call) and _is_query(node, lowering)]
    for query in queries:
        if query.name in (*DENSITY_LETTERS, "P") and query.conditions:
            yield query, query._replace(arguments=query.conditions, conditions=query.arguments), "a reversed condition"
        if query.name == "KL" and len(query.arguments) == 2 and (named := tree.as_named(query.arguments[1])):
            first, second = query.arguments[0], named[1]
            yield query, with_nodes(query, (first, second), (second, first)), "swapped arguments"
    yield from _repeated_terms(claim)
    if isinstance(claim, tree.Distributed):
        subject = claim.subject.subjects[0] if isinstance(claim.subject, tree.Given) else claim.subject
        yield from _in_quantity(subject, claim, lowering)
    for query in queries:
        if query.name == "Cov" and len(query.arguments) == 2:
            yield from ((query, other, "a wrong index") for other in _renumbered(query, query.arguments[1]))
            yield from _repeated_index(claim, query)
        elif query.name in ("E", "Var", "SD") and query.arguments:
            for old, new, slip in _in_quantity(query.arguments[0], claim, lowering):
                yield query, with_nodes(query, (old, new)), slip


def _is_query(node: tree.Call, lowering: ScopeLowering) -> bool:
    return node.name in lowering.scope.queries and lowering.is_call(node)


def _repeated_terms(claim: Node) -> Iterator[Change]:
    """A term that was copied, and in which a value was then not changed."""
    for total in (node for node in tree.walk(claim) if isinstance(node, tree.Sum)):
        shapes = [tree.form(term) for term in total.terms]
        for position, term in enumerate(total.terms):
            if shapes[position] in shapes[position + 1 :]:
                yield from ((term, other, "a wrong index in a repeated term") for other in _renumbered(term, term))


def _repeated_index(claim: Node, covariance: tree.Call) -> Iterator[Change]:
    """The formula for two members, with the first index put for the second on both sides."""
    first, second = covariance.arguments
    numbers = [node for node in tree.walk(second) if isinstance(node, tree.Number) and node.text.isdigit()]
    if tree.form(first) == tree.form(second) and len(numbers) == 1:
        old, new = numbers[0].text, str(int(numbers[0].text) + 1)
        names = [node for node in tree.walk(claim) if isinstance(node, tree.Name) and node.name.endswith(old)]
        for name in names[::-1]:
            renamed = name._replace(name=name.name.removesuffix(old) + new)
            yield (
                claim,
                with_nodes(claim, (numbers[0], numbers[0]._replace(text=new)), (name, renamed)),
                "a wrong index",
            )


def _renumbered(whole: Node, part: Node) -> Iterator[Node]:
    """With one whole number in the part raised or lowered by one, wherever it stands there."""
    numbers = [node for node in tree.walk(part) if isinstance(node, tree.Number) and node.text.isdigit()]
    for text in dict.fromkeys(number.text for number in numbers):
        for other in (int(text) - 1, int(text) + 1):
            changes = [(node, node._replace(text=str(other))) for node in numbers if node.text == text]
            yield from [with_nodes(whole, *changes)] if other >= 0 else []


def _in_quantity(quantity: Node, claim: Node, lowering: ScopeLowering) -> Iterator[Change]:
    scope = lowering.scope
    fixed = [node.name for node in tree.walk(claim) if isinstance(node, tree.Name) and not scope.is_random(node.name)]
    for node in tree.walk(quantity) if not isinstance(quantity, tree.Name) else ():
        options: list[tuple[Node, str]] = []
        if isinstance(node, tree.Name | tree.Call) and scope.is_random(node.name):
            options = [(tree.Binary("^", node, tree.Number("2", node.span), node.span), "a missing square")]
        elif isinstance(node, tree.Name) and node.name in scope.known:
            others = (name for name in dict.fromkeys(fixed) if name != node.name)
            options = [(node._replace(name=name), "a wrong symbol") for name in others]
        for new, slip in options:
            yield quantity, with_nodes(quantity, (node, new)), slip
