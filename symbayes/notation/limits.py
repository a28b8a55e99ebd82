"""How deeply a formula may nest."""

from symbayes.errors import LimitExceeded, Span
from symbayes.notation import tree

MAX_DEPTH = 60


def too_deep(span: Span) -> LimitExceeded:
    return LimitExceeded(f"the formula is nested deeper than the limit of {MAX_DEPTH} levels", span=span)


def limit_depth(level: list[tree.Node]) -> None:
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in tree.children(node)]
        if not level:
            return
    raise too_deep(level[0].span)
