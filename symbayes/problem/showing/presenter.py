"""Checks working, and prints it in the user's notation."""

from __future__ import annotations

from collections.abc import Hashable

from sympy import Symbol

from symbayes.algebra.conditions import InRange
from symbayes.algebra.queries import Ends, Pieces, Quoted
from symbayes.derive.context import Context
from symbayes.derive.working.pruning import abridge_repeats, drop_unused_letters
from symbayes.derive.working.shorthand import spell_out_result
from symbayes.errors import SymbayesError
from symbayes.model.ledger import Ledger
from symbayes.model.model import Model
from symbayes.model.working import Working
from symbayes.notation.tree import Statement
from symbayes.outcome import Outcome, Paragraph, Place, Prose, Settings
from symbayes.problem.questions.derivation import Derivation
from symbayes.problem.questions.topics import topics
from symbayes.problem.reading.vocabulary import family_signs
from symbayes.problem.showing.abbreviations import abbreviate, abbreviated_answer, define_hidden_names, own_names
from symbayes.problem.showing.checking import check_working
from symbayes.problem.showing.count_tails import name_count_tails
from symbayes.problem.showing.data_notes import data_notes
from symbayes.problem.showing.echo import echoed
from symbayes.problem.showing.learned_notation import note, note_rates
from symbayes.problem.workspace import Workspace
from symbayes.render.notation import Notation
from symbayes.render.printer import Printer
from symbayes.render.working.layout import lay_out, step_texts


class Presenter:
    def __init__(self, workspace: Workspace, settings: Settings) -> None:
        self.workspace, self.settings = workspace, settings
        self.shown = Ledger()
        self.place = Place()
        self.notes_seen: frozenset[Prose] = frozenset()  # on the data
        self._printed_names: list[Statement] = []  # the `let` lines that the reader has seen
        self._hidden_names: list[Statement] = []
        self._seen_under: Hashable = None  # the part and the lines under which results were last in view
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
        notation.spellings = scope.spellings
        notation.conventions, notation.family_signs = scope.conventions, family_signs(scope)
        notation.letters = {name: tuple(axis.letter for axis in axes) for name, axes in scope.axes.items()}
        spans = (span.args[0] for span in context.model.assumptions if isinstance(span, InRange)) if context else ()
        letters = {letter for own in notation.letters.values() for letter in own}
        notation.free_letters = {name.name for name in spans if type(name) is Symbol} & letters
        notation.holds = lambda condition: context.all_facts().holds(condition) if context else None
        notation.values = context.data.values if context else {}
        return Printer(notation, self.settings)

    def ledger(self, context: Context) -> Ledger:
        """For the next piece of working, which becomes `shown` once it is on the page.

        Within one part, and until a line changes, what has just been stated stays in view.
        """
        ledger, state = self.shown.copy(), (self.place.part, len(self.workspace.statements))
        if not self.place.part or state != self._seen_under:
            ledger.in_view.clear()
        ledger.part, ledger.footing, self._seen_under = self.place.part, context.model.footing, state
        ledger.own_names = own_names(self.workspace.scope, context.model, self._printed_names)
        ledger.taken, ledger.random = self.workspace.scope.known.keys(), context.model.variables.keys()
        return ledger

    def derived(self, derivation: Derivation, statement: Statement) -> Outcome:
        before = self.shown
        try:
            parts = tuple(self._part(part, statement) for part in derivation.parts)
            value, shown = derivation.value, self.ledger(derivation.context)
            work = derivation.working(shown)
            in_place = derivation.in_place_of_a_letter(work)
            outcome = self.worked(work, derivation.record.model, derivation.context, statement)
        except BaseException:
            self.shown = before  # nothing of it reaches the page
            raise
        self.shown, outcome = shown, outcome.after(parts)
        printer = self.printer(statement, derivation.context)
        law, result = derivation.law, derivation.result
        return outcome._replace(
            question=printer.prose(derivation.ask),
            topics=tuple(map(printer.prose, topics(statement.items[0], derivation.query, derivation.whole_context))),
            answer=printer.math(abbreviated_answer(derivation.answer, shown) if in_place is None else in_place)
            if value is None
            else printer.rounded(result),
            value=value,
            is_distribution=law is not None,
            family=law.family if law else None,
            is_interval=isinstance(result, Ends | Pieces),
        )

    def _part(self, part: Derivation, statement: Statement) -> Outcome:
        outcome = self.derived(part, statement)
        return outcome._replace(question=(self.printer(statement, part.context).math(Quoted(part.query.quantity)),))

    def worked(self, work: Working, model: Model, context: Context, statement: Statement) -> Outcome:
        """An outcome that holds this working, once the checker has passed it."""
        if self.workspace.scope.arrays:
            from symbayes.derive.working.short_forms import name_short_forms

            name_short_forms(work, self.workspace.scope.known)
        abridge_repeats(work)
        drop_unused_letters(work)
        is_alone = self.settings.detail == "answer"
        spell_out_result(work, is_alone)
        unchecked = check_working(work, model, context)
        abbreviate(work, model, may_coin=not is_alone)
        lets = self.workspace.scope.definitions.items()
        define_hidden_names(work, {name for name, line in lets if line.statement in self._hidden_names})
        if statement.keyword == "derive":  # a claim is answered in its own terms
            name_count_tails(work, context)
        self._notation.typed |= work.typed
        printer = self.printer(statement, context)
        note_rates(work, printer.notation)
        ranged = (span.args[0] for step in work.steps() for span in step.where if isinstance(span, InRange))
        printer.notation.free_letters |= {name.name for name in ranged if type(name) is Symbol}
        blocks, steps = lay_out(work, printer), step_texts(work, printer)
        provided = tuple(map(printer.math, work.provisos))
        return unchecked.added_to(
            Outcome(statement.line, statement.keyword, (), blocks, steps=steps, provided=provided)
        )

    def echo(self, statement: Statement) -> Outcome:
        if statement.keyword == "let":
            (self._hidden_names if self.place.is_hidden else self._printed_names).append(statement)
        question = echoed(statement, self.workspace.scope, self.printer())
        if statement.keyword == "given" and not self.place.is_hidden and (notes := self._new_notes()):
            question = (*question, "; ", *notes)
        return Outcome(statement.line, statement.keyword, question)

    def with_notes(self, outcome: Outcome) -> Outcome:
        """The working opens with what no line in view has said of the data."""
        notes = self._new_notes()
        return (
            outcome._replace(blocks=(Paragraph(("In the data, ", *notes, ".")), *outcome.blocks)) if notes else outcome
        )

    def _new_notes(self) -> Prose:
        notes = [self.printer().prose(it) for it in data_notes(self.workspace.scope, self.workspace.columns)]
        new, self.notes_seen = [it for it in notes if it not in self.notes_seen], frozenset(notes)
        return tuple(part for clause in new for part in ("; ", *clause))[1:]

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
