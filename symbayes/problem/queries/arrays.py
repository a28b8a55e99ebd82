"""Queries whose subject is a vector, a matrix or several variables, and densities in a model that has arrays."""

from __future__ import annotations

from collections.abc import Callable

from sympy import Expr, Lambda, S, Tuple

from symbayes.algebra.conditions import Equal
from symbayes.algebra.matrices.arithmetic import described
from symbayes.algebra.matrices.nodes import COUNTS, ArraySymbol, shape_of
from symbayes.algebra.nodes import Element, symbols_of
from symbayes.algebra.queries import DensityOf, DeviationOf, density_of, observed, summary
from symbayes.algebra.written import Decimal, plain, rewritten, substitute
from symbayes.derive import multivariate
from symbayes.derive.context import Answer
from symbayes.derive.laws.distribution import informs, law_or_improper_prior
from symbayes.derive.laws.of_arrays import has_unknown_array
from symbayes.derive.moments import averages as moments
from symbayes.derive.multivariate.averages import deviations
from symbayes.derive.multivariate.decisions import as_vector
from symbayes.derive.multivariate.evidence import evidence
from symbayes.derive.multivariate.fisher import array_fisher
from symbayes.derive.multivariate.modes import array_mle, array_mode
from symbayes.errors import CannotDerive, InputError
from symbayes.model.array_laws import refuse_outside
from symbayes.model.working import Sentence, Working
from symbayes.notation import tree
from symbayes.problem.questions.calls import Asked, QueryCall, Reply
from symbayes.problem.reading.lines import DENSITY_LETTERS

_TAKE_ANY_SUBJECT = (
    *("E", "Var", "Cov", "P", "Pr", "F", "parameter", "risk"),
    *("test", "bayes_factor", "threshold", "decide", "value_of_information"),
)
_TAKE_ONE_ARRAY = ("entropy", "KL", "mutual_information", "quadratic_information")
_HAVE_NO_SUBJECT = ("integral", "derivative", "limit", "sum", "prod", "solve", "least", "gauss", "monte_carlo")


def array_reply(call: QueryCall) -> Reply | None:
    """None if the query's own module should answer it."""
    name = call.node.name
    if name in ("P", "Pr") and _is_point_of_counts(call):
        return _density(call)
    if name in (*_TAKE_ANY_SUBJECT, *_HAVE_NO_SUBJECT) or not call.arguments:
        return None
    if name in DENSITY_LETTERS:
        return _density(call)
    if any(isinstance(node, tree.Call) and node.conditions for node in call.arguments):
        return None
    subjects = [plain(call.inside().lower_any(argument)) for argument in call.arguments]
    is_joint = len(subjects) > 1 and name in ("mode", "hpd", "fisher", "mle")
    if not is_joint and not any(part.is_Matrix or isinstance(part, Tuple) for part in subjects):
        return None
    if name in _TAKE_ONE_ARRAY and len(subjects) == 1 and subjects[0].is_Matrix and _is_one_array(subjects[0], call):
        return None
    if name not in _QUERIES:
        raise CannotDerive(f"{name} is for one number at a time: name an entry, such as theta[1], or one variable")
    return _QUERIES[name](call, call.subject(needs_random=name not in ("SD", "fisher")))


def _is_one_array(quantity: Expr, call: QueryCall) -> bool:
    return any(name.is_Matrix for name in call.context.model.random_in(quantity))


def _is_point_of_counts(call: QueryCall) -> bool:
    named = tree.as_named(call.arguments[0]) if len(call.arguments) == 1 else None
    return bool(named and getattr(call.lowering.scope.arrays.get(named[0]), "space", "") == COUNTS)


def _density(call: QueryCall) -> Reply | None:
    context, conditions = call.context, call.conditions
    lowered = [call.inside().lower_any(argument) for argument in call.arguments]
    lowered = [part for whole in lowered for part in (whole.args if isinstance(whole, Tuple) else [whole])]
    points = [(plain(p.left), plain(p.right)) if isinstance(p, Equal) else (plain(p), None) for p in lowered]
    names = [name for name, _ in points]
    if not all(name.is_symbol and name in context.model.variables for name in names):
        return None
    is_single = len(names) == 1 and not isinstance(names[0], Element)
    if not has_unknown_array(names, conditions, context) or is_single and not names[0].is_Matrix:
        return None
    values = {name: at for name, at in points if at is not None}
    for name, at in values.items():
        if isinstance(name, ArraySymbol):
            refuse_outside(at, name.space, name.name, name.shape[0], name.total and context.data.put_in(name.total))
    query = DensityOf(conditions, *(observed(name, values.get(name)) for name in names))
    declared = context.model.variables[names[0]].law
    if is_single and (conditions.args or not declared.normalised or declared.is_discrete):
        answer = _from_law(names[0], call)
    else:
        answer = evidence(names, conditions, context)
    return Reply(query, answer._replace(value=substitute(answer.value, values)))


