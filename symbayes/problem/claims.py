"""Runs `check` and `refute`."""

from __future__ import annotations

from typing import NamedTuple

from sympy import Expr, Tuple

from symbayes.algebra.written import plain
from symbayes.derive.conclusion import exact
from symbayes.derive.context import Context
from symbayes.errors import InputError
from symbayes.notation.tree import Statement
from symbayes.outcome import Outcome
from symbayes.problem.claim_reading import Stated, read_claims
from symbayes.problem.derivation import Derivation
from symbayes.problem.expressions import ScopeLowering
from symbayes.problem.presenting import Presenter
from symbayes.problem.workspace import Workspace
from symbayes.verify.claims import REFUTED, Claim, Finding, LawClaim, Link, weakest
from symbayes.verify.judging import judge_claim


class Judgement(NamedTuple):
    """The finding on a whole statement. `position` is that of the link that decided it."""

    finding: Finding
    links: list[Stated]
    position: int
    lowering: ScopeLowering
    context: Context

    @property
    def verdict(self) -> str:
        return self.finding.verdict


def judge(statement: Statement, workspace: Workspace, explained: bool = False) -> Judgement:
    """The verdict alone: nothing is printed, and the engine's answers are not yet tested by the checker."""
    if statement.ranges:
        raise InputError("a claim takes no `for`; state its range with `assume`", span=statement.ranges[0].span)
    lowering = workspace.lowering(statement)
    assert lowering.asking is not None
    links = read_claims(statement.items[0], lowering)
    context = lowering.asking.context.with_(model=lowering.asking.record.model)
    findings = []
    for claim, *_ in links:
        _refuse_unusable(claim, lowering, context)
        findings.append(judge_claim(claim, context, explained))
        if findings[-1].verdict == REFUTED:
            break
    finding = weakest(findings)
    position = [each.verdict for each in findings].index(finding.verdict)
    provided = tuple(dict.fromkeys((*context.provided, *finding.provided)))
    return Judgement(finding._replace(provided=provided), links, position, lowering, context)


def run_claim(statement: Statement, workspace: Workspace, presenter: Presenter) -> Outcome:
    from symbayes.problem.verdicts import presented

    return presented(judge(statement, workspace, explained=True), statement, presenter)


def formulas_of(claim: Claim) -> list[Expr]:
    """All that a claim depends on."""
    if isinstance(claim, Link):
        return [claim.left, claim.right]
    laws = (claim.law, claim.claimed) if isinstance(claim, LawClaim) else ()
    return [claim.subject, *(law.density_everywhere() for law in laws if law)]


def _refuse_unusable(claim: Claim, lowering: ScopeLowering, context: Context) -> None:
    """A value whose line has an error, or summaries that are not sufficient."""
    formulas = formulas_of(claim)
    Derivation(Tuple(), lowering).refuse_unusable(Tuple(*formulas))
    if context.data.summaries:
        for formula in formulas if isinstance(claim, Link) else formulas[1:]:
            exact(plain(formula), context.all_facts())
