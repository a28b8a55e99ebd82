"""Integrals, sums and derivatives that a step writes down, and the numbers that the engine searched for."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import accumulate, pairwise
from typing import Any

from sympy import Basic, Rational

from symbayes.algebra.calculus import STAND_IN, Computed, DerivativeOf, IntegralOf, SumOf
from symbayes.algebra.nodes import Element, Label, contains, subexpressions, symbols_of
from symbayes.algebra.queries import CdfOf, DensityOf, DensitySlope, Query, Quoted
from symbayes.algebra.written import Raised, plain
from symbayes.errors import Undefined
from symbayes.model.laws import UnspecifiedLaw
from symbayes.numeric.evaluate.values import evaluate
from symbayes.oracle.evaluate.arithmetic import INF, Number, Real, converted, exp, log
from symbayes.oracle.evaluate.formulas import (
    SMOOTH,
    WORLD,
    Env,
    Formula,
    compiled,
    function_of,
    key,
    keys_of,
    parts,
    replaced,
    rule,
)
from symbayes.oracle.evaluate.switches import cuts, difference, switches
from symbayes.oracle.integrate.lines import LinePart, Trail, WeightedLine
from symbayes.oracle.integrate.passes import World
from symbayes.oracle.integrate.quadrature import Sums
from symbayes.oracle.integrate.searches import Divergence, Function, attempt, extrapolated

ALTERNATING = 60  # terms of such a series

Measured = Callable[[Env], Sums]
"""Gives the integral of the absolute value too, which is the scale of the rounding in the integral itself."""


def remembered(node: Basic, find: Formula) -> Formula:
    """A query also reads the model's fixed symbols, which it does not show."""
    asks, marker = contains(node, (Query, Computed)), object()
    quoted = (part.expr for part in subexpressions(node) if isinstance(part, Quoted)) if asks else ()
    hidden = {name for expr in quoted if not expr.is_symbol for name in keys_of(expr)}
    reads = (*keys_of(node), *hidden)

    def recall(env: Env) -> Any:
        world: World = env[WORLD]
        fixed = map(env.get, world.fixed) if asks else ()
        return world.remembered((marker, *map(env.get, reads), *fixed), lambda: find(env))

    return recall


@lru_cache(maxsize=1024)
def integral(node: IntegralOf | SumOf, real: Real) -> Measured:
    """The absolute value of the integrand is the weight, and its sign the function."""
    formula, _, start, stop = parts(node, real)
    discrete, trail = isinstance(node, SumOf), Trail()
    powers = (part.args for part in subexpressions(node.body) if part.is_Pow or isinstance(part, Raised))
    may_alternate = discrete and any(plain(base).is_negative and node.variable in symbols_of(k) for base, k in powers)

    def sums(env: Env) -> Sums:
        world: World = env[WORLD]
        lower, upper, direction = start(env), stop(env), 1
        if upper < lower and not discrete:
            lower, upper, direction = upper, lower, -1
        if lower == upper and not discrete:
            return Sums(0.0, 0.0, 0.0)
        at, seen = function_of(formula, node.variable, {**env, SMOOTH: True} if discrete else env), {}
        if may_alternate and upper == INF > abs(lower) and (alternating := _alternating(at, lower)):
            return alternating

        def log_weight(x: Number) -> Number:
            world.spend(2)
            seen[x] = at(x)
            return log(seen[x], real)

        part = LinePart(log_weight, lower, upper, discrete)
        found = [] if part.is_listed else [*switches(node.body), *_model_switches(node, env)]
        breaks = cuts(found, node.variable, env, part.reach, real)
        trail.start = None
        line = WeightedLine([part], breaks, world.effort, trail)
        scale, signed, absolute = line.sums(lambda _, x: direction if seen[x] > 0 else -direction)
        if scale > 1e17:
            raise Divergence
        return Sums(0.0, signed * exp(scale, real), absolute * exp(scale, real))

    return remembered(node, sums)


