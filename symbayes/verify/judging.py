"""The verdict on any one claim."""

from __future__ import annotations

from sympy import Tuple

from symbayes.derive.context import Context
from symbayes.model.laws import Law
from symbayes.model.relevance import needs_flattening
from symbayes.verify.claims import REFUTED, Claim, Finding, LawClaim, Link, ProperClaim, any_array_in, formulas_of
from symbayes.verify.formulas import judge_link
from symbayes.verify.laws import judge_law
from symbayes.verify.propriety import judge_propriety
from symbayes.verify.rounding import judge_rounding
from symbayes.verify.wording import said


def judge_claim(claim: Claim, context: Context, explained: bool = True) -> Finding:
    if isinstance(claim, ProperClaim):
        return judge_propriety(claim, context)
    if isinstance(claim, LawClaim) and claim.is_circular:
        return Finding(REFUTED, evidence=said("The distribution of {} cannot depend on itself.", claim.law.variable))
    if needs_flattening(formulas_of(claim), context.model):
        from symbayes.verify.indexed import judge_with_indices

        return judge_with_indices(claim, context, explained, _of_single_variables)
    return _of_single_variables(claim, context, explained)


def _of_single_variables(claim: Link | LawClaim, context: Context, explained: bool) -> Finding:
    if not isinstance(claim, LawClaim) and claim.relation == "≈":
        return judge_rounding(claim, context, explained)
    if is_multivariate(claim):
        from symbayes.verify import matrices

        return (
            matrices.judge_law(claim, context) if isinstance(claim, LawClaim) else matrices.judge_link(claim, context)
        )
    if not isinstance(claim, LawClaim):
        return judge_link(claim, context, explained)
    if claim.claimed is None:
        from symbayes.verify.membership import judge_membership

        return judge_membership(claim, context)
    return judge_law(claim, context, explained)


def is_multivariate(claim: Claim) -> bool:
    if isinstance(claim, LawClaim):
        return any(_is_joint(law) or any_array_in(law.density) for law in (claim.law, claim.claimed) if law)
    return not isinstance(claim, ProperClaim) and any_array_in(claim.left, claim.right)


def _is_joint(law: Law) -> bool:
    return bool(law.shape) or isinstance(law.variable, Tuple)
