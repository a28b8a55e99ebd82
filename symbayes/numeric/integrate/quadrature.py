"""Integrals: cut at the breaks, decide existence from the tails, find the peaks, and only then integrate."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple, TypeVar

from sympy import Basic

from symbayes.errors import CannotDerive, NotFinite
from symbayes.numeric.balls import HALF, ZERO, Ball, precision, real, two_to, widened
from symbayes.numeric.evaluate.scope import Scope
from symbayes.numeric.integrate.charts import ascending
from symbayes.numeric.integrate.even_steps import by_even_steps
from symbayes.numeric.integrate.gauss import gauss_rule
from symbayes.numeric.integrate.integrand import Integrand, SingularPoint
from symbayes.numeric.integrate.panels import Panel, refined, total_of
from symbayes.numeric.integrate.pieces import Piece, Point, pieces_of
from symbayes.numeric.integrate.survey import Peak, Survey, TooNarrow
from symbayes.numeric.rounding import significant

_MOST_BITS = 2048
_GRADING = 4
_MOST_SINGULAR_POINTS = 4
T = TypeVar("T")


class Quadrature(NamedTuple):
    """The integral over one piece, panel by panel in the chart's coordinate."""

    integrand: Integrand
    panels: list[Panel]
    neglected: Ball
    """A bound on what lies outside the panels."""

    @property
    def total(self) -> Ball:
        return widened(total_of(self.panels), self.neglected)


def integral(expr: Basic, variable: Basic, lower: Point, upper: Point, scope: Scope) -> Ball:
    if upper.value < lower.value:
        return -integral(expr, variable, upper, lower, scope)
    if not lower.value < upper.value:
        return _sliver(lower.value, upper.value)
    pieces, total, cuts = pieces_of(expr, variable, lower, upper, scope)[::-1], ZERO, 0
    while pieces:
        piece = pieces.pop()
        try:
            total += resolving(_total, expr, variable, piece, scope)
        except SingularPoint as pole:  # as an end of two pieces it is approached, and never met
            if pole.variable != variable or (cuts := cuts + 1) > _MOST_SINGULAR_POINTS:
                raise
            pieces += piece.cut(pole.at)
    return total


def _sliver(lower: Ball, upper: Ball) -> Ball:
    """The limits cannot be told apart, so more precision must settle it."""
    return ZERO if lower == upper else widened(ZERO, abs(upper - lower).sqrt().abs_upper())


def quadrature(expr: Basic, variable: Basic, piece: Piece, scope: Scope) -> Quadrature:
    return resolving(_quadrature, expr, variable, piece, scope)


def _quadrature(expr: Basic, variable: Basic, piece: Piece, scope: Scope) -> Quadrature:
    return _by_panels(*surveyed(expr, variable, piece, scope))


def _total(expr: Basic, variable: Basic, piece: Piece, scope: Scope) -> Ball:
    survey, peaks = surveyed(expr, variable, piece, scope)
    if peaks and (spans := list(_spans(survey, peaks, negligible := survey.negligible(peaks)))):
        weighty = [peak for peak in survey.peaks() if peak.mass > negligible]
        most_nodes = 3 * len(spans) * len(gauss_rule(scope.goal).nodes)  # past this, panels would take fewer
        if weighty and (total := by_even_steps(survey, weighty, spans[0][0], spans[-1][1], most_nodes)) is not None:
            return widened(total, 4 * negligible + survey.integrand.doubt_at_ends())
    return _by_panels(survey, peaks).total


def _by_panels(survey: Survey, peaks: list[Peak]) -> Quadrature:
    integrand, scope = survey.integrand, survey.integrand.scope
    if not peaks:
        return Quadrature(integrand, [], sum((value.abs_upper() for value in survey.values), ZERO))
    rule = gauss_rule(scope.goal)

    def panel(start: Ball, end: Ball) -> Panel:
        return rule.panel(integrand, start, end, (survey.look(start), survey.look(end)))

    def halves(whole: Panel) -> list[Panel]:
        centre = ((whole.start + whole.end) * HALF).mid()
        if whole.end - whole.start < (abs(centre) + 1) * two_to(24 - scope.bits):
            raise CannotDerive("{} cannot be integrated numerically: it seems to have a pole", integrand.expr)
        return [panel(whole.start, centre), panel(centre, whole.end)]

    negligible = survey.negligible(peaks)
    panels = [panel(*span) for span in _spans(survey, peaks, negligible)]
    panels = refined(panels, halves, scope.goal, integrand.costly)
    return Quadrature(integrand, panels, 4 * negligible + integrand.doubt_at_ends())


