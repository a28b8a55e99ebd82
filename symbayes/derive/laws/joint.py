"""The joint density as a list of terms, one for each variable, and integrating variables out of it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sympy import Add, Expr, S, Symbol, Tuple

from symbayes.algebra.conditions import AllOf, AtMost, Indicator
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import Element, Item, has_arrays, symbol, symbols_of
from symbayes.algebra.queries import Conditions, DensityOf, ProbabilityOf, observed
from symbayes.algebra.samples import ProductOver, loose_elements
from symbayes.algebra.written import Factors, plain, rewritten, settled, substitute
from symbayes.derive.context import Context
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.kernels.integrate import Integrated, integrate, written_down
from symbayes.kernels.products import Factor, depends, factors_of, over_sample, partitioned, substituted, value_at
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MixtureLaw, TableLaw, UnspecifiedLaw, case_of, combined
from symbayes.model.model import Variable
from symbayes.model.working import Explain, Working


class Term(NamedTuple):
    """One factor of the joint density. For a sample, `written` and `factors` are one member's."""

    variable: Variable | None  # None for an event
    label: Expr  # as in p(y | theta)
    written: Expr
    factors: list[Factor]
    size: Expr | None = None
    derivation: Explain | None = None  # of an event's probability

    @property
    def whole(self) -> list[Factor]:
        return self.factors if self.size is None else over_sample(self.factors, self.size)

    @property
    def whole_written(self) -> Expr:
        return self.written if self.size is None else ProductOver(self.written, self.size)

    def mentions(self, name: Symbol) -> bool:
        own = self.variable is not None and (name == self.variable.symbol or name in self.variable.partners)
        return own or any(depends(factor, name) for factor in self.factors)


class Elimination(NamedTuple):
    variable: Symbol
    untouched: list[Factor]
    result: Integrated
    of_each_member: bool


