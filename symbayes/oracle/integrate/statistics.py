"""The law of a statistic of a sample that is not observed, so that a mean over the sample has one dimension."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import reduce

from sympy import Add, Basic, Expr, S, Symbol

from symbayes.algebra.conditions import Largest, Least
from symbayes.algebra.nodes import Element, item, subexpressions, symbols_of
from symbayes.algebra.queries import Observed, Query
from symbayes.algebra.samples import (
    Aggregate,
    Mean,
    ProductOver,
    SampleMax,
    SampleMin,
    SampleVariance,
    Total,
    loose_elements,
)
from symbayes.algebra.written import Factors, Fraction, Negated, Raised, Terms
from symbayes.errors import Undefined
from symbayes.oracle.evaluate.arithmetic import INF, Number, exp, log, order
from symbayes.oracle.evaluate.columns import SampleColumn, Statistic, in_statistics
from symbayes.oracle.evaluate.formulas import WORLD, compiled, constant, key
from symbayes.oracle.evaluate.switches import cuts, switches
from symbayes.oracle.integrate.gauss import cumulants_of, gauss_rule
from symbayes.oracle.integrate.lines import LinePart, Trail, WeightedLine
from symbayes.oracle.integrate.network import TermGraph, of_member
from symbayes.oracle.integrate.passes import Givens, World, span

Nodes = Sequence[tuple[Number, Number]]
MOST_POOLED = 200  # past this size, the law given the parents is too narrow to average over them quickly
MOST_TOTALS = 400  # values of a sum of counts that are listed


class SampleStatistic:
    """All that some function needs of a sample. Its methods need the sample's parents given."""

    def __init__(self, sample: Element, size: int) -> None:
        self.sample, self.size = sample, size

    def line(self, given: Givens, is_smooth: bool) -> WeightedLine:
        """The statistic's law; for a smooth function, perhaps only a rule that integrates it well."""
        raise NotImplementedError

    def density(self, value: Number, given: Givens) -> Number:
        """A mass, if the statistic is discrete."""
        world: World = given.env[WORLD]
        setting = (self, *(given.env[key(name)] for name in world.model.variables[self.sample].parents))
        line = world.remembered(setting, lambda: self.line(given, is_smooth=False))
        inside = (
            p
            for p in line.parts
            if p.lower < value < p.upper or p.discrete and not order(value, p.lower) * order(value, p.upper)
        )
        return sum(exp(part.log_weight(value) - line.log_total) for part in inside)

    def column(self, value: Number, given: Givens) -> SampleColumn:
        """A stand-in for the samples that have this value of the statistic."""
        raise NotImplementedError


class SampleExtreme(SampleStatistic):
    def __init__(self, sample: Element, size: int, is_least: bool) -> None:
        super().__init__(sample, size)
        self.is_least = is_least

    def line(self, given: Givens, is_smooth: bool) -> WeightedLine:
        world: World = given.env[WORLD]
        member, size, real = item(self.sample.name, 1), self.size, world.real
        own = world.marginal(member, given)
        is_discrete = own.parts[0].discrete

        def log_weight(x: Number) -> Number:
            if (height := world.log_density({member: x}, given)) == -INF:
                return height
            short_of = own.mean(lambda _, y: 1.0, [x], lambda y: y > x if self.is_least else y < x).signed
            if is_discrete:
                return log((short_of + exp(height, real)) ** size - short_of**size, real)
            return log(real(size), real) + height + (size - 1) * log(short_of, real)

        part = LinePart(log_weight, min(p.lower for p in own.parts), max(p.upper for p in own.parts), is_discrete)
        return WeightedLine([part], own.breaks, world.effort, Trail())

    def column(self, value: Number, given: Givens) -> SampleColumn:
        return SampleColumn([value], self.size)


