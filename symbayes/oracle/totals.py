"""A mean over a whole sample, where all that matters is one total: Gauss's rule for the law of that total.

The rule comes from the total's moments, and those from one member's, as cumulants add over independent members.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from math import comb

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
from symbayes.oracle.arithmetic import INF, Number
from symbayes.oracle.columns import Column, Statistic, in_statistics
from symbayes.oracle.formulas import WORLD, compiled, key, replaced
from symbayes.oracle.network import Network, of_member
from symbayes.oracle.searches import root
from symbayes.oracle.switches import cuts, switches
from symbayes.oracle.world import Given, World, span


def unrolled(expr: Basic, network: Network, samples: Collection[Symbol]) -> Expr:
    """With each statistic of these samples written out in their members."""
    if symbols_of(expr).isdisjoint(samples) or isinstance(expr, Query) or not expr.args:
        return expr
    args = [unrolled(arg, network, samples) for arg in expr.args]
    if not isinstance(expr, Aggregate) or not (summed := loose_elements(args[0]).intersection(samples)):
        return expr.func(*args)
    size = S(len(network.members(min(summed, key=key))))
    terms = [of_member(args[0], position) for position in range(1, size + 1)]
    centre = Fraction(Terms(*terms), size)
    if isinstance(expr, SampleVariance):
        return Fraction(Terms(*(Raised(Terms(term, Negated(centre)), S(2)) for term in terms)), size - 1)
    join = {Total: Terms, ProductOver: Factors, SampleMax: Largest, SampleMin: Least}.get(type(expr))
    return join(*terms) if join else centre


def only_extreme(body: Basic, sample: Expr, network: Network) -> Expr | None:
    """The greatest or least member, if the body needs nothing else of a sample whose members share one law."""
    found = {node for node in subexpressions(body) if isinstance(node, SampleMax | SampleMin) and node.body == sample}
    if len(found) != 1 or sample not in network.model.variables:
        return None
    law = network.model.variables[sample].law
    is_alone = sample not in symbols_of(replaced(body, dict.fromkeys(found, S.One)))
    return found.pop() if is_alone and not law.atoms and not any(isinstance(n, Element) for n in law.symbols) else None


def only_statistic(body: Basic, sample: Element, network: Network) -> Expr | None:
    """The term whose total is all that the body needs of the sample, if there is such a term."""
    found: set[Expr] = set()
    if any(sample in symbols_of(switch) for switch in switches(body)):
        return None  # Gauss's rule is for smooth functions
    for node in subexpressions(body):
        if isinstance(node, Observed) and node.value == sample:
            # As a condition, it counts through those terms of its likelihood that hold another variable.
            totals = (in_statistics(term.expr) for term in network.unit(sample).terms if len(term.random) > 1)
            terms = (term for total in totals for term in Add.make_args(total))
            found.update(_terms_summed([term for term in terms if len(network.model.random_in(term)) > 1], sample))
        elif isinstance(node, Aggregate) and sample in loose_elements(node.body):
            if not isinstance(node, Total | Mean):
                return None
            found.update(_terms_summed([in_statistics(Total(*node.args))], sample))
    return found.pop() if len(found) == 1 and network.model.random_in(*found) == [sample] else None


def _terms_summed(exprs: Sequence[Basic], sample: Element) -> Iterator[Expr]:
    nodes = (node for expr in exprs for node in subexpressions(expr) if isinstance(node, Statistic))
    return (node.args[0] for node in nodes if sample in symbols_of(node))


def weighted_samples(sample: Element, term: Expr, given: Given) -> list[tuple[Column, Number]]:
    """Stand-ins that differ in their total, with their probabilities. The sample's parents must be given."""
    world: World = given.env[WORLD]
    network, count = world.network(given.env), world.effort.gauss_nodes
    size = network.sizes[sample] or 0
    beside = {name for name in network.model.variables[sample].law.symbols | symbols_of(term) if name != sample}
    period = max((len(given.env[key(name)].rows) for name in beside if isinstance(name, Element)), default=1)
    cumulants, rows = [0.0] * (2 * count), []
    for position in range(1, min(period, size) + 1):
        nodes, typical = _member_nodes(item(sample.name, position), of_member(term, position), given)
        times = (size - position + period) // period
        cumulants = [whole + times * own for whole, own in zip(cumulants, _cumulants(nodes, 2 * count), strict=True)]
        rows.append(typical)
    found = []
    for total, weight in _gauss_rule(cumulants):
        column = Column(rows, size)
        column.totals = {term: total}
        found.append((column, weight))
    return found


