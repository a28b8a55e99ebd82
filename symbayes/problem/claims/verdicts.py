"""A verdict as it is printed: on one line, and as a passage after the working."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sympy import Expr, S, log

from symbayes.algebra.calculus import Binder, Computed
from symbayes.algebra.conditions import Stated
from symbayes.algebra.moments import Carried
from symbayes.algebra.nodes import contains, symbol, symbols_of
from symbayes.algebra.queries import DensityOf, Distribution, Quoted, Subject
from symbayes.algebra.written import Exp, Negated, Terms, plain
from symbayes.derive.context import Context
from symbayes.derive.formulas.inequalities import with_sign_in_view
from symbayes.derive.working.conclusion import conclude, is_readable
from symbayes.derive.working.law_conclusion import conclude_law
from symbayes.derive.working.lemmas import result_key, show_asked_law, show_result
from symbayes.kernels.products import factors_of
from symbayes.model.data import Data
from symbayes.model.facts import Facts
from symbayes.model.working import Sentence, Step, Working
from symbayes.notation import tree
from symbayes.notation.tree import Statement
from symbayes.outcome import Outcome, StepText
from symbayes.problem.claims.outcomes import Wording, verdict_outcome
from symbayes.problem.claims.running import Judgement, judge, likely_slip_of
from symbayes.problem.questions.calls import Reply
from symbayes.problem.showing.presenter import Presenter
from symbayes.problem.workspace import Workspace
from symbayes.verify.claims import PROVED, REFUTED, Claim, LawClaim, Link, ProperClaim, answers_in, is_query
from symbayes.verify.reporting import correction, scope_of, vouchers
from symbayes.verify.wording import in_a_row, joined, said

_REASONS = {"=": "The sides reduce to the same formula", "∝": "The ratio of the sides is constant"}
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")


def presented(judgement: Judgement, statement: Statement, presenter: Presenter) -> Outcome:
    finding, context, claims = judgement.finding, judgement.context, judgement.claims
    right = correction(claims[judgement.position], context) if finding.verdict == REFUTED else None
    scope, remarks = scope_of(finding, claims, context), list(_remarks(judgement, right))
    work = Working(presenter.ledger(context))
    if finding.holds and presenter.settings.detail != "answer":
        _show_working(work, judgement)
    work.unprinted += [step for claim in claims for step in vouchers(claim, context)] + ([right] if right else [])
    as_read = _with_losses(_as_read(claims), statement)
    for name, meaning in judgement.record.stand_ins.items():
        as_read = said("{}, where {} is {}", as_read, name, meaning) if not isinstance(meaning, Subject) else as_read
    words = Wording(as_read, _headline(judgement, work), scope, remarks)
    outcome = verdict_outcome(finding.verdict, words, work, context, statement, presenter)
    printer = presenter.printer(statement, context)
    return outcome._replace(
        line=_line(judgement, statement),
        steps=(StepText(printer.math(_stated(right)).latex, "the right formula"),) if right else outcome.steps,
    )


def _headline(judgement: Judgement, work: Working) -> str:
    verdict = judgement.verdict
    if verdict != PROVED or not work.blocks:
        return verdict.capitalize()
    claim, *others = judgement.claims
    if not isinstance(claim, Link):
        return "So the claim is proved"
    if others:
        reason = "Each link holds"
    elif any(contains(plain(side), Computed) for side in claim[:3:2]):
        reason = "It follows from the defining equations"
    elif claim.in_logs:
        reason = "The difference of the sides is constant"
    elif claim.relation not in _REASONS and _show_gap(work, claim, judgement.context.all_facts()):
        reason = f"The difference is {'never negative' if '=' in claim.relation else 'positive'}"
    else:
        reason = _REASONS.get(claim.relation, "The difference of the sides has the sign claimed")
    return f"{reason}, so the claim is proved"


def _show_gap(work: Working, link: Link, facts: Facts) -> bool:
    """The larger side less the smaller, if that has letters and a form which shows its sign."""
    if link.relation[0] not in "<>":
        return False
    smaller, larger = (link.left, link.right) if link.relation[0] == "<" else (link.right, link.left)
    gap = plain(larger) - plain(smaller)
    if smaller == 0 and facts.side(gap):
        return False  # the working has shown this very formula
    if not symbols_of(gap) or symbols_of(gap) & facts.data.symbols or not is_readable(gap):
        return False
    form = with_sign_in_view(gap, facts)
    if form is None or not facts.signs(form) <= ({0, 1} if "=" in link.relation else {1}):
        return False
    work.say("Subtracting one side from the other,")
    work.chain(Terms(larger, Negated(smaller)), inline=True).equals(form)
    return True


def _line(judgement: Judgement, statement: Statement) -> int:
    """In a chain over several lines, that of the link at fault."""
    if judgement.finding.holds or len(judgement.links) == 1:
        return statement.line
    return statement.line + statement.text.count("\n", 0, judgement.links[judgement.position].sides[-1].span[0])


def _remarks(judgement: Judgement, right: Step | None) -> Iterator[Sentence]:
    finding, claims, position = judgement.finding, judgement.claims, judgement.position
    if not finding.holds and len(claims) > 1:
        which = f"The {_ORDINALS[position]} link" if position < len(_ORDINALS) else f"Link {position + 1}"
        fate = "fails" if finding.verdict == REFUTED else "is in doubt"
        link = claims[position]
        yield said(f"{which}, to {{}}, {fate}.", link.right) if isinstance(link, Link) else said(f"{which} {fate}.")
    for label in judgement.labels:
        yield said("The condition {} is taken as the model's label.", symbol(label))
    if finding.evidence:
        yield finding.evidence
    if right:
        yield said("In fact {}.", _stated(right))
    if finding.verdict == REFUTED and (slip := finding.slip or likely_slip_of(judgement)):
        yield said("Likely slip: {}.", slip)


def _show_working(work: Working, judgement: Judgement) -> None:
    replies = [pair for pair in judgement.record.replies.values() if _is_derived(pair[0])]
    for reply, context in [pair for pair in replies if not _is_declared(*pair)] or replies:
        query, value = reply.query, reply.answer.value
        if any(step.left == query for step in work.steps()):
            continue
        work.data = context.data
        if not contains(value, Computed) or context.data.is_numeric(context.data.put_in(value)):
            show_result(work, query, reply.answer, context.all_facts())
        elif work.is_new(result_key(work, query, value)):
            reply.answer.explain(work)
    work.data = Data()
    for claim, _, asked, _ in judgement.links:
        if isinstance(claim, Link):
            _show_sides(work, claim, judgement)
        elif asked is not None:
            found, facts = asked.law(), asked.context.facts(asked.conditions)
            asked.lead(work)
            show_asked_law(work, asked.quantity, asked.conditions, found, facts.data)
            conclude_law(work, asked.quantity, asked.conditions, found.law, facts)


def _is_derived(reply: Reply) -> bool:
    """Not an integral that stays an integral, nor the density of an unspecified posterior."""
    query, value = plain(reply.query), reply.answer.value
    is_idle = query == value or isinstance(query, Binder) and contains(value, Binder)
    return not is_idle or contains(reply.query, Carried)


def _is_declared(reply: Reply, context: Context) -> bool:
    """A density that the model states."""
    query = reply.query
    variable = context.model.variables.get(query.points[0].variable) if isinstance(query, DensityOf) else None
    return variable is not None and len(query.points) == 1 and variable.parents == query.conditions.observed.keys()


def _show_sides(work: Working, link: Link, judgement: Judgement) -> None:
    """A side that is built from queries, with their answers put in."""
    facts = judgement.context.all_facts()
    for side in link[:3:2] if link.relation != "∝" else ():
        is_built = not is_query(side) and any(value != query for value, query in (a.args for a in answers_in(side)))
        if is_built and not any(step.left == side for step in work.steps()):
            value = facts.tidy(plain(side))
            if is_readable(value):
                work.say("Likewise" if side is link.right and not is_query(link.left) else "So")
                conclude(work, side, value, facts, final=False)


def _stated(step: Step) -> Expr:
    if step.relation == "∝" and isinstance(step.left, Exp):
        terms = (
            exponent if base is S.Exp1 else exponent * log(base) for base, exponent in factors_of(step.right, Facts())
        )
        return Stated(step.left.args[0], _plus_constant(Terms(*terms)), "=")
    return Stated(step.left, step.right, step.relation)


def _as_read(claims: Sequence[Claim]) -> Sentence:
    parts: list[Sentence] = []
    for claim, earlier in zip(claims, (None, *claims), strict=False):
        if isinstance(claim, ProperClaim):
            parts.append(said("{} is proper", claim.subject))
        elif isinstance(claim, LawClaim):
            parts.append(said("{}", Stated(claim.subject, right_of(claim), "~")))
        else:
            left, relation, right = as_typed(claim)
            goes_on = isinstance(earlier, Link) and _bare(earlier)[1] == left and earlier.slack is None
            link = Stated(parts.pop().formulas[0] if goes_on else left, right, relation)
            parts.append(said("{}", link) if claim.slack is None else said("{} to within {}", link, claim.slack))
    ways = (claim.varying for claim in claims if isinstance(claim, Link) and claim.names_varying)
    whole, varying = in_a_row(parts, " and "), list(dict.fromkeys(name for way in ways for name in way))
    return said("{} as a function of {}", whole, joined(varying)) if varying else whole


def _bare(link: Link) -> tuple[Expr, Expr]:
    return (link.left.args[0], link.right.args[0]) if link.in_logs else (link.left, link.right)


def as_typed(link: Link) -> tuple[Expr, str, Expr]:
    left, right = _bare(link)
    return (left, "=", _plus_constant(right)) if link.in_logs else (left, link.relation, right)


def _plus_constant(expr: Expr) -> Expr:
    return Terms(*(expr.args if isinstance(expr, Terms) else (expr,)), symbol("const"))


def _with_losses(as_read: Sentence, statement: Statement) -> Sentence:
    """The sign for an estimate does not show its loss."""
    options = filter(None, map(tree.as_named, tree.walk(statement.items[0])))
    names = dict.fromkeys(value.name for option, value in options if option == "loss" and isinstance(value, tree.Name))
    losses = joined([symbol(name) for name in names])
    return said(f"{{}} under the loss{'es' if len(names) > 1 else ''} {{}}", as_read, losses) if names else as_read


def right_of(claim: LawClaim) -> Expr:
    written = claim.claimed.written() if claim.claimed else None
    if written is None and claim.claimed:
        return claim.claimed.density
    return Distribution(S.One, Quoted(claim.law.variable), claim.families[0].name) if written is None else written


def run_claim(statement: Statement, workspace: Workspace, presenter: Presenter) -> Outcome:
    node = statement.items[0]
    if isinstance(node, tree.Call) and node.name == "minimax" and node.name not in workspace.scope.definitions:
        from symbayes.problem.claims.minimax import run_minimax

        return run_minimax(node, statement, workspace, presenter)
    return presented(judge(statement, workspace, explained=True), statement, presenter)
