"""A printed formula, in LaTeX and as text at once, and the ways of putting such formulas together."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from symbayes.outcome import Math

# How tightly a formula holds together. An OPEN one, such as a sum or `log x`, would swallow a factor that followed it.
CONDITION, SUM, SIGNED, SLASH, OPEN, PRODUCT, POWER, ATOM = range(8)


class Glue(NamedTuple):
    """What stands between two parts, and what ends one row and starts the next when the formula is broken there."""

    between: Math
    row_end: Math
    row_start: Math


class Ink(NamedTuple):
    """`parts` gives the same formula as a run of parts, for when it is too wide for a row."""

    latex: str
    text: str
    level: int = ATOM
    text_level: int = ATOM
    tall: bool = False
    parts: Callable[[], list[tuple[Glue, Ink]]] | None = None

    @property
    def math(self) -> Math:
        return Math(self.latex, self.text)


NOTHING = Math("", "")
NO_GLUE = Glue(NOTHING, NOTHING, NOTHING)
_TIMES = Math(r"{}\times ", "× ")
TOUCHING = Glue(Math(" ", " "), NOTHING, _TIMES)
THIN = Glue(Math(r"\, ", " "), NOTHING, _TIMES)
DOT = Glue(Math(r" \cdot ", " · "), NOTHING, Math(r"{}\cdot ", "· "))
COMMA = Glue(Math(", ", ", "), Math(",", ","), NOTHING)
TIGHT_COMMA = Glue(Math(",", ","), Math(",", ","), NOTHING)
SEMICOLON = Glue(Math(r";\ ", "; "), Math(";", ";"), NOTHING)
WIDE_COMMA = Glue(Math(r",\ ", ", "), Math(",", ","), NOTHING)


def operator(latex: str, text: str) -> Glue:
    return Glue(Math(f" {latex} ", f" {text} "), NOTHING, Math(f"{{}}{latex} ", f"{text} "))


def word(text: str) -> Glue:
    return Glue(Math(rf" \text{{ {text} }} ", f" {text} "), NOTHING, Math(rf"\text{{{text} }} ", f"{text} "))


PLUS, MINUS, BAR = operator("+", "+"), operator("-", "-"), operator(r"\mid", "|")
RELATIONS = {
    "=": Math("=", "="),
    "∝": Math(r"\propto", "∝"),
    "≈": Math(r"\approx", "≈"),
    "~": Math(r"\sim", "~"),
    "<": Math("<", "<"),
    "<=": Math(r"\le", "≤"),
    ">": Math(">", ">"),
    ">=": Math(r"\ge", "≥"),
    "!=": Math(r"\ne", "≠"),
}
RELATED = {name: operator(*sign) for name, sign in RELATIONS.items()}
_SCRIPT = re.compile(r"[\^_]\{[^{}]*\}")
_DELIMITERS = {
    "(": ("(", ")", "(", ")"),
    "[": ("[", "]", "[", "]"),
    "{": (r"\{", r"\}", "{", "}"),
    "|": ("|", "|", "|", "|"),
    "⌊": (r"\lfloor ", r"\rfloor ", "⌊", "⌋"),
    "⌈": (r"\lceil ", r"\rceil ", "⌈", "⌉"),
}


def run(parts: list[tuple[Glue, Ink]], level: int, text_level: int | None = None) -> Ink:
    """Parts in a row. The glue of the first is `NO_GLUE`."""
    latex = text = ""
    tall = False
    for glue, part in parts:
        latex += glue.between.latex + part.latex
        text += glue.between.text + part.text
        tall = tall or part.tall
    return Ink(latex, text, level, level if text_level is None else text_level, tall, lambda: parts)


def joined(inks: Sequence[Ink], glue: Glue = COMMA, level: int = CONDITION) -> Ink:
    if len(inks) == 1:
        return inks[0]
    return run([(glue if position else NO_GLUE, ink) for position, ink in enumerate(inks)], level)


def affixed(before: Math, ink: Ink, after: Math = NOTHING, level: int = ATOM, text_level: int | None = None) -> Ink:
    """The formula between two marks that may fall on different rows."""

    def parts() -> list[tuple[Glue, Ink]]:
        inner = list(ink.parts()) if ink.parts else []
        inner[0] = (NO_GLUE, affixed(before, inner[0][1]))
        inner[-1] = (inner[-1][0], affixed(NOTHING, inner[-1][1], after))
        return inner

    return Ink(
        before.latex + ink.latex + after.latex,
        before.text + ink.text + after.text,
        level,
        level if text_level is None else text_level,
        ink.tall,
        ink.parts and parts,
    )


def bracketed(ink: Ink, kind: str = "(") -> Ink:
    """`\\left` and `\\right` cannot span rows, so the broken form has brackets of a fixed size."""
    left, right, text_left, text_right = _DELIMITERS[kind]
    size = "bigg" if ink.tall else "big"
    parts = affixed(Math(f"\\{size}l{left}", text_left), ink, Math(f"\\{size}r{right}", text_right)).parts
    if ink.tall:
        left, right = r"\left" + left, r"\right" + right
    elif kind == "|":
        left, right = r"\lvert ", r"\rvert "
    return Ink(left + ink.latex + right, text_left + ink.text + text_right, ATOM, ATOM, ink.tall, parts)


def at_least(ink: Ink, level: int) -> Ink:
    """The formula, bracketed in whichever of its two forms holds together less tightly than `level`."""
    if ink.level >= level:
        if ink.text_level >= level:
            return ink
        # Broken over rows, a fraction is flat as in the text, and needs the same brackets.
        return ink._replace(text=f"({ink.text})", text_level=ATOM, parts=bracketed(ink).parts)
    closed = bracketed(ink)
    if not ink.tall and "(" in _SCRIPT.sub("", ink.latex):
        closed = closed._replace(latex=rf"\bigl({ink.latex}\bigr)")
    return closed._replace(text=ink.text, text_level=ink.text_level) if ink.text_level >= level else closed


def applied(head: Math | Ink, arguments: Sequence[Ink], kind: str = "(", glue: Glue = COMMA) -> Ink:
    """A function and its arguments."""
    inside = bracketed(joined(arguments, glue), kind)
    # `\left` brings a space of its own.
    snug = inside._replace(latex=r"\!" + inside.latex) if inside.tall else inside
    return affixed(Math(head.latex, head.text), snug)


def upright(name: str) -> Math:
    """A name of our own, as an operator."""
    return Math(r"\operatorname{" + name.replace("_", r"\_") + "}", name)


def group(latex: str) -> str:
    """Braces for a subscript or superscript, where an enlarged bracket would not shrink with the rest."""
    return latex if len(latex) == 1 else "{" + latex.replace(r"\bigl(", "(").replace(r"\bigr)", ")") + "}"


_SUPERSCRIPTS = dict(zip("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻", strict=True))
_SUBSCRIPTS = dict(zip("0123456789,ijkmnt", "₀₁₂₃₄₅₆₇₈₉,ᵢⱼₖₘₙₜ", strict=True))


def superscript(text: str, is_atom: bool = False) -> str:
    if all(character in _SUPERSCRIPTS for character in text):
        return "".join(map(_SUPERSCRIPTS.__getitem__, text))
    is_bracketed = text[0] == "(" and text.find(")") == len(text) - 1
    return f"^{text}" if is_atom or is_bracketed else f"^({text})"


def subscript(text: str) -> str:
    if all(character in _SUBSCRIPTS for character in text) and sum(map(str.isalpha, text)) <= 1:
        return "".join(map(_SUBSCRIPTS.__getitem__, text))
    return f"_{text}" if text.isalnum() else f"_({text})"
