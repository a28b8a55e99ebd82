"""`estimate`, `expected_loss`, `bayes_risk` and `risk`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sympy import Expr, Lambda, Symbol, Tuple

from symbayes.algebra.conditions import Equal
from symbayes.algebra.nodes import Label, has_arrays, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, Conditions, MeanOf, summary
from symbayes.algebra.rational import cancelled
from symbayes.algebra.written import Answered, plain, rewritten
from symbayes.derive.context import ITSELF, Answer, Context, called
from symbayes.derive.moments import averages as moments
from symbayes.derive.working.lemmas import show_result
from symbayes.errors import CannotDerive, InputError
from symbayes.model.working import Sentence, Working
from symbayes.problem.questions.calls import Asked, QueryCall, Reply
from symbayes.problem.reading.query_record import Query

if TYPE_CHECKING:
    from symbayes.derive.decisions.losses import Estimation


class Loss:
    """The `loss=K` of a call."""

    def __init__(self, call: QueryCall, quantity: Expr) -> None:
        self.node, self.lowering = call.option_node("loss", "K"), call.inside()
        names = self.lowering.parameters_of(self.node)
        if isinstance(plain(quantity), Tuple):  # several numbers in round brackets count as a vector
            from symbayes.algebra.matrices.entries import stacked

            quantity = stacked(plain(quantity).args)
        self.quantity = quantity
        anonymous = self._symbol("the estimate"), self._symbol("the unknown")
        body = plain(self.of(*anonymous))
        self.function = Lambda(anonymous, body)
        taken = call.context.names_taken(body)
        self.t = self._symbol(next(name for name in (names[0], "t", "d", "a", "t_prime") if name not in taken))
        self.written = self.of(self.t, quantity)

    def _symbol(self, name: str) -> Symbol:
        """Of the same shape as what is estimated."""
        if not (g := plain(self.quantity)).is_Matrix:
            return symbol(name)
        from symbayes.algebra.matrices.nodes import ArraySymbol

        return ArraySymbol(name, g.shape)

    def of(self, guess: Expr, truth: Expr) -> Expr:
        return self.lowering.function(self.node, [guess, truth])

    @property
    def weight(self) -> Expr | None:
        """Of the squared error, if the loss is a multiple of that."""
        (guess, truth), body = self.function.variables, self.function.expr
        ratio = guess if has_arrays(body) else cancelled(body / (guess - truth) ** 2)
        return None if guess in symbols_of(ratio) else ratio

    @property
    def definition(self) -> Expr:
        return Equal(self.written, self.written.args[0])


def _decision(asked: Asked, loss: Loss, context: Context) -> Estimation:
    from symbayes.derive.decisions.losses import Decision, Estimation

    if loss.t.is_Matrix:
        return Estimation(loss.quantity, asked.conditions, loss.written, loss.t, context)
    found = asked._replace(context=context).law()
    return Decision(asked.quantity, asked.conditions, found, loss.written, loss.t, context)


def _linear_estimate(asked: Asked, loss: Loss) -> Reply:
    from symbayes.derive.decisions.credibility import linear_estimate

    if loss.t.is_Matrix:
        raise CannotDerive("linear=true is for one number at a time")
    (guess, truth), conditions = loss.function.variables, asked.conditions
    weight = asked.context.facts().tidy(loss.function.expr / (guess - truth) ** 2)
    is_fixed = not (symbols_of(weight) & {guess, truth} or asked.context.model.random_in(weight))
    if not (is_fixed and conditions.observed) or conditions.events or conditions.parts:
        raise InputError("linear=true needs a squared-error loss, and observed variables as conditions")
    ask = Sentence("Find the best linear estimate of {} under the loss {}.", (asked.quantity, loss.definition))
    answer = linear_estimate(asked.quantity, conditions, asked.context)._replace(name=called(f"{loss.t.name}_hat"))
    return Reply(summary("estimate", asked.node, loss=loss.function, linear=Label("true")), answer, ask)


def _estimate(call: QueryCall) -> Reply:
    from symbayes.derive.decisions.estimates import estimate
    from symbayes.derive.decisions.losses import estimate_name

    asked = call.subject()
    loss = Loss(call, asked.quantity)
    if call.flag("linear"):
        return _linear_estimate(asked, loss)
    decision = _decision(asked, loss, asked.context)
    best = estimate(decision)

    def explain(work: Working) -> None:
        if decision.is_variable or best.formula is None:  # the means of a function need no change of variable
            decision.show_law(work)
        if work.is_new(("estimate", decision.risk, best.value)):
            best.explain(work)
        else:
            best.proviso(work)

    ask = Sentence("Find the estimate of {} under the loss {}.", (asked.quantity, loss.definition))
    return Reply(
        summary("estimate", asked.node, loss=loss.function),
        Answer(best.value, explain, called(estimate_name(decision))),
        ask,
    )


def _expected_loss(call: QueryCall) -> Reply:
    from symbayes.derive.decisions.estimates import expected_loss

    asked = call.subject()
    loss = Loss(call, asked.quantity)
    decision = _decision(asked, loss, asked.context)
    answer = expected_loss(decision)
    ask = Sentence("Find the least expected loss in estimating {} under {}.", (asked.quantity, loss.definition))
    return Reply(summary("expected_loss", asked.node, loss=loss.function), answer.after(decision.show_law), ask)


def _bayes_risk(call: QueryCall) -> Reply:
    from symbayes.derive.decisions.estimates import expected_loss
    from symbayes.derive.decisions.risks import show_bayes_risk, show_by_outcomes
    from symbayes.derive.moments.outcomes import over_the_data

    asked = call.subject()
    loss, context = Loss(call, asked.quantity), asked.context.averaging(NO_CONDITIONS)
    unseen = context.fresh()
    decision = _decision(asked, loss, unseen)
    inner = expected_loss(decision)
    apart: dict[Conditions, Expr] = {}

    def least_at(outcome: Conditions) -> Expr:
        apart[outcome] = expected_loss(_decision(asked._replace(conditions=outcome), loss, context)).value
        return apart[outcome]

    outer = over_the_data(inner, unseen.provided, asked.conditions, context, least_at)

    def explain(work: Working) -> None:
        least = summary("expected_loss", asked.node, loss=loss.function)
        if not apart and show_by_outcomes(work, decision, inner, least, outer.value, context):
            return
        with work.provided(unseen.provided), work.leaving_open(list(asked.conditions.observed)):
            show_result(work, least, inner.after(decision.show_law), unseen.facts(asked.conditions))
        for outcome, value in apart.items():
            work.say("That argument fails at {}, where the least expected loss is", outcome)
            own = rewritten(least, {asked.conditions: outcome})
            work.chain(rewritten(inner.name, {ITSELF: own}), inline=True).equals(value)
        if apart:
            work.say("The Bayes risk is the mean of these over the data.")
            outer.explain(work)
        else:
            show_bayes_risk(work, inner, outer, context)

    ask = Sentence("Find the Bayes risk in estimating {} under {}.", (asked.quantity, loss.definition))
    return Reply(summary("bayes_risk", asked.node, loss=loss.function), Answer(outer.value, explain, called("r")), ask)


def _with_named_estimates(rule: Expr, call: QueryCall) -> Expr:
    """Each keeps the name that its own working gave it."""
    replies = call.lowering.asking.record.replies if call.lowering.asking else {}
    found = (node for node in subexpressions(rule) if isinstance(node, Answered) and node.args[1] in replies)
    names = {node: replies[node.args[1]][0].answer.name for node in found}
    return rewritten(rule, {node: rewritten(name, {ITSELF: node}) for node, name in names.items() if name is not None})


def _risk(call: QueryCall) -> Reply:
    from symbayes.derive.decisions.risks import risk_of

    asked = call.subject(needs_random=False)
    truths = list(asked.conditions.observed.values())
    if not truths and (node := call.node.conditions):
        truths = [call.lowering.lower(node[0])]  # a parameter that has no prior
    if not truths:
        raise InputError("write risk(RULE | theta, loss=K), with the parameter after the bar")
    loss = Loss(call, truths[0])
    rule = _with_named_estimates(asked.quantity, call)
    body = loss.of(rule, truths[0])
    query = moments.asked(MeanOf, body, asked.conditions, asked.context)
    ask = Sentence("Find the risk of the rule {} under the loss {}.", (rule, loss.definition))
    if loss.t.is_Matrix:
        from symbayes.derive.decisions.stein import risk_by_stein

        if answer := risk_by_stein(asked.quantity, truths[0], loss.function, asked.conditions, asked.context):
            return Reply(query, answer, ask)
    return Reply(query, risk_of(body, loss.weight, asked.conditions, asked.context), ask)


QUERIES = (
    Query("estimate", _estimate, ("loss", "linear"), is_point=True),
    Query("expected_loss", _expected_loss, ("loss",)),
    Query("bayes_risk", _bayes_risk, ("loss",)),
    Query("risk", _risk, ("loss",)),
)
