"""Where a formula is least or greatest on one interval, and that value, from the sign of its derivative."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, cmp_to_key, partial
from itertools import islice
from typing import Any, NamedTuple

from sympy import Abs, Add, Expr, S, Symbol, ceiling, exp, expand_mul, floor, log, powsimp

from symbayes.algebra.calculus import Binder, Computed, DerivativeOf, LimitOf, Values
from symbayes.algebra.conditions import (
    FALSE,
    TRUE,
    AtLeast,
    Cases,
    Condition,
    Equal,
    Extreme,
    Greater,
    Indicator,
    Largest,
    Least,
    Less,
    Unequal,
)
from symbayes.algebra.kernel import Kernel, Support
from symbayes.algebra.nodes import contains, occurs_in, subexpressions, symbols_of
from symbayes.algebra.queries import Query
from symbayes.algebra.tidy import size
from symbayes.algebra.written import Named, filled, plain, substitute
from symbayes.derive.context import Answer, Context, in_turn, saying
from symbayes.derive.formulas.shifts import slide_in
from symbayes.derive.points.computed import searched
from symbayes.derive.points.modes import Highest, crossing, maxima
from symbayes.derive.working.conclusion import exact
from symbayes.derive.working.wording import listed
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.kernels.finiteness import singular_at, zeros_of
from symbayes.kernels.inversion import invert
from symbayes.kernels.limits import limit_from
from symbayes.kernels.products import indicator
from symbayes.kernels.regions import as_cases, regions, switches
from symbayes.kernels.series import NoSeries
from symbayes.model.laws import Law
from symbayes.model.working import Explain, Working, formulas_in

MAX_IN_LOGS = 120  # the size of a slope that is multiplied out
MAX_COMPARED = 12  # whole numbers that are tried one by one


class Candidate(NamedTuple):
    """A place and the value there, which at an end is a limit."""

    place: Expr
    value: Expr


class Best(NamedTuple):
    """`explain` says why nothing does better. `place` is infinite, or None, if no single point attains the value."""

    place: Expr | None
    value: Expr
    explain: Explain


class Optimum:
    """The greatest value of `sign * body` on the support with its ends.

    The working calls the body by `letter`, if it has one already, or else by the free letter number `which`.
    """

    def __init__(
        self, body: Expr, x: Symbol, support: Support, sign: int, context: Context, letter: str = "", which: int = 0
    ) -> None:
        self.x, self.support, self.sign, self.context = x, support, sign, context
        self._whole = body
        self.line = support._replace(discrete=False)
        self.facts = context.all_facts().within(x, self.line)
        self.outer = self.facts.within(x, Support())
        self.body = self.facts.within(x, support).tidy(body)  # of whole numbers, the ends are values too
        taken = context.names_taken(body)
        self.letter = letter or next(islice((name for name in "ghuwGHUW" if name not in taken), which, None), "g")
        self.is_introduced = bool(letter)
        self.word = "greatest" if sign == 1 else "least"

    def best(self) -> Best:
        return self._unless_beaten_at_a_point(self.by_algebra() or self._by_search())

    def bound(self) -> Answer:
        """The best value, which at a jump may only be approached."""
        best = self._unless_beaten_at_a_point(self.by_algebra() or self._by_pieces() or self._by_search())
        return Answer(best.value, best.explain)

    def _unless_beaten_at_a_point(self, best: Best) -> Best:
        """Slopes and searches see intervals, and so miss a value that is taken only at an end, or where `x = a`."""
        x, facts = self.x, self.context.all_facts()
        tests = [as_cases(node)[1] for node in switches(self._whole, x) if isinstance(node, Indicator | Cases)]
        if self.support.discrete or not tests:
            return best
        equations = [node for test in tests for node in test.atoms(Equal, Unequal) if x in symbols_of(node)]
        roots = [self._zeros_inside(node.left - node.right) for node in equations]
        if None in roots:
            raise CannotDerive("{} has a value of its own at points that are not found", self._whole)
        ends = (end for end in self.support[:2] if not end.is_infinite and not facts.holds(Unequal(x, end)))
        for place in (*ends, *(root for some in roots for root in some or ())):
            with suppress(DoesNotExist):
                value = self.outer.tidy(substitute(self._whole, {x: place}))
                is_limit = any(end and end.value == value for end in self._ends)
                if not (is_limit or self.outer.at_most(self.sign * value, self.sign * best.value)):
                    cause = f"{{}} jumps to {{}} at the one point {{}}, which may be its {self.word} value"
                    raise CannotDerive(cause, self._whole, value, Equal(x, place))
        return best

    def by_algebra(self) -> Best | None:
        if self.x not in symbols_of(self.body):
            return Best(None, self.body, saying("This does not depend on {}.", self.x))
        if self.facts.data.values_in(self.body) and self.x not in symbols_of(level := exact(self.body, self.facts)):
            return Best(None, level, saying("At the given values, this does not depend on {}.", self.x))
        if self.support.discrete:
            return self._of_whole_numbers()
        if contains(self.body, Binder):
            return self._by_sliding() or self._unbounded()
        return self._unbounded() or (self._by_slope() if self._is_smooth() else None)

    def at(self, place: Expr) -> Expr:
        """In written form, as `g(place)`."""
        return Named(filled(self.body, {self.x: place}), self.letter, place)

    @cached_property
    def _ends(self) -> list[Candidate | None]:
        ends = zip(self.support[:2], (1, -1), strict=True)
        limits = ((end, limit_from(self.body, self.x, end, side, self.facts)) for end, side in ends)
        return [None if value is None else Candidate(end, value) for end, value in limits]

    @cached_property
    def _slope(self) -> Expr:
        return self.facts.tidy(self.body.diff(self.x))

    def _point(self, place: Expr) -> Candidate:
        return Candidate(place, self.outer.tidy(substitute(self.body, {self.x: place})))

    def _is_smooth(self) -> bool:
        """Whether it has no corner, jump or pole between the ends."""
        if occurs_in(self.x, self.body, (Abs, Extreme, Condition, floor, ceiling, Binder, Computed, Query)):
            return False
        try:
            return all(self.facts.sign(margin) for margin in singular_at(self.body, self.x, self.facts))
        except NoSeries:
            return False

    def _unbounded(self) -> Best | None:
        end = next((end for end in self._ends if end and end.value is self.sign * S.Infinity), None)

        def explain(work: Working) -> None:
            assert end is not None
            work.say(f"This has no {'upper' if self.sign == 1 else 'lower'} bound, since")
            work.chain(LimitOf(self.body, self.x, end.place), inline=True).equals(end.value)

        return end and Best(*end, explain)

    def _by_slope(self) -> Best | None:
        rise, (first, last) = self.sign * self._slope, self._ends
        if self.facts.signs(rise) == {0}:
            return None
        if direction := self.facts.side(rise):
            end = last if direction == 1 else first
            trend = "never falls" if direction == self.sign else "never rises"
            which = "upper" if direction == 1 else "lower"
            if end and end.place.is_infinite:
                bound = "supremum" if self.sign == 1 else "infimum"
                return self._found(
                    end, f"So it {trend}, and its {bound} is its limit as {{}} tends to {{}}.", self.x, end.place
                )
            return end and self._found(end, f"So it {trend}, and is {self.word} at the {which} end.")
        return self._by_comparison() if self._turn is None else self._at_turn(self._turn)

    def _by_sliding(self) -> Best | None:
        if (slide := slide_in(self.body, self.x, self.facts)) is None:
            return None
        if (end := self.support.upper if slide.direction == self.sign else self.support.lower).is_infinite:
            return None
        trend, inside = "never falls" if slide.direction == 1 else "never rises", self.line.condition(self.x)

        def explain(work: Working) -> None:
            self._introduce(work)
            work.say(
                f"For {{}}, raising {{}} only moves the weight in the integral to larger {{}}, and {{}} {trend}. "
                f"So {{}} {trend} either, and is {self.word} at {{}}:",
                *(inside, self.x, slide.x, slide.function, self._name, Equal(self.x, end)),
            )
            work.vouch(slide.direction * slide.function.diff(slide.x), ">=", S.Zero)

        return Best(*self._point(end), explain)

    @cached_property
    def _turn(self) -> Expr | None:
        """Where the slope changes sign for the only time, and the right way. That may be beyond a finite end."""
        rise = self._in_logs(self.sign * self._slope)
        if (turn := crossing(rise, Kernel(self.x, self.line, {}), self.facts)) and not turn[1]:
            return turn[0]
        inverse = invert(rise, self.x, self.line, self.facts) if self.x in symbols_of(rise) else None
        if not inverse or inverse.increasing or self.line.upper is not S.Infinity:
            return None
        root = self.outer.tidy(inverse.undo(S.Zero)) if self.facts.sign(inverse.lower) == -1 else S.NaN
        roots = (node.base for node in subexpressions(root) if node.is_Pow and not node.exp.is_Integer)
        logs = (node.args[0] for node in root.atoms(log))
        is_real = not root.has(S.NaN, S.ImaginaryUnit) and all(self.facts.sign(part) == 1 for part in (*roots, *logs))
        return root if is_real else None

    def _in_logs(self, rise: Expr) -> Expr:
        """A difference of two positive multiples of exponentials has the sign of the logarithm of their ratio."""
        if not occurs_in(self.x, rise, (exp,)) or size(rise) > MAX_IN_LOGS:
            return rise
        terms: dict[Expr, Expr] = defaultdict(int)
        for term in Add.make_args(expand_mul(rise, deep=False)):
            weight, varying = term.as_independent(self.x, as_Add=False)
            terms[powsimp(varying)] += weight
        sides = {self.facts.sign(weight): (weight, varying) for varying, weight in terms.items()}
        if len(terms) != 2 or sides.keys() != {1, -1} or not all(isinstance(varying, exp) for varying in terms):
            return rise
        (above, first), (below, second) = sides[1], sides[-1]
        return log(self.facts.tidy(-above / below)) + self.facts.tidy(first.exp - second.exp)

    def _at_turn(self, root: Expr) -> Best | None:
        """The slope changes sign once, at a point that may lie beyond an end."""
        before, after = ("positive", "negative")[:: self.sign]
        words = f"This is {before} to the left of {{}} and {after} to the right of it"
        tests = [self._inside(root, end, side) for end, side in zip(self.support[:2], (1, -1), strict=True)]
        beyond = [(test, end) for test, end in zip(tests, self._ends, strict=True) if test != TRUE]
        if not beyond:
            return self._found(self._point(root), f"{words}, so that is where {{}} is {self.word}.", root, self._name)
        for test, end in beyond:
            if end and test == FALSE:
                words += f". That point is outside the range, so {{}} is {self.word} at the nearer end."
                return self._found(end, words, root, self._name)
        place, value = self._point(root)
        for test, end in beyond:
            if end is None or end.value.is_infinite:
                return None
            place = (Largest if end is self._ends[0] else Least)(place, end.place).reduced()
            value = Cases(value, test, end.value)
        words += f". If that point is outside the range, {{}} is {self.word} at the nearer end."
        return self._found(Candidate(place, value), words, root, self._name)

    def _inside(self, place: Expr, end: Expr, side: int) -> Expr:
        return TRUE if end.is_infinite else self.outer.decided((Greater if side == 1 else Less)(place, end))

    def _zeros_inside(self, expr: Expr) -> list[Expr] | None:
        """From left to right; None unless all are found, and known to lie within the range or outside it."""
        try:
            roots = list(dict.fromkeys(map(self.outer.tidy, zeros_of(expr, self.x, self.facts))))
        except NoSeries:
            return None
        tests = {root: {self._inside(root, self.line[0], 1), self._inside(root, self.line[1], -1)} for root in roots}
        if any(FALSE not in test and test != {TRUE} for test in tests.values()):
            return None
        by_size = cmp_to_key(lambda a, b: self.outer.side(S(a) - b) or 0)
        return sorted((root for root in roots if tests[root] == {TRUE}), key=by_size)

    def _by_comparison(self) -> Best | None:
        """All the points where the slope vanishes, and the two ends."""
        if (roots := self._zeros_inside(self._slope)) is None or None in self._ends:
            return None
        turns = list(map(self._point, roots))
        rivals = [*turns, *(end for end in self._ends if end)]
        if not turns or (winner := self._winner(rivals)) is None:
            return None

        def explain(work: Working) -> None:
            self._show_slope(work)
            work.say(f"This vanishes only at {listed(len(turns))}.", *(Equal(self.x, place) for place, _ in turns))
            self._compare(work, "Comparing with the ends,", rivals, winner)

        return Best(*winner, explain)

    def _by_pieces(self) -> Best | None:
        """On each side of a jump or a corner, and at it. The place is left open."""
        x, switch = self.x, next(switches(self.body, self.x), None)
        if switch is None or self.support.discrete:
            return None
        then, test, otherwise = as_cases(switch)
        sides = [
            (part, substitute(self.body, {switch: value}))
            for value, when in ((then, test), (otherwise, test.negated()))
            for part in regions(indicator(when), x, self.support, self.outer)
        ]
        if contains(test, (Equal, Unequal)) or not sides or any(part.conditions or part.factors for part, _ in sides):
            return None
        optima = [Optimum(body, x, part.support, self.sign, self.context, self.letter) for part, body in sides]
        bests = [best for each in optima if (best := each.by_algebra() or each._by_pieces())]
        if len(bests) < len(optima):
            return None
        kind, cuts = Largest if self.sign == 1 else Least, (each.support.lower for each in optima)
        reached = {end.value for each in optima if x in symbols_of(each.body) for end in each._ends if end}
        rivals = [b.value for each, b in zip(optima, bests, strict=True) if each.body not in reached]
        value = self.outer.tidy(kind(*rivals).reduced())
        for cut in (self._point(place).value for place in cuts if place != self.support.lower):
            if cut not in reached and not self.outer.at_most(self.sign * cut, self.sign * value):
                return None

        def explain(work: Working) -> None:
            for each, best in zip(optima, bests, strict=True):
                is_flat = x not in symbols_of(each.body)
                formula = each.body if is_flat else Equal(each._name, each.body)
                work.say("For {}, the formula is {}.", inside := each.support.condition(x), formula)
                if not is_flat:
                    work.stated.add(("range", inside))
                    with work.provided([inside]):
                        best.explain(work)
                    work.say(f"Its {'supremum' if self.sign == 1 else 'infimum'} there is {{}}.", best.value)

        return Best(None, value, explain)

    def _of_whole_numbers(self) -> Best | None:
        lower, upper = (self.outer.data.put_in(end) for end in self.support[:2])
        if lower.is_Integer and upper.is_Integer and upper - lower < MAX_COMPARED:
            rivals = [self._point(S(k)) for k in range(lower, upper + 1)]
            if (winner := self._winner(rivals)) is None:
                return None
            compare = partial(self._compare, lead="Trying each value,", rivals=rivals, winner=winner)
            return Best(*winner, in_turn(self._introduce, compare))
        if (unbounded := self._unbounded()) and unbounded.place is not None and unbounded.place.is_infinite:
            return unbounded
        if not self._is_smooth():
            return None
        if self.facts.side(self._slope) or (turn := self._turn) is None:
            return self._by_slope() if self.facts.side(self._slope) else None
        places = [plain(Least(Largest(way(turn), lower), upper)) for way in (floor, ceiling)]
        below, above = rivals = [self._point(exact(place, self.outer)) for place in places]
        is_first = AtLeast(self.sign * below.value, self.sign * above.value)
        winner = self._winner(rivals) or Candidate(
            Cases(below.place, is_first, above.place), (Largest if self.sign == 1 else Least)(below.value, above.value)
        )

        def explain(work: Working) -> None:
            self._show_slope(work)
            work.say("This changes sign only at {}, so the best whole number is next to that.", turn)
            if winner in rivals:
                self._compare(work, "There,", list(dict.fromkeys(rivals)), winner)

        return Best(*winner, explain)

    def _winner(self, rivals: list[Candidate]) -> Candidate | None:
        """The first that none beats, if the facts tell."""
        rivals = [rival for rival in rivals if rival.value is not -self.sign * S.Infinity]
        scores = [self.sign * rival.value for rival in rivals]
        unbeaten = (r for r in rivals if all(self.outer.at_most(score, self.sign * r.value) for score in scores))
        return next(unbeaten, None)

    def _by_search(self) -> Best:
        powers = (node for node in subexpressions(self.body) if node.is_Pow and node.exp.is_negative)
        for pole in (root for power in powers for root in self._zeros_inside(power.base) or ()):
            raise CannotDerive("this is not defined at {}; `assume` a range on one side of that", Equal(self.x, pole))
        law, sign = Law(self.x, self.support, self.sign * self.body), self.sign
        search = Highest(self.x.name, law, self.outer, maxima)
        height = searched(f"{self.letter}_star", law, self.outer, lambda *problem: sign * _height(*problem))

        def explain(work: Working) -> None:
            work.say(f"No formula is found for where this is {self.word}, so we search.")
            with suppress(DoesNotExist):  # the value may be a limit
                search.name_ties(work)

        return Best(search.value, height, explain)

    @property
    def _name(self) -> Expr:
        return Named(self.body, self.letter, self.x)

    def _found(self, winner: Candidate, words: str, *formulas: Expr) -> Best:
        def explain(work: Working) -> None:
            if work.is_new(("extremum", self.body, self.x, self.support, self.sign, winner)):
                self._show_slope(work)
                work.say(words, *formulas)
            elif winner.place.is_finite is not False:
                work.say(f"As above, this is {self.word} at {{}}.", Equal(self.x, winner.place))

        return Best(*winner, explain)

    def _introduce(self, work: Working) -> None:
        if self.is_introduced:
            return
        last = [*formulas_in(*work.blocks[-1:])][-1:]
        if any(plain(it.right if isinstance(it, Equal) else it) == self._whole for it in last):
            work.say("Call this {}.", self._name)
        else:
            work.say("Let {}.", Equal(self._name, self.body))

    def _show_slope(self, work: Working) -> None:
        self._introduce(work)
        inside = self.line.condition(self.x)
        is_said = inside == TRUE or ("range", inside) in work.stated
        work.say("Its derivative is" if is_said else "For {}, its derivative is", *([inside] * (not is_said)))
        slope = Named(DerivativeOf(self.body, self.x, S.One), f"{self.letter}'", self.x)
        work.chain(slope, where=[inside], inline=True).equals(self._slope)

    def _compare(self, work: Working, lead: str, rivals: list[Candidate], winner: Candidate) -> None:
        work.say(lead)
        for place, value in rivals:
            is_limit = not self.support.discrete and place in self.support[:2]
            work.chain(LimitOf(self._name, self.x, place) if is_limit else self.at(place), inline=True).equals(value)
        tied = [place for place, value in rivals if value == winner.value and place.is_finite is not False]
        if len(tied) > 1:
            work.say(f"There is a tie between {listed(len(tied))}; we give the first.", *tied)


def _height(law: Law, _: Sequence[Expr], values: Values, digits: int) -> Any:
    from symbayes.numeric.search.roots import supremum

    return supremum(law.density, law.variable, *law.support[:2], values, digits, discrete=law.is_discrete)
