"""Sums over the integers. A long run of smooth terms is summed by a polynomial through a few of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise

from flint import arb, arb_mat
from sympy import Basic

from symbayes.errors import CannotDerive
from symbayes.numeric.balls import HALF, ONE, UNKNOWN, ZERO, Ball, precision, whole, widened, working_precision
from symbayes.numeric.evaluate.formulas import compiled, is_costly
from symbayes.numeric.evaluate.scope import Scope
from symbayes.numeric.integrate.panels import Panel, refined, total_of
from symbayes.numeric.integrate.pieces import Piece, fixed_point, pieces_of
from symbayes.numeric.integrate.quadrature import resolving, surveyed

_SHORT = 400
_SHORT_AND_COSTLY = 60
_FIRST_RUN = 8
Term = Callable[[Ball], Ball]


def summed(expr: Basic, variable: Basic, lower: Ball, upper: Ball, scope: Scope) -> Ball:
    """The limits are exact integers or infinite, and both are included."""
    if upper < lower:
        return ZERO
    short = _SHORT_AND_COSTLY if is_costly(expr, variable) else _SHORT
    runs: list[tuple[Ball, Ball, list[Ball]]] = [(lower, upper + 1 if upper.is_finite() else upper, [])]
    if not upper - lower < short:
        runs = list(smooth_runs(expr, variable, lower, upper, scope))
    formula, inner, total = compiled(expr, frozenset((variable,))), scope.child(variable), ZERO
    for start, stop, landmarks in runs:
        if not stop - start <= short:
            total += resolving(
                _long_sum, expr, variable, Piece(fixed_point(start), fixed_point(stop), landmarks), scope
            )
            continue
        for k in range(whole(start), whole(stop)):
            inner[variable] = arb(k)
            total += formula(inner)
    return total


def smooth_runs(
    expr: Basic, variable: Basic, lower: Ball, upper: Ball, scope: Scope
) -> Iterator[tuple[Ball, Ball, list[Ball]]]:
    """Half-open runs of integers, with their landmarks. The integer nearest to a break is a run of its own."""
    stop = upper + 1 if upper.is_finite() else upper
    pieces = pieces_of(expr, variable, fixed_point(lower - 1 if lower.is_finite() else lower), fixed_point(stop), scope)
    nearest = {whole(piece.lower.value + HALF) for piece in pieces[1:]}
    cuts = [arb(k) for k in sorted(nearest | {k + 1 for k in nearest}) if lower < k < stop]
    landmarks = [x for piece in pieces for x in piece.landmarks]
    for start, end in pairwise([lower, *cuts, stop]):
        yield start, end, [x for x in landmarks if start < x < end]


def _long_sum(expr: Basic, variable: Basic, piece: Piece, scope: Scope) -> Ball:
    survey, peaks = surveyed(expr, variable, piece, scope, discrete=True)
    if not peaks:
        return widened(ZERO, sum((value.abs_upper() for value in survey.values), ZERO))
    integrand, chart = survey.integrand, survey.integrand.chart
    negligible = survey.negligible(peaks)
    integrand.negligible = ZERO
    anchors = sorted({whole(chart.point(peak.u)) for peak in peaks if peak.mass > negligible})
    ends = [whole(end) if end.is_finite() else None for end in (chart.lower, chart.upper)]
    fences = [ends[0], *((a + b) // 2 for a, b in pairwise(anchors)), ends[1]]
    blocks = _Blocks(integrand.at_point, scope.goal, negligible)
    for anchor, (before, after) in zip(anchors, pairwise(fences), strict=True):
        blocks.walk(anchor, -1, before)
        blocks.walk(anchor, 1, after)
    panels = refined(blocks.panels, blocks.halves, scope.goal, integrand.costly)
    return widened(total_of(panels) + blocks.remainder, 4 * negligible)


class _Blocks:
    """Blocks of terms whose lengths are powers of two, so that few rules are needed."""

    def __init__(self, term: Term, goal: int, negligible: Ball) -> None:
        self.term, self.goal, self.negligible = term, goal, negligible
        self.order = 8 * (goal // 14) + 8
        self.panels: list[Panel] = []
        self.remainder = ZERO

    def block(self, start: int, length: int) -> Panel:
        if length < self.order**2 // 4:
            return Panel(
                start, start + length, sum((self.term(arb(k)) for k in range(start, start + length)), ZERO), ZERO
            )
        offsets, matrix = _rule(self.order, length)
        values = [self.term(arb(start + offset)) for offset in offsets]
        mean, *last = (arb_mat(1, len(values), values) * matrix).entries()
        error = (last[0].abs_lower() + last[1].abs_lower()) * length if mean.is_finite() else ZERO
        return Panel(start, start + length, mean * length, error.mid())

    def halves(self, panel: Panel) -> list[Panel]:
        half = (panel.end - panel.start) // 2
        return [self.block(panel.start, half), self.block(panel.start + half, half)]

    def walk(self, origin: int, side: int, fence: int | None) -> None:
        """Ever longer blocks from a peak, until the fence or until the terms no longer matter."""
        done, sums, highest = 0, [], ZERO
        while fence is None or (left := abs(fence - origin) - done) > 0:
            length = max(done, _FIRST_RUN)
            if fence is not None:
                length = 1 << min(length, left).bit_length() - 1
            panel = self.block(origin + done if side > 0 else origin - done - length, length)
            self.panels.append(panel)
            sums.append(panel.value)
            done += length
            outermost = self.term(arb(panel.end - 1 if side > 0 else panel.start)).abs_upper()
            if not panel.value.is_finite():
                self.remainder = UNKNOWN
                return
            highest = max(highest, (abs(panel.value) / length).mid())
            has_fallen = outermost * done * 256 < self.negligible and outermost * 2 <= highest
            if has_fallen and (abs(panel.value) < self.negligible or outermost > 0):
                return
            if fence is None and done >> 24 > abs(origin) and self._ends_geometrically(sums, done):
                return

    def _ends_geometrically(self, sums: list[Ball], done: int) -> bool:
        """Far out in a power-law tail, each block is a fixed fraction of the one before."""
        a, b, c = sums[-3:]
        tail = c * c / (b - c)
        error = abs(b * b / (a - b) - c - tail)
        if ZERO < c / b < ONE and error.abs_lower() < self.negligible * 16:
            self.remainder += widened(tail, 4 * error.abs_upper())
            return True
        if done.bit_length() > 4 * self.goal + 200:
            raise CannotDerive("the terms of a sum fall too slowly to be added up")
        return False


@lru_cache(maxsize=512)
def _rule(order: int, length: int) -> tuple[list[int], arb_mat]:
    """Integers near the Chebyshev points, and the map from values there to the mean and the two last coefficients.

    The basis is Gram's polynomials, which are orthonormal over the block's integers.
    """
    with precision(working_precision(2 * order + 32)):
        shares = ((1 - math.cos(math.pi * j / (order - 1))) / 2 for j in range(order))
        offsets = [((length - 1) * round(share * 2**60) + 2**59) >> 60 for share in shares]
        offsets = sorted(set(offsets))
        points, size = [arb(2 * offset - length + 1) / 2 for offset in offsets], len(offsets)
        rows, previous, scale = [[ONE] * size], [ZERO] * size, ZERO
        for j in range(1, size):
            following = (arb(j * j * (length * length - j * j)) / (4 * (4 * j * j - 1))).sqrt()
            row = [((x * p - scale * q) / following).mid() for x, p, q in zip(points, rows[-1], previous, strict=True)]
            previous, scale = rows[-1], following
            rows.append(row)
        wanted = arb_mat([[int(j == 0), int(j == size - 2), int(j == size - 1)] for j in range(size)])
        return offsets, arb_mat(rows).solve(wanted, algorithm="approx").mid()
