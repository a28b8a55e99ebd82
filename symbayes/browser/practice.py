"""A variant as a sheet to practise on: its questions, each with a place for an answer and its hidden working."""

from __future__ import annotations

from collections.abc import Iterator

from symbayes.browser.marking import Marking, marked
from symbayes.browser.sessions import PageWatch
from symbayes.browser.solving import Source, View, problems, run
from symbayes.outcome import Outcome, Prose
from symbayes.publish.formats.html import content_html
from symbayes.publish.formats.layout import option_node
from symbayes.publish.running.document import Document, Section
from symbayes.sources.content import Content, Node, prose_nodes, without


def practise(source: Source, watch: PageWatch) -> View:
    document = run(source, watch)
    asked = document.asked
    sections = [
        {
            "label": section.label if section is not exercise or document.exercises[1:] else "",
            "title": content_html(section.title),
            "isPart": section is not exercise,
            "tasks": list(_tasks(section, asked)),
        }
        for exercise in document.exercises
        for section in (exercise, *exercise.parts)
    ]
    return {
        "html": "",
        "problems": problems(document.outcomes),
        "path": source.path,
        "sections": sections,
        "varies": any(exercise.drawn for exercise in document.exercises),
    }


def mark(source: Source, watch: PageWatch) -> View:
    document = run(source, watch)
    session, question = watch.session_before(source.line)
    attempt = (f"the answer {source.answer}", source.line)
    if watch.has_abandoned(attempt):
        marking = Marking("open", ("It took too long to check.",))
    else:
        watch.allow(attempt)
        marking = marked(source.answer, question, _derived(document, source.line), session)
    return {"html": "", "problems": [], "marking": _as_html(marking)}


def _derived(document: Document, line: int) -> Outcome:
    return next(it for it in document.outcomes if it.line == line and it.keyword == "derive")


def _tasks(section: Section, asked: dict[int, Prose]) -> Iterator[View]:
    """Each `derive` is a task. Any other piece of the solution, such as a plot, goes with the one before it."""
    groups: list[tuple[Content, Content, Outcome | None]] = []
    question: Content = ()
    for node in without(section.content, "choices", "choice_key"):  # the task has both
        question += without((node,), "solution")
        for piece in Section(node.line, content=(node,)).solution:
            derived = next((it for it in piece.outcomes if it.keyword == "derive"), None)
            if groups and not question and not (derived and groups[-1][2]):
                before, working, earlier = groups.pop()
                groups.append((before, (*working, piece), earlier or derived))
            else:
                groups.append((question, (piece,), derived))
            question = ()
    has_several = sum(derived is not None for *_, derived in groups) > 1
    for before, working, derived in [*groups, *[(question, (), None)] * bool(question)]:
        is_prompted = any(node.kind == "prompt" for node in before)
        label = asked.get(derived.line, ()) if derived and not is_prompted and (has_several or not before) else ()
        bare = tuple(_unheaded(node) for node in working if node.kind != "topic")
        yield {
            "question": content_html(before),
            "label": content_html(prose_nodes(label)),
            "line": derived.line if derived else None,
            "expects": derived and _expected(derived),
            "options": list(_options(derived)) if derived else [],
            "working": content_html(bare),
        }


def _options(outcome: Outcome) -> Iterator[View]:
    for letter, option in outcome.lettered_options:
        marking = Marking("wrong" if option.slip else "right", option.slip)
        yield {"letter": letter, "shown": content_html((option_node(option),)), "marking": _as_html(marking)}


def _as_html(marking: Marking) -> View:
    words, reading = (content_html(prose_nodes(prose)) for prose in (marking.words, marking.reading))
    return {"mark": marking.mark, "words": words, "reading": reading}


def _unheaded(node: Node) -> Node:
    return node._replace(
        outcomes=tuple(it._replace(question=()) if it.keyword == "derive" else it for it in node.outcomes)
    )


def _expected(outcome: Outcome) -> str | None:
    """The kind of answer, if one line can hold it."""
    if outcome.parts or outcome.rows or outcome.answer is None:
        return None
    if outcome.is_distribution:
        return "distribution" if outcome.family else None
    if outcome.is_interval:
        return "interval"
    return "formula" if outcome.value is None else "list" if isinstance(outcome.value, list | tuple) else "number"
