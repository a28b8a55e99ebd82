"""Densities, probabilities and moments, from the model's declared laws alone."""

from __future__ import annotations

from functools import lru_cache

from sympy import Basic, Expr, S, Symbol, Tuple

from symbayes.algebra import queries
from symbayes.algebra.conditions import AllOf, AtMost, Equal, Extreme, Indicator
from symbayes.algebra.nodes import Element, contains, symbol, symbols_of
from symbayes.algebra.queries import Conditions, Query
from symbayes.algebra.samples import Aggregate
from symbayes.algebra.written import Factors, Named, Negated, Terms, plain
from symbayes.errors import CannotDerive
from symbayes.oracle.evaluate.arithmetic import INF, Number, Real, exp
from symbayes.oracle.evaluate.calculus import Measured, derivative, remembered
from symbayes.oracle.evaluate.columns import SampleColumn
from symbayes.oracle.evaluate.formulas import SMOOTH, WORLD, Env, Formula, compiled, function_of, key, replaced, rule
from symbayes.oracle.evaluate.switches import cuts, difference, switches
from symbayes.oracle.integrate.averaging import Averaging, mean, places
from symbayes.oracle.integrate.network import finite_ends, of_member
from symbayes.oracle.integrate.passes import Givens, World, span
from symbayes.oracle.integrate.quadrature import Sums
from symbayes.oracle.integrate.statistics import unrolled

POINT, CENTRE, OTHER_CENTRE = symbol("<point>"), symbol("<centre>"), symbol("<other centre>")


def given_by(conditions: Conditions, env: Env) -> Givens:
    world: World = env[WORLD]
    values = {name: value_of(name, value, env) for name, value in conditions.observed.items()}
    known = {name: value for name, value in values.items() if world.model.owner(name) in world.model.variables}
    if any(not name.is_symbol for name in values):
        raise CannotDerive("the checker cannot condition on a function of a variable")
    if not all(value.is_Atom for value in conditions.observed.values()):
        env = {**env, SMOOTH: True}  # as in `y = r n`, which need not be whole at the point
    given = Givens(frozenset(known), tuple(conditions.events), {**env, **{key(name): x for name, x in values.items()}})
    world.require_mass(given)
    return given


def value_of(name: Basic, value: Expr, env: Env) -> Number:
    if isinstance(name, Element) and isinstance(value, Element):
        return env[key(value)]
    found = compiled(value, env[WORLD].real)(env)
    if not isinstance(name, Element) or isinstance(found, SampleColumn):
        return found
    if isinstance(found, tuple):
        return SampleColumn(found, len(found))
    size = env[WORLD].model.variables[name].size  # every member has this value
    return SampleColumn((found,), int(compiled(size, env[WORLD].real)(env)))


def over_the_data(body: Expr, conditions: Conditions, env: Env) -> Number:
    """The mean over those of the conditions that are variables, with the others held."""
    variables = list(conditions.symbolic)
    held = Conditions(*(part for part in conditions.args if part.args[-1] not in variables))
    return Averaging(body, variables, given_by(held, env), env).sums().signed


@lru_cache(maxsize=1024)
def average(node: queries.Average, real: Real) -> Measured:
    bound, body = list(node.args[2:]), node.body

    def given_a_total(env: Env) -> Sums | None:
        from symbayes.oracle.integrate.totals import mean_given_total

        rest = Conditions(*(part for part in node.conditions.args if not isinstance(part, queries.Event)))
        g = body if isinstance(node, queries.MeanOf) else Indicator(body)
        return mean_given_total(g, node.conditions.events[0], given_by(rest, env))

    is_one_mean = isinstance(node, queries.MeanOf | queries.ProbabilityOf)
    has_a_total = is_one_mean and [contains(event, Aggregate) for event in node.conditions.events] == [True]

    def sums(env: Env) -> Sums:
        if has_a_total and (found := given_a_total(env)) is not None:
            return found
        given = given_by(node.conditions, env)
        env = given.env if node.conditions.fixed else env
        if is_one_mean:
            return mean(body if isinstance(node, queries.MeanOf) else Indicator(body), given, env, bound)
        first, second = body if isinstance(node, queries.CovarianceOf) else (body, body)
        centre = mean(first, given, env, [name for name in bound if name in symbols_of(first)]).signed
        other = centre if first is second else mean(second, given, env, bound).signed
        product = Factors(Terms(first, Negated(CENTRE)), Terms(second, Negated(OTHER_CENTRE)))
        found = mean(product, given, {**env, key(CENTRE): centre, key(OTHER_CENTRE): other}, bound)
        if found.absolute < abs(centre * other) * (1e-29 if real is float else 1e-80):
            return Sums(0.0, 0.0, 0.0)  # the square of the centre's rounding error
        return Sums(0.0, found.signed**0.5, found.signed**0.5) if isinstance(node, queries.DeviationOf) else found

    return remembered(node, sums)


@rule(queries.Average)
def _average(node: queries.Average, real: Real) -> Formula:
    sums = average(node, real)
    return lambda env: sums(env).signed


def cdf(quantity: Expr, at: Number, given: Givens, above: bool = False) -> Number:
    """`above` gives the rest, without the cancellation."""
    test = AtMost(quantity, POINT)
    return mean(Indicator(test.negated() if above else test), given, {**given.env, key(POINT): at}).signed


def scalar(quantity: Expr) -> Expr:
    """A subject without its name, and with a sample's first member for the sample."""
    return of_member(quantity.args[0] if isinstance(quantity, Named) else quantity, 1)


