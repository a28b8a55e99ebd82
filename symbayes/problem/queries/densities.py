"""`p(...)` under its three letters, `F(...)`, a named law's `parameter`, and `sequential`."""

from __future__ import annotations

from sympy import Expr

from symbayes.algebra.conditions import AtMost, Condition, Equal
from symbayes.algebra.nodes import Element, Label, has_arrays
from symbayes.algebra.queries import DensityOf, Slice, cdf_of, density_of, observed, parts_in, subject
from symbayes.algebra.written import Named, plain, rewritten
from symbayes.derive.context import Answer, nothing_to_show
from symbayes.derive.laws.distribution import value_symbol
from symbayes.derive.laws.joint import informs
from symbayes.derive.moments import averages as moments
from symbayes.errors import CannotDerive, DoesNotExist, InputError, suggestion
from symbayes.model.laws import UnspecifiedLaw
from symbayes.model.working import Sentence
from symbayes.problem.questions.calls import Asked, QueryCall, Reply
from symbayes.problem.questions.conditioning import provide_possible, with_parameter_value
from symbayes.problem.reading.lines import DENSITY_LETTERS
from symbayes.problem.reading.query_record import Query

MAX_LISTED = 50


def density_reply(call: QueryCall) -> Reply:
    from symbayes.derive.laws.densities import density, joint_density_at

    context, conditions = call.context, call.conditions
    if not call.arguments:
        raise InputError("write p(theta | y)")
    lowered = [with_parameter_value(argument, call.inside()) for argument in call.arguments]
    if any(isinstance(plain(argument), Slice) for argument in lowered):
        return _of_parts(call, list(map(plain, lowered)))
    points = [_point(call, part) for whole in lowered for part in (parts_in(whole) if has_arrays(whole) else [whole])]
    quantity, at = points[0]
    if (
        len(points) == 1
        and (law := _unspecified(call))
        and at is None
        and plain(quantity) not in law.conditions.observed
        and set(context.model.random_in(plain(quantity))) <= {law.variable, *law.conditions.observed}
    ):
        query = density_of(law.variable, law.conditions, quantity)
        return Reply(query, Answer(plain(query), nothing_to_show))
    if not all(context.model.random_in(plain(quantity)) for quantity, _ in points):
        raise InputError("a density is of a random variable: write p(theta | y), or p(theta = 0.3 | y) at a point")
    if repeated := [quantity for quantity, _ in points if plain(quantity) in conditions.observed]:
        raise InputError("{} stands on both sides of the bar", repeated[0])
    if len(points) == 1 and not isinstance(plain(quantity), Element) and not _is_evidence(plain(quantity), call):
        value = value_symbol(quantity, context) if at is None and not plain(quantity).is_symbol else at
        return Reply(density_of(quantity, conditions, value), density(quantity, conditions, context, at))
    if all(map(call.lowering.is_general_member, call.arguments)) and len(points) == 1:
        return _member_density(call, plain(quantity))
    variables = [plain(quantity) for quantity, _ in points]
    if not all(variable.is_symbol for variable in variables):
        raise InputError("a joint density is of variables, not of functions of them")
    values = {variable: plain(at) for variable, (_, at) in zip(variables, points, strict=True) if at is not None}
    query = DensityOf(conditions, *(observed(variable, values.get(variable)) for variable in variables))
    answer = joint_density_at({name: values.get(name, name) for name in variables}, conditions, context)
    if answer.is_up_to_a_constant and values:
        raise DoesNotExist("the joint prior is known only up to a constant, so {} has no value", query)
    return Reply(query, answer)


def _of_parts(call: QueryCall, arguments: list[Expr]) -> Reply:
    """`p(y[1..3])` is the joint density of those members, at their values if they have any."""
    from symbayes.derive.laws.densities import joint_density

    context, conditions = call.context, call.conditions
    names = [name for part in arguments for name in (_members(part, call) if isinstance(part, Slice) else [part])]
    if not names or not all(name.is_symbol and name in context.model.random_in(name) for name in names):
        raise InputError("a joint density is of one or more random variables")
    known = [part for part in conditions.parts if isinstance(part, Slice)]
    seen = {*conditions.observed, *(name for part in known for name in _members(part, call))}
    if repeated := [name for name in names if name in seen or context.model.owner(name) in seen]:
        raise InputError("{} stands on both sides of the bar", repeated[0])
    answer = joint_density(list(dict.fromkeys(names)), conditions, context, as_given=True)
    return Reply(DensityOf(conditions, *map(observed, dict.fromkeys(names))), answer)


def _members(part: Slice, call: QueryCall) -> list[Expr]:
    first, last = (call.context.data.put_in(plain(end)) for end in part.args[1:])
    if not (first.is_Integer and last.is_Integer):
        raise CannotDerive("a density of part of a sample needs the ends of {} as numbers", part)
    if last - first >= MAX_LISTED:
        raise CannotDerive(f"a density can list {MAX_LISTED} members of a sample; for more, give just those")
    return [part.variable.at(place) for place in range(first, last + 1)]


