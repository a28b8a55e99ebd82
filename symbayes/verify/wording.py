"""Points and numbers, put into sentences."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from sympy import Basic, Expr, Integer, Rational, Symbol, Tuple

from symbayes.algebra.calculus import STAND_IN, Values
from symbayes.algebra.conditions import Equal
from symbayes.algebra.nodes import Element, symbol
from symbayes.algebra.written import Decimal, Negated
from symbayes.derive.working.wording import listed
from symbayes.model.working import Sentence
from symbayes.numeric.balls import MP
from symbayes.numeric.rounding import significant

SHOWN_DIGITS = 4
MAX_SHOWN_DIGITS = 14
MAX_SHOWN_MEMBERS = 6


def said(template: str, *parts: Sentence | Basic | str) -> Sentence:
    """A sentence whose `{}` may also take another sentence, or plain words."""
    pieces = template.split("{}")
    formulas: list[Basic] = []
    text = pieces[0]
    for part, rest in zip(parts, pieces[1:], strict=True):
        if isinstance(part, Sentence):
            text += part.template + rest
            formulas += part.formulas
        elif isinstance(part, str):
            text += part + rest
        else:
            text += "{}" + rest
            formulas.append(part)
    return Sentence(text, tuple(formulas))


def joined(parts: Sequence[Sentence | Basic]) -> Sentence:
    """`a, b and c`."""
    return said(listed(len(parts)), *parts)


def in_a_row(parts: Sequence[Sentence], between: str = " ") -> Sentence:
    return said(between.join(["{}"] * len(parts)), *parts)


def capitalised(sentence: Sentence) -> Sentence:
    return sentence._replace(template=sentence.template[:1].upper() + sentence.template[1:])


def number(value: Any, digits: int = SHOWN_DIGITS) -> Expr:
    """Rounded, but without trailing zeros where the shorter decimal is the very number."""
    text = significant(abs(value), digits)
    if "e" not in text and abs(MP.mpf(text) - abs(value)) <= abs(value) * MP.mpf(10) ** -MAX_SHOWN_DIGITS / 100:
        text = text.rstrip("0").rstrip(".") if "." in text else text
    shown = Integer(text) if text.isdigit() else Decimal(text)
    return Negated(shown) if value < 0 else shown


def told_apart(left: Any, right: Any) -> tuple[Expr, Expr] | None:
    """Both numbers with enough digits to differ, if a reader can take in so many."""
    for digits in range(SHOWN_DIGITS, MAX_SHOWN_DIGITS + 1):
        if left == right or significant(left, digits) != significant(right, digits):
            return number(left, digits), number(right, digits)
    return None


def values_of(names: Iterable[Symbol], point: Values) -> list[Sentence]:
    return [_value_of(name, point[name]) for name in names if name in point]


def place(names: Iterable[Symbol], point: Values) -> Sentence:
    """`at a = 1 and b = 2 `, to open a sentence; empty if there is nothing to name."""
    values = values_of(names, point)
    at = said("at {} ", joined(values)) if values else Sentence("")
    if STAND_IN not in point:
        return at
    law = point[STAND_IN].mapped(_exact)
    written = law.written()
    posterior = said("is {}", written) if written is not None else said("has the density {}", law.density)
    return said("if the posterior {}, then {}", posterior, at)


def _value_of(name: Symbol, value: Any) -> Sentence:
    if not isinstance(name, Element):
        return said("{}", Equal(name, _exact(value)))
    members = list(map(_exact, value[:MAX_SHOWN_MEMBERS]))
    if len(value) > MAX_SHOWN_MEMBERS:
        return said(f"{{}} beginning {', '.join(['{}'] * len(members))}", symbol(name.name), *members)
    return said("{}", Equal(symbol(name.name), members[0] if len(members) == 1 else Tuple(*members)))


def _exact(value: Any) -> Expr:
    if not isinstance(value, Basic):
        return number(value, MAX_SHOWN_DIGITS)
    if isinstance(value, Rational) and value.q > 4 and 10**12 % value.q == 0 and value.p < 10**12:
        return number(MP.mpf(value.p) / value.q, MAX_SHOWN_DIGITS)
    return value
