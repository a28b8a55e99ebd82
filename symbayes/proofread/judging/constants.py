"""Links that are meant only up to a constant: one that has a letter for it, and `∝` between logarithms."""

from __future__ import annotations

import re

from symbayes.notation import tree
from symbayes.notation.tree import Node
from symbayes.problem.claims.constants import IN_LOGS, without_constants
from symbayes.proofread.reading import marks

_CONSTANT = re.compile(r"[cCKkZ](\d|_[a-z]|_prime|_star)*")


def is_log_density(head: Node | None) -> bool:
    """Or a multiple of one."""
    if isinstance(head, tree.Unary | tree.Product):
        return is_log_density(marks.likeliest(marks.children(head)[-1]))
    if isinstance(head, tree.Call) and head.name == "log":
        inner = marks.likeliest(head.arguments[0])
        return marks.is_density(inner) or marks.is_kind(inner, marks.APPLIED) and marks.head_of(inner) in ("q", "L")
    return head is not None and marks.is_kind(head, marks.APPLIED) and marks.head_of(head) in ("ell", "l")


def as_meant(left: Node, relation: str, right: Node, head: Node | None) -> tuple[tuple[Node, Node], str]:
    """The sides without their constants, and the relation that is left."""
    sides = [_with_constants_named(side, (left, right), head) if relation == "=" else side for side in (left, right)]
    link = without_constants(tree.Compare(tuple(sides), (relation,), marks.NOWHERE), ())
    assert isinstance(link, tree.Compare)
    first, second = map(tree.unbracketed, link.operands)
    return (first, second), link.operators[0] if link.operators[0] in ("∝", IN_LOGS) else "="


def _with_constants_named(side: Node, link: tuple[Node, Node], head: Node | None) -> Node:
    """A usual letter is one where it is a factor of a density, or a term of its logarithm, and nothing else."""
    kind = tree.Sum if is_log_density(head) else tree.Product if head and marks.is_density(head) else None
    if kind is None or not isinstance(side, kind):
        return side
    outer = [part for each in link for part in (_outer_parts(each) if isinstance(each, kind) else (each,))]
    others = marks.letters_in(head or side, *(part for part in outer if not isinstance(part, tree.Name)))
    parts = tuple(marks.name("const") if _is_constant(part, others) else part for part in marks.children(side))
    return kind(parts, side.operators, side.span)


def _outer_parts(side: Node) -> list[Node]:
    return [marks.reciprocal_of(marks.likeliest(part)) or part for part in marks.children(side)]


def _is_constant(part: Node, others: list[str]) -> bool:
    letter = marks.reciprocal_of(marks.likeliest(part)) or part
    return isinstance(letter, tree.Name) and bool(_CONSTANT.fullmatch(letter.name)) and letter.name not in others
