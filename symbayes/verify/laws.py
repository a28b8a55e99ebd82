"""Verdicts on `S ~ Family(arguments)`. Two laws are the same if the claimed density is the true one on its support."""

from __future__ import annotations

from collections.abc import Iterator

from sympy import Expr, S

from symbayes.algebra.conditions import Indicator
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.written import plain, rewritten
from symbayes.derive.context import Context
from symbayes.model.laws import Law, TableLaw
from symbayes.model.working import Sentence
from symbayes.verify.claims import REFUTED, UNDECIDED, Finding, LawClaim, Link, weakest
from symbayes.verify.formulas import decide, judge_link
from symbayes.verify.proofs.equations import prover
from symbayes.verify.trials.definedness import open_conditions, readable
from symbayes.verify.trials.domain import Domain
from symbayes.verify.trials.trial import Trial
from symbayes.verify.wording import joined, said


def judge_law(claim: LawClaim, context: Context, explained: bool = True) -> Finding:
    law, claimed = claim.law, claim.claimed
    assert claimed is not None
    if law.is_discrete != claimed.is_discrete:
        kinds = ("discrete", "continuous") if law.is_discrete else ("continuous", "discrete")
        return Finding(REFUTED, evidence=Sentence("The distribution is {}, and the claimed one is {}.".format(*kinds)))
    facts = domain_of(claim, context, with_needs=False).facts
    needs = [test for test in map(plain, claim.needs) if not facts.holds(test)]
    if unmet := [test for test in needs if facts.also(*(n for n in needs if n != test)).holds(test) is False]:
        cause = said("it needs {}", unmet[0]) if symbols_of(unmet[0]) else Sentence("its arguments are out of range")
        return Finding(REFUTED, evidence=said("The claimed distribution does not exist: {}.", cause))
    if needs and next(domain_of(claim._replace(needs=tuple(needs)), context).usual_points(), None) is None:
        return Finding(UNDECIDED, evidence=said("No values were found at which {}, as the claim needs.", joined(needs)))
    finding = weakest(_parts(claim._replace(needs=tuple(needs)), context, explained))
    arguments = claimed.member.arguments if claimed.member else ()
    stated = [readable(test, facts) for test in needs if not _is_shared(test, law)]
    stated += [test for argument in arguments for test in open_conditions(argument, facts.also(*needs))[0]]
    return finding._replace(provided=tuple(dict.fromkeys(stated))) if finding.holds else finding


def density_link(claim: LawClaim) -> Link:
    law, claimed = claim.law, claim.claimed
    assert claimed is not None
    left = law.density_everywhere() if law.atoms else law.density
    return Link(left, "=", claimed.density_everywhere(), where=(plain(law.support.condition(law.variable)),))


def domain_of(claim: LawClaim, context: Context, with_needs: bool = True) -> Domain:
    link, x = density_link(claim), claim.law.variable
    where = () if isinstance(claim.law, TableLaw) else link.where
    needs = tuple(map(plain, claim.needs)) if with_needs else ()
    return Domain(context, (link.left, link.right, x, claim.subject), (*where, *needs), [x])


def _is_shared(test: Expr, law: Law) -> bool:
    return law.member is not None and test in map(plain, law.member.conditions)


def _parts(claim: LawClaim, context: Context, explained: bool) -> Iterator[Finding]:
    law, claimed = claim.law, claim.claimed
    assert claimed is not None
    for total in claim.totals:
        yield judge_link(Link(total, "=", S.One), context, explained, ("the sum of the weights", "that of any mixture"))
    for point, _ in law.atoms:
        masses = (rewritten(_atoms_only(each), {law.variable: point}) for each in (law, claimed))
        link = Link(next(masses), "=", next(masses), where=claim.needs)
        finding = judge_link(link, context, explained, ("the true one", "the claimed one"))
        if finding.verdict == REFUTED and finding.evidence:
            finding = Finding(REFUTED, evidence=said("The probabilities of {} differ. {}", point, finding.evidence))
        yield finding
    if not isinstance(law, TableLaw):
        kind = "probability" if law.is_discrete else "density"
        domain = domain_of(claim, context)
        trial = Trial(density_link(claim), domain, None if law.is_discrete else law.variable)
        names = (f"the true {kind}", "the claimed one")
        yield decide(trial, lambda: _proves(law, claimed, domain), names, explained)


def _atoms_only(law: Law) -> Expr:
    if law.is_discrete:
        return law.density_everywhere()
    return TableLaw(law.variable, law.atoms).density_everywhere() if law.atoms else S.Zero


def _proves(law: Law, claimed: Law, domain: Domain) -> bool:
    equal, facts = prover(domain.unspecified), domain.facts
    if law.member and claimed.member and law.family == claimed.family == law.member.family.name:
        true, stated = law.member.standard, claimed.member.standard
        if law.member.family is claimed.member.family and all(equal(true[k], stated[k], facts) for k in true):
            return True
    if law.atoms and not law.is_discrete:
        left, right = plain(law.density), plain(claimed.density) * _inside(claimed)
    else:
        left, right = plain(law.density_everywhere() if law.atoms else law.density), plain(claimed.density_everywhere())
    ends = zip(map(plain, law.support[:2]), map(plain, claimed.support[:2]), strict=True)
    if not claimed.atoms and all(equal(a, b, facts) for a, b in ends):
        right = plain(claimed.density)
    return equal(left, right, facts)


def _inside(law: Law) -> Expr:
    return Indicator(plain(law.support.condition(law.variable))).reduced()
