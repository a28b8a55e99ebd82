"""The rises and falls of a function of one variable, from which its maxima and level sets follow."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

from flint import arb
from sympy import Basic

from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.numeric.balls import (
    HALF,
    INFINITY,
    MINUS_INFINITY,
    ONE,
    ZERO,
    Ball,
    is_infinite,
    is_signed,
    precision,
    sign_of,
    two_to,
    whole,
    widened,
    working_precision,
)
from symbayes.numeric.evaluate.formulas import is_costly
from symbayes.numeric.evaluate.limits import one_sided_limit
from symbayes.numeric.evaluate.scope import Scope
from symbayes.numeric.integrate.charts import ascending
from symbayes.numeric.integrate.integrand import Integrand
from symbayes.numeric.integrate.pieces import Piece, Point, fixed_point, pieces_of
from symbayes.numeric.integrate.quadrature import resolving
from symbayes.numeric.integrate.sums import smooth_runs
from symbayes.numeric.integrate.survey import Survey
from symbayes.numeric.search.brackets import Bracket, monotone_root, narrowed
from symbayes.numeric.search.first import first_integer

_SHORT = 200  # a run of so many integers is looked at in full
_FARTHEST = 3000
Span = tuple[Ball, Ball]


class Knot(NamedTuple):
    x: Ball
    height: Ball


class Segment(NamedTuple):
    """A stretch on which the function is monotone."""

    start: Knot
    end: Knot
    direction: int
    reaching: Callable[[Ball], Ball]
    """Where it reaches a height that lies strictly between those of its ends."""


class Profile:
    def __init__(self, segments: list[Segment], goal: int, discrete: bool) -> None:
        self.segments, self.discrete = segments, discrete
        self.tie = two_to(-goal)
        self.knots = [knot for segment in segments for knot in (segment.start, segment.end)]

    def reaches(self, height: Ball, level: Ball) -> bool:
        """At least as high, or tied."""
        return bool(height >= level or level.is_finite() and not height < level - abs(level) * self.tie)

    def jump(self, before: Knot, after: Knot) -> int:
        """Up (1), down (-1), or 0 where the heights are tied."""
        return self.reaches(after.height, before.height) - self.reaches(before.height, after.height)

    @property
    def top(self) -> Ball:
        return max(knot.height.mid() for knot in self.knots)

    def highest(self) -> list[Ball]:
        """All points of greatest height. A plateau gives its two ends, unless it is a short run of integers."""
        top = self.top
        points = [knot.x for knot in self.knots if self.reaches(knot.height, top)]
        if self.discrete and top.is_finite():
            # A run that reaches infinity is level with the top only because it creeps up to a limit.
            runs = [run for run in self.above(top - abs(top) * self.tie) if (run[1] - run[0]).is_finite()]
            for lower, upper in runs:
                points += map(arb, range(whole(lower), whole(upper) + 1)) if upper - lower <= 1000 else (lower, upper)
        return ascending(points)

    def above(self, level: Ball) -> list[Span]:
        """Where the function is at least this high."""
        spans: list[Span] = []
        for start, end, _, reaching in self.segments:
            left, right = not start.height < level, not end.height < level
            if left or right:
                spans.append((start.x if left else reaching(level), end.x if right else reaching(level)))
        return merged(spans, int(self.discrete))

    def moves(self) -> list[tuple[Ball, int]]:
        """Where each rise (1) and fall (-1) begins, jumps included. Zero stretches at the two ends do not count."""
        living = [i for i, part in enumerate(self.segments) if part.direction or not part.start.height.is_zero()]
        moves: list[tuple[Ball, int]] = []
        previous = None
        for segment in self.segments[living[0] : living[-1] + 1] if living else ():
            steps = [(segment.start.x, segment.direction)]
            if previous is not None:
                steps.insert(0, (previous.x, self.jump(previous, segment.start)))
            for x, direction in steps:
                if direction and (not moves or moves[-1][1] != direction):
                    moves.append((x, direction))
            previous = segment.end
        return moves


def merged(spans: list[Span], step: int) -> list[Span]:
    """Ascending spans, joined where they are at most `step` apart."""
    joined: list[Span] = []
    for lower, upper in spans:
        if joined and not lower > (joined[-1][1] + step if step else joined[-1][1]):
            joined[-1] = joined[-1][0], upper if upper > joined[-1][1] else joined[-1][1]
        else:
            joined.append((lower, upper))
    return joined


def profile_of(
    expr: Basic, variable: Basic, lower: Point, upper: Point, scope: Scope, discrete: bool, hints: Sequence[Ball] = ()
) -> Profile:
    if discrete:
        runs = smooth_runs(expr, variable, lower.value, upper.value, scope)
        pieces = [Piece(fixed_point(start), fixed_point(stop), landmarks) for start, stop, landmarks in runs]
    else:
        pieces = pieces_of(expr, variable, lower, upper, scope, hints)
    task = _integer_segments if discrete else _smooth_segments
    segments = [segment for piece in pieces for segment in resolving(task, expr, variable, piece, scope)]
    return Profile(segments, scope.goal - 8, discrete)


def _sampled(integrand: Integrand) -> Survey:
    """Samples that resolve every peak, reach past the last rise, and are dense where the function is not negligible."""
    survey = Survey(integrand)
    survey.scan()
    for last, inward in ((0, 1), (-1, -2)):
        while (
            len(survey.places) > 1
            and survey.values[last] > survey.values[inward]
            and abs(survey.places[last]) < _FARTHEST
        ):
            count = len(survey.places)
            survey.look_far(survey.places[last] * 2)
            if len(survey.places) == count:
                break
    survey.peaks()
    for _ in range(1 if integrand.costly else 2):
        cells = zip(pairwise(survey.places), pairwise(survey.sizes), strict=True)
        for (left, right), sizes in list(cells):
            if max(sizes) > survey.largest * 1e-9 and min(sizes) < max(sizes) * 0.999 or abs(left + right) < 12:
                survey.look_far(((left + right) * HALF).mid())
    survey.peaks()
    return survey


def _turns(values: Sequence[Ball]) -> tuple[int, list[tuple[int, int]]]:
    """The first direction of travel, and the pairs of positions between which it reverses."""
    steps = [(i, sign) for i, (a, b) in enumerate(pairwise(values)) if (sign := sign_of(b - a))]
    return steps[0][1] if steps else 0, [(i, j + 1) for (i, one), (j, other) in pairwise(steps) if one != other]


def _end_height(integrand: Integrand, end: Point, side: int, nearest: Ball) -> Ball:
    """The limit at an end, or failing that the nearest sample."""
    if integrand.costly:
        return nearest
    try:
        return one_sided_limit(integrand.expr, integrand.variable, end.formula, side, integrand.scope)
    except (CannotDerive, DoesNotExist):
        return nearest


def _smooth_segments(expr: Basic, variable: Basic, piece: Piece, scope: Scope) -> list[Segment]:
    integrand = Integrand(expr, variable, piece, scope, weighted=False)
    survey = _sampled(integrand)
    places, values = survey.places, survey.values
    direction, turns = _turns(values)
    knots = [Knot(piece.lower.value, _end_height(integrand, piece.lower, 1, values[0]))]
    knots += [_turning_point(integrand, places[i], places[j], direction * (-1) ** k) for k, (i, j) in enumerate(turns)]
    knots.append(Knot(piece.upper.value, _end_height(integrand, piece.upper, -1, values[-1])))
    fences = [MINUS_INFINITY, *(integrand.chart.coordinate(knot.x.mid()) for knot in knots[1:-1]), INFINITY]
    integrand.negligible = ZERO
    segments = []
    for (start, end), (left, right) in zip(pairwise(knots), pairwise(fences), strict=True):
        seen = [(u, value) for u, value in zip(places, values, strict=True) if left < u < right and is_signed(value)]
        seen = (
            ([(left, start.height)] if left.is_finite() else [])
            + seen
            + ([(right, end.height)] if right.is_finite() else [])
        )
        segments.append(Segment(start, end, direction, partial(_reaching, integrand, seen, direction)))
        direction = -direction
    return segments


def _reaching(integrand: Integrand, seen: list[tuple[Ball, Ball]], direction: int, level: Ball) -> Ball:
    """Every value is kept, so that a later search for a nearby level starts from a narrow bracket."""

    def excess(u: Ball) -> Ball:
        index = bisect_left(seen, u, key=lambda pair: pair[0])
        if index == len(seen) or seen[index][0] != u:
            seen.insert(index, (u, integrand(u)))
        ratio = seen[index][1] / level
        return direction * (ratio.log() if ratio > 0 else ratio - 1e30)

    return integrand.point(monotone_root(excess, [u for u, _ in seen], integrand.scope.goal + 24))


def _turning_point(integrand: Integrand, left: Ball, right: Ball, direction: int) -> Knot:
    """The root of a central difference, whose step is so small, and precision so high, that it is the derivative's."""
    scope = integrand.scope
    step_bits = scope.goal // 2 + 4 if integrand.costly else scope.goal + 8
    goal = scope.goal + step_bits + 8 if integrand.costly else 5 * scope.goal
    sharper = scope.sharper(
        working_precision(goal + scope.bits - scope.goal), goal if integrand.costly else scope.goal, frozen=True
    )
    a, b = integrand.point(left), integrand.point(right)
    with precision(sharper.bits):
        fine = Integrand(integrand.expr, integrand.variable, integrand.piece, sharper, weighted=False)

        def slope(x: Ball) -> Ball:
            step = (
                min(x - fine.chart.lower.mid(), fine.chart.upper.mid() - x, b - a, key=_room) * two_to(-step_bits)
            ).mid()
            before, after = fine.at_point((x - step).mid()), fine.at_point((x + step).mid())
            return (after - before) / (abs(after) + abs(before)).mid() / step * direction

        start, stop = _slope_bracket(slope, a, b)
        x = narrowed(slope, Bracket(*start, *stop), scope.bits - 16).near
        doubt = (b - a) * two_to(8 - scope.goal)
        if not slope((x - doubt).mid()) > 0 > slope((x + doubt).mid()):
            raise CannotDerive("{} is too flat for its turning point to be located numerically", integrand.expr)
        if abs(x) < (b - a) * two_to(-scope.goal - 4) and a < 0 < b:
            x = ZERO
        return Knot(widened(x, min(abs(x), (b - a).mid()) * two_to(-scope.goal - 4)), fine.at_point(x))


