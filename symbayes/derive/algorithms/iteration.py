"""Repeats a list of updates on numbers: a set number of times, or until they settle."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from sympy import Basic, Expr, ImmutableMatrix, Rational, S, Symbol, Tuple

from symbayes.algebra.calculus import Values, computed
from symbayes.algebra.nodes import At, Element, Label, has_arrays, subexpressions, symbol, symbols_of
from symbayes.algebra.samples import has_indices, in_totals
from symbayes.algebra.written import Approximate, plain, substitute
from symbayes.derive.algorithms.assignments import plates_of
from symbayes.derive.working.tables import gap
from symbayes.errors import CannotDerive, LimitExceeded, SymbayesError, Undefined
from symbayes.model.data import Data
from symbayes.model.grounding import Ground
from symbayes.model.layouts import numbers_of
from symbayes.model.model import Model
from symbayes.model.schemes import Assignment
from symbayes.model.working import Sentence, Working
from symbayes.numeric.balls import MP
from symbayes.numeric.evaluate.values import evaluate
from symbayes.numeric.search.attractors import ends_at_its_limit

MOST_SWEEPS = 5000
MOST_WORK = 3_000_000  # nodes evaluated in one run
LEAST_DIGITS = 17  # to which a run is taken at least
GUARD_DIGITS = 12
FIRST_LEAP = 4  # the sweep after which the limit is first solved for; then after twice as many, and so on
FIRST_SHOWN = 3  # sweeps at the top of a table
MOST_LEAPING = 40  # numbers that are solved for together
VANISHED = 10**20  # a value that has shrunk or grown by this factor has reached the end of its range

State = dict[Symbol, Any]
"""A number for each single symbol or member, and a matrix of fractions for each array."""

Source = Callable[[State, int], State]
"""Values that are found by other means than a formula, from the state and to so many digits."""


class DoesNotSettle(CannotDerive):
    pass


Guard = Callable[[Expr, bool, int, State], None]
"""Is told of a value that has run to 0 (if true) or to infinity, with the step and the state; it may refuse that."""


class Updates:
    """Assignments with their members listed and the data put in. Within one stage, all use the values before it.

    If `pooled`, members of the first stage that have one formula, as equal observations do, are worked out once.
    """

    def __init__(self, stages: Sequence[Sequence[Assignment]], model: Model, data: Data, pooled: bool = False) -> None:
        self.ground, self.data = Ground(model, data), data
        self._fixed = numbers_of(data)
        self.alike: dict[Symbol, Symbol] = {}  # each of those members, with the one that stands for it
        first = self.listed(stages[0])
        if pooled:
            owners = {formula: name for name, formula in reversed(first.items())}
            self.alike = {name: owners[formula] for name, formula in first.items() if owners[formula] != name}
        self.stages = [{x: f for x, f in first.items() if x not in self.alike}, *map(self.listed, stages[1:])]
        self.source: Source | None = None  # which comes before the stages
        entries = {name for stage in self.stages for name in stage if not name.is_symbol}
        self._cells = {cell: symbol(str(cell)) for cell in entries}  # single numbers are much quicker than vectors
        self._formulas = [{x: substitute(f, self._cells) for x, f in stage.items()} for stage in self.stages]

    @property
    def cost(self) -> int:
        formulas = (formula for stage in self._formulas for formula in stage.values())
        return sum(sum(1 for _ in subexpressions(f)) * (30 if has_arrays(f) else 1) for f in formulas) + 5000 * bool(
            self.source
        )

    @cached_property
    def carried(self) -> list[Symbol]:
        """The values that one sweep hands to the next."""
        waiting = {name: None for stage in self.stages for name in stage}
        if self.source:
            return list(waiting)
        carried: dict[Symbol, None] = {}
        for stage in self.stages:
            read = symbols_of(Tuple(*stage.values()))
            carried |= {name: None for name in waiting if getattr(name, "whole", name) in read}
            waiting = {name: None for name in waiting if name not in stage}
        return list(carried)

    def listed(self, assignments: Sequence[Assignment]) -> dict[Symbol, Expr]:
        found = {}
        for name, formula, ranges in assignments:
            for places in self.positions(ranges):
                found[substitute(name, places)] = self.written_out(substitute(plain(formula), places))
        return found

    def positions(self, ranges: Sequence[Expr]) -> Iterator[dict[Expr, Expr]]:
        letters, plates = plates_of(ranges)
        return ({letter: at[own] for letter, own in letters.items()} for at in self.ground.positions(plates))

    def written_out(self, formula: Expr) -> Expr:
        if not has_indices(formula) and not has_arrays(formula):  # summaries and long samples enter by their totals
            formula = self.data.put_in(in_totals(formula))
        whole = plain(self.ground.formula(formula))
        known = ChainMap(self.alike, self._fixed)
        return substitute(whole, {name: known[name] for name in symbols_of(whole) if name in known})

    def sweep(self, state: State, digits: int) -> State:
        state = state | (self.source(state, digits) if self.source else {})
        for stage in self._formulas:
            values = state | {own: state[cell] for cell, own in self._cells.items() if cell in state}
            state |= {x: number_of(formula, values, digits) for x, formula in stage.items()}
        return state


class Iteration:
    """`history` has the start, and the state after each sweep. `watched` are the values that have to settle."""

    def __init__(
        self,
        updates: Updates,
        start: State,
        watched: Sequence[Symbol],
        sweeps: int | None = None,
        guard: Guard | None = None,
    ) -> None:
        self.updates, self.watched, self.sweeps = updates, watched, sweeps
        self.history, self._digits, self._guard = [start], 0, guard

    def state(self, digits: int) -> State:
        if digits > self._digits:
            self.history = self._run(digits)
            self._digits = digits
        return self.history[-1]

    def number(self, name: Symbol, sweep: int = -1) -> Expr:
        """As a formula, to however many digits are asked for."""
        name = self.updates.alike.get(name, name)

        def cell(place: int) -> Expr:
            def compute(_: Values, digits: int) -> Any:
                self.state(digits)
                return numbers_in(self.history[sweep][name])[place]

            return computed("", (), compute)

        if not name.is_Matrix:
            return cell(0)
        value = self.history[sweep][name]
        return ImmutableMatrix(*value.shape, [cell(place) for place in range(len(value))])

    def _run(self, digits: int) -> list[State]:
        history = self.history[: 1 if self.sweeps else None]
        most = min(MOST_SWEEPS, MOST_WORK // max(self.updates.cost, 1))
        if self.sweeps and self.sweeps > most:
            raise LimitExceeded(f"steps has a limit of {most} for this model and these data")
        before, tolerance, next_leap = MP.inf, MP.mpf(10) ** -digits, FIRST_LEAP
        for sweep in range(len(history), (self.sweeps or most) + 1):
            try:
                history.append(self.updates.sweep(history[-1], digits + GUARD_DIGITS))
            except (Undefined, CannotDerive) as error:
                cause = f"step {sweep} has no value: {error.message}"
                raise type(error)(cause, *error.formulas) from None
            self._watch_the_ends(history)
            change = self._change(history)
            # The distance that is left is about change/(1 - rate), where rate is that of this change to the last.
            if not self.sweeps and (change == 0 or change < before and change < tolerance * (1 - change / before)):
                return [*history[:-1], self._with_zeros(history)]
            before = change
            if not self.sweeps and sweep >= next_leap:
                next_leap = 2 * sweep
                if limit := self._leap(history, digits):
                    return [*history, limit]
        if self.sweeps:
            return history
        raise DoesNotSettle(f"the iteration does not settle within {most} steps, so no limit is given")

    def _leap(self, history: Sequence[State], digits: int) -> State | None:
        """The limit, where the run is already near enough to it to tell."""
        state, names = history[-1], self.updates.carried
        start = [x for name in names for x in numbers_in(state[name])]
        if len(start) > min(MOST_LEAPING, 3 * len(history)):
            return None
        after = state

        def step(numbers: Sequence[Any]) -> list[Any]:
            nonlocal after
            cells = iter(numbers)
            after = self.updates.sweep({x: _like(state[x], x, cells) for x in names}, digits + GUARD_DIGITS)
            return [x for name in names for x in numbers_in(after[name])]

        try:
            found = ends_at_its_limit(step, start, digits)
        except SymbayesError:  # the leap has left the range of the parameters
            return None
        return state | after if found else None

    def _pairs(self, first: State, second: State) -> Iterator[tuple[Symbol, Any, Any]]:
        names = (name for name in self.watched if name in first)
        return (
            (name, *pair)
            for name in names
            for pair in zip(numbers_in(first[name]), numbers_in(second[name]), strict=True)
        )

    def _change(self, history: Sequence[State]) -> Any:
        """Relative to a value's size; or, once it has all but vanished, to its size at first."""
        if len(history) < 3:
            return MP.inf
        firsts = (first for _, first, _ in self._pairs(history[1], history[-1]))
        pairs = zip(self._pairs(*history[-2:]), firsts, strict=True)
        return max(abs(new - old) / (abs(new) + abs(first) * 1e-6 or 1) for (_, old, new), first in pairs)

    def _with_zeros(self, history: Sequence[State]) -> State:
        return history[-1] | {x: MP.zero for x, is_small in self._ends(history) if is_small and not x.is_Matrix}

    def _ends(self, history: Sequence[State]) -> Iterator[tuple[Expr, bool]]:
        """The values that have all but vanished, and those that have grown beyond all measure."""
        for name in self.watched:
            first, last = (_extent(name, state[name]) for state in (history[name not in history[0]], history[-1]))
            if first > VANISHED * last or last > VANISHED * max(first, 1):
                yield name, last < first

    def _watch_the_ends(self, history: Sequence[State]) -> None:
        for name, is_small in self._ends(history):
            if self._guard:
                self._guard(name, is_small, len(history) - 1, history[-1])
            if not is_small:
                cause = f"the iteration does not settle: by step {len(history) - 1}, {{}} has grown without bound"
                raise DoesNotSettle(cause, name)


