"""The questions that a student answers by mistake: another query, or the same one in a misread model."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal

from sympy import Expr, S, Symbol, Tuple

from symbayes.algebra.conditions import Equal, Follows
from symbayes.algebra.queries import NO_CONDITIONS, Conditions, Query, Quoted, every_name, subject
from symbayes.algebra.written import plain
from symbayes.derive.context import Context
from symbayes.derive.engine import Engine
from symbayes.derive.laws.distribution import law_of
from symbayes.derive.laws.joint import informs
from symbayes.derive.moments.averages import mean
from symbayes.derive.working.conclusion import exact_law
from symbayes.derive.working.law_conclusion import law_as_answer
from symbayes.errors import SymbayesError
from symbayes.families import families_named
from symbayes.families.family import Member
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw, MixtureLaw, TableLaw
from symbayes.model.model import Variable
from symbayes.model.working import Sentence
from symbayes.notation import tree
from symbayes.notation.tree import Node, named_arguments, with_nodes
from symbayes.problem.questions.derivation import Derivation
from symbayes.problem.reading.scope import Scope
from symbayes.verify.slips.conventions import other_readings
from symbayes.verify.slips.making import Slipped, Student, with_complement
from symbayes.verify.wording import said

_NAMES = {
    "E": "the mean",
    "mode": "the mode",
    "median": "the median",
    "mle": "the maximum likelihood estimate",
    "estimate": "the best estimate under this loss",
    "Var": "the variance",
    "SD": "the standard deviation",
    "Cov": "the covariance",
    "Corr": "the correlation",
    "hpd": "the interval of highest density",
    "equal_tail": "the equal-tail interval",
    "lower_bound": "the lower bound",
    "upper_bound": "the upper bound",
    "fisher": "the expected information",
    "observed_information": "the observed information",
}
_TAKEN_FOR = {
    "E": ("mle", "mode"),
    "mode": ("E", "mle"),
    "median": ("E", "mode"),
    "mle": ("E", "mode"),
    "estimate": ("E", "median", "mode"),
    "Var": ("SD",),
    "SD": ("Var",),
    "Cov": ("Corr",),
    "Corr": ("Cov",),
    "hpd": ("equal_tail",),
    "lower_bound": ("upper_bound",),
    "upper_bound": ("lower_bound",),
    "fisher": ("observed_information",),
    "observed_information": ("fisher",),
}
_OTHER_STRICTNESS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}


def other_queries(node: Node, asked: Derivation, scope: Scope) -> Iterator[Slipped[Node]]:
    conditions, context = conditions_of(asked), asked.context
    if (bare := unconditioned(node, scope)) != node:
        is_update = any(informs(each.symbol, conditions, context) for each in _unknowns(asked))
        words = "the data are left out: this comes from the prior" if is_update else "the condition is left out"
        yield Slipped(bare, (Sentence(words),), 3)
    for call in tree.walk(node):
        if isinstance(call, tree.Call) and call.name in scope.queries and call.name not in scope.definitions:
            for other in _in_query(call, scope):
                yield other._replace(value=with_nodes(node, (call, other.value)))
            break


def unconditioned(node: Node, scope: Scope) -> Node:
    """With nothing after any bar. Named arguments stay."""

    def rule(part: Node) -> Node | None:
        if isinstance(part, tree.Given):
            return tree.Group(part.subjects, part.span)
        if isinstance(part, tree.Call) and part.conditions:
            return part._replace(arguments=(*part.arguments, *_options(part.conditions, scope)), conditions=())
        return None

    return tree.rewritten(node, rule)


def conditions_of(asked: Derivation) -> Conditions:
    queries = (query for query in (asked.query, *asked.record.replies) if isinstance(query, Query))
    return next((query.conditions for query in queries), NO_CONDITIONS)


def _options(parts: tuple[Node, ...], scope: Scope) -> tuple[Node, ...]:
    return tuple(part for part in parts if (named := tree.as_named(part)) and not scope.is_random(named[0]))


def _in_query(call: tree.Call, scope: Scope) -> Iterator[Slipped[Node]]:
    options = _options((*call.arguments[1:], *call.conditions), scope)
    arguments, given = (tuple(it for it in part if it not in options) for part in (call.arguments, call.conditions))
    for name in _TAKEN_FOR.get(call.name, ()):
        other = call._replace(name=name)
        if not scope.queries[name].options:
            other = other._replace(arguments=arguments, conditions=given)
        yield Slipped(other, (Sentence(f"this is {_NAMES[name]}, not {_NAMES[call.name]}"),), 2)
    if call.name in ("P", "Pr"):
        if given:
            words = "the condition is reversed: the event and what is given have changed places"
            yield Slipped(call._replace(arguments=given, conditions=arguments), (Sentence(words),), 3)
            joint = call._replace(arguments=(*arguments, *given), conditions=())
            yield Slipped(joint, (Sentence("this is the joint probability, not the conditional one"),), 2)
        for event in (part for part in arguments if isinstance(part, tree.Compare)):
            shifted = event._replace(operators=tuple(_OTHER_STRICTNESS.get(it, it) for it in event.operators))
            words = "off by one: the end of the range is on the wrong side"
            yield from [Slipped(with_nodes(call, (event, shifted)), (Sentence(words),), 2)] if shifted != event else []
    if call.name == "E" and len(arguments) == 1 and not isinstance(arguments[0], tree.Name):
        means = tree.rewritten(arguments[0], lambda part: _averaged(part, call, scope))
        words = "the mean is put into the function, which does not give the mean of the function"
        yield Slipped(tree.Group((means,), call.span), (Sentence(words),), 3)
    yield from _at_other_levels(call, options)


def _averaged(part: Node, mean: tree.Call, scope: Scope) -> Node | None:
    return mean._replace(arguments=(part,)) if isinstance(part, tree.Name) and scope.is_random(part.name) else None


def _at_other_levels(call: tree.Call, options: tuple[Node, ...]) -> Iterator[Slipped[Node]]:
    stated = named_arguments(options)
    typed = stated.get("level", stated.get("p"))
    if not isinstance(typed, tree.Number):
        return
    level = Decimal(typed.text)
    wider, narrower = (1 + level) / 2, 2 * level - 1
    if call.name == "quantile":
        others = [(1 - level, "the probability is counted from the wrong end")]
    elif call.name in ("lower_bound", "upper_bound"):
        others = [(wider, f"this is an end of the two-sided {_percent(level)} interval")]
    else:
        others = [
            (narrower, f"{_percent(1 - level)} is left out on each side: this is the {_percent(narrower)} interval"),
            (wider, f"the {_percent(1 - level)} left out is halved twice: this is the {_percent(wider)} interval"),
        ]
    for other, words in others:
        yield Slipped(with_nodes(call, (typed, typed._replace(text=f"{other:f}"))), (Sentence(words),), 2)


def _percent(share: Decimal) -> str:
    return f"{(100 * share).normalize():f}%"


def other_models(asked: Derivation) -> Iterator[Slipped[Context]]:
    context, conditions = asked.context, conditions_of(asked)
    for variable in _bearing_on(asked):
        law, name = variable.law, Quoted(variable.symbol)
        if law.shape or variable.partners:
            continue
        is_prior = law.normalised and not variable.parents and not variable.plates
        if is_prior and (_points(law)[1:] or informs(variable.symbol, conditions, context)):
            words = said("the prior of {} is ignored, as if all its values were equally likely", name)
            yield Slipped(_with_law(context, variable._replace(law=_flat(law))), (words,), 2)
        for member, slip, weight in _misread(law.member) if type(law) is MemberLaw else ():
            other = _with_law(context, variable._replace(law=MemberLaw(law.variable, member)))
            yield Slipped(other, (said("in the distribution of {}, {}", name, slip),), weight)


def _misread(member: Member) -> Iterator[tuple[Member, str, float]]:
    yield from ((other, f"the {here} is read as the {there}", 2) for other, there, here in other_readings(member))
    if opposite := with_complement(member):
        yield opposite, "success and failure are the wrong way round", 0.8
    for variant in families_named(member.family.name):
        for option, choice in variant.options.items() if variant is not member.family else ():
            words = f"the variable {option} {member.family.options[option]}, not {choice}"
            yield Member(variant, member.arguments), words, 2


def _points(law: Law) -> list[Expr]:
    if isinstance(law, TableLaw):
        return [point for point, _ in law.atoms]
    return [S.Zero, S.One] if law.traits.is_binary else []


def _flat(law: Law) -> Law:
    if isinstance(law, TableLaw):
        return TableLaw(law.variable, [(point, S.One / len(law.atoms)) for point in _points(law)])
    if law.member and law.traits.is_binary:
        return MemberLaw(law.variable, Member(law.member.family, [S.Half]))
    return Law(law.variable, law.support, S.One, normalised=False)


def other_posteriors(
    asked: Derivation, student: Student, is_right: Callable[[Context], bool]
) -> Iterator[Slipped[Context]]:
    """Models that have a wrong posterior for their prior. `is_right` says whether the true one so gives the answer."""
    context = asked.context
    for name in (variable.symbol for variable in _unknowns(asked)):
        with suppress(SymbayesError):
            law, facts = law_in_symbols(name, conditions_of(asked), context)
            here = exact_law(law, facts)
            if law.shape or here.symbols or not is_right(_starting_from(name, here, context)):
                continue
            if name not in _named_in(asked):
                yield from _as_if_known(name, here, context)
            for wrong, slips, weight in student.in_law(law):
                with suppress(SymbayesError):
                    if is_in_range(wrong, facts):
                        follows = Follows(subject(name, conditions_of(asked)), law_as_answer(wrong, facts).written())
                        other = _starting_from(name, exact_law(wrong, facts), context)
                        yield Slipped(other, (*slips, said("that gives {}", follows)), weight)
            return


def _as_if_known(name: Symbol, law: Law, context: Context) -> Iterator[Slipped[Context]]:
    points = [(point, said("this takes {} for certain", Equal(name, point))) for point in _points(law)[:3]]
    if not law.is_discrete:
        with suppress(SymbayesError):
            centre = mean(name, NO_CONDITIONS, _starting_from(name, law, context)).value
            points.append((centre, said("{} is fixed at its mean, which ignores the uncertainty about it", name)))
    for point, words in points:
        yield Slipped(_starting_from(name, TableLaw(name, [(point, S.One)]), context), (words,), 2)


def law_in_symbols(name: Expr, conditions: Conditions, context: Context) -> tuple[Law, Facts]:
    """With a value in the conditions, as in `y = 4`, among the facts. A slip can then be made in the formula."""
    fixed = {variable: plain(value) for variable, value in conditions.fixed.items()}
    if fixed and len(conditions.observed) == len(conditions.args) and all(it.is_Number for it in fixed.values()):
        conditions = NO_CONDITIONS.also(*conditions.observed)
        context = context.with_(data=context.data.with_numbers(fixed))
    return law_of(name, conditions, context.fresh()).law, context.facts(conditions)


def is_in_range(law: Law, facts: Facts) -> bool:
    if isinstance(law, MixtureLaw):
        return all(is_in_range(part, facts) for _, part in law.components)
    return all(facts.holds(plain(test)) is not False for test in (law.member.conditions if law.member else ()))


def _starting_from(name: Symbol, law: Law, context: Context) -> Context:
    return _with_law(context, Variable(name, law, frozenset()))


def _with_law(context: Context, variable: Variable) -> Context:
    return Engine(context.model.with_variables(variable), context.data)


def _named_in(asked: Derivation) -> list[Symbol]:
    names = (name for query in (asked.query, *asked.record.replies) for name in every_name(query))
    return asked.context.model.random_in(Tuple(*names))


def _bearing_on(asked: Derivation) -> list[Variable]:
    return asked.context.model.ancestry(_named_in(asked))


def _unknowns(asked: Derivation) -> list[Variable]:
    """The single variables behind the query that its conditions leave open, parents first."""
    known = conditions_of(asked).observed
    return [each for each in _bearing_on(asked) if not (each.symbol in known or each.plates or each.partners)]
