"""Settles the marks whose job depends on their neighbours: rows, gaps, bars and the `d` of an integral."""

from collections.abc import Collection

from symbayes.errors import InputError, LimitExceeded
from symbayes.notation.latex import commands
from symbayes.notation.latex.layout import Box
from symbayes.notation.limits import MAX_DEPTH, too_deep

MAX_BARS = 200

_OPENS = ("OPEN", "_BRACE", "MATRIX", "CASES")
_CLOSES = ("CLOSE", "_UNBRACE", "END")
_RELATES = ("RELATION", "SIM")
_VALUES = ("NUMBER", "LETTER", "WORD", "DOTS", "nest")
_ENDS_OPERAND = (*_VALUES, "MARK")
_STARTS_OPERAND = (*_VALUES, "FRACTION", "BINOMIAL", "ROOT", "ACCENT", "INTEGRAL")
_SIM = Box("SIM", "~", (0, 0))
_PAUSES = ("_COMMA", "STOP", "GAP", "_CELL", "_ROW")


def punctuated(terminals: list[Box], names: Collection[str]) -> list[Box]:
    """Each pair of brackets is folded into a `nest` while its level is settled."""
    levels: list[list[Box]] = [[]]
    for terminal in terminals:
        if terminal.kind in _OPENS:
            if len(levels) > MAX_DEPTH:
                raise too_deep(terminal.span)
            levels.append([terminal])
        elif terminal.kind in _CLOSES:
            if len(levels) == 1 or _OPENS.index(levels[-1][0].kind) != _CLOSES.index(terminal.kind) != 2:
                raise _unmatched(levels[-1][0] if terminal.kind != "CLOSE" else terminal)
            opening, *inner = levels.pop()
            inner = _table(inner, names, opening.kind) if terminal.kind == "END" else _settled(_running(inner), names)
            levels[-1].append(Box("nest", opening.text, opening.span, (opening, *inner, terminal), opening.kind))
        else:
            levels[-1].append(terminal)
    if len(levels) > 1:
        raise _unmatched(levels[-1][0])
    return _unfolded(_settled(_display(levels[0]), names))


def _unmatched(bracket: Box) -> InputError:
    cause = "closes no bracket" if bracket.kind == "CLOSE" else "is never closed"
    return InputError(f"this {bracket.text} {cause}", span=bracket.span)


def _unfolded(level: list[Box]) -> list[Box]:
    return [part for box in level for part in (_unfolded(list(box.parts)) if box.kind == "nest" else (box,))]


def _split(level: list[Box], *kinds: str) -> list[list[Box]]:
    """Each piece but the first starts with its separator."""
    pieces: list[list[Box]] = [[]]
    for box in level:
        if box.kind in kinds:
            pieces.append([])
        pieces[-1].append(box)
    return pieces


def _trimmed(level: list[Box]) -> list[Box]:
    kept = [k for k, box in enumerate(level) if box.kind not in _PAUSES and box.text != ";"]
    return level[kept[0] : kept[-1] + 1] if kept else []


def _running(level: list[Box]) -> list[Box]:
    return [box for box in level if box.kind not in ("GAP", "_CELL", "_ROW")]


def _display(level: list[Box]) -> list[Box]:
    """Rows run on, and a gap between two formulas is a comma."""
    joined: list[Box] = []
    for row in _split(level, "_ROW"):
        row = _trimmed(row)
        if not row:
            continue
        if joined and joined[-1].kind in _ENDS_OPERAND and row[0].kind in _STARTS_OPERAND:
            if any(box.kind in _RELATES for box in row):
                raise InputError("this row starts another formula: check each by itself", span=row[0].span)
        elif joined and joined[-1][:2] == row[0][:2] and row[0].kind in ("RELATION", "OPERATOR", "SIGN"):
            joined.pop()  # a sign repeated at a line break
        joined += _gaps_as_commas(row)
    return joined


def _gaps_as_commas(row: list[Box]) -> list[Box]:
    kept: list[Box] = []
    pause: list[Box] = []
    for box in row:
        if box.kind in _PAUSES or box.text == ";" and box.kind == "MID":
            pause.append(box)
            continue
        marks = [mark for mark in pause if mark.kind not in ("GAP", "_CELL")]
        apart = bool(pause) and kept[-1].kind in (*_ENDS_OPERAND, "BAR") and box.kind in (*_STARTS_OPERAND, "BAR")
        if box.kind in ("_FOR", "_AND", *_RELATES):
            marks = []
        elif apart and (len(pause) > len(marks)):
            marks = [pause[0]._replace(kind="_COMMA", text=",")]
        kept += [*marks, box]
        pause = []
    return kept


