"""A source as the page shows it: the body of its handout, its problems with their places, and its LaTeX."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from symbayes.browser.sessions import PageWatch
from symbayes.outcome import Outcome
from symbayes.publish.formats.pages import typeset
from symbayes.publish.running.document import Document
from symbayes.publish.running.source import run_source
from symbayes.publish.running.variants import as_variant
from symbayes.sources.chapters import has_statements, is_handout

View = dict[str, Any]
VARIANTS_IN_A_SERIES = 30  # the n-th draw costs n rehearsals, so later variants come from other series


class Source(NamedTuple):
    """`line` and `answer` are those of an answer to mark."""

    text: str
    name: str = ""
    files: dict[str, str] = {}
    settings: dict[str, Any] = {}
    variant: int = 1
    line: int = 0
    answer: str = ""

    @property
    def path(self) -> str:
        """What is typed has no file name, so its kind is read from the text."""
        if is_handout(self.text, "source.md"):
            return "source.md"
        return "source.tex" if has_statements(self.text, "source.tex") else "source.bayes"


def solve(source: Source, watch: PageWatch) -> View:
    document = run(source, watch)
    return {
        "html": body_of(typeset(document, "handout", "html").text) if any(_contents(document)) else "",
        "problems": problems(document.outcomes),
        "path": source.path,
    }


def latex(source: Source, watch: PageWatch) -> View:
    document = run(source, watch)
    return {"html": "", "latex": typeset(document, "handout", "tex").text, "problems": problems(document.outcomes)}


def run(source: Source, watch: PageWatch) -> Document:
    """The first variants are those of `symbayes build --variants`."""
    path = source.path
    open_session = as_variant(path, source.text, watch, *divmod(source.variant - 1, VARIANTS_IN_A_SERIES))
    return run_source(path, source.settings, open_session=open_session, text=source.text)._replace(templates=None)


def body_of(page: str) -> str:
    return page.partition("</head>")[2]


def problems(outcomes: Iterable[Outcome]) -> list[View]:
    return [problem(outcome) for outcome in outcomes if outcome.status]


def problem(outcome: Outcome) -> View:
    """With no column, it is of the whole line."""
    carets = (outcome.excerpt or "").rpartition("\n")[2].count("^")
    return {
        "line": outcome.line,
        "column": outcome.column if carets else None,
        "length": carets,
        "kind": "error" if outcome.error is not None else outcome.verdict,
        "message": outcome.summary if outcome.error is None else outcome.error,
    }


def _contents(document: Document) -> Iterator[object]:
    yield document.title
    yield from (section.title or section.content for section in document.sections)
