"""What every host's reader finds in a document: its blocks and inline queries, and where its exercises start."""

import re
from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import NamedTuple

from symbayes.errors import InputError, suggestion
from symbayes.notation.vocabulary import Macro
from symbayes.outcome import Outcome, Settings
from symbayes.sources.front_matter import CHOICES, unless_allowed
from symbayes.sources.solution_marks import is_solution_heading

BLOCK_OPTIONS = ("hide", "brief", "answer", "question", "new", "continue")
CITED_LINE = re.compile(r"(?<=\bline )\d{9,40}\b")  # in a message, where it is past those of the main file
_FILE_STRIDE = 10**8  # more lines than a source can have
_EXERCISE = re.compile(r"\W*((?:exercise|problem|question|task|example|ex|q)\W*\d+(?:\.\d+)*)", re.I)
_PART = re.compile(r"\W*part\W+(?:[a-z]|\d+)\b|\s*\(?(?:[a-z]|[ivx]+)(?:[.)]\s|[.)]?$)", re.I)


class Break(IntEnum):
    """What stands between a piece and the one before."""

    NONE = 0
    SECTION = 1  # which is an exercise if it declares a variable
    EXERCISE = 2


class Piece(NamedTuple):
    """A block of statements, or an inline query. `line` is that of its first statement, as `Files` numbers it."""

    line: int
    text: str
    is_inline: bool = False
    options: tuple[str, ...] = ()
    within: str = ""  # `question` or `solution`, where the host's own markup says so
    after: Break = Break.NONE
    macros: Mapping[str, Macro] = {}


class Files:
    """Numbers the lines of a source and of the files that it includes, so that no two lines share a number."""

    def __init__(self, source: str) -> None:
        self.paths = [source]

    def first_line(self, path: str) -> int:
        if path not in self.paths:
            self.paths.append(path)
        return self.paths.index(path) * _FILE_STRIDE + 1

    def place(self, number: int) -> tuple[str, int]:
        index, line = divmod(number, _FILE_STRIDE)
        return self.paths[index], line

    def located(self, fault: Outcome) -> tuple[str, Outcome]:
        """The file that the fault is in, and the fault with that file's own line numbers."""
        file, line = self.place(fault.line)
        error = fault.error and CITED_LINE.sub(self._cited, fault.error)
        return file, fault._replace(line=line, error=error)

    def _cited(self, number: re.Match[str]) -> str:
        if int(number[0]) >= len(self.paths) * _FILE_STRIDE:
            return number[0]
        return "{1} of {0}".format(*self.place(int(number[0])))


class Outline:
    """Is told of a document's headings, exercises and items in their order, and collects its pieces."""

    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        self.faults: list[Outcome] = []
        self._pending = Break.NONE
        self._exercise: tuple[float, str] | None = None  # the level and name of the one that we are in
        self._items_are_exercises: bool | None = None  # they are if the first comes before the section's first block

    def heading(self, level: int, title: str, may_start: bool) -> None:
        """`may_start` is false for a heading that is a part, unless its title says otherwise."""
        named = _EXERCISE.match(title)
        name = re.sub(r"[^\w.]", "", named[1].lower()) if named else ""
        if self._exercise and (level > self._exercise[0] or name and name == self._exercise[1]):
            return
        if named:
            self.exercise(level, name)
        elif may_start and not _PART.match(title) and not is_solution_heading(title):
            self._pending = max(self._pending, Break.SECTION)
            self._exercise = self._items_are_exercises = None

    def exercise(self, level: float = float("inf"), name: str = "") -> None:
        self._pending, self._exercise = Break.EXERCISE, (level, name)

    def item(self) -> None:
        """Of a numbered list that lies in no other."""
        if self._exercise is None and self._items_are_exercises is not False:
            self._pending, self._items_are_exercises = max(self._pending, Break.SECTION), True

    def add(self, piece: Piece, opening_line: int = 0) -> None:
        for option in piece.options:
            if option not in BLOCK_OPTIONS:
                hint = suggestion(option, BLOCK_OPTIONS) or f"; its options are {', '.join(BLOCK_OPTIONS)}"
                self.fault(opening_line, f"a bayes block has no option {option}{hint}")
        after = Break.EXERCISE if "new" in piece.options else self._pending
        self.pieces.append(piece._replace(after=after))
        self._pending = Break.NONE
        if self._items_are_exercises is None and not piece.is_inline:
            self._items_are_exercises = False

    def fault(self, line: int, message: str) -> None:
        self.faults.append(Outcome(line, "", error=message))


def chosen_settings(typed: Mapping[str, str], width: float) -> Settings:
    """From a document's own options. Other keys than those of `Settings` are the caller's."""
    for key in CHOICES.keys() & typed.keys():
        if allowed := unless_allowed(key, typed[key]):
            raise InputError(f"{key} must be {allowed}, not {typed[key] or 'empty'}")
    usual = Settings()
    return Settings(
        whole_number(typed, "digits", usual.digits, 1, 15),
        typed.get("detail", usual.detail),
        typed.get("density", usual.density),
        typed.get("brackets", usual.brackets),
        whole_number(typed, "width", round(width), 15, 100),
    )


def whole_number(typed: Mapping[str, str], key: str, usual: int, least: int, most: int) -> int:
    text = typed.get(key, str(usual))
    if not re.fullmatch(r"-?[0-9]{1,20}", text) or not least <= int(text) <= most:
        raise InputError(f"{key} must be a whole number from {least} to {most}, not {text or 'empty'}")
    return int(text)


def refuse_unknown(keys: Iterable[str], known: tuple[str, ...]) -> None:
    for key in keys:
        if key not in known:
            hint = suggestion(key, known) or f"; its options are {', '.join(known)}"
            raise InputError(f"symbayes has no option {key}{hint}")
