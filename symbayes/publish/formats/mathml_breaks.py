"""Lets a long formula wrap. Browsers never break inside a `math` element, so it is cut into several."""

import re

_TAG = re.compile(r"<(/?)\w+[^>]*?(/?)>")
_OPERATOR = re.compile(r"<mo( [^>]*)?>([^<]*)</mo>")
_BREAKS_BEFORE = ("=", "≈", "∼", "∝", "+", "−", "⋅", "×")
_SHORT = 12  # in symbols: a piece this short fits any phone
_LONG = 40


def breakable(mathml: str) -> str:
    """Cut before relations and signs outside brackets, and in a long list after its commas."""
    opening, _, body = mathml.removesuffix("</math>").partition(">")
    pieces, size, brackets = [""], 0, 0
    for child in _children(body):
        operator = _OPERATOR.fullmatch(child)
        sign = operator[2] if operator else ""
        brackets += (sign in ("(", "[", "{")) - (sign in (")", "]", "}"))
        may_cut = size > (_LONG if brackets else _SHORT)
        if operator and may_cut and sign in _BREAKS_BEFORE and not operator[1]:
            pieces.append("")
            child, size = f'<mo form="infix">{sign}</mo>', 0
        pieces[-1] += child
        size += len(_TAG.sub("", child).replace("&ApplyFunction;", ""))
        if sign == "," and size > _SHORT and (may_cut or len(pieces) > 1):
            pieces.append("")
            size = 0
    return "<wbr>".join(f"{opening}>{piece}</math>" for piece in pieces if piece)


def _children(body: str) -> list[str]:
    children, depth, start = [], 0, 0
    for tag in _TAG.finditer(body):
        depth += -1 if tag[1] else 0 if tag[2] else 1
        if depth == 0:
            children.append(body[start : tag.end()])
            start = tag.end()
    return children
