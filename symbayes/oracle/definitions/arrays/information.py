"""Entropy, divergence, information and Bayes factors in a model with arrays, each from its definition."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from itertools import islice

from flint import arb, arb_mat
from sympy import Symbol

from symbayes.algebra.conditions import Equal
from symbayes.algebra.matrices.nodes import ArraySymbol
from symbayes.algebra.nodes import symbol
from symbayes.algebra.queries import (
    NO_CONDITIONS,
    DensityOf,
    ProbabilityOf,
    Subject,
    Summary,
    VarianceOf,
    observed,
    parts_in,
    subject,
)
from symbayes.algebra.written import plain, rewritten
from symbayes.errors import CannotDerive
from symbayes.model.model import Variable
from symbayes.oracle.evaluate.arrays import numbers
from symbayes.oracle.evaluate.arrays.formulas import Env, compiled
from symbayes.oracle.evaluate.arrays.numbers import Value
from symbayes.oracle.evaluate.formulas import WORLD
from symbayes.oracle.integrate.arrays import fits
from symbayes.oracle.integrate.arrays.world import ArrayWorld, StatedLaw, as_stated, log, under

STEP = 2.0**-40
Corners = list[tuple[int, Env]]


def _law(about: Subject, env: Env) -> fits.KernelFit:
    world: ArrayWorld = env[WORLD]
    quantity, env = plain(about.quantity), under(about.conditions, env)
    if stated := world.stated_for(quantity, about.conditions):
        return world.fit_of(stated, env)
    if quantity not in world.model.variables:
        raise CannotDerive("the checker needs the law of {}", about)
    return world.law_of(quantity, about.conditions, env)


def _cross_entropy(law: fits.KernelFit, other: fits.KernelFit) -> arb:
    if isinstance(law, fits.AlongLine | fits.Listed):
        return other.log_total - law.mean(other.weight)
    return other.log_total - law.tilted_mean(other.weight)


def _entropy(about: Subject, env: Env) -> arb:
    return _cross_entropy(law := _law(about, env), law)


def _divergence(node: Summary, env: Env) -> arb:
    law = _law(node.subject, env)
    other = _law(node.options.get("to", subject(node.subject.quantity, NO_CONDITIONS)), env)
    return _cross_entropy(law, other) - _cross_entropy(law, law)


def _fall(measure: Callable[[Subject, Env], Value]) -> Callable[[Summary, Env], Value]:
    """From the prior to the posterior, where that is the same for all data."""

    def fall(node: Summary, env: Env) -> Value:
        world: ArrayWorld = env[WORLD]
        names = [world.model.owner(name) for name in node.conditions.observed]
        after, other = (measure(node.subject, at) for at in (env, *islice(world.redrawn(names, env), 1)))
        if any(world.model.variables[n].law.is_discrete for n in names) or not numbers.is_close(after, other, 1e-7):
            raise CannotDerive("the checker cannot average {} over the data", node)
        return numbers.dense(measure(subject(node.subject.quantity, NO_CONDITIONS), env)) - after

    return fall


def _variance(about: Subject, env: Env) -> Value:
    names = env[WORLD].model.random_in(about.quantity)
    return compiled(VarianceOf(about.quantity, about.conditions, *names))(env)


def _bayes_factor(node: Summary, env: Env) -> arb:
    null, conditions = plain(node.subject.quantity), node.conditions
    if isinstance(null, Equal) and null.left.is_Matrix:
        x, point = null.args if null.left.is_symbol else null.args[::-1]
        after, before = (compiled(DensityOf(given, observed(x, point)))(env) for given in (conditions, NO_CONDITIONS))
        return after / before
    names = env[WORLD].model.random_in(null)
    after, before = (compiled(ProbabilityOf(null, given, *names))(env) for given in (conditions, NO_CONDITIONS))
    return after / (1 - after) * (1 - before) / before


def _curvature(node: Summary, env: Env) -> Value:
    """Minus the second differences of the log posterior at the option `at`."""
    world: ArrayWorld = env[WORLD]
    names, known = _names(node), list(node.conditions.observed)

    def height(at: Env) -> arb:
        return world.log_joint([*names, *known], {**env, **at}, names)

    centre = numbers.entries(compiled(node.options["at"])(env))
    return _second_differences(names, centre, lambda corners: -_bend(height, corners))


def _names(node: Summary) -> list[Symbol]:
    return list(parts_in(plain(node.subject.quantity)))


def _bend(height: Callable[[Env], arb], corners: Corners) -> arb:
    return sum((sign * height(at) for sign, at in corners), arb(0)) / (4 * STEP**2)


def _second_differences(names: list[Symbol], centre: list[arb], across: Callable[[Corners], arb]) -> Value:
    """For each pair of entries, from the four points round the centre, each with its sign."""
    size = len(centre)

    def moved(*steps: tuple[int, int]) -> Env:
        cells = [cell + STEP * sum(side for j, side in steps if j == k) for k, cell in enumerate(centre)]
        return dict(zip(names, cells if len(names) == size else [numbers.column(cells)], strict=True))

    pairs = [(i, j) for i in range(size) for j in range(size)]
    cells = [across([(a * b, moved((i, a), (j, b))) for a in (1, -1) for b in (1, -1)]) for i, j in pairs]
    return arb_mat(size, size, cells) if size > 1 else cells[0]


def _fisher(node: Summary, env: Env) -> Value:
    """Minus the mean of second differences of the log density, added up over the observations."""
    world: ArrayWorld = env[WORLD]
    names = _names(node)

    def held_in(variable: Variable) -> Value:
        law = _of_one_member(variable.law, variable.symbol)
        fit, density = world.fit_of(law, env), compiled(law.density)
        count = 1 if variable.size is None else compiled(variable.size)(env)

        def across(corners: Corners) -> arb:
            return -count * fit.mean(lambda x: _bend(lambda at: log(density({**env, **at, law.variable: x})), corners))

        return _second_differences(names, [cell for name in names for cell in numbers.entries(env[name])], across)

    variables = [world.model.variables[name] for name in node.conditions.observed]
    for parents in (variable.parents for variable in variables if not variable.parents >= {*names}):
        if any(above.symbol in names for above in world.model.ancestry(parents - {*names, *node.conditions.observed})):
            raise CannotDerive("the checker cannot find an information matrix through a hidden variable")
    return reduce(numbers.add, (held_in(variable) for variable in variables if variable.law.symbols & set(names)))


def _of_one_member(law: Value, name: Symbol) -> StatedLaw:
    x = ArraySymbol("member", name.shape, name.space, name.total) if name.is_Matrix else symbol("member")
    return as_stated(law, x, rewritten(law.density_everywhere(), {name: x}))


def _unbiased_risk(node: Summary, env: Env) -> arb:
    """Stein's formula, by differences."""
    x, rule = node.subject.quantity, compiled(node.options["rule"])
    spread = numbers.dense(compiled(env[WORLD].model.law_of(x).member.moment("variance")[0])(env))
    here, size = rule(env), len(numbers.entries(env[x]))
    found = sum(cell**2 for cell in numbers.entries(here - env[x]))
    for k in range(size):
        move = numbers.column([spread[j, k] * STEP for j in range(size)])
        found += numbers.entries(rule({**env, x: env[x] + move}) - here)[k] * 2 / STEP - spread[k, k]
    return found


DEFINITIONS: dict[str, Callable[[Summary, Env], Value]] = {
    "entropy": lambda node, env: _entropy(node.subject, env),
    "KL": _divergence,
    "mutual_information": _fall(_entropy),
    "quadratic_information": _fall(_variance),
    "bayes_factor": _bayes_factor,
    "fisher": _fisher,
    "curvature": _curvature,
    "unbiased_risk": _unbiased_risk,
}
