"""Tests each step of a working numerically, before it is shown.

A step is first tried quickly, in floats. Only a mismatch is tried again with more care, and only one that stays the
same from pass to pass is a failure. What quadrature cannot reach is simulated.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache, partial
from itertools import chain, islice
from threading import RLock
from typing import TYPE_CHECKING, Any

from sympy import Basic, Expr, Rational, S

from symbayes.algebra.calculus import Binder, Computed, ExtremumOf, LimitOf, SumOf, Values
from symbayes.algebra.conditions import InRange
from symbayes.algebra.moments import Carried
from symbayes.algebra.nodes import Element, Label, contains, has_arrays, symbols_of
from symbayes.algebra.queries import DensityOf, Query
from symbayes.algebra.written import Filled
from symbayes.errors import CannotDerive, CheckFailed
from symbayes.model.data import Data
from symbayes.model.model import Model
from symbayes.model.relevance import needs_flattening
from symbayes.model.working import Step
from symbayes.oracle.compare import TOLERANCE, Comparison, compare, formulas_of
from symbayes.oracle.definitions import (
    decisions,  # noqa: F401 - they add their definitions
    information,  # noqa: F401 - they add their definitions
    intervals,  # noqa: F401 - they add their definitions
    likelihoods,  # noqa: F401 - they add their definitions
)
from symbayes.oracle.evaluate.arithmetic import MP
from symbayes.oracle.evaluate.closed_forms import with_closed_forms_evaluated
from symbayes.oracle.evaluate.columns import SampleColumn
from symbayes.oracle.integrate.passes import AGAIN, CAREFUL, FINEST, QUICK, HeavyTails, TooMuchWork, World
from symbayes.oracle.integrate.quadrature import Effort
from symbayes.oracle.integrate.searches import UNABLE, UNDEFINED, Divergence
from symbayes.oracle.integrate.stand_ins import stand_ins
from symbayes.oracle.relevance import connected_part
from symbayes.oracle.trial_points import TrialPoints

if TYPE_CHECKING:
    from symbayes.oracle.simulate.runs import Run

WORK = 500_000  # evaluations for the quick passes over one working, and as many again for the careful ones
LEAST_WORK = 4000  # what a step is allowed even when those are spent
COSTLY = 25_000  # past this, a quick pass has nested integrals that are too dear to repeat
ROUGH = 3e-5  # the tolerance then
BEYOND_ROUNDING = 1e-4  # a mismatch that floats alone may condemn
SIMULATED_WORK = 1_000_000  # for the simulations of one working
LIGHT_TAILED = 12  # a sample size
LARGE = 10**4  # beside a given number of this size, a slip of 1 may hide within the tolerance
BEYOND_FLOATS = 10**11  # a parameter whose density floats cannot work out
BEYOND_EVERY_PASS = 10**32
_LOCK = RLock()  # worlds are kept between calls, and change as they are used


def check_steps(steps: Iterable[Step], model: Model, data: Data, provided: Sequence[Expr] = ()) -> int:
    """How many steps could not be evaluated. Raises `CheckFailed` if one is false."""
    return len(unchecked_steps(steps, model, data, provided))


def unchecked_steps(steps: Iterable[Step], model: Model, data: Data, provided: Sequence[Expr] = ()) -> dict[Step, str]:
    """The steps that could not be evaluated, each with the reason."""
    claims = list(dict.fromkeys(step._replace(reason=None, boxed=False) for step in steps if step.left != step.right))
    parts = {step: [step] for step in claims}
    if constants := [name for name, variable in model.variables.items() if variable.is_constant]:
        from symbayes.oracle.constants import with_constants_held

        parts = {step: [with_constants_held(step, constants)] for step in claims}
    if any(contains(side, (LimitOf, ExtremumOf)) for step in claims for side in (step.left, step.right)):
        from symbayes.oracle.evaluate.extremes import with_answers_apart

        parts = {step: with_answers_apart(*parts[step]) for step in claims}
    found = _as_they_stand([*dict.fromkeys(chain.from_iterable(parts.values()))], model, data, provided)
    return {step: found[part] for step in claims for part in parts[step] if part in found}


def _as_they_stand(claims: list[Step], model: Model, data: Data, provided: Sequence[Expr]) -> dict[Step, str]:
    if any(contains(part, Carried) for step in claims for part in (step.left, step.right, *step.where)):
        from symbayes.oracle.algorithms.steps import unchecked_with_schemes

        return unchecked_with_schemes(claims, model, data, provided, unchecked_steps)
    above = (name for variable in model.variables.values() for name in variable.parents)
    has_array_parents = any(isinstance(name, Element) and name.is_Matrix for name in above)  # which may be unknown
    sides = [side for step in claims for side in (step.left, step.right)]
    numbers = (node for side in sides if contains(side, Computed) for node in side.atoms(Computed))
    is_by_members = any(not node.recipe.name for node in numbers)
    if has_array_parents or is_by_members or needs_flattening(sides, model):
        from symbayes.oracle.indexed import unchecked_with_indices

        return unchecked_with_indices(claims, model, data, provided, _of_single_variables)
    return _of_single_variables(claims, model, data, provided)


def _of_single_variables(claims: list[Step], model: Model, data: Data, provided: Sequence[Expr]) -> dict[Step, str]:
    if model.has_arrays or any(has_arrays(step.left) or has_arrays(step.right) for step in claims):
        return _with_arrays(claims, model, data, provided)
    formulas = (part for step in claims for part in formulas_of(step))
    return _in_numbers(claims, *connected_part((*formulas, *provided), model, data), provided)


def _with_arrays(claims: list[Step], model: Model, data: Data, provided: Sequence[Expr]) -> dict[Step, str]:
    from symbayes.oracle.portions import Portions

    portions = Portions(claims, model, data, provided)
    unchecked = Checker(portions.points, portions.worlds).unchecked(portions.of_arrays) if portions.of_arrays else {}
    for originals, setting in portions.in_numbers():
        unchecked |= {originals[step]: why for step, why in _in_numbers(list(originals), *setting).items()}
    for originals, setting in portions.by_entries(list(unchecked)):
        left = {originals[step] for step in _in_numbers(list(originals), *setting)}
        for step in {*originals.values()} - left:
            del unchecked[step]
    return unchecked


def _in_numbers(claims: list[Step], model: Model, data: Data, provided: Sequence[Expr]) -> dict[Step, str]:
    """Under `any`, a step is unchecked only if it is so under each law that stands in."""
    unchecked = dict.fromkeys(claims, "")
    with _LOCK:
        for stand_in in range(len(stand_ins(model))) if claims else ():
            checker = _checker(claims, model, data, provided, stand_in)
            reasons = checker.unchecked(claims)
            unchecked = {step: why for step, why in reasons.items() if step in unchecked}
            _test_at_small_values([step for step in claims if step not in reasons], checker, stand_in)
    return unchecked


def _checker(steps: list[Step], model: Model, data: Data, provided: Sequence[Expr], stand_in: int) -> Checker:
    worlds = partial(_world, model, data, stand_in=stand_in)
    return Checker(TrialPoints(steps, worlds(QUICK), provided), worlds)


def _test_at_small_values(steps: list[Step], checker: Checker, stand_in: int) -> None:
    """A formula may hold only in the case that the given values chose, so they have the last word, at 45 digits."""
    data = checker.data
    large = {name for name, value in data.numbers.items() if value.is_Rational and abs(value) >= LARGE}
    large |= {name for name, sample in data.samples.items() if len(sample) >= LARGE}
    large |= {*data.samples, *data.summarised} if large else set()
    general = [
        step
        for step in steps
        if step.relation in ("=", "∝", "~")
        and symbols_of(step.right) & large
        and not any(contains(side, (Filled, Computed)) for side in (step.left, step.right))
    ]
    if not general:
        return
    small = _checker(general, checker.model, data.without(large), checker.points.provided, stand_in)
    for step in general:
        try:
            small.by_quadrature(step)
        except CheckFailed:
            if checker.is_slightly_false(step):
                raise


@lru_cache(maxsize=8)
def _world(model: Model, data: Data, effort: Effort, stand_in: int) -> World:
    return World(model, data, effort, stand_ins(model)[stand_in])


class PassesDisagree(CannotDerive):
    pass


class Checker:
    """The testing of one working, within one allowance of work. `worlds` gives the integrator for each effort."""

    def __init__(self, points: TrialPoints, worlds: Callable[[Effort], World]) -> None:
        self.points, self._world = points, worlds
        self.model, self.data = points.world.model, points.data
        self._is_of_arrays = worlds(QUICK).is_of_arrays
        self._work = {"quick": float(WORK), "careful": float(WORK)}
        # The logarithm of 10^9! has only five decimals in a float.
        largest = max((abs(value.p) for value in self.data.numbers.values() if value.is_Integer), default=0)
        self._rounding = ROUGH * min(largest, 10**9) / 10**9
        self._is_costly = False
        self._simulated_work = float(SIMULATED_WORK)

    def unchecked(self, steps: Sequence[Step]) -> dict[Step, str]:
        """The answer is tested first."""
        return {step: why for step in (steps[-1], *steps[:-1]) if (why := self._test(step))}

    def _test(self, step: Step) -> str | None:
        why = self.by_quadrature(step)
        if why and (parts := _as_shape_and_total(step)) and not any(map(self.by_quadrature, parts)):
            return None
        if why and not self._is_of_arrays and (contains(step.left, Query) or contains(step.right, Query)):
            return (further := self._at_some_point(step, self._simulated)) and f"{why}; {further}"
        return why

    def by_quadrature(self, step: Step) -> str | None:
        return self._at_some_point(step, self._appealed)

    def is_slightly_false(self, step: Step) -> bool:
        """Whether two passes at full precision find the same mismatch, however far below the tolerance."""
        try:
            for points in islice(self.points.groups(step), 1):
                self._work["careful"] = float(WORK)
                efforts = (FINEST._replace(spacing=spacing, budget=QUICK.budget) for spacing in (0.77, 0.69))
                first, second = (max(abs(pair.mismatch) for pair in self._pass(step, points, e)) for e in efforts)
                return bool(min(first, second) > 1e-14 and max(first, second) < 1.5 * min(first, second))
        except (*UNABLE, *UNDEFINED):
            pass
        return False

    def _at_some_point(self, step: Step, test: Callable[[Step, list[Values]], list[Comparison] | None]) -> str | None:
        is_cheap = not any(contains(side, (Query, Binder, Computed)) for side in (step.left, step.right))
        passed, why = 0, "no point meets the conditions"
        try:
            for points in self.points.groups(step):
                try:
                    found = test(step, points)
                except UNDEFINED as error:
                    why = f"undefined: {error}"
                    continue
                passed += 1
                if found is None:
                    break
                says_little = is_cheap and step.relation != "∝" or not any(pair.left or pair.right for pair in found)
                if passed > 1 or not says_little:
                    break
        except UNABLE as error:
            why = f"{type(error).__name__}: {error}"
        return None if passed else why

    def _simulated(self, step: Step, points: list[Values]) -> None:
        from symbayes.oracle.simulate.steps import mismatch

        run = self._run
        run.allowance = allowed = max(0.5 * self._simulated_work, 10 * LEAST_WORK)
        try:
            found = mismatch(step, points, run)
        except HeavyTails:
            if not (larger := self._with_larger_samples(step)):
                raise
            step = step._replace(where=(*step.where, *larger))
            if not (points := next(self.points.groups(step), [])):
                raise
            found = mismatch(step, points, run)
        finally:
            self._simulated_work -= allowed - run.allowance
        if found:
            raise _failure(step, points[0], found, "simulation")

    def _with_larger_samples(self, step: Step) -> list[Expr]:
        """A statistic such as `1/Σ x²` has more moments there."""
        sizes = {variable.size for variable in self.model.variables.values() if variable.size is not None}
        free = (sizes & (symbols_of(step.left) | symbols_of(step.right))) - self.data.symbols
        return [InRange(size, S(LIGHT_TAILED), S(2 * LIGHT_TAILED)) for size in sorted(free, key=str)]

    @cached_property
    def _run(self) -> Run:
        from symbayes.oracle.simulate.runs import Run

        return Run(self.model, self.data, self.points.world.laws)

    @cached_property
    def _extremity(self) -> int:
        """How far from 1 the model's parameters and the given numbers lie."""
        members = (variable.law.member for variable in self.model.variables.values())
        values = [*self.data.numbers.values(), *(p for member in members if member for p in member.parameters.values())]
        numbers = (x for value in values for x in value.atoms(Rational) if x)
        return max((max(abs(x.p) // x.q, x.q // abs(x.p)) for x in numbers), default=1)

    def _appealed(self, step: Step, points: list[Values]) -> list[Comparison]:
        try:
            return self._settled(step, points)
        except (CheckFailed, PassesDisagree) as verdict:
            if self._is_of_arrays:  # whose closed forms have error bounds already
                raise
            left, right = (with_closed_forms_evaluated(side, points[0]) for side in (step.left, step.right))
            if step.relation == "∝" or (left, right) == (step.left, step.right):
                raise
            try:
                found = self._pass(step._replace(left=left, right=right), points, CAREFUL)
            except (*UNABLE, *UNDEFINED):
                raise verdict from None
            if any(abs(pair.error) > self._tolerance(CAREFUL) for pair in found):
                raise
            return found

    def _settled(self, step: Step, points: list[Values]) -> list[Comparison]:
        worst: list[Comparison] = []
        undefined = 0
        for effort in (efforts := self._world(QUICK).efforts):
            if effort is AGAIN and not (worst and self._is_costly):
                continue
            is_rounded = self._world(effort).is_rounded
            try:
                found = self._pass(step, points, effort)
            except TooMuchWork:
                if len(worst) > 1 and _agree(step, *worst[-2:]) and abs(worst[-1].error) > BEYOND_ROUNDING:
                    raise _failure(step, points[0], worst[-1]) from None
                raise
            except UNDEFINED as error:
                # Another point is quicker, if there is one; else cancellation may have made a variance negative.
                if not is_rounded or self._extremity < BEYOND_FLOATS:
                    undefined += 1
                if (
                    effort is efforts[-1]
                    or undefined > 1
                    and (self.points.is_general(step) or isinstance(error, Divergence))
                ):
                    raise
                continue
            if all(abs(pair.error) <= self._tolerance(effort) for pair in found):
                return found
            if self._extremity >= (BEYOND_FLOATS if is_rounded else BEYOND_EVERY_PASS):
                continue  # a mismatch that rounding explains is no evidence
            worst.append(max(found, key=lambda pair: abs(pair.error)))
            if not is_rounded and len(worst) > 1 and _agree(step, *worst[-2:]):
                raise _failure(step, points[0], worst[-1])
        raise PassesDisagree("the checker's passes disagree")

    def _pass(self, step: Step, points: list[Values], effort: Effort) -> list[Comparison]:
        world, price = self._world(effort), QUICK.budget / effort.budget
        kind = "quick" if effort is QUICK else "careful"
        world.allowance = allowed = min(effort.budget, max(0.8 * self._work[kind] / price, LEAST_WORK))
        try:
            return compare(step, [world.env(point) for point in points])
        finally:
            self._work[kind] -= (allowed - world.allowance) * price
            self._is_costly |= effort is QUICK and allowed - world.allowance > COSTLY

    def _tolerance(self, effort: Effort) -> float:
        if not self._world(effort).is_rounded:
            return TOLERANCE
        return ROUGH if self._is_costly else max(TOLERANCE, self._rounding)


def _as_shape_and_total(step: Step) -> list[Step]:
    """A formula for a mass function is right if it has its shape and adds up to 1. That needs no marginal."""
    points = step.left.points if step.relation == "=" and isinstance(step.left, DensityOf) else ()
    spans = [test for test in step.where if isinstance(test, InRange)]
    if len(points) != 1 or len(spans) != 1 or not points[0].variable == points[0].value == spans[0].args[0]:
        return []
    total = Step(SumOf(step.right, *spans[0].args), "=", S.One)
    return [step._replace(relation="∝", varying=(points[0].value,)), total]


def _agree(step: Step, first: Comparison, second: Comparison) -> bool:
    """The points of a `~` may move from pass to pass, so there two large mismatches agree too."""
    if step.relation == "~" and min(abs(first.error), abs(second.error)) > BEYOND_ROUNDING:
        return True
    return bool(abs(first.error - second.error) <= 0.01 * abs(second.error))


def _failure(step: Step, point: Values, pair: Comparison, method: str = "check") -> CheckFailed:
    used = symbols_of(step.left) | symbols_of(step.right)
    values: dict[Basic, Any] = {name: point[name] for name in sorted(used & point.keys(), key=str)} | dict(pair.at)
    places = ", ".join("{} = " + _text(value) for value in values.values())
    return CheckFailed(
        f"this is a bug in symbayes, whose own {method} finds that {{}} {step.relation} {{}} is false"
        f"{' at ' + places if places else ''}: the left is {_text(pair.left)} and the right {_text(pair.right)}",
        step.left,
        step.right,
        *values,
    )


def _text(value: Any) -> str:
    if isinstance(value, SampleColumn):
        value = value.rows
    if isinstance(value, Label | str):
        return str(getattr(value, "text", value)).replace("{", "{{").replace("}", "}}")
    if isinstance(value, Sequence):
        return f"[{', '.join(map(_text, islice(value, 6)))}{', ...' if len(value) > 6 else ''}]"
    return str(value) if isinstance(value, Basic) else str(MP.nstr(MP.mpf(value), 10))