def surveyed(
    expr: Basic, variable: Basic, piece: Piece, scope: Scope, discrete: bool = False
) -> tuple[Survey, list[Peak]]:
    """The survey of a piece whose integral exists."""
    survey = Survey(Integrand(expr, variable, piece, scope, discrete=discrete))
    survey.scan()
    for side, end in ((-1, piece.lower), (1, piece.upper)):
        if not survey.follow_tail(side):
            raise divergence("sum" if discrete else "integral", variable, end.value)
    return survey, survey.peaks()


def resolving(
    task: Callable[[Basic, Basic, Piece, Scope], T], expr: Basic, variable: Basic, piece: Piece, scope: Scope
) -> T:
    """Runs the task at a precision that resolves the expression's peaks."""
    while scope.bits <= _MOST_BITS:
        try:
            with precision(scope.bits):
                return task(expr, variable, piece, scope)
        except TooNarrow:
            scope, piece = sharpened(scope, piece)
    raise CannotDerive("{} has a peak or a pole that is too narrow to resolve", expr)


def sharpened(scope: Scope, piece: Piece) -> tuple[Scope, Piece]:
    scope = scope.sharper(scope.bits * 2, scope.goal)
    with precision(scope.bits):
        lower, upper = (Point(end.formula(scope), end.formula) for end in (piece.lower, piece.upper))
    return scope, Piece(lower, upper, piece.landmarks)


def divergence(kind: str, variable: Basic, end: Ball) -> NotFinite:
    place = significant(real(end), 6)
    place = place.rstrip("0").rstrip(".") if "." in place and "e" not in place else place
    return NotFinite(f"the {kind} does not exist: it diverges as {{}} tends to {place}", variable)


def _spans(survey: Survey, peaks: list[Peak], negligible: Ball) -> Iterator[tuple[Ball, Ball]]:
    """Panels that widen away from each peak, as far as there is mass."""
    while True:
        edges, covered = [], []
        weighty = [peak for peak in peaks if peak.mass > negligible]
        fences = [None, *(((a.u + b.u) * HALF).mid() for a, b in pairwise(weighty)), None]
        for fence in fences[1:-1]:
            survey.look(fence)
        for peak, (before, after) in zip(weighty, pairwise(fences), strict=True):
            left = list(_graded(survey, peak, -peak.left, before, negligible))
            right = list(_graded(survey, peak, peak.right, after, negligible))
            edges += [*left, peak.u, *right]
            covered.append((left[-1], right[-1]))
        # The new samples may have brought to light a peak that the scan missed.
        known, peaks = len(peaks), survey.peaks()
        if len(peaks) <= known:
            break
    for start, end in pairwise(ascending(edges + survey.landmarks)):
        if any(lowest <= start and end <= highest for lowest, highest in covered):
            yield start, end


def _graded(survey: Survey, peak: Peak, step: Ball, fence: Ball | None, negligible: Ball) -> Iterator[Ball]:
    origin = peak.u

    def matters(offset: Ball) -> bool:
        size = survey.look((origin + offset).mid()).abs_upper()
        return not (size * abs(offset) < negligible and size * 2 < peak.size)

    inner, offset = ZERO, step * 3
    while fence is None or abs(offset) * 1.5 < abs(fence - origin):
        if not matters(offset) and not _mass_beyond(survey, origin, offset, fence, negligible):
            for _ in range(2):
                between = ((inner + offset) * HALF).mid()
                inner, offset = (between, offset) if matters(between) else (inner, between)
            yield (origin + offset).mid()
            return
        yield (origin + offset).mid()
        if not survey.look((origin + offset).mid()).is_finite() and fence is None:
            return
        inner, offset = offset, offset * _GRADING
    yield fence


def _mass_beyond(survey: Survey, origin: Ball, offset: Ball, fence: Ball | None, negligible: Ball) -> bool:
    edge = (origin + offset).mid()
    return any(
        (u > edge if offset > 0 else u < edge)
        and size * abs(u - origin) > negligible
        and (fence is None or (u <= fence if offset > 0 else u >= fence))
        for u, size in zip(survey.places, survey.sizes, strict=True)
    )
