"""`gibbs`, `mean_field`, `elbo`, `em` and `acceptance`."""

from __future__ import annotations

from collections.abc import Sequence, Set
from functools import partial
from typing import TYPE_CHECKING

from sympy import Expr, S, Symbol, Tuple

from symbayes.algebra.nodes import At, Element, symbols_of
from symbayes.algebra.queries import Conditions, Quoted, Rest, parts_in
from symbayes.algebra.written import Named, plain
from symbayes.derive.algorithms import gibbs
from symbayes.derive.working.wording import listed
from symbayes.errors import InputError
from symbayes.model.working import Sentence
from symbayes.notation import tree
from symbayes.notation.tree import Node
from symbayes.problem.questions.calls import Algorithm, Asked, QueryCall, Reply
from symbayes.problem.reading.query_record import Query

if TYPE_CHECKING:
    from symbayes.problem.questions.factors import Approximation


def _blocks(call: QueryCall) -> tuple[list[Expr], list[Symbol]]:
    """As listed, and the variables in them."""
    first = call.arguments[0] if call.arguments else call.only_argument()
    nodes = first.items if isinstance(first, tree.Group) and len(call.arguments) == 1 else call.arguments
    blocks = [_block(node, call) for node in nodes]
    names = [name for block in blocks for name in parts_in(block)]
    for name in names:
        if names.count(name) > 1 or isinstance(name, At) and name.sample in names:
            raise InputError("{} is listed twice", name, span=first.span)
        if name in call.conditions.observed:
            raise InputError("{} stands on both sides of the bar, so it is not drawn", name, span=first.span)
    if call.conditions.are_the_others or any(part.variable in names for part in call.conditions.parts):
        usage = f"{call.node.name}((mu, v) | y)"
        raise InputError(f"after the bar of {call.node.name} go the data, as in {usage}, and nothing that it draws")
    return blocks, names


def _gibbs(call: QueryCall) -> Algorithm:
    blocks, names = _blocks(call)
    updates = list(gibbs.sweep(blocks, call.conditions, call.context))
    steps = [
        Asked(update.quantity, update.conditions, update.context, update.heading(f"Step {number}:"))
        for number, update in enumerate(updates, 1)
    ]
    given = (call.conditions,) if call.conditions.args else ()
    template = f"Derive a Gibbs sampler for {listed(len(names))}{' given {}' * len(given)}."
    return Algorithm(steps, Sentence(template, (*map(Quoted, names), *given)), partial(gibbs.show_sweep, updates))


def _block(node: Node, call: QueryCall) -> Expr:
    """A variable, or a tuple of them that is drawn together."""
    if isinstance(node, tree.Group):
        parts = [_block(item, call) for item in node.items]
        if len(parts) > 1 and any(isinstance(part, Element | Tuple) for part in parts):
            raise InputError("only single variables can be drawn as a block; list a sample by itself", span=node.span)
        return Tuple(*parts) if len(parts) > 1 else parts[0]
    name, model = plain(call.lowering.lower(node)), call.context.model
    if isinstance(name, At) and all(map(call.lowering.is_index_letter, getattr(node, "arguments", (node,)))):
        name = name.sample
    if name in model.variables:
        return name
    if name.is_symbol and not model.random_in(name):
        raise InputError("{} is not random: declare it with ~, as a prior or a likelihood", name, span=node.span)
    whole = min(map(model.owner, model.random_in(name) or symbols_of(name)), key=str, default=None)
    advice = f", such as {whole.name}" if whole is not None else ""
    raise InputError(
        f"{call.node.name} draws variables as they were declared{advice}, not parts or functions of them",
        span=node.span,
    )