def _like(value: Any, name: Symbol, cells: Iterator[Any]) -> Any:
    """The next numbers, in the shape of a value."""
    if not name.is_Matrix:
        return next(cells)
    matrix = ImmutableMatrix(*value.shape, [as_exact(next(cells)) for _ in range(len(value))])
    return (matrix + matrix.T) / 2 if getattr(name, "space", "") == "definite" else matrix


def _extent(name: Expr, value: Any) -> Any:
    """Of a covariance, its determinant."""
    return max(map(abs, numbers_in(value.det() if getattr(name, "space", "") == "definite" else value)))


def number_of(formula: Expr, state: State, digits: int) -> Any:
    if not has_arrays(formula):
        return evaluate(formula, state, digits)
    from symbayes.algebra.matrices.entries import explicit

    known = substitute(formula, {name: as_exact(state[name]) for name in symbols_of(formula) if name in state})
    if not known.is_Matrix:
        return evaluate(known, state, digits)
    return explicit(known).applyfunc(lambda cell: as_exact(evaluate(cell, state, digits)))


def as_exact(value: Any) -> Expr:
    """A number of the state, as a fraction."""
    if isinstance(value, Basic):
        return value
    sign, mantissa, exponent, _ = MP.mpf(value)._mpf_
    return S.Zero if exponent < -2000 else Rational((-1) ** sign * int(mantissa)) * Rational(2) ** exponent


