"""Credible intervals, from their definitions."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

from symbayes.algebra.queries import Summary
from symbayes.errors import CannotDerive
from symbayes.oracle.definitions.summaries import complement, defines, option
from symbayes.oracle.evaluate.arithmetic import INF, Number
from symbayes.oracle.evaluate.formulas import WORLD, Env, compiled, function_of
from symbayes.oracle.integrate.searches import attempt, root, roots
from symbayes.oracle.integrate.spreads import Spread, greatest

Pieces = tuple[tuple[Number, Number], ...]


@defines("equal_tail", searched=True)
def _equal_tail(node: Summary, env: Env, claimed: Any) -> tuple[Number, Number]:
    spread, tail = Spread.of(node.subject, env), complement(node, "level", env) / 2
    lower, upper = claimed or (None, None)
    return spread.quantile(tail, lower), spread.quantile(1 - tail, upper, tail)


@defines("hpd", searched=True)
def _hpd(node: Summary, env: Env, claimed: Any) -> Any:
    spread, level = Spread.of(node.subject, env), option(node, "level", env)
    if claimed is not None and _is_highest(spread, claimed if isinstance(claimed[0], tuple) else (claimed,), level):
        return claimed
    pieces = _highest_points(spread, level) if spread.is_discrete else _highest_set(spread, level)
    return pieces[0] if len(pieces) == 1 else pieces


def _is_highest(spread: Spread, pieces: Pieces, level: Number) -> bool:
    """It has the mass, and the density is nowhere lower inside than anywhere outside."""
    mass = sum(spread.mass(*piece) for piece in pieces)
    step = 1 if spread.is_discrete else spread.width * 2e-6
    points = [end + side * step for piece in pieces for end in piece for side in (-1, 1) if abs(end) < INF]
    if spread.is_discrete:
        points = spread.atoms or [*points, *(end for piece in pieces for end in piece), *spread.candidates()]
    else:
        points += spread.typical(*((k + 0.5) / 12 for k in range(12)), 0.003, 0.997)
    if spread.atoms and not spread.is_discrete:  # a point mass takes no room, so it outranks any density
        is_points = all(a == b for a, b in pieces)
        if not is_points and not all(any(a <= x <= b for a, b in pieces) for x in spread.atoms):
            return False
        points = spread.atoms if is_points else [x for x in points if x not in spread.atoms]
    heights = [(any(a <= x <= b for a, b in pieces), attempt(spread.density, x, 0.0)) for x in points]
    lowest = min((height for inside, height in heights if inside), default=INF)
    if lowest < max((height for inside, height in heights if not inside), default=0.0) * (1 - 1e-7):
        return False
    if spread.is_discrete or all(a == b for a, b in pieces):
        tied = sum(share for x, share in spread.nodes if abs(share / lowest - 1) < 1e-6)  # these may all be kept
        return bool(mass - max(lowest, tied) - 1e-7 < level < mass + 1e-7)
    return bool(abs(mass - level) < 1e-6 * min(level, 1 - level) + 1e-8)


def _highest_points(spread: Spread, level: Number) -> Pieces:
    chosen, mass = set(), 0.0
    for x, share in sorted(spread.nodes, key=lambda node: -node[1]):
        if x % 1 and not spread.atoms:
            raise CannotDerive("the checker cannot list so many points")
        if mass < level - 1e-9:
            chosen.add(x)
            mass += share
    pieces: list[tuple[Number, Number]] = []
    for before, x in pairwise([None, *(x for x, _ in spread.nodes)]):
        if x in chosen:
            pieces.append((pieces.pop()[0] if before in chosen else x, x))
    return tuple(pieces)


def _highest_set(spread: Spread, level: Number) -> Pieces:
    places = [x for x, _ in spread.nodes]
    heights = {x: attempt(spread.density, x, 0.0) for x in places}
    lower, upper = spread.hull

    def above(height: Number) -> Pieces:
        def gap(x: Number) -> Number:
            return (heights[x] if x in heights else spread.density(x)) - height

        ends = [lower, *roots(gap, lower, upper, spread.world.real, lambda: places), upper]
        middles = ((a, b, (max(a, places[0]) + min(b, places[-1])) / 2) for a, b in pairwise(ends))
        return tuple((a, b) for a, b, middle in middles if a < middle < b and gap(middle) > 0)

    typical = [heights[x] for x, share in spread.nodes if share > 1e-7 * (1 - level)]
    surplus = lambda height: sum(spread.mass(*piece) for piece in above(height)) - level  # noqa: E731
    return above(root(surplus, min(typical) / 2, max(typical) * 1.5, 1e-10))


@defines("interval", searched=True)
def _penalised(node: Summary, env: Env, claimed: Any) -> tuple[Number, Number]:
    """Each end is the best, given the other; and no pair of typical values does better."""
    spread, penalty = Spread.of(node.subject, env), node.options["penalty"]
    cost = function_of(compiled(penalty.expr, env[WORLD].real), penalty.variables[0], env)
    cdfs: dict[Number, Number] = {}

    def gain(lower: Number, upper: Number) -> Number:
        cdfs.update({x: spread.cdf(x) for x in (lower, upper) if x not in cdfs})
        at_lower = attempt(spread.density, lower, 0.0) if spread.is_atom(lower) else 0
        return cdfs[upper] - cdfs[lower] + at_lower - cost(upper - lower)

    points, (least, most) = spread.candidates(8), spread.hull
    if spread.is_discrete:
        near = [end + step for end in claimed or () for step in (-1, 0, 1) if least <= end + step <= most]
        points = spread.atoms or sorted({*points, *near})
    start = max(((a, b) for a in points for b in points if a <= b), key=lambda pair: gain(*pair))

    def improved(lower: Number, upper: Number) -> tuple[Number, Number]:
        below, above = [x for x in points if x < upper], [x for x in points if x > lower]
        lower = greatest(lambda x: gain(x, upper), [*below, upper], (least, upper), spread.width, lower)
        return lower, greatest(lambda x: gain(lower, x), [lower, *above], (lower, most), spread.width, upper)

    ends = claimed if claimed is not None and gain(*claimed) >= gain(*start) - 1e-7 else start
    for _ in range(0 if spread.is_discrete else 40):
        if ends == (ends := improved(*ends)):
            break
    return ends
