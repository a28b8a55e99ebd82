"""The interval that minimises the probability of missing plus a penalty on its width.

Each end of the best one is at a corner (an end of the support, a jump or a point mass) or makes the loss stationary.
All such intervals are found, and compared.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from itertools import combinations, combinations_with_replacement, pairwise
from operator import sub
from typing import NamedTuple

from flint import arb
from sympy import Basic, S

from symbayes.errors import CannotDerive, DoesNotExist, LimitExceeded, Undefined
from symbayes.numeric.balls import HALF, MP, ONE, UNKNOWN, Ball, Real, precision, real, two_to
from symbayes.numeric.evaluate.formulas import compiled
from symbayes.numeric.evaluate.values import point_of
from symbayes.numeric.integrate.charts import ascending
from symbayes.numeric.integrate.pieces import pieces_of
from symbayes.numeric.laws.law import NumericLaw
from symbayes.numeric.search.brackets import Function, crossings, narrowed
from symbayes.numeric.search.profiles import Segment, Span

MAX_VALUES = 5000
_NEGLIGIBLE_TAIL = 1e-12
_SHARES = (1e-3, 0.02, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 0.95, 0.995)  # of a range of heights


class Candidate(NamedTuple):
    """`free` says of each end whether it is away from a corner; `is_smooth`, whether the width is away from a kink."""

    lower: Real
    upper: Real
    loss: Real
    free: tuple[bool, bool]
    is_smooth: bool


class Penalty(NamedTuple):
    cost: Basic
    slope: Basic
    width: Basic


def candidates(law: NumericLaw, penalty: Penalty) -> list[Candidate]:
    """The best first. Among those that tie, the shortest and then the lowest."""
    with precision(law.scope.bits):
        search = _Search(law, penalty)
        found = search.among_values() if law.discrete or law.density == 0 else search.on_the_line()
    if not found:
        raise Undefined("the penalty has no value at any width")
    tie = MP.mpf(10) ** -min(law.digits, 12)
    least = min(candidate.loss for candidate in found)
    best = [candidate for candidate in found if candidate.loss - least <= abs(least) * tie]
    shortest = min(candidate.upper - candidate.lower for candidate in best)
    best.sort(key=lambda each: (each.upper - each.lower > shortest * (1 + tie), each.lower))
    if MP.isinf(shortest):
        raise DoesNotExist("a best interval does not exist: the expected loss keeps falling as the interval grows")
    return best + sorted((each for each in found if each not in best), key=lambda each: each.loss)


class _Search:
    def __init__(self, law: NumericLaw, penalty: Penalty) -> None:
        self.law, self.penalty, self.scope = law, penalty, law.scope.child(penalty.width)
        varying = frozenset((penalty.width,))
        self.cost, self.slope = (partial(self._at, compiled(expr, varying)) for expr in penalty[:2])

    def _at(self, formula: Callable[..., Ball], width: Ball) -> Ball:
        self.scope[self.penalty.width] = width.mid() if width.is_finite() else two_to(200)
        try:
            return formula(self.scope)
        except DoesNotExist:
            return UNKNOWN

    def among_values(self) -> list[Candidate]:
        law = self.law
        if law.density == 0:
            return self._compared([(a, b, False, False) for a, b in combinations_with_replacement(law.atoms.points, 2)])
        first, last = (int(law.quantile(p)) for p in (_NEGLIGIBLE_TAIL, 1 - MP.mpf(_NEGLIGIBLE_TAIL)))
        totals, best = [float(law.cdf(first - 1))], float("inf")
        spans: list[Span] = []
        if last - first > MAX_VALUES:
            raise LimitExceeded(f"the search for this interval has a limit of {MAX_VALUES} possible values")
        totals += (float(law.cdf(k)) for k in range(first, last + 1))
        for width in range(last - first + 1):
            if not (cost := self.cost(arb(width))) > best:
                masses = list(map(sub, totals[width + 1 :], totals))
                most = max(masses)
                if (loss := 1 - most + float(cost)) < best + _NEGLIGIBLE_TAIL:
                    starts = [first + k for k, mass in enumerate(masses) if mass > most - _NEGLIGIBLE_TAIL][:2]
                    best, spans = min(best, loss), [*spans[-6:], *((arb(k), arb(k + width)) for k in starts)]
        return self._compared([(a, b, False, False) for a, b in spans])

    def on_the_line(self) -> list[Candidate]:
        self._refuse_jumps()
        segments, corners = self.law.profile.segments, self._corners()
        spans = [(a, b, False, False) for a, b in combinations(corners, 2)]
        points = [*self.law.atoms.points, *[x for x in self.law.profile.highest() if x.is_finite()][:1]]
        spans += [(x, x, False, False) for x in points]
        for corner in filter(self._is_occupied, corners):
            spans += [(corner, x, False, True) for x in self._other_ends(corner, 1)]
            spans += [(x, corner, True, False) for x in self._other_ends(corner, -1)]
        for left, right in combinations((part for part in segments if part.direction), 2):
            if left.direction > 0 or right.direction < 0:  # else moving the interval either way would gain
                spans += [(a, b, True, True) for a, b in self._level_ends(left, right)]
        return self._compared(spans)

    def _compared(self, spans: list[tuple[Ball, Ball, bool, bool]]) -> list[Candidate]:
        law = self.law
        found: dict[tuple[str, str], Candidate] = {}
        below = cache(lambda x: law.cdf(x - 1) if law.discrete else law.cdf(x) - self._atom(x))
        above = cache(law.sf)
        for lower, upper, *free in spans:
            if (cost := self.cost(upper - lower)).is_finite():
                a, b = real(lower), real(upper)
                is_smooth = not any(abs((upper - lower) / kink - 1) < 1e-9 for kink in self._kinks)
                candidate = Candidate(a, b, below(a) + above(b) + real(cost), (free[0], free[1]), is_smooth)
                found.setdefault((MP.nstr(a, 15), MP.nstr(b, 15)), candidate)
        return list(found.values())

    def _atom(self, x: Real) -> Real:
        pairs = zip(self.law.atoms.points, self.law.atoms.masses, strict=True)
        return sum(real(mass) for point, mass in pairs if real(point) == x)

    @cached_property
    def _kinks(self) -> list[Ball]:
        cost, _, width = self.penalty
        zero, infinity = (point_of(end, self.law.scope) for end in (S.Zero, S.Infinity))
        return [piece.lower.value for piece in pieces_of(cost, width, zero, infinity, self.law.scope)[1:]]

    def _refuse_jumps(self) -> None:
        for at in self._kinks:
            before, after = (self.cost(at * (1 + side * two_to(-40))) for side in (-1, 1))
            if abs(after - before) > 1e-5 * (1 + abs(after)):
                raise CannotDerive(f"the penalty must be continuous, but it jumps at a width of {float(at):g}")

    def _corners(self) -> list[Ball]:
        profile = self.law.profile
        points = [profile.segments[0].start.x, profile.segments[-1].end.x, *self.law.atoms.points]
        for a, b in pairwise(profile.segments):
            is_jump = profile.jump(a.end, b.start) != 0
            points += [a.end.x] if is_jump or not (a.direction and b.direction and a.end.height.is_finite()) else []
        return sorted({real(x): x for x in points}.values(), key=arb.mid)

    def _is_occupied(self, corner: Ball) -> bool:
        """Where there is no mass, an end gains nothing by staying."""
        heights = [knot.height for knot in self.law.profile.knots if real(knot.x) == real(corner)]
        return bool(corner.is_finite() and (not all(map(arb.is_zero, heights)) or self._atom(real(corner))))

    def _other_ends(self, corner: Ball, side: int) -> Iterator[Ball]:
        """On one side of a corner, where the density equals the penalty's slope."""
        law = self.law

        def gain(width: Ball) -> Ball:
            with suppress(DoesNotExist):
                return law.scope.converted(law.pdf(corner + side * width)).mid() - self.slope(width)
            return UNKNOWN

        end = (law.end if side > 0 else law.start).value
        room = side * (end - corner) if end.is_finite() else None
        widths = ascending([w.mid() for x in self._marks if (w := side * (x - corner)) > 0])
        if not widths or room is not None and not room > 0:
            return
        widths += [(widths[0] * share).mid() for share in (0.3, 1e-2, 1e-5, 1e-12)]
        if room is None:
            while gain(widest := max(widths)) > 0 and widest < two_to(200):
                widths.append((widest * 4).mid())
        else:
            widths = [w for w in widths if w < room] + [(room * (1 - two_to(-40))).mid()]
        yield from (corner + side * width for width in self._roots(gain, ascending(widths)))

    @cached_property
    def _marks(self) -> list[Ball]:
        marks = [self.law.scope.converted(x) for x in self.law.landmarks()]
        return [*marks, *((a + b) * HALF for a, b in pairwise(marks))]

    def _level_ends(self, left: Segment, right: Segment) -> Iterator[Span]:
        """An end on each stretch, at one height that equals the penalty's slope."""
        (low, high), (other_low, other_high) = (
            sorted((part.start.height.mid(), part.end.height.mid())) for part in (left, right)
        )
        low, high = max(low, other_low), min(high, other_high)
        if not high.is_finite():
            high = (low + ONE / max(abs(right.end.x - left.start.x), two_to(-200)) * 1e6).mid()
        if not low < high:
            return

        def gain(height: Ball) -> Ball:
            with suppress(CannotDerive):
                return height - self.slope(_place(right, height) - _place(left, height))
            return UNKNOWN

        heights = (
            ([low] if not low.is_zero() else []) + [(low + (high - low) * share).mid() for share in _SHARES] + [high]
        )
        heights += [(high * (1 - two_to(-bits))).mid() for bits in (12, 24) if not gain(high).is_finite()]
        while low.is_zero() and gain(heights[0]) > 0 and heights[0] > high * two_to(-1000):
            heights.insert(0, (heights[0] * (heights[0] / high).sqrt()).mid())
        for height in self._roots(gain, ascending(heights)):
            yield _place(left, height), _place(right, height)

    def _roots(self, function: Function, grid: list[Ball]) -> Iterator[Ball]:
        """A change of sign counts even where it is a jump, as at a kink of the penalty."""
        for bracket in crossings(function, grid, 12):
            yield narrowed(function, bracket, self.law.scope.goal + 12).near


def _place(part: Segment, height: Ball) -> Ball:
    """Where a monotone stretch has this height, or else its end that comes nearest."""
    bottom, top = (part.start, part.end) if part.direction > 0 else (part.end, part.start)
    if not height < top.height:
        return top.x
    return part.reaching(height) if height > bottom.height else bottom.x