def _from_law(x: Expr, call: QueryCall) -> Answer:
    found = law_or_improper_prior(x, call.conditions, call.context)
    if not found.law.normalised and (
        call.context.model.variables[x].law.normalised or informs(x, call.conditions, call.context)
    ):
        raise CannotDerive("no formula is found for the constant of {}", density_of(x, call.conditions))

    def explain(work: Working) -> None:
        found.explain(work)
        if work.blocks:
            work.say("so that")
        relation = "=" if found.law.normalised else "∝"
        work.chain(density_of(x, call.conditions), varying=[x] * (relation == "∝")).then(relation, found.law.density)

    return Answer(plain(found.law.density), explain)


def _deviations(call: QueryCall, asked: Asked) -> Reply:
    query = moments.asked(DeviationOf, asked.quantity, asked.conditions, asked.context)
    return Reply(query, deviations(asked.quantity, asked.conditions, asked.context))


def _fisher(call: QueryCall, asked: Asked) -> Reply:
    theta = plain(asked.quantity)
    if not all(part.is_symbol for part in (theta if isinstance(theta, Tuple) else [theta])):
        raise InputError("write fisher(theta | x): a variable, and the data that tell us about it")
    ask = Sentence("Find the Fisher information about {} in {}.", (asked.quantity, asked.conditions))
    return Reply(summary("fisher", asked.node), array_fisher(theta, asked.conditions, asked.context), ask)


def _peak(derive: Callable[..., Answer], what: str) -> Callable[[QueryCall, Asked], Reply]:
    def reply(call: QueryCall, asked: Asked) -> Reply:
        query = summary(call.node.name, asked.node)
        return Reply(query, derive(query, asked.context), Sentence(f"Find the {what} of {{}}.", (asked.node,)))

    return reply


def _under_loss(derive: Callable[..., Answer], what: str) -> Callable[[QueryCall, Asked], Reply]:
    def reply(call: QueryCall, asked: Asked) -> Reply:
        node, lowering, vector = call.option_node("loss", "K"), call.inside(), as_vector(asked.quantity)
        if vector.shape[1] != 1:
            raise CannotDerive(f"an estimate is of a number or a vector, and this is {described(vector)}")
        taken = {name.name for name in asked.context.model.variables} | {
            name.name for name in asked.context.data.symbols
        }
        letter = next(name for name in (*lowering.parameters_of(node)[:1], "t", "d", "t_prime") if name not in taken)
        t, truth = ArraySymbol(letter, shape_of(vector)), ArraySymbol("the unknown", shape_of(vector))
        loss = lowering.function(node, [t, truth])
        if plain(loss).is_Matrix:
            raise InputError(f"a loss is a number, but this is {described(plain(loss))}", span=node.span)
        query = summary(call.node.name, asked.node, loss=Lambda((t, truth), plain(loss)))
        shown = rewritten(loss, {truth: vector})
        ask = Sentence(f"Find the {what} {{}} under the loss {{}}.", (asked.quantity, Equal(shown, shown.args[0])))
        return Reply(query, derive(query, asked.context), ask)

    return reply


def _region(call: QueryCall, asked: Asked) -> Reply:
    level = call.option("level", Decimal("0.95"))
    known = asked.context.data.put_in(plain(level))
    if known.is_Matrix or not symbols_of(known) and not S.Zero < known < S.One:
        raise InputError("the level is a probability between 0 and 1, such as 0.95")
    query = summary("hpd", asked.node, level=level)
    ask = Sentence("Find the region of highest density that has probability {} for {}.", (level, asked.node))
    return Reply(query, multivariate.region(query, asked.context), ask)


_QUERIES = {
    "SD": _deviations,
    "mode": _peak(array_mode, "mode"),
    "mle": _peak(array_mle, "maximum likelihood estimate"),
    "estimate": _under_loss(multivariate.vector_estimate, "estimate of"),
    "expected_loss": _under_loss(multivariate.vector_expected_loss, "least expected loss in estimating"),
    "bayes_risk": _under_loss(multivariate.vector_bayes_risk, "Bayes risk of estimating"),
    "hpd": _region,
    "fisher": _fisher,
}
