"""The named queries, such as `mode` or `hpd`, each from its definition.

Where a step claims a value, that value stands if it has the defining property: so a tie may go either way, and nothing
is searched for. Otherwise the checker finds its own.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from symbayes.algebra.queries import Summary
from symbayes.algebra.written import Answered
from symbayes.errors import CannotDerive
from symbayes.oracle.arithmetic import INF, Number, Real, log
from symbayes.oracle.averages import given_by
from symbayes.oracle.calculus import remembered
from symbayes.oracle.formulas import WORLD, Env, Formula, compiled, key, rule
from symbayes.oracle.searches import UNDEFINED, attempt
from symbayes.oracle.spreads import Spread, greatest
from symbayes.oracle.world import Given, World

Definition = Callable[[Summary, Env, Any], Any]
"""Of the query, the environment, and the value that is claimed for it or None."""
DEFINITIONS: dict[str, Definition] = {}


def defines(*names: str) -> Callable[[Definition], Definition]:
    def register(definition: Definition) -> Definition:
        DEFINITIONS.update(dict.fromkeys(names, definition))
        return definition

    return register


def answer(node: Summary, env: Env, claimed: Any = None) -> Any:
    if node.name not in DEFINITIONS:
        raise CannotDerive("the checker cannot evaluate {}", node)
    return DEFINITIONS[node.name](node, env, claimed)


@rule(Summary)
def _summary(node: Summary, real: Real) -> Formula:
    return remembered(node, lambda env: answer(node, env))


@rule(Answered)
def _answered(node: Answered, real: Real) -> Formula:
    value, query = node.args
    if not isinstance(query, Summary):
        return compiled(query, real)
    claim = compiled(value, real)
    return remembered(node, lambda env: answer(query, env, claim(env)))


def renamed(node: Summary, name: str) -> Summary:
    return Summary(name, *node.args[1:])  # type: ignore[no-any-return]


def option(node: Summary, name: str, env: Env) -> Number:
    return compiled(node.options[name], env[WORLD].real)(env)


@defines("median", "quantile", "lower_bound", "upper_bound")
def _quantile(node: Summary, env: Env, claimed: Number) -> Number:
    level = 0.5 if node.name == "median" else option(node, "p" if node.name == "quantile" else "level", env)
    below, above = (1 - level, level) if node.name == "lower_bound" else (level, 1 - level)
    return Spread.of(node.subject, env).quantile(below, claimed, above)


@defines("mode")
def _mode(node: Summary, env: Env, claimed: Number) -> Number:
    spread = Spread.of(node.subject, env)
    if spread.is_discrete or spread.atoms:
        points = spread.atoms or [
            *(x if x % 1 == 0 or not spread.quantity.is_symbol else x // 1 for x, _ in spread.nodes)
        ]
        rivals = [*points, *(() if claimed is None or spread.atoms else (claimed - 1, claimed + 1))]
        best = max(rivals, key=spread.density)
        return claimed if claimed is not None and spread.density(claimed) >= spread.density(best) * (1 - 1e-7) else best
    candidates = [x for x, share in spread.nodes if share > 1e-4]
    candidates = candidates if len(candidates) < 200 else candidates[:: len(candidates) // 100]
    height = _to_the_ends(lambda x: log(spread.density(x), spread.world.real), spread.hull, spread.width)
    return greatest(
        height, [*candidates, *(x for x in spread.hull if abs(x) < INF)], spread.hull, spread.width, claimed
    )


def _to_the_ends(
    height: Callable[[Number], Number], ends: tuple[Number, Number], width: Number
) -> Callable[..., Number]:
    """At an end where it has no value, the height just inside."""

    def extended(x: Number) -> Number:
        value = attempt(height, x, -INF)
        if value == -INF and x in ends:
            return height(x + (1 if x == ends[0] else -1) * max(width * 1e-11, abs(x) * 1e-14))
        return value

    return extended


def log_likelihood(node: Summary, env: Env) -> Callable[[Number], Number]:
    """Of the conditions that lie below the subject, given it and the others."""
    world: World = env[WORLD]
    variable, given = node.subject.quantity, given_by(node.conditions, env)
    below = {name for name in given.known if variable in (above.symbol for above in world.model.ancestry([name]))}
    points = {name: given.env[key(name)] for name in below}

    def at(x: Number) -> Number:
        rest = Given(given.known - below, (), given.env).also(variable, x)
        return world.log_density(points, rest, given.events)

    return at


@defines("mle")
def _mle(node: Summary, env: Env, claimed: Number) -> Number:
    """The prior does not limit it, so it is sought wherever the likelihood has a value."""
    world: World = env[WORLD]
    variable, height = node.subject.quantity, log_likelihood(node, env)
    law = world.model.variables[variable].law
    try:
        spread = Spread.of(node.subject, env)
        candidates, width = spread.candidates(), spread.width
    except (CannotDerive, *UNDEFINED):
        if claimed is None:
            raise
        candidates, width = [claimed], abs(claimed) or 1.0
    if law.is_discrete:
        rivals = [*candidates, *(() if claimed is None or law.atoms else (claimed - 1, claimed + 1))]
        best = max(rivals, key=lambda x: attempt(height, x, -INF))
        return claimed if claimed is not None and height(claimed) >= height(best) - 1e-7 else best
    return greatest(lambda x: height(x) if _is_allowed(node, x, env) else -INF, candidates, (-INF, INF), width, claimed)


def _is_allowed(node: Summary, x: Number, env: Env) -> bool:
    """Whether the families below the subject take this value of it."""
    model, variable = env[WORLD].model, node.subject.quantity
    inner = {**env, key(variable): x}
    members = (other.law.member for other in model.variables.values() if variable in other.parents)
    tests = (test for member in members if member for test in member.limiting_conditions)
    return all(compiled(test, env[WORLD].real)(inner) for test in tests if set(model.random_in(test)) == {variable})
