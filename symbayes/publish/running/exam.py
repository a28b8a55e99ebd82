"""Question sheets: keeps answers off them, and leaves room for the candidate's own."""

from collections.abc import Iterator
from math import ceil

from symbayes.errors import InputError
from symbayes.outcome import Outcome
from symbayes.publish.running.document import Document, Section
from symbayes.publish.running.mark_scheme import own_points
from symbayes.sources.content import Content, Node, walk, without
from symbayes.sources.files import located

LINES_FOR_A_POINT = 3
MOST_LINES = 27  # a page
LEAK = (
    "this inline query would put its value on the question sheet: move it into ::: solution, "
    "or into ::: question if the students are meant to see it"
)


def question_faults(document: Document) -> list[Outcome]:
    """An error for each inline query, or unclear mark of a solution, that would give an answer away."""
    return [*document.doubts] + [
        Outcome(node.line, "", error=LEAK)
        for content in _contents(document)
        for node in walk(without(content, "solution", "question"))
        if node.kind == "value" and node.outcomes[0].repeats is None
    ]


def refuse_question_faults(document: Document) -> None:
    for fault in question_faults(document):
        raise located(InputError(fault.error or ""), document.path, fault.line)


def questions_only(document: Document) -> Document:
    """The document with no trace of a solution, so that no writer or template can leak one."""
    return document._replace(exercises=tuple(map(_question, document.exercises)), outcomes=(), doubts=())


def with_room(document: Document) -> Document:
    """Ruled lines after each part, by its points. A sheet with no points gets them only if it asks."""
    rate = document.settings.answer_lines
    if rate is None:
        rate = 0 if document.points is None else LINES_FOR_A_POINT
    return document._replace(exercises=tuple(_with_room(exercise, rate) for exercise in document.exercises))


def _with_room(exercise: Section, rate: int) -> Section:
    left, *stated = own_points(exercise)
    is_asked = bool(exercise.solution or not exercise.parts and (exercise.label or left))
    share = (left or 0) / (stated.count(None) + is_asked or 1) or 1

    def ruled(section: Section, points: float) -> Section:
        kinds = {node.kind: node.text for node in section.content}
        usual = 0 if "choices" in kinds else min(ceil(rate * points), MOST_LINES)
        lines = int(kinds.get("room", usual))
        return section._replace(content=(*section.content, Node("ruled", 0, str(lines)))) if lines else section

    parts = tuple(ruled(part, share if own is None else own) for part, own in zip(exercise.parts, stated, strict=True))
    return ruled(exercise, share * is_asked)._replace(parts=parts)


def _question(section: Section) -> Section:
    return section._replace(content=section.question, parts=tuple(map(_question, section.parts)), drawn=())


def _contents(document: Document) -> Iterator[Content]:
    for section in document.sections:
        yield section.title
        yield section.content
