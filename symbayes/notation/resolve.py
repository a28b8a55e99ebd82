"""Settles what the grammar cannot: whether `a(t - x)` is a call or a product, and whether `a/b c` was meant."""

from collections.abc import Callable

from symbayes.errors import InputError
from symbayes.notation.tree import Binary, Call, Group, Index, Name, Node, Number, Product, Unary

IsCall = Callable[[Call], bool]


def resolved(node: Node, is_call: IsCall) -> Node:
    """The node with calls that are really products or indexings rewritten, as far down as its top-level product."""
    if isinstance(node, Product):
        factors, operators = _pieces(node.factors[0], is_call), []
        operators += [" "] * (len(factors) - 1)
        for operator, factor in zip(node.operators, node.factors[1:], strict=True):
            pieces = _pieces(factor, is_call)
            factors += pieces
            operators += [operator, *[" "] * (len(pieces) - 1)]
        return Product(tuple(factors), tuple(operators), node.span)
    pieces = _pieces(node, is_call)
    return pieces[0] if len(pieces) == 1 else Product(tuple(pieces), (" ",) * (len(pieces) - 1), node.span)


def refuse_ambiguity(product: Product, text: str) -> None:
    factors, operators = product.factors, product.operators
    for k, operator in enumerate(operators):
        if operator != " ":
            continue
        left, right = factors[k], factors[k + 1]
        if isinstance(left, Number) and isinstance(right, Number):
            cause = f"two numbers stand side by side: write {left.text}{right.text} or {left.text}*{right.text}"
            raise InputError(cause, span=(left.span[0], right.span[1]))
        if k and operators[k - 1] == "/":
            top, first, second = (text[slice(*node.span)] for node in (factors[k - 1], left, right))
            readings = f"{top}/({first} {second}) or ({top}/{first}) {second}"
            raise InputError(f"this has two readings: write {readings}", span=(factors[k - 1].span[0], right.span[1]))


def _pieces(node: Node, is_call: IsCall) -> list[Node]:
    """The factors that a node falls into: `a(t - x)^2` is `a` and `(t - x)^2`."""
    if isinstance(node, Call) and not is_call(node):
        start, end = node.span
        name = Name(node.name, (start, min(start + len(node.name), node.arguments[0].span[0] - 1)))
        if node.square:
            return [Index(name, node.arguments, node.span)]
        return [name, Group(node.arguments, (node.arguments[0].span[0] - 1, end))]
    if isinstance(node, Binary) and node.operator == "^":
        *before, base = _pieces(node.left, is_call)
        exponent, *after = _pieces(node.right, is_call)
        return [*before, Binary("^", base, exponent, (base.span[0], exponent.span[1])), *after]
    if isinstance(node, Unary) and node.operator == "-":
        first, *after = _pieces(node.operand, is_call)
        return [Unary("-", first, (node.span[0], first.span[1])), *after]
    if isinstance(node, Unary) and node.operator in "!'":
        *before, last = _pieces(node.operand, is_call)
        return [*before, Unary(node.operator, last, (last.span[0], node.span[1]))]
    return [node]
