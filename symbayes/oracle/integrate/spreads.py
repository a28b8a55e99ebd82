"""The distribution of one quantity under some conditions, and the searches on it."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, groupby

from sympy import Expr, S, Symbol

from symbayes.algebra.nodes import Element
from symbayes.algebra.queries import Subject
from symbayes.algebra.samples import Total
from symbayes.algebra.written import Raised
from symbayes.errors import CannotDerive, Undefined
from symbayes.oracle.evaluate.arithmetic import INF, Number
from symbayes.oracle.evaluate.formulas import WORLD, Env, compiled, key
from symbayes.oracle.integrate import averages
from symbayes.oracle.integrate.averaging import mean
from symbayes.oracle.integrate.lines import WeightedLine
from symbayes.oracle.integrate.passes import Givens, World
from symbayes.oracle.integrate.searches import Function, attempt, root, summit
from symbayes.oracle.integrate.statistics import unrolled

SLACK = 2e-7  # in a probability, relative to the nearer tail


class Spread:
    def __init__(self, quantity: Expr, given: Givens, is_searched: bool = True) -> None:
        self._is_searched = is_searched  # if not, its nodes only say where to compare a density
        self.quantity, self.given = averages.scalar(quantity), given
        self.world: World = given.env[WORLD]
        network = self.world.network(given.env)
        unknown = [name for name in self.world.model.random_in(self.quantity) if name not in given.known]
        if all(network.sizes.get(name, 1) in (1, 2) and network.knows_size(name, given.known) for name in unknown):
            self.quantity = unrolled(self.quantity, network, unknown)
        self.variables = [n for n in self.world.model.random_in(self.quantity) if not network.is_known(n, given.known)]

        if not self.variables:
            raise CannotDerive("nothing in {} is unknown", quantity)

    @staticmethod
    def of(subject: Subject, env: Env, is_searched: bool = True) -> Spread:
        return Spread(subject.quantity, averages.given_by(subject.conditions, env), is_searched)

    def density(self, x: Number) -> Number:
        return averages.density(self.quantity, x, self.given)

    def cdf(self, x: Number, above: bool = False) -> Number:
        return averages.cdf(self.quantity, x, self.given, above)

    def mass(self, lower: Number, upper: Number) -> Number:
        """With both ends."""
        below = self.cdf(lower) - (self.density(lower) if self.is_atom(lower) else 0) if lower > -INF else 0
        return (self.cdf(upper) if upper < INF else 1) - below

    @cached_property
    def lines(self) -> list[WeightedLine]:
        return [self._rough_line(averages.scalar(name)) for name in self.variables]

    def _rough_line(self, name: Symbol) -> WeightedLine:
        """Its own line, or where that would take more integrals than it is worth, the one given typical parents."""
        network, given = self.world.network(self.given.env), self.given
        unit = network.unit(name)
        ends = (end for branch in unit.branches for end in (branch.lower, branch.upper))
        needs_own = self._is_searched or len(unit.branches) > 1 or any(map(self.world.model.random_in, ends))
        is_deep = network.marginal(name, given.known, given.events).depth > (2 if needs_own else 1)
        for parent in unit.parents if is_deep else ():
            if not network.is_known(parent, given.known):
                given = given.also(parent, Spread(parent, given).typical(0.6)[0])
        return self.world.marginal(name, given)

    @cached_property
    def is_discrete(self) -> bool:
        return all(part.discrete for line in self.lines for part in line.parts)

    @cached_property
    def atoms(self) -> list[Number]:
        """The point masses of a variable, unless it ranges over whole numbers."""
        parts = self.lines[0].parts if self.quantity.is_symbol else ()
        is_count = any(part.discrete and part.lower is not part.upper for part in parts)
        return [part.lower for part in parts if part.lower is part.upper and not is_count]

    @property
    def is_count(self) -> bool:
        """Whether, if it is discrete and has no `atoms`, it runs over whole numbers."""
        return bool(self.quantity.is_symbol or isinstance(self.quantity, Total))

    def is_atom(self, x: Number) -> bool:
        return self.is_discrete or x in self.atoms

    @cached_property
    def nodes(self) -> list[tuple[Number, float]]:
        """Typical values in order, with rough probabilities."""
        if self.quantity.is_symbol:
            runs = groupby(self.lines[0].nodes(), key=lambda node: node[0])
            return [(x, sum(share for _, share in run)) for x, run in runs]
        if any(isinstance(name, Element) for name in self.variables):
            centre, square = (mean(Raised(self.quantity, S(k)), self.given, self.given.env).signed for k in (1, 2))
            points = ((centre + k * (square - centre**2) ** 0.5 / 2, math.exp(-k * k / 8)) for k in range(-6, 7))
            return list(points)
        formula, grid = compiled(self.quantity, self.world.real), [(self.given.env, 1.0)]
        for name, line in zip(self.variables, self.lines, strict=True):
            nodes = line.nodes() if len(self.variables) == 1 else _thinned(line.nodes(), 4 if len(grid) > 40 else 7)
            grid = [({**env, key(name): x}, share * other) for env, share in grid for x, other in nodes]
        values = ((attempt(formula, env), share) for env, share in grid)
        return sorted((x, share) for x, share in values if x is not None and abs(x) < INF)

    def typical(self, *levels: float) -> list[Number]:
        """Nodes near these quantiles."""
        found = [x for x, _ in _at_levels(self.nodes, levels)]
        whole = self.is_discrete and self.quantity.is_symbol and not self.atoms
        return [self.world.real(round(x)) for x in found] if whole else found

    @cached_property
    def width(self) -> Number:
        lower, upper = self.typical(0.2, 0.8)
        return upper - lower or (self.nodes[-1][0] - self.nodes[0][0]) / 4 or 1.0

    @cached_property
    def hull(self) -> tuple[Number, Number]:
        """Of the support, as far as it is known."""
        if not self.quantity.is_symbol:
            return -INF, INF
        ends = self.lines[0].support()
        return min(lower for lower, _ in ends), max(upper for _, upper in ends)

    def quantile(self, level: Number, claimed: Number = None, rest: Number = None) -> Number:
        """The least value whose cdf reaches the level. `rest` is 1 less the level, without the cancellation."""
        rest = 1 - level if rest is None else rest
        if level <= 0 or rest <= 0:
            return self.hull[1 if level > 0 else 0]

        def excess(x: Number) -> Number:
            return (self.cdf(x) - level) / min(level, rest) if level <= 0.5 else 1 - self.cdf(x, above=True) / rest

        if claimed is not None and (found := excess(claimed)) > -(slack := SLACK if self.is_discrete else 5 * SLACK):
            jump = self.density(claimed) / min(level, rest) if self.is_atom(claimed) else 0
            if found - jump < -SLACK if jump else found < slack:
                return claimed
            if not self.is_discrete and excess(claimed - (1e-13 * abs(claimed) or 1e-100)) < -slack:
                return claimed  # a formula in the unknowns has a point mass there
        if self.world.is_rounded and claimed and abs(claimed) < sys.float_info.min:
            raise Undefined("floats cannot search so close to 0")
        if self.is_discrete:
            return self._least_reaching(excess, level)
        (a,), step = self.typical(float(level)), self.width / 4
        side = 1 if excess(a) < 0 else -1
        for _ in range(200):
            if side * excess(b := a + side * step) >= 0:
                x = root(excess, a, b, 1e-13)
                return next((atom for atom in self.atoms if abs(atom - x) < 1e-9 * self.width), x)
            a, step = b, step * 3
        raise CannotDerive("the checker finds no quantile here")

    def _least_reaching(self, excess: Function, level: Number) -> Number:
        if self.atoms or not self.is_count:
            return next(x for x, _ in self.nodes if excess(x) > -SLACK)
        upper, step = self.world.real(round(self.typical(float(level))[0])), 1
        lower = upper - 1
        while excess(upper) <= -SLACK:
            lower, upper, step = upper, upper + step, 2 * step
        while excess(lower) > -SLACK:
            lower, upper, step = lower - step, lower, 2 * step
        while upper - lower > 1:
            middle = self.world.real(int((lower + upper) / 2))
            lower, upper = (lower, middle) if excess(middle) > -SLACK else (middle, upper)
        return upper

    def candidates(self, most: int = 12) -> list[Number]:
        """Where a search over the closed support starts."""
        inner = self.typical(0.002, *((k + 0.5) / most for k in range(most)), 0.998)
        return sorted({*inner, *self.atoms[:40], *(end for end in self.hull if abs(end) < INF)})


def greatest(
    function: Function, candidates: Sequence[Number], ends: tuple[Number, Number], width: Number, claimed: Number = None
) -> Number:
    """Where a function is greatest. A claim stands if no candidate and no point near it does better."""
    seen: dict[Number, Number] = {}

    def height(x: Number) -> Number:
        if x not in seen:
            seen[x] = attempt(function, x, -INF) if ends[0] <= x <= ends[1] else -INF
        return seen[x]

    if claimed is not None and not height(claimed) > -INF:  # at an end, it may be greatest only in the limit
        beside = max(height(claimed + side * width * 1e-7) for side in (-1, 1))
        seen[claimed] = beside + 1e-6 * (1 + abs(beside)) if beside > -INF else -INF
    if claimed is not None and height(claimed) > -INF and _is_peak(height, claimed, width, candidates):
        return claimed
    points = sorted(candidates)
    for _ in range(60):
        best = max(range(len(points)), key=lambda index: height(points[index]))
        if 0 < best < len(points) - 1 or points[best] in ends:
            break
        further = points[best] + (1 if best else -1) * (points[-1] - points[0] or width)
        points = sorted([*points, min(max(further, ends[0]), ends[1])])
    step = width * 1e-4
    if not height(points[best]) > -INF:
        raise Undefined("the function has no value at any point tried")
    if points[best] in ends and height(points[best]) > -INF == max(height(points[best] + s) for s in (step, -step)):
        return points[best]  # finite only there
    x = summit(height, points[max(best - 1, 0)], points[best], points[min(best + 1, len(points) - 1)], step)
    corners = [round(x)] if abs(round(x) - x) < 3 * step else []
    return max(*corners, _polished(height, x, 10 * step), x, key=height)


def _is_peak(height: Function, x: Number, width: Number, rivals: Sequence[Number]) -> bool:
    """A smooth peak is the vertex of a parabola; one at a corner or an end beats its nearest neighbours."""
    if (top := height(x)) == INF:
        return True
    around = [x - width / 10, x + width / 10]
    noise = 1e-12 * abs(top) + 1e-6 * max(_drop(top, height(other)) for other in around)
    is_vertex = 0 < abs(_polished(height, x, width / 100) - x) < 1e-4 * width
    if not is_vertex and any(height(x + side * 3e-4 * width) > top + noise for side in (1, -1)):
        return False
    return all(height(other) <= top + 100 * noise for other in (*around, *rivals))


def _drop(top: Number, other: Number) -> Number:
    return abs(top - other) if abs(top - other) < INF else 0.0


def _polished(height: Function, x: Number, step: Number) -> Number:
    """By the vertex of a parabola, where the peak is smooth."""
    left, middle, right = height(x - step), height(x), height(x + step)
    bend = 2 * middle - left - right
    shift = (right - left) / (2 * bend) if 0 < bend < INF else 1
    return x + shift * step if abs(shift) < 0.3 else x


def _at_levels(nodes: Sequence[tuple[Number, float]], levels: Sequence[float]) -> list[tuple[Number, float]]:
    reached = list(accumulate(share for _, share in nodes))
    return [
        next(node for node, sum_ in zip(nodes, reached, strict=True) if sum_ >= level * reached[-1]) for level in levels
    ]


def _thinned(nodes: Sequence[tuple[Number, float]], count: int) -> list[tuple[Number, float]]:
    return [(x, 1 / count) for x, _ in _at_levels(nodes, [(k + 0.5) / count for k in range(count)])]
