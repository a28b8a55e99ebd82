"""Restates a step about a list of numbers, such as the means of several unknowns, as one step for each."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Expr, ImmutableMatrix, Tuple

from symbayes.algebra.nodes import contains, has_arrays, symbols_of
from symbayes.algebra.queries import (
    Average,
    CovarianceOf,
    DeviationOf,
    MeanOf,
    Query,
    Summary,
    VarianceOf,
    subject,
    summary,
)
from symbayes.algebra.written import Answered, plain
from symbayes.model.working import Step


def entry_by_entry(step: Step) -> list[Step] | None:
    """The step itself if it has no lists; None if they cannot be taken apart."""
    if not _has_lists(step):
        return [step]
    sides = [_entries(side) for side in (step.left, step.right)]
    if step.relation not in "=≈" or sides[0] is None or sides[1] is None or len(sides[0]) != len(sides[1]):
        return None
    return [step._replace(left=left, right=right) for left, right in zip(sides[0], sides[1], strict=True)]


def _has_lists(step: Step) -> bool:
    if step.relation == "~":
        return False
    sides = (step.left, step.right)
    return (
        any(has_arrays(side) or isinstance(side, Tuple) for side in sides)
        or isinstance(step.left, Summary)
        and isinstance(plain(step.left.subject.quantity), Tuple)
    )


def _entries(side: Expr) -> Sequence[Expr] | None:
    if isinstance(side, Summary) and side.name == "mle" and isinstance(listed := plain(side.subject.quantity), Tuple):
        return [summary("mle", subject(part, side.conditions)) for part in listed]
    if not isinstance(side, Average):
        value = plain(side) if not contains(side, Query) or isinstance(side, Answered) else side
        cells = list(value) if isinstance(value, Tuple | ImmutableMatrix) else None
        return cells if cells and not any(map(has_arrays, cells)) else None
    parts = [_entries(part) or [part] for part in (side.body if isinstance(side, CovarianceOf) else [side.body])]
    if any(has_arrays(cell) for part in parts for cell in part):
        return None

    def asked(kind: type, body: Expr) -> Expr:
        return kind(body, side.conditions, *(name for name in side.args[2:] if name in symbols_of(body)))

    if isinstance(side, MeanOf | DeviationOf):
        return [asked(type(side), cell) for cell in parts[0]]
    pairs = [(a, b) for a in parts[0] for b in parts[-1]]
    return [asked(VarianceOf, a) if a == b else asked(CovarianceOf, Tuple(a, b)) for a, b in pairs]
