"""Reads the plain notation into the written tree."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

from symbayes.errors import InputError, Span
from symbayes.notation import advice, tree
from symbayes.notation.asides import taken_aside
from symbayes.notation.lalr import Parser, Unexpected
from symbayes.notation.limits import MAX_DEPTH, limit_depth
from symbayes.notation.names import canonical
from symbayes.notation.tree import KEYWORDS, Node, Statement

_KEYWORD = re.compile(rf"\s*({'|'.join(KEYWORDS)}|{tree.SHOW})\b(?!\s*[~|])")
# One character for one, so that columns stay true.
_PASTED = str.maketrans("∼˜−–—‐‑·×⋅∗∙÷⁄∕∣│“”„″’‘′⩽⩾≦≧＝，（）\u200b\ufeff", '~~-----*****///||""""\'\'\'≤≥≤≥=,()  ')
_QUOTED = re.compile(r'("[^"\n]*"|\$[^$]*\$)')
_RELATIONS = {"≤": "<=", "≥": ">=", "≠": "!=", "==": "=", "approx": "≈", "propto": "∝"}
_OPERATORS = {"**": "^", "∈": "in", "±": "+-", "...": "..", "…": ".."}
_RAISED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_APPROXIMATE = re.compile(r"≈|\bapprox\b")
_TOLERANCE = re.compile(_QUOTED.pattern + r"|\+/?-")


class Token(NamedTuple):
    kind: str
    text: str
    span: Span


@lru_cache(maxsize=512)  # variants run the same lines again and again
def parse_statement(text: str, line: int = 1) -> Statement:
    found = _KEYWORD.match(text)
    keyword, start = (found[1], found.end()) if found else ("", 0)
    formulas, reasons, marks = taken_aside(text, keyword)
    try:
        items, ranges = _parse(" " * start + formulas[start:])
    except InputError as error:
        error.message += "" if keyword else advice.keyword_hint(text)
        raise
    if not keyword and (cause := advice.misworded(text)):
        raise InputError(cause, span=(len(text) - len(text.lstrip()), len(text)))
    return Statement(keyword, items, ranges, text, line, reasons, marks)


@lru_cache(maxsize=512)
def parse_items(text: str) -> tuple[Node, ...]:
    """The comma-separated expressions of a formula of our own, such as a family's conditions."""
    return _parse(text)[0]


def _parse(text: str) -> tuple[tuple[Node, ...], tuple[Node, ...]]:
    if not text.isascii():
        pieces = _QUOTED.split(re.sub("[“”„″]", '"', text))
        text = "".join(piece if k % 2 else piece.translate(_PASTED) for k, piece in enumerate(pieces))
    if "+" in text and (approximate := _APPROXIMATE.search(text)):
        tail = _TOLERANCE.sub(lambda found: found[1] or "±".ljust(len(found[0])), text[approximate.end() :])
        text = text[: approximate.end()] + tail
    try:
        items, ranges = _parser().parse(_tokens(text))
    except Unexpected as stop:
        raise advice.parse_error(text, *(stop.token.span if stop.token else (len(text), len(text)))) from None
    if len(text) > MAX_DEPTH:
        limit_depth([*items, *ranges])
    return items, ranges


@cache
def _parser() -> Parser:
    builder = _Builder()
    return Parser("plain", lambda rule: getattr(builder, rule, None))


@cache
def _terminals() -> re.Pattern[str]:
    return re.compile("|".join([*(f"(?P<{name}>{pattern})" for name, pattern in _parser().terminals), "(?P<OTHER>.)"]))


def _tokens(text: str) -> Iterator[Token]:
    ignored = _parser().ignored
    for found in _terminals().finditer(text):
        if found.lastgroup not in ignored:
            yield Token(found.lastgroup or "", found[0], found.span())


def _span(first: Any, last: Any = None) -> Span:
    return first.span[0], (last or first).span[1]


