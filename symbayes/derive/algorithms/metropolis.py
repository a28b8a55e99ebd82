"""The Metropolis-Hastings acceptance probability: the target ratio, the proposal ratio, and what cancels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from sympy import Add, Expr, Mul, S, Symbol, Tuple

from symbayes.algebra.conditions import TRUE, AllOf, Cases, Equal, Indicator, Least, conjuncts
from symbayes.algebra.nodes import contains, has_arrays, symbols_of
from symbayes.algebra.queries import Conditions, DensityOf, Quoted, observed, subject
from symbayes.algebra.rational import same
from symbayes.algebra.samples import Aggregate, in_totals
from symbayes.algebra.written import Dotted, Exp, Factors, Fraction, Named, Raised, plain, rewritten, substitute
from symbayes.derive.context import Answer, Context, Mistake, saying
from symbayes.derive.laws.joint import Joint
from symbayes.derive.laws.members import with_members
from symbayes.derive.working.posterior_steps import without_constant_exponents
from symbayes.derive.working.wording import listed, side_by_side
from symbayes.errors import CannotDerive, InputError
from symbayes.kernels.any_space import kernel_in
from symbayes.kernels.products import Factor, factors_of, inverse, merged, product, tidied
from symbayes.model.facts import Facts
from symbayes.model.laws import Law
from symbayes.model.working import Sentence, Step, Working


class Move:
    """From the current values to the proposed ones, which `pairs` sets side by side."""

    def __init__(self, pairs: Mapping[Symbol, Symbol], conditions: Conditions, context: Context) -> None:
        self.pairs, self.conditions = pairs, conditions
        self._swap = {**pairs, **{new: old for old, new in pairs.items()}}
        self._given = context.all_facts()
        context = context.without_values(self._swap)
        for member in (old for old in pairs if old not in context.model.variables):
            inside = conjuncts(context.model.variables[member.sample].contains(member))
            context.provide([test for test in inside if not context.facts().holds(test)])
        view = with_members(Tuple(*pairs), conditions, context) or context
        joint = Joint(list(pairs), conditions, view)
        self._labels = [term.label for term in joint.terms if any(map(term.mentions, pairs))]
        self._latent, self._taken = joint.latent, context.names_taken()
        self._proposal_parents = {p for new in pairs.values() for p in context.model.variables[new].parents}
        self.current, self.proposed = (
            Tuple(*side) if side[1:] else side[0] for side in zip(*pairs.items(), strict=True)
        )
        self._prior = plain(Factors.of([joint.law(old).density_everywhere() for old in pairs]))
        for old, new in pairs.items():
            _refuse_other_kinds(joint.law(old), context.model.law_of(new))

        ranges = [test for old in pairs for test in joint.law(old).range_conditions()]
        general = context.facts(conditions.also(*pairs, *pairs.values())).also(*ranges)
        kernel = [f for f in self._target(joint) if symbols_of(Tuple(*f)).intersection(pairs)]
        bounds = [*ranges, *(base.args[0] for base, _ in kernel if isinstance(base, Indicator))]
        self.inside = general.decided(plain(AllOf(*map(self._moved, bounds))))
        self.facts = general.also(*bounds, *map(self._moved, bounds))

        self._kernel = [f for f in kernel if not isinstance(f[0], Indicator)]
        self._forward = self._proposal(context)
        back = self._swapped(factors_of(self._forward, self.facts))
        self._target_ratio = self._ratio(self._swapped(self._kernel))
        self._proposal_ratio = self._ratio(back)
        self.ratio = self._ratio(self._swapped(self._kernel) + back)

    @property
    def query(self) -> Expr:
        """By its definition, from the posterior and the proposal themselves."""
        whole = Fraction(
            Factors(self._posterior(True), self._density(True)), Factors(self._posterior(False), self._density(False))
        )
        return Named(
            self._if_inside(Least(S.One, whole)),
            "A" if "alpha" in self._taken else "alpha",
            self.current,
            self.proposed,
        )

    def answer(self) -> Answer:
        if self.inside != TRUE and self._given.holds(self.inside) is False:
            refusal = "The target is 0 unless {}, so this move is never accepted:"
            return Answer(S.Zero, saying(refusal, self.inside))
        return Answer(plain(self._if_inside(Least(S.One, self.ratio))), self._explain)

    def mistakes(self) -> Iterator[Mistake]:
        target, proposal, prior = self._target_ratio, self._proposal_ratio, self._prior
        ratios = {
            "the proposal ratio is left out, though the proposal is not symmetric": target,
            "the proposal ratio is upside down": Fraction(target, proposal),
            "the whole ratio is upside down": Fraction(S.One, self.ratio),
            "the ratio of the priors is left out": Fraction(Factors(self.ratio, prior), self._moved(prior)),
        }
        for words, ratio in ratios.items():
            yield Mistake(Sentence(words), partial(self._answer_from, ratio))

    def _answer_from(self, ratio: Expr, _: Expr) -> Expr:
        return plain(self._if_inside(Least(S.One, ratio)))

    def _target(self, joint: Joint) -> list[Factor]:
        own = [
            term._replace(factors=factors_of(term.written, joint.facts))
            if term.is_of(*self.pairs) and not term.factors
            else term
            for term in joint.terms
        ]
        factors = joint.eliminate(own, joint.latent)[0]
        return kernel_in(factors, list(self.pairs), joint.facts) if joint.has_arrays else merged(factors)

    def _proposal(self, context: Context) -> Expr:
        known = self.conditions.also(*self.pairs, *self.pairs.values())
        laws = [context.model.law_of(new) for new in self.pairs.values()]
        for law in laws:
            if others := context.unknown_in(Tuple(*law.symbols), known):
                raise InputError(
                    "the proposal {} depends on {}, which is not among the conditions", law.variable, others[0]
                )
            if not law.normalised:
                raise InputError("the constant of a proposal need not cancel, so declare {} with = or ~", law.variable)
        return rewritten(Factors.of([law.density_everywhere() for law in laws]), self.conditions.fixed)

    def _moved(self, expr: Expr) -> Expr:
        return substitute(plain(expr), self._swap)

    def _swapped(self, factors: Sequence[Factor]) -> list[Factor]:
        return [(self._moved(base), self._moved(exponent)) for base, exponent in factors]

    def _ratio(self, above: list[Factor]) -> Expr:
        """The product over its mirror image, with like factors side by side. The move made has a positive density."""
        gates = [self.facts.decided(base) for base, _ in above if isinstance(base, Indicator)]
        powers = [f for f in above if f[0] is not S.Exp1 and not isinstance(f[0], Indicator)]
        factors = _cancelled(powers + inverse(self._swapped(powers)), self.facts)
        exponent = Add(*(exponent for base, exponent in above if base is S.Exp1))
        change = self._collected(Add(*map(self._change, Add.make_args(exponent))))
        parts, tops, bottoms = [Exp(change)] if change != 0 else [], [], []
        for base, exponent in factors:
            is_paired = (mirror := self._moved(base)) != base and (mirror, -exponent) in factors
            if mirror == base:
                parts.append(Raised(base, exponent))
            elif is_paired and abs(exponent) != 1:
                if not exponent.could_extract_minus_sign():
                    parts.insert(0, Raised(Fraction(base, mirror), exponent))
            elif exponent.could_extract_minus_sign():
                bottoms.append((base, -exponent))
            else:
                tops.append((base, exponent))
        share = [Fraction(product(tops), product(bottoms)) if bottoms else product(tops)]
        return side_by_side(*share, *parts, *gates)

    def _change(self, term: Expr) -> Expr:
        """A term of the exponent, less its mirror image."""
        mirror = self._moved(term)
        if has_arrays(term):
            from symbayes.algebra.matrices.words import is_equal

            return S.Zero if is_equal(term, mirror) else term - mirror
        common, own = term.as_independent(*self._swap, as_Add=False)
        return S.Zero if same(term, mirror) else Mul(common, own - self._moved(own))

    def _collected(self, change: Expr) -> Expr:
        """A sum of squares cancels against the square about its mean, and multiples of one difference add up."""
        if not change.is_Add or has_arrays(change):
            return change
        if contains(change, Aggregate) and same(in_totals(change), S.Zero):
            return S.Zero
        scales: dict[Expr, Expr] = defaultdict(Add)
        for scale, own in (term.as_independent(*self._swap, as_Add=False) for term in change.args):
            scales[own] += scale
        return Add(*(Mul(self.facts.tidy(scale), own) for own, scale in scales.items()))

    def _if_inside(self, value: Expr) -> Expr:
        return value if self.inside == TRUE else Cases(value, self.inside, S.Zero)

    def _posterior(self, is_proposed: bool) -> Expr:
        return DensityOf(
            self.conditions, *(observed(old, new if is_proposed else old) for old, new in self.pairs.items())
        )

    def _density(self, is_back: bool) -> Expr:
        """`q(t | θ)`, or `q(θ | t)`."""
        at = self._swap if is_back else {}
        data = (observed(*pair) for pair in self.conditions.observed.items() if pair[0] in self._proposal_parents)
        given = Conditions(*(observed(old, at.get(old)) for old in self.pairs), *data)
        meaning = DensityOf(given, *(observed(new, at.get(new)) for new in self.pairs.values()))
        start, end = (list(self.pairs), list(self.pairs.values()))[:: -1 if is_back else 1]
        return Named(meaning, "q", subject(Tuple(*end), Conditions(*map(observed, start))))

    def _explain(self, work: Working) -> None:
        work.say("The move from {} to {} is accepted with probability", self.current, self.proposed)
        target = Fraction(self._posterior(True), self._posterior(False))
        proposal = Fraction(self._density(True), self._density(False))
        r = Named(
            Dotted(target, proposal), next(name for name in ("r", "R", "rho", "r_star") if name not in self._taken)
        )
        work.say("{}, where {} is the target ratio times the proposal ratio.", Least(S.One, r), r)
        if self.inside != TRUE:
            work.say("A move out of the support is never accepted, so suppose that {}.", self.inside)
        with work.provided([] if self.inside == TRUE else conjuncts(self.inside)):
            self._show_target(work, target)
            if self._proposal_ratio == 1:
                work.say("The proposal is symmetric, {}, so its ratio is 1.", Equal(*proposal.args))
                work.unprinted.append(Step(proposal, "=", S.One, where=tuple(conjuncts(self.inside))))
            else:
                work.say("The proposal ratio is")
                density = _without_gates(self._forward)
                chain = work.chain(proposal)
                if not contains(self._proposal_ratio, Indicator):
                    chain.equals(Fraction(rewritten(density, self._swap), density))
                chain.equals(self._proposal_ratio)
                is_prior = self._is_the_prior()
                work.say(
                    "The proposal is the prior, so the prior cancels in their product:" if is_prior else "Multiplying,"
                )
                work.chain(r, inline=True).equals(self.ratio)
            self._vouch_for_balance(work)
        work.say("Hence")
        work.chain(self.query, inline=True).equals(self._if_inside(Least(S.One, self.ratio)))

    def _show_target(self, work: Working, target: Expr) -> None:
        if self._latent:
            work.say(f"Integrate out {listed(len(self._latent))}.", *map(Quoted, self._latent))
        work.say(
            "The normalising constant of the target cancels, with every factor that is free of {}:",
            self.current,
        )
        chain = work.chain(target)
        if not self._latent and not any(name.is_Matrix for name in self.pairs):
            labels = side_by_side(*self._labels)
            chain.equals(Fraction(rewritten(labels, self._swap), labels))
        kernel = product(without_constant_exponents(_cancelled(self._kernel, self.facts), list(self.pairs)))
        chain.equals(Fraction(rewritten(kernel, self._swap), kernel)).equals(self._target_ratio)

    def _vouch_for_balance(self, work: Working) -> None:
        """Detailed balance: in equilibrium the move is made as often as the move back."""
        if not contains(self.ratio, Indicator):
            accepted = Least(S.One, self.ratio)
            there = Factors(self._posterior(False), self._density(False), accepted)
            back = Factors(self._posterior(True), self._density(True), rewritten(accepted, self._swap))
            work.unprinted.append(Step(there, "=", back, where=tuple(conjuncts(self.inside))))

    def _is_the_prior(self) -> bool:
        return bool(self._prior == plain(rewritten(self._forward, self._swap)))


def _cancelled(factors: list[Factor], facts: Facts) -> list[Factor]:
    """Tidying would multiply out the squares of vectors."""
    return merged(factors) if has_arrays(Tuple(*(part for f in factors for part in f))) else tidied(factors, facts)


def _without_gates(density: Expr) -> Expr:
    if not isinstance(density, Factors):
        return density
    return side_by_side(*(_without_gates(part) for part in density.args if not isinstance(part, Indicator)))


def _refuse_other_kinds(target: Law, proposal: Law) -> None:
    if target.shape != proposal.shape:
        raise InputError("the proposal {} must have the shape of {}", proposal.variable, target.variable)
    if target.is_discrete != proposal.is_discrete or any(
        law.atoms and not law.is_discrete for law in (target, proposal)
    ):
        raise CannotDerive("{} and its proposal must both have densities, or both be discrete", target.variable)
