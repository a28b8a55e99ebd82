"""A verdict as it is printed: on one line, and as a passage with the working."""

from __future__ import annotations

from collections.abc import Iterator

from sympy import Basic, Expr, Symbol, Tuple

from symbayes.algebra.nodes import Element, Label, symbols_of
from symbayes.algebra.queries import DensityOf, density_of
from symbayes.algebra.written import Answered, plain
from symbayes.derive.conclusion import conclude_law, exact, exact_law, is_readable, is_short
from symbayes.model.laws import Law
from symbayes.model.working import Sentence, Step, Working
from symbayes.notation.tree import Statement
from symbayes.outcome import Math, Outcome
from symbayes.problem.claims import Judgement, formulas_of
from symbayes.problem.derivation import Derivation
from symbayes.problem.presenting import Presenter
from symbayes.render.ink import RELATIONS
from symbayes.render.printer import Printer
from symbayes.render.terminal import prose_text
from symbayes.verify.claims import PROVED, REFUTED, Claim, LawClaim, Link, ProperClaim, is_query
from symbayes.verify.wording import capitalised, joined, said, values_of

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")


def presented(judgement: Judgement, statement: Statement, presenter: Presenter) -> Outcome:
    finding, context = judgement.finding, judgement.context
    printer = presenter.printer(statement, context)
    remarks = list(_remarks(judgement, statement, printer))
    shown = set(presenter.shown)
    work = Working(shown)
    if finding.holds:
        _show_working(work, judgement)
    _vouch(work, judgement)
    for sentence in (_headline(judgement), *remarks):
        work.blocks.append(sentence)
    outcome = presenter.worked(work, context.model, context, statement)
    presenter.shown = shown
    claim = _as_read([stated.claim for stated in judgement.links], printer)
    scope = prose_text(printer.prose(_scope(judgement)))
    summary = " ".join([f"{claim.text}{scope}.", *(prose_text(printer.prose(remark)) for remark in remarks)])
    start = judgement.links[judgement.position].sides[-1].span[0]
    moved = statement.text.count("\n", 0, start) if not finding.holds and len(judgement.links) > 1 else 0
    return outcome._replace(
        line=statement.line + moved,
        question=("Claim. ", claim, "."),
        answer=claim,
        verdict=finding.verdict,
        summary=summary,
    )


def _headline(judgement: Judgement) -> Sentence:
    return said("{}{}.", judgement.verdict.capitalize(), _scope(judgement))


def _scope(judgement: Judgement) -> Sentence:
    """`, only at b = 1, provided that a > 1`."""
    finding, words = judgement.finding, Sentence("")
    if values := _given_values(judgement):
        only = "only " if finding.holds and not _holds_in_general(judgement) else ""
        words = said(f", {only}at {{}}", joined(values))
    if finding.holds and finding.provided:
        words = said("{}, provided that {}", words, joined(finding.provided))
    return words


def _given_values(judgement: Judgement) -> list[Sentence]:
    data = judgement.context.data
    used: set[Symbol] = set()
    for claim, *_ in judgement.links:
        own = {claim.law.variable} if isinstance(claim, LawClaim) else set(getattr(claim, "varying", ()))
        used |= symbols_of(Tuple(*formulas_of(claim))) - own
    used |= {Element(name.owner, real=True) for name in used if hasattr(name, "owner")}
    values = values_of([name for name in data.numbers if name in used], data.numbers)
    for name, sample in data.samples.items():
        if name in used:
            values += values_of([name], data.samples) if len(sample) <= 6 else [said("the given {}", Symbol(name.name))]
    return values + [said("{} = {}", *pair) for pair in data.summaries.items() if symbols_of(pair[0]) & used]


def _holds_in_general(judgement: Judgement) -> bool:
    from symbayes.verify.generality import holds_in_general

    return all(holds_in_general(claim, judgement.context) for claim, *_ in judgement.links)


def _remarks(judgement: Judgement, statement: Statement, printer: Printer) -> Iterator[Sentence]:
    finding, links, position = judgement.finding, judgement.links, judgement.position
    claim = links[position].claim
    if not finding.holds and len(links) > 1:
        which = f"The {_ORDINALS[position]} link" if position < len(_ORDINALS) else f"Link {position + 1}"
        fate = "fails" if finding.verdict == REFUTED else "is in doubt"
        yield Sentence(f"{which} {fate}.")
    if finding.evidence:
        yield finding.evidence
    if finding.verdict != REFUTED:
        return
    yield from _right_formula(claim, judgement)
    if finding.slip:
        yield said("Likely slip: {}.", finding.slip)


