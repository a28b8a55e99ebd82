"""Runs `check` and `refute`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from sympy import Expr, Integer, Tuple

from symbayes.algebra.conditions import AtLeast, AtMost, Equal, InRange
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.written import plain
from symbayes.derive.context import Context
from symbayes.derive.engine import Engine
from symbayes.derive.working.conclusion import exact
from symbayes.errors import DoesNotExist, InputError, SymbayesError
from symbayes.model.data import Data
from symbayes.model.facts import Facts
from symbayes.model.working import Sentence
from symbayes.notation import tree
from symbayes.notation.tree import Node, Statement
from symbayes.numeric.evaluate.formulas import effort_of
from symbayes.numeric.evaluate.scope import CLOSED
from symbayes.problem.claims.constants import IN_LOGS, without_constants
from symbayes.problem.claims.habits import understood
from symbayes.problem.claims.reading import ReadClaim, read_claims, read_ranges
from symbayes.problem.questions.calls import Record
from symbayes.problem.questions.derivation import Derivation
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.problem.workspace import Workspace
from symbayes.verify.claims import CONFIRMED, REFUTED, UNDECIDED, Claim, Finding, Link, formulas_of, weakest
from symbayes.verify.judging import judge_claim
from symbayes.verify.propriety import contexts_without
from symbayes.verify.ties import by_a_tied_value
from symbayes.verify.wording import said

SMALL_SIZE = Integer(3)
_MAXIMA = ("mode", "mle")


class Judgement(NamedTuple):
    """The finding on a whole statement. `position` is that of the link that decided it."""

    finding: Finding
    links: list[ReadClaim]
    position: int
    lowering: ScopeLowering
    context: Context
    statement: Statement
    workspace: Workspace
    ranges: list[Expr]
    labels: tuple[str, ...] = ()  # conditions that were taken to name the model

    @property
    def verdict(self) -> str:
        return self.finding.verdict

    @property
    def record(self) -> Record:
        assert self.lowering.asking is not None
        return self.lowering.asking.record

    @property
    def claims(self) -> list[Claim]:
        return [link.claim for link in self.links]


def judge(statement: Statement, workspace: Workspace, explained: bool = False) -> Judgement:
    """The verdict alone: nothing is printed, and the engine's answers are not yet tested by the checker."""
    statement, workspace, labels = understood(statement, workspace)
    statement = statement._replace(items=(without_constants(statement.items[0], workspace.scope.known),))
    try:
        judgement = _judged(statement, workspace, None, explained)._replace(labels=labels)
    except InputError:
        if (small := _refuted_when_small(statement, workspace, explained)) is None:
            raise
        return small
    if judgement.verdict == REFUTED and judgement.record.approximations:
        return _at_fixed_points(judgement)
    if judgement.finding.holds:
        for values, slip in chain(_beyond_the_conditions(judgement), _at_closed_ends(judgement)):
            with suppress(SymbayesError):
                other = _judged(statement, workspace, values, explained)
                if other.verdict == REFUTED and other.finding.witness:
                    return other._replace(finding=other.finding._replace(slip=slip))
    return judgement


def _at_fixed_points(judgement: Judgement) -> Judgement:
    """What does not follow from one mean-field update may yet follow from them all."""
    from symbayes.problem.claims.updates import with_made_up_data, with_shares_scaled

    statement, workspace = judgement.statement, judgement.workspace
    with suppress(SymbayesError):
        if len(judgement.links) == 1 and (
            found := with_shares_scaled(judgement.claims[0], judgement.record, judgement.context)
        ):
            return judgement._replace(finding=found)
        tries = with_made_up_data(judgement.record, workspace.context())
        if tries[1:] and all(_judged(statement, workspace, values, False).finding.holds for values in tries):
            words = f"It does not follow from one update, but it holds at the fixed point for all {len(tries)} sets"
            return judgement._replace(finding=Finding(CONFIRMED, evidence=Sentence(f"{words} of values tried.")))
    return _at_other_fixed_points(judgement)