def _room(distance: Ball) -> Ball:
    return distance.mid() if distance.is_finite() else INFINITY


def _slope_bracket(slope: Callable[[Ball], Ball], a: Ball, b: Ball) -> tuple[Span, Span]:
    """A point where the slope is positive and a later one where it is negative."""
    for parts in (1, 2, 8, 32):
        seen = [(x, slope(x)) for x in ((a + (b - a) * k / parts).mid() for k in range(parts + 1))]
        signed = [pair for pair in seen if is_signed(pair[1])]
        for before, after in pairwise(signed):
            if before[1] > 0 > after[1]:
                return before, after
    raise CannotDerive("a turning point cannot be located numerically")


def _integer_segments(expr: Basic, variable: Basic, piece: Piece, scope: Scope) -> list[Segment]:
    integrand = Integrand(expr, variable, piece, scope, weighted=False, discrete=True)
    start, stop = piece.lower.value, piece.upper.value
    height = cache(lambda k: integrand.at_point(arb(k)))
    if stop - start <= (_SHORT // 8 if is_costly(expr, variable) else _SHORT):
        points = list(range(whole(start), whole(stop)))
    else:
        places = (u for u in _sampled(integrand).places if abs(u) <= 100)
        inside = {whole(x) for u in places if start < (x := integrand.chart.point(u)) < stop}
        points = sorted(
            inside | {whole(end) - 1 if end is stop else whole(end) for end in (start, stop) if end.is_finite()}
        )
        integrand.negligible = ZERO
    direction, turns = _turns([height(k) for k in points])
    ends = [points[0], *_integer_turns(height, points, turns, direction), points[-1]]
    segments = []
    for left, right in pairwise(ends):
        first = Knot(start if left == points[0] and is_infinite(start) else arb(left), height(left))
        last = Knot(stop if right == points[-1] and is_infinite(stop) else arb(right), height(right))
        segments.append(Segment(first, last, direction, partial(_last_reaching, height, left, right, direction)))
        direction = -direction
    return segments


def _integer_turns(
    height: Callable[[int], Ball], points: list[int], turns: list[tuple[int, int]], direction: int
) -> Iterator[int]:
    for count, (i, j) in enumerate(turns):
        sign = direction * (-1) ** count
        yield first_integer(lambda k, sign=sign: sign_of(height(k + 1) - height(k)) != sign, points[i], points[j])  # type: ignore[misc]


def _last_reaching(height: Callable[[int], Ball], left: int, right: int, direction: int, level: Ball) -> Ball:
    """The outermost integer that is at least this high."""
    if direction > 0:
        return arb(first_integer(lambda k: not height(k) < level, left, right))
    return arb(first_integer(lambda k: height(k) < level, left, right)) - ONE
