"""The calls by which a written tree holds what a chapter leaves open. The first mark of a call's name gives its kind.

| name | stands for |
|---|---|
| `@M_X` | a function, density or query that is not built in, with its arguments and conditions |
| `~Gamma` | a family's density: at its argument, if it has one, and with its parameters as the conditions |
| `?key` | one of its arguments: the readings of something ambiguous, the likeliest first |
| `#text` | what could not be read; its arguments are the letters in it |
"""

from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import Any, TypeGuard, TypeVar

from symbayes.notation import tree
from symbayes.notation.latex import build
from symbayes.notation.tree import Node

APPLIED, LAW, EITHER, UNREAD = "@~?#"
MAX_AHEAD = 3  # chains, within which a "where" may follow a formula
BRACKET = "bracket"  # the key of a letter before a bracket, which may be a function or a factor
AMONG = APPLIED + "among"  # how far an index counts in a sum or a product over a subset
NOWHERE = (0, 0)
BINDERS = ("sum", "prod", "integral", "derivative", "limit")
AVERAGES = ("E", "Var", "Cov")
DENSITIES = ("p", "f", "pi", "xi")
_ROWS = (tree.Sum, tree.Product, tree.Group)
_MAX_REMEMBERED = 20_000
_Found = TypeVar("_Found")


def remembered(function: Callable[[Any], _Found]) -> Callable[[Any], _Found]:
    """By the node's identity: to hash a tree costs as much as to walk it."""
    known: dict[int, tuple[Node, _Found]] = {}

    @wraps(function)
    def recalled(node: Node) -> _Found:
        if (pair := known.get(id(node))) is None:
            if len(known) > _MAX_REMEMBERED:
                known.clear()
            pair = known[id(node)] = node, function(node)
        return pair[1]

    return recalled


def is_kind(node: Node, *kinds: str) -> TypeGuard[tree.Call]:
    return isinstance(node, tree.Call) and node.name[0] in kinds


def is_member(node: Node) -> TypeGuard[tree.Call]:
    return isinstance(node, tree.Call) and node.square


def either(key: str, readings: Sequence[Node]) -> Node:
    return readings[0] if len(readings) == 1 else build.call(EITHER + key, readings[0].span, *readings)


def likeliest(node: Node) -> Node:
    """Without outer brackets, and in its first reading."""
    node = tree.unbracketed(node)
    return likeliest(node.arguments[0]) if is_kind(node, EITHER) else node


def children(node: Node) -> Sequence[Node]:
    """As `tree.children`, but quick for the commonest kinds."""
    kind: Any = type(node)
    if kind is tree.Name or kind is tree.Number:
        return ()
    fields: Any = node
    return fields[0] if kind in _ROWS else fields[1] + fields[2] if kind is tree.Call else tree.children(node)


def parts(node: Node) -> Iterator[Node]:
    """The node and those within it, in the first reading of each."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if type(node) is tree.Call and node.name[0] == EITHER:
            waiting.append(node.arguments[0])
        else:
            yield node
            waiting += children(node)[::-1]


def letters_in(*nodes: Node) -> list[str]:
    """The names, a sample's among them, in order of appearance."""
    return list({letter: None for node in nodes for letter in _letters(node)})


@remembered
def _letters(node: Node) -> dict[str, None]:
    return {str(part[0]): None for part in parts(node) if type(part) is tree.Name or is_member(part)}


@remembered
def size(node: Node) -> int:
    """The number of its letters, numbers and functions."""
    return sum(isinstance(part, tree.Name | tree.Number | tree.Call) and not is_member(part) for part in parts(node))


def has_free(node: Node, name: str) -> bool:
    if isinstance(node, tree.Name | tree.Number):
        return node[0] == name
    if isinstance(node, tree.Call) and node.name in ("sum", "prod", "integral") and node.arguments[1][0] == name:
        return any(has_free(end, name) for end in node.arguments[2:])
    inner = node.arguments[:1] if is_kind(node, EITHER) else children(node)
    return any(has_free(child, name) for child in inner)


def variable_of(node: Node) -> str | None:
    """The name in `theta`, `sigma^2` or `y[i]`."""
    node = likeliest(node)
    if is_square(node):
        node = likeliest(node.left)
    return str(node[0]) if isinstance(node, tree.Name) or is_member(node) else None


def is_square(node: Node) -> TypeGuard[tree.Binary]:
    return isinstance(node, tree.Binary) and node.operator == "^" and build.integer(node.right) == 2


def reciprocal_of(node: Node) -> Node | None:
    """The variable of `1/sigma^2` or `V^-1`."""
    match node:
        case tree.Product((tree.Number("1"), other), ("/",)):
            return likeliest(other) if variable_of(other) else None
        case tree.Binary("^", other, exponent) if build.integer(exponent) == -1:
            return likeliest(other) if variable_of(other) else None
    return None


def head_of(call: tree.Call) -> str:
    """`E` for `@E_theta`."""
    return call.name[1:].partition("_")[0]


def is_density(node: Node) -> TypeGuard[tree.Call]:
    return is_kind(node, APPLIED) and head_of(node) in DENSITIES and "'" not in node.name


def is_average(node: Node) -> TypeGuard[tree.Call]:
    return is_kind(node, APPLIED) and head_of(node) in AVERAGES


def is_integral(node: Node) -> TypeGuard[tree.Call]:
    """Or a series."""
    if not isinstance(node, tree.Call):
        return False
    return node.name == "integral" or node.name == "sum" and node.arguments[-1][0] == "inf"


def name(text: str) -> tree.Name:
    return tree.Name(text, NOWHERE)


def number(value: int) -> Node:
    return build.number(value, NOWHERE)


def call(function: str, *arguments: Node) -> tree.Call:
    return build.call(function, NOWHERE, *arguments)


def total(terms: Sequence[Node], sign: str = "+") -> Node:
    return terms[0] if len(terms) == 1 else tree.Sum(tuple(terms), (sign,) * (len(terms) - 1), NOWHERE)


def product(factors: Sequence[Node], sign: str = "*") -> Node:
    return factors[0] if len(factors) == 1 else tree.Product(tuple(factors), (sign,) * (len(factors) - 1), NOWHERE)
