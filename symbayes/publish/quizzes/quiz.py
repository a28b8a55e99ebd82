"""A document's exercises as quiz questions: HTML with TeX maths, numeric answers with their tolerances, and choices."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

from symbayes.outcome import Outcome, Prose
from symbayes.publish.running.document import Document, Section
from symbayes.sources.content import Node, plain_text, without

if TYPE_CHECKING:
    from symbayes.publish.formats.images import Image

UNLABELLED = "Answer:"
IMAGE_FOLDER = "@@PLUGINFILE@@/"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Answer(NamedTuple):
    label: str  # HTML
    exact: Decimal
    digits: int
    points: Fraction

    @property
    def unit(self) -> Decimal:
        """One in the last significant digit that is asked for."""
        return Decimal(1).scaleb(self.exact.adjusted() + 1 - self.digits)

    @property
    def value(self) -> Decimal:
        return self.exact.quantize(self.unit / 1000).normalize()

    @property
    def rounded(self) -> Decimal:
        return self.exact.quantize(self.unit, ROUND_HALF_UP)

    @property
    def tolerance(self) -> Decimal:
        """Admits the value rounded to `digits` or more (a tie either way), and not the neighbouring numbers."""
        return self.unit * Decimal("0.501") if self.exact else Decimal(0)


class Option(NamedTuple):
    """In HTML. The right one has no feedback."""

    text: str
    feedback: str


class Choice(NamedTuple):
    label: str
    options: tuple[Option, ...]
    points: Fraction


class Part(NamedTuple):
    question: str
    solution: str
    answers: tuple[Answer | Choice, ...]


class Question(NamedTuple):
    """One variant of an exercise. The first part is the exercise's own text. Images are linked in `IMAGE_FOLDER`."""

    line: int
    name: str
    parts: tuple[Part, ...]
    images: tuple[tuple[str, bytes], ...]

    @property
    def answers(self) -> list[Answer | Choice]:
        return [answer for part in self.parts for answer in part.answers]

    def images_in(self, html: str) -> list[tuple[str, bytes]]:
        return [(name, data) for name, data in self.images if IMAGE_FOLDER + name in html]


def questions(document: Document) -> Iterator[Question]:
    asked = document.asked
    for exercise in document.exercises:
        if any(map(_count_answers, (exercise, *exercise.parts))):
            yield _question(exercise, asked, document.settings.digits)


def omissions(document: Document) -> Iterator[tuple[int, str]]:
    """The line of each exercise, or part, that gets no marks in a quiz, and a warning."""
    for exercise in document.exercises:
        if any(map(_count_answers, (exercise, *exercise.parts))):
            for section, points in zip((exercise, *exercise.parts), _points(exercise), strict=True):
                if not points and section.points != 0 and _count_answers(section):
                    yield section.line, f'no points are left for the answers of "{section_name(section)}"'
            for part in exercise.parts:
                if part.points and not _count_answers(part):
                    yield (
                        part.line,
                        f'part "{section_name(part)}" has no numeric answer, so it has no marks in the quiz',
                    )
        elif exercise.label or exercise.points or exercise.parts or exercise.solution:
            yield exercise.line, f'exercise "{section_name(exercise)}" has no numeric answer, so the quiz leaves it out'


def grouped(variants: Iterable[Iterable[Question]]) -> list[list[Question]]:
    """For each exercise, its distinct variants."""
    groups: dict[int, dict[Question, None]] = {}
    for variant in variants:
        for question in variant:
            groups.setdefault(question.line, {})[question] = None
    return [list(groups[line]) for line in sorted(groups)]


def section_name(section: Section) -> str:
    label = f"{section.label}." if section.label.isdigit() and section.title else section.label
    return f"{label} {plain_text(section.title)}".strip()


def instruction(answers: Sequence[Answer | Choice]) -> str:
    typed = [answer for answer in answers if isinstance(answer, Answer)]
    if not typed:
        return ""
    digits = typed[0].digits
    noun = "digits" if digits > 1 else "digit"
    which = ("each" if typed[1:] else "the") + " numerical" * (len(typed) < len(answers))
    return f"<p>Give {which} answer to {digits} significant {noun}.</p>"


def xml_safe(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)


