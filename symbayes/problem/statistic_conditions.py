"""Conditions such as `sum(x) = 4` or `max(x) < 3`: the statistic becomes a variable, with the law that it has."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sympy import Tuple

from symbayes.algebra.conditions import AllOf
from symbayes.algebra.nodes import contains
from symbayes.algebra.queries import Conditions, Event
from symbayes.algebra.samples import Aggregate
from symbayes.algebra.written import plain
from symbayes.derive.sums import with_statistic
from symbayes.errors import CannotDerive
from symbayes.model.working import Working
from symbayes.problem.conditioning import conditions_in

if TYPE_CHECKING:
    from symbayes.problem.asking import QueryCall


def observe_statistic(call: QueryCall) -> None:
    """Gives the call a model with that variable, and conditions on it in place of those on the sample."""
    record, model = call.asking.record, call.context.model
    events = [part for part in call.conditions.args if isinstance(part, Event) and contains(part, Aggregate)]
    others = Conditions(*(part for part in call.conditions.args if part not in events))
    event = AllOf(*(part.args[0] for part in events)).reduced()
    samples = {name for name in model.random_in(event) if model.variables[model.owner(name)].size is not None}
    asked = Tuple(*(plain(call.inside().lower_any(argument)) for argument in call.arguments))
    if samples & {variable.symbol for variable in model.ancestry(model.random_in(asked))}:
        raise CannotDerive("given {}, questions may be about the parameters, but not about the sample itself", event)
    standing = with_statistic(event, others, call.context.with_(record.model), asked)
    record.model, call.context = standing.context.model, standing.context
    record.stand_ins[standing.variable.symbol] = standing.statistic
    parts = conditions_in(standing.formula, call.node, call.lowering, call.context)
    call.conditions = Conditions(*parts, *others.args)

    def lead(work: Working) -> None:
        standing.lead(work)
        work.say("Call this statistic {}.", standing.variable.symbol)

    call.leads.append(lead)
