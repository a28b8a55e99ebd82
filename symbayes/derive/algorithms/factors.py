"""One factor of a mean-field approximation: its logarithm is the expected log joint, which is then recognised."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any

from sympy import Add, Expr, ImmutableMatrix, S, Symbol, Tuple, log

from symbayes.algebra.kernel import Kernel, Support
from symbayes.algebra.moments import Constant, Expected, LogJoint, meaning_of, moments_in, query_of
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.queries import Conditions, VarianceOf, density_of
from symbayes.algebra.samples import in_totals, reindexed
from symbayes.algebra.tidy import size
from symbayes.algebra.written import (
    Answered,
    Exp,
    Factors,
    Fraction,
    Log,
    Named,
    Negated,
    Raised,
    Terms,
    Transposed,
    Vector,
    plain,
    substitute,
)
from symbayes.derive.algorithms.assignments import at_places, plates_of
from symbayes.derive.algorithms.expectation import Expectation
from symbayes.derive.algorithms.log_joint import as_one_condition, general_member
from symbayes.derive.algorithms.log_terms import (
    as_factors,
    as_fraction,
    is_binary,
    is_label,
    plus_constant,
    share_of,
    without_short_names,
    written_sum,
)
from symbayes.derive.context import Context
from symbayes.derive.working.peak_steps import log_terms
from symbayes.derive.working.wording import article, side_by_side, state_law, weighted_sum
from symbayes.errors import CannotDerive, Improper
from symbayes.families import all_families
from symbayes.families.family import Member
from symbayes.kernels.any_space import integral_over, normalise
from symbayes.kernels.naming import Normalised
from symbayes.kernels.products import over_sample, partitioned
from symbayes.kernels.tails import NoIntegral
from symbayes.model.laws import Law, MemberLaw, TruncatedLaw
from symbayes.model.model import Variable
from symbayes.model.working import Chain, Step, Working


class BestFactor:
    """Of a block of variables, or of the general member of a sample, whose free letters have `ranges`."""

    def __init__(self, block: Sequence[Symbol], expectation: Expectation, context: Context) -> None:
        self.joint = joint = expectation.joint
        self.block, self.declared = block, joint.model.variables[block[0]]
        self.names, self.ranges = list(block), tuple[Expr, ...]()
        if self.declared.plates:
            member, self.ranges = general_member(self.declared, context)
            self.names = [member]
        self.quantity = Tuple(*self.names) if block[1:] else self.names[0]
        self.expectation = expectation.holding(self.names)
        self.terms = joint.terms_with(self.names, self.ranges)
        self.pieces = [piece.holding(self._holds) for piece in joint.pieces(self.terms, self.names)]
        self._refuse_shared_gates()
        self.averaged = list(map(self.expectation.of_piece, self.pieces))
        self.exponent = Add(*(piece.value for piece in self.averaged))
        self.assumptions = expectation.ranges_in(self.exponent)
        self.facts = joint.facts.also(*self.ranges, *self.assumptions)
        self.provided: list[Expr] = []
        self._taken = context.names_taken()
        self.is_label = not block[1:] and is_label(self.declared.law)
        self.laws = [self._of_label()] if self.is_label else self._recognised()

    @property
    def law(self) -> Law:
        return self.laws[0]

    @cached_property
    def quadratic(self) -> tuple[Expr, Expr] | None:
        """Of a block of normal variables: the precision matrix, and the coefficients of the linear terms."""
        if not self.block[1:] or any(law.shape or not law.traits.is_gaussian for law in self.laws):
            return None
        slopes = [in_totals(self.exponent.diff(x)) for x in self.names]
        precision = ImmutableMatrix([[self.facts.tidy(-slope.diff(x)) for x in self.names] for slope in slopes])
        linear = ImmutableMatrix(
            [self.facts.tidy(substitute(slope, dict.fromkeys(self.names, S.Zero))) for slope in slopes]
        )
        return None if self._holds(precision) else (precision, linear)

    @cached_property
    def whole_law(self) -> Law | None:
        """Of the factor as one, if it has a name."""
        if self.quadratic is None:
            return None if self.block[1:] else self.law
        from symbayes.algebra.matrices.nodes import ArraySymbol
        from symbayes.model.array_laws import ArrayLaw, ArrayMember

        precision, linear = self._named_quadratic
        family = next(family for family in all_families() if family.is_gaussian and family.space)
        form = next(form for form in family.forms if "precision" in form.names)
        member = ArrayMember(family, [Factors(Raised(precision, S.NegativeOne), linear), precision], form)
        return ArrayLaw(ArraySymbol("the block", (len(self.block), 1)), member)

    @property
    def _named_quadratic(self) -> tuple[Expr, Expr]:
        assert self.quadratic is not None
        mark = "" if self._taken.isdisjoint(("Lambda", "h")) else "_star"
        return Named(self.quadratic[0], f"Lambda{mark}"), Named(self.quadratic[1], f"h{mark}")

    @property
    def variables(self) -> list[Variable]:
        """As a model would declare them, along named indices."""
        letters, plates = plates_of(self.ranges)
        laws = (law.mapped(lambda expr: at_places(plain(expr), letters)) if letters else law for law in self.laws)
        return [
            Variable(x, law, law.symbols & set(self.block), plates) for x, law in zip(self.block, laws, strict=True)
        ]

    def log_density(self, conditions: Conditions) -> Expr:
        """`log q(x)`, by its definition."""
        whole = Exp(Expected(LogJoint(), self.expectation.name))
        return Log(Answered(whole, density_of(self.quantity, conditions)))

    def claim(self, conditions: Conditions) -> Step:
        density = Factors(*(law.density_everywhere() for law in self.laws))
        return Step(
            self.log_density(conditions), "=", Terms(Log(density), Constant()), None, tuple(self.names), self.ranges
        )

    def _holds(self, expr: Expr) -> bool:
        return not symbols_of(expr).isdisjoint(self.names)

    def _refuse_shared_gates(self) -> None:
        for piece in self.pieces:
            for gate in piece.gates:
                if others := self.expectation.unknown_in(Tuple(gate, piece.weight)):
                    cause = "{} and {} bound each other, so no product of factors is found for them"
                    raise CannotDerive(cause, self.quantity, others[0])

    def _of_label(self) -> Law:
        x, last = self.names[0], plain(self.declared.law.support.upper)
        if not is_binary(self.declared.law):
            return Law(x, Support(S.One, last, True), share_of(self.averaged, x, x, self.declared.law))
        if any(piece.gates for piece in self.pieces):
            chance = share_of(self.averaged, x, S.One, self.declared.law)
        else:
            chance = Fraction(S.One, Terms(S.One, Exp(-self.log_odds)))
        binary = next(family for family in all_families() if family.is_binary)
        return MemberLaw(x, Member(binary, [chance]))

    @cached_property
    def log_odds(self) -> Expr:
        ends = (substitute(self.exponent, {self.names[0]: value}) for value in (S.One, S.Zero))
        return next(ends) - next(ends)

    def _recognised(self) -> list[Law]:
        """In a block, the last given the others, and so on back to the first."""
        gates = (reduce(over_sample, p.plates, [(gate, S.One) for gate in p.gates]) for p in self.pieces)
        factors = [*as_factors(self.averaged, self.names, self.facts), *(gate for some in gates for gate in some)]
        laws: list[Any] = []
        for x, name in reversed(list(zip(self.names, self.block, strict=True))):
            prior = self.joint.model.law_of(name)
            lower, upper = (plain(reindexed(end, self._places)) for end in prior.support[:2])
            support = Support(lower, upper, prior.support.discrete)
            untouched, involved = partitioned(factors, x)
            try:
                self.normalised = found = normalise(involved, x, support, self.facts, prior.member, "star")
            except NoIntegral as error:
                raise Improper(f"the factor of {{}} is improper: {error.cause}", x, *error.formulas) from None
            if not found.found:
                cause = "the factor of {} has no closed form: no standard family has the logarithm {}"
                raise CannotDerive(cause, x, written_sum(self.averaged))
            laws.insert(0, found.law().mapped(lambda part: as_fraction(without_short_names(part))))
            if not all(v.law.normalised for v in self.joint.model.variables.values()):  # else it is sure to be proper
                self.provided += [need for need in found.provided if symbols_of(need).isdisjoint(self.names)]
            if x != self.names[0]:
                factors = untouched + integral_over(involved, x, support, self.facts).factors
        return laws

    @property
    def _places(self) -> dict[Expr, Expr]:
        return self.declared.places(self.names[0]) if self.ranges else {}

    def show(self, work: Working, conditions: Conditions, general: Expr) -> None:
        """`general` marks a step as one about any laws of the other unknowns."""
        name, where = self.expectation.name, [*as_one_condition(self.ranges), general]
        work.say("Keep the terms that hold {}, and average over the other factors:", self.quantity)
        chain = work.chain(self.log_density(conditions), varying=self.names, where=where)
        is_averaged = any(self.expectation.unknown_in(piece.value) for piece in self.pieces)
        average = (lambda body: Expected(body, name)) if is_averaged else (lambda body: body)
        chain.equals(plus_constant(average(Terms.of([self.joint.logarithm(term) for term in self.terms]))))
        chain.equals(plus_constant(average(written_sum(self.pieces))), "drop terms free of {}", self.quantity)
        chain.equals(plus_constant(written_sum(self.averaged)), *self._why())
        if self.is_label:
            self._show_label(work, chain)
        elif self.quadratic is not None:
            (precision, linear), x = self._named_quadratic, Vector(*self.names)
            square = Fraction(Factors(Transposed(x), precision, x), S(2))
            chain.equals(Terms(Negated(square), Factors(Transposed(linear), x), Constant()), "collect terms")
            work.say("where")
            for name in (precision, linear):
                work.chain(name).equals(name.args[0])
            work.say("This is the logarithm of a multivariate normal density, so")
        elif self.block[1:]:
            work.say("Read this as a function of {} first, and then integrate that out:", self.names[-1])
        else:
            if isinstance(self.normalised, Normalised):
                chain.equals(plus_constant(self._collected(self.normalised.kernel)), "collect terms")
            assert self.law.member is not None
            kind = "mass function" if self.law.is_discrete else "density"
            title = ("truncated " if isinstance(self.law, TruncatedLaw) else "") + self.law.member.family.title
            work.say(f"This is the logarithm of {article(title)} {kind}. Reading off its parameters,")
        self.state(work, conditions)

    def state(self, work: Working, conditions: Conditions) -> None:
        if self.quadratic is not None and self.whole_law:
            state_law(work, Vector(*self.names), conditions, self.whole_law)
            return
        with work.provided(as_one_condition(self.ranges)):
            for position, law in reversed(list(enumerate(self.laws))):
                state_law(work, law.variable, conditions.also(*self.names[:position]), law)

    def _why(self) -> tuple[Any, ...]:
        spreads = [name for name in moments_in(self.exponent) if isinstance(query_of(name), VarianceOf)]
        if spreads:
            return ("a square's mean is the mean's square plus the variance",)
        return (
            ("the factors are independent",)
            if len({meaning.about for n in moments_in(self.exponent) if (meaning := meaning_of(n))}) > 1
            else ()
        )

    def _collected(self, kernel: Kernel) -> Expr:
        terms = sorted(log_terms(kernel, self.facts), key=lambda term: (not isinstance(term[1], log), -size(term[1])))
        return weighted_sum(terms)

    def _show_label(self, work: Working, chain: Chain) -> None:
        x = self.names[0]
        if not is_binary(self.declared.law) or any(piece.gates for piece in self.pieces):
            work.say("Exponentiating, and scaling the probabilities to a total of 1,")
            return
        chain.equals(plus_constant(side_by_side(x, self.log_odds)), "collect terms")
        work.say("The coefficient of {} is its log odds, so", x)
