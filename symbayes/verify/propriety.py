"""Verdicts on `proper(S)`. Here existence is the claim, so a value at which it fails is a counterexample."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from sympy import Expr, Rational

from symbayes.algebra.calculus import Values
from symbayes.algebra.conditions import Equal, Relation
from symbayes.algebra.nodes import Element, by_name, symbols_of
from symbayes.algebra.samples import loose_elements
from symbayes.derive.context import Context
from symbayes.derive.distribution import law_of
from symbayes.errors import DoesNotExist, SymbayesError
from symbayes.model.data import Data
from symbayes.model.working import Sentence
from symbayes.numeric.evaluate import holds
from symbayes.verify.claims import PROVED, REFUTED, Finding, ProperClaim
from symbayes.verify.domain import Domain
from symbayes.verify.shrinking import simplest
from symbayes.verify.wording import capitalised, place, said


def judge_propriety(claim: ProperClaim, context: Context) -> Finding:
    if (cause := _why_improper(claim, context)) is not None:
        return Finding(REFUTED, evidence=capitalised(said("{}.", cause)))
    for needed in context.provided:
        for there, at in contexts_without(needed, context):
            if _why_improper(claim, there) is not None:
                words = said("{}it is improper. It is proper provided that {}.", at, needed)
                return Finding(REFUTED, evidence=capitalised(words))
    return Finding(PROVED)


def contexts_without(needed: Expr, context: Context, kept: Sequence[Expr] = ()) -> Iterator[tuple[Context, Sentence]]:
    """With values at which this condition fails, and those values in words."""
    domain = Domain(Context(context.model, context.data, context.memory), [needed], [needed.negated(), *kept])
    data = context.data

    def is_off_the_edge(point: Values) -> bool:
        is_plain = isinstance(needed, Relation) and not loose_elements(needed)
        return is_plain and not holds(Equal(*needed.args), point)

    for usual in islice(domain.usual_points(), 1):
        point = simplest(domain, usual, is_off_the_edge)
        names = sorted(symbols_of(needed) - data.symbols, key=by_name)
        numbers = {name: point[name] for name in names if isinstance(point.get(name), Rational)}
        samples = {name: point[name] for name in names if isinstance(name, Element)}
        there = Data({**data.numbers, **numbers}, {**data.samples, **samples}, data.summaries)
        yield Context(context.model, there), place(names, point)


def _why_improper(claim: ProperClaim, context: Context) -> Sentence | None:
    try:
        law_of(claim.subject.quantity, claim.subject.conditions, context)
    except DoesNotExist as error:
        if "improper" not in error.message:
            raise
        return _as_sentence(error)
    return None


def _as_sentence(error: SymbayesError) -> Sentence:
    return Sentence(error.message.removesuffix(", so this does not exist"), error.formulas)