def _alternating(term: Callable[[Number], Number], first: Number) -> Sums | None:
    """Where the terms change sign at each step and shrink, the partial sums are averaged until they meet."""
    terms = [term(first + k) for k in range(ALTERNATING)]
    if not all(a * b < 0 and abs(b) < abs(a) for a, b in pairwise(terms[ALTERNATING // 2 :])):
        return None
    sums = list(accumulate(terms))[ALTERNATING // 2 :]
    while len(sums) > 1:
        sums = [(a + b) / 2 for a, b in pairwise(sums)]
    return Sums(0.0, sums[0], sum(map(abs, terms)))


def _model_switches(node: IntegralOf | SumOf, env: Env) -> list[Basic]:
    """A density in an integrand jumps, or has a corner, where one of the laws behind it does."""
    world: World = env[WORLD]
    found = []
    for query in subexpressions(node.body) if contains(node.body, Query) else ():
        if isinstance(query, DensityOf | CdfOf | DensitySlope):
            values = query.conditions.observed | {point.variable: point.value for point in query.args[1:]}
            random = [name for name in values if name.is_symbol and world.model.owner(name) in world.model.variables]
            terms = (term for name in random for term in world.network(env).unit(name).terms)
            moved = {name: value for name, value in values.items() if name != value}
            own = [s for term in terms for s in switches(term.expr) if {*world.model.random_in(s)} <= values.keys()]
            events = (switch for event in query.conditions.events for switch in switches(event))
            own += [switch for switch in events if {*world.model.random_in(switch)} <= values.keys()]
            if len(query.args) == 2 and (name := query.args[1].variable) in random and not isinstance(name, Element):
                own += world.network(env).marginal(name, frozenset(random) - {name}, ()).switches
            if len(query.args) == 2 and not name.is_symbol:  # a function meets the point at the ends of its range
                hidden = [part for part in world.model.random_in(name) if part not in values]
                if not any(isinstance(part, Element) or part.is_Matrix for part in hidden):
                    ends = world.network(env).meeting_ends([difference(name, values[name])], hidden, world.data)
                    own += [switch for switch in ends if symbols_of(switch).isdisjoint(hidden)]
            found += [replaced(switch, moved) for switch in own]
    return found


@rule(IntegralOf, SumOf)
def _integral(node: IntegralOf | SumOf, real: Real) -> Formula:
    sums = integral(node, real)
    return lambda env: sums(env).signed


def derivative(function: Function, x: Number, order: int, real: Real) -> Number:
    weights = [((-1) ** k * math.comb(order, k), order / 2 - k) for k in range(order + 1)]

    def quotient(step: Number) -> Number:
        return sum(weight * function(x + shift * step) for weight, shift in weights) / step**order

    return extrapolated(quotient, (abs(x) or real(1)) / 17, 2, 1e-9 if real is float else 1e-16)[0]


@rule(DerivativeOf)
def _derivative(node: DerivativeOf, real: Real) -> Formula:
    formula, variable, order = compiled(node.args[0], real), node.args[1], int(node.args[2])
    point = compiled(variable, real)
    return remembered(node, lambda env: derivative(function_of(formula, variable, env), point(env), order, real))


@rule(Computed)
def _computed(node: Computed, real: Real) -> Formula:
    """The engine's own search gives the number; the steps about it are what test it."""
    pairs = list(zip(node.recipe.parameters, node.args[1:], strict=True))

    def computed(env: Env) -> Number:
        world: World = env[WORLD]
        values: dict[Basic, Any] = {}
        for parameter, arg in pairs:
            if not isinstance(arg, Element):
                values[parameter] = arg if arg.is_Rational else exact(compiled(arg, real)(env))
            elif arg not in world.data.symbols:
                values[parameter] = tuple(env[key(arg)].source or map(exact, env[key(arg)].rows))
        for law in world.laws.values() if world.model.is_unspecified else ():
            values |= {STAND_IN: law, **{name: exact(env[key(name)]) for name in law.symbols}}

        def search() -> Number | None:
            world.spend(10000)
            # In this form the number is usually remembered from when the answer was worked out.
            arguments = (arg if isinstance(arg, Element) else values[parameter] for parameter, arg in pairs)
            compute = partial(evaluate, Computed(node.recipe, *arguments), {**world.data.values, **values})
            return attempt(compute, 10 if real is float else 20)

        # A stand-in is the same whatever its conditions are.
        laws = (world.model.variables[name].law for name in world.laws)
        idle = {name for law in laws if isinstance(law, UnspecifiedLaw) for name in law.conditions.observed}
        found = world.remembered((node.recipe, *(x for name, x in values.items() if name not in idle)), search)
        if found is None:
            raise Undefined("the search has no result here")
        return converted(found, real)

    return remembered(node, computed)


def exact(value: Number) -> Basic:
    """The short fraction that the number came from, if there is one."""
    if isinstance(value, str):
        return Label(value)
    whole = Rational(str(value))
    short = whole.limit_denominator(10**6)
    return short if abs(short - whole) <= abs(whole) * Rational(1, 10**15) else whole