class SampleTotal(SampleStatistic):
    """Cumulants add over independent members. They give a Gauss rule, and reveal a normal or gamma total."""

    def __init__(self, sample: Element, size: int, term: Expr) -> None:
        super().__init__(sample, size)
        self.term = term
        self._rows: list[Number] = []
        self._columns: dict[Number, SampleColumn] = {}  # one object for each total, so that queries are remembered

    def line(self, given: Givens, is_smooth: bool) -> WeightedLine:
        world: World = given.env[WORLD]
        kinds, count = list(self._kinds(given)), 2 * world.effort.gauss_nodes
        own = ([times * value for value in cumulants_of(nodes, count)] for nodes, times in kinds)
        cumulants = list(map(sum, zip(*own, strict=True)))
        is_narrow = is_smooth and world.effort.is_quick and self.size > MOST_POOLED
        parts = None if is_narrow else _convolved(kinds, world) or _fitted(cumulants)
        if parts is None and not is_smooth:
            raise Undefined("the checker cannot find the law of this sum")  # harmless where the parents are unlikely
        return WeightedLine(parts or _atoms(gauss_rule(cumulants), world), (), world.effort, Trail())

    def column(self, value: Number, given: Givens) -> SampleColumn:
        if value not in self._columns:
            self._columns[value] = SampleColumn(self._rows, self.size).with_total(self.term, value)
        return self._columns[value]

    def _kinds(self, given: Givens) -> Iterator[tuple[Nodes, int]]:
        """For each kind of member, the term's values with their probabilities, and how many are of that kind."""
        world: World = given.env[WORLD]
        beside = (world.model.variables[self.sample].law.symbols | symbols_of(self.term)) - {self.sample}
        period = max((len(given.env[key(name)].rows) for name in beside if isinstance(name, Element)), default=1)
        rows = []
        for position in range(1, min(period, self.size) + 1):
            member, term = item(self.sample.name, position), of_member(self.term, position)
            line, formula = world.marginal(member, given), compiled(term, world.real)
            ends = span(line.parts)
            nodes = line.nodes(cuts(switches(term), member, given.env, ends, world.real) if ends else ())
            if ends and len(line.parts) == 1 and line.parts[0].discrete and any(x % 1 for x, _ in nodes):
                nodes = _listed(line, [x for x, share in nodes if share > world.effort.negligible / 100]) or nodes
            # The stand-in differs from pass to pass, so that they disagree if more than the total matters.
            likely = [x for x, share in nodes if share > 1e-3] or [nodes[0][0]]
            rows.append(likely[int(len(likely) * world.effort.spacing**4 * 0.7)])
            values = [(formula({**given.env, key(member): x}), share) for x, share in nodes if share > 0]
            yield values, (self.size - position + period) // period
        self._rows = self._rows or rows


def _listed(line: WeightedLine, reach: Sequence[Number]) -> list[tuple[Number, float]] | None:
    """Every whole number within reach with its probability, if they are few."""
    counts = map(line.effort.real, range(int(reach[0]), int(reach[-1]) + 1))
    if reach[-1] - reach[0] > MOST_TOTALS:
        return None
    return [(x, float(exp(line.parts[0].log_weight(x) - line.log_total))) for x in counts]


def _atoms(nodes: Iterable[tuple[Number, Number]], world: World) -> list[LinePart]:
    points = ((world.real(value), share) for value, share in nodes)
    return [LinePart(constant(log(share)), x, x, True) for x, share in points]


