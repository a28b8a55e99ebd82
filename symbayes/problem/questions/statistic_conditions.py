"""Conditions such as `sum(x) = 4`, `max(x) < 3` or `x + z = 3`: the quantity becomes a variable, with its own law."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sympy import Expr, Mul, S, Symbol, Tuple

from symbayes.algebra.conditions import AllOf, Condition, Equal, Indicator
from symbayes.algebra.nodes import At, Element, contains, symbols_of
from symbayes.algebra.queries import Conditions, Event, Quoted, has_parts
from symbayes.algebra.samples import Aggregate, Total
from symbayes.algebra.written import Named, plain
from symbayes.derive.context import Context, in_turn, saying
from symbayes.derive.laws.distribution import is_one_trial, law_of
from symbayes.derive.laws.members import Apart, members_in
from symbayes.derive.laws.statistics import StandIn, with_statistic
from symbayes.derive.moments.given_a_total import mean_given_a_total
from symbayes.errors import CannotDerive, Improper
from symbayes.model.model import Model, Variable
from symbayes.model.working import Working
from symbayes.problem.questions.conditioning import conditions_in, needs_own_variable

if TYPE_CHECKING:
    from symbayes.problem.questions.calls import QueryCall


def observe_statistic(call: QueryCall) -> None:
    """Gives the call a model with that variable, and conditions on it in place of those on its parts."""
    record = call.asking.record
    events = [p for p in call.conditions.args if isinstance(p, Event) and needs_own_variable(p.args[0], call.context)]
    others = Conditions(*(part for part in call.conditions.args if part not in events))
    event, context = AllOf(*(part.args[0] for part in events)).reduced(), call.context.with_(record.model)
    if counts := context.provide_whole(event):  # the laws that follow are derived apart from what is provided
        context = context.with_(context.model.assuming(*counts))
    asked = Tuple(*(plain(call.inside().lower_any(argument)) for argument in call.arguments))
    is_law_of_a_trial = not call.query.name and len(asked) == 1 and is_one_trial(asked[0], context)
    if (call.query.is_by_means or is_law_of_a_trial) and _needs_no_variable(asked, call.conditions, context):
        return
    if members := members_in(Tuple(event, asked), others, context):
        apart = _with_members_apart(members, event, asked, others, context)
        event, others, context = plain(apart.g), apart.conditions, apart.context
    if members and not contains(event, Aggregate) and not needs_own_variable(event, context):  # all are named
        record.model, call.context = context.model, context
        call.conditions = Conditions(*conditions_in(event, call.node, call.lowering, context), *others.args)
        return
    if not contains(event, Aggregate):
        standing = _of_several(event, Tuple(asked, *others.observed, *others.events), context)
    elif any(isinstance(x, Element) and x in _ancestors(asked, context.model) for x in context.model.random_in(event)):
        raise CannotDerive("given {}, questions may be about the parameters, or about single members", event)
    else:
        standing = with_statistic(event, others, context, asked, apart.with_whole_constants if members else None)
        if members and needs_own_variable(standing.formula, standing.context):
            rest = standing
            record.stand_ins[rest.variable.symbol] = rest.statistic
            standing = _of_several(rest.formula, Tuple(asked, *others.observed, *others.events), rest.context)
            standing = standing._replace(
                lead=in_turn(rest.lead, saying("Call this {}.", rest.variable.symbol), standing.lead)
            )
    record.model, call.context = standing.context.model, standing.context
    record.stand_ins[standing.variable.symbol] = standing.statistic
    parts = conditions_in(standing.formula, call.node, call.lowering, call.context)
    call.conditions = Conditions(*parts, *others.args)

    name, is_of_the_others = standing.variable.symbol, bool(members) and isinstance(standing.statistic, Total)
    if is_of_the_others:
        record.stand_ins[name] = apart.restored(standing.statistic)

    def lead(work: Working) -> None:
        if not work.is_new(("statistic as a condition", name, standing.statistic, standing.variable.law.density)):
            return
        if not is_of_the_others:
            standing.lead(work)
            work.say("Call this quantity {}.", name)
        else:
            work.say("Let {}, the sum over the other members.", Equal(name, record.stand_ins[name]))
            start = len(work.blocks)
            standing.lead(work)
            named = Named(standing.statistic, name.name)
            work.rewrite_from(start, {Quoted(standing.statistic): Quoted(named)})

    call.leads.append(lead)


def _needs_no_variable(asked: Tuple, conditions: Conditions, context: Context) -> bool:
    """Whether each mean that the question needs is a ratio of chances."""
    if all(isinstance(part, Condition) for part in asked):
        bodies = [Indicator(AllOf.of(asked.args))]
    else:
        bodies = [] if any(map(has_parts, asked)) else [*asked, *([Mul(*asked)] if asked[1:] else [])]
    return bool(bodies) and all(mean_given_a_total(g, g, conditions, context.fresh()) for g in bodies)


def _with_members_apart(members: list[At], event: Expr, asked: Expr, others: Conditions, context: Context) -> Apart:
    """In `E[x[1] | sum(x) = 6]`, the sum is that member plus a sum over the others."""
    if contains(asked, Aggregate) or any(isinstance(name, Element) for name in others.observed):
        raise CannotDerive("given {}, questions may be about the parameters or about single members", event)
    return Apart(members, others, context, event)


def _of_several(event: Expr, rest: Expr, context: Context) -> StandIn:
    """The quantity takes the place of some of its variables, on which nothing else in the question may depend."""
    model, inside = context.model, context.model.random_in(event)
    open_ = [x for x in inside if x not in _ancestors(rest, model) and not model.law_of(x).is_discrete]
    last = [x for x in open_ if x not in _ancestors(Tuple(*(other for other in inside if other != x)), model)]
    if isinstance(event, Equal) and last:
        g, value = (event.left - event.right, S.Zero) if model.random_in(event.right) else event.args
        for gone in [*([x] for x in reversed(last)), *([last] if last[1:] else [])]:
            held = {*inside}.union(*(model.variables[x].parents for x in gone)) - {*gone}
            given = Conditions().also(*model.random_in(Tuple(*held)))
            try:
                found = law_of(g, given, context.without_values(held))
            except Improper:  # the conditional law may exist all the same
                raise CannotDerive("cannot condition on {}, whose own prior is improper", g) from None
            if found.law.moving_atom(held.__contains__, lambda x: model.law_of(x).is_discrete) is not None:
                continue
            name = found.law.variable
            if name in symbols_of(Tuple(event, rest)):
                raise CannotDerive("the letter {} is needed for {}; use another for its value", name, g)
            variable = Variable(name, found.law, frozenset(held & found.law.symbols), made_of=frozenset(inside))
            extended = context.with_variables(variable)
            return StandIn(Equal(name, value), extended, found.explain, variable, g)
    cause = "{} has probability zero; as a condition it needs a variable that stands only there, and moves it smoothly"
    raise CannotDerive(cause, event)


def _ancestors(formula: Expr, model: Model) -> set[Symbol]:
    return {variable.symbol for variable in model.ancestry(model.random_in(formula))}
