"""Tests the steps of a working that has arrays in it.

A stated law is compared with prior times likelihood, with every other unknown integrated out. The other steps are
evaluated at a seeded point with small sizes, or handed to the scalar checker if they are about one number.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice

from flint import arb
from sympy import Expr, S, Symbol, Tuple

from symbayes.algebra.calculus import Binder, Computed, DerivativeOf
from symbayes.algebra.conditions import Condition
from symbayes.algebra.kernel import Support
from symbayes.algebra.matrices import nodes
from symbayes.algebra.nodes import contains, has_arrays, subexpressions, symbols_of
from symbayes.algebra.queries import Average, Conditions, Query, Summary
from symbayes.algebra.written import Factors, Filled, Raised, Transposed, plain, rewritten
from symbayes.errors import CannotDerive, CheckFailed, DoesNotExist
from symbayes.model.data import Data
from symbayes.model.model import Model
from symbayes.model.working import Step
from symbayes.numeric.balls import precision
from symbayes.oracle.integrate.passes import CAREFUL, QUICK
from symbayes.oracle.integrate.searches import UNABLE, UNDEFINED
from symbayes.oracle.matrices import fits, numbers, summaries
from symbayes.oracle.matrices.flat import Flat, named_first
from symbayes.oracle.matrices.formulas import WORLD, Env, compiled
from symbayes.oracle.matrices.members import unrolled
from symbayes.oracle.matrices.numbers import Value
from symbayes.oracle.matrices.points import Drawer
from symbayes.oracle.matrices.scalars import NotScalar, Restating, entry_by_entry
from symbayes.oracle.matrices.steps import has_lists, mentioned_in, stated_law, without_arrays
from symbayes.oracle.matrices.world import VARYING, Stated, World, depth, log, under

ScalarCheck = Callable[[list[Step], Model, Data, Sequence[Expr]], dict[Step, str]]
TOLERANCE = 2e-6
TRIES = 3
DRAWS = 30


def unchecked_with_arrays(
    steps: list[Step], model: Model, data: Data, provided: Sequence[Expr], scalar_check: ScalarCheck
) -> dict[Step, str]:
    """The steps that could not be evaluated, each with the reason. Raises `CheckFailed` if one is false."""
    model, data = unrolled({name for step in steps for name in symbols_of(mentioned_in(step))}, model, data)
    trial, scalar, unchecked = Trial(steps, model, data, provided), {}, {}
    with precision(numbers.BITS):
        for step in steps:
            is_of_numbers = not model.involves_arrays(mentioned_in(step)) and not trial.has_letters(step)
            parts = entry_by_entry(step) if is_of_numbers and has_lists(step) else [step]
            if is_of_numbers and parts is not None:
                scalar.update(dict.fromkeys(parts, step))
            elif why := trial.test(step):
                unchecked[step] = why
        restated = trial.restated()
    if scalar:
        numbers_only = without_arrays(model, data)
        needs = [need for need in provided if not has_arrays(need)]
        unchecked |= {scalar[step]: why for step, why in scalar_check(list(scalar), *numbers_only, needs).items()}
    for originals, small_model, small_data in restated:
        reasons = scalar_check(list(originals), small_model, small_data, ())
        unchecked |= {originals[step]: why for step, why in reasons.items()}
    tested = _tested_by_entries(list(unchecked), trial, scalar_check)
    return {step: why for step, why in unchecked.items() if step not in tested}


def _tested_by_entries(steps: list[Step], trial: Trial, scalar_check: ScalarCheck) -> set[Step]:
    tested = set()
    firsts = {step: named_first(step, trial.letters) for step in steps}
    for first in dict.fromkeys(firsts.values()):
        try:
            flat = Flat(trial.model, trial.data, first, trial.letters)
        except NotScalar:
            break
        restated = {}
        for step in (step for step in steps if firsts[step] == first):
            with suppress(NotScalar):
                restated[flat.step(step)] = step
        needs = [need for need in trial.provided if not has_arrays(need)]
        left = scalar_check(list(restated), flat.model, flat.data, needs)
        tested |= {original for step, original in restated.items() if step not in left}
    return tested


class Trial:
    def __init__(self, steps: list[Step], model: Model, data: Data, provided: Sequence[Expr]) -> None:
        self.steps, self.model, self.data, self.provided = steps, model, data, provided
        self.statements = {step: found for step in steps if (found := stated_law(step, model))}
        self.stated = dict(reversed(self.statements.values()))
        pieces = ((q, law.variable) for (q, _), law in self.stated.items() if has_arrays(q) and not q.is_symbol)
        self.letters = {letter: quantity for quantity, letter in pieces if letter.is_symbol and not letter.is_Matrix}
        self._envs: list[Env] = []
        self._handed_on: dict[frozenset[Value], dict[Step, Step]] = {}

    def has_letters(self, step: Step) -> bool:
        return not self.letters.keys().isdisjoint(symbols_of(mentioned_in(step)))

    def test(self, step: Step) -> str | None:
        why = "no point meets the conditions"
        try:
            if self._changes_the_model(step):
                return "the checker cannot change a parameter of the model beside vectors"
            if self._hand_on(step):
                return None
            if self._averages_over_a_letter(step):
                return "the checker cannot average over a part of a vector here"
            for env in self._points():
                try:
                    if all(compiled(test)(env) for test in step.where if symbols_of(test).isdisjoint(step.varying)):
                        self._settle(step, env)
                        return None
                except (*UNDEFINED, DoesNotExist) as error:
                    why = f"undefined: {error}"
        except UNABLE as error:
            why = f"{type(error).__name__}: {error}"
        return why

    def _changes_the_model(self, step: Step) -> bool:
        fixed = {name for v in self.model.variables.values() for name in v.law.symbols} - self.model.variables.keys()
        filled = (node for node in subexpressions(Tuple(step.left, step.right)) if isinstance(node, Filled))
        return any(contains(node, Query) and fixed & node.values.keys() for node in filled)

    def _averages_over_a_letter(self, step: Step) -> bool:
        averages = (node for node in subexpressions(Tuple(step.left, step.right)) if isinstance(node, Average))
        return not self._is_restatement(step) and any(node.bound & self.letters.keys() for node in averages)

    def restated(self) -> list[tuple[dict[Step, Step], Model, Data]]:
        worlds = {chosen: self._restating.world(chosen) for chosen in self._handed_on}
        numbers_ = self._restating.numbers if worlds else {}
        return [
            (self._handed_on[chosen], model, data.with_numbers(numbers_)) for chosen, (model, data) in worlds.items()
        ]

    @cached_property
    def _drawer(self) -> Drawer:
        parts = [part for step in self.steps for part in (step.left, step.right, *step.where, *step.varying)]
        return Drawer(
            self.model,
            self.data,
            parts,
            [need for need in self.provided if not contains(need, (Query, nodes.Position))],
        )

    @cached_property
    def _source(self) -> Iterator[tuple[Data, Env]]:
        return self._drawer.points()

    def _points(self) -> Iterator[Env]:
        for index in range(TRIES):
            for point, env in islice(self._source, int(index == len(self._envs))):
                self._envs.append({**env, WORLD: World(self.model, point, self.stated, QUICK, self._drawer)})
            yield from self._envs[index : index + 1]

    @cached_property
    def _restating(self) -> Restating:
        env = next(self._points(), None)
        if env is None:
            raise CannotDerive("no point meets the conditions")
        identities = {
            plain(step.left): step.right
            for step in self.steps
            if step.relation == "=" and self._is_in_pieces(step.right) and not contains(step.left, Query)
        }
        identities |= {
            plain(step.left.body): step.right.body
            for step in self.steps
            if self._is_restatement(step) and isinstance(step.left.body, Condition)
        }
        return Restating(self.model, self.stated, identities, env[WORLD].point, env, self.data.symbols)

    def _is_in_pieces(self, expr: Expr) -> bool:
        pieces = set(self.letters.values())
        return (
            not contains(expr, Query)
            and has_arrays(expr)
            and any(
                isinstance(node, Expr) and not node.is_Matrix and plain(node) in pieces for node in subexpressions(expr)
            )
        )

    def _hand_on(self, step: Step) -> bool:
        """A question about one number is better tested by quadrature along that number."""
        whole = Tuple(step.left, step.right)
        if step in self.statements or self._is_restatement(step):
            return False
        if not (contains(whole, (Query, Binder, Computed, DerivativeOf)) or self.has_letters(step)):
            return False
        try:
            restated, chosen = self._restating.step(step)
            self._restating.world(chosen)
        except (NotScalar, *UNDEFINED):
            return False
        groups = [frozenset(pair for pair in chosen if pair[1] == given) for _, given in chosen]
        if not all(self._are_independent(group) for group in set(groups) if len(group) > 1):
            return False
        self._handed_on.setdefault(chosen, {})[restated] = step
        return True

    def _is_restatement(self, step: Step) -> bool:
        left, right = step.left, step.right
        if not (isinstance(left, Average) and type(left) is type(right) and left.conditions == right.conditions):
            return False
        is_in_pieces = not right.bound or not right.bound.isdisjoint(self.letters)
        return is_in_pieces and any(name.is_Matrix for name in left.bound - right.bound)

    def _are_independent(self, chosen: frozenset[tuple[Symbol, frozenset[Expr]]]) -> bool:
        """Pieces of one array have to be uncorrelated, and different variables must not be linked by unknowns."""
        env = self._envs[0]
        sources: dict[Symbol, list[Expr]] = {}
        conditions = Conditions(*next(iter(chosen))[1])
        for letter, _ in chosen:
            quantity = self.letters.get(letter, letter)
            name = next(name for name in self.model.random_in(quantity) if name not in conditions.observed)
            sources.setdefault(name, []).append(quantity)
        links = [
            {v.symbol, *v.parents, *v.partners} - conditions.observed.keys()
            for v in self.model.ancestry([*sources, *conditions.observed])
        ]
        for name, quantities in sources.items():
            reached = {name}
            for _ in links:
                reached = reached.union(*(link for link in links if link & reached))
            if len(reached & sources.keys()) > 1:
                return False
            if len(quantities) > 1:
                mean, inner = env[WORLD].mean, under(conditions, env)
                apart = numbers.product([mean(quantity, conditions, inner) for quantity in quantities[:2]])
                if not numbers.is_close(mean(Factors(*quantities[:2]), conditions, inner), apart, TOLERANCE, 1e-9):
                    return False
        return True

    def _settle(self, step: Step, env: Env) -> None:
        if self._mismatch(step, env) is None:
            return
        world: World = env[WORLD]
        careful = {**env, WORLD: World(self.model, world.point, self.stated, CAREFUL, self._drawer)}
        if (pair := self._mismatch(step, careful)) is not None:
            left, right = (", ".join(cell.str(8, radius=False) for cell in numbers.entries(side)[:6]) for side in pair)
            raise CheckFailed(
                f"this is a bug in symbayes, whose own check finds that {{}} {step.relation} {{}} is false:"
                f" the left is {left} and the right {right}",
                step.left,
                step.right,
            )

    def _mismatch(self, step: Step, env: Env) -> tuple[Value, Value] | None:
        pairs = self._pairs(step, env)
        return next((pair[:2] for pair in pairs if not numbers.is_close(pair[0], pair[1], TOLERANCE, *pair[2:])), None)

    def _pairs(self, step: Step, env: Env) -> Iterator[tuple[Value, ...]]:
        """Values that should be equal, and perhaps the size against which that is judged."""
        left, right = step.left, step.right
        if step in self.statements:
            yield from self._of_law(*self.statements[step], env)
        elif self._is_restatement(step):
            yield from self._at_draws(left, rewritten(right.body, self.letters), env)
        elif step.relation == "∝":
            envs = [{**env, **self._moved(step.varying, step.where, env), VARYING: set(step.varying)} for _ in range(3)]
            ratios = [compiled(left)(other) / compiled(right)(other) for other in envs]
            yield from ((ratio, ratios[0]) for ratio in ratios[1:])
        elif isinstance(left, Summary) and left.name in ("mode", "mle"):
            yield arb(int(summaries.is_peak(left, compiled(right)(env), env))), arb(1)
        elif isinstance(right, nodes.Region) and isinstance(left, Summary):
            yield arb(int(summaries.is_densest_region(left, right, env))), arb(1)
        elif step.relation in "=≈":
            values = compiled(left)(env), compiled(right)(env)
            yield *values, 1e-9 * (not all(numbers.entries(values[1])) or contains(left, Average))
        else:
            sign = 1 if step.relation[0] == "<" else -1
            yield arb(int(sign * (compiled(right)(env) - compiled(left)(env)) > -1e-9)), arb(1)

    def _moved(self, names: Sequence[Symbol], where: Sequence[Expr], env: Env) -> Env:
        for _ in range(50):
            moved = {name: env[WORLD].redraw(name, env) for name in names}
            if all(compiled(test)({**env, **moved}) for test in where):
                return moved
        raise CannotDerive("no point meets the conditions")

    def _at_draws(self, average: Average, other: Expr, env: Env) -> Iterator[tuple[Value, Value]]:
        """Two averages are equal if their bodies are, wherever the variables are likely to be."""
        world, env = env[WORLD], under(average.conditions, env)
        for _ in range(DRAWS):
            draws = {name: world.law_of(name, average.conditions, env).draw(world.random) for name in average.args[2:]}
            values = [compiled(body)({**env, **draws}) for body in (average.body, other)]
            yield tuple(arb(int(value)) if isinstance(value, bool) else value for value in values)

    def _of_law(self, key: tuple[Expr, frozenset[Expr]], law: Stated, env: Env) -> Iterator[tuple[Value, ...]]:
        quantity, conditions = key[0], Conditions(*key[1])
        world, env = env[WORLD], under(conditions, env)
        names = list(quantity) if isinstance(quantity, Tuple) else [quantity]
        if not all(name in self.model.variables for name in (*names, *conditions.observed)):
            yield from self._of_function(quantity, conditions, law, env)
            return
        if conditions.events:
            raise CannotDerive("the checker cannot take events as conditions beside vectors")
        density = compiled(law.density)
        inside = [law.support.condition(law.variable)] if law.variable.is_symbol and not law.variable.is_Matrix else []
        envs = [{**env, **self._moved(names, inside, env)} for _ in range(3)]
        ratios = [
            (world.log_joint([*names, *conditions.observed], other, names) - log(density(other))).exp()
            for other in envs
        ]
        yield from ((ratio, ratios[0]) for ratio in ratios[1:])
        if not any(getattr(name, "space", "") == nodes.COUNTS for name in names) and not contains(law.density, Query):
            yield self._log_total(density, sorted(names, key=depth), law, env).exp(), arb(1)

    def _log_total(self, density: Value, names: list[Symbol], law: Stated, env: Env) -> arb:
        if not names:
            return log(density(env))
        x, support = names[0], law.support if names[0] == law.variable else None
        return (
            env[WORLD]
            .fit(lambda value: self._log_total(density, names[1:], law, {**env, x: value}), x, env, support)
            .log_total
        )

    def _of_function(
        self, quantity: Expr, conditions: Conditions, law: Stated, env: Env
    ) -> Iterator[tuple[Value, ...]]:
        """A function of one array: by its density where that follows from the array's, else by its moments."""
        world, u, density = env[WORLD], law.variable, compiled(law.density)
        unknown = [name for name in self.model.random_in(quantity) if name not in conditions.observed]
        x, function = unknown[0], compiled(quantity)
        fixed = {cell: value for cell, value in conditions.observed.items() if isinstance(cell, nodes.Entry)}
        outer = Conditions(*(part for part in conditions.args if part.variable not in fixed))
        fit = world.law_of(x, outer, env)
        if (
            len(unknown) == 1
            and isinstance(fit, fits.Elliptical | fits.Definite)
            and getattr(u, "space", "") != nodes.DEFINITE
            and (isinstance(fit, fits.Definite) or law.support == Support())
        ):
            known = [compiled(value)(env) for value in fixed.values()]
            cells = compiled(Tuple(quantity, *fixed))
            for _ in range(3):
                at = function({**env, x: fit.draw(world.random)})
                height = fit.density_of(lambda v: _joined(cells({**env, x: v})), _joined((at, *known)))
                below = (
                    fit.density_of(lambda v: _joined(cells({**env, x: v})[1:]), _joined(tuple(known))) if fixed else 1
                )
                yield height / below, density({**env, u: at})
            return
        own = world.fit_of(law, env)
        for test in _tests(u, law):
            yield (
                world.mean(rewritten(test, {u: quantity}), conditions, env),
                own.mean(lambda v, test=test: compiled(test)({**env, u: v})),
            )


def _joined(values: tuple[Value, ...]) -> Value:
    return numbers.column(numbers.entries(values))


def _tests(u: Symbol, law: Stated) -> list[Expr]:
    """Functions whose means tell the members of a family apart."""
    if u.is_Matrix and u.space == nodes.DEFINITE:
        return [u, nodes.Inverse(u)]
    return (
        [u, Factors(u, Transposed(u))] if u.is_Matrix or law.support.discrete else [Raised(u, S(k)) for k in (1, 2, 3)]
    )
