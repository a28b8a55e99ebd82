"""The mean of an expression over some random variables, one integral within another."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache

from sympy import Add, Basic, Expr, Mul, Symbol, Tuple, expand_mul

from symbayes.algebra.conditions import Indicator
from symbayes.algebra.nodes import Element, contains, item, subexpressions, symbols_of
from symbayes.algebra.queries import Average, Query
from symbayes.algebra.samples import SampleMax, SampleMin, Total, in_totals, loose_elements
from symbayes.algebra.written import Factors, plain
from symbayes.errors import CannotDerive
from symbayes.model.model import Model
from symbayes.oracle.evaluate.arithmetic import INF, Number, log
from symbayes.oracle.evaluate.columns import SampleColumn
from symbayes.oracle.evaluate.formulas import SMOOTH, WORLD, Env, Formula, compiled, function_of, key, replaced
from symbayes.oracle.evaluate.switches import cuts, switches
from symbayes.oracle.integrate.forecast import INNERMOST_COST, Forecast
from symbayes.oracle.integrate.interpolation import as_polynomial
from symbayes.oracle.integrate.lines import Integrand, Trail, WeightedLine
from symbayes.oracle.integrate.network import TermGraph, descends, of_member
from symbayes.oracle.integrate.passes import Givens, World, span
from symbayes.oracle.integrate.quadrature import Sums
from symbayes.oracle.integrate.searches import roots
from symbayes.oracle.integrate.statistics import (
    MOST_POOLED,
    SampleExtreme,
    SampleStatistic,
    SampleTotal,
    only_statistic,
    unrolled,
)

MOST_DIMENSIONS = 4


class Averaging:
    """`formula` may take the place of the body's own; the body then only says where it jumps, and what it reads."""

    def __init__(
        self, body: Expr, variables: Sequence[Symbol], given: Givens, env: Env, formula: Formula | None = None
    ):
        self.world: World = env[WORLD]
        self.network: TermGraph = self.world.network(given.env)
        self.body, self.formula = body, formula or compiled(body, self.world.real)
        self.given, self.env = given, dict(env)
        self.statistic: SampleStatistic | None = None  # of one sample; any other is taken member by member
        self.samples: dict[Symbol, list[str]] = {}
        self._variables = variables
        self._switches = cache(self._switches_at)  # an inner line is laid out at every outer node
        self._curved: set[int] = set()  # the depths at which the integrand has been seen to be no polynomial
        self.order = self._ordered([unknown for name in variables for unknown in self._unknowns(name)])
        self._forecast = Forecast(self.world, len(self.order))
        self.body = unrolled(body, self.network, self.samples)
        if len([name for name in self.order if not self._is_short(name)]) > MOST_DIMENSIONS:
            raise CannotDerive("this has too many dimensions for the checker")

    def sums(self) -> Sums:
        if self.statistic and (line := self._pooled(self.statistic)):
            return self._over_statistic(self.statistic, line, self.given, self.env)
        return self._over(0, self.given, self.env)

    def typical_parents(self) -> Givens:
        given = self.given
        for name in self.order:
            given = given.also(name, max(self.world.marginal(name, given).nodes(), key=lambda node: node[1])[0])
        return given

    def density_of_statistic(self, value: Number) -> Number:
        """With the sample's parents averaged out."""
        statistic, known = self.statistic, self.given.known.union(self.order)
        assert statistic is not None

        def given_parents(env: Env) -> Number:
            return statistic.density(value, Givens(known, (), env))

        return Averaging(Tuple(), self.order, self.given, self.given.env, given_parents).sums().signed

    def _pooled(self, statistic: SampleStatistic) -> WeightedLine | None:
        """The marginal law of a continuous total. A costly body is then evaluated along one line, not along many."""
        is_suited = isinstance(statistic, SampleTotal) and statistic.size <= MOST_POOLED and contains(self.body, Query)
        if not is_suited or not self.order or not symbols_of(self.body).isdisjoint(self.order):
            return None
        line = statistic.line(self.typical_parents(), is_smooth=True)
        part, trail = line.parts[0], Trail()
        if part.discrete or part.lower not in (0, -INF) or part.upper < INF:
            return None
        trail.start = max(line.nodes(), key=lambda node: node[1])[0]
        pooled = part._replace(log_weight=lambda value: log(self.density_of_statistic(value), self.world.real))
        return WeightedLine([pooled], (), self.world.effort, trail, inner=True)

    def _unknowns(self, name: Symbol) -> Sequence[Symbol]:
        """The scalars to integrate over on account of a variable."""
        given, model = self.given, self.world.model
        if self.network.is_known(name, given.known):
            own = given.key_of(name)
            self.env[own] = given.env[own]
            return ()
        if not isinstance(name, Element):
            return (name,)
        self.network.require_size(name, given.known)
        parents = model.variables[name].parents - given.known
        is_open = any(not given.known.issuperset(model.random_in(event)) for event in given.events)
        is_informed = is_open or any(above.symbol == name for above in model.ancestry(given.known))
        # A member, or a variable below the sample, is not independent of the sample's statistic.
        is_shared = any(other != name and descends(model, other, name) for other in self._variables)
        if not (self.statistic or is_informed or is_shared or any(isinstance(parent, Element) for parent in parents)):
            self.statistic = only_statistic(self.body, name, self.network)
            if self.statistic:
                return sorted(parents, key=key)
        self.samples[name] = list(map(key, members := self.network.members(name)))
        return list(members)

    def _is_short(self, name: Symbol) -> bool:
        return all(branch.is_short for branch in self.network.unit(name).branches)

    def _ordered(self, unknown: list[Symbol]) -> list[Symbol]:
        """A future observation is averaged given its parents, on nodes that their posterior already has."""
        network, (known, events, _) = self.network, self.given
        ancestry = [unit.symbol for unit in network.ancestry(unknown, known)]
        wanted = set(unknown)
        for name in unknown:
            if network.marginal(name, known, events).depth > 2:
                wanted.update(network.unit(name).parents)
        if not contains(self.body, Query) or len(unknown) > 1:
            in_events = [name for event in events for name in self.world.model.random_in(event)]
            informed = {unit.symbol for unit in network.ancestry([*known, *in_events], known)}
            for name in reversed(ancestry):
                if name in wanted and name not in informed and network.unit(name).normalised:
                    wanted.update(network.unit(name).parents)
        return [name for name in ancestry if name in wanted and not network.is_known(name, known)]

    def _over(self, depth: int, given: Givens, env: Env) -> Sums:
        if depth == len(self.order):
            if self.statistic:
                is_smooth = not any(self.statistic.sample in symbols_of(switch) for switch in switches(self.body))
                return self._over_statistic(self.statistic, self.statistic.line(given, is_smooth), given, env)
            return Sums(0.0, value := self._value(env), abs(value))
        variable, real = self.order[depth], self.world.real
        line, name = self.world.marginal(variable, given), key(variable)
        is_last = depth + 1 == len(self.order) and not self.statistic
        inner = {**env, SMOOTH: True} if any(part.discrete for part in line.parts) else dict(env)

        def integrand(part: int, x: Number) -> Number:
            inner[name] = x
            if is_last:
                return self._value(inner)
            further = given.also(variable, x, part)
            if SMOOTH in inner:
                further.env[SMOOTH] = True
            return self._over(depth + 1, further, inner).signed

        later = self._further_in(depth)
        found = [switch for switch in self._switches(depth) if symbols_of(switch).isdisjoint(later)]
        ends = span(line.parts)
        points = cuts(found, variable, env, ends, real, lambda: places(line)) if found and ends else []
        gates = [
            gate for gate in _gates(self.body) if variable in symbols_of(gate) and symbols_of(gate).isdisjoint(later)
        ]
        gate = (
            function_of(compiled(Factors(*gates), real), variable, inner)
            if gates and not any(p.is_listed and p.lower is not p.upper for p in line.parts)
            else None
        )
        # Where its gate is open, a bare indicator is 1.
        is_bare = gates == [self.body] and self.formula is compiled(self.body, real)
        is_one = gate and is_last and is_bare and SMOOTH not in inner
        if (
            not points
            and (not is_last or contains(self.body, Query))
            and (short := self._short_cut(integrand, line, depth))
        ):
            return line.mean(short)
        return line.mean(None if is_one else self._forecast.watched(integrand, line, depth), points, gate)

    def _further_in(self, depth: int) -> set[Symbol]:
        return {*self.order[depth + 1 :], *self.samples, *([self.statistic.sample] if self.statistic else ())}

    def _short_cut(self, integrand: Integrand, line: WeightedLine, depth: int) -> Integrand | None:
        """Only in a quick pass, so that a mismatch is judged by the whole rule."""
        if not self.world.effort.is_quick or depth in self._curved or switches(self.body):
            return None
        if (found := as_polynomial(integrand, line)) is None:
            self._curved.add(depth)
        return found

    def _over_statistic(self, statistic: SampleStatistic, line: WeightedLine, given: Givens, env: Env) -> Sums:
        real, sample = self.world.real, key(statistic.sample)
        found = [compiled(switch, real) for switch in switches(self.body) if statistic.sample in symbols_of(switch)]

        def at(value: Number) -> Env:
            return {**env, sample: statistic.column(value, given)}

        def crossings(switch: Formula) -> list[Number]:
            return roots(lambda value: switch(at(value)), *ends, real) if (ends := span(line.parts)) else []

        # Unless the body holds the parents too, it jumps at the same places whatever they are.
        setting = (self, *(env.get(key(name)) for name in self.order if name in symbols_of(self.body)))
        points = self.world.remembered(setting, lambda: [x for switch in found for x in crossings(switch)])
        return line.mean(lambda _, value: self._value(at(value)), points)

    def _value(self, env: Env) -> Number:
        self.world.spend(INNERMOST_COST)
        for sample, members in self.samples.items():
            env[key(sample)] = SampleColumn([env[member] for member in members], len(members))
        return self.formula(env)

    def _switches_at(self, depth: int) -> list[Expr]:
        """Those of the body, and where one of them meets the end of the support of a variable further in."""
        found = list(switches(self.body))
        if isinstance(self.statistic, SampleExtreme):
            extremes = self.body.atoms(SampleMax, SampleMin)
            ends = list(self.world.model.variables[self.statistic.sample].law.support[:2])
            found += [replaced(s, dict.fromkeys(extremes, end)) for s in found for end in ends if not end.is_infinite]
        found = self.network.meeting_ends(found, self.order[:depth:-1], self.world.data)
        for node in (node for node in subexpressions(self.body) if isinstance(node, Average)):
            names = sorted(node.bound - node.conditions.observed.keys(), key=key)
            if all(type(name) is Symbol and name in self.world.model.variables for name in names):
                within = self.network.meeting_ends(switches(node.body), names, self.world.data)
                found += [s for s in within if s not in found and symbols_of(s).isdisjoint(names)]
        inner = self._further_in(depth)
        jumps, has_query = _jumps_of_parameters(self.world.model), contains(self.body, Query)
        return found + [switch for name in jumps if has_query or name in inner for switch in jumps[name]]


