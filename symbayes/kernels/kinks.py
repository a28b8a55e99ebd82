"""A formula whose maxima and minima all change sides at one point, as its two halves."""

from __future__ import annotations

from typing import NamedTuple

from sympy import Abs, Expr, Symbol

from symbayes.algebra.calculus import Binder
from symbayes.algebra.conditions import Cases, Extreme, Indicator, Largest
from symbayes.algebra.nodes import contains, subexpressions, symbols_of
from symbayes.algebra.rational import same
from symbayes.algebra.written import plain, rewritten, substitute
from symbayes.kernels.inversion import straight_line
from symbayes.model.facts import Facts


class Halves(NamedTuple):
    """Names in the formula are kept."""

    below: Expr
    corner: Expr
    above: Expr


def halves(formula: Expr, x: Symbol, facts: Facts) -> Halves | None:
    kinks = {node for node in subexpressions(formula) if isinstance(node, Extreme) and x in symbols_of(node)}
    if not kinks or contains(formula, (Cases, Indicator, Binder)):
        return None
    found = {kink: parts for kink in kinks if (parts := _of_kink(kink, x, facts))}
    if len(found) < len(kinks) or len({plain(parts.corner) for parts in found.values()}) > 1:
        return None
    below = rewritten(formula, {kink: parts.below for kink, parts in found.items()})
    above = rewritten(formula, {kink: parts.above for kink, parts in found.items()})
    return Halves(below, found[kinks.pop()].corner, above)


def _of_kink(kink: Extreme, x: Symbol, facts: Facts) -> Halves | None:
    moving, still = ([arg for arg in kink.args if (x in symbols_of(arg)) == side] for side in (True, False))
    first, *others = [*moving, *([kink.func(*still).reduced()] if still else [])]
    line = straight_line(plain(first - others[0]), x) if len(others) == 1 else None
    if not line or not (side := facts.sign(line[0])):
        return None
    corner = others[0] if first == x and still else facts.tidy(-line[1] / line[0])
    below, above = (others[0], first)[:: side if isinstance(kink, Largest) else -side]
    return Halves(below, corner, above)


def by_distance(formula: Expr, x: Symbol, facts: Facts) -> Expr | None:
    """In the distance from the corner, if the halves are mirror images."""
    if (found := halves(plain(formula), x, facts)) is None:
        return None
    below, corner, above = map(plain, found)
    if not same(facts.tidy(substitute(below, {x: 2 * corner - x})), facts.tidy(above)):
        return None
    return facts.tidy(substitute(facts.tidy(above), {x: corner + Abs(x - corner)}))
