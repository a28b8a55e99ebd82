"""The joint density as a list of terms, one for each variable, and integrating variables out of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from sympy import Expr, S, Symbol

from symbayes.algebra.conditions import FALSE, TRUE, AllOf, AnyOf, Equal, Indicator
from symbayes.algebra.gammas import with_gammas_evaluated
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import EACH, At, Element, contains, index, occurs_in, symbol, symbols_of
from symbayes.algebra.queries import Conditions, Others, Part, ProbabilityOf
from symbayes.algebra.samples import Aggregate, ends_of, has_indices, index_of, reindexed
from symbayes.algebra.written import Terms, plain, rewritten
from symbayes.derive.context import Context
from symbayes.derive.laws.term_building import TermBuilder, is_a_factor
from symbayes.derive.laws.terms import Term, blanket, picked_member
from symbayes.derive.working.integral_steps import MAX_SHOWN_TERMS
from symbayes.errors import CannotDerive
from symbayes.kernels.any_space import any_array, depth, integral_over
from symbayes.kernels.averages import average
from symbayes.kernels.integrated import Integrated, written_down
from symbayes.kernels.products import Factor, factors_of, inverse, partitioned, product, substituted, tidied
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MixtureLaw, TableLaw
from symbayes.model.model import Variable
from symbayes.model.working import Working

if TYPE_CHECKING:
    from symbayes.kernels.spaces.kernel import Completed


class Elimination(NamedTuple):
    variable: Symbol
    untouched: list[Factor]
    result: Integrated
    of_each_member: bool
    square: Completed | None = None  # in a target, completed first


class Joint(TermBuilder):
    """The terms that bear on some variables, given the conditions. `latent` are the other unknowns in them."""

    def __init__(
        self, targets: Sequence[Symbol], conditions: Conditions, context: Context, fixed: Sequence[Symbol] = ()
    ) -> None:
        """`fixed` are targets whose values count as known, as a density's arguments do."""
        self.conditions, self.context, self.facts = conditions, context, context.facts(conditions.also(*fixed))
        self._fixed, self._targets = fixed, targets
        self.values = conditions.fixed
        self.done: list[Elimination] = []  # the samples that had to go before a member could be set apart
        model, known = context.model, conditions.observed
        in_events = [name for event in conditions.events for name in model.random_in(event)]
        variables = model.ancestry([*targets, *known, *in_events, *(part.variable for part in conditions.parts)])
        named = {*targets, *known, *in_events}
        variables = [v for v in variables if v.symbol in named or not self._is_one_of_many(v.symbol)]
        singled = [
            v.symbol for v in variables if model.is_member(v.symbol) and model.owner(v.symbol.sample) not in known
        ]
        singled += [name for name in targets if model.is_member(name) and name.sample in known]
        singled = [name for name in singled if not (name in fixed and name.sample in fixed)]
        seen = {v.symbol: self._seen(v, variables, singled) for v in variables if v.plates and v.symbol not in known}
        self.unknown = [v.symbol for v in variables if v.symbol not in known and seen.get(v.symbol, FALSE) == FALSE]
        events = {event: set(model.random_in(event)) for event in conditions.events}
        links = [{v.symbol, *v.parents, *v.partners} for v in variables] + list(events.values())
        reached = self._reached(links)
        self.terms = [self.term(v, seen) for v, link in zip(variables, links, strict=False) if link & reached]
        self.terms += [self._event(event) for event, link in events.items() if link & reached]
        self.latent = [name for name in self.unknown if name in reached and name not in targets]
        if singled := [
            name for name in singled if name in reached or name.sample in reached and self._is_one_of_many(name)
        ]:
            self._set_apart(singled)
        for name in self.latent[::-1] if events else ():
            self._censor(name)

    @property
    def has_arrays(self) -> bool:
        return any_array([*self._targets, *self.latent, *(step.variable for step in self.done)])

    @property
    def mark(self) -> str:
        """The subscript of what the data have updated: `n` only where they have a size."""
        seen = (*self.conditions.observed, *self._fixed)
        is_sized = any(isinstance(name, Element) or name.is_Matrix and symbol("n") in name.shape for name in seen)
        return "n" if is_sized else "star"

    def _is_one_of_many(self, name: Symbol) -> bool:
        """Whether a member that is a variable of its own is within its sample's plates, as against before them."""
        model = self.context.model
        return model.is_member(name) and model.variables[name.sample].contains(name) != FALSE

    def _reached(self, links: Sequence[set[Symbol]]) -> set[Symbol]:
        """The targets, and the unknowns that a chain of terms ties to them."""
        unknown, beside = set(self.unknown), defaultdict(list)
        for link in links:
            for name in link:
                beside[name].append(link)
        reached, waiting = set(self._targets), list(self._targets)
        while waiting:
            new = {other for link in beside[waiting.pop()] for other in link & unknown} - reached
            reached |= new
            waiting += new
        return reached

    def _seen(self, sample: Variable, variables: Sequence[Variable], singled: Sequence[At]) -> Expr:
        """The condition on the indices of those members of a sample that are observed.

        It is `TRUE` where all the others are set apart. Short of that, the others must have no bearing on anything.
        """
        model, name = self.context.model, sample.symbol
        parts = [part for part in self.conditions.parts if part.variable == name]
        members = [other for other in self.conditions.observed if isinstance(other, At) and model.owner(other) == name]
        if not parts and not members:
            return FALSE
        if any(self._leaves_out_just(member, part, sample) for member in singled for part in parts):
            return TRUE
        has_children = any(name in v.parents for v in variables if v.symbol not in singled)
        if has_children or sample.is_chain or self.values.keys() & members:
            raise CannotDerive("only some members of {} are known here, so this needs their number", symbol(name.name))
        general = [index(sample.letter) if place == EACH else place for place in sample.law.variable.indices]
        ways = [
            *(part.holds_at(*general) for part in parts),
            *(AllOf(*map(Equal, general, m.indices)) for m in members),
        ]
        return Facts(self.facts.conditions).also(sample.contains(name.at(*general))).decided(plain(AnyOf(*ways)))

    def _leaves_out_just(self, member: At, part: Part, sample: Variable) -> bool:
        if isinstance(part, Others) or member.sample != sample.symbol:
            return isinstance(part, Others) and part.member == member
        (first, last), (start, end), (at,) = ends_of(sample.plates[0]), part.args[1:], member.indices
        gaps = ((at - first, start - first - 1, end - last), (at - last, start - first, end - last + 1))
        return any(all(self.facts.sign(gap) == 0 for gap in way) for way in gaps)

    def _set_apart(self, members: Sequence[At]) -> None:
        """Keeps what bears on these members, once each is a variable beside the others of its sample."""
        model, terms = self.context.model, self.terms
        others = {member.sample for member in members}
        for name in reversed([name for name in self.latent if isinstance(name, Element) and name not in others]):
            if others.isdisjoint(self.latent) and others.isdisjoint(v.symbol for v in model.ancestry([name])):
                continue  # the member picks one of this sample, which is clear only once it has been set apart
            terms = self._eliminate_members(name, terms, self.done)
        for member in members:
            parts = (blanket(term, member, self.facts, own=False) for term in terms)
            terms = [term for found in parts for term in (*found.pieces, *found.remainder)]
        gone = {step.variable for step in self.done}
        links = [{*map(model.owner, term.symbols)} - gone for term in terms]
        reached = self._reached(links)
        self.terms = [term for term, link in zip(terms, links, strict=True) if link & reached]
        self.latent = [name for name in self.latent if name in reached]

    def outer_support(self, name: Symbol) -> Support:
        """The bounds that hold whatever the other unknowns are. The rest are indicators among the factors."""
        return self._outer(self.law(name).support)

    def _outer(self, support: Support) -> Support:
        lower, upper, discrete = support
        free = [not self._has_unknown(end) for end in (lower, upper)]
        return Support(
            plain(lower) if free[0] else S.NegativeInfinity, plain(upper) if free[1] else S.Infinity, discrete
        )

    def eliminate(self, terms: Sequence[Term], latent: Collection[Symbol]) -> tuple[list[Factor], list[Elimination]]:
        """Integrates the latent variables out of the terms' product, each time choosing one with a closed form."""
        done, terms = list(self.done), list(terms)
        for name in reversed([name for name in latent if isinstance(name, Element)]):
            terms = self._eliminate_members(name, terms, done)
        factors = [factor for term in terms for factor in term.whole]
        waiting = sorted((name for name in latent if not isinstance(name, Element)), key=depth)[::-1]
        vectors = [name for name in self._targets if depth(name) == 2 and name not in self._fixed]
        while waiting:
            square = None
            if vectors and depth(waiting[0]) < 2:  # a mean's square is completed before its variance goes
                from symbayes.kernels.spaces.integrals import with_square_completed

                factors, square = with_square_completed(factors, vectors.pop(), self.facts, waiting)
            done.append(self._next(factors, waiting)._replace(square=square))
            waiting.remove(done[-1].variable)
            factors = done[-1].untouched + done[-1].result.factors
        for step in done if not (self.has_arrays and self.has_proper_priors) else ():
            self.context.provide(c for c in step.result.provided if not self._has_unknown(c))
        return factors, done

    def _next(self, factors: list[Factor], waiting: Sequence[Symbol]) -> Elimination:
        """The first with a closed form that holds whatever the others are, or else just the first."""
        weighted = [self.law(name) for name in waiting if self._is_by_weights(self.context.model.variables[name])]
        attempts, refusals = [], []
        for name in (name for name in waiting if not any(name in law.symbols for law in weighted)):
            untouched, involved = partitioned(factors, name)
            try:
                attempts.append(Elimination(name, untouched, self._integrate(involved, name, name), False))
            except CannotDerive as error:
                refusals.append(error)
                continue
            if self._is_unconditional(attempts[-1].result) and attempts[-1].result.is_closed:
                return attempts[-1]
        if not attempts or refusals and not attempts[0].result.is_closed:
            raise refusals[0]
        return attempts[0]

    @property
    def has_proper_priors(self) -> bool:
        """Then the posterior is proper for almost all data."""
        return all(term.variable.law.normalised for term in self.terms if term.variable)

    @property
    def is_impossible(self) -> bool:
        """By a factor that is constant in the unknowns, which no kernel would keep."""
        return any(term.vanishes(self.unknown, self.facts.data) for term in self.terms if term.variable)

    def _censor(self, name: Symbol) -> None:
        """An observation that is only known to lie in a range gives the probability of that range as its likelihood."""
        own, *events = [term for term in self.terms if term.mentions(name)]
        if not events or own.plates or not all(isinstance(term.written, Indicator) for term in events):
            return
        parents = own.label.conditions
        event = AllOf(*(term.written.args[0] for term in events)).reduced()
        result = self._integrate([f for term in (own, *events) for f in term.factors], name, name)
        if len(self.context.model.random_in(event)) > 1 or not result.is_closed or result.provided:
            return
        label, value = ProbabilityOf(event, parents, name), self.facts.tidy(result.value)

        def derivation(work: Working) -> None:
            if ("censored", value) in work.stated:
                work.say("Likewise, {}.", Equal(label, value))
                work.vouch(label, "=", value)
                return
            work.stated.add(("censored", value))
            work.say("All that is known of {} is that {}, so its likelihood is", name, event)
            chain = work.chain(label, inline=True)
            is_one_integral = result.method not in ("terms", "components") and not contains(value, Indicator)
            if is_one_integral and not self.law(name).atoms:
                chain.equals(written_down(factors_of(self.law(name).density, self.facts), name, result.support))
            if result.method == "listing" and len(result.detail) <= MAX_SHOWN_TERMS and self.law(name).is_discrete:
                constant = product(partitioned(result.integrand, name)[0])
                terms = (self.facts.tidy(with_gammas_evaluated(constant * term)) for term in result.detail)
                chain.equals(Terms.of(list(terms)))
            chain.equals(value)

        known = Term(None, label, value, factors_of(value, self.facts), derivation=derivation)
        self.terms = [*(term for term in self.terms if not term.mentions(name)), known]
        self.latent.remove(name)

    def _is_unconditional(self, result: Integrated) -> bool:
        return not any(symbols_of(condition).intersection(self.latent) for condition in result.provided)

    def _eliminate_members(self, name: Element, terms: list[Term], done: list[Elimination]) -> list[Term]:
        """Each member by itself, which takes that no factor holds two of them."""
        sample = self.context.model.variables[name]
        involved = [term for term in terms if any(getattr(s, "sample", None) == name for s in term.symbols)]
        refusal = CannotDerive("the members of {} cannot be integrated out one at a time here", name)
        if any(
            self.context.model.is_member(term.variable.symbol) and term.variable.symbol.sample == name
            for term in involved
            if term.variable
        ):
            raise refusal
        if any(
            term.variable and term.variable is not sample and self._is_by_weights(term.variable) for term in involved
        ):
            raise refusal
        kept = [term for term in terms if term not in involved]
        if all(term.plates == sample.plates and not has_indices(term.written) for term in involved):
            if any(occurs_in(name, term.written, Aggregate) for term in involved):
                raise refusal
            done.append(Elimination(name, [], result := self._over_member(name, involved), True))
            return [*kept, Term(None, S.One, result.value, result.factors, sample.plates)]
        running = [index_of(plate) for term in involved if term.variable is not sample for plate in term.plates]
        own = self.term(sample, {}).with_named_index(running)
        general = own.each.points[-1].variable

        def pieces(member: At, among: Sequence[Term]) -> list[Term]:
            blankets = [blanket(term, member, self.facts.also(sample.contains(member))) for term in among]
            if any(found.is_shared for found in blankets):
                raise refusal
            return [piece for found in blankets for piece in found.pieces]

        picked, picking = picked_member(involved, name) if sample.law.normalised else (None, [])
        others = [term for term in involved if term not in picking]
        each = self._over_member(general, pieces(general, others))
        if picked is None or self._fixed or self._has_unknown(each.value):
            done.append(Elimination(name, [], each, True))
            kept.append(Term(None, S.One, each.value, each.factors, own.plates))
        if picked is not None:
            done.append(
                Elimination(picked, [], result := self._over_picked(picked, pieces(picked, others), picking), True)
            )
            kept.append(Term(None, S.One, result.value, result.factors))
        return kept

    def _over_picked(self, member: At, others: Sequence[Term], picking: Sequence[Term]) -> Integrated:
        """The mean of the terms that pick a member, given the others: its integral with them over that without."""
        top, bottom = (self._over_member(member, terms) for terms in ([*others, *picking], others))
        ratio = tidied(
            factors_of(self.facts.tidy(product(top.factors + inverse(bottom.factors))), self.facts), self.facts
        )
        own = substituted([f for term in picking for f in term.whole], {member: top.variable}, self.facts)
        if not bottom.found or bottom.found.truncated:
            return top._replace(factors=ratio, method="cases", parts=[top, bottom])
        return top._replace(
            factors=ratio,
            method="mean",
            found=bottom.found,
            detail=top.detail if member.is_Matrix and top.detail else [product(own)],
        )

    def _over_member(self, member: Symbol, pieces: Sequence[Term]) -> Integrated:
        name, sample = member.sample, self.context.model.variables[member.sample]
        x = name.alone()  # an integral binds a plain symbol
        inner = (piece.whole if member != name else piece.factors for piece in pieces)
        factors = substituted([factor for whole in inner for factor in whole], {member: x}, self.facts)
        law = self.law(name).mapped(lambda expr: rewritten(reindexed(expr, sample.places(member)), {member: x}))
        return self._integrate(factors, name, x, law)

    def _integrate(self, factors: list[Factor], name: Symbol, x: Symbol, law: Law | None = None) -> Integrated:
        law = law or self.law(name)
        beside = [other for other in (*self._targets, *self.latent) if other != name and other not in self._fixed]
        if isinstance(law, TableLaw | MixtureLaw) and not is_a_factor(law, self.unknown):
            return average(factors, law, self.facts, beside, self.mark)
        support = law.member.support if law.member and law.atoms else law.support
        return integral_over(factors, x, self._outer(support), self.facts, beside, self.mark)


def informs(name: Symbol, conditions: Conditions, context: Context) -> bool:
    """Whether some condition depends on the variable, so that its law needs Bayes' theorem."""
    model = context.model
    below = [*conditions.observed, *(part.variable for part in conditions.parts)]
    below += [other for event in conditions.events for other in model.random_in(event)]
    return any(variable.symbol == model.owner(name) for variable in model.ancestry(below))