def _joined(listing: Any) -> tuple[Node, ...]:
    subjects, conditions = listing
    return (tree.Given(subjects, conditions, _span(subjects[0], conditions[-1])),) if conditions else subjects


class _Builder:
    """One method for each rule of the grammar."""

    def start(self, parts: list[Any]) -> Any:
        clauses = [(part,) if isinstance(part, tree.Distributed) else _joined(part) for part in parts[:-1]]
        return tuple(item for clause in clauses for item in clause), parts[-1] or ()

    def distributed(self, parts: list[Any]) -> Node:
        subjects = _joined(parts[0])
        subject = subjects[0] if len(subjects) == 1 else tree.Group(subjects, _span(subjects[0], subjects[-1]))
        return tree.Distributed(subject, parts[1], _span(subject, parts[1]))

    def listing(self, parts: list[Any]) -> Any:
        return parts[0], parts[1] or ()

    def items(self, parts: list[Any]) -> Any:
        return tuple(parts)

    def binary(self, parts: list[Any]) -> Node:
        left, operator, right = parts
        return tree.Binary(_OPERATORS.get(operator.text, operator.text), left, right, _span(left, right))

    def choice(self, parts: list[Any]) -> Node:
        return tree.Choice(parts[0], parts[1], parts[2], _span(parts[0], parts[2]))

    def comparison(self, parts: list[Any]) -> Node:
        operators = tuple(_RELATIONS.get(token.text, token.text) for token in parts[1::2])
        return tree.Compare(tuple(parts[::2]), operators, _span(parts[0], parts[-1]))

    def sum(self, parts: list[Any]) -> Node:
        return tree.Sum(tuple(parts[::2]), tuple(sign.text for sign in parts[1::2]), _span(parts[0], parts[-1]))

    def product(self, parts: list[Any]) -> Node:
        factors: list[Node] = []
        operators: list[str] = []
        for part in parts:
            if isinstance(part, Token):
                operators.append(part.text)
                continue
            if len(operators) < len(factors):
                operators.append(" ")
            factors.append(part)
        return tree.Product(tuple(factors), tuple(operators), _span(parts[0], parts[-1]))

    def prefix(self, parts: list[Any]) -> Any:
        return parts[1] if parts[0].text == "+" else tree.Unary(parts[0].text, parts[1], _span(*parts))

    def postfix(self, parts: list[Any]) -> Node:
        return tree.Unary(parts[1].text, parts[0], _span(*parts))

    def superscript(self, parts: list[Any]) -> Node:
        digits, span = parts[1].text.translate(_RAISED), _span(parts[1])
        size = tree.Number(digits.lstrip("-"), span)
        return tree.Binary("^", parts[0], tree.Unary("-", size, span) if digits[0] == "-" else size, _span(*parts))

    def index(self, parts: list[Any]) -> Node:
        return tree.Index(parts[0], parts[1], _span(parts[0], parts[2]))

    def number(self, parts: list[Any]) -> Node:
        return tree.Number(parts[0].text, _span(parts[0]))

    def name(self, parts: list[Any]) -> Node:
        return tree.Name(canonical(parts[0].text), _span(parts[0]))

    def infinity(self, parts: list[Any]) -> Node:
        return tree.Name("inf", _span(parts[0]))

    def text(self, parts: list[Any]) -> Node:
        return tree.Text(parts[0].text[1:-1], _span(parts[0]))

    def latex(self, parts: list[Any]) -> Node:
        return tree.Latex(parts[0].text[1:-1], _span(parts[0]))

    def call(self, parts: list[Any]) -> Node:
        opening, listing, closing = parts
        arguments, conditions = listing or ((), ())
        name = canonical(opening.text[:-1].rstrip())
        return tree.Call(name, arguments, conditions, closing.text == "]", _span(opening, closing))

    def group(self, parts: list[Any]) -> Node:
        return tree.Group(_joined(parts[1]), _span(parts[0], parts[2]))

    def square(self, parts: list[Any]) -> Node:
        return tree.Listing(parts[1] or (), _span(parts[0], parts[2]))