def _acceptance(call: QueryCall) -> Reply:
    from symbayes.derive.algorithms.metropolis import Move

    node, model = call.option_node("proposal", "t"), call.context.model
    current = [name for part in call.arguments for name in parts_in(plain(call.lowering.lower(part)))]
    proposed = list(parts_in(plain(call.lowering.lower(node))))
    for name in (*current, *proposed):
        if not name.is_symbol or isinstance(name, Element) or name not in model.random_in(name):
            usage = "write acceptance(theta | y, proposal=t), with theta and t declared by ~"
            raise InputError(f"{{}} is not one random variable: {usage}", name)
    if len(current) != len(proposed) or len({*current, *proposed}) < 2 * len(current):
        raise InputError("give each variable that moves a proposal of its own, as in proposal=(s, t)", span=node.span)
    if known := [name for name in current if name in call.conditions.observed]:
        raise InputError("{} stands on both sides of the bar, so it does not move", known[0])
    if Rest() not in call.conditions.args and any(name in call.conditions.observed for name in proposed):
        raise InputError("the proposal is no condition: name it after proposal= alone", span=node.span)
    conditions = Conditions(*(p for p in call.conditions.args if getattr(p, "variable", None) not in proposed))
    if any(v.symbol in proposed for v in model.ancestry([*current, *conditions.observed])):
        raise InputError("the model depends on the proposal, which must be a variable apart", span=node.span)
    move = Move(dict(zip(current, proposed, strict=True)), conditions, call.context)
    call.asking.record.mistakes.append(move.mistakes())
    ask = "Find the Metropolis-Hastings probability of accepting the move from {} to {}."
    return Reply(move.query, move.answer(), Sentence(ask, (move.current, move.proposed)))


def _mean_field(call: QueryCall, name: str) -> Approximation:
    from symbayes.problem.questions.factors import Approximation

    if call.conditions.events:
        raise InputError("after the bar of mean_field go the variables that are observed, not events")
    return Approximation(name, [parts_in(block) for block in _blocks(call)[0]], call)


def _elbo(call: QueryCall) -> Reply:
    factors = call.asking.approximation(call.arguments[0], call.lowering) if len(call.arguments) == 1 else None
    if factors is None or call.node.conditions:
        raise InputError("write elbo(q), after `let q = mean_field((mu, tau) | x)`")
    call.asking.context = call.asking.context.with_(call.asking.record.model, factors.solved.data)
    return factors.bound()


def _listed(subject: Expr) -> Sequence[Expr]:
    return subject.args if isinstance(subject, Tuple) else parts_in(plain(subject))


def _is_formula_in(part: Expr, names: Set[Symbol]) -> bool:
    return bool(plain(part).args and symbols_of(plain(part)) <= names)


def _em(call: QueryCall) -> Reply:
    from symbayes.derive.algorithms.em import Em
    from symbayes.derive.algorithms.em_steps import next_values
    from symbayes.derive.algorithms.log_joint import in_general

    context, conditions = call.context, call.conditions
    written = [part for node in call.arguments for part in _listed(call.lowering.lower(node))]
    numbers = {part for part in written if type(part) is Symbol}
    names = [plain(part) for part in written if not (isinstance(part, Named) and _is_formula_in(part, numbers))]
    asked = [plain(part) if plain(part) in names else part for part in written]
    if not names or not conditions.args or conditions.are_the_others:
        raise InputError("write the parameters, and then the data after the bar, as in em((w, m1, m2) | x)")
    used = {getattr(name, "sample", name) for v in context.model.variables.values() for name in v.law.symbols}
    for name in names:
        if name not in used:
            raise InputError("{} is not a parameter of the model: list whole names, such as v after var=v", name)
        if names.count(name) > 1 or name in conditions.observed:
            raise InputError("{} is named twice", Quoted(name))
        if name in context.model.variables and context.model.law_of(name).is_discrete:
            raise InputError("{} is discrete; leave it out of the list, and it is latent", Quoted(name))
    steps = context.data.put_in(plain(call.option("steps", S.One)))
    if not (steps is S.Infinity or steps.is_Integer and steps > 0):
        raise InputError("steps must be a whole number from 1, or inf", span=call.options["steps"].span)
    sizes = {name: call.lowering.size_of(name) for name in names if isinstance(name, Element)}
    key = ("em", *asked, conditions)
    em = in_general(context).remembered(key, lambda general: Em(asked, sizes, conditions, general))
    query, answer = context.remembered((key, steps), lambda fresh: next_values(em, steps, fresh))
    call.asking.record.mistakes += [em.mistakes(context.data)] if steps == 1 else []
    task = (
        "Derive a step of EM"
        if steps == 1
        else "Run EM to its limit"
        if steps is S.Infinity
        else f"Make {steps} steps of EM"
    )
    return Reply(
        query, answer, Sentence(f"{task} for {listed(len(asked))}, given {{}}.", (*map(Quoted, asked), conditions))
    )


QUERIES = [
    Query("em", _em, ("steps",), keeps_events=True, is_of_parameters=True),
    Query("gibbs", algorithm=_gibbs),
    Query("mean_field", factors=_mean_field),
    Query("elbo", _elbo),
    Query("acceptance", _acceptance, ("proposal",)),
]
