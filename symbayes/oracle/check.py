"""Tests each step of a working numerically, before it is shown.

A step is first tried quickly, in floats. Only a mismatch is tried again with more care, and only one that stays the
same from pass to pass is a failure.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, count, islice
from threading import RLock
from typing import Any

from sympy import Basic, Expr, Tuple

from symbayes.algebra.calculus import Binder, Computed, Values
from symbayes.algebra.conditions import Indicator
from symbayes.algebra.nodes import Label, contains, symbols_of
from symbayes.algebra.queries import DensityOf, Distribution, Query
from symbayes.algebra.written import Factors, Filled
from symbayes.errors import CannotDerive, CheckFailed, InputError
from symbayes.model.data import Data
from symbayes.model.model import Model
from symbayes.model.working import Step
from symbayes.oracle import decisions, information, intervals, likelihoods  # noqa: F401 - they add their definitions
from symbayes.oracle.arithmetic import MP
from symbayes.oracle.closed_forms import with_closed_forms_evaluated
from symbayes.oracle.columns import Column
from symbayes.oracle.comparisons import TOLERANCE, Comparison, compare
from symbayes.oracle.points import Sampler, holds
from symbayes.oracle.quadrature import Effort
from symbayes.oracle.searches import UNDEFINED, Diverges
from symbayes.oracle.stand_ins import stand_ins
from symbayes.oracle.world import CAREFUL, FINEST, PRECISE, QUICK, TooMuchWork, World

TRIES = 5  # points at which a step may be undefined, or say only that 0 = 0
COSTLY = 25000  # evaluations, past which a quick pass has nested integrals that are too dear to repeat
ROUGH = 3e-5  # the tolerance then
BEYOND_ROUNDING = 1e-4  # a mismatch that floats alone may condemn
UNABLE = (CannotDerive, InputError, KeyError, TypeError, RecursionError)
_LOCK = RLock()  # worlds are kept between calls, and change as they are used


def check_steps(steps: Iterable[Step], model: Model, data: Data, provided: Sequence[Expr] = ()) -> int:
    """How many steps could not be evaluated. Raises `CheckFailed` if one is false."""
    return len(unchecked_steps(steps, model, data, provided))


def unchecked_steps(steps: Iterable[Step], model: Model, data: Data, provided: Sequence[Expr] = ()) -> dict[Step, str]:
    """The steps that could not be evaluated, each with the reason."""
    claims = list(dict.fromkeys(step._replace(reason=None, boxed=False) for step in steps if step.left != step.right))
    unchecked = {}
    with _LOCK:
        for stand_in in range(len(stand_ins(model))) if claims else ():
            trial = Trial(claims, model, data, tuple(provided), stand_in)
            reasons = {step: trial.test(step) for step in claims}
            unchecked = {step: why for step, why in reasons.items() if why and (step in unchecked or not stand_in)}
    return unchecked


@lru_cache(maxsize=6)
def _world(model: Model, data: Data, effort: Effort, stand_in: int) -> World:
    return World(model, data, effort, stand_ins(model)[stand_in])


class Undecided(CannotDerive):
    pass


class Trial:
    """The steps of one working share their points, and so their integrals."""

    def __init__(self, steps: list[Step], model: Model, data: Data, provided: tuple[Expr, ...], stand_in: int) -> None:
        self.model, self.data, self.provided, self.stand_in = model, data, provided, stand_in
        self.world = _world(model, data, QUICK, stand_in)
        self._wanted = [part for step in steps for part in _parts(step)]
        self._fixed = {name for variable in model.variables.values() for name in variable.law.symbols}
        self._fixed -= model.variables.keys()
        # The logarithm of 10^9! has only five decimals in a float.
        largest = max((abs(value.p) for value in data.numbers.values() if value.is_Integer), default=0)
        self._tolerance = max(TOLERANCE, ROUGH * min(largest, 10**9) / 10**9)
        self._overruns = 0  # each makes the checker give up sooner on the steps that follow
        self._streams: dict[Hashable, tuple[list[Values], Iterator[Values]]] = {}

    def test(self, step: Step) -> str | None:
        """Why the step could not be tested, if it could not."""
        is_general = self._is_general(step)
        is_cheap = not any(contains(side, (Query, Binder, Computed)) for side in (step.left, step.right))
        wanted, why = 2 if is_general and is_cheap and step.relation != "∝" else 1, "no point meets the conditions"
        passed = informative = 0
        try:
            for points in islice(self._groups(step), TRIES if is_general else 1):
                try:
                    found = self._appealed(step, points)
                except UNDEFINED as error:
                    why = f"undefined: {error}"
                    continue
                passed, informative = passed + 1, informative + any(pair.left or pair.right for pair in found)
                if informative >= wanted or passed > 1:
                    break
        except UNABLE as error:
            why = f"{type(error).__name__}: {error}"
        return None if passed else why

    def _appealed(self, step: Step, points: list[Values]) -> list[Comparison]:
        try:
            return self._settled(step, points)
        except (CheckFailed, Undecided) as verdict:
            left, right = (with_closed_forms_evaluated(side, points[0]) for side in (step.left, step.right))
            if len(points) > 1 or (left, right) == (step.left, step.right):
                raise
            world = _world(self.model, self.data, CAREFUL, self.stand_in)
            world.allowance = CAREFUL.budget / 4**self._overruns
            try:
                found = compare(step._replace(left=left, right=right), [world.env(points[0])])
            except (*UNABLE, *UNDEFINED):
                raise verdict from None
            if any(abs(pair.error) > self._tolerance for pair in found):
                raise
            return found

    def _settled(self, step: Step, points: list[Values]) -> list[Comparison]:
        worst: list[Comparison] = []
        undefined, is_general = 0, self._is_general(step)
        for effort in (QUICK, CAREFUL, PRECISE, FINEST):
            world = _world(self.model, self.data, effort, self.stand_in)
            world.allowance = effort.budget / 4**self._overruns
            try:
                found = compare(step, [world.env(point) for point in points])
            except CannotDerive as error:
                self._overruns += isinstance(error, TooMuchWork) and self._overruns < 2
                if len(worst) > 1 and _agree(step, *worst[-2:]) and abs(worst[-1].error) > BEYOND_ROUNDING:
                    raise _failure(step, points[0], worst[-1]) from None
                raise
            except UNDEFINED as error:
                # Where a point can be changed that is quicker; else cancellation may have made a variance negative.
                if effort is FINEST or (undefined := undefined + 1) > 1 and (is_general or isinstance(error, Diverges)):
                    raise
                continue
            if effort is QUICK and world.allowance < effort.budget / 4**self._overruns - COSTLY:
                self._tolerance = ROUGH
            if all(abs(pair.error) <= (self._tolerance if effort.real is float else TOLERANCE) for pair in found):
                return found
            worst.append(max(found, key=lambda pair: abs(pair.error)))
            if effort.real is not float and len(worst) > 1 and _agree(step, *worst[-2:]):
                raise _failure(step, points[0], worst[-1])
        raise Undecided("the checker's passes disagree")

    def _is_general(self, step: Step) -> bool:
        """Whether one point differs from another for this step."""
        names = symbols_of(step.left) | symbols_of(step.right)
        return not names <= self.data.symbols or not self._fixed <= self.data.symbols or bool(step.varying)

    def _groups(self, step: Step) -> Iterator[list[Values]]:
        """The points for one try after another."""
        # A variable keeps its given value once that has been put in on one side.
        varies = self.data.symbols.intersection(step.varying, symbols_of(step.left), symbols_of(step.right))
        varies = varies if step.relation != "~" and not contains(Tuple(step.left, step.right), Filled) else set()
        for index, point in enumerate(self._points(step)):
            if step.relation == "∝":
                if len(group := self._varied(step, point, index)) > 1:
                    yield group
            elif varies:
                yield from ([other] for other in self._varied(step, point, index)[:1])
            else:
                yield [point]

    def _points(self, step: Step) -> Iterator[Values]:
        where = tuple(test for test in step.where if step.relation != "∝" or symbols_of(test).isdisjoint(step.varying))
        shared = self._stream((), lambda: Sampler(self.world, self._wanted, self.provided).points())
        for point in islice(shared, TRIES):
            if not all(holds(test, self.world.env(point)) for test in where):
                break
            yield point
        else:
            return
        wanted = [*self._wanted, *where]
        # A general result may be derived under a condition that the given values do not meet.
        given = self.world.env(self.data.values)
        unmet = (test for test in where if symbols_of(test) <= self.data.values.keys() and not holds(test, given))
        start = self.data.without(set(step.varying).union(*map(symbols_of, unmet))).values
        yield from islice(
            self._stream(where, lambda: Sampler(self.world, wanted, (*self.provided, *where)).points(start)), TRIES
        )

    def _varied(self, step: Step, point: Values, index: int) -> list[Values]:
        """Three points that differ from this one only in what varies."""
        owners = {name: self.model.owner(name) for name in step.varying}
        where = (*step.where, *(test for test in _where_positive(step.left) if symbols_of(test) <= {*point, *owners}))

        def distinct() -> Iterator[Values]:
            start = {name: value for name, value in point.items() if symbols_of(name).isdisjoint(owners.values())}
            samplers = (Sampler(self.world, step.varying, where, index, extreme) for extreme in (False, True))
            seen = []
            for other in chain.from_iterable(islice(sampler.points(start), 6) for sampler in samplers):
                moved = {**other, **{owner: point[owner] for name, owner in owners.items() if name != owner}}
                for name, owner in owners.items():
                    if name != owner:
                        moved[owner] = list(moved[owner])
                        moved[owner][name.position - 1] = other[owner][name.position - 1]
                if (values := [moved[owner] for owner in owners.values()]) not in seen:
                    seen.append(values)
                    yield moved

        return list(islice(self._stream((id(point), step.varying, where), distinct), 3))

    def _stream(self, name: Hashable, start: Any) -> Iterator[Values]:
        """Points that are drawn once, however many steps ask for them."""
        if name not in self._streams:
            self._streams[name] = [], start()
        drawn, source = self._streams[name]
        for index in count():
            if index == len(drawn):
                drawn += islice(source, 1)
            if index == len(drawn):
                return
            yield drawn[index]


def _parts(step: Step) -> list[Basic]:
    right = step.right
    if step.relation == "~" and isinstance(right, Distribution):
        own = symbols_of(right.args[1].expr)
        return [step.left, *(symbols_of(right) - own), *step.where]
    return [step.left, right, *step.varying, *step.where]


def _where_positive(expr: Basic) -> list[Expr]:
    """Conditions without which a product of densities is 0."""
    if isinstance(expr, Indicator):
        return [expr.args[0]]
    if isinstance(expr, DensityOf):
        names = {point.variable for point in expr.points if point.variable == point.value}
        return [event.args[0] for event in expr.conditions.args if event.bound and event.bound <= names]
    is_product = expr.is_Mul or isinstance(expr, Factors)
    return [test for factor in expr.args for test in _where_positive(factor)] if is_product else []


def _agree(step: Step, first: Comparison, second: Comparison) -> bool:
    """The points of a `~` move from pass to pass, so there only the size of the mismatch can be compared."""
    if step.relation == "~":
        return bool(min(abs(first.error), abs(second.error)) > BEYOND_ROUNDING)
    return bool(abs(first.error - second.error) <= 0.01 * abs(second.error))


def _failure(step: Step, point: Values, pair: Comparison) -> CheckFailed:
    used = symbols_of(step.left) | symbols_of(step.right)
    values: dict[Basic, Any] = {name: point[name] for name in sorted(used & point.keys(), key=str)} | dict(pair.at)
    places = ", ".join("{} = " + _text(value) for value in values.values())
    return CheckFailed(
        f"this is a bug in symbayes, whose own check finds that {{}} {step.relation} {{}} is false"
        f"{' at ' + places if places else ''}: the left is {_text(pair.left)} and the right {_text(pair.right)}",
        step.left,
        step.right,
        *values,
    )


def _text(value: Any) -> str:
    if isinstance(value, Column):
        value = value.rows
    if isinstance(value, Label | str):
        return str(getattr(value, "text", value)).replace("{", "{{").replace("}", "}}")
    if isinstance(value, Sequence):
        return f"[{', '.join(map(_text, islice(value, 6)))}{', ...' if len(value) > 6 else ''}]"
    return str(value) if isinstance(value, Basic) else str(MP.nstr(MP.mpf(value), 10))
