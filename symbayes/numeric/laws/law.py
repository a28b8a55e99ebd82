"""A distribution of one variable, in numbers."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial, wraps
from itertools import groupby, pairwise
from typing import Any, Concatenate, ParamSpec, TypeVar

from flint import arb
from sympy import Basic, S

from symbayes.algebra.calculus import Values
from symbayes.algebra.nodes import Label
from symbayes.algebra.written import Factors
from symbayes.errors import CannotDerive, DoesNotExist, InputError, NotFinite, SymbayesError
from symbayes.numeric.balls import (
    HALF,
    MP,
    ONE,
    ZERO,
    Ball,
    Real,
    has_been_rounded,
    is_signed,
    precision,
    real,
    two_to,
    whole,
    widened,
)
from symbayes.numeric.evaluate.formulas import compiled, effort_of
from symbayes.numeric.evaluate.special import normal_quantile
from symbayes.numeric.evaluate.values import accurate, point_of, scope_for
from symbayes.numeric.integrate.charts import OUTWARD, Chart, ascending
from symbayes.numeric.integrate.integrand import Integrand
from symbayes.numeric.integrate.pieces import Piece, pieces_of
from symbayes.numeric.laws.regions import densest, heaviest_atoms, likeliest_integers
from symbayes.numeric.laws.tails import Atoms, IntegratedTails, SummedTails, Tails
from symbayes.numeric.search.brackets import monotone_root
from symbayes.numeric.search.first import first_integer
from symbayes.numeric.search.profiles import Profile, Span, merged, profile_of

_GUARD_DIGITS = 4
_SPARE_BITS = 10  # of the guard digits, which a subtraction from 1 may use up
_LANDMARK_TAILS = (1e-6, 1e-3, 0.025, 0.1, 0.25)
_HINT_SCORES = (-5, -2.5, -1, 0, 1, 2.5, 5)
_SHAPES = {(): "flat", (-1,): "decreasing", (1,): "increasing", (1, -1): "unimodal", (-1, 1): "u-shaped"}
P = ParamSpec("P")
T = TypeVar("T")


def _working(method: Callable[Concatenate[NumericLaw, P], T]) -> Callable[Concatenate[NumericLaw, P], T]:
    @wraps(method)
    def run(law: NumericLaw, /, *args: P.args, **options: P.kwargs) -> T:
        with precision(law.scope.bits):
            return method(law, *args, **options)

    return run


class NumericLaw:
    """A normalised density or mass function on an interval, with any point masses.

    With `atoms`, the density is the continuous part alone, while `cdf` and `survival` are those of the whole law.
    `centre` and `spread` only say where to start looking.
    """

    def __init__(
        self,
        density: Basic,
        variable: Basic,
        lower: Basic,
        upper: Basic,
        values: Values,
        *,
        discrete: bool = False,
        cdf: Basic | None = None,
        survival: Basic | None = None,
        atoms: Sequence[tuple[Basic, Basic]] = (),
        centre: Basic | None = None,
        spread: Basic | None = None,
        digits: int = 15,
    ) -> None:
        self.density, self.variable, self.digits = density, variable, digits
        self.discrete = discrete and density != 0
        self.closed_tails, self.guesses = {False: cdf, True: survival}, (centre, spread)
        self._is_integrated = cdf is None and survival is None
        self.scope = scope_for(values, digits + _GUARD_DIGITS)
        self.spare_digits = _GUARD_DIGITS + 2
        self.arguments = (density, variable, lower, upper, values)
        self.options: dict[str, Any] = {"cdf": cdf, "survival": survival, "atoms": atoms}
        with precision(self.scope.bits):
            self.start, self.end = (
                point_of(end, self.scope, side if self.discrete else 0) for end, side in ((lower, 1), (upper, -1))
            )
            self.atoms = Atoms([(self._ball(point), self._ball(mass)) for point, mass in atoms])
        self._masses: dict[tuple[Ball, bool], Ball] = {}

    @_working
    def pdf(self, x: Any) -> Real:
        """The density or mass; for a table, the mass of an atom. At an end it may be infinite."""
        point = self._argument(x)
        if self.density == 0:
            pairs = zip(self.atoms.points, self.atoms.masses, strict=True)
            return real(sum((mass for atom, mass in pairs if _same(atom, point)), ZERO))
        if point < self.start.value or point > self.end.value or not point.is_finite():
            return MP.zero
        if self.discrete:
            return real(self._at(self.density, arb(point.unique_fmpz()))) if point.contains_integer() else MP.zero
        try:
            return real(self._at(self.density, self.scope.converted(x)))
        except DoesNotExist:
            for knot in self.profile.knots:
                if knot.x.overlaps(point):
                    return real(knot.height)
            raise

    @_working
    def cdf(self, x: Any) -> Real:
        return real(self._tail(self._argument(x), upward=False))

    @_working
    def sf(self, x: Any) -> Real:
        return real(self._tail(self._argument(x), upward=True))

    @_working
    def quantile(self, p: Any) -> Real:
        """The least value whose cdf reaches `p`."""
        tail, upward = self._smaller_tail(p)
        if tail.is_zero():
            ends = [*self.atoms.points, *([self.start.value, self.end.value] if self.density != 0 else [])]
            return real((max if upward else min)(ends, key=arb.mid))
        if (atom := self._atom_quantile(tail, upward)) is not None:
            return real(atom)
        if self.discrete:
            return MP.mpf(self._integer_quantile(tail, upward))
        return self._smooth_quantile(p, tail, upward)

    @_working
    def modes(self) -> list[Real]:
        """All global maximisers; a plateau gives its ends. Point masses outrank any density."""
        if self.atoms.points and not self.discrete:
            points = [self.atoms.points[index] for index in heaviest_atoms(self.atoms, ZERO)[0]]
            return [point if isinstance(point, Label) else real(point) for point in points]
        return [real(x) for x in self.profile.highest() if x.is_finite()]

    @_working
    def shape(self) -> str:
        return _SHAPES.get(tuple(direction for _, direction in self._moves()), "multimodal")

    @_working
    def hpd(self, level: Any) -> list[tuple[Real, Real]]:
        """The set of highest density with this mass, or for a discrete law with at least this mass."""
        wanted = self._argument(level)
        if not 0 < wanted < 1:
            raise InputError("the level must lie strictly between 0 and 1")
        chosen, lacking = heaviest_atoms(self.atoms, wanted)
        points = self.atoms.points
        if self.density == 0:
            runs = (
                [index for _, index in run] for _, run in groupby(enumerate(chosen), lambda pair: pair[1] - pair[0])
            )
            return [(real(points[run[0]]), real(points[run[-1]])) for run in runs]
        spans = [(points[index], points[index]) for index in chosen]
        if lacking > 0:
            spans += self._densest(wanted if self.discrete else self.scope.converted(level))
        return [
            (real(a), real(b)) for a, b in merged(sorted(spans, key=lambda span: span[0].mid()), int(self.discrete))
        ]

    @_working
    def is_irregular_at(self, x: Any) -> bool:
        """Whether the density jumps or is flat at a point inside the support."""
        point = widened(self._argument(x), self._argument(x) * two_to(-self.scope.goal))
        if self.density == 0 or not self.start.value < point < self.end.value:
            return False
        near = [part for part in self.profile.segments if not (point < part.start.x or point > part.end.x)]
        reaches = self.profile.reaches
        return any(not part.direction for part in near) or any(
            not (reaches(a.end.height, b.start.height) and reaches(b.start.height, a.end.height))
            for a, b in pairwise(near)
        )

    @_working
    def breaks_of(self, formula: Basic) -> list[Real]:
        """The ends of the support, and between them the points where this formula or the density changes form."""
        pieces = pieces_of(Factors(formula, self.density), self.variable, self.start, self.end, self.scope, self._hints)
        return [real(self.start.value), *(real(piece.upper.value) for piece in pieces)]

    @_working
    def landmarks(self) -> list[Real]:
        """Ascending points that span the mass: quantiles, turning points, breaks, atoms and finite ends."""
        points = set(map(real, self.atoms.points))
        if self.density != 0:
            points |= {real(knot.x) for knot in self.profile.knots if knot.x.is_finite()}
            for p in (0.5, *_LANDMARK_TAILS, *(1 - MP.mpf(tail) for tail in _LANDMARK_TAILS)):
                with suppress(CannotDerive):
                    points.add(self.quantile(p))
        ordered = sorted(points)
        return ordered[:1] + [b for a, b in pairwise(ordered) if b - a > abs(b) * 2.0**-self.scope.goal * 1e3]

    @_working
    def plot_range(self) -> tuple[Real, Real]:
        """Nearly all of the mass, with heavy tails cut short, and out to an end of the support that is near."""
        atoms = [real(point) for point in self.atoms.points]
        if self.density == 0:
            return atoms[0], atoms[-1]
        low, first, last, high = map(self.quantile, (0.001, 0.1, 0.9, 0.999))
        if last > first:
            low, high = max(low, first - 1.5 * (last - first)), min(high, last + 1.5 * (last - first))
        low, high = min([low, *atoms]), max([high, *atoms])
        start, end, width = real(self.start.value), real(self.end.value), high - low
        low = start if low - start <= width / 4 else low - width / 20
        high = end if end - high <= width / 4 else high + width / 20
        return (MP.floor(low), MP.ceil(high)) if self.discrete else (low, high)

    def _ball(self, expr: Basic) -> Ball:
        value = self.scope.converted(expr)
        if isinstance(value, Label) or value.rel_accuracy_bits() >= self.scope.goal:
            return value
        return accurate(compiled(expr), self.scope, effort_of(expr))

    def _argument(self, x: Any) -> Ball:
        """Where ties matter, a rounded number stands for all that rounds to it."""
        value = self.scope.converted(x)
        if (self.discrete or self.atoms.points) and has_been_rounded(x):
            return widened(
                value, min(abs(value), abs(1 - value) + 1e-9) * two_to(2 - min(x._mpf_[3], self.scope.goal - 12))
            )
        return value

    def _at(self, expr: Basic, x: Ball) -> Ball:
        inner = self.scope.child(self.variable)
        inner[self.variable] = x.mid() if self.discrete or x.is_exact() else x
        formula = compiled(expr, frozenset((self.variable,)))
        if not x.is_exact() and (value := formula(inner)).rel_accuracy_bits() >= self.scope.goal:
            return value
        inner[self.variable] = x.mid()
        return accurate(formula, inner, effort_of(expr))

    @cached_property
    def _hints(self) -> list[Ball]:
        with suppress(SymbayesError):
            centre, spread = (self.scope.converted(S.Zero if guess is None else guess) for guess in self.guesses)
            points = [(centre + k * spread).mid() for k in _HINT_SCORES]
            return ascending(
                [x for x in points if self.start.value < x < self.end.value and self.guesses[0] is not None]
            )
        return []

    @cached_property
    def profile(self) -> Profile:
        return profile_of(self.density, self.variable, self.start, self.end, self.scope, self.discrete, self._hints)

    @cached_property
    def _tails(self) -> Tails:
        common = (self.density, self.variable, self.start, self.end, self.scope)
        return SummedTails(*common, 1 - self.atoms.above[0]) if self.discrete else IntegratedTails(*common)

    def _moves(self) -> list[tuple[Ball, int]]:
        if self.density != 0:
            return self.profile.moves()
        steps = zip(self.atoms.points, pairwise(self.atoms.masses), strict=False)
        signed = [(x, 1 if b > a else -1) for x, (a, b) in steps if b > a or b < a]
        return [next(run) for _, run in groupby(signed, lambda step: step[1])]

    def _tail(self, x: Ball, upward: bool, beside: Ball = ZERO) -> Ball:
        """The mass above `x`, or else up to and including it. It need be no more accurate than `beside` would be."""
        if self.density == 0:
            return self.atoms.mass(x, upward)
        point = x.upper().floor() if self.discrete and x.is_finite() else x
        if point < self.start.value or not point < self.end.value or not (self.discrete or point > self.start.value):
            smooth = ZERO if bool(point < self.end.value) != upward else 1 - self.atoms.above[0]
            return smooth + self.atoms.mass(x, upward)
        if not point.is_exact() or self.atoms.points:
            return self._inner_tail(point, x, upward, beside)
        if (mass := self._masses.get((point, upward))) is None or not self._is_accurate(mass, beside):
            mass = self._masses[point, upward] = self._inner_tail(point, x, upward, beside)
        return mass

    def _is_accurate(self, mass: Ball, beside: Ball) -> bool:
        return bool(mass.rad() <= max(abs(mass.mid()), beside.mid()) * two_to(_SPARE_BITS - self.scope.goal))

    def _inner_tail(self, point: Ball, x: Ball, upward: bool, beside: Ball) -> Ball:
        if (closed := self.closed_tails[upward]) is not None:
            return self._at(closed, point.upper() if self.atoms.points else point)
        if (other := self.closed_tails[not upward]) is not None:
            rest = 1 - self._at(other, point.upper() if self.atoms.points else point)
            if self._is_accurate(rest, beside):
                return rest
        try:
            return self._tails.mass(point.mid(), upward) + self.atoms.mass(x, upward)
        except NotFinite:  # a probability is finite, though the density may have a pole
            raise CannotDerive("the probabilities of this distribution cannot be worked out numerically") from None

    def _smaller_tail(self, p: Any) -> tuple[Ball, bool]:
        chance = self._argument(p)
        if chance < 0 or chance > 1:
            raise InputError("a probability must lie between 0 and 1")
        if not chance > HALF:
            return chance, False
        return self.scope.converted(1 - p) if isinstance(p, Basic) else 1 - chance, True

    def _excess(self, x: Ball, tail: Ball, upward: bool) -> Ball:
        """The cdf less `p`, reckoned in the smaller tail."""
        return tail - self._tail(x, upward, tail) if upward else self._tail(x, upward, tail) - tail

    def _atom_quantile(self, tail: Ball, upward: bool) -> Ball | None:
        points = self.atoms.points
        index = bisect_left(points, True, key=lambda x: not self._excess(x, tail, upward) < 0)
        if self.density == 0:
            return points[min(index, len(points) - 1)]
        if index < len(points) and not self._excess(points[index], tail, upward) > self.atoms.masses[index]:
            return points[index]
        return None

    def _integer_quantile(self, tail: Ball, upward: bool) -> int:
        def reached(k: int) -> bool:
            return not self._excess(arb(k), tail, upward) < 0

        starts = [*self._hints[len(self._hints) // 2 :], self.start.value, self.end.value, ZERO]
        near = whole(next(x for x in starts if x.is_finite()))
        side, step = -1 if reached(near) else 1, 1
        while reached(near + side * step) != (side > 0):
            near, step = near + side * step, step * 2 if step < 1 << 40 else step * step
            if step.bit_length() > 2000:
                raise CannotDerive("the quantile lies too far out to be found numerically")
        return first_integer(reached, *sorted((near, near + side * step)))

    @cached_property
    def _axis(self) -> tuple[Integrand, list[Ball], list[Ball]]:
        """A chart of the whole support, coordinates to search from, and the points where the density breaks."""
        axis = Integrand(self.density, self.variable, Piece(self.start, self.end, []), self.scope)
        chart: Chart = axis.chart
        breaks = [
            piece.lower.value for piece in pieces_of(self.density, self.variable, self.start, self.end, self.scope)[1:]
        ]
        seeds = self._hints
        if self._is_integrated and isinstance(self._tails, IntegratedTails):
            seeds = self._tails.edges()
        grid = [chart.coordinate(x) for x in seeds if chart.surrounds(x)]
        return (
            axis,
            ascending(grid if len(grid) > 2 else [*grid, ZERO, *OUTWARD[:4], *(-u for u in OUTWARD[:4])]),
            breaks,
        )

    def _smooth_quantile(self, p: Any, tail: Ball, upward: bool) -> Real:
        axis, grid, breaks = self._axis
        index = bisect_left(breaks, True, key=lambda x: not self._excess(x, tail, upward) < 0)
        if index < len(breaks) and not self._excess(breaks[index], tail, upward) > 0:
            return real(breaks[index])

        def log_excess(u: Ball) -> Ball:
            ratio = self._tail(axis.point(u), upward, tail) / tail
            return (ratio.log() if ratio > 0 else ratio - 1e30) * (-1 if upward else 1)

        near = [axis.chart.coordinate(x) for x in self._normal_bracket(tail, upward)]
        x = axis.point(monotone_root(log_excess, ascending(near) or grid, self.scope.goal + 16))
        if axis.chart.surrounds(ZERO) and abs(x) < 1e-6 and (self._excess(ZERO, tail, upward)).contains(0):
            x = ZERO
        if self._is_sharp(x, tail):
            return real(x)
        if self.digits > (60 if self._is_integrated else 250):
            raise CannotDerive("the cdf is too flat there for the quantile to be found numerically")
        sharper = NumericLaw(*self.arguments, **self.options, digits=3 * self.digits)
        sharper.spare_digits = self.spare_digits + 2 * self.digits
        return sharper.quantile(p)

    def _normal_bracket(self, tail: Ball, upward: bool) -> list[Ball]:
        """A law that is narrow beside its distance from the ends is nearly normal: two points around its quantile."""
        if len(self._hints) < len(_HINT_SCORES) or not tail > 1e-300:
            return []
        centre, spread = self._hints[3], self._hints[4] - self._hints[3]
        ends = [end.value for end in (self.start, self.end) if end.value.is_finite()]
        score = normal_quantile(tail.mid()).mid() * (-1 if upward else 1)
        doubt = max(spread / abs(end - centre) for end in ends) * (score * score + 1) if ends else ONE
        return [(centre + spread * (score + side * doubt)).mid() for side in (-1, 1)] if 0 < doubt < 0.2 else []

    def _is_sharp(self, x: Ball, tail: Ball) -> bool:
        """Whether the cdf is steep enough at a quantile for its rounding not to have moved it."""
        with suppress(SymbayesError):
            reach = abs(x) if not x.is_zero() else max((abs(u) for u in self._axis[1]), default=ONE)
            return not self._at(self.density, x) * reach < tail * arb(10) ** -self.spare_digits
        return True

    def _densest(self, level: Ball) -> list[Span]:
        step = int(self.discrete)

        def excess(spans: list[Span]) -> Ball:
            """Atoms are all in the set already, so what lies outside it is the density's alone."""
            if not spans:
                return self.atoms.above[0] - level
            tail = partial(self._smooth_tail, beside=1 - level)
            outside = tail(spans[0][0] - step if step else spans[0][0], False) + tail(spans[-1][1], True)
            for (_, left), (right, _) in pairwise(spans):
                outside += tail(right - step if step else right, False) - tail(left, False)
            return 1 - level - outside

        return (
            likeliest_integers(self.profile, excess)
            if self.discrete
            else densest(self.profile, excess, self.scope.goal)
        )

    def _smooth_tail(self, x: Ball, upward: bool, beside: Ball) -> Ball:
        if not (x.is_finite() or is_signed(x)):  # an infinite end, moved by one step
            return ZERO
        return self._tail(x, upward, beside) - self.atoms.mass(x, upward)


def _same(atom: Ball, point: Ball) -> bool:
    return bool(atom == point if isinstance(atom, Label) or isinstance(point, Label) else atom.overlaps(point))
