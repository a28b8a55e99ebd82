"""What one step with arrays asserts at one point, as pairs of values.

A stated law is compared with prior times likelihood, with every other unknown integrated out.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from flint import arb
from sympy import Expr, ImmutableMatrix, S, Symbol, Tuple

from symbayes.algebra.calculus import Binder
from symbayes.algebra.conditions import Indicator, InRange, Relation, conjuncts
from symbayes.algebra.kernel import Support
from symbayes.algebra.matrices import nodes
from symbayes.algebra.nodes import contains, has_arrays, subexpressions
from symbayes.algebra.queries import (
    Average,
    Conditions,
    DensityOf,
    Distribution,
    Query,
    Subject,
    Summary,
    parts_in,
    subject,
    summary,
)
from symbayes.algebra.written import Factors, Filled, Raised, Transposed, Vector, plain, rewritten
from symbayes.errors import CannotDerive, Undefined
from symbayes.model.model import Model
from symbayes.model.working import Step
from symbayes.numeric.balls import precision
from symbayes.oracle.definitions.arrays import summaries
from symbayes.oracle.evaluate.arrays import numbers
from symbayes.oracle.evaluate.arrays.formulas import Env, compiled
from symbayes.oracle.evaluate.arrays.numbers import Value
from symbayes.oracle.evaluate.formulas import WORLD
from symbayes.oracle.integrate.arrays import averages, fits  # noqa: F401 - averages adds its rules
from symbayes.oracle.integrate.arrays.world import ArrayWorld, StatedLaw, depth, log, rounded, under
from symbayes.oracle.integrate.network import JointTerm

DRAWS = 30


def compared(step: Step, env: Env, tolerance: float) -> list[tuple[Any, Any, float]]:
    """Each left and right with their relative gap, as far as the first that differ."""
    found = []
    with precision(numbers.BITS):
        for left, right, *scale in _pairs(step, env):
            found.append((rounded(left), rounded(right), gap := numbers.relative_gap(left, right, *scale)))
            if abs(gap) > tolerance:
                break
    return found


def _pairs(step: Step, env: Env) -> Iterator[tuple[Value, ...]]:
    """Values that should be equal, and perhaps the size against which that is judged."""
    world, left, right = env[WORLD], step.left, step.right
    means = (node for node in subexpressions(Tuple(left, right)) if isinstance(node, Average))
    if changes_the_model(step, world.model):
        raise CannotDerive("the checker cannot change a parameter of the model beside vectors")
    if not is_restatement(step, world.letters) and any(node.bound & world.letters.keys() for node in means):
        raise CannotDerive("the checker cannot average over a part of a vector here")
    if statement := stated_law(step, world.model):
        yield from _of_law(*statement, env)
    elif is_restatement(step, world.letters):
        yield from _at_draws(left, rewritten(right.body, world.letters), env)
    elif isinstance(left, Summary) and left.name == "mle" and (own := _listed_parameters(left, right, world.model)):
        bare = summary("mle", subject(Tuple(*own), left.conditions))
        yield _as_number(summaries.is_peak(bare, compiled(Vector(*own.values()))(env), env)), arb(1)
        yield compiled(Vector(*rewritten(plain(left.subject.quantity), own)))(env), compiled(right)(env)
    elif isinstance(left, Summary) and left.name == "mle" and summaries.is_of_a_function(left):
        yield summaries.mle_of_function(left, env), compiled(right)(env)
    elif isinstance(left, Summary) and left.name in ("mode", "mle"):
        yield _as_number(summaries.is_peak(left, compiled(right)(env), env)), arb(1)
    elif isinstance(right, nodes.Region) and isinstance(left, Summary):
        yield _as_number(summaries.is_densest_region(left, right, env)), arb(1)
    elif step.relation in "=≈":
        values = compiled(left)(env), compiled(right)(env)
        may_cancel = not all(numbers.entries(values[1])) or contains(left, Average)
        yield *values, 1e-9 if may_cancel else 0
    else:
        lower, upper = (compiled(side)(env) for side in ((left, right) if step.relation[0] == "<" else (right, left)))
        yield _as_number(upper - lower > -1e-9), arb(1)


def _listed_parameters(query: Summary, claimed: Expr, model: Model) -> dict[Symbol, Expr]:
    """Their estimates, where functions of several numbers are listed beside the numbers themselves."""
    parts, values = plain(query.subject.quantity), plain(claimed)
    if not (isinstance(parts, Tuple) and isinstance(values, ImmutableMatrix)) or has_arrays(parts):
        return {}
    own = {part: value for part, value in zip(parts, values, strict=True) if part.is_symbol}
    return own if 1 < len(own) < len(parts) and own.keys() >= {*model.random_in(parts)} else {}


def _as_number(value: Value) -> Value:
    return arb(1 if value else 0) if isinstance(value, bool) else value


def changes_the_model(step: Step, model: Model) -> bool:
    """Whether it asks a query at other values of a fixed symbol."""
    filled = (node for node in subexpressions(Tuple(step.left, step.right)) if isinstance(node, Filled))
    changed = {name for node in filled if contains(node, Query) for name in node.values} - model.variables.keys()
    return bool(changed) and any(changed & variable.law.symbols for variable in model.variables.values())


def is_restatement(step: Step, letters: Mapping[Symbol, Expr]) -> bool:
    """Whether it puts an average over an array in the letters that stand for pieces of that array."""
    left, right = step.left, step.right
    if not (isinstance(left, Average) and type(left) is type(right) and left.conditions == right.conditions):
        return False
    is_in_pieces = not right.bound or not right.bound.isdisjoint(letters)
    return is_in_pieces and any(name.is_Matrix for name in left.bound - right.bound)


def stated_law(step: Step, model: Model) -> tuple[tuple[Expr, frozenset[Expr]], StatedLaw] | None:
    """The law that a step states, in full."""
    left, right = step.left, step.right
    if step.relation == "~" and isinstance(left, Subject) and isinstance(right, Distribution):
        density, x = right.args[0], right.args[1].expr
        support = (
            _support(density, x)
            if right.family != "Categorical"
            else Support(S.One, nodes.shape_of(right.parameters[0][1])[0], True)
        )
        law = StatedLaw(x, density, support, right.family, tuple(value for _, value in right.parameters))
        quantity = plain(left.quantity)
        quantity = x if isinstance(x, Tuple) else quantity
        return ((quantity, frozenset(left.conditions.args)), law) if model.random_in(quantity) else None
    if (
        step.relation == "="
        and isinstance(left, DensityOf)
        and len(left.points) == 1
        and contains(right, Binder)
        and not contains(right, Query)
    ):
        x = left.points[0].variable
        if (
            x in model.variables
            and left.points[0].value == x
            and not x.is_Matrix
            and x not in left.conditions.observed
            and model.variables[x].size is None
        ):
            return (x, frozenset(left.conditions.args)), StatedLaw(x, right, model.variables[x].law.support)
    return None


def _support(density: Expr, x: Expr) -> Support:
    last = density.args[-1] if isinstance(density, Factors) else S.One
    support = Support()
    for test in conjuncts(last.args[0]) if isinstance(last, Indicator) else ():
        if isinstance(test, InRange):
            return Support(test.args[1], test.args[2], True)
        if isinstance(test, Relation):
            smaller, larger = test.args if test.operator[0] == "<" else test.args[::-1]
            support = support._replace(upper=larger) if smaller == x else support._replace(lower=smaller)
    return support


def _at_draws(average: Average, other: Expr, env: Env) -> Iterator[tuple[Value, Value]]:
    """Two averages are equal if their bodies are, wherever the variables are likely to be."""
    world, env = env[WORLD], under(average.conditions, env)
    for _ in range(DRAWS):
        draws = {name: world.law_of(name, average.conditions, env).draw(world.random) for name in average.args[2:]}
        values = [compiled(body)({**env, **draws}) for body in (average.body, other)]
        yield tuple(map(_as_number, values))


def _of_law(key: tuple[Expr, frozenset[Expr]], law: StatedLaw, env: Env) -> Iterator[tuple[Value, ...]]:
    quantity, conditions = key[0], Conditions(*key[1])
    world: ArrayWorld = env[WORLD]
    env = under(conditions, env)
    names = list(parts_in(quantity))
    if not all(name in world.model.variables for name in (*names, *conditions.observed)):
        yield from _of_function(quantity, conditions, law, env)
        return
    if conditions.events:
        raise CannotDerive("the checker cannot take events as conditions beside vectors")
    density = compiled(law.density)
    inside = [law.support.condition(law.variable)] if law.variable.is_symbol and not law.variable.is_Matrix else []
    if not (envs := list(islice(world.redrawn(names, env, inside), 3))):
        raise Undefined("no value of the variable meets the conditions")
    ratios = [
        (world.log_joint([*names, *conditions.observed], other, names) - log(density(other))).exp() for other in envs
    ]
    yield from ((ratio, ratios[0]) for ratio in ratios[1:])
    if not any(getattr(name, "space", "") == nodes.COUNTS for name in names) and not contains(law.density, Query):
        x, *later = sorted(names, key=depth)
        whole = world.fit_product(
            [JointTerm(law.density, names)], x, later, env, law.support if x == law.variable else None
        )
        yield whole.log_total.exp(), arb(1)


def _of_function(quantity: Expr, conditions: Conditions, law: StatedLaw, env: Env) -> Iterator[tuple[Value, ...]]:
    """A function of one array: by its density where that follows from the array's, else by its moments."""
    world, u, density = env[WORLD], law.variable, compiled(law.density)
    unknown = [name for name in world.model.random_in(quantity) if name not in conditions.observed]
    x, function = unknown[0], compiled(quantity)
    fixed = {cell: value for cell, value in conditions.observed.items() if isinstance(cell, nodes.Entry)}
    outer = Conditions(*(part for part in conditions.args if getattr(part, "variable", None) not in fixed))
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
            below = fit.density_of(lambda v: _joined(cells({**env, x: v})[1:]), _joined(tuple(known))) if fixed else 1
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


def _tests(u: Symbol, law: StatedLaw) -> list[Expr]:
    """Functions whose means tell the members of a family apart."""
    if u.is_Matrix and u.space == nodes.DEFINITE:
        return [u, nodes.Inverse(u)]
    return (
        [u, Factors(u, Transposed(u))] if u.is_Matrix or law.support.discrete else [Raised(u, S(k)) for k in (1, 2, 3)]
    )
