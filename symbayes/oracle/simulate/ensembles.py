"""Forward sampling of the model: unknowns are drawn given their parents, and what is known gives the weights."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.random import Generator
from sympy import Expr, S, Symbol

from symbayes.algebra.conditions import Equal, conjuncts
from symbayes.algebra.nodes import At, Element, contains
from symbayes.algebra.queries import Query
from symbayes.algebra.samples import Aggregate, Total
from symbayes.algebra.written import plain
from symbayes.errors import CannotDerive, Undefined
from symbayes.model.laws import Law
from symbayes.model.model import Variable
from symbayes.oracle.evaluate.columns import in_statistics
from symbayes.oracle.evaluate.formulas import WORLD, key
from symbayes.oracle.evaluate.switches import difference
from symbayes.oracle.integrate.network import descends
from symbayes.oracle.integrate.passes import Givens, World
from symbayes.oracle.simulate.draws import Proposal, Shape, WeightedDraws, draw, log_density
from symbayes.oracle.simulate.equations import solved
from symbayes.oracle.simulate.particles import Array, Particles

Proposals = dict[Symbol, Proposal]
CANDIDATES = 6
TUNING_ROUNDS = 14
GOOD_SHARE = 0.2  # of the draws: an effective size that needs no tuning
FITTED_SIZE = 150  # weights are flattened until a proposal can be fitted to so many draws


class Ancestry:
    """The variables and events that bear on some targets. What known values cut off would only spoil the weights."""

    def __init__(self, targets: Iterable[Symbol], given: Givens) -> None:
        world: World = given.env[WORLD]
        model, events = world.model, [part for event in given.events for part in conjuncts(event)]
        in_events = {event: {model.owner(name) for name in model.random_in(event)} for event in events}
        group = {model.owner(name) for name in targets}
        links: dict[Symbol | Expr, set[Symbol]] = dict(in_events)
        waiting = [*group, *given.known, *(name for names in in_events.values() for name in names)]
        while waiting:
            if (name := model.owner(waiting.pop())) not in links:
                variable = model.variables[name]
                sizes = model.random_in(S.One if variable.size is None else variable.size)
                links[name] = {name, *map(model.owner, (*variable.parents, *variable.partners, *sizes))}
                waiting += links[name]
        while grown := {name for link in links.values() if link & group for name in link} - given.known - group:
            group |= grown
        self.variables = [variable for name, variable in model.variables.items() if links.get(name, set()) & group]
        self.events = [event for event in in_events if links[event] & group]


class Ensemble:
    """Weighted draws. The mean weight estimates the joint density of all that is known within the scope."""

    def __init__(self, scope: Ancestry, given: Givens, count: int, random: Generator, proposals: Proposals) -> None:
        self.world: World = given.env[WORLD]
        self.scope, self.given, self.random, self.proposals = scope, given, random, proposals
        self.places: dict[Symbol, Array] = {}  # of the draws that a proposal made, on its scale
        self.particles, self.log_weights = Particles(given.env, count), np.zeros(count)
        self._forward(scope.variables)
        self._condition()
        if np.isnan(self.log_weights).any() or (self.log_weights == np.inf).any():
            raise CannotDerive("the model has no density at some of the draws")

    @cached_property
    def log_total(self) -> float:
        top = self.log_weights.max()
        return float(top if top == -np.inf else top + np.log(np.mean(np.exp(self.log_weights - top))))

    @cached_property
    def weights(self) -> Array:
        if self.log_total == -np.inf:
            raise Undefined("no draw meets the conditions")
        return _normalised(self.log_weights)

    @property
    def effective_size(self) -> float:
        return 0.0 if self.log_total == -np.inf else _effective_size(self.weights)

    def _law(self, variable: Variable) -> Law:
        law = self.world.laws.get(variable.symbol, variable.law)
        return law.mapped(plain) if contains(law.density, Query) else law

    def _weigh(self, log_weights: Array, within: Array = None) -> None:
        if within is not None:
            log_weights = np.where(within, log_weights, 0.0).sum(axis=0)
        is_out = (self.log_weights == -np.inf) | (log_weights == -np.inf)
        self.log_weights = np.where(is_out, -np.inf, self.log_weights + log_weights)

    def _forward(self, variables: Iterable[Variable]) -> None:
        for variable in variables:
            if variable.symbol in self.given.known:
                self._observe(variable)
            else:
                self._draw(variable)

    def _draw(self, variable: Variable) -> None:
        at, name, law = self.particles, variable.symbol, self._law(variable)
        within = None if variable.size is None else at.within(variable.size)
        shape: Shape = (at.count,) if within is None else (len(within), at.count)
        witnesses = self._witnesses(variable)
        shape = (CANDIDATES, *shape) if witnesses else shape
        self.world.spend(5 + math.prod(shape) / 150)
        if name in self.proposals:
            drawn = self.proposals[name].draw(law, at, shape, self.random)
        else:
            drawn = draw(law, at, shape, self.random, Proposal())
        if witnesses:
            among = at.with_(name, drawn.values)
            fits = sum(log_density(self._law(child), among, at(child.symbol)) for child in witnesses)
            drawn = _best_fitting(drawn, fits, self.random)
        if drawn.places is not None:
            self.places[name] = drawn.places
        if members := [known for known in self.given.known if isinstance(known, At) and known.sample == name]:
            drawn = self._with_members(drawn, law, {known.position: at.env[key(known)] for known in members})
            self._weigh(np.where(within[max(known.position for known in members) - 1], 0.0, -np.inf))  # type: ignore[index]
        at.arrays[name] = drawn.values
        self._weigh(drawn.log_weights, within)

    def _witnesses(self, sample: Variable) -> list[Variable]:
        """The observed samples whose members each depend on their own member of this one, and on nothing later."""
        ready = {sample.symbol, *self.particles.arrays, *self.given.known}
        return [
            child
            for child in self.scope.variables
            if sample.size is not None
            and child.symbol in self.given.known
            and child.size == sample.size
            and sample.symbol in child.parents
            and child.parents <= ready
            and not any(isinstance(name, At) for name in child.law.symbols)
            and not contains(child.law.density_everywhere(), Aggregate)
        ]

    def _with_members(self, drawn: WeightedDraws, law: Law, members: dict[int, object]) -> WeightedDraws:
        values, log_weights = np.array(drawn.values), drawn.log_weights + np.zeros_like(drawn.values)
        if max(members) > len(values):
            raise Undefined("the sample has no such member")
        rows = [position - 1 for position in members]
        values[rows] = [[self.particles.number(value)] for value in members.values()]
        log_weights[rows] = (log_density(law, self.particles, values) + np.zeros_like(values))[rows]
        return WeightedDraws(values, log_weights)

    def _observe(self, variable: Variable) -> None:
        at, name, law = self.particles, variable.symbol, self._law(variable)
        if variable.size is None:
            self._weigh(log_density(law, at, at(name)))
            return
        column = at.env[key(name)]
        if at.varies(variable.size):
            self._weigh(np.where(at(variable.size) == column.size, 0.0, -np.inf))
        elif column.is_brief and not law.atoms and not any(isinstance(other, Element) for other in law.symbols):
            terms = [term.expr for term in self.world.network(at.env).unit(name).terms]
            if all(isinstance(term, Total) for term in terms) and law.member:
                for term in terms:
                    self._weigh(at(in_statistics(term)))
                return
        self._weigh(log_density(law, at, at.column(column)), np.full((column.size, 1), True))

    def _condition(self) -> None:
        """An equation that no draw meets is taken to have probability zero."""
        null = [e for e in self.scope.events if isinstance(e, Equal) and not self._is_met(e) and self._continuous_in(e)]
        if len(null) > 1:
            raise CannotDerive("the checker cannot condition on several equations")
        for equation in null:
            self._solve(equation)
        for event in self.scope.events:
            if event not in null:
                self._weigh(np.where(self.particles(event), 0.0, -np.inf))

    def _is_met(self, event: Expr) -> bool:
        return bool(np.any(np.logical_and(self.particles(event), self.log_weights > -np.inf)))

    def _continuous_in(self, expr: Expr) -> list[Variable]:
        names = {
            self.world.model.owner(name) for name in self.world.model.random_in(expr) if name not in self.given.known
        }
        return [v for v in self.scope.variables if v.symbol in names - self.given.known and not v.law.is_discrete]

    def _solve(self, equation: Equal) -> None:
        """Draws again, with the equation's last continuous variable after all that does not depend on it."""
        *others, last = self._continuous_in(equation)
        model, name, law, typical = self.world.model, last.symbol, self._law(last), self.particles.arrays[last.symbol]
        below = [
            v
            for v in self.scope.variables
            if v is not last and (descends(model, v.symbol, name) or name in v.partners and name in v.parents)
        ]
        inside = model.random_in(equation)
        is_alone = not others and last.size is None
        if (
            law.atoms
            and not is_alone
            or any(v.symbol in map(model.owner, inside) for v in below if v.symbol not in self.given.known)
        ):
            raise CannotDerive("the checker cannot solve {} for one variable", equation)
        self.particles, self.log_weights = (
            Particles(self.given.env, len(self.log_weights)),
            np.zeros_like(self.log_weights),
        )
        self._forward(v for v in self.scope.variables if v is not last and v not in below)
        at, gap = self.particles, difference(*equation.args)
        if last.size is None:
            root, log_weights = solved(lambda x: at.with_(name, x)(gap), typical, is_alone, self.random)
            at.arrays[name] = root
            self._weigh(log_weights)
            self._weigh(log_density(law, at, root))
        else:
            self._solve_for_member(last, gap, inside)
        self.places.pop(name, None)
        self._forward(below)

    def _solve_for_member(self, sample: Variable, gap: Expr, inside: list[Symbol]) -> None:
        self._draw(sample)
        at, name, law = self.particles, sample.symbol, self._law(sample)
        values = at.arrays[name] = np.array(at.arrays[name])
        named = {member.position - 1 for member in inside if isinstance(member, At) and member.sample == name}
        known = {member.position - 1 for member in self.given.known if isinstance(member, At) and member.sample == name}
        rows = (set(range(len(values))) if name in inside else named) - known
        if not rows or at.varies(sample.size) or name in self.places or law.atoms:
            raise CannotDerive("the checker cannot solve this equation for a member of {}", name)

        def gap_at(x: Array) -> Array:
            values[max(rows)] = x
            return at(gap)

        values[max(rows)], log_weights = solved(gap_at, values[max(rows)].copy(), False, self.random)
        self._weigh(log_weights)
        self._weigh((log_density(law, at, values) + np.zeros_like(values))[max(rows)])


