"""Gauss rules from a law's moments, in ball arithmetic."""

from __future__ import annotations

from collections.abc import Sequence

from flint import acb_poly, arb, arb_mat


def beta_rule(a: arb, b: arb, count: int) -> list[tuple[arb, arb]]:
    return gauss_rule([a.rising(k) / (a + b).rising(k) for k in range(2 * count)])


def gauss_rule(moments: Sequence[arb]) -> list[tuple[arb, arb]]:
    """The nodes and weights that give these first moments."""
    count = len(moments) // 2
    hankel = arb_mat([[moments[i + j].mid() for j in range(count)] for i in range(count)])
    lower = hankel.solve(arb_mat([[-moments[count + i].mid()] for i in range(count)])).entries()
    roots = [root.real.mid() for root in acb_poly([*(cell.mid() for cell in lower), 1]).roots(tol=1e-45, maxprec=2048)]
    weights = arb_mat([[x**k for x in roots] for k in range(count)]).solve(arb_mat([[m] for m in moments[:count]]))
    return list(zip(roots, weights.entries(), strict=True))