class Joint:
    """The terms that bear on some variables, given the conditions. `latent` are the other unknowns in them."""

    def __init__(
        self, targets: Sequence[Symbol], conditions: Conditions, context: Context, fixed: Sequence[Symbol] = ()
    ) -> None:
        """`fixed` are targets whose values count as known, as a density's arguments do."""
        self.conditions, self.context, self.facts = conditions, context, context.facts(conditions.also(*fixed))
        self._fixed = fixed
        self.values = conditions.fixed
        model, known = context.model, conditions.observed
        in_events = [name for event in conditions.events for name in model.random_in(event)]
        variables = model.ancestry([*targets, *known, *in_events])
        self.unknown = [variable.symbol for variable in variables if variable.symbol not in known]
        reached, waiting = set(targets), list(targets)
        events = {event: set(model.random_in(event)) for event in conditions.events}
        links = [{v.symbol, *v.parents, *v.partners} for v in variables] + list(events.values())
        while waiting:
            name = waiting.pop()
            new = {other for link in links if name in link for other in link if other not in known} - reached
            reached |= new
            waiting += new
        self.terms = [self._term(v) for v, link in zip(variables, links, strict=False) if link & reached]
        self.terms += [self._event(event) for event, link in events.items() if link & reached]
        self.latent = [name for name in self.unknown if name in reached and name not in targets]
        for name in self.latent[::-1] if events else ():
            self._censor(name)

    def law(self, name: Symbol) -> Law:
        """As declared, with the conditions' values put in."""
        law = self.context.model.variables[name].law
        return law.mapped(lambda expr: rewritten(expr, self.values)) if law.symbols & self.values.keys() else law

    def outer_support(self, name: Symbol) -> Support:
        """The bounds that hold whatever the other unknowns are. The rest are indicators among the factors."""
        lower, upper, discrete = self.law(name).support
        free = [not symbols_of(end).intersection(self.unknown) for end in (lower, upper)]
        return Support(
            plain(lower) if free[0] else S.NegativeInfinity, plain(upper) if free[1] else S.Infinity, discrete
        )

    def eliminate(self, terms: Sequence[Term], latent: Collection[Symbol]) -> tuple[list[Factor], list[Elimination]]:
        """Integrates the latent variables out of the terms' product, each time choosing one with a closed form."""
        done: list[Elimination] = []
        terms = list(terms)
        for name in reversed([name for name in latent if isinstance(name, Element)]):
            terms = self._eliminate_members(name, terms, done)
        factors = [factor for term in terms for factor in term.whole]
        waiting = [name for name in reversed(list(latent)) if not isinstance(name, Element)]
        while waiting:
            attempts = []
            for name in waiting:
                untouched, involved = partitioned(factors, name)
                attempts.append(Elimination(name, untouched, self._integrate(involved, name, name), False))
                if self._is_unconditional(attempts[-1].result) and attempts[-1].result.is_closed:
                    break
            else:
                attempts.reverse()
            done.append(attempts[-1])
            waiting.remove(done[-1].variable)
            factors = done[-1].untouched + done[-1].result.factors
        for step in done:
            self.context.provide(c for c in step.result.provided if not symbols_of(c).intersection(self.unknown))
        return factors, done

    def _censor(self, name: Symbol) -> None:
        """An observation that is only known to lie in a range gives the probability of that range as its likelihood."""
        own, *events = [term for term in self.terms if term.mentions(name)]
        if not events or own.size is not None or not all(isinstance(term.written, Indicator) for term in events):
            return
        parents = own.label.conditions
        event = AllOf(*(term.written.args[0] for term in events)).reduced()
        result = self._integrate([f for term in (own, *events) for f in term.factors], name, name)
        if len(self.context.model.random_in(event)) > 1 or not result.is_closed or result.provided:
            return
        label, value = ProbabilityOf(event, parents, name), self.facts.tidy(result.value)

        def derivation(work: Working) -> None:
            work.say("All that is known of {} is that {}, so its likelihood is", name, event)
            chain = work.chain(label, inline=True)
            if result.method not in ("terms", "components") and not self.law(name).atoms:
                chain.equals(written_down(factors_of(self.law(name).density, self.facts), name, result.support))
            chain.equals(value)

        known = Term(None, label, value, factors_of(value, self.facts), derivation=derivation)
        self.terms = [*(term for term in self.terms if not term.mentions(name)), known]
        self.latent.remove(name)

    def _is_unconditional(self, result: Integrated) -> bool:
        return not any(symbols_of(condition).intersection(self.latent) for condition in result.provided)

    def _eliminate_members(self, name: Element, terms: list[Term], done: list[Elimination]) -> list[Term]:
        involved = [term for term in terms if term.mentions(name)]
        size = self.context.model.variables[name].size
        parts = [part for term in involved for factor in term.factors for part in factor]
        if any(term.size != size for term in involved) or any(
            name in symbols_of(part) - loose_elements(part) for part in parts
        ):
            raise CannotDerive("the members of {} cannot be integrated out one at a time here", name)
        member = symbol(name.name)  # an integral binds a plain symbol
        factors = substituted([f for term in involved for f in term.factors], {name: member}, self.facts)
        result = self._integrate(factors, name, member)
        done.append(Elimination(name, [], result, True))
        rest = [term for term in terms if not term.mentions(name)]
        return [*rest, Term(None, S.One, result.value, result.factors, size)]

    def _integrate(self, factors: list[Factor], name: Symbol, x: Symbol) -> Integrated:
        law = self.law(name)
        if not isinstance(law, TableLaw | MixtureLaw):
            return integrate(factors, x, self.outer_support(name), self.facts)
        law = law.mapped(lambda expr: rewritten(expr, {name: x}))
        return average(factors, law, self.facts)

    def _term(self, variable: Variable) -> Term:
        name, law = variable.symbol, self.law(variable.symbol)
        if isinstance(law, UnspecifiedLaw):
            raise CannotDerive("only {} is declared, with `any`; nothing else about it can be derived", law.density)
        at = self.values.get(name, name)
        if single := [s for s in law.symbols if isinstance(s, Item) and s.sample in self.unknown]:
            raise CannotDerive("{} depends on the one member {}, which cannot be integrated out here", name, single[0])
        group = [v.symbol for v in self.context.model.ancestry([name]) if v.symbol in variable.partners | {name}]
        given = [p for p in self.context.model.random_in(Tuple(*variable.parents)) if p not in group]
        label = DensityOf(Conditions(*map(self._observed, given)), *map(self._observed, group))
        if isinstance(law, TableLaw | MixtureLaw):
            written = law.density_everywhere() if law.atoms else law.density
            if name in self.unknown and name not in self._fixed:  # it is summed over by its own weights
                return Term(variable, label, written, [], variable.size)
        else:
            bounds = self._moving_bounds(law)
            written = Factors(law.density, *map(Indicator, bounds)) if bounds else law.density
        if at != name:
            self._refuse_impossible(law, at)
            written = settled(rewritten(written, {name: at}))
        if has_arrays(written) or law.family == "Categorical":
            from symbayes.derive.multivariate.factors import scalar_term

            return Term(variable, label, *scalar_term(law, at, written, self.unknown, self.facts), variable.size)
        return Term(variable, label, written, factors_of(written, self.facts), variable.size)

    def _observed(self, name: Symbol) -> Expr:
        return observed(name, self.values.get(name))

    def _moving_bounds(self, law: Law) -> list[Expr]:
        x, (lower, upper, _) = law.variable, law.support
        bounds = [(lower, AtMost(plain(lower), x)), (upper, AtMost(x, plain(upper)))]
        return [bound for end, bound in bounds if symbols_of(end).intersection(self.unknown)]

    def _refuse_impossible(self, law: Law, at: Expr) -> None:
        if self.facts.holds(substitute(plain(law.possible()), {law.variable: at})) is False:
            raise DoesNotExist(
                "{} is impossible: it lies outside the support, {}", observed(law.variable, at), law.possible()
            )

    def _event(self, event: Expr) -> Term:
        written = Indicator(rewritten(event, self.values))
        return Term(None, written, written, factors_of(written, self.facts))


