"""Shares out a working with arrays between the integrators.

A step that needs no array, or is about one number that is made from arrays, is better tested by quadrature along that
number. The rest are tested on the arrays themselves.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache, partial

from sympy import Expr, Symbol, Tuple

from symbayes.algebra.calculus import Binder, Computed, DerivativeOf
from symbayes.algebra.conditions import Condition
from symbayes.algebra.matrices import nodes
from symbayes.algebra.nodes import contains, has_arrays, subexpressions, symbols_of
from symbayes.algebra.queries import Conditions, Query
from symbayes.algebra.written import Factors, plain
from symbayes.errors import CannotDerive
from symbayes.model.data import Data
from symbayes.model.model import Model
from symbayes.model.working import Step
from symbayes.numeric.balls import precision
from symbayes.oracle.compare import TOLERANCE, formulas_of
from symbayes.oracle.definitions.arrays.steps import changes_the_model, is_restatement, stated_law
from symbayes.oracle.evaluate.arrays import numbers
from symbayes.oracle.evaluate.formulas import WORLD
from symbayes.oracle.integrate.arrays.flat import ByEntries, named_first
from symbayes.oracle.integrate.arrays.lists import entry_by_entry
from symbayes.oracle.integrate.arrays.members import with_members_apart
from symbayes.oracle.integrate.arrays.restating import NotScalar, Restating
from symbayes.oracle.integrate.arrays.world import ArrayWorld, under
from symbayes.oracle.integrate.network import JointTerm, connected
from symbayes.oracle.integrate.passes import QUICK, World
from symbayes.oracle.integrate.searches import UNABLE, UNDEFINED
from symbayes.oracle.point_contents import mentioned_in
from symbayes.oracle.points import as_data
from symbayes.oracle.trial_points import TrialPoints

Laws = frozenset[tuple[Symbol, frozenset[Expr]]]
"""Letters, each with the conditions of the stated law that a step takes it under."""
Portion = tuple[dict[Step, Step], tuple[Model, Data, Sequence[Expr]]]
"""Steps in numbers alone, each with the step that it comes from; and their model, data and conditions."""


class Portions:
    """`of_arrays` are to be tested at the `points`, in the `worlds`; and the others as `in_numbers` gives them."""

    def __init__(self, steps: list[Step], model: Model, data: Data, provided: Sequence[Expr]) -> None:
        self.model, self.data = model, data = with_members_apart(set().union(*map(_names_in, steps)), model, data)
        self.steps, self.provided = steps, provided
        self.statements = {step: found for step in steps if (found := stated_law(step, model))}
        self.stated = dict(reversed(self.statements.values()))
        pieces = ((q, law.variable) for (q, _), law in self.stated.items() if has_arrays(q) and not q.is_symbol)
        self.letters = {letter: quantity for quantity, letter in pieces if letter.is_symbol and not letter.is_Matrix}
        self.worlds = lru_cache(partial(ArrayWorld, model, data, self.stated, self.letters))
        self.of_arrays: list[Step] = []
        self._of_numbers: dict[Step, Step] = {}
        self._restated: dict[Laws, dict[Step, Step]] = {}
        with precision(numbers.BITS):
            for step in steps:
                self._share(step)

    @cached_property
    def points(self) -> TrialPoints:
        needs = [need for need in self.provided if not contains(need, (Query, nodes.Position))]
        also = [*self.model.variables, *(step.right for step in self.statements)]
        return TrialPoints(self.steps, World(self.model, self.data, QUICK), needs, also)

    def in_numbers(self) -> Iterator[Portion]:
        if self._of_numbers:
            yield self._of_numbers, (*without_arrays(self.model, self.data), self._needs_of_numbers)
        with precision(numbers.BITS):
            worlds = {chosen: self._restating.world(chosen) for chosen in self._restated}
        for chosen, (model, data) in worlds.items():
            yield self._restated[chosen], (model, data.with_numbers(self._restating.numbers), ())

    def by_entries(self, steps: Sequence[Step]) -> Iterator[Portion]:
        """For steps that could not be tested otherwise: with the entries of short vectors as the variables."""
        firsts = {step: named_first(step, self.letters) for step in steps}
        for first in dict.fromkeys(firsts.values()):
            try:
                flat = ByEntries(self.model, self.data, first, self.letters)
            except NotScalar:
                return
            restated: dict[Step, Step] = {}
            for step in (step for step in steps if firsts[step] == first):
                with suppress(NotScalar):
                    restated |= dict.fromkeys(flat.steps(step), step)
            yield restated, (flat.model, flat.data, self._needs_of_numbers)

    @property
    def _needs_of_numbers(self) -> list[Expr]:
        return [need for need in self.provided if not has_arrays(need)]

    def _share(self, step: Step) -> None:
        names = _names_in(step)
        has_letters = not self.letters.keys().isdisjoint(names)
        is_of_numbers = not has_letters and not self.model.involves_arrays(Tuple(*names))
        if is_of_numbers and (parts := entry_by_entry(step)):
            self._of_numbers.update(dict.fromkeys(parts, step))
            return
        asks = has_letters or contains(Tuple(step.left, step.right), (Query, Binder, Computed, DerivativeOf))
        if not asks or step in self.statements or is_restatement(step, self.letters) or not self._restate(step):
            self.of_arrays.append(step)

    def _restate(self, step: Step) -> bool:
        if changes_the_model(step, self.model):
            return False
        try:
            restated, chosen = self._restating.step(step)
            self._restating.world(chosen)
            groups = {frozenset(pair for pair in chosen if pair[1] == given) for _, given in chosen}
            if not all(self._are_independent(group) for group in groups if len(group) > 1):
                return False
        except (NotScalar, *UNDEFINED, *UNABLE):
            return False
        self._restated.setdefault(chosen, {})[restated] = step
        return True

    @cached_property
    def _restating(self) -> Restating:
        if (point := next(self.points.usual(), None)) is None:
            raise CannotDerive("no point meets the conditions")
        env = self.worlds(QUICK).env(point)
        identities = {
            plain(step.left): step.right
            for step in self.steps
            if step.relation == "=" and self._is_in_pieces(step.right) and not contains(step.left, Query)
        }
        identities |= {
            plain(step.left.body): step.right.body
            for step in self.steps
            if is_restatement(step, self.letters) and isinstance(step.left.body, Condition)
        }
        return Restating(self.model, self.stated, identities, as_data(point, self.data), env, self.data.symbols)

    def _is_in_pieces(self, expr: Expr) -> bool:
        pieces = set(self.letters.values())
        return (
            not contains(expr, Query)
            and has_arrays(expr)
            and any(
                isinstance(node, Expr) and not node.is_Matrix and plain(node) in pieces for node in subexpressions(expr)
            )
        )

    def _are_independent(self, chosen: Laws) -> bool:
        """Pieces of one array have to be uncorrelated, and different variables must not be linked by unknowns."""
        env = self._restating.env
        sources: dict[Symbol, list[Expr]] = {}
        conditions = Conditions(*next(iter(chosen))[1])
        for letter, _ in chosen:
            quantity = self.letters.get(letter, letter)
            name = next(name for name in self.model.random_in(quantity) if name not in conditions.observed)
            sources.setdefault(name, []).append(quantity)
        variables = self.model.ancestry([*sources, *conditions.observed])
        links = [JointTerm(v.law.density, {v.symbol, *v.parents, *v.partners}) for v in variables]
        unknown = self.model.variables.keys() - conditions.observed.keys()
        for name, quantities in sources.items():
            if len(connected(name, links, unknown) & sources.keys()) > 1:
                return False
            if len(quantities) > 1:
                mean, inner = env[WORLD].mean, under(conditions, env)
                apart = numbers.product([mean(quantity, conditions, inner) for quantity in quantities[:2]])
                if not numbers.is_close(mean(Factors(*quantities[:2]), conditions, inner), apart, TOLERANCE, 1e-9):
                    return False
        return True


def _names_in(step: Step) -> set[Symbol]:
    return mentioned_in(Tuple(*formulas_of(step)))


def without_arrays(model: Model, data: Data) -> tuple[Model, Data]:
    if not model.has_arrays and not any(name.is_Matrix for name in data.symbols):
        return model, data
    kept = [variable for name, variable in model.variables.items() if not model.involves_arrays(name)]
    gone = {name for name in (*model.variables, *data.symbols) if name.is_Matrix or not name.is_symbol} | (
        model.variables.keys() - {v.symbol for v in kept}
    )
    assumptions = [test for test in model.assumptions if not has_arrays(test) and not symbols_of(test) & gone]
    return Model(kept, assumptions), data.without(gone)