def _table(level: list[Box], names: Collection[str], kind: str) -> list[Box]:
    table: list[Box] = []
    for row in _split(level, "_ROW"):
        if not _trimmed(row):
            continue
        span = row[0].span
        cells = [
            _running(_trimmed(cell))
            for cell in _split(row, "_CELL", *(["_FOR", "OTHERWISE"] if kind == "CASES" else []))
        ]
        cells = [cell for cell in (cell[cell[0].kind == "_FOR" :] for cell in cells if cell) if cell]
        for k, cell in enumerate(cells):
            table += [Box("_CELL" if k else "_ROW", "&", span), *_settled(cell, names)]
    return table[1:]


def _settled(level: list[Box], names: Collection[str]) -> list[Box]:
    level = _worded(level, names)
    if any(box.kind == "INTEGRAL" for box in level):
        level = _differentials(level, names)
    if sum(box.kind == "MID" and box.text == "|" for box in level) > 1:
        level = [box._replace(kind="BAR") if box[:2] == ("MID", "|") else box for box in level]
    level = _with_double_bars(level)
    for bar in "|‖":
        if any(box.kind == "BAR" and box.text == bar for box in level):
            level = _bars(level, bar)
    return level


def _with_double_bars(level: list[Box]) -> list[Box]:
    """`p || q`, in a divergence."""
    places = [k for k, box in enumerate(level) if box[:2] == ("BAR", "|")]
    if len(places) != 2 or places[1] != places[0] + 1:
        return level
    return [*level[: places[0]], level[places[0]]._replace(text="‖"), *level[places[1] + 1 :]]


def _worded(level: list[Box], names: Collection[str]) -> list[Box]:
    """A label becomes `label =`, a dot after the bar `rest`, and the halves of `\\text{Inv-}\\chi^2` one word."""
    kept: list[Box] = []
    for box, following in zip(level, [*level[1:], None], strict=False):
        if kept and kept[-1].kind == "WORD" and (box.text, box.font) == ("-", "text"):
            kept[-1] = kept[-1]._replace(text=kept[-1].text + "-")
        elif kept and kept[-1].kind == "WORD" and kept[-1].text.endswith("-") and box.kind in ("WORD", "LETTER"):
            kept[-1] = kept[-1]._replace(text=kept[-1].text + box.text, span=(kept[-1].span[0], box.span[1]))
        elif kept and kept[-1].font == "double" and kept[-1].text + box.text in ("Var", "Cov"):
            kept[-1] = kept[-1]._replace(kind="WORD", text=kept[-1].text + box.text)
        elif box.kind == "nest" and (count := _script_family(kept, names)):
            word = "".join(letter.text for letter in kept[-count:])
            kept[-count:] = [kept[-count]._replace(kind="WORD", text=word), box]
        elif kept and kept[-1].text == "|" and box[:2] == ("OPERATOR", "*") and (following or _SIM).kind == "SIM":
            kept.append(box._replace(kind="WORD", text="rest"))
        elif box.kind == "LABEL":
            kept += _label(box, following, names)
        else:
            kept.append(box)
    return kept


def _script_family(level: list[Box], names: Collection[str]) -> int:
    """How many of the last letters spell a family with a script initial, as `\\mathcal{B}e` does."""
    for count in range(2, min(len(level), 4) + 1):
        letters = level[-count:]
        word = "".join(letter.text for letter in letters)
        if letters[0].font == "script" and word[0] not in names and all(box.kind == "LETTER" for box in letters):
            return count if word.lower() in commands.FAMILIES or word == "Exp" else 0
    return 0


def _label(box: Box, following: Box | None, names: Collection[str]) -> list[Box]:
    word = box.text.strip()
    name = box._replace(kind="WORD", text=commands.LABELS[word], font="label")
    if following is not None and following.text == "=":
        return [name]
    if following is not None and following.kind in (*_STARTS_OPERAND, "SIGN", "BAR"):
        is_spaced = (following.parts[0] if following.kind == "nest" else following).spaced
        if word != box.text or word not in names and (is_spaced or following.kind not in ("nest", "SIGN")):
            return [name, Box("RELATION", "=", box.span)]
    return [box._replace(kind="WORD", text=word)]


