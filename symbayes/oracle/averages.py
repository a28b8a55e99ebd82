"""Densities, probabilities and moments, from the model's declared laws alone."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from sympy import Add, Basic, Expr, Mul, S, Symbol, Tuple, expand_mul

from symbayes.algebra import queries
from symbayes.algebra.conditions import AtMost, Equal, Indicator
from symbayes.algebra.nodes import Element, contains, item, symbol, symbols_of
from symbayes.algebra.queries import Conditions, Query
from symbayes.algebra.samples import SampleMax, SampleMin, Total, in_totals, loose_elements
from symbayes.algebra.written import Factors, Named, Negated, Terms, plain
from symbayes.errors import CannotDerive
from symbayes.oracle.arithmetic import INF, Number, Real, exp, log
from symbayes.oracle.calculus import Measured, derivative, remembered
from symbayes.oracle.columns import Column
from symbayes.oracle.formulas import SMOOTH, WORLD, Env, Formula, compiled, function_of, key, replaced, rule
from symbayes.oracle.lines import Line, Part, Sums, Trail
from symbayes.oracle.network import of_member
from symbayes.oracle.switches import cuts, difference, switches
from symbayes.oracle.totals import only_extreme, only_statistic, unrolled, weighted_samples
from symbayes.oracle.world import Given, World, span

MOST_DIMENSIONS = 4
EXTREME = symbol("<extreme>")
POINT, CENTRE, OTHER_CENTRE = symbol("<point>"), symbol("<centre>"), symbol("<other centre>")


def given_by(conditions: Conditions, env: Env) -> Given:
    world: World = env[WORLD]
    values = {name: value_of(name, value, env) for name, value in conditions.observed.items()}
    known = {name: value for name, value in values.items() if world.model.owner(name) in world.model.variables}
    if any(not name.is_symbol for name in values):
        raise CannotDerive("the checker cannot condition on a function of a variable")
    return Given(frozenset(known), tuple(conditions.events), {**env, **{key(name): x for name, x in values.items()}})


def value_of(name: Basic, value: Expr, env: Env) -> Number:
    if isinstance(name, Element) and isinstance(value, Element):
        return env[key(value)]
    found = compiled(value, env[WORLD].real)(env)
    return Column(found, len(found)) if isinstance(name, Element) and isinstance(found, tuple) else found


class Averaging:
    """The mean of one expression over some random variables, one variable within another."""

    def __init__(self, body: Expr, variables: Sequence[Symbol], given: Given, env: Env, formula: Formula | None = None):
        self.world: World = env[WORLD]
        self.network = self.world.network(given.env)
        self.body, self.formula = body, formula or compiled(body, self.world.real)
        self.env = dict(env)
        self.samples: dict[str, list[str]] = {}
        self.summed: tuple[Element, Expr] | None = None
        self.extreme: Expr | None = None
        unknown: list[Symbol] = []
        for name in variables:
            if self.network.is_known(name, given.known):
                own = key(name if key(name) in given.env else self.world.model.owner(name))
                self.env[own] = given.env[own]
            elif isinstance(name, Element) and (extreme := self._only_extreme(name, given)) is not None:
                self.extreme, self.body = extreme, replaced(body, {extreme: EXTREME})
                self.formula = formula or compiled(self.body, self.world.real)
                unknown += self.world.model.variables[name].parents - given.known
            elif isinstance(name, Element) and (term := self._only_statistic(name, given)) is not None:
                self.summed = name, term
                unknown += self.world.model.variables[name].parents - given.known
            elif isinstance(name, Element):
                unknown += (members := self.network.members(name))
                self.samples[key(name)] = list(map(key, members))
            else:
                unknown.append(name)
        self.given, self.order = given, self._ordered(unknown, given)
        if self.samples:
            self.body = unrolled(body, self.network, [name for name in variables if key(name) in self.samples])
        if sum(not self._is_short(name) for name in self.order) > MOST_DIMENSIONS:
            raise CannotDerive("this has too many dimensions for the checker")
        self.order += [] if self.extreme is None else [EXTREME]

    def sums(self) -> Sums:
        return self._over(0, self.given, self.env)

    def _is_short(self, name: Symbol) -> bool:
        return all(b.is_atom or b.discrete and b.upper is not S.Infinity for b in self.network.unit(name).branches)

    def _is_plain_sample(self, sample: Element, given: Given) -> bool:
        """Whether its members are independent once some scalars are given. One such sample can be summarised."""
        model = self.world.model
        informed = (variable.symbol for variable in model.ancestry(given.known))
        is_nested = any(isinstance(name, Element) for name in model.variables[sample].parents - given.known)
        return not (self.summed or self.extreme or given.events or sample in informed or is_nested)

    def _only_statistic(self, sample: Element, given: Given) -> Expr | None:
        return only_statistic(self.body, sample, self.network) if self._is_plain_sample(sample, given) else None

    def _only_extreme(self, sample: Element, given: Given) -> Expr | None:
        return only_extreme(self.body, sample, self.network) if self._is_plain_sample(sample, given) else None

    def _ordered(self, unknown: list[Symbol], given: Given) -> list[Symbol]:
        """A future observation is averaged given its parents, on nodes that their posterior already has."""
        ancestry = [unit.symbol for unit in self.network.ancestry(unknown, given.known)]
        wanted = set(unknown)
        for name in unknown:
            if self.network.marginal(name, given.known, given.events).depth > 2:
                wanted.update(self.network.unit(name).parents)
        if not contains(self.body, Query) or len(unknown) > 1:
            in_events = [name for event in given.events for name in self.world.model.random_in(event)]
            informed = {unit.symbol for unit in self.network.ancestry([*given.known, *in_events], given.known)}
            for name in reversed(ancestry):
                if name in wanted and name not in informed and self.network.unit(name).normalised:
                    wanted.update(self.network.unit(name).parents)
        return [name for name in ancestry if name in wanted and not self.network.is_known(name, given.known)]

    def _over(self, depth: int, given: Given, env: Env) -> Sums:
        if depth == len(self.order):
            columns = weighted_samples(*self.summed, given) if self.summed else [(None, 1.0)]
            sample = key(self.summed[0]) if self.summed else ""
            terms = [weight * self._value({**env, sample: column}) for column, weight in columns]
            return Sums(0.0, sum(terms), sum(map(abs, terms)))
        variable, real = self.order[depth], self.world.real
        line = extreme_line(self.extreme, given) if variable is EXTREME else self.world.marginal(variable, given)
        name = key(variable)
        is_last = depth + 1 == len(self.order) and not self.summed
        inner = {**env, SMOOTH: True} if any(part.discrete for part in line.parts) else dict(env)

        def integrand(part: int, x: Number) -> Number:
            inner[name] = x
            if is_last:
                return self._value(inner)
            further = given.also(variable, x, part)
            if SMOOTH in inner:
                further.env[SMOOTH] = True
            return self._over(depth + 1, further, inner).signed

        later = set(self.order[depth + 1 :])
        found = [switch for switch in self._switches(depth) if symbols_of(switch).isdisjoint(later)]
        ends = span(line.parts)
        points = cuts(found, variable, env, ends, real, lambda: places(line)) if found and ends else []
        gates = [gate for gate in _gates(self.body) if variable in symbols_of(gate)]
        gates = [gate for gate in gates if symbols_of(gate).isdisjoint(later) and not contains(gate, Query)]
        gate = function_of(compiled(Factors(*gates), real), variable, inner) if gates else None
        return line.mean(integrand, points, gate)

    def _value(self, env: Env) -> Number:
        self.world.spend(0.5)
        for sample, members in self.samples.items():
            env[sample] = Column([env[member] for member in members], len(members))
        return self.formula(env)

    def _switches(self, depth: int) -> list[Expr]:
        """Those of the body, and where one of them meets the end of the support of a variable further in."""
        found = list(switches(self.body))
        for name in self.order[:depth:-1] if found else ():
            name_of_unit = of_member(self.extreme.body, 1) if self.extreme and name is EXTREME else name
            ends = {
                end for branch in self.network.unit(name_of_unit).branches for end in branch[1:3] if not end.is_infinite
            }
            found += [replaced(s, {name: end}) for s in found if name in symbols_of(s) for end in list(ends)[:6]]
        return found


def places(line: Line) -> list[Number]:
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


def mean(body: Expr, given: Given, env: Env, variables: Sequence[Symbol] | None = None) -> Sums:
    """Over the variables, or over all the random ones in the body. One member of a sample stands for any."""
    model = env[WORLD].model
    variables = model.random_in(body) if variables is None else variables
    if loose := _members_in(body) & set(variables):
        body = of_member(body, 1)
        variables = [*(item(name.name, 1) for name in loose), *(name for name in variables if name in symbols_of(body))]
    elif any(isinstance(name, Element) and name not in given.known for name in variables):
        if not contains(body, Query) and not switches(body) and len(terms := _in_single_totals(body)) > 1:
            found = [
                Averaging(term, [v for v in variables if v in symbols_of(term)], given, env).sums() for term in terms
            ]
            return Sums(0.0, sum(sums.signed for sums in found), sum(sums.absolute for sums in found))
    return Averaging(body, variables, given, env).sums()


def _in_single_totals(body: Expr) -> Sequence[Expr]:
    """A sample variance holds two totals, but each of its terms only one."""
    spelled = in_totals(plain(body))
    return Add.make_args(expand_mul(spelled)) if len(spelled.atoms(Total)) > 1 else ()


def over_the_data(body: Expr, conditions: Conditions, env: Env) -> Number:
    """The mean over those of the conditions that are variables, with the others held."""
    variables = [name for name, value in conditions.observed.items() if name == value]
    held = Conditions(*(part for part in conditions.args if part.args[-1] not in variables))
    return Averaging(body, variables, given_by(held, env), env).sums().signed


@lru_cache(maxsize=1024)
def average(node: queries.Average, real: Real) -> Measured:
    bound, body = list(node.args[2:]), node.body

    def sums(env: Env) -> Sums:
        given = given_by(node.conditions, env)
        if isinstance(node, queries.MeanOf | queries.ProbabilityOf):
            return mean(body if isinstance(node, queries.MeanOf) else Indicator(body), given, env, bound)
        first, second = body if isinstance(node, queries.CovarianceOf) else (body, body)
        centre = mean(first, given, env, [name for name in bound if name in symbols_of(first)]).signed
        other = centre if first is second else mean(second, given, env, bound).signed
        product = Factors(Terms(first, Negated(CENTRE)), Terms(second, Negated(OTHER_CENTRE)))
        found = mean(product, given, {**env, key(CENTRE): centre, key(OTHER_CENTRE): other}, bound)
        return Sums(0.0, found.signed**0.5, found.signed**0.5) if isinstance(node, queries.DeviationOf) else found

    return remembered(node, sums)


@rule(queries.Average)
def _average(node: queries.Average, real: Real) -> Formula:
    sums = average(node, real)
    return lambda env: sums(env).signed


def cdf(quantity: Expr, at: Number, given: Given, above: bool = False) -> Number:
    """`above` gives the rest, without the cancellation."""
    test = AtMost(quantity, POINT)
    return mean(Indicator(test.negated() if above else test), given, {**given.env, key(POINT): at}).signed


def extreme_line(extreme: Expr, given: Given) -> Line:
    """The law of the greatest or least member of a sample, whose parents are given."""
    world: World = given.env[WORLD]
    member, size = of_member(extreme.body, 1), compiled(extreme.size, world.real)(given.env)
    own, above = world.marginal(member, given), isinstance(extreme, SampleMin)
    is_discrete, ends = own.parts[0].discrete, span(own.parts) or (-INF, INF)

    def log_weight(x: Number) -> Number:
        if not (height := density(member, x, given)):
            return -INF
        if not is_discrete:
            return log(size * height, world.real) + (size - 1) * log(cdf(member, x, given, above), world.real)
        short_of = cdf(member, x if above else x - 1, given, above)
        return log((short_of + height) ** size - short_of**size, world.real)

    part = Part(log_weight, ends[0] + is_discrete, ends[1] - is_discrete, is_discrete)
    return Line([part], own.breaks, world.effort, Trail())


def scalar(quantity: Expr) -> Expr:
    """A subject without its name, and with a sample's first member for the sample."""
    return of_member(quantity.args[0] if isinstance(quantity, Named) else quantity, 1)


