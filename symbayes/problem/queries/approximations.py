"""`laplace`, `gauss` and `monte_carlo`."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from sympy import Expr, S, Symbol, Tuple

from symbayes.algebra.queries import DensityOf, Summary, observed
from symbayes.algebra.written import Answered, plain
from symbayes.derive.context import Context, Found, nothing_to_show
from symbayes.derive.working.lemmas import cited
from symbayes.derive.working.wording import hatted
from symbayes.errors import InputError, LimitExceeded
from symbayes.model.model import Model, Variable
from symbayes.model.working import Explain, Sentence
from symbayes.notation import tree
from symbayes.problem.questions.calls import Asked, QueryCall, Reply, without_name
from symbayes.problem.reading.query_record import Query, Takes

if TYPE_CHECKING:
    from symbayes.derive.approximate.in_numbers import Exercise


def _laplace(call: QueryCall) -> Asked:
    asked, record = call.subject(), call.asking.record
    model = record.model
    known = asked.context.memory.setdefault(("laplace", asked.context.model, asked.context.data), {})
    if (asked.node, model) not in known:
        fresh = asked.context.fresh()
        known[asked.node, model] = (*_extended(asked, model, fresh), fresh.provided)
        known[asked.node, known[asked.node, model][0]] = known[asked.node, model]
    record.model, stand_in, lead, provided = known[asked.node, model]
    asked.context.provide(provided)
    record.stand_ins[stand_in] = asked.node
    found = Found(record.model.variables[stand_in].law, nothing_to_show)
    return Asked(stand_in, asked.conditions, asked.context.with_(model=record.model), lead, found)


def _laplace_evidence(call: QueryCall) -> Reply:
    from symbayes.derive.approximate.evidence import laplace_evidence

    node = call.only_argument()
    assert isinstance(node, tree.Call)
    inner = QueryCall(node, call.lowering, call.asking)
    inner.refuse_unread_options()
    data = [plain(inner.lowering.lower(argument)) for argument in inner.arguments]
    if call.conditions.args or not data or not all(name in inner.context.model.variables for name in data):
        raise InputError("write laplace(p(x)) with the data as declared, and any conditions inside: laplace(p(x | m))")
    query, answer = laplace_evidence(data, inner.conditions, inner.context)
    exact = DensityOf(inner.conditions, *map(observed, data))
    return Reply(query, answer, Sentence("Approximate {} by Laplace's method.", (exact,)))


def _extended(asked: Asked, model: Model, context: Context) -> tuple[Model, Symbol, Explain]:
    """The model with a variable that has the approximate law, so that the checker can test what is said of it."""
    from symbayes.derive.approximate.laplace import laplace

    found = asked.law()
    taken = {name.name for variable in model.variables.values() for name in (variable.symbol, *variable.law.symbols)}
    stem = getattr(found.law.variable, "name", "u").partition("[")[0]
    names = [hatted(stem, mark) for mark in ("tilde", "star", "prime")] + [f"u{k}" for k in range(len(taken) + 1)]
    name = next(name for name in names if name not in taken)
    law, explain = laplace(asked.quantity, asked.conditions, found, name, context)
    stand_in = law.variable
    parents = frozenset(map(model.owner, model.random_in(Tuple(*law.symbols))))
    extended = model.with_variables(Variable(stand_in, law, parents))
    return extended, stand_in, cited(stand_in, asked.conditions, law, explain).explain


def _exercise(call: QueryCall, summaries: Collection[str] = ()) -> Exercise:
    from symbayes.derive.approximate.in_numbers import AVERAGES, Exercise

    node, name = call.only_argument(), call.node.name
    if call.conditions.args:
        raise InputError(f"the conditions go inside the query, as in {name}(E[theta | y])")
    record = call.asking.record
    earlier, inner = set(record.replies), without_name(call.lowering.lower(node))
    value, query = inner.args if isinstance(inner, Answered) else (inner, None)
    if not (isinstance(query, AVERAGES) or isinstance(query, Summary) and query.name in summaries):
        kinds = ", ".join(["E", "P", "Var", "SD", *summaries])
        raise InputError(f"{name} takes one query ({kinds}), as in {name}(E[theta | y])", span=node.span)
    if plain(value).is_Matrix or isinstance(plain(value), Tuple):
        raise InputError(f"{name} takes a query about one number, such as E[theta[1] | y]", span=node.span)
    if query not in earlier and not record.stand_ins:
        del record.replies[query]  # the exact answer is only set beside the approximation, and not derived
    return Exercise(name, query, value, call.context.with_(model=record.model))


def _count(call: QueryCall, name: str, usual: int, least: int, most: int | None = None) -> tuple[Expr, int]:
    """As written, and its value."""
    written = call.option(name, S(usual))
    value = call.context.data.put_in(plain(written))
    if not value.is_Integer or value < least:
        raise InputError(f"{name} must be a whole number, at least {least}", span=call.options[name].span)
    if most is not None and value > most:
        raise LimitExceeded(f"{name} has a limit of {most} here", span=call.options[name].span)
    return written, int(value)


def _gauss(call: QueryCall) -> Reply:
    from symbayes.derive.approximate.gauss import MAX_NODES, gauss

    written, nodes = _count(call, "nodes", 20, 1, MAX_NODES)
    exercise = _exercise(call)
    ask = Sentence(
        f"Approximate {{}} by Gaussian quadrature with {{}} node{'s' if written != 1 else ''}.",
        (exercise.query, written),
    )
    return Reply(*exercise.answered(gauss(exercise, nodes), written), ask)


def _monte_carlo(call: QueryCall) -> Reply:
    from symbayes.derive.approximate.monte_carlo import MAX_DRAWS, MAX_JOINT_DRAWS, QUANTILES, monte_carlo

    exercise = _exercise(call, QUANTILES)
    written, draws = _count(call, "draws", 10_000, 2, MAX_DRAWS if len(exercise.unknowns) == 1 else MAX_JOINT_DRAWS)
    estimate = monte_carlo(exercise, draws, seed=_count(call, "seed", 1, 0)[1])
    ask = Sentence("Estimate {} by Monte Carlo, with {} draws.", (exercise.query, written))
    return Reply(*exercise.answered(estimate, written), ask)


QUERIES = (
    Query("laplace", _laplace_evidence, distribution=_laplace, takes=Takes.NUMERIC),
    Query("gauss", _gauss, ("nodes",)),
    Query("monte_carlo", _monte_carlo, ("draws", "seed")),
)
