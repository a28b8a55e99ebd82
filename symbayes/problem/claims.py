"""Runs `check` and `refute`."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from sympy import Expr, Tuple

from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.written import plain
from symbayes.derive.conclusion import exact
from symbayes.derive.context import Context
from symbayes.errors import SymbayesError
from symbayes.model.working import Sentence
from symbayes.notation import tree
from symbayes.notation.tree import Node, Statement
from symbayes.numeric.formulas import effort_of
from symbayes.numeric.scope import CLOSED
from symbayes.outcome import Outcome
from symbayes.problem.claim_reading import Stated, read_claims, read_ranges
from symbayes.problem.derivation import Derivation
from symbayes.problem.expressions import ScopeLowering
from symbayes.problem.workspace import Workspace
from symbayes.verify.claims import REFUTED, Claim, Finding, Link, formulas_of, weakest
from symbayes.verify.judging import judge_claim

if TYPE_CHECKING:
    from symbayes.problem.presenting import Presenter


class Judgement(NamedTuple):
    """The finding on a whole statement. `position` is that of the link that decided it."""

    finding: Finding
    links: list[Stated]
    position: int
    lowering: ScopeLowering
    context: Context
    statement: Statement
    workspace: Workspace

    @property
    def verdict(self) -> str:
        return self.finding.verdict

    @property
    def claims(self) -> list[Claim]:
        return [link.claim for link in self.links]


def judge(statement: Statement, workspace: Workspace, explained: bool = False) -> Judgement:
    """The verdict alone: nothing is printed, and the engine's answers are not yet tested by the checker."""
    lowering = workspace.lowering(statement)
    assert lowering.asking is not None
    lowering.asking.context.provide(read_ranges(statement, lowering))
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
    finding = finding._replace(provided=tuple(dict.fromkeys((*context.provided, *finding.provided))))
    return Judgement(finding, links, position, lowering, context, statement, workspace)


def run_claim(statement: Statement, workspace: Workspace, presenter: Presenter) -> Outcome:
    from symbayes.problem.verdicts import presented

    return presented(judge(statement, workspace, explained=True), statement, presenter)


def likely_slip_of(judgement: Judgement) -> Sentence | None:
    """A guess, so that a repair which cannot be worked out only leaves the slip unnamed."""
    from symbayes.problem.query_slips import slip_in_queries
    from symbayes.verify.diagnosis import likely_slip

    claim, sides, _ = judgement.links[judgement.position]
    node = judgement.statement.items[0]
    if isinstance(claim, Link):
        node = tree.Compare(sides, (claim.relation,), node.span)

    def holds(edited: Node) -> bool:
        return judge(judgement.statement._replace(items=(edited,)), judgement.workspace).finding.holds

    def other_queries() -> Sentence | None:
        is_quick = all(effort_of(plain(formula)) == CLOSED for formula in formulas_of(claim)[:1])
        return slip_in_queries(node, judgement.lowering, holds) if is_quick else None

    try:
        return likely_slip(claim, judgement.finding, judgement.context, _defined_names(judgement), other_queries)
    except SymbayesError:
        return None


def _defined_names(judgement: Judgement) -> list[Expr]:
    """The `let` names that ask no query."""
    scope, names = judgement.lowering.scope, []
    for name, definition in scope.definitions.items():
        try:
            if definition.parameters is None:
                names.append(ScopeLowering(scope, "").lower(tree.Name(name, (0, 0))))
        except SymbayesError:
            continue
    return [name for name in names if symbols_of(name)]


def _refuse_unusable(claim: Claim, lowering: ScopeLowering, context: Context) -> None:
    """A value whose line has an error, or summaries that are not sufficient."""
    formulas = formulas_of(claim)
    Derivation(Tuple(), lowering).refuse_unusable(Tuple(*formulas))
    if context.data.summaries:
        for formula in formulas if isinstance(claim, Link) else formulas[1:]:
            exact(plain(formula), context.all_facts())
