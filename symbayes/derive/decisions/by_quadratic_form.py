"""Estimating a vector under a quadratic loss."""

from __future__ import annotations

from typing import NamedTuple

from sympy import Expr, S

from symbayes.algebra.conditions import Equal
from symbayes.algebra.matrices.arithmetic import added, gathered, inverse, terms_of, times, transposed
from symbayes.algebra.matrices.entries import stacked
from symbayes.algebra.matrices.nodes import ArraySymbol, Identity, Trace
from symbayes.algebra.matrices.polynomials import NotPolynomial, quadratic_in
from symbayes.algebra.matrices.signs import POSITIVE, definiteness
from symbayes.algebra.matrices.words import is_equal
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, Conditions, MeanOf, VarianceOf, summary
from symbayes.algebra.written import Factors, Negated, Terms, Transposed, plain, substitute
from symbayes.derive.context import Answer, Context
from symbayes.derive.moments import averages as moments
from symbayes.derive.moments.quadratics import trace_of_product
from symbayes.derive.working.wording import side_by_side
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.model.working import Working


class Choice(NamedTuple):
    """The loss is `(t - target)' weights (t - target)` plus `rest`, which is free of `t`."""

    t: ArraySymbol
    loss: Expr
    weights: Expr
    target: Expr
    rest: Expr
    conditions: Conditions


def vector_estimate(query: Expr, context: Context) -> Answer:
    """`query` is the `estimate` summary, whose loss is a function of a vector `t` and of the subject."""
    choice = _choice(query, context)
    best = moments.mean(choice.target, choice.conditions, context)

    def explain(work: Working) -> None:
        _show_argument(work, choice, context)
        best.explain(work)
        mean = moments.asked(MeanOf, choice.target, choice.conditions, context)
        work.say("So the estimate is")
        work.chain(query, inline=True).equals(mean).equals(best.value)

    return Answer(best.value, explain)


def vector_expected_loss(query: Expr, context: Context) -> Answer:
    choice = _choice(query, context)
    conditions = choice.conditions
    spread, rest = moments.variance(choice.target, conditions, context), moments.mean(choice.rest, conditions, context)
    value = context.facts(conditions).tidy(trace_of_product(choice.weights, spread.value) + rest.value)

    def explain(work: Working) -> None:
        _show_argument(work, choice, context)
        spread.explain(work)
        rest.explain(work)
        work.say("What is left of the expected loss at the estimate is")
        work.chain(query, inline=True).equals(_floor(choice, context)).equals(value)

    return Answer(value, explain)


def vector_bayes_risk(query: Expr, context: Context) -> Answer:
    unseen = context.averaging(NO_CONDITIONS)
    least = summary("expected_loss", query.subject, **query.options)
    inner = vector_expected_loss(least, unseen)
    outer = moments.mean(inner.value, NO_CONDITIONS, unseen)

    def explain(work: Working) -> None:
        inner.explain(work)
        outer.explain(work)
        if unseen.unknown_in(inner.value, NO_CONDITIONS):
            work.say("The Bayes risk is the mean of that over the data:")
        else:
            work.say("This does not depend on the data, so it is also the Bayes risk:")
        work.chain(query, inline=True).equals(outer.value)

    return Answer(outer.value, explain)


def _choice(query: Expr, context: Context) -> Choice:
    (t, truth), body = query.options["loss"].variables, query.options["loss"].expr
    conditions, facts = query.conditions, context.facts(query.conditions)
    quantity = as_vector(query.subject.quantity)
    loss = substitute(body, {truth: quantity})
    try:
        weights, first, constant = quadratic_in(loss, t)
    except NotPolynomial:
        raise CannotDerive(
            "for a vector, the loss has to be quadratic in the estimate, like (t - theta)' Q (t - theta)"
        ) from None
    if context.unknown_in(weights, conditions):
        raise CannotDerive("for a vector, the weights of a quadratic loss cannot depend on what is unknown")
    known = facts.data.put_in(weights)
    if not symbols_of(known) and definiteness(known, facts.signs) != POSITIVE:
        raise DoesNotExist(
            "a single best estimate does not exist: the matrix {} of the loss is not positive definite", weights
        )
    linear = added(t * 0, *(times(-S.Half, term) for term in terms_of(first)))
    target = quantity if is_equal(linear, times(weights, quantity)) else times(inverse(weights), gathered(linear))
    explained = times(transposed(target), weights, target)
    return Choice(
        t, loss, weights, target, S.Zero if is_equal(constant, explained) else constant - explained, conditions
    )


def as_vector(quantity: Expr) -> Expr:
    """Several numbers in round brackets count as a vector."""
    g = plain(quantity)
    return g if g.is_Matrix else stacked(g.args)


def _floor(choice: Choice, context: Context) -> Expr:
    spread = moments.asked(VarianceOf, choice.target, choice.conditions, context)
    floor = Trace(side_by_side(*_unless_identity(choice.weights), spread))
    return floor if choice.rest == 0 else Terms(floor, moments.asked(MeanOf, choice.rest, choice.conditions, context))


def _unless_identity(weights: Expr) -> list[Expr]:
    return [] if isinstance(weights, Identity) else [weights]


def _show_argument(work: Working, choice: Choice, context: Context) -> None:
    t, conditions = choice.t, choice.conditions
    mean = moments.asked(MeanOf, choice.target, conditions, context)
    if not work.is_new(("vector estimate", choice.loss, conditions)):
        work.say("As found above, the best estimate is {}.", mean)
        return
    gap = Terms(t, Negated(mean))
    square = Factors(Transposed(gap), *_unless_identity(choice.weights), gap)
    work.say("Add and subtract {} inside the quadratic form. The cross terms have mean zero, so", mean)
    work.chain(moments.asked(MeanOf, choice.loss, conditions, context)).equals(Terms(square, _floor(choice, context)))
    if definiteness(context.data.put_in(choice.weights), context.all_facts().signs) == POSITIVE:
        work.say(
            "Only the first term depends on {}. It is positive, except at {}, where it is zero.", t, Equal(t, mean)
        )
    else:
        work.say(
            "Only the first term depends on {}. Provided that {} is positive definite, it is least at {}.",
            t,
            choice.weights,
            Equal(t, mean),
        )
