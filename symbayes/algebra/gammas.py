"""Cancels gamma functions whose arguments differ by whole numbers, and works out small ones."""

from __future__ import annotations

from math import floor

import sympy
from sympy import Add, Basic, Expr, Integer, Mul, Rational

from symbayes.algebra.nodes import contains, subexpressions
from symbayes.algebra.special import GammaFunction, GammaRatio, IncompleteBeta, LowerGamma, UpperGamma
from symbayes.algebra.written import exponential, power, rebuilt, substitute

MAX_SHIFT = 12
MAX_EXACT_ARGUMENT = 400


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


def with_gammas_evaluated(expr: Basic, largest: int = MAX_EXACT_ARGUMENT) -> Expr:
    """Gamma functions of small whole numbers, and of smaller halves, worked out."""
    if not contains(expr, (GammaFunction, GammaRatio)):
        return expr
    node = rebuilt(expr, [with_gammas_evaluated(arg, largest) for arg in expr.args])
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
