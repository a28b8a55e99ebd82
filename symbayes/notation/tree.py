"""The written tree: what the user typed, in the order typed, with source positions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias, get_args

from symbayes.errors import Span

KEYWORDS = ("assume", "let", "given", "forget", "convention", "notation", "vary", "derive", "check", "refute", "plot")
SHOW = r"show(?=[($]|\s+[^\s~∼˜|∣│^*²,;])"
"""`show` is a keyword only where it cannot be the name of a variable that is being declared."""


class Number(NamedTuple):
    text: str
    span: Span


class Name(NamedTuple):
    """In its one canonical spelling: `θ` is `theta`, and `a_0` is `a0`."""

    name: str
    span: Span


class Text(NamedTuple):
    value: str
    span: Span


class Latex(NamedTuple):
    """`$...$`, unread: what it means depends on the model's names. `span` covers the dollars."""

    source: str
    span: Span


class Group(NamedTuple):
    """Round brackets: one item is a bracketed expression, several are a tuple."""

    items: tuple[Node, ...]
    span: Span


class Listing(NamedTuple):
    """Square brackets: a sample, a vector, or the rows of a matrix."""

    items: tuple[Node, ...]
    span: Span


class Call(NamedTuple):
    """`name(arguments | conditions)`. Named arguments are comparisons, at the end of either list."""

    name: str
    arguments: tuple[Node, ...]
    conditions: tuple[Node, ...]
    square: bool
    span: Span


class Index(NamedTuple):
    base: Node
    indices: tuple[Node, ...]
    span: Span


class Unary(NamedTuple):
    """`-` or `not` before the operand; `!` or `'` after it."""

    operator: str
    operand: Node
    span: Span


class Binary(NamedTuple):
    """One of `^ and or in is .. : +-`."""

    operator: str
    left: Node
    right: Node
    span: Span


class Sum(NamedTuple):
    """`operators[k]`, `+` or `-`, stands between `terms[k]` and `terms[k + 1]`."""

    terms: tuple[Node, ...]
    operators: tuple[str, ...]
    span: Span


class Product(NamedTuple):
    """`operators[k]`, `*`, `/` or a space, stands between `factors[k]` and `factors[k + 1]`."""

    factors: tuple[Node, ...]
    operators: tuple[str, ...]
    span: Span


class Compare(NamedTuple):
    """A chain of `= != < <= > >= ≈ ∝`."""

    operands: tuple[Node, ...]
    operators: tuple[str, ...]
    span: Span


class Choice(NamedTuple):
    then: Node
    condition: Node
    otherwise: Node
    span: Span


class Given(NamedTuple):
    """`subjects | conditions`, outside a call."""

    subjects: tuple[Node, ...]
    conditions: tuple[Node, ...]
    span: Span


class Distributed(NamedTuple):
    """`subject ~ distribution`."""

    subject: Node
    distribution: Node
    span: Span


Node: TypeAlias = (
    Number | Name | Text | Latex | Group | Listing | Call | Index | Unary | Binary | Sum | Product | Compare | Choice
) | (Given | Distributed)


class Statement(NamedTuple):
    """`keyword items for ranges`. The keyword of a random variable's declaration is empty."""

    keyword: str
    items: tuple[Node, ...]
    ranges: tuple[Node, ...]
    text: str
    line: int
    reasons: tuple[tuple[int, str], ...] = ()  # after `because`, each with its position
    marks: float | None = None

    def __hash__(self) -> int:
        return hash((self.text, self.line))


_KINDS = frozenset(get_args(Node))


def children(node: Node) -> list[Node]:
    found: list[Any] = []
    for field in node[:-1]:
        if type(field) in _KINDS:
            found.append(field)
        elif isinstance(field, tuple):
            found += [item for item in field if type(item) in _KINDS]
    return found


def walk(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, (Name, Number)):
            waiting += children(node)[::-1]


def rewritten(node: Node, rule: Callable[[Node], Node | None]) -> Node:
    """With each outermost node for which the rule gives another replaced by that."""

    def field(value: Any) -> Any:
        if isinstance(value, Node):
            return rewritten(value, rule)
        return tuple(map(field, value)) if isinstance(value, tuple) else value

    return rule(node) or type(node)._make(map(field, node))


def form(node: object) -> object:
    """The node without its positions, to compare by."""
    if isinstance(node, Node):
        return (type(node).__name__, *map(form, node[:-1]))
    return tuple(map(form, node)) if isinstance(node, tuple) else node


def placed(part: Any, span: Span) -> Any:
    """A formula from elsewhere, with all of it at this position, so that an error in it points there."""
    if isinstance(part, Node):
        return type(part)._make([*(placed(field, span) for field in part[:-1]), span])
    return tuple(placed(each, span) for each in part) if isinstance(part, tuple) else part


def as_relation(node: Node) -> Compare | None:
    """The node as a claim, definition or named argument, whose relation binds more loosely than `if`."""
    if isinstance(node, Choice) and (inner := as_relation(node.then)):
        *leading, last = inner.operands
        chosen = Choice(last, node.condition, node.otherwise, (last.span[0], node.span[1]))
        return Compare((*leading, chosen), inner.operators, node.span)
    return node if isinstance(node, Compare) else None


def as_assignment(node: Node) -> tuple[Node, Node] | None:
    """The two sides of `left = right`."""
    relation = as_relation(node)
    if relation is None or relation.operators[0] != "=":
        return None
    left, *rest = relation.operands
    if len(rest) == 1:
        return left, rest[0]
    return left, Compare(tuple(rest), relation.operators[1:], (rest[0].span[0], node.span[1]))


def as_named(node: Node) -> tuple[str, Node] | None:
    """The name and value of `name=value`."""
    sides = as_assignment(node)
    return (sides[0].name, sides[1]) if sides and isinstance(sides[0], Name) else None


def unbracketed(node: Node) -> Node:
    while isinstance(node, Group) and len(node.items) == 1:
        node = node.items[0]
    return node


def named_arguments(nodes: Iterable[Node]) -> dict[str, Node]:
    """The value of each `name=value` among them."""
    return dict(filter(None, map(as_named, nodes)))


def with_nodes(whole: Node, *changes: tuple[Node, Node]) -> Node:
    """Each change is an old node and its new one. Another node that only equals the old one stays."""
    new_at = {id(old): new for old, new in changes}
    return rewritten(whole, lambda node: new_at.get(id(node)))
