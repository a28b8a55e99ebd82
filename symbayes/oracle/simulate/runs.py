"""A world whose means and densities are estimated from one seeded run of the simulation."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sympy import Expr, Symbol

from symbayes.algebra.conditions import Equal, Indicator
from symbayes.algebra.nodes import At, Element, contains, symbol
from symbayes.algebra.queries import Query
from symbayes.errors import CannotDerive, Undefined
from symbayes.model.data import Data
from symbayes.model.laws import Law
from symbayes.model.model import Model
from symbayes.oracle.evaluate.arithmetic import Number, exp
from symbayes.oracle.evaluate.columns import SampleColumn
from symbayes.oracle.evaluate.formulas import Env, compiled, key
from symbayes.oracle.integrate.network import BeyondQuadrature
from symbayes.oracle.integrate.passes import QUICK, UNNORMALISED, Givens, World
from symbayes.oracle.integrate.quadrature import Sums
from symbayes.oracle.simulate.ensembles import Ancestry, Ensemble, Proposals, tuned
from symbayes.oracle.simulate.particles import RARE, Array, Particles

DRAWS = 6000  # in one run
DRAWS_OF_MEMBERS = 120_000  # but fewer, down to `LEAST_DRAWS`, where samples are long
LEAST_DRAWS = 1500
LEAST_EFFECTIVE = 60  # draws in one run; with fewer, a ratio of weighted sums is too biased
NESTED = 24  # draws at which a query within a mean is answered
NESTED_DRAWS = 500  # for each of those answers
UNSEEN = 2.0  # draws' worth in one run that a mean may owe to values which no run met
IN_TAIL = 120  # terms from which the weight of a tail is judged
LEVEL = symbol("<level>")


class SimulatedMean(NamedTuple):
    signed: float
    absolute: float
    unseen: float
    largest: Array  # of its terms
    may_miss: bool


class Run(World):
    """Between runs it keeps its proposals and its exact integrals. It also notes what would make an estimate unsafe."""

    is_simulated = True

    most_dimensions = 1

    def __init__(self, model: Model, data: Data, laws: dict[Symbol, Law]) -> None:
        super().__init__(model, data, QUICK, laws)
        self._proposals: dict[Hashable, Proposals] = {}
        self._means: dict[Hashable, SimulatedMean] = {}  # neighbouring steps share a side
        self.begin()
        self.restart(0)

    def begin(self) -> None:
        """Before the runs of one step."""
        self._largest: dict[Expr, dict[int, list[Array]]] = defaultdict(dict)  # by body and seed, one for each mean
        self.scale = 0.0  # the largest mean of an absolute value
        self.may_miss = False  # whether a rare case with a large value could have gone unseen

    def restart(self, seed: int, is_nudged: bool = False) -> None:
        """A nudged run adds to each mean what it may owe to unseen values, to show how far that moves the step."""
        self._seed, self._is_nudged = seed, is_nudged
        self._within = 0  # which draw of an outer mean is being answered, from 1
        self._memory.clear()

    def heaviest_tail(self) -> float:
        """Over all the runs together, as the largest terms of one run alone make even a light tail look heavy."""
        means = (terms for runs in self._largest.values() for terms in zip(*runs.values(), strict=False))
        return max(map(_tail, map(np.concatenate, means)), default=0.0)

    def require_mass(self, given: Givens) -> None:
        pass

    def ensemble(self, targets: Sequence[Symbol], given: Givens) -> Ensemble:
        scope = Ancestry(targets, given)
        setting: Hashable = (tuple(variable.symbol for variable in scope.variables), given.known, given.events)
        if not self._within:  # the draws of an outer mean share their proposals
            setting = (setting, *(given.env.get(name) for name in (*map(key, given.known), *self.fixed)))
        if setting not in self._proposals:
            self._proposals[setting] = tuned(scope, given, self._count(scope, given) // 2, np.random.default_rng(0))
        return self._drawn(scope, given, self._proposals[setting])

    def _drawn(self, scope: Ancestry, given: Givens, proposals: Proposals) -> Ensemble:
        # The same random numbers each time make an estimate a smooth function, which an integral around it needs.
        random = np.random.default_rng([1, self._seed, self._within])
        return Ensemble(scope, given, NESTED_DRAWS if self._within else self._count(scope, given), random, proposals)

    def _count(self, scope: Ancestry, given: Givens) -> int:
        sizes = self.network(given.env).sizes
        longest = max((sizes.get(v.symbol) or 1 for v in scope.variables if v.symbol not in given.known), default=1)
        return max(LEAST_DRAWS, min(DRAWS, DRAWS_OF_MEMBERS // longest))

    def estimated_mean(self, body: Expr, variables: Sequence[Symbol], given: Givens, env: Env) -> Sums | None:
        known = [name for name in variables if name in given.known or self.model.owner(name) in given.known]
        if not (unknown := [name for name in variables if name not in known]):
            return None
        own = map(given.key_of, known)
        env = {**env, **{name: given.env[name] for name in own}}
        setting = (self._seed, self._within, body, *unknown, *given[:2], *env.items(), *given.env.items())
        if (found := self._means.get(setting)) is None:
            found = self._means[setting] = self._mean(body, unknown, given, env)
        self.may_miss |= found.may_miss
        if not self._within:
            if not self._is_nudged:
                self._largest[body].setdefault(self._seed, []).append(found.largest)
            self.scale = max(self.scale, found.absolute)
        nudge = found.unseen if self._is_nudged and not self._within else 0.0
        return Sums(0.0, found.signed + nudge, found.absolute)

    def _mean(self, body: Expr, unknown: list[Symbol], given: Givens, env: Env) -> SimulatedMean:
        ensemble = self._sound(self.ensemble(unknown, given))
        at = Particles(env, ensemble.particles.count, {name: ensemble.particles(name) for name in unknown})
        at.labels = ensemble.particles.labels
        if contains(body, Query):
            values, weights = self._nested(body, at, ensemble.weights)
            may_miss = self.may_miss
        else:
            kept = ensemble.weights > 1e-30
            values, weights = np.broadcast_to(at(body), kept.shape)[kept], ensemble.weights[kept]
            counts = (x for name, x in ensemble.particles.arrays.items() if self.model.variables[name].law.is_discrete)
            is_stuck = any(np.count_nonzero(x != x.flat[0]) < RARE for x in counts if x.size)
            may_miss = not isinstance(body, Indicator) and (at.misses_a_case or is_stuck)
        if not np.isfinite(values).all():
            raise Undefined("this has no value at some of the draws")
        sizes = np.abs(values)
        unseen = UNSEEN * (float(sizes.max()) or 1.0) / ensemble.effective_size
        terms = np.abs(weights * (values - np.median(values)))
        largest = np.sort(terms[terms > 0])[::-1][: min(np.count_nonzero(terms) // 10, IN_TAIL)]
        return SimulatedMean(float(weights @ values), float(weights @ sizes), unseen, largest, may_miss)

    def _nested(self, body: Expr, at: Particles, weights: Array) -> tuple[Array, Array]:
        """At each distinct draw if they are few; else at evenly spaced ones, which may miss a tail."""
        table = np.vstack([np.broadcast_to(x, (*np.shape(x)[:-1], at.count)) for x in at.arrays.values()])
        _, first, kinds = np.unique(table, axis=1, return_index=True, return_inverse=True)
        shares: Array = np.bincount(kinds.ravel(), weights)
        # Even spacing helps along one variable only. With observed samples each answer is too dear to make up for that.
        count = NESTED if len(table) == 1 or self.data.samples else 5 * NESTED
        if is_thinned := np.count_nonzero(shares) > count:
            self.may_miss = True
            levels = (np.arange(count) + np.random.default_rng([2, self._seed]).random()) / count
            shares = np.bincount(np.searchsorted(shares.cumsum(), levels * shares.sum())) / count
        formula, values, outer = compiled(body, float), [], self._within
        for kind in np.flatnonzero(shares):
            self._within = outer + 1 + int(kind) if is_thinned else outer
            values.append(float(formula(self._env_of(at, first[kind]))))
        self._within = outer
        if is_thinned:
            return np.array(values), shares[shares > 0]
        # Draw by draw, since the pooled weights of a few values would pass for a heavy tail.
        return np.array(values)[(np.cumsum(shares > 0) - 1)[kinds.ravel()[weights > 0]]], weights[weights > 0]

    def _env_of(self, at: Particles, draw: int) -> Env:
        env = dict(at.env)
        for name in sorted(at.arrays, key=lambda name: isinstance(name, Element)):
            rows = [at.labels.get(x, x) for x in np.atleast_1d(at.arrays[name][..., draw]).tolist()]
            if isinstance(name, Element):
                size = self.model.variables[name].size
                if self.model.random_in(size):
                    raise CannotDerive("the checker cannot ask about each draw of a sample of random size")
                env[key(name)] = SampleColumn(rows, len(rows))
            else:
                env[key(name)] = rows[0]
        return env

    def log_density(self, points: dict[Symbol, Any], given: Givens, events: tuple[Expr, ...] = ()) -> Number:
        if not any(contains(event, Equal) for event in given.events):
            self.may_miss |= bool(given.events)  # their corners may bias the quadrature alike in every run
            try:
                return super().log_density(points, given, events)
            except BeyondQuadrature:
                pass
        further = given
        for name, value in points.items():
            further = further.also(name, value)
        return self._log_ratio(list(points), given, further)

    def estimated_density(self, quantity: Expr, at: Number, given: Givens) -> Number:
        further = Givens(given.known, (*given.events, Equal(quantity, LEVEL)), {**given.env, key(LEVEL): at})
        targets = [name for name in self.model.random_in(quantity) if name not in given.known]
        return exp(self._log_ratio(targets, given, further))

    def _log_ratio(self, targets: list[Symbol], given: Givens, further: Givens) -> float:
        whole = self.ensemble(targets, given)
        scope = Ancestry(targets, given)
        scope.events += further.events[len(given.events) :]
        pinned = {name.sample for name in further.known - given.known if isinstance(name, At)}
        proposals = {name: proposal for name, proposal in whole.proposals.items() if name not in pinned}
        above = self._drawn(scope, further, proposals).log_total
        # Where no draw gives the point any weight, that is no evidence that it has none.
        self.may_miss |= above == -np.inf
        return above if UNNORMALISED in given.env else above - self._sound(whole).log_total

    def _sound(self, ensemble: Ensemble) -> Ensemble:
        """An inner answer counts for little, and can only confirm a step."""
        if ensemble.effective_size < (1 if self._within else LEAST_EFFECTIVE):
            raise Undefined("too few of the draws fit the conditions")
        return ensemble


def _tail(terms: Array) -> float:
    """Hill's estimate for the terms of a mean. They have a variance if it is below 1/2, and a mean if below 1."""
    largest = np.sort(terms)[-min(len(terms) // 3, IN_TAIL) - 1 :]
    return float(np.mean(np.log(largest[1:] / largest[0]))) if len(largest) > 3 else 0.0
