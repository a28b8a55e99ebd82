"""Isolated points at which the sides of an inequality meet, which no trial at a fraction need hit."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice, pairwise

from sympy import Abs, Expr, Integer, Rational, Symbol

from symbayes.algebra.calculus import Values
from symbayes.algebra.conditions import Extreme, relation
from symbayes.algebra.nodes import subexpressions, symbols_of
from symbayes.algebra.rational import factorised
from symbayes.algebra.tidy import size
from symbayes.algebra.written import plain
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.numeric.balls import MP, Real
from symbayes.numeric.evaluate.values import evaluate
from symbayes.verify.claims import Reading
from symbayes.verify.trials.definedness import open_conditions
from symbayes.verify.trials.trial import Trial

HALVINGS = 260  # about 78 digits
CLOSER = Rational(1, 10**30)
MAX_SIZE = 80
MAX_ROOTS = 12
_GRID = sorted(side * Rational(m, 7) * Rational(2) ** k for side in (1, -1) for m in (5, 8) for k in range(-7, 24))


def meeting_point(trial: Trial, start: Values) -> Reading | None:
    """A counterexample where the difference of closed forms, a part of it, or its slope changes sign."""
    gap = trial.domain.data.put_in(plain(trial.link.left) - plain(trial.link.right))
    names = [name for name in trial.domain.free if isinstance(start.get(name), Rational)]
    if size(gap) > MAX_SIZE:
        return None
    for point, name in islice(_candidates(trial, gap, names, start), MAX_ROOTS):
        reading = trial.read(point)
        if reading and not reading.holds:
            return reading
        is_strict = 0 not in relation(gap, trial.link.relation, gap).holds_for_signs
        if reading and is_strict and not trial.domain.is_whole(name) and _sides_meet(trial, gap, point, name):
            value = reading.left if abs(reading.left) > CLOSER and reading.right else MP.zero
            return Reading(point, value, value, False, is_approximate=True)
    return None


def _candidates(trial: Trial, gap: Expr, names: list[Symbol], start: Values) -> Iterator[tuple[Values, Symbol]]:
    inner = [node.args[0] for node in subexpressions(gap) if isinstance(node, Abs) or node.is_Pow and node.exp != -1]
    inner += [a - b for node in subexpressions(gap) if isinstance(node, Extreme) for a, b in pairwise(node.args)]
    inner = [part for part in dict.fromkeys(inner) if part.args and symbols_of(part).intersection(names)]
    point, waiting = start, list(names)
    for part in sorted(inner, key=lambda part: len(symbols_of(part))) if names[1:] else ():  # a sum of squares
        for name in (name for name in waiting if name in symbols_of(part)):
            if (root := next(_roots(trial, part, name, point), None)) is not None:
                point = root
                waiting.remove(name)
                yield point, name
                break
    for name in names:
        parts = [*(factor for factor, degree in factorised(gap)[1] if degree > 0), *inner]
        with suppress(CannotDerive):  # a slope with no closed form
            parts.append(gap.diff(name))
        for part in (part for part in dict.fromkeys(parts) if name in symbols_of(part)):
            yield from ((root, name) for root in islice(_roots(trial, part, name, start), 3))


def _roots(trial: Trial, expr: Expr, name: Symbol, point: Values) -> Iterator[Values]:
    def sign(value: Rational) -> int | None:
        found = _value(expr, {**point, name: value})
        return None if found is None else int(MP.sign(found))

    is_whole = trial.domain.is_whole(name)
    grid = dict.fromkeys(Integer(value.floor()) for value in _GRID) if is_whole else _GRID
    ends = [end for value in grid if (end := (value, sign(value)))[1]]
    for (lower, below), (upper, above) in sorted(pairwise(ends), key=lambda pair: abs(pair[0][0])):
        if below != above and any(trial.domain.moved(point, name, end) for end in (lower, upper)):
            bracket = _halved(sign, lower, upper, is_whole)
            moves = [trial.domain.moved(point, name, end) for end in bracket]
            yield from filter(None, moves) if is_whole else filter(None, moves[:1] if all(moves) else ())


def _halved(
    sign: Callable[[Rational], int | None], lower: Rational, upper: Rational, is_whole: bool
) -> tuple[Rational, ...]:
    below = sign(lower)
    for _ in range(HALVINGS):
        middle = Integer((lower + upper) // 2) if is_whole else (lower + upper) / 2
        if middle == lower:
            break
        if (found := sign(middle)) is None:
            return ()
        lower, upper = (middle, upper) if found == below else (lower, middle) if found else (middle, middle)
    return lower, upper


def _sides_meet(trial: Trial, gap: Expr, point: Values, name: Symbol) -> bool:
    """The difference dies away as the point is neared, and nothing that the sides or the model need does so too."""

    def dies_away(expr: Expr) -> bool:
        at, near = (_value(expr, {**point, name: point[name] * (1 + step)}) for step in (0, CLOSER))
        return at is not None and near is not None and abs(at) * 10**10 < abs(near)

    needs = [need for side in trial.link[:3:2] for need in open_conditions(side, trial.domain.facts)[0]]
    strict = (test for test in (*needs, *trial.domain.tests) if 0 not in getattr(test, "holds_for_signs", (0,)))
    return dies_away(gap) and not any(dies_away(test.left - test.right) for test in strict)


def _value(expr: Expr, point: Values) -> Real | None:
    try:
        return evaluate(expr, point, 3)
    except (CannotDerive, DoesNotExist):
        return None
