"""Reads the plain notation into the written tree."""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken

from symbayes.errors import InputError, LimitExceeded, Span, suggestion
from symbayes.notation import tree
from symbayes.notation.names import canonical
from symbayes.notation.tree import KEYWORDS, Node, Statement

MAX_DEPTH = 60

_KEYWORD = re.compile(rf"\s*({'|'.join(KEYWORDS)})\b(?!\s*[~|])")
# One character for one, so that columns stay true.
_PASTED = str.maketrans("∼˜−–—‐‑·×⋅∗∙÷⁄∕∣│“”„″’‘′⩽⩾≦≧＝，（）\u200b\ufeff", '~~-----*****///||""""\'\'\'≤≥≤≥=,()  ')
_QUOTED = re.compile(r'("[^"\n]*"|\$[^$]*\$)')
_RELATIONS = {"≤": "<=", "≥": ">=", "≠": "!=", "==": "=", "approx": "≈", "propto": "∝"}
_OPERATORS = {"**": "^", "∈": "in", "±": "+-", "...": "..", "…": ".."}
_RAISED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_TOLERANCE = re.compile(r"((?:≈|\bapprox\b).*?)\+/?-")


def parse_statement(text: str, line: int = 1) -> Statement:
    found = _KEYWORD.match(text)
    keyword, start = (found[1], found.end()) if found else ("", 0)
    try:
        items, ranges = _parse(" " * start + text[start:])
    except InputError as error:
        if not keyword and (word := re.match(r"\s*(\w+)\s+\w", text)):
            error.message += suggestion(word[1], KEYWORDS)
        raise
    return Statement(keyword, items, ranges, text, line)


@lru_cache(maxsize=512)
def parse_items(text: str) -> tuple[Node, ...]:
    """The comma-separated expressions of a formula of our own, such as a family's conditions."""
    return _parse(text)[0]


def _parse(text: str) -> tuple[tuple[Node, ...], tuple[Node, ...]]:
    if not text.isascii():
        pieces = _QUOTED.split(re.sub("[“”„″]", '"', text))
        text = "".join(piece if k % 2 else piece.translate(_PASTED) for k, piece in enumerate(pieces))
    if "-" in text:
        text = _TOLERANCE.sub(lambda found: (found[1] + "±").ljust(len(found[0])), text)
    try:
        parsed: Any = _parser().parse(text)
    except UnexpectedCharacters as error:
        at = error.pos_in_stream or 0
        unclosed = {'"': "this quotation is never closed", "$": "this $ is never closed"}
        raise InputError(unclosed.get(text[at], f"cannot read {text[at]!r} here"), span=(at, at + 1)) from None
    except UnexpectedToken as error:
        raise _unexpected(error.token, text) from None
    items, ranges = parsed
    if len(text) > MAX_DEPTH:
        _limit_depth([*items, *ranges])
    return items, ranges


def _unexpected(token: Token, text: str) -> InputError:
    if token.type != "$END":
        stray = token in (")", "]") and text.count("(") + text.count("[") < text.count(")") + text.count("]")
        cause = f"this {token} closes no bracket" if stray else f"did not expect {str(token)!r} here"
        return InputError(cause, span=_span(token))
    opened: list[int] = []
    for at, character in enumerate(text):
        if character in "([":
            opened.append(at)
        elif character in ")]" and opened:
            opened.pop()
    if opened:
        return InputError(f"this {text[opened[-1]]} is never closed", span=(opened[-1], opened[-1] + 1))
    end = len(text.rstrip())
    return InputError("the statement stops short: something should follow", span=(end, end + 1))


def _limit_depth(level: list[Node]) -> None:
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in tree.children(node)]
        if not level:
            return
    raise LimitExceeded(f"the formula is nested deeper than the limit of {MAX_DEPTH} levels", span=level[0].span)


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("plain.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", transformer=_Builder(), maybe_placeholders=True, cache=True)


def _span(first: Any, last: Any = None) -> Span:
    last = first if last is None else last
    start = first.start_pos if isinstance(first, Token) else first.span[0]
    return start or 0, (last.end_pos if isinstance(last, Token) else last.span[1]) or 0


def _joined(listing: Any) -> tuple[Node, ...]:
    subjects, conditions = listing
    return (tree.Given(subjects, conditions, _span(subjects[0], conditions[-1])),) if conditions else subjects


class _Builder(Transformer[Token, Any]):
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
        return tree.Binary(_OPERATORS.get(operator, str(operator)), left, right, _span(left, right))

    def choice(self, parts: list[Any]) -> Node:
        return tree.Choice(parts[0], parts[1], parts[2], _span(parts[0], parts[2]))

    def comparison(self, parts: list[Any]) -> Node:
        operators = tuple(_RELATIONS.get(token, str(token)) for token in parts[1::2])
        return tree.Compare(tuple(parts[::2]), operators, _span(parts[0], parts[-1]))

    def sum(self, parts: list[Any]) -> Node:
        return tree.Sum(tuple(parts[::2]), tuple(map(str, parts[1::2])), _span(parts[0], parts[-1]))

    def product(self, parts: list[Any]) -> Node:
        factors, operators = [], []
        for part in parts:
            if isinstance(part, Token):
                operators.append(str(part))
                continue
            if len(operators) < len(factors):
                operators.append(" ")
            factors.append(part)
        return tree.Product(tuple(factors), tuple(operators), _span(parts[0], parts[-1]))

    def prefix(self, parts: list[Any]) -> Any:
        return parts[1] if parts[0] == "+" else tree.Unary(str(parts[0]), parts[1], _span(*parts))

    def postfix(self, parts: list[Any]) -> Node:
        return tree.Unary(str(parts[1]), parts[0], _span(*parts))

    def superscript(self, parts: list[Any]) -> Node:
        digits, span = parts[1].translate(_RAISED), _span(parts[1])
        size = tree.Number(digits.lstrip("-"), span)
        return tree.Binary("^", parts[0], tree.Unary("-", size, span) if digits[0] == "-" else size, _span(*parts))

    def index(self, parts: list[Any]) -> Node:
        return tree.Index(parts[0], parts[1], _span(parts[0], parts[2]))

    def number(self, parts: list[Any]) -> Node:
        return tree.Number(str(parts[0]), _span(parts[0]))

    def name(self, parts: list[Any]) -> Node:
        return tree.Name(canonical(str(parts[0])), _span(parts[0]))

    def infinity(self, parts: list[Any]) -> Node:
        return tree.Name("inf", _span(parts[0]))

    def text(self, parts: list[Any]) -> Node:
        return tree.Text(parts[0][1:-1], _span(parts[0]))

    def latex(self, parts: list[Any]) -> Node:
        return tree.Latex(parts[0][1:-1], _span(parts[0]))

    def call(self, parts: list[Any]) -> Node:
        opening, listing, closing = parts
        arguments, conditions = listing or ((), ())
        name = canonical(opening[:-1].rstrip())
        return tree.Call(name, arguments, conditions, closing == "]", _span(opening, closing))

    def group(self, parts: list[Any]) -> Node:
        return tree.Group(_joined(parts[1]), _span(parts[0], parts[2]))

    def square(self, parts: list[Any]) -> Node:
        return tree.Listing(parts[1] or (), _span(parts[0], parts[2]))
