"""One edition of a source (the source itself, or a variant of it), made in a worker."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from symbayes.outcome import Outcome
from symbayes.publish import PAGE_FORMATS, QUIZ_FORMATS
from symbayes.publish.outputs import marked
from symbayes.publish.quizzes import quiz
from symbayes.publish.quizzes.answer_key import Row, key_rows
from symbayes.publish.running.document import Document, drawn_text, is_report
from symbayes.publish.running.mark_scheme import excess_marks
from symbayes.publish.running.source import run_source
from symbayes.publish.running.variants import as_variant
from symbayes.sources.content import plain_text
from symbayes.sources.files import read_text

if TYPE_CHECKING:
    from symbayes.publish.running.watched import Watch


class Recipe(NamedTuple):
    """All that a build depends on, but for the files. `variants` is 0 for the source as it stands."""

    style: str
    formats: tuple[str, ...]
    overrides: dict[str, Any]
    variants: int = 0
    seed: int = 0
    templates: str | None = None
    preamble: str = ""

    @property
    def has_quiz(self) -> bool:
        return any(name in self.formats for name in QUIZ_FORMATS)


class Printable(NamedTuple):
    """What TeX needs to make the PDF of that name."""

    name: str
    tex: str
    images: dict[str, bytes]


class Edition(NamedTuple):
    """`faults` are the outcomes that are not as expected. With any, only a report on a .tex file has files."""

    faults: list[Outcome]
    inputs: tuple[str, ...]
    drawn: str
    title: str = ""
    files: dict[str, bytes] = {}
    printables: list[Printable] = []
    questions: list[quiz.Question] = []
    key: list[Row] = []
    warnings: list[tuple[int, str]] = []


class MakeEdition(NamedTuple):
    """Yields one `Edition`. `seeds` has one for each model. `build` tells this build from earlier ones."""

    path: str
    name: str
    recipe: Recipe
    variant: str = ""
    seeds: tuple[int, ...] = ()
    build: object = None

    def run(self, watch: Watch) -> Iterator[Edition]:
        from symbayes.publish.running.exam import question_faults
        from symbayes.publish.running.replay import replaying

        recipe = self.recipe
        text = read_text(self.path)
        if self.variant:
            open_session = replaying(watch.open_session, self.seeds, (self.build, text))
        else:
            open_session = as_variant(self.path, text, watch)
        document = run_source(self.path, recipe.overrides, open_session=open_session, text=text)
        document = document._replace(
            variant=self.variant,
            templates=recipe.templates or document.templates,
            preamble="\n".join(filter(None, (document.preamble, recipe.preamble))),
        )
        faults = [outcome._replace(blocks=(), steps=()) for outcome in document.outcomes if outcome.status]
        if recipe.style == "exam" or recipe.has_quiz:
            faults += dict.fromkeys(question_faults(document))
        edition = Edition(faults, document.inputs, drawn_text(*document.exercises))
        yield edition if faults and not is_report(self.path) else self._filled(edition, document)

    def _filled(self, edition: Edition, document: Document) -> Edition:
        recipe = self.recipe
        files: dict[str, bytes] = {}
        printables: list[Printable] = []
        is_exam = recipe.style == "exam"
        for name, with_solutions in [(self.name, not is_exam)] + (
            [(f"{self.name}-solutions", True)] if is_exam else []
        ):
            self._add_pages(document, name, with_solutions, files, printables)
        caveats = [(outcome.line, outcome.caveat) for outcome in document.outcomes if outcome.unchecked]
        return edition._replace(
            title=plain_text(document.title),
            files=files,
            printables=printables,
            questions=list(quiz.questions(document)) if recipe.has_quiz else [],
            key=list(key_rows(document)) if self.variant else [],
            warnings=[
                *caveats,
                *(excess_marks(document) if is_exam else ()),
                *(quiz.omissions(document) if recipe.has_quiz else ()),
            ],
        )

    def _add_pages(
        self,
        document: Document,
        name: str,
        with_solutions: bool,
        files: dict[str, bytes],
        printables: list[Printable],
    ) -> None:
        from symbayes.publish.formats.pages import typeset

        wanted = self.recipe.formats
        for kind in PAGE_FORMATS:
            is_printed = kind == "tex" and "pdf" in wanted
            if kind not in wanted and not is_printed:
                continue
            page, images = typeset(document, self.recipe.style, kind, with_solutions)
            if kind in wanted:
                files |= {f"{name}.{kind}": marked(f"{name}.{kind}", page), **images}
            if is_printed:
                printables.append(Printable(f"{name}.pdf", page, images))
