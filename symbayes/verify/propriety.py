"""Verdicts on `proper(S)`. Here existence is the claim, so a value at which it fails is a counterexample."""

from __future__ import annotations

from itertools import islice

from sympy import Rational

from symbayes.algebra.nodes import Element, by_name, symbols_of
from symbayes.derive.context import Context
from symbayes.derive.distribution import law_of
from symbayes.errors import DoesNotExist, SymbayesError
from symbayes.model.data import Data
from symbayes.model.working import Sentence
from symbayes.verify.claims import PROVED, REFUTED, Finding, ProperClaim
from symbayes.verify.domain import Domain
from symbayes.verify.wording import capitalised, place, said


def judge_propriety(claim: ProperClaim, context: Context) -> Finding:
    if (cause := _why_improper(claim, context)) is not None:
        return Finding(REFUTED, evidence=capitalised(said("{}.", cause)))
    for needed in context.provided:
        domain = Domain(Context(context.model, context.data, context.memory), [needed], [needed.negated()])
        for point in islice(domain.usual_points(), 1):
            names = sorted(symbols_of(needed) - context.data.symbols, key=by_name)
            numbers = {name: point[name] for name in names if isinstance(point.get(name), Rational)}
            samples = {name: point[name] for name in names if isinstance(name, Element)}
            data = context.data
            there = Data({**data.numbers, **numbers}, {**data.samples, **samples}, data.summaries)
            if _why_improper(claim, Context(context.model, there)) is not None:
                words = said("{}it is improper. It is proper provided that {}.", place(names, point), needed)
                return Finding(REFUTED, evidence=capitalised(words))
    return Finding(PROVED)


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