def numbers_in(value: Any) -> list[Any]:
    cells = list(value) if getattr(value, "is_Matrix", False) else [value]
    return [evaluate(cell, digits=45) if isinstance(cell, Basic) else cell for cell in cells]


def data_with(data: Data, values: Mapping[Symbol, Expr]) -> Data:
    """Members with one index make up a sample."""
    samples: dict[Element, list[Expr]] = {}
    for name in sorted(
        (name for name in values if isinstance(name, At) and name.is_numbered), key=lambda name: name.position
    ):
        samples.setdefault(name.sample, []).append(values[name])
    numbers = {name: value for name, value in values.items() if getattr(name, "sample", None) not in samples}
    return Data(data.numbers | numbers, {**data.samples, **samples}, data.summaries, data.withheld)


def show_sweeps(work: Working, run: Iteration, names: Sequence[Symbol], title: str) -> None:
    """The first steps and the last, of a few of the values."""
    last = len(run.history) - 1
    sweeps = range(0 if all(name in run.history[0] for name in names) else 1, last + 1)
    shown = (
        list(sweeps) if run.sweeps and last <= FIRST_SHOWN + 3 else [*sweeps[: FIRST_SHOWN + 1 - sweeps[0]], None, last]
    )
    rows: list[list[Expr | None]] = []
    for sweep in shown:
        if sweep is None:
            rows.append(gap(len(names) + 1))
            continue
        number = Label("limit") if sweep == last and not run.sweeps else S(sweep)
        rows.append([number, *(Approximate(run.number(name, sweep if sweep < last else -1)) for name in names)])
    work.grid([Sentence(title), *(Sentence("{}", (name,)) for name in names)], rows)