def _best_fitting(candidates: WeightedDraws, fits: Array, random: Generator) -> WeightedDraws:
    """One candidate for each member, chosen by its likelihood. Else the weights of many members would multiply up."""
    scores = np.nan_to_num(fits + candidates.log_weights, nan=-np.inf, neginf=-np.inf)
    top = scores.max(axis=0)
    reached = np.exp(scores - top).cumsum(axis=0)
    chosen = (reached < reached[-1] * random.random(top.shape)).sum(axis=0)[None]
    value, fit = (np.take_along_axis(rows, chosen, 0)[0] for rows in (candidates.values, fits))
    return WeightedDraws(value, np.where(top > -np.inf, top + np.log(reached[-1] / CANDIDATES) - fit, -np.inf))


def tuned(scope: Ancestry, given: Givens, count: int, random: Generator) -> Proposals:
    """Where the weights are uneven, proposals for the topmost variables are moved to where the weight lies."""
    proposals: Proposals = {}
    if not scope.events and all(v.law.member and v.symbol not in given.known for v in scope.variables):
        return proposals
    best, best_size = proposals, 0.0
    unknown = {variable.symbol for variable in scope.variables} - given.known
    for turn in range(TUNING_ROUNDS):
        ensemble = Ensemble(scope, given, count, random, proposals)
        size = ensemble.effective_size
        has_settled = best_size > FITTED_SIZE and size < 1.2 * best_size and turn > 3
        best, best_size = (proposals, size) if size >= best_size else (best, best_size)
        if size > GOOD_SHARE * count or has_settled:
            break
        if turn == 1 or not ensemble.places:
            tops = (v for v in scope.variables if v.symbol in unknown and v.size is None and not v.parents & unknown)
            if fresh := {v.symbol: Proposal() for v in tops if not v.law.atoms and v.symbol not in ensemble.places}:
                if fresh.keys() <= proposals.keys():
                    break
                proposals = fresh | proposals
                continue
        if not size or not ensemble.places:
            break
        weights = _flattened(ensemble.log_weights)
        proposals = {name: _fitted(places, weights) for name, places in ensemble.places.items()}
    return best


def _fitted(places: Array, weights: Array) -> Proposal:
    centre = np.mean(places @ weights)
    return Proposal(float(centre), float(np.sqrt(np.mean((places - centre) ** 2 @ weights))) or 1.0)


def _flattened(log_weights: Array) -> Array:
    power = 1.0
    while _effective_size(weights := _normalised(power * log_weights)) < FITTED_SIZE and power > 1e-15:
        power /= 2
    return weights


def _normalised(log_weights: Array) -> Array:
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def _effective_size(weights: Array) -> float:
    return float(1 / np.sum(weights**2))