def _right_formula(claim: Claim, judgement: Judgement) -> Iterator[Sentence]:
    context = judgement.context
    if isinstance(claim, LawClaim):
        law = exact_law(claim.law, context.facts(claim.subject.conditions))
        if (written := law.written()) is not None:
            yield said("The distribution is {}.", written)
        elif is_readable(plain(law.density)):
            yield said("The density is {}.", law.density)
    elif isinstance(claim, Link) and claim.relation != "≈":
        facts = context.with_(data=context.data.without(claim.varying)).all_facts()
        for side in [side for side in claim[:3:2] if side.has(Answered)][:1]:
            value = exact(plain(side) if is_query(side) else facts.tidy(plain(side)), facts)
            if value != getattr(side, "args", [0, 0])[-1] and (
                is_short(value) if facts.data.is_numeric(value) else is_readable(value)
            ):
                yield said("In fact {} = {}.", side, value)


def _show_working(work: Working, judgement: Judgement) -> None:
    Derivation(Tuple(), judgement.lowering).show_queries(work)
    for claim, _, asked in judgement.links:
        if isinstance(claim, LawClaim) and asked is not None:
            asked.lead(work)
            asked.law().explain(work)
            conclude_law(work, asked.quantity, asked.conditions, claim.law, asked.context.facts(asked.conditions))


def _vouch(work: Working, judgement: Judgement) -> None:
    """The checker tests the engine's side of the claim, whatever the verdict."""
    for claim, *_ in judgement.links:
        if isinstance(claim, LawClaim):
            work.unprinted.append(_law_step(claim, claim.law))
        elif isinstance(claim, Link):
            for answered in (node for side in claim[:3:2] for node in _answers(side)):
                value, query = answered.args
                is_kernel = isinstance(query, DensityOf) and claim.varying and not _is_normalised(query, judgement)
                varying = tuple(point.value for point in query.points) if is_kernel else ()
                work.unprinted.append(Step(query, "∝" if is_kernel else "=", value, None, varying, claim.where))


def _is_normalised(query: DensityOf, judgement: Judgement) -> bool:
    variables = (judgement.context.model.variables.get(point.variable) for point in query.points)
    return bool(query.conditions.args) or all(variable is None or variable.law.normalised for variable in variables)


def _law_step(claim: LawClaim, law: Law) -> Step:
    if (written := law.written()) is not None:
        return Step(claim.subject, "~", written)
    density = density_of(claim.subject.quantity, claim.subject.conditions, law.variable)
    where = () if law.atoms else (plain(law.support.condition(law.variable)),)
    return Step(density, "=", law.density_everywhere(), None, (law.variable,), where)


def _answers(expr: Basic) -> Iterator[Expr]:
    if isinstance(expr, Answered):
        yield expr
    else:
        for arg in expr.args:
            yield from _answers(arg)


def _as_read(claims: list[Claim], printer: Printer) -> Math:
    parts: list[Math] = []
    last = None
    for claim in claims:
        if isinstance(claim, ProperClaim):
            left, relation, right = claim.subject, Math(r"\text{ is}", "is"), Math(r"\text{ proper}", "proper")
        elif isinstance(claim, LawClaim):
            named = claim.claimed.written() if claim.claimed else None
            name = claim.families[0].name if claim.families else claim.law.family
            left, relation = claim.subject, RELATIONS["~"]
            right = Math(rf"\operatorname{{{name}}}", str(name)) if named is None else printer.math(named)
        else:
            left, relation, right = claim.left, RELATIONS[claim.relation], printer.math(claim.right)
        if left != last:
            parts += [Math(r"\quad\text{and}\quad", "and")] * bool(parts) + [printer.math(left)]
        parts += [relation, right]
        last = claim.right if isinstance(claim, Link) else None
        if isinstance(claim, Link) and claim.slack is not None:
            parts += [Math(r"\pm", "±"), printer.math(claim.slack)]
    return Math(" ".join(part.latex for part in parts), " ".join(part.text for part in parts))
