"""A formula as it stands on the page: letters, scripts, brackets and fractions, with no meaning yet."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from symbayes.errors import InputError, Span
from symbayes.notation.lalr import Parser, Unexpected

_PARTNERS = {"(": ")]", "[": "])", "{": "}", "|": "|", "‖": "‖", "⌊": "⌋", "⌈": "⌉", ".": "@", "": "", "⟨": "⟩"}


class Box(NamedTuple):
    """A terminal of the grammar, whose kind is in capitals, or a rule with its parts."""

    kind: str
    text: str
    span: Span
    parts: tuple[Box, ...] = ()
    font: str = ""
    spaced: bool = False  # a spacing command stands before it

    @property
    def nucleus(self) -> Box:
        """Of a piece, what its scripts are attached to."""
        return self.parts[0] if self.kind == "piece" else self

    @property
    def scripts(self) -> tuple[Box, ...]:
        return self.parts[1:] if self.kind == "piece" else ()

    @property
    def inside(self) -> Box:
        """Of a fence, a script or an accent."""
        return self.parts[1]

    def listed(self, kind: str) -> tuple[Box, ...]:
        return self.parts if self.kind == kind else (self,)

    def sole_piece(self) -> Box | None:
        return self.parts[0] if self.kind == "run" and len(self.parts) == 1 and self.parts[0].kind == "piece" else None

    def letters(self) -> list[str]:
        return [self.text] if self.kind == "LETTER" else [letter for part in self.parts for letter in part.letters()]

    def flat(self) -> str:
        """Its marks in a row, to compare spellings by."""
        if not self.parts:
            return self.text
        inner = ("," if self.kind == "items" else "").join(part.flat() for part in self.parts)
        return f"{{{inner}}}" if self.kind in ("sub", "sup", "accent", "fraction") else inner


def limits_in(scripts: tuple[Box, ...]) -> tuple[Box | None, Box | None]:
    """The lower and the upper."""
    found = {script.kind: script.inside for script in scripts if script.kind != "MARK"}
    if len(found) < sum(script[:2] != ("MARK", "") for script in scripts):
        raise InputError("cannot read these limits", span=scripts[-1].span)
    return found.get("sub"), found.get("sup")


def parse(terminals: list[Box], end: int) -> Box:
    try:
        layout: Box = _parser().parse(terminals)
    except Unexpected as stop:
        raise _unexpected(stop.token, end) from None
    return layout


def _unexpected(token: Box | None, end: int) -> InputError:
    if token is None:
        return InputError("the formula stops short: something should follow", span=(end, end + 1))
    causes = {
        "_UNBRACE": "something is missing before the end of this argument",
        "_DIFFERENTIAL": "something is missing before this differential",
        "SUB": "this subscript is attached to nothing",
        "SUP": "this superscript is attached to nothing",
        "_CELL": "did not expect & here",
    }
    return InputError(causes.get(token.kind, f"did not expect {token.text or 'this'} here"), span=token.span)


@cache
def _parser() -> Parser:
    return Parser("latex/latex", _builder)


def _builder(rule: str) -> Callable[[list[Box | None]], Box]:
    def build(found: list[Box | None]) -> Box:
        present = [part for part in found if part is not None]
        span = (min(part.span[0] for part in present), max(part.span[1] for part in present))
        parts = tuple(part or Box("nothing", "", span) for part in found)
        text = ""
        if rule == "fence":
            text = parts[0].text + parts[2].text
            if parts[2].text not in _PARTNERS[parts[0].text]:
                raise InputError(f"this {parts[0].text} is closed by {parts[2].text}", span=span)
        return Box(rule, text, span, parts, spaced=parts[0].spaced)

    return build