def _at_other_fixed_points(judgement: Judgement) -> Judgement:
    """Where the updates have several fixed points, to fail at one of them is not to be false."""
    from symbayes.problem.claims.updates import other_fixed_points

    count, finding = 1, None
    for values, is_tied in other_fixed_points(judgement.record, judgement.workspace.context()):
        count += 1
        with suppress(SymbayesError):
            if _judged(judgement.statement, judgement.workspace, values, False).finding.holds:
                if is_tied:
                    words = "It holds at another fixed point with the same bound, as when the labels are exchanged."
                    return judgement._replace(finding=Finding(CONFIRMED, evidence=Sentence(words)))
                words = "It holds at one fixed point of the updates, but fails at another with a different bound."
                finding = Finding(UNDECIDED, evidence=Sentence(words))
    if finding is None and count > 1 and not _relates_moments(judgement):
        words = f"It fails at each of the {count} fixed points that were found, but the updates may have others."
        finding = Finding(UNDECIDED, evidence=Sentence(words))
    return judgement._replace(finding=finding or judgement.finding)


def _relates_moments(judgement: Judgement) -> bool:
    """Such a claim is about the updates, so it has to hold at every fixed point."""
    names = {each.field.name for each in judgement.record.approximations.values()}
    nodes = tree.walk(judgement.statement.items[0])
    return sum(isinstance(node, tree.Name) and node.name in names for node in nodes) > 1


def _refuted_when_small(statement: Statement, workspace: Workspace, explained: bool) -> Judgement | None:
    """A sum over part of a sample cannot be worked out for any size, but one size may refute the claim."""
    context = workspace.context()
    data = context.data
    sizes = {variable.size for variable in context.model.variables.values() if variable.size is not None}
    numbers = {size: SMALL_SIZE for size in sizes if size.is_symbol and size not in data.symbols}
    if numbers and all(Facts((), Data(numbers)).holds(test) is not False for test in context.model.assumptions):
        small = Engine(context.model, data.with_numbers(numbers))
        with suppress(SymbayesError):
            judgement = _judged(statement, workspace, small, explained)
            return judgement if judgement.verdict == REFUTED else None
    return None


def _beyond_the_conditions(judgement: Judgement) -> Iterator[tuple[Context, Sentence]]:
    """A maximum is derived on condition that it lies inside the support, and `P(y = k)` on condition that `k` does.

    But the first may exist on the boundary too, and the second exists for each count that the model lets `k` be.
    """
    context = judgement.context
    asked = {node.name for node in tree.walk(judgement.statement.items[0]) if isinstance(node, tree.Call)}
    counts = {test.args[0] for test in context.model.assumptions if isinstance(test, InRange)} if "P" in asked else ()
    for needed in [test for test in context.provided if test not in judgement.ranges]:
        if asked.intersection(_MAXIMA) or isinstance(needed, InRange) and needed.args[0] in counts:
            for values in contexts_without(needed, context, judgement.ranges):
                yield values, said("the formula needs {}", needed)


def _at_closed_ends(judgement: Judgement) -> Iterator[tuple[Context, Sentence]]:
    """A family takes `0 < p < 1` for granted, but `assume 0 <= p <= 1` brings in the ends, where it has a limit."""
    context, claims = judgement.context, judgement.claims
    if not any(isinstance(claim, Link) and claim.relation in ("<", ">", "!=") for claim in claims):
        return
    free = symbols_of(Tuple(*(plain(side) for claim in claims for side in formulas_of(claim)))) - context.data.symbols
    needs = [*judgement.ranges, *judgement.workspace.builder.requirements()]
    for test in context.facts().conditions:
        for name, end in (test.args, test.args[::-1]) if isinstance(test, AtLeast | AtMost) else ():
            if name in free and end.is_Rational and context.facts().sign(name - end):
                data = Data({**context.data.numbers, name: end}, context.data.samples, context.data.summaries)
                if all(Facts((), data).holds(need) is not False for need in needs):
                    yield Engine(context.model, data), said("the inequality is not strict at {}", Equal(name, end))


