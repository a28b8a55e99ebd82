"""Verdicts on claims with vectors and matrices: proofs by their normal form, and trials at small sizes."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from sympy import Expr, S, Symbol, Tuple

from symbayes.algebra.gammas import with_gammas_evaluated
from symbayes.algebra.matrices.arithmetic import described, fits, inverse
from symbayes.algebra.matrices.entries import finished
from symbayes.algebra.matrices.nodes import shape_of
from symbayes.algebra.matrices.words import is_equal, normal_number
from symbayes.algebra.nodes import has_arrays, symbols_of
from symbayes.algebra.written import plain
from symbayes.derive.context import Context
from symbayes.derive.laws.several import member_as
from symbayes.derive.working.wording import article
from symbayes.errors import DoesNotExist, InputError
from symbayes.kernels.spaces.powers import closed, opened, varying_in
from symbayes.model.data import Data
from symbayes.model.laws import Law, MemberLaw, MixtureLaw
from symbayes.model.working import Sentence
from symbayes.verify import formulas, laws
from symbayes.verify.claims import PROVED, REFUTED, UNDECIDED, Finding, LawClaim, Link, weakest
from symbayes.verify.trials.arrays import ArrayDomain, ArrayTrial, cells_of
from symbayes.verify.trials.trial import Names

_SPOKEN = {"cov": "covariance", "var": "variance", "df": "number of degrees of freedom", "alpha": "parameter"}


def judge_link(link: Link, context: Context) -> Finding:
    sides = [plain(link.left), plain(link.right)]
    if link.relation == "=" and not isinstance(sides[0], Tuple) and sides[0].is_Matrix and sides[1] == 0:
        sides[1] = sides[0] * 0
    if link.relation == "=" and (clash := _clash(*sides)):
        return Finding(REFUTED, evidence=clash)
    if link.relation != "=" and any(side.is_Matrix for side in sides):
        raise InputError("vectors and matrices can be compared only with =")
    data = context.data.without(link.varying)
    left, right = (finished(data.put_in(side)) for side in sides)
    if link.relation == "=" and any(
        is_equal(*pair) for pair in (sides, (left, right)) if not isinstance(pair[0], Tuple)
    ):
        return Finding(PROVED)
    pairs = list(zip(cells_of(left), cells_of(right), strict=False))
    if len(cells_of(left)) == len(cells_of(right)) and not any(has_arrays(cell) for pair in pairs for cell in pair):
        return weakest(formulas.judge_link(link._replace(left=a, right=b), context, False) for a, b in pairs)
    if link.relation == "∝" and _is_proportional(left, right, link.varying, context):
        return Finding(PROVED)
    return _tried(link._replace(left=left, right=right), context)


def judge_law(claim: LawClaim, context: Context) -> Finding:
    law, claimed = claim.law, claim.claimed
    if claimed is law:
        return Finding(PROVED)
    if claimed is None:
        return _judge_family(claim)
    names = list(law.variable) if isinstance(law.variable, Tuple) else [law.variable]
    data = context.data.without(names)
    if (
        law.member
        and claimed.member
        and law.family != claimed.family
        and law.support == claimed.support
        and (member := member_as(claimed, str(law.family), context.all_facts().also(*claim.needs)))
    ):
        claimed = MemberLaw(claimed.variable, member)
    if _is_the_same(law, claimed, data):
        return Finding(PROVED)
    known = [part.mapped(lambda expr: finished(data.put_in(plain(expr)))) for part in (law, claimed)]
    if not any(part.shape or has_arrays(plain(part.density_everywhere())) for part in known) and len(names) == 1:
        return laws.judge_law(claim._replace(law=known[0], claimed=known[1]), context, False)
    if isinstance(law.variable, Tuple) and claimed.family != "MVNormal" and claimed.shape:
        return Finding(UNDECIDED, evidence=Sentence("A joint distribution can be compared only with a normal one."))
    if isinstance(law.variable, Tuple) and not claimed.shape or law.is_discrete != claimed.is_discrete:
        return Finding(REFUTED, evidence=Sentence("The two are not distributions of the same kind of quantity."))
    inside = [] if law.shape or len(names) > 1 else [plain(law.support.condition(law.variable))]
    densities = [plain(part.density_everywhere()) for part in known]
    link = Link(densities[0], "=" if law.normalised else "∝", densities[1], varying=tuple(names), where=tuple(inside))
    finding = _tried(link, context, ("the density", "the claimed one"))
    return finding._replace(slip=_slip(law, claimed, context)) if finding.verdict == REFUTED else finding


def _judge_family(claim: LawClaim) -> Finding:
    law = claim.law
    if any(law.family == family.name for family in claim.families):
        return Finding(PROVED)
    if law.member and law.shape or law.family and isinstance(law.variable, Tuple):
        title = law.member.family.title if law.member else law.family
        return Finding(REFUTED, evidence=Sentence(f"It is {article(str(title))} distribution."))
    if law.member and law.family != "Categorical":
        return Finding(
            UNDECIDED,
            evidence=Sentence(
                f"It is {article(law.member.family.title)} distribution, which may be a special case of that."
            ),
        )
    return Finding(UNDECIDED, evidence=Sentence("Its density is in no family that is recognised."))


def _clash(left: Expr, right: Expr) -> Sentence | None:
    if isinstance(left, Tuple) or isinstance(right, Tuple):
        return None
    if left.is_Matrix == right.is_Matrix and all(map(fits, shape_of(left), shape_of(right))):
        return None
    return Sentence(f"The left is {described(left)}, and the right is {described(right)}.")


def _is_the_same(law: Law, claimed: Law, data: Data) -> bool:
    """By their parameters, or for mixtures by the weight and the parameters of each component, in any order."""
    if not (isinstance(law, MixtureLaw) and isinstance(claimed, MixtureLaw)):
        is_named = law.family == claimed.family and law.member is not None and claimed.member is not None
        return is_named and _same_parameters(law, claimed, data)
    left = list(claimed.components)
    for weight, part in law.components:
        gaps = ((row, plain(weight) - plain(row[0])) for row in left if _is_the_same(part, row[1], data))
        twins = [row for row, gap in gaps if is_equal(with_gammas_evaluated(data.put_in(gap)), S.Zero)]
        if not twins:
            return False
        left.remove(twins[0])
    return not left


def _same_parameters(law: Law, claimed: Law, data: Data) -> bool:
    assert law.member and claimed.member

    def same(left: Expr, right: Expr) -> bool:
        return are_the_same(left, right) or law.family == "StudentT" and _same_roots(left, right)

    pairs = zip(law.member.standard.values(), claimed.member.standard.values(), strict=True)
    return all(same(a, b) or same(*(finished(data.put_in(part)) for part in (a, b))) for a, b in pairs)


def are_the_same(left: Expr, right: Expr) -> bool:
    is_square = left.is_Matrix and right.is_Matrix and left.shape[1] != 1 and left.shape[0] == left.shape[1]
    return is_equal(left, right) or is_square and is_equal(inverse(left), inverse(right))


def _same_roots(left: Expr, right: Expr) -> bool:
    """Of two square roots, each of which is positive as it is written."""
    return all(side.is_Pow and side.exp * 2 == 1 for side in (left, right)) and is_equal(left.base, right.base)


def _is_proportional(left: Expr, right: Expr, varying: Sequence[Symbol], context: Context) -> bool:
    facts = context.all_facts()
    factors = [(normal_number(base), normal_number(e).expand(deep=False)) for base, e in opened(left / right, facts)]
    rest = [(base, facts.tidy(exponent)) for base, exponent in varying_in(factors, varying)]
    return not symbols_of(closed(rest)).intersection(varying)


def _tried(link: Link, context: Context, names: Names = formulas.SIDES) -> Finding:
    """Small sizes cannot show that a side never has a value, nor that sides which differ at every point never meet."""
    with suppress(DoesNotExist):
        domain = ArrayDomain(context, (link.left, link.right, *link.varying), link.where, link.varying)
        trial = ArrayTrial(link, domain)
        finding = formulas.decide(trial, lambda: False, names, explained=True)
        is_confirmed = finding.holds and link.relation != "!=" and trial.obstacle is None
        if is_confirmed or finding.witness:
            return finding._replace(witness=None)
    return Finding(UNDECIDED, evidence=Sentence("No proof was found, and too few points could be worked out."))


def _slip(law: Law, claimed: Law, context: Context) -> Sentence | None:
    """Which parameters are wrong, where the family is right."""
    if law.family != claimed.family or not law.member or not claimed.member:
        return None
    wrong = []
    for name, right in law.member.in_form(claimed.member.form).parameters.items():
        stated = claimed.member.parameters[name]
        if not is_equal(right, stated) and not _tried(Link(right, "=", stated), context).holds:
            if stated.is_Matrix and stated.shape[1] != 1 and _tried(Link(inverse(right), "=", stated), context).holds:
                return Sentence(f"the claim gives the inverse of the {_SPOKEN.get(name, name)}")
            wrong.append(_SPOKEN.get(name, name))
    return Sentence(f"the family is right, but not its {' or its '.join(wrong)}") if wrong else None
