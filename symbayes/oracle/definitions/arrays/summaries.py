"""The named queries about a vector, each tested by its defining property."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice

from flint import arb, arb_mat
from sympy import Expr, ImmutableMatrix, Integer, Symbol, Tuple

from symbayes.algebra.conditions import AtLeast
from symbayes.algebra.matrices import nodes
from symbayes.algebra.nodes import by_name, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, Conditions, Summary, parts_in, subject, summary
from symbayes.algebra.written import Vector, plain, rewritten
from symbayes.errors import CannotDerive, Undefined
from symbayes.model.model import Variable
from symbayes.oracle.definitions.arrays import information
from symbayes.oracle.evaluate.arithmetic import INF
from symbayes.oracle.evaluate.arrays import numbers
from symbayes.oracle.evaluate.arrays.formulas import Env, Formula, compiled, rule, whole
from symbayes.oracle.evaluate.arrays.numbers import Value
from symbayes.oracle.evaluate.formulas import WORLD
from symbayes.oracle.integrate.arrays import fits
from symbayes.oracle.integrate.arrays.world import ArrayWorld, log, under
from symbayes.oracle.integrate.spreads import greatest

MOST_SWEEPS = 30
NUDGE = 1e-4
RAYS = 24
REDRAWS = 6  # counts may well come out the same, or the same in another order


@rule(Summary)
def _summary(node: Summary) -> Formula:
    if node.name in information.DEFINITIONS:
        return lambda env: information.DEFINITIONS[node.name](node, under(node.conditions, env))
    if node.name not in ("estimate", "expected_loss", "bayes_risk") or not node.options["loss"].variables[0].is_Matrix:
        raise CannotDerive("the checker cannot evaluate {}", node)
    (t, truth), quantity = node.options["loss"].variables, node.subject.quantity
    loss = rewritten(node.options["loss"].expr, {truth: Vector(*quantity) if isinstance(quantity, Tuple) else quantity})

    def least(env: Env) -> tuple[Value, arb]:
        world, env = env[WORLD], under(node.conditions, env)
        found = fits.quadratic_through(
            lambda x: world.mean(loss, node.conditions, {**env, t: x}), whole(compiled(t.shape[0])(env)), 1e-7
        )
        if found is None:
            raise CannotDerive("the checker minimises only a quadratic loss over a vector")
        second, first, constant = found
        best = second.solve(first) / -2
        return best, constant + (first.transpose() * best)[0, 0] / 2

    def over(names: Sequence[Symbol], known: Conditions, env: Env) -> arb:
        if not names:
            return least(env)[1]
        law = env[WORLD].law_of(names[0], known, env)
        return law.mean(lambda value: over(names[1:], known.also(names[0]), {**env, names[0]: value}))

    if node.name == "bayes_risk":
        return lambda env: _bayes_risk(node, least, over, env)
    return lambda env: least(env)[1 if node.name == "expected_loss" else 0]


def _bayes_risk(node: Summary, least: Callable[..., Value], over: Callable[..., arb], env: Env) -> arb:
    """Data that are normal or a whole sample need no averaging if the loss is the same at other values of them."""
    names = list(node.conditions.observed)
    others = islice(env[WORLD].redrawn(names, env), REDRAWS)
    here = least(env)[1]
    is_same = all(numbers.is_close(here, least(other)[1], 1e-12) for other in others)
    return here if is_same else over(names, NO_CONDITIONS, env)


def _height(node: Summary, env: Env) -> tuple[list[Symbol], Callable[[Sequence[Value]], arb]]:
    """The variables, and the logarithm of the density or the likelihood as a function of them."""
    world: ArrayWorld = env[WORLD]
    quantity, known = plain(node.subject.quantity), list(node.conditions.observed)
    if node.name != "mle" and (stated := world.stated_for(quantity, node.conditions)):
        names = list(parts_in(stated.variable))
        return names, lambda values: log(compiled(stated.density)({**env, **dict(zip(names, values, strict=True))}))
    names = [quantity] if quantity.is_symbol else list(quantity)

    below, others = _below(names, node, env), _other_parameters(names, node, env)
    means = [name for name in others if getattr(name, "space", "") == nodes.REAL]  # these are maximised over too

    tests = (test for v in below if v.law.member for test in v.law.member.limiting_conditions)
    numeric = {name for name in (*names, *others) if not name.is_Matrix}
    gaps = [compiled(t.left - t.right) for t in tests if isinstance(t, AtLeast) and symbols_of(t) & numeric]

    def likelihood(at: Env) -> arb:
        if any(gap(at) < -1e-25 for gap in gaps):  # a cell with no count would not mind a negative probability
            return arb("nan")
        return sum((log(compiled(world.density(variable.symbol))(at)) for variable in below), arb(0))

    def height(values: Sequence[Value]) -> arb:
        inner = {**env, **dict(zip(names, values, strict=True))}
        if node.name == "mle":
            for mean in means:
                best = world.fit(lambda value, mean=mean: likelihood({**inner, mean: value}), mean, inner)  # type: ignore[misc]
                inner[mean] = best.mean(lambda value: value)
            return likelihood(inner)
        return world.log_joint([*names, *known], inner, names)

    return names, height


def _below(names: Sequence[Symbol], node: Summary, env: Env) -> list[Variable]:
    observed = (env[WORLD].model.variables[name] for name in node.conditions.observed)
    return [variable for variable in observed if variable.parents.intersection(names)]


def _other_parameters(names: Sequence[Symbol], node: Summary, env: Env) -> list[Symbol]:
    parents = {parent for variable in _below(names, node, env) for parent in variable.parents}
    return sorted(parents - {*node.conditions.observed, *names}, key=by_name)


def _at_their_best(others: Sequence[Symbol], height: Callable[[Env], arb], env: Env) -> Env:
    """The other numbers that a likelihood is maximised over, found one at a time until they settle."""

    def along(name: Symbol, x: float) -> float:
        return float(value) if (value := height({**env, name: arb(x)})).is_finite() else -INF

    def is_inside(name: Symbol) -> bool:
        return all(along(name, float(env[name]) + side * NUDGE) > -INF for side in (1, -1))

    for _ in range(MOST_SWEEPS):
        before = [float(env[name]) for name in others]
        for name, start in zip(others, before, strict=True):
            candidates = [start * 2.0**power for power in range(-6, 3)]
            env = {**env, name: arb(greatest(partial(along, name), candidates, (-INF, INF), abs(start) or 1.0))}
        if not all(map(is_inside, others)):
            raise Undefined("on an edge, moving one parameter at a time need not reach the maximum")
        if all(abs(float(env[name]) - start) < 1e-7 * abs(start) for name, start in zip(others, before, strict=True)):
            return env
    raise CannotDerive("the checker's search for the other parameters does not settle")


def is_of_a_function(node: Summary) -> bool:
    quantity = plain(node.subject.quantity)
    return not all(
        part.is_symbol for part in (quantity if isinstance(quantity, Tuple | ImmutableMatrix) else [quantity])
    )


def mle_of_function(node: Summary, env: Env) -> Value:
    """Of one vector, in which the log-likelihood is quadratic, or linear in the logarithms of probabilities."""
    world, quantity, env = env[WORLD], plain(node.subject.quantity), under(node.conditions, env)
    x, *others = world.model.random_in(quantity)
    if others or getattr(x, "space", "") not in (nodes.REAL, nodes.SIMPLEX):
        raise CannotDerive("the checker cannot evaluate {}", node)
    height = _height(summary("mle", subject(x, node.conditions)), env)[1]
    fit = world.fit(lambda value: height([value]), x, env)
    if isinstance(fit, fits.Simplex):
        powers = [part - 1 for part in fit.alpha]
        return compiled(quantity)({**env, x: numbers.column([power / sum(powers) for power in powers])})
    return compiled(quantity)({**env, x: fit.mean(lambda value: value)})


def is_peak(node: Summary, claimed: Value, env: Env) -> bool:
    """Whether no small move raises the density. Each of these kernels has one peak."""
    env = under(node.conditions, env)
    names, height = _height(node, env)
    values = [claimed] if len(names) == 1 else list(claimed) if type(claimed) is tuple else numbers.entries(claimed)
    values = [numbers.dense(value) for value in values]
    if node.name == "mle" and (others := [x for x in _other_parameters(names, node, env) if not x.is_Matrix]):
        start = {**env, **dict(zip(names, values, strict=True))}
        height = _height(node, _at_their_best(others, lambda at: _height(node, at)[1](values), start))[1]
    if not (top := height(values)).is_finite():
        return _on_edge(values)
    for k, (name, value) in enumerate(zip(names, values, strict=True)):
        for move in _moves(name, value):
            for side in (NUDGE, -NUDGE):
                moved = value + move * side
                if getattr(name, "space", "") == nodes.SIMPLEX and any(cell < 0 for cell in numbers.entries(moved)):
                    continue
                if height([*values[:k], moved, *values[k + 1 :]]) > top + 1e-11:
                    return False
    return True


def _on_edge(values: Sequence[Value]) -> bool:
    return any(cell.contains(0) for value in values for cell in numbers.entries(value))


def _moves(name: Symbol, value: Value) -> list[Value]:
    cells, (rows, columns) = numbers.entries(value), numbers.shape(value)
    reach = max(abs(cell).mid() for cell in cells) + 1e-6
    if not isinstance(value, arb_mat):
        return [reach]
    moves = []
    for i, j in [(row, column) for row in range(rows) for column in range(min(row + 1, columns))]:
        move = arb_mat(rows, columns)
        move[i, j] = reach
        if name.space == nodes.DEFINITE:
            move[j, i] = reach
        elif name.space == nodes.SIMPLEX:
            move[(i + 1) % rows, 0] = -reach
        moves.append(move)
    return moves


def is_densest_region(node: Summary, region: Expr, env: Env) -> bool:
    """Whether the density is level on the region's edge, and the region has the probability asked for.

    The probability is integrated along rays from the middle: all round in the plane, and along a few in more
    dimensions, where the rays have to agree.
    """
    env = under(node.conditions, env)
    world: ArrayWorld = env[WORLD]
    stated = world.stated_for(plain(node.subject.quantity), node.conditions)
    if stated is None:
        raise CannotDerive("the checker needs the law of {}", node.subject)
    x, test = stated.variable, region.args[0]
    measure, density, bound = compiled(test.left), compiled(stated.density), compiled(test.right)(env)
    is_simplex = x.is_Matrix and x.space == nodes.SIMPLEX

    def placed(cells: Sequence[arb]) -> Env:
        if isinstance(x, Tuple):
            return {**env, **dict(zip(x, cells, strict=True))}
        return {**env, x: numbers.column([*cells, 1 - sum(cells)] if is_simplex else cells)}

    middle, steps = _frame(node, stated, x, env)
    legendre = [arb.legendre_p_root(20, k, weight=True) for k in range(20)]
    heights, masses = [], []
    for direction in _rays(steps):

        def at(radius: float, direction: list[arb] = direction) -> Env:
            return placed([c + d * radius for c, d in zip(middle, direction, strict=True)])

        def is_inside(radius: float) -> bool:
            value = measure(at(radius))
            return bool(density(at(radius)) > 0 and (value <= bound if test.operator[0] == "<" else value >= bound))

        lower, upper = 0.0, 1.0
        while is_inside(upper):
            lower, upper = upper, 2 * upper
        for _ in range(26):
            lower, upper = (half, upper) if is_inside(half := (lower + upper) / 2) else (lower, half)
        heights.append(density(at(lower)))
        radii = [((root + 1) * lower / 2, weight * lower / 2) for root, weight in legendre]
        masses.append(sum(w * r ** (len(steps) - 1) * density(at(r)) for r, w in radii))
    half_size = arb(len(steps)) / 2
    volume = 2 * arb.pi() ** half_size / half_size.gamma() * abs(arb_mat(steps).det())
    level = compiled(node.options["level"])(env)
    is_level = all(numbers.is_close(height, heights[0], 1e-4) for height in heights)
    if not is_level and any(height > 1.01 * min(heights) for height in heights) and test.operator[0] == ">":
        raise CannotDerive("the region reaches the edge of the support")
    return is_level and numbers.is_close(
        sum(masses) / len(masses) * volume, level, 1e-5 if test.operator[0] == "<" else 3e-3
    )


def _frame(node: Summary, stated: Value, x: Expr, env: Env) -> tuple[list[arb], list[list[arb]]]:
    """The top of the density, and steps along which it falls alike, by Newton's method from a point inside."""
    world: ArrayWorld = env[WORLD]
    if x.is_Matrix and x.space == nodes.REAL:
        law = world.fit_of(stated, env)
        if not isinstance(law, fits.Elliptical):
            raise CannotDerive("the checker cannot find the middle of {}", node.subject)
        return numbers.entries(law.centre), [numbers.entries(step) for step in law.steps]
    parts = list(x) if isinstance(x, Tuple) else [nodes.Entry(x, Integer(k)) for k in (1, 2)]
    points = []
    for _ in range(40):
        inner, known = env, node.conditions
        for name in world.model.random_in(x):
            inner, known = {**inner, name: world.law_of(name, known, inner).draw(world.random)}, known.also(name)
        points.append([compiled(part)(inner) for part in parts])
    mean, covariance = numbers.moments_of(points)
    return mean.entries(), numbers.directions(covariance)


def _rays(steps: list[list[arb]]) -> list[list[arb]]:
    if len(steps) == 2:
        turns = [((2 * arb.pi() * k / RAYS).cos(), (2 * arb.pi() * k / RAYS).sin()) for k in range(RAYS)]
    else:
        turns = [
            tuple(arb(side) / arb(len(steps)).sqrt() for side in (first, *[1] * (len(steps) - 1))) for first in (1, -1)
        ]
        turns += [tuple(arb(1 if k == j else 0) for k in range(len(steps))) for j in range(len(steps))]
    return [
        [sum(c * step[k] for c, step in zip(turn, steps, strict=True)) for k in range(len(steps))] for turn in turns
    ]
