"""Whether a maximum has a curvature: it must lie inside its range, and be no corner and no jump."""

from __future__ import annotations

from sympy import Abs, DiracDelta, Expr, S, Symbol, sign

from symbayes.algebra.conditions import Cases, Condition, Extreme, Greater, conjuncts
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import occurs_in
from symbayes.algebra.written import substitute
from symbayes.derive.context import Context
from symbayes.errors import CannotDerive, DoesNotExist, Undefined
from symbayes.model.facts import Facts
from symbayes.numeric.evaluate.values import evaluate


def interior_maximum(what: str, x: Symbol, top: Expr, support: Support, facts: Facts, context: Context) -> Expr:
    """The maximum `top`, which `what` needs to be inside the support. That may become a condition."""
    while isinstance(top, Extreme) and len(others := [arg for arg in top.args if arg not in support[:2]]) == 1:
        top = others[0]
    for condition in conjuncts(support.condition(top)):
        verdict = facts.holds(condition)
        if verdict is False:
            raise DoesNotExist(f"{what} does not exist: the maximum is on the boundary of the range of {{}}", x)
        context.provide([] if verdict else [condition])
    return top


def smooth_maximum(
    what: str, logarithm: Expr, x: Symbol, top: Expr, support: Support, facts: Facts, context: Context
) -> Expr:
    """The same, where the logarithm must also have two derivatives there."""
    top = interior_maximum(what, x, top, support, facts, context)
    if occurs_in(x, logarithm, (Abs, Condition, Extreme)) and _has_corner(what, logarithm, x, top, facts):
        raise DoesNotExist(f"{what} does not exist: the maximum is at a corner or a jump, with no second derivative")
    return top


def between_corners(derivative: Expr) -> Expr:
    """A derivative of absolute values, away from the points where they turn."""
    smooth = derivative.replace(DiracDelta, lambda *_: S.Zero)
    return smooth.replace(sign, lambda u: Cases(S.One, Greater(u, S.Zero), S.NegativeOne))


def _has_corner(what: str, logarithm: Expr, x: Symbol, at: Expr, facts: Facts) -> bool:
    data = facts.data.without([x])
    point, formula = data.put_in(at), data.put_in(logarithm)
    if not (data.is_numeric(point) and data.is_numeric(substitute(formula, {x: point}))):
        corners = [node for node in logarithm.atoms(Abs) if facts.tidy(substitute(node, {x: at})) == 0]
        if len(corners) == 1 and facts.sign(logarithm.coeff(corners[0])):
            return True
        raise CannotDerive(f"{what} needs values here, to tell whether the maximum is at a corner")
    centre = evaluate(point, data.values, 25)
    step = (abs(centre) or 1) * 1e-9
    try:
        top, *near = (evaluate(formula, {**data.values, x: centre + k * step}, 40) for k in (0, -2, -1, 1, 2))
    except Undefined:
        return True
    far_left, left, right, far_right = (top - height for height in near)
    # Beside a smooth peak the fall grows with the square of the distance, and alike on both sides.
    return bool(3.9 * left > far_left or 3.9 * right > far_right or abs(left - right) > 1e-3 * abs(left + right))
