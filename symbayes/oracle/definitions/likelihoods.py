"""Maximum likelihood, which ignores every prior."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from sympy import Symbol

from symbayes.algebra.conditions import AllOf, Indicator
from symbayes.algebra.queries import Summary, subject, summary
from symbayes.errors import CannotDerive, Undefined
from symbayes.model.model import Model
from symbayes.oracle.definitions.summaries import defines
from symbayes.oracle.evaluate.arithmetic import INF, MP, Number, Real
from symbayes.oracle.evaluate.calculus import derivative
from symbayes.oracle.evaluate.formulas import WORLD, Env, compiled, function_of, key, replaced
from symbayes.oracle.integrate.averages import given_by
from symbayes.oracle.integrate.network import descends
from symbayes.oracle.integrate.passes import Givens, World
from symbayes.oracle.integrate.searches import UNDEFINED, Function, attempt
from symbayes.oracle.integrate.spreads import Spread, greatest

MOST_ROUNDS = 30
_ROUGH_STARTS = ([0.3, 0.7, 2.0], 1.0)


def log_likelihood(node: Summary, env: Env, claimed: Number = None, holds_others: bool = False) -> Function:
    """Of the conditions that lie below the subject, given the others. Further parameters take their best values.

    With `holds_others`, or where each value needs integrals, they are best at the `claimed` value alone: a peak of the
    profile is still one.
    """
    world: World = env[WORLD]
    model, variable, given = world.model, node.subject.quantity, given_by(node.conditions, env)
    below, between, others = _involved(model, variable, given)
    points = {name: given.env[key(name)] for name in below}
    observed = [*below, *(name for event in given.events for name in model.random_in(event))]
    is_costly = claimed is not None and not {*between} <= {*map(model.owner, observed), model.owner(variable)}
    are_several = claimed is not None and len(others) > 1
    starts = [_ROUGH_STARTS if is_costly or are_several else _starts(name, given) for name in others]

    def profile(held: Givens, depth: int) -> Number:
        if not _is_allowed(held, world):
            return -INF
        if depth == len(others):
            if (found := world.log_density(points, held, given.events)) == INF:
                raise Undefined("a normalising constant is too small to tell from zero")
            return found
        return profile(held.also(others[depth], best(held, depth)), depth + 1)

    def best(held: Givens, depth: int) -> Number:
        candidates, width = starts[depth]
        return greatest(along(held, depth), candidates, (-INF, INF), width)

    def along(held: Givens, depth: int) -> Function:
        return lambda x: profile(held.also(others[depth], x), depth + 1)

    rest = Givens(given.known - below, (), given.env)

    def at(values: Sequence[Number]) -> Givens:
        return reduce(lambda held, pair: held.also(*pair), zip(others, values, strict=True), rest)

    if are_several:
        top = _summit(lambda values: profile(at(values).also(variable, claimed), len(others)), len(others), world.real)
        return lambda x: profile(at(top).also(variable, x), len(others))
    if holds_others or is_costly:
        for depth, other in enumerate(others):
            place = best(held := rest.also(variable, claimed), depth)
            rest = rest.also(other, sharpened(along(held, depth), place, world.real) if holds_others else place)
        return lambda x: profile(rest.also(variable, x), len(others))
    return lambda x: profile(rest.also(variable, x), 0)


def _involved(model: Model, variable: Symbol, given: Givens) -> tuple[set[Symbol], list[Symbol], list[Symbol]]:
    """The data, what lies between, and the other parameters. Data that inform those bear on the variable too."""
    tested = [name for event in given.events for name in model.random_in(event)]
    others: list[Symbol] = []
    while True:
        parameters = [variable, *others]
        below = {name for name in given.known if any(descends(model, name, each) for each in parameters)}
        unknown = [v.symbol for v in model.unknown_ancestry([*below, *tested], ())]
        between = [
            name
            for name in unknown
            if descends(model, name, variable) or name in below or model.is_latent_beside(name, variable, given.known)
        ]
        parents = {parent for name in between for parent in model.variables[name].parents}
        if (found := sorted(parents - given.known - {variable, *between}, key=key)) == others:
            return below, between, others
        others = found


def _summit(height: Callable[[Sequence[Number]], Number], count: int, real: Real) -> list[Number]:
    """Along one axis after another, then along the way that a round of those has gone: Powell's method."""
    at = [real(1)] * count

    def best_along(way: Sequence[Number], width: Number) -> list[Number]:
        def moved(step: Number) -> list[Number]:
            return [x + step * part for x, part in zip(at, way, strict=True)]

        return moved(greatest(lambda step: height(moved(step)), [-0.3 * width, 0.0, width], (-INF, INF), width))

    axes = [[real(i == j) for j in range(count)] for i in range(count)]
    ways: list[list[Number]] = []
    for _ in range(MOST_ROUNDS):
        start, before = at, attempt(height, at, -INF)
        for k, axis in enumerate(axes):
            at = best_along(axis, abs(at[k]) or 1.0)
        for way in ways[1 - count :]:
            at = best_along(way, 1.0)
        if height(at) - before < 1e-11 * (1 + abs(before)):
            return at
        ways.append([x - y for x, y in zip(at, start, strict=True)])
        at = best_along(ways[-1], 1.0)
    raise CannotDerive("the checker's search for the other parameters does not settle")


