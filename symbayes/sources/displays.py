"""Cuts a displayed equation into its claims: a chain is one, and independent equations are one each."""

import re
from typing import NamedTuple

from symbayes.errors import InputError, Span

_WORDS = r"\\(?:text[a-z]*|mbox|mathrm)\s*\{[\s,~\\]*(?:%s)[\s~\\]*\}"
_TOKEN = re.compile(
    r"(?P<silent>\\(?:label|tag\*?|[hv]space\*?)\s*\{[^{}]*\}|\\(?:nonumber|notag|displaystyle|[bB]igg?[lrm]?)\b"
    r"|\\(?:left|right)(?![a-z])\.?|\\[,;:! ]|~|\{\}|\.(?![\d.]))"
    r"|(?P<wrapper>\\(?:begin|end)\s*\{(?:aligned|split|gathered|multlined)\})"
    r"|(?P<open>\\begin\s*\{[^{}]*\}|\\?\{|[(\[])|(?P<close>\\end\s*\{[^{}]*\}|\\?\}|[)\]])"
    r"|(?P<row>\\\\\*?(?:\[[-\d. ]+[a-z]{2}\])?)"
    rf"|(?P<pause>\\q?quad\b|[,;]|{_WORDS % 'and'})|(?P<cell>&)"
    rf"|(?P<words>\\forall|{_WORDS % 'for[a-z ]*|if|when|where|with'}"
    r"|\\(?:text[a-z]*|mbox)\s*(?=\{(?![\w-]+\}\s*(?:[(\[_^]|\\[!lbB{]))))"
    r"|(?P<equates>=|\\(?:sim|propto|approx|equiv|simeq|coloneqq|triangleq|overset|stackrel)(?![a-z]))"
    r"|(?P<compares>[<>]|\\(?:[lg]eq?(?:slant)?|neq?)(?![a-z]))"
    r"|(?P<operator>[-+/]|\\(?:times|cdot)(?![a-z]))"
    r"|(?P<value>\\[A-Za-z]+|\\.|\S)",
    re.S,
)
_RELATES = ("equates", "compares")
_JOINS = (*_RELATES, "operator")


class Mark(NamedTuple):
    """A token outside all brackets; a pair of brackets is one value."""

    kind: str
    start: int
    end: int


def claims(display: str) -> tuple[str, list[Span]]:
    """The display without its inner alignment environments, and where each claim stands in it."""
    display, rows = _rows(display)
    found: list[list[Mark]] = []
    in_columns = False
    for row in rows:
        first, *others = _equations(row)
        said = [mark for mark in first if mark.kind not in ("cell", "pause")]
        if found and said and _goes_on(found[-1], said):
            if in_columns:
                raise InputError("cannot follow a chain in several columns", span=(said[0].start, said[0].end))
            found[-1] += first
        elif said:
            found.append(first)
        found += others
        in_columns = any(other[0].kind == "cell" for other in others)
    spans = []
    for marks in found:
        start = next(mark.start for mark in marks if mark.kind not in ("cell", "pause"))
        spans.append((start, next(mark.end for mark in reversed(marks) if mark.kind not in ("cell", "pause"))))
    return display, spans


def _rows(display: str) -> tuple[str, list[list[Mark]]]:
    rows: list[list[Mark]] = [[]]
    kept = list(display)
    depth = 0
    sized = None  # where a `\left` starts that belongs to the next token
    for token in _TOKEN.finditer(display):
        kind, (start, end) = token.lastgroup or "", token.span()
        if kind == "silent":
            sized = start if sized is None and re.match(r"\\(left|[bB]ig)", token[0]) else sized
            if token[0].startswith("\\right") and rows[-1]:
                rows[-1][-1] = rows[-1][-1]._replace(end=end)
            continue
        if kind == "wrapper" and not depth:
            kept[start:end] = re.sub(r"\S", " ", token[0])
        elif depth:
            rows[-1][-1] = rows[-1][-1]._replace(end=end)
        elif kind == "row":
            rows.append([])
        else:
            rows[-1].append(
                Mark("value" if kind in ("open", "close") else kind, start if sized is None else sized, end)
            )
        depth, sized = max(0, depth + (kind == "open") - (kind == "close")), None
    return "".join(kept), rows


def _goes_on(claim: list[Mark], row: list[Mark]) -> bool:
    last = next((mark for mark in reversed(claim) if mark.kind not in ("cell", "pause")), claim[-1])
    if row[0].kind in (*_RELATES, "words") or last.kind in _JOINS:
        return True
    before_remark = row[: next((k for k, mark in enumerate(row) if mark.kind == "words"), len(row))]
    return not (_relates(before_remark) and _relates(claim))


def _relates(marks: list[Mark]) -> bool:
    return any(mark.kind in _RELATES for mark in marks)


def _equations(row: list[Mark]) -> list[list[Mark]]:
    """Those that stand side by side. `x = 0, 1, \\ldots` and `x > 0` are the range of the one before."""
    stretches: list[list[Mark]] = [[]]
    for mark, following in zip(row, [*row[1:], None], strict=False):
        at_relation = (
            following is not None
            and following.kind in _JOINS
            or bool(stretches[-1])
            and stretches[-1][-1].kind in _JOINS
        )
        if mark.kind == "pause" or mark.kind == "cell" and not at_relation:
            stretches.append([])
        stretches[-1].append(mark)
    equations = [stretches[0]]
    is_related, in_words = _relates(stretches[0]), False
    for stretch, after in zip(stretches[1:], [*stretches[2:], []], strict=False):
        kinds = [mark.kind for mark in stretch if mark.kind not in ("cell", "pause")]
        in_words = in_words or "words" in kinds[:1] or "words" in kinds[:2] and "equates" not in kinds
        is_listed = any(mark.kind == "value" for mark in after) and not _relates(after) and after[1].kind != "words"
        if is_related and not in_words and "equates" in kinds[1:] and not is_listed:
            equations.append([])
        equations[-1] += stretch
        is_related = is_related or _relates(stretch)
    return equations
