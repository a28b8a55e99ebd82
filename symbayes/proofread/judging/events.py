"""The probability of an inequality, with no model. It is taken under a Cauchy law, whose centre is any number.

Two events that have one probability wherever the centre is are one event, so that solving an inequality is checked.
"""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

from symbayes.notation import tree
from symbayes.notation.tree import Node
from symbayes.proofread.reading import marks
from symbayes.proofread.reading.names import is_greek

if TYPE_CHECKING:
    from symbayes.proofread.judging.binders import Scope
    from symbayes.proofread.judging.meanings import Meaning

EVENTS = "events"
_BOUNDS = {"<", "<=", ">", ">="}


def is_bounded(node: Node) -> bool:
    """Whether it is the probability of an inequality."""
    if not marks.is_kind(node, marks.APPLIED) or marks.head_of(node) != "p" or len(node.arguments) != 1:
        return False
    return isinstance(event := node.arguments[0], tree.Compare) and {*event.operators} <= _BOUNDS


def is_cdf(node: Node) -> bool:
    return marks.is_kind(node, marks.APPLIED) and marks.head_of(node) == "F" and node.name[1:].isidentifier()


def random_letters(*sides: Node) -> list[str]:
    """Those of the events, the likeliest first; none unless each side has an event or a distribution function."""
    own = [[part for part in marks.parts(side) if is_bounded(part) or is_cdf(part)] for side in sides]
    events = [marks.letters_in(*marks.children(part)[:1]) for parts in own for part in parts if is_bounded(part)]

    def rank(name: str) -> tuple[bool, ...]:
        is_statistic = name[0].isupper() and not is_greek(name.lower()) or "_bar" in name or "_hat" in name
        return not is_statistic, not all(name in event for event in events), not is_greek(name)

    return sorted({name: None for event in events for name in event}, key=rank) if all(own) else []


def chance(meaning: Meaning, node: tree.Call, scope: Scope) -> Node | None:
    """Nothing, unless the event is linear in what is random."""
    letters = meaning.setting.random_letters
    if not letters or len(node.arguments) != 1 or not (is_bounded(node) or is_cdf(node)):
        return None
    event, label = node.arguments[0], node.name.partition("_")[2]
    if is_cdf(node):
        event, label = tree.Compare((marks.name(label or letters[0]), event), ("<=",), node.span), ""
    assert isinstance(event, tree.Compare)
    name = next((name for name in letters if name in marks.letters_in(event)), None)
    if name is None or not all(_is_linear(side, name) for side in event.operands) or not meaning.choose(EVENTS, 2):
        return None
    meaning.stand_ins.add(EVENTS)
    given = "_".join(filter(None, (label, *marks.letters_in(*node.conditions))))
    centre = meaning.symbol(f"{name}_given_{given}" if given else name, {name}, meaning.top)
    chances = []
    for pair, sign in zip(pairwise(event.operands), event.operators, strict=True):
        gap = marks.total(pair[::-1] if sign[0] == "<" else pair, "-")
        at_centre, *ends = (
            meaning.close(gap, scope.binding({name: at})) for at in (centre, *map(marks.number, (1, 0)))
        )
        angle = marks.call("atan", marks.product([at_centre, marks.call("abs", marks.total(ends, "-"))], "/"))
        chances.append(marks.product([angle, marks.name("pi")], "/"))
    return marks.total([*chances, marks.product([marks.number(2 - len(chances)), marks.number(2)], "/")])


def _is_linear(node: Node, name: str) -> bool:
    node = marks.likeliest(node)
    if name not in marks.letters_in(node) or isinstance(node, tree.Name):
        return True
    if isinstance(node, tree.Product):
        pairs = zip(("*", *node.operators), node.factors, strict=True)
        own = [(sign, factor) for sign, factor in pairs if name in marks.letters_in(factor)]
        return len(own) == 1 and own[0][0] == "*" and _is_linear(own[0][1], name)
    is_sum = isinstance(node, tree.Sum) or isinstance(node, tree.Unary) and node.operator == "-"
    return is_sum and all(_is_linear(part, name) for part in marks.children(node))