def density(quantity: Expr, at: Number, given: Given) -> Number:
    """A mass at an atom. For a function of variables, by the change of variable in the last continuous one."""
    world: World = given.env[WORLD]
    if quantity.is_symbol:
        return exp(world.log_density({quantity: at}, given), world.real)
    network, env = world.network(given.env), {**given.env, key(POINT): at}
    if isinstance(quantity, SampleMax | SampleMin) and only_extreme(quantity, quantity.body, network):
        parents = list(world.model.variables[quantity.body].parents - given.known)

        def given_parents(inner: Env) -> Number:
            held = Given(given.known.union(parents), (), inner)
            return exp(extreme_line(quantity, held).parts[0].log_weight(at), world.real)

        return Averaging(Tuple(), parents, given, env, given_parents).sums().signed
    quantity = unrolled(quantity, network, [n for n in world.model.random_in(quantity) if n not in given.known])
    unknown = [name for name in world.model.random_in(quantity) if not network.is_known(name, given.known)]
    continuous = [name for name in unknown if not all(branch.discrete for branch in network.unit(name).branches)]
    if not continuous:
        return mean(Indicator(Equal(quantity, POINT)), given, env).signed
    last, gap = continuous[-1], difference(quantity, POINT)
    others = [name for name in unknown if name != last]

    def through_roots(inner: Env) -> Number:
        further = given
        for name in others:
            further = further.also(name, inner[key(name)])
        line, curve = world.marginal(last, further), function_of(compiled(quantity, world.real), last, inner)
        found = cuts(
            [*switches(quantity), gap], last, inner, span(line.parts) or (0, 0), world.real, lambda: places(line)
        )
        found = [x for x in set(found) if abs(curve(x) - at) <= 1e-6 * (abs(at) + 1e-9)]
        return sum(density(last, x, further) / abs(derivative(curve, x, 1, world.real)) for x in found)

    ends = [end for branch in network.unit(last).branches for end in branch[1:3] if not end.is_infinite]
    corners = Tuple(*(AtMost(replaced(quantity, {last: end}), POINT) for end in ends))
    return Averaging(corners, others, given, env, through_roots).sums().signed


@rule(queries.DensityOf)
def _density(node: queries.DensityOf, real: Real) -> Formula:
    def at_points(env: Env) -> Number:
        given = given_by(node.conditions, env)
        points = {point.variable: value_of(point.variable, point.value, env) for point in node.points}
        if all(name.is_symbol for name in points):
            points = {n if isinstance(x, Column) else scalar(n): x for n, x in points.items()}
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
            return cdf(quantity, x, given) if abs(x) < INF else real(x > 0)
        return derivative(lambda t: density(quantity, t, given), x, 1, real)

    return remembered(node, at_point)