def _judged(statement: Statement, workspace: Workspace, values: Context | None, explained: bool) -> Judgement:
    lowering = workspace.lowering(statement, values)
    assert lowering.asking is not None
    ranges = read_ranges(statement, lowering)
    lowering.asking.context.provide(ranges)
    divergent = lowering.asking.record.divergent = []
    links = read_claims(statement.items[0], lowering)
    context = lowering.asking.context.with_(model=lowering.asking.record.model)
    findings = []
    for position, link in enumerate(links):
        _refuse_unusable(link.claim, lowering, context)
        found = _on_divergence(link.claim, divergent)
        links[position], found = (link, found) if found else _in_any_reading(link, links, context, explained)
        findings.append(found)
        if findings[-1].verdict == REFUTED:
            break
    finding = weakest(findings)
    position = [each.verdict for each in findings].index(finding.verdict)
    finding = finding._replace(provided=tuple(dict.fromkeys((*context.provided, *finding.provided))))
    return Judgement(finding, links, position, lowering, context, statement, workspace, ranges)


def _in_any_reading(
    link: ReadClaim, links: list[ReadClaim], context: Context, explained: bool
) -> tuple[ReadClaim, Finding]:
    """A claim may be satisfied by a tied value, and a `∝` may be meant in other variables."""
    finding = judge_claim(link.claim, context, explained)
    if link.otherwise is not None and not finding.holds:
        other = judge_claim(link.otherwise, context, explained)
        if other.verdict != REFUTED and (other.holds or finding.verdict == REFUTED):
            return link._replace(claim=link.otherwise), other
    if finding.verdict == REFUTED and isinstance(link.claim, Link):
        whole = [each.claim for each in links if isinstance(each.claim, Link)]
        finding = by_a_tied_value(link.claim, whole, context) or finding
    return link, finding


def _on_divergence(claim: Claim, errors: list[DoesNotExist]) -> Finding | None:
    """An integral that was written out, and diverges, does not equal a finite formula."""
    sides = formulas_of(claim)
    causes = [next((error for error in errors if side.has(*error.formulas[:1])), None) for side in sides]
    error = next(filter(None, causes), None)
    if error is None:
        return None
    is_equation = isinstance(claim, Link) and claim.relation in ("=", "∝", "≈")
    if all(causes) or not is_equation or any(plain(side).is_infinite for side in sides):
        raise error
    return Finding(REFUTED, evidence=said("But {}.", Sentence(error.message, error.formulas)))


def likely_slip_of(judgement: Judgement) -> Sentence | None:
    """A guess, so that a repair which cannot be worked out only leaves the slip unnamed."""
    from symbayes.problem.claims.query_slips import slip_in_queries
    from symbayes.verify.slips.diagnosis import likely_slip

    claim, sides, *_ = judgement.links[judgement.position]
    node = judgement.statement.items[0]
    if isinstance(claim, Link):
        node = tree.Compare(sides, (IN_LOGS if claim.in_logs else claim.relation,), node.span)

    def holds(edited: Node) -> bool:
        return judge(judgement.statement._replace(items=(edited,)), judgement.workspace).finding.holds

    def other_queries() -> Sentence | None:
        is_quick = all(effort_of(plain(formula)) == CLOSED for formula in formulas_of(claim)[:1])
        return slip_in_queries(node, judgement.lowering, holds) if is_quick else None

    try:
        if mistakes := judgement.record.mistakes:
            from symbayes.problem.claims.updates import slip_in_update

            if slip := slip_in_update(claim, chain(*mistakes), judgement.context):
                return slip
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
