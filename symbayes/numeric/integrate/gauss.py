"""The Gauss-Legendre rule, with an error estimate from the decay of the integrand's Legendre coefficients."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from flint import arb, arb_mat

from symbayes.numeric.balls import HALF, ONE, ZERO, Ball, precision
from symbayes.numeric.integrate.panels import Panel


class GaussRule:
    def __init__(self, order: int) -> None:
        with precision(8 * order + 128):
            pairs = [arb.legendre_p_root(order, k, weight=True) for k in reversed(range(order))]
            self.nodes = [node.mid() for node, _ in pairs]
            self.gap = (1 + self.nodes[0]).mid()
            self.matrix = arb_mat([_functionals(node, weight, order) for node, weight in pairs]).mid()

    def panel(self, function: Callable[[Ball], Ball], start: Ball, end: Ball, edges: tuple[Ball, Ball] | None) -> Panel:
        """`edges` are the function's values at the two ends, which betray a spike or a step outside the nodes."""
        centre, half = ((start + end) * HALF).mid(), ((end - start) * HALF).mid()
        values = [function((centre + half * node).mid()) for node in self.nodes]
        total, *coefficients, at_start, at_end = (arb_mat(1, len(values), values) * self.matrix).entries()
        if not total.is_finite():
            return Panel(start, end, total, ZERO)
        middle = coefficients[0].abs_upper() + coefficients[1].abs_upper()
        last = coefficients[2].abs_lower() + coefficients[3].abs_lower()
        # The rule is exact to degree 2n - 1; the decay seen from n/2 to n is trusted only as far as 3n/2.
        error = last * last / middle if last < middle else last
        if edges is not None:
            mismatch = (at_start - edges[0]).abs_lower() + (at_end - edges[1]).abs_lower()
            if mismatch > 16 * last:
                error += mismatch * self.gap
        return Panel(start, end, total * half, (error * half).mid())


def _functionals(node: Ball, weight: Ball, order: int) -> list[Ball]:
    """One node's share in the integral, in four Legendre coefficients, and in the values at the two ends."""
    polynomials = [ONE, node]
    for k in range(1, order - 1):
        polynomials.append(((2 * k + 1) * node * polynomials[k] - k * polynomials[k - 1]) / (k + 1))
    shares = [(k + 0.5) * weight * polynomial for k, polynomial in enumerate(polynomials)]
    even, odd = sum(shares[::2]), sum(shares[1::2])
    return [weight, *shares[order // 2 - 2 : order // 2], *shares[-2:], even - odd, even + odd]


@lru_cache(maxsize=32)
def _rule(order: int) -> GaussRule:
    return GaussRule(order)


def gauss_rule(goal: int) -> GaussRule:
    return _rule(4 * (goal // 9) + 8)
