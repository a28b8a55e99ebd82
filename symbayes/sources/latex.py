"""Finds the `% bayes:` lines of a LaTeX file, the displays that they check, and its macros. The file is only read."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import cycle, groupby
from pathlib import Path
from typing import NamedTuple

from symbayes.errors import InputError
from symbayes.notation.tree import KEYWORDS
from symbayes.notation.vocabulary import Macro
from symbayes.sources.displays import claims
from symbayes.sources.files import FilePath, read_text
from symbayes.sources.macros import DEFINERS, Cursor, define
from symbayes.sources.script import SourceStatement, statements


class Reset(NamedTuple):
    """Start a fresh model. The macros stay."""

    line: int


class Macros(NamedTuple):
    """All the macros in force from here on, and the other files that they were read from."""

    table: Mapping[str, Macro]
    files: tuple[str, ...]


Item = SourceStatement | Reset | Macros | InputError

DISPLAYS = "equation|align|alignat|flalign|gather|multline|eqnarray|displaymath|dmath|IEEEeqnarray|empheq"
DEFINING = DEFINERS | {"newenvironment", "renewenvironment", "NewDocumentEnvironment", "ProvideDocumentEnvironment"}
_NOT_TEXT = re.compile(
    r"\\begin\{(?P<verbatim>verbatim\*?|Verbatim|lstlisting|minted|comment)\}.*?(?:\\end\{(?P=verbatim)\}|\Z)"
    r"|\\verb\*?(?P<fence>[^A-Za-z\s])[^\n]{0,500}?(?P=fence)|\\url\{[^{}\n]*\}|(?P<escape>\\.)|(?P<comment>%[^\n]*)",
    re.S,
)
# In another letter case it may be prose, so there it must look like a statement.
_DIRECTIVE = re.compile(
    rf"%+\s*(?:bayes\s*:|(?i:bayes)\s*:(?=\s*(?:{'|'.join(KEYWORDS)}|reset|macros)\b|.*\s[~∼]\s)) ?"
)
STOP = "\0"  # stands for a `% bayes:` line, which no inline formula runs across
STRUCTURE = re.compile(
    rf"(?P<display>\\begin\s*\{{(?P<environment>[A-Za-z]+\*?)\}}|\\\[|\$\$)|\\(?P<command>[A-Za-z@]+)|\\."
    rf"|\$(?:[^$\\\n{STOP}]|\\[^\[]|\n(?!\n)){{1,2000}}+\$|{STOP}",
    re.S,
)
_OPENS_DISPLAY = re.compile(rf"\\begin\s*\{{(?:{DISPLAYS})\*?\}}|\\\[")
_CLOSES_DISPLAY = re.compile(rf"\s*(?:\\end\s*\{{(?:{DISPLAYS})\*?\}}|\\\])\s*")


class Directive(NamedTuple):
    text: str
    line: int
    column: int


def tex_statements(text: str, path: FilePath) -> Iterator[Item]:
    """In the file's order. A bare `check` or `refute` comes at its display, once for each claim there."""
    return Scan(text, path).items()


def uncommented(text: str) -> tuple[str, dict[int, tuple[str, int]]]:
    """The text with comments and verbatim parts blanked, and each `% bayes:` line's statement with its offset."""
    directives: dict[int, tuple[str, int]] = {}

    def blanked(found: re.Match[str]) -> str:
        if found["escape"]:
            return found[0]
        if found["comment"] and (opening := _DIRECTIVE.match(found[0])):
            directives[found.start()] = found[0][opening.end() :], found.start() + opening.end()
            return STOP.ljust(len(found[0]))
        return re.sub(r"[^\n]", " ", found[0])

    return _NOT_TEXT.sub(blanked, text), directives


def skip_arguments(opening: re.Match[str], cursor: Cursor) -> None:
    """Those of a display's environment, which are no part of its formula."""
    if (opening["environment"] or "").rstrip("*") in ("alignat", "IEEEeqnarray", "empheq"):
        cursor.within("[]")
        cursor.within("{}")


