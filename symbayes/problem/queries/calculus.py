"""`integral`, `derivative`, `limit`, and `sum` or `prod` over an index."""

from __future__ import annotations

from sympy import Add, Expr, S, Symbol

from symbayes.algebra.calculus import DerivativeOf, LimitOf, SumOf
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.written import Exp, Log, plain
from symbayes.derive.context import Answer, Context, nothing_to_show
from symbayes.errors import DoesNotExist, InputError
from symbayes.kernels.equations import range_of
from symbayes.model.facts import Facts
from symbayes.problem.questions.calls import Asking, QueryCall, Reply
from symbayes.problem.reading.query_record import Query


def _body(call: QueryCall, counts: tuple[int, ...], usage: str) -> tuple[Expr, Symbol, Context]:
    """The first argument, with the variable that the second names free of any given value."""
    if len(call.arguments) not in counts or call.conditions.args:
        raise InputError(f"write {usage}")
    x = plain(call.lowering.lower(call.arguments[1]))
    if not x.is_symbol:
        raise InputError(f"the second argument is the variable: write {usage}", span=call.arguments[1].span)
    context = call.context.with_(data=call.context.data.without([x]))
    lowering = call.lowering.asking_within(Asking(context, call.asking.record))
    lowering.ranging |= {x.name}
    body = lowering.operand(call.arguments[0])
    if any(term.as_coeff_Mul()[0].is_infinite for term in Add.make_args(plain(body))):
        raise InputError("inf can be a limit, but no part of the formula", span=call.arguments[0].span)
    return body, x, context


def _range(call: QueryCall, x: Symbol, discrete: bool) -> Support:
    if len(call.arguments) == 4:
        return Support(call.lowering.operand(call.arguments[2]), call.lowering.operand(call.arguments[3]), discrete)
    variable, assumed = call.context.model.variables.get(x), Facts(call.context.model.assumptions)
    return variable.law.support._replace(discrete=discrete) if variable else range_of(x, assumed, discrete)


def _integral(call: QueryCall) -> Reply:
    from symbayes.derive.formulas import calculus

    discrete = call.node.name == "sum"
    body, x, context = _body(call, (2, 4), f"{call.node.name}(formula, x, lower, upper)")
    support = _range(call, x, discrete)
    if len(call.arguments) == 2 and not support.is_bounded and x not in symbols_of(body):
        raise InputError("{} is not in the formula, and has no limits", x, span=call.arguments[1].span)
    query = support.integral(body, x)
    try:
        return Reply(query, calculus.integral(query, context))
    except DoesNotExist as error:
        if call.asking.record.divergent is None:
            raise
        call.asking.record.divergent.append(error)
        return Reply(query, Answer(plain(query), nothing_to_show))


def _product(call: QueryCall) -> Reply:
    from symbayes.derive.formulas import calculus

    body, x, context = _body(call, (4,), "prod(formula, k, lower, upper)")
    support = _range(call, x, True)
    summed = SumOf(Log(body), x, support.lower, support.upper)
    return Reply(Exp(summed), Answer(plain(Exp(calculus.integral(summed, context).value)), nothing_to_show))


def _derivative(call: QueryCall) -> Reply:
    from symbayes.derive.formulas import calculus

    body, x, context = _body(call, (2, 3), "derivative(formula, t)")
    order = plain(call.lowering.operand(call.arguments[2])) if len(call.arguments) == 3 else S.One
    if not order.is_Integer or not 0 < order <= 12:
        raise InputError("the order of a derivative is a whole number from 1 to 12")
    query = DerivativeOf(body, x, order)
    return Reply(query, calculus.derivative(query, context))


def _limit(call: QueryCall) -> Reply:
    from symbayes.derive.formulas import calculus

    body, x, context = _body(call, (3,), "limit(formula, n, inf)")
    query = LimitOf(body, x, call.lowering.operand(call.arguments[2]))
    return Reply(query, calculus.limit(query, context))


QUERIES = (
    Query("integral", _integral, binds=True),
    Query("derivative", _derivative, binds=True),
    Query("limit", _limit, binds=True),
    Query("sum", _integral, binds=True),
    Query("prod", _product, binds=True),
)