@lru_cache(maxsize=16)
def _jumps_of_parameters(model: Model) -> dict[Symbol, list[Expr]]:
    """Where a variable's law changes form with its parents, as any mean over that variable then does."""
    found = {
        name: [s for s in switches(v.law.density) if not loose_elements(s) and v.law.variable not in symbols_of(s)]
        for name, v in model.variables.items()
    }
    return {name: own for name, own in found.items() if own}


def places(line: WeightedLine) -> list[Number]:
    return [x for x, _ in line.nodes()]


def _members_in(body: Basic) -> frozenset[Element]:
    """The samples whose general member stands outside any sum, and not as a whole condition."""
    if isinstance(body, Query) or not loose_elements(body):
        return frozenset()
    return frozenset((body,)) if isinstance(body, Element) else frozenset().union(*map(_members_in, body.args))


@lru_cache(maxsize=1024)
def _gates(body: Expr) -> list[Expr]:
    factors = body.args if isinstance(body, Mul | Factors) else (body,)
    return [factor for factor in factors if isinstance(factor, Indicator)]


def mean(body: Expr, given: Givens, env: Env, variables: Sequence[Symbol] | None = None) -> Sums:
    """Over the variables, or over all the random ones in the body. One member of a sample stands for any."""
    model = env[WORLD].model
    variables = model.random_in(body) if variables is None else variables
    if loose := _members_in(body) & set(variables):
        body = of_member(body, 1)
        variables = [*(item(name.name, 1) for name in loose), *(name for name in variables if name in symbols_of(body))]
    if model.moment_law_above(variables, given.known):
        return by_two_moments(body, variables, given, env)
    if (estimate := env[WORLD].estimated_mean(body, variables, given, env)) is not None:
        return estimate  # type: ignore[no-any-return]
    if not loose and any(isinstance(name, Element) for name in variables) and (terms := _in_single_totals(body)):
        found = [Averaging(term, [v for v in variables if v in symbols_of(term)], given, env).sums() for term in terms]
        return Sums(0.0, sum(sums.signed for sums in found), sum(sums.absolute for sums in found))
    return Averaging(body, variables, given, env).sums()


def by_two_moments(body: Expr, variables: Sequence[Symbol], given: Givens, env: Env) -> Sums:
    from symbayes.oracle.integrate.quadratics import mean_by_moments

    return mean_by_moments(body, variables, given, env, lambda *problem: Averaging(*problem).sums())


def _in_single_totals(body: Expr) -> Sequence[Expr]:
    """A sample variance holds two totals, but each of its terms only one."""
    if contains(body, Query) or switches(body):
        return ()
    spelled = in_totals(plain(body))
    return (
        Add.make_args(expand_mul(spelled))
        if len(spelled.atoms(Total)) > 1 and (spelled.is_Mul or spelled.is_Add)
        else ()
    )
