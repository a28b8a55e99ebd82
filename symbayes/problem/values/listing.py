"""The values that `in [0.5, 1, 2]` or `in 20..60` lists, each as it would be typed."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from symbayes.algebra.written import plain
from symbayes.errors import InputError, LimitExceeded
from symbayes.notation import tree
from symbayes.notation.tree import Node, Statement
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.problem.workspace import Workspace

MAX_STEPS = 10**15


class _Steps(Sequence[str]):
    """Whole numbers with the decimal point moved."""

    def __init__(self, steps: range, places: int) -> None:
        self._steps, self._places = steps, places

    def __len__(self) -> int:
        return len(self._steps)

    def __getitem__(self, index: Any) -> Any:
        return format(Decimal(self._steps[index]).scaleb(-self._places), "f")


def listed_values(source: Node, statement: Statement, workspace: Workspace) -> Sequence[str]:
    """A range goes in steps of 1, or of the last decimal place that its ends are typed with: `0.10..0.25`."""
    if isinstance(source, tree.Listing) and source.items:
        return [statement.text[slice(*item.span)] for item in source.items]
    if not (isinstance(source, tree.Binary) and source.operator == ".."):
        raise InputError("after `in` comes a range such as 20..60, or a list such as [0.5, 1, 2]", span=source.span)
    ends = (source.left, source.right)
    typed = (node.text for end in ends for node in tree.walk(end) if isinstance(node, tree.Number))
    places = max((-int(Decimal(text).as_tuple().exponent) for text in typed), default=0)
    places = min(max(places, 0), 30)
    lowering, data = ScopeLowering(workspace.scope, statement.text), workspace.context().data
    lower, upper = (data.put_in(plain(lowering.lower(end))) * 10**places for end in ends)
    if not (lower.is_Rational and upper.is_Rational):
        raise InputError("the ends of this range must be finite numbers, or have values above", span=source.span)
    first, last = -(-lower.p // lower.q), upper.p // upper.q
    if last < first:
        raise InputError("this range is empty", span=source.span)
    if max(abs(first), abs(last)) > MAX_STEPS:
        raise LimitExceeded("the ends of this range are past the limit of 15 digits", span=source.span)
    return _Steps(range(first, last + 1), places)