def average(factors: Sequence[Factor], law: Law, facts: Facts) -> Integrated:
    """The mean of a product under a law: over its points, over its components, or against its density."""
    x = law.variable
    if isinstance(law, TableLaw):
        free, varying = partitioned(factors, x)
        terms = [mass * facts.decided(value_at(varying, {x: point})) for point, mass in possible_atoms(law, facts)]
        return Integrated([*free, (Add(*terms), S.One)], [], "listing", law.support, factors, detail=terms, variable=x)
    if isinstance(law, MixtureLaw):
        components = [(weight, part) for weight, part in law.components if facts.sign(plain(weight)) != 0]
        parts = [average([*factors_of(w, facts), *factors], part, facts.also(*case_of(w))) for w, part in components]
        cases = [weight if case_of(weight) else S.One for weight, _ in components]
        total = plain(combined(cases, [part.value for part in parts]))
        provided = [condition for part in parts for condition in part.provided]
        return Integrated([(total, S.One)], provided, "components", law.support, factors, parts, variable=x)
    support = Support(plain(law.support.lower), plain(law.support.upper), law.support.discrete)
    inside = facts.within(x, support)
    return integrate([*factors, *factors_of(law.density, inside)], x, support, facts)


def possible_atoms(law: Law, facts: Facts) -> list[tuple[Expr, Expr]]:
    """The points with their masses, less those that have none. A function need not be defined there."""
    return [(plain(point), plain(mass)) for point, mass in law.atoms if facts.sign(plain(mass)) != 0]


def as_table(law: Law, facts: Facts, most: int) -> TableLaw | None:
    """A law on whole numbers, point by point, if it has at most this many."""
    x, lower, upper = law.variable, plain(law.support.lower), plain(law.support.upper)
    if not (law.is_discrete and (count := upper - lower + 1).is_Integer and count <= most):
        return None
    return TableLaw(x, [(lower + k, facts.tidy(substitute(plain(law.density), {x: lower + k}))) for k in range(count)])