class Scan:
    def __init__(self, text: str, path: FilePath) -> None:
        text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).replace(STOP, " ")
        self.text, self.directives = uncommented(text)
        self.line_starts = [0, *(found.end() for found in re.finditer("\n", text))]
        self.folder = Path(path).parent
        self.table: dict[str, Macro] = {}
        self.files: dict[str, dict[str, Macro]] = {}
        self.environments = set(DISPLAYS.split("|"))
        self.announced: Mapping[str, Macro] = {}
        self.lines: list[Directive] = []  # those not yet cut into statements
        self.waiting: Directive | None = None  # a bare `check` or `refute`

    def line(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def items(self) -> Iterator[Item]:
        cursor = Cursor(self.text, 0)
        while found := STRUCTURE.search(self.text, cursor.at):
            cursor.at = found.end()
            if found[0] == STOP:
                yield from self._directive(found.start())
            elif found["command"] in DEFINING:
                yield from self._statements()
                self.define(found["command"], cursor, self.table)
            elif ending := self.ending(found):
                yield from self._display(found, ending, cursor)
        yield from self._statements()
        yield from self._unmet()

    def define(self, definer: str, cursor: Cursor, table: dict[str, Macro]) -> None:
        if definer in DEFINERS:
            define(definer, cursor, table)
            return
        arguments = ("{}",) if "Document" in definer else ("[]", "[]")
        name, *_, opening, _ = map(cursor.within, ("{}", *arguments, "{}", "{}"))
        if name and _OPENS_DISPLAY.search(opening or ""):
            self.environments.add(name)

    def _directive(self, offset: int) -> Iterator[Item]:
        text, start = self.directives[offset]
        line = self.line(start)
        directive = Directive(text, line, start - self.line_starts[line - 1])
        word, _, rest = " ".join(text.partition("#")[0].split()).partition(" ")
        if not (word in ("check", "refute", "reset") and not rest or word == "macros" and rest[:1] not in ("~", "|")):
            self.lines.append(directive)
            return
        yield from self._statements()
        if word == "macros":
            yield from self._read_macros(text.partition("#")[0].strip().removeprefix(word).strip().strip('"'), line)
            return
        yield from self._unmet()
        if word == "reset":
            yield Reset(line)
        else:
            self.waiting = directive._replace(text=word)

    def _statements(self) -> Iterator[Item]:
        lines, self.lines = self.lines, []
        for _, run in groupby(enumerate(lines), lambda pair: pair[1].line - pair[0]):
            block = [directive for _, directive in run]
            yield from self._macros()
            for text, line in statements("\n".join(directive.text for directive in block), block[0].line):
                parts = enumerate(text.split("\n"), line - block[0].line)
                yield SourceStatement("\n".join(" " * block[k].column + part for k, part in parts), line)

    def _macros(self) -> Iterator[Item]:
        if self.table != self.announced:
            self.announced = dict(self.table)
            yield Macros(self.announced, tuple(self.files))

    def _unmet(self) -> Iterator[Item]:
        if self.waiting:
            yield _fault(f"no displayed equation follows this `{self.waiting.text}`", self.waiting.line)
        self.waiting = None

    def _read_macros(self, name: str, line: int) -> Iterator[Item]:
        if not name:
            yield _fault("name the file, as in `% bayes: macros preamble.tex`", line)
            return
        path = str(self.folder / (name if "." in Path(name).name else f"{name}.tex"))
        if path not in self.files:
            try:
                cursor = Cursor(uncommented(read_text(path))[0].replace(STOP, " "), 0)
            except InputError as error:
                yield _fault(str(error), line)
                return
            self.files[path] = {}
            while found := STRUCTURE.search(cursor.text, cursor.at):
                cursor.at = found.end()
                if found["command"] in DEFINING:
                    self.define(found["command"], cursor, self.files[path])
        self.table |= self.files[path]

    def ending(self, found: re.Match[str]) -> str | None:
        """The pattern that ends the display, if one starts here."""
        if name := found["environment"]:
            return rf"\\end\s*\{{{re.escape(name)}\}}" if {name, name.rstrip("*")} & self.environments else None
        if found["display"]:
            return r"\$\$" if found[0] == "$$" else r"\\\]"
        macro = self.table.get(found["command"] or "")
        if macro and _OPENS_DISPLAY.fullmatch(macro.body.strip()):  # `\be ... \ee`
            names = [name for name, other in self.table.items() if _CLOSES_DISPLAY.fullmatch(other.body)]
            return "|".join(
                [rf"\\end\s*\{{(?:{DISPLAYS})\*?\}}", *(rf"\\{re.escape(name)}(?![A-Za-z])" for name in names)]
            )
        return None

    def _display(self, opening: re.Match[str], ending: str, cursor: Cursor) -> Iterator[Item]:
        skip_arguments(opening, cursor)
        # Neither an empty line nor another display can stand in a display.
        closing = re.compile(rf"(?P<end>{ending})|\\\\|\n\n|{_OPENS_DISPLAY.pattern}|\Z")
        last = next(found for found in closing.finditer(self.text, cursor.at) if found[0] != "\\\\")
        start, end = cursor.at, last.start()
        cursor.at = last.end() if last["end"] else cursor.at
        for inner in re.finditer(STOP, self.text[start:end]) if last["end"] else ():
            yield from self._directive(start + inner.start())
        yield from self._statements()
        waiting, self.waiting = self.waiting, None
        if waiting and not last["end"]:
            yield _fault("this display does not end before the next empty line or display", self.line(start))
        elif waiting:
            yield from self._macros()
            yield from self._claims(waiting.text, start, end)

    def _claims(self, keyword: str, start: int, end: int) -> Iterator[Item]:
        try:
            display, spans = claims(self.text[start:end].replace(STOP, " "))
        except InputError as error:
            yield _fault(error.message, self.line(start + (error.span or (0,))[0]))
            return
        if not spans:
            yield _fault("this display is empty", self.line(start))
        for first, last in spans:
            yield SourceStatement(f"{keyword} ${_without_dollars(display[first:last])}$", self.line(start + first))


def _without_dollars(formula: str) -> str:
    """Those of `\\text{if $x > 0$}` would end the statement's own."""
    marks = cycle(("\\(", "\\)"))
    return re.sub(r"\$", lambda _: next(marks), formula.replace("\\$", "  "))


def _fault(message: str, line: int) -> InputError:
    error = InputError(message)
    error.line = line
    return error
