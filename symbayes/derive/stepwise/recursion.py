"""One step of a chain that is seen through noise, in terms of the step before: predict, then update."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

from sympy import Add, Expr, S, Symbol

from symbayes.algebra.calculus import SumOf
from symbayes.algebra.conditions import Equal, Follows, Greater, InRange
from symbayes.algebra.nodes import symbol, symbols_of
from symbayes.algebra.queries import (
    Conditions,
    MeanOf,
    Observed,
    ProbabilityOf,
    Quoted,
    Slice,
    VarianceOf,
    density_of,
    observed,
    subject,
)
from symbayes.algebra.rational import is_zero, linear_in
from symbayes.algebra.samples import ends_of, index_of, reindexed
from symbayes.algebra.written import Factors, Fraction, Named, Negated, Subscripts, Terms, plain, rewritten, substitute
from symbayes.derive.context import Context
from symbayes.derive.laws.posterior import reweighted
from symbayes.derive.stepwise.arithmetic import placeholders
from symbayes.derive.working.wording import listed, side_by_side, state_law, sum_of
from symbayes.errors import CannotDerive
from symbayes.families.family import Family, Member
from symbayes.kernels.any_space import named_law
from symbayes.kernels.averages import as_table, average
from symbayes.kernels.products import factors_of
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw, MixtureLaw, TableLaw
from symbayes.model.model import Variable
from symbayes.model.working import Working

MAX_STATES = 12  # of a family that is then written as a table
_MOMENTS = {"mean": MeanOf, "variance": VarianceOf}
_LETTERS = {  # for the mean and the variance; the first that the model leaves free is used
    "filtered": (("m", "mu", "u"), ("C", "P", "V")),
    "predicted": (("a", "b", "g"), ("R", "S", "W")),
}


class Markov(NamedTuple):
    """A chain of the first order, with one observation of each state. `fixed` are the conditions on neither."""

    state: Variable
    signal: Variable
    fixed: tuple[Observed, ...]

    def given(self, last: Expr) -> Conditions:
        seen = (
            ()
            if last == 0
            else (observed(self.y(last)) if last == 1 else Slice(Quoted(self.signal.symbol), S.One, last),)
        )
        conditions: Conditions = Conditions(*seen, *self.fixed)
        return conditions

    def x(self, at: Expr) -> Symbol:
        return self.state.symbol.at(at)

    def y(self, at: Expr) -> Symbol:
        return self.signal.symbol.at(at)

    @property
    def first(self) -> Expr:
        return ends_of(self.state.plates[0])[0]


def markov_of(name: Symbol, conditions: Conditions, context: Context) -> tuple[Markov, Expr] | None:
    """The chain that a member or a sample belongs to, and the last observation, if all are known up to that."""
    model, seen = context.model, conditions.observed
    fixed = tuple(
        part for part in conditions.args if isinstance(part, Observed) and not hasattr(part.variable, "sample")
    )
    named = {getattr(n, "sample", n) for n in (name, *seen, *(part.variable for part in conditions.parts))}
    loose = [v for v in model.ancestry(named & model.variables.keys()) if observed(v.symbol) not in fixed]
    states, signals = ([v for v in loose if v.plates and v.is_chain == kind] for kind in (True, False))
    if len(states) == 1 and not signals:
        signals = [v for v in model.variables.values() if states[0].symbol in v.parents and not v.is_chain]
    if len(states) != 1 or len(signals) != 1 or conditions.events or conditions.fixed:
        return None
    chain = Markov(states[0], signals[0], fixed)
    if any(not v.plates and getattr(v.symbol, "sample", None) != chain.state.symbol for v in loose):
        return None
    for variable, lag in ((chain.state, 1), (chain.signal, 0)):
        random = {n for n in model.random_in(Add(*_scalars(variable.law))) if observed(n) not in fixed}
        if len(variable.plates) != 1 or variable.law.shape or random != {chain.x(index_of(variable.plates[0]) - lag)}:
            return None
    told, last = [part for part in conditions.args if part not in fixed], ends_of(chain.signal.plates[0])
    if last[0] != 1 or len(told) > 1:
        return None
    ends = {observed(chain.signal.symbol): last[1], observed(chain.y(S.One)): S.One}
    if told and isinstance(told[0], Slice) and told[0].variable == chain.signal.symbol and told[0].args[1] == 1:
        return chain, plain(told[0].args[2])
    return (chain, S.Zero) if not told else (chain, ends[told[0]]) if told[0] in ends else None


def _chance(x: Symbol, value: Expr, conditions: Conditions) -> Expr:
    return ProbabilityOf(Equal(x, value), conditions, x)


def _scalars(law: Law) -> list[Symbol]:
    return [name for name in law.symbols if not name.is_Matrix]


class Recursion:
    """The laws at step `t`, from that of the state at `t - 1` given the observations so far."""

    def __init__(self, chain: Markov, t: Expr, context: Context) -> None:
        self.chain, self.t, self.context = chain, t, context
        self.transition, self.emission = (
            v.law.mapped(partial(reindexed, places={index_of(v.plates[0]): t})) for v in (chain.state, chain.signal)
        )
        self.facts = context.without_values(context.data.symbols).facts(Conditions(*chain.fixed))
        self.transition = (
            as_table(self.transition, self.facts, MAX_STATES) or self.transition
            if not self.transition.atoms
            else self.transition
        )
        self.is_finite = isinstance(self.transition, TableLaw)
        if not (self.is_finite or type(self.transition) is MemberLaw):
            raise CannotDerive("a step of {} has no named family", chain.state.symbol)

    def queries(self, at: Expr, last: Expr) -> list[Expr]:
        """What the parameters of the law of the state at `at` mean, given the observations up to `last`."""
        x, given = self.chain.x(at), self.chain.given(last)
        if self.is_finite:
            return [_chance(x, point, given) for point, _ in self.transition.atoms]
        return [kind(x, given, x) for kind in self._kinds]

    def names(self, at: Expr, last: Expr) -> list[Expr]:
        queries = self.queries(at, last)
        if self.is_finite:
            return queries
        letters = _LETTERS["filtered" if at == last else "predicted"]
        return [Named(q, self.free(*letters[isinstance(q, VarianceOf)]), Subscripts(at)) for q in queries]

    def free(self, *letters: str) -> str:
        model = self.context.model
        used = {getattr(n, "sample", n).name for v in model.variables.values() for n in (v.symbol, *v.law.symbols)}
        return next((letter for letter in letters if letter not in used), f"{letters[0]}_tilde")

    def law(self, at: Expr, parameters: Sequence[Expr]) -> Law:
        if self.is_finite:
            return TableLaw(self.chain.x(at), list(zip(dict(self.transition.atoms), parameters, strict=True)))
        return MemberLaw(self.chain.x(at), Member(self._family, parameters))

    def parameters(self, law: Law) -> list[Expr]:
        if self.is_finite:
            return [dict(law.atoms).get(point, S.Zero) for point, _ in self.transition.atoms]
        if type(law) is not MemberLaw or law.member.family is not self._family:
            raise CannotDerive("the law of {} does not stay in one family from step to step", law.variable)
        return list(law.member.standard.values())

    @property
    def _family(self) -> Family:
        assert self.transition.member is not None
        return self.transition.member.family

    @cached_property
    def _kinds(self) -> list[type]:
        family = self._family
        kinds = {getattr(family, moment): kind for moment, kind in _MOMENTS.items()}
        if not kinds.keys() >= set(family.forms[0].names):
            raise CannotDerive(f"the parameters of the {family.title} family are not its moments")
        return [kinds[name] for name in family.forms[0].names]

    @cached_property
    def slots(self) -> tuple[Symbol, ...]:
        """For the parameters of the law that a half of the step starts from."""
        return placeholders("parameter", len(self.queries(self.t, self.t)))

    @cached_property
    def predicted(self) -> list[Expr]:
        return self.parameters(self._through(self.transition, self.law(self.t - 1, self.slots)))

    @cached_property
    def forecast(self) -> Law:
        return self._through(self.emission, self.law(self.t, self.slots))

    @cached_property
    def updated(self) -> list[Expr]:
        prior, emission = self.law(self.t, self.slots), self.emission
        facts = self._facts(prior).also(*emission.range_conditions() * (not symbols_of(Add(*emission.support[:2]))))
        likelihood = factors_of(emission.density_everywhere() if emission.atoms else emission.density, facts)
        return self.parameters(reweighted(prior, likelihood, facts))

    def _facts(self, law: Law) -> Facts:
        return self.facts.also(*(law.member.conditions if law.member else [Greater(p, S.Zero) for p in self.slots]))

    def _through(self, law: Law, parent: Law) -> Law:
        facts = self._facts(parent)
        if law.atoms:
            masses = [(point, average(factors_of(mass, facts), parent, facts).value) for point, mass in law.atoms]
            return TableLaw(law.variable, masses)
        if parent.atoms:
            x = parent.variable
            return MixtureLaw(
                law.variable, [(p, law.mapped(partial(rewritten, values={x: k}))) for k, p in parent.atoms]
            )
        factors = average(factors_of(law.density, facts), parent, facts).factors
        return named_law(factors, law.variable, law.support, facts)

    def put(self, formula: Expr, parameters: Sequence[Expr]) -> Expr:
        return rewritten(formula, dict(zip(self.slots, parameters, strict=True)))

    @cached_property
    def gain(self) -> Expr | None:
        """The slope of the updated mean in the observation, if it is linear."""
        line = None if self.is_finite else linear_in(self.updated[self._kinds.index(MeanOf)], self.emission.variable)
        return line and self.facts.tidy(line[0])

    def gain_at(self, at: Expr) -> Expr:
        gain = self.put(substitute(self.gain, {self.t: at}), self.names(at, at - 1))
        return Named(gain, self.free("K", "G"), Subscripts(at))

    def show(self, work: Working, where: Sequence[Expr]) -> None:
        if self.is_finite:
            self._show_sums(work, where)
            return
        t, chain = self.t, self.chain
        before, ahead = self.names(t - 1, t - 1), self.names(t, t - 1)
        previous = Follows(subject(chain.x(t - 1), chain.given(t - 1)), self.law(t - 1, before).written())
        work.say("Suppose that {}. To predict, integrate {} out:", previous, chain.x(t - 1))
        predicted = self.law(t, [self.put(value, before) for value in self.predicted])
        work.chain(subject(chain.x(t), chain.given(t - 1)), where=where).then("~", predicted.written())
        work.say(f"Call these parameters {listed(len(ahead))}.", *ahead)
        work.say("To update, multiply by the likelihood of {} and collect the kernel.", chain.y(t))
        if self.gain is not None:
            work.say("With the gain")
            work.chain(gain := self.gain_at(t), where=where).equals(gain.args[0])
        work.say("this gives" if self.gain is not None else "This gives")
        updated = self.law(t, [self.put(value, ahead) for value in self._with_gain()])
        work.chain(subject(chain.x(t), chain.given(t)), where=where).then("~", updated.written())

    def show_states(self, work: Working, is_updated: bool) -> None:
        """The same sums with the model's probabilities, each under a name."""
        t, chain, points = self.t, self.chain, [point for point, _ in self.transition.atoms]
        x, before = chain.x(t), self.queries(t - 1, t - 1)

        def defined(letter: str, values: Sequence[Expr]) -> list[Expr]:
            names = [Named(value, letter, Subscripts(point)) for point, value in zip(points, values, strict=True)]
            for name in names:
                work.chain(name).equals(name.args[0])
            return names

        work.say("Here the predicted probabilities are")
        masses = (plain(mass) for _, mass in self.transition.atoms)
        moves = [[substitute(mass, {chain.x(t - 1): point}) for point in points] for mass in masses]
        sums = [Terms.of([side_by_side(p, q) for p, q in zip(row, before, strict=True) if p != 0]) for row in moves]
        shares = defined(self.free("a", "u", "g"), sums)
        if is_updated:
            work.say("and weighted by the likelihood, they are")
            density = self.emission.density_everywhere() if self.emission.atoms else self.emission.density
            likelihoods = (substitute(plain(density), {x: point}) for point in points)
            weights = defined(self.free("w", "v", "h"), list(map(Factors, shares, likelihoods)))
            shares = [Fraction(weight, Terms(*weights)) for weight in weights]
        work.say("Dividing by their sum," if is_updated else "Hence")
        state_law(work, x, chain.given(t if is_updated else t - 1), self.law(t, shares))

    def show_forecast(self, work: Working, where: Sequence[Expr]) -> None:
        t, chain = self.t, self.chain
        if self.is_finite or not self.forecast.member:
            work.say("The forecast of {} weights its density in each state by that state's predicted law.", chain.y(t))
            return
        work.say("The forecast of the next observation, with {} integrated out, is", chain.x(t))
        law = self.forecast.mapped(lambda part: self.put(part, self.names(t, t - 1)))
        work.chain(subject(chain.y(t), chain.given(t - 1)), where=where).then("~", law.written())

    def _with_gain(self) -> list[Expr]:
        """The prediction plus the gain times its error, and the variance less the gain's share, where that is so."""
        if self.gain is None or not self.forecast.member or not (moment := self.forecast.member.moment("mean")):
            return self.updated
        expected, gain, shown = plain(moment[0]), self.gain_at(self.t), []
        for kind, slot, value in zip(self._kinds, self.slots, self.updated, strict=True):
            if kind is MeanOf:
                short = Terms(slot, Factors(gain, sum_of([self.emission.variable, *Add.make_args(-expected)])))
            else:
                slope = expected.diff(self.slots[self._kinds.index(MeanOf)])
                short = Factors(Terms(S.One, Negated(side_by_side(slope, gain))), slot)
            shown.append(short if is_zero(plain(rewritten(short, {gain: self.gain})) - value) else value)
        return shown

    def _show_sums(self, work: Working, where: Sequence[Expr]) -> None:
        t, chain, points = self.t, self.chain, [plain(point) for point, _ in self.transition.atoms]
        if not (points[0].is_Integer and points == [points[0] + k for k in range(len(points))]):
            work.say("At each step, predict the state by the law of total probability, and update by Bayes' rule.")
            return
        k, j = symbol(self.free("k", "s", "u")), symbol(self.free("j", "l", "r"))
        x, previous, y = chain.x(t), chain.x(t - 1), chain.y(t)
        where = [*where, InRange(k, points[0], points[-1])]

        def at(name: Symbol, value: Expr) -> Conditions:
            return Conditions(observed(name, value), *chain.fixed)

        def weight(value: Expr) -> Expr:
            return Factors(density_of(y, at(x, value)), _chance(x, value, chain.given(t - 1)))

        work.say("To predict, sum over the state before:")
        moved = Factors(_chance(x, k, at(previous, j)), _chance(previous, j, chain.given(t - 1)))
        work.chain(_chance(x, k, chain.given(t - 1)), where=where).equals(SumOf(moved, j, points[0], points[-1]))
        work.say("To update, weight by the likelihood of {}:", y)
        total = SumOf(weight(j), j, points[0], points[-1])
        work.chain(_chance(x, k, chain.given(t)), where=where).equals(Fraction(weight(k), total))
