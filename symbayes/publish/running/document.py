"""A source that has been run, as plain data."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from symbayes.outcome import Outcome, Prose, Settings
from symbayes.sources.content import Content, Node, walk, without

if TYPE_CHECKING:
    from symbayes.problem.session import Session

OpenSession = Callable[[Path, Settings, int | None], "Session"]


class Section(NamedTuple):
    """An exercise, or a part of one. In `content`, all that is no part of the question is inside `solution` nodes."""

    line: int
    title: Content = ()
    label: str = ""  # `3` or `(b)`; empty where the section is not numbered, or its title numbers it
    points: float | None = None  # an exercise that states none has those of its parts
    content: Content = ()
    parts: tuple[Section, ...] = ()
    drawn: tuple[tuple[str, str], ...] = ()  # the names and values that `vary` drew

    @property
    def question(self) -> Content:
        """The question, without that of any part."""
        return without(self.content, "solution")

    @property
    def solution(self) -> Content:
        """The solution, without that of any part."""
        return tuple(_solutions(self.content))

    @property
    def results(self) -> tuple[Outcome, ...]:
        """What the `derive`, `check`, `refute` and `plot` lines of the solution gave."""
        return tuple(outcome for node in walk(self.solution) if node.kind == "result" for outcome in node.outcomes)


class Document(NamedTuple):
    """`outcomes` holds every outcome and every fault, in the order in which they arose."""

    path: str
    settings: Settings
    exercises: tuple[Section, ...]
    outcomes: tuple[Outcome, ...]
    title: Content = ()
    subtitle: Content = ()
    author: Content = ()
    date: Content = ()
    preamble: str = ""
    templates: str | None = None
    inputs: tuple[str, ...] = ()  # the other files that the outputs depend on
    variant: str = ""  # printed under the title
    doubts: tuple[Outcome, ...] = ()  # what may be a solution, and so must not stand on a question sheet

    @property
    def status(self) -> int:
        return max((outcome.status for outcome in self.outcomes), default=0)

    @property
    def sections(self) -> tuple[Section, ...]:
        return tuple(section for exercise in self.exercises for section in (exercise, *exercise.parts))

    @property
    def points(self) -> float | None:
        return total_points(self.exercises)

    @property
    def asked(self) -> dict[int, Prose]:
        """The question of each `derive`, by its line."""
        return {outcome.line: outcome.question for outcome in self.outcomes if outcome.keyword == "derive"}


def is_report(path: str) -> bool:
    """A .tex source builds to a report of its verdicts, whatever they are."""
    return Path(path).suffix.lower() == ".tex"


def drawn_text(*exercises: Section) -> str:
    return ", ".join(f"{name} = {value}" for exercise in exercises for name, value in exercise.drawn)


def total_points(sections: tuple[Section, ...]) -> float | None:
    stated = [section.points for section in sections if section.points is not None]
    return round(sum(stated), 6) if stated else None


def _solutions(content: Content) -> Iterator[Node]:
    for node in content:
        yield from node.children if node.kind == "solution" else _solutions(node.children)
