"""Expressions that know their text in the language, their value in NumPy, and where they bend or jump.

A *point* maps names to numbers or columns. A *cut* is a variable's name and a function that gives, from a point, a
value of it at which an integral must be split. The function raises KeyError while the point lacks what it needs.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Term:
    text: str
    at: Callable
    names: frozenset = frozenset()  # of its random variables
    cuts: tuple = ()
    crossings: Callable = lambda level: ()  # the cuts at which it equals level(point)
    edges: tuple = ()  # values at which its own density may jump

    @property
    def tight(self):
        return self.text if all(letter.isalnum() or letter in "._[]" for letter in self.text) else f"({self.text})"

    def spelled(self, text):
        return replace(self, text=text)

    def meets(self, value):
        return self.crossings(lambda point: value)


def constant(value):
    return Term(f"{value:.10g}", lambda point: np.float64(value))


def symbol(name):
    return Term(name, lambda point: point[name])


def variable(name, edges=()):
    return Term(name, lambda point: point[name], frozenset([name]), (), lambda level: ((name, level),), tuple(edges))


# The text, the function, the branches of its inverse, and the arguments at which it is not smooth.
FUNCTIONS = {
    "square": ("{tight}^2", np.square, (np.sqrt, lambda v: -np.sqrt(v)), ()),
    "abs": ("abs({text})", np.abs, (np.positive, np.negative), (0,)),
    "reciprocal": ("1/{tight}", lambda v: np.divide(1, v), (lambda v: np.divide(1, v),), (0,)),
    "log": ("log({text})", np.log, (np.exp,), ()),
    "exp": ("exp({text})", np.exp, (np.log,), ()),
    "sqrt": ("sqrt({text})", np.sqrt, (np.square,), ()),
    "odds": ("{tight}/(1 - {tight})", lambda v: np.divide(v, 1 - v), (lambda v: np.divide(v, 1 + v),), ()),
    "floor": ("floor({text})", np.floor, (np.ceil, lambda v: np.floor(v) + 1), ()),
    "ceil": ("ceil({text})", np.ceil, (np.floor, lambda v: np.ceil(v) - 1), ()),
}


def apply(name, inner):
    pattern, function, inverses, bends = FUNCTIONS[name]

    def crossings(level):
        return sum((inner.crossings(lambda point, back=back: back(level(point))) for back in inverses), ())

    return Term(
        pattern.format(text=inner.text, tight=inner.tight),
        lambda point: function(inner.at(point)),
        inner.names,
        sum(map(inner.meets, bends), inner.cuts),
        crossings,
    )


# The text, the function, and each operand from the result and the other operand.
OPERATORS = {
    "+": ("{} + {}", np.add, np.subtract, np.subtract),
    "-": ("{} - {}", np.subtract, np.add, lambda result, left: left - result),
    "*": ("{} * {}", np.multiply, np.divide, np.divide),
    "/": ("{}/{}", np.divide, np.multiply, lambda result, left: left / result),
    "max": ("max({}, {})", np.maximum, lambda result, other: result, lambda result, other: result),
    "min": ("min({}, {})", np.minimum, lambda result, other: result, lambda result, other: result),
}


def combine(left, name, right):
    pattern, function, for_left, for_right = OPERATORS[name]

    def crossings(level):
        found = left.meets(0) + right.meets(0) if name in "*/" and left.names and right.names else ()
        for one, other, back in ((left, right, for_left), (right, left, for_right)):
            for value in (other.at, *(lambda point, edge=edge: np.float64(edge) for edge in other.edges)):
                found += one.crossings(lambda point, value=value, back=back: back(level(point), value(point)))
        return found

    cuts = left.cuts + right.cuts
    if name in ("max", "min"):
        cuts += meetings(left, right)
    if name == "/":
        cuts += right.meets(0)
    return Term(
        pattern.format(left.tight, right.tight),
        lambda point: function(left.at(point), right.at(point)),
        left.names | right.names,
        cuts,
        crossings,
    )


def meetings(left, right):
    at_edges = [left.meets(edge) for edge in right.edges] + [right.meets(edge) for edge in left.edges]
    return sum(at_edges, left.crossings(right.at) + right.crossings(left.at))


RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}


def compare(left, relation, right):
    def holds(point):
        a, b = left.at(point), right.at(point)
        # Decimals are exact in the language: 0.1 + 0.2 is 0.3. A continuous value is never that near a short decimal
        # with any weight, except at 0, which is left alone.
        b = np.where(np.abs(a - b) < 4e-16 * np.abs(b), a, b)
        return RELATIONS[relation](a, b) * 1.0

    cuts = left.cuts + right.cuts + meetings(left, right)
    return Term(f"{left.text} {relation} {right.text}", holds, left.names | right.names, cuts)


def join(left, word, right):
    return formula(f"{left.text} {word} {right.text}", np.minimum if word == "and" else np.maximum, left, right)


def indicator(event):
    return event.spelled(f"I({event.text})")


def cases(then, event, otherwise):
    return formula(f"({then.text} if {event.text} else {otherwise.text})", np.where, event, then, otherwise)


def formula(text, function, *parts):
    """A function that is smooth wherever its parts are. It is not for comparing with a continuous threshold."""
    return Term(
        text,
        lambda point: function(*(part.at(point) for part in parts)),
        frozenset().union(*(part.names for part in parts)),
        sum((part.cuts for part in parts), ()),
    )