def density(quantity: Expr, at: Number, given: Givens) -> Number:
    """A mass at an atom. For a function of variables, by the change of variable in the last continuous one."""
    world: World = given.env[WORLD]
    if quantity.is_symbol:
        return exp(world.log_density({quantity: at}, given), world.real)
    if (estimate := world.estimated_density(quantity, at, given)) is not None:
        return estimate
    network, env = world.network(given.env), {**given.env, key(POINT): at}
    if isinstance(quantity, Aggregate) and (found := _density_of_statistic(quantity, at, given)) is not None:
        return found
    for name in (unknown := [name for name in world.model.random_in(quantity) if name not in given.known]):
        network.require_size(name, given.known)
    quantity = unrolled(quantity, network, unknown)
    unknown = [name for name in world.model.random_in(quantity) if not network.is_known(name, given.known)]
    continuous = [name for name in unknown if not all(branch.discrete for branch in network.unit(name).branches)]
    if not continuous:
        return mean(Indicator(Equal(quantity, POINT)), given, env).signed
    has_atoms = all(any(branch.discrete for branch in network.unit(name).branches) for name in continuous)
    may_be_level = not at or contains(quantity, Extreme)  # as `k x` is where k is 0, and `max(x, c)` below c
    if (has_atoms or may_be_level) and (mass := mean(Indicator(Equal(quantity, POINT)), given, env).signed):
        return mass
    if isinstance(quantity, Extreme) and len(unknown) > 1:
        return _density_of_extreme(quantity, at, given, continuous)
    # The density is smoother in the others if the quantity is linear in this one.
    outside_tests = symbols_of(replaced(quantity, dict.fromkeys(quantity.atoms(Indicator), S.One)))
    moving = [name for name in continuous if name in outside_tests] or continuous
    linear = [name for name in moving if name not in symbols_of(_slope(quantity, name))]
    last, gap = (linear or moving)[-1], difference(quantity, POINT)
    others = [name for name in unknown if name != last]

    def through_roots(inner: Env) -> Number:
        further = given
        for name in others:
            further = further.also(name, inner[key(name)])
        line, curve = world.marginal(last, further), function_of(compiled(quantity, world.real), last, inner)
        found = cuts(
            [*switches(quantity), _slope(quantity, last), gap],
            last,
            inner,
            span(line.parts) or (0, 0),
            world.real,
            lambda: places(line),
        )
        found = [x for x in set(found) if abs(curve(x) - at) <= 1e-6 * (abs(at) + 1e-9)]
        return sum(density(last, x, further) / abs(derivative(curve, x, 1, world.real)) for x in found)

    ends = finite_ends(network.unit(last).branches)
    corners = Tuple(*(AtMost(replaced(quantity, {last: end}), POINT) for end in ends))
    return Averaging(corners, others, given, env, through_roots).sums().signed


@lru_cache(maxsize=256)
def _slope(quantity: Expr, name: Symbol) -> Expr:
    return name if switches(quantity) else plain(quantity).diff(name)


def _density_of_extreme(quantity: Extreme, at: Number, given: Givens, continuous: list[Symbol]) -> Number:
    """One of the variables is at the point, and the others are on its far side."""
    if set(quantity.args) != set(continuous):
        raise CannotDerive("the checker has no density for the largest or least of functions of variables")
    total = 0.0
    for name in quantity.args:
        beyond = AllOf(*(quantity.order(POINT, other) for other in quantity.args if other != name)).reduced()
        there = given.also(name, at)
        total += density(name, at, given) * mean(Indicator(beyond), there, {**there.env, key(POINT): at}).signed
    return total


def _density_of_statistic(quantity: Aggregate, at: Number, given: Givens) -> Number | None:
    world: World = given.env[WORLD]
    averaging = Averaging(quantity, world.model.random_in(quantity), given, given.env)
    if (statistic := averaging.statistic) is None or averaging.samples:
        return None
    typical = averaging.typical_parents()
    is_discrete = statistic.line(typical, is_smooth=False).parts[0].discrete
    # The quantity is linear in the statistic, as a mean is in a total.
    columns = (statistic.column(world.real(k), typical) for k in (0, 1))
    origin, unit = (compiled(quantity, world.real)({**given.env, key(statistic.sample): column}) for column in columns)
    return averaging.density_of_statistic((at - origin) / (unit - origin)) / (1 if is_discrete else abs(unit - origin))


@rule(queries.DensityOf)
def _density(node: queries.DensityOf, real: Real) -> Formula:
    is_formula = any(not point.value.is_Atom and symbols_of(point.value) for point in node.points)

    def at_points(env: Env) -> Number:
        given = given_by(node.conditions, {**env, SMOOTH: True} if is_formula else env)
        points = {point.variable: value_of(point.variable, point.value, env) for point in node.points}
        if all(name.is_symbol for name in points):
            points = {n if isinstance(x, SampleColumn) else scalar(n): x for n, x in points.items()}
            return exp(env[WORLD].log_density(points, given), real)
        if len(points) > 1:
            raise CannotDerive("the checker has no joint density of functions of variables")
        ((quantity, at),) = points.items()
        return density(scalar(quantity), at, given)

    return at_points


@rule(queries.DensitySlope, queries.CdfOf)
def _at_point(node: Query, real: Real) -> Formula:
    quantity, point = scalar(node.args[1].variable), compiled(node.args[1].value, real)

    def at_point(env: Env) -> Number:
        given, x = given_by(node.conditions, env), point(env)
        if isinstance(node, queries.CdfOf):
            return cdf(quantity, x, given) if abs(x) < INF else real(1 if x > 0 else 0)
        return derivative(lambda t: density(quantity, t, given), x, 1, real)

    return remembered(node, at_point)