def numbers(outcome: Outcome) -> list[tuple[Prose, float]]:
    """The finite numbers of a `derive`, each with the words that tell it from the others."""
    if outcome.keyword != "derive" or outcome.is_distribution or outcome.value is None:
        return []
    rows = zip(outcome.rows, outcome.value, strict=True) if outcome.rows else [(None, outcome.value)]
    found: list[tuple[Prose, float]] = []
    for row, value in rows:
        for words, number in _flattened(value, outcome.is_interval):
            text = ", ".join(words).capitalize()
            found.append(((f"{text} for " if text else "For ", row) if row else (text,), number))
    return found


def _flattened(value: Any, is_interval: bool) -> Iterator[tuple[list[str], float]]:
    if isinstance(value, list | tuple):
        are_ends = is_interval and len(value) == 2 and not isinstance(value[0], list | tuple)
        noun = "interval" if is_interval else "row" if value and isinstance(value[0], list | tuple) else "entry"
        for index, item in enumerate(value):
            word = ("lower end", "upper end")[index] if are_ends else f"{noun} {index + 1}"
            yield from (([word, *words], number) for words, number in _flattened(item, is_interval))
    elif isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value):
        yield [], value


def chosen_result(section: Section) -> Outcome | None:
    """The one answer of a single-choice part."""
    return next((outcome for outcome in section.results if outcome.options), None)


def _count_answers(section: Section) -> int:
    if chosen_result(section):
        return 1
    return sum(len(numbers(outcome)) for outcome in section.results)


def _question(exercise: Section, asked: dict[int, Prose], digits: int) -> Question:
    from symbayes.publish.formats.html import content_html

    images: dict[str, bytes] = {}

    def keep(image: Image) -> str:
        images[image.name] = image.data
        return IMAGE_FOLDER + image.name

    parts = []
    for section, points in zip((exercise, *exercise.parts), _points(exercise), strict=True):
        label = (Node("text", 0, f"{section.label} "),) if section.label else ()
        title = content_html((*label, *section.title), "tex", keep).strip()
        heading = f"<p><strong>{title}</strong></p>\n" if title and section is not exercise else ""
        question, solution = (
            content_html(without(content, "choices", "choice_key"), "tex", keep)
            for content in (section.question, section.solution)
        )
        answers: tuple[Answer | Choice, ...]
        if chosen := chosen_result(section):
            answers = (Choice("", tuple(_options(chosen)), points),)
        else:
            labelled = _labelled(section, asked)
            answers = tuple(Answer(label, Decimal(repr(number)), digits, points) for label, number in labelled)
        parts.append(Part(heading + question, heading + solution if solution else "", answers))
    return Question(exercise.line, section_name(exercise), tuple(parts), tuple(images.items()))


def _options(outcome: Outcome) -> Iterator[Option]:
    from symbayes.publish.formats.html import MathJaxWriter
    from symbayes.publish.formats.layout import option_node

    writer = MathJaxWriter()
    return (Option(writer.write(option_node(option)), writer.prose(option.slip)) for option in outcome.options)


def _labelled(section: Section, asked: dict[int, Prose]) -> Iterator[tuple[str, float]]:
    """A part with one `derive` needs no label: its own words have asked for it."""
    from symbayes.publish.formats.html import MathJaxWriter

    html = MathJaxWriter().prose
    results = [outcome for outcome in section.results if outcome.keyword == "derive"]
    for outcome in results:
        query = html(asked.get(outcome.line, ())) if results[1:] else ""
        for words, number in numbers(outcome):
            yield f"{query} {f'{html(words)}:' if any(words) else UNLABELLED}".strip(), number


def _points(exercise: Section) -> list[Fraction]:
    """What one answer is worth, in the exercise's own text and in each part. Points not given to a part are shared."""
    counts = [_count_answers(section) for section in (exercise, *exercise.parts)]
    stated = [None, *(None if part.points is None else Fraction(str(part.points)) for part in exercise.parts)]
    left = Fraction(str(exercise.points or 0)) - sum(points for points in stated if points)
    unmarked = sum(count for count, points in zip(counts, stated, strict=True) if points is None)
    share = Fraction(1) if exercise.points is None else max(left, Fraction(0)) / (unmarked or 1)
    return [share if points is None else points / (count or 1) for count, points in zip(counts, stated, strict=True)]
