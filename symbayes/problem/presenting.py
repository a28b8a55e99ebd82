"""Checks working, and prints it in the user's notation."""

from __future__ import annotations

from collections.abc import Hashable

from sympy import Rational

from symbayes.derive.context import Context
from symbayes.errors import SymbayesError
from symbayes.model.model import Model
from symbayes.model.working import Working
from symbayes.notation import tree
from symbayes.notation.tree import Statement
from symbayes.oracle.check import check_steps
from symbayes.outcome import Outcome, Settings
from symbayes.problem.derivation import Derivation
from symbayes.problem.workspace import Workspace
from symbayes.render.layout import lay_out, step_texts
from symbayes.render.notation import Notation
from symbayes.render.printer import Printer


class Presenter:
    def __init__(self, workspace: Workspace, settings: Settings) -> None:
        self.workspace, self.settings = workspace, settings
        self.shown: set[Hashable] = set()  # results that have been derived on the page, and are now only cited
        self._notation = Notation()
        self._noted = 0

    def printer(self, statement: Statement | None = None, context: Context | None = None) -> Printer:
        """In the notation of the lines so far, and of this question."""
        notation, scope = self._notation, self.workspace.scope
        for earlier in [*self.workspace.statements[self._noted :], *filter(None, [statement])]:
            self._note(earlier)
        self._noted = len(self.workspace.statements)
        notation.random = {name for name in (*scope.declarations, *scope.observed_only)}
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
        )

    def worked(self, work: Working, model: Model, context: Context, statement: Statement) -> Outcome:
        """An outcome that holds this working, once the checker has passed it."""
        unchecked = check_steps(work.steps(), model, context.data, context.provided)
        printer = self.printer(statement, context)
        blocks, steps = lay_out(work, printer), step_texts(work, printer)
        return Outcome(statement.line, statement.keyword, blocks=blocks, steps=steps, unchecked=unchecked)

    def echo(self, statement: Statement) -> Outcome:
        return Outcome(statement.line, statement.keyword)

    def error(self, error: SymbayesError, text: str, line: int, keyword: str) -> Outcome:
        self.locate(error, text, line)
        return Outcome(line, keyword, error=error.message, column=error.column, excerpt=error.excerpt)

    def locate(self, error: SymbayesError, text: str, line: int) -> None:
        """Gives an error its place, and prints the formulas in its message."""
        error.locate(text, line)
        if error.formulas:
            error.message, error.formulas = self.printer().message(error.message, error.formulas), ()

    def _note(self, statement: Statement) -> None:
        notation, scope = self._notation, self.workspace.scope
        nodes = [inner for top in (*statement.items, *statement.ranges) for inner in tree.walk(top)]
        labels = {
            pair[0]
            for node in nodes
            if isinstance(node, tree.Call)
            for pair in map(tree.as_assignment, node.arguments)
            if pair
        }
        names = [node.name for node in nodes if isinstance(node, tree.Name | tree.Call) and node not in labels]
        declared = [name for name, d in scope.declarations.items() if d.statement is statement]
        is_likelihood = declared and any(
            scope.is_random(name) and name not in declared and f"{name}^2" not in declared for name in names
        )
        for name in [*(name for name in names if name not in declared), *declared]:
            if (
                name not in notation.order
                and is_likelihood
                and not scope.is_random(name)
                or is_likelihood
                and name in declared
            ):
                notation.data.add(name)
            notation.order.setdefault(name, len(notation.order))
        for node in nodes:
            if (
                isinstance(node, tree.Number)
                and not node.text.isdigit()
                and len(node.text) < 20
                and "e" not in node.text.lower()
            ):
                notation.decimals.setdefault(Rational(node.text), node.text)
        first = statement.items[0]
        if not statement.keyword and (relation := tree.as_relation(first)):
            letter = getattr(relation.operands[0], "name", "")
            notation.density_letter = "f" if letter == "f" else notation.density_letter
        elif any(d.is_unspecified for d in scope.declarations.values() if d.statement is statement):
            notation.density_letter = "f"