def _member_nodes(member: Symbol, term: Expr, given: Given) -> tuple[list[tuple[Number, float]], Number]:
    """The term's values with their probabilities, and a typical member, which differs from pass to pass."""
    world: World = given.env[WORLD]
    line, formula = world.marginal(member, given), compiled(term, world.real)
    ends = span(line.parts)
    nodes = line.nodes(cuts(switches(term), member, given.env, ends, world.real) if ends else ())
    likely = [x for x, share in nodes if share > 1e-3] or [nodes[0][0]]
    typical = likely[int(len(likely) * world.effort.spacing**4 * 0.7)]
    return [(formula({**given.env, key(member): x}), share) for x, share in nodes if share > 0], typical


def _cumulants(nodes: Sequence[tuple[Number, float]], count: int) -> list[Number]:
    """Of the orders below `count`."""
    whole = sum(share for _, share in nodes)
    centre = sum(x * share for x, share in nodes) / whole
    moments = [sum((x - centre) ** k * share for x, share in nodes) / whole for k in range(count)]
    cumulants = [0.0, 0.0]
    for k in range(2, count):
        cumulants.append(moments[k] - sum(comb(k - 1, j - 1) * cumulants[j] * moments[k - j] for j in range(2, k)))
    return [0.0, centre, *cumulants[2:]]


def _gauss_rule(cumulants: Sequence[Number]) -> list[tuple[Number, Number]]:
    centre, spread = cumulants[1], cumulants[2] ** 0.5
    if not spread > 1e-12 * abs(centre):
        return [(centre, 1.0)]
    standard, moments = [0.0, 0.0, *(value / spread**k for k, value in enumerate(cumulants[2:], 2))], [1.0]
    for k in range(1, len(cumulants)):
        moments.append(sum(comb(k - 1, j - 1) * standard[j] * moments[k - j] for j in range(1, k + 1)))
    shifts, norms = _recurrence(moments)

    def polynomials(x: Number, degree: int) -> list[Number]:
        values = [0.0, 1.0]
        for k in range(degree):
            values.append((x - shifts[k]) * values[-1] - (norms[k] / norms[k - 1] if k else 0) * values[-2])
        return values[1:]

    reach = max(map(abs, shifts)) + 2 * max((b / a for a, b in pairwise(norms)), default=1) ** 0.5 + 1
    zeros: list[Number] = []
    for degree in range(1, len(shifts) + 1):
        brackets = pairwise([-reach, *zeros, reach])
        zeros = [root(lambda x: polynomials(x, degree)[-1], a, b, 1e-14) for a, b in brackets]  # noqa: B023
    weights = (
        1 / sum(p * p / norm for p, norm in zip(polynomials(x, len(norms) - 1), norms, strict=True)) for x in zeros
    )
    return [(centre + spread * x, weight) for x, weight in zip(zeros, weights, strict=True)]


def _recurrence(moments: list[Number]) -> tuple[list[Number], list[Number]]:
    """Chebyshev's algorithm: the shifts and squared norms of the monic orthogonal polynomials, while they exist."""
    shifts, norms = [moments[1]], [1.0]
    before, row = [0.0] * len(moments), moments
    for k in range(1, len(moments) // 2):
        ratio = norms[-1] / norms[-2] if k > 1 else 0.0
        new = [row[j + 1] - shifts[-1] * row[j] - ratio * before[j] for j in range(len(row) - 1)]
        if not 1e-7 * abs(row[k + 1]) < new[k] < INF:
            break
        shifts.append(new[k + 1] / new[k] - row[k] / row[k - 1])
        norms.append(new[k])
        before, row = row, new
    return shifts, norms
