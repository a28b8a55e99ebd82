"""What a verdict says beside its evidence: the given values that it rests on, and the right formula."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sympy import Basic, Expr, Symbol, Tuple

from symbayes.algebra.calculus import Binder, Computed
from symbayes.algebra.conditions import Equal
from symbayes.algebra.nodes import At, contains, element, symbol, symbols_of
from symbayes.algebra.queries import DensityOf, Subject, density_of
from symbayes.algebra.tidy import size
from symbayes.algebra.written import Answered, Named, plain
from symbayes.derive.context import Context
from symbayes.derive.working.conclusion import exact, exact_law, is_short
from symbayes.errors import SymbayesError
from symbayes.kernels.products import depends, factors_of, product, varying_part
from symbayes.model.data import Data
from symbayes.model.laws import Law
from symbayes.model.working import Sentence, Step
from symbayes.verify.claims import PROVED, Claim, Finding, LawClaim, Link, answers_in, formulas_of, is_query
from symbayes.verify.judging import judge_claim
from symbayes.verify.trials.definedness import weeded
from symbayes.verify.trials.domain import Domain
from symbayes.verify.wording import MAX_SHOWN_MEMBERS, joined, said, values_of

MAX_SHOWN_SIZE = 90


def scope_of(finding: Finding, claims: Sequence[Claim], context: Context) -> Sentence:
    """`, only at b = 1, provided that a > 1`."""
    words = Sentence("")
    if values := _given_values(claims, context.data):
        is_luck = finding.holds and not all(_holds_in_general(claim, context) for claim in claims)
        words = said(", only at {}" if is_luck else ", at {}", joined(values))
    if provided := provisos_of(finding, claims, context):
        words = said("{}, provided that {}", words, joined(provided))
    return words


def provisos_of(finding: Finding, claims: Sequence[Claim], context: Context) -> Sequence[Expr]:
    """The conditions that a claim needs in order to hold, beyond those that go without saying."""
    if not (finding.holds and finding.provided):
        return ()
    facts = Domain(context.fresh(), [formula for claim in claims for formula in formulas_of(claim)]).facts
    return weeded(finding.provided, facts)


def correction(claim: Claim, context: Context) -> Step | None:
    """What is true in place of a refuted claim, where that can be written down."""
    if isinstance(claim, LawClaim):
        law = exact_law(claim.law, context.facts(claim.subject.conditions))
        if (written := law.written()) is not None:
            return Step(claim.subject, "~", written)
        return _density_step(claim.subject, law, context)
    if not isinstance(claim, Link) or claim.relation == "≈":
        return None
    side = next((side for side in claim[:3:2] if contains(side, Answered)), claim.left)
    facts = context.with_(data=context.data.without(claim.varying)).all_facts().also(*claim.where)
    value = exact(plain(side) if is_query(side) else facts.tidy(plain(side)), facts)
    if claim.relation == "∝":
        value = product(part for part in factors_of(value, facts) if any(depends(part, x) for x in claim.varying))
    elif is_query(side) and symbols_of(plain(side)) and symbols_of(claim.right if side is claim.left else claim.left):
        value = plain(side) if facts.data.is_numeric(value) else value  # a formula is answered with a formula
    is_trivial = (
        value in (side, *map(plain, side.args[1:2]))
        or not contains(side, Answered)
        and size(value) >= size(plain(side))
    )
    if is_trivial or contains(value, Computed) or size(value) > MAX_SHOWN_SIZE:
        return None
    if not symbols_of(value) and not is_short(value):
        return None
    return Step(side, "∝" if claim.relation == "∝" else "=", value, varying=claim.varying, where=claim.where)


def _density_step(subject: Subject, law: Law, context: Context) -> Step | None:
    """Only the kernel, if the constant has no closed form."""
    x, density, relation = law.variable, law.density, "="
    left = density_of(subject.quantity, subject.conditions, x)
    if contains(density, Binder):
        density, relation = varying_part(density, x, context.all_facts()), "∝"
    if density == left or size(plain(density)) > MAX_SHOWN_SIZE:
        return None
    return Step(left, relation, density, None, (x,), (plain(law.support.condition(x)),))


def vouchers(claim: Claim, context: Context) -> Iterator[Step]:
    """The engine's side of the claim, for the checker to test whatever the verdict."""
    if isinstance(claim, LawClaim):
        law, subject = claim.law, claim.subject
        if (written := law.written()) is not None:
            yield Step(subject, "~", written)
        else:
            where = () if law.atoms else (plain(law.support.condition(law.variable)),)
            density = density_of(subject.quantity, subject.conditions, law.variable)
            yield Step(density, "=", law.density_everywhere(), None, (law.variable,), where)
    elif isinstance(claim, Link):
        for value, query in (answered.args for side in claim[:3:2] for answered in answers_in(side)):
            if isinstance(query, Named | Binder) and plain(query) == value:
                continue  # nothing was derived
            is_kernel = claim.varying and isinstance(query, DensityOf) and _is_unnormalised(query, context)
            varying = tuple(point.value for point in query.points) if is_kernel else ()
            yield Step(query, "∝" if is_kernel else "=", value, None, varying, claim.where)


def _is_unnormalised(query: DensityOf, context: Context) -> bool:
    declared = context.model.ancestry(context.model.random_in(Tuple(*(point.variable for point in query.points))))
    return not query.conditions.args and not all(variable.law.normalised for variable in declared)


def _given_values(claims: Sequence[Claim], data: Data) -> list[Sentence]:
    used: set[Symbol] = set()
    for claim in claims if data else ():
        own = symbols_of(claim.law.variable) if isinstance(claim, LawClaim) else set(getattr(claim, "varying", ()))
        used |= symbols_of(Tuple(*formulas_of(claim))) - own
    used |= {element(name.owner) for name in used if isinstance(name, At)}
    # A fixed point's values follow from the data, which are named.
    found = {name: sample[0] for name, sample in data.samples.items()} | data.numbers
    used -= {getattr(n, "sample", n) for n, x in found.items() if isinstance(x, Basic) and contains(x, Computed)}
    grids = dict.fromkeys(name.sample for name in data.numbers if isinstance(name, At) and name.indices[1:])
    values = values_of([name for name in data.numbers if name in used], data.numbers)
    values += [said("the given {}", symbol(name.name)) for name in grids if name in used]
    for name, sample in data.samples.items():
        if name in used:
            is_short_list = len(sample) <= MAX_SHOWN_MEMBERS
            values += values_of([name], data.samples) if is_short_list else [said("the given {}", symbol(name.name))]
    return values + [said("{}", Equal(*pair)) for pair in data.summaries.items() if symbols_of(pair[0]) & used]


def _holds_in_general(claim: Claim, context: Context) -> bool:
    """True also of a claim in numbers, which no reader will take for a general formula."""
    if isinstance(claim, LawClaim) and claim.claimed is not None:
        stated = claim.claimed.symbols
    elif isinstance(claim, Link) and claim.relation != "≈":
        stated = symbols_of(claim.left if is_query(claim.right) else claim.right) - set(claim.varying)
    else:
        return isinstance(claim, Link)
    if not stated:
        return True
    if any(contains(formula, Computed) for formula in formulas_of(claim)):
        return False
    try:
        return judge_claim(claim, context.with_(data=Data()), explained=False).verdict == PROVED
    except SymbayesError:
        return False
