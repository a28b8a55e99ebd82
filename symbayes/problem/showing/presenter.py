"""Checks working, and prints it in the user's notation."""

from __future__ import annotations

from collections.abc import Hashable

from symbayes.algebra.queries import Ends, Pieces
from symbayes.derive.context import Context
from symbayes.errors import SymbayesError
from symbayes.model.model import Model
from symbayes.model.working import Working
from symbayes.notation.tree import Statement
from symbayes.outcome import Outcome, Settings
from symbayes.problem.questions.derivation import Derivation
from symbayes.problem.showing.checking import check_working
from symbayes.problem.showing.echo import echoed
from symbayes.problem.showing.learned_notation import note
from symbayes.problem.workspace import Workspace
from symbayes.render.notation import Notation
from symbayes.render.printer import Printer
from symbayes.render.working.layout import lay_out, step_texts


class Presenter:
    def __init__(self, workspace: Workspace, settings: Settings) -> None:
        self.workspace, self.settings = workspace, settings
        self.shown: set[Hashable] = set()  # results that have been derived on the page, and are now only cited
        self._notation = Notation()
        self._noted = 0
        self._question: Statement | None = None  # the last that was noted

    def printer(self, statement: Statement | None = None, context: Context | None = None) -> Printer:
        """In the notation of the lines so far, and of this question."""
        notation, scope = self._notation, self.workspace.scope
        lines = self.workspace.statements[self._noted :]
        if statement and (lines or statement is not self._question):
            lines.append(statement)
        for line in lines:
            note(line, scope, notation)
        self._noted, self._question = len(self.workspace.statements), statement
        notation.random = {*scope.declarations, *scope.observed_only}
        notation.spellings, notation.indices = scope.spellings, scope.indices
        notation.values = context.data.values if context else {}
        return Printer(notation, self.settings)

    def derived(self, derivation: Derivation, statement: Statement) -> Outcome:
        value, shown = derivation.value, set(self.shown)
        printer = self.printer(statement, derivation.context)
        outcome = self.worked(derivation.working(shown), derivation.record.model, derivation.context, statement)
        self.shown = shown
        law, result = derivation.law, derivation.result
        return outcome._replace(
            question=printer.prose(derivation.ask),
            answer=printer.math(result) if value is None else printer.rounded(result),
            value=value,
            is_distribution=law is not None,
            family=law.family if law else None,
            is_interval=isinstance(result, Ends | Pieces),
        )

    def worked(self, work: Working, model: Model, context: Context, statement: Statement) -> Outcome:
        """An outcome that holds this working, once the checker has passed it."""
        if self.workspace.scope.arrays:
            from symbayes.derive.working.short_forms import name_short_forms

            name_short_forms(work, self.workspace.scope.known)
        unchecked = check_working(work, model, context)
        printer = self.printer(statement, context)
        blocks, steps = lay_out(work, printer), step_texts(work, printer)
        provided = tuple(map(printer.math, work.provisos))
        return unchecked.added_to(
            Outcome(statement.line, statement.keyword, (), blocks, steps=steps, provided=provided)
        )

    def echo(self, statement: Statement) -> Outcome:
        question = echoed(statement, self.workspace.scope, self.printer())
        return Outcome(statement.line, statement.keyword, question)

    def error(self, error: SymbayesError, text: str, line: int, keyword: str) -> Outcome:
        self.locate(error, text, line)
        return Outcome(line, keyword, error=error.message, column=error.column, excerpt=error.excerpt)

    def locate(self, error: SymbayesError, text: str, line: int) -> None:
        """Gives an error its place, and prints the formulas in its message."""
        error.locate(text, line)
        if error.formulas:
            formulas, error.formulas = error.formulas, ()
            try:
                error.message = self.printer().message(error.message, formulas)
            except Exception:  # what is wrong with a formula may also keep it from being printed
                error.message = error.message.format(*["this"] * len(formulas))