def _is_evidence(x: Expr, call: QueryCall) -> bool:
    """Whether this is an array whose density, with its constant, is best had by integrating the model's."""
    law = call.context.model.variables[x].law if x.is_Matrix and x in call.context.model.variables else None
    return bool(law and law.normalised and not law.is_discrete and not call.conditions.args)


def _member_density(call: QueryCall, member: Element) -> Reply:
    """`p(x[i] | theta)`, as in a product over the sample: the declared density, so there is nothing to derive."""
    variable, conditions = call.context.model.variables[member], call.conditions
    if not variable.parents <= conditions.observed.keys() or informs(member, conditions, call.context):
        advice = f"for one member under other conditions write {member.name}[1]"
        raise InputError(f"the density of {member.name}[i] is given just what its declaration has; {advice}")
    written = rewritten(variable.law.density_everywhere(), conditions.observed)
    value = call.context.facts(conditions.also(member)).decided(plain(written))
    shown = Named(member, f"{member.name}_{call.lowering.scope.letter_of(member.name)}")
    return Reply(Named(value, call.node.name, subject(shown, conditions)), Answer(value, nothing_to_show))


def _point(call: QueryCall, argument: Expr) -> tuple[Expr, Expr | None]:
    """`theta`, `theta = 0.3`, or `theta` where an integral or a function has given that name a value."""
    if isinstance(argument, Condition) and not isinstance(argument, Equal):
        raise InputError("p(...) is a density; for the probability of an event write P(...)")
    provide_possible(argument, call.lowering, call.context)
    if isinstance(argument, Equal) and (x := plain(argument.left)).is_Matrix and x.is_symbol:
        from symbayes.model.array_laws import refuse_outside

        refuse_outside(
            plain(argument.right), x.space, x.name, x.shape[0], x.total and call.context.data.put_in(x.total)
        )
    return (argument.left, argument.right) if isinstance(argument, Equal) else (argument, None)


def _unspecified(call: QueryCall) -> UnspecifiedLaw | None:
    """The `any` posterior that a bare `f` or `F` means."""
    laws = [v.law for v in call.context.model.variables.values() if isinstance(v.law, UnspecifiedLaw)]
    fitting = [law for law in laws if set(call.conditions.args) in (set(), set(law.conditions.args))]
    return fitting[0] if len(fitting) == 1 else None


def _cdf(call: QueryCall) -> Reply:
    quantity, at = _point(call, call.lowering.lower_any(call.only_argument()))
    if at is None and (law := _unspecified(call)):
        query = cdf_of(law.variable, law.conditions, quantity)
        return Reply(query, Answer(plain(query), nothing_to_show))
    if at is None:
        quantity, at = _meant_by_cdf(call), quantity
    if call.context.model.random_in(plain(at)) or call.lowering.non_number(at):
        raise InputError("say at which value the cdf is wanted: write F(t | y), or P(theta <= t | y)")
    answer = moments.probability(AtMost(quantity, at), call.conditions, call.context)
    return Reply(cdf_of(quantity, call.conditions, at), answer)


def _meant_by_cdf(call: QueryCall) -> Expr:
    """The variable of `F(t | y)`: the only one that the conditions leave to be inferred."""
    model, known = call.context.model, call.conditions.observed
    above = [v.symbol for v in model.ancestry(known) if v.symbol not in known]
    candidates = above or [name for name in model.variables if name not in known]
    if len(candidates) != 1 or isinstance(candidates[0], Element) or model.is_array(candidates[0]):
        raise InputError("say which variable this is the cdf of: write P(theta <= t | y)")
    return candidates[0]


def _parameter(call: QueryCall) -> Reply:
    asked, label = call.subject(), call.option("name", example='"shape"')
    found = asked.law()
    if not isinstance(label, Label):
        raise InputError('write the name in quotes, as in name="shape"')
    if found.law.member is None:
        raise InputError("{} is not in a named family, so it has no parameters", asked.node)
    member = found.law.member
    forms = [form for form in (member.form, *member.family.forms) if label.text in form.names]
    if not forms:
        names = list(dict.fromkeys(name for form in member.family.forms for name in form.names))
        raise InputError(f"{member.family.name} has the parameters {', '.join(names)}{suggestion(label.text, names)}")
    value = call.context.facts(asked.conditions).tidy(member.in_form(forms[0]).parameters[label.text])
    ask = Sentence("Find the parameter {} of the distribution of {}.", (label, asked.node))
    return Reply(Named(value, label.text), Answer(value, found.explain), ask)


def _sequential(call: QueryCall) -> Asked:
    from symbayes.derive.laws.sequential import sequential

    asked = call.subject()
    return asked._replace(found=sequential(asked.quantity, asked.conditions, asked.context))


QUERIES = (
    *(Query(letter, density_reply, takes_values=True) for letter in DENSITY_LETTERS),
    Query("F", _cdf),
    Query("parameter", _parameter, ("name",)),
    Query("sequential", distribution=_sequential),
)
