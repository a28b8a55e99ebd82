"""The answer key of a set of variants, as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from symbayes.publish.quizzes.quiz import numbers, section_name
from symbayes.publish.running.document import Document, drawn_text
from symbayes.render.terminal import prose_text

HEADER = ("variant", "exercise", "part", "drawn", "question", "entry", "answer", "value")
Row = tuple[str, ...]

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?")
# Where the list separator is the semicolon, a spreadsheet starts a cell after each one.
_FORMULA_START = re.compile(r"(?:^|(?<=;))(?=[\s\"]*[-+=@＝＋－＠])")


def key_rows(document: Document) -> Iterator[Row]:
    """A row for each number, for each symbolic answer, and for the letter of each right choice."""
    asked = document.asked
    for exercise in document.exercises:
        drawn = drawn_text(exercise)
        for section in (exercise, *exercise.parts):
            place = (document.variant, section_name(exercise), "" if section is exercise else section_name(section))
            for outcome in section.results:
                if outcome.keyword != "derive":
                    continue
                question = prose_text(asked.get(outcome.line, ()))
                answer = outcome.full_answer.text if outcome.full_answer else ""
                entries = [(prose_text(entry), f"{number:.12g}") for entry, number in numbers(outcome)]
                entries += (("choice", letter) for letter, option in outcome.lettered_options if not option.slip)
                yield from ((*place, drawn, question, entry, answer, value) for entry, value in entries or [("", "")])


def key_csv(rows: Iterable[Row]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([HEADER, *(map(_inert, row) for row in rows)])
    return f"\ufeff{text.getvalue()}"  # without the mark, Excel misreads θ


def _inert(cell: str) -> str:
    return cell if _NUMBER.fullmatch(cell) else _FORMULA_START.sub("'", " ".join(cell.split()))
