"""`derive QUERY for k in [...]`: the answer at each value, as a table."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

from sympy import Tuple

from symbayes.algebra.conditions import Equal
from symbayes.algebra.queries import Ends, Pieces
from symbayes.derive.working.conclusion import is_readable, state_conditions
from symbayes.derive.working.wording import listed
from symbayes.errors import CannotDerive, DoesNotExist, InputError, LimitExceeded, SymbayesError
from symbayes.model.working import Sentence, Working
from symbayes.notation import tree
from symbayes.notation.tree import Node, Statement
from symbayes.outcome import Math, Outcome, StepText
from symbayes.problem.questions.derivation import Derivation
from symbayes.problem.questions.deriving import AlgorithmDerivation, derivation
from symbayes.problem.questions.topics import topics
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.problem.reading.lines import variable_name
from symbayes.problem.showing.checking import Unchecked, check_working
from symbayes.problem.showing.presenter import Presenter
from symbayes.problem.values.listing import listed_values
from symbayes.problem.workspace import Workspace
from symbayes.render.working.layout import lay_out

MAX_ROWS = 500


class Row(NamedTuple):
    settings: tuple[Equal, ...]  # `k = 2`, in written form
    answer: Derivation


def table_rows(statement: Statement, workspace: Workspace) -> list[Row]:
    """With several ranges, a row for each combination."""
    workspace.context()
    targets, lists = zip(*(_range(node, statement, workspace) for node in statement.ranges), strict=True)
    if math.prod(map(len, lists)) > MAX_ROWS:
        raise LimitExceeded(f"a table has a limit of {MAX_ROWS} rows", span=statement.ranges[0].span)
    names = [statement.text[slice(*target.span)] for target in targets]
    rows = (", ".join(map(" = ".join, zip(names, values, strict=True))) for values in product(*lists))
    return [_row(statement, workspace.copy(), row) for row in rows]


def run_table(statement: Statement, workspace: Workspace, presenter: Presenter) -> Outcome:
    rows = table_rows(statement, workspace)
    unchecked = Unchecked()
    for _, row in rows:
        unchecked = unchecked.plus(check_working(row.working(), row.record.model, row.context))
    names, query = [setting.left for setting in rows[0].settings], rows[0].answer.query
    general = _general(statement, workspace, presenter, rows) if presenter.settings.detail != "answer" else None
    work = Working()
    work.say(f"{'Putting in' if general else 'For'} each value of {listed(len(names))}:", *names)
    work.grid(
        [Sentence("{}", (heading,)) for heading in (*names, query)],
        [(*(setting.right for setting in settings), row.result) for settings, row in rows],
    )
    state_conditions(work, *(row.context for _, row in rows))
    printer = presenter.printer(statement, workspace.context())
    values = [row.value for _, row in rows]
    shown = [printer.math(row.result) if row.value is None else printer.rounded(row.result) for _, row in rows]
    labels = [printer.math(Tuple(*settings) if settings[1:] else settings[0]) for settings, _ in rows]
    relations = ("\\sim" if row.law else "=" if row.value is None else "\\approx" for _, row in rows)
    steps = [
        StepText(f"{printer.math(query).latex} {relation} {cell.latex}", f"with {label.text}")
        for relation, cell, label in zip(relations, shown, labels, strict=True)
    ]
    general = general or Outcome(statement.line, statement.keyword)
    table = Outcome(
        statement.line,
        statement.keyword,
        question=printer.prose(_asked(rows)),
        topics=tuple(map(printer.prose, topics(statement.items[0], query, rows[0].answer.context))),
        blocks=general.blocks + lay_out(work, printer),
        answer=Math(r",\ ".join(cell.latex for cell in shown), ", ".join(cell.text for cell in shown)),
        value=None if None in values else values,
        steps=(*general.steps, *steps),
        unchecked=general.unchecked,
        provided=tuple(map(printer.math, work.provisos)),
        rows=tuple(labels),
        is_interval=all(isinstance(row.result, Ends | Pieces) for _, row in rows),
    )
    return unchecked.added_to(table)


def _range(node: Node, statement: Statement, workspace: Workspace) -> tuple[Node, Sequence[str]]:
    if not (isinstance(node, tree.Binary) and node.operator == "in"):
        raise InputError("a table is asked for with `for k in [2, 20, 200]` or `for k in 1..5`", span=node.span)
    return node.left, listed_values(node.right, statement, workspace)


def _row(statement: Statement, workspace: Workspace, settings: str) -> Row:
    try:
        given = workspace.parse(f"given {settings}", statement.line)
        workspace.add(given)
        workspace.context()
        if workspace.faults:
            raise workspace.faults[0][1]
        lowering = ScopeLowering(workspace.scope, given.text)
        sides = (map(lowering.lower, tree.as_assignment(node) or ()) for node in given.items)
        shown = tuple(Equal(*pair) for pair in sides)
    except SymbayesError as error:
        error.span = statement.ranges[0].span
        raise
    try:
        answer = derivation(statement.items[0], workspace.lowering(statement))
        if isinstance(answer, AlgorithmDerivation):
            raise InputError("an algorithm is not a row of a table: leave out the `for`", span=statement.ranges[0].span)
        _ = answer.result, answer.value
    except (DoesNotExist, CannotDerive) as error:
        error.message = f"at {settings.replace('{', '(').replace('}', ')')}: {error.message}"
        raise
    return Row(shown, answer)


def _general(statement: Statement, workspace: Workspace, presenter: Presenter, rows: list[Row]) -> Outcome | None:
    """The working with the table's names left as symbols, where every row is a case of one short formula."""
    answers = [row.answer for row in rows]
    if answers[0].law:
        is_one = answers[0].law.member is not None and len({row.law and row.law.family for row in answers}) == 1
    else:
        is_one = len({row.formula for row in answers}) == 1 and is_readable(answers[0].formula)
    if not is_one:
        return None
    names = [variable_name(node.left) or "" for node in statement.ranges if isinstance(node, tree.Binary)]
    symbolic = workspace.without_values(names, statement)
    with suppress(CannotDerive, DoesNotExist, InputError):
        return presenter.derived(derivation(statement.items[0], symbolic.lowering(statement)), statement)
    return None


def _asked(rows: list[Row]) -> Sentence:
    """`Find E[θ | y] for k = 2, 20 and 200.`"""
    ask = rows[0].answer.ask
    clauses, formulas = [], list(ask.formulas)
    for column in zip(*(row.settings for row in rows), strict=True):
        first, *others = dict.fromkeys(column)
        clauses.append(listed(1 + len(others)))
        formulas += [first, *(setting.right for setting in others)]
    return Sentence(f"{ask.template.removesuffix('.')} for {', with '.join(clauses)}.", tuple(formulas))
