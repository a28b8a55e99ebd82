"""A link's two sides as numbers, at one point after another."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from sympy import Basic, Expr, Rational, S, Symbol

from symbayes.algebra.calculus import STAND_IN, Computed, Values
from symbayes.algebra.conditions import relation
from symbayes.algebra.nodes import Element, Label, contains, symbols_of
from symbayes.algebra.queries import DensityOf
from symbayes.algebra.samples import in_totals
from symbayes.algebra.written import Negated, Terms, plain
from symbayes.errors import CannotDerive, DoesNotExist, InputError, Undefined
from symbayes.model.data import Data
from symbayes.model.facts import Facts
from symbayes.numeric.balls import MP
from symbayes.numeric.evaluate.formulas import effort_of
from symbayes.numeric.evaluate.scope import CLOSED
from symbayes.numeric.evaluate.values import evaluate
from symbayes.verify.claims import Link, Reading
from symbayes.verify.proofs.proof import proves_equal
from symbayes.verify.trials.domain import Domain
from symbayes.verify.trials.near_ties import by_complements, may_hide
from symbayes.verify.unspecified import stand_ins_for, with_stand_in

DIGITS = 30
QUICK_DIGITS = 10  # for a first look at sides that each cost a quadrature or a search
FIRST_DIGITS = 6  # enough for those that are clearly apart
GUARD_DIGITS = 3
CLOSED_DIGITS = 400  # well within those to which a closed form is told from zero
MODERATE = (Rational(20), Rational(8))  # values up to which agreement is a tie: of closed forms, and of others
SIMPLE = [*map(Rational, str.split("1 2 3 1/2 1/4 3/4 4 5 -1 0 -2 1/10 9/10 3/2 6 7 8 9 10"))]
# By the cost of one reading: a closed form, one quadrature or search, or several of them nested.
FIRST_TRIES = (8, 4, 2)  # points at which a side may be undefined
FULL_READINGS = (4, 2, 1)
Names = tuple[str, str]
_NUDGE = Rational(1, 10**9 + 7)


class Trial:
    """A mismatch at a single value of `density_in` is none: a density is defined only almost everywhere."""

    least_points = 1  # at which a claim must hold, to be confirmed

    def __init__(self, link: Link, domain: Domain, density_in: Symbol | None = None) -> None:
        self.link, self.domain, self.density_in = link, domain, density_in
        laws = domain.unspecified
        self.stand_ins = stand_ins_for(laws[0], far_out=link.relation not in "=∝") if laws else []
        self.effort = max(
            effort_of(self._side(side, point)) for side in link[:3:2] for point in self.under_each_stand_in({})
        )
        self.price = self.effort  # by which a search is rationed
        self.setting = f", under {len(self.stand_ins)} different posteriors" if self.stand_ins else ""
        self.obstacle: CannotDerive | InputError | None = None  # the last thing that kept a side from being worked out

    @property
    def quick_digits(self) -> int:
        return DIGITS if self.effort == CLOSED else QUICK_DIGITS

    def usual_points(self) -> Iterator[Values]:
        points = self.domain.usual_points()
        for point in points if self.domain.free else islice(points, 1):
            yield from self.under_each_stand_in(point)

    def first_points(self) -> Iterator[Values]:
        return islice(self.usual_points(), FIRST_TRIES[self.effort])

    def full_points(self) -> Iterator[Values]:
        """Those that are read to all digits."""
        return islice(self.usual_points(), FULL_READINGS[self.effort] * max(len(self.stand_ins), 1))

    def named(self, names: Names, point: Values) -> Names:
        """What to call the two values at a point."""
        return names

    def read(self, point: Values, digits: int = DIGITS) -> Reading | None:
        """None where a side has no value, or cannot be worked out."""
        try:
            reading = self._read(point, digits)
            if not reading.holds and (x := self.density_in) in point:
                beside = (self.domain.moved(point, x, point[x] * (1 + step) + step**4) for step in (_NUDGE, -_NUDGE))
                if all(self._read(other, digits).holds for other in beside if other):
                    return None
        except DoesNotExist:
            return None
        except (CannotDerive, InputError) as error:
            self.obstacle = error
            return None
        return reading

    def value(self, side: Expr, point: Values, digits: int = DIGITS) -> Any:
        try:
            value = evaluate(self._side(side, point), point, digits + GUARD_DIGITS)
            if value == 0 and (turned := self._by_complements(side, point)) is not None:
                value = evaluate(turned, point, digits + GUARD_DIGITS)
        except TypeError:
            if not any(isinstance(point.get(name), Label) for name in symbols_of(side)):
                raise
            raise InputError("a variable whose values are labels cannot be used in arithmetic") from None
        if not MP.isfinite(value):
            raise Undefined("the value is infinite")
        return value

    def has_value(self, side: Expr, point: Values) -> bool:
        try:
            self.value(side, point, QUICK_DIGITS)
        except (CannotDerive, DoesNotExist):
            return False
        return True

    def gap(self, point: Values, digits: int = DIGITS) -> Any:
        """Left minus right, however much cancels."""
        turned = self._by_complements(self._difference, point)
        return self.value(self._difference if turned is None else turned, point, digits)

    def can_see_gap(self, point: Values) -> bool:
        """Whether `gap` is affordable, and keeps its digits when it is tiny."""
        return self.effort == CLOSED or self._by_complements(self._difference, point) is not None

    def may_hide_gap(self, point: Values) -> bool:
        """Whether sides that seem equal have parts too small for the digits that were compared."""
        digits = CLOSED_DIGITS if self.effort == CLOSED else DIGITS - GUARD_DIGITS
        sides = (*self.link[:3:2], self._difference)
        return any(may_hide(plain(self._side(side, point)), [point], digits) for side in sides)

    @property
    def _difference(self) -> Expr:
        return Terms(self.link.left, Negated(self.link.right))

    def _by_complements(self, expr: Expr, point: Values) -> Expr | None:
        if self.stand_ins:
            return None
        return by_complements(expr, point, self.domain.context, lambda part: self._side(part, point))

    def _read(self, point: Values, digits: int) -> Reading:
        left, operator, right, *_ = self.link
        if self.effort != CLOSED and digits > FIRST_DIGITS and operator != "∝":
            b, a = self.value(right, point, FIRST_DIGITS), self.value(left, point, FIRST_DIGITS)
            if a and b and not agree(a, b, FIRST_DIGITS - 1):  # more digits would change nothing
                return Reading(point, a, b, int(MP.sign(a - b)) in relation(left, operator, right).holds_for_signs)
        b, a = self.value(right, point, digits), self.value(left, point, digits)  # the claimed side fails sooner
        is_one_zero = [a, b].count(0) == 1
        if is_one_zero and not self._are_equal(right if a else left, S.Zero, point):
            raise Undefined("a side is too small to tell from zero")
        if operator == "∝":
            is_negative = b < 0 < a and contains(left, DensityOf)  # a kernel has the sign of its density
            return self._in_proportion(Reading(point, a, b, not is_one_zero and not is_negative), digits)
        gap = 0 if agree(a, b, digits) else a - b
        if not gap and operator != "=" and self._is_moderate(point):
            if self.can_see_gap(point):
                gap = self.gap(point, 2)
            elif digits < DIGITS:
                return self._read(point, DIGITS)
        holds = int(MP.sign(gap)) in relation(left, operator, right).holds_for_signs
        if not (gap or holds or self._are_equal(left, right, point, wary=True)):
            raise Undefined("the sides are too close to tell apart")
        return Reading(point, a, b, holds)

    def _is_moderate(self, point: Values) -> bool:
        values = (point[name] for name in self.domain.free if name in point)
        numbers = (each for value in values for each in (value if isinstance(value, tuple) else [value]))
        reach = MODERATE[0 if self.effort == CLOSED else 1]
        return all(1 / reach <= abs(number) <= reach for number in numbers if isinstance(number, Rational) and number)

    def _are_equal(self, left: Expr, right: Expr, point: Values, wary: bool = False) -> bool:
        """Of two that seem so. Far out, they may differ by less than any digits show, as `Φ(1000)` does from 1."""
        if left == right or self._is_moderate(point) and not (wary and self.may_hide_gap(point)):
            return True
        values = {name: point[name] for name in self.domain.free if name in point}
        numbers = (each for name, value in values.items() for each in (value if isinstance(name, Element) else [value]))
        if not all(isinstance(number, Basic) for number in numbers):
            return False
        return proves_equal(plain(left), plain(right), Facts((), self.domain.data.with_values(values)))

    def _in_proportion(self, reading: Reading, digits: int) -> Reading:
        if not reading.holds or reading.left == 0:
            return reading
        for other in self.varied(reading.point):
            try:
                a, b = (self.value(side, other, digits) for side in self.link[:3:2])
            except DoesNotExist:
                continue
            if a != 0 or b != 0:
                holds = agree(reading.left * b, reading.right * a, digits)
                return reading._replace(holds=holds, against=Reading(other, a, b, holds))
        raise Undefined("there is no second point")

    def varied(self, point: Values) -> Iterator[Values]:
        """Points that differ from this one only in what varies, the simplest first."""
        for skipped in range(3):
            other = point
            for name in self.link.varying:
                moves = (self.domain.moved(other, name, value) for value in self._other_values(name, point))
                other = next(islice(filter(None, moves), skipped, None), other)
            if other is not point:
                yield other

    def _other_values(self, name: Symbol, point: Values) -> Iterator[Any]:
        if name not in point:
            return
        old = point[name][0] if isinstance(name, Element) else point[name]
        variable = self.domain.model.variables.get(name)
        values = [plain(atom) for atom, _ in variable.law.atoms] if variable else []
        if not isinstance(old, Label):
            values += [*SIMPLE, old + 1, old - 1, *(old * (1 + Rational(k, 97) ** j) for j in (1, 3) for k in (1, -1))]
        for value in values:
            if value != old:
                yield (value, *point[name][1:]) if isinstance(name, Element) else value

    def under_each_stand_in(self, point: Values) -> Iterator[Values]:
        yield from ({**point, STAND_IN: law} for law in self.stand_ins) if self.stand_ins else [point]

    def _side(self, side: Expr, point: Values) -> Expr:
        side = _stood_in(side, point[STAND_IN]) if STAND_IN in point else side
        return _from_summaries(side, self.domain.data) if self.domain.data.summaries else side


@lru_cache(maxsize=256)
def _stood_in(side: Basic, law: Any) -> Expr:
    return with_stand_in(plain(side), law)


@lru_cache(maxsize=256)
def _from_summaries(side: Expr, data: Data) -> Expr:
    """What the summaries do not fix may yet cancel."""
    found = data.put_in(plain(side))
    if symbols_of(found) & data.summarised and not contains(found, Computed):
        facts = Facts()
        return facts.tidy(data.put_in(facts.tidy(in_totals(plain(side)))))
    return found


def agree(a: Any, b: Any, digits: int) -> bool:
    return bool(a == b or abs(a - b) * 10**digits <= abs(a))
