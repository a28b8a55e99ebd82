"""Gauss's rule for a law that is known by its cumulants."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from math import comb

from symbayes.oracle.evaluate.arithmetic import INF, Number
from symbayes.oracle.integrate.searches import root


def cumulants_of(nodes: Sequence[tuple[Number, float]], count: int) -> list[Number]:
    """Of the orders below `count`."""
    whole = sum(share for _, share in nodes)
    centre = sum(x * share for x, share in nodes) / whole
    moments = [sum((x - centre) ** k * share for x, share in nodes) / whole for k in range(count)]
    cumulants = [0.0, 0.0]
    for k in range(2, count):
        cumulants.append(moments[k] - sum(comb(k - 1, j - 1) * cumulants[j] * moments[k - j] for j in range(2, k)))
    return [0.0, centre, *cumulants[2:]]


def gauss_rule(cumulants: Sequence[Number]) -> list[tuple[Number, Number]]:
    centre, spread = cumulants[1], cumulants[2] ** 0.5
    if not spread > 1e-12 * abs(centre):
        return [(centre, 1.0)]
    standard, moments = [0.0, 0.0, *(value / spread**k for k, value in enumerate(cumulants[2:], 2))], [1.0]
    for k in range(1, len(cumulants)):
        moments.append(sum(comb(k - 1, j - 1) * standard[j] * moments[k - j] for j in range(1, k + 1)))
    shifts, norms = _recurrence(moments)

    def polynomials(x: Number, degree: int) -> list[Number]:
        values = [0.0, 1.0]
        for k in range(degree):
            values.append((x - shifts[k]) * values[-1] - (norms[k] / norms[k - 1] if k else 0) * values[-2])
        return values[1:]

    reach = max(map(abs, shifts)) + 2 * max((b / a for a, b in pairwise(norms)), default=1) ** 0.5 + 1
    zeros: list[Number] = []
    for degree in range(1, len(shifts) + 1):
        brackets = pairwise([-reach, *zeros, reach])
        zeros = [root(lambda x: polynomials(x, degree)[-1], a, b, 1e-14) for a, b in brackets]  # noqa: B023
    weights = (
        1 / sum(p * p / norm for p, norm in zip(polynomials(x, len(norms) - 1), norms, strict=True)) for x in zeros
    )
    return [(centre + spread * x, weight) for x, weight in zip(zeros, weights, strict=True)]


def _recurrence(moments: list[Number]) -> tuple[list[Number], list[Number]]:
    """Chebyshev's algorithm: the shifts and squared norms of the monic orthogonal polynomials, while they exist."""
    shifts, norms = [moments[1]], [1.0]
    before, row = [0.0] * len(moments), moments
    for k in range(1, len(moments) // 2):
        ratio = norms[-1] / norms[-2] if k > 1 else 0.0
        new = [row[j + 1] - shifts[-1] * row[j] - ratio * before[j] for j in range(len(row) - 1)]
        if not 1e-7 * abs(row[k + 1]) < new[k] < INF:
            break
        shifts.append(new[k + 1] / new[k] - row[k] / row[k - 1])
        norms.append(new[k])
        before, row = row, new
    return shifts, norms
