"""Small constructors and inspectors for the written tree."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from symbayes.errors import Span
from symbayes.notation import tree
from symbayes.notation.tree import Node
from symbayes.notation.vocabulary import Vocabulary

AGGREGATES = ("sum", "prod", "mean", "var", "sd", "min", "max")


def across(first: Span, last: Span) -> Span:
    return min(first[0], last[0]), max(first[1], last[1])


def call(name: str, span: Span, *arguments: Node, conditions: Sequence[Node] = ()) -> tree.Call:
    return tree.Call(name, arguments, tuple(conditions), False, span)


def number(value: int, span: Span) -> Node:
    return tree.Number(str(value), span) if value >= 0 else tree.Unary("-", number(-value, span), span)


def power(base: Node, exponent: Node) -> Node:
    return tree.Binary("^", base, exponent, across(base.span, exponent.span))


def times(left: Node, right: Node) -> Node:
    return tree.Product((left, right), ("*",), across(left.span, right.span))


def over(top: Node, bottom: Node, span: Span) -> Node:
    return tree.Product((top, bottom), ("/",), span)


def relation(left: Node, operator: str, right: Node) -> Node:
    return tree.Compare((left, right), (operator,), across(left.span, right.span))


def named(label: str, value: Node) -> Node:
    return relation(tree.Name(label, value.span), "=", value)


def joined(operator: str, nodes: Sequence[Node]) -> Node:
    result = nodes[0]
    for node in nodes[1:]:
        result = tree.Binary(operator, result, node, across(result.span, node.span))
    return result


def integer(node: Node) -> int | None:
    match node:
        case tree.Number(text) if text.isdigit() and len(text) < 20:
            return int(text)
        case tree.Unary("-", operand) if (size := integer(operand)) is not None:
            return -size
    return None


def atom_text(node: Node) -> str | None:
    return node[0] if isinstance(node, tree.Name | tree.Number) else None


def is_aggregate(node: Node) -> bool:
    return isinstance(node, tree.Call) and node.name in AGGREGATES and len(node.arguments) == 1 and not node.square


def loose(node: Node) -> Iterator[Node]:
    """The node and those within it, leaving out what a sum or a mean runs over, and names that are conditioned on."""
    yield node
    if is_aggregate(node):
        return
    conditions = node.conditions if isinstance(node, tree.Call) else ()
    for child in tree.children(node):
        if not (isinstance(child, tree.Name) and any(child is condition for condition in conditions)):
            yield from loose(child)


def has_sample(node: Node, vocabulary: Vocabulary) -> bool:
    """Whether a whole sample stands in it, outside any statistic."""
    return any(isinstance(part, tree.Name) and part.name in vocabulary.samples for part in loose(node))


def mentions(node: Node, name: str) -> bool:
    if isinstance(node, tree.Name):
        return node.name == name
    if isinstance(node, tree.Call) and node.name in ("sum", "prod", "mean") and len(node.arguments) > 1:
        parts = node.arguments[2:] if atom_text(node.arguments[1]) == name else node.arguments
        return any(mentions(part, name) for part in parts)
    return not is_aggregate(node) and any(mentions(child, name) for child in tree.children(node))


def shape(node: Node, vocabulary: Vocabulary) -> tuple[bool, bool]:
    """Whether it has several rows, and whether several columns."""
    match node:
        case tree.Name(name) if name in vocabulary.definitions:
            others = {other: body for other, body in vocabulary.definitions.items() if other != name}
            return shape(vocabulary.definitions[name], vocabulary._replace(definitions=others))
        case tree.Name(name) | tree.Call(name, square=True) if name in vocabulary.samples or isinstance(
            node, tree.Name
        ):
            return name in vocabulary.vectors or name in vocabulary.matrices, name in vocabulary.matrices
        case tree.Call("Identity"):
            return True, True
        case tree.Call("Var", (inner, *_)):
            return (any(shape(inner, vocabulary)),) * 2
        case tree.Listing((first, *_)):
            return True, isinstance(first, tree.Listing)
        case tree.Unary("'", operand):
            rows, columns = shape(operand, vocabulary)
            return columns, rows
        case tree.Group((inner,)) | tree.Unary("-", inner) | tree.Binary("^", inner) | tree.Sum((inner, *_)):
            return shape(inner, vocabulary)
        case tree.Call("sum" | "mean" | "E", (inner, *_)):
            return shape(inner, vocabulary)
        case tree.Product(factors):
            shapes = [found for factor in factors if any(found := shape(factor, vocabulary))]
            return (shapes[0][0], shapes[-1][1]) if shapes else (False, False)
    return False, False


def is_list_of_numbers(node: Node, vocabulary: Vocabulary) -> bool:
    """A sample or a formula in one, in a model with no vector that it could be taken with."""
    return has_sample(node, vocabulary) and not (vocabulary.vectors or vocabulary.matrices)


def inner_product(left: Node, right: Node, vocabulary: Vocabulary) -> Node:
    if is_list_of_numbers(left, vocabulary):
        return call("sum", across(left.span, right.span), times(left, right))
    return times(tree.Unary("'", left, left.span), right)


class Factor(NamedTuple):
    operator: str  # `*`, `/`, or a space where it only stands beside the last
    node: Node
