"""Cancels gamma functions whose arguments differ by whole numbers, and works out small ones."""

from __future__ import annotations

from math import floor

import sympy
from sympy import Add, Basic, Expr, Integer, Mul, Rational, S

from symbayes.algebra.nodes import contains, subexpressions
from symbayes.algebra.special import (
    TABULATED,
    BetaFunction,
    GammaFunction,
    GammaRatio,
    IncompleteBeta,
    LowerGamma,
    UpperGamma,
)
from symbayes.algebra.written import exponential, power, rebuilt, substitute

MAX_SHIFT = 12
MAX_EXACT_ARGUMENT = 400
_WITH_POLES = (GammaFunction, BetaFunction)


def in_gammas(expr: Basic) -> Expr:
    """Factorials, binomial coefficients and beta functions spelled out in gamma functions."""
    if not contains(expr, GammaRatio):
        return expr
    node = rebuilt(expr, [in_gammas(arg) for arg in expr.args])
    if not isinstance(node, GammaRatio):
        return node
    return Mul(*(power(GammaFunction(arg).reduced(), Integer(sign)) for arg, sign in node.gammas()))


def with_gammas_cancelled(expr: Expr) -> Expr:
    """Each `Γ(z + k)` as `Γ(z)` times a rising product, `z` being the least argument of its kind in the expression."""
    expr = in_gammas(expr)
    kinds: dict[tuple[Expr, Rational], dict[Expr, Rational]] = {}
    for node in subexpressions(expr):
        if isinstance(node, GammaFunction):
            offset, rest = node.args[0].as_coeff_Add(rational=True)
            kinds.setdefault((rest, offset - floor(offset)), {})[node] = offset
    shifted = {}
    for members in kinds.values():
        ordered = sorted(members, key=members.__getitem__)
        least = ordered[0]
        for node in ordered[1:]:
            if (steps := int(members[node] - members[least])) > MAX_SHIFT:
                least = node
            else:
                shifted[node] = least * Mul(*(least.args[0] + k for k in range(steps)))
    return substitute(expr, shifted)


def has_gamma_above(expr: Basic) -> bool:
    """Whether a gamma or beta function stands in it other than as a divisor."""
    nodes = (node for node in subexpressions(expr) if not (node.is_Pow and node.exp.is_negative))
    return any(isinstance(arg, _WITH_POLES) for node in nodes for arg in node.args)


def divides_by_gamma_of_a_tail(expr: Basic) -> bool:
    """Whether it has `1/Γ(t)` beside a cdf of order `t`, and no gamma function above the line."""
    if not contains(expr, TABULATED):
        return False
    orders = {order for cdf in expr.atoms(*TABULATED) for order in cdf.args if not order.is_number}
    return any(orders.intersection(node.args) for node in expr.atoms(*_WITH_POLES)) and not has_gamma_above(expr)


def with_gammas_evaluated(expr: Basic, largest: int = MAX_EXACT_ARGUMENT) -> Expr:
    """Gamma functions of small whole numbers, and of smaller halves, worked out. `1/Γ(0)` is zero."""
    if not contains(expr := _evaluated(expr, largest), _WITH_POLES):
        return expr
    poles = {1 / node: S.Zero for node in expr.atoms(*_WITH_POLES) if node.args.count(0) == 1}
    return substitute(expr, poles) if poles and not has_gamma_above(expr) else expr


def _evaluated(expr: Basic, largest: int) -> Expr:
    if not contains(expr, (GammaFunction, GammaRatio)):
        return expr
    node = rebuilt(expr, [_evaluated(arg, largest) for arg in expr.args])
    if not isinstance(node, GammaFunction | GammaRatio):
        return node
    gammas = node.gammas()
    if all(arg.is_Rational and arg.q <= 2 and 0 < arg <= largest / arg.q**2 for arg, _ in gammas):
        return Mul(*(sympy.gamma(arg) ** sign for arg, sign in gammas))
    return node


def with_cdfs_spelled_out(expr: Expr) -> Expr:
    """Incomplete gamma and beta functions of small whole orders, as the Poisson and binomial sums that they are."""
    sums = {}
    for node in subexpressions(expr):
        orders = node.args[1:] if isinstance(node, IncompleteBeta) else node.args[:1]
        if not isinstance(node, LowerGamma | UpperGamma | IncompleteBeta) or not all(
            order.is_Integer and 0 < order <= MAX_SHIFT for order in orders
        ):
            continue
        if isinstance(node, IncompleteBeta):
            x, n = node.args[0], sum(orders) - 1
            sums[node] = Add(*(sympy.binomial(n, k) * x**k * (1 - x) ** (n - k) for k in range(orders[0], n + 1)))
        else:
            x = node.args[1]
            upper = exponential(-x) * Add(*(x**k / sympy.factorial(k) for k in range(orders[0])))
            sums[node] = upper if isinstance(node, UpperGamma) else 1 - upper
    return substitute(expr, sums)
