"""Verdicts on `proper(S)`. Here existence is the claim, so a value at which it fails is a counterexample."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, islice, product
from typing import NamedTuple

from sympy import Expr, Rational, Symbol, Tuple

from symbayes.algebra.calculus import Values
from symbayes.algebra.conditions import Equal, Relation
from symbayes.algebra.nodes import At, Element, by_name, contains, symbols_of
from symbayes.algebra.queries import Subject
from symbayes.algebra.samples import loose_elements
from symbayes.algebra.written import plain
from symbayes.derive.context import Context
from symbayes.derive.engine import Engine
from symbayes.derive.laws.distribution import law_or_improper_prior
from symbayes.derive.laws.joint import Joint
from symbayes.derive.laws.propriety import propriety_test
from symbayes.errors import CannotDerive, DoesNotExist, Improper
from symbayes.kernels.finiteness import Doubt, always_diverges, doubts
from symbayes.model.working import Sentence
from symbayes.numeric.evaluate.values import holds
from symbayes.verify.claims import PROVED, REFUTED, UNDECIDED, Finding, ProperClaim
from symbayes.verify.trials.domain import Domain, is_met
from symbayes.verify.trials.shrinking import simplest
from symbayes.verify.trials.trial import SIMPLE
from symbayes.verify.wording import capitalised, joined, place, said

TRIES = 8  # points, for each case in doubt
MAX_CANDIDATES = 300


class Examined(NamedTuple):
    """Why it is improper at all the values claimed; or else the cases in which it is not shown to be proper."""

    cause: Sentence | None = None
    doubts: Sequence[Doubt] = ()


def judge_propriety(claim: ProperClaim, context: Context) -> Finding:
    about, ranges = claim.subject, tuple(context.provided)
    found = _examined(about, context.fresh(), ranges)
    if found.cause is not None:
        return Finding(REFUTED, evidence=capitalised(said("{}.", found.cause)))
    if not found.doubts:
        return Finding(PROVED)
    for doubt in sorted(found.doubts, key=lambda doubt: doubt.divergence is None):
        for there, at in islice(_contexts_with(doubt.conditions, about, context), TRIES):
            try:
                cause = _examined(about, there, ranges).cause
            except DoesNotExist:  # these values are impossible
                continue
            if cause is not None:
                return Finding(REFUTED, evidence=capitalised(said("{}the distribution of {}.", at, cause)))
    where = said(" where {}", joined(found.doubts[0].conditions)) if found.doubts[0].conditions else ""
    return Finding(UNDECIDED, evidence=said("Its integral was not shown to be finite{}, nor to be infinite.", where))


def _examined(about: Subject, context: Context, ranges: Sequence[Expr]) -> Examined:
    quantity, conditions, model = plain(about.quantity), about.conditions, context.model
    unknowns, facts = context.unknown_in(quantity, conditions), context.facts(conditions).also(*ranges)
    involved = Tuple(quantity, *conditions.observed, *conditions.events)
    is_bayesian = all(variable.law.normalised for variable in model.ancestry(model.random_in(involved)))
    is_plain = not (model.involves_arrays(involved) or contains(involved, At) or model.is_unspecified)
    found = [Doubt()]
    if is_plain and not is_bayesian:
        joint = Joint(unknowns, conditions, context.fresh())
        is_bayesian = joint.has_proper_priors
        found = doubts(propriety_test(joint, unknowns), facts)
        if error := always_diverges(found):
            return Examined(Sentence(f"{{}} is improper: {error.cause}", (about, error.variable, error.end)))
    try:
        law = law_or_improper_prior(about.quantity, conditions, context).law
    except Improper as error:
        return Examined(Sentence(error.message, error.formulas))
    except CannotDerive:
        return Examined(doubts=() if is_bayesian else found)
    if is_bayesian or not found:
        return Examined()
    if law.family and law.normalised and not any(doubt.divergence for doubt in found):
        return Examined(doubts=[Doubt((need.negated(),)) for need in context.provided if not facts.holds(need)])
    if not is_plain and not conditions.args and any(_is_flat(name, context) for name in unknowns):
        return Examined(said("the prior of {} is flat over an unbounded range", about.quantity))
    return Examined(doubts=found)


def _is_flat(name: Symbol, context: Context) -> bool:
    """Whether the density that holds this variable is free of it."""
    variables = context.model.variables
    own = variables[context.model.owner(name)]
    laws = (variables[other].law for other in (own.symbol, *own.partners))
    is_unbounded = not own.law.support.is_bounded and not own.law.normalised and getattr(name, "total", None) is None
    return is_unbounded and not any(name in symbols_of(law.density) for law in laws)


def _contexts_with(tests: Sequence[Expr], about: Subject, context: Context) -> Iterator[tuple[Context, Sentence]]:
    """With values for all that the posterior depends on, which meet the tests: the simplest first."""
    model, known = context.model, about.conditions.symbolic
    variables = model.ancestry(model.random_in(Tuple(plain(about.quantity), *about.conditions.observed)))
    sizes = (variable.size for variable in variables if variable.size is not None)
    fixed = symbols_of(Tuple(*sizes)).union(*(variable.law.symbols for variable in variables)) - model.variables.keys()
    wanted = {*fixed, *known} if not model.has_arrays else symbols_of(Tuple(*tests))
    domain = Domain(context, sorted(wanted, key=by_name))
    names = sorted((name for name in domain.free if name in wanted), key=lambda name: not domain.is_size(name))
    narrowed = Domain(context, names, tests)
    drawn = (simplest(narrowed, point, lambda _: True) for point in islice(narrowed.usual_points(), 1))
    seen = set()
    for point in chain(_corners(domain, names), drawn, islice(narrowed.usual_points(), 2)) if names else ():
        key = tuple(point.get(name) for name in names)
        if key not in seen and all(is_met(context.data.put_in(test), point) for test in tests):
            seen.add(key)
            yield _at(point, names, context), place(names, point)


def _corners(domain: Domain, names: Sequence[Symbol]) -> Iterator[Values]:
    """Small sizes with constant samples, where data say least."""
    start = next(domain.usual_points(), None)
    choices = sorted(islice(product(range(4), repeat=len(names)), MAX_CANDIDATES), key=sum)
    values = (SIMPLE[0], Rational(0), *SIMPLE[1:3])
    for choice in choices if start else ():
        point = start or {}
        for name, value in [*zip(names, (values[k] for k in choice), strict=True)] * 2:
            if isinstance(old := point.get(name), Rational | tuple):
                point = domain.moved(point, name, (value,) * len(old) if isinstance(old, tuple) else value) or point
        yield point


def _at(point: Values, names: Sequence[Symbol], context: Context) -> Context:
    return Engine(context.model, context.data.with_values({name: point[name] for name in names if name in point}))


def contexts_without(needed: Expr, context: Context, kept: Sequence[Expr] = ()) -> Iterator[Context]:
    """With values at which this condition fails."""
    domain = Domain(context.fresh(), [needed], [needed.negated(), *kept])

    def is_off_the_edge(point: Values) -> bool:
        is_plain = isinstance(needed, Relation) and not loose_elements(needed)
        return is_plain and not holds(Equal(*needed.args), point)

    for usual in islice(domain.usual_points(), 1):
        point = simplest(domain, usual, is_off_the_edge)
        names = symbols_of(needed) - context.data.symbols
        yield _at(point, [n for n in names if isinstance(n, Element) or isinstance(point.get(n), Rational)], context)
