"""The width that TeX will give a formula, estimated in ems from its source."""

from __future__ import annotations

import re
from functools import lru_cache

from symbayes.outcome import Prose

RELATION = 1.34  # with its spaces
INDENT = 2.0  # of the rest of a broken formula
GAP = 1.6  # before a reason
SLACK = 0.975  # the share of a line that an estimate may fill

_TOKEN = re.compile(r"\\(?:begin|end)\{\w+\}|\\\\(?:\[\w+\])?|\\[A-Za-z]+|\\.|.", re.DOTALL)
_SCRIPT = 0.76
_NORMAL, _SMALL = 1.0, 0.9


def _table(*groups: tuple[float, str]) -> dict[str, float]:
    return {token: width for width, tokens in groups for token in tokens.split()}


# The widths of Latin Modern's glyphs.
_GLYPHS = _table(
    (0.28, r". [ ] | ! ' \lvert \rvert"),
    (0.33, r"i l \iota"),
    (0.39, r"( ) t"),
    (0.45, r", ; c e j r s z b o \epsilon \ell \zeta \lfloor \rfloor \lceil \rceil"),
    (0.50, r"0 1 2 3 4 5 6 7 8 9 / \{ \} \| a d g q p v y I \theta \rho \xi \eta *"),
    (0.64, r"J L S \alpha \chi \omega \Gamma"),
    (0.70, r"w T Z \psi \Phi"),
    (0.79, r"A B C D E F G O P Q R U V Y \top \Sigma \Omega \Lambda \Psi \Delta \Theta \Pi"),
    (0.90, r"m H K N X"),
    (1.08, r"M W \infty"),
    (1.34, r"\ldots"),
    (1.62, r"\log \exp \sin \cos \tan \det \lim"),
    (2.05, r"\max \min \sinh \cosh \tanh"),
    (2.95, r"\arctan \arcsin \arccos"),
    (0.17, r"\,"),
    (-0.17, r"\!"),
    (0.28, r"\;"),
    (0.61, r"\colon"),
    (1.0, r"\quad"),
    (2.0, r"\qquad"),
    (0.0, r"\left \right \big \bigl \bigr \hat \bar \tilde \widehat \widetilde \overline \mathcal \mathbb \mathbf"),
    (0.3, r"\Big \biggl \biggr"),
) | {"\\ ": 0.33, " ": 0.0}
# Each sign's width, and the space round it outside scripts.
_SPACED = {
    **dict.fromkeys(("+", "-", r"\times", r"\cup"), (0.78, 0.445)),
    **dict.fromkeys((*"=<>", r"\le", r"\ge", r"\ne", r"\sim", r"\approx", r"\propto", r"\in", r"\to"), (0.78, 0.556)),
    r"\cdot": (0.28, 0.445),
    r"\mid": (0.28, 0.556),
}
_TEXT = _table(
    (0.28, "i l . , : ; ' !"),
    (0.31, "f j"),
    (0.39, "r s t ( ) I -"),
    (0.445, "c e z"),
    (0.5, "a g o 0 1 2 3 4 5 6 7 8 9"),
    (0.83, "m M W"),
    (0.73, "w A B C D E G H K N O P Q R T U V X Y"),
) | {" ": 0.333}
_WORDS = {r"\text", r"\operatorname", r"\mathrm", r"\mathit", r"\textit"}


@lru_cache(maxsize=4096)
def width(latex: str, display: bool = True) -> float:
    return _Measure(_TOKEN.findall(latex)).run(display, False)


def prose_width(prose: Prose) -> float:
    """In the small type of a reason."""
    return _SMALL * sum(_text_width(part) if isinstance(part, str) else width(part.latex, False) for part in prose)


def _text_width(text: str) -> float:
    return sum(_TEXT.get(character, 0.55 if character < "\u2e80" else _NORMAL) for character in text)


class _Measure:
    def __init__(self, tokens: list[str]) -> None:
        self.tokens = tokens[::-1]

    def run(self, display: bool, script: bool) -> float:
        """Up to the end of the group or cell, whose closing token is left."""
        total, tokens = 0.0, self.tokens
        is_first = True
        while tokens and tokens[-1] not in ("}", "&") and not tokens[-1].startswith(("\\\\", r"\end")):
            token = tokens[-1]
            if token in _SPACED:
                glyph, space = _SPACED[tokens.pop()]
                total += glyph if script or is_first else glyph + space
            else:
                total += self._atom(display, script)
            is_first = token in ("(", "[") or token in _SPACED or token == " " and is_first
        return total

    def _atom(self, display: bool, script: bool) -> float:
        if not self.tokens:
            return 0.0
        token = self.tokens.pop()
        if token in _GLYPHS:
            return 0.36 if token in (r"\left", r"\right") else _GLYPHS[token] - 0.17 * (script and token == ",")
        if token == "{":
            inside = self.run(display, script)
            del self.tokens[-1:]
            return inside
        if token in "^_":
            self.tokens.append(token)
            return self._scripts(script)
        if token in _WORDS:
            return self._words()
        if token in (r"\frac", r"\binom"):
            inner = max(self._atom(False, script or not display) for _ in range(2)) * (1 if display else _SCRIPT)
            return inner + (0.24 if token == r"\frac" else 1.47 if display else 0.92)
        if token in (r"\sum", r"\prod"):
            limits = self._scripts(script)
            return max(1.45, limits) + 0.3 if display else 1.06 + limits + 0.17
        if token == r"\int":
            return (0.9 if display else 0.6) + self._scripts(script) + 0.17
        if token.startswith(r"\begin"):
            return self._array(token)
        return {r"\sqrt": 0.9, r"\boxed": 0.68}.get(token, 0.58)

    def _scripts(self, script: bool) -> float:
        widest = 0.0
        while self.tokens and self.tokens[-1] in "^_":
            self.tokens.pop()
            widest = max(widest, self._atom(False, True) * (0.85 if script else _SCRIPT) + 0.06)
        return widest

    def _words(self) -> float:
        depth, letters = 0, ""
        while self.tokens:
            token = self.tokens.pop()
            depth += (token == "{") - (token == "}")
            if not depth:
                break
            letters += "" if token in "{}" else token if len(token) == 1 else "A"
        return _text_width(letters)

    def _array(self, opening: str) -> float:
        columns: dict[int, float] = {}
        column = 0
        while True:
            columns[column] = max(columns.get(column, 0.0), self.run("aligned" in opening, False))
            token = self.tokens.pop() if self.tokens else r"\end"
            if token.startswith(r"\end"):
                break
            column = column + 1 if token == "&" else 0
        if "aligned" in opening:
            return sum(columns.values())
        return sum(columns.values()) + len(columns) - 1 + (1.2 if "cases" in opening else 1.75)
