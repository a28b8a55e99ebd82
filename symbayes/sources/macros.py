"""Reads the macro definitions of a LaTeX file. Nothing is expanded here."""

import re

from symbayes.notation.limits import MAX_DEPTH
from symbayes.notation.vocabulary import Macro

_NAME = re.compile(r"\s*(\{)?\s*\\([A-Za-z@]+|.)\s*(?(1)\})", re.S)
_MARK = re.compile(r"\\.|[{}\]]", re.S)
_SINGLE = re.compile(r"\s*(\\[A-Za-z@]+|\\.|[^\s{])", re.S)
_OPENING = {brackets: re.compile(rf"\s*\{brackets[0]}") for brackets in ("{}", "[]")}
_PARAMETER_TEXT = re.compile(r"[^{}]{0,200}")
_ALIASED = re.compile(r"=?\s*(\\[A-Za-z@]+|\\?.)", re.S)
_XPARSE = re.compile(r"(s)?(?:O\{([^{}]*)\})?(m*)")
_LONGEST = {"{}": 20_000, "[]": 200}  # characters of a definition, and of a default

_LATEX = ("newcommand", "renewcommand", "providecommand", "DeclareRobustCommand")
_TEX = ("def", "gdef", "edef", "xdef")
_DOCUMENT = ("NewDocumentCommand", "RenewDocumentCommand", "ProvideDocumentCommand", "DeclareDocumentCommand")
DEFINERS = frozenset((*_LATEX, *_TEX, *_DOCUMENT, "let", "DeclareMathOperator", "DeclarePairedDelimiter"))


class Cursor:
    def __init__(self, text: str, at: int) -> None:
        self.text, self.at = text, at

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self.text, self.at)
        self.at = found.end() if found else self.at
        return found

    def within(self, brackets: str) -> str | None:
        """What the brackets hold, if they come next and are closed."""
        opening = _OPENING[brackets].match(self.text, self.at)
        if opening is None:
            return None
        depth, end = int(brackets == "{}"), opening.end() + _LONGEST[brackets]
        for mark in _MARK.finditer(self.text, opening.end(), end):
            depth += (mark[0] == "{") - (mark[0] == "}")
            if depth == 0 and mark[0] == brackets[1]:
                self.at = mark.end()
                return self.text[opening.end() : mark.start()]
        if depth > MAX_DEPTH:  # or each of these unclosed braces would be followed to the end again
            self.at = min(end, len(self.text))
        return None

    def argument(self) -> str | None:
        single = self.take(_SINGLE)
        return single[1] if single else self.within("{}")


def define(definer: str, cursor: Cursor, table: dict[str, Macro]) -> None:
    """Read the definition that follows `\\definer` into the table."""
    cursor.at += cursor.text.startswith("*", cursor.at)
    named = cursor.take(_NAME)
    if named is None:
        return
    macro = _macro(definer, cursor, table)
    if macro and macro.body == "\\relax":
        table.pop(named[2], None)
    elif not (definer.lower().startswith("provide") and named[2] in table):
        table[named[2]] = macro or Macro("", unreadable=f"its \\{definer} is of a form that is not understood")


def _macro(definer: str, cursor: Cursor, table: dict[str, Macro]) -> Macro | None:
    if definer == "let":
        other = cursor.take(_ALIASED)
        return other and table.get(other[1].removeprefix("\\"), Macro(other[1], is_alias=True))
    if definer == "DeclarePairedDelimiter":
        left, right = cursor.argument(), cursor.argument()
        return Macro(rf"\left{left} #2 \right{right} ", 2, "", starred=True) if left and right else None
    if definer == "DeclareMathOperator":
        word = cursor.argument()
        return None if word is None else Macro(rf"\operatorname{{{word}}}")
    signature = _signature(definer, cursor)
    body = cursor.argument()
    return None if signature is None or body is None else signature._replace(body=body)


def _signature(definer: str, cursor: Cursor) -> Macro | None:
    if definer in _LATEX:
        count, default = (cursor.within("[]") or "0").strip(), cursor.within("[]")
        return Macro("", int(count), default) if re.fullmatch("[0-9]", count) else None
    if definer in _TEX:
        found = cursor.take(_PARAMETER_TEXT)
        marks = found[0].strip() if found else ""
        return Macro("", len(marks) // 2) if "#1#2#3#4#5#6#7#8#9".startswith(marks) else None
    kinds = _XPARSE.fullmatch((cursor.within("{}") or "").replace(" ", ""))
    return Macro("", len(kinds[3]) + (0 if kinds[2] is None else 1), kinds[2]) if kinds and not kinds[1] else None