def _convolved(kinds: Sequence[tuple[Nodes, int]], world: World) -> list[LinePart] | None:
    """The law of a sum of a few counts."""

    def added(first: Nodes, second: Nodes) -> Nodes:
        if max(len(first), len(second)) > MOST_TOTALS:
            raise OverflowError
        world.spend(len(first) * len(second) / 20)
        sums: dict[Number, Number] = defaultdict(float)
        for x, share in first:
            for y, other in second:
                sums[x + y] += share * other
        return [(x, share) for x, share in sums.items() if share > world.effort.negligible**1.5]

    def repeated(nodes: Nodes, times: int) -> Nodes:
        if times == 1:
            return nodes
        twice = repeated(added(nodes, nodes), times // 2)
        return added(twice, nodes) if times % 2 else twice

    if any(x % 1 for nodes, _ in kinds for x, _ in nodes):
        return None
    try:
        return _atoms(
            reduce(added, (repeated([(float(x), p) for x, p in nodes], times) for nodes, times in kinds)), world
        )
    except OverflowError:
        return None


def _fitted(cumulants: Sequence[Number]) -> list[LinePart] | None:
    """The normal or shifted gamma law with the first three cumulants, if it has the fourth and fifth too."""
    _, centre, variance, third, fourth, fifth, *_ = cumulants
    scale = third / (2 * variance)
    if abs(fourth - 6 * variance * scale**2) > 1e-4 * (abs(fourth) + 1e-2 * variance**2):
        return None
    if abs(fifth - 24 * variance * scale**3) > 1e-3 * (abs(fifth) + 1e-2 * variance**2.5):
        return None
    if abs(scale) < 1e-6 * variance**0.5:
        return [LinePart(lambda x: -((x - centre) ** 2) / (2 * variance), -INF, INF)]
    shape, end = variance / scale**2, centre - variance / scale
    end = 0.0 if abs(end) < 1e-5 * abs(centre) else end
    shape, scale = (centre - end) ** 2 / variance, variance / (centre - end)
    lower, upper = (end, INF) if scale > 0 else (-INF, end)
    return [LinePart(lambda x: (shape - 1) * log(x - end) - (x - end) / scale, lower, upper)]


def only_statistic(body: Basic, sample: Element, network: TermGraph) -> SampleStatistic | None:
    """The one total, maximum or minimum through which the body depends on the sample, if there is one."""
    found: set[Expr] = set()
    for node in subexpressions(body):
        if isinstance(node, Observed) and node.value == sample:
            # As a condition, it counts through those terms of its likelihood that hold another variable.
            totals = (in_statistics(term.expr) for term in network.unit(sample).terms if len(term.random) > 1)
            terms = (term for total in totals for term in Add.make_args(total))
            found.update(_terms_summed([term for term in terms if len(network.model.random_in(term)) > 1], sample))
        elif isinstance(node, Total | Mean):
            found.update(_terms_summed([in_statistics(Total(*node.args))], sample))
        elif isinstance(node, Aggregate) and sample in loose_elements(node.body):
            found.add(node)
    size, law = network.sizes[sample], network.model.variables[sample].law
    if len(found) != 1 or not size or network.model.random_in(only := found.pop()) != [sample]:
        return None
    if not isinstance(only, Aggregate):
        return SampleTotal(sample, size, only)
    is_alike = not law.atoms and not any(isinstance(name, Element) for name in law.symbols)
    is_extreme = isinstance(only, SampleMax | SampleMin) and only.body == sample
    return SampleExtreme(sample, size, isinstance(only, SampleMin)) if is_extreme and is_alike else None


def _terms_summed(exprs: Sequence[Basic], sample: Element) -> Iterator[Expr]:
    nodes = (node for expr in exprs for node in subexpressions(expr) if isinstance(node, Statistic))
    return (node.args[0] for node in nodes if sample in symbols_of(node))


def unrolled(expr: Basic, network: TermGraph, samples: Collection[Symbol]) -> Expr:
    """With each statistic of these samples written out in their members."""
    if symbols_of(expr).isdisjoint(samples) or isinstance(expr, Query) or not expr.args:
        return expr
    args = [unrolled(arg, network, samples) for arg in expr.args]
    if not isinstance(expr, Aggregate) or not (summed := loose_elements(args[0]).intersection(samples)):
        return expr.func(*args)
    size = S(len(network.members(min(summed, key=key))))
    if not size:
        return {Total: S.Zero, ProductOver: S.One}.get(type(expr), Fraction(S.One, size))
    terms = [of_member(args[0], position) for position in range(1, size + 1)]
    centre = Fraction(Terms(*terms), size)
    if isinstance(expr, SampleVariance):
        return Fraction(Terms(*(Raised(Terms(term, Negated(centre)), S(2)) for term in terms)), size - 1)
    join = {Total: Terms, ProductOver: Factors, SampleMax: Largest, SampleMin: Least}.get(type(expr))
    return join(*terms) if join else centre