def sharpened(height: Function, peak: Number, real: Real) -> Number:
    """A search finds a smooth peak to six digits, which Newton's step doubles."""
    shift = attempt(lambda x: derivative(height, x, 1, real) / derivative(height, x, 2, real), peak, 0)
    return peak - shift if abs(shift) < 1e-4 * abs(peak) else peak


def _starts(name: Symbol, given: Givens, claimed: Number = None) -> tuple[list[Number], Number]:
    """Some values to search from, and their spread: from the posterior, if there is one."""
    try:
        spread = Spread(name, given)
        return (spread.atoms, 1.0) if spread.atoms and spread.is_discrete else (spread.candidates(6), spread.width)
    except (CannotDerive, *UNDEFINED):
        return _ROUGH_STARTS if claimed is None else ([claimed], abs(claimed) or 1.0)


def _is_allowed(held: Givens, world: World) -> bool:
    """Whether the families below take these values of their parameters."""
    model = world.model
    members = (other.law.member for other in model.variables.values() if other.symbol not in held.known)
    tests = (test for member in members if member for test in member.limiting_conditions)
    return all(
        compiled(t, world.real)(held.env) for t in tests if (used := model.random_in(t)) and held.known >= {*used}
    )


@defines("mle", searched=True)
def _mle(node: Summary, env: Env, claimed: Number) -> Number:
    model, variable = env[WORLD].model, node.subject.quantity
    if not variable.is_symbol:
        best = {name: summary("mle", subject(name, node.conditions)) for name in model.random_in(variable)}
        return compiled(replaced(variable, best), env[WORLD].real)(env)
    if env[WORLD].is_simulated:
        raise CannotDerive("a simulation cannot find a maximum")
    height = log_likelihood(node, env, claimed)
    law = model.variables[model.owner(variable)].law
    is_above_samples = any(
        variable in v.parents and v.symbol not in node.conditions.observed for v in model.variables.values() if v.plates
    )
    is_among_several = len(_involved(model, variable, given_by(node.conditions, env))[2]) > 1
    if (is_above_samples or is_among_several) and claimed and not law.is_discrete:
        candidates, width = [claimed * factor for factor in (0.1, 0.5, 2, 10)], abs(claimed)
    else:
        candidates, width = _starts(variable, given_by(node.conditions, env), claimed)
    if law.is_discrete:
        rivals = [*candidates, *(() if claimed is None or law.atoms else (claimed - 1, claimed + 1))]
        best = max(rivals, key=lambda x: attempt(height, x, -INF))
        return claimed if claimed is not None and height(claimed) >= height(best) - 1e-7 else best
    # A written likelihood does not say which values it takes, so there the prior's support does.
    laws = (other.observation_law for other in model.variables.values() if variable in other.parents)
    is_written = any(below.member is None for below in laws)
    lower, upper = (compiled(end, env[WORLD].real)(env) for end in law.support[:2]) if is_written else (-INF, INF)
    gaps = model.gaps_of(model.owner(variable)) if is_written else []
    if model.variables[model.owner(variable)].is_constant:  # it has no prior to ignore, and keeps to what is assumed
        gaps += [test for test in model.assumptions if model.random_in(test) == [variable]]
    allowed = function_of(compiled(Indicator(AllOf(*gaps).reduced()), env[WORLD].real), variable, env)
    return greatest(lambda x: height(x) if allowed(x) else -INF, candidates, (lower, upper), width, claimed)


@defines("laplace")
def _laplace(node: Summary, env: Env, claimed: Number) -> Number:
    """Of the evidence. The options say where to start looking for the mode of each parameter."""
    world, given = env[WORLD], given_by(node.conditions, env)
    names = [name for option in node.options for name in world.model.variables if name.name == option]
    data = {name: env[key(name)] for name in node.subject.quantity}
    size, at = len(names), MP.matrix([compiled(place, world.real)(env) for place in node.options.values()])

    def height(point: Any) -> Number:
        return MP.mpf(world.log_density(data | dict(zip(names, map(world.real, point), strict=True)), given))

    def bend(u: Any, v: Any) -> Number:
        wide, narrow = (
            sum(a * b * height(at + (a * u + b * v) * step) for a in (1, -1) for b in (1, -1)) / (4 * step**2)
            for step in (1, 0.5)
        )
        return (wide - 4 * narrow) / 3

    axes = [MP.eye(size)[:, k] * 1e-3 * (abs(at[k]) or 1) for k in range(size)]
    axes = [axis * min(30, 0.03 / MP.sqrt(abs(bend(axis, axis)))) for axis in axes]
    curvature = MP.matrix([[bend(u, v) for u in axes] for v in axes])
    slope = MP.matrix([(height(at + axis / 100) - height(at - axis / 100)) * 50 for axis in axes])
    if MP.norm(MP.lu_solve(curvature, slope)) > 0.01 or MP.det(curvature) <= 0:
        return 0.0  # that is no mode
    volume = MP.fprod(map(MP.norm, axes)) * MP.sqrt((2 * MP.pi) ** size / MP.det(curvature))
    return MP.exp(height(at)) * volume
