"""Estimating a vector under a quadratic loss."""

from __future__ import annotations

from sympy import Expr, S

from symbayes.algebra.conditions import Equal, Greater
from symbayes.algebra.matrices import concrete
from symbayes.algebra.matrices.arithmetic import (
    added,
    described,
    gathered,
    inverse,
    is_listable,
    terms_of,
    times,
    transposed,
)
from symbayes.algebra.matrices.entries import explicit
from symbayes.algebra.matrices.nodes import Identity, Trace, has_unknown_arrays
from symbayes.algebra.matrices.polynomials import NotPolynomial, quadratic_in
from symbayes.algebra.matrices.signs import POSITIVE, definiteness
from symbayes.algebra.matrices.words import is_equal
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.queries import MeanOf, VarianceOf
from symbayes.algebra.written import Factors, Named, Negated, Terms, Transposed, plain
from symbayes.derive.context import Answer, in_turn
from symbayes.derive.decisions.losses import Estimate, Estimation, estimate_name
from symbayes.derive.moments import averages as moments
from symbayes.derive.moments.quadratics import trace_of_product
from symbayes.derive.working.wording import side_by_side
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.model.facts import Facts
from symbayes.model.working import Working


class QuadraticLoss:
    """The loss is `(t - target)' weights (t - target)` plus `rest`, which is free of `t`."""

    def __init__(self, problem: Estimation) -> None:
        self.problem, self.conditions, self.context = problem, problem.conditions, problem.context
        t, quantity, self.facts = problem.t, plain(problem.quantity), problem.context.facts(problem.conditions)
        if quantity.shape[1] != 1:
            raise CannotDerive(f"an estimate is of a number or a vector, and this is {described(quantity)}")
        try:
            weights, first, constant = quadratic_in(plain(problem.written), t)
        except NotPolynomial:
            example = "(t - theta)' Q (t - theta)"
            raise CannotDerive(f"for a vector, the loss has to be quadratic in the estimate, like {example}") from None
        if self.context.unknown_in(weights, self.conditions):
            raise CannotDerive("for a vector, the weights of a quadratic loss cannot depend on what is unknown")
        self.weights, self.needs = weights, _needs_to_be_definite(weights, self.facts)
        linear = added(t * 0, *(times(-S.Half, term) for term in terms_of(first)))
        is_direct = is_equal(linear, times(weights, quantity))
        self.target = quantity if is_direct else times(inverse(weights), gathered(linear))
        explained = times(transposed(self.target), weights, self.target)
        self.rest = S.Zero if is_equal(constant, explained) else constant - explained
        self._between = [] if isinstance(weights, Identity) else [weights]

    def estimate(self) -> Estimate:
        t, mean = self.problem.t, self._asked(MeanOf, self.target)
        best, gap = moments.mean(self.target, self.conditions, self.context), Terms(t, Negated(mean))

        def proviso(work: Working) -> None:
            if self.needs:
                words = "The expected loss is least at {}, provided that {} is positive definite."
                work.say_provided(words, Equal(t, mean), self.weights, conditions=self.needs)

        def explain(work: Working) -> None:
            work.say("Add and subtract {} inside the quadratic form. The cross terms have mean zero, so", mean)
            chain = work.chain(self.problem.risk).equals(self._asked(MeanOf, plain(self.problem.written)))
            chain.equals(Terms(Factors(Transposed(gap), *self._between, gap), self._floor()))
            work.say("Only the first term depends on {}.", t)
            if not self.needs:
                work.say("It is positive, except at {}, where it is zero.", Equal(t, mean))
            proviso(work)
            best.explain(work)
            work.say("So the estimate is")
            work.chain(Named(best.value, estimate_name(self.problem)), inline=True).equals(mean)

        return Estimate(best.value, explain, proviso=proviso)

    def least(self) -> Answer:
        spread = moments.variance(self.target, self.conditions, self.context)
        rest = moments.mean(self.rest, self.conditions, self.context)
        value = self.facts.tidy(trace_of_product(self.weights, spread.value) + rest.value)
        return Answer(value, in_turn(spread.explain, rest.explain), via=self._floor())

    def _floor(self) -> Expr:
        floor = Trace(side_by_side(*self._between, self._asked(VarianceOf, self.target)))
        return floor if self.rest == 0 else Terms(floor, self._asked(MeanOf, self.rest))

    def _asked(self, kind: type, body: Expr) -> Expr:
        return moments.asked(kind, body, self.conditions, self.context)


def _needs_to_be_definite(weights: Expr, facts: Facts) -> list[Expr]:
    """What the facts leave open: the leading minors where the entries are known, else `weights > 0`."""
    known = facts.data.put_in(weights)
    if definiteness(known, facts.signs) == POSITIVE:
        return []
    minors = concrete.leading_minors(explicit(known)) if is_listable(known) and not has_unknown_arrays(known) else []
    needs = [Greater(minor, S.Zero) for minor in dict.fromkeys(minors)]
    if not symbols_of(known) or any(facts.holds(need) is False for need in needs):
        cause = "the matrix {} of the loss is not positive definite"
        raise DoesNotExist(f"a single best estimate does not exist: {cause}", weights)
    return [need for need in needs if not facts.holds(need)] if needs else [Greater(weights, S.Zero)]