def _differentials(level: list[Box], names: Collection[str]) -> list[Box]:
    kept: list[Box] = []
    for stretch in _split(level, *_RELATES, "_COMMA"):
        stretch = _hoisted(stretch, names)
        candidates = [k for k in range(len(stretch) - 1) if _is_differential(stretch, k)]
        upright = [k for k in candidates if stretch[k].font]
        integrals = [box for box in stretch if box.kind == "INTEGRAL"]
        if "d" in names and len(candidates) > len(integrals):
            candidates = upright or (candidates[-1:] if len(integrals) == 1 else [])
        chosen = set(candidates)
        waiting: list[Box] = []
        for k, box in enumerate(stretch):
            if box.kind == "INTEGRAL":
                waiting.append(box)
            elif k in chosen and waiting:
                waiting.pop()
                box = box._replace(kind="_DIFFERENTIAL")
                if kept[-1][:2] == ("OPERATOR", "*"):
                    kept.pop()
            kept.append(box)
        if waiting:
            cause = "cannot find this integral's differential: end it with one such as \\,\\mathrm{d}x"
            raise InputError(cause, span=waiting[-1].span)
    return kept


def _is_differential(level: list[Box], k: int) -> bool:
    return level[k][:2] == ("LETTER", "d") and level[k + 1].kind in ("LETTER", "ACCENT", "nest", "WORD")


def _hoisted(level: list[Box], names: Collection[str]) -> list[Box]:
    """`\\int \\frac{dx}{x}` as `\\int \\frac{1}{x} dx`."""
    for k, box in enumerate(level[:-2]):
        if box.kind != "FRACTION" or not any(earlier.kind == "INTEGRAL" for earlier in level[max(k - 5, 0) : k]):
            continue
        opening, *top, closing = level[k + 1].parts
        derivative = level[k + 2].parts[1][:2] == ("LETTER", "d")
        if (
            len(top) > 1
            and _is_differential(top, len(top) - 2)
            and not derivative
            and (top[-2].font or "d" not in names)
        ):
            numerator = level[k + 1]._replace(parts=(opening, *(top[:-2] or [Box("NUMBER", "1", box.span)]), closing))
            return [*level[: k + 1], numerator, level[k + 2], *top[-2:], *level[k + 3 :]]
    return level


def _bars(level: list[Box], bar: str) -> list[Box]:
    """Bars pair up as absolute values; an odd one is the conditional bar, or with a subscript an evaluation."""
    places = [k for k, box in enumerate(level) if box.kind == "BAR" and box.text == bar]
    if len(places) > MAX_BARS:
        raise LimitExceeded(f"more bars in a row than the limit of {MAX_BARS}", span=level[places[-1]].span)
    readings = [_paired(level, places, odd) for odd in (places if len(places) % 2 else [-1])]
    possible = [reading for reading in readings if reading is not None]
    if len(possible) != 1:
        cause = "cannot tell how these bars pair up: write \\mid for a condition, and \\lvert x \\rvert for a size"
        raise InputError(cause, span=(level[places[0]].span[0], level[places[-1]].span[1]))
    kept = [box._replace(kind=possible[0].get(k, box.kind)) for k, box in enumerate(level)]
    for k, kind in possible[0].items():
        if kind == "MID" and k + 1 < len(kept) and kept[k + 1].kind == "SUB":
            start = max((j + 1 for j in range(k) if kept[j].kind in (*_RELATES, "_COMMA", "SIGN")), default=0)
            opening, closing = Box("OPEN", ".", kept[start].span), Box("CLOSE", "@", kept[k].span)
            return [*kept[:start], opening, *kept[start:k], closing, *kept[k + 1 :]]
    return kept


def _paired(level: list[Box], places: list[int], odd: int) -> dict[int, str] | None:
    kinds: dict[int, str] = {}
    opened: list[int] = []
    for k in places:
        before = kinds.get(k - 1, level[k - 1].kind) if k else ""
        after = level[k + 1].kind if k + 1 < len(level) else ""
        ends = before in (*_ENDS_OPERAND, "CLOSE", "BAR") and level[k - 1].text not in commands.OPERATORS
        starts = after in (*_STARTS_OPERAND, "BAR", "SIGN", "OPEN")
        if k == odd:
            kinds[k] = "MID"
            if opened or not ends or not (starts and after != "SIGN" or after == "SUB"):
                return None
        elif opened and ends:
            kinds[k] = "CLOSE"
            if any(box.kind in (*_RELATES, "_COMMA", "MID") for box in level[opened.pop() : k]):
                return None
        elif starts:
            kinds[k] = "OPEN"
            opened.append(k)
        else:
            return None
    return None if opened else kinds
