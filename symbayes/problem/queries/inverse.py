"""`solve` and `least`."""

from __future__ import annotations

from collections.abc import Iterator

from sympy import Expr, Symbol

from symbayes.algebra.conditions import Equal, Relation
from symbayes.algebra.nodes import subexpressions
from symbayes.algebra.queries import Conditions
from symbayes.algebra.written import Named, plain, substitute
from symbayes.errors import InputError
from symbayes.model.facts import Facts
from symbayes.model.model import Model
from symbayes.model.working import Sentence
from symbayes.problem.questions.calls import Asking, QueryCall, Reply
from symbayes.problem.reading.query_record import Query


def _read(call: QueryCall, example: str) -> tuple[Relation, Symbol, Facts]:
    """The condition is answered with the unknown as a symbol, even if it has been given a value."""
    x = plain(call.option("unknown", example="n"))
    context = call.context.with_(data=call.context.data.without([x]))
    condition = call.lowering.asking_within(Asking(context, call.asking.record)).condition(call.only_argument())
    if (
        not x.is_symbol
        or not isinstance(condition, Relation)
        or isinstance(condition, Equal) != ("=" in example.split())
    ):
        raise InputError(f"write {call.node.name}({example})")
    possible = [need for need in _observable(condition, context.model) if x in need.free_symbols]
    facts = context.all_facts().also(*possible)
    context.within += possible
    context.within += [need for need in context.provided if x in need.free_symbols]
    context.provided[:] = [need for need in context.provided if x not in need.free_symbols]
    return condition, x, facts


def _observable(condition: Expr, model: Model) -> Iterator[Expr]:
    """What the values after a bar ask of the constants: `y = 5` needs five trials."""
    for values in (node.fixed for node in subexpressions(condition) if isinstance(node, Conditions)):
        ranges = (need for name in values if name in model.variables for need in model.law_of(name).range_conditions())
        yield from (need for need in (substitute(need, values) for need in ranges) if not model.random_in(need))


def _solve(call: QueryCall) -> Reply:
    from symbayes.derive.formulas import inverse

    equation, x, facts = _read(call, "E[theta | y] = 0.15, unknown=a")
    answer = inverse.solve(equation, x, facts)
    return Reply(Named(answer.value, x.name), answer, Sentence("Find the {} for which {}.", (x, equation)))


def _least(call: QueryCall) -> Reply:
    from symbayes.derive.formulas import inverse

    condition, x, facts = _read(call, "SD[theta | y] < 0.01, unknown=n")
    answer = inverse.least(condition, x, facts)
    return Reply(Named(answer.value, x.name), answer, Sentence("Find the least {} for which {}.", (x, condition)))


QUERIES = (Query("solve", _solve, ("unknown",)), Query("least", _least, ("unknown",)))
